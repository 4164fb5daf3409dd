//! Architecture levels and CPU names: `probes/cpus.toml`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use serde::Deserialize;

use super::isa;
use super::isa::Set;
use crate::base::platform::{Arch, Cpu};
use crate::base::text::suggestion;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Model {
    #[serde(default)]
    level: bool,
    like: Option<String>,
    #[serde(default)]
    adds: Vec<&'static Set>,
    #[serde(default)]
    aliases: Vec<String>,
    #[serde(default)]
    products: Vec<String>,
}

static MODELS: LazyLock<IndexMap<String, Model>> = LazyLock::new(|| super::manifest("cpus.toml"));

fn features(model: &Model) -> BTreeSet<String> {
    let inherited = model.like.iter().flat_map(|like| features(&MODELS[like]));
    inherited.chain(model.adds.iter().map(|set| set.name.clone())).collect()
}

/// The error is advice on the name. As with GCC, `armv8.2-a+dotprod` adds a set.
pub fn named(given: &str) -> Result<Cpu, String> {
    let name = given.to_lowercase().replace('_', "-");
    // AMD's own names.
    let name = name.strip_prefix("zen").map_or(name.clone(), |number| format!("znver{number}"));
    let mut parts = name.split('+');
    let base = parts.next().unwrap_or_default();
    let names = MODELS.iter().flat_map(|(name, model)| {
        model.aliases.iter().chain(&model.products).chain([name]).map(move |name| (name, model))
    });
    let (_, model) = names
        .clone()
        .find(|(name, _)| *name == base)
        .ok_or_else(|| suggestion(base, names.map(|(name, _)| name)))?;
    let mut features = features(model);
    let arch = if features.iter().any(|name| isa::of(Arch::Aarch64).any(|set| set.name == *name)) {
        Arch::Aarch64
    } else {
        Arch::X86_64
    };
    for extension in parts {
        let set = isa::of(arch).find(|set| set.name == extension);
        let set = set.ok_or_else(|| {
            format!("after `+`, {}", suggestion(extension, isa::of(arch).map(|set| &set.name)))
        })?;
        features.extend(set.implies.iter().chain([&set.name]).cloned());
    }
    Ok(Cpu { name, arch, features, disabled: BTreeSet::new(), translates: false })
}

/// The highest level whose sets are all usable.
pub fn level(cpu: &Cpu) -> Option<&'static str> {
    let reached = |model: &Model| model.level && features(model).is_subset(&cpu.features);
    MODELS.iter().rev().find(|(_, model)| reached(model)).map(|(name, _)| name.as_str())
}
