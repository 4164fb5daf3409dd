//! Where the real tools run: the scratch copy, with the user's environment.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::calls::Environment;
use super::command::Command;
use super::mirror::{Mirror, Originals};
use crate::base::{Known, Origin, Os, Overlay, Unknown, shell_word};
use crate::host::sandbox::Sandbox;
use crate::host::{self, tree};
use crate::machine::Outcome;
use crate::model::{Build, DriverKind, Variable};
use crate::syntax::diagnostics::{is_about_network, is_about_permission};

pub const NEEDS_NETWORK: &str = "it needs the network, which only --online allows";
pub const WRITES_OUTSIDE: &str =
    "it writes outside the checkout and the build folder, which a deep check does not allow";
/// The output of a compile that is shown to the user.
pub const NOWHERE: &str = if cfg!(windows) { "NUL" } else { "/dev/null" };
pub const OUT_OF_TIME: &str = "the budget ran out";

pub struct Workspace {
    pub mirror: Mirror,
    /// The copies of the folder of the top `CMakeLists.txt`, and of the build folder.
    pub source: Utf8PathBuf,
    pub build: Utf8PathBuf,
    pub os: Os,
    /// What the build command sets. CMake itself adds what a preset sets.
    configure_environment: Overlay,
    build_environment: Overlay,
    /// The inherited variables that name the checkout or the build folder, pointed at the copies.
    redirected: Overlay,
    /// What a driver has added to all of those for the build.
    adopted: Overlay,
    next_name: AtomicUsize,
    pub sandbox: Sandbox,
}

/// The time that a stage has. Work that has started in it may take as long again.
#[derive(Clone, Copy)]
pub struct Deadline {
    start: Instant,
    budget: Duration,
}

impl Deadline {
    pub fn after(budget: Duration) -> Self {
        Self { start: Instant::now(), budget }
    }

    pub fn has_passed(self) -> bool {
        self.start.elapsed() >= self.budget || host::interrupt::is_pending()
    }

    pub fn time_to_finish(self) -> Duration {
        (2 * self.budget).saturating_sub(self.start.elapsed())
    }
}

impl Workspace {
    pub fn new(build: &Build, is_online: bool) -> io::Result<Self> {
        let sandbox = Sandbox::new(is_online)?;
        let mirror = Mirror::new(&sandbox.folder, originals(build));
        mirror.fill(&sandbox)?;
        tree::make_folder(&sandbox.folder.join("tmp"))?;
        let environment = |is_wanted: fn(&Variable) -> bool| {
            let wanted = build.request.environment.iter().filter(|(_, variable)| is_wanted(variable));
            wanted.map(|(name, variable)| (name.clone(), variable.value.clone())).collect()
        };
        Ok(Self {
            source: mirror.path(&mirror.originals.source),
            build: mirror.path(&mirror.originals.build),
            os: Os::named(std::env::consts::OS),
            configure_environment: environment(|variable| variable.set_in.is_none()),
            build_environment: environment(|variable| {
                !matches!(variable.set_in.as_deref(), Some(Origin::File { preset: None, .. }))
            }),
            redirected: host::variables()
                .filter(|(_, value)| mirror.redirect(value) != *value)
                .map(|(name, value)| (name, Some(mirror.redirect(&value))))
                .collect(),
            adopted: Overlay::new(),
            next_name: AtomicUsize::new(0),
            mirror,
            sandbox,
        })
    }

    /// A new path in the scratch folder, outside the copies.
    pub fn own_file(&self, name: &str) -> Utf8PathBuf {
        let number = self.next_name.fetch_add(1, Ordering::Relaxed);
        self.sandbox.folder.join(format!("tmp/{number}-{name}"))
    }

    /// An environment variable as the build's commands see it.
    pub fn variable(&self, name: &str) -> Option<String> {
        let value = self
            .adopted
            .get(name)
            .or(self.build_environment.get(name))
            .cloned()
            .unwrap_or_else(|| host::variable(name));
        value.map(|value| self.mirror.redirect(&value))
    }

    /// From now on, commands get the whole environment that a driver gave its tools.
    pub fn adopt(&mut self, mut environment: Environment) {
        environment.retain(|name, _| !["PWD", "BUILDPROBE_CALLS"].contains(&name.as_str()));
        let inherited = host::variables().map(|(name, _)| name).chain(self.build_environment.keys().cloned());
        let unset = inherited.filter(|name| name != "PWD").map(|name| (name, None));
        self.adopted =
            unset.chain(environment.into_iter().map(|(name, value)| (name, Some(value)))).collect();
    }

    /// Runs a command that comes before the build, with `more` variables.
    pub fn configure(&self, command: &Command, more: &Overlay, time: Duration) -> io::Result<Outcome> {
        self.run_with(command, &self.configure_environment, more, time)
    }

