//! Every install of every SDK, whether or not a build would find it.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use itertools::Itertools;

use super::Build;
use super::paths::{Hit, Scope};
use super::sdk_files::{Files, Versions, link_name};
use crate::base::error::Known;
use crate::base::paths::with_slashes;
use crate::base::platform::Os;
use crate::knowledge::catalog::sdks::{CATALOG, Sdk};
use crate::knowledge::profile::PathTemplate;

pub struct Install {
    pub sdk: &'static Sdk,
    pub root: Utf8PathBuf,
    pub found_by: Vec<String>,
    pub program: Option<Utf8PathBuf>,
    pub header: Option<Utf8PathBuf>,
    pub library: Option<Utf8PathBuf>,
    pub versions: Versions,
    pub packages: Vec<String>,
}

impl Install {
    pub fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        [&self.program, &self.header, &self.library].into_iter().flatten()
    }
}

impl Build<'_> {
    pub fn installs(&self, sdk: &'static Sdk) -> Known<Vec<Install>> {
        let mut installs: Vec<(Vec<Utf8PathBuf>, Install)> = Vec::new();
        let mut owners: HashMap<Utf8PathBuf, Vec<usize>> = HashMap::new();
        for (root, found_by) in
            self.known.prefixes.get((), "the search for installs", || self.prefixes())?.iter()
        {
            for install in self.installs_under(sdk, root.clone(), found_by)? {
                // Links make one install look like several; the real files tell.
                let identity: Vec<_> = install.files().map(|file| self.machine.real(file)).try_collect()?;
                let within = |small: &[Utf8PathBuf], large: &[Utf8PathBuf]| {
                    small.iter().all(|file| large.contains(file))
                };
                let sharing = identity.iter().filter_map(|file| owners.get(file)).flatten().copied();
                let same = sharing
                    .filter(|index| {
                        within(&identity, &installs[*index].0) || within(&installs[*index].0, &identity)
                    })
                    .min();
                identity.iter().for_each(|file| {
                    owners.entry(file.clone()).or_default().push(same.unwrap_or(installs.len()))
                });
                match same.map(|index| &mut installs[index]) {
                    Some(known) => {
                        let found_by = known.1.found_by.iter().chain(found_by).unique().cloned().collect();
                        if identity.len() > known.0.len() {
                            *known = (identity, install);
                        }
                        known.1.found_by = found_by;
                    }
                    None => installs.push((identity, install)),
                }
            }
        }
        Ok(installs.into_iter().map(|(_, install)| install).collect())
    }

    fn prefixes(&self) -> Known<IndexMap<Utf8PathBuf, Vec<String>>> {
        let mut prefixes: IndexMap<Utf8PathBuf, Vec<String>> = IndexMap::new();
        for hit in self.all_hits(&CATALOG.prefixes, Scope::default())? {
            // `PATH` and its like may name conda's `targets/<platform>` or ROCm's `hip`.
            let real = self.machine.real(&hit.path)?;
            let whole = real
                .parent()
                .filter(|parent| parent.file_name() == Some("targets"))
                .and_then(Utf8Path::parent);
            let whole = whole.or(real.parent().filter(|_| real.file_name() == Some("hip"))).unwrap_or(&real);
            let how = hit.via.filter(|via| via != "HOME").unwrap_or_else(|| hit.path.into());
            let found_by = prefixes.entry(whole.into()).or_default();
            found_by.extend(Some(how).filter(|how| !found_by.contains(how)));
        }
        // Where /bin links to /usr/bin, / is /usr over again.
        prefixes.shift_remove(Utf8Path::new("/"));
        Ok(prefixes)
    }

    fn files_in(&self, folders: &[PathTemplate], root: &Hit, names: &[String]) -> Known<Vec<Utf8PathBuf>> {
        let mut files = Vec::new();
        for folder in self.all_hits(folders, Scope { root: Some(root), files: &[] })? {
            for name in names {
                let found = if name.contains('*') {
                    self.machine.names(&folder.path, name)?
                } else {
                    vec![name.clone()]
                };
                for file in found.iter().map(|name| with_slashes(folder.path.join(name))) {
                    files.extend(self.machine.exists(&file)?.then_some(file));
                }
            }
        }
        Ok(files)
    }

    pub(super) fn own_header(&self, sdk: &Sdk, root: &Hit) -> Known<Option<Hit>> {
        let headers = self.files_in(&CATALOG.headers, root, std::slice::from_ref(&sdk.header))?;
        Ok(headers.into_iter().next().map(|path| Hit { path, via: None }))
    }

    fn installs_under(
        &self,
        sdk: &'static Sdk,
        root: Utf8PathBuf,
        found_by: &[String],
    ) -> Known<Vec<Install>> {
        let root = Hit { path: root, via: None };
        let programs = sdk.program.as_ref().map_or(Ok(Vec::new()), |name| self.program_files(name))?;
        let program = self.files_in(&CATALOG.programs, &root, &programs)?.into_iter().next();
        let header = self.own_header(sdk, &root)?.map(|hit| hit.path);

        // Wheels and run-time packages have no unversioned name.
        let names = link_name(sdk, self.machine.os()?)
            .into_iter()
            .flat_map(|name| [name.clone(), format!("{name}.[0-9]*")]);
        let mut libraries = self.files_in(&CATALOG.libraries, &root, &names.collect_vec())?;
        if libraries.is_empty() && self.machine.os()? == Os::Windows {
            let dlls = sdk.library.iter().map(|stem| format!("{stem}64_[0-9]*.dll"));
            libraries = self.files_in(&CATALOG.dlls, &root, &dlls.collect_vec())?;
        }
        let libraries: Vec<_> = libraries.iter().map(|library| self.machine.real(library)).try_collect()?;
        let mut libraries = distinct_releases(&libraries).into_iter();

        let packages = self.all_hits(&sdk.packages, Scope { root: Some(&root), files: &[] })?;
        let packages =
            packages.iter().filter_map(|config| Some(config.path.parent()?.file_name()?.to_owned()));
        let packages = packages.sorted().dedup().collect_vec();

        // The program and the header go with the library that a build would link.
        let first = (program, header, libraries.next());
        let groups = [first].into_iter().chain(libraries.map(|library| (None, None, Some(library))));
        let mut installs = Vec::new();
        for (program, header, library) in groups.filter(|group| *group != (None, None, None)) {
            let files = Files {
                root: Some(&root.path),
                program: program.as_deref(),
                header: header.as_deref(),
                library: library.as_deref(),
            };
            let versions = self.versions(sdk, files)?;
            let (root, found_by, packages) = (root.path.clone(), found_by.into(), packages.clone());
            installs.push(Install { sdk, root, found_by, program, header, library, versions, packages });
        }
        Ok(installs)
    }
}

/// Copying a folder can turn `libx.so` and `libx.so.8` into files beside `libx.so.8.1.0`.
fn distinct_releases(libraries: &[Utf8PathBuf]) -> Vec<Utf8PathBuf> {
    let has_longer_name =
        |short: &Utf8PathBuf| libraries.iter().any(|long| long.as_str().starts_with(&format!("{short}.")));
    libraries.iter().filter(|library| !has_longer_name(library)).unique().cloned().collect()
}
