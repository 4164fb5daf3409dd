//! Compiles the chosen files with their real commands, and passes over those that would fail in a known way.

use std::collections::HashMap;
use std::sync::Mutex;

use super::executor::Executor;
use super::flags::Flags;
use super::generators::Generators;
use super::graph::StepId;
use super::headers::FileId;
use super::reach::Survey;
use super::workspace::{Deadline, OUT_OF_TIME};
use crate::base::{Known, Unknown, locked};
use crate::machine::Outcome;
use crate::syntax::build_file::{Action, Source};
use crate::syntax::diagnostics::compiler::CompileError;

pub const SHARES_CAUSE: &str = "it shares the cause of a failure";

pub struct Compiles<'a> {
    pub executor: &'a Executor<'a>,
    pub generators: &'a Generators<'a>,
    pub flags: &'a Flags,
    pub survey: &'a Survey,
    /// Why a compile was not run, although its turn had come.
    passed_over: Mutex<HashMap<StepId, Unknown>>,
    /// The headers in which a compile has failed.
    broken: Mutex<Vec<FileId>>,
}

impl<'a> Compiles<'a> {
    /// `refused` are the compiles whose flags the compiler does not take.
    pub fn new(
        executor: &'a Executor,
        generators: &'a Generators,
        flags: &'a Flags,
        survey: &'a Survey,
        refused: &[StepId],
    ) -> Self {
        let mut compiles = Self {
            executor,
            generators,
            flags,
            survey,
            passed_over: Mutex::default(),
            broken: Mutex::default(),
        };
        let hindered = executor
            .graph
            .compiles()
            .into_iter()
            .filter_map(|(id, _)| Some((id, compiles.can_run(id).err()?)));
        let refused = refused.iter().map(|id| (*id, Unknown(SHARES_CAUSE.into())));
        compiles.passed_over = Mutex::new(hindered.chain(refused).collect());
        compiles
    }

    fn can_run(&self, id: StepId) -> Known<()> {
        let graph = self.executor.graph;
        let uses_modules = |file: FileId| {
            self.survey.files.all[file].outline.as_ref().is_some_and(|outline| outline.uses_modules)
        };
        if graph.steps[id].action == Action::Compile(Source::Ordered)
            || self.survey.id_of(graph.source(id)).is_some_and(uses_modules)
        {
            return Err(Unknown("it uses modules, whose order only the build finds out".into()));
        }
        self.generators.have_run_for(id)
    }

    pub fn is_candidate(&self, id: StepId) -> bool {
        self.executor.result(id).is_none() && !locked(&self.passed_over).contains_key(&id)
    }

    pub fn run(&self, stage: &str, compiles: &[StepId], deadline: Deadline) {
        self.executor.side_by_side(stage, compiles, |id| {
            if let Err(reason) = self.run_one(*id, deadline) {
                locked(&self.passed_over).insert(*id, reason);
            }
        });
    }

    fn run_one(&self, id: StepId, deadline: Deadline) -> Known<()> {
        let reaches =
            |header: &FileId| self.survey.reaches.get(&id).is_some_and(|reach| reach.files.contains(*header));
        if locked(&self.broken).iter().any(reaches) {
            return Err(Unknown(SHARES_CAUSE.into()));
        } else if deadline.has_passed() {
            return Err(Unknown(OUT_OF_TIME.into()));
        }
        self.generators.precompile_for(id, deadline)?;
        if !self.executor.run(id, deadline).as_ref().map_err(Clone::clone)?.succeeded {
            let error = CompileError::first_in(self.executor.failure(id).unwrap_or_default());
            if let Some(name) = error.missing_header()
                && self.is_written_later(name, id, deadline)?
            {
                return Err(Unknown("it lacks a header that another step of the build may write".into()));
            }
            // A source outside the copy can reach both a header and its copy.
            if error.message.contains("redefinition")
                && !self.executor.workspace.sandbox.holds(self.executor.graph.source(id))
            {
                return Err(Unknown(
                    "it is outside the checkout, and includes the checkout's own headers".into(),
                ));
            }
            // An error in a system header is mostly about a template, as one file instantiates it.
            let is_in_header_itself =
                |file: &FileId| self.survey.files.all[*file].is_own || error.missing_header().is_some();
            locked(&self.broken).extend(self.file_of(id, &error).filter(is_in_header_itself));
        }
        Ok(())
    }

    fn is_written_later(&self, header: &str, id: StepId, deadline: Deadline) -> Known<bool> {
        let again = || self.executor.workspace.run(&self.executor.command(id), deadline);
        let is_found =
            |outcome: Outcome| CompileError::first_in(&outcome.output).missing_header() != Some(header);
        Ok(self.generators.run_unordered(deadline)? && is_found(again()?)
            || self.generators.may_write(header, id))
    }

    /// The file that an error is in.
    pub fn file_of(&self, id: StepId, error: &CompileError) -> Option<FileId> {
        self.survey.id_of(&self.executor.command(id).path(&error.location.as_ref()?.0))
    }

    /// `Ok` if it was compiled, whether or not that worked. `otherwise` is the reason if its turn never came.
    pub fn was_tried(&self, id: StepId, otherwise: &str) -> Known<()> {
        match (locked(&self.passed_over).get(&id), self.executor.result(id)) {
            (Some(reason), _) | (_, Some(Err(reason))) => Err(reason.clone()),
            (_, Some(Ok(_))) => Ok(()),
            (_, None) => Err(Unknown(otherwise.into())),
        }
    }
}
