//! Facts from the project's own CMake files.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::scripts::{ReaderContext, Stage};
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
use crate::syntax::cmake::reader;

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
                reader::read(&ReaderContext { build: self, stage: Stage::Project }, &top, &folder)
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
            Ok(Mentions::of(&outline, others, &ReaderContext { build: self, stage: Stage::Project }))
        })
    }

    /// Every CMake file outside build folders. Any of them may be loaded if some path could not be worked out.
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

    fn location_evidence<T>(&self, subject: &str, event: &Event<T>) -> Evidence {
        Evidence::new(subject, self.origin_at(&event.location).to_string())
            .at(&self.shown(&event.location.file), Some(event.location.line))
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

    /// Evidence of where and why `event` happens, and a fix for each switch that leads to it.
    pub(super) fn grounds_of<T>(&self, subject: &str, event: &Event<T>) -> Known<Reading> {
        let mut reading = Reading::new(true).because([self.location_evidence(subject, event)]);
        // The innermost condition comes first, since its fix is the most specific.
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
                outline
                    .calls_to("enable_language")
                    .next()
                    .map(|event| event.what.arguments[0].to_string())
                    .as_deref(),
            ),
            ListsFact::Declares(name) => Reading::new(outline.declared.contains_key(name)),
            ListsFact::Calls { pattern, certainly } => {
                let mut calls = outline.calls.iter().filter(|event| event.is_certain || !certainly);
                let Some(event) = calls.find(|event| event.what.matches(pattern)) else {
                    return Ok(Reading::new(false));
                };
                let subject = format!("{} {}", event.what.name, event.what.arguments.iter().take(1).join(""));
                let causes =
                    self.causes_of(event)?.into_iter().filter(|(_, setting)| is_true(&setting.value));
                Reading::new(true)
                    .because(causes.map(|(name, setting)| setting.evidence(&name)))
                    .because([self.location_evidence(&subject, event)])
            }
            ListsFact::Value(name) => match outline
                .value(name)
                .and_then(|set| Some((set, set.value.as_ref()?.known()?)))
            {
                Some((assignment, value)) => {
                    let setting =
                        Setting { value: value.into(), origin: self.origin_at(&assignment.location) };
                    Reading::new(value).because([setting.evidence(name)])
                }
                None => {
                    let declared = outline.declared.get(name).and_then(|event| event.what.value.clone());
                    Reading::new(declared.or(self.requested(name)?.map(|setting| setting.value)).as_deref())
                }
            },
            ListsFact::Minimum => {
                let highest = outline
                    .minimum_versions
                    .iter()
                    .filter(|event| event.is_certain)
                    .max_by_key(|event| &event.what);
                Reading::new(highest.map(|event| event.what.clone()))
                    .because(highest.map(|event| self.location_evidence("cmake_minimum_required", event)))
            }
            ListsFact::Removed { certainly } => {
                let events = outline
                    .removed_features
                    .iter()
                    .filter(|event| event.is_certain || !certainly)
                    .collect_vec();
                Reading::new(events.iter().map(|event| event.what.clone()).unique().collect_vec())
                    .because(events.iter().take(3).map(|event| self.location_evidence(&event.what, event)))
            }
            ListsFact::Refusal => self.fatal_error(&outline)?,
            ListsFact::AbsentFiles => self.missing(
                "loaded at",
                outline
                    .missing_files
                    .iter()
                    .filter(|event| event.is_certain && !self.request.updates_submodules),
            )?,
            ListsFact::Lacking { certainly } => self.missing(
                "required at",
                outline.missing_dependencies.iter().filter(|event| event.is_certain || !certainly),
            )?,
            ListsFact::LacksStandard => self.unsupported_standard()?,
        })
    }

    /// False if a project's own script runs CMake, since that passes options which are not known here.
    pub(super) fn sees_every_define(&self) -> bool {
        !self.driver.environment_only && self.driver.scripts.is_empty()
    }

    /// A fatal message that something the user set is certain to lead to.
    fn fatal_error(&self, outline: &Outline) -> Known<Reading> {
        for event in outline.fatal_errors.iter().filter(|event| event.is_certain && self.sees_every_define())
        {
            let is_in_source =
                event.causes.contains(&"CMAKE_BINARY_DIR".into()) && self.request.build_folder.is_some();
            if is_in_source
                || self.causes_of(event)?.iter().any(|(_, setting)| setting.origin != Origin::Default)
            {
                let text = printable(&event.what.to_string().split_whitespace().join(" "));
                let text = text.chars().take(200).collect::<String>();
                return Ok(Reading { value: text.as_str().into(), ..self.grounds_of("FATAL_ERROR", event)? });
            }
        }
        Ok(Reading::new(None::<bool>))
    }

    /// Things that are not there, with where and why each is needed.
    fn missing<'e, T: ToString + 'e>(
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

    /// The C++ standard that the project requires, if the compiler accepts neither its final nor its draft name.
    fn unsupported_standard(&self) -> Known<Reading> {
        let value = |name: &str| self.lists_fact(&ListsFact::Value(name.into()));
        let (standard, outline) = (value("CMAKE_CXX_STANDARD")?, self.outline()?);
        let insisted =
            value("CMAKE_CXX_STANDARD_REQUIRED")?.is_true().then(|| (standard.text(), standard.evidence));
        let calls = outline.calls_to("target_compile_features").filter(|event| event.is_certain);
        let by_feature = calls.filter_map(|event| {
            let number =
                event.what.arguments.iter().find_map(|word| word.known()?.strip_prefix("cxx_std_"))?;
            Some((number.to_owned(), vec![self.location_evidence(&event.what.name, event)]))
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
