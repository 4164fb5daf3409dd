//! Links what has been compiled, with the real commands.
//!
//! A link with all its objects is the real one, and any failure is proof. In a partial link an empty object
//! stands in for the rest, and only a complaint that the rest could not change is proof.

use std::collections::HashSet;
use std::sync::OnceLock;

use itertools::Itertools;

use super::command::Command;
use super::compiles::Compiles;
use super::graph::StepId;
use super::symbols::{Definers, Sources, Symbol};
use super::workspace::{Deadline, OUT_OF_TIME};
use crate::base::{Known, Os, Unknown};
use crate::host::tree;
use crate::machine::Outcome;
use crate::syntax::build_file::{Action, Artifact};
use crate::syntax::diagnostics::linker::{Complaint, Problem, complaints};

/// No more files than this are compiled to settle one symbol.
const MOST_FOLLOW_UPS: usize = 12;

#[derive(Default)]
pub struct Linked {
    pub is_complete: bool,
    /// The file was written, so that what needs it can be linked too.
    pub exists: bool,
    pub output: String,
    /// What the real link will complain of.
    pub proven: Vec<Complaint>,
    /// What it will complain of if it takes that member of an archive.
    pub possible: Vec<Complaint>,
    /// The compiles that would settle a complaint.
    pub follow_ups: Vec<StepId>,
}

impl Linked {
    pub fn fails(&self) -> bool {
        !self.proven.is_empty() || self.is_complete && !self.exists
    }
}

pub struct Links<'a> {
    compiles: &'a Compiles<'a>,
    deadline: Deadline,
    results: Vec<OnceLock<Known<Linked>>>,
}

impl<'a> Links<'a> {
    /// Tries each link that has a compiled object of its own, and one of each kind of the others.
    pub fn run(compiles: &'a Compiles<'a>, deadline: Deadline) -> Self {
        let (executor, graph) = (compiles.executor, compiles.executor.graph);
        let links =
            Self { compiles, deadline, results: graph.steps.iter().map(|_| OnceLock::new()).collect() };
        let all = graph.ids(|action| matches!(action, Action::Archive | Action::Link(_))).into_iter();
        let has_object = |id: &StepId| graph.inputs[*id].iter().any(|input| executor.is_built(*input));
        let mut kinds = HashSet::new();
        let ordered = all.sorted_by_key(|id| !has_object(id));
        let chosen = ordered.filter(|id| kinds.insert(links.kind(*id)) || has_object(id)).collect_vec();
        executor.side_by_side("linking", &chosen, |id| _ = links.link(*id));
        links
    }

    /// The command without its objects and its output.
    fn kind(&self, id: StepId) -> Vec<String> {
        let command =
            self.compiles.executor.command(id).without(&["-o", "-Wl,--dependency-file", "-Wl,-soname"]);
        command.words.into_iter().filter(|word| !word.ends_with(".o")).collect()
    }

    pub fn result(&self, id: StepId) -> Option<&Known<Linked>> {
        self.results[id].get()
    }

    pub fn tried(&self) -> impl Iterator<Item = (StepId, &Linked)> {
        (0..self.results.len()).filter_map(|id| Some((id, self.result(id)?.as_ref().ok()?)))
    }

    fn link(&self, id: StepId) -> &Known<Linked> {
        self.results[id].get_or_init(|| self.attempt(id))
    }

