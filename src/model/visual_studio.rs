//! The MSVC that a build finds without a developer prompt, and the CUDA that Visual Studio takes.
//! Source: CMake, Source/cmGlobalVisualStudio10Generator.cxx.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::{
    Candidate, Context, Environment, GeneratorKind, Generators, PathSearch, Project, Settings, Studio,
    Studios, Tools, version_in_name,
};
use crate::base::{Arch, Fix, Known, Os, Overlay, SLASHES, Unknown, Version};
use crate::knowledge::catalog::compilers::{StudioRelease, studio_releases};
use crate::knowledge::profile::Literal;

const TOOLSET: &str = "CMAKE_GENERATOR_TOOLSET";

pub struct Msvc {
    pub command: Vec<String>,
    /// What a developer prompt would set.
    pub environment: Overlay,
    pub why: String,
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

pub struct VisualStudio {
    pub(super) cx: Rc<Context>,
    pub(super) project: Rc<Project>,
    pub(super) environment: Rc<Environment>,
    pub(super) paths: Rc<PathSearch>,
    pub(super) tools: Rc<Tools>,
    pub(super) settings: Rc<Settings>,
    pub(super) studios: Rc<Studios>,
    pub(super) generators: Rc<Generators>,
}

impl VisualStudio {
    /// setuptools sets up the newest instance itself, unless `DISTUTILS_USE_SDK` tells it to trust the prompt.
    fn driver_finds_msvc(&self) -> Known<bool> {
        Ok(self.cx.driver.finds_msvc
            && self.cx.machine.os()? == Os::Windows
            && self.environment.get("DISTUTILS_USE_SDK")?.is_none())
    }

    /// Whether Visual Studio chooses the compiler, so that `CC` and `CXX` are not read.
    pub fn generates(&self) -> Known<bool> {
        Ok(self.cx.machine.os()? == Os::Windows
            && self.project.uses_cmake()
            && matches!(self.generators.chosen()?.kind(), GeneratorKind::VisualStudio(_)))
    }

    /// The instance that the generator or the driver takes.
    pub fn instance(&self) -> Known<Option<Studio>> {
        if !self.generates()? {
            return Ok(if self.driver_finds_msvc()? { self.studios.all()?.into_iter().next() } else { None });
        }
        let kind = self.generators.chosen()?.kind();
        let mut fitting = self.studios.all()?;
        fitting.retain(|studio| kind == GeneratorKind::VisualStudio(Some(studio.major)));
        let folder = |path: &str| path.to_lowercase().replace('\\', "/") + "/";
        let is_in = |studio: &Studio, path: &str| folder(path).starts_with(&folder(studio.root.as_str()));
        if let Some(instance) = self.settings.filled("CMAKE_GENERATOR_INSTANCE")? {
            fitting.retain(|studio| is_in(studio, instance.value.split(',').next().unwrap_or_default()));
        }
        for studio in &fitting {
            let prompt = self.environment.get(&format!("VS{}0COMNTOOLS", studio.major))?;
            if prompt.is_some_and(|tools| is_in(studio, &tools.value)) {
                return Ok(Some(studio.clone()));
            }
        }
        Ok(fitting.into_iter().next())
    }

    fn generating_instance(&self) -> Known<Option<Studio>> {
        if self.generates()? { self.instance() } else { Ok(None) }
    }

    /// The environment of every compiler.
    pub fn compiler_environment(&self) -> Known<Overlay> {
        Ok(self.msvc()?.map_or_else(|| self.environment.for_tools(), |msvc| msvc.environment))
    }

    /// The items of `-T`.
    fn toolset_items(&self) -> Known<Vec<String>> {
        let setting = if self.generates()? { self.settings.requested_or(TOOLSET, TOOLSET)? } else { None };
        let items = setting.iter().flat_map(|setting| setting.value.split(','));
        Ok(items.filter(|item| !item.is_empty()).map(Into::into).collect())
    }

    fn toolset_value(&self, key: &str) -> Known<Option<String>> {
        let items = self.toolset_items()?;
        Ok(items.iter().find_map(|item| Some(item.strip_prefix(key)?.strip_prefix('=')?.into())))
    }

    fn toolset(&self, studio: &Studio) -> Known<Option<Utf8PathBuf>> {
        let (items, mut toolsets) = (self.toolset_items()?, self.studios.toolsets(studio)?);
        let named = studio_releases().iter().find(|release| items.contains(&release.toolset));
        if let Some(version) = self.toolset_value("version")? {
            toolsets.retain(|folder| folder.file_name().is_some_and(|name| name.starts_with(&version)));
        } else if let Some(named) = named.filter(|named| named.major != studio.major) {
            let major = |folder: &Utf8Path| Some(release_of(&version_in_name(folder)?)?.major);
            toolsets.retain(|folder| major(folder) == Some(named.major));
        } else {
            let file = studio.root.join("VC/Auxiliary/Build/Microsoft.VCToolsVersion.default.txt");
            let default = self.cx.machine.matches(&file, r"\A\s*([\d.]+)")?;
            toolsets.sort_by_key(|folder| !default.iter().any(|found| folder.ends_with(&found.groups[0])));
        }
        Ok(toolsets.into_iter().next())
    }

