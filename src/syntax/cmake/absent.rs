//! Files that a project loads and its source lacks, unless an earlier command may have made them.

use std::collections::HashSet;

use camino::Utf8Path;

use super::known;
use super::reader::Reader;
use crate::base::paths::tidy;

/// Verbs of `file()` that start so make no file.
const READING: [&str; 8] =
    ["READ", "STRINGS", "GLOB", "RELATIVE_PATH", "REAL_PATH", "TO_", "MAKE_DIRECTORY", "REMOVE"];
/// How projects ask git or a compiler for a version.
const QUERIES: &str = "rev-parse rev-list describe log show diff diff-index status symbolic-ref \
    --version -dumpmachine -dumpversion -dumpfullversion -Wl,-v -mcpu=native -march=native";

/// The word may be a line for a shell.
fn is_query(word: &str) -> bool {
    QUERIES.split(' ').any(|query| query == word) || word.contains(" --version |")
}

/// What the commands so far may have written.
#[derive(Default)]
pub(super) struct Written {
    pub anything: bool,
    names: HashSet<String>,
}

impl Written {
    pub fn has_file_of(&self, package: &str) -> bool {
        self.names.iter().any(|name| name.to_lowercase().contains(&package.to_lowercase()))
    }

    pub fn note(&mut self, command: &str, words: &[&str]) {
        match (command, words) {
            ("file", [verb, ..]) if READING.iter().any(|start| verb.starts_with(start)) => {}
            ("execute_process", _) if words.iter().any(|word| is_query(word)) => {}
            ("configure_file" | "file", [verb, path, ..])
                if command != "file" || ["WRITE", "APPEND"].contains(verb) =>
            {
                let name = Utf8Path::new(path).file_name().and_then(known);
                self.anything |= name.is_none();
                self.names.extend(name.map(Into::into));
            }
            ("file" | "execute_process", _) => self.anything = true,
            _ => {}
        }
    }
}

impl Reader<'_> {
    fn is_below(&self, variable: &str, path: &str) -> bool {
        self.peek(variable).0.is_some_and(|folder| Utf8Path::new(path).starts_with(folder))
    }

    /// What is there now may not be all that is there when CMake looks.
    pub(super) fn is_in_build_folder(&self, path: &str) -> bool {
        self.is_below("CMAKE_BINARY_DIR", path)
    }

    pub(super) fn may_be_filled(&self, folder: &str) -> bool {
        self.is_in_build_folder(folder) || self.written.anything && self.is_below("CMAKE_SOURCE_DIR", folder)
    }

    pub(super) fn note_absent(&mut self, relative: &Utf8Path) {
        let [folder, source] = ["CMAKE_CURRENT_SOURCE_DIR", "CMAKE_SOURCE_DIR"]
            .map(|name| self.peek(name).0.unwrap_or_default());
        let path = tidy(&Utf8Path::new(&folder).join(relative));
        let may_be_made = self.may_be_filled(path.as_str())
            || path.file_name().is_some_and(|name| self.written.names.contains(name));
        if known(path.as_str()).is_some()
            && !may_be_made
            && self.around.exists(&path) == Some(false)
            && let Ok(inside) = path.strip_prefix(source)
        {
            self.outline.absent.push(self.event(inside.into()));
        }
    }
}
