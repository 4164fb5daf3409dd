//! The deep check: the project's real configure in a scratch copy, and then a sample of its real commands.
//! docs/deep.md describes the stages.
//!
//! A fault needs proof: a real command that failed, or one that differs from it only in ways that cannot cause
//! that failure. What could not be tried is counted, and never passed.

mod command;
mod compile_cause;
mod compiles;
mod configure;
mod executor;
mod flags;
mod generators;
mod graph;
mod headers;
mod inputs;
mod libraries;
mod link_cause;
mod links;
mod load;
mod mirror;
mod options;
mod origins;
mod packages;
mod partial_link;
mod processors;
mod reach;
mod sample;
mod symbols;
mod trials;
mod workspace;

use itertools::Itertools;

use self::configure::Configure;
use self::executor::Executor;
use self::graph::Graph;
use self::origins::Origins;
pub use self::trials::Budget;
use self::workspace::{NEEDS_NETWORK, Workspace};
use crate::base::{Configured, Error, Evidence, Known, Result, Unknown, abridged};
use crate::host::{self, progress, tree};
use crate::machine::Secrets;
use crate::model::{Build, DriverKind, Fault, FaultKind, Observed, SubmoduleState, Tool};

/// Says why a build cannot be checked deeply, if it cannot.
pub fn admit(build: &Build) -> Result<()> {
    let source = build.project.cmake_source();
    if !build.checkout.is_present || !tree::is_file(&source.join("CMakeLists.txt")) {
        let advice = "run it on a checkout, or leave out --deep";
        return Err(Error::new(format!(
            "--deep configures the project, and there is no CMakeLists.txt in {source}"
        ))
        .help(advice));
    } else if build.driver.kind != DriverKind::Cmake {
        let advice = "give the cmake command that you would run, or --driver cmake; or leave out --deep";
        return Err(Error::new(format!(
            "--deep runs CMake itself, and this build starts with {}",
            build.driver.name
        ))
        .help(advice));
    }
    for state in [SubmoduleState::Empty, SubmoduleState::Moved] {
        if build.request.command.updates_submodules && !build.checkout.submodules(state)?.is_empty() {
            let error = Error::new(
                "--deep does not change the checkout, and the command first updates its submodules",
            );
            return Err(error.help("run that step first"));
        }
    }
    Ok(())
}

pub fn observe(build: &Build, budget: Budget, is_online: bool) -> Observed {
    let mut observed = Observed::default();
    let result = copy(build, is_online).and_then(|workspace| {
        observed.coverage.enforced = workspace.sandbox.confinement;
        let result = configure_and_try(build, &workspace, budget, &mut observed);
        let secrets = secrets(build);
        let for_user = |text: &str| secrets.masked(&workspace.mirror.restore(text));
        observed.rewrite(&for_user);
        observed.faults.iter_mut().for_each(|fault| fault.subject = abridged(&fault.subject));
        progress::stage("removing the scratch folder".into());
        result.map_err(|reason| Unknown(for_user(&reason.0)))
    });
    observed.coverage.incomplete = result.err().map(|reason| reason.0);
    observed
}

fn copy(build: &Build, is_online: bool) -> Known<Workspace> {
    progress::stage("copying the checkout".into());
    Workspace::new(build, is_online)
        .map_err(|error| Unknown(format!("cannot copy the checkout to TMPDIR: {error}")))
}

fn secrets(build: &Build) -> Secrets {
    let exported = build
        .request
        .environment
        .iter()
        .filter_map(|(name, variable)| Some((name.clone(), variable.value.clone()?)));
    let cached = build.cache.entries().unwrap_or_default();
    let defined = build
        .request
        .variables
        .defines
        .iter()
        .chain(&*cached)
        .map(|(name, set)| (name.clone(), set.value.clone()));
    Secrets::among(host::variables().chain(exported).chain(defined))
}

fn configure_and_try(
    build: &Build,
    workspace: &Workspace,
    budget: Budget,
    observed: &mut Observed,
) -> Known<()> {
    let cmake = build.tools.find(Tool::Cmake)?.ok_or_else(|| Unknown("there is no CMake to run".into()))?;
    let version = build.tools.version_at(Tool::Cmake, &cmake)?;
    let configure = Configure::new(workspace, build, build.request.folders.absolute(&cmake.path), version);
    progress::stage("configuring".into());
    let trace = workspace.own_file("trace.json");
    let outcome = configure.traced(&trace)?;
    let origins = Origins::new(workspace, build, trace);
    if !outcome.succeeded {
        observed.faults.push(configure.refusal(&outcome.output, &origins)?);
        observed.coverage.configure = Configured::Failed;
        return Ok(());
    }
    observed.coverage.configure = Configured::Passed;
    let (options, faults) = options::observe(&outcome.output, &origins);
    (observed.options, observed.faults) = (Some(options), faults);

    let generator = origins.cached("CMAKE_GENERATOR").unwrap_or_default();
    match Graph::load(workspace, generator, &build.request.command.goal) {
        Ok(graph) => trials::run(
            &Executor::new(workspace, &graph, build.machine.resources()?),
            &origins,
            budget,
            observed,
        ),
        Err(reason) => {
            let targets = &build.request.command.goal.targets;
            let has_dry_run = generator.starts_with("Ninja") || generator == "Unix Makefiles";
            observed.faults.extend(
                (has_dry_run && !targets.is_empty()).then(|| configure.unknown_target(targets)).flatten(),
            );
            observed.coverage.not_built = Some(reason.0);
        }
    }
    blame_dropped_link_item(&mut observed.faults);
    if configure.was_refused_download(&outcome.output, &origins, false) {
        // With its download, the project may have the file or the feature that it lacks here.
        let may_be_consequence = [
            FaultKind::OptionOff,
            FaultKind::FeatureDropped,
            FaultKind::Input,
            FaultKind::Header,
            FaultKind::Library,
        ];
        observed.faults.retain(|fault| !may_be_consequence.contains(&fault.kind));
        return Err(Unknown(format!("the configure went on without a download; {NEEDS_NETWORK}")));
    }
    Ok(())
}

/// A symbol that is undefined after CMake has dropped a library is that library's.
fn blame_dropped_link_item(faults: &mut Vec<Fault>) {
    let position = |kind| faults.iter().position(|fault| fault.kind == kind);
    let Some((dropped, undefined)) = position(FaultKind::LinkItem).zip(position(FaultKind::Symbol)) else {
        return;
    };
    let Fault { subject, place, evidence, command, .. } = faults[undefined].clone();
    let lack = Evidence::new(place, format!("then lacks {subject}"));
    let evidence = faults[dropped].evidence.iter().cloned().chain([lack]).chain(evidence).collect_vec();
    faults[dropped] = Fault { evidence, command, is_proven: true, ..faults[dropped].clone() };
    faults.remove(undefined);
}
