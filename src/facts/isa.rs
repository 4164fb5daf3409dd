//! `isa.`: the ISA extensions that a request needs, against the compilers and the CPUs.

use itertools::Itertools;
use rayon::prelude::*;

use super::Facts;
use super::target::cpu_evidence;
use crate::base::{Arch, Cost, Cpu, Evidence, Known, Result};
use crate::knowledge::catalog::isa::Extension;
use crate::knowledge::catalog::{cpus, isa};
use crate::knowledge::profile::OptionSpec;
use crate::model::{Build, Compiler, Culprit, EMPTY_PROGRAM, Reading};
use crate::syntax::flag::{Flag, Role};

pub fn declare(facts: &mut Facts) {
    facts! { facts, "isa";
        /// Extensions that options or flags use anywhere, and a `run.` CPU lacks.
        "missing_on_cpu": List = |build| missing_on_cpu(build)?.reading(build)?;
        /// Those that it lacks and that an option is only named for, where the project may choose them at run time.
        "maybe_missing_on_cpu": List = |build| maybe_missing_on_cpu(build)?.reading(build)?;
        /// Needed extensions whose probe the compiler refuses.
        "refused_by_compiler": List = |build| refused(build, |culprit| *culprit == Culprit::Compiler)?.reading(build)?;
        /// Those that its assembler refuses.
        "refused_by_assembler": List = |build| refused(build, |culprit| *culprit == Culprit::Assembler)?.reading(build)?;
        /// Those that fail only under the user's flags.
        "refused_by_flags": List = |build| refused(build, |culprit| matches!(culprit, Culprit::Flags(_)))?.reading(build)?;
        /// The `-march` of an `isa-of-value` option, if a compiler refuses it.
        "refused_names": List = |build| refused_cpu_names(build)?;
        /// On Arm, extensions that `-mcpu=native` enables and whose probes then fail.
        "refused_natively": List = |build| refused_natively(build)?.reading(build)?;
        /// Needed extensions of another architecture.
        "foreign": List = |build| foreign(build)?.reading(build)?;
        /// Extensions of another architecture that were asked for, and that the project ignores.
        "ignored": List = |build| ignored(build)?.reading(build)?;
    }
}

/// An extension that an option enables.
struct Need {
    extension: &'static Extension,
    option: String,
    /// Used without a run-time test, so the CPU must have it.
    is_baseline: bool,
}

/// The extensions at fault, gathered into one finding.
#[derive(Default)]
struct Faults {
    extensions: Vec<String>,
    options: Vec<String>,
    grounds: Vec<Reading>,
}

impl Faults {
    fn add(&mut self, build: &Build, need: &Need, grounds: Reading) -> Known<()> {
        self.extensions.push(need.extension.name.clone());
        self.options.push(need.option.clone());
        self.grounds
            .extend([Reading::new(true).because(build.options.get(&need.option)?.evidence.clone()), grounds]);
        Ok(())
    }

    fn in_catalog_order(&self) -> Vec<&'static str> {
        let names = isa::all().iter().map(|extension| extension.name.as_str());
        names.filter(|name| self.extensions.iter().any(|own| own == name)).collect()
    }

    pub fn reading(self, build: &Build) -> Known<Reading> {
        let reading = Reading::list(self.in_catalog_order());
        let reading = self.grounds.into_iter().fold(reading, Reading::supported_by);
        Ok(reading.fixed_by(build.options.switch_off(&self.options, "build without it")?))
    }
}

fn needs(build: &Build, with_native: bool) -> Known<Vec<Need>> {
    let mut needs = Vec::new();
    let has_extensions = |spec: &OptionSpec| spec.isa.len() + spec.dispatches.len() > 0;
    for (option, spec) in
        build.options.enabled(|spec| spec.native || spec.isa_of_value || has_extensions(spec))?
    {
        if !build.holds_or(&spec.isa_if, true)? {
            continue;
        }
        let mut baseline = spec.isa;
        if let Some(setting) = build.options.get(&option)?.setting.as_ref().filter(|_| spec.isa_of_value) {
            baseline.extend(enabled_by_march(&setting.value));
        }
        if spec.native && with_native && !build.target.is_cross()? {
            let cpu = build.machine.cpu()?;
            baseline.extend(isa::all().iter().filter(|extension| cpu.features.contains(&extension.name)));
        }
        let need = |extension, is_baseline| Need { extension, option: option.clone(), is_baseline };
        needs.extend(baseline.into_iter().map(|extension| need(extension, true)));
        needs.extend(spec.dispatches.into_iter().map(|extension| need(extension, false)));
    }
    Ok(needs)
}

