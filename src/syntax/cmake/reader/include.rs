//! `include` and `add_subdirectory`: which file they load, and what follows if it is not there.

use camino::{Utf8Path, Utf8PathBuf};

use super::flow::{Exit, Jump};
use super::policies::Policy;
use super::state::UnreadCode;
use super::variables::{Likelihood, Store, Variable};
use super::{Reader, assign, generated, invalid};
use crate::base::tidy;
use crate::syntax::cmake::parser::{Command, Node, walk};
use crate::syntax::cmake::{Event, SourceLocation, Value};

/// CMake's modules with these prefixes only define commands, or variables that start with `CMAKE_`.
const HARMLESS_MODULES: [&str; 7] =
    ["Check", "CMake", "GNUInstallDirs", "FindPackage", "FetchContent", "ExternalProject", "FeatureSummary"];

/// Most projects load only these, so the installed CMake is not asked about them.
const COMMON_MODULES: &str = "CheckCCompilerFlag CheckCSourceCompiles CheckCSourceRuns CheckCXXCompilerFlag \
    CheckCXXSourceCompiles CheckCXXSourceRuns CheckFunctionExists CheckIncludeFile CheckIncludeFileCXX CheckIncludeFiles \
    CheckLanguage CheckLibraryExists CheckSymbolExists CheckTypeSize CMakePackageConfigHelpers CMakeParseArguments \
    CMakePushCheckState CTest ExternalProject FeatureSummary FetchContent FindPackageHandleStandardArgs GNUInstallDirs";

