//! What the reader of CMake files may ask about the build.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::configure::Detected;
use super::{CmakeLists, DriverKind, Override, Settings, Tool, ToolchainFile};
use crate::base::{Arch, Known, Os, Setting, Version};
use crate::knowledge::catalog::modules;
use crate::machine::Vocabulary;
use crate::syntax::cmake::parser::Script;
use crate::syntax::cmake::{
    EvaluationContext, FindKind, FindQuery, OF_TARGET, Value, environment_key, names_result_of,
};

/// Unset until a file or the user sets them.
const UNSET_AT_FIRST: &str = "CMAKE_MODULE_PATH CMAKE_TOOLCHAIN_FILE CMAKE_POLICY_VERSION_MINIMUM CMAKE_C_STANDARD CMAKE_CXX_STANDARD \
    CMAKE_CXX_STANDARD_REQUIRED CMAKE_CUDA_STANDARD CMAKE_OSX_ARCHITECTURES CMAKE_GENERATOR_PLATFORM CMAKE_PREFIX_PATH";

pub struct CmakeContext<'a> {
    pub settings: &'a Settings,
    /// `None` for a toolchain or initial-cache file, which CMake reads before it knows the target.
    pub project: Option<&'a CmakeLists>,
    /// `None` until the compilers and the SDKs are known.
    pub(super) detected: Option<&'a Detected<'a>>,
}

fn or_unknown(setting: Known<Option<Setting>>) -> Option<Value> {
    setting.map_or(Some(Value::unknown()), |setting| setting.map(|setting| setting.value.into()))
}

impl EvaluationContext for CmakeContext<'_> {
    fn cached(&self, name: &str) -> Option<Value> {
        let given =
            if self.project.is_some() { self.settings.requested(name) } else { self.settings.given(name) };
        or_unknown(given).or_else(|| or_unknown(self.settings.cache.get(name)))
    }

    fn built_in(&self, name: &str) -> Option<Option<Value>> {
        if UNSET_AT_FIRST.split(' ').any(|unset| unset == name)
            || self.project.is_none() && name.contains("_FLAGS")
        {
            return Some(None);
        }
        self.platform_variable(name).unwrap_or(Some(Some(Value::unknown())))
    }

    fn environment(&self, name: &str) -> Option<Value> {
        let toolchain = self.project.and_then(|_| self.settings.toolchain_file().ok());
        match toolchain.as_ref().and_then(|file| file.variables.get(&environment_key(name))) {
            Some(Override::Always(setting)) => or_unknown(setting.clone().map(Some)),
            _ => or_unknown(self.settings.environment.get(name)),
        }
    }

    fn script(&self, path: &Utf8Path) -> Option<Script> {
        self.settings.cx.checkout.script(path)
    }

    fn exists(&self, path: &Utf8Path) -> Option<bool> {
        // A path outside the checkout is on the machine that builds, which may be a snapshot.
        let is_ours = self.project.is_none() || path.starts_with(self.settings.project.source());
        let machine = if is_ours { &self.settings.cx.checkout.files } else { &self.settings.cx.machine };
        // An earlier step of the command may fetch it.
        let may_come = is_ours && self.settings.cx.request.command.updates_submodules;
        machine.exists(path).ok().filter(|is_there| path.has_root() && (*is_there || !may_come))
    }

    fn text(&self, path: &Utf8Path) -> Option<String> {
        self.settings.cx.checkout.files.text(path).ok()?.ok()
    }

    fn has_find_module(&self, package: &str) -> bool {
        modules::has(package)
    }

    fn may_be_of_module(&self, name: &str) -> bool {
        modules::may_set(name)
    }

    fn is_judged_by_rules(&self, package: &str) -> bool {
        modules::is_judged_by_rules(package)
    }

    fn steers(&self, name: &str, has_compilers: bool) -> bool {
        modules::steers(name) || !has_compilers && modules::steers_compiler_tests(name)
    }

    fn is_sdk_file(&self, name: &str) -> bool {
        modules::is_sdk_file(name)
    }

    fn has_module(&self, name: &str) -> Option<bool> {
        Some(self.vocabulary()?.modules.iter().any(|own| own == name))
    }

    fn has_command(&self, name: &str) -> Option<bool> {
        Some(self.vocabulary()?.commands.iter().any(|own| own == name))
    }

    fn find_module_queries(&self, package: &str) -> Option<Vec<FindQuery>> {
        // The module does not search for the files that the user names.
        let is_given = self.settings.cx.request.variables.names().any(|name| names_result_of(name, package));
        let is_cached = self.settings.cache.entries().ok()?.keys().any(|name| names_result_of(name, package));
        let signs = modules::signs(package).filter(|_| !is_given && !is_cached)?;
        let mut folders = signs.folders.clone();
        for variable in &signs.variables {
            folders.extend(self.settings.environment.path_list(variable).ok()?);
            folders.extend(self.settings.value(variable).ok()?);
        }
        let kinds = [
            (FindKind::Header, &signs.headers),
            (FindKind::Program, &signs.programs),
            (FindKind::PkgConfig, &signs.pkg_config),
            (FindKind::CompilersHeader, &signs.compilers_headers),
        ];
        let query = |(kind, names)| FindQuery { folders: folders.clone(), ..FindQuery::new(kind, names) };
        Some(kinds.into_iter().filter(|(_, names)| !names.is_empty()).map(query).collect())
    }

    fn can_search(&self) -> bool {
        self.detected.is_some_and(|detected| detected.configure.can_search())
    }

    fn is_missing(&self, query: &FindQuery) -> Option<bool> {
        self.detected?.configure.is_missing(query).ok()?
    }

    fn detected(&self, name: &str) -> Option<Value> {
        self.detected?.configure.detected(name).map(Into::into)
    }

    fn empty_submodules(&self) -> &[Utf8PathBuf] {
        self.detected.map_or(&[], |detected| &detected.empty_submodules)
    }

    fn is_typed(&self, name: &str) -> Option<bool> {
        let Settings { cx, cache, .. } = self.settings;
        let is_own =
            self.project.is_some() && self.settings.toolchain_file().ok()?.variables.contains_key(name);
        match cx.request.variables.defines.contains_key(name) {
            _ if cx.driver.kind != DriverKind::Cmake || is_own => None,
            true => Some(cx.request.variables.types.get(name).is_some_and(|kind| kind != "UNINITIALIZED")),
            false => cache.get(name).ok()?.map(|_| true),
        }
    }

    fn has_unread_settings(&self) -> bool {
        let has_unread =
            |toolchain: Rc<ToolchainFile>| !toolchain.unfollowed.is_empty() || toolchain.fault.is_some();
        !self.settings.cx.request.command.unfollowed.is_empty()
            || self.project.is_some() && self.settings.toolchain_file().map_or(true, has_unread)
    }

    fn project_file(&self) -> Option<&str> {
        self.settings.cx.request.command.project_file.as_deref()
    }

    fn declares_option(&self, command: &str) -> bool {
        let mut macros = self.settings.cx.profile.project.iter().flat_map(|project| &project.option_macros);
        macros.any(|name| name.eq_ignore_ascii_case(command))
    }
}

