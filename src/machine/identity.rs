//! What a compiler is, and what it builds for.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::base::platform::{Arch, Os};
use crate::base::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    Gcc,
    Clang,
    AppleClang,
    Intel,
    Msvc,
    ClangCl,
    Other,
}

impl Family {
    pub const NAMES: [&str; 7] = ["gcc", "clang", "apple-clang", "intel", "msvc", "clang-cl", "other"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// Under the flags that the compiler was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub family: Family,
    pub version: Option<Version>,
    pub arch: Arch,
    pub os: Os,
    /// The instruction sets that it may use anywhere.
    pub baseline: BTreeSet<String>,
}

impl Identity {
    /// `gcc 12.2.0`.
    pub fn label(&self) -> Option<String> {
        Some(format!("{} {}", self.family.name(), self.version.as_ref()?))
    }
}
