//! How what the real tools showed becomes a report. The lab tests the tools themselves.

use std::collections::BTreeSet;

use clap::Parser;
use itertools::Itertools;

use super::world::{SOURCE, World};
use crate::base::{Configured, Coverage, Evidence, Stage};
use crate::check::inputs::Depth;
use crate::check::repair::Repairer;
use crate::check::report::{Parts, Report};
use crate::cli::input::RequestArguments;
use crate::knowledge::profile::{DEEP, built_in};
use crate::machine::Machine;
use crate::model::{Fault, FaultKind, Observed};
use crate::report::{github, human, json, junit, markdown, sarif};

#[derive(Parser)]
struct Command {
    #[command(flatten)]
    request: RequestArguments,
}

fn repairer(args: &str) -> Repairer {
    let request = Command::parse_from(["check"].into_iter().chain(args.split_whitespace())).request;
    Repairer::new(
        request
            .load_on(Machine::new(World::new()), Machine::new(World::new()), SOURCE.into(), Depth::Deep)
            .unwrap(),
    )
}

fn report(repairer: &Repairer, configure: Configured, faults: Vec<Fault>) -> Report {
    let observed =
        Observed { faults, coverage: Coverage { configure, ..Coverage::default() }, ..Observed::default() };
    Report::of_deep_check(repairer, observed.into(), Parts::NONE, false)
}

fn codes(report: &Report) -> Vec<&str> {
    report.verdict.findings.iter().map(|finding| &*finding.code).collect()
}

#[test]
fn each_kind_of_fault_gives_one_finding_and_every_rule_fires() {
    let (repairer, mut fired) = (repairer(""), BTreeSet::new());
    for (kind, is_proven) in FaultKind::ALL.iter().cartesian_product([true, false]) {
        let report = report(
            &repairer,
            Configured::Passed,
            vec![Fault { is_proven, ..Fault::new(*kind, "{deep.subject}", "{deep.place}") }],
        );
        let [finding] = &report.verdict.findings[..] else { panic!("{kind:?} gives {:?}", codes(&report)) };
        fired.insert((finding.message.clone(), finding.severity));
    }
    let rules = built_in(DEEP)
        .unwrap()
        .raw
        .rules
        .iter()
        .map(|rule| (rule.message.text.clone(), rule.severity))
        .collect();
    assert_eq!(fired, rules);
}

#[test]
fn a_quick_error_goes_only_when_the_real_tool_has_passed_its_stage() {
    let repairer = repairer("-DWITH_CUDA=ON");
    assert_eq!(codes(&report(&repairer, Configured::Undecided, Vec::new())), ["cuda-not-found"]);
    let passed = report(&repairer, Configured::Passed, Vec::new());
    assert!(codes(&passed).is_empty() && passed.passes());
    // No file was compiled, so the rules about compiles have not passed.
    assert!(
        passed.verdict.passed.contains(&"configure-fails".into())
            && !passed.verdict.passed.contains(&"compile-fails".into())
    );
}

#[test]
fn a_refusal_joins_the_quick_error_for_its_cause_and_no_other() {
    let refusal = |text| {
        let fault =
            Fault::new(FaultKind::Configure, text, "").because([Evidence::quotation("CMake says", text)]);
        report(
            &repairer("-DWITH_CUDA=ON"),
            Configured::Failed,
            vec![Fault { command: Some("cmake".into()), ..fault }],
        )
    };
    let same = refusal("No CMAKE_CUDA_COMPILER could be found.");
    assert_eq!((codes(&same), same.verdict.findings[0].stage), (vec!["cuda-not-found"], Stage::Configure));
    assert_eq!(codes(&refusal("the moon is full")), ["configure-fails", "cuda-not-found"]);
}

#[test]
fn no_format_passes_a_check_that_is_incomplete() {
    let coverage = Coverage { incomplete: Some("it needs --online".into()), ..Coverage::default() };
    let report = Report::of_deep_check(
        &repairer(""),
        Observed { coverage, ..Observed::default() }.into(),
        Parts::NONE,
        false,
    );
    assert!(!report.passes() && json::check(&report).contains(r#""verdict": "incomplete""#));
    let for_people = |report: &Report| human::check(report, human::Detail::Quiet);
    for render in [for_people, github::check, json::check, junit::check, markdown::check, sarif::check] {
        assert!(render(&report).contains("it needs --online"), "{}", render(&report));
    }
}

#[test]
fn a_tools_words_cannot_drive_the_terminal_or_a_workflow() {
    let said = Evidence::quotation("it says", "first\x1b[2J\n::error::second");
    let report = report(
        &repairer(""),
        Configured::Failed,
        vec![Fault::new(FaultKind::Configure, "x", "").because([said])],
    );
    assert!(
        human::details(&report.verdict.findings[0])
            .starts_with("  it says  first\\u{1b}[2J\n           ::error::second\n")
    );
    assert_eq!(github::check(&report).lines().filter(|line| line.trim_start().starts_with("::")).count(), 1);
}
