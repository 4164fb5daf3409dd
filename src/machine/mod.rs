//! The one door between the pure core and a machine. Each question is answered once.

pub mod dialect;
mod identity;
mod question;
pub mod snapshot;
pub mod trial;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use self::identity::{Family, Identity};
pub use self::question::{Interpreter, Library, Question, StudioInstance};
use self::snapshot::Record;
use self::trial::{Outcome, Trial};
use crate::base::error::{Error, Known, Result, Unknown};
use crate::base::language::Language;
use crate::base::locked;
use crate::base::paths::{Entry, EntryKind};
use crate::base::pattern::Match;
use crate::base::platform::{Arch, Cpu, Gpus, Os, Resources};
use crate::base::setting::Overlay;
use crate::base::version::Version;

/// Where answers come from: this machine, a snapshot or a test's made-up world.
pub trait Oracle: Send + Sync {
    fn answer(&self, question: &Question) -> Known<Value>;

    /// Those of `trials` that are known to succeed by some quicker way than trying each.
    fn cleared(&self, _trials: &[Trial]) -> Vec<Trial> {
        Vec::new()
    }
}

pub fn value(answer: impl Serialize) -> Known<Value> {
    serde_json::to_value(answer).map_err(|error| Unknown(error.to_string()))
}

type Answers = BTreeMap<Question, Arc<OnceLock<Known<Value>>>>;

pub struct Machine {
    oracle: Box<dyn Oracle>,
    answers: Mutex<Answers>,
    os: OnceLock<Known<Os>>,
    /// Searches ask for the same few paths over and over.
    entries: Mutex<HashMap<String, Known<Option<Entry>>>>,
}

impl Machine {
    pub fn new(oracle: impl Oracle + 'static) -> Self {
        Self {
            oracle: Box::new(oracle),
            answers: Mutex::default(),
            os: OnceLock::new(),
            entries: Mutex::default(),
        }
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        locked(&self.answers)
    }

    /// With one kind of slash, where either machine takes both.
    fn portable(&self, path: &Utf8Path) -> Utf8PathBuf {
        let takes_both = cfg!(windows) || self.os() == Ok(Os::Windows);
        if takes_both { path.as_str().replace('\\', "/").into() } else { path.into() }
    }

    fn ask<T: DeserializeOwned>(&self, question: Question) -> Known<T> {
        let slot = self.answers().entry(question.clone()).or_default().clone();
        let answer = slot.get_or_init(|| self.oracle.answer(&question)).as_ref().map_err(Clone::clone)?;
        T::deserialize(answer)
            .map_err(|error| Unknown(format!("the snapshot holds a damaged answer: {error}")))
    }

    /// Every answer so far, the negative ones too.
    pub fn record(&self) -> Vec<Record> {
        let _ = self.ask::<Value>(Question::VariableDigests);
        let record = |(question, slot): (&Question, &Arc<OnceLock<Known<Value>>>)| {
            let answer = slot.get()?.clone();
            if snapshot::holds_secret(question, &answer) {
                return None;
            }
            Some(Record {
                question: question.clone(),
                unknown: answer.clone().err(),
                answer: answer.unwrap_or_default(),
            })
        };
        self.answers().iter().filter_map(record).collect()
    }

    pub fn os(&self) -> Known<Os> {
        self.os.get_or_init(|| self.ask(Question::Os)).clone()
    }

    pub fn cpu(&self) -> Known<Cpu> {
        self.ask(Question::Cpu)
    }

    pub fn gpus(&self) -> Known<Gpus> {
        self.ask(Question::Gpus)
    }

    pub fn resources(&self) -> Known<Resources> {
        self.ask(Question::Resources)
    }

    pub fn free_space(&self, path: &Utf8Path) -> Known<u64> {
        self.ask(Question::FreeSpace { path: self.portable(path) })
    }

    pub fn variable(&self, name: &str) -> Known<Option<String>> {
        self.ask(Question::Variable { name: name.into() })
    }

    pub fn variable_names(&self, prefix: &str) -> Known<Vec<String>> {
        self.ask(Question::VariableNames { prefix: prefix.into() })
    }

    pub fn visual_studios(&self) -> Known<Vec<StudioInstance>> {
        self.ask(Question::VisualStudios)
    }

    pub fn entry(&self, path: &Utf8Path) -> Known<Option<Entry>> {
        let entries = || locked(&self.entries);
        if let Some(entry) = entries().get(path.as_str()) {
            return entry.clone();
        }
        let entry = self.fresh_entry(&self.portable(path));
        entries().insert(path.to_string(), entry.clone());
        entry
    }

