//! What `scan` learns about a machine.

use rayon::prelude::*;

use crate::base::error::Known;
use crate::base::language::Language;
use crate::base::platform::{Cpu, Gpus, Os};
use crate::knowledge::catalog::isa::Set;
use crate::knowledge::catalog::{isa, sdks};
use crate::machine::{Identity, Machine};
use crate::model::compiler::Failure;
use crate::model::resolve::installs::Install;
use crate::model::resolve::{Build, ChosenCompiler};

pub struct Inventory {
    pub os: Os,
    pub cpu: Cpu,
    pub gpus: Gpus,
    pub compilers: Vec<TestedCompiler>,
    pub installs: Vec<Install>,
    /// What could not be learnt.
    pub gaps: Vec<String>,
}

pub struct TestedCompiler {
    pub path: String,
    pub command: Vec<String>,
    pub language: Language,
    pub identity: Option<Identity>,
    /// How an empty program fails, if it does.
    pub failure: Option<Failure>,
    pub probes: Vec<ProbeResult>,
}

pub struct ProbeResult {
    pub set: &'static Set,
    pub failure: Known<Option<Failure>>,
    /// If it was run: how it died, if it did.
    pub crash: Option<Known<Option<String>>>,
}

impl Inventory {
    pub fn take(build: &Build, run_probes: bool) -> Known<Self> {
        build.warm_up();
        let (os, cpu) = (build.machine.os()?, build.machine.cpu()?);
        let gpus = build.machine.gpus();
        let gaps = Vec::from_iter(gpus.clone().err().map(|unknown| unknown.0));
        let mut inventory = Self {
            os,
            cpu,
            gpus: gpus.unwrap_or_default(),
            compilers: Vec::new(),
            installs: Vec::new(),
            gaps,
        };
        let mut chosen = Vec::new();
        for language in Language::HOST {
            match build.compiler(language).as_deref() {
                Ok(Some(compiler)) => chosen.push(compiler.clone()),
                Ok(None) => inventory.gaps.push(format!("no {} compiler was found", language.title())),
                Err(unknown) => inventory.gaps.push(unknown.0.clone()),
            }
        }
        let (machine, run_probes) = (build.machine, run_probes && !build.is_cross()?);
        inventory.compilers =
            chosen.par_iter().map(|chosen| inventory.test(machine, chosen, run_probes)).collect();
        for sdk in sdks::all() {
            match build.installs(sdk) {
                Ok(installs) => inventory.installs.extend(installs),
                Err(unknown) => inventory.gaps.push(format!("{}: {}", sdk.title, unknown.0)),
            }
        }
        Ok(inventory)
    }

    fn test(&self, machine: &Machine, chosen: &ChosenCompiler, run_probes: bool) -> TestedCompiler {
        let compiler = &chosen.compiler;
        let identity = compiler.identity(machine).ok();
        let target = identity.as_ref().filter(|_| chosen.is_usable());
        // One language is enough to show what the CPU does.
        let runs_here = run_probes
            && compiler.language == Language::C
            && target.is_some_and(|target| (target.os, target.arch) == (self.os, self.cpu.arch));
        let result = |(set, failure): (&&'static Set, Known<Option<Failure>>)| {
            let should_run =
                runs_here && matches!(failure, Ok(None)) && self.cpu.features.contains(&set.name);
            ProbeResult { set, failure, crash: should_run.then(|| compiler.probe_crash(machine, set)) }
        };
        let sets = Vec::from_iter(target.into_iter().flat_map(|target| isa::of(target.arch)));
        let probes = sets.par_iter().zip(compiler.probe_failures(machine, &sets)).map(result).collect();
        let (path, command, failure) =
            (chosen.path.clone(), compiler.command.clone(), chosen.failure.clone());
        TestedCompiler { path, command, language: compiler.language, identity, failure, probes }
    }
}
