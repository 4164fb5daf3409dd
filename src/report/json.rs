//! Results as the documents of `wire`.

use camino::Utf8Path;
use indexmap::IndexMap;
use serde::Serialize;

use super::{command_line, wire};
use crate::base::finding::Change;
use crate::base::language::Language;
use crate::check::finding::{Finding, Verdict};
use crate::check::inventory::{Inventory, ProbeResult, TestedCompiler};
use crate::check::recommend::Recommendation;
use crate::knowledge::catalog::cpus;
use crate::machine::snapshot::{Record, SCHEMA};
use crate::model::compiler::{Culprit, Failure};
use crate::model::resolve::installs::Install;
use crate::model::resolve::{Build, Selection};

fn document(body: impl Serialize) -> String {
    serde_json::to_string_pretty(&wire::Document { schema: SCHEMA, body }).unwrap_or_default() + "\n"
}

fn text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}

pub fn check(build: &Build, verdict: &Verdict, strict: bool) -> String {
    let selected = selected(build);
    let options = build.final_options().into_iter();
    document(wire::Report::Check {
        verdict: if verdict.passes(strict) { wire::Outcome::Pass } else { wire::Outcome::Fail },
        project: wire::Project {
            profile: build.profile.name.clone(),
            version: text(build.release.as_ref().and_then(|release| release.span.exact())),
            driver: build.driver_name.clone(),
        },
        options: options
            .map(|(name, setting)| {
                (name, wire::OptionValue { value: setting.value, origin: setting.origin.to_string() })
            })
            .collect(),
        selected,
        features: build.features().into_iter().collect(),
        findings: verdict.findings.iter().map(finding).collect(),
        unchecked: unchecked(verdict),
    })
}

fn unchecked(verdict: &Verdict) -> Vec<wire::Unchecked> {
    verdict
        .unchecked
        .iter()
        .map(|rule| wire::Unchecked { code: rule.code.clone(), reason: rule.reason.clone() })
        .collect()
}

fn program(path: &Utf8Path, search: &str, why: String) -> wire::Selected {
    wire::Selected {
        path: Some(path.to_string()),
        root: text(path.ancestors().nth(2)),
        searches: vec![wire::Search {
            search: search.into(),
            root: Some(path.to_string()),
            why,
            source: None,
        }],
        ..wire::Selected::default()
    }
}

fn selected(build: &Build) -> IndexMap<String, wire::Selected> {
    let mut selected = IndexMap::new();
    for language in Language::HOST.into_iter().filter(|language| build.needs_language(*language) == Ok(true))
    {
        if let Ok(Some(chosen)) = build.compiler(language).as_deref() {
            let (family, version) = chosen
                .compiler
                .identity(build.machine)
                .ok()
                .map(|identity| (identity.family, identity.version))
                .unzip();
            let entry = wire::Selected {
                version: text(version.flatten()),
                family,
                ..program(chosen.path.as_str().into(), "CMake", chosen.why.clone())
            };
            selected.insert(language.key().into(), entry);
        }
    }
    for tool in build.tools() {
        let passed_over = tool
            .passed_over
            .iter()
            .map(|path| wire::PassedOver { version: None, root: path.to_string() })
            .collect();
        let entry = wire::Selected {
            version: text(tool.version),
            passed_over,
            ..program(&tool.hit.path, &build.driver_name, tool.hit.why())
        };
        selected.insert(tool.key.into(), entry);
    }
    for (sdk, selections) in build.selected() {
        let search = |one: &Selection| wire::Search {
            search: one.search.title.clone(),
            root: text(one.root.as_ref().map(|root| &root.path)),
            why: one.root.as_ref().map_or("not found".into(), |root| root.why()),
            source: one.search.source.clone(),
        };
        let main = &selections[0];
        let [root, program, header, library] = [&main.root, &main.program, &main.header, &main.library]
            .map(|hit| text(hit.as_ref().map(|hit| &hit.path)));
        let losers = build.passed_over(sdk).unwrap_or_default().into_iter();
        let entry = wire::Selected {
            version: text(main.versions.overall()),
            searches: selections.iter().map(search).collect(),
            passed_over: losers
                .map(|lost| wire::PassedOver {
                    version: text(lost.versions.overall()),
                    root: lost.root.into(),
                })
                .collect(),
            root,
            program,
            header,
            library,
            ..wire::Selected::default()
        };
        selected.insert(sdk.kind.clone(), entry);
    }
    selected
}

