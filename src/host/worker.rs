//! Linux does not end a process while a FUSE server holds a request of one of its threads. So a child
//! does the work, and the process that the user waits for can end without it.
#![allow(unsafe_code)]

use std::io::{PipeReader, PipeWriter, Read, Write};
use std::sync::OnceLock;

use rustix::process;
use rustix::process::{Pid, Signal, WaitOptions};

static TO_PARENT: OnceLock<PipeWriter> = OnceLock::new();

/// Returns only in the process that is to do the work. Must be called before any thread starts.
pub fn start() {
    let (Ok((reader, writer)), parent) = (std::io::pipe(), process::getpid()) else { return };
    // SAFETY: there is one thread, so no lock is held.
    match unsafe { libc::fork() } {
        0 => {
            // Even a parent that is killed outright leaves no tools running.
            let _ = process::set_parent_process_death_signal(Some(Signal::TERM));
            if process::getppid() != Some(parent) {
                std::process::exit(2);
            }
            TO_PARENT.get_or_init(|| writer);
        }
        child => {
            // With no child, this process does the work.
            let Some(child) = Pid::from_raw(child.max(0)) else { return };
            drop(writer);
            std::process::exit(outcome(child, reader).into());
        }
    }
}

fn outcome(child: Pid, mut from_child: PipeReader) -> u8 {
    let _ = ctrlc::set_handler(move || _ = process::kill_process(child, Signal::TERM));
    let mut message = [0; 2];
    let (is_told, [code, is_stuck]) = (from_child.read_exact(&mut message).is_ok(), message);
    if is_stuck == 0 {
        while process::waitpid(Some(child), WaitOptions::empty()).err() == Some(rustix::io::Errno::INTR) {}
    }
    if !is_told {
        let _ = writeln!(std::io::stderr(), "error: buildprobe crashed or was killed before it had a result");
        return 2;
    }
    code
}

/// Just before the exit.
pub fn tell(code: u8) {
    let Some(mut parent) = TO_PARENT.get() else { return };
    let is_stuck = super::watchdog::may_be_stuck();
    let _ = parent.write_all(&[code, is_stuck.into()]);
    if is_stuck {
        // Whoever reads an inherited pipe would wait for its end.
        for descriptor in 0..256 {
            // SAFETY: the process ends next, and nothing that another thread still does is a result.
            unsafe { libc::close(descriptor) };
        }
    }
}
