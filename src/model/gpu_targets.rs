//! The GPU architectures that a build compiles for, and the GPUs that must run them.

use std::rc::Rc;

use itertools::Itertools;
use regex::Regex;

use super::{Context, Environment, Options, Settings};
use crate::base::{Change, Fix, Gpu, Gpus, Known, Language, Origin, Setting, Unknown};
use crate::knowledge::profile::{Literal, TargetList};

/// One architecture in a list.
#[derive(Clone)]
pub struct GpuTarget {
    /// The item of the list that it comes from.
    pub item: String,
    pub gpu: Gpu,
    /// NVIDIA's `a` (that GPU alone) or `f` (its family).
    suffix: String,
    has_binary: bool,
    has_ptx: bool,
}

impl GpuTarget {
    fn of(gpu: Gpu) -> Self {
        Self { item: gpu.target.clone(), gpu, suffix: String::new(), has_binary: true, has_ptx: false }
    }

    /// One image that a real command puts into the binary.
    pub fn built(gpu: Gpu, suffix: &str, is_ptx: bool) -> Self {
        let item = format!("{}{suffix}{}", gpu.target, if is_ptx { " PTX" } else { "" });
        Self { item, gpu, suffix: suffix.into(), has_binary: !is_ptx, has_ptx: is_ptx }
    }

    pub fn binary_runs_on(&self, gpu: &Gpu) -> bool {
        self.has_binary && self.is_compatible(gpu, false)
    }

    pub fn ptx_runs_on(&self, gpu: &Gpu) -> bool {
        self.has_ptx && self.is_compatible(gpu, self.suffix.is_empty())
    }

    pub fn runs_on(&self, gpu: &Gpu) -> bool {
        self.binary_runs_on(gpu) || self.ptx_runs_on(gpu)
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
    pub fn dry_run(&self) -> Vec<String> {
        match self.gpu.capability() {
            Some(number) => vec!["--dryrun".into(), format!("-arch=compute_{number}{}", self.suffix)],
            None => {
                let flags = ["-x", "hip", "-nogpulib", "-nogpuinc", "-E"].map(String::from);
                [&flags[..], &[format!("--offload-arch={}", self.gpu.target)]].concat()
            }
        }
    }
}

/// The list of architectures that the build reads, and what it says.
pub struct Architectures {
    language: Language,
    spec: TargetList,
    pub name: String,
    pub setting: Option<Setting>,
    /// The build detects this machine's GPUs, as with `native`.
    pub detects: bool,
    /// Empty when the project or the compiler chooses.
    pub targets: Vec<GpuTarget>,
    pub malformed: Vec<String>,
}

impl Architectures {
    pub fn items(&self) -> Vec<String> {
        self.targets.iter().map(|target| target.item.clone()).unique().collect()
    }

    pub fn is_default(&self) -> bool {
        self.setting.as_ref().is_none_or(|setting| setting.origin == Origin::Default)
    }
}

pub fn of_vendor(gpus: Gpus, language: Language) -> Vec<Gpu> {
    let is_nvidia = language == Language::Cuda;
    gpus.devices.into_iter().filter(|gpu| gpu.capability().is_some() == is_nvidia).collect()
}

pub struct GpuTargets {
    pub(super) cx: Rc<Context>,
    pub(super) environment: Rc<Environment>,
    pub(super) settings: Rc<Settings>,
    pub(super) options: Rc<Options>,
}

impl GpuTargets {
    /// The GPUs of each machine where the result must run. Any `--run-on` replaces this machine's.
    pub fn run_gpus(&self) -> Known<Vec<Gpus>> {
        if self.cx.request.run_on.cpus.is_empty() && self.cx.request.run_on.gpus.is_empty() {
            return Ok(vec![self.cx.machine.gpus()?]);
        }
        Ok(self.cx.request.run_on.gpus.clone())
    }