    fn fresh_entry(&self, path: &Utf8Path) -> Known<Option<Entry>> {
        // One absent folder answers for all that would be in it, which keeps snapshots small.
        let parent =
            path.parent().filter(|parent| parent.file_name().is_some_and(|name| !name.ends_with(':')));
        if let Some(parent) = parent
            && self.entry(parent)?.is_none()
        {
            return Ok(None);
        }
        self.ask(Question::Entry { path: path.into() })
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
        self.ask(Question::Names { folder: self.portable(folder), pattern: pattern.into() })
    }

    pub fn folders(&self, folder: &Utf8Path) -> Known<Vec<String>> {
        self.ask(Question::Folders { folder: self.portable(folder) })
    }

    /// The inner error is a lossy reading of a file that is not text.
    pub fn text(&self, path: &Utf8Path) -> Known<Result<String, String>> {
        self.ask(Question::Text { path: self.portable(path) })
    }

    /// For a file that the user names.
    pub fn strict_text(&self, path: &Utf8Path) -> Result<String> {
        let text = self
            .text(path)
            .map_err(|unknown| Error::new(unknown.0).help("check the path and its permissions"))?;
        text.map_err(|lossy| {
            let first = lossy.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            Error::new(format!("{path} is not UTF-8 text")).help("save it as UTF-8").at(
                path.as_str(),
                &lossy,
                first..first,
            )
        })
    }

    pub fn matches(&self, path: &Utf8Path, pattern: &str) -> Known<Vec<Match>> {
        if self.entry(path)?.is_none_or(|entry| entry.kind == EntryKind::Folder) {
            return Ok(Vec::new());
        }
        self.ask(Question::Matches { path: self.portable(path), pattern: pattern.into() })
    }

    /// `None` for a file that is not an ELF shared library.
    pub fn library(&self, path: &Utf8Path) -> Known<Option<Library>> {
        self.ask(Question::Library { path: self.real(path)? })
    }

    pub fn missing_symbols(
        &self,
        consumer: &Utf8Path,
        soname: &str,
        provider: &Utf8Path,
    ) -> Known<Vec<String>> {
        let (consumer, provider) = (self.real(consumer)?, self.real(provider)?);
        self.ask(Question::MissingSymbols { consumer, soname: soname.into(), provider })
    }

    pub fn dll_of(&self, library: &Utf8Path) -> Known<Option<String>> {
        self.ask(Question::DllOf { path: self.real(library)? })
    }

    pub fn dll_version(&self, dll: &Utf8Path) -> Known<Option<Version>> {
        self.ask(Question::DllVersion { path: self.real(dll)? })
    }

    pub fn architectures(&self, program: &Utf8Path) -> Known<Vec<Arch>> {
        self.ask(Question::Architectures { path: self.real(program)? })
    }

    pub fn banner(&self, program: &Utf8Path) -> Known<String> {
        self.ask(Question::Banner { program: self.portable(program) })
    }

    pub fn tags(&self, checkout: &Utf8Path) -> Known<Vec<String>> {
        self.ask(Question::Tags { checkout: self.portable(checkout) })
    }

    pub fn moved_submodules(&self, checkout: &Utf8Path) -> Known<Vec<String>> {
        self.ask(Question::MovedSubmodules { checkout: self.portable(checkout) })
    }

    /// The inner error is the compiler's complaint.
    pub fn identity(
        &self,
        command: Vec<String>,
        language: Language,
        environment: Overlay,
    ) -> Known<Result<Identity, String>> {
        self.ask(Question::Identity { command, language, environment })
    }

    pub fn own_file(
        &self,
        command: Vec<String>,
        name: &str,
        environment: Overlay,
    ) -> Known<Option<Utf8PathBuf>> {
        self.ask(Question::OwnFile { command, name: name.into(), environment })
    }

    pub fn python(&self, program: &Utf8Path, environment: Overlay) -> Known<Interpreter> {
        self.ask(Question::Python { program: self.portable(program), environment })
    }

    /// Says that these will be asked, so that they may be answered together.
    pub fn foresee(&self, mut trials: Vec<Trial>) {
        trials.retain(|trial| !self.answers().contains_key(&Question::Trial(trial.clone())));
        for trial in self.oracle.cleared(&trials) {
            let slot = self.answers().entry(Question::Trial(trial)).or_default().clone();
            let _ = slot.set(value(Outcome { succeeded: true, output: String::new(), ran: false }));
        }
    }

    pub fn trial(&self, trial: Trial) -> Known<Outcome> {
        self.ask(Question::Trial(trial))
    }
}
