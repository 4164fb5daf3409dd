//! The order of a deep check: the driver if there is one, the configure if there is one, and then the trials.

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::calls::Progress;
use super::configure::Configure;
use super::driver::{Driver, Reached};
use super::executor::Executor;
use super::graph::Graph;
use super::origins::Origins;
use super::trials::{self, Budget};
use super::workspace::{NEEDS_NETWORK, Workspace};
use super::{launch, options};
use crate::base::{Configured, Evidence, Known, Unknown};
use crate::host::progress;
use crate::machine::Outcome;
use crate::model::{Build, Fault, FaultKind, Launch, Observed, Tool};
use crate::syntax::build_file::{Action, BuildFile};
use crate::syntax::command::Goal;

/// Each method's result is unknown if the check is incomplete.
pub struct Stages<'a> {
    pub build: &'a Build,
    pub budget: Budget,
    pub observed: &'a mut Observed,
}

impl Stages<'_> {
    pub fn of_cmake(&mut self, workspace: &Workspace) -> Known<()> {
        let build = self.build;
        let cmake =
            build.tools.find(Tool::Cmake)?.ok_or_else(|| Unknown("there is no CMake to run".into()))?;
        let version = build.tools.version_at(Tool::Cmake, &cmake)?;
        let configure =
            Configure::new(workspace, build, build.request.folders.absolute(&cmake.path), version);
        self.configure(&configure, &build.request.command.goal)
    }

    pub fn of_driver(&mut self, workspace: &mut Workspace, launch: &Launch) -> Known<()> {
        let driver = Driver::new(workspace, self.build, launch)?;
        let name = &self.build.driver.name;
        self.observed.coverage.left_out = launch::left_out(self.build, launch);
        match driver.run(workspace, self.build)? {
            Reached::Cmake { configure: call, goal, extension_count } => {
                let others = (extension_count > 1)
                    .then(|| format!(", such as others of its {extension_count} extensions"));
                let rest =
                    format!("what {name} does after its first CMake build{}", others.unwrap_or_default());
                self.observed.coverage.left_out.insert(0, rest);
                let command = call.as_ref().map(|call| call.command.clone());
                let configure = Configure::of_driver(workspace, self.build, command, driver.pasted)?;
                return match call {
                    Some(call) => {
                        self.after_configure(&configure, &call.outcome(), call.record.join("trace"), &goal)
                    }
                    None => self.configure(&configure, &goal),
                };
            }
            Reached::Extensions { file, progress, last_words } => {
                self.extensions(workspace, &driver, file)?;
                match progress {
                    Progress::AmongExtensions => {
                        return Err(Unknown(format!(
                            "{name} stopped among its extensions, which it may need built"
                        )));
                    }
                    Progress::PastExtensions => {
                        self.observed.faults.push(Fault { is_proven: false, ..last_words })
                    }
                    Progress::End => {}
                }
            }
            Reached::Failure(fault) => {
                self.observed.faults.push(fault);
                self.observed.coverage.configure = Configured::Failed;
            }
            Reached::End => {
                self.observed.coverage.configure = Configured::Passed;
                self.observed.coverage.not_built =
                    Some(format!("{name} finished, and left no command to try"));
            }
        }
        Ok(())
    }

    fn extensions(&mut self, workspace: &Workspace, driver: &Driver, file: BuildFile) -> Known<()> {
        self.observed.coverage.configure = Configured::Passed;
        let outputs = file.defaults.clone();
        let origins = Origins::new(workspace, self.build, workspace.own_file("no-trace"));
        let graph = Graph::of_whole(file)?;
        self.try_steps(&graph, &origins)?;
        let is_fatal = |fault: &Fault| fault.is_proven && fault.command.is_some();
        let places = self
            .observed
            .faults
            .iter()
            .filter(|fault| is_fatal(fault))
            .map(|fault| &fault.place)
            .collect_vec();
        let files = graph.steps.iter().map(|step| {
            if matches!(step.action, Action::Compile(_)) { &step.inputs[0] } else { &step.outputs[0] }
        });
        // A refused flag has no file of its own, and is taken to fail them all.
        let are_files = places.iter().all(|place| files.clone().any(|file| file.ends_with(place)));
        let failing = files.filter(|file| !are_files || places.iter().any(|place| file.ends_with(place)));
        let failing = failing.filter_map(|file| file.file_name()).collect_vec();
        if !failing.is_empty() && driver.goes_on_without(workspace, &outputs, &failing) {
            for fault in self.observed.faults.iter_mut().filter(|fault| is_fatal(fault)) {
                fault.kind = FaultKind::ExtensionDropped;
            }
        }
        Ok(())
    }

    fn configure(&mut self, configure: &Configure, goal: &Goal) -> Known<()> {
        progress::stage("configuring".into());
        let trace = configure.workspace.own_file("trace.json");
        self.after_configure(configure, &configure.traced(&trace)?, trace, goal)
    }

    fn after_configure(
        &mut self,
        configure: &Configure,
        outcome: &Outcome,
        trace: Utf8PathBuf,
        goal: &Goal,
    ) -> Known<()> {
        let (origins, observed) = (Origins::new(configure.workspace, self.build, trace), &mut *self.observed);
        options::observe(outcome, &origins, observed);
        if !outcome.succeeded {
            observed.faults.push(configure.refusal(&outcome.output, &origins)?);
            observed.coverage.configure = Configured::Failed;
            return Ok(());
        }
        observed.coverage.configure = Configured::Passed;

        let generator = origins.cached("CMAKE_GENERATOR").unwrap_or_default();
        match Graph::load(configure.workspace, generator, goal) {
            Ok(graph) => self.try_steps(&graph, &origins)?,
            Err(reason) => {
                let has_dry_run = generator.starts_with("Ninja") || generator == "Unix Makefiles";
                let asks = has_dry_run && !goal.targets.is_empty();
                observed.faults.extend(asks.then(|| configure.unknown_target(&goal.targets)).flatten());
                observed.coverage.not_built = Some(reason.0);
            }
        }
        blame_dropped_link_item(&mut self.observed.faults);
        if configure.was_refused_download(&outcome.output, &origins, false) {
            // With its download, the project may have the file or the feature that it lacks here.
            let may_be_consequence = [
                FaultKind::OptionOff,
                FaultKind::FeatureDropped,
                FaultKind::Input,
                FaultKind::Header,
                FaultKind::Library,
            ];
            self.observed.faults.retain(|fault| !may_be_consequence.contains(&fault.kind));
            return Err(Unknown(format!("the configure went on without a download; {NEEDS_NETWORK}")));
        }
        Ok(())
    }

    fn try_steps(&mut self, graph: &Graph, origins: &Origins) -> Known<()> {
        let executor = Executor::new(origins.workspace, graph, self.build.machine.resources()?);
        trials::run(&executor, origins, self.budget, self.observed);
        Ok(())
    }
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