/// What a name such as `armv8.2-a+dotprod+nosve` enables.
fn enabled_by_march(march: &str) -> Vec<&'static Extension> {
    let (base, modifiers) = march.split_once('+').unwrap_or((march, ""));
    let known = modifiers.split('+').filter(|name| isa::named(name).is_ok());
    let cpu = cpus::named(&[base].into_iter().chain(known).join("+"));
    let switched_off = modifiers.split('+').filter_map(|part| part.strip_prefix("no"));
    let is_off = |name: &str| switched_off.clone().any(|off| name.starts_with(off));
    let is_on = |name: &str| cpu.as_ref().is_ok_and(|cpu| cpu.features.contains(name)) && !is_off(name);
    isa::all().iter().filter(|extension| is_on(&extension.name)).collect()
}

fn foreign(build: &Build) -> Known<Faults> {
    let (mut faults, arches) = (Faults::default(), build.target.arches()?);
    let is_foreign = |need: &&Need| arches.iter().any(|arch| need.extension.is_foreign_to(*arch));
    // A compiler refuses another architecture's flag even for a single file.
    let is_used =
        |need: &&Need| need.is_baseline || build.cmakelists.passes_flag_of(need.extension) == Ok(true);
    for need in needs(build, false)?.iter().filter(is_foreign).filter(is_used) {
        faults.add(build, need, Reading::new(true).because([build.target.evidence()?]))?;
    }
    Ok(faults)
}

fn refused_cpu_names(build: &Build) -> Known<Reading> {
    for (option, spec) in build.options.enabled(|spec| spec.isa_of_value)? {
        if !build.holds_or(&spec.isa_if, true)? {
            continue;
        }
        let state = build.options.get(&option)?;
        let flags = Vec::from_iter(state.setting.iter().map(|setting| format!("-march={}", setting.value)));
        for compiler in build.toolchain.usable_compilers()? {
            if let Some(failure) = compiler.compile_failure(&build.machine, EMPTY_PROGRAM, &flags)? {
                let grounds = build.toolchain.blame(compiler.language, Some(failure))?.evidence;
                let fix = build.options.switch_off(&[option], "take the compiler's default")?;
                let evidence = [state.evidence.clone(), grounds].concat();
                return Ok(Reading::new(flags).because(evidence).fixed_by(fix));
            }
        }
    }
    Ok(Reading::new(Vec::<String>::new()))
}

fn ignored(build: &Build) -> Known<Faults> {
    let mut faults = Faults::default();
    for (option, spec) in build.options.enabled(|spec| spec.isa_if.is_some())? {
        if !build.options.get(&option)?.was_asked_for() || build.holds_or(&spec.isa_if, false)? {
            continue;
        }
        let arches = build.target.arches()?;
        for extension in
            spec.isa.iter().filter(|extension| arches.iter().any(|arch| extension.is_foreign_to(*arch)))
        {
            let need = Need { extension, option: option.clone(), is_baseline: true };
            faults.add(build, &need, Reading::new(true).because([build.target.evidence()?]))?;
        }
    }
    Ok(faults)
}

