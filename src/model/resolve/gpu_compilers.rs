//! The CUDA and HIP compilers, tried with the host compiler, standard and flags of the build.

use camino::Utf8PathBuf;
use itertools::Itertools;

use super::paths::{Hit, Scope};
use super::sdk_files::{Files, include_folder};
use super::{Build, Reading, Selection};
use crate::base::error::{Known, Unknown};
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::language::Language;
use crate::base::platform::Os;
use crate::base::version::Version;
use crate::knowledge::catalog;
use crate::knowledge::catalog::sdks;
use crate::knowledge::profile::condition::fact::{GpuCompilerFact, ListsFact};
use crate::knowledge::profile::{GpuSpec, Literal};
use crate::machine::Machine;
use crate::model::compiler::{Compiler, Culprit, Failure};
use crate::syntax::flag::Flag;

const HOST_VARIABLE: &str = "CMAKE_CUDA_HOST_COMPILER";
const HOST_ENVIRONMENT: &str = "CUDAHOSTCXX";

fn gpu_failure(machine: &Machine, compiler: &Compiler) -> Known<Option<Failure>> {
    let kernel = if compiler.language == Language::Cuda { "kernel.cu" } else { "kernel.hip" };
    compiler.compile_failure(machine, catalog::embedded(kernel), &[])
}

/// The nvcc that compiles, and the header of its search. Where the language is enabled, that search is the last.
fn compiling(selections: &[Selection]) -> Option<(&Hit, Option<&Hit>)> {
    selections
        .iter()
        .rev()
        .find_map(|selection| Some((selection.program.as_ref()?, selection.header.as_ref())))
}

