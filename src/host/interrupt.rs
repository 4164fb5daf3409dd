//! Handles Ctrl-C. Tools run in their own process groups, so buildprobe has to stop them itself.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

const GRACE_PERIOD: Duration = Duration::from_secs(3);
/// What shells report for a process that SIGINT ended.
const EXIT_CODE: u8 = 130;

static IS_PENDING: AtomicBool = AtomicBool::new(false);
static GUARDS: AtomicUsize = AtomicUsize::new(0);

pub(super) fn listen() {
    // Everything else works even if the handler cannot be installed.
    let _ = ctrlc::set_handler(|| {
        IS_PENDING.store(true, SeqCst);
        let start = Instant::now();
        while GUARDS.load(SeqCst) > 0 && start.elapsed() < GRACE_PERIOD {
            std::thread::sleep(Duration::from_millis(5));
        }
        super::progress::end();
        super::exit(EXIT_CODE);
    });
}

pub fn is_pending() -> bool {
    IS_PENDING.load(SeqCst)
}

/// After an interrupt the results are incomplete, so this blocks until the handler ends the process.
pub fn stop_if_pending() {
    while is_pending() {
        std::thread::park();
    }
}

/// Held while a child process or a temporary file exists. Ctrl-C waits for it to be dropped.
pub struct CleanupGuard(());

impl CleanupGuard {
    pub fn new() -> std::io::Result<Self> {
        GUARDS.fetch_add(1, SeqCst);
        Some(Self(())).filter(|_| !is_pending()).ok_or(std::io::ErrorKind::Interrupted.into())
    }
}

impl Drop for CleanupGuard {
    fn drop(&mut self) {
        GUARDS.fetch_sub(1, SeqCst);
    }
}
