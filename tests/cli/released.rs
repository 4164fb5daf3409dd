//! Snapshots that a released buildprobe wrote keep the verdict that it gave.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::Desk;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/formats/snapshots-0.1.0");

/// An entry of `verdicts.toml`, which describes the keys.
#[derive(Deserialize)]
struct Recording {
    request: String,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Verdict {
    exit: i32,
    findings: Vec<String>,
    unchecked: Vec<String>,
}

/// Its severity and code, and the changes of each fix. A fix is checked against the snapshot too.
fn summary(finding: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut summary = format!("{}:{}", text(&finding["severity"]), text(&finding["code"]));
    for fix in finding["fixes"].as_array().unwrap() {
        let changes = fix["changes"].as_array().unwrap().iter();
        let changes = changes.map(|change| format!("{}={}", text(&change["name"]), text(&change["value"])));
        summary += &format!(" [{}]", Vec::from_iter(changes).join(" "));
    }
    summary
}

#[test]
fn each_snapshot_keeps_its_verdict() {
    let read = |name: &str| std::fs::read_to_string(format!("{FOLDER}/{name}")).unwrap();
    let recordings: BTreeMap<String, Recording> = toml::from_str(&read("verdicts.toml")).unwrap();
    assert_eq!(recordings.len() + 1, std::fs::read_dir(FOLDER).unwrap().count(), "a snapshot has no verdict");
    for (name, Recording { request, verdict }) in recordings {
        let desk = Desk::new();
        desk.write("machine.json", read(&format!("{name}.json")));
        let run = desk.run(&format!("check --machine machine.json --format json {request}"));
        let report = run.json();
        let list = |key: &str| report[key].as_array().unwrap().iter();
        let found = Verdict {
            exit: run.code,
            findings: list("findings").map(summary).collect(),
            unchecked: list("unchecked").map(|rule| rule["code"].as_str().unwrap().into()).collect(),
        };
        assert_eq!(
            found, verdict,
            "{name}: a rule that is newly unchecked asks something that the release did not record"
        );
    }
}