fn finding(finding: &Finding) -> wire::Finding {
    let evidence = finding.evidence.iter().map(|evidence| wire::Evidence {
        text: evidence.to_string(),
        path: text(evidence.path.as_ref()),
        line: evidence.line,
    });
    let fixes = finding.fixes.iter().map(|fix| wire::Fix {
        text: fix.text.clone(),
        changes: fix.changes.iter().map(|one| change(one, &fix.text, None)).collect(),
    });
    wire::Finding {
        code: finding.code.clone(),
        severity: finding.severity,
        allowed: finding.allowed,
        message: finding.message.clone(),
        stage: finding.stage,
        symptom: finding.symptom.clone(),
        evidence: evidence.collect(),
        fixes: fixes.collect(),
    }
}

fn change(change: &Change, why: &str, tuning: Option<bool>) -> wire::Change {
    let (kind, value) = match change {
        Change::Define { value, .. } => (wire::ChangeKind::Define, Some(value.clone())),
        Change::Env { value, .. } => (wire::ChangeKind::Env, Some(value.clone())),
        Change::UnsetEnv { .. } => (wire::ChangeKind::UnsetEnv, None),
        Change::Jobs(count) => (wire::ChangeKind::Jobs, Some(count.to_string())),
    };
    wire::Change { kind, name: change.name().into(), value, why: why.into(), tuning }
}

pub fn recommend(build: &Build, recommendation: &Recommendation, remaining: &Verdict) -> String {
    document(wire::Report::Recommend {
        changes: recommendation
            .changes
            .iter()
            .map(|repair| change(&repair.change, &repair.why, Some(repair.is_tuning)))
            .collect(),
        command: command_line::whole(build, &command_line::lines(build, recommendation)),
        remarks: recommendation.remarks.clone(),
        findings: remaining.findings.iter().map(finding).collect(),
        unchecked: unchecked(remaining),
    })
}

pub fn scan(inventory: &Inventory, answers: &[Record]) -> String {
    let cpu = inventory.cpu.clone();
    document(wire::Snapshot::Scan {
        os: inventory.os,
        cpu: wire::Cpu {
            level: cpus::level(&cpu),
            name: cpu.name,
            arch: cpu.arch,
            features: cpu.features.into_iter().collect(),
            disabled: cpu.disabled.into_iter().collect(),
        },
        gpus: inventory
            .gpus
            .devices
            .iter()
            .map(|gpu| wire::Gpu { name: gpu.name.clone(), target: gpu.target.clone() })
            .collect(),
        nvidia_driver: text(inventory.gpus.nvidia_driver.as_ref()),
        compilers: inventory.compilers.iter().map(compiler).collect(),
        installs: inventory.installs.iter().map(install).collect(),
        gaps: inventory.gaps.clone(),
        answers: serde_json::to_value(answers).unwrap_or_default(),
    })
}

fn compiler(compiler: &TestedCompiler) -> wire::Compiler {
    let identity = compiler.identity.as_ref();
    wire::Compiler {
        path: compiler.path.clone(),
        command: compiler.command.clone(),
        language: compiler.language,
        family: identity.map(|identity| identity.family),
        version: text(identity.and_then(|identity| identity.version.as_ref())),
        failure: compiler.failure.as_ref().map(failure),
        isa: compiler.probes.iter().map(|result| (result.set.name.clone(), probe(result))).collect(),
    }
}

fn failure(failure: &Failure) -> wire::Failure {
    let (culprit, flags) = match &failure.culprit {
        Culprit::Compiler => (wire::Culprit::Compiler, None),
        Culprit::Assembler => (wire::Culprit::Assembler, None),
        Culprit::Flags(flags) => {
            (wire::Culprit::Flags, Some(flags.iter().map(ToString::to_string).collect()))
        }
    };
    wire::Failure { culprit: Some(culprit), flags, error: Some(failure.complaint.clone()) }
}

fn probe(result: &ProbeResult) -> wire::Probe {
    wire::Probe {
        compiles: result.failure.as_ref().ok().map(Option::is_none),
        runs: result.crash.as_ref().map(|crash| crash.as_ref().ok().map(Option::is_none)),
        failure: match &result.failure {
            Ok(failed) => failed.as_ref().map(failure).unwrap_or_default(),
            Err(unknown) => wire::Failure { error: Some(unknown.0.clone()), ..wire::Failure::default() },
        },
    }
}

fn install(install: &Install) -> wire::Install {
    wire::Install {
        kind: install.sdk.kind.clone(),
        version: text(install.versions.overall()),
        root: install.root.to_string(),
        found_by: install.found_by.clone(),
        program: text(install.program.as_ref()),
        header: text(install.header.as_ref()),
        header_version: text(install.versions.header.as_ref()),
        library: text(install.library.as_ref()),
        library_version: text(install.versions.library.as_ref()),
        packages: (!install.sdk.packages.is_empty()).then(|| install.packages.clone()),
    }
}
