//! What a project's targets ask of the compiler: their language and their standard.

use super::properties::{Owner, Properties};
use super::state::State;
use crate::base::is_true;
use crate::syntax::cmake::parser::Command;
use crate::syntax::cmake::{Event, HasCxx, Target, Value};

const CXX_ENDINGS: [&str; 7] = [".cpp", ".cc", ".cxx", ".c++", ".C", ".cppm", ".mm"];

/// Besides CMake's own, such as `pybind11_add_module` and `cuda_add_library`.
pub fn is_creation(command: &str) -> bool {
    command.contains("add_")
        && ["library", "executable", "module", "target"].iter().any(|end| command.ends_with(end))
}

fn is_cxx(name: &str) -> bool {
    CXX_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// A list of sources that is not known is taken to hold C++ once the project has gathered such files.
pub fn note_glob(state: &mut State, command: &Command) {
    let is_glob =
        command.name == "file" && command.first_argument().iter().any(|verb| verb.text.starts_with("GLOB"));
    state.has_gathered_cxx |= is_glob && command.arguments.iter().any(|word| is_cxx(&word.text));
}

fn has_cxx(state: &State, source: &Value) -> HasCxx {
    let is_open = source.known().is_none() && !source.suffix().contains('.');
    match source.suffix() {
        name if is_cxx(name) || is_open && state.has_gathered_cxx => HasCxx::Yes,
        // The first is a generator expression. Under an old policy, CMake adds an ending to the second.
        name if is_open || name.contains(['<', '>']) => HasCxx::Maybe,
        name if !name.contains('.') && name.contains(char::is_lowercase) => HasCxx::Maybe,
        _ => HasCxx::No,
    }
}

/// `arguments` are those of a command that creates a target, or of `target_sources`.
pub fn note_sources(state: &mut State, command: &str, arguments: &[Value]) {
    let Some((name, sources)) = arguments.split_first().filter(|_| !command.ends_with("target")) else {
        return;
    };
    let has = |words: &[&str]| sources.first().is_some_and(|first| first.is_any_of(words));
    let has_cxx = sources.iter().map(|source| has_cxx(state, source)).max().unwrap_or(HasCxx::No);
    if command == "target_sources" {
        state.work += state.outline.targets.len();
        let is_sure = state.event(()).is_certain && name.known().is_some() && !has(&["INTERFACE"]);
        let takes_them = |own: &Value| own == name || name.known().is_none() || has(&["INTERFACE"]);
        for target in state.outline.targets.iter_mut().filter(|target| takes_them(&target.what.name)) {
            target.what.has_cxx =
                target.what.has_cxx.max(if is_sure { has_cxx } else { has_cxx.min(HasCxx::Maybe) });
        }
    } else if !has(&["INTERFACE", "ALIAS"]) && !sources.iter().any(|word| word == "IMPORTED") {
        let value = |name| state.peek(name).and_then(|value| value.known().map(String::from));
        let set_at = state.variables.visible("CMAKE_CXX_STANDARD").map(|own| own.location.clone());
        let target = Target {
            name: name.clone(),
            folder: state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default(),
            has_cxx,
            is_objects: has(&["OBJECT"]),
            standard: value("CMAKE_CXX_STANDARD").map(|standard| (standard, set_at.filter(|at| at.line > 0))),
            is_standard_required: value("CMAKE_CXX_STANDARD_REQUIRED").is_some_and(|value| is_true(&value)),
        };
        state.outline.targets.push(state.event(target));
    }
}

/// Notes a property that changes the standard of a target, or the language of a file.
pub fn note_properties(state: &mut State, properties: &Properties) {
    let changes_language = properties.get(Owner::Source, "LANGUAGE").is_some();
    let [standard, required] =
        ["CXX_STANDARD", "CXX_STANDARD_REQUIRED"].map(|name| properties.get(Owner::Target, name));
    if !changes_language && standard.is_none() && required.is_none() {
        return;
    }
    state.work += state.outline.targets.len() * properties.names.len();
    let Event { is_certain, location, .. } = state.event(());
    for target in state.outline.targets.iter_mut().map(|event| &mut event.what) {
        if changes_language {
            target.has_cxx = target.has_cxx.max(HasCxx::Maybe);
        }
        let is_named = target.name.known().is_some() && properties.names.contains(&target.name);
        if !is_named
            && target.name.known().is_some()
            && properties.names.iter().all(|name| name.known().is_some())
        {
            continue;
        }
        let sure = |value: &Value| value.known().filter(|_| is_certain && is_named).map(String::from);
        if let Some(value) =
            standard.as_ref().filter(|value| target.standard.as_ref().is_none_or(|(old, _)| **value != **old))
        {
            target.standard = sure(value).map(|number| (number, Some(location.clone())));
        }
        if let Some(value) = &required {
            target.is_standard_required =
                value.known().is_some_and(is_true) && (target.is_standard_required || sure(value).is_some());
        }
    }
}
