//! Which code a project compiles with the flags for an instruction set.

use camino::Utf8Path;

use super::state::State;
use crate::syntax::cmake::parser::Command;
use crate::syntax::cmake::{IsaFlag, Reach, Value};

/// A target or a folder holds the kernels of one instruction set if a word of its name starts like this.
const ISA_NAMES: [&str; 7] = ["avx", "sse", "amx", "neon", "sve", "simd", "kernel"];

fn names_isa(name: &str) -> bool {
    let name = name.to_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphanumeric());
    words.any(|word| ISA_NAMES.iter().any(|start| word.starts_with(start)))
}

/// Notes the flags for instruction sets that a command gives to the whole build, or to a part of it.
pub fn note(state: &mut State, command: &Command) {
    let mut first = command.arguments.iter().take(2).map(|word| &word.text);
    let variable = first.find(|word| ["CMAKE_C_FLAGS", "CMAKE_CXX_FLAGS"].contains(&word.as_str())).cloned();
    let sets_flags = match command.name.as_str() {
        "set" | "string" => variable.is_some(),
        "add_compile_options" | "add_definitions" | "target_compile_options" => true,
        "set_source_files_properties" | "set_property" | "set_target_properties" => {
            command.arguments.iter().any(|word| ["COMPILE_FLAGS", "COMPILE_OPTIONS"].contains(&&*word.text))
        }
        _ => false,
    };
    if !sets_flags || state.is_unlikely() {
        return;
    }
    // Projects add a flag for one test, and then put the old flags back.
    if let Some(name) = variable.as_ref().filter(|_| command.name == "set")
        && !command.arguments.iter().any(|word| word.text.contains(&format!("${{{name}}}")))
    {
        state.outline.isa_flags.retain(|event| event.what.variable != variable);
    }
    let words = state.expand(&command.arguments);
    state.work += state.outline.targets.len() + state.outline.isa_flags.len();
    let is_kernels = |name: &Value| {
        let mut targets = state.outline.targets.iter().filter(|target| target.what.name == *name);
        name.pieces().any(names_isa) || targets.any(|target| target.what.is_objects)
    };
    let of_part = |is_kernels| if is_kernels { Reach::Kernels } else { Reach::All };
    let reach = match (command.name.as_str(), &words[..]) {
        ("target_compile_options" | "set_target_properties", [target, ..]) => of_part(is_kernels(target)),
        ("set_property", [scope, target, ..]) if scope != "SOURCE" => of_part(is_kernels(target)),
        ("set_property" | "set_source_files_properties", _) => Reach::Files,
        _ => {
            let [folder, top] = ["CMAKE_CURRENT_SOURCE_DIR", "CMAKE_SOURCE_DIR"]
                .map(|name| state.peek(name).unwrap_or_default().to_string());
            of_part(Utf8Path::new(&folder).strip_prefix(top).is_ok_and(|below| names_isa(below.as_str())))
        }
    };
    // A generator expression may drop the flag.
    state.reads.is_assumed |= words.iter().flat_map(Value::pieces).any(|text| text.contains("$<"));
    let flags = words.iter().flat_map(Value::pieces).flat_map(|text| text.split([' ', ';', '>']));
    let flags = flags.filter_map(|word| Some(&word[word.find("-m").or(word.find("/arch:"))?..]));
    for flag in flags
        .filter(|flag| flag.contains("arch") || names_isa(&flag[2..]))
        .map(String::from)
        .collect::<Vec<_>>()
    {
        state.outline.isa_flags.push(state.event(IsaFlag { flag, reach, variable: variable.clone() }));
    }
}
