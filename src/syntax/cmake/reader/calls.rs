//! Functions and macros.

use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use camino::Utf8Path;
use indexmap::IndexSet;

use super::flow::{Exit, Jump};
use super::policies::Policies;
use super::state::{Bindings, State, UnreadCode};
use super::variables::Likelihood::{Certain, Likely, Possible};
use super::variables::Store;
use super::{Reader, invalid};
use crate::syntax::cmake::Value;
use crate::syntax::cmake::parser::{Command, Node};

/// The arguments that a call may have besides those that are known.
const UNKNOWN_ARGUMENTS: usize = 10;
/// Loops over unknown lists can call a helper a vast number of times. Past this much work on one, a call that
/// may not be made, and that repeats an earlier one, only makes unknown what that one set.
const MAX_REPEATED_WORK: usize = 500_000;

#[derive(Clone)]
pub struct Definition {
    pub is_certain: bool,
    is_macro: bool,
    parameters: Vec<Value>,
    body: Rc<Vec<Node>>,
    file: Rc<Utf8Path>,
    policies: Policies,
    /// The arguments of the macro that defined it, which CMake pasted into its body.
    pasted: Bindings,
}

#[derive(Default)]
pub struct Calls {
    /// The calls under way that may not be made at all, by name.
    undecided: Vec<String>,
    /// The work that such calls have taken so far, by name.
    work: HashMap<String, usize>,
    /// What they set outside their own scopes, by name and arguments.
    effects: HashMap<(String, Vec<Value>), IndexSet<Effect>>,
}

/// How many scopes up a variable is, or `None` for the cache, and its name.
type Effect = (Option<usize>, String);

pub fn define(state: &mut State, is_macro: bool, name: &Value, parameters: &[Value], body: &Rc<Vec<Node>>) {
    let Some(name) = name.known() else {
        state.unread_code = UnreadCode::Any;
        return;
    };
    let definition = Definition {
        is_certain: state.is_decided(),
        is_macro,
        parameters: parameters.into(),
        body: body.clone(),
        file: state.location.file.clone(),
        policies: state.policies.clone(),
        pasted: state.macro_arguments.clone(),
    };
    // A command that is defined again stays callable with an underscore in front.
    if let Some(earlier) = state.definitions.get(&name.to_lowercase()).cloned() {
        let is_certain = definition.is_certain;
        let earlier =
            earlier.into_iter().map(|one| Definition { is_certain: one.is_certain && is_certain, ..one });
        state.definitions.insert(format!("_{}", name.to_lowercase()), earlier.collect());
    }
    let known = state.definitions.entry(name.to_lowercase()).or_default();
    if definition.is_certain {
        known.clear();
    }
    if known.iter().all(|other| !Rc::ptr_eq(&other.body, body) || other.pasted != definition.pasted) {
        known.push(definition);
    }
}

pub fn call(reader: &mut Reader, command: &Command) -> Option<Exit> {
    reader.state.location.line = command.line;
    invalid::note_arguments(&mut reader.state, command);
    if let Some(definitions) = reader.state.definitions.get(&command.name).cloned() {
        return call_one_of(reader, &definitions, command);
    }
    if let Some(name) =
        command.name.strip_prefix('_').filter(|name| reader.state.definitions.contains_key(*name))
    {
        reader.run_built_in(&Command { name: name.into(), ..command.clone() });
        return None;
    }
    let jump = match command.name.as_str() {
        "include_guard" => return reader.include_guard(command),
        "return" => Some(Jump::Return),
        "break" => Some(Jump::Break),
        "continue" => Some(Jump::Continue),
        _ => None,
    };
    invalid::note_if_undefined(reader, &command.name);
    reader.run_built_in(command);
    Some(Exit { jump: jump?, likelihood: Certain })
}

