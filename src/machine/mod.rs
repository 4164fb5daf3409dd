//! The only way for the pure layers to learn about a machine. Each question is answered once.

mod answers;
mod dialect;
pub mod question;
mod secret;
mod snapshot;
mod trial;

pub use self::{dialect::*, snapshot::*, trial::*};

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};

pub use self::answers::{Family, Identity, Interpreter, Library, StudioInstance, Vocabulary};
pub use self::question::{Answer, Ask, Question};
pub use self::secret::Secrets;
use crate::base::pattern::Match;
use crate::base::{
    Arch, Cpu, Entry, EntryKind, Error, Gpus, Known, Os, Overlay, Resources, Result, Version, locked,
};

/// Where answers come from: this machine, a snapshot or a test's made-up world.
pub trait Oracle: Send + Sync {
    /// Replies through the question's own `Ask::answer`.
    fn answer(&self, question: &Question) -> Known<Answer>;

    /// The trials that succeed when compiled as a batch. Nothing is known about the others.
    fn batch_passed(&self, _trials: &[Trial]) -> Vec<Trial> {
        Vec::new()
    }
}

/// A thread that asks a question which another is answering waits on this, not on the whole table.
type Slot = Arc<OnceLock<Known<Answer>>>;

pub struct Machine {
    oracle: Box<dyn Oracle>,
    answers: Mutex<BTreeMap<Question, Slot>>,
    /// These two are asked so often that they have faster caches in front of `answers`.
    os: OnceLock<Known<Os>>,
    entries: Mutex<HashMap<String, Known<Option<Entry>>>>,
}

impl Machine {
    pub fn new(oracle: impl Oracle + 'static) -> Self {
        let oracle = Box::new(oracle);
        Self { oracle, answers: Mutex::default(), os: OnceLock::new(), entries: Mutex::default() }
    }

    fn slot(&self, question: Question) -> Slot {
        locked(&self.answers).entry(question).or_default().clone()
    }

    /// Uses `/` if either machine runs Windows, so that a question has the same key on both.
    fn portable(&self, path: &Utf8Path) -> Utf8PathBuf {
        let takes_both = cfg!(windows) || self.os() == Ok(Os::Windows);
        if takes_both { path.as_str().replace('\\', "/").into() } else { path.into() }
    }

    /// Ask about a path through the methods below, which spell it the same way on every system.
    pub fn ask<Q: Ask>(&self, question: Q) -> Known<Q::Answer> {
        let question = question.into();
        let slot = self.slot(question.clone());
        let answer = slot.get_or_init(|| self.oracle.answer(&question));
        answer.as_ref().map(Q::extract).cloned().map_err(Clone::clone)
    }

    /// Every answer so far, for a snapshot. Unknown ones are included, and secrets are left out.
    pub fn record(&self) -> Vec<Record> {
        let _ = self.ask(question::VariableDigests {});
        let answers = locked(&self.answers);
        let answered = answers.iter().filter_map(|(question, slot)| Some((question, slot.get()?)));
        let public = answered.filter(|(question, answer)| !secret::is_in(question, answer));
        public.map(|(question, answer)| Record::new(question, answer)).collect()
    }

    pub fn os(&self) -> Known<Os> {
        self.os.get_or_init(|| self.ask(question::Os {})).clone()
    }

    pub fn cpu(&self) -> Known<Cpu> {
        self.ask(question::Cpu {})
    }

    pub fn gpus(&self) -> Known<Gpus> {
        self.ask(question::Gpus {})
    }

    pub fn resources(&self) -> Known<Resources> {
        self.ask(question::Resources {})
    }

    pub fn free_space(&self, path: &Utf8Path) -> Known<u64> {
        self.ask(question::FreeSpace { path: self.portable(path) })
    }

    pub fn variable(&self, name: &str) -> Known<Option<String>> {
        self.ask(question::Variable { name: name.into() })
    }

    pub fn entry(&self, path: &Utf8Path) -> Known<Option<Entry>> {
        let entries = || locked(&self.entries);
        if let Some(entry) = entries().get(path.as_str()) {
            return entry.clone();
        }
        let entry = self.uncached_entry(&self.portable(path));
        entries().insert(path.to_string(), entry.clone());
        entry
    }

