//! The MSVC that a build finds without a developer prompt, and the CUDA that Visual Studio takes.
//! Sources: CMake, Source/cmVSSetupHelper.cxx and Source/cmGlobalVisualStudio10Generator.cxx.

use std::cmp::Reverse;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::generator::Kind;
use super::paths::Hit;
use super::{Build, Reading};
use crate::base::error::{Known, Unknown};
use crate::base::finding::{Cost, Evidence, Fix};
use crate::base::paths::SLASHES;
use crate::base::platform::{Arch, Os};
use crate::base::setting::Overlay;
use crate::base::version::Version;
use crate::knowledge::catalog::compilers::{StudioRelease, studio_releases};
use crate::knowledge::profile::Literal;
use crate::knowledge::profile::condition::fact::StudioFact;

const TOOLSET: &str = "CMAKE_GENERATOR_TOOLSET";

/// An instance that has the C++ tools.
#[derive(Clone)]
pub struct Studio {
    pub root: Utf8PathBuf,
    pub major: u64,
}

pub struct Msvc {
    pub command: Vec<String>,
    /// What a developer prompt would set.
    pub environment: Overlay,
    pub why: String,
}

fn version_of(folder: &Utf8Path) -> Option<Version> {
    Version::leading(folder.file_name()?.trim_start_matches(|c: char| !c.is_ascii_digit()))
}

fn release_of(toolset: &Version) -> Option<&'static StudioRelease> {
    studio_releases().iter().find(|release| release.msvc <= *toolset)
}

fn folder_name(arch: Arch) -> &'static str {
    match arch {
        Arch::X86 => "x86",
        Arch::Aarch64 => "arm64",
        Arch::X86_64 | Arch::Other => "x64",
    }
}

