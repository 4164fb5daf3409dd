//! Facts about the options that the user set.

use itertools::Itertools;

use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Cost, Evidence, Fix};
use crate::base::setting::{is_true, seems_off};
use crate::knowledge::profile;
use crate::knowledge::profile::{Literal, OptionKind, OptionSpec};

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
        let mut fixes = Vec::new();
        for name in &self.option_names() {
            if self.requested(name)?.is_some() {
                let option = self.option(name)?;
                if option.was_asked_for() && !option.is_on() {
                    names.push(name.clone());
                    evidence.extend(option.evidence.clone());
                    let grounds = self
                        .outline()?
                        .forced_off
                        .get(name)
                        .map(|event| self.grounds_of("", event))
                        .transpose()?;
                    fixes.extend(grounds.into_iter().flat_map(|grounds| grounds.fixes));
                }
            }
        }
        let fix = self.switch_off(&names, "stop asking for it")?;
        Ok(Reading::new(names).because(evidence).fixed_by(fixes).fixed_by(fix))
    }

    /// Switches whose value is true to CMake, and looks like off.
    pub(super) fn misread_options(&self) -> Known<Reading> {
        let (mut names, mut evidence) = (Vec::new(), Vec::new());
        for name in self.option_names() {
            let is_switch = self.spec(&name).map(|spec| spec.kind == OptionKind::Bool);
            if let Some(setting) =
                self.given(&name).ok().flatten().filter(|setting| seems_off(&setting.value))
                && is_switch.or(self.outline()?.declared.get(&name).map(|event| event.what.is_switch))
                    == Some(true)
            {
                let cause = if setting.value.ends_with('\r') {
                    ", with the carriage return of a file saved on Windows"
                } else {
                    ""
                };
                let grounds = setting.evidence(&name);
                evidence.push(Evidence { text: grounds.text.clone() + cause, ..grounds });
                names.push(name);
            }
        }
        let fix = self.switch_off(&names, "if you meant off")?;
        Ok(Reading::new(names).because(evidence).fixed_by(fix))
    }

    /// The option's name in this release, after any number of renames.
    fn successor<'s>(&'s self, mut spec: &'s OptionSpec) -> Option<&'s String> {
        const MOST_RENAMES: usize = 8;
        for _ in 0..MOST_RENAMES {
            let (name, next) = self.profile.content.options.get_key_value(spec.renamed_to.as_ref()?)?;
            if self.is_in_release(next) {
                return Some(name);
            }
            spec = next;
        }
        None
    }

    /// With `is_lost`, only those that ask for something which stays off under its other name.
    pub(super) fn not_in_release(&self, is_lost: bool) -> Known<Reading> {
        let (mut names, mut evidence, mut fixes) = (Vec::new(), Vec::new(), Vec::new());
        for (name, spec) in &self.profile.content.options {
            let Some(setting) = self.requested(name)?.filter(|_| !self.is_in_release(spec)) else { continue };
            let successor = self.successor(spec);
            let counts = match successor {
                Some(successor) if self.requested(successor)?.is_some() => false,
                Some(successor) => !is_lost || is_true(&setting.value) && !self.option(successor)?.is_on(),
                // Switching off what is not there loses nothing, and only the project's files are proof of a loss.
                None => {
                    is_true(&setting.value) && (!is_lost || spec.feature.is_some() && spec.exists.is_some())
                }
            };
            if !counts {
                continue;
            }
            if let Some(successor) = successor {
                let changes = vec![self.change(successor, &Literal::Text(setting.value.clone()))?];
                fixes.push(Fix {
                    text: format!("its name in this release is {successor}"),
                    changes,
                    cost: Cost::Nothing,
                });
            }
            names.push(name.clone());
            evidence.push(setting.evidence(name));
            evidence.extend(
                (!spec.releases.is_open())
                    .then(|| Evidence::new(name, format!("exists in releases {}", spec.releases))),
            );
        }
        // One rename alone would not clear the finding.
        let together = fixes.into_iter().reduce(|all, fix| Fix {
            text: "use the names of this release".into(),
            changes: [all.changes, fix.changes].concat(),
            ..all
        });
        Ok(Reading::new(names).because(evidence).fixed_by(together))
    }

    pub(super) fn of_other_projects(&self) -> Reading {
        let mut found = Vec::new();
        // A checkout that no profile recognises is none of theirs.
        if self.checkout.exists() == Ok(true) {
            return Reading::new(false);
        }
        for name in self.option_names().into_iter().filter(|name| self.spec(name).is_none()) {
            let owners = profile::built_in_layers().filter(|layer| layer.content.project.is_some());
            let owners = owners.filter(|layer| layer.content.options.contains_key(&name));
            found.extend(owners.exactly_one().ok().map(|owner| (name.clone(), &owner.name)));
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
