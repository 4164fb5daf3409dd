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
use crate::knowledge::profile::condition::fact::Tool;
use crate::model::request::{Request, Variable};
use crate::syntax::cmake::outline::{Assignment, Outline, Place};
use crate::syntax::cmake::reader::{Reader, Script, Surroundings};
use crate::syntax::cmake::required::Sought;
use crate::syntax::cmake::{UNKNOWN, known};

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

pub(super) struct Around<'b>(pub &'b Build<'b>, pub Stage);

fn or_unknown(setting: Known<Option<Setting>>) -> Option<String> {
    setting.map_or(Some(UNKNOWN.into()), |setting| setting.map(|setting| setting.value))
}

impl Surroundings for Around<'_> {
    fn cached(&self, name: &str) -> Option<String> {
        let given = if self.1 == Stage::Project { self.0.requested(name) } else { self.0.given(name) };
        or_unknown(given).or_else(|| or_unknown(self.0.cached(name)))
    }

    fn built_in(&self, name: &str) -> Option<Option<String>> {
        if UNSET_AT_FIRST.split(' ').any(|unset| unset == name)
            || self.1 == Stage::Settings && name.contains("_FLAGS")
        {
            return Some(None);
        }
        self.0.platform_variable(name, self.1).unwrap_or(Some(Some(UNKNOWN.into())))
    }

    fn environment(&self, name: &str) -> Option<String> {
        or_unknown(self.0.environment(name))
    }

    fn script(&self, path: &Utf8Path) -> Option<Script> {
        self.0.checkout.script(path)
    }

    fn exists(&self, path: &Utf8Path) -> Option<bool> {
        // Outside the checkout it may be another machine that builds.
        let is_ours = self.1 == Stage::Settings || path.starts_with(self.0.source());
        (if is_ours { &self.0.checkout.files } else { self.0.machine })
            .exists(path)
            .ok()
            .filter(|_| path.has_root())
    }

    fn text(&self, path: &Utf8Path) -> Option<String> {
        self.0.checkout.files.text(path).ok()?.ok()
    }

    fn gives_results_of(&self, package: &str) -> bool {
        let start = format!("{}_", package.to_uppercase());
        let mut names = self.0.request.defines.keys().chain(self.0.request.stored.keys());
        names.any(|name| {
            name.to_uppercase()
                .strip_prefix(&start)
                .is_some_and(|rest| rest.contains("INCLUDE") || rest.contains("LIBRAR"))
        })
    }

    fn can_search(&self) -> bool {
        self.1 == Stage::Project && self.0.can_follow_searches() == Ok(true)
    }

    fn lacks(&self, sought: Sought) -> bool {
        self.can_search() && self.0.lacks(&sought) == Ok(true)
    }

    fn declares_option(&self, command: &str) -> bool {
        self.0
            .profile
            .content
            .project
            .iter()
            .flat_map(|project| &project.option_macros)
            .any(|name| name.eq_ignore_ascii_case(command))
    }
}

/// What a toolchain file sets.
#[derive(Default)]
pub(super) struct Toolchain {
    /// With whether each is a normal variable, and so hides the user's `-D`.
    pub variables: IndexMap<String, (Known<Setting>, bool)>,
    fault: Option<String>,
    unfollowed: Vec<String>,
}

