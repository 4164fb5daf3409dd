//! ISA extensions: `probes/x86.toml` and `probes/arm.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use crate::base::{Arch, suggestion};
use crate::machine::Family;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Extension {
    #[serde(skip)]
    pub name: String,
    flags: BTreeMap<Family, Vec<String>>,
    #[serde(rename = "macro")]
    pub predefined_macro: String,
    /// Every x86 extension has one, and no Arm extension does.
    pub cpuid: Option<CpuidTest>,
    pub state: Option<RegisterState>,
    /// Its bit in Linux's HWCAP; 64 and above are the bits of HWCAP2.
    pub hwcap: Option<usize>,
    /// The extensions that `+NAME` in `-march` enables too.
    #[serde(default)]
    pub implies: Vec<String>,
    pub sysctl: Option<String>,
    pub windows_feature: Option<u32>,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    only_by_alias: bool,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CpuidTest {
    pub leaf: u32,
    #[serde(default)]
    pub subleaf: u32,
    pub register: Register,
    pub bit: Option<u32>,
    /// The least value of the register's low byte.
    pub version: Option<u32>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Register {
    Eax,
    Ebx,
    Ecx,
    Edx,
}

/// Registers that the OS must save for an extension to be usable.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegisterState {
    Avx,
    Avx512,
    Amx,
}

static EXTENSIONS: LazyLock<Vec<Extension>> = LazyLock::new(|| {
    let all = ["x86.toml", "arm.toml"].into_iter().flat_map(super::manifest::<IndexMap<String, Extension>>);
    all.map(|(name, extension)| Extension { name, ..extension }).collect()
});

pub fn all() -> &'static [Extension] {
    &EXTENSIONS
}

pub fn of(arch: Arch) -> impl Iterator<Item = &'static Extension> {
    all().iter().filter(move |extension| extension.is_of(arch))
}

pub fn named(name: &str) -> Result<&'static Extension, String> {
    let names = all().iter().map(|extension| &extension.name);
    let unknown = || format!("unknown instruction set `{name}`; {}", suggestion(name, names));
    all().iter().find(|extension| extension.name == name).ok_or_else(unknown)
}

/// The extension that part of an option's name spells: `AVX_VNNI`, `SSE42`, `AVX512`.
pub fn spelt(words: &str) -> Option<&'static Extension> {
    let squeezed = |text: &str| text.to_lowercase().replace(['_', '-', '.'], "");
    let words = squeezed(words);
    all().iter().find(|Extension { name, aliases, only_by_alias, .. }| {
        aliases.iter().chain((!only_by_alias).then_some(name)).any(|name| squeezed(name) == words)
    })
}

impl Extension {
    pub fn program(&self) -> &'static str {
        super::embedded(&format!("{}/{}.c", if self.cpuid.is_some() { "x86" } else { "arm" }, self.name))
    }

    /// MSVC takes any intrinsic that it knows with no flag. The others take GCC's, unless they have their own.
    pub fn flags(&self, family: Family) -> &[String] {
        let shared = self.flags.get(&Family::Gcc).filter(|_| family != Family::Msvc);
        self.flags.get(&family).or(shared).map_or(&[], Vec::as_slice)
    }

    pub fn is_of(&self, arch: Arch) -> bool {
        if self.cpuid.is_some() { arch.is_x86() } else { arch == Arch::Aarch64 }
    }

    /// An architecture that is not known by name may be 32-bit Arm, which has some of these extensions too.
    pub fn is_foreign_to(&self, arch: Arch) -> bool {
        !self.is_of(arch) && (self.cpuid.is_some() || arch != Arch::Other)
    }
}

impl<'de> Deserialize<'de> for &'static Extension {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