impl Reader<'_> {
    /// A `return()` ends only that file.
    pub fn include_file(&mut self, file: &Utf8Path) {
        let script = self.state.context.script(file);
        let Some(parsed) = script.as_deref() else {
            return self.stop_reading(format!("{file} cannot be read"));
        };
        let location = SourceLocation { file: file.into(), line: 0 };
        let fault = parsed.as_ref().err().map(|error| Event {
            location: SourceLocation { line: error.line, ..location.clone() },
            ..self.state.event(error.message.clone())
        });
        self.state.outline.files.insert(file.into());
        let names = ["CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE"];
        let outer = names.map(|name| self.state.variables.normal(name).cloned());
        let variable = |path: &Utf8Path| Variable {
            value: Some(path.into()),
            kind: None,
            location: location.clone(),
            is_assumed: false,
            causes: Vec::new(),
            set_at: 0,
        };
        self.state.variables.overwrite(names, [file.parent().map(variable), Some(variable(file))]);
        // What comes before a syntax error is read too, so that one run shows every problem.
        self.run_in(location.file, parsed.as_ref().unwrap_or_else(|error| &error.before), Default::default());
        self.state.variables.overwrite(names, outer);
        if let Some((fault, error)) = fault.zip(parsed.as_ref().err()) {
            self.stop_reading(format!("{file} was read only up to line {}: {}", error.line, error.message));
            self.state.outline.syntax_errors.extend((!error.is_limit).then_some(fault));
        }
    }

    fn stop_reading(&mut self, what: String) {
        (self.state.outline.is_partial, self.state.generated.may_be_any) = (true, true);
        self.state.note_unread(what);
    }

    /// Policies that the file sets end with it, unless `shares_policies`.
    pub fn load(&mut self, file: &Utf8Path, shares_policies: Option<bool>) {
        let outer = self.state.policies.clone();
        let is_assumed = self.state.reads.is_assumed || self.state.generated.may_have_changed(file);
        let likelihood = if is_assumed { Likelihood::Likely } else { Likelihood::Certain };
        self.in_branch(likelihood, |reader| {
            reader.include_file(file);
            None
        });
        match shares_policies {
            Some(false) => self.state.policies = outer,
            Some(true) => {}
            None => self.state.policies.merge(&outer),
        }
    }

    pub fn include(&mut self, name: &Value, options: &[Value]) {
        let has = |word: &str| options.iter().any(|option| option == word);
        // The second is `${CMAKE_ROOT}/Modules/...`.
        let is_module = name.known().is_some_and(|name| !name.contains(['/', '.']))
            || name.prefix().is_empty() && name.suffix().starts_with("/Modules/");
        let has_scope = self.state.policies.is_new(Policy::IncludeHasPolicyScope);
        match (self.included_file(name), name.known()) {
            (Some(file), _) => {
                self.load(&file, if has("NO_POLICY_SCOPE") { Some(true) } else { has_scope.map(|has| !has) })
            }
            (_, Some("CMakeDependentOption")) => {
                let mut policies = self.state.policies.clone();
                if !self.state.is_decided() {
                    policies.merge(&self.state.policies_of_dependent_option);
                }
                self.state.policies_of_dependent_option = policies;
            }
            (_, Some(module)) if is_module && !has("OPTIONAL") && self.is_foreign_module(module) => {
                let file = Some(name.concat(".cmake")).filter(|_| invalid::sees_all_code(self));
                self.note_not_found("include", name, file.as_ref());
                self.state.outline.is_partial = true;
            }
            (_, Some(name)) if is_module && HARMLESS_MODULES.iter().any(|start| name.starts_with(start)) => {}
            (_, Some("CTest")) => {
                assign::option(&mut self.state, &"BUILD_TESTING".into(), Some("ON"));
                ["CTEST", "DART"].into_iter().for_each(|stem| self.state.forget_variables_of(stem));
            }
            _ if is_module && !self.may_have_unseen_module() => {
                self.state.note_call("include", std::slice::from_ref(name));
                self.state.note_unfollowed(format!("include({name})"), UnreadCode::Modules);
            }
            (_, Some(file)) if has("OPTIONAL") && generated::exists(&mut self.state, file) == Some(false) => {
            }
            _ if has("OPTIONAL") => self.state.note_unread(format!("include({name})")),
            _ => {
                self.note_not_found("include", name, name.suffix().ends_with(".cmake").then_some(name));
                self.state.outline.is_partial |= !is_module;
            }
        }
        if let Some(result) = options.iter().skip_while(|word| *word != "RESULT_VARIABLE").nth(1) {
            self.state.set(result, Value::unknown());
        }
    }

    /// Whether the installed CMake is known not to have the module.
    fn is_foreign_module(&self, name: &str) -> bool {
        !self.state.is_unlikely()
            && !COMMON_MODULES.split(' ').any(|common| common == name)
            && self.state.context.has_module(name) == Some(false)
    }

    /// The guard is a variable, so that one which may or may not have been passed is unknown.
    pub fn include_guard(&mut self, command: &Command) -> Option<Exit> {
        let state = &mut self.state;
        let reach = state.expand(&command.arguments).pop();
        let store = if reach.is_some() { Store::Cache } else { state.variables.current() };
        let name = format!("guard of {}", state.peek("CMAKE_CURRENT_LIST_FILE").unwrap_or_default());
        let guard = state.variables.seen_in(store, &name).cloned();
        // A folder's guard holds in that folder and in those that it adds.
        let folder =
            state.peek("CMAKE_CURRENT_SOURCE_DIR").filter(|_| reach.is_some_and(|reach| reach != *"GLOBAL"));
        let (value, line) = (folder.unwrap_or_default(), std::mem::take(&mut state.location.line));
        state.store(store, &name.into(), Some(value.clone()), None);
        state.location.line = line;
        let likelihood = match guard? {
            Variable { value: None, is_assumed: true, .. } => Likelihood::Unlikely,
            Variable { value: None, .. } => return None,
            Variable { value: Some(old), .. } if old != value => Likelihood::Possible,
            Variable { is_assumed: true, .. } => Likelihood::Likely,
            _ => Likelihood::Certain,
        };
        Some(Exit { jump: Jump::Return, likelihood })
    }

    pub fn add_subdirectory(&mut self, name: &Value, options: &[Value]) {
        let Some(file) = self.subdirectory_file(name) else {
            self.state.outline.is_partial = true;
            return self.note_not_found(
                "add_subdirectory",
                name,
                Some(&name.join_path(&"CMakeLists.txt".into())),
            );
        };
        // A dependency's own tests are usually behind such a condition, and can be most of the reading.
        if self.state.is_unlikely() {
            self.state.unread_code = UnreadCode::Any;
            self.state.outline.skipped_files.insert(file);
            return;
        }
        let was_excluded = self.state.is_excluded_from_all;
        self.state.is_excluded_from_all |= options.iter().any(|word| word == "EXCLUDE_FROM_ALL");
        self.in_new_scope(|reader| {
            reader.state.set("CMAKE_CURRENT_SOURCE_DIR", file.parent().unwrap_or(&file));
            reader.load(&file, Some(false));
        });
        self.state.is_excluded_from_all = was_excluded;
    }

    /// `file` is reported as missing, unless an earlier command may have generated it.
    fn note_not_found(&mut self, command: &str, name: &Value, file: Option<&Value>) {
        let state = &mut self.state;
        if let Some(missing) = file.and_then(|file| generated::missing_source_file(state, file)) {
            state.outline.missing_files.push(state.event(missing));
        }
        state.generated.may_be_any |= name.known().is_none();
        state.note_call(command, std::slice::from_ref(name));
        state.note_unread(format!("{command}({name})"));
    }

    /// Notes the files of a branch that is not taken, since other options would reach them.
    pub fn note_skipped_files(&mut self, body: &[Node]) {
        walk(body, &mut |command| {
            self.state.work += 10;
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
        let folder = self.state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
        let module_path = self.state.peek("CMAKE_MODULE_PATH").unwrap_or_default().items();
        let modules = module_path.iter().map(|path| folder.join_path(path).join_path(&name.concat(".cmake")));
        // A module's name may also be that of a folder beside the file.
        let is_file =
            |path: &Utf8PathBuf| self.state.context.script(path).is_some() || path.extension().is_some();
        modules.chain([folder.join_path(name)]).find_map(|path| self.existing(&path).filter(is_file))
    }

    fn subdirectory_file(&mut self, name: &Value) -> Option<Utf8PathBuf> {
        let folder = self.state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default().join_path(name);
        let names = self.state.context.project_file().into_iter().chain(["CMakeLists.txt"]);
        names.into_iter().find_map(|file| self.existing(&folder.join_path(&file.into())))
    }

    fn existing(&self, path: &Value) -> Option<Utf8PathBuf> {
        Some(tidy(path.known()?.into())).filter(|path| self.state.context.exists(path) == Some(true))
    }
}
