//! The commands that name a project, enable its languages and say which CMake it needs.

use std::collections::HashSet;

use itertools::Itertools;

use super::policies;
use super::state::State;
use super::variables::{Likelihood, Store};
use crate::base::Version;
use crate::syntax::cmake::{EvaluationContext, Value};

const LANGUAGES: &str = "C CXX CUDA HIP Fortran ASM ASM_NASM OBJC OBJCXX ISPC Swift CSharp NONE";
/// The rules try the compilers of these. CMake assembles with the C compiler.
const TRIED_LANGUAGES: [&str; 6] = ["C", "CXX", "CUDA", "HIP", "ASM", "NONE"];
/// The variables that describe the target, which CMake sets in `project()`.
pub const OF_TARGET: &str = "UNIX LINUX APPLE WIN32 MSVC MINGW CYGWIN MSYS ANDROID IOS XCODE EMSCRIPTEN BSD \
    CMAKE_CROSSCOMPILING CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR";
/// With one of these set by its own files, a project may take other tools than the user's.
const CHOOSE_TOOLS: [&str; 4] =
    ["CMAKE_TOOLCHAIN_FILE", "CMAKE_SYSTEM_NAME", "CMAKE_PREFIX_PATH", "ENV{PATH}"];

/// How far CMake has come in detecting the target and its compilers.
#[derive(Default)]
pub struct Detection {
    pub has_project: bool,
    /// C or C++ may have been enabled.
    pub has_compilers: bool,
    has_own_target: bool,
    /// Whether CMake chose the install prefix, if that is known.
    has_default_prefix: Option<bool>,
    /// The languages that are enabled with the user's compilers.
    languages: HashSet<String>,
}

impl Detection {
    pub fn built_in(&self, context: &dyn EvaluationContext, name: &str) -> Option<Option<Value>> {
        let is_of_target = OF_TARGET.split(' ').any(|own| own == name);
        if is_of_target && (self.has_own_target || !self.has_project && name.starts_with("CMAKE_")) {
            return Some(Some(Value::unknown()));
        }
        if !self.has_project && name.starts_with("CMAKE_") && name.ends_with("_FLAGS") {
            return Some(None);
        }
        if let Some(is_default) =
            self.has_default_prefix.filter(|_| name == "CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT")
        {
            return Some(is_default.then(|| "1".into()));
        }
        let language = name.strip_prefix("CMAKE_").and_then(|rest| {
            rest.split_once("_COMPILER_").map(|(language, _)| language).or(match rest {
                "COMPILER_IS_GNUCXX" => Some("CXX"),
                "COMPILER_IS_GNUCC" => Some("C"),
                "SIZEOF_VOID_P" => {
                    self.languages.iter().map(String::as_str).find(|one| ["C", "CXX"].contains(one))
                }
                _ => None,
            })
        });
        let detected = language
            .filter(|language| self.languages.contains(*language))
            .and_then(|_| context.detected(name));
        detected.map(Some).or_else(|| context.built_in(name))
    }
}

pub fn is_set_by_files(state: &State, name: &str) -> bool {
    state.variables.visible(name).is_some_and(|variable| variable.location.line > 0)
}

/// Whether the project's files leave the choice of a tool to the user. `names` are the variables that choose it.
pub fn leaves_choice(state: &State, names: &[&str]) -> bool {
    !CHOOSE_TOOLS.iter().chain(names).any(|name| is_set_by_files(state, name))
}

/// The variables that name the files which `project()` loads, before and after it enables the languages.
pub fn injected_files(state: &State, name: &Value) -> [Vec<String>; 2] {
    let is_first = !state.detection.has_project;
    let once = ["CMAKE_TOOLCHAIN_FILE", "CMAKE_PROJECT_TOP_LEVEL_INCLUDES"].into_iter().filter(|_| is_first);
    // What the user's own toolchain file sets is among the user's settings.
    let once = once.filter(|name| *name != "CMAKE_TOOLCHAIN_FILE" || is_set_by_files(state, name));
    let each = |ending: &str| [format!("CMAKE_PROJECT_{ending}"), format!("CMAKE_PROJECT_{name}_{ending}")];
    let rules = ["", "_C", "_CXX"].map(|language| format!("CMAKE_USER_MAKE_RULES_OVERRIDE{language}"));
    [
        each("INCLUDE_BEFORE")
            .into_iter()
            .chain(once.map(Into::into))
            .chain(rules.into_iter().filter(|_| is_first))
            .collect(),
        each("INCLUDE").into(),
    ]
}

