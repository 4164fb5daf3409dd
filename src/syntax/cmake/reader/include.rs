//! `include` and `add_subdirectory`: which file they load, and what follows if it is not there.

use camino::{Utf8Path, Utf8PathBuf};

use super::variables::Variable;
use super::{Reader, assign, generated};
use crate::base::tidy;
use crate::syntax::cmake::parser::{Node, walk};
use crate::syntax::cmake::{SourceLocation, Value};

/// CMake's modules with these prefixes only define commands, or variables that start with `CMAKE_`.
const HARMLESS_MODULES: [&str; 7] =
    ["Check", "CMake", "GNUInstallDirs", "FindPackage", "FetchContent", "ExternalProject", "FeatureSummary"];

impl Reader<'_> {
    /// A `return()` ends only that file.
    pub fn include_file(&mut self, file: &Utf8Path) {
        if self.guarded.contains(file) {
            return;
        }
        let script = self.state.context.script(file);
        let Some(Ok(nodes)) = script.as_deref() else {
            (self.state.outline.is_partial, self.state.generated.may_be_any) = (true, true);
            return self.state.note_unfollowed(match script.as_deref() {
                Some(Err(error)) => format!("{file}:{} ({})", error.line, error.message),
                _ => format!("{file}, which cannot be read"),
            });
        };
        self.state.outline.files.insert(file.into());
        let names = ["CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE"];
        let outer = names.map(|name| self.state.variables.normal(name).cloned());
        let location = SourceLocation { file: file.into(), line: 0 };
        let variable = |path: &Utf8Path| Variable {
            value: Some(path.into()),
            kind: None,
            location: location.clone(),
            is_assumed: false,
            causes: Vec::new(),
        };
        self.state.variables.overwrite(names, [file.parent().map(variable), Some(variable(file))]);
        self.run_in(location.file, nodes, Default::default());
        self.state.variables.overwrite(names, outer);
    }

    pub fn include(&mut self, name: &Value, is_optional: bool) {
        let is_module = name.known().is_some_and(|name| !name.contains(['/', '.']));
        match (self.included_file(name), name.known()) {
            (Some(file), _) => self.include_file(&file),
            (_, Some(name)) if is_module && HARMLESS_MODULES.iter().any(|start| name.starts_with(start)) => {}
            (_, Some("CTest")) => assign::option(&mut self.state, &"BUILD_TESTING".into(), Some("ON")),
            (_, Some(_)) if is_optional => {}
            _ => {
                let file = name.suffix().ends_with(".cmake").then_some(name);
                self.note_not_found("include", name, file);
                self.state.outline.is_partial |= !is_module;
            }
        }
    }

    pub fn add_subdirectory(&mut self, name: &Value) {
        let Some(file) = self.subdirectory_file(name) else {
            self.state.outline.is_partial = true;
            return self.note_not_found("add_subdirectory", name, Some(&lists_file(name)));
        };
        self.in_new_scope(|reader| {
            reader.state.set("CMAKE_CURRENT_SOURCE_DIR", file.parent().unwrap_or(&file));
            reader.include_file(&file);
        });
    }

    /// `file` is reported as missing, unless an earlier command may have generated it.
    fn note_not_found(&mut self, command: &str, name: &Value, file: Option<&Value>) {
        let state = &mut self.state;
        if let Some(missing) = file.and_then(|file| generated::missing_source_file(state, file)) {
            state.outline.missing_files.push(state.event(missing));
        }
        state.generated.may_be_any |= name.known().is_none();
        state.note_call(command, std::slice::from_ref(name));
        state.note_unfollowed(format!("{command}({name})"));
    }

    /// Notes the files of a branch that is not taken, since other options would reach them.
    pub fn note_skipped_files(&mut self, body: &[Node]) {
        walk(body, &mut |command| {
            let locate = match command.name.as_str() {
                "include" => Self::included_file,
                "add_subdirectory" => Self::subdirectory_file,
                _ => return,
            };
            let file = self.state.expand(command.first_argument()).first().and_then(|it| locate(self, it));
            self.state.outline.skipped_files.extend(file);
        });
    }

    /// `None` for a module that ships with CMake, too.
    pub fn included_file(&mut self, name: &Value) -> Option<Utf8PathBuf> {
        let folder = self.state.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
        let module_path = self.state.get("CMAKE_MODULE_PATH").unwrap_or_default().items();
        let modules = module_path.iter().map(|path| folder.join_path(path).join_path(&name.concat(".cmake")));
        modules.chain([folder.join_path(name)]).find_map(|path| self.existing(&path))
    }

    fn subdirectory_file(&mut self, name: &Value) -> Option<Utf8PathBuf> {
        let folder = self.state.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
        self.existing(&folder.join_path(&lists_file(name)))
    }

    fn existing(&self, path: &Value) -> Option<Utf8PathBuf> {
        Some(tidy(path.known()?.into())).filter(|path| self.state.context.exists(path) == Some(true))
    }
}

fn lists_file(folder: &Value) -> Value {
    folder.join_path(&"CMakeLists.txt".into())
}
