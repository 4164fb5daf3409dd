//! What the user is about to run, and changes to it.

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;

use super::Tool;
use crate::base::{Change, Cpu, Define, Gpus, Origin, Setting, Severity, Unknown, Version, tidy};
use crate::knowledge::profile::split_waiver;
use crate::syntax::cmake::{Event, Value};
use crate::syntax::command;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub folders: Folders,
    pub variables: Variables,
    /// Overrides the machine's environment.
    pub environment: IndexMap<String, Variable>,
    pub command: Command,
    pub build_folder: BuildFolder,
    pub run_on: RunOn,
    pub policy: Policy,
}

#[derive(Clone, Debug, Default)]
pub struct Folders {
    /// buildprobe's own current folder.
    pub started_in: Utf8PathBuf,
    /// The build's current folder, after any `cd` in the command.
    pub current: Utf8PathBuf,
}

/// The CMake variables that the user sets.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    pub defines: IndexMap<String, Setting>,
    /// The `TYPE` of those defines that have one.
    pub types: IndexMap<String, String>,
    /// Those that a file sets to something that only CMake can work out.
    pub undecided: IndexMap<String, Unknown>,
    /// From the `[set]` tables of profiles.
    pub stored: IndexMap<String, Setting>,
}

/// An environment variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// `None` unsets.
    pub value: Option<String>,
    /// The file that sets it, if one does.
    pub set_in: Option<Box<Origin>>,
}

/// How the build is started.
#[derive(Clone, Debug, Default)]
pub struct Command {
    pub driver: Option<String>,
    pub preset: Option<String>,
    pub jobs: Option<u64>,
    pub goal: command::Goal,
    pub open_files: Option<u64>,
    /// It runs `git submodule update` before it configures.
    pub updates_submodules: bool,
    /// The step of a pasted command that configures, and the program that it names.
    pub tool: Option<command::Tool>,
    pub program: Option<(Tool, String)>,
    /// What pip will download and build.
    pub package: Option<String>,
    /// Whether pip builds in an environment of its own, if that is known.
    pub is_isolated: Option<bool>,
    /// Arguments that never reach CMake.
    pub ignored: Vec<String>,
    /// Those that the driver takes out of `CMAKE_ARGS`.
    pub dropped: Vec<String>,
    /// Options that are exported because the driver has no `-D`, though it does not pass them on.
    pub exported_for_want_of_defines: Vec<String>,
    /// Parts of its `-C` files that could not be followed.
    pub unfollowed: Vec<String>,
    /// A fatal message that one of them is certain to reach.
    pub stop: Option<Event<Value>>,
    /// From `--project-file`.
    pub project_file: Option<String>,
    /// The option of `cmake` that came last, and the release that brought it.
    pub newest_option: Option<(Version, &'static str)>,
}

#[derive(Clone, Debug, Default)]
pub struct BuildFolder {
    pub path: Option<Utf8PathBuf>,
    /// `--fresh` throws its cache away; `-U` only the entries that match.
    pub fresh: bool,
    pub uncached: Vec<glob::Pattern>,
    /// Folders that the command removes before it configures.
    pub removed: Vec<Utf8PathBuf>,
}

/// Where the result must run. With both empty, that is the build machine.
#[derive(Clone, Debug, Default)]
pub struct RunOn {
    pub cpus: Vec<Cpu>,
    /// One for each machine.
    pub gpus: Vec<Gpus>,
}

/// How findings count, by their codes.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Each is `CODE` or `CODE:SUBJECT`.
    pub allow: Vec<String>,
    pub severities: IndexMap<String, Severity>,
}

impl Policy {
    /// A finding with several subjects is waived only if each is.
    pub fn allows(&self, code: &str, subjects: &[String]) -> bool {
        let has = |waiver: &str| self.allow.iter().any(|own| own.eq_ignore_ascii_case(waiver));
        has(code) || !subjects.is_empty() && subjects.iter().all(|subject| has(&format!("{code}:{subject}")))
    }

    /// Whether a waiver of any code has this subject.
    pub fn names(&self, subject: &str) -> bool {
        let mut subjects = self.allow.iter().filter_map(|waiver| split_waiver(waiver).1);
        subjects.any(|own| own.eq_ignore_ascii_case(subject))
    }
}

impl Folders {
    pub fn absolute(&self, path: &Utf8Path) -> Utf8PathBuf {
        tidy(&self.current.join(path))
    }

    pub fn origin(&self, file: &Utf8Path, line: usize, preset: Option<String>) -> Origin {
        Origin::File { path: self.shown(file), line, preset }
    }

    /// A path for reports: relative, if it is under buildprobe's current folder.
    pub fn shown(&self, path: &Utf8Path) -> Utf8PathBuf {
        path.strip_prefix(&self.started_in).unwrap_or(path).into()
    }
}

impl Variables {
    pub fn get(&self, name: &str) -> Option<&Setting> {
        self.defines.get(name).or(self.stored.get(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.defines.keys().chain(self.stored.keys())
    }
}

impl Request {
    pub fn define(&mut self, Define { name, kind, value }: Define, origin: Origin) {
        self.variables.undecided.shift_remove(&name);
        self.variables.types.extend(kind.map(|kind| (name.clone(), kind)));
        self.variables.defines.insert(name, Setting { value, origin });
    }

    pub fn export(&mut self, name: String, value: Option<String>) {
        self.environment.insert(name, Variable { value, set_in: None });
    }

    pub fn with<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut changed = self.clone();
        for change in changes.into_iter().cloned() {
            match change {
                Change::Define { name, value } => {
                    changed.define(Define { name, kind: None, value }, Origin::CommandLine)
                }
                Change::Env { name, value } => changed.export(name, Some(value)),
                Change::Jobs(count) => changed.command.jobs = Some(count),
                Change::UnsetEnv { name } => changed.export(name, None),
            }
        }
        changed
    }
}
