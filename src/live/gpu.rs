//! The GPUs of this machine and NVIDIA's driver.

use std::io::ErrorKind;

use camino::Utf8Path;
use itertools::Itertools;

use crate::base::{Gpu, Gpus, Known, Overlay, Unknown, Version};
use crate::host::{files, process};
use crate::machine::complaint;

const AMD_NODES: &str = "/sys/class/kfd/kfd/topology/nodes";
/// Under WSL only this copy works, and it is not always in `PATH`.
const WSL_PROGRAM: &str = "/usr/lib/wsl/lib/nvidia-smi";

/// How nvidia-smi says that there is no device, or no driver.
const ABSENT: [&str; 3] =
    ["No devices were found", "couldn't communicate with the NVIDIA driver", "couldn't find libnvidia-ml"];

pub fn these_gpus() -> Known<Gpus> {
    let mut gpus = nvidia()?;
    for node in files::names(AMD_NODES.into()).into_iter().flatten().sorted() {
        let properties = files::read(&Utf8Path::new(AMD_NODES).join(node).join("properties"));
        gpus.devices.extend(amd_node(&String::from_utf8_lossy(&properties.unwrap_or_default())));
    }
    Ok(gpus)
}

/// Only nvidia-smi knows the compute capability, and under WSL there is nothing in /proc.
fn nvidia() -> Known<Gpus> {
    let program = if files::exists(WSL_PROGRAM.into()) { WSL_PROGRAM } else { "nvidia-smi" };
    let words = [program, "--query-gpu=compute_cap,driver_version,name", "--format=csv,noheader"];
    let unknown = |cause: &dyn std::fmt::Display| Err(Unknown(format!("nvidia-smi gave no answer: {cause}")));
    let failure = match process::run(&words, ".".into(), &Overlay::new()) {
        Ok(finished) if finished.status.success() => match listed_by_smi(&finished.output) {
            gpus if gpus.devices.is_empty() => return unknown(&"it lists no GPU in a form that is known"),
            gpus => return Ok(gpus),
        },
        Ok(finished) if !ABSENT.iter().any(|text| finished.output.contains(text)) => {
            return unknown(&format!("{}; {}", finished.status, complaint(&finished.output)));
        }
        Ok(finished) => complaint(&finished.output),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) => {
            error.to_string()
        }
        Err(error) => return unknown(&error),
    };
    // A container sees its host's driver in /proc even when it was given no device.
    if files::exists("/dev/nvidiactl".into())
        && files::names("/proc/driver/nvidia/gpus".into()).is_ok_and(|names| !names.is_empty())
    {
        return unknown(&failure);
    }
    Ok(Gpus::default())
}

fn listed_by_smi(output: &str) -> Gpus {
    let mut gpus = Gpus::default();
    let rows = output.lines().filter_map(|line| line.splitn(3, ',').map(str::trim).collect_tuple());
    for (capability, driver, name) in rows {
        if let Some(capability) = Version::leading(capability) {
            let target = format!("sm_{}", capability.to_string().replace('.', ""));
            gpus.devices.push(Gpu { name: name.into(), target });
            gpus.nvidia_driver = Version::leading(driver);
        }
    }
    gpus
}

/// The kernel writes gfx90a as 90010, and 0 for a CPU's node.
fn amd_node(properties: &str) -> Option<Gpu> {
    let value = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    let number = value.trim().parse::<u32>().ok().filter(|number| *number != 0)?;
    let target = format!("gfx{}{:x}{:x}", number / 10_000, number / 100 % 100, number % 100);
    Some(Gpu { name: "AMD GPU".into(), target })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amd_targets_are_partly_hexadecimal() {
        let target =
            |number| amd_node(&format!("simd_count 4\ngfx_target_version {number}\n")).map(|gpu| gpu.target);
        assert_eq!(
            [90010, 110000, 100300, 0].map(target),
            [Some("gfx90a".into()), Some("gfx1100".into()), Some("gfx1030".into()), None]
        );
    }

    #[test]
    fn warnings_among_the_rows_are_skipped() {
        let gpus = listed_by_smi(
            "WARNING: infoROM is corrupted, at gpu, 0\r\n12.0, 570.86.10, NVIDIA RTX, 32GB\r\n",
        );
        assert_eq!(gpus.devices, [Gpu { name: "NVIDIA RTX, 32GB".into(), target: "sm_120".into() }]);
        assert_eq!(gpus.nvidia_driver.unwrap().to_string(), "570.86.10");
    }
}
