//! The names of the facts. Users' profiles depend on them: only add to them.

use indexmap::IndexMap;
use itertools::Itertools;

use super::fact::*;
use crate::base::language::Language;
use crate::base::platform::{Arch, Os};
use crate::base::text::suggestion;
use crate::knowledge::catalog::{isa, sdks};
use crate::knowledge::profile::{Estimate, Pattern};
use crate::machine::Family;
use crate::model::checkout::SubmoduleState;
use crate::syntax::cmake::find_query::FindKind;

/// A fact's argument as it was written.
pub enum Argument {
    Quoted(String),
    Option(String),
}

type Make = Box<dyn Fn(&[String]) -> Result<Fact, String>>;

struct Entry {
    /// The name with sample arguments, as the docs show it.
    signature: String,
    result: Type,
    make: Make,
}

#[derive(Default)]
struct Vocabulary(IndexMap<String, Entry>);

impl Vocabulary {
    fn function(
        &mut self,
        signature: &str,
        result: Type,
        make: impl Fn(&[String]) -> Result<Fact, String> + 'static,
    ) {
        let name = signature.split('(').next().unwrap_or_default();
        self.0.insert(name.into(), Entry { signature: signature.into(), result, make: Box::new(make) });
    }

    fn name(&mut self, name: &str, result: Type, fact: Fact) {
        self.function(name, result, move |_| Ok(fact.clone()));
    }

    fn complete() -> Self {
        let mut all = Self::default();
        all.add_request();
        all.add_cmakelists();
        all.add_machine();
        all.add_tools();
        all.add_gpus();
        all.add_sdks();
        all
    }

    fn add_request(&mut self) {
        for (name, result, fact) in [
            ("project", Type::Text, Plain::Project),
            ("release", Type::Version, Plain::Release),
            ("release.assumed", Type::Bool, Plain::ReleaseAssumed),
            ("release.newest", Type::Version, Plain::NewestRelease),
            ("release.oldest", Type::Version, Plain::OldestRelease),
            ("driver", Type::Text, Plain::Driver),
            ("checkout.exists", Type::Bool, Plain::CheckoutExists),
            ("checkout.empty_submodules", Type::List, Plain::Submodules(SubmoduleState::Empty)),
            ("checkout.filled_submodules", Type::List, Plain::Submodules(SubmoduleState::Filled)),
            ("checkout.moved_submodules", Type::List, Plain::Submodules(SubmoduleState::Moved)),
            ("cache.overrides", Type::List, Plain::CacheOverrides),
            ("cache.conflicts", Type::List, Plain::CacheConflicts),
            ("cache.keeps", Type::List, Plain::CacheKeeps),
            ("jobs", Type::Version, Plain::Jobs),
            ("jobs.safe", Type::Version, Plain::SafeJobs),
            ("checkout.copied_submodules", Type::List, Plain::Submodules(SubmoduleState::Copied)),
            ("options.lost", Type::List, Plain::OptionsLost),
            ("options.unread", Type::List, Plain::OptionsUnread),
            ("options.misread", Type::List, Plain::OptionsMisread),
            ("command.ignored", Type::List, Plain::CommandIgnored),
            ("command.program", Type::Text, Plain::CommandProgram),
            ("command.package", Type::Text, Plain::CommandPackage),
            ("command.toolchain_fault", Type::List, Plain::SettingsFault),
            ("pip.isolates", Type::Bool, Plain::Isolated { certainly: true }),
            ("pip.may_isolate", Type::Bool, Plain::Isolated { certainly: false }),
            ("waivers.unused", Type::List, Plain::UnusedWaivers),
            ("generator", Type::Text, Plain::Generator),
            ("options.forced_off", Type::List, Plain::OptionsForcedOff),
            ("options.not_in_release", Type::List, Plain::OptionsNotInRelease),
            ("options.of_other_projects", Type::List, Plain::OptionsOfOtherProjects),
        ] {
            self.name(name, result, Fact::Plain(fact));
        }
        self.function("is_set(OPTION)", Type::Bool, |given| Ok(Fact::IsSet(given[0].clone())));
        self.function("given(OPTION)", Type::Setting, |given| Ok(Fact::Given(given[0].clone())));
        self.function("place('NAME')", Type::Text, |given| Ok(Fact::Place(given[0].clone())));
        self.function("env('NAME')", Type::Text, |given| Ok(Fact::Environment(given[0].clone())));
        self.function("wanted('NEED')", Type::Bool, |given| Ok(Fact::Wanted(given[0].clone())));
        self.function("asked('NEED')", Type::Bool, |given| Ok(Fact::Asked(given[0].clone())));
        self.function("bound('NAME')", Type::Version, |given| Ok(Fact::Bound(given[0].clone())));
        self.function("checkout.has('FILE')", Type::Bool, |given| Ok(Fact::CheckoutHas(given[0].clone())));
        self.function("checkout.contains('FILE', 'TEXT')", Type::Bool, |given| {
            Ok(Fact::CheckoutMatches { file: given[0].clone(), pattern: regex::escape(&given[1]) })
        });
        self.function("checkout.matches('FILE', 'REGEX')", Type::Bool, |given| {
            let pattern = Pattern::try_from(given[1].clone())?.0;
            Ok(Fact::CheckoutMatches { file: given[0].clone(), pattern })
        });
    }

