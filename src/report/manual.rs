//! What profiles and rules say about themselves.

use itertools::Itertools;

use super::{BOLD, table};
use crate::base::text::{printable, shell_word};
use crate::knowledge::profile::condition::Expr;
use crate::knowledge::profile::{FixSpec, Layer, Rule};

pub fn profiles(layers: &[Layer]) -> String {
    let row = |layer: &Layer| {
        let releases = layer.content.project.as_ref().and_then(|project| {
            Some(format!("{} to {}", project.oldest.as_ref()?, project.newest.as_ref()?))
        });
        [
            layer.name.clone(),
            releases.unwrap_or_default(),
            layer.content.description.clone().unwrap_or_default(),
        ]
    };
    table(layers.iter().sorted_by_key(|layer| (layer.content.project.is_none(), &layer.name)).map(row))
}

/// With no build at hand, a fact in its text cannot be filled in.
pub fn fix(fix: &FixSpec) -> String {
    let settings = fix.set.iter().map(|(name, value)| format!("{name}={}", value.for_cmake()));
    let settings =
        settings.chain(fix.env.iter().map(|(name, value)| format!("{name}={}", shell_word(value))));
    let settings = settings.chain(fix.replace.iter().map(|(old, new)| format!("{new}=ON in place of {old}")));
    let mut settings = settings
        .chain(fix.unset_env.iter().map(|name| format!("unset {name}")))
        .chain(fix.linker_flag.iter().map(|flag| format!("add {flag} to LDFLAGS")));
    let selection = fix.select.map(|sdk| format!("select another installed {}", sdk.title));
    let selection = selection.or(fix.select_host_compiler.then(|| "select another host compiler".into()));
    let text = fix.text.iter().map(|text| {
        text.parts.iter().map(|part| if let Expr::Text(text) = part { text } else { "..." }).join("")
    });
    [settings.join(" ")].into_iter().chain(selection).chain(text).filter(|part| !part.is_empty()).join(": ")
}

/// Every variant of one code, with the profile that it is in.
pub fn rule(code: &str, variants: &[(&Layer, &Rule)]) -> String {
    let mut text = format!("{BOLD}{code}{BOLD:#}\n");
    for explanation in variants.iter().filter_map(|(_, rule)| rule.explanation.as_deref()).unique() {
        text += &format!("\n{}\n", explanation.trim().lines().map(printable).join("\n"));
    }
    for (layer, rule) in variants {
        let releases =
            if rule.releases.is_open() { String::new() } else { format!(", releases {}", rule.releases) };
        text += &format!(
            "\n{BOLD}{} in the profile {}{releases}{BOLD:#}\n",
            rule.severity.name(),
            printable(&layer.name)
        );
        let mut rows =
            vec![("says", rule.message.text.clone()), ("when", rule.when.text.split_whitespace().join(" "))];
        rows.push(("stage", rule.fails_at.name().into()));
        rows.extend(rule.symptom.iter().map(|symptom| ("symptom", symptom.text.clone())));
        rows.extend(rule.fixes.iter().map(|one| ("fix", fix(one))));
        rows.extend(
            rule.source.iter().flat_map(|sources| &sources.0).map(|source| ("source", source.clone())),
        );
        text += &table(rows.into_iter().map(|(key, value)| [key.into(), value]));
    }
    text
}

/// docs/rules.md.
#[cfg(test)]
pub fn reference(layers: &[Layer]) -> String {
    let cell = |text: &str| text.split_whitespace().join(" ").replace('|', "\\|").replace('<', "&lt;");
    let mut text = "# Rules\n\nGenerated from `profiles/`. `buildprobe explain CODE` adds each rule's condition, symptom, fixes and\nsources. A project's rule replaces a shared one of the same code.\n".to_owned();
    for layer in layers.iter().sorted_by_key(|layer| (layer.content.project.is_some(), &layer.name)) {
        text += &format!("\n## {}\n\n| Code | Severity | Releases | Says |\n|---|---|---|---|\n", layer.name);
        for rule in &layer.content.rules {
            text += &format!(
                "| `{}` | {} | {} | {} |\n",
                rule.code,
                rule.severity.name(),
                cell(&rule.releases.to_string()),
                cell(&rule.message.text)
            );
        }
    }
    text
}
