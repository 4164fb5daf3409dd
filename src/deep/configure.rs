//! Runs the user's own CMake with the user's own arguments, and reads why it refuses.

use std::time::Duration;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::command::Command;
use super::origins::{Origins, read_cache};
use super::workspace::{NEEDS_NETWORK, WRITES_OUTSIDE, Workspace};
use super::{leads, packages};
use crate::base::{Evidence, Known, Origin, Overlay, Severity, Unknown, Version, program_name, tidy};
use crate::host::{self, progress, tree};
use crate::machine::Outcome;
use crate::model::{Build, Fault, FaultKind};
use crate::syntax::cmake::arguments::Step;
use crate::syntax::cmake::trace::Entry;
use crate::syntax::command::Tool;
use crate::syntax::diagnostics::cmake::{Message, messages};
use crate::syntax::diagnostics::{captured, fixed, is_about_network};

pub fn time_limit() -> Duration {
    host::chosen_time_limit().unwrap_or(Duration::from_secs(600))
}

pub struct Configure<'a> {
    pub workspace: &'a Workspace,
    pub version: Version,
    command: Command,
    /// The user's command that fails if the configure does.
    pasted: String,
    started_from_cache: bool,
}

impl<'a> Configure<'a> {
    pub fn new(workspace: &'a Workspace, build: &Build, cmake: Utf8PathBuf, version: Version) -> Self {
        let folders = ["-S", workspace.source.as_str(), "-B", workspace.build.as_str()].map(String::from);
        let arguments = arguments(build).into_iter().map(|word| workspace.mirror.redirect(&word));
        let words = [cmake.into_string()].into_iter().chain(folders).chain(arguments).collect_vec();
        Self {
            workspace,
            version,
            pasted: workspace.pasted(&words),
            command: Command { folder: workspace.mirror.path(&workspace.mirror.originals.current), words },
            started_from_cache: tree::exists(&workspace.build.join("CMakeCache.txt")),
        }
    }

    /// `command` is the one that the driver ran. With none, the build folder's own CMake configures it again.
    pub fn of_driver(
        workspace: &'a Workspace,
        build: &Build,
        command: Option<Command>,
        pasted: String,
    ) -> Known<Self> {
        let command = command.unwrap_or_else(|| {
            let cmake = read_cache(&workspace.build).swap_remove("CMAKE_COMMAND");
            let words = vec![cmake.map_or("cmake".into(), |entry| entry.value), ".".into()];
            Command { folder: workspace.build.clone(), words }
        });
        let ask = Command { words: vec![command.words[0].clone(), "--version".into()], ..command.clone() };
        let banner = workspace.configure(&ask, &Overlay::new(), time_limit()).map(|outcome| outcome.output);
        let version =
            Version::leading(banner.unwrap_or_default().split_once("version ").unwrap_or_default().1);
        let version = version.ok_or_else(|| Unknown(format!("{} gives no version", command.words[0])))?;
        let started_from_cache = build.cache.entries().is_ok_and(|entries| !entries.is_empty());
        Ok(Self { workspace, version, command, pasted, started_from_cache })
    }

    pub fn is_at_least(&self, minor: u64) -> bool {
        Version::new(vec![3, minor]).is_some_and(|least| self.version >= least)
    }

    /// A trace changes nothing of what the project does.
    pub fn traced(&self, trace: &Utf8PathBuf) -> Known<Outcome> {
        let flags =
            ["--trace-expand".into(), "--trace-format=json-v1".into(), format!("--trace-redirect={trace}")];
        self.run_with(if self.is_at_least(17) { &flags } else { &[] })
    }

    pub fn run_with(&self, more: &[String]) -> Known<Outcome> {
        let outcome = self.workspace.configure(&self.command.with(more), &Overlay::new(), time_limit());
        outcome.map_err(|error| Unknown(format!("the configure was stopped: {error}")))
    }

