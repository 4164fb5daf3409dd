//! Facts about the selected SDKs, and the fixes that select another install.

use itertools::Itertools;

use super::installs::Install;
use super::sdk_files::include_folder;
use super::{Build, Reading, Selection};
use crate::base::error::{Known, Unknown};
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::version::Version;
use crate::knowledge::catalog::sdks;
use crate::knowledge::catalog::sdks::Sdk;
use crate::knowledge::profile::condition::fact::SdkFact;
use crate::knowledge::profile::{InstallPath, Literal};

pub fn titled(sdk: &Sdk, version: Option<Version>) -> String {
    version.map_or(sdk.title.clone(), |version| format!("{} {version}", sdk.title))
}

impl Selection {
    pub(super) fn evidence(&self, sdk: &Sdk) -> Option<Evidence> {
        let root = self.root.as_ref()?;
        Some(
            Evidence::new(titled(sdk, self.versions.overall()), format!("{}, {}", root.path, root.why()))
                .at(&root.path, None),
        )
    }

    pub(super) fn gaps(&self) -> impl Iterator<Item = Evidence> {
        self.missing.iter().map(|missing| {
            let places = if missing.looked_in.is_empty() {
                "has nowhere to look".into()
            } else {
                format!("looks in {}", missing.looked_in)
            };
            Evidence::new(&missing.file, format!("not found; {} {places}", self.search.title))
        })
    }
}

