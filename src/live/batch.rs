//! Many probes in one compile, since most of the time goes into reading `immintrin.h`.
//!
//! Under all their flags at once, one set's flags could make up for another's. So the flags are tried
//! on an empty file, and each probe gets only its own, as a `target` attribute. A batch can only say
//! yes: a probe that it does not clear is compiled alone.

use itertools::Itertools;
use rayon::prelude::*;

use super::compiler;
use crate::knowledge::catalog::isa;
use crate::knowledge::catalog::isa::Set;
use crate::machine::Family;
use crate::machine::dialect::Dialect;
use crate::machine::trial::{Goal, Outcome, Program, Trial};

/// Those of `trials` that are sure to succeed.
pub fn passed(trials: &[Trial]) -> Vec<Trial> {
    let groups = trials.iter().filter_map(without_its_set).into_group_map();
    let clear = |(base, sets): (Trial, Vec<&'static Set>)| {
        let sets = sets.into_iter().sorted_by_key(|set| &set.name).collect_vec();
        // Alone, a probe costs no more than a batch of one.
        let known =
            if sets.len() > 1 { passing(&sets, &|sets| flags_are_known(&base, sets), 1) } else { Vec::new() };
        let sets = passing(&known, &|sets| compile_together(&base, sets), 2);
        let with_set = |set: &&Set| Trial {
            command: [&base.command, set.flags(Family::Gcc)].concat(),
            program: Program::Probe(set.name.clone()),
            ..base.clone()
        };
        sets.iter().map(with_set).collect_vec()
    };
    groups.into_par_iter().flat_map(clear).collect()
}

fn without_its_set(trial: &Trial) -> Option<(Trial, &'static Set)> {
    let Program::Probe(name) = &trial.program else { return None };
    let set = isa::named(name).ok().filter(|set| set.cpuid.is_some())?;
    let command = trial.command.strip_suffix(set.flags(Family::Gcc))?;
    // Flags such as -mgeneral-regs-only do not treat a later flag and an attribute alike.
    let is_plain = |word: &String| {
        !word.starts_with("-m") || ["-march=", "-mtune=", "-m64"].iter().any(|start| word.starts_with(start))
    };
    (trial.goal == Goal::Object && Dialect::of(command) == Dialect::Gnu && command.iter().all(is_plain)).then(
        || (Trial { command: command.into(), program: Program::Text(String::new()), ..trial.clone() }, set),
    )
}

/// The error is what the compiler said.
type Test<'a> = &'a (dyn Fn(&[&'static Set]) -> Result<(), String> + Sync);

/// Splits `sets` until the parts pass or are smaller than `fewest`.
fn passing(sets: &[&'static Set], test: Test, fewest: usize) -> Vec<&'static Set> {
    if sets.len() < fewest {
        return Vec::new();
    }
    let Err(output) = test(sets) else { return sets.into() };
    // A compiler mostly names the flag or the attribute that it refuses.
    let output = output.lines().filter_map(|line| line.split("did you mean").next()).join("\n");
    let is_named = |set: &Set| {
        ["'-m{}'", "'{}'", "\"{}\""].iter().any(|form| output.contains(&form.replace("{}", &set.name)))
    };
    let others = sets.iter().copied().filter(|set| !is_named(set)).collect_vec();
    if others.len() < sets.len() {
        return passing(&others, test, fewest);
    } else if sets.len() == 1 {
        return Vec::new();
    }
    let (left, right) = sets.split_at(sets.len() / 2);
    let (left, right) = rayon::join(|| passing(left, test, fewest), || passing(right, test, fewest));
    [left, right].concat()
}

/// Even a warning might have been an error with one set's flags alone.
fn in_silence(trial: &Trial) -> Result<(), String> {
    match compiler::attempt(trial) {
        Ok(Outcome { succeeded: true, output, .. }) if !output.contains("warning") => Ok(()),
        outcome => Err(outcome.map(|outcome| outcome.output).unwrap_or_default()),
    }
}

fn flags_are_known(base: &Trial, sets: &[&'static Set]) -> Result<(), String> {
    let flags = sets.iter().flat_map(|set| set.flags(Family::Gcc)).unique();
    let command = base.command.iter().chain(flags).cloned().collect();
    in_silence(&Trial { command, program: Program::Text("typedef int probe;\n".into()), ..base.clone() })
}

fn compile_together(base: &Trial, sets: &[&'static Set]) -> Result<(), String> {
    let with_attribute = |(index, set): (usize, &&Set)| {
        let target = set.flags(Family::Gcc).iter().map(|flag| flag.trim_start_matches("-m")).join(",");
        set.program().replace(" probe(", &format!(" __attribute__((target(\"{target}\"))) probe_{index}("))
    };
    in_silence(&Trial {
        program: Program::Text(sets.iter().enumerate().map(with_attribute).join("")),
        ..base.clone()
    })
}
