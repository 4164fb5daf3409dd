//! Follows each source's includes under its own flags, and notes what looks wrong on the way.

use std::collections::{HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};
use fixedbitset::FixedBitSet;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::executor::Executor;
use super::flags::{Defaults, Flags, Group};
use super::graph::StepId;
use super::headers::{File, FileId, Files, Names};
use crate::syntax::c::{Branch, Condition, Macro, Name, Outline};

/// A reason to compile a file early. The numbers are indices into `Files::holders` and `Files::all`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Suspicion {
    MissingHeader(usize),
    /// A header from outside the project hides another copy.
    ShadowedHeader(usize),
    /// An `#error` that the known macros lead to.
    Error(FileId),
    /// An `#error` or a `static_assert` about a macro of an outside header.
    VersionCheck(FileId),
    /// One that fails, going by the number that the outside header gives the macro.
    FailingVersionCheck(FileId),
    /// A vendor's name that the installed SDK has dropped, or does not have yet.
    UnknownVendorName(Name),
    /// A call of a function that no file declares.
    UndeclaredCall(Name),
    /// A call of a function that the project declares and does not define, as is usual for BLAS.
    UndefinedCall(Name),
}

pub struct Reach {
    /// The source, and all that it may include.
    pub files: FixedBitSet,
    /// Each with whether every condition on the way to it is known to hold.
    pub suspicions: Vec<(Suspicion, bool)>,
}

pub struct Survey {
    pub files: Files,
    pub own: Names,
    pub outside: Names,
    pub reaches: HashMap<StepId, Reach>,
    /// For each file, the names that it uses and that nothing declares.
    unknown_names: Vec<Vec<(Branch, Suspicion)>>,
}

/// What decides where a command's includes lead.
#[derive(PartialEq, Eq, Hash)]
pub struct View {
    /// In the order of the search.
    pub folders: Vec<Utf8PathBuf>,
    pub defines: Vec<(Name, Macro)>,
    forced: Vec<Utf8PathBuf>,
    set: usize,
}

impl View {
    pub fn of(group: &Group, flags: &Flags, executor: &Executor) -> Self {
        let (command, workspace) = (&group.flags, executor.workspace);
        let paths = |names: &[&'static str]| {
            names.iter().flat_map(|flag| command.values(flag)).map(|word| command.path(word)).collect_vec()
        };
        let defaults = flags.sets[group.set].defaults.as_ref().map_or(&[][..], |defaults| &defaults.folders);
        // The compiler lists `CPATH` with its own folders, but searches it before those of `-isystem`.
        let cpath = workspace.variable("CPATH").unwrap_or_default();
        let (early, late): (Vec<_>, Vec<_>) =
            defaults.iter().cloned().partition(|folder| cpath.split(':').any(|entry| folder == entry));
        // `-I` does not move a system folder forward.
        let plain =
            paths(&["-iquote", "-I", "/I"]).into_iter().filter(|folder| !late.contains(folder)).collect_vec();
        let folders =
            [plain, early, paths(&["-isystem", "-external:I"]), late, paths(&["-idirafter"])].concat();
        let define = |text: &str| {
            let (name, value) = text.split_once('=').unwrap_or((text, "1"));
            (Name::of(name), Macro::with_value(value))
        };
        let defines = command.values("-D").chain(command.values("/D")).map(define).collect();
        Self {
            folders: folders.into_iter().unique().collect(),
            defines,
            forced: paths(&["-include"]),
            set: group.set,
        }
    }
}

