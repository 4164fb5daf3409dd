//! Facts about the chosen C and C++ compilers, and who is to blame when one fails.

use itertools::Itertools;

use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::Evidence;
use crate::base::language::Language;
use crate::base::paths::program_name;
use crate::knowledge::catalog::compilers::llvm_of_apple_clang;
use crate::knowledge::profile::condition::fact::CompilerFact;
use crate::machine::Family;
use crate::model::compiler::{Compiler, Culprit, Failure};
use crate::syntax::flag::{Flag, Role};

impl Build<'_> {
    pub(super) fn compiler_evidence(&self, language: Language) -> Known<Evidence> {
        let subject = format!("{} compiler", language.title());
        Ok(match (&*self.compiler(language)?, self.named_compiler(language)?) {
            (Some(chosen), _) => {
                let identity = chosen.compiler.identity(self.machine).ok();
                let release =
                    identity.and_then(|identity| identity.label()).map(|label| format!(" ({label})"));
                Evidence::new(
                    subject,
                    format!("{}{}, {}", chosen.path, release.unwrap_or_default(), chosen.why),
                )
                .at(chosen.path.as_str().into(), None)
            }
            (None, Some(named)) if !self.studio_generates()? => {
                let is_full =
                    self.which(&[&named.value])?.is_none() || self.is_name_or_full_path(&named.value);
                let what = if is_full { "a program" } else { "the full path of a program" };
                Evidence::new(subject, format!("`{}` is not {what} ({})", named.value, named.origin))
            }
            (None, _) => Evidence::new(subject, "none of the usual names was found"),
        })
    }

    /// True for no failure; otherwise false, with the culprit and the way round it.
    pub(super) fn blame(&self, language: Language, failure: Option<Failure>) -> Known<Reading> {
        let Some(failure) = failure else { return Ok(Reading::new(true)) };
        let reading = Reading::new(false).because([self.compiler_evidence(language)?]);
        let speaker = if failure.culprit == Culprit::Assembler { "its assembler says" } else { "it says" };
        let reading = reading.because([Evidence::new(speaker, failure.complaint)]);
        let Culprit::Flags(flags) = failure.culprit else { return Ok(reading) };
        self.blame_flags(reading, language, &flags)
    }

    pub(super) fn compiler_fact(&self, language: Language, fact: &CompilerFact) -> Known<Reading> {
        if let CompilerFact::Needed = fact {
            return Ok(Reading::new(self.needs_language(language)?));
        }
        let (chosen, machine) = (self.compiler(language)?, self.machine);
        let about = [self.compiler_evidence(language)?];
        let Some(chosen) = &*chosen else { return Ok(Reading::new(None::<bool>).because(about)) };
        let compiler = &chosen.compiler;
        let rejected = |failure: Option<Failure>| {
            let flags = failure.iter().flat_map(Failure::flags).map(Flag::to_string).collect_vec();
            Ok(Reading { value: flags.into(), ..self.blame(language, failure)? })
        };
        match fact {
            CompilerFact::Needed | CompilerFact::Found => Ok(Reading::new(true)),
            CompilerFact::IsOverruled => {
                let Some(named) =
                    self.named_compiler(language)?.filter(|_| self.studio_generates() == Ok(true))
                else {
                    return Ok(Reading::new(false));
                };
                let asked = Evidence::new(&named.value, named.origin.to_string());
                Ok(Reading::new(program_name(&named.value) != program_name(&chosen.path))
                    .because([asked])
                    .because(about))
            }
            CompilerFact::Works if chosen.is_usable() => Ok(Reading::new(true)),
            CompilerFact::WorksWith(flag) => {
                let flags = [Flag::split(flag, Role::Link, machine.os()?), compiler.flags.clone()].concat();
                Ok(Reading::new(Compiler { flags, ..compiler.clone() }.failure(machine)?.is_none()))
            }
            _ if !chosen.is_usable() => {
                Ok(Reading { value: None::<bool>.into(), ..self.blame(language, chosen.failure.clone())? })
            }
            CompilerFact::Works | CompilerFact::RejectedFlags => rejected(chosen.failure.clone()),
            CompilerFact::Family => Ok(Reading::new(compiler.identity(machine)?.family.name())),
            CompilerFact::Version => Ok(Reading::new(compiler.identity(machine)?.version).because(about)),
            CompilerFact::LlvmVersion => {
                let identity = compiler.identity(machine)?;
                let version = match identity.family {
                    Family::Clang | Family::ClangCl => identity.version,
                    Family::AppleClang => identity.version.as_ref().and_then(llvm_of_apple_clang),
                    _ => None,
                };
                Ok(Reading::new(version).because(about))
            }
            CompilerFact::IgnoredFlags => {
                let (flags, warnings): (Vec<_>, Vec<_>) =
                    compiler.ignored_flags(machine)?.into_iter().unzip();
                let reading = Reading::new(flags.iter().map(Flag::to_string).collect_vec()).because(about);
                let reading =
                    reading.because(warnings.into_iter().map(|warning| Evidence::new("it says", warning)));
                self.blame_flags(reading, language, &flags)
            }
            CompilerFact::Accepts(flag) => self.blame(language, compiler.flag_failure(machine, flag)?),
            CompilerFact::SpoilingFlags(flag) => rejected(compiler.flag_failure(machine, flag)?),
            CompilerFact::Emits(sets) => {
                let failures: Vec<_> = compiler.probe_failures(machine, sets).into_iter().try_collect()?;
                self.blame(language, failures.into_iter().flatten().next())
            }
        }
    }
}
