//! Branches, loops and blocks.

use std::mem;
use std::rc::Rc;

use camino::Utf8Path;

use super::condition::Evaluation;
use super::policies::Policy;
use super::state::{Bindings, Reads};
use super::variables::Likelihood::{self, Certain, Likely, Possible, Unlikely};
use super::{MAX_DEPTH, MAX_WORK, Reader, WORK_OF_COMMAND, calls, condition, invalid, switches};
use crate::syntax::cmake::parser::{Command, Node};
use crate::syntax::cmake::{SourceLocation, Value};

const MAX_ITERATIONS: usize = 256;

/// Ordered by how far they leave.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Jump {
    Continue,
    Break,
    Return,
}

/// A jump out of a block, which may be in a branch that could not be decided.
#[derive(Clone, Copy)]
pub struct Exit {
    pub jump: Jump,
    pub likelihood: Likelihood,
}

impl Exit {
    fn is_return(&self) -> bool {
        self.jump == Jump::Return
    }

    /// Either of two exits, the second of which is reached only if the first is not taken.
    fn or(first: Option<Self>, second: Self) -> Self {
        let Some(first) = first else { return second };
        let likelihood = match (first.likelihood, second.likelihood) {
            (Unlikely, Unlikely) => Unlikely,
            (_, Certain) if first.jump == second.jump => Certain,
            (Likely, _) | (Unlikely, Likely) if first.jump == second.jump => Likely,
            _ => Possible,
        };
        Self { jump: first.jump.max(second.jump), likelihood }
    }
}