    pub fn list(&self, language: Language) -> Known<Option<Architectures>> {
        let mut lists = Vec::new();
        for spec in &self.cx.profile.gpu_spec(language).targets {
            if self.cx.holds_or(&spec.when, true)? {
                if let Some(list) = self.projects_own(language, spec)? {
                    return Ok(Some(list));
                }
                let mut settings = Vec::new();
                for name in &spec.options {
                    settings.extend(
                        self.options.get(name)?.setting.clone().map(|setting| (name.clone(), setting)),
                    );
                }
                for name in &spec.env {
                    settings.extend(self.environment.get(name)?.map(|setting| (name.clone(), setting)));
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
        let (detects, spec) = (spec.detects.contains(&value), spec.clone());
        let (targets, malformed) = (Vec::new(), Vec::new());
        let mut list = Architectures { language, spec, name, setting, detects, targets, malformed };
        if list.detects {
            list.targets =
                of_vendor(self.cx.machine.gpus()?, language).into_iter().map(GpuTarget::of).collect();
        } else if !list.spec.presets.contains(&value) {
            self.read_items(&value, &mut list)?;
        }
        Ok(Some(list))
    }

    /// The list in an option of the project's own, if the project sets CMake's variable from that.
    fn projects_own(&self, language: Language, spec: &TargetList) -> Known<Option<Architectures>> {
        let Some(variable) = spec.options.first().filter(|_| self.cx.profile.conventions.is_some()) else {
            return Ok(None);
        };
        let outline = self.options.cmakelists.outline()?;
        let Some(copy) = outline.copied_from.get(variable.trim_start_matches("CMAKE_")) else {
            return Ok(None);
        };
        if !copy.is_certain && self.settings.requested(variable)?.is_some() {
            return Ok(None);
        }
        let (name, setting) = (copy.what.clone(), self.settings.requested(&copy.what)?);
        let spec = TargetList { options: vec![name.clone()], env: Vec::new(), ..spec.clone() };
        let mut list = Architectures {
            language,
            spec,
            name,
            setting,
            detects: false,
            targets: Vec::new(),
            malformed: Vec::new(),
        };
        self.read_items(&list.setting.clone().map(|setting| setting.value).unwrap_or_default(), &mut list)?;
        // The project may have a spelling of its own.
        if !std::mem::take(&mut list.malformed).is_empty() {
            list.targets.clear();
        }
        Ok(Some(list))
    }

    /// `None` when the project or the compiler chooses.
    pub fn count(&self, language: Language) -> Known<Option<usize>> {
        Ok(self.list(language)?.map(|list| list.targets.len()).filter(|count| *count > 0))
    }

    fn read_items(&self, value: &str, list: &mut Architectures) -> Known<()> {
        let pattern = list.spec.item.as_ref().map(|cases| self.cx.first_case(cases.get_ref())).transpose()?;
        let pattern = pattern.flatten().map(|(pattern, _)| pattern).unwrap_or_default();
        let pattern = Regex::new(&format!("^(?:{pattern})$"))
            .map_err(|_| Unknown(format!("the pattern for {} is broken", list.name)))?;
        // A spelling that has a suffix for binaries alone (`-real`) includes PTX without it.
        let ptx_by_default = pattern.capture_names().any(|name| name == Some("real"));
        for item in value.split(|c| list.spec.separators.contains(c)).filter(|item| !item.is_empty()) {
            let mut spelt = vec![item.to_owned()];
            for (name, alias) in &list.spec.names {
                let is_named = item.split('+').next() == name.split('+').next() && item.starts_with(name);
                if is_named && self.cx.in_releases(&alias.releases)? {
                    spelt = alias.items.iter().map(|one| format!("{one}{}", &item[name.len()..])).collect();
                }
            }
            for captures in spelt.iter().map(|one| pattern.captures(one).filter(|_| one.is_ascii())) {
                let Some(captures) = captures else {
                    list.malformed.push(item.into());
                    break;
                };
                let group = |name| captures.name(name).map_or("", |group| group.as_str());
                let amd = Some(group("gfx").to_owned()).filter(|name| !name.is_empty());
                let target = amd.unwrap_or_else(|| format!("sm_{}{}", group("major"), group("minor")));
                list.targets.push(GpuTarget {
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

    /// The `run.` GPUs that are not `served`. One served AMD GPU is enough, since the other may be a CPU's
    /// small integrated one.
    pub fn unserved(&self, language: Language, served: impl Fn(&Gpu) -> Known<bool>) -> Known<Vec<Gpu>> {
        let overridden = self.environment.get("HSA_OVERRIDE_GFX_VERSION")?.and_then(|setting| {
            let (major, minor, step) = setting.value.split('.').map(str::parse::<u32>).collect_tuple()?;
            Some(format!("gfx{}{:x}{:x}", major.ok()?, minor.ok()?, step.ok()?))
        });
        let overridden = overridden.filter(|_| language == Language::Hip);
        let mut left = Vec::new();
        for machine in self.run_gpus()? {
            let mut gpus = of_vendor(machine, language);
            for (gpu, target) in gpus.iter_mut().zip(overridden.iter().cycle()) {
                gpu.name += ", by HSA_OVERRIDE_GFX_VERSION";
                gpu.target = target.clone();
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

    /// The list, if the build compiles this language and the user has left the choice open.
    pub fn open_list(&self, language: Language) -> Known<Option<Architectures>> {
        if !self.cx.holds_or(&self.cx.profile.gpu_spec(language).when, false)? {
            return Ok(None);
        }
        Ok(self.list(language)?.filter(Architectures::is_default))
    }

    /// The lists of architectures that neither the user nor a known GPU fills.
    pub fn unfilled(&self) -> Vec<String> {
        let lists = Language::GPU.into_iter().filter_map(|language| self.open_list(language).ok()?);
        lists.map(|list| list.name).collect()
    }

    /// The fix that sets the list to `kept` and `gpus`, in the list's own spelling.
    pub fn listing(
        &self,
        list: &Architectures,
        kept: &[String],
        gpus: &[Gpu],
        why: &str,
    ) -> Known<Option<Fix>> {
        // A switch that only says "detect" cannot hold items, so another list takes them.
        let lists = &self.cx.profile.gpu_spec(list.language).targets;
        let other = lists.iter().find(|spec| list.spec.item.is_none() && spec.item.is_some());
        let name = other.and_then(|spec| spec.options.first()).unwrap_or(&list.name).clone();
        let spec = other.unwrap_or(&list.spec);
        let numbered = |number: u32| format!("{}{}{}", number / 10, spec.point, number % 10);
        let spelt = |gpu: &Gpu| gpu.capability().map_or(gpu.target.clone(), numbered);
        let value = kept.iter().cloned().chain(gpus.iter().map(spelt)).unique().join(";");
        if value.is_empty() {
            return Ok(None);
        }
        let is_exported = list.setting.as_ref().is_some_and(
            |setting| matches!(&setting.origin, Origin::Environment { name: own, .. } if *own == name),
        );
        let change = match is_exported || !spec.options.contains(&name) {
            true => Change::Env { name, value },
            false => self.settings.change(&name, &Literal::Text(value))?,
        };
        let with = other.iter().flat_map(|spec| &spec.with).map(|(name, to)| self.settings.change(name, to));
        Ok(Some(Fix::new(why.into(), with.chain([Ok(change)]).try_collect()?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::build;

    #[test]
    fn a_binary_runs_within_its_major_and_ptx_on_any_newer_gpu() {
        let build = build("-DWITH_CUDA=ON '-DCMAKE_CUDA_ARCHITECTURES=80-real;75-virtual;sm_90'", &[], &[]);
        let list = build.gpu_targets.list(Language::Cuda).unwrap().unwrap();
        let [binary, ptx] = &list.targets[..] else { panic!("{:?}", list.items()) };
        let gpus = ["sm_70", "sm_86", "sm_90"].map(|name| Gpu::named(name).unwrap());
        assert_eq!(gpus.each_ref().map(|gpu| binary.runs_on(gpu)), [false, true, false]);
        assert_eq!(gpus.each_ref().map(|gpu| ptx.ptx_runs_on(gpu)), [false, true, true]);
        assert_eq!(list.malformed, ["sm_90"]);
    }
}
