//! Runs pip, `setup.py` or a project's script in the copy, up to the moment that it would start compiling.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::calls::{Call, Calls, Extensions, Progress};
use super::command::Command;
use super::configure;
use super::launch;
use super::origins::read_cache;
use super::workspace::{NEEDS_NETWORK, Workspace};
use crate::base::{Evidence, Known, Overlay, Unknown, program_name, shell_word};
use crate::host::{progress, tree};
use crate::knowledge::catalog;
use crate::machine::Outcome;
use crate::model::{Build, Fault, FaultKind, Launch};
use crate::syntax::build_file::{BuildFile, recorded};
use crate::syntax::command::Goal;

/// The programs that a shell would find by name. Python's calls are caught by whatever path they use.
const TOOLS: [&str; 5] = ["cmake", "cmake3", "ninja", "make", "gmake"];

/// How far the driver got.
pub enum Reached {
    /// It ran CMake. `configure` is `None` if it found the build folder already configured.
    Cmake {
        configure: Option<Call>,
        goal: Goal,
        extension_count: usize,
    },
    /// It would compile extensions with setuptools. `last_words` are the end of what it printed.
    Extensions {
        file: BuildFile,
        progress: Progress,
        last_words: Fault,
    },
    Failure(Fault),
    /// It finished without compiling anything.
    End,
}

pub struct Driver {
    command: Command,
    environment: Overlay,
    calls: Utf8PathBuf,
    /// The driver's `TMPDIR`. pip unpacks and builds there, so it counts as a part of the project.
    temporary: Utf8PathBuf,
    /// The user's own command.
    pub pasted: String,
    name: String,
}

impl Driver {
    pub fn new(workspace: &Workspace, build: &Build, launch: &Launch) -> Known<Self> {
        let (stand_ins, temporary) =
            (workspace.mirror.unowned("stand-ins"), workspace.mirror.unowned("TMPDIR"));
        let [calls, cache, installed] = ["calls", "cache", "installed"].map(|name| workspace.own_file(name));
        write_stand_ins(workspace, &stand_ins)
            .and_then(|()| {
                [&calls, &temporary, &installed].into_iter().try_for_each(|folder| tree::make_folder(folder))
            })
            .map_err(|error| Unknown(format!("cannot write to TMPDIR: {error}")))?;
        let before = |name: &str, first: &Utf8Path| {
            [first.to_string()]
                .into_iter()
                .chain(workspace.variable(name).filter(|old| !old.is_empty()))
                .join(":")
        };
        let own = [
            ("PATH", before("PATH", &stand_ins.join("bin"))),
            // `setup.py develop` installs only into a folder that Python searches.
            ("PYTHONPATH", format!("{}:{installed}", before("PYTHONPATH", &stand_ins))),
            ("BUILDPROBE_CALLS", calls.to_string()),
            ("TMPDIR", temporary.to_string()),
            // A cached wheel would hide the build, and the user's caches may not be written.
            ("PIP_CACHE_DIR", cache.to_string()),
            ("UV_CACHE_DIR", temporary.join("uv").into()),
            ("PIP_DISABLE_PIP_VERSION_CHECK", "1".into()),
        ];
        // pip names the cause of a failed download only when it tries again.
        let offline = [("PIP_RETRIES", "1".into()), ("UV_HTTP_RETRIES", "0".into())];
        let own =
            own.into_iter().chain(offline.into_iter().filter(|_| workspace.sandbox.confinement.network));
        let given = launch.variables.clone().into_iter();
        let words = launch::without_installing(build, launch, &installed);
        let words = words.iter().map(|word| workspace.mirror.redirect(word)).collect();
        Ok(Self {
            command: Command { folder: workspace.mirror.path(&launch.folder), words },
            environment: given.chain(own.map(|(name, value)| (name.into(), Some(value)))).collect(),
            calls,
            temporary,
            pasted: workspace.pasted(&launch.words()),
            name: build.driver.name.clone(),
        })
    }

    fn run_with(&self, workspace: &Workspace, environment: &Overlay) -> Known<Outcome> {
        let outcome = workspace.configure(&self.command, environment, configure::time_limit());
        outcome.or_else(|error| match error.kind() {
            io::ErrorKind::NotFound => Ok(self.command.not_found()),
            _ => Err(Unknown(format!("{} was stopped: {error}", self.name))),
        })
    }

