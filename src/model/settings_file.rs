//! Toolchain files and initial-cache (`-C`) files.

use camino::Utf8Path;
use indexmap::IndexMap;
use itertools::Itertools;

use super::{CmakeContext, Request, Settings, Variable};
use crate::base::{Define, Error, Known, Result, Setting, Unknown, tidy};
use crate::syntax::cmake::{Assignment, Event, Outline, Value, environment_name, reader};

const TOOLCHAIN: &str = "CMAKE_TOOLCHAIN_FILE";

/// What a toolchain file sets.
#[derive(Default)]
pub struct ToolchainFile {
    pub variables: IndexMap<String, Override>,
    /// Why CMake will refuse the file.
    pub fault: Option<String>,
    /// A fatal message that it is certain to reach.
    pub stop: Option<Event<Value>>,
    pub unfollowed: Vec<String>,
}

pub enum Override {
    /// A normal variable or a forced cache entry, which hides the user's `-D`.
    Always(Known<Setting>),
    /// A file that was not followed may set it, unless the user does.
    IfUnset(Unknown),
}

impl ToolchainFile {
    pub fn read(settings: &Settings) -> Known<Self> {
        let Settings { cx, project, environment, cache, .. } = settings;
        let named = settings.given(TOOLCHAIN)?.or(cache.get(TOOLCHAIN)?).or(environment.get(TOOLCHAIN)?);
        let Some(named) = named.filter(|named| !named.value.is_empty()) else { return Ok(Self::default()) };
        let build_folder = cx.request.build_folder.path.iter().map(|path| cx.request.folders.absolute(path));
        let files = build_folder.chain([project.cmake_source()]).map(|path| tidy(&path.join(&named.value)));
        let file = files.find_or_last(|file| cx.checkout.files.exists(file) == Ok(true)).unwrap_or_default();
        let (outline, unfollowed) = match read(settings, &file) {
            Ok(read) => read,
            Err(fault) => return Ok(Self { fault: Some(fault), ..Self::default() }),
        };
        let mut variables = IndexMap::new();
        for name in ["CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"].into_iter().filter(|_| outline.is_partial) {
            let why = format!("the toolchain file {} includes one that is not followed", named.value);
            variables.insert(name.into(), Override::IfUnset(Unknown(why)));
        }
        for assignment in outline.assignments.iter().filter(|assignment| assignment.value.is_some()) {
            variables.insert(assignment.name.clone(), Override::Always(setting_of(settings, assignment)));
        }
        let fault = outline.syntax_errors.iter().find(|event| event.is_certain);
        let fault = fault.map(|event| format!("{}: {}", project.origin_at(&event.location), event.what));
        Ok(Self { variables, fault, stop: certain_stop(&outline), unfollowed })
    }
}

fn certain_stop(outline: &Outline) -> Option<Event<Value>> {
    outline.fatal_errors.iter().find(|event| event.is_certain).cloned()
}

fn setting_of(settings: &Settings, assignment: &Assignment) -> Known<Setting> {
    let origin = settings.project.origin_at(&assignment.location);
    let value = assignment.value.clone().unwrap_or_default();
    let value = value
        .known()
        .ok_or_else(|| Unknown(format!("only CMake can tell the {} of {origin}", assignment.name)))?;
    Ok(Setting { value: value.into(), origin })
}

/// The outline of an initial-cache or toolchain file, and what in it could not be followed.
fn read(settings: &Settings, file: &Utf8Path) -> Result<(Outline, Vec<String>), String> {
    match settings.cx.checkout.script(file).as_deref() {
        None => return Err(format!("cannot read {file}")),
        Some(Err(error)) => return Err(format!("{file}:{}: {}", error.line, error.message)),
        Some(Ok(_)) => {}
    }
    let context = CmakeContext { settings, project: None, detected: None };
    let outline = reader::read(&context, file, &settings.project.cmake_source());
    let commands = outline.unfollowed.iter().map(|event| (&event.what, &event.location));
    let relevant = outline.assignments.iter().filter(|set| set.is_cached || set.name.starts_with("CMAKE_"));
    let unknown = relevant.filter(|set| setting_of(settings, set).is_err());
    let all = commands.chain(unknown.map(|set| (&set.name, &set.location)));
    let unfollowed = all.map(|(what, at)| format!("{what} at {}", settings.project.origin_at(at))).collect();
    Ok((outline, unfollowed))
}

pub fn with_initial_cache(settings: &Settings, file: &Utf8Path) -> Result<Request> {
    let (outline, unfollowed) = read(settings, &settings.cx.request.folders.absolute(file))
        .map_err(|fault| Error::new(fault).help("it is named by -C"))?;
    let mut request = settings.cx.request.clone();
    request.command.unfollowed.extend(unfollowed);
    request.command.stop = request.command.stop.or(certain_stop(&outline));
    for assignment in outline.assignments.iter().filter(|assignment| assignment.is_cached) {
        let name = assignment.name.clone();
        let exported = environment_name(&name);
        match (exported, setting_of(settings, assignment)) {
            (Some(_), Err(_)) => {}
            (Some(name), Ok(Setting { value, origin })) => {
                let value = Some(value).filter(|value| !value.is_empty());
                request.environment.insert(name.into(), Variable { value, set_in: Some(origin.into()) });
            }
            (None, Err(unknown)) => drop(request.variables.undecided.insert(name, unknown)),
            (None, Ok(_)) if assignment.value.is_none() => _ = request.variables.defines.shift_remove(&name),
            (None, Ok(Setting { value, origin })) => {
                request.define(Define { name, kind: assignment.kind.clone(), value }, origin)
            }
        }
    }
    Ok(request)
}