    fn add_cmakelists(&mut self) {
        for (name, result, fact) in [
            ("is_read", Type::Bool, ListsFact::IsRead),
            ("first_language", Type::Text, ListsFact::FirstLanguage),
            ("minimum", Type::Version, ListsFact::Minimum),
            ("needs_removed", Type::List, ListsFact::Removed { certainly: true }),
            ("may_need_removed", Type::List, ListsFact::Removed { certainly: false }),
            ("refusal", Type::Text, ListsFact::Refusal),
            ("absent_files", Type::List, ListsFact::AbsentFiles),
            ("lacks", Type::List, ListsFact::Lacking { certainly: true }),
            ("may_lack", Type::List, ListsFact::Lacking { certainly: false }),
            ("standard_lacking", Type::List, ListsFact::LacksStandard),
        ] {
            self.name(&format!("cmakelists.{name}"), result, Fact::Lists(fact));
        }
        self.function("cmakelists.declares('NAME')", Type::Bool, |given| {
            Ok(Fact::Lists(ListsFact::Declares(given[0].clone())))
        });
        self.function("cmakelists.value('NAME')", Type::Setting, |given| {
            Ok(Fact::Lists(ListsFact::Value(given[0].clone())))
        });
        for (name, certainly) in [("calls", true), ("may_call", false)] {
            self.function(&format!("cmakelists.{name}('REGEX')"), Type::Bool, move |given| {
                let pattern = Pattern::try_from(format!("^(?:{})( |$)", given[0]))?.0;
                Ok(Fact::Lists(ListsFact::Calls { pattern, certainly }))
            });
        }
    }

