//! The commands with which setuptools would build a project's extensions, as `probes/driver/` records them.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;

use super::{Action, Artifact, BuildFile, Source, Step};
use crate::base::{Language, shell_word, tidy};

#[derive(Deserialize)]
pub struct Recorded {
    folder: Utf8PathBuf,
    words: Vec<String>,
    /// `None` unless it is a compile.
    source: Option<Utf8PathBuf>,
    pub output: Utf8PathBuf,
}

pub fn parse(commands: &[Recorded]) -> BuildFile {
    let step = |(index, command): (usize, &Recorded)| {
        let earlier = commands[..index].iter().map(|earlier| &earlier.output);
        let inputs = match &command.source {
            Some(source) => vec![source.clone()],
            None => command.inputs_among(earlier),
        };
        let words = command.words.iter().map(|word| shell_word(word)).join(" ");
        let lines = vec![format!("cd {} && {words}", shell_word(command.folder.as_str()))];
        let outputs = vec![command.output.clone()];
        Step { action: command.action(), outputs, inputs, lines, ..Step::default() }
    };
    // Two extensions may each compile one source into the same object file. The later one is kept.
    let steps = commands.iter().enumerate().rev().unique_by(|(_, command)| &command.output).map(step);
    let steps = steps.collect_vec().into_iter().rev().collect_vec();
    BuildFile { defaults: steps.iter().map(|step| step.outputs[0].clone()).collect(), steps }
}

impl Recorded {
    fn action(&self) -> Action {
        match (&self.source, self.output.extension()) {
            (Some(source), _) => Action::Compile(language_of(source).map_or(Source::Opaque, Source::CFamily)),
            (None, Some("a")) => Action::Archive,
            (None, Some("o")) => Action::Link(Artifact::DeviceCode),
            _ if self.words.iter().any(|word| word == "-shared") => Action::Link(Artifact::Shared),
            _ => Action::Link(Artifact::Executable),
        }
    }

    /// The files that it names by their path, or with `-l`.
    fn inputs_among<'a>(&self, files: impl Iterator<Item = &'a Utf8PathBuf>) -> Vec<Utf8PathBuf> {
        let named = self.words.iter().map(|word| tidy(&self.folder.join(word))).collect_vec();
        let by_flag = |file: &Utf8Path| {
            let name = file.file_stem().and_then(|stem| stem.strip_prefix("lib"));
            file.extension() != Some("o")
                && name.is_some_and(|name| self.words.contains(&format!("-l{name}")))
        };
        files.filter(|file| named.contains(file) || by_flag(file)).unique().cloned().collect()
    }
}

fn language_of(source: &Utf8Path) -> Option<Language> {
    match source.extension()? {
        "c" => Some(Language::C),
        "cc" | "cpp" | "cxx" | "c++" | "C" => Some(Language::Cxx),
        "cu" => Some(Language::Cuda),
        "hip" => Some(Language::Hip),
        _ => None,
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_link_needs_the_objects_and_libraries_that_it_names() {
        let command = |line: &str, source: Option<&str>, output: &str| Recorded {
            folder: "/s".into(),
            words: line.split(' ').map(Into::into).collect(),
            source: source.map(Into::into),
            output: output.into(),
        };
        let BuildFile { steps, .. } = parse(&[
            command("cc -c z.c -o b/z.o", Some("/s/z.c"), "/s/b/z.o"),
            command("ar rcs b/libz.a b/z.o", None, "/s/b/libz.a"),
            command("nvcc -c k.cu -o b/k.o", Some("/s/k.cu"), "/s/b/k.o"),
            command("c++ -shared b/k.o -Lb -lz -o k.so", None, "/s/k.so"),
        ]);
        assert_eq!(steps[2].action, Action::Compile(Source::CFamily(Language::Cuda)));
        assert_eq!((steps[1].action, steps[3].action), (Action::Archive, Action::Link(Artifact::Shared)));
        assert_eq!(steps[3].inputs, ["/s/b/libz.a", "/s/b/k.o"]);
        assert_eq!(steps[0].lines, ["cd /s && cc -c z.c -o b/z.o"]);
    }
}
