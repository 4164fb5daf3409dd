//! Tries fixes before they are offered, and searches for a set of them that passes.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::judge::{judge, severity_of};
use crate::base::finding::{Change, Cost, Finding, Fix, Severity, Verdict};
use crate::knowledge::catalog::sdks;
use crate::model::resolve::{Build, tuning};

/// How many requests `recommend` may judge before it gives up.
const BUDGET: usize = 200;
const MOST_FIXES_SHOWN: usize = 3;

/// The verdict, with only the fixes that clear their finding, the cheapest first.
pub fn verdict_with_fixes(build: &Build) -> Verdict {
    let mut verdict = judge(build);
    for finding in &mut verdict.findings {
        let advice = finding.fixes.iter().filter(|fix| fix.changes.is_empty()).cloned().collect_vec();
        let mut working = working_fixes(build, finding);
        // Many installs may qualify; the last fix is the one that needs none of them.
        if working.len() > MOST_FIXES_SHOWN {
            working.drain(MOST_FIXES_SHOWN - 1..working.len() - 1);
        }
        let (free, costly): (Vec<Fix>, Vec<Fix>) =
            working.into_iter().partition(|fix| fix.cost < Cost::Request);
        finding.fixes = [free, advice, costly].concat();
    }
    verdict
}

fn working_fixes(build: &Build, finding: &Finding) -> Vec<Fix> {
    if finding.fixes.iter().all(|fix| fix.changes.is_empty()) {
        return Vec::new();
    }
    let required = build.required_options();
    let clears = |changes: &[Change]| {
        let changed = build.with_request(build.request.with(changes));
        if !required.iter().all(|name| changed.is_wanted(name)) {
            return false;
        }
        severity_of(&changed, &finding.code)
            .is_ok_and(|severity| severity.is_none_or(|now| now > finding.severity))
    };
    let mut working: Vec<Fix> = Vec::new();
    for fix in finding.fixes.iter().filter(|fix| !fix.changes.is_empty() && clears(&fix.changes)) {
        // A selection pins several variables, and is judged whole: fewer may clear the finding
        // only by losing the SDK altogether.
        let outcome = |changes: &[Change]| outcome(&build.with_request(build.request.with(changes)));
        let whole = outcome(&fix.changes);
        let changes = minimal(fix.changes.clone(), |fewer| !fewer.is_empty() && outcome(fewer) == whole);
        if working.iter().all(|known| known.changes != changes) {
            working.push(Fix { changes, ..fix.clone() });
        }
    }
    working.sort_by_key(|fix| fix.cost);
    working
}

/// All that a user would notice: the findings, what was selected, and what is asked for.
fn outcome(build: &Build) -> impl PartialEq + use<> {
    let verdict = judge(build);
    let findings = verdict.findings.into_iter().map(|finding| (finding.code, Some(finding.severity)));
    let findings = findings.chain(verdict.unchecked.into_iter().map(|rule| (rule.code, None))).collect_vec();
    let selected = build.selected();
    let roots = selected
        .iter()
        .flat_map(|(_, selections)| selections.iter())
        .filter_map(|selection| selection.root.as_ref());
    (
        findings,
        roots.map(|root| build.machine.real(&root.path).unwrap_or_default()).collect_vec(),
        wanted(build),
    )
}

/// The SDKs that an option asks for.
fn wanted(build: &Build) -> BTreeSet<&'static str> {
    let kinds = sdks::all().map(|sdk| sdk.kind.as_str());
    kinds.filter(|kind| build.options_needing(kind).is_ok_and(|names| !names.is_empty())).collect()
}

/// A test of other repairs against these: no more trouble, and no feature lost on the way.
pub fn is_as_good<'a>(build: &'a Build, repairs: &[Repair]) -> impl Fn(&[Repair]) -> bool + use<'a> {
    let (whole, kept) = (trouble(build, repairs), wanted(&repaired(build, repairs)));
    move |fewer| trouble(build, fewer) <= whole && wanted(&repaired(build, fewer)).is_superset(&kept)
}

/// Leaves out each item that `suffices` can do without.
fn minimal<T: Clone>(mut items: Vec<T>, suffices: impl Fn(&[T]) -> bool) -> Vec<T> {
    for index in (0..items.len()).rev() {
        let fewer = [&items[..index], &items[index + 1..]].concat();
        if suffices(&fewer) {
            items = fewer;
        }
    }
    items
}

/// A change, and what called for it.
#[derive(Clone, Debug)]
pub struct Repair {
    pub change: Change,
    pub why: String,
    pub cost: Cost,
    /// The build would work without it.
    pub is_tuning: bool,
}

pub struct Recommendation {
    pub changes: Vec<Repair>,
    /// What was left open, and is not to go unsaid.
    pub remarks: Vec<String>,
}

