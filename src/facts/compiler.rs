//! `cxx.` and `cc.`: the chosen C++ and C compilers.

use camino::Utf8Path;
use itertools::Itertools;

use super::{Facts, Read};
use crate::base::{Evidence, Known, Language, Unknown, Version, program_name};
use crate::knowledge::catalog::compilers::llvm_of_apple_clang;
use crate::knowledge::catalog::isa;
use crate::machine::{Family, Identity};
use crate::model::{Build, ChosenCompiler, Compiler, Failure, Reading, Value};
use crate::syntax::flag::{Flag, Role};

pub fn declare(facts: &mut Facts) {
    for language in [Language::Cxx, Language::C] {
        facts! { facts, language.key();
            /// The project enables the language.
            "needed": Bool = |build| Reading::new(build.toolchain.needs_language(language)?);
            /// There is a compiler.
            "found": Bool = |build| if_found(build, language, |_| Ok(Reading::new(true)))?;
            /// The user named a compiler, and a Visual Studio generator takes another.
            "is_overruled": Bool = |build| if_found(build, language, |chosen| is_overruled(build, chosen))?;
            /// It builds an empty program.
            "works": Bool = |build| if_usable(build, language, |_| Ok(Reading::new(true)))?;
            /// It builds an empty program when given that flag.
            "works_with('FLAG')": Bool = |build, flag| if_found(build, language, |chosen| works_with(build, chosen, flag))?;
            /// The user's flags that stop it from building one.
            "rejected_flags": List = |build| if_usable(build, language, |chosen| rejected_flags(build, chosen))?;
            /// The user's ISA flags that it ignores with a warning.
            "ignored_flags": List = |build| if_usable(build, language, |chosen| ignored_flags(build, &chosen.compiler))?;
            /// Its family.
            "family": Word(&Family::NAMES) = |build| if_usable(build, language, |chosen| {
                Ok(Reading::new(chosen.compiler.identity(&build.machine)?.family.name()))
            })?;
            /// Its version; MSVC's is like 19.38.
            "version": Version = |build| version(build, language, |identity| identity.version)?;
            /// Clang's version; for Apple Clang, that of the Clang that it is made from.
            "llvm_version": Version = |build| version(build, language, |identity| match identity.family {
                Family::Clang | Family::ClangCl => identity.version,
                Family::AppleClang => identity.version.as_ref().and_then(llvm_of_apple_clang),
                _ => None,
            })?;
            /// The probes of these ISA extensions, separated by spaces, compile.
            "emits('EXTENSIONS')": Bool = |build, names| if_usable(build, language, |chosen| emits(build, &chosen.compiler, names))?;
            /// CMake's test of the flag passes.
            "accepts('FLAG')": Bool = |build, flag| if_usable(build, language, |chosen| {
                build.toolchain.blame(language, chosen.compiler.flag_failure(&build.machine, flag)?)
            })?;
            /// The user's flags that make that test fail.
            "flags_spoiling('FLAG')": List = |build, flag| if_usable(build, language, |chosen| {
                culprits(build, language, chosen.compiler.flag_failure(&build.machine, flag)?)
            })?;
        }
    }
}

/// With no compiler, the fact is absent.
fn if_found(build: &Build, language: Language, read: impl Read<ChosenCompiler>) -> Known<Reading> {
    let (chosen, evidence) = (build.toolchain.compiler(language)?, build.toolchain.evidence(language)?);
    chosen.map_or_else(|| Ok(Reading::absent().because([evidence])), |chosen| read(&chosen))
}

/// The fact is absent for a compiler that fails even without the user's flags, too.
fn if_usable(build: &Build, language: Language, read: impl Read<ChosenCompiler>) -> Known<Reading> {
    if_found(build, language, |chosen| match chosen.is_usable() {
        true => read(chosen),
        false => Ok(build.toolchain.blame(language, chosen.failure.clone())?.with_value(Value::Absent)),
    })
}

/// The flags of a build type are no part of CMake's own test, so a header that one names may be in the project's folders.
fn rejected_flags(build: &Build, chosen: &ChosenCompiler) -> Known<Reading> {
    let names_header = |flag: &Flag| match &flag.words[..] {
        [option, file] if ["-include", "-imacros", "/FI"].contains(&option.as_str()) => {
            !Utf8Path::new(file).has_root()
        }
        _ => false,
    };
    let flags = chosen.failure.as_ref().map_or(&[][..], Failure::flags);
    if !flags.is_empty() && flags.iter().all(|flag| flag.role == Role::BuildType && names_header(flag)) {
        return Err(Unknown(format!(
            "{} may need the project's include folders, so only --deep can tell",
            flags[0]
        )));
    }
    culprits(build, chosen.compiler.language, chosen.failure.clone())
}

fn culprits(build: &Build, language: Language, failure: Option<Failure>) -> Known<Reading> {
    let flags = failure.iter().flat_map(Failure::flags).map(Flag::to_string).collect_vec();
    Ok(build.toolchain.blame(language, failure)?.with_value(flags))
}

fn version(build: &Build, language: Language, pick: fn(Identity) -> Option<Version>) -> Known<Reading> {
    if_usable(build, language, |chosen| {
        let version = pick(chosen.compiler.identity(&build.machine)?);
        Ok(Reading::new(version).because([build.toolchain.evidence(language)?]))
    })
}

fn is_overruled(build: &Build, chosen: &ChosenCompiler) -> Known<Reading> {
    let language = chosen.compiler.language;
    let named =
        build.toolchain.named_compiler(language)?.filter(|_| build.visual_studio.generates() == Ok(true));
    let Some(named) = named else { return Ok(Reading::new(false)) };
    let both = [Evidence::new(&named.value, named.origin.to_string()), build.toolchain.evidence(language)?];
    Ok(Reading::new(program_name(&named.value) != program_name(&chosen.path)).because(both))
}

fn works_with(build: &Build, ChosenCompiler { compiler, .. }: &ChosenCompiler, flag: &str) -> Known<Reading> {
    let flags = [Flag::split(flag, Role::Link, build.machine.os()?), compiler.flags.clone()].concat();
    Ok(Reading::new(Compiler { flags, ..compiler.clone() }.failure(&build.machine)?.is_none()))
}

fn ignored_flags(build: &Build, compiler: &Compiler) -> Known<Reading> {
    let (flags, warnings): (Vec<_>, Vec<_>) = compiler.ignored_flags(&build.machine)?.into_iter().unzip();
    let reading = Reading::list(&flags).because([build.toolchain.evidence(compiler.language)?]);
    let reading = reading.because(warnings.into_iter().map(|warning| Evidence::new("it says", warning)));
    build.flags.blame(reading, compiler.language, &flags)
}

fn emits(build: &Build, compiler: &Compiler, names: &str) -> Known<Reading> {
    let extensions: Vec<_> = names.split_whitespace().map(isa::named).try_collect().map_err(Unknown)?;
    let failures: Vec<_> = compiler.probe_failures(&build.machine, &extensions).into_iter().try_collect()?;
    build.toolchain.blame(compiler.language, failures.into_iter().flatten().next())
}
