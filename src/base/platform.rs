//! Operating systems, architectures, CPUs and GPUs, as plain data.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::version::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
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

    /// As its usual file system does.
    pub fn ignores_case(self) -> bool {
        matches!(self, Self::Windows | Self::Macos)
    }

    /// One word of a command line.
    pub fn quoted(self, word: &str) -> String {
        match self {
            Self::Windows => quoted_for_windows(word),
            _ => crate::base::text::shell_word(word).into(),
        }
    }

    /// Splits a command line as its tools will. An open quote stays in its word, for the tool to refuse.
    pub fn split_words(self, text: &str) -> Vec<String> {
        match self {
            Self::Windows => split_for_windows(text),
            _ => shlex::split(text).unwrap_or_else(|| text.split_whitespace().map(Into::into).collect()),
        }
    }
}

fn trailing_backslashes(text: &str) -> usize {
    text.len() - text.trim_end_matches('\\').len()
}

/// Backslashes are text, except before a quote. Source: Microsoft's manual, "Parsing C command-line arguments".
fn split_for_windows(text: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted, mut run) = (Vec::new(), None::<String>, false, 0);
    for c in text.chars() {
        match c {
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - usize::div_ceil(run, 2));
                word.extend((run % 2 == 1).then_some(c));
                is_quoted ^= run % 2 == 0;
            }
            _ if c.is_ascii_whitespace() && !is_quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(c),
        }
        run = if c == '\\' { run + 1 } else { 0 };
    }
    words.into_iter().chain(word).collect()
}

fn quoted_for_windows(word: &str) -> String {
    if !word.is_empty() && !word.contains(|c: char| c == '"' || c.is_ascii_whitespace()) {
        return word.into();
    }
    let parts = word.split('"').map(|part| format!("{part}{}", "\\".repeat(trailing_backslashes(part))));
    format!("\"{}\"", itertools::join(parts, "\\\""))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Arch {
    X86_64,
    X86,
    Aarch64,
    Other,
}

impl Arch {
    pub const NAMES: [&str; 4] = ["x86_64", "x86", "aarch64", "other"];

    /// From the name that Rust, Apple, Visual Studio or Python gives it.
    pub fn named(name: &str) -> Self {
        match name.to_lowercase().as_str() {
            "x86_64" | "x86_64h" | "amd64" | "x64" => Self::X86_64,
            "x86" | "i386" | "i686" | "win32" => Self::X86,
            "aarch64" | "arm64" | "arm64e" => Self::Aarch64,
            _ => Self::Other,
        }
    }

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub fn is_x86(self) -> bool {
        matches!(self, Self::X86_64 | Self::X86)
    }

    /// Whether a CPU of this kind runs code for `target` without an emulator.
    pub fn runs(self, target: Self) -> bool {
        self == target || (self, target) == (Self::X86_64, Self::X86)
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
    /// Programs that are started from here run under Rosetta, if they can.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub translates: bool,
}

/// What this process may use, within the limits of its container.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resources {
    pub cores: u64,
    pub memory_bytes: u64,
    #[serde(default)]
    pub open_files: Option<u64>,
    #[serde(default)]
    pub is_root: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Gpus {
    pub devices: Vec<Gpu>,
    pub nvidia_driver: Option<Version>,
    /// The snapshot that they are from.
    #[serde(skip)]
    pub machine: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gpu {
    pub name: String,
    /// As compilers name it: `sm_86`, `gfx90a`.
    pub target: String,
}

impl Gpu {
    /// From `--run-on`.
    pub fn named(target: &str) -> Option<Self> {
        let target = target.to_lowercase();
        let is_amd = target
            .strip_prefix("gfx")
            .is_some_and(|rest| rest.len() > 2 && rest.chars().all(|c| c.is_ascii_hexdigit()));
        Some(Self { name: "--run-on".into(), target })
            .filter(|gpu| is_amd || gpu.capability().is_some_and(|number| number >= 10))
    }

    /// 86 for `sm_86`; `None` for AMD's.
    pub fn capability(&self) -> Option<u32> {
        self.target.strip_prefix("sm_")?.parse().ok()
    }
}
