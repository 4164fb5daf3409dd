//! The only code that touches the outside world.
#![allow(clippy::disallowed_methods)]

pub mod cpuid;
pub mod files;
pub mod process;

pub fn variable(name: &str) -> Option<String> {
    std::env::var_os(name).map(|value| value.to_string_lossy().into())
}

pub fn variable_names() -> impl Iterator<Item = String> {
    std::env::vars_os().map(|(name, _)| name.to_string_lossy().into())
}

pub fn current_folder() -> std::io::Result<camino::Utf8PathBuf> {
    std::env::current_dir().map(|folder| files::lossy(&folder))
}

pub fn resources() -> crate::platform::Resources {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let limit = system.cgroup_limits().map(|limits| limits.total_memory).filter(|limit| *limit > 0);
    let cores = std::thread::available_parallelism().map_or(1, |cores| cores.get() as u64);
    crate::platform::Resources { cores, memory_bytes: limit.unwrap_or(u64::MAX).min(system.total_memory()) }
}
