//! What the reader knows at one point in a project, and the conditions that led there.

use std::collections::{HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexSet;
use itertools::Itertools;

use super::calls::Definition;
use super::generated::GeneratedFiles;
use super::policies::Policies;
use super::project::Detection;
use super::requests::Uses;
use super::variables::{Likelihood, Store, Variable, Variables};
use super::{MAX_VALUE_BYTES, WORK_OF_WORD};
use crate::syntax::cmake::{
    Assignment, Call, EvaluationContext, Event, Outline, SourceLocation, Value, environment_key,
    environment_name,
};

const COMPILER_VARIABLES: [&str; 6] = ["CC", "CXX", "FC", "CUDACXX", "HIPCXX", "ASM"];

/// The arguments of a function or macro, by the names that its body uses for them.
pub type Bindings = HashMap<Value, Value>;

/// The variables that a command, or the conditions of one `if`, read.
#[derive(Clone, Default)]
pub struct Reads {
    pub names: Vec<String>,
    /// One of them was assumed to be unset, though a command that was not followed may have set it.
    pub is_assumed: bool,
}

impl Reads {
    pub fn add(&mut self, other: Self) {
        self.names.extend(other.names);
        self.is_assumed |= other.is_assumed;
    }
}

/// The code that may have run without being read, and so may have set variables.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnreadCode {
    None,
    /// CMake's own modules, whose variables have names of a known shape.
    Modules,
    Any,
}

pub struct State<'c> {
    pub context: &'c dyn EvaluationContext,
    pub outline: Outline,
    pub location: SourceLocation,
    pub variables: Variables,
    pub policies: Policies,
    /// What `cmake_policy(PUSH)` has saved.
    pub saved_policies: Vec<Policies>,
    /// `cmake_dependent_option` is a macro, so it runs under those that were in force when its module was loaded.
    pub policies_of_dependent_option: Policies,
    /// A variable whose lower-case name starts with one of these may have been set by code that was not read.
    pub unknown_prefixes: IndexSet<String>,
    pub unread_code: UnreadCode,
    /// The value of `work` when code that was not read last ran, and when that was other than CMake's own.
    last_module: usize,
    last_package: usize,
    /// What the command or condition at hand has read.
    pub reads: Reads,
    /// The variables that each enclosing `if` has read, the outermost first.
    pub enclosing: Vec<Vec<String>>,
    /// Functions and macros, by lower-case name. There are several if it is not known which is in force.
    pub definitions: HashMap<String, Vec<Definition>>,
    pub macro_arguments: Bindings,
    /// The arguments of the calls that are under way.
    pub passed: Vec<Value>,
    /// The lower-case names of the targets that may exist.
    pub targets: HashSet<Value>,
    pub generated: GeneratedFiles,
    /// The sources of targets that are not there yet.
    pub absent_sources: Vec<Event<Utf8PathBuf>>,
    pub detection: Detection,
    pub uses: Uses,
    /// A package's configuration file may define any target, and add to the paths of later searches.
    pub has_loaded_a_package: bool,
    /// A `file(GLOB)` has looked for sources in C++.
    pub has_gathered_cxx: bool,
    /// The folder at hand is not part of the default target.
    pub is_excluded_from_all: bool,
    pub work: usize,
}

impl<'c> State<'c> {
    pub fn new(context: &'c dyn EvaluationContext, file: &Utf8Path) -> Self {
        Self {
            context,
            outline: Outline::default(),
            location: SourceLocation { file: file.into(), line: 0 },
            variables: Variables::new(),
            policies: Policies::default(),
            saved_policies: Vec::new(),
            policies_of_dependent_option: Policies::default(),
            unknown_prefixes: ["cmake_", "project_", "have_"].map(Into::into).into(),
            unread_code: if context.has_unread_settings() { UnreadCode::Any } else { UnreadCode::None },
            last_module: 0,
            last_package: 0,
            reads: Reads::default(),
            enclosing: Vec::new(),
            definitions: HashMap::new(),
            macro_arguments: HashMap::new(),
            passed: Vec::new(),
            targets: HashSet::new(),
            generated: GeneratedFiles::default(),
            absent_sources: Vec::new(),
            detection: Detection::default(),
            uses: Uses::default(),
            has_loaded_a_package: false,
            has_gathered_cxx: false,
            is_excluded_from_all: false,
            work: 0,
        }
    }

