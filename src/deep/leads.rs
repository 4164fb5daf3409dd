//! Follows the configure's trace backwards, from a flag or a refusal to the cache entries that flowed into it.

use std::collections::HashMap;

use indexmap::IndexSet;
use itertools::Itertools;

use super::origins::Origins;
use crate::base::is_plain_name;
use crate::model::Lead;
use crate::syntax::cmake::trace::Entry;

/// A variable that is set more often than this is followed from its latest assignments only.
const MOST_ASSIGNMENTS: usize = 12;
const MOST_STEPS: usize = 6;

/// For each variable, the project's own commands that may set it.
pub type Assignments = HashMap<String, Vec<Entry>>;

pub fn assignments(origins: &Origins) -> Assignments {
    let mut all = Assignments::new();
    origins.visit_trace(|stack| {
        let only_first = stack.is("set") || stack.is("foreach");
        let is_assignment = only_first || stack.is("list") || stack.is("string");
        let Some(mut entry) = is_assignment.then(|| stack.top()).filter(|entry| origins.is_own(entry)) else {
            return;
        };
        // `list` and `string` have their result in many places, so any name counts.
        let words = std::mem::take(&mut entry.arguments).into_iter();
        let names = if only_first { words.take(1).collect_vec() } else { words.skip(1).collect() };
        for name in names.into_iter().filter(|name| is_plain_name(name)) {
            let known = all.entry(name).or_default();
            known.retain(|other| (other.line, &other.file) != (entry.line, &entry.file));
            known.insert(0, entry.clone());
            known.truncate(MOST_ASSIGNMENTS);
        }
    });
    all
}

/// The entries that flow into the commands of `stacks` or into `variables`, the nearest first.
pub fn flowing_into(origins: &Origins, stacks: &[Vec<Entry>], variables: &[&str]) -> Vec<Lead> {
    let calls = stacks.iter().flat_map(|stack| stack.iter().rev()).filter(|entry| origins.is_own(entry));
    let mut names: IndexSet<_> = variables.iter().map(ToString::to_string).collect();
    names.extend(calls.flat_map(|entry| origins.names_at(entry)));
    let mut followed = 0;
    for _ in 0..MOST_STEPS {
        let open = std::mem::replace(&mut followed, names.len())..followed;
        let setters =
            open.filter_map(|index| origins.assignments().get(&names[index])).flatten().collect_vec();
        names.extend(setters.into_iter().flat_map(|entry| origins.names_at(entry)));
    }
    names.iter().filter_map(|name| of_entry(origins, name, false)).collect()
}

/// The entries that flow into the GPU architectures of the real commands.
pub fn of_gpu_code(origins: &Origins) -> Vec<Lead> {
    let is_property = |word: &str| ["CUDA_ARCHITECTURES", "HIP_ARCHITECTURES"].contains(&word);
    let stacks = [
        origins.stacks_with("_ARCHITECTURES", is_property),
        origins.stacks_with("compute_", |word| word.contains("compute_")),
    ];
    let leads =
        flowing_into(origins, &stacks.concat(), &["CMAKE_CUDA_ARCHITECTURES", "CMAKE_HIP_ARCHITECTURES"]);
    // If an option of the project's flows into CMake's own variable, setting that variable has no effect.
    leads.into_iter().sorted_by_key(|lead| lead.name.starts_with("CMAKE_")).collect()
}

/// `None` unless it is an entry that a user would set.
pub fn of_entry(origins: &Origins, name: &str, is_guard: bool) -> Option<Lead> {
    let entry = origins.cache.get(name)?;
    let is_cmakes = name.starts_with("CMAKE_") && !name.ends_with("_ARCHITECTURES");
    let choices = origins.cached(&format!("{name}-STRINGS")).into_iter().flat_map(|list| list.split(';'));
    (!is_cmakes && matches!(entry.kind.as_deref(), Some("BOOL" | "STRING" | "UNINITIALIZED"))).then(|| Lead {
        name: name.into(),
        value: entry.value.clone(),
        choices: choices.map(Into::into).collect(),
        is_guard,
    })
}
