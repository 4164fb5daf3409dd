//! The find commands. A search is reported only if it is certain to fail and its failure stops configure.

use std::collections::HashMap;

use camino::Utf8Path;
use itertools::{Itertools, chain};

use super::Reader;
use super::generated::{is_in_build_folder, may_be_generated};
use super::project;
use super::state::{State, UnreadCode};
use super::variables::Store;
use crate::base::{Dependency, abridged};
use crate::syntax::cmake::outline::MissingDependency;
use crate::syntax::cmake::parser::Command;
use crate::syntax::cmake::{
    FindKind, FindQuery, UNMODELLED_VARIABLES, Value, names_result_of, path_variables,
};

/// The modes of `message` that make configure fail.
pub const FATAL_MODES: [&str; 2] = ["FATAL_ERROR", "SEND_ERROR"];

/// What FindPkgConfig leaves empty for a module that it does not find, and what projects pass on as hints.
const PKG_CONFIG_RESULTS: &str =
    "_PREFIX _INCLUDEDIR _LIBDIR _INCLUDE_DIRS _LIBRARY_DIRS _LIBRARIES _STATIC_LIBRARY_DIRS";

#[derive(Default)]
pub struct Searches {
    /// The required package whose Find module, one of the project's own, is being read.
    module_of: Option<String>,
    /// The result variable of each failed search, with what it looked for.
    failed: HashMap<String, Dependency>,
}

impl Searches {
    pub fn has_failed(&self, package: &str) -> bool {
        self.failed.contains_key(&format!("{package}_FOUND"))
    }
}

pub fn is_search(command: &Command) -> bool {
    command.name.starts_with("find_") || command.name.starts_with("pkg_")
}

/// Expands the arguments of a search. A name to look for is unknown if it rests on an assumption.
pub fn expand(state: &mut State, command: &Command) -> Vec<Value> {
    let (mut values, mut is_name, mut is_any_assumed) = (Vec::new(), true, false);
    for argument in &command.arguments {
        is_name =
            argument.text == "NAMES" || is_name && !["HINTS", "PATHS", "DOC"].contains(&&*argument.text);
        let expanded = state.expand(std::slice::from_ref(argument));
        let is_assumed = std::mem::take(&mut state.reads.is_assumed);
        is_any_assumed |= is_assumed;
        values.extend(if is_name && is_assumed { vec![Value::unknown()] } else { expanded });
        is_name &= command.name != "find_package" || argument.text == "NAMES";
    }
    state.reads.is_assumed = is_any_assumed;
    values
}

fn is_required(arguments: &[Value]) -> bool {
    arguments.iter().any(|word| word == "REQUIRED")
}

/// The items that the files, the user or the environment gave a variable. CMake's defaults are left out.
fn given_items(state: &State, name: &str) -> Vec<Value> {
    let variable = state.given(name);
    let exported = state.environment(name).map(|list| list.map_pieces(|text| text.replace(':', ";")));
    chain(variable, exported).flat_map(|list| list.items()).collect()
}

pub fn has_unmodelled_setting(state: &State) -> bool {
    UNMODELLED_VARIABLES.split(' ').any(|name| !given_items(state, name).is_empty())
}

/// `None` if one of the folders is not known.
fn given_folders(state: &State, name: &str) -> Option<Vec<String>> {
    given_items(state, name).iter().map(|folder| folder.known().map(Into::into)).collect()
}

/// `arguments` start at the name to look for. Source: CMake's manual of the find commands.
fn parse_query(state: &State, kind: FindKind, arguments: &[Value]) -> Option<FindQuery> {
    let (mut query, mut keyword) = (FindQuery::new(kind, None::<String>), "");
    let mut words = arguments.iter().map(Value::known);
    while let Some(word) = words.next() {
        match (word?, keyword) {
            (word @ ("NAMES" | "HINTS" | "PATHS" | "PATH_SUFFIXES"), _) => keyword = word,
            ("DOC" | "VALIDATOR" | "REGISTRY_VIEW", _) => _ = words.next(),
            ("ENV", _) => query.folders.extend(given_folders(state, words.next().unwrap_or(Some(""))?)?),
            ("REQUIRED" | "NAMES_PER_DIR", _) => {}
            (word, "PATH_SUFFIXES") => query.suffixes.push(word.into()),
            (word, "NAMES") => query.names.push(word.into()),
            (word, "") if query.names.is_empty() => query.names.push(word.into()),
            (_, "") if kind == FindKind::Package => {}
            (word, _) => query.folders.push(word.into()),
        }
    }
    Some(query).filter(|query| !query.names.is_empty())
}

