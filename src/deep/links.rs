//! Links what has been compiled, with the real commands.
//!
//! A link with all its objects is the real one, and any failure is proof. In a partial link an empty object
//! stands in for the rest.

use std::collections::HashSet;
use std::sync::OnceLock;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::command::Command;
use super::compiles::Compiles;
use super::graph::StepId;
use super::partial_link::{MOST_FOLLOW_UPS, PartialLink, Weighed};
use super::symbols::{Sources, Symbol};
use super::workspace::{Deadline, OUT_OF_TIME};
use crate::base::{Known, Os, Unknown};
use crate::host::tree;
use crate::knowledge::catalog::hints::HINTS;
use crate::machine::Outcome;
use crate::syntax::build_file::{Action, Artifact};
use crate::syntax::diagnostics::linker::{Complaint, Problem, complaints};

#[derive(Default)]
pub struct Linked {
    pub is_complete: bool,
    /// The file was written, so that what needs it can be linked too.
    pub exists: bool,
    pub output: String,
    /// What the real link will complain of.
    pub proven: Vec<Complaint>,
    /// What it, or the loader, may complain of.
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
    dropped: &'a [Utf8PathBuf],
    deadline: Deadline,
    results: Vec<OnceLock<Known<Linked>>>,
    /// The steps whose results go into some program.
    in_programs: HashSet<StepId>,
}

impl<'a> Links<'a> {
    /// Tries each link that has a compiled object of its own, and one of each kind of the others.
    pub fn run(compiles: &'a Compiles<'a>, dropped: &'a [Utf8PathBuf], deadline: Deadline) -> Self {
        let (executor, graph) = (compiles.executor, compiles.executor.graph);
        let programs = graph.ids(|action| action == Action::Link(Artifact::Executable));
        let in_programs = programs.into_iter().flat_map(|id| graph.linked_into(id)).collect();
        let links = Self {
            compiles,
            dropped,
            deadline,
            results: graph.steps.iter().map(|_| OnceLock::new()).collect(),
            in_programs,
        };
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
        let is_complete = objects.iter().all(|object| executor.is_built(*object) || is_linked(*object));
        let sources = Sources::new(self.compiles, objects);
        let mut linked = if is_complete { self.link_wholly(id)? } else { self.make_partly(id, &sources)? };
        if linked.fails() && self.depends_on_hook(id, &linked) {
            return Err(Unknown("it may need what a PRE_LINK or POST_BUILD command does".into()));
        }
        if !linked.fails()
            && matches!(graph.steps[id].action, Action::Link(Artifact::Executable | Artifact::Shared))
        {
            // It only adds hints, so the link counts even if this cannot be run.
            let _ = self.link_strictly(id, &sources, &mut linked);
        }
        Ok(linked)
    }

    fn link_wholly(&self, id: StepId) -> Known<Linked> {
        let Outcome { succeeded, output, .. } = self.compiles.executor.run(id, self.deadline).clone()?;
        let proven = if succeeded { Vec::new() } else { complaints(&output) };
        Ok(Linked { is_complete: true, exists: succeeded, proven, output, ..Linked::default() })
    }