    pub fn into_outline(mut self) -> Outline {
        for (table, is_cached) in [(self.variables.cache, true), (self.variables.scopes.remove(0), false)] {
            // The reader's own variables, such as CMAKE_SOURCE_DIR, are set at line 0.
            for (name, Variable { value, kind, location, .. }) in table {
                if location.line > 0 {
                    self.outline.assignments.push(Assignment { name, value, kind, is_cached, location });
                }
            }
        }
        self.outline
    }

    pub fn is_requested_on(&self, name: &str) -> bool {
        self.context.cached(name).is_some_and(|given| !given.is_false())
    }

    pub fn is_decided(&self) -> bool {
        self.variables.likelihood().is_decided()
    }

    pub fn is_unlikely(&self) -> bool {
        self.variables.likelihood() == Likelihood::Unlikely
    }

    pub fn event<T>(&self, what: T) -> Event<T> {
        // Outer conditions count as causes only if the user set them or they are on.
        let (outer, inner) = self.enclosing.split_at(self.enclosing.len().saturating_sub(1));
        let counts = |name: &&String| {
            self.peek(name).is_some_and(|value| !value.is_false()) || self.context.cached(name).is_some()
        };
        let names =
            outer.iter().flatten().filter(counts).chain(inner.iter().flatten()).chain(&self.reads.names);
        let is_certain = self.variables.likelihood() == Likelihood::Certain && !self.reads.is_assumed;
        Event { what, location: self.location.clone(), is_certain, causes: names.unique().cloned().collect() }
    }

    pub fn note_unfollowed(&mut self, what: String, code: UnreadCode) {
        self.unread_code = self.unread_code.max(code);
        if !self.is_unlikely() {
            self.outline.unfollowed.push(self.event(what));
            self.last_module = self.work;
            self.last_package = if code == UnreadCode::Any { self.work } else { self.last_package };
        }
    }

    /// Projects set a variable to a false value, and leave it to a module or a package to fill it in.
    fn may_be_filled_since(&self, name: &str, variable: &Variable) -> bool {
        // CMake's modules leave a project's own options alone.
        let is_of_module =
            || variable.kind.is_none() && (name.starts_with("CMAKE_") || self.context.may_be_of_module(name));
        (variable.set_at < self.last_package || variable.set_at < self.last_module && is_of_module())
            && variable.location.line > 0
            && variable
                .value
                .as_ref()
                .is_some_and(|value| value.is_false() && !value.suffix().ends_with("NOTFOUND"))
            && !name.ends_with("_FOUND")
            && self.context.cached(name).is_none()
    }

    /// Notes a file, or a limit, at which the reading stops.
    pub fn note_unread(&mut self, what: String) {
        if !self.is_unlikely() {
            self.outline.unread.push(self.event(what.clone()));
        }
        self.note_unfollowed(what, UnreadCode::Any);
    }

    pub fn note_call(&mut self, name: &str, arguments: &[Value]) {
        if !self.is_unlikely() {
            self.outline.calls.push(self.event(Call { name: name.into(), arguments: arguments.into() }));
        }
    }

    pub fn note_target(&mut self, name: &Value) {
        self.targets.insert(name.map_pieces(str::to_ascii_lowercase));
    }

    pub fn may_have_target(&mut self, name: &str) -> bool {
        self.work += self.targets.len();
        let name = name.to_ascii_lowercase();
        let fits = |one: &Value| one.known().map_or(name.starts_with(one.prefix()), |all| all == name);
        self.unread_code == UnreadCode::Any || self.targets.iter().any(fits)
    }

    pub fn cached(&self, name: &str) -> Option<Value> {
        self.variables.cache.get(name).map_or_else(|| self.context.cached(name), |entry| entry.value.clone())
    }

