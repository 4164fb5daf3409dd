//! What this CPU has, and what the OS has enabled.

use std::collections::{BTreeSet, HashMap};

use crate::base::{Arch, Cpu, Known, Overlay, Unknown};
use crate::host::{cpu, files, process};
use crate::knowledge::catalog::isa::{CpuidTest, Extension, RegisterState};
use crate::knowledge::catalog::{cpus, isa};

pub fn this_cpu() -> Known<Cpu> {
    let arch = Arch::named(std::env::consts::ARCH);
    let own = match arch {
        Arch::Aarch64 => arm(|extension| {
            has_capability(extension, cpu::capabilities())
                || extension.windows_feature.is_some_and(cpu::has_windows_feature)
        }),
        _ => x86(arch, cpu::leaf, cpu::enabled_state()),
    };
    if !cfg!(target_os = "macos") {
        return Ok(own);
    }
    // sysctl fails if this Mac lacks one of the names, but still prints the others.
    let words = ["/usr/sbin/sysctl", "hw.optional", "machdep.cpu.brand_string", "sysctl.proc_translated"];
    let finished = process::run(&words, "/".into(), &Overlay::new());
    Ok(by_sysctl(own, &finished.map_err(|error| Unknown(format!("sysctl failed: {error}")))?.output))
}

/// Everything that `-march=native` may depend on, except the ID of the current core.
pub fn fingerprint() -> impl std::hash::Hash {
    let leaves =
        [(0, 0), (7, 0), (7, 1), (0x8000_0001, 0), (0x8000_0002, 0), (0x8000_0003, 0), (0x8000_0004, 0)];
    let [model, _, features, more] = cpu::leaf(1, 0);
    let core = files::read("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1".into()).ok();
    let leaves = leaves.map(|(leaf, subleaf)| cpu::leaf(leaf, subleaf));
    (std::env::consts::ARCH, leaves, [model, features, more], cpu::enabled_state(), cpu::capabilities(), core)
}

fn has_capability(extension: &Extension, capabilities: [u64; 2]) -> bool {
    extension.hwcap.is_some_and(|bit| capabilities[bit / 64] >> (bit % 64) & 1 == 1)
}

fn arm(has: impl Fn(&Extension) -> bool) -> Cpu {
    let features = isa::of(Arch::Aarch64).filter(|known| has(known)).map(|own| own.name.clone()).collect();
    Cpu { name: "Arm".into(), arch: Arch::Aarch64, features, disabled: BTreeSet::new(), translates: false }
}

fn x86(arch: Arch, leaf: impl Fn(u32, u32) -> [u32; 4], enabled_state: u64) -> Cpu {
    let passes = |test: &CpuidTest| {
        let register = leaf(test.leaf, test.subleaf)[test.register as usize];
        test.bit.is_none_or(|bit| register >> bit & 1 == 1)
            && test.version.is_none_or(|least| register & 0xFF >= least)
    };
    let (mut features, mut disabled) = (BTreeSet::new(), BTreeSet::new());
    for extension in isa::all().iter().filter(|extension| extension.cpuid.as_ref().is_some_and(passes)) {
        let needed = extension.state.map_or(0, xcr0_bits);
        let group = if enabled_state & needed == needed { &mut features } else { &mut disabled };
        group.insert(extension.name.clone());
    }
    let brand: Vec<u8> =
        (0x8000_0002..=0x8000_0004).flat_map(|part| leaf(part, 0)).flat_map(u32::to_le_bytes).collect();
    let brand = String::from_utf8_lossy(&brand);
    let brand = brand.trim_matches(['\0', ' ']);
    let name = if brand.is_empty() { arch.name() } else { brand }.into();
    Cpu { name, arch, features, disabled, translates: false }
}

fn xcr0_bits(state: RegisterState) -> u64 {
    match state {
        RegisterState::Avx => 0b110,
        RegisterState::Avx512 => 0b1110_0110,
        RegisterState::Amx => 0b11 << 17,
    }
}

/// The real CPU of a Mac. `own` may be the x86 CPU that Rosetta emulates.
fn by_sysctl(mut own: Cpu, output: &str) -> Cpu {
    let values: HashMap<&str, &str> = output.lines().filter_map(|line| line.split_once(": ")).collect();
    let is_set = |name: &str| values.get(name).is_some_and(|value| value.trim() == "1");
    let translates = is_set("sysctl.proc_translated");
    if is_set("hw.optional.arm64") || translates {
        own = arm(|extension| extension.sysctl.as_deref().is_some_and(is_set));
        // Older systems and Rosetta omit extensions that every Apple CPU has.
        own.features.extend(cpus::named("apple-m1").into_iter().flat_map(|oldest| oldest.features));
    } else if is_set("hw.optional.avx512f") {
        // macOS enables the AVX-512 registers only when a thread first uses them.
        own.features.append(&mut own.disabled);
    }
    let name = values.get("machdep.cpu.brand_string").map_or(own.name, |name| name.trim().into());
    Cpu { name, translates, ..own }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_everything(enabled_state: u64) -> Cpu {
        x86(Arch::X86_64, |_, _| [u32::MAX; 4], enabled_state)
    }

    #[test]
    fn a_set_is_usable_only_if_the_os_saves_its_registers() {
        let cpu = with_everything(0b111);
        assert!(["sse4.2", "bmi2", "avx2"].iter().all(|name| cpu.features.contains(*name)));
        assert!(["avx512f", "amx-int8", "avx10.1"].iter().all(|name| cpu.disabled.contains(*name)));
    }

    #[test]
    fn avx10_goes_by_its_version_number() {
        let cpu =
            x86(Arch::X86_64, |leaf, _| if leaf == 0x24 { [0, 0x7_0001, 0, 0] } else { [0; 4] }, u64::MAX);
        assert_eq!(Vec::from_iter(cpu.features), ["avx10.1"]);
    }

    #[test]
    fn sysctl_gives_a_macs_sets() {
        let output = "hw.optional.arm.FEAT_I8MM: 1\nhw.optional.arm.FEAT_SME: 0\nhw.optional.arm64: 1\n\
                      machdep.cpu.brand_string: Apple M2 Pro\nsysctl.proc_translated: 0\n";
        let cpu = by_sysctl(arm(|_| false), output);
        assert_eq!((cpu.name.as_str(), cpu.translates), ("Apple M2 Pro", false));
        assert_eq!(Vec::from_iter(cpu.features), ["dotprod", "fp16", "i8mm", "neon"]);
        let intel = by_sysctl(
            with_everything(0b111),
            "hw.optional.avx512f: 1\nsysctl: unknown oid 'sysctl.proc_translated'\n",
        );
        assert!(intel.arch == Arch::X86_64 && intel.features.contains("avx512f") && !intel.translates);
    }

    #[test]
    fn rosetta_does_not_hide_the_real_cpu() {
        let cpu = by_sysctl(with_everything(0b11), "sysctl.proc_translated: 1\n");
        assert!(cpu.arch == Arch::Aarch64 && cpu.translates && !cpu.features.contains("sse2"));
    }
}
