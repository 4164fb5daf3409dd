//! A shell's variables and working folder, and how they expand words.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use itertools::Itertools;

use super::shell::{Piece, Word};
use super::windows;
use crate::base::{Error, Known, Os, Result, which};
use crate::machine::Machine;

const MAX_WORD_BYTES: usize = 1 << 20;

pub struct Scope<'m> {
    pub machine: &'m Machine,
    pub folder: Utf8PathBuf,
    /// Changes to the machine's environment. `None` unsets.
    pub exported: IndexMap<String, Option<String>>,
    /// Variables that were assigned but not exported.
    pub local: IndexMap<String, String>,
}

impl Scope<'_> {
    pub fn exported(&self, name: &str) -> Result<Option<String>> {
        self.exported.get(name).cloned().map_or_else(|| Ok(self.machine.variable(name)?), Ok)
    }

    /// Takes `NAME=value`, or the `NAME` of a local variable.
    pub fn export(&mut self, word: &str) {
        let (name, value) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        if let Some(value) = value.map(String::from).or(self.local.shift_remove(name)) {
            self.exported.insert(name.into(), Some(value));
        }
    }

    fn variable(&self, name: &str) -> Result<Option<String>> {
        match self.local.get(name) {
            _ if name == "PWD" => Ok(Some(self.folder.to_string())),
            Some(value) => Ok(Some(value.clone())),
            None => self.exported(&name.replace(windows::X86, "(x86)")),
        }
    }

    /// What `$(words)` would print, for the few commands that need not be run to tell.
    fn output(&self, words: &[Word]) -> Result<String> {
        let words = self.expand(words)?;
        Ok(match &words.iter().map(String::as_str).collect_vec()[..] {
            ["nproc", ..]
            | ["sysctl", "-n", "hw.ncpu" | "hw.logicalcpu"]
            | ["getconf", "_NPROCESSORS_ONLN"] => self.machine.resources()?.cores.to_string(),
            ["pwd"] => self.folder.to_string(),
            ["dirname", path] => Utf8Path::new(path).parent().map_or("/", Utf8Path::as_str).into(),
            ["realpath", path] | ["readlink", "-f", path] => {
                self.machine.real(&self.folder.join(path))?.into()
            }
            ["which", name] | ["command", "-v", name] => {
                let path = self.exported("PATH")?.unwrap_or_default();
                let folders = path.split(self.machine.os()?.path_separator()).collect_vec();
                let exists = |path: &Utf8Path| Known::Ok(self.machine.exists(path) == Ok(true));
                // This is a POSIX shell's syntax, so no `.exe` is added on any system.
                which(name, &folders, Os::Linux, exists)?.unwrap_or_default().into()
            }
            _ => {
                let message = format!("cannot tell what `$({})` prints", words.join(" "));
                let advice = "buildprobe runs nothing; put the result in the command, or leave off the quotes so that your shell does";
                return Err(Error::new(message).help(advice));
            }
        })
    }

    fn value(&self, piece: &Piece) -> Result<String> {
        let text = match piece {
            Piece::Text(text) => return Ok(text.clone()),
            Piece::Output(words) => self.output(words)?,
            Piece::Variable(name, fallback) => match (self.variable(name)?.unwrap_or_default(), fallback) {
                (value, Some(fallback)) if value.is_empty() => self.expand_unsplit(fallback)?,
                (value, _) => value,
            },
        };
        if text.len() > MAX_WORD_BYTES {
            return Err(Error::new("a word of the command expands to more than 1 MB"));
        }
        Ok(text)
    }

    pub fn expand_unsplit(&self, word: &Word) -> Result<String> {
        word.0.iter().map(|(piece, _)| self.value(piece)).collect()
    }

    /// With field splitting: an unquoted expansion is split at white space, and vanishes if it is empty.
    pub fn expand(&self, words: &[Word]) -> Result<Vec<String>> {
        let mut fields: Vec<Option<String>> = Vec::new();
        for word in words {
            fields.push(None);
            for (piece, is_quoted) in &word.0 {
                let splits = !is_quoted && !matches!(piece, Piece::Text(_)) && word.assigned_name().is_none();
                let text = self.value(piece)?;
                for (index, part) in text.split(|c: char| splits && c.is_ascii_whitespace()).enumerate() {
                    fields.extend((index > 0).then_some(None));
                    if let Some(field) = fields.last_mut().filter(|_| !splits || !part.is_empty()) {
                        field.get_or_insert_default().push_str(part);
                    }
                }
            }
        }
        Ok(fields.into_iter().flatten().collect())
    }
}
