//! The instruction sets that a request needs, against the compilers and the CPUs.

use itertools::Itertools;
use rayon::prelude::*;

use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Cost, Evidence};
use crate::base::platform::{Arch, Cpu};
use crate::knowledge::catalog::isa::Set;
use crate::knowledge::catalog::{cpus, isa};
use crate::knowledge::profile::OptionSpec;
use crate::knowledge::profile::condition::fact::IsaFact;
use crate::model::compiler::{Compiler, Culprit, EMPTY_PROGRAM};
use crate::syntax::flag::{Flag, Role};

/// A set that an option switches on.
struct Need {
    set: &'static Set,
    option: String,
    /// Used without a run-time test, so the CPU must have it.
    is_baseline: bool,
}

/// The sets at fault, gathered into one finding.
#[derive(Default)]
struct Faults {
    sets: Vec<String>,
    options: Vec<String>,
    grounds: Vec<Reading>,
}

impl Faults {
    fn add(&mut self, build: &Build, need: &Need, grounds: Reading) -> Known<()> {
        self.sets.push(need.set.name.clone());
        self.options.push(need.option.clone());
        self.grounds
            .extend([Reading::new(true).because(build.option(&need.option)?.evidence.clone()), grounds]);
        Ok(())
    }

    fn reading(self, build: &Build) -> Known<Reading> {
        let sets = isa::all()
            .iter()
            .map(|set| set.name.clone())
            .filter(|name| self.sets.contains(name))
            .collect_vec();
        let reading = self
            .grounds
            .into_iter()
            .fold(Reading::new(sets), |all, part| all.because(part.evidence).fixed_by(part.fixes));
        Ok(reading.fixed_by(build.switch_off(&self.options, "build without it")?))
    }
}

fn cpu_evidence(cpu: &Cpu, role: &str, sets: &[&str]) -> Evidence {
    let level = cpus::level(cpu)
        .filter(|level| *level != cpu.name)
        .map(|level| format!(" ({level})"))
        .unwrap_or_default();
    let (had, absent): (Vec<&str>, Vec<&str>) = sets.iter().partition(|set| cpu.features.contains(**set));
    let state = match (absent.is_empty(), absent.iter().all(|set| cpu.disabled.contains(*set))) {
        (true, _) => format!("has {}", had.join(", ")),
        (false, true) => format!("has {}, but the OS has not enabled it", absent.join(", ")),
        (false, false) => format!("lacks {}", absent.join(", ")),
    };
    Evidence::new(role, format!("{}{level} {state}", cpu.name))
}

