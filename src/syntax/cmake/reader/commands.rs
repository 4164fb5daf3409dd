//! Runs one of CMake's own commands, or notes that its effect is unknown.

use super::state::State;
use super::{Reader, assign, find, project};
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
        if name.contains("add_") && ["library", "executable", "target"].iter().any(|end| name.ends_with(end))
        {
            state.expand(command.first_argument()).iter().for_each(|target| state.note_target(target));
        }
        note_copy(state, command);
        let lists_choices =
            name == "set_property" && command.arguments.first().is_some_and(|first| first.text == "CACHE");
        let is_noted = lists_choices
            || ["add_subdirectory", "target_link_libraries", "target_compile_features"].contains(&name);
        if !is_noted && SET_NOTHING.split(' ').any(|start| name.starts_with(start)) {
            return;
        }
        let is_search = find::is_search(command);
        let arguments =
            if is_search { find::expand(state, command) } else { state.expand(&command.arguments) };
        state.generated.note(name, &arguments);
        if !self.apply(name, &arguments) {
            unmodelled(&mut self.state, name, &arguments);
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
                assign::dependent_option(state, variable, default, depends, forced)
            }
            ("set_property", [_, variable, _, property, values @ ..]) if property == "STRINGS" => {
                let values: Option<_> =
                    values.iter().flat_map(Value::items).map(|value| value.known().map(Into::into)).collect();
                state.outline.choices.extend(variable.known().map(Into::into).zip(values));
            }
            ("set_property", _) => {}
            ("list" | "string", [verb, rest @ ..]) => return assign::list_or_string(state, name, verb, rest),
            ("get_filename_component", [result, path, mode, ..]) => {
                state.set(result, Value::or_unknown(assign::filename_component(path, mode)))
            }
            ("cmake_parse_arguments", [mode, _, prefix, ..]) if mode == "PARSE_ARGV" => {
                state.forget_variables_of(prefix)
            }
            ("cmake_parse_arguments", [prefix, ..]) => state.forget_variables_of(prefix),
            ("include", [file, rest @ ..]) => self.include(file, rest.iter().any(|word| word == "OPTIONAL")),
            ("include_guard", _) => drop(self.guarded.insert(state.location.file.clone())),
            ("add_subdirectory", [folder, ..]) => self.add_subdirectory(folder),
            ("project", [name, rest @ ..]) => project::declare(state, name, rest),
            ("enable_language", languages) => project::enable_languages(state, languages),
            ("cmake_minimum_required" | "cmake_policy", [mode, range, ..]) if mode == "VERSION" => {
                project::policy_version(state, range, name != "cmake_policy")
            }
            ("cmake_policy", [mode, policy, setting]) if mode == "SET" && setting == "OLD" => {
                let removed = policy.known().filter(|policy| *policy <= "CMP0065");
                let event = removed.map(|policy| state.event(format!("policy {policy} set to OLD")));
                state.outline.removed_features.extend(event);
            }
            ("find_package", [package, ..]) => self.find_package(package, arguments),
            ("find_library" | "find_program" | "find_path" | "find_file", [variable, rest @ ..]) => {
                return self.find_file(name, variable, rest);
            }
            ("pkg_check_modules" | "pkg_search_module", [prefix, rest @ ..]) => {
                self.find_by_pkg_config(prefix, rest, name == "pkg_check_modules")
            }
            ("find_package_handle_standard_args", [package, rest @ ..]) => self.check_results(package, rest),
            ("message", [mode, text @ ..]) if mode.is_any_of(&find::FATAL_MODES) => {
                self.fatal_error(Value::join(text, ""))
            }
            ("message" | "cmake_policy" | "return" | "break" | "continue", _) => {}
            ("configure_file", [template, ..]) => {
                let path = state.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default().join_path(template);
                state.outline.templates.extend(path.known().map(|path| tidy(path.into())));
            }
            ("target_link_libraries" | "target_compile_features", _) => _ = state.note_call(name, arguments),
            (_, [variable, _, rest @ ..]) if state.context.declares_option(name) => {
                assign::option(state, variable, if let [default] = rest { default.known() } else { None })
            }
            _ => return false,
        }
        true
    }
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
    if let Some(source) =
        source.filter(|name| !name.starts_with("CMAKE_") && state.outline.declared.contains_key(*name))
    {
        let target = word(at).trim_start_matches("CMAKE_").into();
        state.outline.copied_from.insert(target, state.event(source.into()));
    }
}

/// Any argument that looks like the name of a variable may be an output of the command.
fn unmodelled(state: &mut State, command: &str, arguments: &[Value]) {
    let is_name = |word: &&str| is_plain_name(word);
    for name in arguments.iter().filter_map(Value::known).filter(is_name) {
        // A search leaves alone what the user has set.
        if !command.starts_with("find_") || state.cached(name).is_none() {
            state.set(name, Value::unknown());
        }
    }
    if !SET_ONLY_ARGUMENTS.split(' ').any(|start| command.starts_with(start)) || command == "cmake_language" {
        state.generated.may_be_any = true;
        state.outline.downloads |= command.starts_with("fetchcontent_") || command.starts_with("cpm");
        state.note_unfollowed(format!("{command}()"));
    }
}
