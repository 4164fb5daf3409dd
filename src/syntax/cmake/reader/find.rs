//! The find commands. A search is reported only if it is certain to fail and its failure stops configure.

use std::collections::HashMap;

use itertools::{Itertools, chain};

use super::Reader;
use super::generated::{is_below, may_be_generated};
use super::state::State;
use crate::syntax::cmake::parser::{Command, Node};
use crate::syntax::cmake::{FindKind, FindQuery, UNMODELLED_VARIABLES, Value, path_variables};

/// The modes of `message` that make configure fail.
pub const FATAL_MODES: [&str; 2] = ["FATAL_ERROR", "SEND_ERROR"];

#[derive(Default)]
pub struct Searches {
    /// An `if` soon after the command at hand may stop configure.
    pub is_result_checked: bool,
    /// The required package whose Find module, one of the project's own, is being read.
    module_of: Option<String>,
    /// The result variable of each failed search, with what it looked for.
    failed: HashMap<String, String>,
}

pub fn is_search(command: &Command) -> bool {
    command.name.starts_with("find_") || command.name.starts_with("pkg_")
}

/// Whether `nodes` start with a search, and an `if` with a fatal message comes soon after it.
/// Only those and the `REQUIRED` searches are tried, because trying all would be slow.
pub fn is_checked_search(nodes: &[Node]) -> bool {
    const SOON: usize = 8;
    let is_fatal = |node: &Node| {
        matches!(node, Node::Call(call) if call.name == "message"
            && call.arguments.first().is_some_and(|mode| FATAL_MODES.contains(&&*mode.text)))
    };
    let may_stop = |node: &Node| matches!(node, Node::If(branches) if branches.iter().flat_map(|(_, body)| body).any(is_fatal));
    matches!(nodes, [Node::Call(first), rest @ ..] if is_search(first) && rest.iter().take(SOON).any(may_stop))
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
    let variable = state.variables.normal_value(name).cloned().or_else(|| state.cached(name));
    let exported = state.environment(name).map(|list| list.map_pieces(|text| text.replace(':', ";")));
    chain(variable, exported).flat_map(|list| list.items()).collect()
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
        if state.outline.is_partial
            || UNMODELLED_VARIABLES.split(' ').any(|name| !given_items(state, name).is_empty())
        {
            return None;
        }
        for name in path_variables(chain(package, self.searches.module_of.as_deref())) {
            query.folders.extend(given_folders(state, &name)?);
        }
        query.folders.retain(|folder| !folder.is_empty());
        let here = state.peek("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
        for relative in query.folders.clone().iter().filter(|folder| !folder.starts_with('/')) {
            query.folders.push(format!("{}/{relative}", here.known()?));
        }
        Some(query).filter(|query| !query.folders.iter().any(|folder| may_be_generated(state, folder)))
    }

    fn is_missing(&self, query: FindQuery, package: Option<&str>) -> bool {
        self.with_search_path(query, package).is_some_and(|query| self.state.context.is_missing(&query))
    }

    fn may_be_fatal(&self, arguments: &[Value]) -> bool {
        (self.searches.is_result_checked || is_required(arguments))
            && !self.state.variables.is_in_undecided_branch()
    }

    fn is_worth_trying(&self, arguments: &[Value]) -> bool {
        self.searches.module_of.is_some() || self.may_be_fatal(arguments)
    }

    fn note_missing(&mut self, what: String) {
        if !self.state.variables.is_in_undecided_branch() {
            let mut event = self.state.event(what);
            event.is_certain &= !self.state.has_loaded_a_package;
            self.state.outline.missing_dependencies.push(event);
        }
    }

    /// A search for `what` fails, and leaves `value` in `variable`.
    fn fail(&mut self, what: String, variable: Value, value: &str, arguments: &[Value]) {
        if is_required(arguments) {
            self.note_missing(what.clone());
        }
        self.state.reads.is_assumed |= self.state.has_loaded_a_package;
        self.searches.failed.extend(variable.known().map(|name| (name.into(), what)));
        self.state.set(variable, value);
    }

    /// If a failed search led to the message, the missing dependency is reported in its place.
    pub fn fatal_error(&mut self, message: Value) {
        let tested = self.state.enclosing.last().into_iter().flat_map(|reads| &reads.names);
        let mut unset = tested.filter(|name| self.state.peek(name).is_some_and(|value| value.is_false()));
        let Searches { module_of, failed, .. } = &self.searches;
        match module_of.as_ref().or_else(|| unset.find_map(|name| failed.get(name))) {
            Some(what) => self.note_missing(what.clone()),
            None => self.state.outline.fatal_errors.push(self.state.event(message)),
        }
    }

    /// `find_library`, `find_path` and the like. Returns whether the search is certain to fail.
    pub fn find_file(&mut self, command: &str, variable: &Value, arguments: &[Value]) -> bool {
        let Some(name) = variable.known() else { return false };
        let is_set = given_items(&self.state, name).iter().any(|value| !value.suffix().ends_with("NOTFOUND"));
        let (kind, noun) = match command {
            "find_library" => (FindKind::Library, "the library "),
            "find_program" => (FindKind::Program, "the program "),
            _ => (FindKind::Header, ""),
        };
        let Some(query) = parse_query(&self.state, kind, arguments) else { return false };
        let what = format!("{noun}{}", query.names[0]);
        let fails = !is_set && self.is_worth_trying(arguments) && self.is_missing(query, None);
        if fails {
            self.fail(what, name.into(), &format!("{name}-NOTFOUND"), arguments);
        }
        fails
    }

    /// `pkg_check_modules` needs all the modules that it names, and `pkg_search_module` only one.
    pub fn find_by_pkg_config(&mut self, prefix: &Value, arguments: &[Value], needs_all: bool) {
        self.state.note_target(&Value::from("PkgConfig::").concat(prefix));
        let names = arguments.iter().filter_map(pkg_config_name).collect_vec();
        let tried = names.iter().filter_map(Value::known).filter(|_| self.is_worth_trying(arguments));
        let is_missing = |name: &&str| self.is_missing(FindQuery::new(FindKind::PkgConfig, [*name]), None);
        let missing = tried.filter(is_missing).collect_vec();
        match missing.first().filter(|_| needs_all || missing.len() == names.len()) {
            Some(name) => self.fail(format!("{name}.pc"), prefix.concat("_FOUND"), "", arguments),
            None => self.state.forget_variables_of(prefix),
        }
    }

    pub fn find_package(&mut self, package: &Value, arguments: &[Value]) {
        self.state.note_call("find_package", arguments);
        let Some(package) = package.known() else {
            self.state.has_loaded_a_package = true;
            return self.state.note_unfollowed(format!("find_package({package})"));
        };
        let is_config_mode =
            arguments.iter().any(|word| word.is_any_of(&["CONFIG", "NO_MODULE", "HINTS", "PATHS", "NAMES"]));
        let own_module = self.included_file(&format!("Find{package}").into()).filter(|_| !is_config_mode);
        let is_standard = !is_config_mode && self.state.context.has_find_module(package);
        let is_tried = self.may_be_fatal(arguments) && self.state.context.can_search();
        let is_missing = is_tried
            && own_module.is_none()
            && (is_config_mode || !self.may_have_unseen_module())
            && self.is_package_missing(package, arguments, is_standard);
        let is_nested = self.searches.module_of.is_some();
        match own_module {
            Some(module) if is_tried && is_required(arguments) && !is_standard && !is_nested => {
                self.searches.module_of = Some(package.into());
                self.state.forget_variables_of(format!("{package}_FIND"));
                self.state.set(format!("{package}_FIND_REQUIRED"), "1");
                self.include_file(&module);
                self.searches.module_of = None;
            }
            Some(module) => {
                self.state.outline.skipped_files.insert(module);
                self.state.note_target(&Value::unknown());
            }
            None => self.state.has_loaded_a_package |= !is_standard && !is_missing,
        }
        // The targets of CMake's modules start like their package: CUDA::cudart comes from CUDAToolkit.
        self.state.note_target(&Value::starting_with(package.chars().take(4).collect()));
        self.state.note_unfollowed(format!("find_package({package})"));
        self.state.forget_variables_of(package);
        // CMake's modules also set the name in capitals.
        let names = chain([package.into()], is_standard.then(|| package.to_uppercase()));
        for name in names.filter(|_| is_missing) {
            self.fail(package.into(), format!("{name}_FOUND").into(), "0", arguments);
        }
    }

    /// Whether `CMAKE_MODULE_PATH` has a folder that is unknown, or that configure may fill.
    fn may_have_unseen_module(&self) -> bool {
        given_folders(&self.state, "CMAKE_MODULE_PATH").is_none_or(|folders| {
            folders.iter().any(|folder| is_below(&self.state, "CMAKE_BINARY_DIR", folder))
        })
    }

    /// `is_standard` says that a Find module which ships with CMake does the search.
    fn is_package_missing(&self, package: &str, arguments: &[Value], is_standard: bool) -> bool {
        let state = &self.state;
        let by_module =
            if is_standard { state.context.find_module_queries(package) } else { Some(Vec::new()) };
        let queries = parse_query(state, FindKind::Package, arguments).zip(by_module);
        let Some((by_config, by_module)) = queries else { return false };
        !state.outline.downloads
            && !state.generated.has_file_of(package)
            && !arguments.iter().any(|word| word == "CONFIGS")
            && chain([by_config], by_module).all(|query| self.is_missing(query, Some(package)))
    }

    /// `find_package_handle_standard_args`, with which a project's own Find module reports failure.
    pub fn check_results(&mut self, package: &Value, variables: &[Value]) {
        let Some((own, package)) = self.searches.module_of.as_ref().zip(package.known()) else { return };
        let mut results = variables.iter().filter_map(|name| self.state.peek(name.known()?));
        if own.eq_ignore_ascii_case(package) && results.any(|value| value.suffix().ends_with("-NOTFOUND")) {
            self.fatal_error(Value::default());
        }
    }
}
