//! The value that each option ends up with, and who decided it.

use std::borrow::Cow;
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::Evidence;
use crate::base::setting::{Origin, Setting, is_switch, is_true, seems_off};
use crate::knowledge::catalog::isa;
use crate::knowledge::catalog::isa::Set;
use crate::knowledge::profile::{Case, Cases, Literal, OptionKind, OptionSpec};

pub struct Effective {
    pub setting: Option<Setting>,
    pub requested: Option<Setting>,
    pub evidence: Vec<Evidence>,
}

impl Effective {
    pub fn is_on(&self) -> bool {
        self.setting.as_ref().is_some_and(|setting| is_true(&setting.value))
    }

    pub fn was_asked_for(&self) -> bool {
        self.requested.as_ref().is_some_and(|setting| is_true(&setting.value))
    }
}

impl Setting {
    pub fn evidence(&self, name: &str) -> Evidence {
        let evidence = Evidence::new(format!("{name}={}", self.value), self.origin.to_string());
        match &self.origin {
            Origin::File { path, line, .. } => evidence.at(path, Some(*line)),
            _ => evidence,
        }
    }
}

impl Build<'_> {
    /// The profile's options, then any others that the user named, then the project's own that have a meaning here.
    pub fn option_names(&self) -> Vec<String> {
        let options = &self.profile.content.options;
        let outline = self.profile.content.conventions.as_ref().and_then(|_| self.outline().ok());
        let declared = outline
            .iter()
            .flat_map(|outline| outline.declared.keys())
            .filter(|name| self.spec(name).is_some());
        let others = self.request.stored.keys().chain(self.request.defines.keys()).chain(declared);
        options.keys().chain(others.filter(|name| !options.contains_key(*name)).unique()).cloned().collect()
    }

    fn by_convention(&self, name: &str) -> Option<OptionSpec> {
        let conventions = self.profile.content.conventions.as_ref()?;
        let words = name.split('_').map(str::to_uppercase).collect_vec();
        let spec = (1..words.len()).map(|start| words[start..].join("_")).find_map(|ending| {
            let for_set =
                || isa::spelt(&ending).map(|set| OptionSpec { isa: vec![set], ..OptionSpec::default() });
            conventions.endings.get(&ending).cloned().or_else(for_set)
        })?;
        let given = self.request.defines.get(name).or(self.request.stored.get(name));
        let is_declared = || {
            self.outline().is_ok_and(|outline| {
                outline.declared.get(name).is_some_and(|event| event.what.is_switch && event.is_certain)
            })
        };
        let counts = match given {
            Some(setting) => is_switch(&setting.value) || seems_off(&setting.value) || is_declared(),
            None => is_declared() && spec.isa.iter().all(|set| self.is_used_everywhere(set)),
        };
        Some(spec).filter(|_| counts && !words.iter().any(|word| conventions.except.contains(word)))
    }

    /// Many projects switch a set on by default only for files that they choose between at run time.
    fn is_used_everywhere(&self, set: &Set) -> bool {
        let flag = format!("m{}", set.name.split(['.', '-']).next().unwrap_or_default());
        self.mentions(false).is_ok_and(|mentions| {
            mentions.has(&flag) && !mentions.has("COMPILE_FLAGS") && !mentions.has("COMPILE_OPTIONS")
        })
    }

    pub fn spec(&self, name: &str) -> Option<Cow<'_, OptionSpec>> {
        self.profile
            .content
            .options
            .get(name)
            .map(Cow::Borrowed)
            .or_else(|| self.by_convention(name).map(Cow::Owned))
    }

    /// When the release is in doubt, an option is taken to exist.
    pub fn is_in_release(&self, spec: &OptionSpec) -> bool {
        self.in_releases(&spec.releases) != Ok(false)
            && spec.exists.iter().all(|when| self.holds(when) != Ok(false))
    }

    pub fn option(&self, name: &str) -> Known<Rc<Effective>> {
        self.known.options.get(name.into(), name, || {
            let spec = self.spec(name).unwrap_or_default();
            if self.is_in_release(&spec) {
                self.work_out(name, &spec)
            } else {
                Ok(Effective { setting: None, requested: None, evidence: Vec::new() })
            }
        })
    }

    fn work_out(&self, name: &str, spec: &OptionSpec) -> Known<Effective> {
        let requested = self.requested(name)?;
        // A toolchain file's plain `set()` hides what the user gave.
        let hidden = self.given(name).ok().flatten().filter(|given| {
            spec.kind == OptionKind::Bool
                && is_true(&given.value)
                && requested.iter().any(|set| !is_true(&set.value))
        });
        let requested = match (&hidden, requested) {
            (Some(_), Some(set)) => Some(Setting { origin: Origin::Forced(set.origin.to_string()), ..set }),
            (_, requested) => requested,
        };
        let mut option =
            Effective { setting: None, requested: hidden.or(requested.clone()), evidence: Vec::new() };
        let take = |option: &mut Effective, setting: Setting, grounds: Vec<Evidence>| {
            option.evidence = option
                .requested
                .iter()
                .chain([&setting])
                .map(|step| step.evidence(name))
                .chain(grounds)
                .collect();
            option.setting = Some(setting);
        };
        if let Some(setting) = requested {
            take(&mut option, setting, Vec::new());
        } else if let Some(setting) = self.cached(name)? {
            take(&mut option, setting, Vec::new());
        } else if let Some((value, grounds)) = self.default_of(name, spec)? {
            take(&mut option, Setting { value, origin: Origin::Default }, grounds);
        }
        if let Some(requires) = spec.requires.as_ref().filter(|_| option.is_on()) {
            let met = self.evaluate(&requires.expr)?;
            if !met.is_true() {
                let origin = Origin::Forced(format!("it requires {}", requires.text));
                take(&mut option, Setting { value: "OFF".into(), origin }, met.evidence);
            }
        }
        for case in &spec.forced.0 {
            if case.value != Literal::Bool(option.is_on())
                && let Some(grounds) = self.grounds_for(case)?
            {
                let why = case.why.clone().or(case.when.as_ref().map(|when| when.text.clone()));
                let origin = Origin::Forced(why.unwrap_or("always".into()));
                take(&mut option, Setting { value: case.value.for_cmake(), origin }, grounds);
            }
        }
        if spec.kind == OptionKind::Bool
            && option.is_on()
            && option.was_asked_for()
            && self.sees_every_define()
            && let Some(event) = self.outline()?.forced_off.get(name).filter(|event| event.is_certain)
        {
            let grounds = self.grounds_of("switched off at", event)?;
            take(
                &mut option,
                Setting { value: "OFF".into(), origin: Origin::Forced("by the project".into()) },
                grounds.evidence,
            );
        }
        Ok(option)
    }

    fn grounds_for(&self, case: &Case) -> Known<Option<Vec<Evidence>>> {
        let reading = case.when.as_ref().map_or(Ok(Reading::new(true)), |when| self.evaluate(&when.expr))?;
        Ok(reading.is_true().then_some(reading.evidence))
    }

    /// The value of the first case that holds, and the evidence that it does.
    pub(super) fn first_case(&self, cases: &Cases) -> Known<Option<(String, Vec<Evidence>)>> {
        for case in &cases.0 {
            if let Some(grounds) = self.grounds_for(case)? {
                return Ok(Some((case.value.for_cmake(), grounds)));
            }
        }
        Ok(None)
    }

    /// The project's own files know better than a profile that does not reach this release.
    pub(super) fn default_of(&self, name: &str, spec: &OptionSpec) -> Known<Option<(String, Vec<Evidence>)>> {
        let is_listed = self.profile.content.options.contains_key(name);
        let newest = self.profile.content.project.as_ref().and_then(|project| project.newest.as_ref());
        let is_known_release = newest
            .zip(self.release.as_ref())
            .is_some_and(|(newest, release)| release.span.earliest.truncated(newest.precision()) <= *newest);
        if spec.kind == OptionKind::Bool
            && !(is_listed && is_known_release)
            && (is_listed || self.spec(name).is_some())
            && let Some(event) = self.outline()?.declared.get(name).filter(|event| event.is_certain)
            && let Some(value) = &event.what.value
        {
            return Ok(Some((
                value.clone(),
                self.grounds_of("declared at", event)?.evidence.into_iter().take(1).collect(),
            )));
        }
        let is_declared_switch = spec.kind == OptionKind::Bool && is_listed;
        Ok(self.first_case(&spec.default)?.or(is_declared_switch.then(|| ("OFF".into(), Vec::new()))))
    }

    /// An option's value once the project has dropped what it cannot build.
    pub(super) fn final_value(&self, name: &str) -> Option<Setting> {
        let (option, spec) = (self.option(name).ok()?, self.spec(name));
        let mut setting = option.setting.clone()?;
        if spec.as_ref().is_some_and(|spec| spec.kind == OptionKind::Bool) && is_switch(&setting.value) {
            setting.value = Literal::Bool(option.is_on()).for_cmake();
        }
        if option.is_on()
            && spec
                .is_some_and(|spec| spec.kept_if.as_ref().is_some_and(|kept| self.holds(kept) == Ok(false)))
        {
            setting = Setting { value: "OFF".into(), origin: Origin::Dropped };
        }
        Some(setting)
    }

    pub fn final_options(&self) -> IndexMap<String, Setting> {
        self.option_names()
            .into_iter()
            .filter_map(|name| self.final_value(&name).map(|setting| (name, setting)))
            .collect()
    }

    /// Each feature, and whether the build will contain it.
    pub fn features(&self) -> Vec<(String, bool)> {
        let feature = |(name, spec): (&String, &OptionSpec)| {
            // What cannot be decided is left out.
            spec.kept_if
                .iter()
                .filter(|_| self.option(name).is_ok_and(|option| option.is_on()))
                .try_for_each(|kept| self.holds(kept).map(drop))
                .ok()?;
            Some((spec.feature.clone()?, is_true(&self.final_value(name)?.value)))
        };
        self.profile
            .content
            .options
            .iter()
            .filter(|(_, spec)| spec.feature.is_some())
            .filter_map(feature)
            .chain(
                self.profile
                    .content
                    .features
                    .iter()
                    .filter_map(|(name, when)| Some((name.clone(), self.holds(when).ok()?))),
            )
            .collect()
    }

    /// The options that are on and whose declaration `matters`.
    pub fn options_on(&self, matters: impl Fn(&OptionSpec) -> bool) -> Known<Vec<(String, OptionSpec)>> {
        let mut on = Vec::new();
        for name in self.option_names() {
            if let Some(spec) = self.spec(&name).filter(|spec| matters(spec))
                && self.option(&name)?.is_on()
            {
                on.push((name, spec.into_owned()));
            }
        }
        Ok(on)
    }

    pub fn options_needing(&self, need: &str) -> Known<Vec<String>> {
        let names = self.known.needing.get(need.into(), need, || {
            let on = self.options_on(|spec| spec.needs.iter().any(|name| name.get_ref() == need))?;
            Ok(on.into_iter().map(|(name, _)| name).collect())
        });
        Ok(names?.to_vec())
    }
}