    fn add_machine(&mut self) {
        for (name, words, fact) in [
            ("build.os", &Os::NAMES, Plain::BuildOs),
            ("build.arch", &Arch::NAMES, Plain::BuildArch),
            ("target.os", &Os::NAMES, Plain::TargetOs),
            ("target.arch", &Arch::NAMES, Plain::TargetArch),
        ] {
            self.name(name, Type::Word(words), Fact::Plain(fact));
        }
        self.function("build.has_program('NAME')", Type::Bool, |given| {
            Ok(Fact::BuildHasProgram(given[0].clone()))
        });
        for (name, kind) in [
            ("package", FindKind::Package),
            ("header", FindKind::Header),
            ("pkg_config", FindKind::PkgConfig),
        ] {
            self.function(&format!("build.lacks_{name}('NAME')"), Type::Bool, move |given| {
                Ok(Fact::BuildLacks(kind, given[0].clone()))
            });
        }
        self.name("build.is_root", Type::Bool, Fact::Plain(Plain::IsRoot));
        self.function("build.program('NAME')", Type::Text, |given| Ok(Fact::BuildProgram(given[0].clone())));
        for (name, fact) in [
            ("build.free_gigabytes", Fact::Plain(Plain::FreeForBuild)),
            ("build.temporary_gigabytes", Fact::Plain(Plain::FreeForTemporaries)),
            ("build.open_files", Fact::Plain(Plain::OpenFiles)),
            ("estimate.build_gigabytes", Fact::Estimate(Estimate::BuildGigabytes)),
            ("estimate.temporary_gigabytes", Fact::Estimate(Estimate::TemporaryGigabytes)),
            ("estimate.open_files", Fact::Estimate(Estimate::OpenFiles)),
        ] {
            self.name(name, Type::Version, fact);
        }
        self.function("build.has('PATH')", Type::Bool, |given| Ok(Fact::BuildHas(given[0].clone())));
        self.function("build.cpu.has('SET')", Type::Bool, |given| {
            isa::named(&given[0]).map(Fact::BuildCpuHas)
        });
        self.function("run.cpu.has('SET')", Type::Bool, |given| isa::named(&given[0]).map(Fact::RunCpuHas));
        for (name, fact) in [
            ("isa.refused_by_compiler", IsaFact::RefusedByCompiler),
            ("isa.refused_by_assembler", IsaFact::RefusedByAssembler),
            ("isa.refused_by_flags", IsaFact::RefusedByFlags),
            ("isa.missing_on_cpu", IsaFact::MissingOnCpu),
            ("isa.refused_names", IsaFact::RefusedNames),
            ("isa.refused_natively", IsaFact::RefusedNatively),
            ("isa.foreign", IsaFact::Foreign),
            ("isa.ignored", IsaFact::Ignored),
        ] {
            self.name(name, Type::List, Fact::Isa(fact));
        }
        for (name, result, fact) in [
            ("target.is_cross", Type::Bool, Fact::Plain(Plain::TargetIsCross)),
            ("target.is_universal", Type::Bool, Fact::Plain(Plain::TargetIsUniversal)),
            ("target.strays_into_rosetta", Type::Bool, Fact::Plain(Plain::TargetStrays)),
            ("run.foreign", Type::List, Fact::Plain(Plain::RunForeign)),
            ("python.is_foreign", Type::Bool, Fact::Plain(Plain::PythonIsForeign)),
            ("options.native", Type::List, Fact::Plain(Plain::OptionsNative)),
            ("visual_studio.installed", Type::Bool, Fact::Studio(StudioFact::Installed)),
            ("visual_studio.generates", Type::Bool, Fact::Studio(StudioFact::Generates)),
            ("visual_studio.found", Type::Bool, Fact::Studio(StudioFact::Found)),
            ("visual_studio.has_cuda", Type::Bool, Fact::Studio(StudioFact::HasCuda)),
            ("nvcc.msvc_limit", Type::Version, Fact::GpuCompiler(Language::Cuda, GpuCompilerFact::MsvcLimit)),
        ] {
            self.name(name, result, fact);
        }
    }

