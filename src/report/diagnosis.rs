//! What a log says went wrong, for people.

use itertools::Itertools;

use super::{BOLD, manual, table};
use crate::base::text::printable;
use crate::check::diagnosis::{Cause, Diagnosis, Line};
use crate::knowledge::profile::Layer;

const MOST_CAUSES: usize = 5;
const MOST_CHARACTERS: usize = 300;

fn quoted(line: &Line) -> String {
    let excess = line.text.chars().count().saturating_sub(MOST_CHARACTERS);
    // The start of a long line is a path or a command.
    let text = format!(
        "{}{}",
        if excess > 0 { "..." } else { "" },
        line.text.chars().skip(excess).collect::<String>()
    );
    table([[format!("line {}", line.number), text]])
}

pub fn diagnosis(diagnosis: &Diagnosis, layers: &[Layer]) -> String {
    let mut sections = Vec::from_iter(
        diagnosis.first_error.as_ref().map(|line| format!("{BOLD}first error{BOLD:#}\n{}", quoted(line))),
    );
    for (index, cause) in diagnosis.causes.iter().take(MOST_CAUSES).enumerate() {
        let label = if index == 0 { "cause" } else { "also" };
        sections.push(format!(
            "{BOLD}{label}[{}]{BOLD:#}\n{}{}",
            cause.rule.code,
            quoted(&cause.line),
            advice(cause, diagnosis.project, layers)
        ));
    }
    if diagnosis.causes.is_empty() {
        sections.push(match diagnosis.first_error {
            Some(_) => {
                "No cause found: no rule knows this error. `buildprobe check` may still see what led to it.\n"
                    .into()
            }
            None => {
                "No cause found: the log holds no error. If it is the end of a longer one, give the whole.\n"
                    .into()
            }
        });
    }
    sections.join("\n")
}

fn advice(cause: &Cause, project: Option<&Layer>, layers: &[Layer]) -> String {
    let variants = [cause.layer]
        .into_iter()
        .chain(layers)
        .flat_map(|layer| &layer.content.rules)
        .filter(|rule| rule.code == cause.rule.code);
    let explanation = variants.filter_map(|rule| rule.explanation.as_deref()).next().unwrap_or_default();
    let mut text = explanation.trim().lines().map(|line| format!("  {}\n", printable(line))).join("");
    for (index, fix) in cause.rule.fixes.iter().enumerate() {
        text += &format!(
            "  {BOLD}{}{BOLD:#} {}\n",
            if index == 0 { "fix:" } else { " or:" },
            printable(&manual::fix(fix))
        );
    }
    let profile =
        Some(cause.layer).filter(|layer| layer.content.project.is_some() && project.is_none()).or(project);
    let name = profile.map(|layer| if layer.is_built_in { layer.name.as_str() } else { layer.path.as_str() });
    let profile = name.map(|name| format!(" --profile {}", printable(name))).unwrap_or_default();
    text + &format!(
        "  {BOLD}to confirm{BOLD:#}, in the source folder: buildprobe check{profile} -- YOUR BUILD COMMAND\n"
    )
}
