//! The source tree: which project it is, and which release.

use camino::Utf8PathBuf;

use crate::error::Known;
use crate::machine::{Machine, Match};
use crate::profile::{self, FileTest, Layer, Project, VersionSource};
use crate::version::{Span, Version};

pub struct Checkout {
    pub root: Utf8PathBuf,
    /// Always the machine that buildprobe runs on, even when it judges a snapshot.
    pub files: Machine,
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

impl Checkout {
    pub fn exists(&self) -> Known<bool> {
        Ok(self.has("CMakeLists.txt")? || self.has("setup.py")?)
    }

    pub fn has(&self, file: &str) -> Known<bool> {
        self.files.exists(&self.root.join(file))
    }

    pub fn first_match(&self, file: &str, pattern: &str) -> Known<Option<Match>> {
        Ok(self.files.matches(&self.root.join(file), pattern)?.into_iter().next())
    }

    fn passes(&self, test: &FileTest) -> Known<bool> {
        match &test.matches {
            Some(pattern) => Ok(self.first_match(&test.file, &pattern.0)?.is_some()),
            None => self.has(&test.file),
        }
    }

    /// The built-in profile that recognises this tree.
    pub fn project(&self) -> Known<Option<Layer>> {
        for layer in profile::built_in_layers() {
            if let Some(project) = &layer.content.project
                && self.passes(&project.detect)?
            {
                return Ok(Some(layer.clone()));
            }
        }
        Ok(None)
    }

    pub fn release(&self, project: &Project) -> Known<Release> {
        if !self.passes(&project.detect)? {
            return Ok(Release { span: project.newest.clone().into(), basis: Basis::Assumed });
        }
        for source in &project.version {
            // Development trees call themselves 0.0.0.
            if let Some((version, from)) =
                self.read(source)?.filter(|(version, _)| version.to_string() != "0.0.0")
            {
                return Ok(Release { span: version.into(), basis: Basis::Read(from) });
            }
        }
        let mut span = Span { earliest: project.oldest.clone(), latest: project.newest.clone() };
        for hint in &project.hints {
            if self.passes(&hint.test)? {
                span.earliest =
                    hint.earliest.iter().fold(span.earliest, |known, hinted| known.max(hinted.clone()));
                span.latest = hint.latest.iter().fold(span.latest, |known, hinted| known.min(hinted.clone()));
            }
        }
        Ok(Release { span, basis: Basis::Inferred })
    }

    fn read(&self, source: &VersionSource) -> Known<Option<(Version, String)>> {
        Ok(match source {
            VersionSource::Env(name) => self
                .files
                .variable(name)?
                .and_then(|text| Version::leading(&text))
                .map(|version| (version, name.clone())),
            VersionSource::File { path, precision } => {
                let version = self
                    .first_match(path, r"\A\s*(\S+)")?
                    .and_then(|found| Version::leading(&found.groups[0]));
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
