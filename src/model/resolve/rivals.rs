//! Installs that a search did not take, but that still reach the build or that the user meant.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::installs::Install;
use super::sdk_facts::titled;
use super::sdk_files::{Files, include_folder};
use super::{Build, Reading, Selection};
use crate::base::error::{Known, Unknown};
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::language::Language;
use crate::base::version::Version;
use crate::knowledge::catalog::sdks::Sdk;

const HEADER_PATH: &str = "CPATH";

impl Build<'_> {
    /// The header that the compiler really opens: `-I` and `CPATH` beat CMake's `-isystem`.
    fn opened_header(&self, sdk: &Sdk, selection: &Selection) -> Known<Option<(Utf8PathBuf, Reading)>> {
        let Some(selected) = &selection.header else { return Ok(None) };
        // The compiler ignores a folder that is also a system one.
        let overrides = |folder: &str| {
            let is_system = ["/usr/include", "/usr/local/include"].contains(&folder.trim_end_matches('/'))
                || self.machine.real(folder.into())?
                    == self.machine.real(include_folder(sdk, &selected.path))?;
            Known::Ok(!is_system && self.machine.exists(&Utf8Path::new(folder).join(&sdk.header))?)
        };
        for flag in self.flags(Language::Cxx)? {
            if let Some(folder) = flag.words.concat().strip_prefix("-I")
                && overrides(folder)?
            {
                let grounds = self.blame_flags(Reading::new(true), Language::Cxx, &[flag])?;
                return Ok(Some((Utf8Path::new(folder).join(&sdk.header), grounds)));
            }
        }
        let folders = self.path_list(HEADER_PATH)?;
        for folder in &folders {
            if overrides(folder)? {
                let value = folders
                    .iter()
                    .filter(|other| *other != folder)
                    .join(&self.machine.os()?.path_separator().to_string());
                let changes = vec![Change::Env { name: HEADER_PATH.into(), value }];
                let fix = Fix { text: format!("take {folder} out of it"), changes, cost: Cost::Nothing };
                let grounds = Reading::new(true)
                    .because([Evidence::new(HEADER_PATH, "comes before the folder that CMake selects")]);
                return Ok(Some((Utf8Path::new(folder).join(&sdk.header), grounds.fixed_by([fix]))));
            }
        }
        Ok(Some((selected.path.clone(), Reading::new(true))))
    }

    fn opened_version(&self, sdk: &Sdk, selection: &Selection) -> Known<Option<(Version, Reading)>> {
        let Some((header, grounds)) = self.opened_header(sdk, selection)? else { return Ok(None) };
        let version = self
            .versions(sdk, Files { root: None, program: None, header: Some(&header), library: None })?
            .header;
        let version = version.ok_or_else(|| Unknown(format!("cannot read the version of {header}")))?;
        let evidence = Evidence::new(format!("header of {version}"), header.as_str()).at(&header, None);
        Ok(Some((version, Reading { evidence: [vec![evidence], grounds.evidence].concat(), ..grounds })))
    }

    pub(super) fn compiled_version(&self, sdk: &Sdk, selection: &Selection) -> Known<Reading> {
        Ok(match self.opened_version(sdk, selection)? {
            Some((version, grounds)) => Reading { value: version.into(), ..grounds },
            None => Reading::new(None::<Version>),
        })
    }

    /// A library serves a header of its own major release that is no newer than itself.
    pub(super) fn library_is_unfit(&self, sdk: &Sdk, selection: &Selection) -> Known<Reading> {
        let (Some(library), Some(linked)) = (&selection.library, &selection.versions.library) else {
            return Ok(Reading::new(false));
        };
        let Some((compiled, grounds)) = self.opened_version(sdk, selection)? else {
            return Ok(Reading::new(false));
        };
        let precision = linked.precision().min(2);
        let is_unfit = linked.truncated(1) != compiled.truncated(1)
            || linked.truncated(precision) < compiled.truncated(precision);
        let evidence =
            Evidence::new(format!("library of {linked}"), format!("{}, {}", library.path, library.why()));
        Ok(Reading { value: is_unfit.into(), ..grounds }.because([evidence.at(&library.path, None)]))
    }

    /// The installs that the build will not take.
    pub fn passed_over(&self, sdk: &'static Sdk) -> Known<Vec<Install>> {
        let selections = self.selections(sdk)?;
        let hits = selections.iter().flat_map(|selection| {
            [&selection.root, &selection.program, &selection.header, &selection.library]
        });
        let taken: Vec<_> = hits.flatten().map(|hit| self.machine.real(&hit.path)).try_collect()?;
        let mut installs = self.installs(sdk)?;
        installs.retain(|install| {
            !install
                .files()
                .chain([&install.root])
                .any(|file| self.machine.real(file).is_ok_and(|real| taken.contains(&real)))
        });
        Ok(installs)
    }

    /// Those of `variables` that lead to an install which the build will not take.
    pub(super) fn ignored_variables(&self, sdk: &'static Sdk, variables: &[String]) -> Known<Reading> {
        let (mut names, mut evidence) = (Vec::new(), Vec::new());
        for name in variables {
            let Some(setting) = self.requested_or(name, name)?.filter(|setting| !setting.value.is_empty())
            else {
                continue;
            };
            let named = self.machine.real(setting.value.as_str().into())?;
            let holds = |install: &Install| {
                named.starts_with(&install.root) && install.files().any(|file| file.starts_with(&named))
            };
            if let Some(install) = self.passed_over(sdk)?.into_iter().find(holds) {
                names.push(name.clone());
                evidence.push(Evidence::new(
                    name,
                    format!("leads to {} in {}", titled(sdk, install.versions.overall()), install.root),
                ));
            }
        }
        Ok(Reading::new(names).because(evidence))
    }
}
