//! Ninja's file format. Source: Ninja's manual, under "Ninja file reference".

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{Action, Artifact, BuildFile, Reader, Source, Step};
use crate::base::{Known, Os, Unknown, tidy};

const MAX_DEPTH: usize = 16;

type Bindings = HashMap<String, String>;

struct Parser<'a> {
    folder: &'a Utf8Path,
    os: Os,
    read: Reader<'a>,
    variables: Bindings,
    /// Their values are expanded only when a build statement uses them.
    rules: HashMap<String, Bindings>,
    file: BuildFile,
    /// The step that makes each linked file.
    links: HashMap<Utf8PathBuf, usize>,
}

/// `build OUTPUTS | MORE: RULE INPUTS | IMPLICIT || ORDER-ONLY`, with its paths as written.
#[derive(Default)]
struct Statement {
    outputs: [Vec<String>; 2],
    rule: String,
    inputs: [Vec<String>; 3],
}

pub fn parse(folder: &Utf8Path, name: &str, os: Os, read: Reader) -> Known<BuildFile> {
    let (variables, rules, file, links) = Default::default();
    let mut parser = Parser { folder, os, read, variables, rules, file, links };
    parser.include(name, 0)?;
    Ok(parser.file)
}

/// The lines without comments, each joined with those that continue it.
fn logical_lines(text: &str) -> impl Iterator<Item = String> {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#') && !line.trim().is_empty());
    lines.batching(|lines| {
        let mut line = lines.next()?.to_owned();
        while (line.len() - line.trim_end_matches('$').len()) % 2 == 1 {
            line.pop();
            line += lines.next().unwrap_or_default().trim_start();
        }
        Some(line)
    })
}