    fn add_tools(&mut self) {
        for language in Language::HOST {
            let key = language.key();
            for (name, result, fact) in [
                ("needed", Type::Bool, CompilerFact::Needed),
                ("found", Type::Bool, CompilerFact::Found),
                ("works", Type::Bool, CompilerFact::Works),
                ("rejected_flags", Type::List, CompilerFact::RejectedFlags),
                ("ignored_flags", Type::List, CompilerFact::IgnoredFlags),
                ("is_overruled", Type::Bool, CompilerFact::IsOverruled),
                ("llvm_version", Type::Version, CompilerFact::LlvmVersion),
                ("family", Type::Word(&Family::NAMES), CompilerFact::Family),
                ("version", Type::Version, CompilerFact::Version),
            ] {
                self.name(&format!("{key}.{name}"), result, Fact::Compiler(language, fact));
            }
            self.function(&format!("{key}.emits('SETS')"), Type::Bool, move |given| {
                let sets = given[0].split_whitespace().map(isa::named).try_collect()?;
                Ok(Fact::Compiler(language, CompilerFact::Emits(sets)))
            });
            self.function(&format!("{key}.accepts('FLAG')"), Type::Bool, move |given| {
                Ok(Fact::Compiler(language, CompilerFact::Accepts(given[0].clone())))
            });
            self.function(&format!("{key}.works_with('FLAG')"), Type::Bool, move |given| {
                Ok(Fact::Compiler(language, CompilerFact::WorksWith(given[0].clone())))
            });
            self.function(&format!("{key}.flags_spoiling('FLAG')"), Type::List, move |given| {
                Ok(Fact::Compiler(language, CompilerFact::SpoilingFlags(given[0].clone())))
            });
        }
        self.function("trial('NAME')", Type::Bool, |given| Ok(Fact::Trial(given[0].clone())));
        for (key, tool) in [("cmake", Tool::Cmake), ("python", Tool::Python)] {
            self.name(&format!("{key}.found"), Type::Bool, Fact::Tool(tool, ToolFact::Found));
            self.name(&format!("{key}.version"), Type::Version, Fact::Tool(tool, ToolFact::Version));
        }
        self.function("python.package('NAME')", Type::Version, |given| {
            Ok(Fact::Tool(Tool::Python, ToolFact::Package(given[0].clone())))
        });
        self.function("python.reads('FILE', 'REGEX')", Type::Text, |given| {
            let pattern = Pattern::try_from(given[1].clone())?.0;
            Ok(Fact::Tool(Tool::Python, ToolFact::PackageText { file: given[0].clone(), pattern }))
        });
        for (name, result, fact) in [
            ("libstdcxx.is_older", Type::Bool, RuntimeFact::IsOlder),
            ("libstdcxx.links", Type::Bool, RuntimeFact::Links),
            ("libstdcxx.loads", Type::Bool, RuntimeFact::Loads),
        ] {
            self.name(name, result, Fact::Runtime(fact));
        }
    }

    fn add_gpus(&mut self) {
        self.name("build.gpu.nvidia", Type::Bool, Fact::BuildHasGpu(Language::Cuda));
        self.name("build.gpu.amd", Type::Bool, Fact::BuildHasGpu(Language::Hip));
        self.name("run.gpu.capability", Type::Version, Fact::Plain(Plain::Capability));
        self.name(
            "rocblas.lacks_kernels",
            Type::List,
            Fact::Targets(Language::Hip, TargetFact::WithoutKernels),
        );
        self.name("run.gpu.driver", Type::Version, Fact::Plain(Plain::NvidiaDriver));
        for language in Language::GPU {
            let key = language.key();
            for (name, result, fact) in [
                ("found", Type::Bool, GpuCompilerFact::Found),
                ("works", Type::Bool, GpuCompilerFact::Works),
                ("error", Type::Text, GpuCompilerFact::Error),
                ("rejected_flags", Type::List, GpuCompilerFact::RejectedFlags),
            ] {
                self.name(&format!("{key}.{name}"), result, Fact::GpuCompiler(language, fact));
            }
            self.function(&format!("{key}.says('REGEX')"), Type::Bool, move |given| {
                let pattern = Pattern::try_from(given[0].clone())?.0;
                Ok(Fact::GpuCompiler(language, GpuCompilerFact::Says(pattern)))
            });
            for (name, result, fact) in [
                ("name", Type::Text, TargetFact::Name),
                ("detected", Type::Bool, TargetFact::Detected),
                ("malformed", Type::List, TargetFact::Malformed),
                ("refused", Type::List, TargetFact::Refused),
                ("uncovered", Type::List, TargetFact::Uncovered),
                ("only_by_ptx", Type::List, TargetFact::OnlyByPtx),
            ] {
                self.name(&format!("{key}.targets.{name}"), result, Fact::Targets(language, fact));
            }
        }
    }

