//! Ends the processes that have left their process group, as a daemon does.

use rustix::process::{self, Pid, Signal, WaitOptions};

/// From now on a descendant whose parent ends becomes a child of this process.
pub fn adopt() {
    let _ = process::set_child_subreaper(Some(process::getpid()));
}

fn children() -> Vec<Pid> {
    let own = std::process::id().to_string();
    let child = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = std::fs::read(entry.path().join("stat")).ok()?;
        // The name in brackets may hold anything. The state and the parent follow it.
        (String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(1)? == own).then_some(pid)
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(child).collect()
}

pub fn kill_all() {
    // Each round orphans the next generation. A process that is stuck on a stalled mount never ends.
    for _ in 0..200 {
        let children = children();
        if children.is_empty() {
            return;
        }
        children.iter().for_each(|child| _ = process::kill_process(*child, Signal::KILL));
        std::thread::sleep(std::time::Duration::from_millis(5));
        children.iter().for_each(|child| _ = process::waitpid(Some(*child), WaitOptions::NOHANG));
    }
}
