//! CMake's variable scopes and its cache.

use std::collections::HashMap;

use indexmap::IndexMap;

use crate::syntax::cmake::{SourceLocation, Value};

#[derive(Clone)]
pub struct Variable {
    /// `None` hides the variable of an outer scope.
    pub value: Option<Value>,
    pub kind: Option<String>,
    pub location: SourceLocation,
    /// The value depends on assuming that some other variable is unset.
    pub is_assumed: bool,
    pub causes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Store {
    Cache,
    Scope(usize),
}

pub struct Variables {
    pub cache: IndexMap<String, Variable>,
    pub scopes: Vec<IndexMap<String, Variable>>,
    /// For each open branch that may or may not run: the variables it changed, with their earlier values.
    journals: Vec<HashMap<(Store, String), Option<Value>>>,
}

impl Variables {
    pub fn new() -> Self {
        Self { cache: IndexMap::new(), scopes: vec![IndexMap::new()], journals: Vec::new() }
    }

    pub fn current(&self) -> Store {
        Store::Scope(self.scopes.len() - 1)
    }

    pub fn parent(&self) -> Option<Store> {
        self.scopes.len().checked_sub(2).map(Store::Scope)
    }

    pub fn normal(&self, name: &str) -> Option<&Variable> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    pub fn normal_value(&self, name: &str) -> Option<&Value> {
        self.normal(name)?.value.as_ref()
    }

    /// What `${name}` refers to: the normal variable if it is set, or else the cache entry.
    pub fn visible(&self, name: &str) -> Option<&Variable> {
        self.normal(name).filter(|variable| variable.value.is_some()).or(self.cache.get(name))
    }

    /// `None` for a scope that has ended.
    fn table(&mut self, store: Store) -> Option<&mut IndexMap<String, Variable>> {
        if let Store::Scope(depth) = store { self.scopes.get_mut(depth) } else { Some(&mut self.cache) }
    }

    /// `earlier` is the value that the name keeps if the branch at hand does not run.
    pub fn put(&mut self, store: Store, name: &str, variable: Variable, earlier: Option<Value>) {
        if let Some(journal) = self.journals.last_mut() {
            journal.entry((store, name.into())).or_insert(earlier);
        }
        // A scope starts as a copy of its parent, so it does not see what is set there later.
        if store != self.current() && store != Store::Cache {
            let seen = self.normal(name).cloned().unwrap_or(Variable { value: None, ..variable.clone() });
            self.scopes.last_mut().map(|scope| scope.entry(name.into()).or_insert(seen));
        }
        self.table(store).map(|table| table.insert(name.into(), variable));
    }

    /// Sets variables whose values do not depend on whether the branch at hand runs.
    pub fn overwrite(&mut self, names: [&str; 2], variables: [Option<Variable>; 2]) {
        let Some(scope) = self.scopes.last_mut() else { return };
        scope.extend(names.into_iter().zip(variables).filter_map(|(name, new)| Some((name.into(), new?))));
    }

    pub fn is_in_undecided_branch(&self) -> bool {
        !self.journals.is_empty()
    }

    pub fn enter_undecided_branch(&mut self) {
        self.journals.push(HashMap::new());
    }

    /// Whatever the branch changed becomes unknown.
    pub fn leave_undecided_branch(&mut self) {
        for ((store, name), earlier) in self.journals.pop().unwrap_or_default() {
            let variable = self.table(store).and_then(|table| table.get_mut(&name));
            let Some(variable) = variable.filter(|variable| variable.value != earlier) else { continue };
            let both = earlier.as_ref().zip(variable.value.as_ref());
            variable.value = Some(Value::or_unknown(both.map(|(earlier, later)| earlier.merge(later))));
            if let Some(outer) = self.journals.last_mut() {
                outer.entry((store, name)).or_insert(earlier);
            }
        }
    }
}