impl Survey {
    pub fn take(executor: &Executor, flags: &Flags) -> Self {
        let graph = executor.graph;
        let mut views = flags.groups.iter().map(|group| View::of(group, flags, executor)).collect_vec();
        let sources = graph.compiles().iter().map(|(id, _)| graph.source(*id).to_owned()).collect();
        let forced = views.iter().flat_map(|view| view.forced.clone()).collect();
        let folders: IndexSet<_> = views.iter().flat_map(|view| view.folders.iter().cloned()).collect();
        let files = Files::read(sources, forced, folders, &executor.workspace.mirror);
        let (own, outside) = rayon::join(|| files.names(true), || files.names(false));
        let of_file = |file: &File| {
            file.outline
                .as_ref()
                .filter(|_| file.is_own)
                .map(|outline| unknown_names(outline, &own, &outside))
        };
        let unknown_names = files.all.par_iter().map(|file| of_file(file).unwrap_or_default()).collect();
        let mut survey = Self { files, own, outside, reaches: HashMap::new(), unknown_names };

        // Commands that differ only in macros that no condition reads can share their work.
        let tested: HashSet<Name> =
            survey.files.outlines().flat_map(|(_, _, outline)| outline.tested()).collect();
        views.iter_mut().for_each(|view| view.defines.retain(|(name, _)| tested.contains(name)));
        let mut members: IndexMap<View, Vec<StepId>> = IndexMap::new();
        views
            .into_iter()
            .zip(&flags.groups)
            .for_each(|(view, group)| members.entry(view).or_default().extend(&group.members));
        let reaches = Vec::from_iter(&members).into_par_iter().flat_map_iter(|(view, members)| {
            let mut walker = Walker::new(&survey, view, flags.sets[view.set].defaults.as_ref());
            let sources = members.iter().filter_map(|id| Some((*id, survey.id_of(graph.source(*id))?)));
            sources.map(|(id, source)| (id, walker.reach(source))).collect_vec()
        });
        survey.reaches = reaches.collect();
        survey
    }

    pub fn id_of(&self, path: &Utf8Path) -> Option<FileId> {
        self.files.paths.get_index_of(path).filter(|id| *id < self.files.all.len())
    }
}

/// One of each kind is enough for a branch.
fn unknown_names(outline: &Outline, own: &Names, outside: &Names) -> Vec<(Branch, Suspicion)> {
    let is_outside = |name: &Name| outside.mentions.contains(name);
    // A project may have names of its own in a vendor's style, but then it mostly defines a macro or a class.
    let is_own = |name: &Name| own.macros.contains(name) || own.scopes.contains(name);
    let is_declared = |name: &Name| is_outside(name) || own.mentions.contains(name);
    let is_known = |name: &Name| {
        is_outside(name) || is_own(name) || is_declared(name) && outline.calls.binary_search(name).is_ok()
    };
    let vendors = outline
        .vendor_names
        .iter()
        .filter(|(_, name)| !is_known(name))
        .dedup_by(|left, right| left.0 == right.0);
    let calls = outline
        .calls_by_branch
        .iter()
        .filter(|(_, name)| !is_declared(name))
        .dedup_by(|left, right| left.0 == right.0);
    let vendors = vendors.map(|(branch, name)| (*branch, Suspicion::UnknownVendorName(*name)));
    let is_undefined = |name: &Name| {
        own.prototypes.contains(name) && !own.definitions.contains(name) && !is_own(name) && !is_outside(name)
    };
    let undefined = outline
        .calls_by_branch
        .iter()
        .filter(|(_, name)| is_undefined(name))
        .dedup_by(|left, right| left.0 == right.0);
    let undefined = undefined.map(|(branch, name)| (*branch, Suspicion::UndefinedCall(*name)));
    vendors
        .chain(calls.map(|(branch, name)| (*branch, Suspicion::UndeclaredCall(*name))))
        .chain(undefined)
        .collect()
}

/// Where one file's includes lead. Each item comes with whether its condition is known to hold.
#[derive(Default)]
struct Resolved {
    includes: Vec<(FileId, bool)>,
    suspicions: Vec<(Suspicion, bool)>,
}

struct Walker<'a> {
    survey: &'a Survey,
    defaults: Option<&'a Defaults>,
    defines: HashMap<Name, Macro>,
    forced: Vec<FileId>,
    /// For each of `Files::folders`, its place in the search.
    ranks: Vec<Option<usize>>,
    resolved: Vec<Option<Resolved>>,
}

impl<'a> Walker<'a> {
    fn new(survey: &'a Survey, view: &View, defaults: Option<&'a Defaults>) -> Self {
        let mut ranks = vec![None; survey.files.folders.len()];
        let indices = view.folders.iter().filter_map(|folder| survey.files.folders.get_index_of(folder));
        indices.enumerate().for_each(|(rank, index)| ranks[index] = Some(rank));
        let forced = view.forced.iter().filter_map(|path| survey.id_of(path)).collect();
        let resolved = survey.files.all.iter().map(|_| None).collect();
        Self { survey, defaults, defines: view.defines.iter().copied().collect(), forced, ranks, resolved }
    }

