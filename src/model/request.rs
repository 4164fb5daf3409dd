//! What the user is about to run, and changes to it.

use std::fmt;

use camino::Utf8PathBuf;
use indexmap::IndexMap;

use crate::base::error::Unknown;
use crate::base::finding::{Change, Severity};
use crate::base::platform::{Cpu, Gpus};
use crate::base::setting::{Define, Origin, Setting};
use crate::knowledge::profile::condition::fact::Tool;
use crate::syntax::command;

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// buildprobe's own current folder.
    pub started_in: Utf8PathBuf,
    /// What the build's relative paths start from.
    pub folder: Utf8PathBuf,
    pub defines: IndexMap<String, Setting>,
    /// The `TYPE` of those defines that have one.
    pub types: IndexMap<String, String>,
    /// Variables that a file sets to something that only CMake can work out.
    pub doubtful: IndexMap<String, Unknown>,
    /// From the `[set]` tables of profiles.
    pub stored: IndexMap<String, Setting>,
    /// Laid over the machine's environment.
    pub environment: IndexMap<String, Variable>,
    pub driver: Option<String>,
    pub preset: Option<String>,
    pub jobs: Option<u64>,
    pub open_files: Option<u64>,
    /// The command does that before it configures.
    pub updates_submodules: bool,

    pub build_folder: Option<Utf8PathBuf>,
    /// The cache in it is thrown away, or only the entries that match.
    pub fresh: bool,
    pub uncached: Vec<glob::Pattern>,
    /// Folders that the command removes before it configures.
    pub removed: Vec<Utf8PathBuf>,

    /// The step of a pasted command that configures, and the program that it names.
    pub tool: Option<command::Tool>,
    pub program: Option<(Tool, String)>,
    /// What pip will download and build.
    pub package: Option<String>,
    /// Parts of the command that never reach CMake.
    pub ignored: Vec<String>,
    /// Options that are exported since the driver has no `-D`, though it does not pass them on.
    pub exported_for_want_of_defines: Vec<String>,
    /// Parts of its files that could not be followed.
    pub unfollowed: Vec<String>,

    pub run_on: Vec<Cpu>,
    /// One for each machine.
    pub run_on_gpus: Vec<Gpus>,
    pub allow: Vec<String>,
    pub severities: IndexMap<String, Severity>,
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// `None` unsets.
    pub value: Option<String>,
    /// The file that sets it, if one does.
    pub set_in: Option<Box<Origin>>,
}

impl Request {
    pub fn define(&mut self, Define { name, kind, value }: Define, origin: Origin) {
        self.doubtful.shift_remove(&name);
        self.types.extend(kind.map(|kind| (name.clone(), kind)));
        self.defines.insert(name, Setting { value, origin });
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
                Change::Jobs(count) => changed.jobs = Some(count),
                Change::UnsetEnv { name } => changed.export(name, None),
            }
        }
        changed
    }
}