    fn attempt(&self, id: StepId) -> Known<Linked> {
        let (executor, graph) = (self.compiles.executor, self.compiles.executor.graph);
        if executor.workspace.os != Os::Linux {
            return Err(Unknown("links are tried only on Linux".into()));
        }
        self.compiles.generators.have_run_for(id)?;
        if graph.steps[id].inputs.iter().any(|input| graph.producer(input).is_none() && !tree::exists(input))
        {
            return Err(Unknown("one of its inputs does not exist".into()));
        }
        let parts = graph.linked_into(id);
        let is_library = |id: &&StepId| {
            matches!(
                graph.steps[**id].action,
                Action::Archive | Action::Link(Artifact::Shared | Artifact::Executable)
            )
        };
        for library in parts.iter().filter(is_library) {
            if !self.link(*library).as_ref().map_err(Clone::clone)?.exists {
                return Err(Unknown("it needs a library that did not link".into()));
            }
        }
        let is_object = |id: &StepId| {
            matches!(graph.steps[*id].action, Action::Compile(_) | Action::Link(Artifact::DeviceCode))
        };
        let objects = parts
            .into_iter()
            .filter(is_object)
            .filter(|id| graph.steps[*id].outputs[0].extension() != Some("gch"));
        let objects = objects.collect_vec();
        let is_linked = |id: StepId| {
            graph.steps[id].action == Action::Link(Artifact::DeviceCode)
                && self.link(id).as_ref().is_ok_and(|linked| linked.exists)
        };
        if objects.iter().all(|object| executor.is_built(*object) || is_linked(*object)) {
            let Outcome { succeeded, output, .. } = executor.run(id, self.deadline).clone()?;
            let proven = if succeeded { Vec::new() } else { complaints(&output) };
            return Ok(Linked { is_complete: true, exists: succeeded, proven, output, ..Linked::default() });
        } else if self.deadline.has_passed() {
            return Err(Unknown(OUT_OF_TIME.into()));
        }
        executor.prepare_outputs(id)?;
        match graph.steps[id].action {
            Action::Link(Artifact::DeviceCode) => {
                Err(Unknown("device code is linked only with all its objects".into()))
            }
            _ if !graph.steps[id].lines.iter().all(|line| Command::is_plain(line)) => {
                Err(Unknown("its command needs a shell".into()))
            }
            Action::Archive => self.archive_partly(id),
            _ => self.link_partly(id, Sources::new(self.compiles, objects)),
        }
    }

    /// The command without the objects that were not compiled.
    fn with_built_objects(&self, id: StepId, mut command: Command) -> Command {
        let (executor, graph) = (self.compiles.executor, self.compiles.executor.graph);
        let is_unbuilt = |word: &str| {
            graph.producer(&command.path(word)).is_some_and(|maker| maker != id && !executor.is_built(maker))
        };
        command.words = command
            .words
            .iter()
            .filter(|word| !(word.ends_with(".o") && is_unbuilt(word)))
            .cloned()
            .collect();
        command
    }

    fn archive_partly(&self, id: StepId) -> Known<Linked> {
        let (executor, step) = (self.compiles.executor, &self.compiles.executor.graph.steps[id]);
        executor.write_response_file(id);
        for command in
            step.lines.iter().flat_map(|line| Command::all_in(line, &executor.workspace.build, Os::Linux))
        {
            if !executor.workspace.run(&self.with_built_objects(id, command), self.deadline)?.succeeded {
                return Err(Unknown("it cannot be made of a part of its objects".into()));
            }
        }
        Ok(Linked { exists: true, ..Linked::default() })
    }

    /// The real command, but for its objects and for how it reports an undefined symbol.
    pub fn partial_command(&self, id: StepId) -> Command {
        let (executor, graph) = (self.compiles.executor, self.compiles.executor.graph);
        let mut command = self.with_built_objects(id, executor.command(id));
        let sets = graph.inputs[id].iter().filter_map(|input| self.compiles.flags.set_of(*input));
        let empty = sets.map(|set| &set.object).find(|object| tree::exists(object));
        let output = command.words.iter().position(|word| word == "-o").unwrap_or(command.words.len());
        command.words.splice(output..output, empty.map(ToString::to_string));
        command.with(["-Wl,--warn-unresolved-symbols,--no-fatal-warnings,--no-demangle"])
    }

    fn link_partly(&self, id: StepId, sources: Sources) -> Known<Linked> {
        let (executor, command) = (self.compiles.executor, self.partial_command(id));
        let Outcome { succeeded, output, .. } = executor.workspace.run(&command, self.deadline)?;
        let mut linked = Linked { exists: succeeded, ..Linked::default() };
        linked.proven = self.lasting(&command, &output, &sources, &mut linked.follow_ups);
        if !succeeded && linked.proven.is_empty() {
            return Err(Unknown("it cannot be linked from a part of its objects".into()));
        }
        executor.run_lines(executor.graph.steps[id].symlinks.iter().filter(|_| succeeded), self.deadline)?;
        if linked.proven.is_empty() {
            self.link_eagerly(id, &command, &sources, &mut linked)?;
        }
        Ok(Linked { output, ..linked })
    }

