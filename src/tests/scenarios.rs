//! Runs the files in `tests/scenarios/`: each case is a machine, a request and its findings.

use std::collections::{BTreeMap, BTreeSet};

use camino::Utf8PathBuf;
use clap::Parser;
use include_dir::{Dir, include_dir};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Deserialize;

use super::world::{File, SOURCE, World};
use crate::base::finding::{Change, Severity, Verdict};
use crate::check::inventory::Inventory;
use crate::check::judge::first_firing;
use crate::check::repair::{is_as_good, recommend, repaired, trouble, verdict_with_fixes};
use crate::cli::input::{Inputs, RequestArguments};
use crate::knowledge::profile::{Rule, built_in_layers};
use crate::machine::snapshot::Snapshot;
use crate::machine::{Machine, Oracle};
use crate::report::human::Detail;
use crate::report::{human, json, scan};

static SCENARIOS: Dir = include_dir!("$CARGO_MANIFEST_DIR/tests/scenarios");

/// At the top of a file, `machine` and `args` go before those of each case.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    pub name: String,
    machine: Vec<String>,
    files: BTreeMap<Utf8PathBuf, File>,
    env: BTreeMap<String, String>,
    args: String,
    /// Every finding, as `severity:code`.
    findings: Vec<String>,
    unchecked: Vec<String>,
    /// Text in the report of `check -v`.
    says: Vec<String>,
    /// Every repair of `recommend`, or just "impossible"; and its other changes.
    recommends: Option<Vec<String>>,
    tunes: Option<Vec<String>>,
    /// Every install that `scan` lists, as `kind version root`.
    installs: Option<Vec<String>>,
    /// The public report that the case is rebuilt from, and whether its cause showed beforehand.
    report: Option<String>,
    partly: bool,
    /// No finding names the report's cause.
    missed: bool,
    /// What its repair adds to the machine, and the arguments that replace these.
    twin: Option<Box<Case>>,
    case: Vec<Case>,
}

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    request: RequestArguments,
}

pub fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for file in SCENARIOS.files().filter(|file| !file.path().ends_with("parts.toml")) {
        let path = file.path().display();
        let shared: Case =
            toml::from_str(file.contents_utf8().unwrap()).unwrap_or_else(|error| panic!("{path}: {error}"));
        cases.extend(shared.case.iter().map(|case| Case {
            name: format!("{path}: {}", case.name),
            machine: [&shared.machine[..], &case.machine].concat(),
            args: format!("{} {}", shared.args, case.args),
            ..case.clone()
        }));
    }
    cases
}

impl Case {
    fn world(&self) -> World {
        let mut world = World::new();
        self.machine.iter().for_each(|part| world.add(part));
        world.files.extend(self.files.clone());
        world.variables.extend(self.env.clone());
        world
    }

    pub fn inputs_on(&self, machine: impl Oracle + 'static) -> Inputs {
        let words = shlex::split(&format!("check {}", self.args)).unwrap();
        let command = Command::try_parse_from(words).unwrap_or_else(|error| panic!("{}: {error}", self.name));
        let inputs =
            command.request.load_on(Machine::new(machine), Machine::new(self.world()), SOURCE.into());
        inputs.unwrap_or_else(|error| panic!("{}: {error}", self.name))
    }

    pub fn inputs(&self) -> Inputs {
        self.inputs_on(self.world())
    }
}

/// Fails with the complaints of all cases at once.
fn for_each_case(complaint: impl Fn(&Case) -> Option<String> + Sync) {
    for_every(1, complaint);
}

fn for_every(nth: usize, complaint: impl Fn(&Case) -> Option<String> + Sync) {
    let complaints: Vec<_> = cases()
        .par_iter()
        .step_by(nth)
        .filter_map(|case| Some(format!("== {}\n{}", case.name, complaint(case)?)))
        .collect();
    assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
}

fn codes(verdict: &Verdict) -> BTreeSet<String> {
    verdict.findings.iter().map(|finding| format!("{}:{}", finding.severity.name(), finding.code)).collect()
}