fn call_one_of(reader: &mut Reader, definitions: &[Definition], command: &Command) -> Option<Exit> {
    // A recursion whose end is not known has made all that it sets unknown by its third call.
    if reader.calls.undecided.iter().filter(|name| **name == command.name).count() > 2 {
        reader
            .state
            .note_unread(format!("{}() calls itself, and only its first calls were followed", command.name));
        return None;
    }
    let words = reader.state.expand_words(&command.arguments);
    let counted = words.iter().take_while(|word| !word.is_any_number()).count();
    let values: Vec<_> = words.into_iter().map(|word| word.value).collect();
    if reader.state.is_decided() {
        return follow(reader, definitions, command, &values, counted);
    }
    let key = (command.name.clone(), values);
    let Calls { work, effects, .. } = &reader.calls;
    if let Some(effects) = effects.get(&key).filter(|_| work[&command.name] > MAX_REPEATED_WORK) {
        let state = &mut reader.state;
        state.unread_code = UnreadCode::Any;
        for (up, name) in effects {
            let store = up.map_or(Some(Store::Cache), |up| {
                Some(Store::Scope(state.variables.scopes.len().checked_sub(up)?))
            });
            store
                .into_iter()
                .for_each(|store| state.store(store, &name.into(), Some(Value::unknown()), None));
        }
        return None;
    }
    let (work, outer) = (reader.state.work, reader.state.variables.written.replace(IndexSet::new()));
    let exit = follow(reader, definitions, command, &key.1, counted);
    let variables = &mut reader.state.variables;
    let mut written = mem::replace(&mut variables.written, outer).unwrap_or_default();
    let depth = variables.scopes.len();
    written.retain(|(store, _)| !matches!(store, Store::Scope(own) if *own >= depth));
    variables.written.iter_mut().for_each(|outer| outer.extend(written.iter().cloned()));
    *reader.calls.work.entry(command.name.clone()).or_default() += reader.state.work - work;
    // A macro that may jump out of its caller is always followed.
    if exit.is_none() {
        let relative =
            |(store, name)| (if let Store::Scope(own) = store { Some(depth - own) } else { None }, name);
        reader.calls.effects.entry(key).or_default().extend(written.into_iter().map(relative));
    }
    exit
}

fn follow(
    reader: &mut Reader,
    definitions: &[Definition],
    command: &Command,
    values: &[Value],
    counted: usize,
) -> Option<Exit> {
    let likelihood = match definitions {
        [only] if only.is_certain && reader.state.reads.is_assumed => Likely,
        [only] if only.is_certain => Certain,
        _ => Possible,
    };
    let (calls, passed) = (reader.calls.undecided.len(), reader.state.passed.len());
    reader.calls.undecided.extend((!reader.state.is_decided()).then(|| command.name.clone()));
    reader.state.passed.extend_from_slice(values);
    let call = |one| reader.in_branch(likelihood, |reader| call_defined(reader, one, values, counted));
    let exit = definitions.iter().filter_map(call).max_by_key(|exit| exit.jump);
    reader.calls.undecided.truncate(calls);
    reader.state.passed.truncate(passed);
    exit
}

/// Only the first `counted` of the values are known to stand where they do.
fn call_defined(
    reader: &mut Reader,
    definition: &Definition,
    values: &[Value],
    counted: usize,
) -> Option<Exit> {
    let Definition { is_macro, parameters, body, file, policies, pasted, .. } = definition;
    let is_counted = counted == values.len();
    let unknown =
        std::iter::repeat_n(Value::unknown(), if is_counted { 0 } else { values.len() + UNKNOWN_ARGUMENTS });
    let placed: Vec<_> = values[..counted].iter().cloned().chain(unknown).collect();
    let extra = match counted < parameters.len() {
        true => Value::unknown(),
        false => Value::join(&values[parameters.len()..], ";"),
    };
    let count = Value::or_unknown(is_counted.then(|| values.len().to_string()));
    let mut arguments: Bindings = parameters.iter().cloned().zip(placed.clone()).collect();
    arguments.extend((0..).map(|index| format!("ARGV{index}").into()).zip(placed));
    arguments.extend([
        ("ARGC".into(), count),
        ("ARGN".into(), extra),
        ("ARGV".into(), Value::join(values, ";")),
    ]);

    let outer = mem::replace(&mut reader.state.policies, policies.clone());
    let exit = if *is_macro {
        arguments.extend(pasted.clone());
        reader.run_in(file.clone(), body, arguments)
    } else {
        reader.in_new_scope(|reader| {
            arguments.into_iter().for_each(|(name, value)| reader.state.set(name, value));
            reader.run_in(file.clone(), body, pasted.clone());
            None
        })
    };
    // A policy that the body sets stays set for the caller.
    let inner = mem::replace(&mut reader.state.policies, outer);
    if inner != *policies {
        reader.state.policies.merge(&inner);
    }
    exit
}
