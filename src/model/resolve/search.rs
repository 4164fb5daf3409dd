//! Runs a project's searches, to learn which install of an SDK it will take.

use std::rc::Rc;

use camino::Utf8Path;

use super::Build;
use super::paths::{Hit, Scope};
use super::sdk_files::{Files, Versions, include_folder, link_name};
use crate::base::error::Known;
use crate::knowledge::catalog::sdks::Sdk;
use crate::knowledge::profile::{PathTemplate, Search};

pub struct Selection {
    pub name: String,
    pub search: Search,
    pub root: Option<Hit>,
    pub program: Option<Hit>,
    pub header: Option<Hit>,
    pub library: Option<Hit>,
    pub missing: Vec<Missing>,
    pub versions: Versions,
}

pub struct Missing {
    pub file: String,
    pub looked_in: String,
}

impl Selection {
    pub fn is_complete(&self) -> bool {
        self.missing.is_empty()
    }
}

impl Build<'_> {
    /// One for each search that the build makes. The first is the one that counts.
    pub fn selections(&self, sdk: &'static Sdk) -> Known<Rc<Vec<Selection>>> {
        self.known.selections.get(sdk, &format!("the search for {}", sdk.title), || {
            let mut names = Vec::new();
            for choice in self.profile.content.find.get(sdk).into_iter().flatten() {
                match self.chosen([choice]) {
                    // Doubt about a later search matters only to the facts that compare them.
                    Err(_) if !names.is_empty() => {}
                    chosen => names.extend(chosen?),
                }
            }
            names.into_iter().map(|name| self.search(sdk, name)).collect()
        })
    }

    /// The SDKs that the rules had reason to look for, and that were there.
    pub fn selected(&self) -> Vec<(&'static Sdk, Rc<Vec<Selection>>)> {
        let is_taken = |selection: &Selection| selection.is_complete() || selection.program.is_some();
        let searched = crate::knowledge::catalog::sdks::all()
            .filter_map(|sdk| Some((sdk, self.known.selections.peek(&sdk)?)));
        searched.filter(|(_, selections)| selections.first().is_some_and(is_taken)).collect()
    }

    fn search(&self, sdk: &Sdk, name: &str) -> Known<Selection> {
        let search = &self.profile.content.searches[name];
        let programs = sdk.program.as_ref().map_or(Ok(Vec::new()), |name| self.program_files(name))?;
        let mut missing = Vec::new();
        let mut find =
            |templates: &Option<Vec<PathTemplate>>, root: Option<&Hit>, files: &[String], what: &str| {
                let Some(templates) = templates else { return Known::Ok(None) };
                let scope = Scope { root, files };
                let hit = self.first_hit(templates, scope)?;
                if hit.is_none() {
                    missing.push(Missing { file: what.into(), looked_in: self.looked_in(templates, scope)? });
                }
                Ok(hit)
            };

        let mut root = find(&search.root, None, &programs, &sdk.title)?;
        let (mut program, mut header, mut library) = (None, None, None);
        if root.is_some() || search.root.is_none() {
            let libraries = Vec::from_iter(link_name(sdk, self.target_os()?));
            program = find(
                &search.program,
                root.as_ref(),
                &programs,
                sdk.program.as_deref().unwrap_or("its program"),
            )?;
            root = root.or(above(program.as_ref(), 2));
            header = find(&search.header, root.as_ref(), std::slice::from_ref(&sdk.header), &sdk.header)?;
            library = find(&search.library, root.as_ref(), &libraries, &libraries.concat())?;
            find(&search.module, root.as_ref(), &[], "its CMake module")?;
            let header_depth = header.as_ref().map_or(0, |header| {
                header.path.components().count() - include_folder(sdk, &header.path).components().count() + 1
            });
            root = root.or(above(header.as_ref(), header_depth)).or(above(library.as_ref(), 2));
        }

        // The version of an SDK may stand in a header that its search does not ask for.
        let own_header = match (&header, &root) {
            (None, Some(root)) => self.own_header(sdk, root)?,
            _ => header.clone(),
        };
        let files = Files {
            root: path(&root),
            program: path(&program),
            header: path(&own_header),
            library: path(&library),
        };
        let versions = self.versions(sdk, files)?;
        Ok(Selection {
            name: name.into(),
            search: search.clone(),
            root,
            program,
            header,
            library,
            missing,
            versions,
        })
    }

    pub(super) fn missing_packages(&self, sdk: &'static Sdk, selection: &Selection) -> Known<Vec<String>> {
        let (mut missing, mut doubt) = (Vec::new(), None);
        for choice in self.profile.content.packages.get(sdk).into_iter().flatten() {
            let package = &choice.get_ref().name;
            if !self.has_package(selection, package)? {
                match self.chosen([choice]) {
                    Ok(required) => missing.extend(required.into_iter().map(String::from)),
                    Err(unknown) => doubt = Some(unknown),
                }
            }
        }
        doubt.filter(|_| missing.is_empty()).map_or(Ok(missing), Err)
    }

    fn has_package(&self, selection: &Selection, package: &str) -> Known<bool> {
        let variable = format!("{package}_DIR");
        if let Some(folder) = self.requested_or(&variable, &variable)?
            && !self.machine.names(folder.value.as_str().into(), "*onfig.cmake")?.is_empty()
        {
            return Ok(true);
        }
        let scope = Scope { root: selection.root.as_ref(), files: &[package.into()] };
        Ok(self.first_hit(&selection.search.packages, scope)?.is_some())
    }
}

pub fn path(hit: &Option<Hit>) -> Option<&Utf8Path> {
    hit.as_ref().map(|hit| hit.path.as_path())
}

fn above(hit: Option<&Hit>, levels: usize) -> Option<Hit> {
    hit.and_then(|hit| Some(Hit { path: hit.path.ancestors().nth(levels)?.into(), via: hit.via.clone() }))
}
