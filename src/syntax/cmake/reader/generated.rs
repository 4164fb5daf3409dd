//! The files that configure may create, which cannot be called missing just because they are not there yet.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::state::State;
use crate::base::tidy;
use crate::syntax::cmake::Value;
use crate::syntax::cmake::parser::Command;

/// The subcommands of `file()` with these prefixes create no file.
const NON_WRITING: [&str; 6] = ["READ", "STRINGS", "GLOB", "RELATIVE_PATH", "REAL_PATH", "TO_"];
/// A process with one of these arguments only asks git or a compiler for information.
const QUERIES: &str = "rev-parse rev-list describe log show diff diff-index status symbolic-ref \
    --version -dumpmachine -dumpversion -dumpfullversion -Wl,-v -mcpu=native -march=native";

fn is_query(argument: &Value) -> bool {
    // The argument may be a whole pipeline, for `sh -c`.
    QUERIES.split(' ').any(|query| argument == query)
        || argument.pieces().any(|text| text.contains(" --version |"))
}

/// The last component of a path, which may be known though its folder is not.
fn file_name(path: &Value) -> Option<&str> {
    let end = Utf8Path::new(path.suffix());
    end.file_name().filter(|_| path.known().is_some() || end.parent() != Some("".into()))
}

/// What the commands so far may have written.
#[derive(Default)]
pub struct GeneratedFiles {
    pub may_be_any: bool,
    /// A step of the build has an output whose name is not known.
    pub may_build_any: bool,
    names: HashSet<String>,
    /// The files and folders that may have been changed. One that is relative stands for any path that ends so.
    changed: Vec<Utf8PathBuf>,
    /// A folder was made, or something was removed.
    has_moved: bool,
}

impl GeneratedFiles {
    pub fn has_file_of(&self, package: &str) -> bool {
        self.names.iter().any(|name| name.to_lowercase().contains(&package.to_lowercase()))
    }

    pub fn has_file(&self, path: &Utf8Path) -> bool {
        path.file_name().is_none_or(|name| self.names.contains(name))
    }

    pub fn may_have_written(&self) -> bool {
        self.may_be_any || !self.names.is_empty()
    }

    /// Whether a file that exists may have another text by the time that CMake reads it.
    pub fn may_have_changed(&self, file: &Utf8Path) -> bool {
        self.changed.iter().any(|path| file.starts_with(path) || file.ends_with(path))
    }
}

/// Notes the files that a step of the build will make.
pub fn note_build_step(state: &mut State, command: &Command) {
    let marks_files =
        command.name.starts_with("set_") && command.arguments.iter().any(|word| word.text == "GENERATED");
    if !marks_files && !command.name.starts_with("add_custom_") {
        return;
    }
    let mut is_output = marks_files;
    for word in state.expand(&command.arguments) {
        is_output = word.is_any_of(&["OUTPUT", "BYPRODUCTS"])
            || is_output && !word.is_any_of(&["COMMAND", "DEPENDS"]);
        state.generated.may_build_any |= is_output && file_name(&word).is_none();
        state.generated.names.extend(file_name(&word).filter(|_| is_output).map(Into::into));
    }
}

/// Notes what a command of the configure may write.
pub fn note(state: &mut State, command: &str, arguments: &[Value]) {
    if !["file", "configure_file", "execute_process"].contains(&command) {
        return;
    }
    let top = state.peek("CMAKE_SOURCE_DIR").unwrap_or_default();
    let here = state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
    let generated = &mut state.generated;
    match (command, arguments) {
        ("file", [verb, ..]) if verb.is_any_of(&["MAKE_DIRECTORY", "REMOVE", "REMOVE_RECURSE"]) => {
            generated.has_moved = true
        }
        ("file", [verb, ..]) if NON_WRITING.iter().any(|start| verb.prefix().starts_with(start)) => {}
        ("execute_process", _) if arguments.iter().any(is_query) => {}
        (_, [verb, path, ..]) if command == "configure_file" || verb.is_any_of(&["WRITE", "APPEND"]) => {
            generated.may_be_any |= file_name(path).is_none();
            generated.names.extend(file_name(path).map(Into::into));
            // To `configure_file`, a relative path is in the build folder.
            let folder = if command == "file" { here } else { Value::unknown() };
            generated.changed.extend(folder.join_path(path).known().map(|path| tidy(path.into())));
        }
        _ => {
            generated.may_be_any = true;
            // Nearly every process runs in the top folder, so only a patch counts as changing all of that.
            let patches = arguments.iter().any(is_patching);
            let paths = arguments.iter().filter(|word| **word != top).chain(patches.then_some(&top));
            generated.changed.extend(
                paths.filter_map(Value::known).filter(|path| path.len() > 1).map(|path| tidy(path.into())),
            );
        }
    }
}

fn is_patching(argument: &Value) -> bool {
    argument.is_any_of(&["patch", "apply"])
        || [".patch", ".diff"].iter().any(|end| argument.suffix().ends_with(end))
}

/// Whether `path` is in the folder that `variable` names.
fn is_below(state: &State, variable: &str, path: &str) -> bool {
    let folder = state.peek(variable);
    folder.as_ref().and_then(Value::known).is_some_and(|folder| Utf8Path::new(path).starts_with(folder))
}

pub fn is_in_build_folder(state: &State, path: &str) -> bool {
    is_below(state, "CMAKE_BINARY_DIR", path)
}

/// Whether configure may have created something at or below `path` by this point.
pub fn may_be_generated(state: &State, path: &str) -> bool {
    is_in_build_folder(state, path) || state.generated.may_be_any && is_below(state, "CMAKE_SOURCE_DIR", path)
}

/// The path of `file` within the source folder, if it is certain not to be there when CMake looks.
pub fn missing_source_file(state: &State, file: &Value) -> Option<Utf8PathBuf> {
    let [folder, source] =
        ["CMAKE_CURRENT_SOURCE_DIR", "CMAKE_SOURCE_DIR"].map(|name| state.peek(name).unwrap_or_default());
    let path = tidy(folder.join_path(file).known()?.into());
    let is_missing = !may_be_generated(state, path.as_str())
        && !state.generated.has_file(&path)
        && state.context.exists(&path) == Some(false);
    path.strip_prefix(source.known()?).ok().filter(|_| is_missing).map(Into::into)
}

/// `if(EXISTS path)`. Configure itself may have made or removed it by this point.
pub fn exists(state: &mut State, path: &str) -> Option<bool> {
    let GeneratedFiles { may_be_any, names, has_moved, .. } = &state.generated;
    let is_there = state.context.exists(path.into())?;
    let is_written = Utf8Path::new(path).iter().any(|name| names.contains(name));
    if !is_there && (is_written || is_in_build_folder(state, path)) {
        return None;
    }
    state.reads.is_assumed |= *has_moved || *may_be_any && !is_there;
    Some(is_there)
}
