//! The commands that CMake cannot run: one with a faulty argument or condition, or one that nothing defines.

use std::mem;

use itertools::Itertools;

use super::expand::Word;
use super::policies::Policy;
use super::state::{Reads, State, UnreadCode};
use super::variables::Likelihood;
use super::{Reader, find};
use crate::syntax::cmake::Event;
use crate::syntax::cmake::parser::{Command, Quoting};
use crate::syntax::cmake::references::{self, Fault};

/// Nearly every project calls these, so the installed CMake is not asked about them.
const COMMON: &str = "add_compile_definitions add_compile_options add_custom_command add_custom_target \
    add_definitions add_dependencies add_executable add_library add_subdirectory add_test break configure_file \
    continue enable_language enable_testing execute_process export file find_file find_library find_package \
    find_path find_program get_filename_component get_property get_target_property include include_directories \
    install link_directories link_libraries list mark_as_advanced math message option project return set \
    set_property set_source_files_properties set_target_properties set_tests_properties string \
    target_compile_definitions target_compile_features target_compile_options target_include_directories \
    target_link_libraries target_link_options target_sources unset";
/// The same for those that start like this. CMake's modules make some such names up as they run.
const COMMON_STARTS: [&str; 6] = ["_", "cmake_", "check_", "fetchcontent_", "find_package_", "pkg_"];

/// Notes the first faulty argument of a command that is certain to run.
pub fn note_arguments(state: &mut State, command: &Command) {
    if state.variables.likelihood() != Likelihood::Certain {
        return;
    }
    let expanded = command.arguments.iter().filter(|word| word.quoting != Quoting::Brackets);
    let suspects = expanded.filter(|word| word.text.contains(['$', '\\']));
    let found = suspects.filter_map(|word| Some((references::fault(&word.text)?, &word.text))).next();
    let Some((fault, text)) = found else {
        return;
    };
    // The old parser takes more, and a macro's arguments are pasted in before the text is parsed.
    let policy = if fault == Fault::Unclosed { Policy::BadReferenceIsError } else { Policy::AtSignIsPlain };
    let is_pasted = state.macro_arguments.keys().any(|name| text.contains(&format!("${{{name}}}")));
    if state.policies.is_new(policy) == Some(true) && !is_pasted {
        state.outline.syntax_errors.push(state.event(fault.to_string()));
    }
}

/// For a condition whose words do not reduce to one. `expansion` is what they were expanded from.
pub fn note_condition(state: &mut State, words: &[Word], expansion: Reads, reached: Likelihood) {
    if !state.is_decided() || !reached.is_decided() {
        return;
    }
    let quoted =
        |word: &Word| if word.is_quoted { format!("\"{}\"", word.value) } else { word.value.to_string() };
    let mut text = format!("if({}) is not a condition", words.iter().map(quoted).join(" "));
    let is_empty = |name: &&String| state.peek(name).is_none_or(|value| value.len() == 0);
    if let Some(name) = expansion.names.iter().find(is_empty) {
        text += &format!(", since {name} is empty");
    }
    let outer = mem::replace(&mut state.reads, expansion);
    let mut event = state.event(text);
    event.is_certain &= reached == Likelihood::Certain;
    state.reads = outer;
    state.outline.invalid_commands.push(event);
}

/// Whether every module and every command that the project could have is either CMake's or was read.
pub fn sees_all_code(reader: &Reader) -> bool {
    let state = &reader.state;
    state.context.can_search()
        && state.unread_code != UnreadCode::Any
        && !find::has_unmodelled_setting(state)
        && !reader.may_have_unseen_module()
}

/// For a command that the files do not define.
pub fn note_if_undefined(reader: &mut Reader, name: &str) {
    let state = &reader.state;
    if !state.is_decided()
        || COMMON_STARTS.iter().any(|start| name.starts_with(start))
        || COMMON.split(' ').any(|common| common == name)
    {
        return;
    }
    let event = if sees_all_code(reader) && state.context.has_command(name) == Some(false) {
        let event = state.event(format!("nothing defines {name}()"));
        // What the configure has written may be a module, or have changed one.
        Event { is_certain: event.is_certain && !state.generated.may_be_any, ..event }
    } else if let Some(package) = name.split_once('_').map(|(stem, _)| stem.to_uppercase())
        && reader.searches.has_failed(&package)
    {
        // Some of CMake's modules define their commands only if they find the package.
        Event {
            is_certain: false,
            ..state.event(format!("{name}() is called, though {package} was not found"))
        }
    } else {
        return;
    };
    reader.state.outline.invalid_commands.push(event);
}
