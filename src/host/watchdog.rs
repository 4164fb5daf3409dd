//! A call into a stalled mount never returns and cannot be cancelled. Its thread is given up, and the
//! work starts again with that path out of bounds. Healthy calls pay only for a lock.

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

/// Must be read often. A long gap is taken for Ctrl-Z or a sleeping laptop, and does not count.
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

/// The error is always that `path` does not answer.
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
    let was_given_up = locked(&CALLS).open.remove(&number).is_none();
    if was_given_up {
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

fn give_up_overdue() -> bool {
    let Calls { open, stalled, .. } = &mut *locked(&CALLS);
    let overdue = Vec::from_iter(open.extract_if(.., |_, (_, clock)| clock.read() > deadline()));
    for (_, (path, _)) in &overdue {
        // After two of a folder's entries, the rest are not worth waiting for.
        let has_another = |folder: &&Utf8Path| {
            folder.file_name().is_some()
                && stalled.iter().any(|other| other != path && other.parent() == Some(folder))
        };
        stalled.push(path.parent().filter(has_another).unwrap_or(path).into());
    }
    !overdue.is_empty()
}

/// Does `work`, again after each stall, and shows progress meanwhile. `None` if it panics.
pub fn supervise<T: Send + 'static>(work: impl Fn() -> T + Send + Sync + 'static) -> Option<T> {
    let (work, start, mut is_first) = (Arc::new(work), Instant::now(), true);
    loop {
        let (work, (sender, receiver)) = (work.clone(), mpsc::channel());
        // The threads of the last pool may be among those given up.
        let pool = (!is_first)
            .then(|| rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build().ok())
            .flatten();
        let attempt = move || drop(sender.send(pool.map_or_else(|| work(), |pool| pool.install(|| work()))));
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(attempt).ok()?;
        while !give_up_overdue() {
            match receiver.recv_timeout(TICK) {
                Err(RecvTimeoutError::Timeout) => progress::show(start.elapsed()),
                result => return result.ok(),
            }
        }
        is_first = false;
    }
}
