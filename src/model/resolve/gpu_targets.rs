//! The GPU architectures that a build names, against its compiler and the GPUs.

use itertools::Itertools;
use rayon::prelude::*;
use regex::Regex;

use super::paths::Scope;
use super::{Build, Reading};
use crate::base::error::{Known, Unknown};
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::language::Language;
use crate::base::platform::{Gpu, Gpus};
use crate::base::setting::{Origin, Setting};
use crate::knowledge::profile::condition::fact::TargetFact;
use crate::knowledge::profile::{Literal, TargetList};

#[derive(Clone)]
struct Target {
    /// The item of the list that it comes from.
    item: String,
    gpu: Gpu,
    /// NVIDIA's `a` (that GPU alone) or `f` (its family).
    suffix: String,
    has_binary: bool,
    has_ptx: bool,
}

impl Target {
    fn of(gpu: Gpu) -> Self {
        Self { item: gpu.target.clone(), gpu, suffix: String::new(), has_binary: true, has_ptx: false }
    }

    fn binary_runs_on(&self, gpu: &Gpu) -> bool {
        self.has_binary && self.is_compatible(gpu, false)
    }

    fn ptx_runs_on(&self, gpu: &Gpu) -> bool {
        self.has_ptx && self.is_compatible(gpu, self.suffix.is_empty())
    }

    fn is_compatible(&self, gpu: &Gpu, across_majors: bool) -> bool {
        match (self.gpu.capability(), gpu.capability()) {
            (Some(built), Some(actual)) if self.suffix != "a" => {
                built <= actual && (across_majors || built / 10 == actual / 10)
            }
            // Which GPUs one of AMD's generic targets covers is not known here.
            _ => self.gpu.target == gpu.target || self.gpu.target.ends_with("generic"),
        }
    }

    /// Flags that stop the compiler as soon as it has read them.
    fn dry_run(&self) -> Vec<String> {
        match self.gpu.capability() {
            Some(number) => vec!["--dryrun".into(), format!("-arch=compute_{number}{}", self.suffix)],
            None => vec![
                "-x".into(),
                "hip".into(),
                "-nogpulib".into(),
                "-nogpuinc".into(),
                "-E".into(),
                format!("--offload-arch={}", self.gpu.target),
            ],
        }
    }
}

/// The list that counts, and what it says.
struct Targets {
    spec: TargetList,
    name: String,
    setting: Option<Setting>,
    /// The build asks this machine's GPUs.
    detects: bool,
    /// Empty when the project or the compiler chooses.
    targets: Vec<Target>,
    malformed: Vec<String>,
}

impl Targets {
    fn is_default(&self) -> bool {
        self.setting.as_ref().is_none_or(|setting| setting.origin == Origin::Default)
    }
}

fn of_vendor(gpus: Gpus, language: Language) -> Vec<Gpu> {
    gpus.devices
        .into_iter()
        .filter(|gpu| gpu.capability().is_some() == (language == Language::Cuda))
        .collect()
}

fn gpu_evidence(gpu: &Gpu) -> Evidence {
    Evidence::new(&gpu.target, &gpu.name)
}