    /// What the files or the user gave a variable. CMake's defaults are left out.
    pub fn given(&self, name: &str) -> Option<Value> {
        self.variables.normal_value(name).cloned().or_else(|| self.cached(name))
    }

    /// What the files set in the environment is kept in the cache, as `ENV{name}`, because that has no scopes.
    pub fn environment(&self, name: &str) -> Option<Value> {
        let entry = self.variables.cache.get(&environment_key(name));
        match entry {
            Some(entry) => entry.value.clone(),
            // CMake exports the compilers that it has chosen.
            None if self.detection.has_project && COMPILER_VARIABLES.contains(&name) => {
                Some(Value::unknown())
            }
            None => self.context.environment(name),
        }
    }

    /// As `environment`, and it makes the variable a cause of what follows.
    pub fn get_environment(&mut self, name: &str) -> Option<Value> {
        let key = environment_key(name);
        self.reads.is_assumed |= self.variables.cache.get(&key).is_some_and(|entry| entry.is_assumed);
        self.reads.names.push(key);
        let value = self.environment(name);
        self.reads.is_assumed |= value.is_none() && self.has_loaded_a_package;
        value
    }

    /// As `cached`, for `$CACHE{name}`.
    pub fn get_cached(&mut self, name: &str) -> Option<Value> {
        let (value, is_assumed) = self.look_up_in_cache(name).unwrap_or_else(|| self.look_up_unset(name));
        self.reads.is_assumed |= is_assumed;
        self.reads.names.push(name.into());
        value
    }

    pub fn may_be_set_elsewhere(&self, name: &str) -> bool {
        let lower = name.to_ascii_lowercase();
        let mut starts = lower.match_indices('_').map(|(at, _)| &lower[..=at]);
        lower.ends_with("_found") || starts.any(|start| self.unknown_prefixes.contains(start))
    }

    fn look_up_in_cache(&self, name: &str) -> Option<(Option<Value>, bool)> {
        let own =
            self.variables.cache.get(name).map(|entry| {
                (entry.value.clone(), entry.is_assumed || self.may_be_filled_since(name, entry))
            });
        own.or_else(|| Some((Some(self.context.cached(name)?), false)))
    }

    /// For a name that neither the files nor the user have set.
    fn look_up_unset(&self, name: &str) -> (Option<Value>, bool) {
        match self.unread_code {
            _ if self.may_be_set_elsewhere(name) => (Some(Value::unknown()), false),
            UnreadCode::None => (None, false),
            UnreadCode::Modules => (None, self.context.may_be_of_module(name)),
            UnreadCode::Any => (None, true),
        }
    }

    /// The value, and whether it rests on an assumption.
    fn look_up(&self, name: &str) -> (Option<Value>, bool) {
        let normal = self.variables.normal(name);
        let is_assumed =
            normal.is_some_and(|variable| variable.is_assumed || self.may_be_filled_since(name, variable));
        if let Some(value) = normal.and_then(|variable| variable.value.clone()) {
            return (Some(value), is_assumed);
        }
        let (value, is_also_assumed) = match self.look_up_in_cache(name) {
            Some((Some(value), is_assumed)) => (Some(value), is_assumed),
            entry => {
                let built_in = self.detection.built_in(self.context, name).map(|value| (value, false));
                let (value, is_assumed) = built_in.unwrap_or_else(|| self.look_up_unset(name));
                (value, is_assumed || entry.is_some_and(|(_, is_assumed)| is_assumed))
            }
        };
        (value, is_assumed || is_also_assumed)
    }

    /// Reads a variable without making it a cause of what follows.
    pub fn peek(&self, name: &str) -> Option<Value> {
        self.look_up(name).0
    }

    pub fn get(&mut self, name: impl Into<Value>) -> Option<Value> {
        let name = name.into();
        let Some(name) = name.known() else { return Some(Value::unknown()) };
        let (value, is_assumed) = self.look_up(name);
        self.work += WORK_OF_WORD + value.as_ref().map_or(0, Value::len);
        self.reads.is_assumed |= is_assumed;
        self.reads.names.push(name.into());
        value
    }

