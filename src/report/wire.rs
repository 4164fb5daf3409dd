//! The JSON documents, from which `schemas/` is generated. Keys may be added, never renamed or removed.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use crate::base::finding::{Severity, Stage};
use crate::base::language::Language;
use crate::base::platform::{Arch, Os};
use crate::machine::Family;

macro_rules! wire {
    ($($item:item)*) => { $(
        #[derive(Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        $item
    )* };
}

wire! {
    #[serde(tag = "kind", rename_all = "lowercase")]
    #[allow(clippy::large_enum_variant, reason = "a run makes one")]
    pub enum Report {
        Check {
            verdict: Outcome,
            project: Project,
            /// The effective values.
            options: IndexMap<String, OptionValue>,
            /// By compiler (`cc`, `cxx`), tool or SDK.
            selected: IndexMap<String, Selected>,
            /// Whether the build will contain each.
            features: IndexMap<String, bool>,
            findings: Vec<Finding>,
            unchecked: Vec<Unchecked>,
        },
        Recommend {
            changes: Vec<Change>,
            /// The whole command, for any driver but plain CMake.
            command: Option<String>,
            remarks: Vec<String>,
            /// Those that remain.
            findings: Vec<Finding>,
            unchecked: Vec<Unchecked>,
        },
    }

    #[serde(tag = "kind", rename_all = "lowercase")]
    pub enum Snapshot {
        Scan {
            os: Os,
            cpu: Cpu,
            gpus: Vec<Gpu>,
            nvidia_driver: Option<String>,
            compilers: Vec<Compiler>,
            installs: Vec<Install>,
            /// What could not be learnt.
            gaps: Vec<String>,
            /// The record that `--machine` replays. Its shape is internal.
            answers: Value,
        },
    }

    pub struct Document<T> {
        pub schema: u32,
        #[serde(flatten)]
        pub body: T,
    }

    #[serde(rename_all = "lowercase")]
    pub enum Outcome { Pass, Fail }

    pub struct Project {
        pub profile: String,
        pub version: Option<String>,
        pub driver: String,
    }

    pub struct OptionValue {
        pub value: String,
        pub origin: String,
    }

    #[derive(Default)]
    pub struct Selected {
        pub version: Option<String>,
        pub root: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub family: Option<Family>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub path: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub program: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub header: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub library: Option<String>,
        pub searches: Vec<Search>,
        pub passed_over: Vec<PassedOver>,
    }

    pub struct Search {
        pub search: String,
        pub root: Option<String>,
        pub why: String,
        pub source: Option<String>,
    }

    pub struct PassedOver {
        pub version: Option<String>,
        pub root: String,
    }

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

    pub struct Evidence {
        pub text: String,
        pub path: Option<String>,
        pub line: Option<usize>,
    }

    pub struct Fix {
        pub text: String,
        /// Empty when only the user can do it.
        pub changes: Vec<Change>,
    }

    pub struct Change {
        pub kind: ChangeKind,
        pub name: String,
        pub value: Option<String>,
        pub why: String,
        /// In a recommendation: no error calls for it.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub tuning: Option<bool>,
    }

    #[serde(rename_all = "kebab-case")]
    pub enum ChangeKind { Define, Env, UnsetEnv, Jobs }

    pub struct Unchecked {
        pub code: String,
        pub reason: String,
    }

    pub struct Cpu {
        pub name: String,
        pub arch: Arch,
        pub level: Option<&'static str>,
        /// The CPU has them, and the OS has enabled them.
        pub features: Vec<String>,
        pub disabled: Vec<String>,
    }

    pub struct Gpu {
        pub name: String,
        pub target: String,
    }

    pub struct Compiler {
        pub path: String,
        pub command: Vec<String>,
        pub language: Language,
        pub family: Option<Family>,
        pub version: Option<String>,
        /// How an empty program fails.
        pub failure: Option<Failure>,
        pub isa: IndexMap<String, Probe>,
    }

    #[derive(Default)]
    pub struct Failure {
        #[serde(skip_serializing_if = "Option::is_none")]
        pub culprit: Option<Culprit>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub flags: Option<Vec<String>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub error: Option<String>,
    }

    #[serde(rename_all = "lowercase")]
    pub enum Culprit { Compiler, Assembler, Flags }

    pub struct Probe {
        pub compiles: Option<bool>,
        /// Only if it was run.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub runs: Option<Option<bool>>,
        #[serde(flatten)]
        pub failure: Failure,
    }

    pub struct Install {
        pub kind: String,
        pub version: Option<String>,
        pub root: String,
        pub found_by: Vec<String>,
        pub program: Option<String>,
        pub header: Option<String>,
        pub header_version: Option<String>,
        pub library: Option<String>,
        pub library_version: Option<String>,
        #[serde(skip_serializing_if = "Option::is_none")]
        pub packages: Option<Vec<String>>,
    }
}
