//! Whether one of CMake's searches is certain to find nothing. To be safe, more folders are searched than CMake would.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Build;
use super::paths::{Hit, Scope};
use crate::base::error::Known;
use crate::base::platform::Os;
use crate::syntax::cmake::find_query::{FindKind, FindQuery, UNMODELLED_VARIABLES, path_variables};
use crate::syntax::cmake::value::Value;

/// `<name>*/lib/<arch>/<name>*/cmake` is the deepest that find_package goes, before any suffix.
const PACKAGE_DEPTH: usize = 6;

impl Build<'_> {
    /// Only for plain CMake on Linux: other systems have frameworks and registries, and other drivers
    /// bring packages of their own.
    pub(super) fn can_follow_searches(&self) -> Known<bool> {
        for name in UNMODELLED_VARIABLES.split(' ') {
            if self.requested_or(name, name)?.is_some_and(|setting| !setting.value.is_empty()) {
                return Ok(false);
            }
        }
        Ok(self.machine.os()? == Os::Linux && self.driver_name == "cmake")
    }

    /// A search that a rule asks for. It takes its folders from the user's variables, not the project's.
    pub(super) fn lacks_by_name(&self, kind: FindKind, name: &str) -> Known<bool> {
        let mut query = FindQuery::new(kind, [name]);
        for variable in path_variables((kind == FindKind::Package).then_some(name)) {
            let list =
                self.requested(&variable)?.map(|setting| Value::from(setting.value)).unwrap_or_default();
            query.folders.extend(list.items().iter().filter_map(Value::known).map(Into::into));
            query.folders.extend(self.path_list(&variable)?);
        }
        self.is_missing(&query)
    }

    pub(super) fn is_missing(&self, query: &FindQuery) -> Known<bool> {
        if !self.can_follow_searches()? {
            return Ok(false);
        }
        let home = self.environment("HOME")?.map(|setting| setting.value).unwrap_or_default();
        let mut roots = Vec::new();
        for folder in &query.folders {
            roots.extend(
                self.matching(&folder.strip_prefix('~').map_or(folder.clone(), |rest| home.clone() + rest))?,
            );
        }
        roots.extend(self.place("sought-roots")?.into_iter().map(|hit| hit.path));
        for (root, name) in roots.into_iter().unique().cartesian_product(&query.names) {
            if self.has_match(root, name, query)? {
                return Ok(false);
            }
        }
        let registered =
            query.names.iter().map(|name| self.matching(&format!("{home}/.cmake/packages/{name}")));
        Ok(registered.flatten_ok().next().transpose()?.is_none())
    }

    fn has_match(&self, root: Utf8PathBuf, name: &str, query: &FindQuery) -> Known<bool> {
        let (search_path, files) = match query.kind {
            FindKind::Package => return self.has_config_file(&root, name, &query.suffixes, PACKAGE_DEPTH),
            FindKind::Library => {
                ("sought-libraries", vec![name.into(), format!("lib{name}.so"), format!("lib{name}.a")])
            }
            FindKind::Header => ("sought-headers", vec![name.into()]),
            FindKind::Program => ("sought-programs", vec![name.into()]),
            FindKind::PkgConfig => {
                ("sought-pkg-config", vec![format!("{name}.pc"), format!("{name}-uninstalled.pc")])
            }
        };
        let scope = Scope { root: Some(&Hit { path: root, via: None }), files: &[] };
        let folders =
            self.all_hits(self.profile.content.places.get(search_path).map_or(&[], Vec::as_slice), scope)?;
        let suffixes = query.suffixes.iter().map(String::as_str).chain(["."]);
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

    fn has_config_file(
        &self,
        folder: &Utf8Path,
        name: &str,
        suffixes: &[String],
        depth: usize,
    ) -> Known<bool> {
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
            if self.machine.exists(&below)? && self.has_config_file(&below, name, suffixes, depth - 1)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
