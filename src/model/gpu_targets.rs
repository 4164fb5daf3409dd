//! The GPU architectures that a build compiles for.

use std::rc::Rc;

use itertools::Itertools;

use super::{
    Architectures, Context, Environment, GpuCompilers, GpuTarget, Options, RunGpus, Sdks, Settings, of_vendor,
};
use crate::base::{Change, Evidence, Fix, Gpu, Known, Language, Origin, Unknown};
use crate::knowledge::catalog::sdks;
use crate::knowledge::profile::{Literal, TargetList};
use crate::machine::{or_unrecorded, question};
use crate::syntax::flag::NVCC_ARCHITECTURE_FLAGS;

/// The code that will be in the result.
pub struct GpuCode {
    pub targets: Vec<GpuTarget>,
    /// Where it is known from, if not from the list alone.
    pub evidence: Option<Evidence>,
}

pub struct GpuTargets {
    pub(super) cx: Rc<Context>,
    pub(super) environment: Rc<Environment>,
    pub(super) settings: Rc<Settings>,
    pub(super) options: Rc<Options>,
    pub(super) sdks: Rc<Sdks>,
    pub(super) gpu_compilers: Rc<GpuCompilers>,
    pub(super) run_gpus: Rc<RunGpus>,
}

impl GpuTargets {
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
        let mut list = Architectures::new(&self.cx, language, spec.clone(), given)?;
        if spec.detects.iter().any(|value| value == list.value()) {
            let gpus = self.run_gpus.detected(language)?;
            if let Some(doubt) = gpus.doubts.get(&language) {
                return Err(Unknown(doubt.clone()));
            }
            list.detect(&self.cx, of_vendor(gpus, language))?;
        } else if !list.is_preset() {
            list.read_items(&self.cx)?;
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
        let given = self.settings.requested(&copy.what)?.map(|setting| (copy.what.clone(), setting));
        let spec = TargetList { options: vec![copy.what.clone()], env: Vec::new(), ..spec.clone() };
        let mut list = Architectures::new(&self.cx, language, spec, given)?;
        list.read_items(&self.cx)?;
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

    /// `None` if that is not known.
    pub fn code(&self, list: &Architectures) -> Known<Option<GpuCode>> {
        let real = self.cx.observed.as_ref().and_then(|observed| observed.gpu_code.get(&list.language));
        let mut code = match real {
            Some((targets, evidence)) => {
                GpuCode { targets: targets.clone(), evidence: Some(evidence.clone()) }
            }
            None if !list.malformed.is_empty() || self.has_others(list)? => return Ok(None),
            None => {
                let asked = self.chosen_by_nvcc(list)?;
                let names = asked.iter().map(|target| &target.item).unique().join(", ");
                let evidence =
                    (!asked.is_empty()).then(|| Evidence::new(names, "is what nvcc says that it builds for"));
                let targets = [list.targets.clone(), asked].concat();
                GpuCode { targets: if targets.is_empty() { list.at_most() } else { targets }, evidence }
            }
        };
        if list.language == Language::Cuda && !code.targets.is_empty() {
            let version =
                self.sdks.selections(sdks::known("cuda"))?.first().and_then(|main| main.versions.overall());
            let may_suit = version.is_none_or(|version| version.major() > 12);
            code.targets.iter_mut().for_each(|target| target.may_suit_tegra = may_suit);
        }
        Ok(Some(code).filter(|code| !code.targets.is_empty()))
    }

    /// Whether a project with no profile adds architectures beside those of CMake's own list.
    fn has_others(&self, list: &Architectures) -> Known<bool> {
        let is_cmakes = list.spec.options.iter().any(|name| name == "CMAKE_CUDA_ARCHITECTURES");
        Ok(is_cmakes
            && self.cx.profile.project.is_none()
            && self.options.cmakelists.outline()?.adds_architectures)
    }

    /// What nvcc builds for a value such as `all-major`, for the user's own flags, or by default.
    fn chosen_by_nvcc(&self, list: &Architectures) -> Known<Vec<GpuTarget>> {
        if list.language != Language::Cuda {
            return Ok(Vec::new());
        }
        let Some(nvcc) = self.gpu_compilers.compiler(Language::Cuda)? else { return Ok(Vec::new()) };
        let flags = nvcc.flags.iter().flat_map(|flag| flag.words.clone()).collect_vec();
        let mut words = flags.clone();
        for name in ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"] {
            let setting = or_unrecorded(self.environment.get(name), None)?;
            words.extend(setting.iter().flat_map(|setting| setting.value.split(' ')).map(String::from));
        }
        let has_own = words.iter().any(|word| {
            NVCC_ARCHITECTURE_FLAGS
                .iter()
                .any(|flag| word.trim_start_matches('-').starts_with(flag.trim_matches(['-', '='])))
        });
        let for_value = list.spec.flags.get(list.value());
        let is_asked = match list.targets.is_empty() {
            false => has_own,
            true => {
                for_value.is_some() || list.is_preset() && self.cx.holds_or(&list.spec.left_to_nvcc, false)?
            }
        };
        if !is_asked {
            return Ok(Vec::new());
        }
        let command = nvcc.command.into_iter().chain(flags).chain(for_value.cloned()).collect();
        let images = self.cx.machine.ask(question::GpuImages { command, environment: nvcc.environment });
        Ok(or_unrecorded(images, None)?.into_iter().flatten().map(GpuTarget::of_image).collect())
    }

    /// The list, if the build compiles this language and the user has left the choice open.
    pub fn open_list(&self, language: Language) -> Known<Option<Architectures>> {
        if !self.cx.holds_or(&self.cx.profile.gpu_spec(language).when, false)? {
            return Ok(None);
        }
        Ok(self.list(language)?.filter(|list| list.is_default() && !list.name.is_empty()))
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
        let items = gpus.iter().filter_map(|gpu| list.item_for(gpu, spec));
        let value = kept.iter().cloned().chain(items).unique().join(";");
        if value.is_empty() || name.is_empty() {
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
