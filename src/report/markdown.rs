//! A verdict as Markdown, for a job summary or a bug report.

use itertools::Itertools;

use super::human;
use crate::base::text::printable;
use crate::check::finding::Verdict;
use crate::model::resolve::Build;

pub fn check(build: &Build, verdict: &Verdict, strict: bool) -> String {
    let home = build.environment("HOME").ok().flatten().or(build.environment("USERPROFILE").ok().flatten());
    let home = home.map(|home| home.value.trim_end_matches('/').to_owned()).filter(|home| home.len() > 1);
    let home = home.and_then(|home| {
        regex::Regex::new(&format!(
            r#"(^|[\s=:;,'"(`]|-[ILB]){}([/\\\s:;,'")`]|$)"#,
            regex::escape(&printable(&home))
        ))
        .ok()
    });
    // Twice, since two paths may share the mark between them.
    let shortened = |text: &str| {
        home.iter().chain(&home).fold(text.to_owned(), |text, home| home.replace_all(&text, "$1~$2").into())
    };
    let prose = |text: &str| escaped(&shortened(&printable(text)));

    let outcome = if verdict.passes(strict) { "passed" } else { "failed" };
    let mut sections = vec![
        format!("## buildprobe {outcome}: {}\n", prose(&human::subject(build))),
        human::summary(verdict, strict),
    ];
    for finding in &verdict.findings {
        let label = format!("{}{}", if finding.allowed { "allowed " } else { "" }, finding.severity.name());
        sections.push(format!("### {label} `{}`\n\n{}\n", finding.code, prose(&finding.message)));
        sections.extend(fenced(&shortened(&human::details(finding))));
    }
    if !verdict.unchecked.is_empty() {
        let rules =
            verdict.unchecked.iter().map(|rule| format!("- `{}`: {}\n", rule.code, prose(&rule.reason)));
        sections.push(format!("### Unchecked\n\n{}", rules.collect::<String>()));
    }
    let machine = build
        .machine
        .cpu()
        .ok()
        .zip(build.machine.os().ok())
        .map(|(cpu, os)| format!("  {}, {}\n", printable(&cpu.name), os.name()));
    let asked = build
        .final_options()
        .into_iter()
        .filter(|(name, _)| build.requested(name).is_ok_and(|setting| setting.is_some()));
    let asked = super::table(
        asked.map(|(name, setting)| [format!("{name}={}", setting.value), setting.origin.to_string()]),
    );
    sections.push("### The build\n".into());
    sections.extend(fenced(&shortened(&(machine.unwrap_or_default() + &human::selection(build) + &asked))));
    sections.join("\n")
}

fn escaped(text: &str) -> String {
    let one = |c: char| match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        _ if "\\`*_[]|~#$@!".contains(c) => format!("\\{c}"),
        _ => c.to_string(),
    };
    text.chars().map(one).collect()
}

/// In a fence that is longer than any run of backquotes in it.
fn fenced(text: &str) -> Option<String> {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let lines = text.lines().map(|line| line.strip_prefix("  ").unwrap_or(line)).join("\n");
    (!lines.is_empty()).then(|| format!("{fence}text\n{lines}\n{fence}\n"))
}
