//! A line of a build file, taken apart into the program and its arguments.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::base::{Os, program_name, tidy};
use crate::host::tree;
use crate::knowledge::catalog::hints::HINTS;
use crate::machine::{Dialect, Outcome};
use crate::syntax::diagnostics::fixed;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Command {
    pub folder: Utf8PathBuf,
    pub words: Vec<String>,
}

impl Command {
    /// Runs the line as the build tool would.
    pub fn shell(line: &str, folder: &Utf8Path, os: Os) -> Self {
        let words = match os {
            Os::Windows => os.split_words(line),
            _ => ["/bin/sh", "-c", line].map(Into::into).into(),
        };
        Self { folder: folder.into(), words }
    }

    /// The programs of a line such as `cd sub && : && cc -c a.c`, with their response files read.
    pub fn all_in(line: &str, folder: &Utf8Path, os: Os) -> Vec<Self> {
        let (mut place, mut commands) = (Self { folder: folder.into(), words: Vec::new() }, Vec::new());
        for words in os.split_words(line).split(|word| word == "&&") {
            match words {
                [cd, .., to] if cd == "cd" => place.folder = place.path(to),
                [] => {}
                [nothing] if nothing == ":" => {}
                _ => commands.push(Self { words: place.with_response_files(words, os), ..place.clone() }),
            }
        }
        commands
    }

    /// The first of those.
    pub fn parse(line: &str, folder: &Utf8Path, os: Os) -> Self {
        Self::all_in(line, folder, os)
            .into_iter()
            .next()
            .unwrap_or(Self { folder: folder.into(), words: Vec::new() })
    }

    /// Whether `parse` loses nothing of the line, as it would of a substitution by the shell.
    pub fn is_plain(line: &str) -> bool {
        !line.contains('`') && !line.contains("$(")
    }

    fn with_response_files(&self, words: &[String], os: Os) -> Vec<String> {
        let read =
            |name: &str| tree::read_text(&self.folder.join(name)).ok().map(|text| os.split_words(&text));
        let (mut all, mut words) = (Vec::with_capacity(words.len()), words.iter().peekable());
        while let Some(word) = words.next() {
            let inner = match word.strip_prefix('@') {
                None if word == "--options-file" => {
                    words.peek().and_then(|name| read(name)).inspect(|_| _ = words.next())
                }
                name => name.and_then(read),
            };
            match inner {
                Some(inner) => all.extend(inner),
                None => all.push(word.clone()),
            }
        }
        all
    }

    /// The position of the compiler, which may follow a launcher.
    fn program_index(&self) -> usize {
        let name = fixed!(
            r"(^|-)(g?cc|[gc]\+\+|clang(\+\+|-cl)?|cl|nvcc|hipcc|icp?[cx]|mpi(cc|cxx|c\+\+))(-[\d.]+)?$"
        );
        let is_compiler = |word: &String| !word.starts_with('-') && name.is_match(&program_name(word));
        self.words.iter().take(12).position(is_compiler).unwrap_or(0)
    }

    pub fn program(&self) -> &str {
        self.words.get(self.program_index()).map_or("", String::as_str)
    }

    pub fn dialect(&self) -> Dialect {
        Dialect::of(&self.words[self.program_index()..])
    }

    pub fn with(&self, more: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let words = self.words.iter().cloned().chain(more.into_iter().map(Into::into));
        Self { folder: self.folder.clone(), words: words.collect() }
    }

    /// The outcome if its program does not exist.
    pub fn not_found(&self) -> Outcome {
        Outcome {
            succeeded: false,
            output: format!("error: {}: command not found", self.words[0]),
            ran: false,
        }
    }

    pub fn path(&self, word: &str) -> Utf8PathBuf {
        tidy(&self.folder.join(word))
    }

    /// Without a launcher that needs a server, and without the map of C++ modules that only a build makes.
    pub fn standalone(mut self) -> Self {
        let launcher = ..self.program_index();
        if self.words[launcher].iter().any(|word| HINTS.remote_launchers.contains(&program_name(word))) {
            self.words.drain(launcher);
        }
        self.words.retain(|word| {
            !word.ends_with(".modmap") && word != "-fmodules-ts" && !word.starts_with("-fdeps-")
        });
        self
    }

    /// The compiler and the flags of a compile: all but its launcher, its source and its outputs.
    pub fn flags(self, source: &Utf8Path) -> Self {
        let (is_msvc, name) = (self.dialect() == Dialect::Msvc, source.file_name().unwrap_or_default());
        let mut words = self.words[self.program_index()..].iter();
        let mut kept = Vec::with_capacity(words.len());
        while let Some(word) = words.next() {
            let is_msvc_output = || {
                is_msvc
                    && ["Fo", "Fd", "showIncludes"]
                        .iter()
                        .any(|start| word.get(1..).is_some_and(|flag| flag.starts_with(start)))
            };
            match word.as_str() {
                "-o" | "-MT" | "-MF" | "--dependency-output" => drop(words.next()),
                "-MD" if is_msvc => kept.push(word.clone()),
                "-c" | "/c" | "-MD" | "-MMD" | "--generate-dependencies-with-compile" | "--" => {}
                _ if is_msvc_output() || word.ends_with(name) && self.path(word) == source => {}
                _ => kept.push(word.clone()),
            }
        }
        Self { words: kept, ..self }
    }

    /// The values of a flag such as `-I`, whether they are attached, follow `=`, or are the next word.
    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.words.iter().enumerate().filter_map(move |(index, word)| match word.strip_prefix(flag)? {
            "" => self.words.get(index + 1).map(String::as_str),
            attached => Some(attached.trim_start_matches('=')),
        })
    }

    /// Without these flags and their values.
    pub fn without(&self, flags: &[&str]) -> Self {
        let kept = self.words.iter().batching(|words| {
            let word = words.next()?;
            if flags.contains(&word.as_str()) {
                words.next();
            }
            Some((!flags.iter().any(|flag| word.starts_with(flag))).then(|| word.clone()))
        });
        Self { folder: self.folder.clone(), words: kept.flatten().collect() }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_compile_is_split_into_its_launcher_its_flags_and_its_files() {
        let line = "cd /b/d && : && sccache /usr/bin/g++-12 -I /i -I/j '-DX=a b' -MD -MT a.o -MF a.d -o a.o -c ../../s/a.c";
        let command = Command::parse(line, "/b".into(), Os::Linux).standalone();
        assert_eq!((command.folder.as_str(), &*command.words[0]), ("/b/d", "/usr/bin/g++-12"));
        let flags = command.flags("/s/a.c".into());
        assert_eq!(flags.values("-I").collect_vec(), ["/i", "/j"]);
        assert_eq!(flags.without(&["-I"]).words, ["/usr/bin/g++-12", "-DX=a b"]);
    }
}
