//! The options that the user switches on and the project switches off. One that is only reset after its work is
//! done, as a request for a single download is, does not count.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;

use super::state::State;
use super::variables::Variable;
use crate::syntax::cmake::parser::Command;
use crate::syntax::cmake::{Event, Value};

/// The commands with these prefixes do something for the build, as opposed to testing for it.
const WORK: [&str; 7] =
    ["add_", "target_", "file", "execute_process", "configure_file", "install", "externalproject_"];

#[derive(Default)]
pub struct Uses {
    /// Each option under which work was done, and how many conditions enclose the `if` that read it.
    depths: HashMap<String, usize>,
    /// The depths of the `if`s under way in which work was done.
    working: HashSet<usize>,
    reset: HashSet<String>,
}

impl Uses {
    pub fn leave_if(&mut self, depth: usize) {
        self.working.remove(&depth);
    }
}

fn is_in_force(state: &State, name: &str) -> bool {
    state.is_requested_on(name) && !state.peek(name).is_some_and(|value| value.is_false())
}

pub fn note_command(state: &mut State, command: &Command) {
    if state.is_unlikely() || !WORK.iter().any(|start| command.name.starts_with(start)) {
        return;
    }
    // An option that goes straight into the work has had its effect, whatever becomes of it later.
    let references = command.arguments.iter().flat_map(|word| word.text.split("${").skip(1));
    let names = references.filter_map(|rest| rest.split('}').next());
    for name in names.chain((command.name == "add_library").then_some("BUILD_SHARED_LIBS")) {
        if state.outline.declared.contains_key(name) && is_in_force(state, name) {
            state.uses.reset.insert(name.into());
        }
    }
    for (depth, names) in state.enclosing.iter().enumerate() {
        if state.uses.working.insert(depth) {
            let is_on = |name: &&String| is_in_force(state, name);
            let used: Vec<_> = names.iter().filter(is_on).map(|name| (name.clone(), depth)).collect();
            state.uses.depths.extend(used);
        }
    }
}

/// The same for an option that `configure_file` writes into a file.
pub fn note_template(state: &mut State, file: &Utf8Path) {
    let on = state.outline.declared.keys().filter(|name| !state.is_unlikely() && is_in_force(state, name));
    let on: Vec<_> = on.cloned().collect();
    if let Some(text) = (!on.is_empty()).then(|| state.context.text(file)).flatten() {
        let words: HashSet<_> = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').collect();
        state.uses.reset.extend(on.into_iter().filter(|name| words.contains(name.as_str())));
    }
}

/// Call it when the files set a variable. A reset depends on nothing but the option and the work done under it.
pub fn note_assignment(state: &mut State, name: &Value) {
    let Some((name, depth)) = name.known().and_then(|name| Some((name, *state.uses.depths.get(name)?)))
    else {
        return;
    };
    let is_about_it = |(depth, names): (usize, &Vec<String>)| {
        names.iter().all(|read| read == name)
            || state.uses.working.contains(&depth) && names.iter().any(|read| read == name)
    };
    if state.enclosing.iter().enumerate().skip(depth).all(is_about_it) {
        state.uses.reset.insert(name.into());
    }
}

pub fn note_forced_off(state: &mut State) {
    for name in state.outline.declared.keys().filter(|name| !state.uses.reset.contains(*name)) {
        if let Some(variable) = state.variables.visible(name)
            && variable.value.as_ref().is_some_and(Value::is_false)
            && state.is_requested_on(name)
        {
            let Variable { location, is_assumed, causes, .. } = variable.clone();
            let event = Event { what: (), location, is_certain: !is_assumed, causes };
            state.outline.forced_off.entry(name.clone()).or_insert(event);
        }
    }
}
