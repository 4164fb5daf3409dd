//! A recommendation as a file that the build can read. It holds the whole request.

use itertools::Itertools;

use crate::finding::Cost;
use crate::repair::Repair;
use crate::request::{Change, is_switch};
use crate::resolve::Build;
use crate::text::{printable, shell_word};

/// Marks a file that `recommend` may overwrite.
pub const SIGNATURE: &str = "Written by buildprobe";

pub struct FlagsFile {
    pub text: String,
    /// What the user must know because the format cannot carry it fully.
    pub cautions: Vec<String>,
}

enum Line {
    Option { name: String, value: String },
    Environment { name: String, value: Option<String> },
}

/// What the user asked for and keeps, then the repairs, each with its reason.
fn lines(build: &Build, repairs: &[Repair]) -> Vec<(String, Line)> {
    let mut lines = Vec::new();
    for name in build
        .option_names()
        .into_iter()
        .filter(|name| repairs.iter().all(|repair| repair.change.name() != name))
    {
        if let Ok(Some(setting)) = build.requested(&name) {
            lines.push((
                format!("as you asked ({})", setting.origin),
                Line::Option { name, value: setting.value },
            ));
        }
    }
    let exported = build
        .request
        .environment
        .iter()
        .filter(|(name, _)| repairs.iter().all(|repair| repair.change.name() != *name));
    lines.extend(exported.map(|(name, value)| {
        ("as you asked".into(), Line::Environment { name: name.clone(), value: value.clone() })
    }));
    for repair in repairs {
        let line = match repair.change.clone() {
            Change::Define { name, value } => Line::Option { name, value },
            Change::Env { name, value } if build.is_forwarded(&name) => Line::Option { name, value },
            Change::Env { name, value } => Line::Environment { name, value: Some(value) },
            Change::UnsetEnv { name } => Line::Environment { name, value: None },
            Change::Jobs(count) => Line::Environment {
                name: "CMAKE_BUILD_PARALLEL_LEVEL".into(),
                value: Some(count.to_string()),
            },
        };
        let loudly = if repair.cost == Cost::Request { "NOT AS YOU ASKED. " } else { "" };
        lines.push((format!("{loudly}{}", repair.why), line));
    }
    lines
}

fn file(build: &Build, usage: &str, body: Vec<(String, String)>) -> String {
    let mut text =
        format!("# {SIGNATURE} for {}.\n# Use: {usage}\n", printable(&super::human::subject(build)));
    for (why, statements) in &body.iter().chunk_by(|(why, _)| why) {
        text +=
            &format!("\n# {}\n{}\n", printable(why), statements.map(|(_, statement)| statement).join("\n"));
    }
    if body.is_empty() {
        text += "\n# The defaults work as they are.\n";
    }
    text
}

fn cmake_word(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace('\r', r"\r");
    format!("\"{escaped}\"")
}

fn is_plain_name(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub fn cmake(build: &Build, repairs: &[Repair]) -> FlagsFile {
    let mut cautions = Vec::new();
    let statement = |(why, line)| {
        let statement = match line {
            Line::Option { name, value } => {
                // Left without a type, as by `-D`, a relative path is made absolute when the project declares it.
                let guessed = if is_switch(&value) {
                    "BOOL"
                } else if value.starts_with(['/', '-']) {
                    "STRING"
                } else {
                    "UNINITIALIZED"
                };
                let given = build.request.types.get(&name).filter(|kind| is_plain_name(kind));
                let kind = given.map_or(guessed, String::as_str);
                let name = if is_plain_name(&name) { name } else { cmake_word(&name) };
                format!("set({name} {} CACHE {kind} \"\" FORCE)", cmake_word(&value))
            }
            Line::Environment { name, value } => {
                let command = value
                    .as_ref()
                    .map_or(format!("unset {name}"), |value| format!("export {name}={}", shell_word(value)));
                cautions.push(format!(
                    "the file changes {name} only while CMake configures; for the rest, run: {command}"
                ));
                value.map_or(format!("unset(ENV{{{name}}})"), |value| {
                    format!("set(ENV{{{name}}} {})", cmake_word(&value))
                })
            }
        };
        (why, statement)
    };
    let body = lines(build, repairs).into_iter().map(statement).collect();
    FlagsFile { text: file(build, "cmake -C THIS_FILE -S SOURCE -B BUILD", body), cautions }
}

pub fn sh(build: &Build, repairs: &[Repair]) -> FlagsFile {
    let mut arguments = Vec::new();
    let statement = |(why, line)| {
        let statement = match line {
            Line::Option { name, .. } | Line::Environment { name, .. }
                if build.driver.environment_only && !is_plain_name(&name) =>
            {
                format!("# {} cannot be exported", printable(&name))
            }
            Line::Option { name, value } if !build.is_forwarded(&name) || !is_plain_name(&name) => {
                let reset = if arguments.is_empty() { "" } else { "\"$@\" " };
                let statement = format!("set -- {reset}{}", shell_word(&format!("-D{name}={value}")));
                arguments.push(name);
                statement
            }
            Line::Option { name, value } | Line::Environment { name, value: Some(value) } => {
                format!("export {name}={}", shell_word(&value))
            }
            Line::Environment { name, value: None } => format!("unset {name}"),
        };
        (why, statement)
    };
    let body = lines(build, repairs).into_iter().map(statement).collect();
    let unread = build.request.environment.keys().join(", ");
    let lost = (!unread.is_empty()).then(|| {
        format!("{} has no -D, so the file exports {unread}, which may not reach CMake", build.driver_name)
    });
    let usage = if arguments.is_empty() {
        ". ./THIS_FILE, then build"
    } else {
        ". ./THIS_FILE && cmake \"$@\" -S SOURCE -B BUILD"
    };
    FlagsFile { text: file(build, usage, body), cautions: Vec::from_iter(lost) }
}
