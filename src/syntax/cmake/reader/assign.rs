//! The commands that set variables and declare options.

use camino::Utf8Path;
use itertools::Itertools;

use super::policies::Policy;
use super::state::State;
use super::variables::Store;
use super::{condition, requests};
use crate::base::{is_true, tidy};
use crate::syntax::cmake::parser::{self, Node};
use crate::syntax::cmake::{Declaration, Value, environment_name};

/// `set`, or else `unset`.
pub fn set(state: &mut State, name: &Value, arguments: &[Value], is_set: bool) {
    let list = |values: &[Value]| (is_set && !values.is_empty()).then(|| Value::join(values, ";"));
    requests::note_assignment(state, name);
    match arguments {
        _ if name.prefix().starts_with("ENV{") => {
            let given = list(&arguments[..arguments.len().min(1)]).filter(|value| value.len() > 0);
            // Setting one to nothing leaves it defined, if it was.
            let old = name.known().and_then(environment_name).and_then(|name| state.environment(name));
            let emptied =
                old.filter(|_| is_set).map(|old| if old.known().is_some() { Value::default() } else { old });
            state.store(Store::Cache, name, given.or(emptied), None)
        }
        [cache] if cache == "CACHE" => state.store(Store::Cache, name, None, None),
        [values @ .., cache, kind, _] if cache == "CACHE" && kind != "INTERNAL" => {
            let keeps = state.policies.is_new(Policy::CacheKeepsVariable);
            declare(state, name, Value::join(values, ";"), kind.known(), keeps)
        }
        [values @ .., cache, kind, _] if cache == "CACHE" => {
            let value = unless_untyped(state, name, Value::join(values, ";"));
            force(state, name, value, kind)
        }
        [values @ .., cache, kind, _, last] if cache == "CACHE" && last == "FORCE" => {
            force(state, name, Value::join(values, ";"), kind)
        }
        [values @ .., last] if last == "PARENT_SCOPE" => {
            if let Some(parent) = state.variables.parent() {
                state.store(parent, name, list(values), None);
            }
        }
        values => state.store(state.variables.current(), name, list(values), None),
    }
}

fn force(state: &mut State, name: &Value, value: Value, kind: &Value) {
    let is_untyped = name
        .known()
        .is_some_and(|name| state.cached(name).is_some() && is_declared(state, name) != Some(true));
    let value = if is_untyped && is_made_absolute(&value, kind.known()) { Value::unknown() } else { value };
    state.store(Store::Cache, name, Some(as_stored(value, kind.known())), kind.known());
    remove_normal(state, name, state.policies.is_new(Policy::CacheKeepsVariable));
}

/// INTERNAL overwrites like FORCE, except that an entry without a type, as `-DNAME=VALUE` makes, keeps its value.
fn unless_untyped(state: &mut State, name: &Value, value: Value) -> Value {
    let Some((name, given)) = name.known().and_then(|name| Some((name, state.cached(name)?))) else {
        return value;
    };
    match is_declared(state, name) {
        Some(true) => value,
        Some(false) => given,
        None => Value::unknown(),
    }
}

/// CMake rewrites the slashes and drops the empty items of a path in the cache. Source: cmCacheManager.cxx.
fn as_stored(value: Value, kind: Option<&str>) -> Value {
    let is_rewritten = |path: &str| {
        path.is_empty()
            || path.starts_with('~')
            || path.ends_with('/')
            || path.contains("//")
            || path.contains('\\')
    };
    let is_path = matches!(kind, Some("PATH" | "FILEPATH") | None);
    let changes = value.known().is_some_and(|list| !list.is_empty() && list.split(';').any(is_rewritten));
    if is_path && changes { Value::unknown() } else { value }
}

/// When an entry without a type becomes a path, CMake makes it absolute and tidies it.
pub(super) fn is_made_absolute(value: &Value, kind: Option<&str>) -> bool {
    let is_kept = |path: &str| {
        !is_true(path)
            || !path.contains(';') && Utf8Path::new(path).has_root() && tidy(path.into()).as_str() == path
    };
    matches!(kind, Some("PATH" | "FILEPATH") | None) && !value.known().is_some_and(is_kept)
}

/// Under old policies, writing a cache entry removes the normal variable that would hide it.
fn remove_normal(state: &mut State, name: &Value, is_kept: Option<bool>) {
    if name.known().is_some_and(|name| state.variables.normal_value(name).is_some()) && is_kept != Some(true)
    {
        state.store(state.variables.current(), name, is_kept.is_none().then(Value::unknown), None);
    }
}

/// Whether the cache has an entry with a type, which a declaration leaves as it is.
fn is_declared(state: &mut State, name: &str) -> Option<bool> {
    let entry = state.variables.cache.get(name);
    state.reads.is_assumed |= entry.is_some_and(|entry| entry.is_assumed);
    match (entry, state.cached(name)) {
        (_, None) => Some(false),
        (Some(entry), _) => entry.kind.as_ref().map(|_| true),
        (None, _) => state.context.is_typed(name),
    }
}

