//! The folders in which GNU ld and the loader look for a shared library, in their order.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Build;
use super::paths::Hit;
use crate::base::error::Known;
use crate::base::finding::Evidence;
use crate::base::language::Language;
use crate::base::paths::with_origin;
use crate::base::platform::Os;
use crate::knowledge::catalog::sdks;
use crate::knowledge::catalog::sdks::Sdk;
use crate::machine::Library;

pub const LOADER_PATH: &str = "LD_LIBRARY_PATH";

/// A library that the project names on its link line.
pub struct Linked {
    pub sdk: &'static Sdk,
    pub hit: Hit,
    pub library: Library,
}

impl Linked {
    pub fn folder(&self) -> &Utf8Path {
        self.hit.path.parent().unwrap_or(&self.hit.path)
    }

    pub fn place(&self) -> Place {
        Place { path: self.hit.path.clone(), why: format!("selected {}", self.hit.why()) }
    }

    pub fn soname(&self) -> &str {
        self.library.soname.as_deref().or(self.hit.path.file_name()).unwrap_or_default()
    }
}

/// A folder, or a library in one, and why it is searched.
#[derive(Clone, Debug)]
pub struct Place {
    pub path: Utf8PathBuf,
    pub why: String,
}

impl Place {
    pub fn evidence(&self) -> Evidence {
        let name = self.path.file_name().and_then(|name| name.split(".so").next()).unwrap_or_default();
        Evidence::new(name, format!("{}, {}", self.path.parent().unwrap_or(&self.path), self.why))
            .at(&self.path, None)
    }
}

fn places<P: Into<Utf8PathBuf>>(folders: impl IntoIterator<Item = P>, why: &str) -> Vec<Place> {
    folders.into_iter().map(|folder| Place { path: folder.into(), why: why.into() }).collect()
}

/// A library's own RPATH or RUNPATH.
pub(super) fn own_places(entries: &[String], library: &Utf8Path) -> Vec<Place> {
    let folders = entries.iter().map(|entry| with_origin(entry, library));
    places(folders, &format!("in the run path of {}", library.file_name().unwrap_or_default()))
}

/// The executable that the build links last.
pub struct Link {
    pub linked: Vec<Linked>,
    /// Folders that the compiler searches anyway, and CMake leaves out of the run path.
    pub system: Vec<Place>,
    /// The user's `-rpath` folders, then CMake's.
    pub run_path: Vec<Place>,
    /// GNU ld looks into the libraries that libraries need; gold, lld and mold do not.
    pub checks_dependencies: bool,
    pub rpath_link: Vec<Place>,
    /// The user's `-L` folders.
    pub searched: Vec<Place>,
    ld_run_path: Vec<Place>,
    loader_path: Vec<Place>,
    configured: Vec<Place>,
    /// RPATH rather than RUNPATH.
    old_tags: bool,
}

impl Link {
    /// The order of the ld manual, under `-rpath-link`.
    pub fn linker_order(&self, consumer: &Utf8Path, library: &Library) -> Vec<Place> {
        let fallback =
            if self.rpath_link.is_empty() && self.run_path.is_empty() { &self.ld_run_path[..] } else { &[] };
        let own =
            own_places(if library.runpath.is_empty() { &library.rpath } else { &library.runpath }, consumer);
        [&self.rpath_link, &self.run_path, fallback, &self.loader_path, &own, &self.configured].concat()
    }

    /// The order of ld.so(8), for what the executable itself names.
    pub fn loader_order(&self) -> Vec<Place> {
        let (first, second) = if self.old_tags {
            (&self.run_path, &self.loader_path)
        } else {
            (&self.loader_path, &self.run_path)
        };
        [&first[..], second, &self.configured].concat()
    }