impl Build<'_> {
    pub(super) fn build_cpu_has(&self, set: &Set) -> Known<Reading> {
        let cpu = self.machine.cpu()?;
        Ok(Reading::new(cpu.features.contains(&set.name)).because([cpu_evidence(
            &cpu,
            "this CPU",
            &[&set.name],
        )]))
    }

    pub fn run_cpu_has(&self, set: &Set) -> Known<Reading> {
        let cpus = self.run_cpus()?;
        let evidence = cpus.iter().map(|(cpu, role)| cpu_evidence(cpu, role, &[&set.name]));
        Ok(Reading::new(cpus.iter().all(|(cpu, _)| cpu.features.contains(&set.name))).because(evidence))
    }

    /// Whether the project acts on the option's sets here.
    fn uses_sets_of(&self, spec: &OptionSpec) -> Known<bool> {
        Ok(spec.isa_if.is_none() || self.holds_if_given(&spec.isa_if)?)
    }

    fn isa_needs(&self, with_native: bool) -> Known<Vec<Need>> {
        let mut needs = Vec::new();
        for (option, spec) in self.options_on(|spec| {
            spec.native || spec.isa_of_value || spec.isa.len() + spec.dispatches.len() > 0
        })? {
            if !self.uses_sets_of(&spec)? {
                continue;
            }
            let mut baseline = spec.isa;
            if let Some(setting) = self.option(&option)?.setting.as_ref().filter(|_| spec.isa_of_value) {
                let (base, extensions) = setting.value.split_once('+').unwrap_or((&setting.value, ""));
                let known = extensions.split('+').filter(|name| isa::named(name).is_ok());
                let mut features = cpus::named(&[base].into_iter().chain(known).join("+"))
                    .map(|cpu| cpu.features)
                    .unwrap_or_default();
                features.retain(|name| {
                    !extensions
                        .split('+')
                        .any(|part| part.strip_prefix("no").is_some_and(|off| name.starts_with(off)))
                });
                baseline.extend(isa::all().iter().filter(|set| features.contains(&set.name)));
            }
            if spec.native && with_native && !self.is_cross()? {
                let cpu = self.machine.cpu()?;
                baseline.extend(isa::all().iter().filter(|set| cpu.features.contains(&set.name)));
            }
            let sets = baseline
                .into_iter()
                .map(|set| (set, true))
                .chain(spec.dispatches.into_iter().map(|set| (set, false)));
            needs.extend(sets.map(|(set, is_baseline)| Need { set, option: option.clone(), is_baseline }));
        }
        Ok(needs)
    }

    pub(super) fn isa_fact(&self, fact: IsaFact) -> Known<Reading> {
        let mut faults = Faults::default();
        match fact {
            IsaFact::Foreign => {
                let arches = self.target_arches()?;
                let is_foreign = |need: &&Need| arches.iter().any(|arch| need.set.is_foreign_to(*arch));
                for need in self.isa_needs(false)?.iter().filter(|need| need.is_baseline).filter(is_foreign) {
                    faults.add(self, need, Reading::new(true).because([self.target_evidence()?]))?;
                }
            }
            IsaFact::RefusedNames => return self.refused_cpu_names(),
            IsaFact::Ignored => self.ignored_sets(&mut faults)?,
            IsaFact::MissingOnCpu => self.missing_on_cpu(&mut faults)?,
            IsaFact::RefusedNatively => self.refused_natively(&mut faults)?,
            refusal => self.refused(refusal, &mut faults)?,
        }
        faults.reading(self)
    }

    pub(super) fn native_options(&self) -> Known<Reading> {
        let names = self.options_on(|spec| spec.native)?.into_iter().map(|(name, _)| name).collect_vec();
        let evidence: Vec<_> = names
            .iter()
            .map(|name| Known::Ok(self.option(name)?.evidence.clone()))
            .flatten_ok()
            .try_collect()?;
        let fix = self.switch_off(&names, "build for the target")?;
        Ok(Reading::new(names).because(evidence).fixed_by(fix))
    }

    /// The values of `isa-of-value` options that a compiler does not take for `-march`.
    fn refused_cpu_names(&self) -> Known<Reading> {
        for (option, spec) in self.options_on(|spec| spec.isa_of_value)? {
            if !self.uses_sets_of(&spec)? {
                continue;
            }
            let state = self.option(&option)?;
            let flags =
                Vec::from_iter(state.setting.iter().map(|setting| format!("-march={}", setting.value)));
            for compiler in self.usable_compilers()? {
                if let Some(failure) = compiler.compile_failure(self.machine, EMPTY_PROGRAM, &flags)? {
                    let grounds = self.blame(compiler.language, Some(failure))?.evidence;
                    let fix =
                        self.switch_off(std::slice::from_ref(&option), "take the compiler's default")?;
                    return Ok(Reading::new(flags)
                        .because(state.evidence.clone())
                        .because(grounds)
                        .fixed_by(fix));
                }
            }
        }
        Ok(Reading::new(Vec::<String>::new()))
    }

    /// Sets of another architecture that were asked for, and that the project passes over.
    fn ignored_sets(&self, faults: &mut Faults) -> Known<()> {
        for (option, spec) in self.options_on(|spec| spec.isa_if.is_some())? {
            if !self.option(&option)?.was_asked_for() || self.holds_if_given(&spec.isa_if)? {
                continue;
            }
            let arches = self.target_arches()?;
            for set in spec.isa.iter().filter(|set| arches.iter().any(|arch| set.is_foreign_to(*arch))) {
                let need = Need { set, option: option.clone(), is_baseline: true };
                faults.add(self, &need, Reading::new(true).because([self.target_evidence()?]))?;
            }
        }
        Ok(())
    }

    /// On Arm, GCC may announce a set under `native` and then refuse its intrinsics.
    fn refused_natively(&self, faults: &mut Faults) -> Known<()> {
        let Some((option, _)) = self.options_on(|spec| spec.native)?.into_iter().next() else {
            return Ok(());
        };
        if self.machine.cpu()?.arch != Arch::Aarch64 || self.is_cross()? {
            return Ok(());
        }
        let Some(compiler) = self.usable_compilers()?.pop() else { return Ok(()) };
        let flag = Flag { words: vec!["-mcpu=native".into()], role: Role::Compile };
        let Ok(identity) = compiler.identity_with(self.machine, std::slice::from_ref(&flag)) else {
            return Ok(());
        };
        for set in isa::of(Arch::Aarch64).filter(|set| identity.baseline.contains(&set.name)) {
            if let Some(failure) = compiler.probe_failure_under(self.machine, set, &flag.words)? {
                let grounds =
                    self.blame(compiler.language, Some(failure).filter(|_| faults.sets.is_empty()))?;
                faults.add(self, &Need { set, option: option.clone(), is_baseline: true }, grounds)?;
            }
        }
        Ok(())
    }

    fn refused(&self, fact: IsaFact, faults: &mut Faults) -> Known<()> {
        // `-march=native` uses only what the compiler knows, so it asks for no probe.
        let (needs, compilers, arches) =
            (self.isa_needs(false)?, self.usable_compilers()?, self.target_arches()?);
        let wanted = |compiler: &Compiler| {
            let by_flag =
                |set: &&Set| compiler.flags.iter().any(|flag| flag.words == [format!("-m{}", set.name)]);
            let by_option = needs.iter().map(|need| (need.set, Some(need)));
            let all = by_option.chain(isa::all().iter().filter(by_flag).map(|set| (set, None)));
            all.filter(|(set, _)| arches.iter().all(|arch| set.is_of(*arch))).collect_vec()
        };
        let (machine, probe) =
            (self.machine, |compiler| wanted(compiler).into_iter().map(move |one| (one, compiler)));
        let probes = compilers.iter().flat_map(probe).collect_vec();
        let results: Vec<_> = compilers
            .par_iter()
            .flat_map(|compiler| {
                compiler.probe_failures(machine, &wanted(compiler).iter().map(|(set, _)| *set).collect_vec())
            })
            .collect();
        let mut blamed = Vec::new();
        for (((set, need), compiler), result) in probes.iter().zip(&results) {
            let Ok(Some(failure)) = result else { continue };
            let kind = match failure.culprit {
                Culprit::Compiler => IsaFact::RefusedByCompiler,
                Culprit::Assembler => IsaFact::RefusedByAssembler,
                Culprit::Flags(_) => IsaFact::RefusedByFlags,
            };
            // The C++ compiler's word adds nothing to the same refusal by the C compiler.
            let is_new = kind == IsaFact::RefusedByFlags || !blamed.contains(&&set.name);
            if kind != fact {
                continue;
            }
            blamed.push(&set.name);
            let grounds = if is_new {
                self.blame(compiler.language, Some(failure.clone()))?
            } else {
                Reading::new(true)
            };
            match need {
                Some(need) => faults.add(self, need, grounds)?,
                None => {
                    let flag = compiler.flags.iter().find(|flag| flag.words == [format!("-m{}", set.name)]);
                    let Some(flag) = flag.cloned() else { continue };
                    let evidence = self.flag_evidence(compiler.language, std::slice::from_ref(&flag))?;
                    faults.sets.push(set.name.clone());
                    faults.grounds.push(
                        grounds
                            .because(evidence)
                            .fixed_by(self.removing(&[(compiler.language, flag)], Cost::Request)?),
                    );
                }
            }
        }
        // A probe with no answer matters only if no other has already failed.
        results.into_iter().find_map(Result::err).filter(|_| faults.sets.is_empty()).map_or(Ok(()), Err)
    }

    fn missing_on_cpu(&self, faults: &mut Faults) -> Known<()> {
        let (cpus, arches) = (self.run_cpus()?, self.target_arches()?);
        // A CPU or a set of another architecture is another finding.
        let lacks = |cpu: &Cpu, name: &str| {
            let is_own = |set: &Set| set.is_of(cpu.arch) && arches.iter().any(|arch| set.is_of(*arch));
            isa::named(name).is_ok_and(is_own) && !cpu.features.contains(name)
        };
        let is_missing = |set: &str| cpus.iter().any(|(cpu, _)| lacks(cpu, set));
        for need in self.isa_needs(true)?.iter().filter(|need| need.is_baseline && is_missing(&need.set.name))
        {
            faults.add(self, need, Reading::new(true))?;
        }
        // With `native` off, a project may fall back on a fixed choice of sets.
        for off in self.switch_off(&faults.options, "")?.iter() {
            let needs = self.with_request(self.request.with(&off.changes)).isa_needs(false)?;
            let needs = needs.into_iter().filter(|need| need.is_baseline && is_missing(&need.set.name));
            faults.options.extend(needs.map(|need| need.option));
        }
        let mut unwanted = Vec::new();
        for compiler in self.usable_compilers()? {
            let missing = compiler
                .identity(self.machine)?
                .baseline
                .into_iter()
                .filter(|set| is_missing(set))
                .collect_vec();
            if missing.is_empty() {
                continue;
            }
            let flags = self.flags_that_add(&compiler, &missing)?;
            let mut evidence = self.flag_evidence(compiler.language, &flags)?;
            if flags.is_empty() {
                let compiler = self.compiler_evidence(compiler.language)?;
                evidence.push(Evidence { text: format!("{}, uses them unasked", compiler.text), ..compiler });
            }
            faults.sets.extend(missing);
            faults.grounds.push(Reading::new(true).because(evidence));
            unwanted.extend(flags.into_iter().map(|flag| (compiler.language, flag)));
        }
        let sets = isa::all()
            .iter()
            .map(|set| set.name.as_str())
            .filter(|name| faults.sets.iter().any(|set| set == name))
            .collect_vec();
        let short = cpus.iter().filter(|(cpu, _)| sets.iter().any(|set| lacks(cpu, set)));
        let evidence = short.map(|(cpu, role)| cpu_evidence(cpu, role, &sets));
        let mut grounds = Reading::new(true).because(evidence);
        // Flags and options must go together, or neither fix would clear the finding.
        if let Some(mut fix) = self.removing(&unwanted, Cost::Request)? {
            fix.changes.extend(
                self.switch_off(&std::mem::take(&mut faults.options), "")?
                    .into_iter()
                    .flat_map(|off| off.changes),
            );
            grounds.fixes.push(fix);
        }
        faults.grounds.push(grounds);
        Ok(())
    }

    fn flags_that_add(&self, compiler: &Compiler, sets: &[String]) -> Known<Vec<Flag>> {
        let plain = compiler.identity_with(self.machine, &[])?.baseline;
        let mut flags = Vec::new();
        for flag in compiler.flags.iter().filter(|flag| flag.selects_isa()) {
            let with_flag = compiler
                .identity_with(self.machine, std::slice::from_ref(flag))
                .map(|identity| identity.baseline);
            if with_flag.is_ok_and(|baseline| baseline.difference(&plain).any(|set| sets.contains(set))) {
                flags.push(flag.clone());
            }
        }
        Ok(flags)
    }
}
