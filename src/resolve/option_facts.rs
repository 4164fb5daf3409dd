//! Facts about the options that the user set.

use itertools::Itertools;

use super::{Build, Reading};
use crate::error::Known;
use crate::finding::{Cost, Evidence, Fix};
use crate::profile::{self, Literal};
use crate::request::is_true;

impl Build<'_> {
    pub(super) fn demand_for(&self, need: &str, explicit: bool) -> Known<Reading> {
        let mut reading = Reading::new(false);
        for name in self.options_needing(need)? {
            let option = self.option(&name)?;
            if option.was_asked_for() || !explicit {
                reading = Reading::new(true).because(reading.evidence).because(option.evidence.clone());
            }
        }
        Ok(reading)
    }

    pub(super) fn forced_off(&self) -> Known<Reading> {
        let (mut names, mut evidence) = (Vec::new(), Vec::new());
        for name in self.profile.content.options.keys() {
            if self.requested(name)?.is_some() {
                let option = self.option(name)?;
                if option.was_asked_for() && !option.is_on() {
                    names.push(name.clone());
                    evidence.extend(option.evidence.clone());
                }
            }
        }
        let fix = self.switch_off(&names, "stop asking for it")?;
        Ok(Reading::new(names).because(evidence).fixed_by(fix))
    }

    pub(super) fn not_in_release(&self) -> Known<Reading> {
        let (mut names, mut evidence, mut fixes) = (Vec::new(), Vec::new(), Vec::new());
        for (name, spec) in self.profile.content.options.iter().filter(|(_, spec)| !self.is_in_release(spec))
        {
            // Switching off what is not there loses nothing, unless it lives on under a new name.
            let successor = spec
                .renamed_to
                .as_ref()
                .filter(|new| self.spec(new).is_some_and(|spec| self.is_in_release(&spec)));
            let Some(setting) =
                self.requested(name)?.filter(|setting| is_true(&setting.value) || successor.is_some())
            else {
                continue;
            };
            if let Some(successor) = successor {
                if self.requested(successor)?.is_some() {
                    continue;
                }
                let changes = vec![self.change(successor, &Literal::Text(setting.value.clone()))?];
                fixes.push(Fix {
                    text: format!("its name in this release is {successor}"),
                    changes,
                    cost: Cost::Nothing,
                });
            }
            names.push(name.clone());
            evidence.extend([
                setting.evidence(name),
                Evidence::new(name, format!("exists in releases {}", spec.releases)),
            ]);
        }
        Ok(Reading::new(names).because(evidence).fixed_by(fixes))
    }

    pub(super) fn of_other_projects(&self) -> Reading {
        let mut found = Vec::new();
        for name in self.option_names().into_iter().filter(|name| self.spec(name).is_none()) {
            let owners = profile::built_in_layers().iter().filter(|layer| layer.content.project.is_some());
            if let Ok(owner) = owners.filter(|layer| layer.content.options.contains_key(&name)).exactly_one()
            {
                found.push((name, &owner.name));
            }
        }
        let evidence = found
            .iter()
            .map(|(name, owner)| Evidence::new(name, format!("an option of the profile {owner}")));
        let fixes = found.iter().map(|(_, owner)| owner).unique().map(|owner| Fix {
            text: format!("add --profile {owner} to check that project's rules"),
            changes: Vec::new(),
            cost: Cost::Nothing,
        });
        Reading::new(found.iter().map(|(name, _)| name.clone()).collect_vec())
            .because(evidence)
            .fixed_by(fixes)
    }
}
