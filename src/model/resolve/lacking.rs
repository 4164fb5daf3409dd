//! Whether one of CMake's searches is sure to find nothing. It looks in more places than CMake does.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Build;
use super::paths::{Hit, Scope};
use crate::base::error::Known;
use crate::base::platform::Os;
use crate::syntax::cmake::reader::items;
use crate::syntax::cmake::required::{DIVERTING_VARIABLES, FOLDER_VARIABLES, Kind, Sought, variables_of};

/// `<name>*/lib/<arch>/<name>*/cmake` is the deepest that find_package goes, before any suffix.
const PACKAGE_DEPTH: usize = 6;

impl Build<'_> {
    /// Other systems have frameworks and registries, and other drivers bring packages of their own.
    pub(super) fn can_follow_searches(&self) -> Known<bool> {
        for name in DIVERTING_VARIABLES {
            if self.requested_or(name, name)?.is_some_and(|setting| !setting.value.is_empty()) {
                return Ok(false);
            }
        }
        Ok(self.machine.os()? == Os::Linux && self.driver_name == "cmake")
    }

    /// For a rule, which sees the user's variables and not the project's.
    pub(super) fn lacks_by_name(&self, kind: Kind, name: &str) -> Known<bool> {
        let mut sought = Sought::new(kind, [name]);
        let own = variables_of(name).filter(|_| kind == Kind::Package);
        for variable in FOLDER_VARIABLES.into_iter().map(Into::into).chain(own) {
            sought
                .folders
                .extend(self.requested(&variable)?.iter().flat_map(|setting| items(&setting.value)));
            sought.folders.extend(self.path_list(&variable)?);
        }
        self.lacks(&sought)
    }

    pub(super) fn lacks(&self, sought: &Sought) -> Known<bool> {
        if !self.can_follow_searches()? {
            return Ok(false);
        }
        let home = self.environment("HOME")?.map(|setting| setting.value).unwrap_or_default();
        let mut roots = Vec::new();
        for folder in &sought.folders {
            roots.extend(
                self.matching(&folder.strip_prefix('~').map_or(folder.clone(), |rest| home.clone() + rest))?,
            );
        }
        roots.extend(self.place("sought-roots")?.into_iter().map(|hit| hit.path));
        for (root, name) in roots.into_iter().unique().cartesian_product(&sought.names) {
            if self.holds_sought(root, name, sought)? {
                return Ok(false);
            }
        }
        let registered =
            sought.names.iter().map(|name| self.matching(&format!("{home}/.cmake/packages/{name}")));
        Ok(registered.flatten_ok().next().transpose()?.is_none())
    }

    fn holds_sought(&self, root: Utf8PathBuf, name: &str, sought: &Sought) -> Known<bool> {
        let (place, files) = match sought.kind {
            Kind::Package => return self.holds_package(&root, name, &sought.suffixes, PACKAGE_DEPTH),
            Kind::Library => {
                ("sought-libraries", vec![name.into(), format!("lib{name}.so"), format!("lib{name}.a")])
            }
            Kind::Header => ("sought-headers", vec![name.into()]),
            Kind::Program => ("sought-programs", vec![name.into()]),
            Kind::PkgConfig => {
                ("sought-pkg-config", vec![format!("{name}.pc"), format!("{name}-uninstalled.pc")])
            }
        };
        let scope = Scope { root: Some(&Hit { path: root, via: None }), files: &[] };
        let folders =
            self.all_hits(self.profile.content.places.get(place).map_or(&[], Vec::as_slice), scope)?;
        let suffixes = sought.suffixes.iter().map(String::as_str).chain(["."]);
        for (folder, suffix, file) in itertools::iproduct!(&folders, suffixes, &files) {
            if !self
                .matching(folder.path.join(suffix.trim_start_matches('/')).join(file).as_str())?
                .is_empty()
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn holds_package(&self, folder: &Utf8Path, name: &str, suffixes: &[String], depth: usize) -> Known<bool> {
        let any_case = |text: &str| {
            let letter = |c: char| format!("[{}{}]", c.to_ascii_lowercase(), c.to_ascii_uppercase());
            text.chars().map(letter).join("")
        };
        let own = self.machine.names(folder, &(any_case(name) + "*"))?;
        let files = [format!("{name}Config.cmake"), format!("{name}-config.cmake"), format!("{name}.cps")];
        if own.iter().cartesian_product(&files).any(|(one, file)| one.eq_ignore_ascii_case(file)) {
            return Ok(true);
        }
        let usual = ["cmake", "CMake", "cps", "lib", "lib64", "lib32", "share"].map(String::from);
        let multiarch =
            if folder.ends_with("lib") { self.machine.names(folder, "*-linux-*")? } else { Vec::new() };
        for below in own.iter().chain(&usual).chain(&multiarch).chain(suffixes).filter(|_| depth > 0) {
            let below = folder.join(below);
            if self.machine.exists(&below)? && self.holds_package(&below, name, suffixes, depth - 1)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
