//! Folds the arguments of the build command, presets and initial-cache files into the request.

use camino::Utf8Path;
use itertools::Itertools;

use super::{Build, Request, Variable, isolation, with_initial_cache};
use crate::base::{Error, Origin, Os, Result, parse_define};
use crate::knowledge::profile::FlagValue;
use crate::syntax::cmake::arguments::{self, Arguments, Step};
use crate::syntax::cmake::presets::{Context, Kind, Located, Presets};
use crate::syntax::command::{Tool, pip, shell};

/// `preset` is one given to buildprobe itself; `later` is a build preset that the command goes on to use.
pub fn with_arguments(build: &Build, preset: Option<&str>, later: Option<(Kind, String)>) -> Result<Request> {
    let mut request = build.request.clone();
    let mut own = Arguments::default();
    match &build.request.command.tool {
        Some(Tool::Cmake(arguments)) => own = arguments.clone(),
        Some(Tool::Script(_, words)) => take_script_flags(build, words, &mut request)?,
        Some(Tool::SetupPy(words)) => {
            request.build_folder.fresh = words.iter().any(|word| word == "--cmake");
            let defines = words.iter().filter(|word| word.starts_with("-D")).cloned().collect_vec();
            own = for_cmake(build, &defines, &mut request)?;
        }
        Some(Tool::Pip(install)) => {
            let settings = isolation::settings(build, install)?;
            request.command.is_isolated =
                isolation::is_isolated(build, install, !settings.is_empty()).ok().flatten();
            own = for_cmake(build, &pip::cmake_words(settings.iter()), &mut request)?;
        }
        None => {}
    }
    own.preset = own.preset.or(preset.map(Into::into));
    if let Some((kind, name)) = later {
        let (configure, jobs) = with_presets(build, |presets| presets.configure_preset_of(kind, &name))?;
        let (goal, (targets, configuration)) =
            (&mut request.command.goal, with_presets(build, |presets| presets.goal_of(kind, &name))?);
        goal.targets.extend(targets.into_iter().filter(|_| build.request.command.goal.targets.is_empty()));
        goal.configuration = goal.configuration.take().or(configuration);
        (own.preset, request.command.jobs) = (own.preset.or(Some(configure)), request.command.jobs.or(jobs));
    }
    request = taking(&build.with_request(request), &own, &Origin::CommandLine)?;

    let passes_none_on = build.driver.python && build.driver.arguments.is_empty();
    if passes_none_on && request.environment.contains_key("CMAKE_ARGS") {
        request.command.ignored.push("CMAKE_ARGS".into());
    }
    for name in &build.driver.arguments {
        let Some(setting) = build.environment.get(name)? else { continue };
        // Source: scikit-build-core's manual, under configuration.
        let items = setting.value.split(';');
        let words = match name.as_str() {
            "SKBUILD_CMAKE_ARGS" => items.map(Into::into).collect(),
            "SKBUILD_CMAKE_DEFINE" => {
                items.filter(|item| !item.is_empty()).map(|item| format!("-D{item}")).collect()
            }
            _ if build.driver.only_appends => setting.value.split_whitespace().map(Into::into).collect(),
            // It splits as a POSIX shell does, on every system.
            _ => {
                let (dropped, kept) = Os::Linux
                    .split_words(&setting.value)
                    .into_iter()
                    .partition(|word| build.driver.drops(word));
                request.command.dropped = dropped;
                kept
            }
        };
        let parsed = shell::refuse_typography(&words).and_then(|()| arguments::parse(&words));
        let parsed = parsed.map_err(|error| error.within(name))?;
        request = taking(&build.with_request(request), &parsed, &Origin::Arguments(name.clone()))?;
    }
    Ok(request)
}

/// Arguments for CMake on a Python driver's command line, which only scikit-build's drivers pass on.
fn for_cmake(build: &Build, words: &[String], request: &mut Request) -> Result<Arguments> {
    if !build.driver.is_scikit_build() {
        request.command.ignored.extend_from_slice(words);
        return Ok(Arguments::default());
    }
    arguments::parse(words)
}

fn take_script_flags(build: &Build, words: &[String], request: &mut Request) -> Result<()> {
    for (flag, values) in script_flags(words) {
        let Some(spec) = build.driver.flags.get(flag) else { continue };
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
                let count = values.first().and_then(|count| count.parse().ok()).filter(|count| *count > 0);
                request.command.jobs = Some(
                    count.map_or_else(|| build.machine.resources().map(|resources| resources.cores), Ok)?,
                );
            }
            None => {}
        }
    }
    Ok(())
}

fn with_presets<T>(build: &Build, work: impl FnOnce(&Presets) -> Result<T>) -> Result<T> {
    let files = &build.checkout.files;
    let system = match build.machine.os()? {
        Os::Windows => "Windows",
        Os::Macos => "Darwin",
        Os::Linux | Os::Other => "Linux",
    };
    work(&Presets::load(Context {
        source: &build.project.cmake_source(),
        system,
        read: &|path| files.exists(path)?.then(|| files.strict_text(path)).transpose(),
        environment: &|name| Some(build.environment.get(name).ok()??.value),
    })?)
}

/// CMake takes a preset's variables, and then `-D`, `-C` and `-U` in order.
fn taking(build: &Build, arguments: &Arguments, origin: &Origin) -> Result<Request> {
    let mut request = build.request.clone();
    request.build_folder.fresh |= arguments.fresh;
    request.command.newest_option = request.command.newest_option.max(arguments.newest_option.clone());
    request.command.project_file = arguments.project_file.clone().or(request.command.project_file);
    let configure = |name: &String| with_presets(build, |presets| presets.configure(name));
    let preset = arguments.preset.as_ref().map(configure).transpose()?.unwrap_or_default();
    let origin_at = |file: &Utf8Path, at| build.request.folders.origin(file, at, arguments.preset.clone());
    request.command.preset = arguments.preset.clone().or(request.command.preset);
    request.build_folder.path = request.build_folder.path.or(preset.build_folder);
    for Located { value: (name, value), file, line } in preset.environment {
        request.environment.insert(name, Variable { value, set_in: Some(origin_at(&file, line).into()) });
    }
    for Located { value, file, line } in preset.variables {
        request.define(value, origin_at(&file, line));
    }
    for step in &arguments.steps {
        match step {
            Step::Define(define) => request.define(define.clone(), origin.clone()),
            Step::InitialCache(file) => {
                request = with_initial_cache(&build.with_request(request).settings, file.as_str().into())?
            }
            Step::Undefine(pattern) => {
                let pattern = glob::Pattern::new(pattern)
                    .map_err(|error| Error::new(format!("cannot read -U {pattern}: {error}")))?;
                request.variables.defines.retain(|name, _| !pattern.matches(name));
                request.build_folder.uncached.push(pattern);
            }
        }
    }
    if arguments.preset.is_some() && !build.driver.takes_presets() {
        return Err(Error::new(format!("{} takes no preset", build.driver.name))
            .help("presets are for --driver cmake"));
    }
    Ok(request)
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
