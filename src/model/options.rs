//! The value that each option ends up with, and who decided it.

use std::borrow::Cow;
use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{CmakeCache, CmakeLists, Context, Memo, Settings, Variables};
use crate::base::{Evidence, Fix, Known, Origin, Setting, is_switch, is_true, seems_off, switch_state};
use crate::knowledge::catalog::isa;
use crate::knowledge::profile::{Literal, OptionKind, OptionSpec, Profile};
use crate::syntax::cmake::{Declaration, Event, Value};

#[derive(Default)]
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

pub struct Options {
    pub(super) cx: Rc<Context>,
    pub(super) cache: Rc<CmakeCache>,
    pub(super) settings: Rc<Settings>,
    pub(super) cmakelists: Rc<CmakeLists>,
    pub(super) values: Memo<String, Rc<Effective>>,
    pub(super) needing: Memo<String, Vec<String>>,
}

impl Options {
    /// The profile's options, then others that the user set, then the project's own whose names follow a convention.
    pub fn names(&self) -> Vec<String> {
        let options = &self.cx.profile.options;
        let outline = self.cx.profile.conventions.as_ref().and_then(|_| self.cmakelists.outline().ok());
        let declared = outline.iter().flat_map(|outline| outline.declared.keys());
        let Variables { stored, defines, .. } = &self.cx.request.variables;
        let others =
            stored.keys().chain(defines.keys()).chain(declared.filter(|name| self.spec(name).is_some()));
        options.keys().chain(others.filter(|name| !options.contains_key(*name)).unique()).cloned().collect()
    }

    /// What an option that no profile lists means, going by the end of its name, such as `_CUDA` or `_AVX2`.
    fn by_convention(&self, name: &str) -> Option<OptionSpec> {
        let conventions = self.cx.profile.conventions.as_ref()?;
        let words = name.split('_').map(str::to_uppercase).collect_vec();
        let spec = (1..words.len()).map(|start| words[start..].join("_")).find_map(|ending| {
            let enabling = |extension| OptionSpec { isa: vec![extension], ..OptionSpec::default() };
            conventions.endings.get(&ending).cloned().or_else(|| isa::spelt(&ending).map(enabling))
        })?;
        let given = self.cx.request.variables.get(name);
        let is_certain = |event: &Event<Declaration>| event.what.is_switch && event.is_certain;
        let is_declared =
            || self.cmakelists.outline().is_ok_and(|all| all.declared.get(name).is_some_and(is_certain));
        let counts = match given {
            Some(setting) if setting.value.eq_ignore_ascii_case("auto") => false,
            Some(setting) if is_true(&setting.value) && self.cmakelists.has_no_effect(name) == Ok(true) => {
                false
            }
            Some(setting) => is_switch(&setting.value) || seems_off(&setting.value) || is_declared(),
            None => {
                is_declared()
                    && spec.isa.iter().all(|extension| self.cmakelists.uses_everywhere(name, extension))
            }
        };
        let mut spec =
            Some(spec).filter(|_| counts && !words.iter().any(|word| conventions.except.contains(word)))?;
        // With no files to go by, the user's word stands.
        if self.cmakelists.outline().is_ok_and(|outline| !outline.files.is_empty()) {
            (spec.isa, spec.dispatches) =
                spec.isa.iter().partition(|extension| self.cmakelists.uses_everywhere(name, extension));
        }
        Some(spec)
    }

