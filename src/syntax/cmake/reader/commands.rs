//! Runs one of CMake's own commands, or notes that its effect is unknown.

use super::properties::Properties;
use super::state::{State, UnreadCode};
use super::variables::Store;
use super::{
    Reader, assign, find, generated, isa_flags, lists, project, requests, sources, steering, targets,
};
use crate::base::{is_plain_name, tidy};
use crate::syntax::cmake::Value;
use crate::syntax::cmake::parser::Command;

/// Commands with these prefixes set no variable.
const SET_NOTHING: &str = "add_ target_ set_ install mark_as_advanced link_ include_directories enable_testing \
    source_group remove_definitions define_property export";
/// Commands with these prefixes set at most the variables that their arguments name.
const SET_ONLY_ARGUMENTS: &str = "string list math file execute_process find_ get_ try_ check_ cmake_ \
    separate_arguments site_name aux_source_directory";

impl Reader<'_> {
    pub fn run_built_in(&mut self, command: &Command) {
        let (name, state) = (command.name.as_str(), &mut self.state);
        note_copy(state, command);
        requests::note_command(state, command);
        steering::note_architectures(state, command);
        note_build_inputs(state, command);
        let is_about_cache =
            name == "set_property" && command.arguments.first().is_some_and(|first| first.text == "CACHE");
        let is_noted = is_about_cache
            || ["add_subdirectory", "target_link_libraries", "target_compile_features"].contains(&name);
        if !is_noted && SET_NOTHING.split(' ').any(|start| name.starts_with(start)) {
            return;
        }
        let is_search = find::is_search(command);
        let arguments =
            if is_search { find::expand(state, command) } else { state.expand(&command.arguments) };
        if let ("configure_file", [template, ..]) = (name, &arguments[..]) {
            sources::note_template(state, template);
        }
        generated::note(state, name, &arguments);
        let before = steering::named_by(state, command);
        if !self.apply(name, &arguments) {
            unmodelled(&mut self.state, name, &arguments);
        }
        steering::note_changes(&mut self.state, command, before);
    }

    /// Loads the files that these variables name.
    fn inject(&mut self, variables: &[String]) {
        for variable in variables {
            let files = self.state.given(variable);
            files
                .unwrap_or_default()
                .items()
                .iter()
                .for_each(|file| self.include(file, &["NO_POLICY_SCOPE".into()]));
        }
    }

    /// Returns whether this form of the command is modelled.
    fn apply(&mut self, name: &str, arguments: &[Value]) -> bool {
        let state = &mut self.state;
        match (name, arguments) {
            ("set" | "unset", [variable, rest @ ..]) => assign::set(state, variable, rest, name == "set"),
            ("option", [variable, _, rest @ ..]) => {
                assign::option(state, variable, rest.first().map_or(Some("OFF"), Value::known))
            }
            ("cmake_dependent_option", [variable, _, default, depends @ .., forced]) => {
                let outer =
                    std::mem::replace(&mut state.policies, state.policies_of_dependent_option.clone());
                assign::dependent_option(state, variable, default, depends, forced);
                state.policies = outer;
            }
            ("set_property", [_, variable, _, property, values @ ..]) if property == "STRINGS" => {
                let values: Option<_> =
                    values.iter().flat_map(Value::items).map(|value| value.known().map(Into::into)).collect();
                state.outline.choices.extend(variable.known().map(Into::into).zip(values));
            }
            ("set_property", [_, rest @ ..]) => {
                let (names, property) =
                    rest.split_at(rest.iter().take_while(|word| *word != "PROPERTY").count());
                for name in names.iter().filter(|_| {
                    property.get(1).is_none_or(|own| !own.is_any_of(&["ADVANCED", "HELPSTRING", "STRINGS"]))
                }) {
                    state.store(Store::Cache, name, Some(Value::unknown()), None);
                }
            }
            ("list" | "string", [verb, rest @ ..]) => return lists::list_or_string(state, name, verb, rest),
            ("get_filename_component", [result, path, mode, rest @ ..])
                if rest.last().is_none_or(|last| last != "CACHE") =>
            {
                state.set(result, Value::or_unknown(lists::filename_component(path, mode)))
            }
            ("cmake_parse_arguments", [mode, _, prefix, ..]) if mode == "PARSE_ARGV" => {
                state.forget_variables_of(prefix)
            }
            ("cmake_parse_arguments", [prefix, ..]) => state.forget_variables_of(prefix),
            ("cmake_push_check_state" | "cmake_pop_check_state" | "cmake_reset_check_state", _) => {
                state.forget_variables_of("CMAKE_REQUIRED")
            }
            ("include", [file, rest @ ..]) => self.include(file, rest),
            ("add_subdirectory", [folder, rest @ ..]) => self.add_subdirectory(folder, rest),
            ("project", [name, rest @ ..]) => {
                let [before, after] = project::injected_files(state, name);
                self.inject(&before);
                project::declare(&mut self.state, name, rest);
                self.inject(&after);
            }
            ("enable_language", languages) => project::enable_languages(state, languages),
            ("cmake_minimum_required" | "cmake_policy", [mode, range, ..]) if mode == "VERSION" => {
                project::policy_version(state, range, name != "cmake_policy")
            }
            ("cmake_policy", _) => project::policy(state, arguments),
            ("find_package", [package, ..]) => self.find_package(package, arguments),
            ("find_library" | "find_program" | "find_path" | "find_file", [variable, rest @ ..]) => {
                steering::note_hints(state, rest);
                return self.find_file(name, variable, rest);
            }
            ("pkg_check_modules" | "pkg_search_module", [prefix, rest @ ..]) => {
                self.find_by_pkg_config(prefix, rest, name == "pkg_check_modules")
            }
            ("find_package_handle_standard_args", [package, rest @ ..]) => self.check_results(package, rest),
            ("message", [mode, text @ ..]) if mode.is_any_of(&find::FATAL_MODES) => {
                self.fatal_error(Value::join(text, ""))
            }
            // It passes through any number of blocks.
            ("return", [_, names @ ..]) => {
                for (depth, name) in itertools::iproduct!(0..state.variables.scopes.len(), names) {
                    state.store(Store::Scope(depth), name, Some(Value::unknown()), None);
                }
            }
            ("message" | "return" | "break" | "continue", _) => {}
            ("configure_file", [template, ..]) => {
                let path = state.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default().join_path(template);
                if let Some(path) = path.known().map(|path| tidy(path.into())) {
                    requests::note_template(state, &path);
                    state.outline.templates.insert(path);
                }
            }
            ("target_link_libraries", [target, libraries @ ..]) => {
                state.note_call(name, arguments);
                self.link(target, libraries)
            }
            ("target_compile_features", _) => state.note_call(name, arguments),
            (_, [variable, _, rest @ ..]) if state.context.declares_option(name) => {
                assign::option(state, variable, if let [default] = rest { default.known() } else { None })
            }
            _ => return false,
        }
        true
    }
}