    fn uncached_entry(&self, path: &Utf8Path) -> Known<Option<Entry>> {
        // Nothing is asked below a folder that does not exist, which keeps snapshots small.
        let parent = path.parent().filter(|up| up.file_name().is_some_and(|name| !name.ends_with(':')));
        if let Some(parent) = parent
            && self.entry(parent)?.is_none()
        {
            return Ok(None);
        }
        self.ask(question::Entry { path: path.into() })
    }

    pub fn exists(&self, path: &Utf8Path) -> Known<bool> {
        Ok(self.entry(path)?.is_some())
    }

    /// `path` with its links followed, or as it is if it does not exist.
    pub fn real(&self, path: &Utf8Path) -> Known<Utf8PathBuf> {
        Ok(self.entry(path)?.map_or_else(|| path.into(), |entry| entry.real))
    }

    pub fn names(&self, folder: &Utf8Path, pattern: &str) -> Known<Vec<String>> {
        if !self.exists(folder)? {
            return Ok(Vec::new());
        }
        self.ask(question::Names { folder: self.portable(folder), pattern: pattern.into() })
    }

    pub fn folders(&self, folder: &Utf8Path) -> Known<Vec<String>> {
        self.ask(question::Folders { folder: self.portable(folder) })
    }

    /// The inner error is a lossy decoding of a file that is not valid text.
    pub fn text(&self, path: &Utf8Path) -> Known<Result<String, String>> {
        self.ask(question::Text { path: self.portable(path) })
    }

    /// For a file that the user names, where any fault in reading it is an error.
    pub fn strict_text(&self, path: &Utf8Path) -> Result<String> {
        let unreadable = |unknown| Error::from(unknown).help("check the path and its permissions");
        self.text(path).map_err(unreadable)?.map_err(|lossy| {
            let first = lossy.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let error = Error::new(format!("{path} is not UTF-8 text")).help("save it as UTF-8");
            error.at(path.as_str(), &lossy, first..first)
        })
    }

    pub fn matches(&self, path: &Utf8Path, pattern: &str) -> Known<Vec<Match>> {
        if self.entry(path)?.is_none_or(|entry| entry.kind == EntryKind::Folder) {
            return Ok(Vec::new());
        }
        self.ask(question::Matches { path: self.portable(path), pattern: pattern.into() })
    }

    /// `None` for a file that is not an ELF shared library.
    pub fn library(&self, path: &Utf8Path) -> Known<Option<Library>> {
        self.ask(question::Library { path: self.real(path)? })
    }

    pub fn missing_symbols(&self, consumer: &Utf8Path, soname: &str, from: &Utf8Path) -> Known<Vec<String>> {
        let (consumer, provider) = (self.real(consumer)?, self.real(from)?);
        self.ask(question::MissingSymbols { consumer, soname: soname.into(), provider })
    }

    pub fn dll_of(&self, library: &Utf8Path) -> Known<Option<String>> {
        self.ask(question::DllOf { path: self.real(library)? })
    }

    pub fn dll_version(&self, dll: &Utf8Path) -> Known<Option<Version>> {
        self.ask(question::DllVersion { path: self.real(dll)? })
    }

    pub fn architectures(&self, program: &Utf8Path) -> Known<Vec<Arch>> {
        self.ask(question::Architectures { path: self.real(program)? })
    }

    pub fn banner(&self, program: &Utf8Path) -> Known<String> {
        self.ask(question::Banner { program: self.portable(program) })
    }

    pub fn tags(&self, checkout: &Utf8Path) -> Known<Vec<String>> {
        self.ask(question::Tags { checkout: self.portable(checkout) })
    }

    pub fn moved_submodules(&self, checkout: &Utf8Path) -> Known<Vec<String>> {
        self.ask(question::MovedSubmodules { checkout: self.portable(checkout) })
    }

    pub fn python(&self, program: &Utf8Path, environment: Overlay) -> Known<Interpreter> {
        self.ask(question::Python { program: self.portable(program), environment })
    }

    /// Compiles as a batch the trials that are about to be asked for, which is faster than one by one.
    pub fn prefetch(&self, mut trials: Vec<Trial>) {
        trials.retain(|trial| !locked(&self.answers).contains_key(&trial.clone().into()));
        for trial in self.oracle.batch_passed(&trials) {
            let success = trial.answer(Outcome { succeeded: true, output: String::new(), ran: false });
            let _ = self.slot(trial.into()).set(success);
        }
    }
}
