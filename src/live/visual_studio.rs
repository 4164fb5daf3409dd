//! The instances of Visual Studio on this machine, and the Windows SDK that they build with.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::{Known, Overlay, Unknown, Version};
use crate::host::{self, files, process};
use crate::knowledge::catalog::compilers::studio_releases;
use crate::machine::StudioInstance;

/// The `cc` crate finds only the newest instance, and a generator may name an older one, so `vswhere`
/// is asked too.
pub fn instances() -> Known<Vec<StudioInstance>> {
    let mut instances = listed_by_vswhere()?;
    if let Some((compiler, include)) = host::registered_msvc().map_err(|error| Unknown(error.to_string()))? {
        instances.extend(instance_of(&compiler).filter(|_| instances.is_empty()));
        instances.iter_mut().for_each(|instance| instance.windows_sdk = windows_sdk(&include));
    }
    Ok(instances)
}

/// Empty if there is no `vswhere`, which the installer always puts in the same folder.
fn listed_by_vswhere() -> Known<Vec<StudioInstance>> {
    let folder = Utf8PathBuf::from(host::variable("ProgramFiles(x86)").unwrap_or_default());
    let program = folder.join("Microsoft Visual Studio/Installer/vswhere.exe");
    if !folder.is_absolute() || !files::exists(&program) {
        return Ok(Vec::new());
    }
    let words = [program.as_str(), "-products", "*", "-prerelease", "-format", "json", "-utf8"];
    let failed = |cause: &dyn std::fmt::Display| Unknown(format!("vswhere failed: {cause}"));
    let finished = process::run(&words, &folder, &Overlay::new()).map_err(|error| failed(&error))?;
    serde_json::from_str(&finished.output).map_err(|error| failed(&error))
}

fn instance_of(compiler: &Utf8Path) -> Option<StudioInstance> {
    let (root, toolset) = compiler.as_str().split_once("/VC/Tools/MSVC/")?;
    let toolset = Version::leading(toolset)?;
    let release = studio_releases().iter().find(|release| release.msvc <= toolset)?;
    let installation_version = Version::new(vec![release.major])?;
    Some(StudioInstance { installation_path: root.into(), installation_version, windows_sdk: None })
}

fn windows_sdk(include: &str) -> Option<Utf8PathBuf> {
    let headers = include.split(';').find_map(|folder| folder.strip_suffix(r"\um"))?.replace('\\', "/");
    // The SDK for Windows 8.1 has no folder for each version, and is not supported.
    Version::leading(headers.rsplit('/').next()?).map(|_| headers.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compilers_path_gives_its_instance() {
        let found = instance_of("D:/VS/VC/Tools/MSVC/14.29.30133/bin/HostX64/x64/cl.exe".into()).unwrap();
        assert_eq!((found.installation_path.as_str(), found.installation_version.major()), ("D:/VS", 16));
        assert!(instance_of("C:/Microsoft Visual Studio 14.0/VC/bin/cl.exe".into()).is_none());
    }

    #[test]
    fn include_gives_the_sdk() {
        let include =
            r"D:\VS\include;E:\Kits\include\10.0.26100.0\ucrt;E:\Kits\include\10.0.22621.0\um;F:\1\um";
        assert_eq!(windows_sdk(include).unwrap(), "E:/Kits/include/10.0.22621.0");
        assert_eq!(windows_sdk(r"E:\Kits\8.1\include\um"), None);
        assert_eq!(windows_sdk(""), None);
    }
}