impl Build<'_> {
    fn platform_variable(&self, name: &str, stage: Stage) -> Known<Option<Option<String>>> {
        const FLAGS: &str = "UNIX LINUX APPLE WIN32 MSVC MINGW CYGWIN MSYS ANDROID IOS XCODE EMSCRIPTEN BSD CMAKE_CROSSCOMPILING CMAKE_SYSTEM_NAME CMAKE_SYSTEM_PROCESSOR";
        let is_of_target = FLAGS.split(' ').any(|flag| flag == name);
        let crosses =
            is_of_target && stage == Stage::Project && self.requested("CMAKE_SYSTEM_NAME")?.is_some();
        if !is_of_target && !name.starts_with("CMAKE_") && name != "SKBUILD" {
            return Ok(None);
        }
        let (os, flag) = (self.machine.os()?, |is_set: bool| is_set.then(|| "1".to_owned()));
        Ok(Some(match (name.replace("CMAKE_HOST_", "").trim_start_matches("CMAKE_"), os) {
            ("CROSSCOMPILING", _) => flag(crosses),
            ("MSVC" | "MINGW" | "CYGWIN" | "MSYS", Os::Windows) | ("XCODE" | "IOS", Os::Macos) => {
                Some(UNKNOWN.into())
            }
            _ if crosses || is_of_target && os == Os::Other => Some(UNKNOWN.into()),
            ("UNIX", _) => flag(os != Os::Windows),
            ("LINUX", _) => flag(os == Os::Linux),
            ("APPLE", _) => flag(os == Os::Macos),
            ("WIN32", _) => flag(os == Os::Windows),
            ("SYSTEM_NAME", _) => Some(["Linux", "Windows", "Darwin", UNKNOWN][os as usize].into()),
            ("SYSTEM_PROCESSOR", _) => Some(
                match (self.machine.cpu()?.arch, os) {
                    (Arch::X86_64, Os::Windows) => "AMD64",
                    (Arch::Aarch64, Os::Windows) => "ARM64",
                    // It is x86_64 for a CMake under Rosetta.
                    (Arch::Aarch64, Os::Macos)
                        if stage == Stage::Project && self.strays_into_rosetta()?.is_true() =>
                    {
                        "x86_64"
                    }
                    (Arch::Aarch64, Os::Macos) => "arm64",
                    (arch @ (Arch::X86_64 | Arch::Aarch64), _) => arch.name(),
                    _ => UNKNOWN,
                }
                .into(),
            ),
            ("VERSION", _) => {
                Some(self.version_of(Tool::Cmake)?.map_or(UNKNOWN.into(), |version| version.to_string()))
            }
            ("BUILD_TYPE", _) if !self.driver.python => self.environment(name)?.map(|setting| setting.value),
            ("BINARY_DIR", _) => Some(
                self.request
                    .build_folder
                    .as_ref()
                    .map_or(UNKNOWN.into(), |folder| self.absolute(folder).into()),
            ),
            ("SKBUILD", _) => flag(!self.driver.arguments.is_empty()),
            _ if is_of_target => None,
            _ => return Ok(None),
        }))
    }

    fn absolute(&self, path: &Utf8Path) -> Utf8PathBuf {
        tidy(&self.request.folder.join(path))
    }

    /// A path for people: from the current folder, if it is under that.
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

    pub(super) fn origin_at(&self, place: &Place) -> Origin {
        Origin::File { path: self.shown(&place.file), line: place.line, preset: None }
    }

    fn setting_of(&self, assignment: &Assignment) -> Known<Setting> {
        let origin = self.origin_at(&assignment.place);
        let value = assignment.value.clone().unwrap_or_default();
        let value = known(&value)
            .ok_or_else(|| Unknown(format!("only CMake can tell the {} of {origin}", assignment.name)))?;
        Ok(Setting { value: value.into(), origin })
    }

    /// The outline of a file of settings, and what in it could not be followed.
    fn read_settings(&self, file: &Utf8Path) -> Result<(Outline, Vec<String>), String> {
        match self.checkout.script(file).as_deref() {
            None => return Err(format!("cannot read {file}")),
            Some(Err((line, fault))) => return Err(format!("{file}:{line}: {fault}")),
            Some(Ok(_)) => {}
        }
        let outline = Reader::read(&Around(self, Stage::Settings), file, &self.cmake_source());
        let opaque =
            outline.opaque.iter().map(|event| format!("{} at {}", event.what, self.origin_at(&event.place)));
        let matters =
            |assignment: &&Assignment| assignment.is_cached || assignment.name.starts_with("CMAKE_");
        let doubtful = outline
            .assignments
            .iter()
            .filter(matters)
            .filter(|assignment| self.setting_of(assignment).is_err());
        let unfollowed =
            opaque
                .chain(doubtful.map(|assignment| {
                    format!("{} at {}", assignment.name, self.origin_at(&assignment.place))
                }))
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
            // A forced cache entry is the only kind that is recorded over the user's.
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
