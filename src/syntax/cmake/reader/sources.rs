//! The files and folders that targets are built from, and that may be absent.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::chain;

use super::generated;
use super::policies::Policy;
use super::state::{State, UnreadCode};
use crate::base::tidy;
use crate::syntax::cmake::Value;

const SOURCE_ENDINGS: [&str; 6] = [".c", ".cc", ".cpp", ".cxx", ".cu", ".hip"];
/// CMake insists on these too, though the build need not read them.
const OTHER_ENDINGS: [&str; 6] = [".h", ".hh", ".hpp", ".cuh", ".f", ".f90"];

/// The path that an argument names, and whether that lies in an empty submodule.
fn path_of(state: &State, word: &Value) -> Option<(Utf8PathBuf, bool)> {
    let word = word.known()?;
    let word =
        word.strip_prefix("$<BUILD_INTERFACE:").and_then(|rest| rest.strip_suffix('>')).unwrap_or(word);
    let path = state.peek("CMAKE_CURRENT_SOURCE_DIR")?.join_path(&word.into());
    let path = tidy(path.known()?.into());
    let is_in_empty = state.context.empty_submodules().iter().any(|submodule| path.starts_with(submodule));
    Some((path, is_in_empty))
}

/// They matter only while a submodule is empty.
pub fn note_include_folders(state: &mut State, arguments: &[Value]) {
    for word in arguments.iter().flat_map(Value::items) {
        state.outline.has_unknown_include_folder |= word.known().is_none();
        let Some((path, is_in_empty)) = path_of(state, &word) else { continue };
        let event = is_in_empty.then(|| state.event(path.clone()));
        state.outline.empty_include_folders.extend(event);
        state.outline.include_folders.insert(path);
    }
}

/// The items that are outside any generator expression, which may span several.
fn plain_items(arguments: &[Value]) -> Vec<Value> {
    let mut depth = 0;
    let is_plain = |item: &Value| {
        let count = |mark| item.pieces().map(|text| text.matches(mark).count()).sum::<usize>();
        let was_outside = depth == 0;
        depth = (depth + count("$<")).saturating_sub(count(">"));
        was_outside
            && depth == 0
            && count("$<") == usize::from(item.prefix().starts_with("$<BUILD_INTERFACE:"))
    };
    arguments.iter().flat_map(Value::items).filter(is_plain).collect()
}

/// CMake also takes a relative source from the build folder, and under an old policy with an ending added.
fn has_stand_in(state: &State, word: &Value, path: &Utf8Path) -> bool {
    let [source, build] =
        ["CMAKE_SOURCE_DIR", "CMAKE_BINARY_DIR"].map(|name| state.peek(name).unwrap_or_default());
    let in_build = source.known().zip(build.known()).filter(|_| !word.prefix().starts_with('/'));
    let in_build =
        in_build.and_then(|(source, build)| Some(Utf8Path::new(build).join(path.strip_prefix(source).ok()?)));
    let longer =
        chain!([".in"], SOURCE_ENDINGS, OTHER_ENDINGS).map(|ending| format!("{path}{ending}").into());
    chain(in_build, longer).any(|other| state.context.exists(&other) == Some(true))
}

/// `command` is `add_library`, `add_executable` or `target_sources`.
pub fn note_sources(state: &mut State, command: &str, arguments: &[Value]) {
    let Some((name, arguments)) = arguments.split_first() else { return };
    let has_empty_submodule = !state.context.empty_submodules().is_empty();
    // These are no sources, or are compiled only by a target that asks for them.
    let is_optional = |word: &Value| word.is_any_of(&["ALIAS", "EXCLUDE_FROM_ALL", "INTERFACE", "IMPORTED"]);
    let can_tell = has_empty_submodule || state.context.can_search() && knows_outputs(state);
    if !can_tell || arguments.iter().any(is_optional) {
        return;
    }
    // Under the old policy, a relative path starts in the folder that made the target.
    let here = state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
    let starts_here = command != "target_sources"
        || state.policies.is_new(Policy::SourcesAreFromHere) == Some(true)
        || state.outline.targets.iter().any(|target| target.what.name == *name && target.what.folder == here);
    for word in plain_items(arguments).iter().filter(|word| starts_here || word.prefix().starts_with('/')) {
        let Some((path, is_in_empty)) = path_of(state, word) else { continue };
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| path.as_str().ends_with(ending));
        let is_compiled = ends_in(&SOURCE_ENDINGS);
        if !is_compiled && !ends_in(&OTHER_ENDINGS) {
            continue;
        }
        let missing = generated::missing_source_file(state, &path.as_str().into());
        let missing = missing.filter(|_| !has_stand_in(state, word, &path)).map(|file| state.event(file));
        if is_in_empty { &mut state.outline.missing_files } else { &mut state.absent_sources }
            .extend(missing);
        let source =
            (has_empty_submodule && is_compiled && !state.is_excluded_from_all).then(|| state.event(path));
        state.outline.sources.extend(source);
    }
}

/// For the input of `configure_file`.
pub fn note_template(state: &mut State, template: &Value) {
    let can_tell = state.context.can_search() && state.unread_code != UnreadCode::Any;
    let missing = can_tell.then(|| generated::missing_source_file(state, template)).flatten();
    let event = missing.map(|file| state.event(file));
    state.outline.missing_files.extend(event);
}

fn knows_outputs(state: &State) -> bool {
    !state.generated.may_be_any && !state.generated.may_build_any
}

/// CMake looks for sources when it has read all the files, so a later command may still make one.
pub fn note_absent(state: &mut State) {
    let is_sure = knows_outputs(state) && state.unread_code != UnreadCode::Any;
    for event in std::mem::take(&mut state.absent_sources) {
        if state.generated.has_file(&event.what) {
            continue;
        }
        if is_sure && event.is_certain {
            state.outline.missing_files.push(event);
        } else {
            state
                .outline
                .unread
                .push(event.map(|file| format!("{file} is absent, unless the build makes it")));
        }
    }
}
