//! Follows CMake files as CMake would, as far as that needs no tool. A branch that cannot be
//! decided is followed too, and what it sets is unknown afterwards.

mod flow;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::absent::Written;
use super::outline::{Assignment, Event, Outline, Place};
use super::required::Sought;
use super::syntax::{Argument, Command, Fault, Node, Quoting, walk};
use super::variables::{Slot, Store, Variables};
use super::{UNKNOWN, known};
use crate::base::paths::tidy;
use crate::base::setting::is_true;

const MAX_COMMANDS: usize = 300_000;
const MAX_DEPTH: usize = 120;
const MAX_VALUE_BYTES: usize = 1 << 16;
const MAX_ITERATIONS: usize = 256;

pub type Script = Rc<Result<Vec<Node>, Fault>>;

/// What the files are read against. A value may be `UNKNOWN`.
pub trait Surroundings {
    /// What the cache holds before the files are read.
    fn cached(&self, name: &str) -> Option<String>;
    /// What CMake itself sets. The outer `None` is for a name that it does not.
    fn built_in(&self, name: &str) -> Option<Option<String>>;
    fn environment(&self, name: &str) -> Option<String>;
    fn script(&self, path: &Utf8Path) -> Option<Script>;
    fn exists(&self, path: &Utf8Path) -> Option<bool>;
    /// Whether a command that the files do not define takes the arguments of `option`.
    fn declares_option(&self, _command: &str) -> bool {
        false
    }
    fn text(&self, _path: &Utf8Path) -> Option<String> {
        None
    }
    /// Whether the user names that package's headers or libraries, so that its module need not search.
    fn gives_results_of(&self, _package: &str) -> bool {
        false
    }
    /// Whether `lacks` could ever be true.
    fn can_search(&self) -> bool {
        false
    }
    fn lacks(&self, _sought: Sought) -> bool {
        false
    }
}

/// An argument after expansion.
#[derive(Clone)]
pub struct Word {
    pub text: String,
    pub is_quoted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flow {
    Next,
    Continue,
    Break,
    Return,
}

/// How a block ended; `false` if it only may have.
pub(super) type Ending = (Flow, bool);
pub(super) const NEXT: Ending = (Flow::Next, true);

#[derive(Clone)]
struct Definition {
    is_macro: bool,
    parameters: Vec<String>,
    body: Rc<Vec<Node>>,
    file: Rc<Utf8Path>,
}

/// What the conditions of one `if` read.
#[derive(Clone, Default)]
pub(super) struct Grounds {
    pub names: Vec<String>,
    /// A name that nothing seen has set was taken to be unset, though something unseen may have.
    pub is_guessed: bool,
}

pub struct Reader<'s> {
    pub(super) around: &'s dyn Surroundings,
    pub(super) variables: Variables,
    pub(super) outline: Outline,
    pub(super) place: Place,
    /// Of the expansion or the condition at hand.
    pub(super) reading: Grounds,
    pub(super) enclosing: Vec<Grounds>,
    /// Lower-case starts of the names that packages and such have set.
    pub(super) unknown_prefixes: Vec<String>,
    pub(super) guarded: HashSet<Rc<Utf8Path>>,
    pub(super) written: Written,
    /// Lower-case names of those that may exist. One that ends in `UNKNOWN` is only a start.
    pub(super) targets: HashSet<String>,
    /// The package whose Find module is being followed.
    pub(super) required: Option<String>,
    /// The `if` after the command at hand may stop configure.
    pub(super) is_tested: bool,
    /// The results of failed searches, with what each was for.
    pub(super) unfound: HashMap<String, String>,
    /// A package's own files may have added to the paths that later searches take.
    pub(super) has_loaded_a_package: bool,
    definitions: HashMap<String, Definition>,
    macro_arguments: HashMap<String, String>,
    depth: usize,
    budget: usize,
}

