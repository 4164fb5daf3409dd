//! Every output format for a varied sample of the scenarios. `INSTA_UPDATE=always cargo test pinned`
//! accepts a change.

use itertools::Itertools;

use super::scenarios::{Case, cases};
use crate::check::inventory::Inventory;
use crate::check::repair::{recommend, repaired, verdict_with_fixes};
use crate::report::flags::Shell;
use crate::report::human::Detail;
use crate::report::{flags, github, human, json, junit, markdown, sarif, scan};

const SAMPLE: [&str; 13] = [
    "any-project.toml: a fatal message",
    "checkout.toml: setup.py keeps its first configuration",
    "gpus.toml: PyTorch's spelling given to CMake",
    "libraries.toml: a stale copy in LD_LIBRARY_PATH",
    "llama.toml: a set off under native",
    "macos.toml: a shell under Rosetta",
    "onnxruntime.toml: as root",
    "opencv.toml: CUDA without contrib",
    "paddle-xbyak.toml: 1.6 could be either",
    "pytorch-cuda.toml: two toolkits",
    "rocm.toml: only rocrand missing",
    "torch-packages.toml: vLLM with another torch",
    "windows.toml: Visual Studio needs no prompt",
];

/// Each output under the command that prints it.
fn outputs(case: &Case) -> Vec<(&'static str, String)> {
    let inputs = case.inputs();
    let checked =
        |render: &dyn Fn(&crate::model::resolve::Build, &crate::base::finding::Verdict) -> String| {
            let build = inputs.build().unwrap();
            render(&build, &verdict_with_fixes(&build))
        };
    let mut outputs = vec![
        ("check", checked(&|build, verdict| human::check(build, verdict, Detail::Normal, false))),
        ("check -q", checked(&|build, verdict| human::check(build, verdict, Detail::Quiet, false))),
        ("check -v", checked(&|build, verdict| human::check(build, verdict, Detail::Verbose, false))),
        ("check --format json", checked(&|build, verdict| json::check(build, verdict, false))),
        ("check --format sarif", checked(&|build, verdict| sarif::check(build, verdict))),
        ("check --format junit", checked(&|build, verdict| junit::check(build, verdict, false))),
        ("check --format github", checked(&|build, verdict| github::check(build, verdict, false))),
        ("check --format markdown", checked(&|build, verdict| markdown::check(build, verdict, false))),
    ];
    let build = inputs.build().unwrap();
    if let Some(found) = recommend(&build) {
        let remaining = verdict_with_fixes(&repaired(&build, &found.changes));
        let whole = |file: flags::FlagsFile| file.text + &file.cautions.join("\n");
        outputs.extend([
            ("recommend --format cmake", whole(flags::cmake(&build, &found))),
            ("recommend --format presets", whole(flags::presets(&build, &found))),
            ("recommend --format json", json::recommend(&build, &found, &remaining)),
        ]);
    }
    let build =
        if build.driver.environment_only { build.with_request(build.exported_request()) } else { build };
    if let Some(found) = recommend(&build) {
        let whole = |file: flags::FlagsFile| file.text + &file.cautions.join("\n");
        outputs.extend([
            ("recommend --format sh", whole(flags::script(Shell::Posix, &build, &found))),
            ("recommend --format powershell", whole(flags::script(Shell::PowerShell, &build, &found))),
            ("recommend --format args", whole(flags::arguments(&build, &found))),
        ]);
    }
    let inventory = Inventory::take(&build, false).unwrap();
    outputs.extend([("scan", scan::scan(&inventory)), ("scan --format json", json::scan(&inventory, &[]))]);
    outputs
}

fn transcript(case: &Case) -> String {
    let section = |(command, text): (&str, String)| {
        format!("$ buildprobe {command}\n{}\n", anstream::adapter::strip_str(&text))
    };
    outputs(case).into_iter().map(section).join("\n")
}

/// Fixes are spelt for the shell of the system that buildprobe runs on.
#[cfg(unix)]
#[test]
fn every_format_is_as_pinned() {
    let cases = cases();
    for name in SAMPLE {
        let case = cases.iter().find(|case| case.name == name).expect(name);
        let file = name.split('.').next().unwrap();
        insta::with_settings!({
            snapshot_path => "../../tests/pinned",
            prepend_module_to_snapshot => false,
            omit_expression => true,
            description => name,
        }, { insta::assert_snapshot!(file, transcript(case)) });
    }
}

/// Writes every scenario's transcript and questions, to compare two commits.
#[test]
#[ignore = "a tool, not a test"]
#[allow(clippy::disallowed_methods)]
fn dump() {
    use rayon::prelude::*;
    let folder = std::env::var("DUMP").unwrap();
    std::fs::create_dir_all(&folder).unwrap();
    cases().par_iter().enumerate().for_each(|(index, case)| {
        std::fs::write(format!("{folder}/{index}.txt"), case.name.clone() + "\n" + &transcript(case))
            .unwrap();
        let inputs = case.inputs();
        let build = inputs.build().unwrap();
        let inventory = Inventory::take(&build, false).unwrap();
        human::check(&build, &verdict_with_fixes(&build), Detail::Verbose, false);
        recommend(&build);
        let record = build.machine.record();
        let lines = record.iter().map(|record| serde_json::to_string(record).unwrap() + "\n").join("");
        std::fs::write(format!("{folder}/{index}.questions"), lines).unwrap();
        drop(inventory);
    });
}
