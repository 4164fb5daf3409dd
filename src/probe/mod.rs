//! Questions that need a compiler.

pub mod compiler;
pub mod runner;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::platform::{Arch, Os};
use crate::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Language {
    #[serde(rename = "c")]
    C,
    #[serde(rename = "c++")]
    Cxx,
}

impl Language {
    pub const ALL: [Self; 2] = [Self::C, Self::Cxx];

    pub fn title(self) -> &'static str {
        ["C", "C++"][self as usize]
    }

    /// As in facts and in the JSON key `selected`.
    pub fn key(self) -> &'static str {
        ["cc", "cxx"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Gcc,
    Clang,
    AppleClang,
    Intel,
    Other,
}

impl Family {
    pub const NAMES: [&str; 5] = ["gcc", "clang", "apple-clang", "intel", "other"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// What a compiler's predefined macros say, under the flags that it was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub family: Family,
    pub version: Option<Version>,
    pub arch: Arch,
    pub os: Os,
    /// The instruction sets that it may use anywhere.
    pub baseline: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Trial {
    /// The compiler and all its flags.
    pub command: Vec<String>,
    pub language: Language,
    pub program: Program,
    pub goal: Goal,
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
}

/// The line of a tool's output that best says why it failed.
pub fn complaint(output: &str) -> String {
    let mut lines = output.lines().map(str::trim).filter(|line| !line.is_empty());
    // The driver's closing line only says that the linker failed.
    let is_error = |line: &&str| {
        line.to_lowercase().contains("error")
            && !line.starts_with("collect2")
            && !line.contains("linker command failed")
    };
    lines
        .clone()
        .find(is_error)
        .or(lines.next())
        .unwrap_or("it failed without a message")
        .chars()
        .take(300)
        .collect()
}
