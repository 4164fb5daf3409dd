//! What a project's targets ask of the compiler: their language, their standard and their instruction sets.

use camino::Utf8Path;

use super::state::State;
use crate::base::is_true;
use crate::syntax::cmake::parser::Command;
use crate::syntax::cmake::{IsaFlag, Target, Value};

const NOT_CXX_ENDINGS: [&str; 10] = [".c", ".h", ".hpp", ".cu", ".f", ".f90", ".F90", ".S", ".s", ".asm"];
const KEYWORDS: [&str; 8] =
    ["STATIC", "SHARED", "MODULE", "OBJECT", "WIN32", "MACOSX_BUNDLE", "PRIVATE", "PUBLIC"];
/// A target or a folder with one of these in its name holds the kernels of one instruction set.
const ISA_NAMES: [&str; 7] = ["avx", "sse", "amx", "neon", "sve", "simd", "kernel"];

/// Besides CMake's own, such as `pybind11_add_module` and `cuda_add_library`.
pub fn is_creation(command: &str) -> bool {
    command.contains("add_")
        && ["library", "executable", "module", "target"].iter().any(|end| command.ends_with(end))
}

fn may_be_cxx(source: &Value) -> bool {
    !source.is_any_of(&KEYWORDS) && !NOT_CXX_ENDINGS.iter().any(|ending| source.suffix().ends_with(ending))
}

/// `arguments` are those of a command that creates a target, or of `target_sources`.
pub fn note_sources(state: &mut State, command: &str, arguments: &[Value]) {
    let Some((name, sources)) = arguments.split_first().filter(|_| !command.ends_with("target")) else {
        return;
    };
    let has = |words: &[&str]| sources.first().is_some_and(|first| first.is_any_of(words));
    let may_have_cxx = sources.iter().any(may_be_cxx);
    if command == "target_sources" {
        let takes_them = |own: &Value| own == name || name.known().is_none() || has(&["INTERFACE"]);
        for target in state.outline.targets.iter_mut().filter(|target| takes_them(&target.what.name)) {
            target.what.may_have_cxx |= may_have_cxx;
        }
    } else if !has(&["INTERFACE", "ALIAS"]) && !sources.iter().any(|word| word == "IMPORTED") {
        let value = |name| state.peek(name).and_then(|value| value.known().map(String::from));
        let is_required = value("CMAKE_CXX_STANDARD_REQUIRED").is_some_and(|value| is_true(&value));
        let set_at = state.variables.visible("CMAKE_CXX_STANDARD").map(|own| own.location.clone());
        let required_standard = value("CMAKE_CXX_STANDARD").filter(|_| is_required);
        let target = Target {
            name: name.clone(),
            may_have_cxx,
            is_objects: has(&["OBJECT"]),
            required_standard: required_standard.map(|standard| (standard, set_at.filter(|at| at.line > 0))),
        };
        state.outline.targets.push(state.event(target));
    }
}

/// Notes a property that takes a target out of the project's standard, or that gives a file another language.
pub fn note_properties(state: &mut State, command: &Command) {
    let has = |start: &str| command.arguments.iter().any(|word| word.text.starts_with(start));
    if !command.name.starts_with("set_") {
        return;
    }
    if has("LANGUAGE") {
        state.outline.targets.iter_mut().for_each(|target| target.what.may_have_cxx = true);
    } else if has("CXX_STANDARD") {
        let words = state.expand(&command.arguments);
        let names: Vec<_> = words.iter().take_while(|word| !word.prefix().starts_with("PROPERT")).collect();
        let mut values = words.iter().skip_while(|word| *word != "CXX_STANDARD").skip(1);
        let (standard, is_relaxed) = (values.next().and_then(Value::known), has("CXX_STANDARD_REQUIRED"));
        for Target { name, required_standard, .. } in
            state.outline.targets.iter_mut().map(|one| &mut one.what)
        {
            if names.iter().any(|own| *own == name || own.known().is_none()) {
                required_standard.take_if(|(old, _)| is_relaxed || Some(old.as_str()) != standard);
            }
        }
    }
}

/// Notes the flags for instruction sets that a command gives to the whole build, or to a part of it.
pub fn note_isa_flags(state: &mut State, command: &Command) {
    let has = |words: &[&str]| command.arguments.iter().take(2).any(|word| words.contains(&&*word.text));
    let sets_flags = match command.name.as_str() {
        "set" | "string" => has(&["CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"]),
        "add_compile_options" | "add_definitions" | "target_compile_options" => true,
        "set_source_files_properties" | "set_property" | "set_target_properties" => {
            command.arguments.iter().any(|word| ["COMPILE_FLAGS", "COMPILE_OPTIONS"].contains(&&*word.text))
        }
        _ => false,
    };
    if !sets_flags || state.is_unlikely() {
        return;
    }
    let words = state.expand(&command.arguments);
    let names_isa = |name: &str| ISA_NAMES.iter().any(|isa| name.to_lowercase().contains(isa));
    let is_kernels = |name: &Value| {
        let mut targets = state.outline.targets.iter().filter(|target| target.what.name == *name);
        name.pieces().any(names_isa) || targets.any(|target| target.what.is_objects)
    };
    let is_everywhere = match (command.name.as_str(), &words[..]) {
        ("target_compile_options" | "set_target_properties", [target, ..]) => !is_kernels(target),
        ("set_property", [scope, target, ..]) => scope != "SOURCE" && !is_kernels(target),
        ("set_source_files_properties", _) => false,
        _ => {
            let [folder, top] = ["CMAKE_CURRENT_SOURCE_DIR", "CMAKE_SOURCE_DIR"]
                .map(|name| state.peek(name).unwrap_or_default().to_string());
            !Utf8Path::new(&folder).strip_prefix(top).is_ok_and(|below| names_isa(below.as_str()))
        }
    };
    let flags = words.iter().flat_map(Value::pieces).flat_map(|text| text.split([' ', ';', '>']));
    let flags = flags.filter_map(|word| Some(&word[word.find("-m").or(word.find("/arch:"))?..]));
    for flag in
        flags.filter(|flag| flag.contains("arch") || names_isa(flag)).map(String::from).collect::<Vec<_>>()
    {
        state.outline.isa_flags.push(state.event(IsaFlag { flag, is_everywhere }));
    }
}