/// The findings for a CUDA build with one variable set.
pub fn codes_with_cuda((name, value): (&str, &str)) -> BTreeSet<String> {
    let machine = ["cuda 12.4.131 /cuda", "path /cuda/bin"].map(Into::into).into();
    let case = Case {
        machine,
        env: [(name.into(), value.into())].into(),
        args: "-DWITH_CUDA=ON".into(),
        ..Case::default()
    };
    codes(&verdict_with_fixes(&case.inputs().build().unwrap()))
}

#[test]
fn each_case_gives_its_findings_and_no_others() {
    for_each_case(|case| {
        let inputs = case.inputs();
        let build = inputs.build().unwrap();
        let verdict = verdict_with_fixes(&build);
        let report =
            anstream::adapter::strip_str(&human::check(&build, &verdict, Detail::Verbose, false)).to_string();
        let squeezed = report.split_whitespace().join(" ");
        // The words are those of a Unix host's shell and slashes.
        let unsaid = case.says.iter().filter(|text| cfg!(unix) && !squeezed.contains(*text)).collect_vec();
        let as_expected = codes(&verdict) == BTreeSet::from_iter(case.findings.clone())
            && verdict.unchecked.iter().map(|rule| &rule.code).sorted().eq(case.unchecked.iter().sorted());
        let has_no_fix = verdict
            .findings
            .iter()
            .any(|finding| finding.severity == Severity::Error && finding.fixes.is_empty());
        let report =
            anstream::adapter::strip_str(&human::check(&build, &verdict, Detail::Normal, false)).to_string();
        (!as_expected || has_no_fix || !unsaid.is_empty() || report.contains("(unknown)")).then(|| {
            format!(
                "expected {:?}, each error with a fix; it does not say {unsaid:?}\n{report}",
                case.findings
            )
        })
    });
}

#[test]
fn reports_are_caught_and_their_twins_pass() {
    for_each_case(|case| {
        let twin = case.report.as_ref().map(|_| case.twin.clone().expect("a report has a twin"))?;
        let twin = Case {
            machine: [&case.machine[..], &twin.machine].concat(),
            files: case.files.clone().into_iter().chain(twin.files).collect(),
            env: case.env.clone().into_iter().chain(twin.env).collect(),
            args: if twin.args.is_empty() { case.args.clone() } else { twin.args },
            ..case.clone()
        };
        let inputs = twin.inputs();
        let verdict = verdict_with_fixes(&inputs.build().unwrap());
        let left = codes(&verdict)
            .into_iter()
            .filter(|found| found.starts_with("error") || !case.missed && case.findings.contains(found));
        let left = left.chain(verdict.unchecked.iter().map(|rule| rule.code.clone())).join(" ");
        (!left.is_empty()).then_some(left)
    });
    let reports = cases().into_iter().filter(|case| case.report.is_some()).collect_vec();
    let figure = |partly| {
        let group = reports.iter().filter(|case| case.partly == partly).collect_vec();
        let caught = group.iter().filter(|case| !case.missed && !case.findings.is_empty());
        format!("{} of the {}", caught.count(), group.len())
    };
    let page = include_str!("../../docs/testing.md").split_whitespace().join(" ");
    assert!(
        page.contains(&figure(false)) && page.contains(&figure(true)),
        "{}; {}",
        figure(false),
        figure(true)
    );
}

