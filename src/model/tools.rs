//! Which CMake and which Python the build will use.

use std::hash::Hash;
use std::rc::Rc;

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::{Context, Environment, Hit, Memo, PathSearch, Project, Scope, banner_version};
use crate::base::{Arch, EntryKind, Evidence, Known, SLASHES, Unknown, Version};
use crate::machine::{Interpreter, Vocabulary, question};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tool {
    Cmake,
    Python,
}

pub struct Tools {
    pub(super) cx: Rc<Context>,
    pub(super) project: Rc<Project>,
    pub(super) environment: Rc<Environment>,
    pub(super) paths: Rc<PathSearch>,
    pub(super) chosen: Memo<Tool, Option<Hit>>,
    pub(super) vocabulary: Memo<(), Rc<Vocabulary>>,
}

impl Tools {
    /// Every copy that the search reaches, the winner first.
    pub fn copies(&self, tool: Tool) -> Known<Vec<Hit>> {
        // With build isolation, pip may install a CMake of its own.
        if tool == Tool::Cmake && self.project.is_isolated() == Some(true) {
            return Ok(Vec::new());
        }
        if let Some((_, program)) = self.cx.request.command.program.as_ref().filter(|(role, _)| *role == tool)
        {
            let mut path = self.paths.which(&[program])?;
            let mut via = if program.contains(SLASHES) { "the command" } else { "PATH" };
            if let Some(pip) =
                path.as_ref().filter(|path| path.file_name().is_some_and(|name| name.starts_with("pip")))
            {
                let name = pip.file_name().unwrap_or_default().replace("pip", "python");
                // On Windows pip may be in Scripts, below its Python.
                let beside = [&name, "python3", "../python.exe"].map(|name| pip.with_file_name(name));
                let beside = self.paths.which(&beside.each_ref().map(|path| path.as_str()))?;
                path = beside.or(self.paths.which(&["python3", "python"])?);
                via = "the command";
            }
            return Ok(Vec::from_iter(path.map(|path| Hit { path, via: Some(via.into()) })));
        }
        let (place, names) = match tool {
            Tool::Cmake => ("cmake", ["cmake", "cmake3"]),
            Tool::Python if self.cx.driver.python => ("driver-python", ["python3", "python"]),
            Tool::Python => ("python", ["python3", "python"]),
        };
        let files = [self.paths.program_files(names[0])?, self.paths.program_files(names[1])?].concat();

        let mut copies: Vec<(Utf8PathBuf, Hit)> = Vec::new();
        for hit in self.paths.all_hits(self.cx.profile.place(place), Scope { root: None, files: &files })? {
            let program = self.cx.machine.entry(&hit.path)?.filter(|entry| entry.kind == EntryKind::Program);
            copies.extend(program.map(|entry| (entry.real, hit)));
        }
        Ok(copies.into_iter().unique_by(|(real, _)| real.clone()).map(|(_, hit)| hit).collect())
    }

    pub fn find(&self, tool: Tool) -> Known<Option<Hit>> {
        self.chosen.get(tool, "the search for a tool", || Ok(self.copies(tool)?.into_iter().next()))
    }

    pub fn cmake_vocabulary(&self) -> Known<Rc<Vocabulary>> {
        self.vocabulary.get((), "what CMake brings", || {
            let cmake = self.find(Tool::Cmake)?.ok_or_else(|| Unknown("there is no CMake".into()))?.path;
            self.cx.machine.ask(question::CmakeVocabulary { cmake }).map(Rc::new)
        })
    }

    pub fn python(&self) -> Known<Option<Interpreter>> {
        self.find(Tool::Python)?
            .map(|hit| self.cx.machine.python(&hit.path, self.environment.for_tools()))
            .transpose()
    }

    pub fn version_at(&self, tool: Tool, hit: &Hit) -> Known<Version> {
        if tool == Tool::Python {
            return Ok(self.cx.machine.python(&hit.path, self.environment.for_tools())?.version);
        }
        let version = banner_version(&self.cx.machine, &hit.path, r"(\d+\.[\d.]+)")?;
        version.ok_or_else(|| Unknown(format!("`{} --version` names no version", hit.path)))
    }

    pub fn version(&self, tool: Tool) -> Known<Option<Version>> {
        self.find(tool)?.map(|hit| self.version_at(tool, &hit)).transpose()
    }

    pub fn python_arch(&self) -> Known<Option<Arch>> {
        let arch = self.python()?.and_then(|python| Some(Arch::named(&python.machine?)));
        Ok(arch.filter(|arch| *arch != Arch::Other))
    }

    pub fn evidence(&self, tool: Tool) -> Known<Evidence> {
        let hit = self.find(tool)?.ok_or_else(|| Unknown("there is no Python".into()))?;
        let name = hit.path.file_name().unwrap_or_default();
        Ok(hit.evidence(format!("{name} {}", self.version_at(tool, &hit)?)))
    }

    pub fn python_runs_as(&self, arch: Arch) -> Known<Evidence> {
        let python = self.evidence(Tool::Python)?;
        Ok(Evidence { text: format!("{}, runs as {}", python.text, arch.name()), ..python })
    }

    /// An installed package's version and folder. They come from the name of its metadata, since importing a
    /// package runs its code.
    pub fn package(&self, name: &str) -> Known<Option<(Version, Utf8PathBuf)>> {
        let start = format!("{}-", name.replace('-', "_"));
        for folder in self.import_folders()? {
            let entries = self.cx.machine.names(&folder, &(glob::Pattern::escape(&start) + "[0-9]*-info"))?;
            if let Some(version) = entries.iter().find_map(|entry| Version::leading(&entry[start.len()..])) {
                return Ok(Some((version, folder)));
            }
        }
        Ok(None)
    }

    pub fn import_folders(&self) -> Known<Vec<Utf8PathBuf>> {
        Ok(self.python()?.map(|python| python.folders).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::build;

    #[test]
    fn an_isolated_pip_build_does_not_use_the_cmake_in_path() {
        let cmake = |command| build(command, &[], &[]).tools.find(Tool::Cmake).unwrap().is_some();
        assert!(!cmake("-- pip install llama-cpp-python"));
        assert!(cmake("-- pip install --no-build-isolation llama-cpp-python"));
    }

    #[test]
    fn a_bare_name_in_the_command_is_found_through_path() {
        let why = |command| build(command, &[], &[]).tools.find(Tool::Cmake).unwrap().unwrap().why();
        assert_eq!(why("--profile llama.cpp -- cmake -B build"), "from PATH");
        assert_eq!(why("--profile llama.cpp -- /usr/bin/cmake -B build"), "from the command");
    }
}
