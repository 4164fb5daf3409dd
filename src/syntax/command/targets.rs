//! The targets that `make`, `ninja` or `cmake --build` is asked for.

use itertools::Itertools;

/// It is `all` if the words name none, unless a preset may.
pub fn named(words: &[&str], mut is_cmake: bool, has_preset: bool) -> Vec<String> {
    let mut targets = Vec::new();
    let mut words = words.iter().peekable();
    while let Some(word) = words.next() {
        match *word {
            // What follows goes to Make or Ninja.
            "--" => is_cmake = false,
            "--target" | "-t" if is_cmake => {
                targets.extend(words.peeking_take_while(|next| !next.starts_with('-')).copied())
            }
            _ if is_cmake => targets.extend(word.strip_prefix("--target=")),
            "-C" | "-f" | "-d" => drop(words.next()),
            // What is left is an option, the number after `-j`, or a variable for Make.
            _ if word.starts_with('-') || word.contains('=') || word.parse::<f32>().is_ok() => {}
            _ => targets.push(word),
        }
    }
    targets.extend((targets.is_empty() && !has_preset).then_some("all"));
    targets
        .into_iter()
        .flat_map(|list| list.split(';'))
        .filter(|name| *name != "clean")
        .map(Into::into)
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn targets_are_told_from_options_and_their_values() {
        let named =
            |line: &str, is_cmake| super::named(&Vec::from_iter(line.split(' ')), is_cmake, false).join(" ");
        assert_eq!(named("--build b -j 4 --target x y --config Release -- -k z", true), "x y z");
        assert_eq!(named("-C b -j 4 VERBOSE=1 x", false), "x");
        assert_eq!(named("--build b", true), "all");
    }
}
