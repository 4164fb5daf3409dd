//! CMake's own Find modules: `probes/cmake-modules.toml`.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Modules {
    names: String,
    signs: HashMap<String, Signs>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Signs {
    pub headers: Vec<String>,
    pub pkg_config: Option<String>,
}

static MODULES: LazyLock<Modules> = LazyLock::new(|| super::manifest("cmake-modules.toml"));

pub fn has(package: &str) -> bool {
    MODULES.names.split_whitespace().any(|name| name == package)
}

pub fn signs(package: &str) -> Option<&'static Signs> {
    MODULES.signs.get(package)
}
