//! Paths as text, without asking any machine.

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

pub const SLASHES: [char; 2] = ['/', '\\'];
/// The extensions that make a file executable on Windows.
pub const PROGRAM_ENDINGS: [&str; 4] = [".exe", ".com", ".bat", ".cmd"];

pub fn has_program_ending(name: &str) -> bool {
    PROGRAM_ENDINGS.iter().any(|ending| name.to_lowercase().ends_with(ending))
}

/// `cl` for `C:\VC\CL.EXE`.
pub fn program_name(path: &str) -> String {
    let name = path.rsplit(SLASHES).next().unwrap_or_default().to_lowercase();
    name.trim_end_matches(".exe").into()
}

/// Uses `/` on Windows too, so that a snapshot reads the same on every system.
pub fn with_slashes(path: Utf8PathBuf) -> Utf8PathBuf {
    if cfg!(windows) { path.as_str().replace('\\', "/").into() } else { path }
}

/// Removes `.` and `..` without following links, as CMake does.
pub fn tidy(path: &Utf8Path) -> Utf8PathBuf {
    let mut tidy = Utf8PathBuf::new();
    for part in path.components() {
        match part.as_str() {
            "." => {}
            ".." if tidy.file_name().is_some() => drop(tidy.pop()),
            name => tidy.push(name),
        }
    }
    with_slashes(tidy)
}

/// Expands `$ORIGIN` in an entry of a binary's RPATH or RUNPATH.
pub fn with_origin(entry: &str, binary: &Utf8Path) -> Utf8PathBuf {
    let origin = binary.parent().map_or("", Utf8Path::as_str);
    entry.replace("${ORIGIN}", origin).replace("$ORIGIN", origin).into()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kind: EntryKind,
    /// The path with every link followed.
    pub real: Utf8PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EntryKind {
    Folder,
    File,
    Program,
    Special,
}

impl EntryKind {
    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Program)
    }
}
