//! The installed instances of Visual Studio. Source: CMake, Source/cmVSSetupHelper.cxx.

use std::cmp::Reverse;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{Context, Hit, PathSearch};
use crate::base::{Known, Os, Version};
use crate::knowledge::catalog::compilers::studio_releases;
use crate::machine::question::VisualStudios;

/// An instance that has the C++ tools.
#[derive(Clone)]
pub struct Studio {
    pub root: Utf8PathBuf,
    pub major: u64,
}

pub struct Studios {
    pub(super) cx: Rc<Context>,
    pub(super) paths: Rc<PathSearch>,
}

impl Studios {
    /// The newest first.
    pub fn all(&self) -> Known<Vec<Studio>> {
        if self.cx.machine.os()? != Os::Windows {
            return Ok(Vec::new());
        }
        let listed = self.cx.machine.ask(VisualStudios {})?.into_iter();
        let listed = listed.sorted_by_key(|instance| Reverse(instance.installation_version.clone()));
        let mut found = Vec::new();
        for instance in listed {
            let major = instance.installation_version.major();
            let roots = self.paths.matching(&instance.installation_path)?;
            found.extend(roots.into_iter().map(|root| Studio { root, major }));
        }
        for Hit { path: root, .. } in self.paths.place("visual-studios")? {
            let name = root.parent().and_then(Utf8Path::file_name).unwrap_or_default();
            let release =
                studio_releases().iter().find(|known| known.year == name || known.major.to_string() == name);
            found.extend(release.map(|release| Studio { root, major: release.major }));
        }
        let mut studios = Vec::new();
        for studio in found.into_iter().unique_by(|studio| studio.root.as_str().to_lowercase()) {
            studios.extend((!self.toolsets(&studio)?.is_empty()).then_some(studio));
        }
        studios.sort_by_key(|studio| Reverse(studio.major));
        Ok(studios)
    }

    /// The newest first.
    pub fn toolsets(&self, studio: &Studio) -> Known<Vec<Utf8PathBuf>> {
        self.paths.matching(&format!("{}/VC/Tools/MSVC/*", studio.root))
    }

    /// The SDK's `Include/VERSION`. The search serves a developer prompt and snapshots of 0.1.0.
    pub fn windows_sdk(&self) -> Known<Option<Utf8PathBuf>> {
        match self.cx.machine.ask(VisualStudios {})?.into_iter().find_map(|instance| instance.windows_sdk) {
            Some(registered) => Ok(Some(registered)),
            None => Ok(self.paths.place("windows-sdks")?.into_iter().next().map(|hit| hit.path)),
        }
    }

    /// The releases of CUDA whose MSBuild files the instance has, the newest first.
    pub fn integrated_cuda(&self, studio: &Studio) -> Known<Vec<Version>> {
        let pattern = format!("{}/MSBuild/Microsoft/VC/*/BuildCustomizations/CUDA *.props", studio.root);
        let files = self.paths.matching(&pattern)?;
        Ok(files.iter().filter_map(|file| version_in_name(file)).sorted().rev().dedup().collect())
    }
}

/// The version in a name such as `14.38.33130` or `CUDA 12.4.props`.
pub fn version_in_name(folder: &Utf8Path) -> Option<Version> {
    Version::leading(folder.file_name()?.trim_start_matches(|c: char| !c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn toolsets_and_msbuild_files_are_named_for_their_versions() {
        let version = |path: &str| version_in_name(path.into()).unwrap().to_string();
        assert_eq!(version("C:/VS/2022/VC/Tools/MSVC/14.38.33130"), "14.38.33130");
        assert_eq!(version("C:/VS/2022/BuildCustomizations/CUDA 12.4.props"), "12.4");
    }
}
