//! CMake's own Find modules: `probes/cmake-modules.toml`.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Modules {
    names: String,
    other_prefixes: String,
    judged_by_rules: Vec<String>,
    steering: HashSet<String>,
    steering_compiler_tests: HashSet<String>,
    sdk_files: Vec<String>,
    signs: HashMap<String, Signs>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Signs {
    pub headers: Vec<String>,
    pub programs: Vec<String>,
    pub pkg_config: Vec<String>,
    pub compilers_headers: Vec<String>,
    pub folders: Vec<String>,
    pub variables: Vec<String>,
}

static MODULES: LazyLock<Modules> = LazyLock::new(|| super::manifest("cmake-modules.toml"));

pub fn has(package: &str) -> bool {
    MODULES.names.split_whitespace().any(|name| name == package)
}

pub fn signs(package: &str) -> Option<&'static Signs> {
    MODULES.signs.get(package)
}

pub fn is_judged_by_rules(package: &str) -> bool {
    MODULES.judged_by_rules.iter().any(|name| name == package)
}

pub fn steers(variable: &str) -> bool {
    MODULES.steering.contains(variable)
}

pub fn steers_compiler_tests(variable: &str) -> bool {
    MODULES.steering_compiler_tests.contains(variable)
}

pub fn is_sdk_file(name: &str) -> bool {
    MODULES.sdk_files.iter().any(|part| name.to_lowercase().contains(part))
}

/// A module's variables are private, or start as its name does: FindBLAS sets `BLA_VENDOR`.
pub fn may_set(variable: &str) -> bool {
    fn stem(name: &str) -> String {
        name.chars().take_while(|c| *c != '_').take(3).collect::<String>().to_lowercase()
    }
    static STEMS: LazyLock<HashSet<String>> =
        LazyLock::new(|| MODULES.names.split_whitespace().map(stem).collect());
    variable.starts_with('_')
        || MODULES.other_prefixes.split_whitespace().any(|start| variable.starts_with(start))
        || STEMS.contains(&stem(variable))
}
