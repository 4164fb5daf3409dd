//! What the reader knows at one point in a project, and the conditions that led there.

use std::collections::{HashMap, HashSet};

use camino::Utf8Path;
use indexmap::IndexSet;
use itertools::Itertools;

use super::MAX_VALUE_BYTES;
use super::flow::Definition;
use super::generated::GeneratedFiles;
use super::variables::{Store, Variable, Variables};
use crate::syntax::cmake::{Assignment, Call, EvaluationContext, Event, Outline, SourceLocation, Value};

/// The arguments of a function or macro, by the names that its body uses for them.
pub type Bindings = HashMap<Value, Value>;

/// The variables that a command, or the conditions of one `if`, read.
#[derive(Clone, Default)]
pub struct Reads {
    pub names: Vec<String>,
    /// One of them was assumed to be unset, though a command that was not followed may have set it.
    pub is_assumed: bool,
}

pub struct State<'c> {
    pub context: &'c dyn EvaluationContext,
    pub outline: Outline,
    pub location: SourceLocation,
    pub variables: Variables,
    /// A variable whose lower-case name starts with one of these may have been set by code that was not read.
    pub unknown_prefixes: IndexSet<String>,
    /// What the command or condition at hand has read.
    pub reads: Reads,
    /// What each enclosing `if` has read, the outermost first.
    pub enclosing: Vec<Reads>,
    /// Functions and macros, by lower-case name.
    pub definitions: HashMap<String, Definition>,
    pub macro_arguments: Bindings,
    /// The lower-case names of the targets that may exist.
    pub targets: HashSet<Value>,
    pub generated: GeneratedFiles,
    /// A package's configuration file may define any target, and add to the paths of later searches.
    pub has_loaded_a_package: bool,
}

impl<'c> State<'c> {
    pub fn new(context: &'c dyn EvaluationContext, file: &Utf8Path) -> Self {
        Self {
            context,
            outline: Outline::default(),
            location: SourceLocation { file: file.into(), line: 0 },
            variables: Variables::new(),
            unknown_prefixes: ["cmake_", "project_", "have_"].map(Into::into).into(),
            reads: Reads::default(),
            enclosing: Vec::new(),
            definitions: HashMap::new(),
            macro_arguments: HashMap::new(),
            targets: HashSet::new(),
            generated: GeneratedFiles::default(),
            has_loaded_a_package: false,
        }
    }

