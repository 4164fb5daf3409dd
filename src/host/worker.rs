//! On Linux a process cannot exit while one of its threads waits on a FUSE server. So a child does the
//! work, and the process that the user waits for can exit without it.
#![allow(unsafe_code)]

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::sync::OnceLock;

use rustix::process::{self, Pid, Signal, WaitOptions};

static TO_PARENT: OnceLock<PipeWriter> = OnceLock::new();

/// Returns only in the process that is to do the work. Must be called before any thread starts.
pub fn start() {
    let (Ok((reader, writer)), parent) = (std::io::pipe(), process::getpid()) else { return };
    // SAFETY: there is one thread, so no lock is held.
    match unsafe { libc::fork() } {
        0 => {
            // This way the tools are stopped even if the parent gets SIGKILL.
            let _ = process::set_parent_process_death_signal(Some(Signal::TERM));
            if process::getppid() != Some(parent) {
                std::process::exit(2);
            }
            TO_PARENT.get_or_init(|| writer);
        }
        child => {
            // If the fork failed, this process does the work itself.
            let Some(child) = Pid::from_raw(child.max(0)) else { return };
            drop(writer);
            std::process::exit(outcome(child, reader).into());
        }
    }
}

fn outcome(child: Pid, mut from_child: PipeReader) -> u8 {
    let _ = ctrlc::set_handler(move || _ = process::kill_process(child, Signal::TERM));
    let mut message = [0; 2];
    let (has_reported, [code, is_stuck]) = (from_child.read_exact(&mut message).is_ok(), message);
    if is_stuck == 0 {
        while process::waitpid(Some(child), WaitOptions::empty()).err() == Some(rustix::io::Errno::INTR) {}
    }
    if !has_reported {
        let _ = writeln!(std::io::stderr(), "error: buildprobe crashed or was killed before it had a result");
        return 2;
    }
    code
}

/// Sends the exit code to the parent. Call it just before exiting.
pub fn report(code: u8) {
    let Some(mut parent) = TO_PARENT.get() else { return };
    let is_stuck = super::watchdog::may_be_stuck();
    let _ = parent.write_all(&[code, is_stuck.into()]);
    if is_stuck {
        // Otherwise a reader of an inherited pipe, such as stdout, would wait for this process.
        for descriptor in 0..256 {
            // SAFETY: the process exits next, and no result depends on what other threads still do.
            unsafe { libc::close(descriptor) };
        }
    }
}