impl Reader<'_> {
    fn run(&mut self, nodes: &[Node]) -> Option<Exit> {
        if self.depth >= MAX_DEPTH {
            return self.give_up("calls and blocks are nested too deep to follow");
        }
        self.depth += 1;
        let (mut exit, mut open) = (None, Vec::new());
        for node in nodes {
            let Some(next) = self.step(node) else { continue };
            exit = Some(Exit::or(exit, next));
            // The rest of the block runs only if that jump was not taken.
            let Some(rest) = next.likelihood.complement().filter(|_| self.state.work < MAX_WORK) else {
                break;
            };
            if open.last().is_none_or(|last: &Branch| last.likelihood != rest) {
                open.push(self.enter(rest));
            }
        }
        open.into_iter().rev().for_each(|branch| _ = self.leave(branch));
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

    pub fn in_new_scope<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.state.variables.scopes.push(Default::default());
        let result = work(self);
        self.state.variables.scopes.pop();
        result
    }

    fn enter(&mut self, likelihood: Likelihood) -> Branch {
        let state = &mut self.state;
        state.variables.enter_branch(likelihood);
        let doubts = [state.outline.is_partial, state.outline.downloads, state.generated.may_be_any];
        Branch { likelihood, policies: state.policies.clone(), doubts }
    }

    /// Returns whether the branch left any variable other than it was.
    fn leave(&mut self, Branch { likelihood, policies, doubts }: Branch) -> bool {
        let state = &mut self.state;
        if likelihood != Certain {
            state.policies.merge(&policies);
        }
        if likelihood == Unlikely {
            state.has_loaded_a_package |= doubts[..2] != [state.outline.is_partial, state.outline.downloads];
            [state.outline.is_partial, state.outline.downloads, state.generated.may_be_any] = doubts;
        }
        state.variables.leave_branch()
    }

    pub fn in_branch(
        &mut self,
        likelihood: Likelihood,
        work: impl FnOnce(&mut Self) -> Option<Exit>,
    ) -> Option<Exit> {
        if likelihood == Certain {
            return work(self);
        }
        let branch = self.enter(likelihood);
        let exit = work(self);
        self.leave(branch);
        exit.map(|exit| Exit { likelihood: exit.likelihood.and(likelihood), ..exit })
    }

    /// For a body that runs any number of times: one pass may change what the next one does.
    fn repeatedly(&mut self, work: impl Fn(&mut Self) -> Option<Exit>) -> Option<Exit> {
        let mut exit = None;
        loop {
            let branch = self.enter(Possible);
            exit = work(self).map(|next| Exit { likelihood: Possible, ..Exit::or(exit, next) }).or(exit);
            if !self.leave(branch) || self.state.work >= MAX_WORK {
                return exit;
            }
        }
    }

    pub fn give_up(&mut self, reason: &str) -> Option<Exit> {
        (self.state.outline.is_partial, self.state.generated.may_be_any) = (true, true);
        if self.state.outline.unread.iter().all(|event| event.what != reason) {
            self.state.outline.unread.push(self.state.event(reason.into()));
            self.state.note_unfollowed(reason.into(), super::state::UnreadCode::Any);
        }
        Some(Exit { jump: Jump::Return, likelihood: Possible })
    }

    fn step(&mut self, node: &Node) -> Option<Exit> {
        if self.state.work >= MAX_WORK {
            return self.give_up("the files run more commands than are followed, so the rest was not read");
        }
        self.state.work += WORK_OF_COMMAND;

        self.state.reads = Reads::default();
        let (command, body) = match node {
            Node::If(branches) => return self.run_if(branches),
            Node::Call(command) => return calls::call(self, command),
            Node::Block(command, body) => (command, body),
        };
        self.state.location.line = command.line;
        invalid::note_arguments(&mut self.state, command);
        let arguments = self.state.expand(&command.arguments);
        match (command.name.as_str(), arguments.split_first()) {
            ("foreach", Some((variable, rest))) => self.run_foreach(variable, rest, body),
            (kind @ ("function" | "macro"), Some((name, parameters))) => {
                calls::define(&mut self.state, kind == "macro", name, parameters, body);
                None
            }
            ("block", _) => self.run_block(&arguments, body),
            _ => self.repeatedly(|reader| reader.run(body)).filter(Exit::is_return),
        }
    }

    fn run_if(&mut self, branches: &[(Command, Vec<Node>)]) -> Option<Exit> {
        // `remaining` is the likelihood that no branch so far is taken.
        let (mut exit, mut remaining) = (None, Some(Certain));
        self.state.enclosing.push(Vec::new());
        for (command, body) in branches {
            let Some(reached) = remaining else {
                self.note_skipped_files(body);
                continue;
            };
            let holds = self.likelihood_of(command, reached);
            remaining = holds.map_or(Some(Certain), Likelihood::complement).map(|rest| rest.and(reached));
            match holds {
                None => self.note_skipped_files(body),
                Some(holds) => {
                    let next = self.in_branch(holds.and(reached), |reader| reader.run(body));
                    exit = next.map(|next| Exit::or(exit, next)).or(exit);
                }
            }
        }
        self.state.enclosing.pop();
        self.state.uses.leave_if(self.state.enclosing.len());
        exit
    }

    /// That the condition of an `if`, `elseif` or `else` holds. `None` is never. `reached` is the
    /// likelihood that no earlier branch was taken.
    fn likelihood_of(&mut self, command: &Command, reached: Likelihood) -> Option<Likelihood> {
        let state = &mut self.state;
        (state.location.line, state.reads) = (command.line, Reads::default());
        let words = state.expand_words(&command.arguments);
        let truth = match command.name.as_str() {
            "else" => Some(true),
            _ => {
                let expansion = state.reads.clone();
                let Evaluation { truth, is_malformed } = condition::evaluate(state, &words);
                if reached == Certain {
                    invalid::note_arguments(state, command);
                }
                if is_malformed {
                    invalid::note_condition(state, &words, expansion, reached);
                }
                truth
            }
        };
        let Reads { names, is_assumed } = mem::take(&mut state.reads);
        let given = names.iter().filter(|name| !state.is_unlikely() && state.context.cached(name).is_some());
        let given: Vec<_> = given.cloned().collect();
        switches::note_condition(state, &words, &given, truth == Some(false) && !is_assumed);
        state.outline.tested.extend(given);
        state.enclosing.last_mut().into_iter().for_each(|all| all.extend_from_slice(&names));
        match (truth, is_assumed) {
            (None, _) => Some(Possible),
            (Some(true), _) => Some(if is_assumed { Likely } else { Certain }),
            (Some(false), _) => is_assumed.then_some(Unlikely),
        }
    }

    fn run_block(&mut self, arguments: &[Value], body: &[Node]) -> Option<Exit> {
        let has = |word: &str| {
            !arguments.iter().any(|own| own == "SCOPE_FOR") || arguments.iter().any(|own| own == word)
        };
        let policies = self.state.policies.clone();
        let exit = match has("VARIABLES") {
            false => self.run(body),
            true => self.in_new_scope(|reader| {
                let (exit, state) = (reader.run(body), &mut reader.state);
                for name in arguments.iter().skip_while(|word| *word != "PROPAGATE").skip(1) {
                    state.store(state.variables.parent()?, name, Some(Value::unknown()), None);
                }
                exit
            }),
        };
        if has("POLICIES") {
            self.state.policies = policies;
        }
        exit
    }

    fn run_foreach(&mut self, variable: &Value, arguments: &[Value], body: &[Node]) -> Option<Exit> {
        let (mut values, mut are_lists, mut variables) = (Vec::new(), false, vec![variable.clone()]);
        let is_zipped = arguments.iter().any(|word| word == "ZIP_LISTS");
        match arguments.first().and_then(Value::known) {
            _ if is_zipped => {
                variables.extend(arguments.iter().take_while(|word| *word != "IN").cloned());
                self.state.forget_variables_of(variable);
                values.push(Value::unknown());
            }
            Some("RANGE") => values.push(Value::unknown()),
            Some("IN") => {
                for argument in &arguments[1..] {
                    match argument.known() {
                        Some("LISTS" | "ITEMS") => are_lists = argument == "LISTS",
                        _ if are_lists => {
                            values.extend(self.state.get(argument).unwrap_or_default().all_items())
                        }
                        _ => values.push(argument.clone()),
                    }
                }
            }
            _ => values = arguments.into(),
        }
        if values.len() > MAX_ITERATIONS {
            values = vec![Value::unknown()];
        }
        let start = if self.state.reads.is_assumed { Likely } else { Certain };
        let may_be_empty = values.iter().all(|value| value.known().is_none());
        let mut afterwards: Vec<_> =
            variables.iter().map(|name| self.value_after_loop(name, may_be_empty)).collect();
        // A single name for several lists is only the stem of the loop's variables.
        if is_zipped && variables.len() == 1 {
            (variables, afterwards) = Default::default();
        }
        let iterate = |reader: &mut Self, value: &Value| {
            reader.state.reads = Reads::default();
            variables.iter().for_each(|name| reader.state.set(name, value));
            reader.run(body).filter(|exit| exit.jump != Jump::Continue)
        };
        let mut exit: Option<Exit> = None;
        for value in &values {
            let Some(reached) = exit.map_or(Some(Certain), |exit| exit.likelihood.complement()) else {
                break;
            };
            let next = self.in_branch(reached.and(start), |reader| match value.known() {
                Some(_) => iterate(reader, value),
                // A gap may hold any number of items.
                None => reader.repeatedly(|reader| iterate(reader, value)),
            });
            exit = next.map(|next| Exit::or(exit, next)).or(exit);
        }
        if start == Likely {
            let next = self.in_branch(Unlikely, |reader| iterate(reader, &Value::unknown()));
            exit = next.map(|next| Exit::or(exit, next)).or(exit);
        }
        for (name, (value, is_assumed)) in variables.iter().zip(afterwards) {
            self.state.reads = Reads { names: Vec::new(), is_assumed };
            self.state.store(self.state.variables.current(), name, value, None);
        }
        exit.filter(Exit::is_return)
    }

    /// What a loop's variable is set back to, and whether that is assumed.
    fn value_after_loop(&self, name: &Value, may_be_empty: bool) -> (Option<Value>, bool) {
        let (state, name) = (&self.state, name.known().unwrap_or_default());
        let is_assumed = state.variables.normal(name).is_some_and(|variable| variable.is_assumed);
        let value = state.variables.normal_value(name).cloned().or_else(|| {
            match state.policies.is_new(Policy::LoopVariableIsLocal) {
                Some(true) => None,
                // The old policy leaves it defined, but a loop over nothing does not touch it.
                Some(false) if !may_be_empty => Some(state.peek(name).unwrap_or_default()),
                _ => Some(Value::unknown()),
            }
        });
        (value, is_assumed)
    }
}

/// What a branch must put back, or put in doubt, when it ends.
struct Branch {
    likelihood: Likelihood,
    policies: super::policies::Policies,
    /// Whether the outline was partial, the project had downloads, and any file may have been generated.
    doubts: [bool; 3],
}
