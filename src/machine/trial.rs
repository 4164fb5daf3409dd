//! A trial compile: the question and its answer.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::language::Language;
use crate::base::setting::Overlay;

/// The name of the trial's source file, for each `Language`.
pub const SOURCES: [&str; 4] = ["probe.c", "probe.cpp", "probe.cu", "probe.hip"];
const MAX_COMPLAINT: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Trial {
    /// The compiler and all its flags.
    pub command: Vec<String>,
    pub language: Language,
    pub program: Program,
    pub goal: Goal,
    #[serde(default, skip_serializing_if = "Overlay::is_empty")]
    pub environment: Overlay,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Program {
    /// The probe of this instruction set.
    Probe(String),
    Text(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    Assembly,
    Object,
    Executable,
    Run,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    pub succeeded: bool,
    pub output: String,
    /// The output is the program's, not the compiler's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ran: bool,
}

/// The line of a tool's output that best says why it failed.
pub fn complaint(output: &str) -> String {
    static ERROR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\b(error|fatal)( [a-z]+\d+)?\s*:").expect("it is fixed"));
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    // The driver's closing line only says that the linker failed.
    let is_error = |line: &&str| {
        ERROR.is_match(line) && !line.starts_with("collect2") && !line.contains("linker command failed")
    };
    let line = lines
        .clone()
        .find(is_error)
        .or(lines.clone().find(|line| line.contains("undefined reference")))
        // MSVC starts by printing the name of the source.
        .or(lines.find(|line| !line.contains("warning") && !SOURCES.contains(line)))
        .unwrap_or("it failed without a message");
    // The start of a long line is a path.
    let start = ERROR.find(line).filter(|_| line.len() > MAX_COMPLAINT).map_or(0, |error| error.start());
    line[start..].chars().take(MAX_COMPLAINT).collect()
}
