//! Every output format for a varied sample of the scenarios. `INSTA_UPDATE=always cargo test pinned`
//! accepts a change.

use itertools::Itertools;

use super::scenarios::{Case, cases};
use crate::check::inventory::Inventory;
use crate::check::recommend::{changes_of, recommend};
use crate::check::repair::Repairer;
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
    let mut repairer = Repairer::new(inputs.build().unwrap());
    let (judged, verdict) = (repairer.judge(&[]), repairer.verdict(&[]));
    let mut outputs = vec![
        ("check", human::check(&judged.build, &verdict, Detail::Normal, false)),
        ("check -q", human::check(&judged.build, &verdict, Detail::Quiet, false)),
        ("check -v", human::check(&judged.build, &verdict, Detail::Verbose, false)),
        ("check --format json", json::check(&judged.build, &verdict, false)),
        ("check --format sarif", sarif::check(&judged.build, &verdict)),
        ("check --format junit", junit::check(&judged.build, &verdict, false)),
        ("check --format github", github::check(&judged.build, &verdict, false)),
        ("check --format markdown", markdown::check(&judged.build, &verdict, false)),
    ];
    let mut build = inputs.build().unwrap();
    if let Some(found) = recommend(&repairer) {
        let remaining = repairer.verdict(&changes_of(&found.changes));
        let whole = |file: flags::FlagsFile| file.text + &file.cautions.join("\n");
        outputs.extend([
            ("recommend --format cmake", whole(flags::cmake(&build, &found))),
            ("recommend --format presets", whole(flags::presets(&build, &found))),
            ("recommend --format json", json::recommend(&build, &found, &remaining)),
        ]);
    }
    if build.driver.environment_only {
        build = build.with_request(build.exported_request());
        repairer = Repairer::new(build.with_request(build.request.clone()));
    }
    if let Some(found) = recommend(&repairer) {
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
        let repairer = Repairer::new(inputs.build().unwrap());
        human::check(&repairer.judge(&[]).build, &repairer.verdict(&[]), Detail::Verbose, false);
        recommend(&repairer);
        let record = build.machine.record();
        let lines = record.iter().map(|record| serde_json::to_string(record).unwrap() + "\n").join("");
        std::fs::write(format!("{folder}/{index}.questions"), lines).unwrap();
        drop(inventory);
    });
}
