//! Compiles many ISA probes in one run, since most of the time goes into reading `immintrin.h`.
//!
//! If all flags applied to the whole file, one extension's flags could make another's probe pass. So the
//! flags are tried on an empty file, and each probe gets only its own, as a `target` attribute. A batch
//! proves only success: a probe that does not pass here is later compiled alone.

use itertools::Itertools;
use rayon::prelude::*;

use super::compiler;
use crate::knowledge::catalog::isa::{self, Extension};
use crate::machine::{Dialect, Family, Goal, Outcome, Program, Trial};

/// Those of `trials` that are sure to succeed.
pub fn passed(trials: &[Trial]) -> Vec<Trial> {
    let groups = trials.iter().filter_map(split_probe).into_group_map();
    let run_group = |(base, extensions): (Trial, Vec<&'static Extension>)| {
        let extensions = extensions.into_iter().sorted_by_key(|extension| &extension.name).collect_vec();
        // A batch of one would save nothing.
        let are_known = |extensions: &[_]| flags_are_known(&base, extensions);
        let known = if extensions.len() > 1 { passing(&extensions, &are_known, 1) } else { Vec::new() };
        let extensions = passing(&known, &|extensions| compile_together(&base, extensions), 2);
        let with_extension = |extension: &&Extension| Trial {
            command: [&base.command, extension.flags(Family::Gcc)].concat(),
            program: Program::Probe(extension.name.clone()),
            ..base.clone()
        };
        extensions.iter().map(with_extension).collect_vec()
    };
    groups.into_par_iter().flat_map(run_group).collect()
}

/// Separates a probe that can be batched into its extension and the rest of the trial.
fn split_probe(trial: &Trial) -> Option<(Trial, &'static Extension)> {
    let Program::Probe(name) = &trial.program else { return None };
    let extension = isa::named(name).ok().filter(|extension| extension.cpuid.is_some())?;
    let command = trial.command.strip_suffix(extension.flags(Family::Gcc))?;
    // After a flag such as -mgeneral-regs-only, an attribute does not act like the flag that it replaces.
    let is_plain = |word: &String| {
        !word.starts_with("-m") || ["-march=", "-mtune=", "-m64"].iter().any(|start| word.starts_with(start))
    };
    let fits = trial.goal == Goal::Object && Dialect::of(command) == Dialect::Gnu;
    let base = Trial { command: command.into(), program: Program::Text(String::new()), ..trial.clone() };
    (fits && command.iter().all(is_plain)).then_some((base, extension))
}

/// `Err` is the compiler's output.
type Test<'a> = &'a (dyn Fn(&[&'static Extension]) -> Result<(), String> + Sync);

/// Bisects `extensions` until the parts pass or are smaller than `fewest`.
fn passing(extensions: &[&'static Extension], test: Test, fewest: usize) -> Vec<&'static Extension> {
    if extensions.len() < fewest {
        return Vec::new();
    }
    let Err(output) = test(extensions) else { return extensions.into() };
    // A compiler usually names the flag or attribute that it refuses, which saves bisecting.
    let output = output.lines().filter_map(|line| line.split("did you mean").next()).join("\n");
    let is_named = |extension: &Extension| {
        ["'-m{}'", "'{}'", "\"{}\""].iter().any(|form| output.contains(&form.replace("{}", &extension.name)))
    };
    let others = extensions.iter().copied().filter(|extension| !is_named(extension)).collect_vec();
    if others.len() < extensions.len() {
        return passing(&others, test, fewest);
    } else if extensions.len() == 1 {
        return Vec::new();
    }
    let (left, right) = extensions.split_at(extensions.len() / 2);
    let (left, right) = rayon::join(|| passing(left, test, fewest), || passing(right, test, fewest));
    [left, right].concat()
}

/// A warning counts as a failure, since it might be an error when a probe is compiled alone.
fn compile_cleanly(trial: &Trial) -> Result<(), String> {
    match compiler::attempt(trial) {
        Ok(Outcome { succeeded: true, output, .. }) if !output.contains("warning") => Ok(()),
        outcome => Err(outcome.map(|outcome| outcome.output).unwrap_or_default()),
    }
}

fn flags_are_known(base: &Trial, extensions: &[&'static Extension]) -> Result<(), String> {
    let flags = extensions.iter().flat_map(|extension| extension.flags(Family::Gcc)).unique();
    let command = base.command.iter().chain(flags).cloned().collect();
    compile_cleanly(&Trial { command, program: Program::Text("typedef int probe;\n".into()), ..base.clone() })
}

fn compile_together(base: &Trial, extensions: &[&'static Extension]) -> Result<(), String> {
    let with_attribute = |(index, extension): (usize, &&Extension)| {
        let target = extension.flags(Family::Gcc).iter().map(|flag| flag.trim_start_matches("-m")).join(",");
        extension
            .program()
            .replace(" probe(", &format!(" __attribute__((target(\"{target}\"))) probe_{index}("))
    };
    let program = Program::Text(extensions.iter().enumerate().map(with_attribute).join(""));
    compile_cleanly(&Trial { program, ..base.clone() })
}