    pub fn spec(&self, name: &str) -> Option<Cow<'_, OptionSpec>> {
        let listed = self.cx.profile.options.get(name).map(Cow::Borrowed);
        listed.or_else(|| self.by_convention(name).map(Cow::Owned))
    }

    /// When the release is in doubt, an option is taken to exist.
    pub fn is_in_release(&self, spec: &OptionSpec) -> bool {
        self.cx.in_releases(&spec.releases) != Ok(false)
            && spec.exists.iter().all(|when| self.cx.holds(when) != Ok(false))
    }

    pub fn get(&self, name: &str) -> Known<Rc<Effective>> {
        self.values.get(name.into(), name, || {
            let spec = self.spec(name).unwrap_or_default();
            Ok(if self.is_in_release(&spec) { self.work_out(name, &spec)?.into() } else { Rc::default() })
        })
    }

    fn work_out(&self, name: &str, spec: &OptionSpec) -> Known<Effective> {
        let requested = self.settings.requested(name)?;
        // A toolchain file's plain `set()` hides what the user gave.
        let is_off = spec.kind == OptionKind::Bool && requested.iter().any(|set| !is_true(&set.value));
        let hidden = self.settings.given(name).ok().flatten().filter(|given| is_off && is_true(&given.value));
        let requested = match (&hidden, requested) {
            (Some(_), Some(set)) => Some(Setting { origin: Origin::Forced(set.origin.to_string()), ..set }),
            (_, requested) => requested,
        };
        let mut option = Effective { requested: hidden.or(requested.clone()), ..Effective::default() };
        let take = |option: &mut Effective, setting: Setting, grounds: Vec<Evidence>| {
            let steps = option.requested.iter().chain([&setting]);
            option.evidence = steps.map(|step| step.evidence(name)).chain(grounds).collect();
            option.setting = Some(setting);
        };
        if let Some(setting) = requested {
            take(&mut option, setting, Vec::new());
        } else if let Some(setting) = self.cache.get(name)? {
            take(&mut option, setting, Vec::new());
        } else if let Some((value, grounds)) = self.default_of(name, spec)? {
            take(&mut option, Setting { value, origin: Origin::Default }, grounds);
        }
        if let Some(requires) = spec.requires.as_ref().filter(|_| option.is_on()) {
            let met = self.cx.evaluate(&requires.expr)?;
            if !met.is_true() {
                let origin = Origin::Forced(format!("it requires {}", requires.text));
                take(&mut option, Setting { value: "OFF".into(), origin }, met.evidence);
            }
        }
        for case in &spec.forced.0 {
            if case.value != Literal::Bool(option.is_on())
                && let Some(grounds) = self.cx.case_evidence(case)?
            {
                let why = case.why.clone().or(case.when.as_ref().map(|when| when.text.clone()));
                let origin = Origin::Forced(why.unwrap_or("always".into()));
                take(&mut option, Setting { value: case.value.for_cmake(), origin }, grounds);
            }
        }
        if spec.kind == OptionKind::Bool
            && option.is_on()
            && option.was_asked_for()
            && self.cx.driver.shows_every_define()
            && let Some(event) = self.cmakelists.outline()?.forced_off.get(name).filter(|it| it.is_certain)
        {
            let grounds = self.cmakelists.explain("switched off at", event)?;
            // A `-D` that switches off the parent of a preset's option overrides the preset.
            let is_overriding =
                |(_, set): &(String, Setting)| set.origin == Origin::CommandLine && !is_true(&set.value);
            let is_of_preset = |set: &Setting| matches!(set.origin, Origin::File { preset: Some(_), .. });
            if self.cmakelists.causes_of(event)?.iter().any(is_overriding) {
                option.requested.take_if(|set| is_of_preset(set));
            }
            let origin = Origin::Forced("by the project".into());
            take(&mut option, Setting { value: "OFF".into(), origin }, grounds.evidence);
        }
        Ok(option)
    }

    /// For a release or an option that the profile does not cover, the project's own `option()` decides.
    fn default_of(&self, name: &str, spec: &OptionSpec) -> Known<Option<(String, Vec<Evidence>)>> {
        let is_listed = self.cx.profile.options.contains_key(name);
        let newest = self.cx.profile.project.as_ref().and_then(|project| project.newest.as_ref());
        let is_known_release = newest
            .zip(self.cx.release.as_ref())
            .is_some_and(|(newest, release)| release.span.earliest.truncated(newest.precision()) <= *newest);
        if spec.kind == OptionKind::Bool
            && !(is_listed && is_known_release)
            && (is_listed || self.spec(name).is_some())
            && let Some(event) = self.cmakelists.outline()?.declared.get(name).filter(|it| it.is_certain)
            && let Some(value) = &event.what.value
        {
            let declaration = self.cmakelists.explain("declared at", event)?.evidence.into_iter().take(1);
            return Ok(Some((value.clone(), declaration.collect())));
        }
        let is_declared_switch = spec.kind == OptionKind::Bool && is_listed;
        Ok(self.cx.first_case(&spec.default)?.or(is_declared_switch.then(|| ("OFF".into(), Vec::new()))))
    }

    /// An option's value once the project has dropped what it cannot build.
    pub fn final_value(&self, name: &str) -> Option<Setting> {
        let (option, spec) = (self.get(name).ok()?, self.spec(name));
        let mut setting = option.setting.clone()?;
        if spec.as_ref().is_some_and(|spec| spec.kind == OptionKind::Bool) && is_switch(&setting.value) {
            setting.value = Literal::Bool(option.is_on()).for_cmake();
        }
        let is_dropped = |spec: Cow<OptionSpec>| self.cx.holds_or(&spec.kept_if, true) == Ok(false);
        if option.is_on() && spec.is_some_and(is_dropped) {
            setting = Setting { value: "OFF".into(), origin: Origin::Dropped };
        }
        Some(setting)
    }

    pub fn final_options(&self) -> IndexMap<String, Setting> {
        self.names().into_iter().filter_map(|name| Some((name.clone(), self.final_value(&name)?))).collect()
    }

    /// Each feature, and whether the build will contain it. Those that cannot be decided are left out.
    pub fn features(&self) -> Vec<(String, bool)> {
        let feature = |(name, spec): (&String, &OptionSpec)| {
            if self.get(name).is_ok_and(|option| option.is_on()) {
                self.cx.holds_or(&spec.kept_if, true).ok()?;
            }
            Some((spec.feature.clone()?, is_true(&self.final_value(name)?.value)))
        };
        let Profile { options, features, .. } = &self.cx.profile;
        let by_option = options.iter().filter(|(_, spec)| spec.feature.is_some()).filter_map(feature);
        let by_condition = |(name, when): (&String, _)| Some((name.clone(), self.cx.holds(when).ok()?));
        by_option.chain(features.iter().filter_map(by_condition)).collect()
    }

    /// The options that are on and whose declaration `matters`.
    pub fn enabled(&self, matters: impl Fn(&OptionSpec) -> bool) -> Known<Vec<(String, OptionSpec)>> {
        let mut on = Vec::new();
        for name in self.names() {
            if let Some(spec) = self.spec(&name).filter(|spec| matters(spec))
                && self.get(&name)?.is_on()
            {
                on.push((name, spec.into_owned()));
            }
        }
        Ok(on)
    }

    /// The enabled options that need this SDK or trial.
    pub fn needing(&self, need: &str) -> Known<Vec<String>> {
        self.needing.get(need.into(), need, || {
            let enabled = self.enabled(|spec| spec.needs.iter().any(|name| name.get_ref() == need))?;
            Ok(enabled.into_iter().map(|(name, _)| name).collect())
        })
    }

    /// The innermost switches around the calls that look for this SDK or trial, for a project with no profile.
    pub fn guarding(&self, need: &str) -> Known<Vec<String>> {
        let Some(conventions) = &self.cx.profile.conventions else { return Ok(Vec::new()) };
        let is_needed = |package: &str| {
            let mut endings =
                conventions.endings.iter().filter(|(ending, _)| package.to_uppercase().starts_with(*ending));
            endings.any(|(_, spec)| spec.needs.iter().any(|name| name.get_ref() == need))
        };
        let (outline, mut guards) = (self.cmakelists.outline()?, Vec::new());
        for event in outline.calls_to("enable_language").chain(outline.calls_to("find_package")) {
            if event.is_certain && event.what.arguments.first().and_then(Value::known).is_some_and(is_needed)
            {
                let causes = self.cmakelists.causes_of(event)?;
                guards.extend(
                    causes
                        .into_iter()
                        .rfind(|(_, set)| switch_state(&set.value) == Some(true))
                        .map(|(name, _)| name),
                );
            }
        }
        Ok(guards)
    }

    /// The fix that switches off those of `names` that a user can set.
    pub fn switch_off(&self, names: &[String], text: &str) -> Known<Option<Fix>> {
        let names = names.iter().unique().filter(|name| self.spec(name).is_none_or(|spec| !spec.internal));
        let values = names.map(|name| (name.as_str(), &Literal::Bool(false))).collect_vec();
        let fix = self.settings.setting_fix(text.into(), &values)?;
        Ok(Some(fix).filter(|fix| !fix.changes.is_empty()))
    }
}

