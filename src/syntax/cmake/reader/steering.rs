//! What a project's own files do to choose its tools, its SDKs and its GPU architectures.

use camino::Utf8Path;

use super::state::State;
use crate::syntax::cmake::parser::Command;
use crate::syntax::cmake::{Value, environment_name};
use crate::syntax::flag::NVCC_ARCHITECTURE_FLAGS;

fn value_of(state: &State, name: &str) -> Option<Value> {
    environment_name(name).map_or_else(|| state.peek(name), |name| state.environment(name))
}

/// The steering variables that a command names, with their values before it runs.
pub fn named_by(state: &State, command: &Command) -> Vec<(String, Option<Value>)> {
    if state.is_unlikely() || command.name == "message" {
        return Vec::new();
    }
    let names = command
        .arguments
        .iter()
        .map(|word| &word.text)
        .filter(|name| state.context.steers(name, state.detection.has_compilers));
    names.map(|name| (name.clone(), value_of(state, name))).collect()
}

/// Notes those of them that the command has changed.
pub fn note_changes(state: &mut State, command: &Command, before: Vec<(String, Option<Value>)>) {
    let assigns = command.name == "set" || command.name.starts_with("find_");
    for (name, old) in before {
        let new = value_of(state, &name);
        let is_first = command.arguments.first().is_some_and(|first| first.text == name);
        let is_unknown = new.as_ref().is_some_and(|value| value.known().is_none());
        if new == old && !(assigns && is_first && is_unknown) {
            continue;
        }
        // A list that only grows is known by its last value.
        let new = new.unwrap_or_default();
        let earlier = state.outline.steering.get(&name).map(|event| event.what.known());
        let holds_earlier =
            earlier.is_none_or(|old| old.zip(new.known()).is_some_and(|(old, new)| new.contains(old)));
        let event = state.event(if holds_earlier { new } else { Value::unknown() });
        state.outline.steering.insert(name, event);
    }
}

/// Notes the folders that are known among the arguments of a search for an SDK's file.
pub fn note_hints(state: &mut State, arguments: &[Value]) {
    let (folders, others): (Vec<_>, Vec<_>) =
        arguments.iter().filter_map(Value::known).partition(|word| Utf8Path::new(word).has_root());
    if state.is_unlikely() || !others.iter().any(|name| state.context.is_sdk_file(name)) {
        return;
    }
    // A folder that the project works out from one of the user's own may be anywhere.
    let is_users_folder = |name: &String| {
        !state.context.steers(name, true)
            && state.context.cached(name).is_some_and(|value| Utf8Path::new(value.prefix()).has_root())
    };
    if arguments.iter().any(|word| word.known().is_none()) && state.reads.names.iter().any(is_users_folder) {
        state.outline.steering.insert("CMAKE_INCLUDE_PATH".into(), state.event(Value::unknown()));
    }
    let suffixes = others.iter().skip_while(|word| **word != "PATH_SUFFIXES").skip(1).chain(&[""]);
    for (folder, suffix) in itertools::iproduct!(folders, suffixes) {
        state.outline.sdk_hints.push(state.event(Utf8Path::new(folder).join(suffix).into()));
    }
}

/// Notes a flag for an architecture, or a target's own list that does not just repeat CMake's.
pub fn note_architectures(state: &mut State, command: &Command) {
    let texts = || command.arguments.iter().map(|word| word.text.as_str());
    let has_flag = || texts().any(|text| NVCC_ARCHITECTURE_FLAGS.iter().any(|flag| text.contains(flag)));
    let has_property = || {
        let mut rest = texts().skip_while(|text| *text != "CUDA_ARCHITECTURES");
        rest.nth(1).is_some_and(|value| !value.contains("${CMAKE_CUDA_ARCHITECTURES}"))
    };
    if command.name != "message" && !state.is_unlikely() && (has_flag() || has_property()) {
        state.outline.adds_architectures = true;
    }
}
