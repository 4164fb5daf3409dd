//! The commands that name a project, enable its languages and say which CMake it needs.

use itertools::Itertools;

use super::state::State;
use crate::base::Version;
use crate::syntax::cmake::Value;

const LANGUAGES: &str = "C CXX CUDA HIP Fortran ASM ASM_NASM OBJC OBJCXX ISPC Swift CSharp NONE";

pub fn declare(state: &mut State, name: &Value, arguments: &[Value]) {
    let folder = state.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
    let is_top = state.get("CMAKE_SOURCE_DIR").as_ref() == Some(&folder);
    if is_top {
        state.set("CMAKE_PROJECT_NAME", name);
    }
    state.set("PROJECT_NAME", name);
    for stem in [&"PROJECT".into(), name] {
        state.set(stem.concat("_SOURCE_DIR"), &folder);
        state.set(stem.concat("_IS_TOP_LEVEL"), if is_top { "ON" } else { "OFF" });
    }
    if let Some(name) = name.known().map(str::to_ascii_lowercase) {
        state.unknown_prefixes.extend([format!("{name}_version"), format!("{name}_binary_dir")]);
    }
    let is_language = |word: &Value| word.known().is_none() || LANGUAGES.split(' ').any(|name| word == name);
    // The word after each of these keywords is its value, not a language.
    let takes_value = |word: &Value| word.is_any_of(&["VERSION", "DESCRIPTION", "HOMEPAGE_URL"]);
    let free = (0..arguments.len()).filter(|index| !arguments[..*index].last().is_some_and(takes_value));
    let listed = free.map(|index| arguments[index].clone()).filter(is_language).collect_vec();
    enable_languages(state, &if listed.is_empty() { vec!["C".into(), "CXX".into()] } else { listed });
}

pub fn enable_languages(state: &mut State, arguments: &[Value]) {
    let is_optional = arguments.iter().any(|word| word == "OPTIONAL");
    for language in arguments.iter().filter(|word| *word != "OPTIONAL") {
        state.note_call("enable_language", std::slice::from_ref(language)).is_certain &= !is_optional;
    }
}

/// `range` is `MIN[...MAX]`. CMake 4 refuses one that ends below 3.5, unless the user raises it.
pub fn policy_version(state: &mut State, range: &Value, is_minimum: bool) {
    let Some(range) = range.known() else { return };
    let (least, most) = range.split_once("...").unwrap_or((range, range));
    let Some((least, most)) = Version::leading(least).zip(Version::leading(most)) else { return };
    if is_minimum {
        state.outline.minimum_versions.push(state.event(least));
    }
    let (floor, name) = (Version::new(vec![3, 5]), "CMAKE_POLICY_VERSION_MINIMUM");
    let raised = state.get(name).or_else(|| state.environment(name)).unwrap_or_default();
    if Some(&most) < floor.as_ref() && Version::leading(raised.prefix()) < floor {
        let mut event = state.event(format!("compatibility with CMake {most}"));
        event.is_certain &= raised.known().is_some();
        state.outline.removed_features.push(event);
    }
}
