//! Searching `PATH` with the `which` crate, on a file system that the caller supplies: a snapshot's,
//! or this machine's under the watchdog.

use std::cell::RefCell;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use which::WhichConfig;
use which::sys::{Sys, SysMetadata};

use super::{Os, PROGRAM_ENDINGS, has_program_ending};

/// The first `folder/name` that `is_program` accepts, with an ending such as `.exe` if `os` needs one.
/// With no folders, `name` is a path. The first error ends the search.
pub fn which<E>(
    name: &str,
    folders: &[impl AsRef<str>],
    os: Os,
    is_program: impl Fn(&Utf8Path) -> Result<bool, E>,
) -> Result<Option<Utf8PathBuf>, E> {
    let error = RefCell::new(None);
    let stops_at = |path: &Utf8Path| is_program(path).map_err(|why| error.replace(Some(why))).unwrap_or(true);
    let folders = folders.iter().map(|folder| folder.as_ref().into()).collect();
    // The crate splits paths as the system that it was built for does, and every system takes `/`.
    let name = if os == Os::Windows { name.replace('\\', "/") } else { name.into() };
    let search = WhichConfig::new_with_sys(Search { folders, os, stops_at: &stops_at });
    let found = search.binary_name(name.into()).first_result().ok().and_then(|path| path.try_into().ok());
    error.into_inner().map_or(Ok(found), Err)
}

struct Search<'a> {
    folders: Vec<PathBuf>,
    os: Os,
    stops_at: &'a dyn Fn(&Utf8Path) -> bool,
}

struct IsProgram(bool);

impl SysMetadata for IsProgram {
    fn is_symlink(&self) -> bool {
        false
    }
    fn is_file(&self) -> bool {
        self.0
    }
}

impl Sys for Search<'_> {
    type ReadDirEntry = std::fs::DirEntry;
    type Metadata = IsProgram;

    fn is_windows(&self) -> bool {
        self.os == Os::Windows
    }
    /// Never a real folder, so that relative paths reach the caller as they are.
    fn current_dir(&self) -> io::Result<PathBuf> {
        self.folders.is_empty().then(PathBuf::new).ok_or(ErrorKind::Unsupported.into())
    }
    fn home_dir(&self) -> Option<PathBuf> {
        None
    }
    fn env_path(&self) -> Option<OsString> {
        Some(OsString::new())
    }
    fn env_split_paths(&self, _: &OsStr) -> Vec<PathBuf> {
        self.folders.clone()
    }
    fn env_path_ext(&self) -> Option<OsString> {
        Some(PROGRAM_ENDINGS.join(";").into())
    }
    fn metadata(&self, path: &Path) -> io::Result<IsProgram> {
        // The crate also tries the bare name on Windows, which snapshots have no answer for.
        let may_run = |path: &&Utf8Path| !self.is_windows() || has_program_ending(path.as_str());
        Ok(IsProgram(Utf8Path::from_path(path).filter(may_run).is_some_and(self.stops_at)))
    }
    fn symlink_metadata(&self, path: &Path) -> io::Result<IsProgram> {
        self.metadata(path)
    }
    /// Only used to correct the case of a name, which is not wanted.
    fn read_dir(&self, _: &Path) -> io::Result<Box<dyn Iterator<Item = io::Result<Self::ReadDirEntry>>>> {
        Err(ErrorKind::Unsupported.into())
    }
    fn is_valid_executable(&self, _: &Path) -> io::Result<bool> {
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The paths that are looked at, in order, when none is a program.
    fn tried(name: &str, folders: &[&str], os: Os) -> Vec<String> {
        let paths = RefCell::new(Vec::new());
        let note = |path: &Utf8Path| {
            paths.borrow_mut().push(path.as_str().replace('\\', "/"));
            Ok::<_, ()>(false)
        };
        assert_eq!(which(name, folders, os, note), Ok(None));
        paths.into_inner()
    }

    #[test]
    fn the_machine_decides_the_endings_whatever_system_this_runs_on() {
        assert_eq!(tried("cc", &["/a", "b", "~/c"], Os::Linux), ["/a/cc", "b/cc", "~/c/cc"]);
        assert_eq!(tried("cl", &[r"C:\a"], Os::Windows), PROGRAM_ENDINGS.map(|end| format!("C:/a/cl{end}")));
        assert_eq!(tried("CL.EXE", &["C:/a", r"\\host\b"], Os::Windows), ["C:/a/CL.EXE", "//host/b/CL.EXE"]);
        assert_eq!(tried("python3.12", &["C:/a"], Os::Windows)[0], "C:/a/python3.12.exe");
    }

    #[test]
    fn with_no_folders_the_name_is_a_path() {
        assert_eq!(tried("/usr/bin/cc", &[], Os::Linux), ["/usr/bin/cc"]);
        assert_eq!(tried("../bin/cc", &[], Os::Linux), ["../bin/cc"]);
        assert_eq!(tried(r"C:\VC\cl.exe", &[], Os::Windows), ["C:/VC/cl.exe"]);
    }

    #[test]
    fn the_first_program_or_error_ends_the_search() {
        let look = |path: &Utf8Path| {
            if path.starts_with("/stalled") { Err(()) } else { Ok(!path.starts_with("/a")) }
        };
        assert_eq!(which("cc", &["/a", "/b", "/stalled"], Os::Linux, look), Ok(Some("/b/cc".into())));
        assert_eq!(which("cc", &["/a", "/stalled", "/b"], Os::Linux, look), Err(()));
    }
}