impl Build<'_> {
    /// The newest first.
    pub(super) fn studios(&self) -> Known<Vec<Studio>> {
        if self.machine.os()? != Os::Windows {
            return Ok(Vec::new());
        }
        let listed = self.machine.visual_studios()?.into_iter();
        let listed = listed.sorted_by_key(|instance| Reverse(instance.installation_version.clone()));
        let mut found = Vec::new();
        for instance in listed {
            let major = instance.installation_version.major();
            found.extend(
                self.matching(&instance.installation_path)?.into_iter().map(|root| Studio { root, major }),
            );
        }
        for Hit { path: root, .. } in self.place("visual-studios")? {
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
    fn toolsets(&self, studio: &Studio) -> Known<Vec<Utf8PathBuf>> {
        self.matching(&format!("{}/VC/Tools/MSVC/*", studio.root))
    }

    /// setuptools sets up the newest one for itself, unless it is told to trust the prompt.
    fn driver_finds_msvc(&self) -> Known<bool> {
        Ok(self.driver.finds_msvc
            && self.machine.os()? == Os::Windows
            && self.environment("DISTUTILS_USE_SDK")?.is_none())
    }

    /// Whether Visual Studio chooses the compiler, so that `CC` and `CXX` are not read.
    pub(super) fn studio_generates(&self) -> Known<bool> {
        Ok(self.machine.os()? == Os::Windows
            && self.uses_cmake()
            && matches!(self.generator()?.kind(), Kind::VisualStudio(_)))
    }

    /// The one that the generator or the driver takes.
    pub(super) fn studio(&self) -> Known<Option<Studio>> {
        if !self.studio_generates()? {
            return Ok(if self.driver_finds_msvc()? { self.studios()?.into_iter().next() } else { None });
        }
        let kind = self.generator()?.kind();
        let mut fitting = self
            .studios()?
            .into_iter()
            .filter(|studio| kind == Kind::VisualStudio(Some(studio.major)))
            .collect_vec();
        let is_in = |studio: &Studio, path: &str| {
            format!("{}/", path.to_lowercase().replace('\\', "/"))
                .starts_with(&format!("{}/", studio.root.as_str().to_lowercase()))
        };
        if let Some(instance) = self.requested_or("CMAKE_GENERATOR_INSTANCE", "CMAKE_GENERATOR_INSTANCE")?
            && !instance.value.is_empty()
        {
            fitting.retain(|studio| is_in(studio, instance.value.split(',').next().unwrap_or_default()));
        }
        for studio in &fitting {
            if self
                .environment(&format!("VS{}0COMNTOOLS", studio.major))?
                .is_some_and(|tools| is_in(studio, &tools.value))
            {
                return Ok(Some(studio.clone()));
            }
        }
        Ok(fitting.into_iter().next())
    }

    fn generating_studio(&self) -> Known<Option<Studio>> {
        if self.studio_generates()? { self.studio() } else { Ok(None) }
    }

    /// The environment of every compiler.
    pub(super) fn compiler_environment(&self) -> Known<Overlay> {
        Ok(self.msvc()?.map_or_else(|| self.tool_environment(), |msvc| msvc.environment))
    }

    /// The items of `-T`.
    fn toolset_items(&self) -> Known<Vec<String>> {
        let setting = if self.studio_generates()? { self.requested_or(TOOLSET, TOOLSET)? } else { None };
        Ok(setting
            .iter()
            .flat_map(|setting| setting.value.split(','))
            .filter(|item| !item.is_empty())
            .map(Into::into)
            .collect())
    }

    fn toolset_value(&self, key: &str) -> Known<Option<String>> {
        Ok(self
            .toolset_items()?
            .iter()
            .find_map(|item| Some(item.strip_prefix(key)?.strip_prefix('=')?.into())))
    }

    fn toolset(&self, studio: &Studio) -> Known<Option<Utf8PathBuf>> {
        let (items, mut toolsets) = (self.toolset_items()?, self.toolsets(studio)?);
        let named = studio_releases().iter().find(|release| items.contains(&release.toolset));
        if let Some(version) = self.toolset_value("version")? {
            toolsets.retain(|folder| folder.file_name().is_some_and(|name| name.starts_with(&version)));
        } else if let Some(named) = named.filter(|named| named.major != studio.major) {
            toolsets.retain(|folder| {
                version_of(folder).as_ref().and_then(release_of).is_some_and(|own| own.major == named.major)
            });
        } else {
            let file = studio.root.join("VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt");
            let default = self.machine.matches(&file, r"\A\s*([\d.]+)")?;
            toolsets.sort_by_key(|folder| !default.iter().any(|found| folder.ends_with(&found.groups[0])));
        }
        Ok(toolsets.into_iter().next())
    }

    fn platform(&self) -> Known<Arch> {
        let named = self.requested_or("CMAKE_GENERATOR_PLATFORM", "CMAKE_GENERATOR_PLATFORM")?;
        let named = named.map(|setting| setting.value).filter(|value| !value.is_empty());
        let python = if self.driver.python { self.python_arch()? } else { None };
        Ok(named
            .map(|name| Arch::named(name.split(',').next().unwrap_or_default()))
            .or(python)
            .unwrap_or(self.machine.cpu()?.arch))
    }

    /// The SDK's `Include/VERSION`. The search serves a developer prompt and snapshots of 0.1.0.
    fn windows_sdk(&self) -> Known<Option<Utf8PathBuf>> {
        match self.machine.visual_studios()?.into_iter().find_map(|instance| instance.windows_sdk) {
            Some(registered) => Ok(Some(registered)),
            None => Ok(self.place("windows-sdks")?.into_iter().next().map(|hit| hit.path)),
        }
    }

    pub(super) fn msvc(&self) -> Known<Option<Msvc>> {
        let Some(studio) = self.studio()? else { return Ok(None) };
        let Some(toolset) = self.toolset(&studio)? else { return Ok(None) };
        let (host, target) = (folder_name(self.machine.cpu()?.arch), folder_name(self.platform()?));
        let patterns = match self.toolset_items()?.into_iter().find(|item| !item.contains('=')) {
            Some(name) if name.eq_ignore_ascii_case("ClangCL") => {
                [host, "."].map(|folder| format!("{}/VC/Tools/Llvm/{folder}/bin/clang-cl.exe", studio.root))
            }
            Some(name) if !name.starts_with("v1") => {
                return Err(Unknown(format!("the toolset {name} is not known")));
            }
            _ => [host, "*"].map(|host| format!("{toolset}/bin/Host{host}/{target}/cl.exe")),
        };
        let programs: Vec<_> =
            patterns.iter().map(|pattern| self.matching(pattern)).flatten_ok().try_collect()?;
        let Some(program) = programs.into_iter().next() else { return Ok(None) };

        let (mut include, mut lib) =
            (vec![format!("{toolset}/include")], vec![format!("{toolset}/lib/{target}")]);
        match &self.windows_sdk()? {
            Some(headers) => {
                let (kit, version) =
                    (headers.ancestors().nth(2).unwrap_or(headers), headers.file_name().unwrap_or_default());
                include.extend(["ucrt", "um", "shared"].map(|part| format!("{headers}/{part}")));
                lib.extend(["ucrt", "um"].map(|part| format!("{kit}/Lib/{version}/{part}/{target}")));
            }
            None => {
                return Err(Unknown(
                    "no Windows SDK is in its usual folder; install one, or run this in a developer prompt"
                        .into(),
                ));
            }
        }
        let tools = [target, host].map(|arch| format!("{toolset}/bin/Host{host}/{arch}"));
        let mut environment = self.tool_environment();
        for (name, folders) in [("PATH", tools.to_vec()), ("INCLUDE", include), ("LIB", lib)] {
            let folders =
                folders.into_iter().map(|folder| folder.replace('/', "\\")).chain(self.path_list(name)?);
            environment.insert(name.into(), Some(folders.unique().join(";")));
        }
        let why = match self.studio_generates()? {
            true => format!("from the generator {}", self.generator()?.name),
            false => format!("which {} finds for itself", self.driver_name),
        };
        // One clang-cl serves every platform.
        let triple = match self.platform()? {
            Arch::X86 => "i686",
            arch => arch.name(),
        };
        let flag = (program.ends_with("clang-cl.exe") && host != target)
            .then(|| format!("--target={triple}-pc-windows-msvc"));
        Ok(Some(Msvc { command: [program.into()].into_iter().chain(flag).collect(), environment, why }))
    }

    /// The releases of CUDA whose MSBuild files the instance has, the newest first.
    fn integrated_cuda(&self, studio: &Studio) -> Known<Vec<Version>> {
        let files = self
            .matching(&format!("{}/MSBuild/Microsoft/VC/*/BuildCustomizations/CUDA *.props", studio.root))?;
        Ok(files.iter().filter_map(|file| version_of(file)).sorted().rev().dedup().collect())
    }

    /// The toolkit that the generator compiles with, whatever `PATH` and `CUDACXX` say.
    pub(super) fn studio_cuda(&self) -> Known<Option<Hit>> {
        let Some(studio) = self.generating_studio()? else {
            return Ok(None);
        };
        let asked = self.toolset_value("cuda")?;
        if let Some(folder) = asked.as_ref().filter(|value| value.contains(SLASHES)) {
            return Ok(Some(Hit { path: folder.into(), via: Some("-T cuda".into()) }));
        }
        let Some(version) = self.asked_integration(&studio)? else { return Ok(None) };
        let variable = format!("CUDA_PATH_V{}", version.to_string().replace('.', "_"));
        let folder = self.environment(&variable)?.map(|setting| setting.value.into());
        Ok(folder.map(|path| Hit {
            path,
            via: Some(format!("{variable}, by Visual Studio's CUDA {version}.props")),
        }))
    }

    fn asked_integration(&self, studio: &Studio) -> Known<Option<Version>> {
        let asked = self.toolset_value("cuda")?.and_then(|value| Version::leading(&value));
        Ok(self
            .integrated_cuda(studio)?
            .into_iter()
            .find(|version| asked.iter().all(|asked| asked == version)))
    }

    /// `-T` with one item set or replaced.
    fn toolset_fix(&self, name: Option<String>, key: &str, value: &str, text: String) -> Known<Fix> {
        let others = self
            .toolset_items()?
            .into_iter()
            .filter(|item| !item.starts_with(&format!("{key}=")) && (name.is_none() || item.contains('=')))
            .collect_vec();
        let value = Literal::Text(name.into_iter().chain(others).chain([format!("{key}={value}")]).join(","));
        Ok(Fix { text, changes: vec![self.change(TOOLSET, &value)?], cost: Cost::Nothing })
    }

    /// Each other toolset of the generator's instance.
    pub(super) fn toolset_fixes(&self) -> Known<Vec<Fix>> {
        let Some(studio) = self.generating_studio()? else {
            return Ok(Vec::new());
        };
        let versions =
            self.toolsets(&studio)?.into_iter().filter_map(|folder| Some(version_of(&folder)?.truncated(2)));
        let fix = |version: Version| {
            // CMake takes a version only with the name of its own toolset.
            let owner = release_of(&version).filter(|release| release.major != studio.major);
            let (name, text) =
                (owner.map(|release| release.toolset.clone()), format!("use the toolset {version}"));
            self.toolset_fix(name, "version", &version.to_string(), text)
        };
        versions.dedup().map(fix).collect()
    }

    /// Steers the generator to the toolkit in `root`.
    pub(super) fn cuda_toolset_fix(&self, root: &Utf8Path) -> Known<Option<Fix>> {
        let has_files = self.studio_generates()?
            && self.machine.exists(&root.join("extras/visual_studio_integration"))?;
        has_files
            .then(|| {
                self.toolset_fix(None, "cuda", root.as_str(), "use the toolkit's own MSBuild files".into())
            })
            .transpose()
    }

    pub(super) fn studio_fact(&self, fact: StudioFact) -> Known<Reading> {
        let shown =
            |studio: &Studio| Evidence::new(format!("Visual Studio {}", studio.major), studio.root.as_str());
        Ok(match fact {
            StudioFact::Installed => {
                let studios = self.studios()?;
                Reading::new(!studios.is_empty()).because(studios.iter().map(shown))
            }
            StudioFact::Generates => Reading::new(self.studio_generates()?),
            StudioFact::Found => {
                Reading::new(self.msvc()?.is_some()).because(self.studios()?.iter().map(shown))
            }
            StudioFact::HasCuda => {
                let Some(studio) = self.studio()? else { return Ok(Reading::new(false)) };
                let by_folder = self.toolset_value("cuda")?.is_some_and(|value| value.contains(SLASHES));
                Reading::new(by_folder || self.asked_integration(&studio)?.is_some())
                    .because([shown(&studio)])
            }
        })
    }
}