impl<'s> Reader<'s> {
    /// `folder` is the source folder, which a toolchain file need not be in.
    pub fn read(around: &'s dyn Surroundings, file: &Utf8Path, folder: &Utf8Path) -> Outline {
        let mut reader = Self {
            around,
            variables: Variables::new(),
            outline: Outline::default(),
            place: Place { file: file.into(), line: 0 },
            reading: Grounds::default(),
            enclosing: Vec::new(),
            unknown_prefixes: ["cmake_", "project_", "have_"].map(Into::into).into(),
            guarded: HashSet::new(),
            written: Written::default(),
            targets: HashSet::new(),
            required: None,
            is_tested: false,
            unfound: HashMap::new(),
            has_loaded_a_package: false,
            definitions: HashMap::new(),
            macro_arguments: HashMap::new(),
            depth: 0,
            budget: MAX_COMMANDS,
        };
        ["CMAKE_SOURCE_DIR", "CMAKE_CURRENT_SOURCE_DIR"]
            .iter()
            .for_each(|name| reader.set(name, folder.as_str()));
        reader.include(file);
        reader.finish()
    }

    fn finish(mut self) -> Outline {
        for name in self.outline.declared.keys() {
            let slot = self
                .variables
                .normal(name)
                .filter(|slot| slot.value.is_some())
                .or(self.variables.cache.get(name));
            if let Some(slot) = slot.filter(|slot| slot.value.as_deref().is_some_and(|value| !is_true(value)))
                && self.around.cached(name).is_some_and(|given| is_true(&given))
            {
                let event = Event {
                    what: (),
                    place: slot.place.clone(),
                    is_certain: !slot.is_guessed,
                    causes: slot.causes.clone(),
                };
                self.outline.forced_off.entry(name.clone()).or_insert(event);
            }
        }
        let Variables { cache, mut scopes, .. } = self.variables;
        let cached = cache.into_iter().map(|entry| (entry, true));
        let all = cached.chain(scopes.swap_remove(0).into_iter().map(|entry| (entry, false)));
        let assignments =
            all.filter(|((_, slot), _)| slot.place.line > 0).map(|((name, slot), is_cached)| Assignment {
                name,
                value: slot.value,
                kind: slot.kind,
                is_cached,
                place: slot.place,
            });
        Outline { assignments: assignments.collect(), ..self.outline }
    }

    pub(super) fn event<T>(&self, what: T) -> Event<T> {
        let all = || self.enclosing.iter().chain([&self.reading]);
        // Further out, a switch that was left off is only a road not taken.
        let (outer, inner) = self.enclosing.split_at(self.enclosing.len().saturating_sub(1));
        let is_chosen = |name: &&String| {
            self.peek(name).0.is_some_and(|value| is_true(&value)) || self.around.cached(name).is_some()
        };
        let outer = outer.iter().flat_map(|grounds| &grounds.names).filter(is_chosen);
        let causes = outer.chain(inner.iter().chain([&self.reading]).flat_map(|grounds| &grounds.names));
        Event {
            what,
            place: self.place.clone(),
            is_certain: !self.variables.is_in_doubt() && !all().any(|grounds| grounds.is_guessed),
            causes: causes.unique().cloned().collect(),
        }
    }

    pub(super) fn note_opaque(&mut self, what: String) {
        self.outline.opaque.push(self.event(what));
    }

    pub(super) fn cached(&self, name: &str) -> Option<String> {
        self.variables.cache.get(name).map_or_else(|| self.around.cached(name), |slot| slot.value.clone())
    }

    /// The value, and whether that is a guess.
    pub(super) fn peek(&self, name: &str) -> (Option<String>, bool) {
        let normal = self.variables.normal(name);
        if let Some(slot) = normal.filter(|slot| slot.value.is_some()).or(self.variables.cache.get(name)) {
            return (slot.value.clone(), slot.is_guessed);
        }
        if let Some(value) = self.around.cached(name).map(Some).or_else(|| self.around.built_in(name)) {
            return (value, false);
        }
        let lower = name.to_ascii_lowercase();
        let is_set_elsewhere =
            lower.ends_with("_found") || self.unknown_prefixes.iter().any(|start| lower.starts_with(start));
        match normal {
            None if is_set_elsewhere || name.contains(UNKNOWN) => (Some(UNKNOWN.into()), false),
            None => (None, !self.outline.opaque.is_empty()),
            Some(_) => (None, false),
        }
    }

