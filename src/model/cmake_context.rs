//! What the reader of CMake files may ask about the build.

use camino::Utf8Path;

use super::{CmakeLists, Settings, Tool};
use crate::base::{Arch, Known, Os, Setting};
use crate::knowledge::catalog::modules;
use crate::syntax::cmake::parser::Script;
use crate::syntax::cmake::{EvaluationContext, FindKind, FindQuery, Value};

/// Unset until a file or the user sets them.
const UNSET_AT_FIRST: &str = "CMAKE_MODULE_PATH CMAKE_TOOLCHAIN_FILE CMAKE_POLICY_VERSION_MINIMUM CMAKE_C_STANDARD CMAKE_CXX_STANDARD \
    CMAKE_CXX_STANDARD_REQUIRED CMAKE_CUDA_STANDARD CMAKE_OSX_ARCHITECTURES CMAKE_GENERATOR_PLATFORM CMAKE_PREFIX_PATH";

/// The variables that describe the target, which CMake sets in `project()`.
const OF_TARGET: &str = "UNIX LINUX APPLE WIN32 MSVC MINGW CYGWIN MSYS ANDROID IOS XCODE EMSCRIPTEN BSD \
    CMAKE_CROSSCOMPILING CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR";

pub struct CmakeContext<'a> {
    pub settings: &'a Settings,
    /// `None` for a toolchain or initial-cache file, which CMake reads before it knows the target.
    pub project: Option<&'a CmakeLists>,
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
        or_unknown(self.settings.environment.get(name))
    }

    fn script(&self, path: &Utf8Path) -> Option<Script> {
        self.settings.cx.checkout.script(path)
    }

    fn exists(&self, path: &Utf8Path) -> Option<bool> {
        // A path outside the checkout is on the machine that builds, which may be a snapshot.
        let is_ours = self.project.is_none() || path.starts_with(self.settings.project.source());
        let machine = if is_ours { &self.settings.cx.checkout.files } else { &self.settings.cx.machine };
        machine.exists(path).ok().filter(|_| path.has_root())
    }

    fn text(&self, path: &Utf8Path) -> Option<String> {
        self.settings.cx.checkout.files.text(path).ok()?.ok()
    }

    fn has_find_module(&self, package: &str) -> bool {
        modules::has(package)
    }

    fn find_module_queries(&self, package: &str) -> Option<Vec<FindQuery>> {
        // The module does not search for headers or libraries that the user names.
        let (start, request) = (format!("{}_", package.to_uppercase()), &self.settings.cx.request);
        let is_result = |rest: &str| rest.contains("INCLUDE") || rest.contains("LIBRAR");
        let mut names = request.variables.defines.keys().chain(request.variables.stored.keys());
        let is_given = names.any(|name| name.to_uppercase().strip_prefix(&start).is_some_and(is_result));
        let signs = modules::signs(package).filter(|_| !is_given)?;
        let pkg_config = signs.pkg_config.iter().map(|name| FindQuery::new(FindKind::PkgConfig, [name]));
        Some([FindQuery::new(FindKind::Header, &signs.headers)].into_iter().chain(pkg_config).collect())
    }

    fn can_search(&self) -> bool {
        self.project.is_some_and(|project| project.finder.can_follow_searches() == Ok(true))
    }

    fn is_missing(&self, query: &FindQuery) -> bool {
        self.project.is_some_and(|project| project.finder.is_missing(query) == Ok(true))
    }

    fn declares_option(&self, command: &str) -> bool {
        let mut macros = self.settings.cx.profile.project.iter().flat_map(|project| &project.option_macros);
        macros.any(|name| name.eq_ignore_ascii_case(command))
    }
}

impl CmakeContext<'_> {
    /// `None` if CMake has no such variable of its own; `Some(None)` if it leaves it unset.
    fn platform_variable(&self, name: &str) -> Known<Option<Option<Value>>> {
        let Settings { cx, environment, tools, .. } = self.settings;
        let is_of_target = OF_TARGET.split(' ').any(|known| known == name);
        if !is_of_target && !name.starts_with("CMAKE_") && name != "SKBUILD" {
            return Ok(None);
        }
        let crosses =
            is_of_target && self.project.is_some() && self.settings.requested("CMAKE_SYSTEM_NAME")?.is_some();
        let (os, flag) = (cx.machine.os()?, |is_set: bool| is_set.then(|| Value::from("1")));
        Ok(Some(match (name.replace("CMAKE_HOST_", "").trim_start_matches("CMAKE_"), os) {
            ("CROSSCOMPILING", _) => flag(crosses),
            ("MSVC" | "MINGW" | "CYGWIN" | "MSYS", Os::Windows) | ("XCODE" | "IOS", Os::Macos) => {
                Some(Value::unknown())
            }
            _ if crosses || is_of_target && os == Os::Other => Some(Value::unknown()),
            ("UNIX", _) => flag(os != Os::Windows),
            ("LINUX", _) => flag(os == Os::Linux),
            ("APPLE", _) => flag(os == Os::Macos),
            ("WIN32", _) => flag(os == Os::Windows),
            ("SYSTEM_NAME", _) => Some(Value::or_unknown(["Linux", "Windows", "Darwin"].get(os as usize))),
            ("SYSTEM_PROCESSOR", _) => Some(Value::or_unknown(self.processor(os)?)),
            ("VERSION", _) => {
                Some(Value::or_unknown(tools.version(Tool::Cmake)?.map(|version| version.to_string())))
            }
            ("BUILD_TYPE", _) if !cx.driver.python => environment.get(name)?.map(|set| set.value.into()),
            ("BINARY_DIR", _) => {
                let folder = cx.request.build_folder.path.as_ref();
                Some(Value::or_unknown(folder.map(|folder| cx.request.folders.absolute(folder))))
            }
            ("SKBUILD", _) => flag(!cx.driver.arguments.is_empty()),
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
