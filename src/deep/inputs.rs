//! Finds the files and programs that a step needs, which do not exist and which no step makes.

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::command::Command;
use super::executor::Executor;
use super::graph::{Graph, StepId};
use super::origins::Origins;
use super::workspace::Deadline;
use crate::base::{Evidence, Os, shell_word};
use crate::host::tree;
use crate::model::{Fault, FaultKind};
use crate::syntax::build_file::{Action, Step};

const MOST_FAULTS: usize = 5;

pub fn faults(graph: &Graph, origins: &Origins) -> Vec<Fault> {
    let workspace = origins.workspace;
    let steps = graph.steps.iter().filter(|step| step.action != Action::Phony);
    let inputs = steps
        .flat_map(|step| step.inputs.iter().map(move |input| (input, step)))
        .unique_by(|(input, _)| *input);
    // By the time that Make gets to it, some command may have written it without saying so.
    let may_appear = |path| !graph.checks_inputs_first && workspace.mirror.holds(path);
    let missing = inputs
        .filter(|(input, _)| graph.producer(input).is_none() && !may_appear(input) && !tree::exists(input));
    let fault = |(input, step): (&Utf8PathBuf, &Step)| {
        let fault = Fault::new(FaultKind::Input, input.as_str(), workspace.short(&step.outputs[0]));
        let has_folder = input.parent().is_some_and(tree::exists);
        origins.explain_flag(
            fault.because((!has_folder).then(|| Evidence::new("its folder", "does not exist either"))),
            input.as_str(),
        )
    };
    missing.take(MOST_FAULTS).map(fault).collect()
}

/// For the project's own commands that were not run: those whose first program is not installed.
pub fn missing_programs(executor: &Executor, origins: &Origins, deadline: Deadline) -> Vec<Fault> {
    let (graph, workspace) = (executor.graph, executor.workspace);
    let is_simple = |id: &StepId| {
        graph.steps[*id].lines.first().is_some_and(|line| !line.contains(['|', ';', '(', '`', '$']))
    };
    let not_run =
        graph.ids(|action| action == Action::Custom).into_iter().filter(|id| executor.result(*id).is_none());
    let programs =
        not_run.filter(is_simple).filter_map(|id| Some((executor.command(id).words.first()?.clone(), id)));
    // A program that is named by a path may be one that the build makes.
    let bare = programs.filter(|(program, _)| workspace.os != Os::Windows && !program.contains(['/', '=']));
    let is_missing = |(program, _): &(String, StepId)| {
        let search =
            Command::shell(&format!("command -v {}", shell_word(program)), &workspace.build, workspace.os);
        workspace.run(&search, deadline).is_ok_and(|outcome| !outcome.succeeded)
    };
    let fault = |(program, id): (String, StepId)| {
        let fault = Fault::new(FaultKind::Input, &program, workspace.short(&graph.steps[id].outputs[0]));
        origins.explain_flag(fault.because([Evidence::new(&program, "is not in PATH")]), &program)
    };
    bare.unique_by(|(program, _)| program.clone()).filter(is_missing).take(MOST_FAULTS).map(fault).collect()
}