    pub fn set(&mut self, name: impl Into<Value>, value: impl Into<Value>) {
        self.store(self.variables.current(), &name.into(), Some(value.into()), None);
    }

    pub fn store(&mut self, store: Store, name: &Value, value: Option<Value>, kind: Option<&str>) {
        let Some(name) = name.known() else { return self.store_under_unknown_name(store, name) };
        // Causes are costly to collect, and are reported only for options that end up forced off.
        let causes = self.outline.declared.get(name).map_or(Vec::new(), |_| self.event(()).causes);
        let value = value.map(|value| if value.len() > MAX_VALUE_BYTES { Value::unknown() } else { value });
        self.work += WORK_OF_WORD + value.as_ref().map_or(0, Value::len);
        let earlier = (!self.is_decided()).then(|| {
            self.variables.seen_in(store, name).cloned().unwrap_or_else(|| Variable {
                value: match environment_name(name) {
                    Some(name) => self.context.environment(name),
                    None if store == Store::Cache => self.context.cached(name),
                    None => None,
                },
                kind: None,
                location: SourceLocation { line: 0, ..self.location.clone() },
                is_assumed: false,
                causes: Vec::new(),
                set_at: 0,
            })
        });
        let is_assumed = self.reads.is_assumed || self.variables.is_in_assumed_branch();
        let (kind, location) = (kind.map(Into::into), self.location.clone());
        self.variables.put(
            store,
            name,
            Variable { value, kind, location, is_assumed, causes, set_at: self.work },
            earlier,
        );
    }

    /// The name is taken to be one that fits its known parts. If those say too little, it is taken to be one that
    /// was passed to a call under way, as the name of a result is, or else one that is not set yet.
    fn store_under_unknown_name(&mut self, store: Store, name: &Value) {
        let is_telling = name.pieces().any(|piece| piece.len() > 2);
        let known =
            self.variables.scopes.iter().chain([&self.variables.cache]).flat_map(|table| table.keys());
        let known = known.filter(|_| is_telling).map(String::as_str);
        let all = known.chain(self.passed.iter().filter_map(Value::known)).collect_vec();
        self.work += all.len();
        let fitting =
            all.into_iter().filter(|own| name.could_be(own)).unique().map(Value::from).collect_vec();
        fitting.iter().for_each(|name| self.store(store, name, Some(Value::unknown()), None));
        match name.prefix().rsplit_once('_').filter(|(stem, _)| stem.len() > 1) {
            Some((stem, _)) if name.prefix().ends_with('_') => {
                _ = self.unknown_prefixes.insert(stem.to_ascii_lowercase() + "_")
            }
            _ => self.unread_code = UnreadCode::Any,
        }
    }

    /// Makes the variables that start with `stem` and `_` unknown, since code that is not read sets them.
    pub fn forget_variables_of(&mut self, stem: impl Into<Value>) {
        let Some(prefix) = stem.into().known().map(|stem| stem.to_ascii_lowercase() + "_") else {
            self.unread_code = UnreadCode::Any;
            return;
        };
        self.work += self.variables.scopes.iter().map(|scope| scope.len()).sum::<usize>();
        let names = self.variables.scopes.iter().flat_map(|scope| scope.keys());
        let fits = |name: &str| name.get(..prefix.len()).is_some_and(|own| own.eq_ignore_ascii_case(&prefix));
        let names = names.filter(|name| fits(name) && !name.ends_with("_SOURCE_DIR")).cloned().collect_vec();
        names.iter().for_each(|name| self.set(name, Value::unknown()));
        self.unknown_prefixes.insert(prefix);
    }

    /// Makes the result of a command unknown that may keep it in the cache, where it outlives the scope.
    pub fn forget_cached_result(&mut self, name: &Value) {
        if name.known().and_then(|name| self.cached(name)).is_none_or(|value| value.is_false()) {
            self.store(Store::Cache, name, Some(Value::unknown()), None);
        }
    }
}
