//! Facts from the project's own CMake files.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::scripts::{Around, Stage};
use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Cost, Evidence};
use crate::base::language::Language;
use crate::base::setting::{Origin, Setting, is_true};
use crate::base::text::printable;
use crate::knowledge::profile::Literal;
use crate::knowledge::profile::condition::fact::ListsFact;
use crate::machine::dialect::Dialect;
use crate::syntax::cmake::mentions::Mentions;
use crate::syntax::cmake::outline::{Event, Outline};
use crate::syntax::cmake::reader::Reader;
use crate::syntax::cmake::{UNKNOWN, known};

const MAX_FOLDERS: usize = 20_000;

impl Build<'_> {
    /// Empty where there is no checkout.
    pub(super) fn outline(&self) -> Known<Rc<Outline>> {
        self.known.outline.get((), "the reading of its CMake files", || {
            let (folder, files) = (self.cmake_source(), &self.checkout.files);
            let top = folder.join("CMakeLists.txt");
            let is_there = self.checkout.is_present
                && self.release.as_ref().is_none_or(|release| !release.is_assumed())
                && files.exists(&top)?;
            Ok(if is_there {
                Reader::read(&Around(self, Stage::Project), &top, &folder)
            } else {
                Outline::default()
            })
        })
    }

    pub(super) fn mentions(&self, everywhere: bool) -> Known<Rc<Mentions>> {
        self.known.mentions.get(everywhere, "the names in its CMake files", || {
            let outline = self.outline()?;
            let others = if everywhere && outline.is_partial {
                self.all_cmake_files(&self.source())?
            } else {
                Vec::new()
            };
            Ok(Mentions::of(&outline, others, &Around(self, Stage::Project)))
        })
    }

    /// For when some path could not be worked out, and any file may be reached.
    fn all_cmake_files(&self, root: &Utf8Path) -> Known<Vec<Utf8PathBuf>> {
        let (files, mut folders, mut found) = (&self.checkout.files, vec![root.to_owned()], Vec::new());
        for _ in 0..MAX_FOLDERS {
            let Some(folder) = folders.pop() else { break };
            let names = files.names(&folder, "[!.]*")?;
            if folder == root || !names.contains(&"CMakeCache.txt".into()) {
                let scripts =
                    names.iter().filter(|name| *name == "CMakeLists.txt" || name.ends_with(".cmake"));
                found.extend(scripts.map(|name| folder.join(name)));
                folders.extend(files.folders(&folder)?.iter().map(|name| folder.join(name)));
            }
        }
        Ok(found)
    }

    fn place_of<T>(&self, subject: &str, event: &Event<T>) -> Evidence {
        Evidence::new(subject, self.origin_at(&event.place).to_string())
            .at(&self.shown(&event.place.file), Some(event.place.line))
    }

    /// The options that the conditions on the way to `event` read, with their values.
    fn causes_of<T>(&self, event: &Event<T>) -> Known<Vec<(String, Setting)>> {
        let (outline, mut causes) = (self.outline()?, Vec::new());
        for name in &event.causes {
            let declared = outline.declared.get(name).and_then(|event| event.what.value.clone());
            let setting =
                self.requested(name)?.or(declared.map(|value| Setting { value, origin: Origin::Default }));
            causes.extend(setting.map(|setting| (name.clone(), setting)));
        }
        Ok(causes)
    }

    /// Where it happens and why, and a fix for each switch that leads there.
    pub(super) fn grounds_of<T>(&self, subject: &str, event: &Event<T>) -> Known<Reading> {
        let mut reading = Reading::new(true).because([self.place_of(subject, event)]);
        // The nearest condition gives the most telling fix.
        for (name, setting) in self.causes_of(event)?.into_iter().rev() {
            reading.evidence.push(setting.evidence(&name));
            if crate::base::setting::is_switch(&setting.value) {
                let mut fix = self.setting_fix(
                    String::new(),
                    [(name.as_str(), &Literal::Bool(!is_true(&setting.value)))],
                )?;
                fix.cost = if setting.origin == Origin::Default { Cost::Default } else { Cost::Request };
                reading.fixes.push(fix);
            }
        }
        Ok(reading)
    }

    pub(super) fn lists_fact(&self, fact: &ListsFact) -> Known<Reading> {
        let outline = self.outline()?;
        Ok(match fact {
            ListsFact::IsRead => Reading::new(!outline.files.is_empty()),
            ListsFact::FirstLanguage => Reading::new(
                outline.calls.iter().find_map(|event| event.what.strip_prefix("enable_language ")),
            ),
            ListsFact::Declares(name) => Reading::new(outline.declared.contains_key(name)),
            ListsFact::Calls { pattern, certainly } => {
                let fits = |event: &&Event<String>| {
                    (event.is_certain || !certainly)
                        && crate::base::pattern::matches(&event.what, pattern)
                            .is_ok_and(|found| !found.is_empty())
                };
                let Some(event) = outline.calls.iter().find(fits) else { return Ok(Reading::new(false)) };
                let subject = event.what.split(' ').take(2).join(" ").replace(UNKNOWN, "...");
                let causes =
                    self.causes_of(event)?.into_iter().filter(|(_, setting)| is_true(&setting.value));
                Reading::new(true)
                    .because(causes.map(|(name, setting)| setting.evidence(&name)))
                    .because([self.place_of(&subject, event)])
            }
            ListsFact::Value(name) => match outline
                .value(name)
                .filter(|assignment| assignment.value.as_deref().and_then(known).is_some())
            {
                Some(assignment) => {
                    let setting = Setting {
                        value: assignment.value.clone().unwrap_or_default(),
                        origin: self.origin_at(&assignment.place),
                    };
                    Reading::new(setting.value.as_str()).because([setting.evidence(name)])
                }
                None => {
                    let declared = outline.declared.get(name).and_then(|event| event.what.value.clone());
                    Reading::new(declared.or(self.requested(name)?.map(|setting| setting.value)).as_deref())
                }
            },
            ListsFact::Minimum => {
                let highest =
                    outline.minimums.iter().filter(|event| event.is_certain).max_by_key(|event| &event.what);
                Reading::new(highest.map(|event| event.what.clone()))
                    .because(highest.map(|event| self.place_of("cmake_minimum_required", event)))
            }
            ListsFact::Removed { certainly } => {
                let events =
                    outline.removed.iter().filter(|event| event.is_certain || !certainly).collect_vec();
                Reading::new(events.iter().map(|event| event.what.clone()).unique().collect_vec())
                    .because(events.iter().take(3).map(|event| self.place_of(&event.what, event)))
            }
            ListsFact::Refusal => self.refusal(&outline)?,
            ListsFact::AbsentFiles => self.wanting(
                "loaded at",
                outline.absent.iter().filter(|event| event.is_certain && !self.request.updates_submodules),
            )?,
            ListsFact::Lacking { certainly } => self.wanting(
                "required at",
                outline.lacking.iter().filter(|event| event.is_certain || !certainly),
            )?,
            ListsFact::LacksStandard => self.lacks_standard()?,
        })
    }

    /// A project's own script passes CMake options that are not known here.
    pub(super) fn sees_every_define(&self) -> bool {
        !self.driver.environment_only && self.driver.scripts.is_empty()
    }

    /// A fatal message that something the user set is certain to lead to.
    fn refusal(&self, outline: &Outline) -> Known<Reading> {
        for event in outline.refusals.iter().filter(|event| event.is_certain && self.sees_every_define()) {
            let is_in_source =
                event.causes.contains(&"CMAKE_BINARY_DIR".into()) && self.request.build_folder.is_some();
            if is_in_source
                || self.causes_of(event)?.iter().any(|(_, setting)| setting.origin != Origin::Default)
            {
                let text = printable(&event.what.replace(UNKNOWN, "...").split_whitespace().join(" "));
                let text = text.chars().take(200).collect::<String>();
                return Ok(Reading { value: text.as_str().into(), ..self.grounds_of("FATAL_ERROR", event)? });
            }
        }
        Ok(Reading::new(None::<bool>))
    }

    /// Things that are not there, with where and why each is needed.
    fn wanting<'e, T: ToString + 'e>(
        &self,
        subject: &str,
        events: impl Iterator<Item = &'e Event<T>>,
    ) -> Known<Reading> {
        let events = events.unique_by(|event| event.what.to_string()).collect_vec();
        let mut reading = Reading::new(events.iter().map(|event| event.what.to_string()).collect_vec());
        for event in events {
            let grounds = self.grounds_of(subject, event)?;
            reading.evidence.extend(grounds.evidence);
            reading.fixes.extend(grounds.fixes);
        }
        Ok(reading)
    }

    /// The C++ standard that the project insists on and the compiler has under no name.
    fn lacks_standard(&self) -> Known<Reading> {
        let value = |name: &str| self.lists_fact(&ListsFact::Value(name.into()));
        let (standard, outline) = (value("CMAKE_CXX_STANDARD")?, self.outline()?);
        let insisted =
            value("CMAKE_CXX_STANDARD_REQUIRED")?.is_true().then(|| (standard.text(), standard.evidence));
        let by_feature = outline.calls.iter().filter(|event| event.is_certain).filter_map(|event| {
            Some((
                event.what.split(' ').find_map(|word| word.strip_prefix("cxx_std_"))?.to_owned(),
                vec![self.place_of("target_compile_features", event)],
            ))
        });
        let drafts = [("17", "1z"), ("20", "2a"), ("23", "2b"), ("26", "2c")];
        let newest = insisted.into_iter().chain(by_feature).filter_map(|(number, evidence)| {
            Some((drafts.iter().find(|names| names.0 == number)?, evidence))
        });
        let (Some((names, evidence)), Some(compiler)) =
            (newest.max_by_key(|(names, _)| names.0), self.usable_compilers()?.pop())
        else {
            return Ok(Reading::new(None::<bool>));
        };
        for name in [names.0, names.1] {
            // CMake falls back on /std:c++latest, and MSVC only warns about a standard that it lacks.
            if compiler.language != Language::Cxx
                || Dialect::of(&compiler.command) == Dialect::Msvc
                || compiler.compile_failure(self.machine, "", &[format!("-std=c++{name}")])?.is_none()
            {
                return Ok(Reading::new(None::<bool>));
            }
        }
        Ok(Reading::new(vec![format!("C++{}", names.0)])
            .because(evidence)
            .because([self.compiler_evidence(Language::Cxx)?]))
    }
}