/// The name in a pkg-config requirement such as `glib-2.0>=2.10`. `None` for a keyword, operator or version.
fn pkg_config_name(word: &Value) -> Option<Value> {
    let is_keyword = |word: &str| word.len() > 4 && word.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    let name = word.prefix().split_once(['<', '>', '=', ' ']).map_or(word.clone(), |(name, _)| name.into());
    let is_version = name.prefix().starts_with(|c: char| c.is_ascii_digit());
    (name.len() > 0 && !is_version && !word.known().is_some_and(is_keyword)).then_some(name)
}

impl Reader<'_> {
    /// Adds the folders that variables name. `None` if the outcome of the search cannot be predicted.
    fn with_search_path(&self, mut query: FindQuery, package: Option<&str>) -> Option<FindQuery> {
        let state = &self.state;
        if state.outline.is_partial || has_unmodelled_setting(state) {
            return None;
        }
        for name in path_variables(chain(package, self.searches.module_of.as_deref())) {
            query.folders.extend(given_folders(state, &name)?);
        }
        if project::is_set_by_files(state, "ENV{PATH}") {
            let own = state.environment("PATH").unwrap_or_default();
            let folders = own.known()?.split(':');
            query.folders.extend(folders.flat_map(|folder| [folder.into(), format!("{folder}/..")]));
        }
        query.folders.retain(|folder| !folder.is_empty());
        let here = state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
        for relative in query.folders.clone().iter().filter(|folder| !folder.starts_with('/')) {
            query.folders.push(format!("{}/{relative}", here.known()?));
        }
        Some(query).filter(|query| !query.folders.iter().any(|folder| may_be_generated(state, folder)))
    }

    /// `None` if that cannot be told.
    fn is_missing(&self, query: FindQuery, package: Option<&str>) -> Option<bool> {
        self.state.context.is_missing(&self.with_search_path(query, package)?)
    }

    fn is_worth_trying(&self, arguments: &[Value]) -> bool {
        self.state.context.can_search()
            && !self.state.is_unlikely()
            && (is_required(arguments) || self.state.is_decided())
    }

    fn note_missing(&mut self, what: Dependency, symptom: Option<String>) {
        if !self.state.is_decided() {
            return self.note_undecided(format!("{what} is not installed, and may be required"));
        }
        let mut event = self.state.event(MissingDependency { dependency: what, symptom });
        event.is_certain &= !self.state.has_loaded_a_package;
        self.state.outline.missing_dependencies.push(event);
    }

    fn note_undecided(&mut self, what: String) {
        if !self.state.is_unlikely() {
            self.state.outline.undecided_searches.push(self.state.event(what));
        }
    }

    /// A search for `what` fails, and leaves `value` in `variable`.
    fn fail(&mut self, what: Dependency, variable: Value, value: &str) {
        self.state.reads.is_assumed |= self.state.has_loaded_a_package;
        self.searches.failed.extend(variable.known().map(|name| (name.into(), what)));
        self.state.set(variable, value);
    }

    /// If a failed search led to the message, the missing dependency is reported in its place.
    pub fn fatal_error(&mut self, message: Value) {
        let tested = self.state.enclosing.last().into_iter().flatten();
        let mut unset = tested.filter(|name| self.state.peek(name).is_some_and(|value| value.is_false()));
        let Searches { module_of, failed, .. } = &self.searches;
        match unset
            .find_map(|name| failed.get(name))
            .map(|what| module_of.clone().map_or(what.clone(), Dependency::Cmake))
        {
            Some(what) => self.note_missing(what, message.known().map(abridged)),
            None => self.state.outline.fatal_errors.push(self.state.event(message)),
        }
    }

    /// CMake refuses to link the result of a search that failed, though the search was not `REQUIRED`.
    pub fn link(&mut self, target: &Value, libraries: &[Value]) {
        let own =
            libraries.iter().take_while(|word| !word.is_any_of(&["INTERFACE", "LINK_INTERFACE_LIBRARIES"]));
        let results = own.filter_map(|word| word.known()?.strip_suffix("-NOTFOUND"));
        let missing = results.filter_map(|result| self.searches.failed.get(result).cloned()).collect_vec();
        let mut compiled = self.state.outline.targets.iter().filter_map(|one| one.what.name.known());
        if !missing.is_empty() && compiled.any(|name| target == name) {
            let symptom = "variables are used in this project, but they are set to NOTFOUND";
            missing.into_iter().for_each(|what| self.note_missing(what, Some(symptom.into())));
        }
    }

    /// `find_library`, `find_path` and the like. Returns whether the search is certain to fail.
    pub fn find_file(&mut self, command: &str, variable: &Value, arguments: &[Value]) -> bool {
        let (kind, named): (_, fn(String) -> Dependency) = match command {
            "find_library" => (FindKind::Library, Dependency::Library),
            "find_program" => (FindKind::Program, Dependency::Program),
            _ => (FindKind::Header, Dependency::Header),
        };
        let name = variable.known().unwrap_or_default();
        let given = self.state.given(name);
        let is_set = given.is_some_and(|value| !value.suffix().ends_with("NOTFOUND"));
        let query = parse_query(&self.state, kind, arguments).filter(|_| !name.is_empty());
        let what = query.as_ref().map(|query| named(query.names[0].clone()));
        let is_missing = query
            .filter(|_| !is_set && self.is_worth_trying(arguments))
            .and_then(|query| self.is_missing(query, None));
        // The search replaces a value in the cache that is not found, and makes any other absolute.
        if self
            .state
            .cached(name)
            .is_some_and(|value| !is_set || super::assign::is_made_absolute(&value, None))
        {
            self.state.store(Store::Cache, variable, Some(Value::unknown()), None);
        }
        match (is_missing, what) {
            (Some(true), Some(what)) => {
                let value = format!("{name}-NOTFOUND");
                self.state.reads.is_assumed |= self.state.has_loaded_a_package;
                self.state.store(Store::Cache, variable, Some(value.as_str().into()), Some("FILEPATH"));
                if is_required(arguments) {
                    self.note_missing(
                        what.clone(),
                        Some(format!("Could not find {name} using the following")),
                    );
                }
                self.fail(what, name.into(), &value);
                // The result is in the cache, where a later search or assignment may replace it.
                self.state.store(self.state.variables.current(), variable, None, None);
            }
            (None, what) if !is_set && is_required(arguments) => {
                self.note_undecided(what.map_or(format!("{command}({variable})"), |what| what.to_string()))
            }
            _ => {}
        }
        is_missing == Some(true)
    }

    /// `pkg_check_modules` needs all the modules that it names, and `pkg_search_module` only one.
    pub fn find_by_pkg_config(&mut self, prefix: &Value, arguments: &[Value], needs_all: bool) {
        self.state.note_target(&Value::from("PkgConfig::").concat(prefix));
        self.state.forget_variables_of(prefix);
        let names = arguments.iter().filter_map(pkg_config_name).collect_vec();
        let is_missing = |name: &Value| {
            let name = name.known().filter(|_| self.is_worth_trying(arguments))?;
            self.is_missing(FindQuery::new(FindKind::PkgConfig, [name]), None)
        };
        let answers = names.iter().map(is_missing).collect_vec();
        let missing = answers.iter().position(|answer| *answer == Some(true));
        match missing.filter(|_| needs_all || answers.iter().all_equal()) {
            Some(index) => {
                let what = Dependency::PkgConfig(names[index].to_string());
                let absent = names.iter().zip(&answers).filter(|(_, answer)| **answer == Some(true));
                for (name, _) in
                    absent.take(if needs_all { usize::MAX } else { 1 }).filter(|_| is_required(arguments))
                {
                    // The wording differs between releases of CMake.
                    self.note_missing(Dependency::PkgConfig(name.to_string()), None);
                }
                self.fail(what, prefix.concat("_FOUND"), "");
                PKG_CONFIG_RESULTS.split(' ').for_each(|ending| self.state.set(prefix.concat(ending), ""));
            }
            None if is_required(arguments) && answers.contains(&None) => {
                self.note_undecided(names.iter().join(", "))
            }
            None => {}
        }
    }

    pub fn find_package(&mut self, package: &Value, arguments: &[Value]) {
        let is_config_mode =
            arguments.iter().any(|word| word.is_any_of(&["CONFIG", "NO_MODULE", "HINTS", "PATHS", "NAMES"]));
        let context = self.state.context;
        let own_module = self.included_file(&Value::from("Find").concat(package)).filter(|_| !is_config_mode);
        let is_by_rules = package.known().is_some_and(|name| context.is_judged_by_rules(name));
        // The rules know CMake's own search, and not one that the project puts in its place.
        self.state.reads.is_assumed |=
            own_module.is_some() && package.known().is_some_and(|name| context.has_find_module(name));
        self.state.note_call("find_package", arguments);
        let Some(package) = package.known() else {
            self.state.has_loaded_a_package = true;
            return self.state.note_unread(format!("find_package({package})"));
        };
        let is_standard = !is_config_mode && context.has_find_module(package);
        let is_tried = self.is_worth_trying(arguments);
        let is_missing =
            (is_tried && own_module.is_none() && (is_config_mode || !self.may_have_unseen_module()))
                .then(|| self.is_package_missing(package, arguments, is_standard))
                .flatten();
        let (reads, failures) = (self.state.reads.clone(), self.state.outline.missing_dependencies.len());
        let code = match own_module {
            Some(module) if is_tried && !is_standard && self.searches.module_of.is_none() => {
                self.follow_module(package, &module, is_required(arguments));
                UnreadCode::Modules
            }
            Some(module) => {
                self.state.outline.skipped_files.insert(module);
                UnreadCode::Any
            }
            None if is_standard || is_missing == Some(true) => UnreadCode::Modules,
            None => {
                self.state.has_loaded_a_package = true;
                UnreadCode::Any
            }
        };
        self.state.reads = reads;
        // Something of that name is there, but its version and its parts are not judged.
        let is_plain = arguments[1..]
            .iter()
            .all(|word| word.is_any_of(&["REQUIRED", "QUIET", "CONFIG", "MODULE", "NO_MODULE", "GLOBAL"]));
        let is_decided = is_missing.is_some_and(|is_missing| is_missing || is_plain)
            || self.state.outline.missing_dependencies.len() > failures
            || is_by_rules && self.state.event(()).is_certain;
        if is_required(arguments) && !is_decided {
            self.note_undecided(format!("find_package({})", arguments.iter().join(" ")));
        }
        // The targets of CMake's modules start like their package: CUDA::cudart comes from CUDAToolkit.
        self.state.note_target(&Value::starting_with(package.chars().take(4).collect()));
        self.state.note_unfollowed(format!("find_package({package})"), code);
        self.state.forget_variables_of(package);
        if is_missing == Some(true) {
            let what = Dependency::Cmake(package.into());
            if is_required(arguments) {
                let symptom = match is_standard {
                    true => format!("Could NOT find {package}"),
                    false => format!("Could not find a package configuration file provided by \"{package}\""),
                };
                self.note_missing(what.clone(), Some(symptom));
            }
            self.fail(what.clone(), format!("{package}_FOUND").into(), "0");
            // CMake's modules also set the name in capitals, and a name for each component.
            let parts =
                arguments[1..].iter().filter_map(Value::known).map(|part| format!("{package}_{part}"));
            for name in chain([package.to_uppercase()], parts).filter(|_| is_standard) {
                self.fail(what.clone(), format!("{name}_FOUND").into(), "0");
            }
        } else if is_standard && code == UnreadCode::Modules {
            self.note_detected(package);
        }
    }

    /// The version of a toolkit that buildprobe locates itself.
    fn note_detected(&mut self, package: &str) {
        let steering = [
            "CUDAToolkit_ROOT",
            "ENV{CUDAToolkit_ROOT}",
            "CUDA_TOOLKIT_ROOT_DIR",
            "CMAKE_CUDA_COMPILER",
            "ENV{CUDA_PATH}",
        ];
        for name in
            ["FOUND", "VERSION", "VERSION_MAJOR", "VERSION_MINOR"].map(|ending| format!("{package}_{ending}"))
        {
            if let Some(value) =
                self.state.context.detected(&name).filter(|_| project::leaves_choice(&self.state, &steering))
            {
                self.state.set(name, value);
            }
        }
    }

    /// Reads one of the project's own Find modules.
    fn follow_module(&mut self, package: &str, module: &Utf8Path, is_required: bool) {
        let was_partial = self.state.outline.is_partial;
        self.searches.module_of = is_required.then(|| package.into());
        self.state.forget_variables_of(format!("{package}_FIND"));
        self.state.set(format!("{package}_FIND_REQUIRED"), if is_required { "1" } else { "" });
        self.load(module, Some(false));
        self.searches.module_of = None;
        // What a module loads in turn is like a package's own files.
        self.state.has_loaded_a_package |=
            std::mem::replace(&mut self.state.outline.is_partial, was_partial) != was_partial;
    }

    /// Whether `CMAKE_MODULE_PATH` has a folder that is unknown, or that configure may fill.
    pub fn may_have_unseen_module(&self) -> bool {
        given_folders(&self.state, "CMAKE_MODULE_PATH")
            .is_none_or(|folders| folders.iter().any(|folder| is_in_build_folder(&self.state, folder)))
    }

    /// `is_standard` says that a Find module which ships with CMake does the search.
    fn is_package_missing(&self, package: &str, arguments: &[Value], is_standard: bool) -> Option<bool> {
        let state = &self.state;
        let mut names =
            state.variables.scopes.iter().chain([&state.variables.cache]).flat_map(|table| table.keys());
        let is_named = is_standard
            && names.any(|name| names_result_of(name, package) && project::is_set_by_files(state, name));
        let is_overridden = state
            .peek(&format!("CMAKE_DISABLE_FIND_PACKAGE_{package}"))
            .is_some_and(|value| value.known().is_some());
        if is_named
            || is_overridden
            || state.outline.downloads
            || state.generated.has_file_of(package)
            || arguments.iter().any(|word| word == "CONFIGS")
        {
            return None;
        }
        let by_module = if is_standard { state.context.find_module_queries(package)? } else { Vec::new() };
        for query in chain([parse_query(state, FindKind::Package, arguments)?], by_module) {
            if !self.is_missing(query, Some(package))? {
                return Some(false);
            }
        }
        Some(true)
    }

    /// `find_package_handle_standard_args`, with which a project's own Find module reports failure.
    pub fn check_results(&mut self, package: &Value, variables: &[Value]) {
        for name in [package.clone(), package.map_pieces(str::to_ascii_uppercase)] {
            self.state.set(name.concat("_FOUND"), Value::unknown());
        }
        let Some((own, package)) = self.searches.module_of.clone().zip(package.known()) else { return };
        let required = variables.iter().take_while(|word| !word.is_any_of(&["VERSION_VAR", "FAIL_MESSAGE"]));
        let failed = required
            .filter_map(Value::known)
            .find(|name| self.state.peek(name).is_some_and(|value| value.suffix().ends_with("-NOTFOUND")));
        // A module that passes its name in another case only prints the failure.
        let is_fatal =
            self.state.peek(&format!("{package}_FIND_REQUIRED")).is_some_and(|value| value == *"1");
        if let Some(name) = failed.filter(|_| is_fatal) {
            self.state.get(name);
            self.note_missing(Dependency::Cmake(own), None);
        }
    }
}