    pub(super) fn get(&mut self, name: &str) -> Option<String> {
        let (value, is_guessed) = self.peek(name);
        self.reading.is_guessed |= is_guessed;
        self.reading.names.push(name.into());
        value
    }

    pub(super) fn environment(&mut self, name: &str) -> Option<String> {
        match self.variables.cache.get(&format!("ENV{{{name}}}")) {
            Some(slot) => slot.value.clone(),
            None if name.contains(UNKNOWN) => Some(UNKNOWN.into()),
            None => self.around.environment(name),
        }
    }

    pub(super) fn store(&mut self, store: Store, name: &str, value: Option<String>, kind: Option<String>) {
        if let Some((start, _)) = name.split_once(UNKNOWN) {
            self.unknown_prefixes.extend(
                (start.len() > 2)
                    .then(|| start.to_ascii_lowercase())
                    .filter(|start| !self.unknown_prefixes.contains(start)),
            );
            return;
        }
        let is_guessed = self.enclosing.iter().chain([&self.reading]).any(|grounds| grounds.is_guessed);
        // Only an option that is switched off is ever asked why.
        let causes =
            if self.outline.declared.contains_key(name) { self.event(()).causes } else { Vec::new() };
        let value = value.map(|value| if value.len() > MAX_VALUE_BYTES { UNKNOWN.into() } else { value });
        let before = self
            .variables
            .is_in_doubt()
            .then(|| if store == Store::Cache { self.cached(name) } else { self.peek(name).0 });
        self.variables.put(
            store,
            name,
            Slot { value, kind, place: self.place.clone(), is_guessed, causes },
            before.flatten(),
        );
    }

    pub(super) fn set(&mut self, name: &str, value: &str) {
        self.store(self.variables.current(), name, Some(value.into()), None);
    }

    /// Replaces the references in `text`, up to the `}` that closes one if `depth` is above 0.
    fn substitute(&mut self, text: &mut &str, depth: usize) -> String {
        let mut result = String::new();
        loop {
            let end = text.find(['$', '\\', '}']).unwrap_or(text.len());
            result += &text[..end];
            let mut rest = text[end..].chars();
            let mark = rest.next();
            *text = rest.as_str();
            match mark {
                None => return result,
                Some('}') if depth > 0 => return result,
                Some('\\') => {
                    match rest.next() {
                        Some('n') => result.push('\n'),
                        Some('t') => result.push('\t'),
                        Some('r') => result.push('\r'),
                        Some(';') => result += "\\;",
                        Some('\n') | None => {}
                        Some(other) => result.push(other),
                    }
                    *text = rest.as_str();
                }
                Some('$') => {
                    let kind = ["{", "ENV{", "CACHE{"].into_iter().find(|kind| text.starts_with(kind));
                    let Some(kind) = kind.filter(|_| depth < MAX_DEPTH) else {
                        result.push('$');
                        continue;
                    };
                    *text = &text[kind.len()..];
                    let is_computed = text.split('}').next().is_some_and(|name| name.contains('$'));
                    let name = self.substitute(text, depth + 1);
                    if is_computed {
                        self.outline.computed_names.insert(name.clone());
                    }
                    let value = match kind {
                        "{" => self.macro_arguments.get(&name).cloned().or_else(|| self.get(&name)),
                        "ENV{" => self.environment(&name),
                        _ => self.cached(&name),
                    };
                    result += &value.filter(|_| result.len() <= MAX_VALUE_BYTES).unwrap_or_default();
                }
                Some(other) => result.push(other),
            }
        }
    }

