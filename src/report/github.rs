//! A report as GitHub Actions' workflow commands, which become annotations.

use super::{human, location};
use crate::base::{Severity, printable};
use crate::check::report::Report;

/// Unescaped, a line break in a message would let the text after it act as a workflow command.
fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(&printable(text)).replace(':', "%3A").replace(',', "%2C")
}

pub fn check(report: &Report) -> String {
    let mut text = String::new();
    for finding in &report.verdict.findings {
        let level = if finding.allowed || finding.severity == Severity::Note {
            "notice"
        } else {
            finding.severity.name()
        };
        let place = location(report, finding)
            .map(|(path, line)| format!("file={},line={line},", property(path.as_str())));
        let body = format!("{}\n{}", printable(&finding.message), human::details(finding));
        text += &format!(
            "::{level} {}title={}::{}\n",
            place.unwrap_or_default(),
            property(&finding.code),
            data(body.trim_end())
        );
    }
    for rule in &report.verdict.unchecked {
        let level = if report.strict { "warning" } else { "notice" };
        text += &format!(
            "::{level} title={}::unchecked: {}\n",
            property(&rule.code),
            data(&printable(&rule.reason))
        );
    }
    text + &human::summary(report)
}
