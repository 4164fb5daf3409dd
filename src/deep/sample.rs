//! Orders the files so that the most telling are compiled first.
//!
//! A file is worth what it would be the first to show: a suspicion, a set of flags, a header, a call into a
//! library. The next file is always the one that shows the most for its cost.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::mem::{Discriminant, discriminant};

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use itertools::Itertools;

use super::flags::Flags;
use super::graph::{Graph, StepId};
use super::headers::FileId;
use super::reach::{Reach, Survey, Suspicion};
use crate::base::Language;
use crate::knowledge::catalog::hints::HINTS;
use crate::syntax::c::Name;

/// A build with no more files than this is compiled whole.
const FEW_FILES: usize = 24;

/// What a compile would show, other than the files that it reads.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Feature {
    Suspicion(Suspicion, bool),
    /// The file uses a name of the standard library, and may not include its header.
    UnincludedName(FileId),
    /// An index into `Flags::sets`.
    FlagSet(usize),
    /// The compiles that share all their flags. Those of a custom command share the folder of their objects.
    Group(Name),
    OutsideCall(Name),
}

impl Feature {
    fn worth(self) -> u64 {
        use Suspicion::*;
        match self {
            // Few files have this one, and it is nearly always right.
            Self::Suspicion(FailingVersionCheck(_), true) => 1_000_000,
            Self::Suspicion(FailingVersionCheck(_), false) => 50_000,
            Self::Suspicion(MissingHeader(_) | Error(_), true) => 100_000,
            Self::Suspicion(UnknownVendorName(_) | UndeclaredCall(_), true) => 30_000,
            Self::Suspicion(VersionCheck(_) | ShadowedHeader(_), true) => 10_000,
            Self::Suspicion(VersionCheck(_) | UnknownVendorName(_), false) => 5000,
            Self::UnincludedName(_) | Self::Suspicion(..) => 1000,
            Self::FlagSet(_) => 300,
            Self::Group(_) => 60,
            Self::OutsideCall(_) => 5,
        }
    }

    /// `None` for a feature that is no suspicion.
    fn kind(self) -> Option<(Option<Discriminant<Suspicion>>, bool)> {
        match self {
            Self::Suspicion(suspicion, is_certain) => Some((Some(discriminant(&suspicion)), is_certain)),
            Self::UnincludedName(_) => Some((None, false)),
            _ => None,
        }
    }
}

/// A kind of suspicion that falls on many files is mostly wrong for this project, and must not use up the
/// budget. So beyond the first few, those of one kind share their worth.
fn feature_worths(features: &IndexSet<Feature>) -> Vec<u64> {
    const FEW: u64 = 3;
    let counts = features.iter().filter_map(|feature| feature.kind()).counts();
    let count = |feature: &Feature| feature.kind().map_or(1, |kind| counts[&kind] as u64);
    features.iter().map(|feature| (feature.worth() * FEW).div_ceil(count(feature).max(FEW))).collect()
}

struct Candidate<'a> {
    id: StepId,
    files: Option<&'a FixedBitSet>,
    /// Indices into the list of all features.
    features: Vec<u32>,
    cost: u64,
}

pub struct Sample {
    /// The suspects and the cover, in their order.
    pub telling: Vec<StepId>,
    pub rest: Vec<StepId>,
}

pub fn choose(compiles: &[StepId], graph: &Graph, flags: &Flags, survey: &Survey) -> Sample {
    let (mut features, standard) = (IndexSet::new(), StandardNames::of(survey));
    let candidates = Vec::from_iter(compiles.iter().map(|id| {
        let (reach, source) = (survey.reaches.get(id), survey.id_of(graph.source(*id)));
        let group = flags.group_of(*id);
        let folder = || Name::of(graph.steps[*id].outputs[0].parent().map_or("", |folder| folder.as_str()));
        let mut own =
            vec![Feature::Group(group.map_or_else(folder, |group| Name::of(group.members[0].to_ne_bytes())))];
        own.extend(group.map(|group| Feature::FlagSet(group.set)));
        own.extend(
            reach
                .iter()
                .flat_map(|reach| &reach.suspicions)
                .map(|(one, is_certain)| Feature::Suspicion(*one, *is_certain)),
        );
        own.extend(reach.iter().flat_map(|reach| standard.unincluded(reach)).map(Feature::UnincludedName));
        let calls = source
            .and_then(|source| survey.files.all[source].outline.as_ref())
            .map_or(&[][..], |outline| &outline.calls);
        let is_outside =
            |name: &&Name| survey.outside.mentions.contains(name) && !survey.own.mentions.contains(name);
        own.extend(calls.iter().filter(is_outside).map(|name| Feature::OutsideCall(*name)));
        let own =
            own.into_iter().map(|feature| features.insert_full(feature).0 as u32).sorted().dedup().collect();
        let is_gpu = flags.set_of(*id).is_some_and(|set| Language::GPU.contains(&set.language));
        let cost = cost(survey, source, reach) * if is_gpu || reach.is_none() { 4 } else { 1 };
        Candidate { id: *id, files: reach.map(|reach| &reach.files), features: own, cost }
    }));

    let telling = greedily(&candidates, file_worths(survey), feature_worths(&features));
    let chosen: IndexSet<_> = telling.iter().collect();
    let rest = compiles.iter().filter(|id| !chosen.contains(id)).copied().collect_vec();
    match compiles.len() <= FEW_FILES {
        true => Sample { telling: [telling, rest].concat(), rest: Vec::new() },
        false => Sample { telling, rest },
    }
}

