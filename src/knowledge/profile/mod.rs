//! Profiles: what is known about a project, and what a user asks of it.

pub mod condition;
mod depth;
mod format;
mod load;
mod path_template;
mod rule;
mod spanned;
mod validate;
mod values;

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;

pub use self::format::*;
pub use self::load::{
    Layer, built_in, built_in_layers, built_in_projects, is_file_name, parse_file, parse_shared_ahead,
};
pub use self::path_template::{PathTemplate, Piece};
pub use self::rule::*;
pub use self::spanned::Spanned;
pub use self::values::{Literal, Pattern};
use crate::base::error::Result;

/// A profile with all that it extends folded in.
pub struct Profile {
    pub name: String,
    /// All but the rules.
    pub content: Content,
    /// The variants of each code, in the order in which they are tried.
    pub rules: IndexMap<String, Vec<Rule>>,
    /// Its files, the most basic first.
    pub layers: Vec<Layer>,
}

/// Reads a file that `extends` names.
pub type Reader<'a> = &'a dyn Fn(&camino::Utf8Path) -> Result<String>;

impl Profile {
    /// Each of `tops` overrides those before it.
    pub fn load(tops: Vec<Layer>, read: Reader) -> Result<Self> {
        let layers = load::with_ancestors(tops, read)?;
        let (mut content, mut rules) = (Content::default(), IndexMap::new());
        for layer in &layers {
            add_rules(&mut rules, &layer.content);
            content.absorb(Content::clone(&layer.content));
        }
        // A team's file is named after the project that it extends.
        let named =
            layers.iter().rev().find(|layer| layer.content.project.is_some() || layer.name == GENERIC);
        let name = named.or(layers.last()).map(|layer| layer.name.clone()).unwrap_or_default();
        let profile = Self { name, content, rules, layers };
        validate::profile(&profile)?;
        Ok(profile)
    }

    pub fn title(&self) -> &str {
        self.content.project.as_ref().map_or("the project", |project| &project.title)
    }

    /// Whether `code` names a rule here or in any built-in profile; else the advice.
    pub fn check_code(&self, code: &str) -> Result<(), String> {
        let others = built_in_layers().flat_map(|layer| &layer.content.rules).map(|rule| rule.code.get_ref());
        if self.rules.contains_key(code) || others.clone().any(|other| other == code) {
            return Ok(());
        }
        Err(crate::base::text::suggestion(code, self.rules.keys().cloned().chain(others.cloned())))
    }
}

/// The profile for a project that no other one recognises.
pub const GENERIC: &str = "generic";

impl Content {
    fn absorb(&mut self, later: Self) {
        fn replace<T>(earlier: &mut Option<T>, later: Option<T>) {
            *earlier = later.or(earlier.take());
        }
        fn replace_list<T>(earlier: &mut Vec<T>, later: Vec<T>) {
            if !later.is_empty() {
                *earlier = later;
            }
        }
        replace(&mut self.project_version, later.project_version);
        replace(&mut self.driver, later.driver);
        replace(&mut self.project, later.project);
        replace(&mut self.conventions, later.conventions);
        replace(&mut self.links, later.links);
        replace(&mut self.cxx_first, later.cxx_first);
        replace(&mut self.python_module, later.python_module);
        self.estimates.extend(later.estimates);
        self.features.extend(later.features);
        self.allow.extend(later.allow);
        self.severity.extend(later.severity);
        self.required.extend(later.required);
        self.read_by_cmake.extend(later.read_by_cmake);
        self.languages.extend(later.languages);
        self.options.extend(later.options);
        self.facts.extend(later.facts);
        self.bounds.extend(later.bounds);
        self.trials.extend(later.trials);
        self.cases.extend(later.cases);
        self.places.extend(later.places);
        self.searches.extend(later.searches);
        self.find.extend(later.find);
        self.packages.extend(later.packages);
        for (language, later) in later.gpu {
            let earlier = self.gpu.entry(language).or_default();
            replace_list(&mut earlier.compiler, later.compiler);
            replace_list(&mut earlier.standard.0, later.standard.0);
            replace(&mut earlier.when, later.when);
            replace(&mut earlier.host_is_cc, later.host_is_cc);
            replace_list(&mut earlier.hosts, later.hosts);
            replace_list(&mut earlier.targets, later.targets);
        }
        self.drivers.splice(..0, later.drivers);
    }
}

fn add_rules(rules: &mut IndexMap<String, Vec<Rule>>, later: &Content) {
    let replaced: HashSet<_> =
        later.rules.iter().filter(|rule| !rule.adds).map(|rule| rule.code.get_ref()).collect();
    rules.retain(|code, _| !replaced.contains(code));
    for (code, symptom) in &later.symptoms {
        for rule in rules.get_mut(code.get_ref()).into_iter().flatten() {
            rule.symptom = Some(symptom.text.clone());
            rule.fails_at = symptom.fails_at.unwrap_or(rule.fails_at);
        }
    }
    let mut added = HashMap::new();
    for rule in &later.rules {
        let place = added.entry(rule.code.get_ref()).or_insert(0);
        rules.entry(rule.code.get_ref().clone()).or_default().insert(*place, rule.clone());
        *place += 1;
    }
}
