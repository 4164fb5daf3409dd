//! Globs over names, and regular expressions over text.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use regex::bytes::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::error::{Known, Unknown};
use super::locked;
use super::platform::Os;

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

/// Compiling a pattern costs far more than using it.
fn compiled(pattern: &str) -> Known<Arc<Regex>> {
    static KNOWN: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);
    let known = || locked(&KNOWN);
    if let Some(regex) = known().get(pattern) {
        return Ok(regex.clone());
    }
    // Unicode's classes make it ten times slower to compile, so they are used only where they are named.
    let regex = RegexBuilder::new(pattern).unicode(false).build().or_else(|_| Regex::new(pattern));
    let regex = Arc::new(regex.map_err(|error| Unknown(error.to_string()))?);
    known().insert(pattern.into(), regex.clone());
    Ok(regex)
}

pub fn matches(text: &str, pattern: &str) -> Known<Vec<Match>> {
    const MOST: usize = 20_000;
    let pattern = compiled(pattern)?;
    let (mut line, mut counted) = (1, 0);
    let found = pattern.captures_iter(text.as_bytes()).take(MOST).map(|captures| {
        let start = captures.get_match().start();
        line += text.as_bytes()[counted..start].iter().filter(|byte| **byte == b'\n').count();
        counted = start;
        let groups = captures
            .iter()
            .skip(1)
            .map(|group| String::from_utf8_lossy(group.map_or(&[], |group| group.as_bytes())).into());
        Match { line, groups: groups.collect() }
    });
    Ok(found.collect())
}
