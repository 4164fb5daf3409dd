//! Follows CMake files as CMake would, as far as that needs no tool. A branch that cannot be
//! decided is followed too, and what it sets is unknown afterwards.

mod assign;
mod calls;
mod commands;
mod compare;
mod condition;
mod expand;
mod find;
mod flow;
mod generated;
mod include;
mod invalid;
mod isa_flags;
mod lists;
mod policies;
mod project;
mod properties;
mod requests;
mod sources;
mod state;
mod steering;
mod switches;
mod targets;
#[cfg(test)]
pub mod tests;
mod variables;

use camino::Utf8Path;

use self::calls::Calls;
use self::find::Searches;
pub use self::project::OF_TARGET;
use self::state::State;
use super::context::EvaluationContext;
use super::outline::Outline;

/// Bounds both time and memory. A unit is about one byte that is copied.
const MAX_WORK: usize = 400_000_000;
const WORK_OF_COMMAND: usize = 1000;
const WORK_OF_WORD: usize = 100;
const MAX_DEPTH: usize = 120;
const MAX_VALUE_BYTES: usize = 1 << 16;

struct Reader<'c> {
    state: State<'c>,
    searches: Searches,
    calls: Calls,
    depth: usize,
}

/// Reads `file` and the files that it loads. A toolchain file need not be in `source_folder`.
pub fn read(context: &dyn EvaluationContext, file: &Utf8Path, source_folder: &Utf8Path) -> Outline {
    let mut state = State::new(context, file);
    state.set("CMAKE_SOURCE_DIR", source_folder);
    state.set("CMAKE_CURRENT_SOURCE_DIR", source_folder);
    let mut reader = Reader { state, searches: Searches::default(), calls: Calls::default(), depth: 0 };
    // CMake runs this before the top file, as if it were an initial cache.
    let preload = source_folder.join("PreLoad.cmake");
    if file.parent() == Some(source_folder)
        && file.extension() != Some("cmake")
        && context.exists(&preload) == Some(true)
    {
        reader.in_new_scope(|reader| reader.include_file(&preload));
    }
    reader.include_file(file);
    requests::note_forced_off(&mut reader.state);
    sources::note_absent(&mut reader.state);
    reader.state.into_outline()
}
