//! Which C and C++ compilers the build will use.

use std::rc::Rc;

use camino::Utf8PathBuf;
use itertools::Itertools;
use rayon::prelude::*;

use super::Build;
use super::generator::Kind;
use super::paths::Hit;
use crate::base::error::Known;
use crate::base::language::Language;
use crate::base::paths::{SLASHES, has_program_ending, program_name};
use crate::base::platform::Os;
use crate::base::setting::{Origin, Setting};
use crate::machine::dialect::is_msvc_name;
use crate::model::compiler::{Compiler, Culprit, Failure};

/// CMake's variable, and the environment variable that it starts from.
pub(super) fn compiler_names(language: Language) -> (&'static str, &'static str) {
    [
        ("CMAKE_C_COMPILER", "CC"),
        ("CMAKE_CXX_COMPILER", "CXX"),
        ("CMAKE_CUDA_COMPILER", "CUDACXX"),
        ("CMAKE_HIP_COMPILER", "HIPCXX"),
    ][language as usize]
}

#[derive(Clone)]
pub struct ChosenCompiler {
    /// Without the flags that break even an empty program, so that other faults still show.
    pub compiler: Compiler,
    pub path: String,
    pub why: String,
    /// How an empty program fails, if it does.
    pub failure: Option<Failure>,
}

impl ChosenCompiler {
    pub fn is_usable(&self) -> bool {
        self.failure.as_ref().is_none_or(|failure| matches!(failure.culprit, Culprit::Flags(_)))
    }
}

