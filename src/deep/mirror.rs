//! A copy of the checkout and the build folder, at their own paths under the scratch folder.
//!
//! `/home/me/src` becomes `SCRATCH/fs/home/me/src`. Everything else in the folders above it is a link to the
//! original, so that a relative path such as `../contrib` still works.

use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use rayon::prelude::*;
use regex::{Captures, Regex};

use crate::base::{tidy, with_slashes};
use crate::host::files;
use crate::host::sandbox::Sandbox;
use crate::host::tree::{self, Node};

/// Where writes are confined, a link serves for a file that is larger than this, such as a model.
const MAX_COPIED_BYTES: u64 = 256 << 20;
/// Files that mark a folder as another build's, or as a Python or conda environment.
const FOREIGN_MARKS: [&str; 3] = ["CMakeCache.txt", "pyvenv.cfg", "conda-meta"];

/// The user's own folders.
pub struct Originals {
    pub checkout: Utf8PathBuf,
    /// The folder of the top `CMakeLists.txt`, which is in the checkout.
    pub source: Utf8PathBuf,
    pub build: Utf8PathBuf,
    pub current: Utf8PathBuf,
    pub keeps_cache: bool,
    /// A driver chooses its own build folder, which may be any in the checkout.
    pub has_driver: bool,
}

impl Originals {
    /// The folders to copy. A git worktree or submodule keeps its repository elsewhere, and git writes there.
    fn roots(&self) -> Vec<Utf8PathBuf> {
        let named_in = |file: Utf8PathBuf| {
            let text = tree::read_text(&file).ok()?;
            Some(tidy(&file.with_file_name(text.trim().trim_start_matches("gitdir: "))))
        };
        let repository =
            named_in(self.checkout.join(".git")).map(|own| named_in(own.join("commondir")).unwrap_or(own));
        let repository = repository
            .filter(|folder| !folder.starts_with(&self.checkout) && tree::exists(&folder.join("HEAD")));
        [self.checkout.clone(), self.build.clone()].into_iter().chain(repository).unique().collect()
    }
}

pub struct Mirror {
    root: Utf8PathBuf,
    pub originals: Originals,
    /// Each spelling of a copied folder, the longest first, and its copy.
    spellings: Vec<(String, Utf8PathBuf)>,
    mention: Regex,
}

impl Mirror {
    pub fn new(scratch: &Utf8Path, originals: Originals) -> Self {
        let root = with_slashes(scratch.join("fs"));
        let roots = originals.roots();
        let spellings = roots.iter().flat_map(|folder| {
            let real = files::entry(folder).ok().flatten().map(|entry| entry.real);
            [folder.clone()]
                .into_iter()
                .chain(real)
                .map(|spelling| (spelling.into_string(), under(&root, folder)))
        });
        let spellings =
            spellings.sorted_by_key(|(spelling, _)| std::cmp::Reverse(spelling.len())).collect_vec();
        let any = spellings.iter().map(|(spelling, _)| regex::escape(spelling)).join("|");
        let mention = format!(r#"(?m)(^|[\s=;:,"'(\[]|-[ILBC]|-isystem|file://)({any})([^/\s;:,"')\]]*)"#);
        Self { root, originals, spellings, mention: Regex::new(&mention).expect("the paths are escaped") }
    }

    pub fn path(&self, original: &Utf8Path) -> Utf8PathBuf {
        under(&self.root, original)
    }

    /// A folder that has no original. A report shows it as `/buildprobe/NAME`.
    pub fn unowned(&self, name: &str) -> Utf8PathBuf {
        self.root.join("buildprobe").join(name)
    }

    /// Whether it is the project's own, as opposed to a file of the system, of an SDK or of a Python package.
    pub fn holds(&self, path: &Utf8Path) -> bool {
        path.strip_prefix(&self.root).is_ok_and(|rest| !rest.as_str().contains("/site-packages/"))
    }

    /// Points the paths in `text` at the copies.
    pub fn redirect(&self, text: &str) -> String {
        let replace =
            |found: &Captures| match self.spellings.iter().find(|(spelling, _)| *spelling == found[2]) {
                Some((_, copy)) if found[3].is_empty() => format!("{}{copy}", &found[1]),
                _ => found[0].into(),
            };
        self.mention.replace_all(text, replace).into()
    }

    /// The reverse of `redirect`.
    pub fn restore(&self, text: &str) -> String {
        if !cfg!(windows) {
            return text.replace(self.root.as_str(), "");
        }
        let root = regex::escape(self.root.as_str()).replace('/', r"[/\\]");
        Regex::new(&format!(r"(?i){root}[/\\](\w)"))
            .expect("the path is escaped")
            .replace_all(text, "$1:")
            .into()
    }

    pub fn fill(&self, sandbox: &Sandbox) -> io::Result<()> {
        let (Originals { source, build, current, .. }, roots) = (&self.originals, self.originals.roots());
        [source, build, current].into_iter().try_for_each(|folder| tree::make_folder(&self.path(folder)))?;
        // It is made first, so that no link can take its name.
        tree::make_folder(&self.unowned(""))?;
        roots.iter().try_for_each(|root| Copier { mirror: self, sandbox }.copy_folder(root))?;
        let above = roots.iter().chain([current]).flat_map(|folder| folder.ancestors()).unique();
        for folder in above.filter(|folder| !roots.iter().any(|root| folder.starts_with(root))) {
            // A folder on the way to a copy already exists. Its link then fails, as it should.
            for name in tree::names(folder) {
                let _ = tree::link(&folder.join(&name), &self.path(folder).join(name));
            }
        }
        Ok(())
    }
}

fn under(root: &Utf8Path, original: &Utf8Path) -> Utf8PathBuf {
    let relative = if cfg!(windows) { original.as_str().replacen(':', "", 1) } else { original.to_string() };
    format!("{root}/{}", relative.trim_start_matches('/')).trim_end_matches('/').into()
}

struct Copier<'a> {
    mirror: &'a Mirror,
    sandbox: &'a Sandbox,
}

