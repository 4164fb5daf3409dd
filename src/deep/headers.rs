//! Reads each source and each header that any of them could include, once.

use std::collections::{HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

use super::mirror::Mirror;
use crate::base::tidy;
use crate::host::{interrupt, tree};
use crate::knowledge::catalog::hints::HINTS;
use crate::syntax::c::{Name, Outline};

/// An index into `Files::all`.
pub type FileId = usize;

#[derive(Default)]
pub struct File {
    pub bytes: usize,
    digest: u64,
    /// It is the project's, as opposed to the system's or an SDK's.
    pub is_own: bool,
    /// `None` for a source that has not been generated.
    pub outline: Option<Outline>,
    /// For each include: the index of its name in `Files::holders`, and the file of that name beside this one.
    pub includes: Vec<(usize, Option<FileId>)>,
}

#[derive(Default)]
pub struct Files {
    pub all: Vec<File>,
    /// In the order of `all`.
    pub paths: IndexSet<Utf8PathBuf>,
    /// Every include folder of every command.
    pub folders: IndexSet<Utf8PathBuf>,
    /// For each name that is included: the folders that hold it, by their index, and the file there.
    pub holders: IndexMap<String, Vec<(usize, FileId)>>,
}

/// The names in one kind of file, all together.
#[derive(Default)]
pub struct Names {
    pub mentions: HashSet<Name>,
    pub prototypes: HashSet<Name>,
    pub definitions: HashSet<Name>,
    pub scopes: HashSet<Name>,
    pub macros: HashSet<Name>,
    /// The value of each macro that is defined as a number. It is `None` if two definitions differ.
    pub numbers: HashMap<Name, Option<i64>>,
}

fn is_vendors(name: &[u8], scope: &[u8]) -> bool {
    let has_prefix = |prefix: &String| {
        name.strip_prefix(prefix.as_bytes())
            .and_then(<[u8]>::first)
            .is_some_and(|next| next.is_ascii_uppercase())
    };
    name.len() > 6 && HINTS.vendor_prefixes.iter().any(has_prefix)
        || !scope.is_empty() && HINTS.vendor_namespaces.iter().any(|namespace| namespace.as_bytes() == scope)
}

impl Files {
    /// `forced` are the files that a flag includes.
    pub fn read(
        sources: IndexSet<Utf8PathBuf>,
        forced: Vec<Utf8PathBuf>,
        folders: IndexSet<Utf8PathBuf>,
        mirror: &Mirror,
    ) -> Self {
        let source_count = sources.len();
        let mut files = Self { paths: sources, folders, ..Self::default() };
        files.paths.extend(forced);
        let listings: Vec<_> =
            Vec::from_iter(&files.folders).par_iter().map(|folder| tree::names(folder)).collect();
        let entries = listings
            .into_iter()
            .enumerate()
            .flat_map(|(folder, names)| names.into_iter().map(move |name| (name, folder)));
        let by_first_part = entries.into_group_map();
        while files.all.len() < files.paths.len() && !interrupt::is_pending() {
            let next = files.all.len()..files.paths.len();
            let read: Vec<_> = next.into_par_iter().map(|id| read_one(&files.paths[id])).collect();
            for (file, beside) in read {
                let is_own = files.all.len() < source_count || mirror.holds(&files.paths[files.all.len()]);
                let includes = file.outline.iter().flat_map(|outline| &outline.includes).zip(beside);
                let includes = includes.map(|(include, beside)| {
                    (
                        files.name_index(&include.name, &by_first_part),
                        beside.map(|path| files.paths.insert_full(path).0),
                    )
                });
                let includes = includes.collect();
                files.all.push(File { is_own, includes, ..file });
            }
        }
        files
    }

    fn name_index(&mut self, name: &str, by_first_part: &HashMap<String, Vec<usize>>) -> usize {
        if let Some(index) = self.holders.get_index_of(name) {
            return index;
        }
        let candidates = match name.split('/').next().unwrap_or_default() {
            "" | "." | ".." => (0..self.folders.len()).collect(),
            first => by_first_part.get(first).cloned().unwrap_or_default(),
        };
        let paths = candidates.into_iter().map(|folder| (folder, self.folders[folder].join(name)));
        let found = paths.filter(|(_, path)| tree::is_file(path)).collect_vec();
        let holders =
            found.into_iter().map(|(folder, path)| (folder, self.paths.insert_full(tidy(&path)).0)).collect();
        self.holders.insert_full(name.into(), holders).0
    }

    /// Whether `taken` is an outside header that differs from `other`, and does not go on to include it.
    pub fn hides(&self, taken: FileId, other: FileId) -> bool {
        let (Some(taken), Some(other)) = (self.all.get(taken), self.all.get(other)) else { return false };
        let is_wrapper =
            taken.outline.iter().flat_map(|outline| &outline.includes).any(|include| include.is_next);
        !taken.is_own && !is_wrapper && taken.digest != other.digest
    }

    pub fn outlines(&self) -> impl Iterator<Item = (FileId, &File, &Outline)> {
        self.all.iter().enumerate().filter_map(|(id, file)| Some((id, file, file.outline.as_ref()?)))
    }

    pub fn names(&self, is_own: bool) -> Names {
        let mut names = Names::default();
        for (_, _, outline) in self.outlines().filter(|(_, file, _)| file.is_own == is_own) {
            names.mentions.extend(&outline.mentions);
            names.prototypes.extend(outline.prototypes.iter().filter(|_| is_own));
            names.definitions.extend(outline.definitions.iter().filter(|_| is_own));
            names.scopes.extend(&outline.scopes);
            names.macros.extend(&outline.macros);
            for (name, number) in outline.numbers.iter().filter(|_| !is_own) {
                let known = names.numbers.entry(*name).or_insert(Some(*number));
                *known = known.filter(|known| known == number);
            }
            // An SDK may declare its functions in a way that reads like a call.
            names.mentions.extend(outline.calls.iter().filter(|_| !is_own));
        }
        names
    }
}

/// The file, and for each of its includes the file of that name beside it.
fn read_one(path: &Utf8Path) -> (File, Vec<Option<Utf8PathBuf>>) {
    let Ok(text) = tree::read(path) else { return Default::default() };
    let outline = Outline::of(&text, &is_vendors);
    let beside = outline.includes.iter().map(|include| {
        let is_relative = include.is_quoted && !include.is_next || Utf8Path::new(&include.name).is_absolute();
        is_relative
            .then(|| path.with_file_name(&include.name))
            .filter(|path| tree::is_file(path))
            .map(|path| tidy(&path))
    });
    let beside = beside.collect();
    (File { bytes: text.len(), digest: xxh3_64(&text), outline: Some(outline), ..File::default() }, beside)
}
