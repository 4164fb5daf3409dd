//! Reads initial-cache files, the toolchain file and the project's own CMake files against the request.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Build, Reading};
use crate::base::error::{Error, Known, Result, Unknown};
use crate::base::paths::tidy;
use crate::base::platform::{Arch, Os};
use crate::base::setting::{Define, Origin, Setting};
use crate::knowledge::catalog::modules;
use crate::knowledge::profile::condition::fact::Tool;
use crate::model::request::{Request, Variable};
use crate::syntax::cmake::context::EvaluationContext;
use crate::syntax::cmake::find_query::{FindKind, FindQuery};
use crate::syntax::cmake::outline::{Assignment, Outline, SourceLocation};
use crate::syntax::cmake::parser::Script;
use crate::syntax::cmake::reader;
use crate::syntax::cmake::value::Value;

const TOOLCHAIN: &str = "CMAKE_TOOLCHAIN_FILE";
/// Unset until a file or the user sets them.
const UNSET_AT_FIRST: &str = "CMAKE_MODULE_PATH CMAKE_TOOLCHAIN_FILE CMAKE_POLICY_VERSION_MINIMUM CMAKE_C_STANDARD CMAKE_CXX_STANDARD \
    CMAKE_CXX_STANDARD_REQUIRED CMAKE_CUDA_STANDARD CMAKE_OSX_ARCHITECTURES CMAKE_GENERATOR_PLATFORM CMAKE_PREFIX_PATH";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Before `project()`, when CMake knows nothing of the target yet.
    Settings,
    Project,
}

pub(super) struct ReaderContext<'b> {
    pub build: &'b Build<'b>,
    pub stage: Stage,
}

fn or_unknown(setting: Known<Option<Setting>>) -> Option<Value> {
    setting.map_or(Some(Value::unknown()), |setting| setting.map(|setting| setting.value.into()))
}

impl EvaluationContext for ReaderContext<'_> {
    fn cached(&self, name: &str) -> Option<Value> {
        let given =
            if self.stage == Stage::Project { self.build.requested(name) } else { self.build.given(name) };
        or_unknown(given).or_else(|| or_unknown(self.build.cached(name)))
    }

    fn built_in(&self, name: &str) -> Option<Option<Value>> {
        if UNSET_AT_FIRST.split(' ').any(|unset| unset == name)
            || self.stage == Stage::Settings && name.contains("_FLAGS")
        {
            return Some(None);
        }
        self.build.platform_variable(name, self.stage).unwrap_or(Some(Some(Value::unknown())))
    }

    fn environment(&self, name: &str) -> Option<Value> {
        or_unknown(self.build.environment(name))
    }

    fn script(&self, path: &Utf8Path) -> Option<Script> {
        self.build.checkout.script(path)
    }

    fn exists(&self, path: &Utf8Path) -> Option<bool> {
        // A path outside the checkout is on the machine that builds, which may be a snapshot.
        let is_ours = self.stage == Stage::Settings || path.starts_with(self.build.source());
        let machine = if is_ours { &self.build.checkout.files } else { self.build.machine };
        machine.exists(path).ok().filter(|_| path.has_root())
    }

    fn text(&self, path: &Utf8Path) -> Option<String> {
        self.build.checkout.files.text(path).ok()?.ok()
    }

    fn has_find_module(&self, package: &str) -> bool {
        modules::has(package)
    }

    fn find_module_queries(&self, package: &str) -> Option<Vec<FindQuery>> {
        // The module does not search for headers or libraries that the user names.
        let (start, request) = (format!("{}_", package.to_uppercase()), &self.build.request);
        let is_result = |rest: &str| rest.contains("INCLUDE") || rest.contains("LIBRAR");
        let mut names = request.defines.keys().chain(request.stored.keys());
        let is_given = names.any(|name| name.to_uppercase().strip_prefix(&start).is_some_and(is_result));
        let signs = modules::signs(package).filter(|_| !is_given)?;
        let pkg_config = signs.pkg_config.iter().map(|name| FindQuery::new(FindKind::PkgConfig, [name]));
        Some([FindQuery::new(FindKind::Header, &signs.headers)].into_iter().chain(pkg_config).collect())
    }

    fn can_search(&self) -> bool {
        self.stage == Stage::Project && self.build.can_follow_searches() == Ok(true)
    }

    fn is_missing(&self, query: &FindQuery) -> bool {
        self.can_search() && self.build.is_missing(query) == Ok(true)
    }

    fn declares_option(&self, command: &str) -> bool {
        let mut macros = self.build.profile.content.project.iter().flat_map(|project| &project.option_macros);
        macros.any(|name| name.eq_ignore_ascii_case(command))
    }
}