    /// The same for what a library names: an executable's RPATH is inherited, its RUNPATH is not.
    pub fn loader_order_for(&self, consumer: &Utf8Path, library: &Library) -> Vec<Place> {
        if !library.runpath.is_empty() {
            return [&self.loader_path[..], &own_places(&library.runpath, consumer), &self.configured]
                .concat();
        }
        let inherited = if self.old_tags { &self.run_path[..] } else { &[] };
        [&own_places(&library.rpath, consumer), inherited, &self.loader_path, &self.configured].concat()
    }
}

impl Build<'_> {
    /// `None` where libraries are not ELF, or are another machine's.
    pub(super) fn link(&self) -> Known<Option<Rc<Link>>> {
        let link = self.known.link.get((), "the link", || Ok(self.work_out_link()?.map(Rc::new)))?;
        Ok(Option::clone(&link))
    }

    fn work_out_link(&self) -> Known<Option<Link>> {
        if self.target_os()? != Os::Linux || self.is_cross()? {
            return Ok(None);
        }
        let mut linked = Vec::new();
        // A toolkit that is merely installed is not linked.
        let uses_them = self.gpu_spec(Language::Cuda).when.map_or(Ok(true), |when| self.holds(&when))?;
        let links = self.profile.content.links.iter().flatten().filter(|_| uses_them);
        for sdk in self.chosen(links)?.into_iter().flat_map(sdks::named) {
            if let Some(hit) = self.selections(sdk)?.first().and_then(|selection| selection.library.clone()) {
                linked.extend(self.machine.library(&hit.path)?.map(|library| Linked { sdk, hit, library }));
            }
        }
        let multiarch = self
            .multiarch()?
            .into_iter()
            .flat_map(|name| [format!("/usr/lib/{name}"), format!("/lib/{name}")]);
        let defaults = places(
            multiarch.chain(["/usr/lib64", "/lib64", "/usr/lib", "/lib"].map(Into::into)),
            "a system folder",
        );
        let system =
            [places(self.path_list("LIBRARY_PATH")?, "a system folder, by LIBRARY_PATH"), defaults.clone()]
                .concat();

        let arguments = self.linker_arguments()?;
        let last_of = |names: &[&str]| {
            arguments.iter().rfind(|word| names.iter().any(|name| word.starts_with(name))).map(String::as_str)
        };
        let mut run_path = places(values_of(&arguments, "-rpath"), "in -rpath in your linker flags");
        if !self.option("CMAKE_SKIP_RPATH")?.is_on() && !self.option("CMAKE_SKIP_BUILD_RPATH")?.is_on() {
            run_path.extend(self.cmake_run_path(&linked, &system)?);
        }
        Ok(Some(Link {
            checks_dependencies: matches!(last_of(&["-fuse-ld="]), None | Some("-fuse-ld=bfd"))
                && last_of(&["--allow-shlib-undefined", "--no-allow-shlib-undefined"])
                    != Some("--allow-shlib-undefined"),
            old_tags: last_of(&["--disable-new-dtags", "--enable-new-dtags"]) == Some("--disable-new-dtags"),
            rpath_link: places(values_of(&arguments, "-rpath-link"), "in -rpath-link in your linker flags"),
            searched: places(values_of(&arguments, "-L"), "in -L in your linker flags"),
            ld_run_path: places(self.path_list("LD_RUN_PATH")?, "in LD_RUN_PATH"),
            loader_path: places(self.path_list(LOADER_PATH)?, &format!("in {LOADER_PATH}")),
            configured: [self.configured_folders("/etc/ld.so.conf".into(), 0)?, defaults].concat(),
            linked,
            system,
            run_path,
        }))
    }

    fn linker_arguments(&self) -> Known<Vec<String>> {
        let flags = self.flags(Language::Cxx)?;
        let words = flags.into_iter().flat_map(|flag| flag.words).filter(|word| word != "-Xlinker");
        Ok(words
            .flat_map(|word| {
                word.strip_prefix("-Wl,")
                    .map_or(vec![word.clone()], |list| list.split(',').map(Into::into).collect())
            })
            .collect())
    }

    /// CMake puts a folder after those whose libraries it could hide. Where two could hide each
    /// other's it only warns, and the one that it met second ends up first (cmOrderDirectories).
    fn cmake_run_path(&self, linked: &[Linked], system: &[Place]) -> Known<Vec<Place>> {
        fn visit(index: usize, before: &[Vec<usize>], seen: &mut [bool], order: &mut Vec<usize>) {
            if !std::mem::replace(&mut seen[index], true) {
                before[index].iter().for_each(|earlier| visit(*earlier, before, seen, order));
                order.push(index);
            }
        }
        let owners = linked.iter().filter(|item| system.iter().all(|place| place.path != item.folder()));
        let owners = owners.unique_by(|item| item.folder()).collect_vec();
        let mut before = vec![Vec::new(); owners.len()];
        for (item, (index, owner)) in linked.iter().cartesian_product(owners.iter().enumerate()) {
            if self.holds_another(owner.folder(), item)? {
                before[index].extend(owners.iter().position(|other| other.folder() == item.folder()));
            }
        }
        before.iter_mut().for_each(|indexes| indexes.sort_unstable());
        let (mut seen, mut order) = (vec![false; owners.len()], Vec::new());
        (0..owners.len()).for_each(|index| visit(index, &before, &mut seen, &mut order));
        let place = |owner: &Linked| Place {
            path: owner.folder().into(),
            why: format!("in CMake's -rpath, since it takes {} {}", owner.sdk.title, owner.hit.why()),
        };
        Ok(order.into_iter().map(|index| place(owners[index])).collect())
    }

    /// Whether `folder` has a different file under the soname of `item`.
    pub(super) fn holds_another(&self, folder: &Utf8Path, item: &Linked) -> Known<bool> {
        let own = self.machine.real(&item.hit.path)?;
        Ok(folder != item.folder()
            && self.machine.entry(&folder.join(item.soname()))?.is_some_and(|entry| entry.real != own))
    }

    fn configured_folders(&self, file: &Utf8Path, depth: usize) -> Known<Vec<Place>> {
        const MAX_DEPTH: usize = 4;
        let mut folders = Vec::new();
        for line in self.machine.matches(file, r"(?m)^[ \t]*(include[ \t]+)?([^#\s]+)")? {
            let path = file.with_file_name(&line.groups[1]);
            if line.groups[0].is_empty() {
                folders.push(Place { path, why: format!("listed in {file}") });
            } else if depth < MAX_DEPTH {
                for included in self.matching(path.as_str())?.into_iter().sorted() {
                    folders.extend(self.configured_folders(&included, depth + 1)?);
                }
            }
        }
        Ok(folders)
    }

    /// The first library called `soname`, for the same kind of machine, in `folders`.
    pub(super) fn first_library(
        &self,
        folders: &[Place],
        soname: &str,
        abi: &str,
    ) -> Known<Option<(Place, Library)>> {
        for folder in folders {
            let path = folder.path.join(soname);
            if self.machine.exists(&path)?
                && let Some(library) = self.machine.library(&path)?.filter(|library| library.abi == abi)
            {
                return Ok(Some((Place { path, why: folder.why.clone() }, library)));
            }
        }
        Ok(None)
    }
}

/// The folders of `-rpath a:b`, `--rpath a`, `-rpath=a` and `-La`.
fn values_of<'a>(arguments: &'a [String], option: &str) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        let word = if word.starts_with("--") { &word[1..] } else { word };
        match word.strip_prefix(option) {
            Some("") => values.extend(arguments.get(index + 1).map(String::as_str)),
            Some(rest) if option == "-L" => values.push(rest),
            Some(rest) => values.extend(rest.strip_prefix('=')),
            None => {}
        }
    }
    values.into_iter().flat_map(|list| list.split(':')).filter(|folder| !folder.is_empty()).collect()
}