    /// The complaints that no further object of the project's could end.
    fn lasting(
        &self,
        command: &Command,
        output: &str,
        sources: &Sources,
        follow_ups: &mut Vec<StepId>,
    ) -> Vec<Complaint> {
        let graph = self.compiles.executor.graph;
        let is_made = |file: &str| graph.producer(&command.path(file)).is_some();
        let is_lasting = |complaint: &Complaint| match &complaint.problem {
            Problem::MissingLibrary(name) => {
                let is_named = |output: &camino::Utf8PathBuf| {
                    output.file_stem().and_then(|stem| stem.strip_prefix("lib")) == name.strip_prefix("-l")
                };
                let mut outputs = graph.steps.iter().flat_map(|step| &step.outputs);
                !if name.starts_with("-l") { outputs.any(is_named) } else { is_made(name) }
            }
            Problem::NotPic { is_target_undefined } => {
                !is_target_undefined || !complaint.file.as_deref().is_none_or(is_made)
            }
            // With more objects, the linker might take neither member of an archive.
            Problem::Duplicate(_) => {
                !complaint.line.contains(".a(")
                    && complaint.file.as_ref().is_some_and(|file| file.ends_with(".o"))
            }
            Problem::Unusable => true,
            Problem::Undefined(symbol) => match sources.definers(&Symbol::new(symbol)) {
                Definers::None => !super::libraries::is_defined_on_line(command, symbol, graph),
                Definers::Only(compiles) if compiles.len() <= MOST_FOLLOW_UPS => {
                    follow_ups.extend(compiles);
                    false
                }
                _ => false,
            },
        };
        complaints(output)
            .into_iter()
            .unique_by(|complaint| (complaint.problem.clone(), complaint.file.clone()))
            .filter(is_lasting)
            .collect()
    }

    /// A partial link leaves out the members of archives that only untried files call. So it is run again with
    /// all members, and what then fails is a reason to compile the callers.
    fn link_eagerly(
        &self,
        id: StepId,
        command: &Command,
        sources: &Sources,
        linked: &mut Linked,
    ) -> Known<()> {
        let (executor, graph) = (self.compiles.executor, self.compiles.executor.graph);
        let is_own_archive = |word: &String| {
            graph
                .producer(&command.path(word))
                .is_some_and(|maker| graph.steps[maker].action == Action::Archive)
        };
        let mut archives = command.words.iter().filter(|word| is_own_archive(word)).collect::<HashSet<_>>();
        if archives.is_empty() {
            return Ok(());
        }
        // An archive that is named twice may be taken whole only once.
        let whole = command.words.iter().map(|word| match archives.remove(word) {
            true => format!("-Wl,--whole-archive,{word},--no-whole-archive"),
            false => word.clone(),
        });
        let eager = Command { words: whole.collect(), folder: command.folder.clone() }.without(&["-o"]);
        let output = executor.workspace.own_file("linked");
        let eager = eager.with(["-Wl,--allow-multiple-definition,--no-gc-sections", "-o", output.as_str()]);
        let outcome = executor.workspace.run(&eager, self.deadline);
        tree::remove_file(&output);
        linked.possible = self.lasting(&eager, &outcome?.output, sources, &mut Vec::new());
        let members = linked.possible.iter().filter_map(|complaint| complaint.member.as_deref()).unique();
        let objects =
            graph.linked_into(id).into_iter().filter(|object| executor.is_built(*object)).collect_vec();
        let blamed = members.filter_map(|member| {
            objects.iter().find(|object| graph.steps[**object].outputs[0].ends_with(member))
        });
        linked.follow_ups.extend(blamed.take(2).flat_map(|object| sources.chain(&graph.inputs[id], *object)));
        Ok(())
    }
}