    /// The fault in a configure that failed. It is unknown if the sandbox is to blame.
    pub fn refusal(&self, output: &str, origins: &Origins) -> Known<Fault> {
        let errors =
            messages(output).into_iter().filter(|message| message.severity == Severity::Error).collect_vec();
        let text = || output.lines().tail(10).join("\n");
        let first = errors.first().cloned().unwrap_or_else(|| Message {
            severity: Severity::Error,
            location: None,
            text: text(),
        });
        let stack = first
            .location
            .as_ref()
            .map(|(file, line)| origins.stack_at(&self.path(file), *line))
            .unwrap_or_default();
        if let Some(hindrance) =
            self.workspace.hindrance(&first.text).filter(|_| !first.is_about_missing_package())
        {
            return Err(Unknown(format!("the configure stopped, and {}", hindrance.0)));
        }
        // A missing package is no consequence of a download that the project could do without.
        if !first.is_about_missing_package() && self.was_refused_download(output, origins, true) {
            return Err(Unknown(format!("the configure stopped, and {NEEDS_NETWORK}")));
        }
        if !first.is_about_missing_package() && self.tried_to_write_outside(origins) {
            return Err(Unknown(format!("the configure stopped, and {WRITES_OUTSIDE}")));
        }
        let said = first
            .location
            .as_ref()
            .map(|(file, line)| origins.line_evidence("stops at", &self.path(file), *line));
        let mut fault = Fault::new(FaultKind::Configure, &first.text, "CMake")
            .because(origins.location("stops at", &stack).or(said));
        const MOST_ERRORS: usize = 4;
        let texts = [&first].into_iter().chain(&errors).map(|error| &error.text).unique().take(MOST_ERRORS);
        fault.evidence.extend(texts.map(|text| Evidence::quotation("CMake says", text)));
        fault.command = Some(self.pasted.clone());
        let fault = with_options(fault, &first.text, &stack, origins);
        let is_package =
            first.is_about_missing_package() || stack.last().is_some_and(|last| last.name == "find_package");
        let fault = if is_package { packages::with_all_missing(self, origins, fault, &stack) } else { fault };
        Ok(self.with_stale_cache(fault, origins))
    }

    /// The fault, if the build tool itself knows no such target. `-n` makes Ninja and Make run nothing.
    pub fn unknown_target(&self, targets: &[String]) -> Option<Fault> {
        let start = [self.command.words[0].as_str(), "--build", self.workspace.build.as_str(), "--target"]
            .map(String::from);
        let words = [&start, targets, &["--".into(), "-n".into()]].concat();
        let outcome = self
            .workspace
            .configure(&Command { words, ..self.command.clone() }, &Overlay::new(), time_limit())
            .ok()?;
        let name =
            captured(fixed!(r"(?:unknown target|No rule to make target) [`'](.+?)'"), &outcome.output)?;
        let fault = Fault::new(FaultKind::Target, name, "")
            .because([Evidence::quotation("it says", outcome.output.trim())]);
        targets.iter().any(|target| target == name).then_some(fault)
    }

    /// CMake shows a file of the source folder by its relative path.
    fn path(&self, shown: &str) -> Utf8PathBuf {
        tidy(&self.workspace.source.join(shown))
    }

    /// A project may keep quiet about a download that fails, so the trace is searched too.
    pub fn was_refused_download(&self, output: &str, origins: &Origins, has_failed: bool) -> bool {
        if !self.workspace.sandbox.confinement.network {
            return false;
        }
        let is_remote = |word: &String| {
            ["http://", "https://", "ftp://", "git://", "ssh://"].iter().any(|start| word.starts_with(start))
        };
        let (mut lacks_download, mut last_program_fetches) = (false, false);
        origins.visit_trace(|stack| {
            if stack.text().contains("\"DOWNLOAD\"") || stack.is("execute_process") {
                let entry = stack.top();
                match (&*entry.name, &entry.arguments[..]) {
                    ("execute_process", words) => last_program_fetches = words.iter().any(is_remote),
                    // CMake does not download a file that is already there and has the expected hash.
                    ("file", [_, url, file, ..]) if is_remote(url) => {
                        lacks_download |= !tree::open(file.as_str().into())
                            .and_then(|file| file.metadata())
                            .is_ok_and(|file| file.len() > 0)
                    }
                    _ => {}
                }
            }
        });
        lacks_download || has_failed && last_program_fetches || is_about_network(output)
    }

