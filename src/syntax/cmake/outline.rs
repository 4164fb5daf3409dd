//! The result of reading a project's CMake files.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use super::Value;
use crate::base::{Dependency, Version, is_plain_name, pattern};

#[derive(Clone, Debug, PartialEq)]
pub struct SourceLocation {
    pub file: Rc<Utf8Path>,
    pub line: usize,
}

/// Something that a file does, with where and why.
#[derive(Clone, Debug)]
pub struct Event<T> {
    pub what: T,
    pub location: SourceLocation,
    /// Every condition on the way there was decided, without assuming that a variable is unset.
    pub is_certain: bool,
    /// The variables that those conditions read.
    pub causes: Vec<String>,
}

impl<T> Event<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Event<U> {
        Event {
            what: change(self.what),
            location: self.location,
            is_certain: self.is_certain,
            causes: self.causes,
        }
    }
}

/// A command with its arguments expanded.
#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Vec<Value>,
}

/// A regular expression for the name of a call and some whole arguments after it, joined by spaces. Compiling one
/// costs more than a whole search, and most are plain words, or start with a command's name.
pub struct CallPattern<'p> {
    text: &'p str,
    command: Option<&'p str>,
    /// `None` for plain words.
    regex: Option<String>,
}

impl<'p> CallPattern<'p> {
    pub fn new(text: &'p str) -> Self {
        let command = text.split(' ').next().filter(|word| is_plain_name(word) && !text.contains('|'));
        let regex = (!text.split(' ').all(is_plain_name)).then(|| format!("^(?:{text})( |$)"));
        Self { text, command, regex }
    }

    pub fn fits(&self, call: &Call) -> bool {
        if self.command.is_some_and(|name| name != call.name) {
            return false;
        }
        // A gap is ASCII's substitute character here, because `...` would match a pattern for a version.
        let line = format!("{} {} ", call.name, Value::join(&call.arguments, " ").pieces().join("\x1a"));
        match &self.regex {
            None => line.strip_prefix(self.text).is_some_and(|rest| rest.starts_with(' ')),
            Some(regex) => pattern::is_match(&line[..line.len() - 1], regex) == Ok(true),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub is_switch: bool,
    /// The value just after the declaration, if that is known.
    pub value: Option<String>,
}

#[derive(Clone, Debug)]
pub struct MissingDependency {
    pub dependency: Dependency,
    /// How the error of the configure starts, if that is known.
    pub symptom: Option<String>,
}

impl std::fmt::Display for MissingDependency {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.dependency.fmt(formatter)
    }
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    /// `None` unsets the variable.
    pub value: Option<Value>,
    pub kind: Option<String>,
    pub is_cached: bool,
    pub location: SourceLocation,
}

/// A library or a program that is compiled.
#[derive(Clone, Debug)]
pub struct Target {
    pub name: Value,
    pub folder: Value,
    pub has_cxx: HasCxx,
    /// It is an `OBJECT` library.
    pub is_objects: bool,
    /// Its C++ standard if that is known, and where the files set it.
    pub standard: Option<(String, Option<SourceLocation>)>,
    /// It insists on that standard.
    pub is_standard_required: bool,
}

/// Whether a target has a source in C++.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HasCxx {
    No,
    Maybe,
    Yes,
}

/// A flag such as `-mavx2`.
#[derive(Clone, Debug)]
pub struct IsaFlag {
    pub flag: String,
    pub reach: Reach,
    /// The variable that it is put into, if any.
    pub variable: Option<String>,
}

/// The code that gets a flag. All but the last may be chosen at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Files,
    Kernels,
    All,
}

#[derive(Debug, Default)]
pub struct Outline {
    /// The first declaration of each option and cache variable.
    pub declared: IndexMap<String, Event<Declaration>>,
    /// Options that the user switched on and the project switches off.
    pub forced_off: IndexMap<String, Event<()>>,
    /// The values that a cache variable's `STRINGS` property lists.
    pub choices: IndexMap<String, Vec<String>>,
    /// For a property such as `CUDA_ARCHITECTURES`, the project's own option that it or its variable is set to.
    pub copied_from: IndexMap<String, Event<String>>,
    /// The variables that choose a tool or an SDK, and that the files set.
    pub steering: IndexMap<String, Event<Value>>,
    /// The folders that the files name in their own searches for an SDK's headers and libraries.
    pub sdk_hints: Vec<Event<String>>,
    /// Before `project()`, the files do something that may make the toolchain file or choose another.
    pub may_supply_toolchain: bool,
    pub targets: Vec<Event<Target>>,
    pub isa_flags: Vec<Event<IsaFlag>>,
    /// The files name GPU architectures in flags, or for single targets.
    pub adds_architectures: bool,
    /// The variables that the user gave, and that some condition reads.
    pub tested: HashSet<String>,
    /// For a switch that stands in a condition, whether it may make a difference to any.
    pub is_decisive: HashMap<String, bool>,
    pub minimum_versions: Vec<Event<Version>>,
    /// Requests for old behaviour that CMake 4 removed.
    pub removed_features: Vec<Event<String>>,
    /// Those that are not certain are the stop conditions that could not be decided.
    pub fatal_errors: Vec<Event<Value>>,
    pub syntax_errors: Vec<Event<String>>,
    /// Conditions that are malformed once expanded, and calls of commands that nothing defines.
    pub invalid_commands: Vec<Event<String>>,
    /// The required searches of which it is not known whether they succeed.
    pub undecided_searches: Vec<Event<String>>,
    /// The files, downloads and limits at which the reading stopped.
    pub unread: Vec<Event<String>>,
    /// While a submodule is empty: the sources of the default targets, and the include folders that lie in it.
    pub sources: Vec<Event<Utf8PathBuf>>,
    pub empty_include_folders: Vec<Event<Utf8PathBuf>>,
    /// The other include folders, and whether there may be more.
    pub include_folders: IndexSet<Utf8PathBuf>,
    pub has_unknown_include_folder: bool,
    /// Files that the project loads or compiles and that do not exist, relative to the source folder.
    pub missing_files: Vec<Event<Utf8PathBuf>>,
    /// What a required search will not find.
    pub missing_dependencies: Vec<Event<MissingDependency>>,
    /// The calls that find packages, link, ask for compile features, or load a file that was not found, and those of
    /// commands that the files do not define.
    /// Each enabled language is one `enable_language` call, also where `project` enables it.
    pub calls: Vec<Event<Call>>,
    /// The final values of the cache, and then those of the top folder's variables.
    pub assignments: Vec<Assignment>,
    /// Commands whose effect is not known.
    pub unfollowed: Vec<Event<String>>,

    pub files: IndexSet<Utf8PathBuf>,
    /// Files that were not read: those of branches not taken, and the project's own Find modules.
    pub skipped_files: IndexSet<Utf8PathBuf>,
    /// The inputs of `configure_file`.
    pub templates: IndexSet<Utf8PathBuf>,
    /// Names of variables after expansion, which the files may never spell out.
    pub computed_names: HashSet<Value>,
    /// Some file could not be named or read.
    pub is_partial: bool,
    /// The project may download other projects.
    pub downloads: bool,
}

impl Outline {
    pub fn value(&self, name: &str) -> Option<&Assignment> {
        self.assignments.iter().rfind(|assignment| assignment.name == name)
    }

    pub fn calls_to(&self, name: &str) -> impl Iterator<Item = &Event<Call>> {
        self.calls.iter().filter(move |event| event.what.name == name)
    }
}