/// The changes that leave no error, giving up as little as possible, and then those that suit the
/// machines. `None` if errors remain.
pub fn recommend(build: &Build) -> Option<Recommendation> {
    let mut budget = BUDGET;
    let repairs = [Cost::Nothing, Cost::Default, Cost::Request]
        .into_iter()
        .find_map(|most| search(build, Vec::new(), most, &mut budget))?;
    let suffices = is_as_good(build, &repairs);
    let changes = tuned(build, minimal(repairs, suffices));
    let (tunings, repairs): (Vec<_>, Vec<_>) = changes.into_iter().partition(|repair| repair.is_tuning);
    let suffices = is_as_good(build, &[&repairs[..], &tunings].concat());
    let repairs = minimal(repairs, |fewer| suffices(&[fewer, &tunings].concat()));
    let changes = [repairs, tunings].concat();

    let last = repaired(build, &changes);
    let cause = last
        .packaging()
        .ok()
        .flatten()
        .map_or("no GPU that suits is known".into(), |name| format!("{name} is set"));
    let unfilled = last
        .unfilled_targets()
        .into_iter()
        .map(|name| format!("{name} is left to the project, since {cause}; name the GPUs with --run-on"));
    let lost = build
        .request
        .unfollowed
        .iter()
        .map(|part| format!("this does not hold the effect of {part}; keep your -C"));
    Some(Recommendation { remarks: unfilled.chain(lost).collect(), changes })
}

fn replacing(repairs: &[Repair], fix: &Fix, why: &str, is_tuning: bool) -> Vec<Repair> {
    let kept = repairs
        .iter()
        .filter(|repair| fix.changes.iter().all(|change| change.name() != repair.change.name()));
    let cost = if is_tuning { Cost::Nothing } else { fix.cost };
    let added =
        fix.changes.iter().map(|change| Repair { change: change.clone(), why: why.into(), cost, is_tuning });
    kept.cloned().chain(added).collect()
}

fn reason(finding: &Finding, fix: &Fix) -> String {
    format!("{}: {}; {}", finding.code, finding.message, fix.text).trim_end_matches([';', ' ']).into()
}

/// Adds the free fixes of warnings, and each tuning that brings no new trouble.
fn tuned(original: &Build, mut repairs: Vec<Repair>) -> Vec<Repair> {
    let offer = |repairs: &mut Vec<Repair>, fix: &Fix, why: &str| {
        let is_new = fix
            .changes
            .iter()
            .all(|change| repairs.iter().all(|repair| repair.change.name() != change.name()));
        let with_it = replacing(repairs, fix, why, true);
        let is_taken = is_new && trouble(original, &with_it) <= trouble(original, repairs);
        if is_taken {
            *repairs = with_it;
        }
        is_taken
    };
    for finding in judge(&repaired(original, &repairs))
        .findings
        .iter()
        .filter(|finding| finding.counts_as(Severity::Warning))
    {
        let fixes = working_fixes(&repaired(original, &repairs), finding);
        fixes.iter().find(|fix| fix.cost == Cost::Nothing && offer(&mut repairs, fix, &reason(finding, fix)));
    }
    for stage in tuning::STAGES {
        let build = repaired(original, &repairs);
        // What is selected is known only once the rules have looked.
        judge(&build);
        for fix in stage(&build).unwrap_or_default() {
            offer(&mut repairs, &fix, &fix.text);
        }
    }
    repairs
}

/// How many errors, then warnings, then unchecked rules remain.
pub fn trouble(build: &Build, repairs: &[Repair]) -> (usize, usize, usize) {
    let verdict = judge(&repaired(build, repairs));
    (verdict.count(Severity::Error), verdict.count(Severity::Warning), verdict.unchecked.len())
}

pub fn repaired<'a>(build: &Build<'a>, repairs: &[Repair]) -> Build<'a> {
    build.with_request(build.request.with(repairs.iter().map(|repair| &repair.change)))
}

fn search(original: &Build, repairs: Vec<Repair>, most: Cost, budget: &mut usize) -> Option<Vec<Repair>> {
    *budget = budget.checked_sub(1)?;
    let build = repaired(original, &repairs);
    let errors =
        judge(&build).findings.into_iter().filter(|finding| finding.counts_as(Severity::Error)).collect_vec();
    if errors.is_empty() {
        return Some(repairs);
    }
    // An error with no fix of its own may still go when another error's fix drops a feature.
    let (finding, fixes) = errors
        .iter()
        .map(|finding| (finding, working_fixes(&build, finding)))
        .find(|(_, fixes)| !fixes.is_empty())?;
    let is_new =
        |fix: &Fix| fix.changes.iter().any(|change| repairs.iter().all(|repair| repair.change != *change));
    fixes.into_iter().filter(|fix| fix.cost <= most && is_new(fix)).find_map(|fix| {
        search(original, replacing(&repairs, &fix, &reason(finding, &fix), false), most, budget)
    })
}
