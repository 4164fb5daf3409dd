//! What the build is for, and whether this machine can run that.

use itertools::Itertools;

use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::Evidence;
use crate::base::language::Language;
use crate::base::platform::{Arch, Cpu, Os};
use crate::base::setting::Setting;
use crate::knowledge::profile::condition::fact::Tool;
use crate::machine::Identity;

const APPLE_LIST: &str = "CMAKE_OSX_ARCHITECTURES";
const APPLE_PROCESSOR: &str = "CMAKE_APPLE_SILICON_PROCESSOR";

/// What CMake passes as `-arch`.
#[derive(Default)]
pub(super) struct AppleArchitectures {
    pub names: Vec<String>,
    /// Otherwise they follow from how a tool happens to run.
    is_asked: bool,
    evidence: Option<Evidence>,
}

impl Build<'_> {
    fn target(&self) -> Known<Option<Identity>> {
        self.usable_compilers()?.last().map(|compiler| compiler.identity(self.machine)).transpose()
    }

    pub fn target_os(&self) -> Known<Os> {
        match self.requested("CMAKE_SYSTEM_NAME")? {
            Some(name) => Ok(Os::named(&name.value)),
            // A compiler that cannot be asked must not put every rule in doubt.
            None => self.target().ok().flatten().map_or_else(|| self.machine.os(), |target| Ok(target.os)),
        }
    }

    /// Of a universal build, the first.
    pub fn target_arch(&self) -> Known<Arch> {
        self.target().ok().flatten().map_or_else(|| Ok(self.machine.cpu()?.arch), |target| Ok(target.arch))
    }

    pub fn target_arches(&self) -> Known<Vec<Arch>> {
        let listed = self.apple_architectures()?.names.into_iter().map(|name| Arch::named(&name));
        Ok([self.target_arch()?].into_iter().chain(listed).dedup().collect())
    }

    pub(super) fn target_evidence(&self) -> Known<Evidence> {
        if let Some(evidence) = self.apple_architectures()?.evidence {
            return Ok(evidence);
        }
        let language = self.usable_compilers()?.last().map_or(Language::Cxx, |compiler| compiler.language);
        let compiler = self.compiler_evidence(language)?;
        Ok(Evidence {
            text: format!("{}, builds for {}", compiler.text, self.target_arch()?.name()),
            ..compiler
        })
    }

    /// CMake takes any build that names its system for another machine's.
    pub fn is_cross(&self) -> Known<bool> {
        let own = self.machine.cpu()?.arch;
        Ok(self.requested("CMAKE_SYSTEM_NAME")?.is_some()
            || self.target_os()? != self.machine.os()?
            || !self.target_arches()?.into_iter().any(|target| own.runs(target)))
    }

    /// Where the result must run: nowhere known, when cross-compiling.
    pub fn run_cpus(&self) -> Known<Vec<(Cpu, &'static str)>> {
        if !self.request.run_on.is_empty() {
            return Ok(self.request.run_on.iter().map(|cpu| (cpu.clone(), "run on")).collect());
        }
        Ok(Vec::from_iter((!self.is_cross()?).then_some((self.machine.cpu()?, "this CPU"))))
    }

    /// The CPUs of `--run-on` that are of none of the target's architectures.
    pub(super) fn foreign_run_cpus(&self) -> Known<Reading> {
        let mut foreign = Vec::new();
        for cpu in &self.request.run_on {
            let runs = |target| cpu.arch.runs(target) || target == Arch::Other && !cpu.arch.is_x86();
            foreign.extend((!self.target_arches()?.into_iter().any(runs)).then_some(cpu));
        }
        Ok(Reading::new(foreign.iter().map(|cpu| cpu.name.clone()).collect_vec())
            .because(
                foreign
                    .iter()
                    .map(|cpu| Evidence::new("run on", format!("{} is {}", cpu.name, cpu.arch.name()))),
            )
            .because((!foreign.is_empty()).then(|| self.target_evidence()).transpose()?))
    }

    /// Source: CMake, Modules/Platform/Darwin-Initialize.cmake; scikit-build-core, builder/builder.py.
    pub(super) fn apple_architectures(&self) -> Known<AppleArchitectures> {
        let system = self.requested("CMAKE_SYSTEM_NAME")?.map(|name| Os::named(&name.value));
        if system.unwrap_or(self.machine.os()?) != Os::Macos {
            return Ok(AppleArchitectures::default());
        }
        let asked = |name: &str, setting: Option<Setting>| {
            let setting = setting?;
            let words = setting.value.split([';', ' ']).filter(|word| !matches!(*word, "" | "-arch"));
            let names = words.map(String::from).collect_vec();
            let evidence = Some(setting.evidence(name));
            (!names.is_empty()).then_some(AppleArchitectures { names, is_asked: true, evidence })
        };
        let reads_flags = self.driver.python && (!self.driver.arguments.is_empty() || !self.uses_cmake());
        let chosen = asked(APPLE_LIST, self.requested_or(APPLE_LIST, APPLE_LIST)?)
            .or(asked("ARCHFLAGS", self.environment("ARCHFLAGS")?.filter(|_| reads_flags)))
            .or(asked(APPLE_PROCESSOR, self.requested_or(APPLE_PROCESSOR, APPLE_PROCESSOR)?));
        if chosen.is_some() || system.is_some() {
            return Ok(chosen.unwrap_or_default());
        }
        let Some((arch, evidence)) = self.inherited_arch()? else { return Ok(AppleArchitectures::default()) };
        let names = vec![if arch == Arch::Aarch64 { "arm64" } else { arch.name() }.into()];
        Ok(AppleArchitectures { names, is_asked: false, evidence: Some(evidence) })
    }

    /// On Apple silicon a program runs as its parent does, unless it has only one architecture.
    fn inherited_arch(&self) -> Known<Option<(Arch, Evidence)>> {
        let cpu = self.machine.cpu()?;
        if cpu.arch != Arch::Aarch64 {
            return Ok(None);
        }
        if let Some(cmake) = self.tool(Tool::Cmake)?.filter(|_| self.uses_cmake())
            && let [only] = self.machine.architectures(&cmake.path)?[..]
        {
            return Ok(Some((
                only,
                Evidence::new("cmake", format!("{} is for {} alone", cmake.path, only.name())),
            )));
        }
        if self.driver.python
            && let Some(arch) = self.python_arch()?
        {
            return Ok(Some((arch, self.python_runs_as(arch)?)));
        }
        Ok(cpu.translates.then(|| {
            (Arch::X86_64, Evidence::new("buildprobe", "runs under Rosetta, as this shell most likely does"))
        }))
    }

    fn python_runs_as(&self, arch: Arch) -> Known<Evidence> {
        let python = self.tool_evidence(Tool::Python)?;
        Ok(Evidence { text: format!("{}, runs as {}", python.text, arch.name()), ..python })
    }

    /// What CMake passes as `-isysroot`. Before release 4 it names the default too, which Apple's own
    /// compiler finds unaided. Source: CMake's manual of CMAKE_OSX_SYSROOT.
    pub(super) fn apple_sdk(&self, compiler: &str) -> Known<Option<String>> {
        if let Some(named) = self.requested("CMAKE_OSX_SYSROOT")? {
            return Ok(Some(named.value).filter(|sdk| sdk.starts_with('/')));
        }
        let is_named = self.machine.os()? == Os::Macos
            && !compiler.starts_with("/usr/bin/")
            && self.environment("SDKROOT")?.is_none()
            && self.version_of(Tool::Cmake)?.is_some_and(|cmake| cmake.major() < 4);
        Ok(if is_named {
            self.place("apple-sdks")?.into_iter().next().map(|hit| hit.path.into())
        } else {
            None
        })
    }

    /// For x86-64 on Apple silicon, though nobody asked for that.
    pub(super) fn strays_into_rosetta(&self) -> Known<Reading> {
        let strays = self.machine.os()? == Os::Macos
            && self.machine.cpu()?.arch == Arch::Aarch64
            && !self.apple_architectures()?.is_asked
            && self.target_os()? == Os::Macos
            && self.target_arch()? == Arch::X86_64;
        Ok(Reading::new(strays).because(strays.then(|| self.target_evidence()).transpose()?))
    }

    /// Whether the build's Python is of an architecture that the result will lack.
    pub(super) fn python_is_foreign(&self) -> Known<Reading> {
        let is_deliberate =
            self.requested("CMAKE_SYSTEM_NAME")?.or(self.requested("CMAKE_GENERATOR_PLATFORM")?).is_some()
                || self.apple_architectures()?.is_asked;
        if is_deliberate
            || !self.driver.python && !self.holds_if_given(&self.profile.content.python_module)?
        {
            return Ok(Reading::new(false));
        }
        let targets = self.target_arches()?;
        let Some(arch) = self.python_arch()?.filter(|arch| !targets.contains(arch)) else {
            return Ok(Reading::new(false));
        };
        let python = self.python_runs_as(arch)?;
        Ok(Reading::new(true).because([python, self.target_evidence()?]))
    }
}
