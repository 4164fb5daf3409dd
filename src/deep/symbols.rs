//! Decides whether a file that was not compiled may define a symbol that a partial link lacks.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::compiles::Compiles;
use super::graph::StepId;
use super::headers::FileId;
use crate::knowledge::catalog::hints::HINTS;
use crate::syntax::c::{Name, Outline};
use crate::syntax::diagnostics::fixed;

#[derive(Debug, PartialEq)]
pub enum Definers {
    /// None does, so the real link lacks it too.
    None,
    /// None seems to, but a macro, an assembler directive or the linker may make a name that no file spells.
    NoneSpelt,
    /// It is an outside library's, unless one of these compiles defines it.
    Only(Vec<StepId>),
    Unknown,
}

/// A symbol as the source spells it.
pub struct Symbol {
    pub text: String,
    /// The identifiers of its qualified name, without those of its parameters.
    path: Vec<String>,
    is_template: bool,
    is_versioned: bool,
}

impl Symbol {
    pub fn new(printed: &str) -> Self {
        let (bare, version) = printed.split_once('@').unwrap_or((printed, ""));
        let parsed = cpp_demangle::Symbol::new(bare).ok().filter(|_| bare.starts_with("_Z"));
        let demangled = parsed.and_then(|symbol| symbol.demangle().ok()).unwrap_or(bare.into());
        let name =
            fixed!(r"^\{\w+\(|^[\w -]+ (?:for|to) |\[abi:\w+\]|operator.*").replace_all(&demangled, "");
        let name = name.split('(').next().unwrap_or_default();
        let path = fixed!(r"[A-Za-z_]\w*").find_iter(name).map(|word| word.as_str().into()).collect();
        let text = if version.is_empty() { demangled.clone() } else { format!("{demangled}@{version}") };
        Self { text, path, is_template: name.contains('<'), is_versioned: !version.is_empty() }
    }

    /// Whether the two differ at most in their parameters and their inline namespaces, such as `__cxx11`.
    pub fn is_like(&self, other: &Self) -> bool {
        self.path.first() == other.path.first() && self.path.iter().tail(2).eq(other.path.iter().tail(2))
    }

    pub fn last_word(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    pub fn name(&self) -> Option<Name> {
        self.path.last().map(Name::of)
    }
}

/// The sources of one link.
pub struct Sources<'a> {
    compiles: &'a Compiles<'a>,
    compiled: Vec<StepId>,
    untried: Vec<StepId>,
    /// The files that the compiled and the untried sources reach.
    read: FixedBitSet,
    unread: FixedBitSet,
    /// The text of some untried source is not known, or is not C or C++.
    has_opaque: bool,
    has_pasting: bool,
}