impl Build<'_> {
    /// Where the result must run. Naming any machine there sets this one's GPUs aside.
    pub(super) fn run_gpus(&self) -> Known<Vec<Gpus>> {
        if self.request.run_on.is_empty() && self.request.run_on_gpus.is_empty() {
            return Ok(vec![self.machine.gpus()?]);
        }
        Ok(self.request.run_on_gpus.clone())
    }

    pub(super) fn has_gpu(&self, language: Language) -> Known<Reading> {
        let gpus = of_vendor(self.machine.gpus()?, language);
        Ok(Reading::new(!gpus.is_empty()).because(gpus.iter().map(gpu_evidence)))
    }

    fn targets(&self, language: Language) -> Known<Option<Targets>> {
        let mut lists = Vec::new();
        for spec in self.gpu_spec(language).targets {
            if spec.when.as_ref().map_or(Ok(true), |when| self.holds(when))? {
                let mut settings = Vec::new();
                for name in &spec.options {
                    settings
                        .extend(self.option(name)?.setting.clone().map(|setting| (name.clone(), setting)));
                }
                for name in &spec.env {
                    settings.extend(self.environment(name)?.map(|setting| (name.clone(), setting)));
                }
                lists
                    .push((settings.into_iter().find(|(_, setting)| !setting.value.trim().is_empty()), spec));
            }
        }
        let Some((given, spec)) = lists.into_iter().find_or_first(|(given, _)| given.is_some()) else {
            return Ok(None);
        };
        let (name, setting) = given.unzip();
        let name = name.or(spec.options.iter().chain(&spec.env).next().cloned()).unwrap_or_default();
        let value = setting.as_ref().map_or(String::new(), |setting| setting.value.trim().into());
        let mut list = Targets {
            detects: spec.detects.contains(&value),
            name,
            setting,
            spec,
            targets: Vec::new(),
            malformed: Vec::new(),
        };
        if list.detects {
            list.targets = of_vendor(self.machine.gpus()?, language).into_iter().map(Target::of).collect();
        } else if !list.spec.presets.contains(&value) {
            self.read_items(&value, &mut list)?;
        }
        Ok(Some(list))
    }

    /// `None` when the project or the compiler chooses.
    pub(super) fn target_count(&self, language: Language) -> Known<Option<usize>> {
        Ok(self.targets(language)?.map(|list| list.targets.len()).filter(|count| *count > 0))
    }

    fn read_items(&self, value: &str, list: &mut Targets) -> Known<()> {
        let pattern = list.spec.item.as_ref().map(|cases| self.first_case(cases.get_ref())).transpose()?;
        let pattern = pattern.flatten().map(|(pattern, _)| pattern).unwrap_or_default();
        let pattern = Regex::new(&format!("^(?:{pattern})$"))
            .map_err(|_| Unknown(format!("the pattern for {} is broken", list.name)))?;
        // Where a list can ask for binaries alone, PTX is the default.
        let ptx_by_default = pattern.capture_names().any(|name| name == Some("real"));
        for item in value.split(|c| list.spec.separators.contains(c)).filter(|item| !item.is_empty()) {
            let mut spelt = vec![item.to_owned()];
            for (name, alias) in &list.spec.names {
                if item.split('+').next() == name.split('+').next()
                    && item.starts_with(name)
                    && self.in_releases(&alias.releases)?
                {
                    spelt = alias.items.iter().map(|one| format!("{one}{}", &item[name.len()..])).collect();
                }
            }
            for captures in spelt.iter().map(|one| pattern.captures(one).filter(|_| one.is_ascii())) {
                let Some(captures) = captures else {
                    list.malformed.push(item.into());
                    break;
                };
                let group = |name| captures.name(name).map_or("", |group| group.as_str());
                let target = if group("gfx").is_empty() {
                    format!("sm_{}{}", group("major"), group("minor"))
                } else {
                    group("gfx").into()
                };
                list.targets.push(Target {
                    item: item.into(),
                    gpu: Gpu { name: item.into(), target },
                    suffix: group("suffix").into(),
                    has_binary: group("virtual").is_empty(),
                    has_ptx: !group("ptx").is_empty() || ptx_by_default && group("real").is_empty(),
                });
            }
        }
        Ok(())
    }

    pub(super) fn target_fact(&self, language: Language, fact: TargetFact) -> Known<Reading> {
        let Some(list) = self.targets(language)? else { return Ok(Reading::new(None::<bool>)) };
        let about = match &list.setting {
            Some(setting) => setting.evidence(&list.name),
            None => Evidence::new(&list.name, "not set"),
        };
        let items = list.targets.iter().map(|target| target.item.clone()).unique().collect_vec();
        let reading = match fact {
            TargetFact::Name => return Ok(Reading::new(list.name.as_str())),
            TargetFact::Detected => {
                let wanted =
                    self.request.run_on_gpus.iter().flat_map(|gpus| of_vendor(gpus.clone(), language));
                Reading::new(list.detects).fixed_by(self.listing(
                    language,
                    &list,
                    &[],
                    &wanted.collect_vec(),
                    "build for the GPUs of --run-on",
                )?)
            }
            TargetFact::Malformed => {
                // Most mistakes are the right numbers in another project's spelling.
                let numbers = list.malformed.iter().flat_map(|item| item.split([',', ' ']));
                let meant = numbers.map(|item| {
                    Gpu::named(item).or(Gpu::named(&format!(
                        "sm_{}",
                        item.trim_start_matches("compute_").replace('.', "")
                    )))
                });
                let meant = meant.collect::<Option<Vec<_>>>().unwrap_or_default();
                let fix = if meant.is_empty() {
                    None
                } else {
                    self.listing(language, &list, &items, &meant, "write it this way")?
                };
                Reading::new(list.malformed.clone()).fixed_by(fix)
            }
            TargetFact::WithoutKernels => return self.without_kernels(),
            TargetFact::Refused => self.refused_targets(language, &list, items)?,
            TargetFact::Uncovered | TargetFact::OnlyByPtx => {
                let has_binary = |gpu: &Gpu| list.targets.iter().any(|target| target.binary_runs_on(gpu));
                let without_binary = self.left_out(language, |gpu| Ok(has_binary(gpu)))?.into_iter();
                let by_ptx = |gpu: &Gpu| list.targets.iter().any(|target| target.ptx_runs_on(gpu));
                let is_known = !list.targets.is_empty() && list.malformed.is_empty();
                let left =
                    without_binary.filter(|gpu| is_known && by_ptx(gpu) == (fact == TargetFact::OnlyByPtx));
                let left = left.collect_vec();
                let kept = if list.detects { &[][..] } else { &items };
                Reading::new(left.iter().map(|gpu| gpu.target.clone()).unique().collect_vec())
                    .because(left.iter().map(gpu_evidence))
                    .fixed_by(self.listing(language, &list, kept, &left, "build for it too")?)
            }
        };
        Ok(Reading { evidence: [vec![about], reading.evidence].concat(), ..reading })
    }

    /// The GPUs that are not `served`. AMD's processors have a small one of their own, which may go without.
    fn left_out(&self, language: Language, served: impl Fn(&Gpu) -> Known<bool>) -> Known<Vec<Gpu>> {
        let pretence = self.environment("HSA_OVERRIDE_GFX_VERSION")?.and_then(|setting| {
            let (major, minor, step) = setting.value.split('.').map(str::parse::<u32>).collect_tuple()?;
            Some(format!("gfx{}{:x}{:x}", major.ok()?, minor.ok()?, step.ok()?))
        });
        let mut left = Vec::new();
        for machine in self.run_gpus()? {
            let mut gpus = of_vendor(machine, language);
            for (gpu, target) in
                gpus.iter_mut().zip(pretence.iter().filter(|_| language == Language::Hip).cycle())
            {
                *gpu = Gpu {
                    name: format!("{}, by HSA_OVERRIDE_GFX_VERSION", gpu.name),
                    target: target.clone(),
                };
            }
            let are_served: Vec<bool> = gpus.iter().map(&served).try_collect()?;
            if language == Language::Cuda || !are_served.contains(&true) {
                left.extend(
                    gpus.into_iter().zip(are_served).filter(|(_, is_served)| !is_served).map(|(gpu, _)| gpu),
                );
            }
        }
        Ok(left)
    }

    /// AMD's GPUs for which the folder in the place `rocblas-kernels` has no file.
    fn without_kernels(&self) -> Known<Reading> {
        let templates = self.profile.content.places.get("rocblas-kernels").map_or(&[][..], Vec::as_slice);
        let Some(folder) = self.first_hit(templates, Scope::default())? else {
            return Ok(Reading::new(None::<bool>));
        };
        let left = self.left_out(Language::Hip, |gpu| {
            Ok(!self.machine.names(&folder.path, &format!("*{}*", gpu.target))?.is_empty())
        })?;
        Ok(Reading::new(left.iter().map(|gpu| gpu.target.clone()).unique().collect_vec())
            .because(left.iter().map(gpu_evidence))
            .because([Evidence::new("kernels", folder.path.as_str()).at(&folder.path, None)]))
    }

    fn refused_targets(&self, language: Language, list: &Targets, items: Vec<String>) -> Known<Reading> {
        let Some(program) = self.gpu_program(language)?.filter(|_| !list.targets.is_empty()) else {
            return Ok(Reading::new(None::<bool>));
        };
        let (compiler, machine) = (self.bare_compiler(language, program), self.machine);
        let failures: Vec<_> = list
            .targets
            .par_iter()
            .map(|target| compiler.compile_failure(machine, "", &target.dry_run()))
            .collect::<Known<_>>()?;
        // A compiler that fails for another reason is that trial's finding.
        let names_it =
            |target: &Target, complaint: &str| complaint.contains(target.gpu.target.trim_start_matches("sm"));
        let refused = list
            .targets
            .iter()
            .zip(failures)
            .filter_map(|(target, failure)| Some((target, failure?.complaint)));
        let (refused, complaints): (Vec<String>, Vec<String>) = refused
            .filter(|(target, complaint)| names_it(target, complaint))
            .map(|(target, complaint)| (target.item.clone(), complaint))
            .unzip();
        let kept = items.into_iter().filter(|item| !refused.contains(item) && !list.detects).collect_vec();
        let fix = self
            .listing(language, list, &kept, &[], "leave it out")?
            .map(|fix| Fix { cost: if list.is_default() { Cost::Default } else { Cost::Request }, ..fix });
        Ok(Reading::new(refused.into_iter().unique().collect_vec())
            .because([self.gpu_compiler_evidence(language)?])
            .because(complaints.into_iter().take(1).map(|complaint| Evidence::new("it says", complaint)))
            .fixed_by(fix))
    }

    /// The list, if the build compiles this language and the user has left the choice open.
    fn open_targets(&self, language: Language) -> Known<Option<Targets>> {
        if !self.holds_if_given(&self.gpu_spec(language).when)? {
            return Ok(None);
        }
        Ok(self.targets(language)?.filter(Targets::is_default))
    }

    pub fn best_targets(&self, language: Language, is_packaging: bool) -> Known<Option<Fix>> {
        let Some(list) = self.open_targets(language)? else { return Ok(None) };
        let machines = if is_packaging { self.request.run_on_gpus.clone() } else { self.run_gpus()? };
        let gpus = machines.into_iter().flat_map(|gpus| of_vendor(gpus, language));
        let gpus = gpus.sorted_by_key(|gpu| (gpu.capability(), gpu.target.clone())).collect_vec();
        let whose =
            if self.request.run_on_gpus.is_empty() { "this machine's GPUs" } else { "the GPUs of --run-on" };
        self.listing(language, &list, &[], &gpus, &format!("build for {whose} alone"))
    }

    /// Lists of architectures that neither the user nor a known GPU fills.
    pub fn unfilled_targets(&self) -> Vec<String> {
        Language::GPU
            .into_iter()
            .filter_map(|language| Some(self.open_targets(language).ok()??.name))
            .collect()
    }

    /// Sets the list to `items` and `gpus`, in its own spelling.
    fn listing(
        &self,
        language: Language,
        list: &Targets,
        items: &[String],
        gpus: &[Gpu],
        text: &str,
    ) -> Known<Option<Fix>> {
        // An option that only says "detect" has no items; another one takes them.
        let other = self
            .gpu_spec(language)
            .targets
            .into_iter()
            .find(|spec| list.spec.item.is_none() && spec.item.is_some());
        let name = other.as_ref().and_then(|spec| spec.options.first()).unwrap_or(&list.name).clone();
        let spec = other.as_ref().unwrap_or(&list.spec);
        let spelt = |gpu: &Gpu| {
            gpu.capability()
                .map_or(gpu.target.clone(), |number| format!("{}{}{}", number / 10, spec.point, number % 10))
        };
        let value = items.iter().cloned().chain(gpus.iter().map(spelt)).unique().join(";");
        if value.is_empty() {
            return Ok(None);
        }
        let is_exported = list.setting.as_ref().is_some_and(
            |setting| matches!(&setting.origin, Origin::Environment { name: own, .. } if *own == name),
        );
        let change = match is_exported || !spec.options.contains(&name) {
            true => Change::Env { name, value },
            false => self.change(&name, &Literal::Text(value))?,
        };
        let with = other.iter().flat_map(|spec| &spec.with).map(|(name, value)| self.change(name, value));
        Ok(Some(Fix {
            text: text.into(),
            changes: with.chain([Ok(change)]).try_collect()?,
            cost: Cost::Nothing,
        }))
    }
}
