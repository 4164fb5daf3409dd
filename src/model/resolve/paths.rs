//! Turns path templates into the paths that exist, in search order.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Build;
use crate::base::error::{Known, Unknown};
use crate::base::paths::{EntryKind, PROGRAM_ENDINGS, SLASHES, has_program_ending, with_slashes};
use crate::base::platform::{Arch, Os};
use crate::base::version::Version;
use crate::base::which::which;
use crate::knowledge::profile::condition::fact::Tool;
use crate::knowledge::profile::{PathTemplate, Piece};

/// Stands for a template's `*`, since no variable's value can hold it.
const WILDCARD: &str = "\0";
const FOLLOW_LINKS: &str = "\0real";
const MAX_PLACE_DEPTH: usize = 16;
const MAX_CANDIDATES: usize = 100_000;

/// A path, and the variable that led to it.
#[derive(Clone, Debug)]
pub struct Hit {
    pub path: Utf8PathBuf,
    pub via: Option<String>,
}

impl Hit {
    pub fn why(&self) -> String {
        self.via.as_ref().map_or("in a standard folder".into(), |via| format!("from {via}"))
    }
}

/// What `$ROOT` and `$FILE` stand for.
#[derive(Clone, Copy, Default)]
pub struct Scope<'a> {
    pub root: Option<&'a Hit>,
    pub files: &'a [String],
}

#[derive(Clone, Default)]
struct Candidate {
    text: String,
    via: Option<String>,
}