/// `keeps` is whether the policies leave a normal variable of that name alone.
fn declare(state: &mut State, name: &Value, default: Value, kind: Option<&str>, keeps: Option<bool>) {
    state.outline.computed_names.insert(name.clone());
    let Some(known) = name.known() else { return state.store(Store::Cache, name, Some(default), kind) };
    let (is_declared, given) = (is_declared(state, known), state.cached(known));
    // CMake's own variables, and those of a package, may have come into the cache unseen.
    let is_unset_at_first = known != "CMAKE_BUILD_TYPE" && state.context.built_in(known) == Some(None);
    let may_be_cached = given.is_none() && state.may_be_set_elsewhere(known) && !is_unset_at_first;
    state.reads.is_assumed |= may_be_cached;
    if is_declared != Some(true) {
        let is_moved = given.as_ref().is_some_and(|given| is_made_absolute(given, kind));
        let is_users = given.is_some() && !state.variables.cache.contains_key(known);
        let line = state.location.line;
        // The value is still the user's, and not one that these files assign.
        state.location.line = if is_users && !is_moved { 0 } else { line };
        state.store(
            Store::Cache,
            name,
            Some(if is_moved { Value::unknown() } else { as_stored(given.unwrap_or(default), kind) }),
            kind,
        );
        state.location.line = line;
        remove_normal(state, name, keeps.filter(|keeps| *keeps || is_declared.is_some()));
    }
    note_declaration(state, name, kind == Some("BOOL"));
}

fn note_declaration(state: &mut State, name: &Value, is_switch: bool) {
    if let Some(name) =
        name.known().filter(|name| !state.is_unlikely() && !state.outline.declared.contains_key(*name))
    {
        let value = state.get(name).and_then(|value| value.known().map(Into::into));
        state.outline.declared.insert(name.into(), state.event(Declaration { is_switch, value }));
    }
}

/// `default` is `None` if it is not known.
pub fn option(state: &mut State, name: &Value, default: Option<&str>) {
    let default =
        default.map(|text| if text == "1" || condition::is_true_constant(text) { "ON" } else { "OFF" });
    let normal = name.known().and_then(|name| state.variables.normal(name)).cloned();
    state.reads.is_assumed |= normal.as_ref().is_some_and(|variable| variable.is_assumed);
    let honours = state.policies.is_new(Policy::OptionHonoursVariable);
    match (normal.and_then(|variable| variable.value), honours) {
        (None, _) | (_, Some(false)) => {
            declare(state, name, Value::or_unknown(default), Some("BOOL"), Some(false))
        }
        (Some(value), Some(true)) if value.known().is_some() => note_declaration(state, name, true),
        // It is not known whether the variable is set, or whether the policy honours it.
        (Some(_), _) => {
            if name.known().is_some_and(|name| is_declared(state, name) != Some(true)) {
                let given = name.known().and_then(|name| state.cached(name));
                state.store(Store::Cache, name, Some(given.unwrap_or_else(Value::unknown)), None);
                remove_normal(state, name, honours);
            }
            note_declaration(state, name, true)
        }
    }
}

/// Source: CMake, Modules/CMakeDependentOption.cmake.
pub fn dependent_option(state: &mut State, name: &Value, default: &Value, depends: &[Value], forced: &Value) {
    let truths = depends.iter().flat_map(Value::items).map(|text| evaluate_text(state, &text)).collect_vec();
    if truths.contains(&Some(false)) {
        if let Some(old) = name.known().and_then(|name| state.peek(name)) {
            let kind = Some("INTERNAL").filter(|_| old.known().is_some());
            let value = unless_untyped(state, name, old);
            state.store(Store::Cache, name, Some(value), kind);
        }
        state.store(
            state.variables.current(),
            name,
            Some(forced.clone()).filter(|value| value.len() > 0),
            None,
        );
        if let Some(name) = name
            .known()
            .filter(|name| forced.is_false() && state.is_requested_on(name) && !state.is_unlikely())
        {
            state.outline.forced_off.insert(name.into(), state.event(()));
        }
    } else if truths.contains(&None) {
        state.store(Store::Cache, name, Some(Value::unknown()), None);
        state.set(name, Value::unknown());
    } else {
        option(state, name, default.known());
        if let Some(value) = name.known().and_then(|name| state.variables.normal_value(name)).cloned() {
            force(state, name, value, &"BOOL".into());
        }
    }
    note_declaration(state, name, true);
}

/// Evaluates a condition that is held in a string.
fn evaluate_text(state: &mut State, text: &Value) -> Option<bool> {
    // Under the old policy the text is only split at spaces.
    let has_full_syntax = state.policies.is_new(Policy::DependentOptionHasFullSyntax) == Some(true);
    if !has_full_syntax && text.pieces().any(|text| text.contains(['(', '"', '$', '\n', '\t'])) {
        return None;
    }
    // The parser takes plain text, so each gap goes through it as a reference to an unknown macro argument.
    let nodes = parser::parse(&format!("condition({})", text.pieces().join("${?}"))).ok()?;
    let [Node::Call(command)] = &nodes[..] else { return None };
    state.macro_arguments.insert("?".into(), Value::unknown());
    let words = state.expand_words(&command.arguments);
    condition::evaluate(state, &words).truth
}
