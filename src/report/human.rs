//! A verdict for people.

use itertools::Itertools;

use super::flags::Shell;
use super::{BOLD, style_of, table};
use crate::base::finding::{Change, Fix, Severity, Stage};
use crate::base::language::Language;
use crate::base::text::{counted, printable, shell_word};
use crate::check::finding::{Finding, Verdict};
use crate::model::checkout::Basis;
use crate::model::resolve::Build;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Detail {
    Quiet,
    Normal,
    Verbose,
}

pub fn check(build: &Build, verdict: &Verdict, detail: Detail, strict: bool) -> String {
    let mut sections = Vec::new();
    if detail > Detail::Quiet {
        sections.push(format!("{BOLD}{}{BOLD:#}\n{}", printable(&subject(build)), selection(build)));
    }
    if detail == Detail::Verbose {
        let losers =
            build.selected().into_iter().flat_map(|(sdk, _)| build.passed_over(sdk).unwrap_or_default());
        let losers = losers
            .map(|lost| [lost.sdk.title.clone(), lost.versions.overall().iter().join(""), lost.root.into()]);
        let tools = build.tools().into_iter().flat_map(|tool| {
            tool.passed_over.into_iter().map(move |path| [tool.title.into(), String::new(), path.into()])
        });
        let losers = table(tools.chain(losers));
        sections.extend(
            (!losers.is_empty()).then(|| format!("{BOLD}installed, but not taken{BOLD:#}\n{losers}")),
        );
        let options = build
            .final_options()
            .into_iter()
            .map(|(name, setting)| [name, setting.value, setting.origin.to_string()]);
        sections.extend(
            Some(table(options))
                .filter(|rows| !rows.is_empty())
                .map(|rows| format!("{BOLD}options{BOLD:#}\n{rows}")),
        );
    }
    let matters =
        |finding: &&Finding| detail > Detail::Quiet || finding.severity != Severity::Note && !finding.allowed;
    let findings = verdict.findings.iter().filter(matters);
    sections.extend(findings.map(|found| {
        let mut found = super::command_line::in_script_words(build, found);
        if found.severity == Severity::Note && detail < Detail::Verbose {
            (found.evidence, found.symptom) = (Vec::new(), None);
        }
        finding(&found)
    }));
    sections.extend(unchecked(verdict));
    if detail > Detail::Quiet {
        sections.push(summary(verdict, strict));
    }
    sections.join("\n")
}

/// One paragraph for each reason.
pub fn unchecked(verdict: &Verdict) -> impl Iterator<Item = String> {
    let by_reason = verdict.unchecked.iter().into_group_map_by(|rule| &rule.reason).into_iter();
    by_reason.sorted_by_key(|(reason, _)| *reason).map(|(reason, rules)| {
        let codes = rules.iter().map(|rule| &rule.code).join(", ");
        format!("{BOLD}unchecked{BOLD:#}: {codes}\n  {}\n", printable(reason))
    })
}

pub fn subject(build: &Build) -> String {
    let name = build
        .profile
        .content
        .project
        .as_ref()
        .map_or(format!("{} profile", build.profile.name), |project| project.title.clone());
    let release = build.release.as_ref().map(|release| match &release.basis {
        Basis::Given => format!(" {}", release.span),
        Basis::Read(source) => format!(" {} (from {source})", release.span),
        Basis::Inferred => format!(" {} (the checkout has no version)", release.span),
        Basis::Assumed => format!(" {} (assumed)", release.span),
    });
    format!("{name}{}, built with {}", release.unwrap_or_default(), build.driver_name)
}

/// What the build will use, and what it will contain.
pub fn selection(build: &Build) -> String {
    let mut rows = Vec::new();
    for language in Language::HOST.into_iter().filter(|language| build.needs_language(*language) == Ok(true))
    {
        if let Ok(Some(chosen)) = build.compiler(language).as_deref() {
            let identity = chosen.compiler.identity(build.machine).ok();
            let release = identity.and_then(|identity| identity.label());
            rows.push([
                language.title().into(),
                release.unwrap_or_default(),
                format!("{}, {}", chosen.path, chosen.why),
            ]);
        }
    }
    for tool in build.tools() {
        rows.push([
            tool.title.into(),
            tool.version.iter().join(""),
            format!("{}, {}", tool.hit.path, tool.hit.why()),
        ]);
    }
    for (sdk, selections) in build.selected() {
        let version = selections[0].versions.overall().map(|version| version.to_string()).unwrap_or_default();
        rows.extend(
            selections[0]
                .root
                .as_ref()
                .map(|root| [sdk.title.clone(), version, format!("{}, {}", root.path, root.why())]),
        );
    }
    let features = build.features();
    let contents = [("with", true), ("without", false)].map(|(label, is_built)| {
        [
            label.into(),
            features.iter().filter(|feature| feature.1 == is_built).map(|feature| &feature.0).join(", "),
        ]
    });
    let contents = table(contents.into_iter().filter(|[_, names]| !names.is_empty()));
    table(rows) + &contents
}