impl CmakeContext<'_> {
    /// It takes a run of CMake, so the first reading does without.
    fn vocabulary(&self) -> Option<Rc<Vocabulary>> {
        self.can_search().then(|| self.settings.tools.cmake_vocabulary().ok())?
    }

    /// `None` if CMake has no such variable of its own; `Some(None)` if it leaves it unset.
    fn platform_variable(&self, name: &str) -> Known<Option<Option<Value>>> {
        let Settings { cx, environment, tools, .. } = self.settings;
        let is_of_target = OF_TARGET.split(' ').any(|known| known == name);
        if (name.starts_with("MSVC") || name.starts_with("XCODE"))
            && !is_of_target
            && cx.machine.os()? != Os::Linux
        {
            return Ok(Some(Some(Value::unknown())));
        } else if !is_of_target && !name.starts_with("CMAKE_") && name != "SKBUILD" {
            return Ok(None);
        }
        let crosses =
            is_of_target && self.project.is_some() && self.settings.requested("CMAKE_SYSTEM_NAME")?.is_some();
        let (os, flag) = (cx.machine.os()?, |is_set: bool| is_set.then(|| Value::from("1")));
        Ok(Some(match (name.replace("CMAKE_HOST_", "").trim_start_matches("CMAKE_"), os) {
            ("CROSSCOMPILING", _) => Some(if crosses { "TRUE" } else { "FALSE" }.into()),
            ("MSVC" | "MINGW" | "CYGWIN" | "MSYS", Os::Windows) | ("XCODE" | "IOS", Os::Macos) => {
                Some(Value::unknown())
            }
            _ if crosses || is_of_target && os == Os::Other => Some(Value::unknown()),
            ("UNIX", _) => flag(os != Os::Windows),
            // CMake sets it from 3.25.
            ("LINUX", Os::Linux) => Some(Value::or_unknown(
                (tools.version(Tool::Cmake)? >= Version::new(vec![3, 25])).then_some("1"),
            )),
            ("LINUX", _) => None,
            ("APPLE", _) => flag(os == Os::Macos),
            ("WIN32", _) => flag(os == Os::Windows),
            ("SYSTEM_NAME", _) => Some(Value::or_unknown(["Linux", "Windows", "Darwin"].get(os as usize))),
            ("SYSTEM_PROCESSOR", _) => Some(Value::or_unknown(self.processor(os)?)),
            ("VERSION", _) => {
                Some(Value::or_unknown(tools.version(Tool::Cmake)?.map(|version| version.to_string())))
            }
            // With MSVC, CMake starts it as Debug.
            ("BUILD_TYPE", _) if !cx.driver.python => environment
                .get(name)?
                .map(|set| set.value.into())
                .or((os == Os::Windows).then(Value::unknown)),
            ("BINARY_DIR", _) => {
                let folder = cx.request.build_folder.path.as_ref();
                Some(Value::or_unknown(folder.map(|folder| cx.request.folders.absolute(folder))))
            }
            ("SKBUILD", _) => flag(cx.driver.is_scikit_build()),
            _ if is_of_target => None,
            _ => return Ok(None),
        }))
    }

    fn processor(&self, os: Os) -> Known<Option<&'static str>> {
        Ok(match (self.settings.cx.machine.cpu()?.arch, os, self.project) {
            (Arch::X86_64, Os::Windows, _) => Some("AMD64"),
            (Arch::Aarch64, Os::Windows, _) => Some("ARM64"),
            (Arch::Aarch64, Os::Macos, Some(project)) if project.target.strays_into_rosetta()?.is_true() => {
                Some("x86_64")
            }
            (Arch::Aarch64, Os::Macos, _) => Some("arm64"),
            (arch @ (Arch::X86_64 | Arch::Aarch64), ..) => Some(arch.name()),
            _ => None,
        })
    }
}
