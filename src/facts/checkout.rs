//! `checkout.`: the source tree.

use super::Facts;
use crate::base::{Evidence, Known};
use crate::model::{Build, Reading, SubmoduleState};

pub fn declare(facts: &mut Facts) {
    facts! { facts, "checkout";
        /// There is a checkout.
        "exists": Bool = |build| Reading::new(build.checkout.exists()?);
        /// It has that file.
        "has('FILE')": Bool = |build, file| Reading::new(build.checkout.has(file)?);
        /// That file holds the text.
        "contains('FILE', 'TEXT')": Bool = |build, file, text| search(build, file, &regex::escape(text))?;
        /// That file holds a match.
        "matches('FILE', 'REGEX')": Bool = |build, file, pattern| search(build, file, pattern)?;
        /// Submodules with no files, unless the command updates them.
        "empty_submodules": List = |build| not_updated(build, SubmoduleState::Empty)?;
        /// Submodules at another commit than the recorded one, unless the command updates them.
        "moved_submodules": List = |build| not_updated(build, SubmoduleState::Moved)?;
        /// Submodules with files.
        "filled_submodules": List = |build| Reading::new(build.checkout.submodules(SubmoduleState::Filled)?);
        /// Those filled by hand in a git checkout, so that git does not know them.
        "copied_submodules": List = |build| Reading::new(build.checkout.submodules(SubmoduleState::Copied)?);
    }
}

fn search(build: &Build, file: &str, pattern: &str) -> Known<Reading> {
    let line = build.checkout.first_match(file, pattern)?.map(|found| found.line);
    let evidence = |line| {
        Evidence::new("checkout", format!("{file}:{line}")).at(&build.checkout.root.join(file), Some(line))
    };
    Ok(Reading::new(line.is_some()).because(line.map(evidence)))
}

fn not_updated(build: &Build, state: SubmoduleState) -> Known<Reading> {
    let is_updated = build.request.command.updates_submodules;
    Ok(Reading::new(if is_updated { Vec::new() } else { build.checkout.submodules(state)? }))
}
