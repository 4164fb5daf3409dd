//! The one model of a result, which every report renders.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: String,
    pub severity: Severity,
    /// Waived: listed, but never failing.
    pub allowed: bool,
    pub message: String,
    pub stage: Stage,
    pub symptom: Option<String>,
    pub evidence: Vec<Evidence>,
    pub fixes: Vec<Fix>,
}

impl Finding {
    pub fn counts_as(&self, severity: Severity) -> bool {
        self.severity == severity && !self.allowed
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Evidence {
    pub subject: String,
    pub text: String,
    pub path: Option<Utf8PathBuf>,
    pub line: Option<usize>,
}

impl Evidence {
    pub fn new(subject: impl Into<String>, text: impl Into<String>) -> Self {
        Self { subject: subject.into(), text: text.into(), path: None, line: None }
    }

    pub fn at(self, path: &Utf8Path, line: Option<usize>) -> Self {
        Self { path: Some(path.into()), line, ..self }
    }
}

impl std::fmt::Display for Evidence {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "{}: {}", self.subject, self.text)
    }
}

#[derive(Clone, Debug)]
pub struct Fix {
    pub text: String,
    /// Empty when only the user can do it.
    pub changes: Vec<Change>,
    pub cost: Cost,
}

/// What a fix gives up, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cost {
    Nothing,
    Default,
    Request,
}

#[derive(Clone, Debug)]
pub struct Unchecked {
    pub code: String,
    pub reason: String,
}

#[derive(Clone, Debug, Default)]
pub struct Verdict {
    pub findings: Vec<Finding>,
    pub unchecked: Vec<Unchecked>,
    pub passed: Vec<String>,
}

impl Verdict {
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.counts_as(severity)).count()
    }

    pub fn passes(&self, strict: bool) -> bool {
        self.count(Severity::Error) == 0
            && !(strict && self.count(Severity::Warning) + self.unchecked.len() > 0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        ["error", "warning", "note"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Configure,
    Compile,
    Link,
    Run,
    #[default]
    Silent,
}

impl Stage {
    pub fn name(self) -> &'static str {
        ["configure", "compile", "link", "run", "silent"][self as usize]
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
