//! The names of an SDK's files, and the versions that they hold.

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::{Known, Os, Version, pattern};
use crate::knowledge::catalog::sdks::{HeaderVersion, Sdk};
use crate::machine::Machine;

/// The name that a build links against.
pub fn link_name(sdk: &Sdk, os: Os) -> Option<String> {
    let stem = sdk.library.as_ref()?;
    Some(match os {
        Os::Windows => format!("{}.lib", sdk.windows_library.as_ref().unwrap_or(stem)),
        Os::Macos => format!("lib{stem}.dylib"),
        Os::Linux | Os::Other => format!("lib{stem}.so"),
    })
}

/// The include directory from which the SDK's header is named, as in `#include <nvtx3/nvToolsExt.h>`.
pub fn include_folder<'p>(sdk: &Sdk, header: &'p Utf8Path) -> &'p Utf8Path {
    header.ancestors().nth(sdk.header.split('/').count()).unwrap_or(header)
}

pub fn titled(sdk: &Sdk, version: Option<Version>) -> String {
    version.map_or(sdk.title.clone(), |version| format!("{} {version}", sdk.title))
}

#[derive(Clone, Debug, Default)]
pub struct Versions {
    /// From the SDK's program or its release file.
    pub declared: Option<Version>,
    pub header: Option<Version>,
    pub library: Option<Version>,
}

impl Versions {
    pub fn overall(&self) -> Option<Version> {
        // A library's name often has one number more than the header does.
        let extends =
            |long: &Version, short: &Version| long.agrees_with(short) && long.precision() > short.precision();
        let refines = |library: &&Version| self.header.iter().all(|header| extends(library, header));
        self.declared.as_ref().or(self.library.as_ref().filter(refines)).or(self.header.as_ref()).cloned()
    }
}

#[derive(Clone, Copy, Default)]
pub struct Files<'a> {
    pub root: Option<&'a Utf8Path>,
    pub program: Option<&'a Utf8Path>,
    pub header: Option<&'a Utf8Path>,
    pub library: Option<&'a Utf8Path>,
}

impl<'a> Files<'a> {
    pub fn of(paths: [Option<&'a Utf8PathBuf>; 4]) -> Self {
        let [root, program, header, library] = paths.map(|path| path.map(Utf8PathBuf::as_path));
        Self { root, program, header, library }
    }
}

pub fn banner_version(machine: &Machine, program: &Utf8Path, pattern: &str) -> Known<Option<Version>> {
    let found = pattern::matches(&machine.banner(program)?, pattern)?;
    Ok(found.first().and_then(|found| Version::leading(&found.groups[0])))
}

pub fn header_version(machine: &Machine, folder: &Utf8Path, file: &HeaderVersion) -> Known<Option<Version>> {
    let names = itertools::join(file.macros.iter().chain(&file.packed_macro), "|");
    let pattern = format!(r"(?m)^[ \t]*#[ \t]*define[ \t]+({names})[ \t]+\(?(\d+)");
    let found = machine.matches(&folder.join(&file.file), &pattern)?;
    let number = |name: &String| found.iter().find(|one| one.groups[0] == *name)?.groups[1].parse().ok();
    Ok(match &file.packed_macro {
        Some(name) => {
            number(name).and_then(|packed: u64| Version::new(vec![packed / 1000, packed % 1000 / 10]))
        }
        None => Version::new(file.macros.iter().map_while(number).collect()),
    })
}
