//! Answers questions about the machine that buildprobe runs on.

mod batch;
pub mod cache;
mod compiler;
mod cpu;
mod elf;
mod gpu;
mod identity;
mod macho;
mod outputs;
mod pe;
mod resources;
mod tools;
mod visual_studio;
mod workspace;

use std::fs::File;

use camino::Utf8Path;
use itertools::Itertools;
use object::ReadCache;

use crate::base::pattern::{matches, matching};
use crate::base::{Known, Os, Unknown, decode};
use crate::host::{self, files};
use crate::machine::{Answer, Ask, Oracle, Question, Trial, digest};

pub struct ThisMachine;

impl Oracle for ThisMachine {
    fn answer(&self, question: &Question) -> Known<Answer> {
        let os = Os::named(std::env::consts::OS);
        let text = |path| Known::Ok(decode(&files::read(path).map_err(|error| unreadable(path, error))?));
        let stalled = |error: std::io::Error| Unknown(error.to_string());
        let variables = || host::variables().map(|(name, _)| name).unique().sorted();
        match question {
            Question::Os(ask) => ask.answer(os),
            Question::Cpu(ask) => ask.answer(cpu::this_cpu()?),
            Question::Gpus(ask) => ask.answer(gpu::these_gpus()?),
            Question::GpuUuids(ask) => ask.answer(gpu::uuids()?),
            Question::LoaderCache(ask) => ask.answer(tools::loader_cache(ask)?),
            Question::CompatibleDrivers(ask) => ask.answer(elf::compatible_drivers(&ask.path)?),
            Question::GpuImages(ask) => ask.answer(compiler::gpu_images(ask)?),
            Question::LinkedProgram(ask) => ask.answer(compiler::linked_program(ask)?),
            Question::Resources(ask) => ask.answer(resources::these_resources()),
            Question::FreeSpace(ask) => {
                ask.answer(files::free_space(&ask.path).map_err(|error| unreadable(&ask.path, error))?)
            }
            Question::Variable(ask) => ask.answer(host::variable(&ask.name)),
            Question::VariableDigests(ask) => {
                ask.answer(variables().map(|name| digest(&name)).sorted().dedup().collect())
            }
            Question::VariableNames(ask) => {
                ask.answer(variables().filter(|name| name.to_uppercase().starts_with(&ask.prefix)).collect())
            }
            Question::VisualStudios(ask) => ask.answer(visual_studio::instances()?),
            Question::Entry(ask) => ask.answer(files::entry(&ask.path).map_err(stalled)?),
            Question::Names(ask) => {
                ask.answer(matching(files::names(&ask.folder).map_err(stalled)?, &ask.pattern, os)?)
            }
            Question::Folders(ask) => {
                ask.answer(matching(files::folders(&ask.folder).map_err(stalled)?, "[!.]*", os)?)
            }
            Question::Text(ask) => ask.answer(text(&ask.path)?),
            Question::Matches(ask) => ask.answer(cache::cached(ask, |_| {
                let found = matches(&text(&ask.path)?.unwrap_or_else(|lossy| lossy), &ask.pattern)?;
                Ok((found, Some([ask.path.clone()].into())))
            })?),
            Question::Library(ask) => ask.answer(elf::library(&ask.path)?),
            Question::MissingSymbols(ask) => ask.answer(cache::cached(ask, |_| {
                let missing = elf::missing_symbols(&ask.consumer, &ask.soname, &ask.provider)?;
                Ok((missing, Some([ask.consumer.clone(), ask.provider.clone()].into())))
            })?),
            Question::DllOf(ask) => ask.answer(pe::dll_of(&ask.path)?),
            Question::DllVersion(ask) => ask.answer(pe::version(&ask.path)?),
            Question::Architectures(ask) => ask.answer(macho::architectures(&ask.path)?),
            Question::Banner(ask) => ask.answer(tools::banner(ask)?),
            Question::StartFailure(ask) => ask.answer(tools::start_failure(ask)?),
            Question::PresetsFault(ask) => ask.answer(tools::presets_fault(ask)?),
            Question::CmakeVocabulary(ask) => ask.answer(tools::vocabulary(ask)?),
            Question::Tags(ask) => ask.answer(tools::git(&ask.checkout, &["tag", "--points-at", "HEAD"])?),
            Question::MovedSubmodules(ask) => ask.answer(tools::moved_submodules(&ask.checkout)?),
            Question::Identity(ask) => ask.answer(compiler::identify(ask)?),
            Question::OwnFile(ask) => ask.answer(compiler::own_file(ask)?),
            Question::Python(ask) => ask.answer(tools::interpreter(ask)?),
            Question::Trial(ask) => ask.answer(compiler::attempt(ask)?),
        }
    }

    fn batch_passed(&self, trials: &[Trial]) -> Vec<Trial> {
        batch::passed(trials)
    }
}

/// Parses a binary, reading only the parts that `parse` asks for.
fn read_binary<T>(path: &Utf8Path, parse: impl FnOnce(&ReadCache<File>) -> Result<T, String>) -> Known<T> {
    let parsed = files::with_file(path, |file| parse(&ReadCache::new(file)).map_err(std::io::Error::other));
    parsed.map_err(|error| unreadable(path, error))
}

fn unreadable(path: &Utf8Path, error: impl std::fmt::Display) -> Unknown {
    Unknown(format!("cannot read {path}: {error}"))
}
