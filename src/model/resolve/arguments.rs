//! Folds the arguments of the build command, presets and initial-cache files into the request.

use camino::Utf8Path;
use itertools::Itertools;

use super::Build;
use crate::base::error::{Error, Result};
use crate::base::platform::Os;
use crate::base::setting::{Origin, parse_define};
use crate::knowledge::profile::FlagValue;
use crate::model::request::{Request, Variable};
use crate::syntax::cmake::arguments;
use crate::syntax::cmake::arguments::{Arguments, Step};
use crate::syntax::cmake::presets::{Context, Kind, Located, Presets};
use crate::syntax::command::Tool;

impl Build<'_> {
    /// `preset` is one given to buildprobe itself, and `later` one that the command builds with.
    pub fn with_arguments(&self, preset: Option<&str>, later: Option<&(Kind, String)>) -> Result<Request> {
        let mut request = self.request.clone();
        let mut own = Arguments::default();
        match &self.request.tool {
            Some(Tool::Cmake(arguments)) => own = arguments.clone(),
            Some(Tool::Script(_, words)) => self.take_script_flags(words, &mut request)?,
            Some(Tool::SetupPy(words)) => {
                request.fresh = words.iter().any(|word| word == "--cmake");
                own = self.for_cmake(
                    &words.iter().filter(|word| word.starts_with("-D")).cloned().collect_vec(),
                    &mut request,
                )?;
            }
            Some(Tool::Pip(install)) => own = self.for_cmake(&install.cmake_words, &mut request)?,
            None => {}
        }
        own.preset = own.preset.or(preset.map(Into::into));
        if let Some((kind, name)) = later {
            let (configure, jobs) = self.with_presets(|presets| presets.configure_preset_of(*kind, name))?;
            (own.preset, request.jobs) = (own.preset.or(Some(configure)), request.jobs.or(jobs));
        }
        request = self.with_request(request).taking(&own, &Origin::CommandLine)?;

        if self.driver.arguments.is_empty()
            && self.driver.python
            && request.environment.contains_key("CMAKE_ARGS")
        {
            request.ignored.push("CMAKE_ARGS".into());
        }
        for name in &self.driver.arguments {
            let Some(setting) = self.environment(name)? else { continue };
            // Source: scikit-build-core's manual, under configuration.
            let words = match name.as_str() {
                "SKBUILD_CMAKE_ARGS" => setting.value.split(';').map(Into::into).collect(),
                "SKBUILD_CMAKE_DEFINE" => setting
                    .value
                    .split(';')
                    .filter(|item| !item.is_empty())
                    .map(|item| format!("-D{item}"))
                    .collect(),
                // It splits as a POSIX shell does, on every system.
                _ => Os::Linux.split_words(&setting.value),
            };
            let parsed = crate::syntax::command::shell::refuse_typography(&words)
                .and_then(|()| arguments::parse(&words));
            request = self
                .with_request(request)
                .taking(&parsed.map_err(|error| error.within(name))?, &Origin::Arguments(name.clone()))?;
        }
        Ok(request)
    }

    /// Only a driver that takes CMake's arguments from variables takes them on its command line.
    fn for_cmake(&self, words: &[String], request: &mut Request) -> Result<Arguments> {
        if self.driver.arguments.is_empty() {
            request.ignored.extend_from_slice(words);
            return Ok(Arguments::default());
        }
        arguments::parse(words)
    }

    fn take_script_flags(&self, words: &[String], request: &mut Request) -> Result<()> {
        for (flag, values) in script_flags(words) {
            let Some(spec) = self.driver.flags.get(flag) else { continue };
            let mut define = |text: String| {
                let define = parse_define(&text)
                    .map_err(|advice| Error::new(format!("cannot read `{flag} {text}`")).help(advice))?;
                request.define(define, Origin::Arguments(flag.into()));
                Result::<()>::Ok(())
            };
            spec.set.iter().try_for_each(|(name, value)| define(format!("{name}={}", value.for_cmake())))?;
            match &spec.value {
                Some(FlagValue::Option(name)) => define(format!("{name}={}", values.join(";")))?,
                Some(FlagValue::Defines) => values.iter().try_for_each(|text| define(text.to_string()))?,
                Some(FlagValue::Jobs) => {
                    let count =
                        values.first().and_then(|count| count.parse().ok()).filter(|count| *count > 0);
                    request.jobs = Some(
                        count
                            .map_or_else(|| self.machine.resources().map(|resources| resources.cores), Ok)?,
                    );
                }
                None => {}
            }
        }
        Ok(())
    }

    fn with_presets<T>(&self, work: impl FnOnce(&Presets) -> Result<T>) -> Result<T> {
        let files = &self.checkout.files;
        let system = match self.machine.os()? {
            Os::Windows => "Windows",
            Os::Macos => "Darwin",
            Os::Linux | Os::Other => "Linux",
        };
        work(&Presets::load(Context {
            source: &self.cmake_source(),
            system,
            read: &|path| files.exists(path)?.then(|| files.strict_text(path)).transpose(),
            environment: &|name| Some(self.environment(name).ok()??.value),
        })?)
    }

    /// CMake takes a preset's variables, and then `-D`, `-C` and `-U` in order.
    fn taking(&self, arguments: &Arguments, origin: &Origin) -> Result<Request> {
        let mut request = self.request.clone();
        request.fresh |= arguments.fresh;
        let preset = arguments
            .preset
            .as_ref()
            .map(|name| self.with_presets(|presets| presets.configure(name)))
            .transpose()?
            .unwrap_or_default();
        let origin_of = |file: &Utf8Path, line| Origin::File {
            path: self.shown(file),
            line,
            preset: arguments.preset.clone(),
        };
        request.preset = arguments.preset.clone().or(request.preset);
        request.build_folder = request.build_folder.or(preset.build_folder);
        for Located { value: (name, value), file, line } in preset.environment {
            request.environment.insert(name, Variable { value, set_in: Some(origin_of(&file, line).into()) });
        }
        for Located { value, file, line } in preset.variables {
            request.define(value, origin_of(&file, line));
        }
        for step in &arguments.steps {
            match step {
                Step::Define(define) => {
                    request.define(define.clone(), origin.clone());
                }
                Step::InitialCache(file) => {
                    request = self.with_request(request).with_initial_cache(file.as_str().into())?
                }
                Step::Undefine(pattern) => {
                    let pattern = glob::Pattern::new(pattern)
                        .map_err(|error| Error::new(format!("cannot read -U {pattern}: {error}")))?;
                    request.defines.retain(|name, _| !pattern.matches(name));
                    request.uncached.push(pattern);
                }
            }
        }
        if arguments.preset.is_some()
            && !self.driver.names.iter().any(|name| name == "cmake")
            && self.driver.arguments.is_empty()
        {
            return Err(Error::new(format!("{} takes no preset", self.driver_name))
                .help("presets are for --driver cmake"));
        }
        Ok(request)
    }
}

/// Each `--flag`, and the words up to the next.
pub fn script_flags(words: &[String]) -> Vec<(&str, Vec<&str>)> {
    let mut flags: Vec<(&str, Vec<&str>)> = Vec::new();
    for word in words {
        match (flags.last_mut(), word.split_once('=')) {
            (Some((_, values)), _) if !word.starts_with("--") => values.push(word),
            (_, Some((flag, value))) => flags.push((flag, vec![value])),
            _ => flags.push((word, Vec::new())),
        }
    }
    flags
}
