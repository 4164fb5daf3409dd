//! Settings that no error calls for, but that suit the machines where the result is built and run.

use itertools::Itertools;

use super::Build;
use crate::base::error::Known;
use crate::base::finding::{Change, Fix};
use crate::base::language::Language;
use crate::knowledge::profile::Literal;

type Stage = fn(&Build) -> Known<Vec<Fix>>;

/// Under these, the result is for other machines than this one.
const PACKAGING: [&str; 3] = ["CI", "CONDA_BUILD", "SOURCE_DATE_EPOCH"];

/// Each sees the settings of those before it.
pub const STAGES: [Stage; 5] = [
    |build| build.without_native(),
    |build| build.best_sets(),
    |build| Language::GPU.into_iter().map(|language| build.best_targets(language)).flatten_ok().collect(),
    |build| build.best_jobs(),
    |build| build.pins(),
];

impl Build<'_> {
    /// The variable that says so, if the result is not for this machine.
    pub fn packaging(&self) -> Known<Option<&'static str>> {
        for name in PACKAGING {
            if self.environment(name)?.is_some_and(|setting| {
                name != "CI" && !setting.value.is_empty() || crate::base::setting::is_true(&setting.value)
            }) {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }

    fn switch(&self, name: &str, on: bool, text: String) -> Known<Option<Fix>> {
        let is_open = self.requested(name)?.is_none() && self.option(name)?.is_on() != on;
        is_open.then(|| self.setting_fix(text, [(name, &Literal::Bool(on))])).transpose()
    }

    fn without_native(&self) -> Known<Vec<Fix>> {
        let why = match self.packaging()? {
            _ if !self.request.run_on.is_empty() => {
                "the result is for the CPUs of --run-on, not for this one".into()
            }
            Some(name) => format!("{name} is set, so the result should not need this machine's CPU"),
            None => return Ok(Vec::new()),
        };
        self.options_on(|spec| spec.native)?
            .iter()
            .map(|(name, _)| self.switch(name, false, why.clone()))
            .flatten_ok()
            .collect()
    }

    fn best_sets(&self) -> Known<Vec<Fix>> {
        let is_open = self.request.run_on.is_empty() && self.packaging()?.is_some();
        if is_open || !self.options_on(|spec| spec.native)?.is_empty() || self.run_cpus()?.is_empty() {
            return Ok(Vec::new());
        }
        let whose = if self.request.run_on.is_empty() { "this CPU" } else { "every CPU of --run-on" };
        let mut fixes = Vec::new();
        for name in self.option_names() {
            let Some(spec) = self.spec(&name).filter(|spec| !spec.isa.is_empty() && self.is_in_release(spec))
            else {
                continue;
            };
            let arches = self.target_arches()?;
            if !spec.isa.iter().all(|set| arches.iter().all(|arch| set.is_of(*arch))) {
                continue;
            }
            let had: Vec<bool> =
                spec.isa.iter().map(|set| self.run_cpu_has(set).map(|has| has.is_true())).try_collect()?;
            if !had.contains(&false) && (spec.isa_if.is_none() || self.holds_if_given(&spec.isa_if)?) {
                fixes.extend(self.switch(
                    &name,
                    true,
                    format!("{whose} has {}", spec.isa.iter().map(|set| &set.name).join(", ")),
                )?);
            }
        }
        Ok(fixes)
    }

    fn best_jobs(&self) -> Known<Vec<Fix>> {
        let is_chosen = self.request.jobs.is_some()
            || self
                .driver
                .jobs
                .iter()
                .any(|name| self.environment(name).is_ok_and(|setting| setting.is_some()));
        let Some((safe, grounds)) = self.safe_jobs()?.filter(|_| !is_chosen && self.packaging() == Ok(None))
        else {
            return Ok(Vec::new());
        };
        let cores = self.machine.resources()?.cores;
        let text = if safe < cores {
            format!("by an estimate, no more fit in {}", grounds[0].subject)
        } else {
            "one for each core, and by an estimate all fit in memory".into()
        };
        Ok(vec![Fix { text, ..self.jobs_fix(safe.min(cores)) }])
    }

    /// So that another shell, with another `PATH`, takes what was checked.
    fn pins(&self) -> Known<Vec<Fix>> {
        let mut fixes = Vec::new();
        for (sdk, selections) in self.selected().into_iter().filter(|_| self.packaging() == Ok(None)) {
            let Some(root) = selections[0].root.as_ref().filter(|_| selections[0].is_complete()) else {
                continue;
            };
            if sdk.program.is_none() && (!sdk.includes.is_empty() || self.passed_over(sdk)?.is_empty()) {
                continue;
            }
            let root = self.machine.real(&root.path)?;
            let Some(install) = self.installs(sdk)?.into_iter().find(|install| install.root == root) else {
                continue;
            };
            let Some(mut fix) = self.selecting_fix(sdk, &install)? else { continue };
            // A user's own way of naming it stays.
            let is_unset = |change: &Change| match change {
                Change::Env { name, .. } => self.environment(name).is_ok_and(|setting| setting.is_none()),
                other => self.requested(other.name()).is_ok_and(|setting| setting.is_none()),
            };
            fix.changes.retain(is_unset);
            fixes.push(Fix { text: format!("{}, as checked", fix.text), ..fix });
        }
        Ok(fixes)
    }
}
