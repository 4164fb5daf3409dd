//! Which CMake, build tool and Python the build will use.

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::generator::Kind;
use super::paths::{Hit, Scope};
use super::{Build, Reading};
use crate::base::error::{Known, Unknown};
use crate::base::finding::Evidence;
use crate::base::paths::EntryKind;
use crate::base::platform::Arch;
use crate::base::version::Version;
use crate::knowledge::profile::condition::fact::{Tool, ToolFact};
use crate::machine::Interpreter;

/// A tool, for reports.
pub struct ChosenTool {
    pub key: &'static str,
    pub title: &'static str,
    pub hit: Hit,
    pub version: Option<Version>,
    pub passed_over: Vec<Utf8PathBuf>,
}

impl Build<'_> {
    /// Every copy that the search reaches, the winner first.
    fn copies_of(&self, tool: Tool) -> Known<Vec<Hit>> {
        // What pip brings for itself is not judged.
        if tool == Tool::Cmake && self.is_isolated() == Some(true) {
            return Ok(Vec::new());
        }
        if let Some((_, program)) = self.request.program.as_ref().filter(|(role, _)| *role == tool) {
            let mut path = self.which(&[program])?;
            if let Some(pip) =
                path.as_ref().filter(|path| path.file_name().is_some_and(|name| name.starts_with("pip")))
            {
                let name = pip.file_name().unwrap_or_default().replace("pip", "python");
                // On Windows pip may be in Scripts, below its Python.
                let beside = [&name, "python3", "../python.exe"].map(|name| pip.with_file_name(name));
                path = self
                    .which(&beside.each_ref().map(|path| path.as_str()))?
                    .or(self.which(&["python3", "python"])?);
            }
            return Ok(Vec::from_iter(path.map(|path| Hit { path, via: Some("the command".into()) })));
        }
        let (place, names) = match tool {
            Tool::Cmake => ("cmake", ["cmake", "cmake3"]),
            Tool::Python if self.driver.python => ("driver-python", ["python3", "python"]),
            Tool::Python => ("python", ["python3", "python"]),
        };
        let files: Vec<String> =
            names.iter().map(|name| self.program_files(name)).flatten_ok().try_collect()?;
        let templates = self.profile.content.places.get(place).map_or(&[][..], Vec::as_slice);
        let mut copies: Vec<(Utf8PathBuf, Hit)> = Vec::new();
        for hit in self.all_hits(templates, Scope { root: None, files: &files })? {
            if let Some(entry) =
                self.machine.entry(&hit.path)?.filter(|entry| entry.kind == EntryKind::Program)
            {
                copies.push((entry.real, hit));
            }
        }
        Ok(copies.into_iter().unique_by(|(real, _)| real.clone()).map(|(_, hit)| hit).collect())
    }

    pub(super) fn tool(&self, tool: Tool) -> Known<Option<Hit>> {
        let first = || Ok(self.copies_of(tool)?.into_iter().next());
        Ok(self.known.tools.get(tool, "the search for a tool", first)?.as_ref().clone())
    }

    pub(super) fn python(&self) -> Known<Option<Interpreter>> {
        self.tool(Tool::Python)?
            .map(|hit| self.machine.python(&hit.path, self.tool_environment()))
            .transpose()
    }

    fn tool_version(&self, tool: Tool, hit: &Hit) -> Known<Version> {
        if tool == Tool::Python {
            return Ok(self.machine.python(&hit.path, self.tool_environment())?.version);
        }
        let version = self.banner_version(&hit.path, r"(\d+\.[\d.]+)")?;
        version.ok_or_else(|| Unknown(format!("`{} --version` names no version", hit.path)))
    }

    pub(super) fn version_of(&self, tool: Tool) -> Known<Option<Version>> {
        self.tool(tool)?.map(|hit| self.tool_version(tool, &hit)).transpose()
    }

    /// What the build's CMake and Python will be asked, to be done beside other work.
    pub(super) fn tool_questions(&self) -> Vec<Box<dyn FnOnce() + Send + '_>> {
        let (machine, environment) = (self.machine, self.tool_environment());
        let found = |tool, is_used: bool| is_used.then(|| self.tool(tool).ok().flatten()).flatten();
        let mut questions: Vec<Box<dyn FnOnce() + Send>> = Vec::new();
        if let Some(python) = found(Tool::Python, self.driver.python) {
            questions.push(Box::new(move || drop(machine.python(&python.path, environment))));
        }
        if let Some(cmake) = found(Tool::Cmake, self.uses_cmake()) {
            questions.push(Box::new(move || drop(machine.banner(&cmake.path))));
        }
        questions
    }

    pub(super) fn python_arch(&self) -> Known<Option<Arch>> {
        Ok(self
            .python()?
            .and_then(|python| Some(Arch::named(&python.machine?)))
            .filter(|arch| *arch != Arch::Other))
    }

    pub(super) fn uses_cmake(&self) -> bool {
        self.profile.content.facts.get("uses_cmake").is_none_or(|uses| self.holds(uses) != Ok(false))
    }

    fn build_tool(&self) -> Option<ChosenTool> {
        let generator = self.generator().ok()?;
        let (title, names) = match generator.kind() {
            Kind::Make => ("Make", ["gmake", "make"]),
            Kind::Ninja => ("Ninja", ["ninja", "ninja-build"]),
            _ => return None,
        };
        let path = self.which(&names).ok()??;
        let hit = Hit { path, via: Some(format!("PATH ({})", generator.why)) };
        Some(ChosenTool { key: "generator", title, hit, version: None, passed_over: Vec::new() })
    }

    /// Those that the build uses, and that are there.
    pub fn tools(&self) -> Vec<ChosenTool> {
        let chosen = |tool, key, title| {
            let mut copies = self.copies_of(tool).ok()?.into_iter();
            let hit = copies.next()?;
            let version = self.tool_version(tool, &hit).ok();
            Some(ChosenTool { key, title, hit, version, passed_over: copies.map(|hit| hit.path).collect() })
        };
        let uses_python =
            self.driver.python || self.holds_if_given(&self.profile.content.python_module) == Ok(true);
        let python = uses_python.then(|| chosen(Tool::Python, "python", "Python")).flatten();
        let cmake = (self.uses_cmake() && self.is_isolated() != Some(true))
            .then(|| [chosen(Tool::Cmake, "cmake", "CMake"), self.build_tool()]);
        cmake.into_iter().flatten().chain([python]).flatten().collect()
    }

    pub(super) fn tool_fact(&self, tool: Tool, fact: &ToolFact) -> Known<Reading> {
        let Some(hit) = self.tool(tool)? else { return Ok(Reading::new(None::<bool>)) };
        let reading = match fact {
            ToolFact::Found => return Ok(Reading::new(true)),
            ToolFact::Version => Reading::new(self.tool_version(tool, &hit)?),
            ToolFact::Package(name) => self.package(name)?,
            ToolFact::PackageText { file, pattern } => self.package_text(file, pattern)?,
        };
        Ok(reading.because([self.tool_evidence(tool)?]))
    }

    pub(super) fn tool_evidence(&self, tool: Tool) -> Known<Evidence> {
        let hit = self.tool(tool)?.ok_or_else(|| Unknown("there is no Python".into()))?;
        let subject =
            format!("{} {}", hit.path.file_name().unwrap_or_default(), self.tool_version(tool, &hit)?);
        Ok(Evidence::new(subject, format!("{}, {}", hit.path, hit.why())).at(&hit.path, None))
    }

    fn import_folders(&self) -> Known<Vec<Utf8PathBuf>> {
        Ok(self.python()?.map(|python| python.folders).unwrap_or_default())
    }

    /// From the name of its metadata, since importing a package runs its code.
    fn package(&self, name: &str) -> Known<Reading> {
        let start = format!("{}-", name.replace('-', "_"));
        for folder in self.import_folders()? {
            let entries =
                self.machine.names(&folder, &format!("{}[0-9]*-info", glob::Pattern::escape(&start)))?;
            if let Some(version) = entries.iter().find_map(|entry| Version::leading(&entry[start.len()..])) {
                let evidence = Evidence::new(format!("{name} {version}"), folder.as_str()).at(&folder, None);
                return Ok(Reading::new(version).because([evidence]));
            }
        }
        Ok(Reading::new(None::<Version>))
    }

    fn package_text(&self, file: &str, pattern: &str) -> Known<Reading> {
        for path in self.import_folders()?.iter().map(|folder| folder.join(file)) {
            if self.machine.exists(&path)? {
                let Some(found) = self.machine.matches(&path, pattern)?.into_iter().next() else { break };
                let evidence =
                    Evidence::new(file, format!("{path}:{}", found.line)).at(&path, Some(found.line));
                return Ok(Reading::new(found.groups.first().map(String::as_str)).because([evidence]));
            }
        }
        Ok(Reading::new(None::<bool>))
    }
}