    fn reach(&mut self, source: FileId) -> Reach {
        let mut reach =
            Reach { files: FixedBitSet::with_capacity(self.resolved.len()), suspicions: Vec::new() };
        // All that is certainly included is followed before anything that is only possible.
        let (mut certain, mut possible) = ([&self.forced[..], &[source]].concat(), Vec::new());
        while let Some((id, is_certain)) =
            certain.pop().map(|id| (id, true)).or_else(|| Some((possible.pop()?, false)))
        {
            if id >= self.resolved.len() || reach.files.put(id) {
                continue;
            }
            let resolved = self.resolved[id].take().unwrap_or_else(|| self.resolve(id));
            for (next, holds) in resolved.includes.iter().filter(|(next, _)| !reach.files.contains(*next)) {
                if is_certain && *holds { certain.push(*next) } else { possible.push(*next) }
            }
            // The system's headers are full of branches for other systems.
            let counts = |holds: bool| is_certain && holds || self.survey.files.all[id].is_own;
            let suspicions = resolved.suspicions.iter().filter(|(_, holds)| counts(*holds));
            reach.suspicions.extend(suspicions.map(|(suspicion, holds)| (*suspicion, is_certain && *holds)));
            self.resolved[id] = Some(resolved);
        }
        reach
    }

    fn lookup(&self, name: Name) -> Macro {
        let known = self.defines.get(&name).or_else(|| self.defaults?.macros.get(&name));
        let Survey { own, outside, .. } = self.survey;
        let may_be_defined =
            || self.defaults.is_none() || own.macros.contains(&name) || outside.macros.contains(&name);
        known.copied().unwrap_or_else(|| if may_be_defined() { Macro::Unknown } else { Macro::Undefined })
    }

    fn resolve(&self, id: FileId) -> Resolved {
        let (files, mut resolved) = (&self.survey.files, Resolved::default());
        let Some(outline) = &files.all[id].outline else { return resolved };
        let takes = |branch| outline.takes(branch, &|name| self.lookup(name));
        for (include, (name, beside)) in outline.includes.iter().zip(&files.all[id].includes) {
            let holds = match takes(include.branch) {
                Some(false) => continue,
                takes => takes.is_some(),
            };
            let copies =
                files.holders[*name].iter().filter_map(|(folder, file)| Some((self.ranks[*folder]?, *file)));
            let own_rank =
                copies.clone().find(|(_, file)| include.is_next && *file == id).map(|(rank, _)| rank);
            let copies = copies.filter(|(rank, _)| Some(*rank) > own_rank);
            match beside.or_else(|| Some(copies.clone().min()?.1)) {
                None if self.defaults.is_some() => {
                    resolved.suspicions.push((Suspicion::MissingHeader(*name), holds))
                }
                None => {}
                Some(taken) => {
                    resolved.includes.push((taken, holds));
                    if beside.is_none() && copies.into_iter().any(|(_, other)| files.hides(taken, other)) {
                        resolved.suspicions.push((Suspicion::ShadowedHeader(*name), holds));
                    }
                }
            }
        }
        let Survey { own, outside, unknown_names, .. } = self.survey;
        let taken = unknown_names[id].iter().map(|(branch, suspicion)| (*suspicion, takes(*branch)));
        resolved.suspicions.extend(
            taken.filter(|(_, takes)| *takes != Some(false)).map(|(one, takes)| (one, takes.is_some())),
        );
        let is_outsides = |name: &Name| outside.macros.contains(name) && !own.macros.contains(name);
        let mut checks_version =
            outline.assertions.iter().flat_map(Condition::names).any(|name| is_outsides(&name));
        // The definition may be in a branch that is not taken, so this is not used to follow includes.
        let likely = |name: Name| match (self.lookup(name), outside.numbers.get(&name)) {
            (Macro::Unknown, Some(number)) if is_outsides(&name) => Macro::Defined(*number),
            (known, _) => known,
        };
        let mut fails = outline.assertions.iter().any(|condition| condition.holds(&likely) == Some(false));
        for branch in &outline.errors {
            match (takes(*branch), branch) {
                (Some(true), _) => resolved.suspicions.push((Suspicion::Error(id), true)),
                (None, Some(branch)) => {
                    checks_version |= outline.condition(*branch).names().iter().any(is_outsides);
                    fails |= outline.takes(Some(*branch), &likely) == Some(true);
                }
                _ => {}
            }
        }
        let suspicion = if fails { Suspicion::FailingVersionCheck(id) } else { Suspicion::VersionCheck(id) };
        resolved.suspicions.extend((checks_version && files.all[id].is_own).then_some((suspicion, true)));
        resolved
    }
}
