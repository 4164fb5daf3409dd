//! Instruction sets: `probes/x86.toml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer};

use crate::probe::Family;
use crate::text::suggestion;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Set {
    #[serde(skip)]
    pub name: String,
    flags: BTreeMap<Family, Vec<String>>,
    #[serde(rename = "macro")]
    pub predefined_macro: String,
    pub cpuid: CpuidTest,
    pub state: Option<RegisterState>,
    #[serde(default)]
    aliases: Vec<String>,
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

/// Registers that the OS must save for a set to be usable.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RegisterState {
    Avx,
    Avx512,
    Amx,
}

static SETS: LazyLock<Vec<Set>> = LazyLock::new(|| {
    let sets: IndexMap<String, Set> = super::manifest("x86.toml");
    sets.into_iter().map(|(name, set)| Set { name, ..set }).collect()
});

pub fn all() -> &'static [Set] {
    &SETS
}

pub fn named(name: &str) -> Result<&'static Set, String> {
    let unknown = || {
        format!("unknown instruction set `{name}`; {}", suggestion(name, all().iter().map(|set| &set.name)))
    };
    all().iter().find(|set| set.name == name).ok_or_else(unknown)
}

/// The set that part of an option's name spells: `AVX_VNNI`, `SSE42`, `AVX512`.
pub fn spelt(words: &str) -> Option<&'static Set> {
    let squeezed = |text: &str| text.to_lowercase().replace(['_', '-', '.'], "");
    let words = squeezed(words);
    all().iter().find(|set| set.aliases.iter().chain([&set.name]).any(|name| squeezed(name) == words))
}

impl Set {
    pub fn program(&self) -> &'static str {
        super::embedded(&format!("x86/{}.c", self.name))
    }

    /// Every family known so far takes GCC's flags, unless it has its own.
    pub fn flags(&self, family: Family) -> &[String] {
        self.flags.get(&family).or(self.flags.get(&Family::Gcc)).map_or(&[], Vec::as_slice)
    }
}

impl<'de> Deserialize<'de> for &'static Set {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        named(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}
