//! Runs a compiler on a small program in a temporary folder.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache;
use super::cache::dependencies::Account;
use super::cache::{Witnesses, dependencies};
use super::identity::inquiry;
use crate::base::error::{Known, Unknown};
use crate::base::language::Language;
use crate::base::setting::Overlay;
use crate::host;
use crate::host::files::Scratch;
use crate::host::{files, process};
use crate::knowledge::catalog;
use crate::knowledge::catalog::isa;
use crate::machine::Identity;
use crate::machine::dialect::{Dialect, is_library_file};
use crate::machine::trial::{Goal, Outcome, Program, SOURCES, Trial, complaint};

/// The first error may follow many lines of "included from".
const MAX_OUTPUT: usize = 8000;

pub fn attempt(trial: &Trial) -> Known<Outcome> {
    cache::remembered(trial, |may_keep| {
        let (bench, mut sources) = (Bench::new(&trial.environment)?, vec![SOURCES[trial.language as usize]]);
        match &trial.program {
            Program::Probe(name) => bench.write(sources[0], isa::named(name).map_err(Unknown)?.program())?,
            Program::Text(text) => bench.write(sources[0], text)?,
        }
        if trial.goal == Goal::Run && matches!(trial.program, Program::Probe(_)) {
            bench.write("run.c", catalog::embedded("run.c"))?;
            sources.push("run.c");
        }
        let words = Dialect::of(&trial.command).command(&trial.command, &sources, trial.goal);
        // What a program loads, and what a library needs in turn, no compiler reports.
        let may_keep = may_keep && trial.goal < Goal::Run && !words.iter().any(|word| names_library(word));
        let (mut outcome, witnesses) = bench.compile(&trial.command, &words, trial.language, may_keep)?;
        if trial.goal == Goal::Run && outcome.succeeded {
            let program = bench.scratch.path("probe.exe");
            let run = bench.run(&[program.to_string()], &[])?;
            // The loader names the program by its path, which is new each time.
            outcome = Outcome { ran: true, output: run.output.replace(program.as_str(), "probe.exe"), ..run };
        }
        outcome.output = outcome.output.chars().take(MAX_OUTPUT).collect();
        Ok((outcome, witnesses))
    })
}

/// Other than a part of the C library. A linker script counts.
fn names_library(word: &str) -> bool {
    let is_foreign = |name: &str| !["m", "dl", "rt", "pthread"].contains(&name);
    let names = |part: &str| part.starts_with("-T") || part.strip_prefix("-l").is_some_and(is_foreign);
    is_library_file(word) || word.split(',').any(names)
}

pub fn identify(
    command: &[String],
    language: Language,
    environment: &Overlay,
) -> Known<Result<Identity, String>> {
    cache::remembered(&("identity", command, language, environment), |may_keep| {
        let (dialect, source, bench) =
            (Dialect::of(command), SOURCES[language as usize], Bench::new(environment)?);
        let (text, flags) = inquiry(dialect);
        bench.write(source, &text)?;
        let words = joined(command, &[flags[0], flags[1], source]);
        let (Outcome { succeeded, output, .. }, witnesses) =
            bench.compile(command, &words, language, may_keep)?;
        Ok((
            if succeeded {
                Ok(super::identity::from_macros(&output, dialect))
            } else {
                Err(complaint(&output))
            },
            witnesses,
        ))
    })
}

pub fn own_file(command: &[String], name: &str, environment: &Overlay) -> Known<Option<String>> {
    let outcome = Bench::new(environment)?.run(command, &[&format!("-print-file-name={name}")])?;
    // For a file that it lacks, it prints the bare name.
    Ok(outcome.output.lines().last().filter(|path| outcome.succeeded && *path != name).map(Into::into))
}

/// In an empty folder, since Python imports from the script's.
pub fn interpreter(program: &Utf8Path, environment: &Overlay) -> Known<serde_json::Value> {
    let bench = Bench::new(environment)?;
    bench.write("probe.py", catalog::embedded("python.py"))?;
    let outcome = bench.run(&[program.to_string()], &["-B", "probe.py"])?;
    let answer =
        outcome.output.lines().find_map(|line| serde_json::from_str(line.strip_prefix("buildprobe:")?).ok());
    answer
        .ok_or_else(|| Unknown(format!("cannot ask {program} about itself: {}", complaint(&outcome.output))))
}

fn joined(command: &[String], arguments: &[&str]) -> Vec<String> {
    command.iter().cloned().chain(arguments.iter().map(ToString::to_string)).collect()
}

struct Bench {
    scratch: Scratch,
    environment: Overlay,
}

