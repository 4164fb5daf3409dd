//! A scratch folder in which a project's own commands run, and which goes with all that they started.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};

use super::interrupt::CleanupGuard;
use super::process::{self, Finished, Limits};
use super::{names, tree};
use crate::base::{Confinement, Overlay, locked};

const MAX_OUTPUT_BYTES: usize = 32 << 20;
const MAX_SCRATCH_BYTES: u64 = 8 << 30;
/// This much is left free on the disk, or half of what was free at the start if that is less.
const RESERVE_BYTES: u64 = 1 << 30;

/// The scratch folder, for as long as it exists.
static LIVE: Mutex<Option<PathBuf>> = Mutex::new(None);

pub struct Sandbox {
    pub folder: Utf8PathBuf,
    pub confinement: Confinement,
    is_online: bool,
    free_at_start: u64,
    _guard: CleanupGuard,
}

impl Sandbox {
    pub fn new(is_online: bool) -> io::Result<Self> {
        // The watchdog may have abandoned an earlier attempt.
        clean_up();
        let guard = CleanupGuard::new()?;
        #[cfg(target_os = "linux")]
        super::orphans::adopt();
        let native = tempfile::Builder::new().prefix("buildprobe-").tempdir()?.keep();
        *locked(&LIVE) = Some(native.clone());
        // Tools print real paths, which have to be recognised later.
        let folder = names::path(&std::fs::canonicalize(&native).unwrap_or(native.clone()));
        let confinement = in_thread(|| confine(&native, is_online));
        let free_at_start = fs4::available_space(&native).unwrap_or(0);
        Ok(Self { folder, confinement, is_online, free_at_start, _guard: guard })
    }

    pub fn run(
        &self,
        words: &[String],
        folder: &Utf8Path,
        environment: &Overlay,
        time: Duration,
    ) -> io::Result<Finished> {
        let limits = Limits { time, output_bytes: MAX_OUTPUT_BYTES, check: &|| self.check_space() };
        in_thread(|| {
            confine(&names::native_path(&self.folder), self.is_online);
            process::run_within(words, folder, environment, &limits)
        })
    }

    /// Whether a file is really in the scratch folder, and not reached from there through a link.
    pub fn holds(&self, file: &Utf8Path) -> bool {
        let folder = std::fs::canonicalize(names::native_path(file.parent().unwrap_or(file)));
        folder.is_ok_and(|folder| names::path(&folder).starts_with(&self.folder))
    }

    pub fn check_space(&self) -> io::Result<()> {
        let free = fs4::available_space(names::native_path(&self.folder))?;
        let is_full = free < RESERVE_BYTES.min(self.free_at_start / 2);
        // Other programs use the disk too, so the folder itself is measured before it is blamed.
        let is_huge =
            free + MAX_SCRATCH_BYTES < self.free_at_start && tree::size(&self.folder) > MAX_SCRATCH_BYTES;
        match (is_full, is_huge) {
            (true, _) => Err(io::Error::other("the disk that holds TMPDIR is nearly full")),
            (_, true) => Err(io::Error::other(format!("it wrote more than {} GB", MAX_SCRATCH_BYTES >> 30))),
            _ => Ok(()),
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        clean_up();
    }
}

pub fn can_confine_writes() -> bool {
    in_thread(|| confine(&std::env::temp_dir(), true)).writes
}

/// A confinement cannot be lifted, so it is given a thread of its own.
fn in_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| {
        scope.spawn(work).join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

#[cfg(target_os = "linux")]
fn confine(folder: &Path, is_online: bool) -> Confinement {
    let writes = super::confine::forbid_writes_outside(folder);
    Confinement { writes, network: !is_online && super::confine::forbid_network() }
}

#[cfg(not(target_os = "linux"))]
fn confine(_: &Path, _: bool) -> Confinement {
    Confinement::default()
}

/// The lock is held throughout, so that an exit on Ctrl-C waits for a removal that is under way.
pub(super) fn clean_up() {
    let mut live = locked(&LIVE);
    let Some(folder) = live.take() else { return };
    #[cfg(target_os = "linux")]
    super::orphans::kill_all();
    tree::remove(&names::path(&folder));
}

/// The most memory that any one finished child process has used, in bytes. It is known only on Linux.
pub fn peak_memory() -> u64 {
    #[cfg(target_os = "linux")]
    #[allow(unsafe_code)]
    // SAFETY: `rusage` is plain data, which the call fills in.
    return unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage.ru_maxrss as u64 * 1024
    };
    #[cfg(not(target_os = "linux"))]
    0
}
