//! Libraries that end up paired with, or hidden by, a copy from another install.

use camino::Utf8Path;
use itertools::Itertools;

use super::linking::{LOADER_PATH, Link, Linked, Place};
use super::sdk_facts::titled;
use super::sdk_files::link_name;
use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::platform::Os;
use crate::base::text::{counted, shell_word};
use crate::knowledge::catalog::sdks::Sdk;
use crate::knowledge::profile::Literal;
use crate::knowledge::profile::condition::fact::{PairFact, Resolver};

struct Pair {
    consumer: Place,
    provider: Place,
    soname: String,
}

impl Build<'_> {
    fn pair(&self, link: &Link, stage: Resolver, consumer: &Linked, provider: &Sdk) -> Known<Option<Pair>> {
        let Some((place, library)) = self.taken(link, stage, consumer)? else { return Ok(None) };
        let stem = link_name(provider, Os::Linux).unwrap_or_default();
        let Some(soname) = library.needed.iter().find(|needed| needed.starts_with(&stem)).cloned() else {
            return Ok(None);
        };
        let provider = self.provider(link, stage, &place.path, &library, &soname)?;
        Ok(provider.map(|provider| Pair { consumer: place, provider, soname }))
    }

    pub(super) fn pair_fact(
        &self,
        stage: Resolver,
        consumer: &Sdk,
        provider: &Sdk,
        fact: PairFact,
    ) -> Known<Reading> {
        let nothing = Ok(Reading::new(None::<bool>));
        let Some(link) = self.link()? else { return nothing };
        let Some(selected) = link.linked.iter().find(|item| item.sdk == consumer) else { return nothing };
        let Some(pair) = self.pair(&link, stage, selected, provider)? else { return nothing };
        let missing = self.machine.missing_symbols(&pair.consumer.path, &pair.soname, &pair.provider.path)?;
        let Some(first) = missing.first() else { return nothing };
        if fact == PairFact::MissingSymbol {
            let unversioned = first.split('@').next().filter(|_| stage == Resolver::Loader);
            return Ok(Reading::new(unversioned.unwrap_or(first)));
        }
        let name = |sdk, place: &Place| {
            Known::Ok(titled(sdk, self.library_version(&place.path)?.map(|version| version.truncated(3))))
        };
        let count = format!(
            "this {} lacks {} that this {} needs",
            provider.title,
            counted(missing.len(), "symbol"),
            consumer.title
        );
        Ok(Reading::new(vec![format!(
            "{} with {}",
            name(consumer, &pair.consumer)?,
            name(provider, &pair.provider)?
        )])
        .because([pair.consumer.evidence(), pair.provider.evidence(), Evidence::new("symbols", count)])
        .fixed_by([self.searching_first(&link, selected.folder())?]))
    }

    /// Puts `folder` first for linker and loader; the changes that prove needless are dropped later.
    pub(super) fn searching_first(&self, link: &Link, folder: &Utf8Path) -> Known<Fix> {
        let mut changes = Vec::new();
        let others = self.path_list(LOADER_PATH)?;
        if !others.is_empty() {
            let others = others.into_iter().filter(|other| other != folder);
            changes.push(Change::Env {
                name: LOADER_PATH.into(),
                value: [folder.to_string()].into_iter().chain(others).join(":"),
            });
        }
        let variable = "CMAKE_EXE_LINKER_FLAGS";
        let old = self.requested_or(variable, "LDFLAGS")?.map(|flags| flags.value).unwrap_or_default();
        let options = ["-rpath"].into_iter().chain((!link.rpath_link.is_empty()).then_some("-rpath-link"));
        let flags = options
            .map(|option| shell_word(&format!("-Wl,{option},{folder}")).into_owned())
            .chain([old])
            .join(" ");
        changes.push(self.change(variable, &Literal::Text(flags.trim_end().into()))?);
        Ok(Fix { text: format!("search {folder} first"), changes, cost: Cost::Nothing })
    }

    /// Linked libraries with one copy in a system folder and another in the run path.
    pub(super) fn shadowed(&self) -> Known<Reading> {
        let (mut sonames, mut grounds) = (Vec::new(), Vec::new());
        for (link, item) in
            self.link()?.iter().flat_map(|link| link.linked.iter().map(move |item| (link, item)))
        {
            let is_system = link.system.iter().any(|place| place.path == item.folder());
            let mut rivals = Vec::new();
            for place in if is_system { &link.run_path } else { &link.system } {
                rivals.extend(self.holds_another(&place.path, item)?.then(|| place.clone()));
            }
            if let Some((rival, _)) = self.first_library(&rivals, item.soname(), &item.library.abi)? {
                sonames.push(item.soname().to_owned());
                grounds.extend([item.place().evidence(), rival.evidence()]);
            }
        }
        Ok(Reading::new(sonames).because(grounds))
    }
}
