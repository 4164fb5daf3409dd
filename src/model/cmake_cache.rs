//! The entries of an existing `CMakeCache.txt` that the next configure will keep.

use std::rc::Rc;

use camino::Utf8Path;
use indexmap::IndexMap;

use super::{BuildFolder, Context, Memo, Project};
use crate::base::{Known, Setting, tidy};

const ENTRY: &str = r"(?m)^(?:(\w+):(?:BOOL|STRING|PATH|FILEPATH|UNINITIALIZED)|(CMAKE_GENERATOR(?:_PLATFORM|_TOOLSET|_INSTANCE)?|CMAKE_HOME_DIRECTORY):INTERNAL)=([^\r\n]*)";

pub struct CmakeCache {
    pub(super) cx: Rc<Context>,
    pub(super) project: Rc<Project>,
    pub(super) entries: Memo<(), Rc<IndexMap<String, Setting>>>,
}

impl CmakeCache {
    pub fn entries(&self) -> Known<Rc<IndexMap<String, Setting>>> {
        self.entries.get((), "the cache", || self.read().map(Rc::new))
    }

    pub fn get(&self, name: &str) -> Known<Option<Setting>> {
        Ok(self.entries()?.get(name).cloned())
    }

    fn read(&self) -> Known<IndexMap<String, Setting>> {
        let folders = &self.cx.request.folders;
        let BuildFolder { fresh, uncached, removed, .. } = &self.cx.request.build_folder;
        let is_removed = |folder: &Utf8Path| {
            removed.iter().any(|removed| tidy(&folders.started_in.join(folder)).starts_with(removed))
        };
        let Some(folder) = self.project.build_folder().filter(|folder| !fresh && !is_removed(folder)) else {
            return Ok(IndexMap::new());
        };
        let path = folder.join("CMakeCache.txt");
        let entries = self.cx.checkout.files.matches(&path, ENTRY)?.into_iter().map(|entry| {
            let origin = folders.origin(&path, entry.line, None);
            (entry.groups[..2].concat(), Setting { value: entry.groups[2].clone(), origin })
        });
        let is_kept = |(name, setting): &(String, Setting)| {
            !setting.value.ends_with("-NOTFOUND") && !uncached.iter().any(|pattern| pattern.matches(name))
        };
        Ok(entries.filter(is_kept).collect())
    }
}

#[cfg(test)]
mod tests {
    use crate::tests::build;

    #[test]
    fn a_configure_forgets_failed_searches_and_what_its_flags_remove() {
        let cache = "A:BOOL=ON\r\nB:PATH=B-NOTFOUND\nC:STRING=x\nD:INTERNAL=1\n";
        let kept = |command| {
            let build = build(command, &[], &[("CMakeLists.txt", ""), ("out/CMakeCache.txt", cache)]);
            itertools::join(build.cache.entries().unwrap().keys(), " ")
        };
        assert_eq!(kept("-- cmake -B out"), "A C");
        assert_eq!(kept("-- cmake -B out -U 'C*'"), "A");
        assert_eq!(kept("-- cmake -B out --fresh"), "");
    }
}
