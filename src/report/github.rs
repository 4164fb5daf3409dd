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
        let is_notice = finding.allowed || finding.severity == Severity::Note;
        let level = if is_notice { "notice" } else { finding.severity.name() };
        let place = location(report, finding);
        let place = place.map(|(path, line)| format!("file={},line={line},", property(path.as_str())));
        let body = format!("{}\n{}", printable(&finding.message), human::details(finding));
        let (place, title) = (place.unwrap_or_default(), property(&finding.code));
        text += &format!("::{level} {place}title={title}::{}\n", data(body.trim_end()));
    }
    for rule in &report.verdict.unchecked {
        let level = if report.strict { "warning" } else { "notice" };
        let reason = data(&printable(&rule.reason));
        text += &format!("::{level} title={}::unchecked: {reason}\n", property(&rule.code));
    }
    text + &human::summary(report)
}