/// On Arm, GCC may define an extension's macro under `native` and then refuse its intrinsics.
fn refused_natively(build: &Build) -> Known<Faults> {
    let mut faults = Faults::default();
    let Some((option, _)) = build.options.enabled(|spec| spec.native)?.into_iter().next() else {
        return Ok(faults);
    };
    if build.machine.cpu()?.arch != Arch::Aarch64 || build.target.is_cross()? {
        return Ok(faults);
    }
    let Some(compiler) = build.toolchain.usable_compilers()?.pop() else { return Ok(faults) };
    let flag = Flag { words: vec!["-mcpu=native".into()], role: Role::Compile };
    let Ok(identity) = compiler.identity_with(&build.machine, std::slice::from_ref(&flag)) else {
        return Ok(faults);
    };
    for extension in isa::of(Arch::Aarch64).filter(|extension| identity.baseline.contains(&extension.name)) {
        if let Some(failure) = compiler.probe_failure_under(&build.machine, extension, &flag.words)? {
            let grounds = build
                .toolchain
                .blame(compiler.language, Some(failure).filter(|_| faults.extensions.is_empty()))?;
            faults.add(build, &Need { extension, option: option.clone(), is_baseline: true }, grounds)?;
        }
    }
    Ok(faults)
}

fn refused(build: &Build, is_to_blame: fn(&Culprit) -> bool) -> Known<Faults> {
    let mut faults = Faults::default();
    // `-march=native` uses only what the compiler knows, so it asks for no probe.
    let (needs, compilers, arches) =
        (needs(build, false)?, build.toolchain.usable_compilers()?, build.target.arches()?);
    let wanted = |compiler: &Compiler| {
        let by_flag = |extension: &&Extension| {
            compiler.flags.iter().any(|flag| flag.words == [format!("-m{}", extension.name)])
        };
        let by_option = needs.iter().map(|need| (need.extension, Some(need)));
        let all = by_option.chain(isa::all().iter().filter(by_flag).map(|extension| (extension, None)));
        all.filter(|(extension, _)| arches.iter().all(|arch| extension.is_of(*arch))).collect_vec()
    };
    let (machine, probe) =
        (&build.machine, |compiler| wanted(compiler).into_iter().map(move |one| (one, compiler)));
    let probes = compilers.iter().flat_map(probe).collect_vec();
    let extensions = |compiler| wanted(compiler).into_iter().map(|(extension, _)| extension).collect_vec();
    let results = compilers.par_iter().flat_map(|one| one.probe_failures(machine, &extensions(one)));
    let results: Vec<_> = results.collect();
    let mut blamed = Vec::new();
    for (((extension, need), compiler), result) in probes.iter().zip(&results) {
        let Ok(Some(failure)) = result else { continue };
        if !is_to_blame(&failure.culprit) {
            continue;
        }
        // A refusal by the C++ compiler adds nothing to the same one by the C compiler.
        let is_new = matches!(failure.culprit, Culprit::Flags(_)) || !blamed.contains(&&extension.name);
        blamed.push(&extension.name);
        let grounds = build.toolchain.blame(compiler.language, is_new.then(|| failure.clone()))?;
        match need {
            Some(need) => faults.add(build, need, grounds)?,
            None => {
                let flag = compiler.flags.iter().find(|flag| flag.words == [format!("-m{}", extension.name)]);
                let Some(flag) = flag.cloned() else { continue };
                let evidence = build.flags.evidence(compiler.language, std::slice::from_ref(&flag))?;
                faults.extensions.push(extension.name.clone());
                let fix = build.flags.removing(&[(compiler.language, flag)], Cost::Request)?;
                faults.grounds.push(grounds.because(evidence).fixed_by(fix));
            }
        }
    }
    // A probe with no answer matters only if no other has already failed.
    results.into_iter().find_map(Result::err).filter(|_| faults.extensions.is_empty()).map_or(Ok(faults), Err)
}

fn maybe_missing_on_cpu(build: &Build) -> Known<Faults> {
    let mut faults = Faults::default();
    // The real commands have settled it.
    if build.observed.as_ref().is_some_and(|observed| observed.isa.is_some()) {
        return Ok(faults);
    }
    let is_by_name = |need: &&Need| !need.is_baseline && !build.profile.options.contains_key(&need.option);
    for need in needs(build, false)?.iter().filter(is_by_name) {
        for (cpu, role) in build.target.run_cpus()? {
            let name = need.extension.name.as_str();
            if need.extension.is_of(cpu.arch) && !cpu.features.contains(name) {
                faults.add(build, need, Reading::new(true).because([cpu_evidence(&cpu, role, &[name])]))?;
            }
        }
    }
    Ok(faults)
}

