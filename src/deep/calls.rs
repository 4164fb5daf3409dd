//! Reads what the stand-ins of `probes/driver/` recorded while a driver ran.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use serde::Deserialize;

use super::command::Command;
use crate::base::program_name;
use crate::host::tree;
use crate::machine::Outcome;
use crate::syntax::build_file::recorded::Recorded;
use crate::syntax::cmake::arguments;
use crate::syntax::command::Goal;
use crate::syntax::diagnostics::{captured, fixed};

pub type Environment = BTreeMap<String, String>;

/// One run of CMake, Ninja or Make.
pub struct Call {
    pub command: Command,
    /// The folder that holds its record.
    pub record: Utf8PathBuf,
}

/// What setuptools would have run.
#[derive(Deserialize)]
pub struct Extensions {
    pub steps: Vec<Recorded>,
    pub progress: Progress,
    pub environment: Environment,
}

/// How far setuptools got with empty files for its extensions.
#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    AmongExtensions,
    PastExtensions,
    End,
}

pub struct Calls {
    pub configures: Vec<Call>,
    /// The call at which the driver was stopped.
    pub build: Option<Call>,
    pub extensions: Option<Extensions>,
}

fn items(file: &Utf8Path) -> Option<Vec<String>> {
    Some(tree::read_text(file).ok()?.split_terminator('\0').map(Into::into).collect())
}

impl Calls {
    pub fn read(folder: &Utf8Path) -> Self {
        let all = |action: &'static str| {
            let records = (1..).map(|number| folder.join(number.to_string()));
            records.take_while(|record| tree::exists(record)).filter_map(move |record| {
                let mut words = items(&record.join(action))?.into_iter();
                Some(Call {
                    command: Command { folder: words.next()?.into(), words: words.collect() },
                    record,
                })
            })
        };
        let extensions = tree::read_text(&folder.join("extensions.json")).ok();
        Self {
            configures: all("configure").collect(),
            build: all("build").next(),
            extensions: extensions.and_then(|text| serde_json::from_str(&text).ok()),
        }
    }
}

impl Call {
    pub fn environment(&self) -> Environment {
        let variables = items(&self.record.join("environment")).unwrap_or_default();
        let pairs = variables.iter().filter_map(|variable| variable.split_once('='));
        pairs.map(|(name, value)| (name.into(), value.into())).collect()
    }

    /// How many extensions the `setup.py` that made the call declares.
    pub fn extension_count(&self) -> usize {
        self.environment().get("BUILDPROBE_EXTENSIONS").and_then(|count| count.parse().ok()).unwrap_or(0)
    }

    /// For a configure.
    pub fn outcome(&self) -> Outcome {
        let output = tree::read_text(&self.record.join("output")).unwrap_or_default();
        let output = anstream::adapter::strip_str(&output).to_string();
        Outcome { succeeded: !tree::exists(&self.record.join("failed")), output, ran: false }
    }

    /// The build folder that a configure writes. One that passes names it itself.
    pub fn configured_folder(&self) -> Utf8PathBuf {
        let output = self.outcome().output;
        let written = captured(fixed!(r"(?m)^-- Build files have been written to: (.+)$"), &output);
        let given = || arguments::parse(&self.command.words[1..]).ok()?.build;
        self.command.path(&written.map(Into::into).or_else(given).unwrap_or(".".into()))
    }

    /// The folder and the targets of a build.
    pub fn built(&self) -> (Utf8PathBuf, Goal) {
        let words = Vec::from_iter(self.command.words[1..].iter().map(String::as_str));
        let is_cmake = program_name(&self.command.words[0]).starts_with("cmake");
        let folder = self.command.values(if is_cmake { "--build" } else { "-C" }).next();
        (self.command.path(folder.unwrap_or(".")), Goal::of(&words, is_cmake))
    }
}
