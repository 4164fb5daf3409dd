//! An existing `CMakeCache.txt`, against the request.

use std::rc::Rc;

use camino::Utf8PathBuf;
use indexmap::IndexMap;

use super::compilers::compiler_names;
use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::language::Language;
use crate::base::paths::tidy;
use crate::base::setting::{Origin, Setting, is_switch, is_true};
use crate::knowledge::profile::OptionKind;
use crate::model::request::Request;
use crate::syntax::flag::Role;

const HOME: &str = "CMAKE_HOME_DIRECTORY";

fn same(left: &str, right: &str) -> bool {
    if is_switch(left) && is_switch(right) {
        is_true(left) == is_true(right)
    } else {
        left.trim() == right.trim()
    }
}

impl Build<'_> {
    pub(super) fn build_folder(&self) -> Option<Utf8PathBuf> {
        let by_driver = self
            .driver
            .build_folder
            .as_ref()
            .filter(|_| self.checkout.is_present)
            .map(|folder| self.checkout.root.join(folder));
        self.request.build_folder.clone().or(by_driver)
    }

    /// A configure that failed leaves a cache but no build file, and is run again.
    fn skips_configure(&self) -> Known<bool> {
        let Some(folder) = self.build_folder().filter(|_| self.driver.build_folder.is_some()) else {
            return Ok(false);
        };
        let files = &self.checkout.files;
        Ok(files.exists(&folder.join("build.ninja"))? || files.exists(&folder.join("Makefile"))?)
    }

    pub(super) fn cache(&self) -> Known<Rc<IndexMap<String, Setting>>> {
        self.known.cache.get((), "the cache", || {
            let is_removed = |folder: &Utf8PathBuf| self.request.removed.iter().any(|removed| tidy(&self.request.started_in.join(folder)).starts_with(removed));
            let Some(folder) = self.build_folder().filter(|folder| !self.request.fresh && !is_removed(folder)) else {
                return Ok(IndexMap::new());
            };
            let path = folder.join("CMakeCache.txt");
            let pattern = r"(?m)^(?:(\w+):(?:BOOL|STRING|PATH|FILEPATH|UNINITIALIZED)|(CMAKE_GENERATOR(?:_PLATFORM|_TOOLSET|_INSTANCE)?|CMAKE_HOME_DIRECTORY):INTERNAL)=([^\r\n]*)";
            let entries = self.checkout.files.matches(&path, pattern)?.into_iter().map(|entry| {
                let origin = Origin::File { path: self.shown(&path), line: entry.line, preset: None };
                (entry.groups[..2].concat(), Setting { value: entry.groups[2].clone(), origin })
            });
            let is_kept = |(name, setting): &(String, Setting)| {
                !setting.value.ends_with("-NOTFOUND") && !self.request.uncached.iter().any(|pattern| pattern.matches(name))
            };
            Ok(entries.filter(is_kept).collect())
        })
    }

    pub(super) fn cached(&self, name: &str) -> Known<Option<Setting>> {
        Ok(self.cache()?.get(name).cloned())
    }

    /// What the user sets, and the build will take from the cache instead.
    pub(super) fn overridden_by_cache(&self) -> Known<Reading> {
        let cache = self.cache()?;
        let (mut names, mut evidence) = (Vec::new(), Vec::new());
        let mut note = |name: &str, wish: &Setting, variable: &str| {
            names.push(name.to_owned());
            evidence.extend([wish.evidence(name), cache[variable].evidence(variable)]);
        };
        let skips_configure = self.skips_configure()?;
        for (name, cached) in cache.iter().filter(|_| skips_configure) {
            if self.profile.content.options.get(name).is_some_and(|spec| spec.kind == OptionKind::Bool || !name.starts_with("CMAKE_"))
                && let Some(wish) = self.requested(name)?.filter(|wish| !same(&wish.value, &cached.value))
                // The project writes back what it switched off, and would do so again.
                && self.final_value(name).is_none_or(|last| !same(&last.value, &cached.value))
            {
                note(name, &wish, name);
            }
        }
        // CMake reads the environment only when it first configures a folder.
        for language in [Language::C, Language::Cxx, Language::Cuda] {
            let (variable, name) = compiler_names(language);
            if let Some((cached, wish)) = self.first_read(&cache, variable, name)? {
                let word = self.machine.os()?.split_words(&wish.value).into_iter().next().unwrap_or_default();
                let program = self.which(&[&wish.value])?.or(self.which(&[&word])?).unwrap_or_default();
                if self.machine.real(&program)? != self.machine.real(cached.value.as_str().into())? {
                    note(name, &wish, variable);
                }
            }
            if let (variable, Some(name)) = self.flag_names(language, Role::Compile)?
                && let Some((cached, wish)) = self.first_read(&cache, &variable, name)?
                && !cached.value.contains(wish.value.trim())
            {
                note(name, &wish, &variable);
            }
        }
        Ok(Reading::new(names).because(evidence))
    }

    /// What CMake refuses to change in a configured folder.
    pub(super) fn conflicts_with_cache(&self) -> Known<Reading> {
        let (cache, files) = (self.cache()?, &self.checkout.files);
        let (mut names, mut evidence) = (Vec::new(), Vec::new());
        for (title, ending) in [("generator", ""), ("platform", "_PLATFORM"), ("toolset", "_TOOLSET")] {
            let name = format!("CMAKE_GENERATOR{ending}");
            if let (Some(cached), Some(wish)) = (cache.get(&name), self.given(&name)?)
                && !wish.value.is_empty()
                // An editor's generator, such as `CodeBlocks - Ninja`, is cached without its first part.
                && wish.value.rsplit(" - ").next() != Some(&cached.value)
            {
                names.push(title.to_owned());
                evidence.extend([wish.evidence(&name), cached.evidence(&name)]);
            }
        }
        if let Some(home) = cache.get(HOME).filter(|_| self.checkout.is_present)
            && files.real(home.value.as_str().into())? != files.real(&self.cmake_source())?
        {
            names.push("source folder".into());
            evidence.push(home.evidence(HOME));
        }
        Ok(Reading::new(names).because(evidence))
    }

    /// A cached variable, and the environment variable that it would otherwise start from.
    fn first_read(
        &self,
        cache: &IndexMap<String, Setting>,
        variable: &str,
        name: &str,
    ) -> Known<Option<(Setting, Setting)>> {
        let Some(cached) = cache.get(variable) else { return Ok(None) };
        let wish = self.environment(name)?.filter(|wish| !wish.value.trim().is_empty());
        Ok(self.requested(variable)?.is_none().then(|| cached.clone()).zip(wish))
    }

    /// Features that the user leaves alone, and that the cache holds at another value than the default.
    /// Projects write back what they switch off, and only for features is that foreseen here.
    pub(super) fn kept_by_cache(&self) -> Known<Reading> {
        let (mut names, mut evidence) = (Vec::new(), Vec::new());
        let cache = self.cache()?;
        if cache.is_empty() {
            return Ok(Reading::new(false));
        }
        let fresh = self.with_request(Request { fresh: true, ..self.request.clone() });
        for (name, cached) in cache.iter() {
            if self
                .spec(name)
                .is_some_and(|spec| spec.feature.is_some() || !spec.needs.is_empty() || !spec.isa.is_empty())
                && let option = fresh.option(name)?
                && option.requested.is_none()
                && option.is_on() != is_true(&cached.value)
                && fresh.final_value(name).is_some_and(|last| !same(&last.value, &cached.value))
            {
                evidence.push(cached.evidence(name));
                names.push(name.clone());
            }
        }
        Ok(Reading::new(names).because(evidence))
    }
}
