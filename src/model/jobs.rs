//! How many jobs the build will run, and how many fit in memory.

use std::rc::Rc;

use super::{Context, Environment, Flags, GeneratorKind, Generators, GpuTargets};
use crate::base::{Change, Evidence, Fix, Known, Language, counted};
use crate::knowledge::profile::Estimate;
use crate::syntax::command::UNLIMITED_JOBS;

pub const GIGABYTE: f64 = (1 << 30) as f64;

pub struct Jobs {
    pub(super) cx: Rc<Context>,
    pub(super) environment: Rc<Environment>,
    pub(super) flags: Rc<Flags>,
    pub(super) generators: Rc<Generators>,
    pub(super) gpu_targets: Rc<GpuTargets>,
}

impl Jobs {
    /// The number, and who chose it.
    pub fn count(&self) -> Known<(u64, String)> {
        match self.cx.request.command.jobs {
            Some(UNLIMITED_JOBS) => return Ok((UNLIMITED_JOBS, "-j with no number sets no limit".into())),
            Some(count) => return Ok((count, "command line".into())),
            None => {}
        }
        for name in &self.cx.driver.jobs {
            if let Some(count) = self.number_in(name)? {
                return Ok((count, format!("environment variable {name}")));
            }
        }
        // Python drivers ask Make for about as many jobs as Ninja would run.
        if !self.cx.driver.python && self.generators.chosen()?.kind() != GeneratorKind::Ninja {
            return Ok((1, "the build tool's default".into()));
        }
        let cores = self.cx.machine.resources()?.cores;
        Ok((cores + cores.min(3).saturating_sub(1).max(1), format!("Ninja's default for {cores} cores")))
    }

    fn number_in(&self, variable: &str) -> Known<Option<u64>> {
        Ok(self.environment.get(variable)?.and_then(|setting| setting.value.trim().parse().ok()))
    }

    pub fn estimate(&self, estimate: Estimate) -> Known<Option<f64>> {
        let Some(cases) = self.cx.profile.estimates.get(&estimate) else { return Ok(None) };
        Ok(self.cx.first_case(cases.get_ref())?.and_then(|(text, _)| text.parse().ok()))
    }

    /// How many architectures each nvcc compiles at once, and who asked for that.
    fn nvcc_threads(&self) -> Known<Option<(u64, String)>> {
        let mut asked = None;
        for flag in self.flags.of(Language::Cuda)? {
            let word = flag.words.concat();
            let count = word.strip_prefix("--threads").or(word.strip_prefix("-t"));
            asked = count
                .and_then(|count| Some((count.trim_start_matches('=').parse().ok()?, flag.to_string())))
                .or(asked);
        }
        for name in &self.cx.driver.threads {
            asked = asked.or(self.number_in(name)?.map(|count| (count, name.clone())));
        }
        let Some((count, why)) = asked else { return Ok(None) };
        let count = if count == 0 { self.cx.machine.resources()?.cores } else { count };
        Ok(Some((self.gpu_targets.count(Language::Cuda)?.map_or(count, |most| count.min(most as u64)), why)))
    }

    /// How many fit in memory, and why.
    pub fn safe_count(&self) -> Known<Option<(u64, Vec<Evidence>)>> {
        let estimated = self.estimated_count()?;
        Ok(estimated.into_iter().chain(self.measured_count()?).min_by_key(|(count, _)| *count))
    }

    /// By the largest trial of a deep check. A build cannot run more jobs than it has files.
    fn measured_count(&self) -> Known<Option<(u64, Vec<Evidence>)>> {
        let Some(observed) = &self.cx.observed else { return Ok(None) };
        let Some((bytes, source)) = &observed.peak_memory else { return Ok(None) };
        let memory = self.cx.machine.resources()?.memory_bytes;
        let [all, each] = [memory, *bytes].map(|bytes| format!("{:.1} GB", bytes as f64 / GIGABYTE));
        let (safe, evidence) = (
            (memory / bytes).max(1),
            Evidence::new(all, format!("of memory; compiling {source} took {each}")),
        );
        Ok((safe < observed.coverage.files.total as u64).then(|| (safe, vec![evidence])))
    }

    fn estimated_count(&self) -> Known<Option<(u64, Vec<Evidence>)>> {
        let Some(each) = self.estimate(Estimate::GigabytesPerJob)? else { return Ok(None) };
        let gigabytes = self.cx.machine.resources()?.memory_bytes as f64 / GIGABYTE;
        let threads = self.nvcc_threads()?;
        let safe = ((gigabytes / each) as u64 / threads.as_ref().map_or(1, |threads| threads.0)).max(1);
        let text = format!("of memory; the largest files take an estimated {each} GB each");
        let memory = Evidence::new(format!("{gigabytes:.0} GB"), text);
        let threads = threads.map(|(count, why)| {
            Evidence::new(counted(count as usize, "thread"), format!("in each nvcc, by {why}"))
        });
        Ok(Some((safe, [memory].into_iter().chain(threads).collect())))
    }

    pub fn fix(&self, count: u64) -> Fix {
        let by_environment = self.cx.request.command.jobs.is_none() && self.cx.driver.python;
        let change = match self.cx.driver.jobs.first().filter(|_| by_environment) {
            Some(name) => Change::env(name, count.to_string()),
            None => Change::Jobs(count),
        };
        Fix::new(String::new(), vec![change])
    }
}

#[cfg(test)]
mod tests {
    use crate::tests::build;

    #[test]
    fn make_runs_one_job_unless_it_is_told_otherwise() {
        let count = |args| build(args, &[], &[]).jobs.count().unwrap().0;
        assert_eq!((count(""), count("-j 7")), (1, 7));
        assert!(count("-DCMAKE_GENERATOR=Ninja") > 1);
    }
}
