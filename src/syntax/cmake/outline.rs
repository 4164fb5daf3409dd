//! What reading a project's CMake files tells.

use std::collections::BTreeSet;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};

use crate::base::version::Version;

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub file: Rc<Utf8Path>,
    pub line: usize,
}

/// Something that a file does.
#[derive(Clone, Debug)]
pub struct Event<T> {
    pub what: T,
    pub place: Place,
    /// Every condition on the way there was decided, and none by a guess.
    pub is_certain: bool,
    /// The variables that those conditions read.
    pub causes: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub is_switch: bool,
    /// Its value just after, if that is known.
    pub value: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: String,
    /// It may hold `UNKNOWN`. `None` unsets.
    pub value: Option<String>,
    pub kind: Option<String>,
    pub is_cached: bool,
    pub place: Place,
}

#[derive(Debug, Default)]
pub struct Outline {
    /// The first declaration of each option and cache variable.
    pub declared: IndexMap<String, Event<Declaration>>,
    /// Options that the user switched on, and the project off.
    pub forced_off: IndexMap<String, Event<()>>,
    pub minimums: Vec<Event<Version>>,
    /// Demands for behaviour that CMake 4 removed.
    pub removed: Vec<Event<String>>,
    pub refusals: Vec<Event<String>>,
    /// Files that it loads and the source lacks, from the top of that.
    pub absent: Vec<Event<Utf8PathBuf>>,
    /// What a search must find, and will not.
    pub lacking: Vec<Event<String>>,
    /// The commands that enable languages, find packages or link, as words with spaces between.
    pub calls: Vec<Event<String>>,
    /// The cache, and then the top folder's variables, as they end up.
    pub assignments: Vec<Assignment>,
    /// Commands whose effect is not known.
    pub opaque: Vec<Event<String>>,

    pub files: IndexSet<Utf8PathBuf>,
    /// Files that only a branch which was not taken, or `find_package`, leads to.
    pub side_files: IndexSet<Utf8PathBuf>,
    /// The inputs of `configure_file`.
    pub templates: IndexSet<Utf8PathBuf>,
    /// Names that were put together and then read; they may hold `UNKNOWN`.
    pub computed_names: BTreeSet<String>,
    /// Some file could not be named or read.
    pub is_partial: bool,
    /// It may download other projects.
    pub downloads: bool,
}

impl Outline {
    pub fn value(&self, name: &str) -> Option<&Assignment> {
        self.assignments.iter().rfind(|assignment| assignment.name == name)
    }
}
