//! The only code that touches the outside world.
#![allow(clippy::disallowed_methods)]

pub mod cpuid;
pub mod files;
pub mod process;

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into())
}

pub fn current_folder() -> std::io::Result<camino::Utf8PathBuf> {
    std::env::current_dir().map(|folder| files::lossy(&folder))
}
