//! What the build will use, against what there is: memory, disk space and open files.

use camino::Utf8Path;

use super::generator::Kind;
use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::language::Language;
use crate::base::text::counted;
use crate::base::version::Version;
use crate::knowledge::profile::Estimate;
use crate::syntax::command::UNLIMITED_JOBS;

const GIGABYTE: f64 = (1 << 30) as f64;

fn number(count: u64) -> Option<Version> {
    Version::new(vec![count])
}

impl Build<'_> {
    pub(super) fn job_count(&self) -> Known<Reading> {
        let reading = |count: u64, why: String| {
            Ok(Reading::new(number(count)).because([Evidence::new(format!("{count} jobs"), why)]))
        };
        if let Some(count) = self.request.jobs {
            return reading(
                count,
                if count == UNLIMITED_JOBS { "-j with no number sets no limit" } else { "command line" }
                    .into(),
            );
        }
        for name in &self.driver.jobs {
            if let Some(count) = self.environment(name)?.and_then(|setting| setting.value.trim().parse().ok())
            {
                return reading(count, format!("environment variable {name}"));
            }
        }
        // Under Make, the drivers that Python runs ask for about as many.
        if !self.driver.python && self.generator()?.kind() != Kind::Ninja {
            return reading(1, "the build tool's default".into());
        }
        let cores = self.machine.resources()?.cores;
        reading(cores + cores.min(3).saturating_sub(1).max(1), format!("Ninja's default for {cores} cores"))
    }

    fn estimate(&self, estimate: Estimate) -> Known<Option<f64>> {
        let Some(cases) = self.profile.content.estimates.get(&estimate) else { return Ok(None) };
        Ok(self.first_case(cases.get_ref())?.and_then(|(text, _)| text.parse().ok()))
    }

    pub(super) fn estimate_fact(&self, estimate: Estimate) -> Known<Reading> {
        Ok(Reading::new(self.estimate(estimate)?.and_then(|amount| number(amount.ceil() as u64))))
    }

    /// How many architectures each nvcc compiles at once, and who asked for that.
    fn nvcc_threads(&self) -> Known<Option<(u64, String)>> {
        let mut asked = None;
        for flag in self.flags(Language::Cuda)? {
            let word = flag.words.concat();
            let count = word.strip_prefix("--threads").or(word.strip_prefix("-t"));
            asked = count
                .and_then(|count| Some((count.trim_start_matches('=').parse().ok()?, flag.to_string())))
                .or(asked);
        }
        for name in &self.driver.threads {
            asked = asked.or(self
                .environment(name)?
                .and_then(|setting| Some((setting.value.trim().parse().ok()?, name.clone()))));
        }
        let Some((count, why)) = asked else { return Ok(None) };
        let count = if count == 0 { self.machine.resources()?.cores } else { count };
        Ok(Some((self.target_count(Language::Cuda)?.map_or(count, |most| count.min(most as u64)), why)))
    }

    /// How many fit in memory, and why.
    pub fn safe_jobs(&self) -> Known<Option<(u64, Vec<Evidence>)>> {
        let Some(each) = self.estimate(Estimate::GigabytesPerJob)? else { return Ok(None) };
        let gigabytes = self.machine.resources()?.memory_bytes as f64 / GIGABYTE;
        let threads = self.nvcc_threads()?;
        let safe = ((gigabytes / each) as u64 / threads.as_ref().map_or(1, |threads| threads.0)).max(1);
        let memory = Evidence::new(
            format!("{gigabytes:.0} GB"),
            format!("of memory; the largest files take an estimated {each} GB each"),
        );
        let threads = threads.map(|(count, why)| {
            Evidence::new(counted(count as usize, "thread"), format!("in each nvcc, by {why}"))
        });
        Ok(Some((safe, [memory].into_iter().chain(threads).collect())))
    }

    pub fn jobs_fix(&self, count: u64) -> Fix {
        let change =
            match self.driver.jobs.first().filter(|_| self.request.jobs.is_none() && self.driver.python) {
                Some(name) => Change::Env { name: name.clone(), value: count.to_string() },
                None => Change::Jobs(count),
            };
        Fix { text: String::new(), changes: vec![change], cost: Cost::Nothing }
    }

    pub(super) fn safe_job_count(&self) -> Known<Reading> {
        let Some((safe, grounds)) = self.safe_jobs()? else { return Ok(Reading::new(None::<Version>)) };
        Ok(Reading::new(number(safe)).because(grounds).fixed_by([self.jobs_fix(safe)]))
    }

    fn free_in(&self, folder: &Utf8Path) -> Known<Reading> {
        let free = self.machine.free_space(folder)? as f64 / GIGABYTE;
        let evidence = Evidence::new(format!("{free:.1} GB"), format!("free in {folder}"));
        Ok(Reading::new(number(free as u64)).because([evidence]))
    }

    pub(super) fn free_for_build(&self) -> Known<Reading> {
        self.free_in(&self.build_folder().unwrap_or(self.checkout.root.clone()))
    }

    pub(super) fn free_for_temporaries(&self) -> Known<Reading> {
        let named = self.environment("TMPDIR")?.or(self.environment("TEMP")?).map(|setting| setting.value);
        self.free_in(named.as_deref().filter(|folder| !folder.is_empty()).unwrap_or("/tmp").into())
    }

    pub(super) fn open_file_limit(&self) -> Known<Reading> {
        let limit = self.request.open_files.or(self.machine.resources()?.open_files);
        Ok(Reading::new(limit.and_then(number))
            .because(limit.map(|limit| Evidence::new("ulimit -n", limit.to_string()))))
    }
}
