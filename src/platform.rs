//! Operating systems, architectures and CPUs, as plain data.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Os {
    Linux,
    Windows,
    Macos,
    Other,
}

impl Os {
    pub const NAMES: [&str; 4] = ["linux", "windows", "macos", "other"];

    /// From Rust's name or CMake's.
    pub fn named(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "linux" => Self::Linux,
            "windows" => Self::Windows,
            "macos" | "darwin" => Self::Macos,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn path_separator(self) -> char {
        if self == Self::Windows { ';' } else { ':' }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    X86_64,
    X86,
    Aarch64,
    Other,
}

impl Arch {
    pub const NAMES: [&str; 4] = ["x86_64", "x86", "aarch64", "other"];

    pub fn named(name: &str) -> Self {
        match name {
            "x86_64" => Self::X86_64,
            "x86" => Self::X86,
            "aarch64" => Self::Aarch64,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn is_x86(self) -> bool {
        matches!(self, Self::X86_64 | Self::X86)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cpu {
    pub name: String,
    pub arch: Arch,
    /// Usable: the CPU has them and the OS has enabled them.
    pub features: BTreeSet<String>,
    /// In the CPU, but not enabled by the OS.
    #[serde(default)]
    pub disabled: BTreeSet<String>,
}