impl Build<'_> {
    pub(super) fn sdk_fact(&self, sdk: &'static Sdk, fact: SdkFact) -> Known<Reading> {
        let selections = self.selections(sdk)?;
        let Some((main, others)) = selections.split_first() else { return Ok(Reading::new(None::<bool>)) };
        if matches!(fact, SdkFact::MissedBy | SdkFact::Conflicts) {
            self.chosen(&self.profile.content.find[sdk])?;
        }
        let chosen = main.evidence(sdk);
        let part_version = |hit: &Option<super::paths::Hit>, version: &Option<Version>| match (hit, version) {
            (None, _) => Ok(Reading::new(None::<Version>)),
            (Some(hit), None) => Err(Unknown(format!("cannot read the version of {}", hit.path))),
            (Some(hit), Some(version)) => {
                let evidence =
                    Evidence::new(titled(sdk, Some(version.clone())), format!("{}, {}", hit.path, hit.why()));
                Ok(Reading::new(version.clone()).because([evidence.at(&hit.path, None)]))
            }
        };
        Ok(match fact {
            SdkFact::Found => Reading::new(main.is_complete())
                .because(chosen.filter(|_| main.is_complete()))
                .because(main.gaps()),
            SdkFact::Present => Reading::new(main.root.is_some())
                .because(chosen)
                .because(main.gaps().filter(|_| main.root.is_none())),
            SdkFact::Root => Reading::new(main.root.as_ref().map(|root| root.path.as_str())),
            SdkFact::Version => part_version(&main.root, &main.versions.overall())?,
            SdkFact::HeaderVersion => part_version(&main.header, &main.versions.header)?,
            SdkFact::LibraryVersion => part_version(&main.library, &main.versions.library)?,
            SdkFact::CompiledVersion => self.compiled_version(sdk, main)?,
            SdkFact::LibraryIsUnfit => self.library_is_unfit(sdk, main)?,
            SdkFact::BuiltFor => Reading::new(self.built_for(sdk, main)?).because(chosen),
            SdkFact::MissesItsCuda => self.misses_its_cuda(sdk, main)?,
            SdkFact::MissingParts => {
                Reading::new(main.missing.iter().map(|missing| missing.file.clone()).collect_vec())
                    .because(main.gaps())
            }
            SdkFact::MissingPackages => Reading::new(self.missing_packages(sdk, main)?),
            SdkFact::MissedBy => {
                let failed = others.iter().filter(|other| !other.is_complete());
                Reading::new(failed.clone().map(|other| other.search.title.clone()).collect_vec())
                    .because(failed.flat_map(Selection::gaps))
            }
            SdkFact::Conflicts => {
                let differs = |other: &&Selection| match (other.versions.overall(), main.versions.overall()) {
                    (Some(theirs), Some(ours)) => !theirs.truncated(2).agrees_with(&ours),
                    _ => false,
                };
                let rivals = others.iter().filter(differs);
                let taken = |other: &Selection| {
                    let evidence = other.evidence(sdk)?;
                    Some(Evidence {
                        text: format!("{}, taken by {}", evidence.text, other.search.title),
                        ..evidence
                    })
                };
                Reading::new(rivals.clone().map(|other| titled(sdk, other.versions.overall())).collect_vec())
                    .because(rivals.filter_map(taken))
            }
        })
    }

    /// For each install, the settings that make every search of this build take it.
    pub fn selecting_fixes(&self, sdk: &'static Sdk) -> Known<Vec<Fix>> {
        let selections = self.selections(sdk)?;
        let kinds = [sdk].into_iter().chain(sdk.includes.iter().flat_map(|kind| sdks::named(kind)));
        let mut installs: Vec<_> = kinds.map(|kind| self.installs(kind)).flatten_ok().try_collect()?;
        let current = selections.first().and_then(|selection| selection.root.as_ref());
        let current = current.map(|root| self.machine.real(&root.path)).transpose()?;
        installs.sort_by_key(|install| {
            std::cmp::Reverse((Some(&install.root) == current.as_ref(), install.versions.overall()))
        });
        let mut fixes = Vec::new();
        for install in installs {
            if let Some(lacking) = install
                .lacks()
                .filter(|_| sdk.includes.is_empty() && !selections.iter().any(Selection::is_complete))
            {
                let name = titled(sdk, install.versions.overall());
                let text =
                    format!("{name} in {} can only run programs; install its {lacking} too", install.root);
                fixes.push(Fix { text, changes: Vec::new(), cost: Cost::Nothing });
            }
            let fix = self.selecting_fix(sdk, &install)?;
            // As with cuDNN's installer for Windows, whose folders no search expects.
            if let (None, Some(headers), Some(libraries), None) = (
                &fix,
                install.path(InstallPath::HeaderFolder),
                install.path(InstallPath::LibraryFolder),
                &sdk.program,
            ) && !selections.iter().any(Selection::is_complete)
            {
                let name = titled(install.sdk, install.versions.overall());
                let text = format!("{name} is installed; point the build at {headers} and {libraries}");
                fixes.push(Fix { text, changes: Vec::new(), cost: Cost::Nothing });
            }
            fixes.extend(fix);
        }
        Ok(fixes)
    }

    pub fn selecting_fix(&self, sdk: &'static Sdk, install: &Install) -> Known<Option<Fix>> {
        let mut changes = Vec::new();
        for pin in self.selections(sdk)?.iter().map(|selection| &selection.search.pin) {
            for (name, part) in &pin.set {
                changes.push(
                    install.path(*part).map(|path| self.change(name, &Literal::Text(path))).transpose()?,
                );
            }
            changes.extend(
                pin.env.iter().map(|(name, part)| {
                    Some(Change::Env { name: name.clone(), value: install.path(*part)? })
                }),
            );
        }
        let Some(mut changes) =
            changes.into_iter().collect::<Option<Vec<_>>>().filter(|changes| !changes.is_empty())
        else {
            return Ok(None);
        };
        changes.dedup();
        if install.program.is_some()
            && let Some(fix) = self.cuda_toolset_fix(&install.root)?
        {
            // The generator overwrites it.
            changes.retain(|change| change.name() != "CMAKE_CUDA_COMPILER");
            changes.extend(fix.changes);
        }
        // Losing the SDK altogether would clear a finding too.
        let steered = self.with_request(self.request.with(&changes)).selections(sdk);
        let text = format!("use {} in {}", titled(install.sdk, install.versions.overall()), install.root);
        Ok(steered.is_ok_and(|selections| selections.iter().all(Selection::is_complete)).then_some(Fix {
            text,
            changes,
            cost: Cost::Nothing,
        }))
    }
}

impl Install {
    /// What a run-time package leaves out.
    fn lacks(&self) -> Option<&str> {
        let program = self.sdk.program.as_deref().filter(|_| self.program.is_none());
        self.library.as_ref().and(program.or(self.header.is_none().then_some(&self.sdk.header)))
    }

    fn path(&self, part: InstallPath) -> Option<String> {
        match part {
            InstallPath::Root => Some(self.root.as_path()),
            InstallPath::Program => self.program.as_deref(),
            InstallPath::LibraryFolder => self.library.as_ref()?.parent(),
            InstallPath::HeaderFolder => Some(include_folder(self.sdk, self.header.as_ref()?)),
            InstallPath::HeaderPrefix => include_folder(self.sdk, self.header.as_ref()?).parent(),
        }
        .map(ToString::to_string)
    }
}
