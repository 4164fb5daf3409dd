//! The cores, memory and file handles that a build started from this process may use.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::Resources;
use crate::host::{self, files};

pub fn these_resources() -> Resources {
    let read = |path: &Utf8Path| String::from_utf8(files::read(path).ok()?).ok();
    let groups = read("/proc/self/cgroup".into()).unwrap_or_default();
    let limits = limit_files(&groups).into_iter().filter_map(|file| read(&file)?.trim().parse().ok());
    let (memory_bytes, open_files) = (limits.fold(host::memory(), u64::min), host::open_file_limit());
    Resources { cores: host::cores(), memory_bytes, open_files, is_root: host::is_root() }
}

/// The memory limit files of the process's cgroups and of their ancestors, where Slurm and systemd set
/// their limits. A container sees its own cgroup as the root.
fn limit_files(groups: &str) -> Vec<Utf8PathBuf> {
    let mut files = Vec::new();
    for line in groups.lines() {
        let (mount, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("/sys/fs/cgroup", "memory.max", group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes", group)
            }
            _ => continue,
        };
        let above = Utf8Path::new(group.trim_start_matches('/')).ancestors();
        files.extend(above.map(|group| Utf8Path::new(mount).join(group).join(file)));
    }
    files
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_group_above_the_process_counts() {
        assert_eq!(
            super::limit_files("5:cpu:/a\n4:memory:/\n0::/slurm/job\n"),
            [
                "/sys/fs/cgroup/memory/memory.limit_in_bytes",
                "/sys/fs/cgroup/slurm/job/memory.max",
                "/sys/fs/cgroup/slurm/memory.max",
                "/sys/fs/cgroup/memory.max",
            ]
        );
    }
}