    /// It is unknown if the sandbox or a limit is to blame for a failure.
    pub fn run(&self, command: &Command, deadline: Deadline) -> Known<Outcome> {
        match self.run_with(command, &self.build_environment, &Overlay::new(), deadline.time_to_finish()) {
            Ok(outcome) if outcome.succeeded => Ok(outcome),
            Ok(outcome) => self.hindrance(&outcome.output).map_or(Ok(outcome), Err),
            Err(error) if error.kind() == ErrorKind::TimedOut => Err(Unknown(OUT_OF_TIME.into())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(command.not_found()),
            Err(error) => Err(Unknown(error.to_string())),
        }
    }

    /// Why a failure with this output says nothing about the real build.
    pub fn hindrance(&self, output: &str) -> Option<Unknown> {
        let confinement = self.sandbox.confinement;
        let reason = if confinement.network && is_about_network(output) {
            NEEDS_NETWORK
        } else if confinement.writes && is_about_permission(output) {
            WRITES_OUTSIDE
        } else if output.contains("No space left on device") {
            "the disk that holds TMPDIR is full"
        } else if output.contains("Killed signal terminated program") {
            "the compiler was killed, perhaps for lack of memory"
        } else {
            return None;
        };
        Some(Unknown(reason.into()))
    }

    fn run_with(
        &self,
        command: &Command,
        given: &Overlay,
        more: &Overlay,
        time: Duration,
    ) -> io::Result<Outcome> {
        let temporary = self.sandbox.folder.join("tmp").as_str().replace('/', std::path::MAIN_SEPARATOR_STR);
        let own = [
            ("TMPDIR", &*temporary),
            ("TMP", &temporary),
            ("TEMP", &temporary),
            ("PWD", command.folder.as_str()),
        ];
        // Neither Python nor git may write beside the files that they only read.
        let own = own.into_iter().chain([("PYTHONDONTWRITEBYTECODE", "1"), ("GIT_OPTIONAL_LOCKS", "0")]);
        let redirected = |(name, value): (&String, &Option<String>)| {
            (name.clone(), value.as_ref().map(|value| self.mirror.redirect(value)))
        };
        let mut environment: Overlay =
            self.redirected.clone().into_iter().chain(given.iter().map(redirected)).collect();
        environment.extend(own.map(|(name, value)| (name.into(), Some(value.into()))));
        environment.extend(self.adopted.iter().chain(more).map(redirected));
        let finished = self.sandbox.run(&command.words, &command.folder, &environment, time)?;
        let output = anstream::adapter::strip_str(&finished.output).to_string();
        let succeeded = finished.status.success();
        let output = if output.is_empty() && !succeeded { finished.status.to_string() } else { output };
        Ok(Outcome { succeeded, output, ran: false })
    }

    /// As it is typed into a shell, with the variables that the build command sets.
    pub fn pasted(&self, words: &[String]) -> String {
        let set = self.build_environment.iter().filter(|_| self.os != Os::Windows);
        let set = set.filter_map(|(name, value)| Some(format!("{name}={}", shell_word(value.as_ref()?))));
        set.chain(words.iter().map(|word| self.os.quoted(&self.mirror.restore(word)))).join(" ")
    }

    /// The same, for a command that needs its folder.
    pub fn pasted_in_folder(&self, command: &Command) -> String {
        let folder = self.os.quoted(&self.mirror.restore(command.folder.as_str()));
        format!("cd {folder} && {}", self.pasted(&command.words))
    }

    /// A path for a message: relative, if it is in the checkout or the build folder.
    pub fn short(&self, path: &Utf8Path) -> String {
        let checkout = self.mirror.path(&self.mirror.originals.checkout);
        path.strip_prefix(checkout).or(path.strip_prefix(&self.build)).unwrap_or(path).to_string()
    }
}

fn originals(build: &Build) -> Originals {
    const MOST_LEVELS: usize = 2;
    let (source, folders) = (build.project.cmake_source(), &build.request.folders);
    let unused = |folder: &Utf8Path| {
        let mut names = (0..).map(|count| folder.join("_".repeat(count) + "build"));
        names.find(|path| !tree::exists(path)).unwrap_or_default()
    };
    let (current, has_driver) = (folders.current.clone(), build.driver.kind != DriverKind::Cmake);
    if !build.checkout.is_present {
        // pip will download the source, so there is nothing to copy.
        let [checkout, source, build] = [(); 3].map(|()| unused(&current));
        return Originals { checkout, source, build, current, keeps_cache: false, has_driver };
    }
    // Some projects keep their top `CMakeLists.txt` in a folder such as `cmake`. A home folder is no checkout.
    let home = host::variable("HOME").unwrap_or_default();
    let above = source.ancestors().take(MOST_LEVELS + 1).take_while(|folder| *folder != home);
    let repository = above.into_iter().find(|folder| tree::exists(&folder.join(".git"))).map(Into::into);
    let named = build.project.source();
    let checkout = repository.filter(|folder: &Utf8PathBuf| named.starts_with(folder)).unwrap_or(named);
    let given = build.project.build_folder().map(|path| crate::base::tidy(&folders.started_in.join(path)));
    let folder = given.unwrap_or_else(|| unused(&source));
    let request = &build.request.build_folder;
    let keeps_cache = !request.fresh && !request.removed.iter().any(|removed| folder.starts_with(removed));
    Originals { checkout, source, build: folder, current, keeps_cache, has_driver }
}