/// What a toolchain file sets.
#[derive(Default)]
pub(super) struct Toolchain {
    /// The flag says whether the variable overrides the user's `-D`.
    pub variables: IndexMap<String, (Known<Setting>, bool)>,
    fault: Option<String>,
    unfollowed: Vec<String>,
}

impl Build<'_> {
    fn platform_variable(&self, name: &str, stage: Stage) -> Known<Option<Option<Value>>> {
        const FLAGS: &str = "UNIX LINUX APPLE WIN32 MSVC MINGW CYGWIN MSYS ANDROID IOS XCODE EMSCRIPTEN BSD CMAKE_CROSSCOMPILING CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR";
        let is_of_target = FLAGS.split(' ').any(|flag| flag == name);
        let crosses =
            is_of_target && stage == Stage::Project && self.requested("CMAKE_SYSTEM_NAME")?.is_some();
        if !is_of_target && !name.starts_with("CMAKE_") && name != "SKBUILD" {
            return Ok(None);
        }
        let (os, flag) = (self.machine.os()?, |is_set: bool| is_set.then(|| Value::from("1")));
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
            ("SYSTEM_PROCESSOR", _) => Some(match (self.machine.cpu()?.arch, os) {
                (Arch::X86_64, Os::Windows) => "AMD64".into(),
                (Arch::Aarch64, Os::Windows) => "ARM64".into(),
                // It is x86_64 for a CMake under Rosetta.
                (Arch::Aarch64, Os::Macos)
                    if stage == Stage::Project && self.strays_into_rosetta()?.is_true() =>
                {
                    "x86_64".into()
                }
                (Arch::Aarch64, Os::Macos) => "arm64".into(),
                (arch @ (Arch::X86_64 | Arch::Aarch64), _) => arch.name().into(),
                _ => Value::unknown(),
            }),
            ("VERSION", _) => {
                Some(Value::or_unknown(self.version_of(Tool::Cmake)?.map(|version| version.to_string())))
            }
            ("BUILD_TYPE", _) if !self.driver.python => self.environment(name)?.map(|set| set.value.into()),
            ("BINARY_DIR", _) => Some(Value::or_unknown(
                self.request.build_folder.as_ref().map(|folder| self.absolute(folder)),
            )),
            ("SKBUILD", _) => flag(!self.driver.arguments.is_empty()),
            _ if is_of_target => None,
            _ => return Ok(None),
        }))
    }

    fn absolute(&self, path: &Utf8Path) -> Utf8PathBuf {
        tidy(&self.request.folder.join(path))
    }

    /// A path as it is printed: relative to the current folder, if it is under that.
    pub fn shown(&self, path: &Utf8Path) -> Utf8PathBuf {
        path.strip_prefix(&self.request.started_in).unwrap_or(path).into()
    }

    pub(super) fn source(&self) -> Utf8PathBuf {
        tidy(&self.request.started_in.join(&self.checkout.root))
    }

    /// The folder of the top `CMakeLists.txt`.
    pub(super) fn cmake_source(&self) -> Utf8PathBuf {
        let folder = self.profile.content.project.as_ref().and_then(|project| project.cmake_folder.as_ref());
        folder.map_or(self.source(), |folder| self.source().join(folder))
    }

    pub(super) fn origin_at(&self, location: &SourceLocation) -> Origin {
        Origin::File { path: self.shown(&location.file), line: location.line, preset: None }
    }

    fn setting_of(&self, assignment: &Assignment) -> Known<Setting> {
        let origin = self.origin_at(&assignment.location);
        let value = assignment.value.clone().unwrap_or_default();
        let value = value
            .known()
            .ok_or_else(|| Unknown(format!("only CMake can tell the {} of {origin}", assignment.name)))?;
        Ok(Setting { value: value.into(), origin })
    }

    /// The outline of an initial-cache or toolchain file, and what in it could not be followed.
    fn read_settings(&self, file: &Utf8Path) -> Result<(Outline, Vec<String>), String> {
        match self.checkout.script(file).as_deref() {
            None => return Err(format!("cannot read {file}")),
            Some(Err(error)) => return Err(format!("{file}:{}: {}", error.line, error.message)),
            Some(Ok(_)) => {}
        }
        let context = ReaderContext { build: self, stage: Stage::Settings };
        let outline = reader::read(&context, file, &self.cmake_source());
        let commands = outline.unfollowed.iter().map(|event| (&event.what, &event.location));
        let relevant =
            outline.assignments.iter().filter(|set| set.is_cached || set.name.starts_with("CMAKE_"));
        let unknown =
            relevant.filter(|set| self.setting_of(set).is_err()).map(|set| (&set.name, &set.location));
        let unfollowed = commands
            .chain(unknown)
            .map(|(what, location)| format!("{what} at {}", self.origin_at(location)))
            .collect();
        Ok((outline, unfollowed))
    }

    pub(super) fn with_initial_cache(&self, file: &Utf8Path) -> Result<Request> {
        let (outline, unfollowed) = self
            .read_settings(&self.absolute(file))
            .map_err(|fault| Error::new(fault).help("it is named by -C"))?;
        let mut request = self.request.clone();
        request.unfollowed.extend(unfollowed);
        for assignment in outline.assignments.iter().filter(|assignment| assignment.is_cached) {
            let name = assignment.name.clone();
            match (
                name.strip_prefix("ENV{").map(|name| name.trim_end_matches('}')),
                self.setting_of(assignment),
            ) {
                (Some(_), Err(_)) => {}
                (Some(name), Ok(Setting { value, origin })) => {
                    request.environment.insert(
                        name.into(),
                        Variable {
                            value: Some(value).filter(|value| !value.is_empty()),
                            set_in: Some(origin.into()),
                        },
                    );
                }
                (None, Err(unknown)) => drop(request.doubtful.insert(name, unknown)),
                (None, Ok(_)) if assignment.value.is_none() => drop(request.defines.shift_remove(&name)),
                (None, Ok(Setting { value, origin })) => {
                    request.define(Define { name, kind: assignment.kind.clone(), value }, origin)
                }
            }
        }
        Ok(request)
    }

    pub(super) fn toolchain(&self) -> Known<Rc<Toolchain>> {
        self.known.toolchain.get((), "the toolchain file", || {
            let named = self.given(TOOLCHAIN)?.or(self.cached(TOOLCHAIN)?).or(self.environment(TOOLCHAIN)?);
            let Some(named) = named.filter(|named| !named.value.is_empty()) else {
                return Ok(Toolchain::default());
            };
            let folders = [
                self.request.build_folder.as_ref().map(|folder| self.absolute(folder)),
                Some(self.cmake_source()),
            ];
            let files = folders.into_iter().flatten().map(|folder| tidy(&folder.join(&named.value)));
            let file =
                files.find_or_last(|file| self.checkout.files.exists(file) == Ok(true)).unwrap_or_default();
            let (outline, unfollowed) = match self.read_settings(&file) {
                Ok(read) => read,
                Err(fault) => return Ok(Toolchain { fault: Some(fault), ..Toolchain::default() }),
            };
            let mut variables = IndexMap::new();
            if outline.is_partial {
                let unknown =
                    Unknown(format!("the toolchain file {} includes one that is not followed", named.value));
                let names = ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"];
                variables.extend(names.map(|name| (name.into(), (Err(unknown.clone()), false))));
            }
            let assignments = outline.assignments.iter().filter(|assignment| assignment.value.is_some());
            // All of these override the user's value: the reader records a cache entry over that only if it is forced.
            variables.extend(
                assignments.map(|assignment| (assignment.name.clone(), (self.setting_of(assignment), true))),
            );
            Ok(Toolchain { variables, fault: None, unfollowed })
        })
    }

    /// Why CMake will refuse the toolchain file; unknown if a file of settings was followed only in part.
    pub(super) fn settings_fault(&self) -> Known<Reading> {
        let toolchain = self.toolchain()?;
        let unfollowed = self.request.unfollowed.iter().chain(&toolchain.unfollowed).cloned().collect_vec();
        if toolchain.fault.is_some() || unfollowed.is_empty() {
            return Ok(Reading::new(Vec::from_iter(toolchain.fault.clone())));
        }
        Err(Unknown(format!("cannot follow {}", crate::base::text::listed(&unfollowed))))
    }
}