    fn add_sdks(&mut self) {
        for sdk in sdks::all() {
            for (name, result, fact) in [
                ("found", Type::Bool, SdkFact::Found),
                ("present", Type::Bool, SdkFact::Present),
                ("root", Type::Text, SdkFact::Root),
                ("version", Type::Version, SdkFact::Version),
                ("header_version", Type::Version, SdkFact::HeaderVersion),
                ("library_version", Type::Version, SdkFact::LibraryVersion),
                ("compiled_version", Type::Version, SdkFact::CompiledVersion),
                ("library_is_unfit", Type::Bool, SdkFact::LibraryIsUnfit),
                ("missing_parts", Type::List, SdkFact::MissingParts),
                ("missing_packages", Type::List, SdkFact::MissingPackages),
                ("missed_by", Type::List, SdkFact::MissedBy),
                ("conflicts", Type::List, SdkFact::Conflicts),
                ("built_for", Type::Version, SdkFact::BuiltFor),
                ("misses_its_cuda", Type::Bool, SdkFact::MissesItsCuda),
            ] {
                self.name(&format!("{}.{name}", sdk.kind), result, Fact::Sdk(sdk, fact));
            }
            self.function(&format!("{}.ignores('VARIABLES')", sdk.kind), Type::List, move |given| {
                Ok(Fact::Ignored(sdk, given[0].split_whitespace().map(Into::into).collect()))
            });
        }
        self.name("libraries.shadowed", Type::List, Fact::Plain(Plain::LibrariesShadowed));
        for (key, stage) in [("linker", Resolver::Linker), ("loader", Resolver::Loader)] {
            self.name(&format!("{key}.unmet"), Type::List, Fact::Unmet(stage));
            self.function(&format!("{key}.finds('SONAME')"), Type::Text, move |given| {
                Ok(Fact::Finds(stage, given[0].clone()))
            });
            for (name, result, fact) in [
                ("mismatch", Type::List, PairFact::Mismatch),
                ("missing_symbol", Type::Text, PairFact::MissingSymbol),
            ] {
                self.function(&format!("{key}.{name}('SDK', 'SDK')"), result, move |given| {
                    Ok(Fact::Pair {
                        stage,
                        consumer: sdks::named(&given[0])?,
                        provider: sdks::named(&given[1])?,
                        fact,
                    })
                });
            }
        }
    }
}

thread_local! {
    static VOCABULARY: Vocabulary = Vocabulary::complete();
}

impl Entry {
    fn takes(&self, arguments: &[Argument]) -> bool {
        let parameters = self.signature.split(['(', ',']).skip(1).map(|parameter| parameter.contains('\''));
        parameters.eq(arguments.iter().map(|argument| matches!(argument, Argument::Quoted(_))))
    }
}

pub fn is_option_name(name: &str) -> bool {
    !name.contains('.') && name.contains(|c: char| c.is_ascii_uppercase())
}

/// The names of the built-in facts, with sample arguments.
pub fn signatures() -> Vec<String> {
    VOCABULARY.with(|all| all.0.values().map(|entry| entry.signature.clone()).collect())
}

pub fn resolve(name: &str, arguments: Vec<Argument>) -> Result<(Fact, Type), String> {
    VOCABULARY.with(|all| match all.0.get(name) {
        Some(entry) if entry.takes(&arguments) => {
            let texts = arguments.into_iter().map(|(Argument::Quoted(text) | Argument::Option(text))| text);
            Ok(((entry.make)(&texts.collect_vec())?, entry.result))
        }
        Some(entry) => Err(format!("`{name}` is written `{}`", entry.signature)),
        // Whether the profile declares these two is checked once all its files are read.
        None if arguments.is_empty() && is_option_name(name) => {
            Ok((Fact::Option(name.into()), Type::Setting))
        }
        None if arguments.is_empty() && !name.contains('.') => Ok((Fact::Defined(name.into()), Type::Bool)),
        None => Err(format!("unknown fact `{name}`; {}", suggestion(name, all.0.keys()))),
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_docs_list_every_fact() {
        let page = include_str!("../../../../docs/conditions.md");
        let is_listed = |signature: &String| {
            let example = match signature.split_once('.') {
                Some(("hipcc", rest)) => format!("nvcc.{rest}"),
                Some(("cc", rest)) => format!("cxx.{rest}"),
                Some((sdk, rest)) if super::sdks::named(sdk).is_ok() => format!("cuda.{rest}"),
                _ => signature.clone(),
            };
            page.contains(&format!("`{example}`"))
        };
        let unlisted: Vec<String> = super::signatures().into_iter().filter(|fact| !is_listed(fact)).collect();
        assert_eq!(unlisted, [""; 0]);
    }
}
