//! Options that choose one level of ISA extensions from a list, as `SIMD=AVX2_256` does.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::base::Cpu;
use crate::knowledge::catalog::hints::HINTS;
use crate::knowledge::catalog::{cpus, isa};

/// The extensions that a value names, by their place in the catalog. The first is its main one.
fn extensions_of(value: &str) -> Vec<usize> {
    let position = |name: &str| isa::all().iter().position(|extension| extension.name == name);
    if let Ok(cpu) = cpus::named(value) {
        return cpu.features.iter().filter_map(|name| position(name)).sorted().rev().collect();
    }
    let words = value.split(['_', '-', '+', ' ']).collect_vec();
    let longest_from =
        |start| (start + 1..=words.len()).rev().find_map(|end| isa::spelt(&words[start..end].concat()));
    (0..words.len()).filter_map(longest_from).filter_map(|extension| position(&extension.name)).collect()
}

/// One choice alone may name an extension by chance.
pub fn are_isa_levels(choices: &[String]) -> bool {
    choices.iter().filter(|value| !extensions_of(value).is_empty()).count() >= 2
}

/// The choices that all of `cpus` can run, the fastest first.
pub fn isa_levels_for<'a>(choices: &'a [String], cpus: &[Cpu]) -> Vec<&'a String> {
    let runs = |index: &usize| cpus.iter().all(|cpu| cpu.features.contains(&isa::all()[*index].name));
    let rank = |value: &'a String| match &extensions_of(value)[..] {
        [] => HINTS.portable_levels.contains(&value.to_lowercase()).then_some((None, value)),
        all @ [main, ..] => all.iter().all(runs).then_some((Some(*main), value)),
    };
    choices
        .iter()
        .filter_map(rank)
        .sorted_by_key(|(rank, _)| Reverse(*rank))
        .map(|(_, value)| value)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_level_is_the_newest_that_the_cpu_has() {
        let choices = "AUTO None SSE2 SSE4.1 AVX_128_FMA AVX_256 AVX2_256 AVX2_128 AVX_512 AVX_512_KNL ARM_NEON_ASIMD ARM_SVE";
        let choices = choices.split(' ').map(String::from).collect_vec();
        let best = |cpu| isa_levels_for(&choices, &[cpus::named(cpu).unwrap()])[0].as_str();
        assert_eq!(
            ["x86-64", "x86-64-v2", "sandybridge", "haswell", "x86-64-v4", "cortex-a53"].map(best),
            ["SSE2", "SSE4.1", "AVX_256", "AVX2_256", "AVX_512", "ARM_NEON_ASIMD"]
        );
        assert!(are_isa_levels(&choices) && !are_isa_levels(&["Debug".into(), "Release".into()]));
    }
}