    fn platform(&self) -> Known<Arch> {
        let named = self.settings.filled("CMAKE_GENERATOR_PLATFORM")?.map(|setting| setting.value);
        let python = if self.cx.driver.python { self.tools.python_arch()? } else { None };
        let named = named.map(|name| Arch::named(name.split(',').next().unwrap_or_default()));
        Ok(named.or(python).unwrap_or(self.cx.machine.cpu()?.arch))
    }

    pub fn msvc(&self) -> Known<Option<Msvc>> {
        let Some(studio) = self.instance()? else { return Ok(None) };
        let Some(toolset) = self.toolset(&studio)? else { return Ok(None) };
        let (host, target) = (folder_name(self.cx.machine.cpu()?.arch), folder_name(self.platform()?));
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
            patterns.iter().map(|pattern| self.paths.matching(pattern)).flatten_ok().try_collect()?;
        let Some(program) = programs.into_iter().next() else { return Ok(None) };

        let no_sdk = "no Windows SDK is in its usual folder; install one, or run this in a developer prompt";
        let headers = self.studios.windows_sdk()?.ok_or(Unknown(no_sdk.into()))?;
        let kit = headers.ancestors().nth(2).unwrap_or(&headers);
        let version = headers.file_name().unwrap_or_default();
        let mut include = vec![format!("{toolset}/include")];
        include.extend(["ucrt", "um", "shared"].map(|part| format!("{headers}/{part}")));
        let mut lib = vec![format!("{toolset}/lib/{target}")];
        lib.extend(["ucrt", "um"].map(|part| format!("{kit}/Lib/{version}/{part}/{target}")));
        let tools = [target, host].map(|arch| format!("{toolset}/bin/Host{host}/{arch}"));
        let mut environment = self.environment.for_tools();
        for (name, folders) in [("PATH", tools.to_vec()), ("INCLUDE", include), ("LIB", lib)] {
            let folders = folders.into_iter().map(|folder| folder.replace('/', "\\"));
            let folders = folders.chain(self.environment.path_list(name)?);
            environment.insert(name.into(), Some(folders.unique().join(";")));
        }
        let why = match self.generates()? {
            true => format!("from the generator {}", self.generators.chosen()?.name),
            false => format!("which {} finds for itself", self.cx.driver.name),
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

    /// The toolkit that the generator compiles with, whatever `PATH` and `CUDACXX` say.
    pub fn cuda(&self) -> Known<Option<Candidate>> {
        let Some(studio) = self.generating_instance()? else {
            return Ok(None);
        };
        let asked = self.toolset_value("cuda")?;
        if let Some(folder) = asked.as_ref().filter(|value| value.contains(SLASHES)) {
            return Ok(Some(Candidate::via("-T cuda", folder)));
        }
        let Some(version) = self.cuda_release(&studio)? else { return Ok(None) };
        let variable = format!("CUDA_PATH_V{}", version.to_string().replace('.', "_"));
        let via = format!("{variable}, by Visual Studio's CUDA {version}.props");
        Ok(self.environment.get(&variable)?.map(|setting| Candidate::via(&via, setting.value)))
    }

    pub fn has_cuda(&self, studio: &Studio) -> Known<bool> {
        let by_folder = self.toolset_value("cuda")?.is_some_and(|value| value.contains(SLASHES));
        Ok(by_folder || self.cuda_release(studio)?.is_some())
    }

    /// The release that `-T cuda` names, or else the newest, if the instance has its MSBuild files.
    fn cuda_release(&self, studio: &Studio) -> Known<Option<Version>> {
        let asked = self.toolset_value("cuda")?.and_then(|value| Version::leading(&value));
        let mut releases = self.studios.integrated_cuda(studio)?.into_iter();
        Ok(releases.find(|version| asked.iter().all(|asked| asked == version)))
    }

    /// `-T` with one item set or replaced.
    fn toolset_fix(&self, name: Option<String>, key: &str, value: &str, text: String) -> Known<Fix> {
        let mut others = self.toolset_items()?;
        others.retain(|item| !item.starts_with(&format!("{key}=")) && (name.is_none() || item.contains('=')));
        let value = Literal::Text(name.into_iter().chain(others).chain([format!("{key}={value}")]).join(","));
        Ok(Fix::new(text, vec![self.settings.change(TOOLSET, &value)?]))
    }

    /// A fix for each toolset of the generator's instance.
    pub fn toolset_fixes(&self) -> Known<Vec<Fix>> {
        let Some(studio) = self.generating_instance()? else {
            return Ok(Vec::new());
        };
        let toolsets = self.studios.toolsets(&studio)?;
        let versions = toolsets.iter().filter_map(|folder| Some(version_in_name(folder)?.truncated(2)));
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
    pub fn cuda_toolset_fix(&self, root: &Utf8Path) -> Known<Option<Fix>> {
        let has_files =
            self.generates()? && self.cx.machine.exists(&root.join("extras/visual_studio_integration"))?;
        let text = "use the toolkit's own MSBuild files";
        has_files.then(|| self.toolset_fix(None, "cuda", root.as_str(), text.into())).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_toolset_belongs_to_the_release_that_introduced_it() {
        let major = |toolset: &str| release_of(&toolset.parse().unwrap()).unwrap().major;
        assert_eq!((major("14.29"), major("14.38")), (16, 17));
    }
}
