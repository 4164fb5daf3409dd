//! The few forms of `list`, `string` and `get_filename_component` that are modelled.

use camino::Utf8Path;
use itertools::Itertools;

use super::policies::Policy;
use super::state::State;
use crate::base::tidy;
use crate::syntax::cmake::Value;

/// Returns whether this form of the command is modelled.
pub fn list_or_string(state: &mut State, command: &str, verb: &Value, arguments: &[Value]) -> bool {
    let keeps_empty = state.policies.is_new(Policy::ListsKeepEmptyItems) == Some(true);
    // Escapes and brackets do not survive being split and joined again.
    let items = |list: &Value| {
        let is_plain = !list.pieces().any(|text| text.contains(['\\', '[', ']']));
        Some(list.all_items())
            .filter(|items| is_plain && (keeps_empty || items.iter().all(|item| item.len() > 0)))
    };
    let mut get = |name: &Value| state.get(name).unwrap_or_default();
    let joined = |old: Value, parts: [Value; 2], new: &[Value]| match old.len() {
        0 => Value::join(new, ";"),
        _ => Value::join(parts, ";"),
    };
    let (name, value) = match (command, verb.known().unwrap_or_default(), arguments) {
        ("list", "APPEND" | "PREPEND", [name]) | ("string", "APPEND", [name]) => {
            // If it is only assumed that there is nothing to add, the old value is only assumed too.
            if state.reads.is_assumed {
                let old = name.known().and_then(|name| state.variables.normal_value(name)).cloned();
                state.store(state.variables.current(), name, old, None);
            }
            return true;
        }
        ("list", "APPEND", [name, new @ ..]) => {
            let old = get(name);
            (name, joined(old.clone(), [old, Value::join(new, ";")], new))
        }
        ("list", "PREPEND", [name, new @ ..]) | ("list", "INSERT", [name, _, new @ ..]) => {
            let old = get(name);
            let is_first = verb == "PREPEND" || arguments[1] == *"0";
            if !is_first || items(&old).is_none() || new.iter().any(|item| item.len() == 0) {
                return false;
            }
            (name, joined(old.clone(), [Value::join(new, ";"), old], new))
        }
        ("list", "REMOVE_DUPLICATES", [name]) => {
            let Some(list) = state.get(name) else { return true };
            (name, Value::or_unknown(items(&list).map(|items| Value::join(items.iter().unique(), ";"))))
        }
        ("list", "FIND", [name, wanted, result]) => {
            let list = get(name);
            let index = |items: Vec<Value>| {
                items.iter().position(|item| item == wanted).map_or(-1, |index| index as i64)
            };
            let index = list.known().and(wanted.known()).and_then(|_| items(&list)).map(index);
            (result, Value::or_unknown(index.map(|index| index.to_string())))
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
    state.work += value.len();
    state.set(name, value);
    true
}

/// The result of `get_filename_component`, if it is known.
pub fn filename_component(path: &Value, mode: &Value) -> Option<Value> {
    let path = Utf8Path::new(path.known().filter(|path| !path.contains('\\'))?);
    let is_tidy = tidy(path).as_str() == path.as_str() && !path.starts_with("~");
    match mode.known()? {
        "ABSOLUTE" | "REALPATH" if path.has_root() => Some(tidy(path).into()),
        "DIRECTORY" | "PATH" if is_tidy => path.parent().map(Into::into),
        "NAME" if is_tidy => path.file_name().map(Into::into),
        _ => None,
    }
}
