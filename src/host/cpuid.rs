//! The CPUID and XGETBV instructions.

/// EAX, EBX, ECX and EDX of a leaf; zeros for one that this CPU does not have.
#[cfg(target_arch = "x86_64")]
pub fn leaf(leaf: u32, subleaf: u32) -> [u32; 4] {
    // Past the last leaf, Intel CPUs repeat the last one.
    if leaf > raw_cpuid::cpuid!(leaf & 0x8000_0000).eax {
        return [0; 4];
    }
    let result = raw_cpuid::cpuid!(leaf, subleaf);
    [result.eax, result.ebx, result.ecx, result.edx]
}

/// XCR0: the registers that the OS saves.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
pub fn enabled_state() -> u64 {
    const OSXSAVE: u32 = 1 << 27;
    if leaf(1, 0)[2] & OSXSAVE == 0 {
        return 0;
    }
    // SAFETY: OSXSAVE says that the instruction exists and is allowed.
    unsafe { std::arch::x86_64::_xgetbv(0) }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn leaf(_leaf: u32, _subleaf: u32) -> [u32; 4] {
    [0; 4]
}

#[cfg(not(target_arch = "x86_64"))]
pub fn enabled_state() -> u64 {
    0
}
