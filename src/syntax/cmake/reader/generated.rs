//! The files that configure may create, which cannot be called missing just because they are not there yet.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use super::properties::{Owner, Properties};
use super::state::State;
use crate::base::tidy;
use crate::syntax::cmake::Value;

/// The subcommands of `file()` with these prefixes create no file.
const NON_WRITING: [&str; 6] = ["READ", "STRINGS", "GLOB", "RELATIVE_PATH", "REAL_PATH", "TO_"];
/// A process with one of these arguments only asks git or a compiler for information.
const QUERIES: &str = "rev-parse rev-list describe log show diff diff-index status symbolic-ref \
    --version -dumpmachine -dumpversion -dumpfullversion -Wl,-v -mcpu=native -march=native";

fn is_script(argument: &Value) -> bool {
    [".sh", ".py", ".pl", ".cmake"].iter().any(|ending| argument.suffix().ends_with(ending))
}

fn is_query(arguments: &[Value]) -> bool {
    // The argument may be a whole pipeline, for `sh -c`.
    let asks = |word: &Value| {
        QUERIES.split(' ').any(|query| word == query)
            || word.pieces().any(|text| text.contains(" --version |"))
    };
    arguments.iter().any(asks)
        && !arguments.iter().any(|word| is_script(word) || word.is_any_of(&["OUTPUT_FILE", "ERROR_FILE"]))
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
    changed: HashSet<Utf8PathBuf>,
    /// A folder was made, or something was removed.
    has_moved: bool,
}

impl GeneratedFiles {
    pub fn has_file_of(&self, package: &str) -> bool {
        self.names.iter().any(|name| name.to_lowercase().contains(&package.to_lowercase()))
    }

    /// Notes the files that a step of the build will make.
    pub fn note_outputs(&mut self, arguments: &[Value]) {
        let mut is_output = false;
        for word in arguments {
            is_output = word.is_any_of(&["OUTPUT", "BYPRODUCTS"])
                || is_output && !word.is_any_of(&["COMMAND", "DEPENDS"]);
            if is_output {
                self.note_output(word);
            }
        }
    }

    fn note_output(&mut self, path: &Value) {
        let name = file_name(path).filter(|name| !name.contains('>'));
        self.may_build_any |= name.is_none();
        self.names.extend(name.map(Into::into));
    }

    pub fn note_properties(&mut self, properties: &Properties) {
        // A target that gets a new list of sources may have lost one that is absent.
        self.may_build_any |= properties.get(Owner::Target, "SOURCES").is_some();
        if properties.get(Owner::Source, "GENERATED").is_some() {
            properties.names.iter().for_each(|path| self.note_output(path));
        }
    }

    pub fn has_file(&self, path: &Utf8Path) -> bool {
        path.file_name().is_none_or(|name| self.names.contains(name))
    }

    /// Whether a file that exists may have another text by the time that CMake reads it.
    pub fn may_have_changed(&self, file: &Utf8Path) -> bool {
        let endings = file.ancestors().filter_map(|folder| file.strip_prefix(folder).ok());
        file.ancestors().chain(endings).any(|path| self.changed.contains(path))
    }
}

/// Notes what a command of the configure may write.
pub fn note(state: &mut State, command: &str, arguments: &[Value]) {
    if !["file", "configure_file", "execute_process"].contains(&command) {
        return;
    }
    let top = state.peek("CMAKE_SOURCE_DIR").unwrap_or_default();
    let here = state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
    let (generated, context) = (&mut state.generated, state.context);
    match (command, arguments) {
        ("file", [verb, ..]) if verb.is_any_of(&["MAKE_DIRECTORY", "REMOVE", "REMOVE_RECURSE"]) => {
            generated.has_moved = true
        }
        ("file", [verb, ..]) if NON_WRITING.iter().any(|start| verb.prefix().starts_with(start)) => {}
        ("execute_process", _) if is_query(arguments) => {}
        (_, [verb, path, ..]) if command == "configure_file" || verb.is_any_of(&["WRITE", "APPEND"]) => {
            generated.may_be_any |= file_name(path).is_none();
            generated.names.extend(file_name(path).map(Into::into));
            // To `configure_file`, a relative path is in the build folder.
            let folder = if command == "file" { here } else { Value::unknown() };
            generated.changed.extend(folder.join_path(path).known().map(|path| tidy(path.into())));
        }
        _ => {
            generated.may_be_any = true;
            let folder = arguments.iter().skip_while(|word| *word != "WORKING_DIRECTORY").nth(1);
            let path_of = |word: &Value| {
                let full = folder.map(|folder| folder.join_path(word)).filter(|path| path.known().is_some());
                Some(tidy(full.as_ref().unwrap_or(word).known()?.into()))
                    .filter(|path| path.as_str().len() > 1)
            };
            let edits_cmake = |script: &Value| {
                let text = path_of(script).and_then(|path| context.text(&path));
                text.is_some_and(|text| {
                    ["CMakeLists", ".cmake", "patch "].iter().any(|word| text.contains(word))
                })
            };
            // Nearly every process runs in the top folder, so it takes more to count as changing all of that.
            let patches =
                arguments.iter().any(|word| is_patching(word) || is_script(word) && edits_cmake(word));
            let paths = arguments.iter().filter_map(path_of).filter(|path| top != *path.as_str());
            generated.changed.extend(paths.chain(path_of(&top).filter(|_| patches)));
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