/// Notes the targets, sources, folders, flags and generated files that a command adds to the build.
fn note_build_inputs(state: &mut State, command: &Command) {
    let (name, reads) = (command.name.as_str(), state.reads.clone());
    if name.starts_with("add_custom_") {
        let arguments = state.expand(&command.arguments);
        state.generated.note_outputs(&arguments);
    }
    if targets::is_creation(name) || name == "target_sources" {
        let first = state.expand(command.first_argument());
        let (of_name, rest) =
            (state.reads.clone(), state.expand(command.arguments.get(1..).unwrap_or_default()));
        let arguments = [first, rest].concat();
        if ["add_library", "add_executable", "target_sources"].contains(&name) {
            sources::note_sources(state, name, &arguments);
        }
        // Whether a target exists does not depend on what its sources were expanded from.
        state.reads = of_name;
        arguments.iter().take(1).for_each(|target| state.note_target(target));
        targets::note_sources(state, name, &arguments);
    } else if name.ends_with("include_directories") && !state.context.empty_submodules().is_empty() {
        let arguments = state.expand(&command.arguments);
        sources::note_include_folders(state, &arguments);
    } else if ["set_property", "set_source_files_properties", "set_target_properties"].contains(&name) {
        let arguments = state.expand(&command.arguments);
        let properties = Properties::of(name, &arguments);
        state.generated.note_properties(&properties);
        targets::note_properties(state, &properties);
    }
    targets::note_glob(state, command);
    isa_flags::note(state, command);
    state.reads = reads;
}

