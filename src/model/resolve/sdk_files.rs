//! The names of an SDK's files, and the versions that they hold.

use camino::Utf8Path;

use super::Build;
use crate::base::error::Known;
use crate::base::platform::Os;
use crate::base::version::Version;
use crate::knowledge::catalog::sdks::{HeaderVersion, Sdk};

/// The name that a build links against.
pub fn link_name(sdk: &Sdk, os: Os) -> Option<String> {
    let stem = sdk.library.as_ref()?;
    Some(match os {
        Os::Windows => format!("{}.lib", sdk.windows_library.as_ref().unwrap_or(stem)),
        Os::Macos => format!("lib{stem}.dylib"),
        Os::Linux | Os::Other => format!("lib{stem}.so"),
    })
}

/// The folder that `#include` would name the SDK's header from.
pub fn include_folder<'p>(sdk: &Sdk, header: &'p Utf8Path) -> &'p Utf8Path {
    header.ancestors().nth(sdk.header.split('/').count()).unwrap_or(header)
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
        let refines = |library: &&Version| {
            self.header
                .iter()
                .all(|header| library.agrees_with(header) && library.precision() > header.precision())
        };
        self.declared.as_ref().or(self.library.as_ref().filter(refines)).or(self.header.as_ref()).cloned()
    }
}

#[derive(Clone, Copy)]
pub struct Files<'a> {
    pub root: Option<&'a Utf8Path>,
    pub program: Option<&'a Utf8Path>,
    pub header: Option<&'a Utf8Path>,
    pub library: Option<&'a Utf8Path>,
}

impl Build<'_> {
    pub(super) fn versions(&self, sdk: &Sdk, files: Files) -> Known<Versions> {
        let mut versions = Versions::default();
        if let (Some(program), Some(pattern)) = (files.program, &sdk.program_version) {
            versions.declared = self.banner_version(program, pattern).ok().flatten();
        }
        for (root, file) in
            files.root.iter().flat_map(|root| sdk.release_files.iter().map(move |file| (root, file)))
        {
            let found = self.machine.matches(&root.join(file), r"\A\s*([\d.]+)")?;
            versions.declared =
                versions.declared.or(found.first().and_then(|found| Version::leading(&found.groups[0])));
        }
        for (header, source) in
            files.header.iter().flat_map(|header| sdk.versions.iter().map(move |source| (header, source)))
        {
            if versions.header.is_none() {
                versions.header = self.header_version(include_folder(sdk, header), source)?;
            }
        }
        versions.library = files.library.map(|library| self.library_version(library)).transpose()?.flatten();
        Ok(versions)
    }

    pub(super) fn banner_version(&self, program: &Utf8Path, pattern: &str) -> Known<Option<Version>> {
        let found = crate::base::pattern::matches(&self.machine.banner(program)?, pattern)?;
        Ok(found.first().and_then(|found| Version::leading(&found.groups[0])))
    }

    fn header_version(&self, folder: &Utf8Path, source: &HeaderVersion) -> Known<Option<Version>> {
        let names = itertools::join(source.macros.iter().chain(&source.packed_macro), "|");
        let found = self.machine.matches(
            &folder.join(&source.file),
            &format!(r"(?m)^[ \t]*#[ \t]*define[ \t]+({names})[ \t]+\(?(\d+)"),
        )?;
        let number = |name: &String| {
            found.iter().find(|found| found.groups[0] == *name)?.groups[1].parse::<u64>().ok()
        };
        Ok(match &source.packed_macro {
            Some(name) => {
                number(name).and_then(|packed| Version::new(vec![packed / 1000, packed % 1000 / 10]))
            }
            None => Version::new(source.macros.iter().map_while(number).collect()),
        })
    }

    /// The soname has only the major number; the real file's name has them all. A DLL holds its own.
    pub(super) fn library_version(&self, library: &Utf8Path) -> Known<Option<Version>> {
        let real = self.machine.real(library)?;
        match real.extension().map(str::to_lowercase).as_deref() {
            Some("dll") => self.machine.dll_version(&real),
            Some("lib") => {
                let Some(dll) = self.machine.dll_of(&real)? else { return Ok(None) };
                // In lib, lib/x64 or lib/12.9/x64, as the DLL is in bin, bin/x64 or bin/12.9.
                let folder = real.parent().unwrap_or(&real).as_str();
                let (root, below) = folder.rsplit_once("/lib").unwrap_or((folder, ""));
                for below in [below, below.trim_end_matches("/x64"), "/x64"] {
                    if let Some(file) = self.matching(&format!("{root}/bin{below}/{dll}"))?.first() {
                        return self.machine.dll_version(file);
                    }
                }
                Ok(dll.split_once("64_").and_then(|(_, major)| Version::leading(major.get(..2)?)))
            }
            _ => Ok(real.file_name().and_then(|name| Version::leading(name.split_once(".so.")?.1))),
        }
    }
}
