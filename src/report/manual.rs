//! Descriptions of profiles and rules.

use itertools::Itertools;

use super::{BOLD, table};
use crate::base::printable;
use crate::check::manual::{ProfileEntry, RuleEntry};

pub fn profiles(profiles: &[ProfileEntry]) -> String {
    let row = |profile: &ProfileEntry| {
        let releases = profile.releases.as_ref().map(|(oldest, newest)| format!("{oldest} to {newest}"));
        [profile.name.clone(), releases.unwrap_or_default(), profile.description.clone()]
    };
    table(profiles.iter().sorted_by_key(|profile| (!profile.is_project, &profile.name)).map(row))
}

pub fn code(code: &str, variants: &[RuleEntry]) -> String {
    let mut text = format!("{BOLD}{code}{BOLD:#}\n");
    for explanation in variants.iter().filter_map(|rule| rule.explanation.as_deref()).unique() {
        text += &format!("\n{}\n", explanation.trim().lines().map(printable).join("\n"));
    }
    for rule in variants {
        let releases =
            if rule.releases.is_open() { String::new() } else { format!(", releases {}", rule.releases) };
        let (severity, profile) = (rule.severity.name(), printable(&rule.profile));
        text += &format!("\n{BOLD}{severity} in the profile {profile}{releases}{BOLD:#}\n");
        let mut rows =
            vec![("says", &*rule.message), ("when", &rule.condition), ("stage", rule.stage.name())];
        rows.extend(rule.symptom.as_deref().map(|symptom| ("symptom", symptom)));
        rows.extend(rule.fixes.iter().map(|fix| ("fix", fix.as_str())));
        rows.extend(rule.sources.iter().map(|source| ("source", source.as_str())));
        text += &table(rows.into_iter().map(|(key, value)| [key.into(), value.into()]));
    }
    text
}
