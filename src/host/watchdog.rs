//! A call into a stalled mount never returns and cannot be cancelled. The watchdog abandons its thread
//! and restarts the work, with every call on that path failing at once. Other calls cost only a lock.

use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc::RecvTimeoutError;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::{TIME_LIMIT, progress};
use crate::base::locked;

const TICK: Duration = Duration::from_millis(100);
/// Windows gives a main thread only 1 MB.
const STACK_BYTES: usize = 64 << 20;

/// Leaves out time spent suspended, by Ctrl-Z or sleep. A long gap between reads counts as that, so it
/// must be read often.
pub struct Stopwatch {
    last: Instant,
    total: Duration,
}

impl Stopwatch {
    pub fn start() -> Self {
        Self { last: Instant::now(), total: Duration::ZERO }
    }

    pub fn read(&mut self) -> Duration {
        self.total += std::mem::replace(&mut self.last, Instant::now()).elapsed().min(5 * TICK);
        self.total
    }
}

struct Calls {
    count: u64,
    open: BTreeMap<u64, (Utf8PathBuf, Stopwatch)>,
    stalled: Vec<Utf8PathBuf>,
}

static CALLS: Mutex<Calls> = Mutex::new(Calls { count: 0, open: BTreeMap::new(), stalled: Vec::new() });

fn deadline() -> Duration {
    TIME_LIMIT.min(Duration::from_secs(10))
}

/// Runs `call`, which accesses `path`. It fails only if that path has stalled before.
pub fn watched<T>(path: &Utf8Path, call: impl FnOnce() -> T) -> io::Result<T> {
    let mut calls = locked(&CALLS);
    if let Some(stalled) = calls.stalled.iter().find(|stalled| path.starts_with(stalled)) {
        let cause = format!("{stalled} did not answer in {} s", deadline().as_secs());
        return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
    }
    calls.count += 1;
    let number = calls.count;
    calls.open.insert(number, (path.into(), Stopwatch::start()));
    drop(calls);
    let result = call();
    let was_abandoned = locked(&CALLS).open.remove(&number).is_none();
    if was_abandoned {
        loop {
            std::thread::park();
        }
    }
    Ok(result)
}

#[cfg(target_os = "linux")]
pub(super) fn may_be_stuck() -> bool {
    let calls = locked(&CALLS);
    !calls.open.is_empty() || !calls.stalled.is_empty()
}

fn abandon_overdue() -> bool {
    let Calls { open, stalled, .. } = &mut *locked(&CALLS);
    let overdue = Vec::from_iter(open.extract_if(.., |_, (_, clock)| clock.read() > deadline()));
    for (_, (path, _)) in &overdue {
        // If two entries of one folder stall, the whole folder is taken to be stalled.
        let has_another = |folder: &&Utf8Path| {
            folder.file_name().is_some()
                && stalled.iter().any(|other| other != path && other.parent() == Some(folder))
        };
        stalled.push(path.parent().filter(has_another).unwrap_or(path).into());
    }
    !overdue.is_empty()
}

/// Runs `work`, restarts it after each stall, and shows progress meanwhile. `None` if it panics.
pub fn supervise<T: Send + 'static>(work: impl Fn() -> T + Send + Sync + 'static) -> Option<T> {
    let (work, start, mut is_first) = (Arc::new(work), Instant::now(), true);
    loop {
        let (work, (sender, receiver)) = (work.clone(), mpsc::channel());
        // A restart needs a new pool, because threads of the old one may have been abandoned.
        let pool = (!is_first)
            .then(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok())
            .flatten();
        let attempt = move || drop(sender.send(pool.map_or_else(|| work(), |pool| pool.install(|| work()))));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(attempt).ok()?;
        while !abandon_overdue() {
            match receiver.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) => progress::show(start.elapsed()),
                result => return result.ok(),
            }
        }
        is_first = false;
    }
}