impl<'a> Sources<'a> {
    pub fn new(compiles: &'a Compiles<'a>, sources: Vec<StepId>) -> Self {
        let (survey, graph) = (compiles.survey, compiles.executor.graph);
        let (compiled, untried): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|id| compiles.executor.is_built(*id));
        let reached = |ids: &[StepId]| {
            let reaches = ids.iter().filter_map(|id| survey.reaches.get(id));
            reaches.fold(FixedBitSet::new(), |all, reach| &all | &reach.files)
        };
        let is_read = |id: &StepId| {
            let outline =
                survey.id_of(graph.source(*id)).and_then(|file| survey.files.all[file].outline.as_ref());
            outline.is_some()
                && survey.reaches.contains_key(id)
                && compiles.generators.have_run_for(*id).is_ok()
        };
        let (read, unread) = (reached(&compiled), reached(&untried));
        let computes_include = survey.files.outlines().any(|(id, file, outline)| {
            file.is_own && outline.has_computed_include && unread.contains(id) && !read.contains(id)
        });
        let has_pasting = survey
            .files
            .outlines()
            .any(|(id, file, outline)| file.is_own && outline.pastes && unread.contains(id));
        Self {
            compiles,
            has_opaque: computes_include || !untried.iter().all(is_read),
            has_pasting,
            compiled,
            untried,
            read,
            unread,
        }
    }

    fn outline(&self, id: FileId) -> Option<&'a Outline> {
        self.compiles.survey.files.all[id].outline.as_ref()
    }

    pub fn definers(&self, symbol: &Symbol) -> Definers {
        let (own, outside) = (&self.compiles.survey.own, &self.compiles.survey.outside);
        let (Some(first), Some(name)) = (symbol.path.first(), symbol.name()) else {
            return Definers::Unknown;
        };
        let parts = || symbol.path.iter().map(Name::of);
        // A project may specialise a template of the standard library, but only for a type of its own.
        let is_standard = ["std", "__gnu_cxx", "__cxxabiv1"].contains(&first.as_str())
            && parts().skip(1).all(|part| {
                outside.mentions.contains(&part) && !(symbol.is_template && own.scopes.contains(&part))
            });
        let is_runtime = HINTS.runtime_prefixes.iter().any(|prefix| first.starts_with(prefix))
            && !own.mentions.contains(&name);
        if symbol.is_versioned || is_standard || is_runtime {
            return Definers::None;
        } else if self.has_opaque || symbol.is_template || first == "main" {
            return Definers::Unknown;
        }
        let is_scoped = symbol.path.len() > 1;
        let is_outside = parts().all(|part| outside.mentions.contains(&part))
            && (!is_scoped
                || outside.scopes.contains(&Name::of(first)) && !own.scopes.contains(&Name::of(first)));
        // The compiler and nvcc make up symbols too, which no file spells.
        let is_spelt =
            || self.read.ones().filter_map(|id| self.outline(id)).any(|outline| outline.names(name));
        if !is_outside && (self.has_pasting || !is_spelt()) {
            return Definers::Unknown;
        }
        let is_own = |id: &FileId| self.compiles.survey.files.all[*id].is_own;
        let mentioning =
            self.unread.ones().filter(|id| self.outline(*id).is_some_and(|outline| outline.mentions(name)));
        let mentioning = mentioning.filter(|id| !(is_outside && is_scoped && is_own(id))).collect_vec();
        if mentioning.iter().any(|id| {
            is_own(id) && self.outline(*id).is_some_and(|outline| outline.in_macros.contains(&name))
        }) {
            return Definers::Unknown;
        }
        let tested = mentioning
            .iter()
            .map(|id| (*id, self.outline(*id).into_iter().flat_map(Outline::tested).collect_vec()))
            .collect_vec();
        let groups = self.compiles.flags.groups.iter();
        let by_flag = groups.filter(|group| {
            group.flags.values("-D").any(|define| define.ends_with(&format!("={}", symbol.last_word())))
        });
        let by_flag = by_flag.flat_map(|group| &group.members).collect_vec();
        let may_define = |id: &StepId| {
            by_flag.contains(&id) || tested.iter().any(|(file, tested)| self.may_define(*id, *file, tested))
        };
        let mut definers = self.untried.iter().copied().filter(may_define);
        match definers.next() {
            None if is_outside => Definers::None,
            None => Definers::NoneSpelt,
            Some(first) if is_outside => Definers::Only([first].into_iter().chain(definers).collect()),
            Some(_) => Definers::Unknown,
        }
    }

    /// A header that a compiled source has read defines nothing more for another source, unless that one sets a
    /// macro which the header tests, such as `STB_IMAGE_IMPLEMENTATION`.
    fn may_define(&self, untried: StepId, header: FileId, tested: &[Name]) -> bool {
        let (survey, flags) = (self.compiles.survey, self.compiles.flags);
        let reach = &survey.reaches[&untried].files;
        let sets_macro = |file: FileId| {
            survey.files.all[file].is_own
                && self
                    .outline(file)
                    .is_some_and(|outline| outline.macros.iter().any(|name| tested.contains(name)))
        };
        let defines = |id: StepId| {
            let values = flags.group_of(id).into_iter().flat_map(|group| group.flags.values("-D"));
            values
                .filter(|text| tested.contains(&Name::of(text.split('=').next().unwrap_or_default())))
                .collect_vec()
        };
        let is_alike = |compiled: &StepId| {
            survey.reaches.get(compiled).is_some_and(|reach| reach.files.contains(header))
                && defines(*compiled) == defines(untried)
        };
        reach.contains(header)
            && (!self.compiled.iter().any(is_alike) || reach.difference(&self.read).any(sets_macro))
    }

    pub fn untried(&self) -> &[StepId] {
        &self.untried
    }

    /// The untried sources that seem to define one of these functions.
    pub fn defining(&self, names: &[Name]) -> Vec<StepId> {
        let (survey, graph) = (self.compiles.survey, self.compiles.executor.graph);
        let outline = |id: StepId| self.outline(survey.id_of(graph.source(id))?);
        let defines_one = |id: &StepId| {
            outline(*id).is_some_and(|outline| {
                outline.definitions.iter().any(|name| names.binary_search(name).is_ok())
            })
        };
        self.untried.iter().copied().filter(defines_one).collect()
    }

    /// The untried sources on a shortest chain of calls from one of `callers` to `callee`, going by their text.
    pub fn chain(&self, callers: &[StepId], callee: StepId) -> Vec<StepId> {
        const MOST_MENTIONS: usize = 12;
        let (survey, graph) = (self.compiles.survey, self.compiles.executor.graph);
        let outline = |id: StepId| self.outline(survey.id_of(graph.source(id))?);
        let all = self
            .compiled
            .iter()
            .chain(&self.untried)
            .filter_map(|id| Some((*id, outline(*id)?)))
            .collect_vec();
        let mention_counts = all.iter().flat_map(|(_, outline)| &outline.mentions).counts();
        let mut chains = std::collections::VecDeque::from([vec![callee]]);
        let mut is_seen = std::collections::HashSet::from([callee]);
        while let Some(chain) = chains.pop_front() {
            if callers.contains(&chain[0]) {
                return chain.into_iter().filter(|id| self.untried.contains(id)).collect();
            }
            let is_its_own = |name: &&Name| {
                mention_counts[name] <= MOST_MENTIONS && !survey.outside.mentions.contains(name)
            };
            let names = outline(chain[0])
                .into_iter()
                .flat_map(|outline| &outline.mentions)
                .filter(is_its_own)
                .collect_vec();
            let calls_it = |(_, outline): &&(StepId, &Outline)| {
                names.iter().any(|name| outline.calls.binary_search(name).is_ok())
            };
            let next = all.iter().filter(calls_it).filter(|(id, _)| is_seen.insert(*id));
            chains.extend(next.map(|(id, _)| [&[*id], &chain[..]].concat()));
        }
        Vec::new()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_is_known_by_its_qualified_name() {
        for (printed, path) in [
            ("sgemm_", &["sgemm_"][..]),
            ("_ZNSt13runtime_erroraSEOS_", &["std", "runtime_error"]),
            ("_ZN6google8protobuf7Message5ClearB5cxx11Ev", &["google", "protobuf", "Message", "Clear"]),
            ("_ZTVN2cv3MatE", &["cv", "Mat"]),
            ("_ZTIN2cv3MatE", &["cv", "Mat"]),
        ] {
            assert_eq!(Symbol::new(printed).path, path);
        }
    }
}
