//! CMake's variables and its cache, with values that may be unknown.

use std::collections::HashMap;

use indexmap::IndexMap;

use super::UNKNOWN;
use super::outline::Place;

type Journal = HashMap<(Option<usize>, String), Option<String>>;

#[derive(Clone, Debug)]
pub struct Slot {
    /// `None` hides the variable of an outer scope.
    pub value: Option<String>,
    pub kind: Option<String>,
    pub place: Place,
    /// It was set because of a guess.
    pub is_guessed: bool,
    pub causes: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Cache,
    Scope(usize),
}

pub struct Variables {
    pub cache: IndexMap<String, Slot>,
    pub scopes: Vec<IndexMap<String, Slot>>,
    /// For each branch that may or may not run: what it changed, and the value before.
    journals: Vec<Journal>,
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

    pub fn normal(&self, name: &str) -> Option<&Slot> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name))
    }

    /// `before` is what a reader saw until now.
    pub fn put(&mut self, store: Store, name: &str, slot: Slot, before: Option<String>) {
        let depth = if let Store::Scope(depth) = store { Some(depth) } else { None };
        if let Some(journal) = self.journals.last_mut() {
            journal.entry((depth, name.into())).or_insert(before);
        }
        // A scope is a copy of its parent, so it does not see what is set there later.
        if store != self.current() && store != Store::Cache {
            let seen = self.normal(name).cloned().unwrap_or(Slot { value: None, ..slot.clone() });
            self.scopes.last_mut().map(|scope| scope.entry(name.into()).or_insert(seen));
        }
        depth.map_or(&mut self.cache, |depth| &mut self.scopes[depth]).insert(name.into(), slot);
    }

    pub fn is_in_doubt(&self) -> bool {
        !self.journals.is_empty()
    }

    pub fn enter_doubt(&mut self) {
        self.journals.push(HashMap::new());
    }

    /// Whatever the branch changed is now unknown.
    pub fn leave_doubt(&mut self) {
        for ((depth, name), before) in self.journals.pop().unwrap_or_default() {
            let table = depth.map_or(Some(&mut self.cache), |depth| self.scopes.get_mut(depth));
            if let Some(slot) =
                table.and_then(|table| table.get_mut(&name)).filter(|slot| slot.value != before)
            {
                slot.value = Some(merged(before.as_deref(), slot.value.as_deref()));
                if let Some(outer) = self.journals.last_mut() {
                    outer.entry((depth, name)).or_insert(before);
                }
            }
        }
    }
}

/// What was there before an append is still known.
fn merged(before: Option<&str>, after: Option<&str>) -> String {
    let kept = before.filter(|before| {
        !before.is_empty() && after.is_some_and(|after| after.starts_with(&format!("{before};")))
    });
    match kept {
        Some(kept) if kept.ends_with(UNKNOWN) => kept.into(),
        Some(kept) => format!("{kept};{UNKNOWN}"),
        None => UNKNOWN.into(),
    }
}
