//! Which of CMake's policies are in force. Source: its manual, cmake-policies(7).

use std::collections::BTreeMap;

use super::state::State;
use crate::base::Version;
use crate::syntax::cmake::Value;

/// The policies that change what the reader models. Each is described by its `NEW` behaviour.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Policy {
    ListsKeepEmptyItems,
    BadReferenceIsError,
    IncludeHasPolicyScope,
    IfKnowsConstants,
    AtSignIsPlain,
    QuotedIsLiteral,
    SourcesAreFromHere,
    OptionHonoursVariable,
    LoopVariableIsLocal,
    CacheKeepsVariable,
    DependentOptionHasFullSyntax,
}

/// With its name, and the release that introduced it.
const ALL: [(Policy, &str, [u64; 3]); 11] = [
    (Policy::ListsKeepEmptyItems, "CMP0007", [2, 6, 0]),
    (Policy::BadReferenceIsError, "CMP0010", [2, 6, 3]),
    (Policy::IncludeHasPolicyScope, "CMP0011", [2, 6, 3]),
    (Policy::IfKnowsConstants, "CMP0012", [2, 8, 0]),
    (Policy::AtSignIsPlain, "CMP0053", [3, 1, 0]),
    (Policy::QuotedIsLiteral, "CMP0054", [3, 1, 0]),
    (Policy::SourcesAreFromHere, "CMP0076", [3, 13, 0]),
    (Policy::OptionHonoursVariable, "CMP0077", [3, 13, 0]),
    (Policy::LoopVariableIsLocal, "CMP0124", [3, 21, 0]),
    (Policy::CacheKeepsVariable, "CMP0126", [3, 21, 0]),
    (Policy::DependentOptionHasFullSyntax, "CMP0127", [3, 22, 0]),
];

/// Whether each is `NEW`. One that is not listed is unknown.
#[derive(Clone, Default, PartialEq)]
pub struct Policies(BTreeMap<Policy, bool>);

impl Policies {
    pub fn is_new(&self, policy: Policy) -> Option<bool> {
        self.0.get(&policy).copied()
    }

    /// Keeps only what holds whether these are in force or `other`.
    pub fn merge(&mut self, other: &Self) {
        self.0.retain(|policy, is_new| other.0.get(policy) == Some(is_new));
    }
}

/// The CMake that runs, if it is known.
pub fn running_cmake(state: &State) -> Option<Version> {
    Version::leading(state.context.built_in("CMAKE_VERSION")??.known()?)
}

fn reaches(version: &Version, release: [u64; 3]) -> bool {
    Version::leading(&format!("{version}.0.0")) >= Version::new(release.into())
}

/// `cmake_policy(VERSION least...most)`.
pub fn set_version(state: &mut State, range: Option<(Version, Version)>) {
    let running = running_cmake(state);
    let floor = state
        .peek("CMAKE_POLICY_VERSION_MINIMUM")
        .or(state.context.environment("CMAKE_POLICY_VERSION_MINIMUM"));
    let is_new = |name: &str, release| {
        let (least, most) = range.as_ref()?;
        match reaches(most, release) {
            _ if reaches(least, release) => Some(true),
            true => running.as_ref().map(|running| reaches(running, release)),
            // CMake 4 has lost the old behaviour of these.
            false if running.as_ref().is_some_and(|own| own.major() >= 4) && name <= "CMP0065" => Some(true),
            false
                if floor.as_ref().is_some_and(|floor| {
                    floor.known().and_then(Version::leading).is_none_or(|floor| reaches(&floor, release))
                }) =>
            {
                None
            }
            false => default_of(state, name),
        }
    };
    let known = ALL.into_iter().filter_map(|(policy, name, release)| Some((policy, is_new(name, release)?)));
    state.policies = Policies(known.collect());
}

/// A policy that nothing sets behaves as `OLD`, unless a variable says otherwise.
fn default_of(state: &State, name: &str) -> Option<bool> {
    let variable = format!("CMAKE_POLICY_DEFAULT_{name}");
    match state.given(&variable) {
        Some(value) => value.known().map(|value| value == "NEW"),
        None => Some(false),
    }
}

/// `cmake_policy(SET name setting)`.
pub fn set_one(state: &mut State, name: &Value, setting: &Value) {
    for (policy, ..) in ALL.into_iter().filter(|(_, own, _)| name.known().is_none_or(|name| name == *own)) {
        match name.known().and(setting.known()) {
            Some(setting) => state.policies.0.insert(policy, setting == "NEW"),
            None => state.policies.0.remove(&policy),
        };
    }
}

/// `if(POLICY name)`.
pub fn exists(state: &State, name: &str) -> Option<bool> {
    let number: u32 = name.strip_prefix("CMP").filter(|digits| digits.len() == 4)?.parse().ok()?;
    let later = ALL.into_iter().find(|(_, own, _)| *own >= name);
    // Policies are numbered in the order in which they came.
    let has_later =
        later.zip(running_cmake(state)).is_some_and(|((.., release), running)| reaches(&running, release));
    (has_later || number <= 100 && running_cmake(state).is_none_or(|running| reaches(&running, [3, 17, 0])))
        .then_some(true)
}
