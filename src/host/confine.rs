//! Keeps a project's commands from writing outside a folder, and from using the network. It guards against
//! accidents and not against malice. Neither mechanism needs privileges or namespaces.
#![allow(unsafe_code)]

use std::path::Path;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
};

/// From now on this thread and its children write only under `folder`. Returns whether that is enforced.
pub fn forbid_writes_outside(folder: &Path) -> bool {
    // GPU drivers write to /dev and /proc.
    let writable = [folder, "/dev".as_ref(), "/proc".as_ref()];
    let restrict = || -> Result<_, RulesetError> {
        // The first ABI refuses every rename between folders, which builds need.
        let needed = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        let ruleset = needed.handle_access(AccessFs::from_write(ABI::V2))?;
        let ruleset = ruleset.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::Truncate)?;
        let rules = landlock::path_beneath_rules(writable, AccessFs::from_write(ABI::V3));
        ruleset.create()?.add_rules(rules)?.restrict_self()
    };
    restrict().is_ok_and(|status| status.ruleset != landlock::RulesetStatus::NotEnforced)
}

/// From now on this thread and its children cannot open an IP socket. Returns whether that is enforced.
pub fn forbid_network() -> bool {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W, sock_filter};
    // These are AUDIT_ARCH_X86_64 and AUDIT_ARCH_AARCH64 of <linux/audit.h>.
    let architecture = match std::env::consts::ARCH {
        "x86_64" => 0xC000_003E,
        "aarch64" => 0xC000_00B7,
        _ => return false,
    };
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| instruction(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let skip_if = |value, if_equal, if_not| instruction(BPF_JMP | BPF_JEQ | BPF_K, value, if_equal, if_not);
    let finish = |action| instruction(BPF_RET | BPF_K, action, 0, 0);
    // The offsets are those of `arch`, `nr` and the first argument in `seccomp_data`.
    let mut filter = [
        load(4),
        skip_if(architecture, 0, 5),
        load(0),
        skip_if(libc::SYS_socket as u32, 0, 3),
        load(16),
        skip_if(libc::AF_INET as u32, 2, 0),
        skip_if(libc::AF_INET6 as u32, 1, 0),
        finish(libc::SECCOMP_RET_ALLOW),
        finish(libc::SECCOMP_RET_ERRNO | libc::ENETUNREACH as u32),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    // SAFETY: the kernel copies the program, which lives until the call returns.
    let install =
        || unsafe { libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER as libc::c_ulong, &program) };
    rustix::thread::set_no_new_privs(true).is_ok() && install() == 0
}
