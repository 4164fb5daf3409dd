//! The whole request after a recommendation, as settings and as the command that starts the build.

use camino::Utf8Path;
use itertools::{Either, Itertools};

use crate::base::finding::{Change, Cost, Fix};
use crate::base::platform::Os;
use crate::base::setting::{is_switch, is_true};
use crate::base::text::shell_word;
use crate::check::finding::Finding;
use crate::check::recommend::{Recommendation, Repair};
use crate::knowledge::profile::FlagValue;
use crate::model::resolve::Build;
use crate::model::resolve::arguments::script_flags;
use crate::syntax::command::Tool;
use crate::syntax::command::pip::Install;

#[derive(Clone)]
pub enum Setting {
    Option { name: String, value: String },
    Environment { name: String, value: Option<String> },
    Jobs(u64),
}

#[derive(Clone)]
pub struct Line {
    pub why: String,
    pub setting: Setting,
}

impl Setting {
    pub fn name(&self) -> &str {
        match self {
            Self::Option { name, .. } | Self::Environment { name, .. } => name,
            Self::Jobs(_) => "jobs",
        }
    }

    /// The variable that carries it to this driver, if one does.
    pub fn exported(&self, build: &Build) -> Option<(String, Option<String>)> {
        match self.clone() {
            Self::Option { name, value } => {
                (build.is_forwarded(&name) || build.driver.environment_only).then_some((name, Some(value)))
            }
            Self::Environment { name, value } => Some((name, value)),
            Self::Jobs(count) => {
                build.driver.jobs.first().map(|name| (name.clone(), Some(count.to_string())))
            }
        }
    }
}

/// What the user asked for and keeps, then the changes, each with its reason.
pub fn lines(build: &Build, recommendation: &Recommendation) -> Vec<Line> {
    let mut asked = Vec::new();
    for name in build.option_names() {
        if let Ok(Some(given)) = build.given(&name) {
            asked.push(Line {
                why: format!("as you asked ({})", given.origin),
                setting: Setting::Option { name, value: given.value },
            });
        }
    }
    for (name, variable) in
        build.request.environment.iter().filter(|(name, _)| !build.driver.arguments.contains(name))
    {
        if !build.is_forwarded(name) || asked.iter().all(|line| line.setting.name() != name) {
            asked.push(Line {
                why: "as you asked".into(),
                setting: Setting::Environment { name: name.clone(), value: variable.value.clone() },
            });
        }
    }
    asked.retain(|line| {
        recommendation.changes.iter().all(|repair| repair.change.name() != line.setting.name())
    });
    let changed = recommendation.changes.iter().map(|repair| {
        let setting = match repair.change.clone() {
            Change::Define { name, value } => Setting::Option { name, value },
            Change::Env { name, value } if build.is_forwarded(&name) => Setting::Option { name, value },
            Change::Env { name, value } => Setting::Environment { name, value: Some(value) },
            Change::UnsetEnv { name } => Setting::Environment { name, value: None },
            Change::Jobs(count) => Setting::Jobs(count),
        };
        Line {
            why: format!(
                "{}{}",
                if repair.cost == Cost::Request { "NOT AS YOU ASKED. " } else { "" },
                repair.why
            ),
            setting,
        }
    });
    asked.into_iter().chain(changed).collect()
}

/// CMake strips blanks from the end of a value, and then one pair of single quotes.
pub fn cmake_argument(build: &Build, name: &str, value: &str) -> String {
    let kind = build.request.types.get(name).map(|kind| format!(":{kind}")).unwrap_or_default();
    match name {
        "CMAKE_GENERATOR" => format!("-G{value}"),
        _ if value.ends_with([' ', '\t', '\r'])
            || value.len() > 1 && value.starts_with('\'') && value.ends_with('\'') =>
        {
            format!("-D{name}{kind}='{value}'")
        }
        _ => format!("-D{name}{kind}={value}"),
    }
}

/// Options that a driver with no `-D` does not pass on.
pub fn stray_exports(build: &Build) -> Vec<String> {
    let names = build.request.exported_for_want_of_defines.join(", ");
    Vec::from_iter((!names.is_empty()).then(|| {
        format!("{} has no -D, so this exports {names}, which may not reach CMake", build.driver_name)
    }))
}

pub fn shell_of(build: &Build) -> Os {
    build.machine.os().unwrap_or(Os::Linux)
}

/// The command without its variables. `None` for plain CMake, and where the user gave none to go by.
pub fn program(build: &Build, lines: &[Line]) -> Option<String> {
    let package = build.request.package.as_deref();
    let quoted = |words: &[String]| words.iter().map(|word| shell_of(build).quoted(word)).join(" ");
    let python = build.request.program.iter().map(|(_, name)| name.clone());
    match &build.request.tool {
        Some(Tool::Pip(install)) => Some(quoted(&install.rebuilding(package))),
        Some(Tool::SetupPy(words)) => Some(quoted(
            &python.chain(words.iter().filter(|word| !word.starts_with("-D")).cloned()).collect_vec(),
        )),
        Some(Tool::Script(script, words)) => Some(quoted(
            &python
                .chain([Utf8Path::new(".").join(build.shown(script)).into()])
                .chain(script_words(build, words, lines))
                .collect_vec(),
        )),
        Some(Tool::Cmake(_)) => None,
        None if build.driver_name == "pip" && !build.driver.arguments.is_empty() => Some(quoted(
            &Install { words: ["pip", "install", "."].map(Into::into).into(), ..Install::default() }
                .rebuilding(None),
        )),
        None => Some(quoted(
            &[vec![format!("./{}", build.driver.scripts.first()?)], script_words(build, &[], lines)].concat(),
        )),
    }
}

