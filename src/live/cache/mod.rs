//! Answers kept between runs. One counts only while every file that it rests on is unchanged.

pub mod dependencies;
mod optional_headers;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex, Once};
use std::time::{Duration, SystemTime};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use crate::base::error::Known;
use crate::base::locked;
use crate::host;
use crate::host::files;
use crate::host::files::Stamp;

const MAX_BYTES: u64 = 32 << 20;
const BLOCK_BYTES: u64 = 4096;
/// Variables that start so belong to the shell, a job runner or the project. All others are in the key.
const IRRELEVANT: &str = "PWD OLDPWD SHLVL TERM TMUX STY SSH_ XDG_ DBUS_ WINDOW COLOR NO_COLOR CLICOLOR COLUMNS LINES \
    BUILDPROBE_ USE_ BUILD_ WITH_ CMAKE_ MAX_JOBS GITHUB_ RUNNER_ CI_ SLURM_ HYPERFINE_";

/// The paths that an answer rests on, whether or not they exist.
pub type Witnesses = BTreeSet<Utf8PathBuf>;

static IS_ON: AtomicBool = AtomicBool::new(false);
static STAMPS: Mutex<BTreeMap<String, Option<Stamp>>> = Mutex::new(BTreeMap::new());

static FOLDER: LazyLock<Option<Utf8PathBuf>> = LazyLock::new(|| {
    let under = |name| host::variable(name).map(Utf8PathBuf::from).filter(|folder| folder.is_absolute());
    let platform = match std::env::consts::OS {
        "windows" => under("LOCALAPPDATA"),
        "macos" => under("HOME").map(|home| home.join("Library/Caches")),
        _ => under("HOME").map(|home| home.join(".cache")),
    };
    Some(under("XDG_CACHE_HOME").or(platform)?.join("buildprobe"))
});

/// What every answer depends on. Machines may share a home folder, and `native` differs between them.
static SURROUNDINGS: LazyLock<u128> = LazyLock::new(|| {
    let matters = |(name, _): &(String, String)| {
        name != "_" && !IRRELEVANT.split_whitespace().any(|start| name.starts_with(start))
    };
    let variables = host::variables().filter(matters).sorted().collect_vec();
    digest(&(variables, crate::live::cpu::fingerprint()))
});

#[derive(Serialize, Deserialize)]
struct Entry {
    answer: String,
    witnesses: Vec<Utf8PathBuf>,
    /// Over the key, the answer and the witnesses' stamps, so that it shows damage as well as change.
    seal: String,
}

pub fn switch_on() {
    IS_ON.store(true, Ordering::Relaxed);
}

fn digest(value: &impl Hash) -> u128 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

/// `None` if the path does not answer.
fn stamp(path: &Utf8Path) -> Option<Option<Stamp>> {
    let known = locked(&STAMPS).get(path.as_str()).copied();
    known.or_else(|| {
        let stamp = files::stamp(path).ok()?;
        locked(&STAMPS).insert(path.to_string(), stamp);
        Some(stamp)
    })
}

fn seal(key: u128, answer: &str, witnesses: &[Utf8PathBuf]) -> Option<String> {
    let stamps: Option<Vec<_>> = witnesses.iter().map(|path| Some((path.as_str(), stamp(path)?))).collect();
    Some(format!("{:x}", digest(&(key, answer, stamps?))))
}

/// The answer to `question`, from the cache or from `work`. That is told whether its answer could be
/// kept, and names witnesses if it should be.
pub fn remembered<T: Serialize + DeserializeOwned>(
    question: &impl Hash,
    work: impl FnOnce(bool) -> Known<(T, Option<Witnesses>)>,
) -> Known<T> {
    let Some(folder) = FOLDER.as_ref().filter(|_| IS_ON.load(Ordering::Relaxed)) else {
        return Ok(work(false)?.0);
    };
    // Another build of buildprobe may mean something else by the same question.
    let own = host::own_program().ok().and_then(|program| stamp(&program));
    let key = digest(&(*SURROUNDINGS, own, question));
    let file = folder.join(format!("{key:032x}.json"));
    if let Some(answer) = look_up(key, &file) {
        return Ok(answer);
    }
    let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let (answer, witnesses) = work(true)?;
    if let Some(witnesses) = witnesses.filter(|paths| paths.iter().all(|path| was_settled(path, start))) {
        store(key, &file, &answer, Vec::from_iter(witnesses));
    }
    Ok(answer)
}

fn look_up<T: DeserializeOwned>(key: u128, file: &Utf8Path) -> Option<T> {
    let entry: Entry = serde_json::from_slice(&files::read(file).ok()?).ok()?;
    (seal(key, &entry.answer, &entry.witnesses)? == entry.seal)
        .then(|| serde_json::from_str(&entry.answer).ok())?
}

/// A file that changed during the work, or within a tick of its clock before, may not be what was read.
fn was_settled(path: &Utf8Path, start: Duration) -> bool {
    let tick = |time: Duration| Duration::from_millis(if time.subsec_nanos() == 0 { 2000 } else { 20 });
    stamp(path).is_some_and(|stamp| stamp.is_none_or(|stamp| stamp.changed + tick(stamp.changed) < start))
}

fn store(key: u128, file: &Utf8Path, answer: &impl Serialize, witnesses: Vec<Utf8PathBuf>) -> Option<()> {
    static PRUNE: Once = Once::new();
    let (answer, folder) = (serde_json::to_string(answer).ok()?, file.parent()?);
    let entry = Entry { seal: seal(key, &answer, &witnesses)?, answer, witnesses };
    files::make_folder(folder).ok()?;
    let mut is_first = false;
    PRUNE.call_once(|| is_first = true);
    if is_first {
        prune(folder);
    }
    // Writing to a FIFO or through a link would not replace it.
    let _ = files::remove(file);
    files::write(file, &serde_json::to_vec(&entry).ok()?).ok()
}

/// Past the limit, keeps the newest entries that fill half of it.
fn prune(folder: &Utf8Path) {
    let paths = files::names(folder).into_iter().flatten().map(|name| folder.join(name));
    let entries = paths.filter_map(|path| Some((files::stamp(&path).ok()??, path)));
    let entries = entries.sorted_by_key(|(stamp, _)| std::cmp::Reverse(stamp.changed)).collect_vec();
    let size = |stamp: &Stamp| stamp.bytes.next_multiple_of(BLOCK_BYTES);
    if entries.iter().map(|(stamp, _)| size(stamp)).sum::<u64>() <= MAX_BYTES {
        return;
    }
    let mut total = 0;
    for (stamp, path) in &entries {
        total += size(stamp);
        if total > MAX_BYTES / 2 {
            let _ = files::remove(path);
        }
    }
}