#[cfg(test)]
mod tests {
    use crate::tests::build;

    #[test]
    fn an_unlisted_option_gets_its_meaning_from_its_name() {
        let build = build("-DMY_USE_CUDA=ON -DOTHER_CUDA=OFF -DPATH_TO_CUDA=/opt", &[], &[]);
        assert_eq!(build.options.needing("cuda").unwrap(), ["MY_USE_CUDA"]);
    }

    #[test]
    fn switching_off_the_parent_of_a_presets_option_withdraws_that_request() {
        let top = "option(GUI \"\" OFF)\ncmake_dependent_option(THEMES \"\" OFF GUI OFF)";
        let presets =
            r#"{"version": 3, "configurePresets": [{"name": "p", "cacheVariables": {"THEMES": "ON"}}]}"#;
        let lists = [("CMakeLists.txt", top), ("CMakePresets.json", presets)];
        let is_asked = |args| build(args, &[], &lists).options.get("THEMES").unwrap().was_asked_for();
        assert!(is_asked("--preset p") && is_asked("-DTHEMES=ON -DGUI=OFF"));
        assert!(!is_asked("--preset p -DGUI=OFF"));
    }

    #[test]
    fn a_default_comes_from_the_projects_files_and_yields_to_the_user() {
        let lists = [("CMakeLists.txt", "option(WITH_CUDA \"\" ON)")];
        let state = |args| build(args, &[], &lists).options.get("WITH_CUDA").unwrap();
        assert!(state("").is_on() && !state("").was_asked_for());
        assert!(!state("-DWITH_CUDA=OFF").is_on());
    }
}
