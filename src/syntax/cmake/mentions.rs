//! Whether anything in a project's CMake files could read a variable.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::UNKNOWN;
use super::outline::Outline;
use super::reader::Surroundings;
use super::syntax::walk;
use crate::base::paths::tidy;

const MAX_FILES: usize = 20_000;
/// A computed name with less text of its own would fit anything.
const LEAST_FIXED_TEXT: usize = 4;

pub struct Mentions {
    words: BTreeSet<String>,
    patterns: Vec<String>,
    /// Lower-case names of the packages that any file looks for.
    packages: BTreeSet<String>,
}

impl Mentions {
    /// In the files that the outline reaches, those that they name in turn, and `others`.
    pub fn of(outline: &Outline, others: Vec<Utf8PathBuf>, around: &dyn Surroundings) -> Self {
        let (patterns, words): (Vec<String>, Vec<String>) =
            outline.computed_names.iter().cloned().partition(|name| name.contains(UNKNOWN));
        let patterns =
            patterns.into_iter().filter(|name| name.replace(UNKNOWN, "").len() >= LEAST_FIXED_TEXT).collect();
        let mut mentions = Self { words: words.into_iter().collect(), patterns, packages: BTreeSet::new() };
        let mut files: indexmap::IndexSet<Utf8PathBuf> =
            outline.files.iter().chain(&outline.side_files).cloned().chain(others).collect();
        outline
            .templates
            .iter()
            .filter_map(|file| around.text(file))
            .for_each(|text| mentions.add_words(&text));
        let mut index = 0;
        while let Some(file) = files.get_index(index).filter(|_| index < MAX_FILES).cloned() {
            files.extend(mentions.gather(&file, around));
            index += 1;
        }
        mentions
    }

    fn add_words(&mut self, text: &str) {
        for word in text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_') {
            if !self.words.contains(word) {
                self.words.insert(word.into());
            }
        }
    }

    /// Returns the files that this one names.
    fn gather(&mut self, file: &Utf8Path, around: &dyn Surroundings) -> Vec<Utf8PathBuf> {
        let mut named = Vec::new();
        let script = around.script(file);
        let Some(Ok(nodes)) = script.as_deref() else { return named };
        walk(nodes, &mut |command| {
            let texts = command.arguments.iter().map(|argument| argument.text.as_str());
            let first = texts.clone().next().unwrap_or_default();
            let path = ["${CMAKE_CURRENT_SOURCE_DIR}/", "${CMAKE_CURRENT_LIST_DIR}/"]
                .iter()
                .fold(first, |path, start| path.trim_start_matches(start));
            match command.name.as_str() {
                // Help for a misspelt name does not read it.
                "message" if !texts.clone().any(|text| text.contains('$')) => return,
                "add_subdirectory" => named.push(tidy(&file.with_file_name(path).join("CMakeLists.txt"))),
                "include" => named.push(tidy(&file.with_file_name(path))),
                "find_package" => drop(self.packages.insert(first.to_ascii_lowercase())),
                // How names of options are put together, also in a macro whose calls were not followed.
                "string" if first == "TOUPPER" => {
                    let starts = texts.clone().filter_map(|text| Some(text.split_once("${")?.0));
                    let starts = starts.filter(|start| start.len() >= LEAST_FIXED_TEXT);
                    self.patterns.extend(starts.map(|start| start.to_uppercase() + UNKNOWN));
                }
                _ => {}
            }
            texts.for_each(|text| self.add_words(text));
        });
        named.retain(|file| around.exists(file) == Some(true));
        named
    }

    /// The name fits one that is computed, or starts with that of a package.
    pub fn may_read(&self, name: &str) -> bool {
        let fits = |pattern: &String| {
            let glob = itertools::join(pattern.split(UNKNOWN).map(glob::Pattern::escape), "*");
            glob::Pattern::new(&glob.replace("**", "*")).is_ok_and(|glob| glob.matches(name))
        };
        let lower = name.to_ascii_lowercase();
        let is_of_package = |package: &String| {
            lower.starts_with(&format!("{}_", package.trim_end_matches(|c: char| c.is_ascii_digit())))
                || lower.starts_with(&format!("{package}_"))
        };
        self.patterns.iter().any(fits) || self.packages.iter().any(is_of_package)
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// The project downloads others, whose options cannot be seen.
    pub fn has_downloads(&self, outline: &Outline) -> bool {
        outline.downloads
            || outline.is_partial && ["FetchContent", "CPM"].iter().any(|word| self.words.contains(*word))
    }
}