fn missing_on_cpu(build: &Build) -> Known<Faults> {
    let mut faults = Faults::default();
    let (cpus, arches) = (build.target.run_cpus()?, build.target.arches()?);
    // Other rules report a CPU or an extension of another architecture.
    let lacks = |cpu: &Cpu, name: &str| {
        let is_own = |extension: &Extension| {
            extension.is_of(cpu.arch) && arches.iter().any(|arch| extension.is_of(*arch))
        };
        isa::named(name).is_ok_and(is_own) && !cpu.features.contains(name)
    };
    let real = build.observed.as_ref().and_then(|observed| observed.isa.as_ref());
    let is_missing = |name: &str| {
        real.is_none_or(|real| real.used.contains(name)) && cpus.iter().any(|(cpu, _)| lacks(cpu, name))
    };
    for need in needs(build, true)?.iter().filter(|need| need.is_baseline && is_missing(&need.extension.name))
    {
        faults.add(build, need, Reading::new(true))?;
    }
    // With `native` off, a project may fall back on a fixed choice of extensions.
    for off in build.options.switch_off(&faults.options, "")?.iter() {
        let needs = needs(&build.with_changes(&off.changes), false)?;
        let needs = needs.into_iter().filter(|need| need.is_baseline && is_missing(&need.extension.name));
        faults.options.extend(needs.map(|need| need.option));
    }
    let mut unwanted = Vec::new();
    for compiler in build.toolchain.usable_compilers()? {
        let baseline = compiler.identity(&build.machine)?.baseline;
        let missing = baseline.into_iter().filter(|extension| is_missing(extension)).collect_vec();
        if missing.is_empty() {
            continue;
        }
        let flags = flags_that_add(build, &compiler, &missing)?;
        let mut evidence = build.flags.evidence(compiler.language, &flags)?;
        if flags.is_empty() {
            let compiler = build.toolchain.evidence(compiler.language)?;
            evidence.push(Evidence { text: format!("{}, uses them unasked", compiler.text), ..compiler });
        }
        faults.extensions.extend(missing);
        faults.grounds.push(Reading::new(true).because(evidence));
        unwanted.extend(flags.into_iter().map(|flag| (compiler.language, flag)));
    }
    for (name, evidence) in real.iter().flat_map(|real| &real.baseline).filter(|(name, _)| is_missing(name)) {
        faults.extensions.push(name.clone());
        faults.grounds.push(Reading::new(true).because(evidence.clone()));
    }
    let extensions = faults.in_catalog_order();
    let short = cpus.iter().filter(|(cpu, _)| extensions.iter().any(|extension| lacks(cpu, extension)));
    let evidence = short.map(|(cpu, role)| cpu_evidence(cpu, role, &extensions));
    let mut grounds = Reading::new(true).because(evidence);
    // Flags and options must go together, or neither fix would clear the finding.
    if let Some(mut fix) = build.flags.removing(&unwanted, Cost::Request)? {
        let off = build.options.switch_off(&std::mem::take(&mut faults.options), "")?;
        fix.changes.extend(off.into_iter().flat_map(|off| off.changes));
        grounds.fixes.push(fix);
    }
    faults.grounds.push(grounds);
    Ok(faults)
}

fn flags_that_add(build: &Build, compiler: &Compiler, extensions: &[String]) -> Known<Vec<Flag>> {
    let plain = compiler.identity_with(&build.machine, &[])?.baseline;
    let mut flags = Vec::new();
    for flag in compiler.flags.iter().filter(|flag| flag.selects_isa()) {
        let with_flag = compiler.identity_with(&build.machine, std::slice::from_ref(flag));
        if with_flag.is_ok_and(|identity| {
            identity.baseline.difference(&plain).any(|extension| extensions.contains(extension))
        }) {
            flags.push(flag.clone());
        }
    }
    Ok(flags)
}
