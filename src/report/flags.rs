//! A recommendation as a file that the build can read. It holds the whole request.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::command_line;
use super::command_line::{Line, Setting, cmake_argument};
use crate::base::setting::is_switch;
use crate::base::text::{is_plain_name, printable, shell_word};
use crate::check::recommend::Recommendation;
use crate::model::resolve::Build;

/// Marks a file that `recommend` may overwrite.
pub const SIGNATURE: &str = "Written by buildprobe";
const PRESET: &str = "buildprobe";

#[derive(Default)]
pub struct FlagsFile {
    pub text: String,
    /// What the user must know because the format cannot carry it fully.
    pub cautions: Vec<String>,
}

fn file(build: &Build, usage: &str, body: Vec<(String, String)>, remarks: &[String]) -> String {
    let mut text =
        format!("# {SIGNATURE} for {}.\n# Use: {usage}\n", printable(&super::human::subject(build)));
    for (why, statements) in &body.iter().chunk_by(|(why, _)| why) {
        text +=
            &format!("\n# {}\n{}\n", printable(why), statements.map(|(_, statement)| statement).join("\n"));
    }
    if body.is_empty() {
        text += "\n# The defaults work as they are.\n";
    }
    text + &remarks.iter().map(|remark| format!("\n# {}\n", printable(remark))).join("")
}

fn export(name: &str, value: Option<&str>) -> String {
    value.map_or(format!("unset {name}"), |value| format!("export {name}={}", shell_word(value)))
}

/// For a file that only `cmake` itself reads.
fn for_cmake_alone(build: &Build) -> Vec<String> {
    let is_wrapped = build.driver.python || !build.driver.scripts.is_empty();
    Vec::from_iter(
        is_wrapped.then(|| {
            format!("{} does not read such a file; --format sh or args suits it", build.driver_name)
        }),
    )
}

fn cmake_word(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('$', r"\$")
        .replace('@', r"\@")
        .replace('\r', r"\r");
    format!("\"{escaped}\"")
}

pub fn cmake(build: &Build, recommendation: &Recommendation) -> FlagsFile {
    let mut cautions = for_cmake_alone(build);
    let statement = |Line { why, setting }| {
        let statement = match setting {
            Setting::Option { name, value } => {
                // Left without a type, as by `-D`, a relative path is made absolute when the project declares it.
                let guessed = match name.as_str() {
                    "CMAKE_GENERATOR" => "INTERNAL",
                    _ if is_switch(&value) => "BOOL",
                    _ if value.starts_with(['/', '-']) => "STRING",
                    _ => "UNINITIALIZED",
                };
                let kind = build
                    .request
                    .types
                    .get(&name)
                    .filter(|kind| is_plain_name(kind))
                    .map_or(guessed, String::as_str);
                let name = if is_plain_name(&name) { name } else { cmake_word(&name) };
                format!("set({name} {} CACHE {kind} \"\" FORCE)", cmake_word(&value))
            }
            Setting::Environment { name, value } => {
                cautions.push(format!(
                    "the file changes {name} only while CMake configures; for the rest, run: {}",
                    export(&name, value.as_deref())
                ));
                let name = if is_plain_name(&name) {
                    format!("ENV{{{name}}}")
                } else {
                    cmake_word(&format!("ENV{{{name}}}"))
                };
                value.map_or(format!("unset({name})"), |value| format!("set({name} {})", cmake_word(&value)))
            }
            Setting::Jobs(count) => {
                cautions.push(format!("the file cannot set the number of jobs; build with -j {count}"));
                format!("# Build with -j {count}.")
            }
        };
        (why, statement)
    };
    let body = command_line::lines(build, recommendation).into_iter().map(statement).collect();
    FlagsFile {
        text: file(build, "cmake -C THIS_FILE -S SOURCE -B BUILD", body, &recommendation.remarks),
        cautions,
    }
}