    /// Whether a program that writes files was given a path outside the copy, and may have failed quietly.
    fn tried_to_write_outside(&self, origins: &Origins) -> bool {
        let (sandbox, mut has_tried) = (&self.workspace.sandbox, false);
        let writes = |word: &String| {
            ["mkdir", "make_directory", "touch", "cp", "copy", "ln", "create_symlink"]
                .contains(&&*program_name(word))
        };
        origins.visit_trace(|stack| {
            let words = if stack.is("execute_process") { stack.top().arguments } else { Vec::new() };
            let operands = words
                .iter()
                .skip_while(|word| !writes(word))
                .skip(1)
                .take_while(|word| word.chars().any(char::is_lowercase));
            has_tried |= operands
                .last()
                .is_some_and(|path| path.starts_with('/') && !path.starts_with(sandbox.folder.as_str()));
        });
        has_tried && sandbox.confinement.writes
    }

    /// If the same command passes with no cache, adds the entries that differ.
    fn with_stale_cache(&self, mut fault: Fault, origins: &Origins) -> Fault {
        const MOST_ENTRIES: usize = 5;
        if !self.started_from_cache {
            return fault;
        }
        progress::stage("configuring without the cache".into());
        tree::remove_file(&self.workspace.build.join("CMakeCache.txt"));
        tree::remove(&self.workspace.build.join("CMakeFiles"));
        if !self.run_with(&[]).is_ok_and(|outcome| outcome.succeeded) {
            return fault;
        }
        let (old, fresh) =
            (origins.build.cache.entries().unwrap_or_default(), read_cache(&self.workspace.build));
        let changed = old.iter().filter_map(|(name, old)| {
            let new = self.workspace.mirror.restore(&fresh.get(name)?.value);
            let evidence = old.evidence(name);
            (new != old.value).then(|| Evidence {
                text: format!("{}; with no cache it is {new}", evidence.text),
                ..evidence
            })
        });
        fault.evidence.extend(changed.take(MOST_ENTRIES));
        fault.advice.insert(
            0,
            "remove the build folder's CMakeCache.txt, or pass --fresh: without it, CMake passed".into(),
        );
        fault
    }
}

/// Adds the options that lead to a refusal, and those that its message names.
fn with_options(fault: Fault, message: &str, stack: &[Entry], origins: &Origins) -> Fault {
    let computes_names = |entry: &&Entry| {
        origins.conditions(entry).last().is_some_and(|words| words.iter().any(|word| word.contains("${")))
    };
    let computed = stack
        .last()
        .filter(computes_names)
        .map(|entry| origins.options_just_before(entry))
        .unwrap_or_default();
    let lead = |name: &str| leads::of_entry(origins, name, true);
    let fault = fault
        .because(computed.iter().map(|(name, setting)| setting.evidence(name)))
        .led_to_by(computed.iter().filter_map(|(name, _)| lead(name)));
    let words = message.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').unique();
    origins.explain(fault, &[stack.into()]).led_to_by(words.filter_map(lead))
}

/// A profile's `[set]`, the preset and the command's own options, and then the `-D` given to buildprobe.
fn arguments(build: &Build) -> Vec<String> {
    let (variables, command) = (&build.request.variables, &build.request.command);
    let own =
        if let Some(Tool::Cmake(arguments)) = &command.tool { arguments.clone() } else { Default::default() };
    let define = |(name, value): (&String, &String)| match variables.types.get(name) {
        _ if name == "CMAKE_GENERATOR" => format!("-G{value}"),
        Some(kind) => format!("-D{name}:{kind}={value}"),
        None => format!("-D{name}={value}"),
    };
    let stored = variables.stored.iter().filter(|(name, _)| !variables.defines.contains_key(*name));
    let is_in_command = |name: &str, value: &str| {
        own.steps
            .iter()
            .any(|step| matches!(step, Step::Define(define) if define.name == name && define.value == value))
    };
    let added = variables
        .defines
        .iter()
        .filter(|(name, set)| set.origin == Origin::CommandLine && !is_in_command(name, &set.value));
    let preset = command.preset.iter().map(|name| format!("--preset={name}"));
    let stored = stored.map(|(name, set)| define((name, &set.value)));
    stored
        .chain(preset)
        .chain(own.options.clone())
        .chain(added.map(|(name, set)| define((name, &set.value))))
        .collect()
}
