//! Makes the changes and fixes that set options.

use itertools::Itertools;

use super::Build;
use crate::base::error::Known;
use crate::base::finding::{Change, Cost, Fix};
use crate::base::setting::Origin;
use crate::knowledge::profile::Literal;

impl Build<'_> {
    /// Sets a CMake variable through the environment if the user did so or the driver takes no `-D`, else by `-D`.
    pub fn change(&self, name: &str, value: &Literal) -> Known<Change> {
        let by_environment = match self.requested(name)?.map(|setting| setting.origin) {
            Some(_) if self.request.defines.contains_key(name) && !self.driver.environment_wins => false,
            Some(Origin::Environment { .. }) => self.is_forwarded(name),
            _ => self.driver.environment_only && self.is_forwarded(name),
        };
        Ok(match value {
            Literal::Bool(on) if by_environment => {
                Change::Env { name: name.into(), value: u8::from(*on).to_string() }
            }
            _ if by_environment => Change::Env { name: name.into(), value: value.for_cmake() },
            _ => Change::Define { name: name.into(), value: value.for_cmake() },
        })
    }

    /// A fix that sets options. It costs more if it switches one off or overrides the user.
    pub fn setting_fix<'n>(
        &self,
        text: String,
        values: impl IntoIterator<Item = (&'n str, &'n Literal)>,
    ) -> Known<Fix> {
        let mut fix = Fix { text, changes: Vec::new(), cost: Cost::Nothing };
        for (name, value) in values {
            let cost = match (self.requested(name)?, value) {
                (Some(_), Literal::Bool(false)) => Cost::Request,
                (None, Literal::Bool(false)) | (Some(_), _) => Cost::Default,
                (None, _) => Cost::Nothing,
            };
            fix.cost = fix.cost.max(cost);
            fix.changes.push(self.change(name, value)?);
        }
        Ok(fix)
    }

    pub fn switch_off(&self, names: &[String], text: &str) -> Known<Option<Fix>> {
        let fix = self.setting_fix(
            text.into(),
            names
                .iter()
                .unique()
                .filter(|name| self.spec(name).is_none_or(|spec| !spec.internal))
                .map(|name| (name.as_str(), &Literal::Bool(false))),
        )?;
        Ok(Some(fix).filter(|fix| !fix.changes.is_empty()))
    }
}