#[test]
fn a_recommendation_passes_is_minimal_and_is_final() {
    for_each_case(|case| {
        let inputs = case.inputs();
        let build = inputs.build().unwrap();
        let repairs = recommend(&build).map(|recommendation| recommendation.changes);
        let written = |change: &Change| match change {
            Change::Define { name, value } => format!("-D{name}={value}"),
            Change::Env { name, value } => format!("{name}={value}"),
            Change::Jobs(count) => format!("-j {count}"),
            Change::UnsetEnv { name } => format!("unset {name}"),
        };
        let changes = repairs.as_ref().map_or(vec!["impossible".into()], |repairs| {
            repairs.iter().filter(|repair| !repair.is_tuning).map(|repair| written(&repair.change)).collect()
        });
        let tunings = repairs
            .iter()
            .flatten()
            .filter(|repair| repair.is_tuning)
            .map(|repair| written(&repair.change))
            .collect_vec();
        if case.tunes.as_ref().is_some_and(|expected| *expected != tunings) {
            return Some(format!("tunes {tunings:?}"));
        }
        if case.recommends.as_ref().is_some_and(|expected| *expected != changes) {
            return Some(format!("recommends {changes:?}"));
        }
        let repairs = repairs?;
        let whole = trouble(&build, &repairs);
        let without = |index: usize| [&repairs[..index], &repairs[index + 1..]].concat();
        let suffices = is_as_good(&build, &repairs);
        let is_minimal = (0..changes.len()).all(|index| !suffices(&without(index)));
        let is_final = recommend(&repaired(&build, &repairs)).is_some_and(|more| more.changes.is_empty());
        (whole.0 > 0 || !is_minimal || !is_final)
            .then(|| format!("{changes:?}: minimal {is_minimal}, final {is_final}"))
    });
}

#[test]
fn a_snapshot_gives_the_verdict_of_its_machine() {
    let is_full_tier = crate::host::variable("BUILDPROBE_LAB_TIER").is_some_and(|tier| tier == "full");
    for_every(if is_full_tier { 1 } else { 5 }, |case| {
        let inputs = case.inputs();
        let build = inputs.build().unwrap();
        let live = json::check(&build, &verdict_with_fixes(&build), false);
        let inventory = Inventory::take(&build, false).unwrap();
        let snapshot = Snapshot::parse("snapshot", &json::scan(&inventory, &build.machine.record())).unwrap();
        let inputs = case.inputs_on(snapshot);
        let build = inputs.build().unwrap();
        let replayed = json::check(&build, &verdict_with_fixes(&build), false);
        (live != replayed).then_some(replayed)
    });
}

#[test]
fn scan_lists_each_install_once() {
    for_each_case(|case| {
        let expected = case.installs.as_ref()?;
        let inputs = case.inputs();
        let inventory = Inventory::take(&inputs.build().unwrap(), false).unwrap();
        let listed = inventory.installs.iter().map(|install| {
            format!(
                "{} {} {}",
                install.sdk.kind,
                install.versions.overall().map(|version| version.to_string()).unwrap_or_default(),
                install.root
            )
        });
        let listed = listed.sorted().collect_vec();
        (!listed.iter().eq(expected.iter().sorted()))
            .then(|| format!("{listed:#?}\n{}", scan::scan(&inventory)))
    });
}

#[test]
fn every_rule_names_its_source() {
    for layer in crate::knowledge::profile::built_in_layers() {
        for rule in &layer.content.rules {
            assert!(rule.source.is_some(), "{} in {}", rule.code, layer.name);
        }
    }
}

#[test]
fn every_rule_fires_in_some_case() {
    let identity = |rule: &Rule| {
        format!("{} ({}) when {}: {}", rule.code, rule.releases, rule.when.text, rule.message.text)
    };
    let fired = |case: &Case| {
        let inputs = case.inputs();
        let build = inputs.build().unwrap();
        let codes = case.findings.iter().map(|finding| finding.split_once(':').unwrap().1);
        codes
            .filter_map(|code| first_firing(&build, code).ok()?)
            .map(|(rule, _)| identity(rule))
            .collect_vec()
    };
    let fired: BTreeSet<String> = cases().par_iter().flat_map(fired).collect();
    let rules = built_in_layers().flat_map(|layer| &layer.content.rules).map(identity);
    let unfired = rules.filter(|rule| !fired.contains(rule)).collect_vec();
    assert!(unfired.is_empty(), "no scenario triggers:\n{}", unfired.join("\n"));
}

#[test]
fn every_built_in_code_is_explained() {
    let rules = built_in_layers()
        .flat_map(|layer| &layer.content.rules)
        .into_group_map_by(|rule| rule.code.get_ref());
    let bare = rules
        .iter()
        .filter(|(_, variants)| variants.iter().all(|rule| rule.explanation.is_none()))
        .map(|(code, _)| code);
    assert_eq!(bare.collect_vec(), Vec::<&&String>::new());
}
