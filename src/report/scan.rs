//! The result of `scan`, for people.

use camino::Utf8Path;
use itertools::Itertools;

use super::{BOLD, table};
use crate::base::{Language, printable};
use crate::check::inventory::{Culprit, Failure, Install, Inventory, ProbeResult, TestedCompiler};

pub fn scan(inventory: &Inventory) -> String {
    let cpu = &inventory.cpu;
    let level = inventory.cpu_level.unwrap_or(cpu.arch.name());
    let mut text =
        format!("{BOLD}CPU{BOLD:#}\n  {}, {level}, {}\n", printable(&cpu.name), inventory.os.name());
    let gpus = inventory.gpus.devices.iter().map(|gpu| [gpu.target.clone(), gpu.name.clone()]);
    let gpus = table(
        gpus.chain(inventory.gpus.nvidia_driver.iter().map(|version| ["driver".into(), version.to_string()])),
    );
    text += &format!("\n{BOLD}GPUs{BOLD:#}\n{}", if gpus.is_empty() { "  none found\n" } else { &gpus });
    text += &format!("\n{BOLD}Compilers{BOLD:#}\n{}", table(inventory.compilers.iter().map(compiler)));
    text += &format!("\n{BOLD}Instruction sets{BOLD:#}\n{}", instruction_sets(inventory));
    text += &format!("\n{BOLD}SDKs{BOLD:#}\n");
    let by_root = inventory.installs.iter().into_group_map_by(|install| Utf8Path::new(&install.root));
    for (root, installs) in by_root.into_iter().sorted_by_key(|(root, _)| *root) {
        let found_by = installs.iter().flat_map(|install| &install.found_by).unique();
        let found_by =
            found_by.map(|how| if Utf8Path::new(how) == root { "a standard folder" } else { how }).join(", ");
        text += &format!("  {} (found by {})\n", printable(root.as_str()), printable(&found_by));
        text += &table(installs.into_iter().map(install));
    }
    if inventory.installs.is_empty() {
        text += "  none found\n";
    }
    text + &inventory.gaps.iter().map(|gap| format!("\n{BOLD}unknown{BOLD:#}: {}\n", printable(gap))).join("")
}

fn compiler(compiler: &TestedCompiler) -> [String; 3] {
    let release = compiler.identity.as_ref().and_then(|identity| identity.label());
    let note = |how: &Failure| format!("; an empty program fails ({}): {}", culprit(how), how.message);
    let command = compiler.command.join(" ") + &compiler.failure.as_ref().map(note).unwrap_or_default();
    [compiler.language.title().into(), release.unwrap_or_default(), command]
}

fn culprit(failure: &Failure) -> String {
    match failure.culprit {
        Culprit::Compiler => "compiler".into(),
        Culprit::Assembler => "assembler".into(),
        Culprit::Flags => format!("flag {}", failure.flags.join(" ")),
    }
}

fn instruction_sets(inventory: &Inventory) -> String {
    let compiles = |result: &ProbeResult| match &result.failure {
        Ok(None) => "yes".into(),
        Ok(Some(failure)) => format!("no: {}", culprit(failure)),
        Err(_) => "unknown".into(),
    };
    let rows = inventory.extensions.iter().map(|(name, is_of_cpu)| {
        let [c, cxx] = Language::HOST.map(|language| {
            inventory.compilers.iter().find(|compiler| compiler.language == language)?.probes.get(name)
        });
        let on_cpu = match c.and_then(|result| result.crash.as_ref()) {
            Some(Ok(None)) => "yes, and it ran".into(),
            Some(Ok(Some(crash))) => format!("claimed, but the probe died: {crash}"),
            Some(Err(unknown)) => format!("yes; not run: {}", unknown.0),
            None if !is_of_cpu => "-".into(),
            None if inventory.cpu.features.contains(name) => "yes".into(),
            None if inventory.cpu.disabled.contains(name) => "not enabled by the OS".into(),
            None => "no".into(),
        };
        [name.clone(), c.map_or("-".into(), compiles), cxx.map_or("-".into(), compiles), on_cpu]
    });
    table([["", "C compiles", "C++ compiles", "CPU has"].map(String::from)].into_iter().chain(rows))
}

fn install(install: &Install) -> [String; 3] {
    let part = |name: &str, version: &Option<String>| {
        version.as_ref().map_or(name.into(), |version| format!("{name} {version}"))
    };
    let parts = [
        install.program.as_ref().and_then(|program| Utf8Path::new(program).file_name()).map(String::from),
        install.header.as_ref().map(|_| part("header", &install.header_version)),
        install.library.as_ref().map(|_| part("library", &install.library_version)),
        (install.packages.as_ref().filter(|names| !names.is_empty()))
            .map(|names| format!("CMake packages {}", names.join(" "))),
    ];
    let version = install.version.clone().unwrap_or_default();
    [format!("  {}", install.title), version, parts.iter().flatten().join(", ")]
}
