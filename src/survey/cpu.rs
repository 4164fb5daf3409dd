//! What this CPU has, and what the OS has enabled.

use std::collections::BTreeSet;

use crate::catalog::isa::{self, CpuidTest, RegisterState};
use crate::host::cpuid;
use crate::platform::{Arch, Cpu};

pub fn this_cpu() -> Cpu {
    describe(Arch::named(std::env::consts::ARCH), cpuid::leaf, cpuid::enabled_state())
}

fn describe(arch: Arch, leaf: impl Fn(u32, u32) -> [u32; 4], enabled_state: u64) -> Cpu {
    let passes = |test: &CpuidTest| {
        let register = leaf(test.leaf, test.subleaf)[test.register as usize];
        test.bit.is_none_or(|bit| register >> bit & 1 == 1)
            && test.version.is_none_or(|least| register & 0xFF >= least)
    };
    let (mut features, mut disabled) = (BTreeSet::new(), BTreeSet::new());
    for set in isa::all().iter().filter(|set| passes(&set.cpuid)) {
        let needed = set.state.map_or(0, xcr0_bits);
        let group = if enabled_state & needed == needed { &mut features } else { &mut disabled };
        group.insert(set.name.clone());
    }
    let brand: Vec<u8> =
        (0x8000_0002..=0x8000_0004).flat_map(|part| leaf(part, 0)).flat_map(u32::to_le_bytes).collect();
    let brand = String::from_utf8_lossy(&brand);
    let brand = brand.trim_matches(['\0', ' ']);
    Cpu { name: if brand.is_empty() { arch.name() } else { brand }.into(), arch, features, disabled }
}

fn xcr0_bits(state: RegisterState) -> u64 {
    match state {
        RegisterState::Avx => 0b110,
        RegisterState::Avx512 => 0b1110_0110,
        RegisterState::Amx => 0b11 << 17,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_is_usable_only_if_the_os_saves_its_registers() {
        let cpu = describe(Arch::X86_64, |_, _| [u32::MAX; 4], 0b111);
        assert!(["sse4.2", "bmi2", "avx2"].iter().all(|name| cpu.features.contains(*name)));
        assert!(["avx512f", "amx-int8", "avx10.1"].iter().all(|name| cpu.disabled.contains(*name)));
    }

    #[test]
    fn avx10_goes_by_its_version_number() {
        let cpu = describe(
            Arch::X86_64,
            |leaf, _| if leaf == 0x24 { [0, 0x7_0001, 0, 0] } else { [0; 4] },
            u64::MAX,
        );
        assert_eq!(Vec::from_iter(cpu.features), ["avx10.1"]);
    }
}
