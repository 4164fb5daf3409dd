//! How many compilers will run at once, against the memory that there is for them.

use super::{Build, Reading};
use crate::error::Known;
use crate::finding::{Cost, Evidence, Fix};
use crate::request::Change;
use crate::version::Version;

fn number(count: u64) -> Option<Version> {
    Version::new(vec![count])
}

impl Build<'_> {
    pub(super) fn job_count(&self) -> Known<Reading> {
        let reading = |count: u64, why: String| {
            Ok(Reading::new(number(count)).because([Evidence::new(format!("{count} jobs"), why)]))
        };
        if let Some(count) = self.request.jobs {
            return reading(count, "command line".into());
        }
        for name in &self.driver.jobs {
            if let Some(count) = self.environment(name)?.and_then(|setting| setting.value.trim().parse().ok())
            {
                return reading(count, format!("environment variable {name}"));
            }
        }
        let is_ninja = self
            .requested_or("CMAKE_GENERATOR", "CMAKE_GENERATOR")?
            .is_some_and(|name| name.value.starts_with("Ninja"));
        if !is_ninja && !self.driver.environment_only {
            return reading(1, "Make's default".into());
        }
        let cores = self.machine.resources()?.cores;
        reading(cores + cores.min(3).saturating_sub(1).max(1), format!("Ninja's default for {cores} cores"))
    }

    pub(super) fn safe_job_count(&self) -> Known<Reading> {
        let estimate = self.first_case(&self.profile.content.gigabytes_per_job)?;
        let Some(each) = estimate.and_then(|(text, _)| text.parse::<f64>().ok()) else {
            return Ok(Reading::new(None::<Version>));
        };
        let resources = self.machine.resources()?;
        let gigabytes = resources.memory_bytes as f64 / f64::from(1 << 30);
        let safe = ((gigabytes / each) as u64).max(1);
        let change = match self.driver.jobs.first().filter(|_| self.request.jobs.is_none()) {
            Some(name) => Change::Env { name: name.clone(), value: safe.to_string() },
            None => Change::Jobs(safe),
        };
        let evidence = Evidence::new(
            format!("{gigabytes:.0} GB"),
            format!("of memory; the largest files take an estimated {each} GB each"),
        );
        Ok(Reading::new(number(safe)).because([evidence]).fixed_by([Fix {
            text: String::new(),
            changes: vec![change],
            cost: Cost::Nothing,
        }]))
    }
}