impl Copier<'_> {
    fn copy_folder(&self, folder: &Utf8Path) -> io::Result<()> {
        self.sandbox.check_space()?;
        tree::make_folder(&self.mirror.path(folder))?;
        tree::list(folder).into_par_iter().try_for_each(|(name, node)| {
            match self.copy(&folder.join(&name), node) {
                // The build could not read it either.
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => Ok(()),
                result => result,
            }
        })
    }

    fn copy(&self, path: &Utf8Path, node: Node) -> io::Result<()> {
        let Originals { source, build, current, keeps_cache, has_driver, .. } = &self.mirror.originals;
        let (copy, name) = (self.mirror.path(path), path.file_name().unwrap_or_default());
        let is_cache = path.parent() == Some(build) && ["CMakeCache.txt", "CMakeFiles"].contains(&name);
        let holds_objects =
            name.ends_with(".dir") && path.parent().is_some_and(|up| up.ends_with("CMakeFiles"));
        if path == build || path == self.sandbox.folder || holds_objects || is_cache && !keeps_cache {
            return Ok(());
        }
        let is_needed = [source, build, current].iter().any(|folder| folder.starts_with(path));
        let is_configured =
            |folder: &Utf8Path| !source.starts_with(folder) && tree::exists(&folder.join("CMakeCache.txt"));
        let may_hold_paths = matches!(node, Node::Folder) || holds_paths(path, true);
        let is_in_build = path.starts_with(build) && !source.starts_with(build)
            || *has_driver && may_hold_paths && path.ancestors().any(is_configured);
        let is_foreign = || !is_in_build && FOREIGN_MARKS.iter().any(|mark| tree::exists(&path.join(mark)));
        let may_link = self.sandbox.confinement.writes;
        match node {
            Node::Folder | Node::Link { .. } if is_needed => self.copy_folder(path),
            // Git can borrow the objects of another repository. Source: gitrepository-layout(5).
            Node::Folder if name == "objects" && is_gits(path) => {
                tree::write(&copy.join("info/alternates"), &format!("{path}\n"))
            }
            Node::Folder if may_link && is_foreign() => tree::link(path, &copy),
            Node::Folder => self.copy_folder(path),
            Node::Link { .. } if cfg!(windows) && tree::is_file(path) => tree::copy(path, &copy),
            Node::Link { .. } if cfg!(windows) => Ok(()),
            Node::Link { target } => tree::link(self.mirror.redirect(target.as_str()).as_str().into(), &copy),
            Node::File { bytes } if bytes > MAX_COPIED_BYTES && may_link => tree::link(path, &copy),
            Node::File { .. } if is_cache || name == ".git" || holds_paths(path, is_in_build) => {
                tree::write(&copy, &self.mirror.redirect(&tree::read_text(path)?))?;
                tree::copy_time(path, &copy);
                Ok(())
            }
            Node::File { .. } => tree::copy(path, &copy),
        }
    }
}

/// Whether CMake or git wrote the file, with absolute paths that would lead back to the originals.
fn holds_paths(path: &Utf8Path, is_in_build: bool) -> bool {
    let is_cmakes = matches!(path.extension(), Some("cmake" | "txt" | "make" | "ninja"))
        || matches!(path.file_name(), Some("Makefile" | "Makefile2"));
    is_cmakes && (is_in_build || path.iter().contains(&"CMakeFiles"))
        || matches!(path.file_name(), Some("config" | "gitdir" | "commondir")) && is_gits(path)
}

/// Whether it is at the top of a git repository's own folder.
fn is_gits(path: &Utf8Path) -> bool {
    tree::is_file(&path.with_file_name("HEAD"))
        && ["refs", "commondir"].iter().any(|name| tree::exists(&path.with_file_name(name)))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_whole_paths_are_redirected_and_all_come_back() {
        let [checkout, source, build, current] = ["/no/src", "/no/src", "/no/b", "/no"].map(Into::into);
        let mirror = Mirror::new(
            "/t".into(),
            Originals { checkout, source, build, current, keeps_cache: true, has_driver: false },
        );
        let text = "-DA=/no/src;/no/b/x -I/no/src/i /no/src2 /usr/no/src /no/b";
        let redirected = mirror.redirect(text);
        assert_eq!(
            redirected,
            "-DA=/t/fs/no/src;/t/fs/no/b/x -I/t/fs/no/src/i /no/src2 /usr/no/src /t/fs/no/b"
        );
        assert_eq!(mirror.restore(&redirected), text);
    }
}
