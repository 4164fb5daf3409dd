//! Runs steps of the build with their real commands, each at most once, as many at a time as memory allows.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use camino::Utf8Path;

use super::command::Command;
use super::graph::{Graph, StepId};
use super::workspace::{Deadline, OUT_OF_TIME, Workspace};
use crate::base::{Known, Resources, Unknown, locked};
use crate::host::{progress, sandbox, tree};
use crate::machine::Outcome;
use crate::syntax::build_file::{Action, Source};

/// What a job is taken to need until a trial has shown more.
const ASSUMED_BYTES_PER_JOB: u64 = 1 << 30;

pub struct Executor<'a> {
    pub workspace: &'a Workspace,
    pub graph: &'a Graph,
    resources: Resources,
    results: Vec<OnceLock<Known<Outcome>>>,
    /// The most memory that any process has taken so far, and the compile that took it, if one did.
    peak: Mutex<(u64, Option<StepId>)>,
}

impl<'a> Executor<'a> {
    pub fn new(workspace: &'a Workspace, graph: &'a Graph, resources: Resources) -> Self {
        let results = graph.steps.iter().map(|_| OnceLock::new()).collect();
        Self { workspace, graph, resources, results, peak: Mutex::new((sandbox::peak_memory(), None)) }
    }

    pub fn result(&self, id: StepId) -> Option<&Known<Outcome>> {
        self.results[id].get()
    }

    pub fn is_built(&self, id: StepId) -> bool {
        matches!(self.result(id), Some(Ok(Outcome { succeeded: true, .. })))
    }

    /// What a step printed, if it ran and failed.
    pub fn failure(&self, id: StepId) -> Option<&str> {
        self.result(id)?.as_ref().ok().filter(|outcome| !outcome.succeeded).map(|outcome| &*outcome.output)
    }

    pub fn peak_memory(&self) -> Option<(u64, StepId)> {
        let (bytes, id) = *locked(&self.peak);
        id.map(|id| (bytes, id))
    }

    pub fn write_response_file(&self, id: StepId) {
        self.graph.steps[id].response_file.iter().for_each(|(path, text)| _ = tree::write(path, text));
    }

    /// The main command of a step.
    pub fn command(&self, id: StepId) -> Command {
        let (step, workspace) = (&self.graph.steps[id], self.workspace);
        self.write_response_file(id);
        Command::parse(step.lines.first().map_or("", String::as_str), &workspace.build, workspace.os)
            .standalone()
    }

    /// The caller has seen to the step's prerequisites.
    pub fn run(&self, id: StepId, deadline: Deadline) -> &Known<Outcome> {
        self.results[id].get_or_init(|| {
            let (step, command) = (&self.graph.steps[id], self.command(id));
            if deadline.has_passed() {
                return Err(Unknown(OUT_OF_TIME.into()));
            }
            self.prepare_outputs(id)?;
            let outcome = match (step.action, &step.lines[..]) {
                (Action::Compile(Source::CFamily(_)), [line]) if Command::is_plain(line) => {
                    self.workspace.run(&command, deadline)
                }
                _ => self.run_lines(step.lines.iter().chain(&step.symlinks), deadline),
            };
            let mut peak = locked(&self.peak);
            if sandbox::peak_memory() > peak.0 {
                *peak = (
                    sandbox::peak_memory(),
                    matches!(step.action, Action::Compile(_)).then_some(id).or(peak.1),
                );
            }
            outcome
        })
    }

    /// Makes their folders, and removes what an earlier build left of them.
    pub fn prepare_outputs(&self, id: StepId) -> Known<()> {
        let step = &self.graph.steps[id];
        let is_own = |path: &&Utf8Path| match step.action {
            Action::Phony => false,
            Action::Custom => path.starts_with(&self.workspace.build),
            _ => self.workspace.mirror.holds(path),
        };
        for output in step.outputs.iter().map(|path| path.as_path()).filter(is_own) {
            tree::make_folder(output.parent().unwrap_or(output))
                .map_err(|error| Unknown(error.to_string()))?;
            // A generator may update its output only if that differs.
            if step.action != Action::Custom && self.workspace.sandbox.holds(output) {
                tree::remove_file(output);
            }
        }
        Ok(())
    }

    /// Stops at the first line that fails.
    pub fn run_lines(
        &self,
        lines: impl IntoIterator<Item = &'a String>,
        deadline: Deadline,
    ) -> Known<Outcome> {
        let Workspace { build, os, .. } = self.workspace;
        let mut outcomes =
            lines.into_iter().map(|line| self.workspace.run(&Command::shell(line, build, *os), deadline));
        let failure = outcomes.find(|outcome| !outcome.as_ref().is_ok_and(|outcome| outcome.succeeded));
        failure.unwrap_or(Ok(Outcome { succeeded: true, output: String::new(), ran: false }))
    }

    /// Starts the items in their order, and gives their results in it.
    pub fn side_by_side<T: Sync, R: Send + Sync>(
        &self,
        stage: &str,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let (next, results) = (AtomicUsize::new(0), Vec::from_iter(items.iter().map(|_| OnceLock::new())));
        let worker = |number: u64| {
            while next.load(Ordering::Relaxed) < items.len() {
                let bytes_per_job = locked(&self.peak).0.max(ASSUMED_BYTES_PER_JOB);
                if number > 0 && (number + 1) * bytes_per_job > self.resources.memory_bytes {
                    return;
                }
                let index = next.fetch_add(1, Ordering::Relaxed);
                if let Some(item) = items.get(index) {
                    progress::stage(format!("{stage} {} of {}", index + 1, items.len()));
                    let _ = results[index].set(work(item));
                }
            }
        };
        std::thread::scope(|scope| {
            (0..self.resources.cores).for_each(|number| _ = scope.spawn(move || worker(number)))
        });
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }
}
