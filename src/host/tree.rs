//! Copies and changes the trees of a scratch folder. A large copy may take long, so the watchdog is not used.

use std::fs::{self, File};
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::interrupt;
use super::names::{self, native_path};

pub enum Node {
    Folder,
    File { bytes: u64 },
    Link { target: Utf8PathBuf },
}

/// Sockets and pipes are left out, as is all of a folder that may not be read.
pub fn list(folder: &Utf8Path) -> Vec<(String, Node)> {
    let node = |entry: fs::DirEntry| {
        let node = match entry.file_type().ok()? {
            kind if kind.is_symlink() => {
                Node::Link { target: names::path(&fs::read_link(entry.path()).ok()?) }
            }
            kind if kind.is_dir() => Node::Folder,
            kind if kind.is_file() => Node::File { bytes: entry.metadata().ok()?.len() },
            _ => return None,
        };
        Some((names::text(&entry.file_name()), node))
    };
    fs::read_dir(native_path(folder)).into_iter().flatten().flatten().filter_map(node).collect()
}

/// Without looking at each entry, as `list` does.
pub fn names(folder: &Utf8Path) -> Vec<String> {
    let entries = fs::read_dir(native_path(folder)).into_iter().flatten().flatten();
    entries.map(|entry| names::text(&entry.file_name())).collect()
}

pub fn is_file(path: &Utf8Path) -> bool {
    native_path(path).is_file()
}

pub fn exists(path: &Utf8Path) -> bool {
    native_path(path).exists()
}

pub fn open(path: &Utf8Path) -> io::Result<File> {
    if is_file(path) { File::open(native_path(path)) } else { Err(io::ErrorKind::NotFound.into()) }
}

pub fn read(path: &Utf8Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut open(path)?, &mut bytes).map(|_| bytes)
}

pub fn read_text(path: &Utf8Path) -> io::Result<String> {
    read(path).map(|bytes| names::bytes_as_text(&bytes))
}

/// After Ctrl-C nothing more is made, since the scratch folder may already be gone.
fn refuse_if_interrupted() -> io::Result<()> {
    if interrupt::is_pending() { Err(io::ErrorKind::Interrupted.into()) } else { Ok(()) }
}

pub fn make_folder(path: &Utf8Path) -> io::Result<()> {
    refuse_if_interrupted().and_then(|()| fs::create_dir_all(native_path(path)))
}

/// Replaces a link, and does not write through it.
pub fn write(path: &Utf8Path, text: &str) -> io::Result<()> {
    make_folder(path.parent().unwrap_or(path))?;
    remove_file(path);
    fs::write(native_path(path), crate::base::stray_byte::restore(text))
}

pub fn write_script(path: &Utf8Path, text: &str) -> io::Result<()> {
    write(path, text)?;
    #[cfg(unix)]
    fs::set_permissions(native_path(path), std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    Ok(())
}

pub fn rename(from: &Utf8Path, to: &Utf8Path) {
    let _ = fs::rename(native_path(from), native_path(to));
}

pub fn copy(from: &Utf8Path, to: &Utf8Path) -> io::Result<()> {
    refuse_if_interrupted()?;
    fs::copy(native_path(from), native_path(to))?;
    copy_time(from, to);
    Ok(())
}

/// Build tools compare the times of files. A time that cannot be set only makes them do more.
pub fn copy_time(from: &Utf8Path, to: &Utf8Path) {
    let time = fs::metadata(native_path(from)).and_then(|metadata| metadata.modified());
    let _ = time.and_then(|time| {
        File::options().read(true).write(cfg!(windows)).open(native_path(to))?.set_modified(time)
    });
}

/// Fails on Windows, where an ordinary user may not make links.
pub fn link(target: &Utf8Path, at: &Utf8Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(native_path(target), native_path(at));
    #[cfg(not(unix))]
    Err(io::Error::other(format!("cannot link {at} to {target}")))
}

pub fn remove_file(path: &Utf8Path) {
    let _ = fs::remove_file(native_path(path));
}

/// Also removes folders that a project has made read-only. Links are not followed.
pub fn remove(folder: &Utf8Path) {
    // On a network file system, and on a disk that discards blocks at once, each removal mostly waits.
    const THREADS: usize = 32;
    if let Ok(pool) = rayon::ThreadPoolBuilder::new().num_threads(THREADS).build() {
        pool.install(|| empty(folder));
    }
    let _ = fs::remove_dir_all(native_path(folder));
}

fn empty(folder: &Utf8Path) {
    if !fs::symlink_metadata(native_path(folder)).is_ok_and(|metadata| metadata.is_dir()) {
        return;
    }
    #[cfg(unix)]
    let _ = fs::set_permissions(native_path(folder), std::os::unix::fs::PermissionsExt::from_mode(0o700));
    list(folder).into_par_iter().for_each(|(name, node)| match node {
        Node::Folder => empty(&folder.join(name)),
        _ => remove_file(&folder.join(name)),
    });
    let _ = fs::remove_dir(native_path(folder));
}

pub fn size(folder: &Utf8Path) -> u64 {
    let size_of = |(name, node): (String, Node)| match node {
        Node::Folder => size(&folder.join(name)),
        Node::File { bytes } => bytes,
        Node::Link { .. } => 0,
    };
    list(folder).into_iter().map(size_of).sum()
}
