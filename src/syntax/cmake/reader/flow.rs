//! Branches, loops and calls.

use std::mem;
use std::rc::Rc;

use camino::Utf8Path;

use super::state::{Bindings, Reads};
use super::{MAX_COMMANDS, MAX_DEPTH, Reader, condition, find};
use crate::syntax::cmake::parser::{Command, Node};
use crate::syntax::cmake::{SourceLocation, Value};

const MAX_ITERATIONS: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Jump {
    Continue,
    Break,
    Return,
}

/// A jump out of a block, which may be in a branch that could not be decided.
#[derive(Clone, Copy)]
pub struct Exit {
    jump: Jump,
    is_certain: bool,
}

impl Exit {
    fn is_return(&self) -> bool {
        self.jump == Jump::Return
    }

    fn uncertain(self) -> Self {
        Self { is_certain: false, ..self }
    }
}

#[derive(Clone)]
pub struct Definition {
    is_macro: bool,
    parameters: Vec<Value>,
    body: Rc<Vec<Node>>,
    file: Rc<Utf8Path>,
}

impl Reader<'_> {
    fn run(&mut self, nodes: &[Node]) -> Option<Exit> {
        if self.depth == MAX_DEPTH || self.commands_run == MAX_COMMANDS {
            return self.give_up();
        }
        self.depth += 1;
        let mut exit: Option<Exit> = None;
        for (index, node) in nodes.iter().enumerate() {
            self.searches.is_result_checked = find::is_checked_search(&nodes[index..]);
            let Some(next) = self.step(node) else { continue };
            if exit.is_none() && !next.is_certain {
                // The rest of the block runs only if that jump was not taken.
                self.state.variables.enter_undecided_branch();
            }
            exit =
                exit.filter(Exit::is_return).or(Some(if exit.is_some() { next.uncertain() } else { next }));
            if next.is_certain {
                break;
            }
        }
        if exit.is_some_and(|exit| !exit.is_certain) {
            self.state.variables.leave_undecided_branch();
        }
        self.depth -= 1;
        exit
    }

    /// Runs commands that are written in `file`, with only these macro arguments in force.
    pub fn run_in(&mut self, file: Rc<Utf8Path>, nodes: &[Node], arguments: Bindings) -> Option<Exit> {
        let location = mem::replace(&mut self.state.location, SourceLocation { file, line: 0 });
        let outer = mem::replace(&mut self.state.macro_arguments, arguments);
        let exit = self.run(nodes);
        (self.state.location, self.state.macro_arguments) = (location, outer);
        exit
    }

    pub fn in_new_scope(&mut self, work: impl FnOnce(&mut Self)) {
        self.state.variables.scopes.push(Default::default());
        work(self);
        self.state.variables.scopes.pop();
    }

    /// Unless `work` is certain to run, what it sets is unknown afterwards.
    fn in_branch(&mut self, is_certain: bool, work: impl FnOnce(&mut Self) -> Option<Exit>) -> Option<Exit> {
        if is_certain {
            return work(self);
        }
        self.state.variables.enter_undecided_branch();
        let exit = work(self);
        self.state.variables.leave_undecided_branch();
        exit.map(Exit::uncertain)
    }

    fn give_up(&mut self) -> Option<Exit> {
        self.state.generated.may_be_any = true;
        if !mem::replace(&mut self.state.outline.is_partial, true) || self.state.outline.unfollowed.is_empty()
        {
            self.state.note_unfollowed("more commands, or deeper ones, than are followed".into());
        }
        Some(Exit { jump: Jump::Return, is_certain: false })
    }

    fn step(&mut self, node: &Node) -> Option<Exit> {
        if self.commands_run == MAX_COMMANDS {
            return self.give_up();
        }
        self.commands_run += 1;
        self.state.reads = Reads::default();
        let (command, body) = match node {
            Node::If(branches) => return self.run_if(branches),
            Node::Call(command) => return self.call(command),
            Node::Block(command, body) => (command, body),
        };
        self.state.location.line = command.line;
        match (command.name.as_str(), self.state.expand(&command.arguments).split_first()) {
            ("foreach", Some((variable, rest))) => self.run_foreach(variable, rest, body),
            (kind @ ("function" | "macro"), Some((name, parameters))) => {
                let (is_macro, file) = (kind == "macro", self.state.location.file.clone());
                let definition =
                    Definition { is_macro, parameters: parameters.into(), body: body.clone(), file };
                self.state.definitions.insert(name.known()?.to_lowercase(), definition);
                None
            }
            _ => self.in_branch(false, |reader| reader.run(body)).filter(Exit::is_return),
        }
    }

    fn run_if(&mut self, branches: &[(Command, Vec<Node>)]) -> Option<Exit> {
        let (mut exit, mut is_decided) = (None, true);
        let mut branches = branches.iter();
        self.state.enclosing.push(Reads::default());
        for (command, body) in branches.by_ref() {
            let state = &mut self.state;
            (state.location.line, state.reads) = (command.line, Reads::default());
            let words = state.expand_words(&command.arguments);
            let truth = if command.name == "else" { Some(true) } else { condition::evaluate(state, &words) };
            state.outline.tested.extend(
                state.reads.names.iter().filter(|name| state.context.cached(name).is_some()).cloned(),
            );
            if let Some(reads) = state.enclosing.last_mut() {
                reads.names.append(&mut state.reads.names);
                reads.is_assumed |= state.reads.is_assumed;
            }
            is_decided &= truth.is_some();
            if truth == Some(false) {
                self.note_skipped_files(body);
                continue;
            }
            exit = self.in_branch(is_decided, |reader| reader.run(body)).or(exit);
            if truth.is_some() {
                break;
            }
        }
        branches.for_each(|(_, body)| self.note_skipped_files(body));
        self.state.enclosing.pop();
        exit
    }

    fn run_foreach(&mut self, variable: &Value, arguments: &[Value], body: &[Node]) -> Option<Exit> {
        let (mut values, mut are_lists) = (Vec::new(), false);
        match arguments.first().and_then(Value::known) {
            Some("RANGE") => values.push(Value::unknown()),
            Some("IN") => {
                for argument in &arguments[1..] {
                    match argument.known() {
                        Some("LISTS" | "ITEMS") => are_lists = argument == "LISTS",
                        Some("ZIP_LISTS") => values.push(Value::unknown()),
                        _ if are_lists => values.extend(self.state.get(argument).unwrap_or_default().items()),
                        _ => values.push(argument.clone()),
                    }
                }
            }
            _ => values = arguments.into(),
        }
        if values.len() > MAX_ITERATIONS {
            values = vec![Value::unknown()];
        }
        let mut exit: Option<Exit> = None;
        for value in values {
            // An unknown item may be no item at all.
            let next = self.in_branch(exit.is_none() && value.known().is_some(), |reader| {
                reader.state.set(variable, value);
                reader.run(body)
            });
            let Some(next) = next.filter(|next| next.jump != Jump::Continue) else { continue };
            exit = exit.filter(Exit::is_return).or(Some(next));
            if next.is_certain {
                break;
            }
        }
        exit.filter(Exit::is_return)
    }

    fn call(&mut self, command: &Command) -> Option<Exit> {
        self.state.location.line = command.line;
        if let Some(definition) = self.state.definitions.get(&command.name).cloned() {
            return self.call_defined(definition, command);
        }
        self.run_built_in(command);
        let jump = match command.name.as_str() {
            "return" => Jump::Return,
            "break" => Jump::Break,
            "continue" => Jump::Continue,
            _ => return None,
        };
        Some(Exit { jump, is_certain: true })
    }

    fn call_defined(&mut self, definition: Definition, command: &Command) -> Option<Exit> {
        let Definition { is_macro, parameters, body, file } = definition;
        let values = self.state.expand(&command.arguments);
        let all = Value::join(&values, ";");
        let extra = Value::join(values.iter().skip(parameters.len()), ";");
        let count = Value::or_unknown(all.known().map(|_| values.len().to_string()));
        let mut arguments: Bindings = parameters.into_iter().zip(values.clone()).collect();
        arguments.extend((0..).map(|index| format!("ARGV{index}").into()).zip(values));
        arguments.extend([("ARGC".into(), count), ("ARGN".into(), extra), ("ARGV".into(), all)]);
        if is_macro {
            return self.run_in(file, &body, arguments);
        }
        self.in_new_scope(|reader| {
            arguments.into_iter().for_each(|(name, value)| reader.state.set(name, value));
            reader.run_in(file, &body, Bindings::new());
        });
        None
    }
}
