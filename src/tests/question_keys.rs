//! A snapshot stores each answer under its whole question, which may hold a regular expression or a
//! trial's source. Editing that text, even a comment in it, leaves existing snapshots without an answer.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Deserialize;

use crate::machine::{Machine, Program, Question};

const ADVICE: &str = "\
Snapshots store answers under these texts, which tests/formats/question-keys.toml lists.
- If you edited one, undo that: with every existing snapshot, the rules that need it would be unchecked.
  If the edit is worth that, replace the entry and say so in the release notes.
- If you added one, add its entry.
- If you removed the last scenario that asks for one, add another.";

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Key {
    Pattern(String),
    Source(String),
}

impl Key {
    /// As it is written in the list.
    fn entry(&self) -> String {
        let (kind, text) = match self {
            Self::Pattern(text) => ("pattern", text),
            Self::Source(text) => ("source", text),
        };
        format!("[[keys]]\n{kind} = {}\n", toml::Value::from(text.as_str()))
    }
}

/// The texts in the questions so far. An ISA extension's probe is stored by its name, so its source may change.
pub fn asked_of(machine: &Machine) -> Vec<Key> {
    let key = |question| match question {
        Question::Matches(matches) => Some(Key::Pattern(matches.pattern)),
        Question::Trial(trial) => match trial.program {
            Program::Text(source) => Some(Key::Source(source)),
            Program::Probe(_) => None,
        },
        _ => None,
    };
    machine.record().into_iter().filter_map(|record| key(record.question)).collect()
}

/// `asked` must come from all the scenarios.
pub fn assert_as_listed(asked: &BTreeSet<Key>) {
    #[derive(Deserialize)]
    struct List {
        keys: BTreeSet<Key>,
    }
    let List { keys } = toml::from_str(include_str!("../../tests/formats/question-keys.toml")).unwrap();
    assert!(
        *asked == keys,
        "{ADVICE}\n\nListed, but no longer asked:\n\n{}\nAsked, but not listed:\n\n{}",
        keys.difference(asked).map(Key::entry).join("\n"),
        asked.difference(&keys).map(Key::entry).join("\n"),
    );
}