impl Build<'_> {
    pub fn needs_language(&self, language: Language) -> Known<bool> {
        self.profile.content.languages.get(&language).map_or(Ok(true), |condition| self.holds(condition))
    }

    pub(super) fn named_compiler(&self, language: Language) -> Known<Option<Setting>> {
        let (variable, environment) = compiler_names(language);
        Ok(self.requested_or(variable, environment)?.filter(|setting| !setting.value.trim().is_empty()))
    }

    /// With none of the user's flags.
    pub(super) fn bare_compiler(&self, language: Language, program: impl Into<String>) -> Compiler {
        Compiler {
            language,
            command: vec![program.into()],
            flags: Vec::new(),
            environment: self.tool_environment(),
        }
    }

    /// The second language's is looked for beside the first's, and with the prefix of its name.
    /// Source: CMake, Modules/CMakeDetermineCompiler.cmake.
    fn default_compiler(&self, language: Language) -> Known<Option<Hit>> {
        let first =
            if self.holds_if_given(&self.profile.content.cxx_first)? { Language::Cxx } else { Language::C };
        let leader =
            if first != language && self.needs_language(first)? { self.locate(first)? } else { None };
        let leader = leader.map(|chosen| Utf8PathBuf::from(&chosen.compiler.command[0]));
        let name = leader.as_ref().and_then(|path| path.file_name()).unwrap_or_default();
        let prefix = crate::base::pattern::matches(name, r"^(.+-)(?:clang|g?cc|[gc]\+\+)")?;
        let prefix = prefix.first().map_or("", |found| &found.groups[0]);
        let is_windows = self.machine.os()? == Os::Windows;
        let names: &[&str] = match language {
            _ if is_windows && (self.driver.finds_msvc || self.generator()?.kind() == Kind::Nmake) => &["cl"],
            Language::C => &["{}cc", "{}gcc", "cl", "icx", "clang"],
            _ => &["c++", "{}c++", "{}g++", "cl", "icpx", "clang++"],
        };
        let names = names.iter().map(|name| name.replace("{}", prefix)).collect_vec();
        for (folder, name) in leader.iter().flat_map(|path| path.parent()).cartesian_product(&names) {
            if let Some(path) = self.which(&[folder.join(name).as_str()])? {
                return Ok(Some(Hit { path, via: Some(format!("the {} compiler's folder", first.title())) }));
            }
        }
        // On Windows the first folder with any of them wins; elsewhere, the first name.
        let groups = names.chunks(if is_windows { names.len() } else { 1 });
        groups.filter_map(|names| self.find_program(names).transpose()).next().transpose()
    }

    /// What CMake takes in a variable. In the environment it also takes a relative path, and adds `.exe`.
    pub(super) fn is_name_or_full_path(&self, program: &str) -> bool {
        let is_full = match self.machine.os() {
            Ok(Os::Windows) => {
                has_program_ending(program) && (program.starts_with(SLASHES) || program.contains(':'))
            }
            _ => program.starts_with('/'),
        };
        is_full || !program.contains(SLASHES)
    }

    fn locate(&self, language: Language) -> Known<Option<ChosenCompiler>> {
        let (variable, _) = compiler_names(language);
        let (msvc, is_studios) = (self.msvc()?, self.studio_generates()?);
        let is_xcode = self.machine.os()? == Os::Macos && self.generator()?.kind() == Kind::Xcode;
        let named = self.named_compiler(language)?.filter(|_| !is_studios && !is_xcode);
        let named = named.filter(|named| {
            msvc.is_none() || program_name(&named.value) != "cl" || named.value.contains(SLASHES)
        });
        let (command, why) = match named {
            None if msvc.is_some() || is_studios => {
                let (command, why) =
                    msvc.as_ref().map(|msvc| (msvc.command.clone(), msvc.why.clone())).unzip();
                (command, why.unwrap_or_default())
            }
            None => {
                let hit = self.default_compiler(language)?;
                (
                    hit.as_ref().map(|hit| vec![hit.path.to_string()]),
                    hit.map(|hit| hit.why()).unwrap_or_default(),
                )
            }
            Some(Setting { value, origin }) => {
                // The variable is a CMake list; the environment's is a command line, or else one path.
                let is_list = self.requested(variable)?.or(self.cached(variable)?).is_some();
                let mut words = if is_list {
                    value.split(';').map(Into::into).collect()
                } else {
                    self.machine.os()?.split_words(&value)
                };
                if self.which(&[&value])?.is_some() || words.is_empty() {
                    words = vec![value];
                }
                let program = self.which(&[&words[0]])?;
                let program = program.filter(|_| !is_list || self.is_name_or_full_path(&words[0]));
                let why = if origin == Origin::CommandLine {
                    format!("from {variable}")
                } else {
                    format!("from {origin}")
                };
                (
                    program.map(|program| {
                        [program.into()].into_iter().chain(words.drain(1..)).collect::<Vec<String>>()
                    }),
                    why,
                )
            }
        };
        let Some(mut command) = command else { return Ok(None) };
        // After a launcher such as ccache, the compiler is the last word before the flags.
        let programs = command.iter().take_while(|word| !word.starts_with('-'));
        let last = programs.take_while_inclusive(|word| !is_msvc_name(word)).last().unwrap_or(&command[0]);
        let path = self.which(&[last])?.map_or(last.clone(), Into::into);
        command.extend(self.apple_architectures()?.names.into_iter().flat_map(|name| ["-arch".into(), name]));
        command.extend(self.apple_sdk(&path)?.into_iter().flat_map(|sdk| ["-isysroot".into(), sdk]));
        let environment = self.compiler_environment()?;
        Ok(Some(ChosenCompiler {
            compiler: Compiler { language, command, flags: self.flags(language)?, environment },
            path,
            why,
            failure: None,
        }))
    }

    /// A toolchain for bare metal says so, since it cannot link a program.
    pub(super) fn only_compiles(&self) -> Known<bool> {
        Ok(self
            .requested("CMAKE_TRY_COMPILE_TARGET_TYPE")?
            .is_some_and(|kind| kind.value == "STATIC_LIBRARY"))
    }

    pub fn compiler(&self, language: Language) -> Known<Rc<Option<ChosenCompiler>>> {
        self.known.compilers.get(language, "the choice of compiler", || {
            let Some(mut chosen) = self.locate(language)? else { return Ok(None) };
            chosen.failure = if self.only_compiles()? {
                chosen.compiler.compile_failure(self.machine, "", &[])?
            } else {
                chosen.compiler.failure(self.machine)?
            };
            if let Some(Failure { culprit: Culprit::Flags(culprits), .. }) = &chosen.failure {
                chosen.compiler.flags.retain(|flag| !culprits.contains(flag));
            }
            Ok(Some(chosen))
        })
    }

    /// Asks side by side what nearly every rule will need.
    pub fn warm_up(&self) {
        let needed = Language::HOST.into_iter().filter(|language| self.needs_language(*language) == Ok(true));
        let compilers = needed.filter_map(|language| self.locate(language).ok()?).collect_vec();
        let (machine, tools) = (self.machine, self.tool_questions());
        let ask = |chosen: &ChosenCompiler| {
            drop(rayon::join(|| chosen.compiler.failure(machine), || chosen.compiler.identity(machine)))
        };
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| tools.into_par_iter().for_each(|ask| ask()));
            scope.spawn(|_| compilers.par_iter().for_each(ask));
            let on_linux = compilers
                .last()
                .filter(|chosen| chosen.compiler.language == Language::Cxx && machine.os() == Ok(Os::Linux));
            on_linux.inspect(|chosen| {
                scope.spawn(|_| drop(chosen.compiler.own_file(machine, super::runtime::LINK_NAME)))
            });
            drop(self.outline());
        });
    }

    /// The compilers that the project enables and that work.
    pub fn usable_compilers(&self) -> Known<Vec<Compiler>> {
        let mut usable = Vec::new();
        for language in Language::HOST {
            if self.needs_language(language)? {
                usable.extend(
                    self.compiler(language)?
                        .iter()
                        .filter(|chosen| chosen.is_usable())
                        .map(|chosen| chosen.compiler.clone()),
                );
            }
        }
        Ok(usable)
    }
}
