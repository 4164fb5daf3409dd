//! Finds the cause of a failure in a build's log, by the symptoms of the rules.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::io::{self, Read};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Regex, RegexSet};

use super::manual::{RuleEntry, describe_rule};
use crate::base::{Severity, Stage};
use crate::knowledge::profile::{Layer, Rule};
use crate::syntax::log;
pub use crate::syntax::log::Line;

/// A symptom may span this many lines, since CMake, mail and forums wrap long ones.
const LINES_JOINED: usize = 4;
/// A shorter symptom would match too many failures.
const MIN_SYMPTOM_LENGTH: usize = 17;

pub struct Diagnosis {
    pub first_error: Option<Line>,
    /// Each code once, the likeliest first.
    pub causes: Vec<Cause>,
}

pub struct Cause {
    pub rule: RuleEntry,
    pub line: Line,
    /// The `--profile` with which `check` would confirm it.
    pub profile: Option<String>,
}

/// A regular expression that recognises a rule's failure in a log.
struct Signature<'l> {
    layer: &'l Layer,
    rule: &'l Rule,
    pattern: String,
    /// It is from a `[logs]` table, and so more exact than one made from a symptom.
    is_exact: bool,
}

type Matched<'l> = (&'l Signature<'l>, Line);

fn signatures(layers: &[Layer]) -> Vec<Signature<'_>> {
    static FACT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\{[^}]*\}").expect("the pattern is fixed"));
    let rules = layers.iter().flat_map(|layer| layer.raw.rules.iter().map(move |rule| (layer, rule)));
    let mut signatures = Vec::new();
    for layer in layers {
        let content = &layer.raw;
        // The file's own variant is preferred, and then a shared one.
        let rule_of = |code| {
            let variants = rules.clone().filter(|(_, rule)| rule.code == code);
            Some(variants.min_by_key(|(own, _)| (own.name != layer.name, own.raw.project.is_some()))?.1)
        };
        for (code, patterns) in &content.logs {
            for (rule, pattern) in rule_of(code.clone()).into_iter().cartesian_product(patterns) {
                signatures.push(Signature { layer, rule, pattern: pattern.0.clone(), is_exact: true });
            }
        }
        // An entry in `[logs]` replaces the symptoms of that code in the same file.
        let own = content.rules.iter().filter(|rule| !content.logs.contains_key(&rule.code));
        let own = own.filter_map(|rule| Some((rule, rule.symptom.as_ref()?)));
        let inherited = content.symptoms.iter();
        let inherited = inherited.filter_map(|(code, symptom)| Some((rule_of(code.clone())?, &symptom.text)));
        for (rule, symptom) in own.chain(inherited) {
            let wordings = symptom.text.split(", or: ").map(log::normalise);
            for text in wordings.filter(|text| FACT.replace_all(text, "").len() >= MIN_SYMPTOM_LENGTH) {
                let pattern = FACT.split(&text).map(regex::escape).join(r"\S*");
                signatures.push(Signature { layer, rule, pattern, is_exact: false });
            }
        }
    }
    signatures
}

pub fn diagnose(log: impl Read, layers: &[Layer]) -> io::Result<Diagnosis> {
    let signatures = signatures(layers);
    let set = RegexSet::new(signatures.iter().map(|one| &one.pattern)).map_err(io::Error::other)?;
    let projects = layers.iter().filter(|layer| !layer.raw.log_names.is_empty()).collect_vec();
    let names = projects.iter().map(|layer| layer.raw.log_names.iter().map(|name| &name.0).join("|"));
    let names = RegexSet::new(names).map_err(io::Error::other)?;

    let (mut first_error, mut mentions) = (None, vec![0u64; projects.len()]);
    let (mut found, mut recent) = (vec![None; signatures.len()], VecDeque::<Line>::new());
    for line in log::lines(log).filter_ok(|line| !line.normalised.is_empty()) {
        let line = line?;
        if first_error.is_none() && line.is_error() {
            first_error = Some(line.clone());
        }
        names.matches(&line.normalised).iter().for_each(|index| mentions[index] += 1);
        if recent.len() == LINES_JOINED {
            recent.pop_front();
        }
        recent.push_back(line);
        let joined = |from: usize| recent.iter().skip(from).map(|line| &line.normalised).join(" ");
        let whole = joined(0);
        if !set.is_match(&whole) {
            continue;
        }
        for index in set.matches(&whole).into_iter().filter(|index| found[*index].is_none()).collect_vec() {
            let start = (0..recent.len()).rfind(|from| set.matches(&joined(*from)).matched(index));
            found[index] = start.map(|start| recent[start].clone());
        }
    }
    let project = projects.into_iter().zip(mentions).filter(|(_, count)| *count > 0);
    let project = project.max_by_key(|(_, count)| *count).map(|(layer, _)| layer);
    let matched = signatures.iter().zip(found).filter_map(|(signature, line)| Some((signature, line?)));
    let causes = ranked(matched.collect(), project).map(|(one, line)| cause(one, line, project, layers));
    Ok(Diagnosis { first_error, causes: causes.collect() })
}

/// `project` is the profile that the log names most often.
fn ranked<'l>(matched: Vec<Matched<'l>>, project: Option<&Layer>) -> impl Iterator<Item = Matched<'l>> {
    let is_other = |layer: &Layer| project.is_some_and(|project| project.name != layer.name);
    let is_of_other_project = |layer: &Layer| layer.raw.project.is_some() && is_other(layer);
    let is_harmless = |rule: &Rule| {
        rule.fails_at == Stage::Silent || rule.severity != Severity::Error && rule.fails_at == Stage::Run
    };
    // Of several rules that match one line, the most specific is kept.
    matched
        .into_iter()
        .sorted_by_key(|(Signature { layer, pattern, is_exact, .. }, line)| {
            (line.number, !is_exact, is_of_other_project(layer), Reverse(pattern.len()))
        })
        .unique_by(|(_, line)| line.number)
        .sorted_by_key(|(signature, _)| is_harmless(signature.rule))
        .unique_by(|(signature, _)| &signature.rule.code)
}

fn cause(signature: &Signature, line: Line, project: Option<&Layer>, layers: &[Layer]) -> Cause {
    let Signature { layer, rule, .. } = *signature;
    let rules = [layer].into_iter().chain(layers).flat_map(|layer| &layer.raw.rules);
    let explanation = rules.filter(|other| other.code == rule.code).find_map(|rule| rule.explanation.clone());
    let profile = project.or(layer.raw.project.as_ref().map(|_| layer));
    let profile = profile.map(|own| if own.is_built_in { own.name.clone() } else { own.path.to_string() });
    Cause { rule: RuleEntry { explanation, ..describe_rule(layer, rule) }, line, profile }
}