impl Build<'_> {
    pub(super) fn gpu_spec(&self, language: Language) -> GpuSpec {
        self.profile.content.gpu.get(&language).cloned().unwrap_or_default()
    }

    pub(super) fn gpu_program(&self, language: Language) -> Known<Option<Utf8PathBuf>> {
        if language == Language::Hip {
            return Ok(self
                .first_hit(&self.gpu_spec(language).compiler, Scope::default())?
                .map(|hit| hit.path));
        }
        let selections = self.selections(sdks::named("cuda").map_err(Unknown)?)?;
        Ok(compiling(&selections).map(|(program, _)| program.path.clone()))
    }

    fn host_is_cc(&self) -> Known<bool> {
        self.holds_if_given(&self.gpu_spec(Language::Cuda).host_is_cc)
    }

    /// What is passed as `-ccbin`, and why. nvcc's own default is not `CXX`.
    fn host_compiler(&self) -> Known<Option<(String, String)>> {
        if self.studio_generates()? {
            return Ok(self.msvc()?.map(|msvc| (msvc.command[0].clone(), msvc.why)));
        }
        let named = [
            self.environment(HOST_ENVIRONMENT)?,
            self.requested(HOST_VARIABLE)?,
            self.requested("CUDA_HOST_COMPILER")?,
        ];
        if let Some(setting) = named.into_iter().flatten().find(|setting| !setting.value.is_empty()) {
            let path = self.which(&[&setting.value])?.map_or(setting.value, Into::into);
            return Ok(Some((path, format!("from {}", setting.origin))));
        }
        if !self.host_is_cc()? {
            return Ok(None);
        }
        Ok(self
            .compiler(Language::C)?
            .iter()
            .next()
            .map(|chosen| (chosen.path.clone(), "the C compiler".into())))
    }

    /// FindCUDA names the headers' folder, which an nvcc that is called through a link would miss.
    fn distant_headers(&self) -> Known<Option<Utf8PathBuf>> {
        let sdk = sdks::named("cuda").map_err(Unknown)?;
        let selections = self.selections(sdk)?;
        let Some((program, Some(header))) = compiling(&selections) else { return Ok(None) };
        let is_link = self.machine.real(&program.path)? != program.path;
        Ok(is_link.then(|| include_folder(sdk, &header.path).into()))
    }

    fn gpu_compiler(&self, language: Language) -> Known<Option<Compiler>> {
        let Some(program) = self.gpu_program(language)? else { return Ok(None) };
        let mut command = vec![program.into()];
        if language == Language::Cuda {
            command.extend(self.host_compiler()?.into_iter().flat_map(|(host, _)| ["-ccbin".into(), host]));
            command.extend(self.distant_headers()?.map(|folder| format!("-I{folder}")));
            // As CMake does, where nvcc has the flag.
            let files =
                Files { root: None, program: Some(command[0].as_str().into()), header: None, library: None };
            let release = self.versions(sdks::named("cuda").map_err(Unknown)?, files)?.declared;
            command.extend(
                (release >= Version::new(vec![10, 2])).then(|| "-forward-unknown-to-host-compiler".into()),
            );
        } else {
            command.extend(["-x", "hip"].map(Into::into));
        }
        let variable = if language == Language::Cuda { "CMAKE_CUDA_STANDARD" } else { "CMAKE_HIP_STANDARD" };
        let standard = match self.requested(variable)? {
            Some(standard) => Some(standard.value),
            None => match self.first_case(&self.gpu_spec(language).standard)? {
                Some((standard, _)) => Some(standard),
                None => Some(self.lists_fact(&ListsFact::Value(variable.into()))?.text())
                    .filter(|text| text.parse::<u8>().is_ok()),
            },
        };
        command.extend(standard.map(|standard| format!("-std=c++{standard}")));
        Ok(Some(Compiler {
            language,
            command,
            flags: self.flags(language)?,
            environment: self.compiler_environment()?,
        }))
    }

    /// The slowest trials of all, to be made beside the other rules.
    pub fn gpu_trials(&self) -> Option<impl FnOnce() + Send + '_> {
        let is_used = |language: &Language| self.holds_if_given(&self.gpu_spec(*language).when) == Ok(true);
        let compilers = Language::GPU
            .into_iter()
            .filter(is_used)
            .filter_map(|language| self.gpu_compiler(language).ok()?);
        let (compilers, machine) = (compilers.collect_vec(), self.machine);
        (!compilers.is_empty()).then_some(move || {
            std::thread::scope(|scope| {
                scope.spawn(|| machine.gpus());
                compilers.iter().for_each(|compiler| drop(gpu_failure(machine, compiler)));
            })
        })
    }

    /// The first MSVC that the toolkit's own header refuses as too new.
    fn msvc_limit(&self, nvcc: &Compiler) -> Known<Reading> {
        let words = nvcc.flags.iter().flat_map(|flag| flag.words.clone());
        let extra =
            ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"].map(|name| self.environment(name).ok().flatten());
        let mut words = words.chain(extra.into_iter().flatten().map(|setting| setting.value));
        // The C++ compiler says nothing of another that is named for nvcc.
        let is_named = !self.studio_generates()? && self.host_compiler()?.is_some() && !self.host_is_cc()?;
        if is_named
            || words.any(|word| word.contains("-allow-unsupported-compiler") || word.contains("-ccbin"))
        {
            return Ok(Reading::new(None::<Version>));
        }
        let headers = self.matching(&format!("{}/../../include/crt/host_config.h", nvcc.command[0]))?;
        for header in &headers {
            if let Some(found) = self
                .machine
                .matches(header, r"(?m)^#if _MSC_VER < \d+ \|\| _MSC_VER >= (\d\d)(\d\d)")?
                .first()
            {
                let evidence =
                    Evidence::new("limit", format!("{header}:{}", found.line)).at(header, Some(found.line));
                return Ok(Reading::new(Version::leading(&found.groups.join("."))).because([evidence]));
            }
        }
        Ok(Reading::new(None::<Version>))
    }

    pub(super) fn gpu_compiler_evidence(&self, language: Language) -> Known<Evidence> {
        let program = self.gpu_program(language)?.unwrap_or_default();
        Ok(Evidence::new(format!("{} compiler", language.title()), program.as_str()).at(&program, None))
    }

    fn host_evidence(&self) -> Known<Evidence> {
        let chosen = match (self.host_compiler()?, self.environment("NVCC_PREPEND_FLAGS")?) {
            (Some(chosen), _) => Some(chosen),
            (None, Some(flags)) if flags.value.contains("-ccbin") => {
                return Ok(Evidence::new(
                    "host compiler",
                    format!("from NVCC_PREPEND_FLAGS: {}", flags.value.trim()),
                ));
            }
            (None, _) => {
                let name = if self.machine.os()? == Os::Windows { "cl" } else { "gcc" };
                self.which(&[name])?.map(|path| (path.into(), "nvcc's default, whatever CXX says".into()))
            }
        };
        let Some((path, why)) = chosen else { return Ok(Evidence::new("host compiler", "nvcc's default")) };
        let identity = self.bare_compiler(Language::C, path.clone()).identity(self.machine);
        let release = identity.ok().and_then(|identity| identity.label()).map(|label| format!(" ({label})"));
        Ok(Evidence::new("host compiler", format!("{path}{}, {why}", release.unwrap_or_default())))
    }

    pub(super) fn gpu_compiler_fact(&self, language: Language, fact: &GpuCompilerFact) -> Known<Reading> {
        let Some(compiler) = self.gpu_compiler(language)? else { return Ok(Reading::new(None::<bool>)) };
        match fact {
            GpuCompilerFact::Found => return Ok(Reading::new(true)),
            GpuCompilerFact::MsvcLimit => return self.msvc_limit(&compiler),
            _ => {}
        }
        let Some(failure) = gpu_failure(self.machine, &compiler)? else {
            return Ok(Reading::new(matches!(fact, GpuCompilerFact::Works).then_some(true)));
        };
        let mut reading = match fact {
            GpuCompilerFact::Found | GpuCompilerFact::MsvcLimit | GpuCompilerFact::Works => {
                Reading::new(false)
            }
            GpuCompilerFact::Error => return Ok(Reading::new(failure.complaint.as_str())),
            GpuCompilerFact::Says(pattern) => {
                Reading::new(!crate::base::pattern::matches(&failure.complaint, pattern)?.is_empty())
            }
            GpuCompilerFact::RejectedFlags => {
                Reading::new(failure.flags().iter().map(Flag::to_string).collect_vec())
            }
        };
        reading.evidence.push(self.gpu_compiler_evidence(language)?);
        if let Culprit::Flags(flags) = &failure.culprit {
            return self.blame_flags(reading, language, flags);
        }
        Ok(reading.because((language == Language::Cuda).then(|| self.host_evidence()).transpose()?))
    }

    /// The first installed compilers with which nvcc works, the newest first.
    pub fn host_compiler_fixes(&self) -> Known<Vec<Fix>> {
        const ENOUGH: usize = 2;
        if self.machine.os()? == Os::Windows {
            return self.toolset_fixes();
        }
        let mut candidates = Vec::new();
        for hit in self.all_hits(&self.gpu_spec(Language::Cuda).hosts, Scope::default())? {
            let compiler = self.bare_compiler(Language::Cxx, hit.path.to_string());
            if let Ok(identity) = compiler.identity(self.machine) {
                candidates.push((identity.family, std::cmp::Reverse(identity.version), hit.path));
            }
        }
        candidates.sort_by(|left, right| (left.0, &left.1).cmp(&(right.0, &right.1)));
        candidates.dedup_by(|left, right| (left.0, &left.1) == (right.0, &right.1));

        let by_environment = self.driver.environment_only
            || self.host_is_cc()?
            || self.environment(HOST_ENVIRONMENT)?.is_some();
        let mut fixes = Vec::new();
        for (family, version, path) in candidates {
            let changes = vec![match by_environment {
                true => Change::Env { name: HOST_ENVIRONMENT.into(), value: path.into() },
                false => self.change(HOST_VARIABLE, &Literal::Text(path.into()))?,
            }];
            let works = self
                .with_request(self.request.with(&changes))
                .gpu_compiler_fact(Language::Cuda, &GpuCompilerFact::Works);
            if works.is_ok_and(|works| works.is_true()) {
                let text = format!("nvcc works with {} {}", family.name(), version.0.iter().join(""));
                fixes.push(Fix { text, changes, cost: Cost::Nothing });
            }
            if fixes.len() == ENOUGH {
                break;
            }
        }
        Ok(fixes)
    }
}
