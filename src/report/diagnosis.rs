//! What a log says went wrong, for people.

use itertools::Itertools;

use super::{BOLD, fix_list, table};
use crate::base::printable;
use crate::check::diagnosis::{Cause, Diagnosis, Line};

const MOST_CAUSES: usize = 5;
const MOST_CHARACTERS: usize = 300;

fn quoted(line: &Line) -> String {
    let excess = line.text.chars().count().saturating_sub(MOST_CHARACTERS);
    // The end of a long line is kept, since its start is usually a path or a command.
    let (mark, end) = (if excess > 0 { "..." } else { "" }, line.text.chars().skip(excess).join(""));
    table([[format!("line {}", line.number), format!("{mark}{end}")]])
}

pub fn diagnosis(diagnosis: &Diagnosis) -> String {
    let mut sections = Vec::from_iter(
        diagnosis.first_error.as_ref().map(|line| format!("{BOLD}first error{BOLD:#}\n{}", quoted(line))),
    );
    for (index, cause) in diagnosis.causes.iter().take(MOST_CAUSES).enumerate() {
        let label = if index == 0 { "cause" } else { "also" };
        let (code, line) = (&cause.rule.code, quoted(&cause.line));
        sections.push(format!("{BOLD}{label}[{code}]{BOLD:#}\n{line}{}", advice(cause)));
    }
    if diagnosis.causes.is_empty() {
        let why = match diagnosis.first_error {
            Some(_) => "no rule knows this error. `buildprobe check` may still see what led to it",
            None => "the log holds no error. If it is the end of a longer one, give the whole",
        };
        sections.push(format!("No cause found: {why}.\n"));
    }
    sections.join("\n")
}

fn advice(Cause { rule, profile, .. }: &Cause) -> String {
    let explanation = rule.explanation.as_deref().unwrap_or_default();
    let mut text = explanation.trim().lines().map(|line| format!("  {}\n", printable(line))).join("");
    text += &fix_list(rule.fixes.iter().map(|fix| printable(fix)));
    let profile = profile.as_ref().map(|name| format!(" --profile {}", printable(name))).unwrap_or_default();
    text + &format!(
        "  {BOLD}to confirm{BOLD:#}, in the source folder: buildprobe check{profile} -- YOUR BUILD COMMAND\n"
    )
}