    pub(super) fn expand(&mut self, arguments: &[Argument]) -> Vec<Word> {
        let mut words = Vec::new();
        for Argument { text, quoting } in arguments {
            let text = if *quoting == Quoting::Brackets {
                text.clone()
            } else {
                self.substitute(&mut text.as_str(), 0)
            };
            match quoting {
                Quoting::None => words.extend(items(&text).map(|text| Word { text, is_quoted: false })),
                _ => words.push(Word { text, is_quoted: true }),
            }
        }
        words
    }

    /// A `return()` ends only that file.
    pub(super) fn include(&mut self, file: &Utf8Path) {
        let script = self.around.script(file).filter(|_| !self.guarded.contains(file));
        let nodes = match script.as_deref() {
            Some(Ok(nodes)) => nodes,
            None if self.guarded.contains(file) => return,
            unread => {
                (self.outline.is_partial, self.written.anything) = (true, true);
                let cause = unread
                    .and_then(|script| script.as_ref().err())
                    .map(|(line, fault)| format!(":{line} ({fault})"));
                return self
                    .note_opaque(format!("{file}{}", cause.unwrap_or(", which cannot be read".into())));
            }
        };
        self.outline.files.insert(file.into());
        let names = ["CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE"];
        let outer = names.map(|name| self.variables.normal(name).cloned());
        let place = Place { file: file.into(), line: 0 };
        let slot = |path: &Utf8Path| Slot {
            value: Some(path.to_string()),
            kind: None,
            place: place.clone(),
            is_guessed: false,
            causes: Vec::new(),
        };
        self.replace(names, [file.parent().map(slot), Some(slot(file))]);
        self.run_apart(nodes, place.file, HashMap::new());
        self.replace(names, outer);
    }

    /// Past the journal, since these hold on every path.
    fn replace(&mut self, names: [&str; 2], slots: [Option<Slot>; 2]) {
        let Some(scope) = self.variables.scopes.last_mut() else { return };
        scope.extend(names.into_iter().zip(slots).filter_map(|(name, slot)| Some((name.into(), slot?))));
    }

    fn run_apart(
        &mut self,
        nodes: &[Node],
        file: Rc<Utf8Path>,
        arguments: HashMap<String, String>,
    ) -> Ending {
        let place = std::mem::replace(&mut self.place, Place { file, line: 0 });
        let outer = std::mem::replace(&mut self.macro_arguments, arguments);
        let ending = self.run(nodes);
        (self.place, self.macro_arguments) = (place, outer);
        ending
    }

    pub(super) fn in_scope<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.scopes.push(Default::default());
        let result = work(self);
        self.variables.scopes.pop();
        result
    }

    fn in_doubt(&mut self, work: impl FnOnce(&mut Self) -> Ending) -> Ending {
        self.variables.enter_doubt();
        let (flow, _) = work(self);
        self.variables.leave_doubt();
        (flow, flow == Flow::Next)
    }

    /// The file that `include` or `add_subdirectory` leads to. `None` for CMake's own modules too.
    pub(super) fn file_named(&mut self, command: &str, name: &str) -> Option<Utf8PathBuf> {
        let folder = Utf8PathBuf::from(self.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default());
        let mut candidates = Vec::new();
        if command == "add_subdirectory" {
            candidates.push(folder.join(name).join("CMakeLists.txt"));
        } else {
            let modules = self.get("CMAKE_MODULE_PATH").unwrap_or_default();
            candidates.extend(items(&modules).map(|path| folder.join(path).join(format!("{name}.cmake"))));
            candidates.push(folder.join(name));
        }
        let mut candidates =
            candidates.iter().filter(|path| known(path.as_str()).is_some()).map(|path| tidy(path));
        candidates.find(|path| self.around.exists(path) == Some(true))
    }
}

/// The items of a CMake list.
pub fn items(list: &str) -> impl Iterator<Item = String> + use<> {
    let items = list
        .replace("\\;", "\0")
        .split(';')
        .filter(|item| !item.is_empty())
        .map(|item| item.replace('\0', ";"))
        .collect_vec();
    items.into_iter()
}