fn expand(text: &str, lookup: &dyn Fn(&str) -> String) -> String {
    let (mut expanded, mut rest) = (String::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('$') {
        expanded += before;
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let (value, length) = match after.strip_prefix('{').and_then(|inner| inner.split_once('}')) {
            Some((name, _)) => (lookup(name), name.len() + 2),
            None if after.starts_with(['$', ' ', ':']) => (after[..1].into(), 1),
            None => {
                let length = after.find(|c| !is_in_name(c)).unwrap_or(after.len());
                (lookup(&after[..length]), length)
            }
        };
        expanded += &value;
        rest = &after[length..];
    }
    expanded + rest
}

/// Splits at spaces that are not escaped. A colon that is not escaped is a word of its own.
fn words(text: &str) -> Vec<&str> {
    let (mut words, mut start, mut is_escaped) = (Vec::new(), 0, false);
    for (index, byte) in text.bytes().enumerate() {
        if !is_escaped && matches!(byte, b' ' | b':') {
            words.extend([&text[start..index], if byte == b':' { ":" } else { "" }]);
            start = index + 1;
        }
        is_escaped = byte == b'$' && !is_escaped;
    }
    words.into_iter().chain([&text[start..]]).filter(|word| !word.is_empty()).collect()
}

fn binding(line: &str) -> Option<(String, &str)> {
    line.split_once('=').map(|(name, value)| (name.trim().into(), value.trim_start()))
}

/// CMake names its rules like `CXX_COMPILER__target_Release`.
fn action_of(rule: &str) -> Action {
    let kind = rule.split("__").next().unwrap_or_default();
    match kind.strip_suffix("_COMPILER") {
        Some(language) => Action::Compile(Source::named(language)),
        None if kind == "CUSTOM_COMMAND" => Action::Custom,
        None if kind.contains("_DEVICE_LINK") => Action::Link(Artifact::DeviceCode),
        None if kind.ends_with("_STATIC_LIBRARY_LINKER") => Action::Archive,
        None if kind.ends_with("_EXECUTABLE_LINKER") => Action::Link(Artifact::Executable),
        None if kind.ends_with("_LIBRARY_LINKER") => Action::Link(Artifact::Shared),
        None => Action::Phony,
    }
}

impl Parser<'_> {
    fn expand(&self, text: &str) -> String {
        expand(text, &|name| self.variables.get(name).cloned().unwrap_or_default())
    }

    fn paths<'t>(&self, names: impl IntoIterator<Item = &'t String>) -> Vec<Utf8PathBuf> {
        names.into_iter().map(|name| tidy(&self.folder.join(name))).collect()
    }

    fn include(&mut self, name: &str, depth: usize) -> Known<()> {
        if depth > MAX_DEPTH {
            return Err(Unknown(format!("{name} includes itself")));
        }
        let text = (self.read)(&self.folder.join(name))?;
        let mut lines = logical_lines(&text).peekable();
        while let Some(line) = lines.next() {
            let indented = lines.peeking_take_while(|line| line.starts_with(' ')).collect_vec();
            let bindings = indented.iter().filter_map(|line| binding(line));
            match line.split_once(' ').unwrap_or_default() {
                ("include" | "subninja", name) => self.include(&self.expand(name), depth + 1)?,
                ("rule", name) => {
                    self.rules
                        .insert(name.into(), bindings.map(|(key, value)| (key, value.into())).collect());
                }
                ("build", statement) => {
                    let own = bindings.map(|(name, value)| (name, self.expand(value))).collect();
                    self.add(&self.statement(statement), own);
                }
                ("default", names) => {
                    let names = words(names).into_iter().map(|name| self.expand(name)).collect_vec();
                    self.file.defaults.extend(self.paths(&names));
                }
                _ => self.variables.extend(binding(&line).map(|(name, value)| (name, self.expand(value)))),
            }
        }
        Ok(())
    }

    fn statement(&self, text: &str) -> Statement {
        let (mut statement, words) = (Statement::default(), words(text));
        let (outputs, rest) = words.split_at(words.iter().position(|word| *word == ":").unwrap_or(0));
        let sort = |words: &[&str], lists: &mut [Vec<String>]| {
            let mut list = 0;
            for word in words.iter().take_while(|word| **word != "|@") {
                match *word {
                    "|" | "||" => list = word.len().min(lists.len() - 1),
                    _ => lists[list].push(self.expand(word)),
                }
            }
        };
        sort(outputs, &mut statement.outputs);
        sort(rest.get(2..).unwrap_or_default(), &mut statement.inputs);
        Statement { rule: rest.get(1).copied().unwrap_or_default().into(), ..statement }
    }

    /// A variable as a build statement sees it.
    fn lookup(&self, name: &str, statement: &Statement, own: &Bindings, depth: usize) -> String {
        let quoted = |paths: &[String], gap| paths.iter().map(|path| self.os.quoted(path)).join(gap);
        let of_rule = self.rules.get(&statement.rule).and_then(|rule| rule.get(name));
        match (name, own.get(name), of_rule) {
            ("in", ..) => quoted(&statement.inputs[0], " "),
            ("in_newline", ..) => quoted(&statement.inputs[0], "\n"),
            ("out", ..) => quoted(&statement.outputs[0], " "),
            (_, Some(value), _) => value.clone(),
            (_, _, Some(text)) if depth < MAX_DEPTH => {
                expand(text, &|name| self.lookup(name, statement, own, depth + 1))
            }
            _ => self.variables.get(name).cloned().unwrap_or_default(),
        }
    }

    fn add(&mut self, statement: &Statement, mut own: Bindings) {
        let nothing = if self.os == Os::Windows { "cd ." } else { ":" };
        let hooks = ["PRE_LINK", "POST_BUILD"].map(|name| own.insert(name.into(), nothing.into()));
        let value = |name| self.lookup(name, statement, &own, 0);
        let mut step = Step {
            action: action_of(&statement.rule),
            outputs: self.paths(statement.outputs.iter().flatten()),
            inputs: self.paths(statement.inputs[..2].iter().flatten()),
            after: self.paths(&statement.inputs[2]),
            lines: vec![value("command")],
            has_hooks: hooks.iter().flatten().any(|hook| hook != nothing),
            ..Step::default()
        };
        let response_file = Some(value("rspfile")).filter(|name| !name.is_empty());
        step.response_file = response_file.map(|name| (self.folder.join(name), value("rspfile_content")));
        match step.action {
            _ if step.outputs.is_empty() => return,
            Action::Custom => step.classify_custom(),
            Action::Link(_) => drop(self.links.insert(step.outputs[0].clone(), self.file.steps.len())),
            Action::Phony if statement.rule.starts_with("CMAKE_SYMLINK") => {
                if let Some(link) = step.inputs.first().and_then(|input| self.links.get(input)) {
                    let link = &mut self.file.steps[*link];
                    link.symlinks.append(&mut step.lines);
                    link.has_hooks |= step.has_hooks;
                }
            }
            // These scan for modules, or run CMake again. Nothing that is tried needs their inputs.
            Action::Phony if statement.rule != "phony" => step.inputs.clear(),
            _ => {}
        }
        self.file.steps.push(step);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Language;

    const RULES: &str = "rule C_COMPILER__z_\n  command = cc $FLAGS -o $out -c $in\n\
        rule C_SHARED_LIBRARY_LINKER__z_\n  command = $PRE_LINK && cc @$RSP && $POST_BUILD\n  rspfile = $RSP\n  \
        rspfile_content = $in\nrule CMAKE_SYMLINK_LIBRARY\n  command = ln $in $out\n";
    const BUILD: &str = "# A comment.\ninclude rules.ninja\nhere = /b/\n\
        build a.o | ${here}a.d: C_COMPILER__z_ ../s/a$ b$:.c | pch || $\n    gen\n  FLAGS = -DX=$$y\n\
        build z.so.1: C_SHARED_LIBRARY_LINKER__z_ a.o\n  RSP = z.rsp\n  POST_BUILD = strip z.so.1\n\
        build z.so: CMAKE_SYMLINK_LIBRARY z.so.1\ndefault z.so\n";

    #[test]
    fn escapes_rules_hooks_and_response_files_are_read() {
        let read = |path: &Utf8Path| Ok(if path.ends_with("rules.ninja") { RULES } else { BUILD }.into());
        let BuildFile { steps, defaults } = parse("/b".into(), "build.ninja", Os::Linux, &read).unwrap();
        let [compile, link, _] = &steps[..] else { panic!("{steps:#?}") };
        assert_eq!(compile.action, Action::Compile(Source::CFamily(Language::C)));
        assert_eq!(compile.lines, ["cc -DX=$y -o a.o -c '../s/a b:.c'"]);
        assert_eq!(compile.outputs, ["/b/a.o", "/b/a.d"]);
        assert_eq!(compile.inputs, ["/s/a b:.c", "/b/pch"]);
        assert_eq!(compile.after, ["/b/gen"]);
        assert_eq!((&*link.lines[0], link.has_hooks), (": && cc @z.rsp && :", true));
        assert_eq!(link.response_file, Some(("/b/z.rsp".into(), "a.o".into())));
        assert_eq!(link.symlinks, ["ln z.so.1 z.so"]);
        assert_eq!(defaults, ["/b/z.so"]);
    }
}
