//! The commands that set variables and declare options.

use camino::Utf8Path;
use itertools::Itertools;

use super::condition;
use super::state::State;
use super::variables::Store;
use crate::base::tidy;
use crate::syntax::cmake::parser::{self, Node};
use crate::syntax::cmake::{Declaration, Value};

/// `set`, or else `unset`.
pub fn set(state: &mut State, name: &Value, arguments: &[Value], is_set: bool) {
    let list = |values: &[Value]| (is_set && !values.is_empty()).then(|| Value::join(values, ";"));
    match arguments {
        _ if name.prefix().starts_with("ENV{") => {
            state.store(Store::Cache, name, list(&arguments[..arguments.len().min(1)]), None)
        }
        [cache] if cache == "CACHE" => state.store(Store::Cache, name, None, None),
        [values @ .., cache, kind, _] if cache == "CACHE" && kind != "INTERNAL" => {
            declare(state, name, Value::join(values, ";"), kind.known())
        }
        [values @ .., cache, kind, _] if cache == "CACHE" => force(state, name, values, kind),
        [values @ .., cache, kind, _, last] if cache == "CACHE" && last == "FORCE" => {
            force(state, name, values, kind)
        }
        [values @ .., last] if last == "PARENT_SCOPE" => {
            if let Some(parent) = state.variables.parent() {
                state.store(parent, name, list(values), None);
            }
        }
        values => state.store(state.variables.current(), name, list(values), None),
    }
}

fn force(state: &mut State, name: &Value, values: &[Value], kind: &Value) {
    let value = Value::join(values, ";");
    let normal = name.known().and_then(|name| state.variables.normal_value(name));
    let differs = normal.is_some_and(|normal| *normal != value);
    state.store(Store::Cache, name, Some(value), kind.known());
    // Whether the normal variable is removed depends on policy CMP0126.
    if differs {
        state.set(name, Value::unknown());
    }
}

fn declare(state: &mut State, name: &Value, default: Value, kind: Option<&str>) {
    state.outline.computed_names.insert(name.clone());
    if name.known().and_then(|name| state.cached(name)).is_none() {
        state.store(Store::Cache, name, Some(default), kind);
    }
    note_declaration(state, name, kind == Some("BOOL"));
}

fn note_declaration(state: &mut State, name: &Value, is_switch: bool) {
    if let Some(name) = name.known().filter(|name| !state.outline.declared.contains_key(*name)) {
        let value = state.get(name).and_then(|value| value.known().map(Into::into));
        state.outline.declared.insert(name.into(), state.event(Declaration { is_switch, value }));
    }
}

/// `default` is `None` if it is not known.
pub fn option(state: &mut State, name: &Value, default: Option<&str>) {
    if name.known().and_then(|name| state.variables.normal_value(name)).is_some() {
        return note_declaration(state, name, true);
    }
    let default =
        default.map(|text| if text == "1" || condition::is_true_constant(text) { "ON" } else { "OFF" });
    declare(state, name, Value::or_unknown(default), Some("BOOL"));
}

pub fn dependent_option(state: &mut State, name: &Value, default: &Value, depends: &[Value], forced: &Value) {
    let truths = depends.iter().flat_map(Value::items).map(|text| evaluate_text(state, &text)).collect_vec();
    if truths.contains(&Some(false)) {
        state.set(name, forced);
        if let Some(name) = name.known().filter(|name| forced.is_false() && state.is_requested_on(name)) {
            state.outline.forced_off.insert(name.into(), state.event(()));
        }
    } else if truths.contains(&None) {
        state.set(name, Value::unknown());
    } else {
        return option(state, name, default.known());
    }
    note_declaration(state, name, true);
}

/// Evaluates a condition that is held in a string.
fn evaluate_text(state: &mut State, text: &Value) -> Option<bool> {
    // The parser takes plain text, so each gap goes through it as a reference to an unknown macro argument.
    let nodes = parser::parse(&format!("condition({})", text.pieces().join("${?}"))).ok()?;
    let [Node::Call(command)] = &nodes[..] else { return None };
    state.macro_arguments.insert("?".into(), Value::unknown());
    let words = state.expand_words(&command.arguments);
    condition::evaluate(state, &words)
}

/// `list` and `string`. Returns whether this form of the command is modelled.
pub fn list_or_string(state: &mut State, command: &str, verb: &Value, arguments: &[Value]) -> bool {
    let mut get = |name: &Value| state.get(name).unwrap_or_default();
    let append = |lists: [Value; 2]| Value::join(lists.iter().filter(|list| list.len() > 0), ";");
    let (name, value) = match (command, verb.known().unwrap_or_default(), arguments) {
        ("list", "APPEND", [name, new @ ..]) => (name, append([get(name), Value::join(new, ";")])),
        ("list", "PREPEND", [name, new @ ..]) => (name, append([Value::join(new, ";"), get(name)])),
        ("list", "INSERT", [name, index, new @ ..]) if index == "0" => {
            (name, append([Value::join(new, ";"), get(name)]))
        }
        ("list", "REMOVE_DUPLICATES", [name]) => {
            let list = state.get(name).map(|list| Value::join(list.items().iter().unique(), ";"));
            state.store(state.variables.current(), name, list, None);
            return true;
        }
        ("list", "FIND", [name, wanted, result]) => {
            let list = get(name);
            let index = list.items().iter().position(|item| item == wanted).map_or(-1, |index| index as i64);
            (result, Value::or_unknown(list.known().and(wanted.known()).map(|_| index.to_string())))
        }
        ("list", "LENGTH" | "GET" | "JOIN" | "SUBLIST", [.., result]) => (result, Value::unknown()),
        ("string", "APPEND", [name, new @ ..]) => (name, get(name).concat(Value::join(new, ""))),
        ("string", "TOUPPER", [text, result]) => (result, text.map_pieces(str::to_ascii_uppercase)),
        ("string", "TOLOWER", [text, result]) => (result, text.map_pieces(str::to_ascii_lowercase)),
        ("string", "STRIP", [text, result]) => (result, text.trim()),
        // A long replacement could multiply the size of a value.
        ("string", "REPLACE", [old, new, result, text @ ..]) if new.len() < 64 => {
            let Some(old) = old.known().filter(|old| !old.is_empty()) else { return false };
            let replace = |text: &str| Value::join(text.split(old).map(Value::from), new);
            (result, Value::join(text, "").map_pieces(replace))
        }
        _ => return false,
    };
    state.set(name, value);
    true
}

/// The result of `get_filename_component`, if it is known.
pub fn filename_component(path: &Value, mode: &Value) -> Option<Value> {
    let path = Utf8Path::new(path.known()?);
    match mode.known()? {
        "ABSOLUTE" | "REALPATH" if path.has_root() => Some(tidy(path).into()),
        "DIRECTORY" | "PATH" => path.parent().map(Into::into),
        "NAME" => path.file_name().map(Into::into),
        _ => None,
    }
}
