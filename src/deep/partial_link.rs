//! Weighs the complaints of a partial link. Only one that the missing objects could not change is proof.

use std::cell::LazyCell;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::command::Command;
use super::compiles::Compiles;
use super::graph::StepId;
use super::libraries;
use super::symbols::{Definers, Sources, Symbol};
use super::workspace::Deadline;
use crate::syntax::diagnostics::linker::{Complaint, Problem, complaints};

/// No more files than this are compiled on the chance that they define a symbol.
pub const MOST_FOLLOW_UPS: usize = 12;

/// No more than this are compiled to complete a link.
const MOST_FOR_COMPLETION: usize = 300;

pub struct PartialLink<'a> {
    pub compiles: &'a Compiles<'a>,
    pub command: &'a Command,
    pub sources: &'a Sources<'a>,
    /// Folders that were given as libraries, and that CMake left out of the link.
    pub dropped: &'a [Utf8PathBuf],
    pub deadline: Deadline,
}

#[derive(Default)]
pub struct Weighed {
    /// The real link will make these too.
    pub lasting: Vec<Complaint>,
    /// It will unless the text of the untried files misleads.
    pub likely: Vec<Complaint>,
    /// The compiles that would settle the others.
    pub follow_ups: Vec<StepId>,
}

impl PartialLink<'_> {
    pub fn weigh(&self, output: &str) -> Weighed {
        let (executor, mut weighed, mut open) = (self.compiles.executor, Weighed::default(), Vec::new());
        let folders = LazyCell::new(|| {
            [self.dropped, &libraries::search_path(self.command, executor.workspace, self.deadline)].concat()
        });
        let is_a_librarys = |symbol: &str| {
            let mut definers = libraries::definers(&folders, symbol, self.deadline);
            definers.any(|library| {
                executor.graph.producer(&library).is_none() && !library.starts_with(&executor.workspace.build)
            })
        };
        for complaint in complaints(output).into_iter().unique_by(|complaint| complaint.problem.clone()) {
            let Problem::Undefined(printed) = &complaint.problem else {
                weighed.lasting.extend(self.is_lasting(&complaint).then_some(complaint));
                continue;
            };
            let symbol = Symbol::new(printed);
            match self.sources.definers(&symbol) {
                Definers::None | Definers::NoneSpelt
                    if libraries::is_defined_on_line(self.command, printed, executor.graph) => {}
                Definers::None => weighed.lasting.push(complaint),
                Definers::NoneSpelt if self.sources.untried().is_empty() => weighed.lasting.push(complaint),
                // A symbol that an installed library defines is not one that a macro made up. The search is slow,
                // so it ends with its first miss.
                Definers::NoneSpelt if weighed.likely.is_empty() && is_a_librarys(printed) => {
                    weighed.lasting.push(complaint)
                }
                Definers::NoneSpelt => weighed.likely.push(complaint),
                Definers::Only(compiles) if compiles.len() <= MOST_FOLLOW_UPS => {
                    weighed.follow_ups.extend(compiles)
                }
                Definers::Only(_) | Definers::Unknown => open.extend(symbol.name()),
            }
        }
        open.sort();
        let defining = self.sources.defining(&open);
        weighed.follow_ups.extend(defining.iter().filter(|_| defining.len() <= MOST_FOLLOW_UPS));
        // Only the complete link can settle these.
        let untried = self.sources.untried();
        weighed.follow_ups.extend(
            untried.iter().filter(|_| !weighed.likely.is_empty() && untried.len() <= MOST_FOR_COMPLETION),
        );
        weighed
    }

    /// For any complaint but an undefined symbol.
    fn is_lasting(&self, complaint: &Complaint) -> bool {
        let graph = self.compiles.executor.graph;
        let is_made = |file: &str| graph.producer(&self.command.path(file)).is_some();
        match &complaint.problem {
            Problem::MissingLibrary(name) => {
                let is_named =
                    |output: &Utf8PathBuf| name.strip_prefix("-l") == Some(libraries::stem(output));
                !is_made(name) && !graph.steps.iter().flat_map(|step| &step.outputs).any(is_named)
            }
            // An untried object of the project's may define the symbol that the relocation is about.
            Problem::NotPic { is_target_undefined } => {
                !is_target_undefined || !complaint.file.as_deref().is_none_or(is_made)
            }
            // With more objects, the linker might take neither member of an archive.
            Problem::Duplicate(_) => !complaint.line.contains(".a(") && complaint.member.is_none(),
            Problem::Unusable => true,
            Problem::Undefined(_) => false,
        }
    }
}