impl Bench {
    fn new(environment: &Overlay) -> Known<Self> {
        let (scratch, mut environment) = (Scratch::new().map_err(no_scratch)?, environment.clone());
        // A compiler that is killed cannot remove its own temporary files.
        let folder =
            scratch.path("").as_str().trim_end_matches('/').replace('/', std::path::MAIN_SEPARATOR_STR);
        environment.extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name.into(), Some(folder.clone()))));
        Ok(Self { scratch, environment })
    }

    fn write(&self, name: &str, text: &str) -> Known<()> {
        self.scratch.write(name, text).map_err(no_scratch)
    }

    /// Runs `words`, which extend `command`. Only a success has witnesses: a failure may be the
    /// environment's, and nothing says which absent file it missed.
    fn compile(
        &self,
        command: &[String],
        words: &[String],
        language: Language,
        may_keep: bool,
    ) -> Known<(Outcome, Option<Witnesses>)> {
        // On Windows a compiler's account of its paths is not read.
        let is_accountable = cfg!(unix) && Dialect::of(command) == Dialect::Gnu && language != Language::Hip;
        // nvcc's `native` depends on the GPU.
        let hides = |word: &String| {
            ["-M", "@", "--options-file", "-optf"].iter().any(|start| word.starts_with(start))
                || language == Language::Cuda && word.contains("native")
        };
        let may_keep = may_keep
            && is_accountable
            && !command.iter().any(hides)
            && !dependencies::is_launcher(command[0].as_str().into());
        if may_keep {
            let outcome = self.run(words, &["-MD", "-MF", "probe.d"])?;
            // Unless it is one of the few that lack those flags.
            if !outcome.output.lines().any(|line| line.contains("option") && line.contains("MD")) {
                let account = outcome.succeeded.then(|| self.account(command, words, language)).flatten();
                let witnesses =
                    account.and_then(|account| account.witnesses(&self.environment, &self.scratch.path("")));
                return Ok((outcome, witnesses));
            }
        }
        Ok((self.run(words, &[])?, None))
    }

    fn account(&self, command: &[String], words: &[String], language: Language) -> Option<Account> {
        let said = |command: &[String], arguments: &[&str]| {
            self.run(command, arguments)
                .ok()
                .filter(|outcome| outcome.succeeded)
                .map(|outcome| outcome.output)
        };
        let is_dry = words.iter().any(|word| word == "--dryrun");
        let dependencies = files::read(&self.scratch.path("probe.d")).ok().or(is_dry.then(Vec::new))?;
        let mut account = Account {
            drivers: vec![command[0].as_str().into()],
            program: files::read(&self.scratch.path(SOURCES[language as usize])).ok()?,
            dependencies: String::from_utf8(dependencies).ok()?,
            ..Account::default()
        };
        let (mut host, mut source) = (command.to_vec(), SOURCES[language as usize]);
        if language == Language::Cuda {
            account.plan = said(words, if is_dry { &[] } else { &["--dryrun"] })?;
            let step =
                dependencies::steps(&account.plan).find(|words| words.iter().any(|word| word == "-E"))?;
            account.drivers.push(self.host_of(&account.plan, &step[0])?);
            (host, source) = (vec![account.drivers[1].to_string()], SOURCES[Language::Cxx as usize]);
        }
        self.write(source, "").ok()?;
        account.plan += &match language {
            Language::Cuda => said(&host, &["-###", "-c", source])?,
            _ => said(words, &["-###"])?,
        };
        account.search = said(&host, &["-w", "-E", "-v", source])?;
        Some(account)
    }

    /// nvcc looks for its host compiler in a `PATH` of its own, which it prints.
    fn host_of(&self, plan: &str, name: &str) -> Option<Utf8PathBuf> {
        let own = plan.lines().rev().find_map(|line| line.strip_prefix("#$ PATH=")).map(String::from);
        let folders = own.or(self.environment.get("PATH").cloned().unwrap_or(host::variable("PATH")))?;
        folders.split(':').map(|folder| Utf8Path::new(folder).join(name)).find(|path| files::exists(path))
    }

    fn run(&self, command: &[String], arguments: &[&str]) -> Known<Outcome> {
        let undecided =
            |cause: &dyn std::fmt::Display| Unknown(format!("cannot try {}: {cause}", command[0]));
        match process::run(&joined(command, arguments), &self.scratch.path(""), &self.environment) {
            Ok(finished) if finished.output.contains("No space left on device") => {
                Err(undecided(&"the disk is full"))
            }
            Ok(process::Finished { status, output }) => {
                let output = if output.is_empty() && !status.success() { status.to_string() } else { output };
                Ok(Outcome { succeeded: status.success(), output, ran: false })
            }
            // A compiler that cannot be started fails the real build too.
            Err(error) if cannot_start(&error) => {
                Ok(Outcome { succeeded: false, output: format!("it cannot be started: {error}"), ran: false })
            }
            Err(error) => Err(undecided(&error)),
        }
    }
}

fn cannot_start(error: &io::Error) -> bool {
    // A program for another machine: ENOEXEC, or Windows's ERROR_BAD_EXE_FORMAT.
    error.raw_os_error() == Some(if cfg!(windows) { 193 } else { 8 })
        || matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied)
}

fn no_scratch(error: io::Error) -> Unknown {
    Unknown(format!("cannot write a temporary file: {error}"))
}
