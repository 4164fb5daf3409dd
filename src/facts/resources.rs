//! What the build will use, and what there is: memory, disk space and open files.

use camino::Utf8Path;

use super::Facts;
use crate::base::{Evidence, Known};
use crate::knowledge::profile::Estimate;
use crate::model::{Build, GIGABYTE, Reading};

pub fn declare(facts: &mut Facts) {
    facts! { facts;
        /// How many jobs will run.
        "jobs": Number = |build| {
            let (count, why) = build.jobs.count()?;
            Reading::new(count).because([Evidence::new(format!("{count} jobs"), why)])
        };
        /// How many fit in memory.
        "jobs.safe": Number = |build| match build.jobs.safe_count()? {
            Some((safe, evidence)) => Reading::new(safe).because(evidence).fixed_by([build.jobs.fix(safe)]),
            None => Reading::absent(),
        };
        /// Free space in the build folder, rounded down.
        "build.free_gigabytes": Number = |build| {
            free_in(build, &build.project.build_folder().unwrap_or(build.checkout.root.clone()))?
        };
        /// Free space in `TMPDIR`, rounded down.
        "build.temporary_gigabytes": Number = |build| free_for_temporaries(build)?;
        /// The soft limit on open files.
        "build.open_files": Number = |build| {
            let limit = build.request.command.open_files.or(build.machine.resources()?.open_files);
            Reading::new(limit).because(limit.map(|limit| Evidence::new("ulimit -n", limit.to_string())))
        };
        /// The profile's estimate of the build folder's size.
        "estimate.build_gigabytes": Number = |build| estimate(build, Estimate::BuildGigabytes)?;
        /// Its estimate of the temporary files' size.
        "estimate.temporary_gigabytes": Number = |build| estimate(build, Estimate::TemporaryGigabytes)?;
        /// Its estimate of the files that are open at once.
        "estimate.open_files": Number = |build| estimate(build, Estimate::OpenFiles)?;
    }
}

pub fn is_about_resources(fact: &str) -> bool {
    fact.starts_with("jobs") || fact.starts_with("estimate.")
}

fn estimate(build: &Build, estimate: Estimate) -> Known<Reading> {
    Ok(Reading::new(build.jobs.estimate(estimate)?.map(|amount| amount.ceil() as u64)))
}

fn free_in(build: &Build, folder: &Utf8Path) -> Known<Reading> {
    let free = build.machine.free_space(folder)? as f64 / GIGABYTE;
    let evidence = Evidence::new(format!("{free:.1} GB"), format!("free in {folder}"));
    Ok(Reading::new(free as u64).because([evidence]))
}

fn free_for_temporaries(build: &Build) -> Known<Reading> {
    let named = build.environment.get("TMPDIR")?.or(build.environment.get("TEMP")?).map(|set| set.value);
    free_in(build, named.as_deref().filter(|folder| !folder.is_empty()).unwrap_or("/tmp").into())
}