pub fn declare(state: &mut State, name: &Value, arguments: &[Value]) {
    if !std::mem::replace(&mut state.detection.has_project, true) {
        state.detection.has_own_target = CHOOSE_TOOLS[..2].iter().any(|name| is_set_by_files(state, name));
        let toolchain = state
            .cached("CMAKE_TOOLCHAIN_FILE")
            .or(state.environment("CMAKE_TOOLCHAIN_FILE"))
            .unwrap_or_default();
        // CMake loads the file as `include` would, so it may be a module's name.
        state.outline.may_supply_toolchain = is_set_by_files(state, "CMAKE_TOOLCHAIN_FILE")
            || state.peek("CMAKE_MODULE_PATH").is_some() && !toolchain.suffix().ends_with(".cmake")
            || state.generated.may_be_any
            || state.generated.has_file(toolchain.suffix().into());
        if state.given("CMAKE_BUILD_TYPE_INIT").is_some() && state.cached("CMAKE_BUILD_TYPE").is_none() {
            state.store(Store::Cache, &"CMAKE_BUILD_TYPE".into(), Some(Value::unknown()), None);
        }
        let name = "CMAKE_INSTALL_PREFIX";
        // Searches are followed only for plain CMake, where no driver passes a prefix of its own.
        let is_known = state.context.can_search()
            && state.is_decided()
            && leaves_choice(state, &[name])
            && state.environment(name).is_none();
        state.detection.has_default_prefix = is_known.then(|| state.cached(name).is_none());
    }
    let folder = state.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
    let is_top = state.get("CMAKE_SOURCE_DIR").as_ref() == Some(&folder);
    if is_top {
        state.set("CMAKE_PROJECT_NAME", name);
    }
    state.set("PROJECT_NAME", name);
    let knows_top_level =
        policies::running_cmake(state).is_none_or(|running| Some(running) >= Version::new(vec![3, 21]));
    let top_level = Value::or_unknown(knows_top_level.then_some(if is_top { "ON" } else { "OFF" }));
    for (stem, store) in [(&"PROJECT".into(), state.variables.current()), (name, Store::Cache)] {
        for (name, value) in
            [(stem.concat("_SOURCE_DIR"), &folder), (stem.concat("_IS_TOP_LEVEL"), &top_level)]
        {
            state.store(store, &name, Some(value.clone()), Some("STATIC"));
            // Whether a normal variable still hides the entry differs between releases of CMake.
            if name
                .known()
                .and_then(|name| state.variables.normal_value(name))
                .is_some_and(|own| own != value)
            {
                state.set(name, Value::unknown());
            }
        }
        state.forget_variables_of(stem.concat("_VERSION"));
        for ending in ["_VERSION", "_DESCRIPTION", "_HOMEPAGE_URL", "_BINARY_DIR"] {
            state.set(stem.concat(ending), Value::unknown());
        }
    }
    state.store(Store::Cache, &name.concat("_BINARY_DIR"), Some(Value::unknown()), Some("STATIC"));
    let is_language = |word: &Value| word.known().is_none() || LANGUAGES.split(' ').any(|name| word == name);
    // The word after each of these keywords is its value, not a language.
    let takes_value = |word: &Value| word.is_any_of(&["VERSION", "DESCRIPTION", "HOMEPAGE_URL"]);
    let free = (0..arguments.len()).filter(|index| !arguments[..*index].last().is_some_and(takes_value));
    let listed = free.map(|index| arguments[index].clone()).filter(is_language).collect_vec();
    let has_list = !listed.is_empty() || arguments.iter().any(|word| word == "LANGUAGES");
    enable_languages(state, &if has_list { listed } else { vec!["C".into(), "CXX".into()] });
}

pub fn enable_languages(state: &mut State, arguments: &[Value]) {
    let is_optional = arguments.iter().any(|word| word == "OPTIONAL");
    state.reads.is_assumed |= is_optional;
    for language in arguments.iter().filter(|word| *word != "OPTIONAL") {
        state.note_call("enable_language", std::slice::from_ref(language));
        state.detection.has_compilers |= language.known().is_none_or(|name| ["C", "CXX"].contains(&name));
        if !is_optional && !state.is_unlikely() && !language.is_any_of(&TRIED_LANGUAGES) {
            state.outline.undecided_searches.push(state.event(format!("a working compiler for {language}")));
        }
        let Some(language) = language.known() else { continue };
        let exported = ["ENV{CC}", "ENV{CXX}", "ENV{CUDACXX}"];
        let is_users =
            leaves_choice(state, &[&format!("CMAKE_{language}_COMPILER")]) && leaves_choice(state, &exported);
        if is_users && !is_optional && state.variables.likelihood() == Likelihood::Certain {
            state.detection.languages.insert(language.into());
        }
    }
}

/// `range` is `MIN[...MAX]`. CMake 4 refuses one that ends below 3.5, unless the user raises it.
pub fn policy_version(state: &mut State, range: &Value, is_minimum: bool) {
    let bounds = range.known().and_then(|range| {
        let (least, most) = range.split_once("...").unwrap_or((range, range));
        Version::leading(least).zip(Version::leading(most))
    });
    policies::set_version(state, bounds.clone());
    let Some((least, most)) = bounds.filter(|_| !state.is_unlikely()) else { return };
    if is_minimum {
        state.outline.minimum_versions.push(state.event(least));
    }
    let (floor, name) = (Version::new(vec![3, 5]), "CMAKE_POLICY_VERSION_MINIMUM");
    // CMake reads the environment before it runs any of the files.
    let raised = state.get(name).or_else(|| state.context.environment(name)).unwrap_or_default();
    if Some(&most) < floor.as_ref() && Version::leading(raised.prefix()) < floor {
        let mut event = state.event(format!("compatibility with CMake {most}"));
        event.is_certain &= raised.known().is_some();
        state.outline.removed_features.push(event);
    }
}

/// The other forms of `cmake_policy`.
pub fn policy(state: &mut State, arguments: &[Value]) {
    match arguments {
        [mode, policy, setting] if mode == "SET" => {
            policies::set_one(state, policy, setting);
            let removed = policy
                .known()
                .filter(|policy| *policy <= "CMP0065" && setting == "OLD" && !state.is_unlikely());
            let event = removed.map(|policy| state.event(format!("policy {policy} set to OLD")));
            state.outline.removed_features.extend(event);
        }
        [mode] if mode == "PUSH" => state.saved_policies.push(state.policies.clone()),
        [mode] if mode == "POP" => state.policies = state.saved_policies.pop().unwrap_or_default(),
        [mode, _, result, ..] if mode == "GET" => state.set(result, Value::unknown()),
        _ => state.policies = Default::default(),
    }
}
