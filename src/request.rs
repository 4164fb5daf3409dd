//! What the user is about to run, and changes to it.

use std::fmt;

use camino::Utf8PathBuf;
use indexmap::IndexMap;

use crate::platform::{Cpu, Gpus};

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What relative paths start from.
    pub folder: Utf8PathBuf,
    pub defines: IndexMap<String, String>,
    /// The `TYPE` of those defines that have one.
    pub types: IndexMap<String, String>,
    /// From the `[set]` tables of profiles.
    pub stored: IndexMap<String, Setting>,
    /// Laid over the machine's environment; `None` unsets.
    pub environment: IndexMap<String, Option<String>>,
    pub driver: Option<String>,
    pub build_folder: Option<Utf8PathBuf>,
    pub jobs: Option<u64>,
    pub run_on: Vec<Cpu>,
    /// One for each machine.
    pub run_on_gpus: Vec<Gpus>,
    pub allow: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub value: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    CommandLine,
    Environment(String),
    File { path: Utf8PathBuf, line: usize },
    Default,
    Forced(String),
    Dropped,
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CommandLine => write!(formatter, "command line"),
            Self::Environment(name) => write!(formatter, "environment variable {name}"),
            Self::File { path, line } => write!(formatter, "{path}:{line}"),
            Self::Default => write!(formatter, "default"),
            Self::Forced(why) => write!(formatter, "forced: {why}"),
            Self::Dropped => write!(formatter, "dropped: what it needs is missing"),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Define { name: String, value: String },
    Env { name: String, value: String },
    UnsetEnv { name: String },
    Jobs(u64),
}

impl Change {
    pub fn name(&self) -> &str {
        match self {
            Self::Define { name, .. } | Self::Env { name, .. } | Self::UnsetEnv { name } => name,
            Self::Jobs(_) => "jobs",
        }
    }
}

impl Request {
    pub fn with<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Self {
        let mut changed = self.clone();
        for change in changes.into_iter().cloned() {
            match change {
                Change::Define { name, value } => drop(changed.defines.insert(name, value)),
                Change::Env { name, value } => drop(changed.environment.insert(name, Some(value))),
                Change::Jobs(count) => changed.jobs = Some(count),
                Change::UnsetEnv { name } => drop(changed.environment.insert(name, None)),
            }
        }
        changed
    }
}

#[derive(Clone)]
pub struct Define {
    pub name: String,
    pub kind: Option<String>,
    pub value: String,
}

/// `NAME[:TYPE]=VALUE`, as after CMake's `-D`.
pub fn parse_define(text: &str) -> Result<Define, String> {
    let (name, value) = text.split_once('=').ok_or_else(|| format!("it has no value; write -D{text}=ON"))?;
    let (name, kind) =
        name.split_once(':').map_or((name, None), |(name, kind)| (name, Some(kind.trim().into())));
    let name = name.trim();
    if name.is_empty() {
        return Err("it has no name; write -DNAME=VALUE".into());
    }
    // CMake drops trailing white space, and then one pair of single quotes.
    let value = value.trim_end_matches([' ', '\t', '\r']);
    let unquoted = value.strip_prefix('\'').and_then(|value| value.strip_suffix('\''));
    Ok(Define { name: name.into(), kind, value: unquoted.unwrap_or(value).into() })
}

/// CMake's `if(VARIABLE)`: everything but these is true, `none` and `disabled` too.
pub fn is_true(value: &str) -> bool {
    let is_false =
        ["", "0", "OFF", "NO", "N", "FALSE", "IGNORE"].iter().any(|word| value.eq_ignore_ascii_case(word));
    !is_false && value != "NOTFOUND" && !value.ends_with("-NOTFOUND")
}

/// Whether a value reads as a switch, not as a path or a list.
pub fn is_switch(value: &str) -> bool {
    ["0", "1", "ON", "OFF", "YES", "NO", "Y", "N", "TRUE", "FALSE"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word))
}
