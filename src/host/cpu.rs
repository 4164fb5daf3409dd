//! What the CPU and the OS report about ISA extensions.
#![allow(unsafe_code)]
#![allow(unused, reason = "each platform compiles only its own queries")]

/// EAX, EBX, ECX and EDX of a CPUID leaf; zeros for one that this CPU does not have.
pub fn leaf(leaf: u32, subleaf: u32) -> [u32; 4] {
    // Past the last leaf, Intel CPUs repeat the last one.
    #[cfg(target_arch = "x86_64")]
    if leaf <= raw_cpuid::cpuid!(leaf & 0x8000_0000).eax {
        let result = raw_cpuid::cpuid!(leaf, subleaf);
        return [result.eax, result.ebx, result.ecx, result.edx];
    }
    [0; 4]
}

/// XCR0: the registers that the OS saves on a context switch.
pub fn enabled_state() -> u64 {
    const OSXSAVE: u32 = 1 << 27;
    #[cfg(target_arch = "x86_64")]
    if leaf(1, 0)[2] & OSXSAVE != 0 {
        // SAFETY: OSXSAVE says that the instruction exists and is allowed.
        return unsafe { std::arch::x86_64::_xgetbv(0) };
    }
    0
}

/// Linux's HWCAP and HWCAP2. Unlike /proc/cpuinfo, they are right under an emulator.
pub fn capabilities() -> [u64; 2] {
    #[cfg(target_os = "linux")]
    return <[usize; 2]>::from(rustix::param::linux_hwcap()).map(|bits| bits as u64);
    #[cfg(not(target_os = "linux"))]
    [0; 2]
}

pub fn has_windows_feature(number: u32) -> bool {
    // SAFETY: it takes any number, and gives false for one that it does not know.
    #[cfg(windows)]
    return unsafe { windows_sys::Win32::System::Threading::IsProcessorFeaturePresent(number) != 0 };
    #[cfg(not(windows))]
    false
}
