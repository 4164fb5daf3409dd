//! Globs over names, and regular expressions over text.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::{Known, Os, Unknown, locked};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Match {
    pub line: usize,
    pub groups: Vec<String>,
}

pub fn matching(mut names: Vec<String>, pattern: &str, os: Os) -> Known<Vec<String>> {
    let pattern = glob::Pattern::new(pattern).map_err(|error| Unknown(error.to_string()))?;
    let options = glob::MatchOptions { case_sensitive: !os.ignores_case(), ..glob::MatchOptions::new() };
    names.retain(|name| pattern.matches_with(name, options));
    names.sort();
    Ok(names)
}

/// Cached, because compiling a pattern costs far more than using it.
fn compiled(pattern: &str) -> Known<Arc<Regex>> {
    static CACHE: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    if let Some(regex) = locked(&CACHE).get(pattern) {
        return Ok(regex.clone());
    }
    // Unicode mode compiles ten times slower, so it is used only for a pattern that needs it.
    let regex = RegexBuilder::new(pattern).unicode(false).build().or_else(|_| Regex::new(pattern));
    let regex = Arc::new(regex.map_err(|error| Unknown(error.to_string()))?);
    locked(&CACHE).insert(pattern.into(), regex.clone());
    Ok(regex)
}

pub fn is_match(text: &str, pattern: &str) -> Known<bool> {
    Ok(compiled(pattern)?.is_match(text.as_bytes()))
}

pub fn matches(text: &str, pattern: &str) -> Known<Vec<Match>> {
    const MAX_MATCHES: usize = 20_000;
    let pattern = compiled(pattern)?;
    let (mut line, mut counted) = (1, 0);
    let found = pattern.captures_iter(text.as_bytes()).take(MAX_MATCHES).map(|captures| {
        let start = captures.get_match().start();
        line += text.as_bytes()[counted..start].iter().filter(|byte| **byte == b'\n').count();
        counted = start;
        let groups = captures.iter().skip(1).map(|group| group.map_or(&[][..], |group| group.as_bytes()));
        Match { line, groups: groups.map(|bytes| String::from_utf8_lossy(bytes).into()).collect() }
    });
    Ok(found.collect())
}
