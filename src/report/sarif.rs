//! A verdict as SARIF 2.1.0, for code-scanning services.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{human, location};
use crate::check::finding::{Finding, Verdict};
use crate::model::resolve::Build;

const SCHEMA: &str = "https://json.schemastore.org/sarif-2.1.0.json";

pub fn check(build: &Build, verdict: &Verdict) -> String {
    let codes = verdict
        .findings
        .iter()
        .map(|finding| &finding.code)
        .chain(verdict.unchecked.iter().map(|rule| &rule.code));
    let rule = |code: &String| {
        let variants = build.profile.rules.get(code).into_iter().flatten();
        let explanation = variants.clone().find_map(|rule| rule.explanation.as_deref()).unwrap_or(code);
        json!({ "id": code, "shortDescription": message(&code.replace('-', " ")), "fullDescription": message(&explanation.replace('\n', " ")), "help": message(&format!("buildprobe explain {code}")) })
    };
    let notification = |rule: &crate::check::finding::Unchecked| json!({ "level": "warning", "message": message(&format!("unchecked: {}", rule.reason)), "associatedRule": { "id": rule.code } });
    let run = json!({
        "tool": { "driver": { "name": "buildprobe", "version": env!("CARGO_PKG_VERSION"), "rules": codes.unique().map(rule).collect_vec() } },
        "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": verdict.unchecked.iter().map(notification).collect_vec() }],
        "results": verdict.findings.iter().map(|finding| result(build, finding)).collect_vec(),
    });
    format!("{:#}\n", json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] }))
}

/// In SARIF's plain text, braces are placeholders and square brackets links.
fn message(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", r"\](") })
}

fn result(build: &Build, finding: &Finding) -> Value {
    // Code scanning drops a result with no location.
    let (path, line) = location(build, finding).unwrap_or(("CMakeLists.txt".into(), 1));
    let escaped = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    let uri = format!(
        "{}{}",
        if path.is_absolute() { "file://" } else { "" },
        path.as_str().bytes().map(escaped).collect::<String>()
    );
    json!({
        "ruleId": finding.code,
        "level": finding.severity,
        "message": message(&format!("{}\n{}", finding.message, human::details(finding))),
        "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line } } }],
        "suppressions": Vec::from_iter(finding.allowed.then(|| json!({ "kind": "external" }))),
    })
}
