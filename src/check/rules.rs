//! Decides which variant of a rule fires. Rules that share a code are its variants.

use itertools::Itertools;

use crate::base::error::Known;
use crate::knowledge::profile::Rule;
use crate::knowledge::profile::condition::fact::{Fact, Plain};
use crate::model::checkout::{Basis, Release};
use crate::model::resolve::{Build, Reading};

pub fn variants<'p>(build: &Build<'p>, code: &str) -> impl Iterator<Item = &'p Rule> + use<'p> {
    build.profile.rules.get(code).into_iter().flatten()
}

/// The first variant that fires. It is unknown if none fires and some variant cannot be decided.
pub fn first_firing<'p>(build: &Build<'p>, code: &str) -> Known<Option<(&'p Rule, Reading)>> {
    let mut otherwise = Ok(None);
    for rule in variants(build, code) {
        let in_releases = build.in_releases(&rule.releases);
        if in_releases == Ok(false) {
            continue;
        }
        match (build.evaluate(&rule.when.expr), in_releases) {
            (Ok(reading), _) if !reading.is_true() => {}
            (Ok(reading), Ok(_)) => return Ok(Some((rule, reading))),
            (Err(unknown), _) | (_, Err(unknown)) => otherwise = otherwise.and(Err(unknown)),
        }
    }
    otherwise
}

/// If the release is only assumed: a rule about clashing options that fires in another release,
/// with the build of that release.
pub fn firing_in_other_release<'p>(build: &Build<'p>, code: &str) -> Option<(Build<'p>, &'p Rule, Reading)> {
    build.release.as_ref().filter(|release| release.basis == Basis::Assumed)?;
    variants(build, code).filter(|rule| rule.contradiction).find_map(|rule| {
        let oldest = build.profile.content.project.as_ref().and_then(|project| project.oldest.as_ref());
        let mut other = build.with_request(build.request.clone());
        other.release =
            Some(Release { span: rule.releases.start().or(oldest)?.clone().into(), basis: Basis::Given });
        let reading = other.evaluate(&rule.when.expr).ok().filter(Reading::is_true)?;
        Some((other, rule, reading))
    })
}

/// The waived codes whose rules are known not to fire.
pub fn unused_waivers(build: &Build) -> Vec<String> {
    let is_about_waivers = |rule: &Rule| {
        rule.when.expr.facts().iter().any(|fact| matches!(fact, Fact::Plain(Plain::UnusedWaivers)))
    };
    let is_unused = |code: &&String| {
        !variants(build, code).any(is_about_waivers)
            && matches!(first_firing(build, code), Ok(None))
            && firing_in_other_release(build, code).is_none()
    };
    build.request.allow.iter().filter(is_unused).unique().cloned().collect()
}
