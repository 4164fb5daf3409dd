//! Applies a profile's rules to a build.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use crate::base::error::Known;
use crate::base::finding::{Change, Cost, Finding, Fix, Severity, Unchecked, Verdict};
use crate::knowledge::profile::condition::fact::{Fact, Plain};
use crate::knowledge::profile::{FixSpec, Literal, Rule};
use crate::model::checkout::{Basis, Release};
use crate::model::resolve::{Build, Reading};

pub fn judge(build: &Build) -> Verdict {
    build.warm_up();
    let codes = build.profile.rules.keys().collect_vec();
    let waits = |code: &&String| {
        let mut facts = variants(build, code).flat_map(|rule| rule.when.expr.facts());
        facts.any(|fact| matches!(fact, Fact::GpuCompiler(..)))
    };
    // The other rules are judged while the GPU's compiler works.
    let mut results: HashMap<_, _> = std::thread::scope(|scope| {
        build.gpu_trials().map(|trials| scope.spawn(trials));
        codes
            .iter()
            .copied()
            .sorted_by_cached_key(waits)
            .map(|code| (code, first_firing(build, code)))
            .collect()
    });
    let mut verdict = Verdict::default();
    for (code, result) in codes.iter().filter_map(|code| results.remove_entry(code)) {
        match result {
            Ok(Some((rule, reading))) => verdict.findings.push(finding(build, rule, reading)),
            Ok(None) => match in_other_releases(build, code) {
                Some(finding) => verdict.findings.push(finding),
                None => verdict.passed.push(code.clone()),
            },
            Err(unknown) => verdict.unchecked.push(Unchecked { code: code.clone(), reason: unknown.0 }),
        }
    }
    // One cause gives one finding.
    let standing = verdict.findings.iter().filter(|finding| !finding.allowed);
    let fired: HashSet<String> = standing.map(|finding| finding.code.clone()).collect();
    let explained = fired.iter().flat_map(|cause| variants(build, cause)).flat_map(|rule| &rule.explains);
    let explained: HashSet<&str> = explained.map(|code| code.get_ref().as_str()).collect();
    let is_explained = |code: &str| {
        let mut causes = variants(build, code).flat_map(|rule| &rule.unless);
        explained.contains(code) || causes.any(|cause| fired.contains(cause.get_ref()))
    };
    verdict.findings.retain(|finding| !is_explained(&finding.code));
    verdict.unchecked.retain(|rule| !is_explained(&rule.code) && !build.request.allow.contains(&rule.code));
    verdict.findings.sort_by_key(|finding| finding.severity);
    verdict
}

/// The severity with which `code` fires, if it does.
pub fn severity_of(build: &Build, code: &str) -> Known<Option<Severity>> {
    Ok(first_firing(build, code)?.map(|(rule, _)| severity(build, rule)))
}

fn severity(build: &Build, rule: &Rule) -> Severity {
    build.request.severities.get(rule.code.get_ref()).copied().unwrap_or(rule.severity)
}

/// Waivers of rules that are decided, and find nothing.
pub fn unused_waivers(build: &Build) -> Vec<String> {
    let is_about_waivers = |rule: &Rule| {
        rule.when.expr.facts().iter().any(|fact| matches!(fact, Fact::Plain(Plain::UnusedWaivers)))
    };
    let is_unused = |code: &&String| {
        !variants(build, code).any(is_about_waivers)
            && matches!(first_firing(build, code), Ok(None))
            && in_other_releases(build, code).is_none()
    };
    build.request.allow.iter().filter(is_unused).unique().cloned().collect()
}

fn variants<'p>(build: &Build<'p>, code: &str) -> impl Iterator<Item = &'p Rule> {
    build.profile.rules.get(code).into_iter().flatten()
}

/// Rules with one code are its variants, and the first that fires speaks for it.
pub fn first_firing<'p>(build: &Build<'p>, code: &str) -> Known<Option<(&'p Rule, Reading)>> {
    let mut doubt = Ok(None);
    for rule in variants(build, code) {
        let in_releases = build.in_releases(&rule.releases);
        if in_releases == Ok(false) {
            continue;
        }
        match (build.evaluate(&rule.when.expr), in_releases) {
            (Ok(reading), _) if !reading.is_true() => {}
            (Ok(reading), Ok(_)) => return Ok(Some((rule, reading))),
            (Err(unknown), _) | (_, Err(unknown)) => doubt = doubt.and(Err(unknown)),
        }
    }
    doubt
}

/// When the release is only assumed, options that clash in another one still deserve a warning.
fn in_other_releases(build: &Build, code: &str) -> Option<Finding> {
    build.release.as_ref().filter(|release| release.basis == Basis::Assumed)?;
    variants(build, code).filter(|rule| rule.contradiction).find_map(|rule| {
        let oldest = build.profile.content.project.as_ref().and_then(|project| project.oldest.as_ref());
        let mut other = build.with_request(build.request.clone());
        other.release =
            Some(Release { span: rule.releases.start().or(oldest)?.clone().into(), basis: Basis::Given });
        let reading = other.evaluate(&rule.when.expr).ok().filter(Reading::is_true)?;
        let finding = finding(&other, rule, reading);
        let message = format!("in releases {}: {}", rule.releases, finding.message);
        Some(Finding { severity: finding.severity.max(Severity::Warning), message, ..finding })
    })
}

fn finding(build: &Build, rule: &Rule, reading: Reading) -> Finding {
    let declared = rule.fixes.iter().flat_map(|fix| fixes(build, fix).unwrap_or_default());
    Finding {
        code: rule.code.get_ref().clone(),
        severity: severity(build, rule),
        allowed: build.request.allow.contains(rule.code.get_ref()),
        message: build.fill(&rule.message),
        stage: rule.fails_at,
        symptom: rule.symptom.as_ref().map(|symptom| build.fill(symptom)),
        evidence: reading.evidence.into_iter().unique().collect(),
        fixes: reading.fixes.into_iter().chain(declared).collect(),
    }
}

fn fixes(build: &Build, spec: &FixSpec) -> Known<Vec<Fix>> {
    if let Some(sdk) = spec.select {
        return build.selecting_fixes(sdk);
    }
    if spec.select_host_compiler {
        return build.host_compiler_fixes();
    }
    let text = spec.text.as_ref().map(|text| build.fill(text)).unwrap_or_default();
    if let Some(need) = &spec.without {
        return Ok(Vec::from_iter(build.switch_off(&build.options_needing(need.get_ref())?, &text)?));
    }
    let mut fix =
        build.setting_fix(text, spec.set.iter().map(|(name, value)| (name.get_ref().as_str(), value)))?;
    fix.changes.extend(
        spec.env.iter().map(|(name, value)| Change::Env { name: name.clone(), value: value.clone() }),
    );
    for (old, new) in &spec.replace {
        fix.changes
            .extend([build.change(old, &Literal::Bool(false))?, build.change(new, &Literal::Bool(true))?]);
    }
    fix.changes.extend(spec.linker_flag.as_ref().map(|flag| build.adding_linker_flags(flag)).transpose()?);
    if !spec.unset_env.is_empty() {
        fix.changes.extend(spec.unset_env.iter().map(|name| Change::UnsetEnv { name: name.clone() }));
        fix.cost = fix.cost.max(Cost::Default);
    }
    Ok(vec![fix])
}
