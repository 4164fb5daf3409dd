//! Every output format for a varied sample of the scenarios. `INSTA_UPDATE=always cargo test pinned`
//! accepts a change.

use itertools::Itertools;

use super::scenarios::{Case, cases};
use crate::base::Shell;
use crate::check::command_line::with_options_exported;
use crate::check::inventory::Inventory;
use crate::check::recommend::Recommendation;
use crate::check::repair::Repairer;
use crate::check::report::{Parts, Report};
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

/// The closing remarks on unchecked rules and on what was tried are not pinned.
fn recommendation(repairer: &Repairer) -> Option<Recommendation> {
    Recommendation::new(repairer).map(|found| Recommendation { remarks: found.caveats.clone(), ..found })
}

/// Each output under the command that prints it.
fn outputs(case: &Case) -> Vec<(&'static str, String)> {
    let build = case.build();
    let mut repairer = Repairer::new(build.clone());
    let report = Report::new(&repairer, Parts { host: true, ..Parts::VERBOSE }, false);
    let mut outputs = vec![
        ("check", human::check(&report, Detail::Normal)),
        ("check -q", human::check(&report, Detail::Quiet)),
        ("check -v", human::check(&report, Detail::Verbose)),
        ("check --format json", json::check(&report)),
        ("check --format sarif", sarif::check(&report)),
        ("check --format junit", junit::check(&report)),
        ("check --format github", github::check(&report)),
        ("check --format markdown", markdown::check(&report)),
    ];
    let whole = |file: flags::FlagsFile| file.text + &file.cautions.join("\n");
    if let Some(found) = recommendation(&repairer) {
        outputs.extend([
            ("recommend --format cmake", whole(flags::cmake(&found))),
            ("recommend --format presets", whole(flags::presets(&found))),
            ("recommend --format json", json::recommend(&found)),
        ]);
    }
    if build.driver.environment_only {
        repairer = Repairer::new(with_options_exported(&build));
    }
    if let Some(found) = recommendation(&repairer) {
        outputs.extend([
            ("recommend --format sh", whole(flags::script(Shell::Posix, &found))),
            ("recommend --format powershell", whole(flags::script(Shell::PowerShell, &found))),
            ("recommend --format args", whole(flags::arguments(&found))),
        ]);
    }
    let inventory = Inventory::take(&repairer.judge(&[]).build, false).unwrap();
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
