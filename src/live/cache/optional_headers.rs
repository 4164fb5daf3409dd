//! The headers that `__has_include` tests for. A compiler reports only those that it then reads.

use std::sync::LazyLock;

use regex::bytes::Regex;

static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?-u)__has_(?:include(?:_next)?|(embed))\b[\s\\]*(\([\s\\]*(?:[<"]([^>"\n]*))?)?"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// `None` if a name comes from a macro, so that it cannot be read here.
pub fn in_text(text: &[u8]) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for mention in MENTION.captures_iter(text) {
        let line = text[..mention.get(0)?.start()].rsplit(|byte| *byte == b'\n').next()?;
        let line = String::from_utf8_lossy(line).replace('#', " ");
        let before: Vec<_> = line.split_whitespace().collect();
        match (mention.get(3), mention.get(2), before.as_slice()) {
            // A fallback definition for compilers without `__has_include`.
            (_, _, ["define"]) => {}
            (Some(name), ..) if mention.get(1).is_none() => {
                names.push(String::from_utf8(name.as_bytes().into()).ok()?);
            }
            (_, Some(_), _) | (_, _, ["define", _]) => return None,
            _ => {}
        }
    }
    Some(names)
}

#[test]
fn only_names_that_are_spelt_out_are_known() {
    let known = "#ifndef __has_include\n# define __has_include(x) 0\n#endif // __has_include\n\
        #if defined(__has_include) && __has_include (\"a/b.h\") || __has_include_next( \\\n <c.h>)";
    assert_eq!(in_text(known.as_bytes()).unwrap(), ["a/b.h", "c.h"]);
    for hidden in ["#if __has_include(NAME)", "#define HAS __has_include\n", "#if __has_embed(\"a\")"] {
        assert_eq!(in_text(hidden.as_bytes()), None, "{hidden}");
    }
}
