//! Answers questions about the machine that buildprobe runs on.

mod cpu;
mod elf;

use std::sync::LazyLock;
use std::time::Duration;

use camino::Utf8Path;
use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::error::{Known, Unknown};
use crate::host::{self, files, process};
use crate::machine::{Match, Oracle, Question};
use crate::platform::Os;
use crate::probe::runner;
use crate::text::{decode, line_at};

static TIME_LIMIT: LazyLock<Duration> = LazyLock::new(|| {
    let seconds = host::variable("BUILDPROBE_TIMEOUT").and_then(|seconds| seconds.parse::<u32>().ok());
    Duration::from_secs(seconds.filter(|seconds| *seconds > 0).unwrap_or(30).into())
});

pub struct ThisMachine;

impl Oracle for ThisMachine {
    fn answer(&self, question: &Question) -> Known<Value> {
        match question {
            Question::Os => value(Os::named(std::env::consts::OS)),
            Question::Cpu => value(cpu::this_cpu()),
            Question::Variable { name } => value(host::variable(name)),
            Question::Entry { path } => value(files::entry(path)),
            Question::Names { folder, pattern } => value(matching(files::names(folder), pattern)?),
            Question::Matches { path, pattern } => {
                let bytes = files::read(path).map_err(|error| unreadable(path, error))?;
                value(matches(&decode(&bytes).unwrap_or_else(|lossy| lossy), pattern)?)
            }
            Question::Library { path } => value(elf::library(path)?),
            Question::MissingSymbols { consumer, soname, provider } => {
                value(elf::missing_symbols(consumer, soname, provider)?)
            }
            Question::Banner { program } => value(banner(program)?),
            Question::Tags { checkout } => value(tags(checkout)),
            Question::Identity { command, language } => {
                value(runner::identify(command, *language, *TIME_LIMIT)?)
            }
            Question::Trial(trial) => value(runner::attempt(trial, *TIME_LIMIT)?),
        }
    }
}

pub fn value(answer: impl Serialize) -> Known<Value> {
    serde_json::to_value(answer).map_err(|error| Unknown(error.to_string()))
}

pub fn matching(mut names: Vec<String>, pattern: &str) -> Known<Vec<String>> {
    let pattern = glob::Pattern::new(pattern).map_err(|error| Unknown(error.to_string()))?;
    names.retain(|name| pattern.matches(name));
    names.sort();
    Ok(names)
}

pub fn matches(text: &str, pattern: &str) -> Known<Vec<Match>> {
    const MOST: usize = 100;
    let pattern = Regex::new(pattern).map_err(|error| Unknown(error.to_string()))?;
    let found = pattern.captures_iter(text).take(MOST).map(|captures| Match {
        line: line_at(text, captures.get_match().start()),
        groups: captures
            .iter()
            .skip(1)
            .map(|group| group.map_or("", |group| group.as_str()).into())
            .collect(),
    });
    Ok(found.collect())
}

fn unreadable(path: &Utf8Path, error: impl std::fmt::Display) -> Unknown {
    Unknown(format!("cannot read {path}: {error}"))
}

fn banner(program: &Utf8Path) -> Known<String> {
    let failed = |cause: &dyn std::fmt::Display| Unknown(format!("`{program} --version` failed: {cause}"));
    let words = [program.to_string(), "--version".into()];
    let finished = process::run(&words, ".".into(), *TIME_LIMIT).map_err(|error| failed(&error))?;
    if !finished.status.success() {
        return Err(failed(&finished.output.lines().next().map_or(finished.status.to_string(), Into::into)));
    }
    Ok(finished.output.chars().take(2000).collect())
}

/// Without git the project cannot read its tags either.
fn tags(checkout: &Utf8Path) -> Vec<String> {
    let words = ["git", "tag", "--points-at", "HEAD"].map(String::from);
    let listing =
        process::run(&words, checkout, *TIME_LIMIT).ok().filter(|finished| finished.status.success());
    listing.iter().flat_map(|finished| finished.output.lines()).map(Into::into).collect()
}
