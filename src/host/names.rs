//! Converts OS strings to text and back. A byte that is not UTF-8 becomes a private-use character.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::stray_byte;

pub fn text(name: &OsStr) -> String {
    bytes_as_text(name.as_encoded_bytes())
}

pub fn bytes_as_text(bytes: &[u8]) -> String {
    let chunks = bytes.utf8_chunks();
    let hide = |byte: &u8| stray_byte::hide(*byte);
    chunks.map(|one| one.valid().to_owned() + &String::from_iter(one.invalid().iter().map(hide))).collect()
}

pub fn native(text: &str) -> OsString {
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(stray_byte::restore(text));
    #[cfg(not(unix))]
    text.into()
}

pub fn native_path(path: &Utf8Path) -> PathBuf {
    native(path.as_str()).into()
}

pub fn path(path: &Path) -> Utf8PathBuf {
    // The real path of a mapped drive starts with this prefix, which `dunce` leaves.
    let text = text(dunce::simplified(path).as_os_str()).replacen(r"\\?\UNC\", r"\\", 1);
    crate::base::with_slashes(text.into())
}

/// `program` with its folder's 8.3 name, if that has a space. CMake does this, and some MinGWs need it.
#[cfg(windows)]
#[allow(unsafe_code)]
pub fn without_spaces(program: &str) -> Option<String> {
    use windows_sys::Win32::Storage::FileSystem::GetShortPathNameW;
    let path = Utf8Path::new(program);
    let folder = path.parent().filter(|folder| folder.as_str().contains(' '))?;
    let long = Vec::from_iter(folder.as_str().replace('/', "\\").encode_utf16().chain([0]));
    let mut short = [0; 1024];
    // SAFETY: `long` ends in a zero, and `short` is as long as the length that is passed.
    let length = unsafe { GetShortPathNameW(long.as_ptr(), short.as_mut_ptr(), short.len() as u32) };
    let short = String::from_utf16(short.get(..length as usize).filter(|short| !short.is_empty())?).ok()?;
    Some(Utf8Path::new(&short).join(path.file_name()?).into())
}