    pub fn into_outline(mut self) -> Outline {
        for name in self.outline.declared.keys() {
            if let Some(variable) = self.variables.visible(name)
                && variable.value.as_ref().is_some_and(Value::is_false)
                && self.is_requested_on(name)
            {
                let Variable { location, is_assumed, causes, .. } = variable.clone();
                let event = Event { what: (), location, is_certain: !is_assumed, causes };
                self.outline.forced_off.entry(name.clone()).or_insert(event);
            }
        }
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

    fn is_assumed(&self) -> bool {
        self.enclosing.iter().chain([&self.reads]).any(|reads| reads.is_assumed)
    }

    pub fn event<T>(&self, what: T) -> Event<T> {
        // Outer conditions count as causes only if the user set them or they are on.
        let (outer, inner) = self.enclosing.split_at(self.enclosing.len().saturating_sub(1));
        let counts = |name: &&String| {
            self.peek(name).is_some_and(|value| !value.is_false()) || self.context.cached(name).is_some()
        };
        let outer = outer.iter().flat_map(|reads| &reads.names).filter(counts);
        let names = outer.chain(inner.iter().chain([&self.reads]).flat_map(|reads| &reads.names));
        let is_certain = !self.variables.is_in_undecided_branch() && !self.is_assumed();
        Event { what, location: self.location.clone(), is_certain, causes: names.unique().cloned().collect() }
    }

    pub fn note_unfollowed(&mut self, what: String) {
        self.outline.unfollowed.push(self.event(what));
    }

    pub fn note_call(&mut self, name: &str, arguments: &[Value]) -> &mut Event<Call> {
        let index = self.outline.calls.len();
        self.outline.calls.push(self.event(Call { name: name.into(), arguments: arguments.into() }));
        &mut self.outline.calls[index]
    }

    pub fn note_target(&mut self, name: &Value) {
        self.targets.insert(name.map_pieces(str::to_ascii_lowercase));
    }

    pub fn may_have_target(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        let fits = |one: &Value| one.known().map_or(name.starts_with(one.prefix()), |all| all == name);
        let is_any_possible = self.has_loaded_a_package || self.outline.is_partial || self.outline.downloads;
        is_any_possible || self.targets.iter().any(fits)
    }

    pub fn cached(&self, name: &str) -> Option<Value> {
        self.variables.cache.get(name).map_or_else(|| self.context.cached(name), |entry| entry.value.clone())
    }

    /// What the files set in the environment is kept in the cache, as `ENV{name}`, because that has no scopes.
    pub fn environment(&self, name: &str) -> Option<Value> {
        let entry = self.variables.cache.get(&format!("ENV{{{name}}}"));
        entry.map_or_else(|| self.context.environment(name), |entry| entry.value.clone())
    }

    /// The value, and whether it rests on an assumption.
    fn look_up(&self, name: &str) -> (Option<Value>, bool) {
        if let Some(variable) = self.variables.visible(name) {
            return (variable.value.clone(), variable.is_assumed);
        }
        if let Some(value) = self.context.cached(name).map(Some).or_else(|| self.context.built_in(name)) {
            return (value, false);
        }
        let lower = name.to_ascii_lowercase();
        let is_set_elsewhere =
            lower.ends_with("_found") || self.unknown_prefixes.iter().any(|start| lower.starts_with(start));
        match self.variables.normal(name) {
            None if is_set_elsewhere => (Some(Value::unknown()), false),
            None => (None, !self.outline.unfollowed.is_empty()),
            Some(_) => (None, false),
        }
    }

    /// Reads a variable without making it a cause of what follows.
    pub fn peek(&self, name: &str) -> Option<Value> {
        self.look_up(name).0
    }

    pub fn get(&mut self, name: impl Into<Value>) -> Option<Value> {
        let name = name.into();
        let Some(name) = name.known() else { return Some(Value::unknown()) };
        let (value, is_assumed) = self.look_up(name);
        self.reads.is_assumed |= is_assumed;
        self.reads.names.push(name.into());
        value
    }

    pub fn set(&mut self, name: impl Into<Value>, value: impl Into<Value>) {
        self.store(self.variables.current(), &name.into(), Some(value.into()), None);
    }

    pub fn store(&mut self, store: Store, name: &Value, value: Option<Value>, kind: Option<&str>) {
        let Some(name) = name.known() else {
            // A shorter prefix would make too many variables unknown.
            let prefix = Some(name.prefix()).filter(|prefix| prefix.len() > 2);
            return self.unknown_prefixes.extend(prefix.map(str::to_ascii_lowercase));
        };
        // Causes are costly to collect, and are reported only for options that end up forced off.
        let causes = self.outline.declared.get(name).map_or(Vec::new(), |_| self.event(()).causes);
        let value = value.map(|value| if value.len() > MAX_VALUE_BYTES { Value::unknown() } else { value });
        let earlier = match store {
            _ if !self.variables.is_in_undecided_branch() => None,
            Store::Cache => self.cached(name),
            Store::Scope(_) => self.peek(name),
        };
        let (kind, location, is_assumed) = (kind.map(Into::into), self.location.clone(), self.is_assumed());
        self.variables.put(store, name, Variable { value, kind, location, is_assumed, causes }, earlier);
    }

    /// Makes the variables that start with `stem` and `_` unknown, since code that is not read sets them.
    pub fn forget_variables_of(&mut self, stem: impl Into<Value>) {
        let Some(prefix) = stem.into().known().map(|stem| stem.to_ascii_lowercase() + "_") else { return };
        let names = self.variables.scopes.iter().flat_map(|scope| scope.keys());
        let fits = |name: &str| name.get(..prefix.len()).is_some_and(|own| own.eq_ignore_ascii_case(&prefix));
        let names = names.filter(|name| fits(name) && !name.ends_with("_SOURCE_DIR")).cloned().collect_vec();
        names.iter().for_each(|name| self.set(name, Value::unknown()));
        self.unknown_prefixes.insert(prefix);
    }
}