/// Notes `set(X_ARCHITECTURES ${OPTION})`, the same for a target's property, and a `list(TRANSFORM)` into it.
fn note_copy(state: &mut State, command: &Command) {
    let Some(at) = command.arguments.iter().position(|word| word.text.ends_with("_ARCHITECTURES")) else {
        return;
    };
    let word = |index: usize| command.arguments.get(index).map_or("", |word| &*word.text);
    let source = match command.name.as_str() {
        "list" if word(0) == "TRANSFORM" && at > 1 => Some(word(1)),
        name if name.starts_with("set") => {
            word(at + 1).strip_prefix("${").and_then(|rest| rest.strip_suffix('}'))
        }
        _ => None,
    };
    if state.is_unlikely() {
        return;
    }
    if let Some(source) =
        source.filter(|name| !name.starts_with("CMAKE_") && state.outline.declared.contains_key(*name))
    {
        let target = word(at).trim_start_matches("CMAKE_").into();
        state.outline.copied_from.insert(target, state.event(source.into()));
    }
}

/// Any argument that looks like the name of a variable may be an output of the command.
fn unmodelled(state: &mut State, command: &str, arguments: &[Value]) {
    let is_known = SET_ONLY_ARGUMENTS.split(' ').any(|start| command.starts_with(start));
    let may_cache = !is_known
        || ["find_", "try_", "check_", "site_name"].iter().any(|start| command.starts_with(start))
        || arguments.iter().any(|word| word == "CACHE");
    let is_search = command.starts_with("find_") && !command.starts_with("find_package");
    let outputs = if is_search { &arguments[..arguments.len().min(1)] } else { arguments };
    // These run code that their arguments hold or name.
    let runs_code =
        ["cmake_language", "variable_watch", "load_cache", "load_command", "subdirs"].contains(&command);
    let words = outputs
        .iter()
        .filter_map(Value::known)
        .flat_map(|text| text.split(move |c: char| runs_code && (c.is_whitespace() || "();\"".contains(c))));
    // A result is often named after what is tested, as in `sys/types.h_OK` or `-Wall_WORKS`.
    let is_odd_name = |word: &str| {
        !word.contains(char::is_whitespace)
            && word.contains(char::is_alphabetic)
            && (may_cache || word.contains('_') && !word.starts_with('/'))
    };
    let is_name =
        |word: &&str| is_plain_name(word) || is_odd_name(word) || state.variables.visible(word).is_some();
    for name in words.filter(is_name).map(Value::from).collect::<Vec<_>>() {
        let known = name.known().unwrap_or_default();
        // A search leaves alone what is already set.
        if is_search
            && state.peek(known).is_some_and(|value| value.known().is_some_and(|path| path.starts_with('/')))
        {
            continue;
        }
        if may_cache || runs_code {
            state.forget_cached_result(&name);
        }
        state.set(name, Value::unknown());
    }
    if let Some(name) = outputs.first().filter(|name| is_search && name.known().is_none()) {
        state.forget_cached_result(name);
    }
    if command.starts_with("fetchcontent_") || command.starts_with("cpm") {
        (state.generated.may_be_any, state.outline.downloads) = (true, true);
        match ["fetchcontent_declare", "fetchcontent_getproperties"].contains(&command) {
            true => arguments.iter().take(1).for_each(|name| state.forget_variables_of(name)),
            false => state.note_unread(format!("{command}({})", Value::join(arguments.iter().take(1), ""))),
        }
    } else if runs_code {
        state.generated.may_be_any = true;
        state.note_unread(format!("{command}()"));
    } else if !is_known {
        state.generated.may_be_any = true;
        // The first argument may be the stem of its results, as in `select_library_configurations(ZLIB)`.
        let stem = arguments.first().and_then(Value::known).filter(|stem| is_plain_name(stem));
        stem.into_iter().for_each(|stem| state.forget_variables_of(stem));
        state.note_call(command, &[]);
        state.note_unfollowed(format!("{command}()"), UnreadCode::Modules);
    }
}
