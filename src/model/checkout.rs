//! The source tree: which project it is, and which release.

use std::cell::RefCell;
use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use crate::base::pattern::Match;
use crate::base::{Known, Span, Version};
use crate::knowledge::profile::{self, FileTest, Layer, Project, VersionSource};
use crate::machine::Machine;
use crate::syntax::cmake::parser::{self, Script};

pub struct Checkout {
    pub root: Utf8PathBuf,
    /// Always the machine that buildprobe runs on, even when it judges a snapshot.
    pub files: Machine,
    /// Not for a package that pip will download; the folder is then ignored.
    pub is_present: bool,
    scripts: RefCell<HashMap<Utf8PathBuf, Option<Script>>>,
}

#[derive(Clone, Debug)]
pub struct Release {
    pub span: Span,
    pub basis: Basis,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Basis {
    Given,
    Read(String),
    /// The checkout has no version; its files narrow it down.
    Inferred,
    /// There is neither a checkout nor a version.
    Assumed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SubmoduleState {
    Empty,
    Filled,
    /// Not at the commit that the checkout records.
    Moved,
    /// Filled by hand in a git checkout, so that git does not know it.
    Copied,
}

impl Release {
    pub fn is_assumed(&self) -> bool {
        self.basis == Basis::Assumed
    }
}

impl Checkout {
    pub fn new(root: Utf8PathBuf, files: Machine, is_present: bool) -> Self {
        Self { root, files, is_present, scripts: RefCell::default() }
    }

    /// `cmake -S` may name a project's folder of CMake files, which is inside the checkout.
    pub fn of_whole_project(mut self) -> Known<Self> {
        if self.project()?.is_some() {
            return Ok(self);
        }
        let (inner, real) = (self.root.clone(), self.files.real(&self.root)?);
        for (_, project) in profile::built_in_projects() {
            let is_cmake_folder = project.cmake_folder.as_ref().is_some_and(|folder| real.ends_with(folder));
            if let Some(above) = real.parent().filter(|_| is_cmake_folder) {
                self.root = above.into();
                if self.passes(&project.detect)? {
                    return Ok(self);
                }
            }
        }
        Ok(Self { root: inner, ..self })
    }

    /// Any CMake file, parsed once. `None` if it cannot be read.
    pub fn script(&self, path: &Utf8Path) -> Option<Script> {
        let parse = || Some(parser::parse(&self.files.text(path).ok()?.unwrap_or_else(|lossy| lossy)).into());
        self.scripts.borrow_mut().entry(path.into()).or_insert_with(parse).clone()
    }

    fn matches(&self, file: &str, pattern: &str) -> Known<Vec<Match>> {
        if self.is_present { self.files.matches(&self.root.join(file), pattern) } else { Ok(Vec::new()) }
    }

    pub fn exists(&self) -> Known<bool> {
        Ok(self.has("CMakeLists.txt")? || self.has("setup.py")?)
    }

    pub fn has(&self, file: &str) -> Known<bool> {
        Ok(self.is_present && self.files.exists(&self.root.join(file))?)
    }

    pub fn first_match(&self, file: &str, pattern: &str) -> Known<Option<Match>> {
        Ok(self.matches(file, pattern)?.into_iter().next())
    }

    pub fn submodules(&self, state: SubmoduleState) -> Known<Vec<String>> {
        let declared = self.matches(".gitmodules", r"(?m)^\s*path\s*=\s*([^\r\n]*\S)")?;
        if state == SubmoduleState::Moved {
            let has_none = declared.is_empty() || !self.has(".git")?;
            return if has_none { Ok(Vec::new()) } else { self.files.moved_submodules(&self.root) };
        }
        let mut found = Vec::new();
        for path in declared.iter().map(|line| &line.groups[0]) {
            // Git makes the folder of each live submodule; one with none is a stale entry.
            if !self.has(path)? {
                continue;
            }
            let is_in_state = match (self.files.names(&self.root.join(path), "[!.]*")?.is_empty(), state) {
                (false, SubmoduleState::Copied) => self.has(".git")? && !self.has(&format!("{path}/.git"))?,
                (is_empty, _) => is_empty == (state == SubmoduleState::Empty),
            };
            found.extend(is_in_state.then(|| path.clone()));
        }
        Ok(found)
    }

    fn passes(&self, test: &FileTest) -> Known<bool> {
        match &test.matches {
            Some(pattern) => Ok(self.first_match(&test.file, &pattern.0)?.is_some()),
            None => self.has(&test.file),
        }
    }

    /// The built-in profile that recognises this tree.
    pub fn project(&self) -> Known<Option<Layer>> {
        for (name, project) in profile::built_in_projects().sorted_by_key(|(_, project)| project.fallback) {
            if self.passes(&project.detect)? {
                return Ok(profile::built_in(name).ok());
            }
        }
        Ok(None)
    }

    /// `None` if the checkout does not say, and the profile tells no releases apart.
    pub fn release(&self, project: &Project) -> Known<Option<Release>> {
        if !self.passes(&project.detect)? {
            let assumed = |newest: Version| Release { span: newest.into(), basis: Basis::Assumed };
            return Ok(project.newest.clone().map(assumed));
        }
        for source in &project.version {
            // Development trees call themselves 0.0.0.
            if let Some((version, from)) = self.read(source)?.filter(|(own, _)| own.to_string() != "0.0.0") {
                return Ok(Some(Release { span: version.into(), basis: Basis::Read(from) }));
            }
        }
        let Some((earliest, latest)) = project.oldest.clone().zip(project.newest.clone()) else {
            return Ok(None);
        };
        let mut span = Span { earliest, latest };
        for hint in &project.hints {
            if self.passes(&hint.test)? {
                span.earliest = hint.earliest.iter().cloned().fold(span.earliest, Ord::max);
                span.latest = hint.latest.iter().cloned().fold(span.latest, Ord::min);
            }
        }
        Ok(Some(Release { span, basis: Basis::Inferred }))
    }

    fn read(&self, source: &VersionSource) -> Known<Option<(Version, String)>> {
        Ok(match source {
            VersionSource::Env(name) => {
                self.files.variable(name)?.and_then(|text| Some((Version::leading(&text)?, name.clone())))
            }
            VersionSource::File { path, matches, precision } => {
                let found = self.first_match(path, matches.as_ref().map_or(r"\A\s*(\S+)", |own| &own.0))?;
                let version = found.and_then(|found| Version::leading(&found.groups.join(".")));
                version.map(|version| (version.truncated(precision.unwrap_or(usize::MAX)), path.clone()))
            }
            // Without the test, git would answer for a repository further up.
            VersionSource::GitTag(prefix) if self.has(".git")? => {
                let release =
                    |tag: String| Some((tag.strip_prefix(prefix)?.parse().ok()?, format!("git tag {tag}")));
                self.files.tags(&self.root)?.into_iter().find_map(release)
            }
            VersionSource::GitTag(_) => None,
        })
    }
}