/// In rough proportion to the time of the compile. The source's own code takes far longer than declarations do.
fn cost(survey: &Survey, source: Option<FileId>, reach: Option<&Reach>) -> u64 {
    let bytes = |id: FileId| survey.files.all[id].bytes as u64;
    let included = reach.iter().flat_map(|reach| reach.files.ones()).map(bytes).sum::<u64>();
    10 + source.map_or(0, bytes) / 2000 + included / 100_000
}

/// What it is worth to be the first to read each file.
fn file_worths(survey: &Survey) -> Vec<u64> {
    let (files, main) = (&survey.files, Name::of("main"));
    let mut worths = vec![0; files.all.len()];
    for (id, file, outline) in files.outlines().filter(|(_, file, _)| file.is_own) {
        for (name, beside) in &file.includes {
            let copies = files.holders[*name].iter().map(|(_, copy)| *copy);
            for header in beside.iter().copied().chain(copies).filter(|header| *header < files.all.len()) {
                worths[header] = worths[header].max(if files.all[header].is_own { 10 } else { 100 });
            }
        }
        // A link takes from an archive only what `main` leads to.
        worths[id] = worths[id].max(if outline.mentions(main) { 40 } else { 0 });
    }
    worths
}

/// For each file, one bit for each header of `standard-names`.
struct StandardNames {
    provided: Vec<u32>,
    used: Vec<u32>,
}

impl StandardNames {
    fn of(survey: &Survey) -> Self {
        let bits = |has: &dyn Fn(&String, &Vec<String>) -> bool| {
            HINTS
                .standard_names
                .iter()
                .positions(|(header, names)| has(header, names))
                .map(|bit| 1 << bit)
                .sum()
        };
        let provided = survey
            .files
            .paths
            .iter()
            .map(|path| bits(&|header, _| path.file_name() == Some(header)))
            .collect();
        let used = survey.files.all.iter().map(|file| match file.outline.as_ref().filter(|_| file.is_own) {
            Some(outline) => bits(&|_, names| names.iter().any(|name| outline.names(Name::of(name)))),
            None => 0,
        });
        Self { provided, used: used.collect() }
    }

    fn unincluded(&self, reach: &Reach) -> Vec<FileId> {
        let provided = reach.files.ones().fold(0, |all, id| all | self.provided[id]);
        reach.files.ones().filter(|id| self.used[*id] & !provided != 0).collect()
    }
}

/// A candidate's worth only falls as others are taken, so it is worked out again only when it is on top.
fn greedily(candidates: &[Candidate], file_worths: Vec<u64>, mut feature_worths: Vec<u64>) -> Vec<StepId> {
    let mut open: BinaryHeap<_> = (0..candidates.len()).map(|index| (u64::MAX, Reverse(index))).collect();
    let mut unread = FixedBitSet::from_iter(file_worths.iter().positions(|worth| *worth > 0));
    let mut chosen = Vec::new();
    while let Some((_, index)) = open.pop() {
        let candidate = &candidates[index.0];
        let files = candidate.files.iter().flat_map(|files| files.intersection(&unread)).collect_vec();
        let features = candidate.features.iter().map(|feature| *feature as usize);
        let worth: u64 = files
            .iter()
            .map(|id| file_worths[*id])
            .chain(features.clone().map(|id| feature_worths[id]))
            .sum();
        let current = ((worth * 1000).div_ceil(candidate.cost), index);
        if open.peek().is_some_and(|next| *next > current) {
            open.extend((worth > 0).then_some(current));
        } else if worth > 0 {
            chosen.push(candidate.id);
            features.for_each(|id| feature_worths[id] = 0);
            files.into_iter().for_each(|id| unread.remove(id));
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cheapest_file_that_shows_a_feature_is_taken_and_the_others_are_not() {
        let candidate =
            |id, features: &[u32], cost| Candidate { id, files: None, features: features.into(), cost };
        let candidates =
            [candidate(0, &[0], 9), candidate(1, &[0], 1), candidate(2, &[0, 1], 50), candidate(3, &[2], 1)];
        assert_eq!(greedily(&candidates, Vec::new(), vec![10, 20, 1000]), [3, 1, 2]);
    }
}
