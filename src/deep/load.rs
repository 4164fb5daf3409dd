//! Asks the loader whether it finds all that the linked programs need. None of their code is run.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::command::Command;
use super::executor::Executor;
use super::graph::StepId;
use super::libraries;
use super::origins::Origins;
use super::workspace::{Deadline, OUT_OF_TIME};
use crate::base::{Evidence, Known, Unknown};
use crate::host::tree;
use crate::knowledge::catalog::hints::HINTS;
use crate::model::{Fault, FaultKind};
use crate::syntax::build_file::{Action, Artifact};
use crate::syntax::diagnostics::linker::{LoadProblem, load_problems};

fn command(executor: &Executor, id: StepId) -> Command {
    Command {
        folder: executor.workspace.build.clone(),
        words: vec!["ldd".into(), executor.graph.steps[id].outputs[0].to_string()],
    }
}

/// Whether a shared library links those of a package, as an extension links `torch/lib/libc10.so`.
fn links_python_package(executor: &Executor, id: StepId) -> bool {
    let command = executor.command(id);
    let mut paths = command.values("-L").map(|folder| command.path(folder)).chain(libraries::named(&command));
    let is_in_package =
        |path: Utf8PathBuf| path.ancestors().take(3).any(|folder| tree::exists(&folder.join("__init__.py")));
    executor.graph.steps[id].action == Action::Link(Artifact::Shared) && paths.any(is_in_package)
}

pub fn problems(executor: &Executor, id: StepId, deadline: Deadline) -> Known<Vec<LoadProblem>> {
    if deadline.has_passed() {
        return Err(Unknown(OUT_OF_TIME.into()));
    }
    let outcome = executor.workspace.run(&command(executor, id), deadline)?;
    if outcome.output.contains("not found") && executor.graph.follows_hook(id) {
        return Err(Unknown("it may need what a POST_BUILD command does".into()));
    } else if outcome.output.contains("not found") && links_python_package(executor, id) {
        return Err(Unknown("it is loaded after a Python package, which may bring what it lacks".into()));
    } else if outcome.output.contains("command not found") {
        return Err(Unknown("there is no ldd".into()));
    }
    // The project's own libraries may get their run path only when they are installed.
    let is_own = |name: &str| {
        executor.graph.steps.iter().flat_map(|step| &step.outputs).any(|output| output.ends_with(name))
    };
    let counts = |problem: &LoadProblem| !matches!(problem, LoadProblem::MissingLibrary(name) if is_own(name) || HINTS.driver_libraries.contains(name));
    Ok(load_problems(&outcome.output).into_iter().filter(counts).collect())
}

pub fn faults(found: Vec<(StepId, LoadProblem)>, executor: &Executor, origins: &Origins) -> Vec<Fault> {
    // The program that loads a shared library may bring what that lacks.
    let is_program = |id: StepId| executor.graph.steps[id].action == Action::Link(Artifact::Executable);
    let library = |problem: &LoadProblem| match problem {
        LoadProblem::MissingLibrary(library) | LoadProblem::MissingVersion { library, .. } => library.clone(),
    };
    let fault = |(id, problem): (StepId, LoadProblem)| {
        let place = executor.workspace.short(&executor.graph.steps[id].outputs[0]);
        let fault = match problem {
            LoadProblem::MissingLibrary(name) => {
                Fault::new(FaultKind::Load, format!("the loader does not find {name}"), place)
                    .advising([format!("add the folder of {name} to CMAKE_BUILD_RPATH or LD_LIBRARY_PATH")])
            }
            LoadProblem::MissingVersion { library, version, needed_by } => {
                let folder = Utf8Path::new(&library).parent().map_or("", Utf8Path::as_str);
                Fault::new(FaultKind::Load, format!("{library} is too old, and lacks {version}"), place)
                    .because([Evidence::new(version, format!("is needed by {needed_by}"))])
                    .because(origins.source_of(folder))
                    .advising(["put the folder of a newer copy first in LD_LIBRARY_PATH".into()])
            }
        };
        Fault {
            is_proven: is_program(id),
            command: Some(executor.workspace.pasted(&command(executor, id).words)),
            ..fault
        }
    };
    found
        .into_iter()
        .sorted_by_key(|(id, _)| !is_program(*id))
        .unique_by(|(_, problem)| library(problem))
        .map(fault)
        .collect()
}