    fn make_partly(&self, id: StepId, sources: &Sources) -> Known<Linked> {
        let (executor, graph) = (self.compiles.executor, self.compiles.executor.graph);
        if self.deadline.has_passed() {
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
            _ => self.link_partly(id, sources),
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

    fn link_partly(&self, id: StepId, sources: &Sources) -> Known<Linked> {
        let (executor, command) = (self.compiles.executor, self.partial_command(id));
        let Outcome { succeeded, output, .. } = executor.workspace.run(&command, self.deadline)?;
        let judge = PartialLink {
            compiles: self.compiles,
            command: &command,
            sources,
            dropped: self.dropped,
            deadline: self.deadline,
        };
        let Weighed { lasting, likely, follow_ups } = judge.weigh(&output);
        if !succeeded && lasting.is_empty() {
            return Err(Unknown("it cannot be linked from a part of its objects".into()));
        }
        executor.run_lines(executor.graph.steps[id].symlinks.iter().filter(|_| succeeded), self.deadline)?;
        Ok(Linked {
            exists: succeeded,
            output,
            proven: lasting,
            possible: likely,
            follow_ups,
            is_complete: false,
        })
    }

    /// Adds what a stricter link shows. A partial link leaves out the members of archives that only untried files
    /// call, and a shared library may leave any symbol undefined.
    fn link_strictly(&self, id: StepId, sources: &Sources, linked: &mut Linked) -> Known<()> {
        let (executor, graph) = (self.compiles.executor, self.compiles.executor.graph);
        let command = self.partial_command(id);
        let is_own_archive = |word: &&String| {
            graph
                .producer(&command.path(word))
                .is_some_and(|maker| graph.steps[maker].action == Action::Archive)
        };
        let mut archives: HashSet<_> =
            command.words.iter().filter(|word| !linked.is_complete && is_own_archive(word)).collect();
        // A program that links the library checks its symbols.
        let is_checked = self.in_programs.contains(&id);
        let is_settled = !allows_undefined(&command) || is_checked && linked.is_complete;
        if archives.is_empty() && is_settled {
            return Ok(());
        }
        // An archive that is named twice may be taken whole only once.
        let whole = command.words.iter().map(|word| match archives.remove(word) {
            true => format!("-Wl,--whole-archive,{word},--no-whole-archive"),
            false => word.clone(),
        });
        let output = executor.workspace.own_file("linked");
        let strict = Command { words: whole.collect(), folder: command.folder.clone() }.without(&["-o"]);
        let strict =
            strict.with(["-Wl,--allow-multiple-definition,--no-gc-sections,-z,defs", "-o", output.as_str()]);
        let outcome = executor.workspace.run(&strict, self.deadline);
        tree::remove_file(&output);
        let judge = PartialLink {
            compiles: self.compiles,
            command: &strict,
            sources,
            dropped: self.dropped,
            deadline: self.deadline,
        };
        let Weighed { mut lasting, follow_ups, .. } = judge.weigh(&outcome?.output);
        let own = &self.compiles.survey.own;
        let is_left_to_program = |symbol: &str| {
            is_checked
                || HINTS.host_prefixes.iter().any(|prefix| symbol.starts_with(prefix))
                || Symbol::new(symbol).name().is_some_and(|name| own.definitions.contains(&name))
        };
        lasting.retain(|one| !matches!(&one.problem, Problem::Undefined(symbol) if allows_undefined(&command) && is_left_to_program(symbol)));
        let members = lasting.iter().filter_map(|complaint| complaint.member.as_deref()).unique();
        let objects =
            graph.linked_into(id).into_iter().filter(|object| executor.is_built(*object)).collect_vec();
        let blamed = members.filter_map(|member| {
            objects.iter().find(|object| graph.steps[**object].outputs[0].ends_with(member))
        });
        linked.follow_ups.extend(blamed.take(2).flat_map(|object| sources.chain(&graph.inputs[id], *object)));
        linked
            .follow_ups
            .extend(Some(follow_ups).filter(|more| more.len() <= MOST_FOLLOW_UPS).into_iter().flatten());
        linked.possible.extend(lasting);
        Ok(())
    }

    /// Whether a `PRE_LINK` or `POST_BUILD` command could mend the link, by writing a file or changing an archive.
    fn depends_on_hook(&self, id: StepId, linked: &Linked) -> bool {
        let (graph, workspace) = (self.compiles.executor.graph, self.compiles.executor.workspace);
        let command = self.compiles.executor.command(id);
        let is_in_project = |path: &str| workspace.mirror.holds(&command.path(path));
        let may_be_written = |complaint: &Complaint| match &complaint.problem {
            Problem::MissingLibrary(name) if name.starts_with("-l") => {
                command.values("-L").any(is_in_project)
            }
            Problem::MissingLibrary(path) => is_in_project(path),
            _ => false,
        };
        let changes_archive =
            |part: StepId| graph.steps[part].action == Action::Archive && graph.steps[part].has_hooks;
        (linked.proven.is_empty() || linked.proven.iter().any(may_be_written)) && graph.follows_hook(id)
            || graph.linked_into(id).into_iter().any(changes_archive)
    }
}

/// Whether the link is of a shared library that may leave symbols undefined.
pub fn allows_undefined(command: &Command) -> bool {
    let forbids = |word: &String| {
        word.contains("--no-undefined") && !word.contains("-version") || word.split(',').contains(&"defs")
    };
    command.words.iter().any(|word| word == "-shared") && !command.words.iter().any(forbids)
}
