//! Follows CMake files as CMake would, as far as that needs no tool. A branch that cannot be
//! decided is followed too, and what it sets is unknown afterwards.

mod assign;
mod commands;
mod condition;
mod expand;
mod find;
mod flow;
mod generated;
mod include;
mod project;
mod state;
#[cfg(test)]
pub mod tests;
mod variables;

use std::collections::HashSet;
use std::rc::Rc;

use camino::Utf8Path;

use self::find::Searches;
use self::state::State;
use super::context::EvaluationContext;
use super::outline::Outline;

const MAX_COMMANDS: usize = 300_000;
const MAX_DEPTH: usize = 120;
const MAX_VALUE_BYTES: usize = 1 << 16;

struct Reader<'c> {
    state: State<'c>,
    searches: Searches,
    /// The files that have called `include_guard`.
    guarded: HashSet<Rc<Utf8Path>>,
    depth: usize,
    commands_run: usize,
}

/// Reads `file` and the files that it loads. A toolchain file need not be in `source_folder`.
pub fn read(context: &dyn EvaluationContext, file: &Utf8Path, source_folder: &Utf8Path) -> Outline {
    let mut state = State::new(context, file);
    state.set("CMAKE_SOURCE_DIR", source_folder);
    state.set("CMAKE_CURRENT_SOURCE_DIR", source_folder);
    let mut reader =
        Reader { state, searches: Searches::default(), guarded: HashSet::new(), depth: 0, commands_run: 0 };
    reader.include_file(file);
    reader.state.into_outline()
}