    /// Afterwards the workspace has the folders and the environment that the driver gave the build.
    pub fn run(&self, workspace: &mut Workspace, build: &Build) -> Known<Reached> {
        progress::stage(format!("running {}", self.name));
        let outcome = self.run_with(workspace, &self.environment)?;
        let Calls { mut configures, build: built, extensions } = Calls::read(&self.calls);
        if let Some(call) = built {
            let (folder, goal) = call.built();
            let is_dependency = build.checkout.is_present && folder.starts_with(self.temporary.join("uv"));
            if is_dependency || !tree::is_file(&folder.join("CMakeCache.txt")) {
                let tool = program_name(&call.command.words[0]);
                return Err(Unknown(format!(
                    "{} was stopped where it runs {tool} in {folder}, which is not the project's CMake build",
                    self.name
                )));
            }
            let configure = configures.into_iter().rfind(|call| call.configured_folder() == folder);
            enter(workspace, folder, configure.as_ref().unwrap_or(&call));
            return Ok(Reached::Cmake { configure, goal, extension_count: call.extension_count() });
        }
        if let Some(Extensions { steps, progress, environment }) = extensions {
            steps.iter().for_each(|step| tree::remove_file(&step.output));
            workspace.adopt(environment);
            return Ok(Reached::Extensions {
                file: recorded::parse(&steps),
                progress,
                last_words: self.last_words(&outcome.output),
            });
        }
        // With `--cmake-only`, a driver ends after a configure that passed.
        match configures.pop().filter(|call| call.outcome().succeeded == outcome.succeeded) {
            Some(call) => {
                if !outcome.succeeded {
                    tree::remove(&self.temporary);
                    tree::rename(&call.record.join("temporary"), &self.temporary);
                }
                enter(workspace, call.configured_folder(), &call);
                Ok(Reached::Cmake { configure: Some(call), goal: Goal::default(), extension_count: 0 })
            }
            None if outcome.succeeded => Ok(Reached::End),
            None => self.failure(workspace, build, &outcome.output).map(Reached::Failure),
        }
    }

    /// Many projects fall back on other flags, or on pure Python, when a step fails. `failing` names the source of
    /// each such compile and the output of each such link.
    pub fn goes_on_without(&self, workspace: &Workspace, outputs: &[Utf8PathBuf], failing: &[&str]) -> bool {
        progress::stage(format!("running {} with the failure", self.name));
        outputs
            .iter()
            .filter(|output| workspace.sandbox.holds(output))
            .for_each(|output| tree::remove_file(output));
        let mut environment = self.environment.clone();
        environment.insert("BUILDPROBE_FAILING".into(), Some(failing.join("\n")));
        self.run_with(workspace, &environment).is_ok_and(|outcome| outcome.succeeded)
    }

    /// It is unknown if the sandbox is to blame.
    fn failure(&self, workspace: &Workspace, build: &Build, output: &str) -> Known<Fault> {
        if let Some(Unknown(hindrance)) = workspace.hindrance(output) {
            let isolates = hindrance == NEEDS_NETWORK && build.project.is_isolated() != Some(false);
            let hint = if isolates { "; --no-build-isolation may do without" } else { "" };
            return Err(Unknown(format!("{} stopped, and {hindrance}{hint}", self.name)));
        }
        Ok(self.last_words(output))
    }

    fn last_words(&self, output: &str) -> Fault {
        const MOST_LINES: usize = 8;
        // pip and uv add words of their own after those of the project.
        let own = ["[end of output]", "hint: This usually"]
            .iter()
            .filter_map(|mark| output.split_once(mark))
            .next();
        let lines = own.map_or(output, |(own, _)| own).lines().map(str::trim).filter(|line| !line.is_empty());
        let lines = lines.tail(MOST_LINES).collect_vec();
        let is_error =
            |line: &&&str| line.to_lowercase().contains("error") && !line.contains("subprocess-exited");
        let subject = lines.iter().rfind(is_error).or(lines.last()).copied().unwrap_or_default();
        let fault = Fault::new(FaultKind::Driver, subject, &self.name);
        Fault { command: Some(self.pasted.clone()), ..fault }
            .because([Evidence::quotation("it says", &lines.join("\n"))])
    }
}

fn enter(workspace: &mut Workspace, build: Utf8PathBuf, call: &Call) {
    if let Some(source) = read_cache(&build).get("CMAKE_HOME_DIRECTORY") {
        workspace.source = source.value.clone().into();
    }
    workspace.build = build;
    workspace.adopt(call.environment());
}

/// A tool that is not installed gets no stand-in, since a driver goes by which ones it finds.
fn write_stand_ins(workspace: &Workspace, folder: &Utf8Path) -> io::Result<()> {
    for name in ["stand-in.sh", "sitecustomize.py"] {
        tree::write(&folder.join(name), catalog::embedded(&format!("driver/{name}")))?;
    }
    let (path, script) = (workspace.variable("PATH").unwrap_or_default(), folder.join("stand-in.sh"));
    for name in TOOLS {
        let mut copies = path.split(':').map(|entry| Utf8Path::new(entry).join(name));
        if let Some(tool) = copies.find(|copy| copy.is_absolute() && tree::is_file(copy)) {
            let words = [script.as_str(), tool.as_str()].map(shell_word).join(" ");
            tree::write_script(
                &folder.join("bin").join(name),
                &format!("#!/bin/sh\nexec /bin/sh {words} \"$@\"\n"),
            )?;
        }
    }
    Ok(())
}