/// The user's flags that mean nothing here, and then the settings in the script's own words.
fn script_words(build: &Build, given: &[String], lines: &[Line]) -> Vec<String> {
    let flags = &build.driver.flags;
    let sets_jobs = lines.iter().any(|line| matches!(line.setting, Setting::Jobs(_)));
    let is_kept =
        |flag: &str| flags.get(flag).is_none_or(|spec| spec.value == Some(FlagValue::Jobs) && !sets_jobs);
    let kept = script_flags(given).into_iter().filter(|(flag, _)| is_kept(flag));
    let mut words =
        kept.flat_map(|(flag, values)| [flag].into_iter().chain(values)).map(String::from).collect_vec();
    let taking = |kind: FlagValue| {
        flags.iter().find(|(_, spec)| spec.value.as_ref() == Some(&kind)).map(|(flag, _)| flag.clone())
    };
    let mut defines = Vec::new();
    for line in lines {
        match &line.setting {
            Setting::Option { name, value } => {
                let means =
                    |text: String| text == *value || is_switch(value) && is_true(&text) == is_true(value);
                let switch = flags.iter().find(|(_, spec)| {
                    spec.set.first().is_some_and(|(own, set)| own == name && means(set.for_cmake()))
                });
                match (switch, taking(FlagValue::Option(name.clone()))) {
                    (Some((flag, _)), _) => words.push(flag.clone()),
                    (_, Some(flag)) => words.extend([flag, value.clone()]),
                    // Leaving its flag out switches it off.
                    _ if !is_true(value) && flags.values().any(|spec| spec.set.contains_key(name)) => {}
                    _ => defines.push(format!("{name}={value}")),
                }
            }
            Setting::Jobs(count) => {
                words.extend(taking(FlagValue::Jobs).into_iter().flat_map(|flag| [flag, count.to_string()]))
            }
            Setting::Environment { .. } => {}
        }
    }
    words.extend(taking(FlagValue::Defines).filter(|_| !defines.is_empty()));
    [words, defines].concat()
}

/// A script takes no `-D`, so each fix that has one becomes the script's whole command.
pub fn in_script_words(build: &Build, finding: &Finding) -> Finding {
    let mut finding = finding.clone();
    let has_define =
        |fix: &&mut Fix| fix.changes.iter().any(|change| matches!(change, Change::Define { .. }));
    for fix in finding.fixes.iter_mut().filter(has_define).filter(|_| !build.driver.scripts.is_empty()) {
        let repair = |change| Repair { change, why: String::new(), cost: fix.cost, is_tuning: false };
        let changes = std::mem::take(&mut fix.changes).into_iter().map(repair).collect();
        let command = whole(build, &lines(build, &Recommendation { changes, remarks: Vec::new() }));
        fix.text = command.into_iter().chain([fix.text.clone()]).filter(|text| !text.is_empty()).join("  # ");
    }
    finding
}

/// One line for a shell, or for cmd. `None` for plain CMake.
pub fn whole(build: &Build, lines: &[Line]) -> Option<String> {
    if !build.driver.python && build.driver.scripts.is_empty() {
        return None;
    }
    let (mut variables, mut arguments) = (Vec::new(), Vec::new());
    for Line { setting, .. } in lines {
        match (setting.exported(build), setting) {
            (Some(variable), _) => variables.push(variable),
            (None, Setting::Option { name, value }) => {
                arguments.push(shell_of(build).quoted(&cmake_argument(build, name, value)))
            }
            (None, _) => {}
        }
    }
    let variable = build.driver.arguments.last().filter(|_| !arguments.is_empty());
    variables.extend(variable.map(|name| (name.clone(), Some(arguments.join(" ")))));
    if shell_of(build) == Os::Windows {
        let steps = variables
            .into_iter()
            .map(|(name, value)| format!("set \"{name}={}\"", value.unwrap_or_default()));
        return Some(steps.chain(program(build, lines)).join(" && "));
    }
    let (unset, set): (Vec<_>, Vec<_>) = variables.iter().partition_map(|(name, value)| match value {
        None => Either::Left(format!("-u {}", shell_word(name))),
        Some(value) => Either::Right(format!("{}={}", shell_word(name), shell_word(value))),
    });
    let launcher = (!unset.is_empty()).then(|| "env".to_owned());
    Some(launcher.into_iter().chain(unset).chain(set).chain(program(build, lines)).join(" "))
}
