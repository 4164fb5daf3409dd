//! Writes a fix as the user would type it. Every format shows this text.

use itertools::Itertools;

use super::command_line::CommandLine;
use super::finding::OfferedFix;
use crate::base::{Change, Fix, Shell, shell_word};
use crate::model::Build;

/// `applied` are the changes to `build` that `fix` comes on top of.
pub fn spell(build: &Build, applied: &[Change], fix: Fix) -> OfferedFix {
    // A project's script takes no `-D`, so the fix is the script's whole command.
    let command = (!build.driver.scripts.is_empty() && fix.changes.iter().any(is_define)).then(|| {
        let kept = applied.iter().filter(|change| !fix.overrides(change));
        CommandLine::new(build, kept.chain(&fix.changes).map(|change| (change.clone(), String::new()))).whole
    });
    let command = command.flatten();
    let lines = match &command {
        Some(command) if fix.text.is_empty() => vec![command.clone()],
        Some(command) => vec![format!("{command}  # {}", fix.text)],
        None => pasted_lines(&fix),
    };
    OfferedFix { text: fix.text, changes: fix.changes, command, lines }
}

fn is_define(change: &Change) -> bool {
    matches!(change, Change::Define { .. })
}

/// Lines that can be pasted into a shell, or onto a `cmake` command.
fn pasted_lines(fix: &Fix) -> Vec<String> {
    let paste = |change: &Change| match change {
        // PowerShell would split an unquoted argument at these characters.
        Change::Define { name, value } if cfg!(windows) && value.contains(['.', ' ', ';', ',']) => {
            format!("\"-D{name}={value}\"")
        }
        Change::Define { name, value } => format!("-D{name}={}", shell_word(value)),
        Change::Env { name, value } => Shell::OWN.export(name, Some(value)),
        Change::Jobs(count) => format!("-j {count}"),
        Change::UnsetEnv { name } => Shell::OWN.export(name, None),
    };
    let (defines, commands): (Vec<_>, Vec<_>) = fix.changes.iter().partition(|change| is_define(change));
    let defines = Some(defines.into_iter().map(paste).join(" ")).filter(|line| !line.is_empty());
    let mut lines = commands.into_iter().map(paste).chain(defines).collect_vec();
    match lines.first_mut() {
        None => lines.push(fix.text.clone()),
        Some(_) if fix.text.is_empty() => {}
        Some(first) if first.len() + fix.text.len() <= 68 => *first += &format!("  # {}", fix.text),
        Some(_) => lines.insert(0, format!("# {}", fix.text)),
    }
    lines
}
