//! Answers questions about the machine that buildprobe runs on.

mod batch;
pub mod cache;
pub mod cpu;
pub mod elf;
mod gpu;
mod identity;
mod macho;
mod pe;
mod resources;
mod runner;
mod tools;

use std::collections::BTreeSet;

use camino::Utf8Path;
use serde_json::Value;

use crate::base::error::{Known, Unknown};
use crate::base::pattern::{matches, matching};
use crate::base::platform::Os;
use crate::base::text::decode;
use crate::host;
use crate::host::files;
use crate::machine::snapshot::digest;
use crate::machine::trial::Trial;
use crate::machine::{Oracle, Question, value};

pub struct ThisMachine;

impl Oracle for ThisMachine {
    fn answer(&self, question: &Question) -> Known<Value> {
        let os = Os::named(std::env::consts::OS);
        let text = |path| Known::Ok(decode(&files::read(path).map_err(|error| unreadable(path, error))?));
        let stalled = |error: std::io::Error| Unknown(error.to_string());
        match question {
            Question::Os => value(os),
            Question::Cpu => value(cpu::this_cpu()?),
            Question::Gpus => value(gpu::these_gpus()?),
            Question::Resources => value(resources::these_resources()),
            Question::FreeSpace { path } => {
                value(files::free_space(path).map_err(|error| unreadable(path, error))?)
            }
            Question::Variable { name } => value(host::variable(name)),
            Question::VariableDigests => {
                value(BTreeSet::from_iter(host::variables().map(|(name, _)| digest(&name))))
            }
            Question::VariableNames { prefix } => {
                let names = host::variables().map(|(name, _)| name);
                value(BTreeSet::from_iter(names.filter(|name| name.to_uppercase().starts_with(prefix))))
            }
            Question::Entry { path } => value(files::entry(path).map_err(stalled)?),
            Question::Names { folder, pattern } => {
                value(matching(files::names(folder).map_err(stalled)?, pattern, os)?)
            }
            Question::Folders { folder } => {
                value(matching(files::folders(folder).map_err(stalled)?, "[!.]*", os)?)
            }
            Question::Text { path } => value(text(path)?),
            Question::Matches { path, pattern } => {
                value(matches(&text(path)?.unwrap_or_else(|lossy| lossy), pattern)?)
            }
            Question::Library { path } => value(elf::library(path)?),
            Question::MissingSymbols { consumer, soname, provider } => {
                let witnesses = Some([consumer.clone(), provider.clone()].into());
                let work = |_| Ok((elf::missing_symbols(consumer, soname, provider)?, witnesses));
                value(crate::live::cache::remembered(question, work)?)
            }
            Question::DllOf { path } => value(pe::dll_of(path)?),
            Question::DllVersion { path } => value(pe::version(path)?),
            Question::Architectures { path } => value(macho::architectures(path)?),
            Question::VisualStudios => value(tools::visual_studios()?),
            Question::Banner { program } => value(tools::banner(program)?),
            Question::Tags { checkout } => value(tools::git(checkout, &["tag", "--points-at", "HEAD"])?),
            Question::MovedSubmodules { checkout } => value(tools::moved_submodules(checkout)?),
            Question::Python { program, environment } => runner::interpreter(program, environment),
            Question::OwnFile { command, name, environment } => {
                value(runner::own_file(command, name, environment)?)
            }
            Question::Identity { command, language, environment } => {
                value(runner::identify(command, *language, environment)?)
            }
            Question::Trial(trial) => value(runner::attempt(trial)?),
        }
    }

    fn cleared(&self, trials: &[Trial]) -> Vec<Trial> {
        batch::cleared(trials)
    }
}

fn unreadable(path: &Utf8Path, error: impl std::fmt::Display) -> Unknown {
    Unknown(format!("cannot read {path}: {error}"))
}
