//! The files and folders that targets are built from, and that may be absent.

use camino::Utf8PathBuf;

use super::generated;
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

/// `arguments` are those of `add_library`, `add_executable` or `target_sources`.
pub fn note_sources(state: &mut State, arguments: &[Value]) {
    let has_empty_submodule = !state.context.empty_submodules().is_empty();
    // These sources are compiled only by a target that asks for them.
    let is_optional =
        arguments.iter().any(|word| word.is_any_of(&["EXCLUDE_FROM_ALL", "INTERFACE", "IMPORTED"]));
    if is_optional || !has_empty_submodule && !(state.context.can_search() && can_tell_absence(state)) {
        return;
    }
    let ends_in = |word: &Value, endings: &[&str]| {
        endings.iter().any(|ending| word.suffix().trim_end_matches('>').ends_with(ending))
    };
    let is_file = |word: &Value| ends_in(word, &SOURCE_ENDINGS) || ends_in(word, &OTHER_ENDINGS);
    for word in arguments.iter().skip(1).flat_map(Value::items).filter(is_file) {
        let Some((path, is_in_empty)) =
            path_of(state, &word).filter(|(path, _)| !path.as_str().contains("$<"))
        else {
            continue;
        };
        let missing =
            generated::missing_source_file(state, &path.as_str().into()).map(|file| state.event(file));
        if is_in_empty { &mut state.outline.missing_files } else { &mut state.absent_sources }
            .extend(missing);
        let is_compiled = !state.is_excluded_from_all && ends_in(&word, &SOURCE_ENDINGS);
        let source = (has_empty_submodule && is_compiled).then(|| state.event(path));
        state.outline.sources.extend(source);
    }
}

fn can_tell_absence(state: &State) -> bool {
    !state.generated.may_be_any && !state.generated.may_build_any && state.unread_code != UnreadCode::Any
}

/// CMake looks for sources when it has read all the files, so a later command may still make one.
pub fn note_absent(state: &mut State) {
    let is_sure = can_tell_absence(state);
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
