//! The files that users keep: profiles, `buildprobe.toml` and snapshots.

use serde_json::json;

use crate::Desk;

const TEAM: &str = include_str!("../formats/team-1.toml");
const SNAPSHOT: &str = include_str!("../formats/snapshot-1.json");

/// The snapshot is of a machine with AVX, so these tests give the same on any.
fn with_snapshot() -> Desk {
    let desk = Desk::new();
    desk.write("machine.json", SNAPSHOT);
    desk
}

#[test]
fn a_team_file_and_a_snapshot_of_format_1_open() {
    let desk = with_snapshot();
    desk.write("buildprobe.toml", TEAM);
    let run = desk.run("check --machine machine.json --format json");
    let report = run.json();
    assert_eq!(run.code, 1);
    assert_eq!(report["project"], json!({ "profile": "paddle", "version": "1.7.2", "driver": "cmake" }));
    assert_eq!(report["options"]["CMAKE_PREFIX_PATH"]["value"], "/opt/a;/opt/b c");
    assert_eq!(report["options"]["WITH_TESTING"], json!({ "value": "ON", "origin": "buildprobe.toml:11" }));
    assert_eq!(report["selected"]["cxx"]["version"], "12.2.0");
    assert_eq!(report["unchecked"], json!([]));
    let finding = &report["findings"][0];
    assert_eq!(
        [&finding["code"], &finding["severity"], &finding["stage"]],
        ["paddle-avx-needs-xbyak", "error", "run"]
    );
    assert_eq!(finding["evidence"][0]["line"], 10);
    assert_eq!(
        finding["fixes"][0]["changes"],
        json!([{ "kind": "define", "name": "WITH_XBYAK", "value": "ON", "why": "keep AVX" }])
    );
    desk.run("check --machine machine.json -DWITH_XBYAK=ON --strict").is(0, &[]);
}

#[test]
fn what_a_snapshot_lacks_is_unchecked_and_no_error() {
    let desk = with_snapshot();
    desk.run("check --machine machine.json -DUSE_CUDA=ON").is(0, &["cuda-not-found, "]);
    desk.run("check --machine machine.json -DUSE_CUDA=ON --strict").is(1, &[]);
    desk.run("check --machine machine.json -DUSE_AVX512=ON --run-on machine.json")
        .is(1, &["machine.json: ", "lacks avx512f"]);
}

#[test]
fn a_snapshot_holds_no_variable_that_was_not_needed() {
    let snapshot = Desk::new()
        .env("CC", "none")
        .env("CXX", "none")
        .env("API_TOKEN", "hunter2")
        .run("scan --format json")
        .out;
    assert!(snapshot.contains("CUDA_HOME") && !snapshot.contains("hunter2"));
}

#[test]
fn a_projects_profile_of_format_1_opens() {
    let desk = Desk::new().env("MODE", "other");
    desk.write("sample.toml", include_str!("../formats/project-1.toml"));
    desk.write("CMakeLists.txt", "project(sample CXX)");
    desk.write("VERSION", "2.10.7\r\n");
    let says = [
        "Sample 2.10 is too fast in mode other",
        "built with make.sh",
        "\"{overflow}\"",
        "export SAMPLE_MODE=safe",
    ];
    desk.run("check --profile sample.toml").is(1, &says);
    desk.run("explain sample-too-fast --profile sample.toml").is(0, &["A sample."]);
}

#[test]
fn a_team_pins_buildprobe_with_required_version() {
    let (desk, own) = (with_snapshot(), env!("CARGO_PKG_VERSION"));
    let check = |range: &str, rest: &str| {
        desk.write("buildprobe.toml", format!("required-version = \"{range}\"\n{rest}"));
        desk.run("profile validate buildprobe.toml")
    };
    for range in [own, &format!("={own}"), ">=0.1, <99"] {
        check(range, "").is(0, &["is valid"]);
    }
    check("newest", "").is(2, &["cannot read `required-version`", "buildprobe.toml:1"]);
    // The version is the cause to name, even where the file has keys that this release lacks.
    let refusal = ["requires buildprobe >=99", &format!("this is buildprobe {own}"), "buildprobe.toml:1"];
    check(">=99", "new-key = true").is(2, &refusal);
    for command in ["check", "recommend", "scan"] {
        desk.run(&format!("{command} --machine machine.json")).is(2, &refusal);
    }
}

#[test]
fn files_open_however_an_editor_saved_them() {
    let windows = TEAM.replace('\n', "\r\n").replace("\"paddle\"", "\"Paddle\"");
    let utf16: Vec<u8> = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{windows}").into_bytes(), utf16] {
        let desk = with_snapshot();
        desk.write("TEAM.TOML", bytes);
        desk.run("check --machine machine.json --profile TEAM.TOML")
            .is(1, &["paddle-avx-needs-xbyak", "TEAM.TOML:10"]);
    }
}

#[test]
fn a_team_file_extends_the_checkouts_project_and_yields_to_the_command_line() {
    let desk = with_snapshot();
    desk.write("src/CMakeLists.txt", "PROJECT (paddle CXX C)");
    desk.write("src/buildprobe.toml", "[set]\nWITH_GPU = false");
    let profile =
        |line: &str| desk.run(&format!("check src --machine machine.json --format json {line}")).json();
    assert_eq!(profile("")["project"]["profile"], "paddle");
    assert_eq!(
        profile("-DWITH_GPU=1")["options"]["WITH_GPU"],
        json!({ "value": "ON", "origin": "command line" })
    );
    desk.write("src/buildprobe.toml", "extends = 'paddle'\n[set]\nWITH_GPU = false");
    assert_eq!(profile("--profile generic")["project"]["profile"], "generic");
    assert_eq!(profile("--profile generic")["options"]["WITH_GPU"]["origin"], "src/buildprobe.toml:3");
}

#[test]
fn a_snapshot_knows_which_variables_were_unset() {
    let desk = Desk::new().env("CC", "none").env("CXX", "none").env("WAS_SET", "1");
    desk.write("machine.json", desk.run("scan --format json").out);
    for (name, unchecked) in [("WAS_SET", 1), ("WAS_UNSET", 0)] {
        desk.write("rule.toml", format!("extends = 'cmake'\n[[rules]]\ncode = 'a'\nseverity = 'note'\nmessage = ''\nwhen = \"env('{name}') == '1'\""));
        let report = desk.run("check --machine machine.json --profile rule.toml --format json").json();
        assert_eq!(report["unchecked"].as_array().unwrap().len(), unchecked, "{name}");
    }
}
