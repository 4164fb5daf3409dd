//! The answers that describe a compiler, a library, a CMake, a Python and a Visual Studio.

use std::collections::BTreeSet;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::base::{Arch, Os, Version};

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

/// What one install of CMake brings with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vocabulary {
    pub modules: Vec<String>,
    /// Its own and those of any of its modules, in lower case.
    pub commands: Vec<String>,
}

/// What a compiler is and what it builds for, under the flags that it was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub family: Family,
    pub version: Option<Version>,
    pub arch: Arch,
    pub os: Os,
    /// The ISA extensions that those flags enable for all code.
    pub baseline: BTreeSet<String>,
}

impl Identity {
    /// `gcc 12.2.0`.
    pub fn label(&self) -> Option<String> {
        Some(format!("{} {}", self.family.name(), self.version.as_ref()?))
    }
}

/// The dynamic section of a shared library.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    /// ELF class and machine. The linker and the loader skip a library built for another.
    pub abi: String,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Vec<String>,
    pub runpath: Vec<String>,
    /// For libstdc++, the newest `GLIBCXX_` symbol version that it defines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glibcxx: Option<Version>,
}

/// What `probes/python.py` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interpreter {
    pub version: Version,
    /// The real interpreter, even if it was started through a shim.
    pub executable: Utf8PathBuf,
    pub include: Utf8PathBuf,
    /// How setuptools links an extension.
    pub link_command: String,
    /// `sys.path`.
    pub folders: Vec<Utf8PathBuf>,
    /// The architecture that it runs as.
    #[serde(default)]
    pub machine: Option<String>,
}

/// An installed Visual Studio, with the keys of `vswhere -format json`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StudioInstance {
    pub installation_path: String,
    pub installation_version: Version,
    /// `Include/VERSION` of the registered Windows SDK. Snapshots of 0.1.0 do not have it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub windows_sdk: Option<Utf8PathBuf>,
}