pub fn finding(finding: &Finding) -> String {
    let (style, label) = match finding.allowed {
        true => (BOLD, format!("allowed {}", finding.severity.name())),
        false => (style_of(finding.severity), finding.severity.name().into()),
    };
    format!(
        "{style}{label}[{}]{style:#}: {BOLD}{}{BOLD:#}\n{}",
        finding.code,
        printable(&finding.message),
        styled_details(finding)
    )
}

/// The evidence, the symptom and the fixes, as plain text.
pub fn details(finding: &Finding) -> String {
    anstream::adapter::strip_str(&styled_details(finding)).to_string()
}

fn styled_details(finding: &Finding) -> String {
    let mut text =
        table(finding.evidence.iter().map(|evidence| [evidence.subject.clone(), evidence.text.clone()]));
    let verb = if finding.severity == Severity::Error { "fails" } else { "may fail" };
    text += &match (
        finding.stage,
        finding.symptom.as_deref().map(|text| printable(text).replace(", or: ", "\" or \"")),
    ) {
        (Stage::Silent, None) if finding.severity != Severity::Error => String::new(),
        (Stage::Silent, None) => "  fails silently: the build goes on without a word\n".into(),
        (Stage::Silent, Some(symptom)) => format!("  the build goes on, saying only \"{symptom}\"\n"),
        (stage, None) => format!("  {verb} at: {}\n", stage.name()),
        (stage, Some(symptom)) => format!("  {verb} at: {}, with \"{symptom}\"\n", stage.name()),
    };
    for (index, fix) in finding.fixes.iter().enumerate() {
        let lines = fix_lines(fix).iter().map(|line| printable(line)).join("\n       ");
        text += &format!("  {BOLD}{}{BOLD:#} {lines}\n", if index == 0 { "fix:" } else { " or:" });
    }
    text
}

/// Lines that can be pasted into a shell, or onto a `cmake` command.
fn fix_lines(fix: &Fix) -> Vec<String> {
    let paste = |change: &Change| match change {
        // PowerShell would cut an unquoted one at a dot.
        Change::Define { name, value } if cfg!(windows) && value.contains(['.', ' ', ';', ',']) => {
            format!("\"-D{name}={value}\"")
        }
        Change::Define { name, value } => format!("-D{name}={}", shell_word(value)),
        Change::Env { name, value } => Shell::OWN.export(name, Some(value)),
        Change::Jobs(count) => format!("-j {count}"),
        Change::UnsetEnv { name } => Shell::OWN.export(name, None),
    };
    let (defines, commands): (Vec<_>, Vec<_>) =
        fix.changes.iter().partition(|change| matches!(change, Change::Define { .. }));
    let defines = Some(defines.into_iter().map(paste).join(" ")).filter(|line| !line.is_empty());
    let mut lines = commands.into_iter().map(paste).chain(defines).collect_vec();
    match lines.first_mut() {
        None => lines.push(fix.text.clone()),
        Some(_) if fix.text.is_empty() => {}
        Some(first) if first.len() + fix.text.len() <= 68 => *first += &format!("  # {}", fix.text),
        Some(_) => lines.insert(0, format!("# {}", fix.text)),
    }
    lines
}

pub fn summary(verdict: &Verdict, strict: bool) -> String {
    let mut text = format!(
        "{}, {}",
        counted(verdict.problem_count().errors, "error"),
        counted(verdict.problem_count().warnings, "warning")
    );
    text += &format!("; {} passed", counted(verdict.passed.len(), "rule"));
    if !verdict.unchecked.is_empty() {
        text += &format!(", {} unchecked", verdict.unchecked.len());
    }
    let mut errors = verdict.findings.iter().filter(|finding| finding.counts_as(Severity::Error));
    let advice = match (verdict.passes(false), verdict.passes(strict)) {
        (false, _) if errors.all(|finding| finding.fixes.iter().any(|fix| !fix.changes.is_empty())) => {
            " `buildprobe recommend` writes the fixes as flags."
        }
        (true, false) => " That fails under --strict.",
        (true, true) if !verdict.unchecked.is_empty() => " Those may still fail the build.",
        _ => "",
    };
    format!("{text}.{advice}\n")
}