impl Build<'_> {
    /// The first path that exists.
    pub(super) fn first_hit(&self, templates: &[PathTemplate], scope: Scope) -> Known<Option<Hit>> {
        for template in templates {
            let candidates = self.expand(&template.pieces, scope, 0)?;
            for candidate in &candidates {
                if let Some(path) = self.existing(&candidate.text)?.into_iter().next() {
                    return Ok(Some(Hit { path, via: candidate.via.clone() }));
                }
            }
            if template.binding && !candidates.is_empty() {
                break;
            }
        }
        Ok(None)
    }

    pub(super) fn all_hits(&self, templates: &[PathTemplate], scope: Scope) -> Known<Vec<Hit>> {
        let mut hits = Vec::new();
        for template in templates {
            for Candidate { text, via } in self.expand(&template.pieces, scope, 0)? {
                hits.extend(self.existing(&text)?.into_iter().map(|path| Hit { path, via: via.clone() }));
            }
        }
        Ok(hits)
    }

    /// All that exists of one of the profile's `[places]`.
    pub(super) fn place(&self, name: &str) -> Known<Vec<Hit>> {
        self.all_hits(self.profile.content.places.get(name).map_or(&[], Vec::as_slice), Scope::default())
    }

    /// Where a search went, in a few words.
    pub(super) fn looked_in(&self, templates: &[PathTemplate], scope: Scope) -> Known<String> {
        let mut places = Vec::new();
        for template in templates {
            let candidates = self.expand(&template.pieces, scope, 0)?;
            if let Some(only) = candidates.first().filter(|_| template.binding) {
                let via = only.via.as_ref().map(|via| format!(" (from {via})")).unwrap_or_default();
                places.push(format!(
                    "{}{via}",
                    only.text.split(FOLLOW_LINKS).next().unwrap_or_default().replace(WILDCARD, "*")
                ));
                break;
            }
            places.extend(
                candidates
                    .into_iter()
                    .map(|candidate| candidate.via.unwrap_or("the standard folders".into())),
            );
        }
        Ok(places.into_iter().unique().join(", "))
    }

    /// The leftmost variable varies slowest, as in CMake's searches. An unset one gives nothing.
    fn expand(&self, pieces: &[Piece], scope: Scope, depth: usize) -> Known<Vec<Candidate>> {
        let mut heads = vec![Candidate::default()];
        for piece in pieces {
            let tails = self.values(piece, scope, depth)?;
            if heads.len() * tails.len() > MAX_CANDIDATES {
                return Err(Unknown(format!(
                    "a search in this profile names more than {MAX_CANDIDATES} paths"
                )));
            }
            let join = |(head, tail): (&Candidate, &Candidate)| Candidate {
                text: head.text.clone() + &tail.text,
                via: head.via.clone().or(tail.via.clone()),
            };
            heads = heads.iter().cartesian_product(&tails).map(join).collect();
        }
        Ok(heads)
    }

    fn values(&self, piece: &Piece, scope: Scope, depth: usize) -> Known<Vec<Candidate>> {
        let plain = |text: &str| Candidate { text: text.into(), via: None };
        let from = |via: &str, text: &str| Candidate { text: text.into(), via: Some(via.into()) };
        Ok(match piece {
            Piece::Text(text) => vec![plain(text)],
            Piece::Wildcard => vec![plain(WILDCARD)],
            Piece::Compilers => {
                let programs = self
                    .usable_compilers()?
                    .into_iter()
                    .map(|compiler| Utf8PathBuf::from(&compiler.command[0]));
                programs
                    .filter_map(|program| {
                        Some(from("the C or C++ compiler's folder", program.parent()?.as_str()))
                    })
                    .collect()
            }
            Piece::Cmake => self.tool(Tool::Cmake)?.iter().map(|hit| plain(hit.path.as_str())).collect(),
            Piece::StudioCuda => self
                .studio_cuda()?
                .into_iter()
                .map(|hit| Candidate { text: hit.path.into(), via: hit.via })
                .collect(),
            Piece::Real => vec![plain(FOLLOW_LINKS)],
            Piece::File => scope.files.iter().map(|file| plain(file)).collect(),
            Piece::Root => {
                scope.root.iter().map(|root| from(root.path.as_str(), root.path.as_str())).collect()
            }
            Piece::Multiarch => self.multiarch()?.iter().map(|name| plain(name)).collect(),
            Piece::Lib64 => {
                // CMake's Platform/Linux.cmake switches lib64 off on Debian and its heirs.
                let is_debian = self.machine.exists("/etc/debian_version".into())?;
                Vec::from_iter((!is_debian).then(|| plain("lib64")))
            }
            Piece::Variable(name) => {
                let option = self.option(name)?;
                let values = option.setting.iter().flat_map(|setting| setting.value.split(';'));
                values
                    .filter(|value| !value.is_empty() && !value.ends_with("NOTFOUND"))
                    .map(|value| from(name, value))
                    .collect()
            }
            Piece::Environment(name) if name.ends_with('*') => {
                // Only Windows's installers set such families.
                let is_windows = self.machine.os()? == Os::Windows;
                let names = if is_windows {
                    self.machine.variable_names(name.trim_end_matches('*'))?
                } else {
                    Vec::new()
                };
                let each =
                    names.into_iter().rev().map(|name| self.values(&Piece::Environment(name), scope, depth));
                each.flatten_ok().try_collect()?
            }
            Piece::Environment(name) => {
                let via = match self.environment(name)?.map(|setting| setting.origin) {
                    Some(crate::base::setting::Origin::Environment { name: source, .. }) => source,
                    _ => name.clone(),
                };
                self.path_list(name)?.iter().map(|value| from(&via, value)).collect()
            }
            Piece::RootOf(sdk, search) => {
                let selections = self.selections(sdk)?;
                let named = selections.iter().filter(|selection| Some(&selection.name) == search.as_ref());
                let root = named.chain(selections.first()).find_map(|selection| selection.root.as_ref());
                root.iter().map(|root| from(&format!("the {} root", sdk.title), root.path.as_str())).collect()
            }
            Piece::Case(name) => {
                let chosen = self.first_case(self.profile.content.cases[name].get_ref())?;
                chosen.iter().flat_map(|(list, _)| list.split(';')).map(plain).collect()
            }
            Piece::Either(choices) => {
                choices.iter().map(|choice| self.expand(choice, scope, depth)).flatten_ok().try_collect()?
            }
            Piece::Place(name) if depth == MAX_PLACE_DEPTH => {
                return Err(Unknown(format!("in this profile the place {name} depends on itself")));
            }
            Piece::Place(name) => {
                let templates = self.profile.content.places.get(name).into_iter().flatten();
                templates
                    .map(|template| self.expand(&template.pieces, scope, depth + 1))
                    .flatten_ok()
                    .try_collect()?
            }
        })
    }

    pub(super) fn path_list(&self, variable: &str) -> Known<Vec<String>> {
        let os = self.machine.os()?;
        let value = self.environment(variable)?.map(|setting| setting.value).unwrap_or_default();
        let value = if os == Os::Windows { value.replace('"', "") } else { value };
        Ok(value.split(os.path_separator()).filter(|entry| !entry.is_empty()).map(Into::into).collect())
    }

    /// Debian's folder for the target's libraries.
    pub(super) fn multiarch(&self) -> Known<Option<String>> {
        let arch = self.target_arch()?;
        let has_one = self.target_os()? == Os::Linux && matches!(arch, Arch::X86_64 | Arch::Aarch64);
        Ok(has_one.then(|| format!("{}-linux-gnu", arch.name())))
    }

    pub(super) fn matching(&self, pattern: &str) -> Known<Vec<Utf8PathBuf>> {
        self.existing(&pattern.replace('*', WILDCARD))
    }

    /// `..` leaves what exists without following links, so `bin/nvcc/../..` is the folder above `bin`.
    fn existing(&self, text: &str) -> Known<Vec<Utf8PathBuf>> {
        let is_windows = self.machine.os()? == Os::Windows;
        let text = if is_windows || cfg!(windows) { text.replace('\\', "/") } else { text.into() };
        let share =
            text.strip_prefix("//").filter(|_| is_windows).and_then(|rest| rest.match_indices('/').nth(1));
        let (start, rest) = match (share, text.split_once('/')) {
            (Some((end, _)), _) => (text[..end + 3].into(), &text[end + 3..]),
            (_, Some((drive, rest))) if drive.is_empty() || drive.len() == 2 && drive.ends_with(':') => {
                (format!("{drive}/").into(), rest)
            }
            _ => (self.request.folder.clone(), text.as_str()),
        };
        let mut paths = vec![start];
        for segment in rest.split('/').filter(|segment| !matches!(*segment, "" | ".")) {
            let mut next = Vec::new();
            for path in paths {
                if segment == ".." {
                    next.push(path.parent().unwrap_or(&path).into());
                } else if segment == FOLLOW_LINKS {
                    next.push(self.machine.real(&path)?);
                } else if segment.contains(WILDCARD) {
                    let pattern = segment.split(WILDCARD).map(glob::Pattern::escape).join("*");
                    let mut names = self.machine.names(&path, &pattern)?;
                    names.sort_by_key(|name| {
                        std::cmp::Reverse(Version::leading(
                            name.trim_start_matches(|c: char| !c.is_ascii_digit()),
                        ))
                    });
                    next.extend(names.iter().map(|name| path.join(name)));
                } else {
                    next.push(path.join(segment));
                }
            }
            paths = Vec::new();
            for path in next {
                paths.extend(self.machine.exists(&path)?.then(|| with_slashes(path)));
            }
        }
        Ok(paths)
    }

    /// The names that a program's file may have.
    pub(super) fn program_files(&self, name: &str) -> Known<Vec<String>> {
        if self.machine.os()? != Os::Windows || has_program_ending(name) {
            return Ok(vec![name.into()]);
        }
        Ok(PROGRAM_ENDINGS.iter().map(|ending| format!("{name}{ending}")).collect())
    }

    /// CMake's `find_program` with `NAMES_PER_DIR`: in the prefix paths and then in `PATH`.
    pub(super) fn find_program(&self, names: &[String]) -> Known<Option<Hit>> {
        let pieces = vec![Piece::Place("programs".into()), Piece::Text("/".into()), Piece::File];
        let files: Vec<String> =
            names.iter().map(|name| self.program_files(name)).flatten_ok().try_collect()?;
        self.first_hit(
            &[PathTemplate { pieces, binding: false, span: 0..0 }],
            Scope { root: None, files: &files },
        )
    }

    /// The first of `names` in the first folder of `PATH` that has one. A name may be a path.
    pub(super) fn which(&self, names: &[&str]) -> Known<Option<Utf8PathBuf>> {
        let is_path = names.iter().all(|name| name.contains(SLASHES));
        let (folders, os) = (if is_path { Vec::new() } else { self.path_list("PATH")? }, self.machine.os()?);
        let is_program = |path: &Utf8Path| {
            let Some(path) = self.existing(path.as_str())?.pop() else { return Known::Ok(false) };
            Ok(self.machine.entry(&path)?.is_some_and(|entry| entry.kind == EntryKind::Program))
        };
        // One folder at a time, because an earlier folder wins over an earlier name.
        let searches = if is_path { vec![&folders[..]] } else { folders.chunks(1).collect() };
        for (folders, name) in searches.into_iter().cartesian_product(names) {
            if let Some(path) = which(name, folders, os, is_program)? {
                return Ok(self.existing(path.as_str())?.pop());
            }
        }
        Ok(None)
    }
}
