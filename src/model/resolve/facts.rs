//! Answers each fact that a condition names.

use super::evaluate::Value;
use super::generator::Generator;
use super::paths::Scope;
use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::Evidence;
use crate::base::pattern::Match;
use crate::base::version::{Range, Span, Version};
use crate::knowledge::profile::condition::fact::{Fact, Plain};
use crate::model::checkout::SubmoduleState;

impl Build<'_> {
    pub(super) fn fact(&self, fact: &Fact) -> Known<Reading> {
        let content = &self.profile.content;
        Ok(match fact {
            Fact::Option(name) => {
                let option = self.option(name)?;
                Reading::new(option.setting.as_ref().map(|setting| setting.value.as_str()))
                    .because(option.evidence.clone())
            }
            Fact::IsSet(name) => Reading::new(self.option(name)?.requested.is_some()),
            Fact::Given(name) => {
                let setting = self.requested(name)?;
                Reading::new(setting.as_ref().map(|setting| setting.value.as_str()))
                    .because(setting.iter().map(|setting| setting.evidence(name)))
            }
            Fact::Place(name) => {
                let hit = self.first_hit(&content.places[name], Scope::default())?;
                Reading::new(hit.as_ref().map(|hit| hit.path.as_str()))
            }
            Fact::Environment(name) => {
                let setting = self.environment(name)?;
                let evidence = setting.as_ref().map(|setting| setting.evidence(name));
                Reading::new(setting.as_ref().map(|setting| setting.value.as_str())).because(evidence)
            }
            Fact::Defined(name) => self.evaluate(&content.facts[name.as_str()].expr)?,
            Fact::Bound(name) => self.bound(name)?,
            Fact::Wanted(need) => self.demand_for(need, false)?,
            Fact::Asked(need) => self.demand_for(need, true)?,
            Fact::Trial(name) => self.trial(content.trials[name].get_ref())?,
            Fact::Plain(fact) => self.plain_fact(*fact)?,
            Fact::BuildCpuHas(set) => self.build_cpu_has(set)?,
            Fact::RunCpuHas(set) => self.run_cpu_has(set)?,
            Fact::BuildHas(path) => Reading::new(self.machine.exists(path.as_str().into())?),
            Fact::BuildHasProgram(name) => Reading::new(self.which(&[name])?.is_some()),
            Fact::BuildProgram(name) => Reading::new(self.which(&[name])?.as_ref().map(|path| path.as_str())),
            Fact::BuildLacks(kind, name) => Reading::new(self.lacks_by_name(*kind, name)?),
            Fact::Estimate(estimate) => self.estimate_fact(*estimate)?,
            Fact::Finds(stage, soname) => self.found_by(*stage, soname)?,
            Fact::Unmet(stage) => self.unmet(*stage)?,
            Fact::Runtime(fact) => self.runtime_fact(*fact)?,
            Fact::CheckoutHas(file) => Reading::new(self.checkout.has(file)?),
            Fact::CheckoutMatches { file, pattern } => {
                self.found_in(file, self.checkout.first_match(file, pattern)?)
            }
            Fact::Lists(fact) => self.lists_fact(fact)?,
            Fact::Compiler(language, fact) => self.compiler_fact(*language, fact)?,
            Fact::GpuCompiler(language, fact) => self.gpu_compiler_fact(*language, fact)?,
            Fact::Targets(language, fact) => self.target_fact(*language, *fact)?,
            Fact::BuildHasGpu(language) => self.has_gpu(*language)?,
            Fact::Tool(tool, fact) => self.tool_fact(*tool, fact)?,
            Fact::Sdk(sdk, fact) => self.sdk_fact(sdk, *fact)?,
            Fact::Ignored(sdk, variables) => self.ignored_variables(sdk, variables)?,
            Fact::Studio(fact) => self.studio_fact(*fact)?,
            Fact::Isa(fact) => self.isa_fact(*fact)?,
            Fact::Pair { stage, consumer, provider, fact } => {
                self.pair_fact(*stage, consumer, provider, *fact)?
            }
        })
    }

    fn found_in(&self, file: &str, found: Option<Match>) -> Reading {
        let place = |found: &Match| {
            Evidence::new("checkout", format!("{file}:{}", found.line))
                .at(&self.checkout.root.join(file), Some(found.line))
        };
        Reading::new(found.is_some()).because(found.iter().map(place))
    }

    fn plain_fact(&self, fact: Plain) -> Known<Reading> {
        let project = self.profile.content.project.as_ref();
        Ok(match fact {
            Plain::Project => Reading::new(self.profile.title()),
            Plain::Release => {
                Reading::new(self.release.as_ref().map(|release| Value::Version(release.span.clone())))
            }
            Plain::ReleaseAssumed => {
                Reading::new(self.release.as_ref().is_some_and(|release| release.is_assumed()))
            }
            Plain::NewestRelease => Reading::new(project.and_then(|project| project.newest.clone())),
            Plain::OldestRelease => Reading::new(project.and_then(|project| project.oldest.clone())),
            Plain::Driver => Reading::new(self.driver_name.as_str()),
            Plain::BuildOs => Reading::new(self.machine.os()?.name()),
            Plain::BuildArch => Reading::new(self.machine.cpu()?.arch.name()),
            Plain::TargetOs => Reading::new(self.target_os()?.name()),
            Plain::TargetArch => Reading::new(self.target_arch()?.name()),
            Plain::TargetIsCross => Reading::new(self.is_cross()?).because([self.target_evidence()?]),
            Plain::TargetIsUniversal => {
                Reading::new(self.target_arches()?.len() > 1).because([self.target_evidence()?])
            }
            Plain::TargetStrays => self.strays_into_rosetta()?,
            Plain::RunForeign => self.foreign_run_cpus()?,
            Plain::PythonIsForeign => self.python_is_foreign()?,
            Plain::OptionsNative => self.native_options()?,
            Plain::CheckoutExists => Reading::new(self.checkout.exists()?),
            Plain::OptionsForcedOff => self.forced_off()?,
            Plain::OptionsNotInRelease => self.not_in_release(false)?,
            Plain::OptionsLost => self.not_in_release(true)?,
            Plain::IsRoot => Reading::new(self.machine.resources()?.is_root),
            Plain::Capability => {
                let gpus = self.run_gpus()?.into_iter().flat_map(|gpus| gpus.devices);
                let oldest = gpus
                    .filter_map(|gpu| Some((u64::from(gpu.capability()?), gpu)))
                    .min_by_key(|(number, _)| *number);
                let version =
                    oldest.as_ref().and_then(|(number, _)| Version::new(vec![number / 10, number % 10]));
                Reading::new(version).because(oldest.map(|(_, gpu)| Evidence::new(gpu.target, gpu.name)))
            }
            Plain::OptionsOfOtherProjects => self.of_other_projects(),
            Plain::CacheOverrides => self.overridden_by_cache()?,
            Plain::CacheConflicts => self.conflicts_with_cache()?,
            Plain::CacheKeeps => self.kept_by_cache()?,
            Plain::Submodules(SubmoduleState::Empty | SubmoduleState::Moved)
                if self.request.updates_submodules =>
            {
                Reading::new(Vec::<String>::new())
            }
            Plain::Submodules(state) => Reading::new(self.checkout.submodules(state)?),
            Plain::Jobs => self.job_count()?,
            Plain::SafeJobs => self.safe_job_count()?,
            Plain::Generator => {
                let Generator { name, why } = self.generator()?;
                Reading::new(name.as_str()).because([Evidence::new(name, why)])
            }
            Plain::OptionsUnread => self.unread_options()?,
            Plain::OptionsMisread => self.misread_options()?,
            Plain::CommandIgnored => Reading::new(self.request.ignored.clone()),
            Plain::CommandProgram => {
                Reading::new(self.request.program.as_ref().map(|(_, name)| name.as_str()))
            }
            Plain::CommandPackage => Reading::new(self.request.package.as_deref()),
            Plain::SettingsFault => self.settings_fault()?,
            Plain::Isolated { certainly } => Reading::new(self.is_isolated().unwrap_or(!certainly)),
            Plain::UnusedWaivers => Reading::new(crate::check::rules::unused_waivers(self)),
            Plain::FreeForBuild => self.free_for_build()?,
            Plain::FreeForTemporaries => self.free_for_temporaries()?,
            Plain::OpenFiles => self.open_file_limit()?,
            Plain::NvidiaDriver => {
                let drivers =
                    self.run_gpus()?.into_iter().filter_map(|gpus| Some((gpus.nvidia_driver?, gpus.machine)));
                let (version, machine) = drivers.min().unzip();
                let subject = machine
                    .flatten()
                    .map_or("NVIDIA driver".into(), |name| format!("NVIDIA driver of {name}"));
                Reading::new(version.clone())
                    .because(version.map(|version| Evidence::new(subject, version.to_string())))
            }
            Plain::LibrariesShadowed => self.shadowed()?,
        })
    }

    /// For a release in doubt, the span of the bounds that may apply.
    fn bound(&self, name: &str) -> Known<Reading> {
        let bound = &self.profile.content.bounds[name];
        let mut steps: Vec<_> = bound.since.iter().collect();
        steps.sort_by_key(|(release, _)| *release);
        if let Some(sdk) = bound.by {
            let version = self.selections(sdk)?.first().and_then(|selection| selection.versions.overall());
            let step =
                steps.iter().rfind(|(since, _)| version.as_ref().is_some_and(|version| version >= *since));
            return Ok(Reading::new(step.and_then(|(_, limit)| limit.0.clone())));
        }
        let mut possible: Vec<Option<&Version>> = vec![None];
        for (release, limit) in steps {
            match self.in_releases(&Range::since(release)) {
                Ok(true) => possible = vec![limit.0.as_ref()],
                Ok(false) => {}
                Err(_) => possible.push(limit.0.as_ref()),
            }
        }
        match (possible.iter().min().copied().flatten(), possible.iter().max().copied().flatten()) {
            (_, None) => Ok(Reading::new(Value::Absent)),
            (None, Some(_)) => Err(self.release_in_doubt()),
            (Some(earliest), Some(latest)) => {
                Ok(Reading::new(Value::Version(Span { earliest: earliest.clone(), latest: latest.clone() })))
            }
        }
    }
}