pub fn presets(build: &Build, recommendation: &Recommendation) -> FlagsFile {
    let literal = |text: &str| text.replace('$', "${dollar}");
    let folder = build
        .request
        .build_folder
        .as_ref()
        .map(|folder| literal(build.request.started_in.join(folder).as_str()));
    let folder = folder.unwrap_or("${sourceDir}/build".into());
    let mut configure = json!({ "name": PRESET, "description": super::human::subject(build), "binaryDir": folder, "cacheVariables": {}, "environment": {} });
    let (mut builds, mut reasons, mut cautions) =
        (json!({ "name": PRESET, "configurePreset": PRESET }), Map::new(), for_cmake_alone(build));
    for Line { why, setting } in command_line::lines(build, recommendation) {
        reasons.insert(setting.name().into(), why.into());
        match setting {
            Setting::Option { name, value } if name == "CMAKE_GENERATOR" => {
                configure["generator"] = value.into()
            }
            Setting::Option { name, value } => {
                let typed = build
                    .request
                    .types
                    .get(&name)
                    .map(|kind| json!({ "type": kind, "value": literal(&value) }));
                configure["cacheVariables"][name] = typed.unwrap_or(literal(&value).into());
            }
            Setting::Environment { name, value: Some(value) } => {
                configure["environment"][name] = literal(&value).into()
            }
            Setting::Environment { name, value: None } => {
                cautions.push(format!("a preset cannot unset a variable; run: unset {name}"))
            }
            Setting::Jobs(count) => builds["jobs"] = count.into(),
        }
    }
    let usage = format!("cmake --preset {PRESET} && cmake --build --preset {PRESET}");
    let vendor = json!({ PRESET: { "about": SIGNATURE, "use": usage, "why": Value::Object(reasons), "remarks": recommendation.remarks } });
    let document =
        json!({ "version": 3, "vendor": vendor, "configurePresets": [configure], "buildPresets": [builds] });
    FlagsFile { text: format!("{document:#}\n"), cautions }
}

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    /// The one that the user most likely types in.
    pub const OWN: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    fn word(self, text: &str) -> String {
        match self {
            Self::Posix => shell_word(text).into(),
            // PowerShell takes curly quotes for quotes too.
            Self::PowerShell => {
                let doubled =
                    text.chars().flat_map(|c| [Some(c), "'‘’‚‛".contains(c).then_some(c)]).flatten();
                format!("'{}'", doubled.collect::<String>())
            }
        }
    }

    pub fn export(self, name: &str, value: Option<&str>) -> String {
        match self {
            Self::Posix => export(name, value),
            Self::PowerShell => {
                format!("$env:{name} = {}", value.map_or("$null".into(), |value| self.word(value)))
            }
        }
    }

    /// Into `variable`, or else into the list that is passed to `cmake`.
    fn add_argument(self, word: &str, variable: Option<&String>, is_first: bool) -> String {
        match (self, variable, is_first) {
            (_, Some(name), true) => self.export(name, Some(&shell_word(word))),
            (Self::Posix, Some(name), false) => {
                format!("{name}=\"${name} \"{}", self.word(&shell_word(word)))
            }
            (Self::PowerShell, Some(name), false) => {
                format!("$env:{name} += {}", self.word(&format!(" {}", shell_word(word))))
            }
            (Self::Posix, None, _) => {
                format!("set -- {}{}", if is_first { "" } else { "\"$@\" " }, self.word(word))
            }
            (Self::PowerShell, None, _) => {
                format!("$CMakeArguments {}= @({})", if is_first { "" } else { "+" }, self.word(word))
            }
        }
    }
}

pub fn script(shell: Shell, build: &Build, recommendation: &Recommendation) -> FlagsFile {
    let lines = command_line::lines(build, recommendation);
    let (variable, mut has_arguments, mut cautions) =
        (build.driver.arguments.last(), false, command_line::stray_exports(build));
    let is_scripted = !build.driver.scripts.is_empty();
    let mut body = Vec::new();
    for Line { why, setting } in lines.iter().cloned() {
        let statement = match setting.exported(build) {
            Some((name, _)) if !is_plain_name(&name) => {
                cautions.push(format!("a shell cannot export {name}"));
                format!("# {} cannot be exported", printable(&name))
            }
            Some((name, value)) => shell.export(&name, value.as_deref()),
            None => match setting {
                Setting::Option { name, value } if !is_scripted => shell.add_argument(
                    &cmake_argument(build, &name, &value),
                    variable,
                    !std::mem::replace(&mut has_arguments, true),
                ),
                other => format!("# {} is in the command below.", printable(other.name())),
            },
        };
        body.push((why, statement));
    }
    let usage = match (shell, has_arguments && variable.is_none()) {
        (Shell::Posix, true) => ". ./THIS_FILE && cmake \"$@\" -S SOURCE -B BUILD",
        (Shell::PowerShell, true) => ". ./THIS_FILE; cmake @CMakeArguments -S SOURCE -B BUILD",
        (_, false) => ". ./THIS_FILE, then build",
    };
    let command = command_line::program(build, &lines);
    cautions.extend(
        command
            .iter()
            .filter(|_| is_scripted)
            .map(|command| format!("the file holds only the environment; then run: {command}")),
    );
    let remarks =
        recommendation.remarks.iter().cloned().chain(command.map(|command| format!("Then: {command}")));
    FlagsFile { text: file(build, usage, body, &remarks.collect_vec()), cautions }
}

/// For plain CMake its arguments; for any other driver the whole command.
pub fn arguments(build: &Build, recommendation: &Recommendation) -> FlagsFile {
    let lines = command_line::lines(build, recommendation);
    if let Some(command) = command_line::whole(build, &lines) {
        return FlagsFile { text: command + "\n", cautions: command_line::stray_exports(build) };
    }
    let (mut words, mut cautions) = (Vec::new(), Vec::new());
    for Line { setting, .. } in lines {
        match setting {
            Setting::Option { name, value } => {
                words.push(command_line::shell_of(build).quoted(&cmake_argument(build, &name, &value)))
            }
            Setting::Environment { name, value } => cautions
                .push(format!("arguments cannot change {name}; run: {}", export(&name, value.as_deref()))),
            Setting::Jobs(count) => {
                cautions.push(format!("these arguments only configure; build with -j {count}"))
            }
        }
    }
    FlagsFile { text: words.join(" ") + "\n", cautions }
}
