//! The facts that a condition can name.

use crate::base::language::Language;
use crate::knowledge::catalog::isa::Set;
use crate::knowledge::catalog::sdks::Sdk;
use crate::knowledge::profile::Estimate;
use crate::model::checkout::SubmoduleState;
use crate::syntax::cmake::find_query::FindKind;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Bool,
    Text,
    /// Text that is one of these.
    Word(&'static [&'static str]),
    Version,
    /// True when it is not empty.
    List,
    /// An option's value: text, a truth value or a version, as CMake would take it.
    Setting,
}

#[derive(Clone, Debug)]
pub enum Fact {
    Option(String),
    IsSet(String),
    Given(String),
    Place(String),
    Environment(String),
    /// One of the profile's `[facts]`.
    Defined(String),
    Bound(String),
    Wanted(String),
    Asked(String),
    Trial(String),
    Plain(Plain),
    BuildCpuHas(&'static Set),
    RunCpuHas(&'static Set),
    BuildHas(String),
    BuildHasProgram(String),
    BuildProgram(String),
    BuildLacks(FindKind, String),
    Estimate(Estimate),
    Finds(Resolver, String),
    Unmet(Resolver),
    Runtime(RuntimeFact),
    CheckoutHas(String),
    Lists(ListsFact),
    CheckoutMatches {
        file: String,
        pattern: String,
    },
    Compiler(Language, CompilerFact),
    GpuCompiler(Language, GpuCompilerFact),
    Targets(Language, TargetFact),
    BuildHasGpu(Language),
    Tool(Tool, ToolFact),
    Sdk(&'static Sdk, SdkFact),
    Ignored(&'static Sdk, Vec<String>),
    Isa(IsaFact),
    Studio(StudioFact),
    Pair {
        stage: Resolver,
        consumer: &'static Sdk,
        provider: &'static Sdk,
        fact: PairFact,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Plain {
    Project,
    Release,
    ReleaseAssumed,
    NewestRelease,
    OldestRelease,
    Driver,
    BuildOs,
    BuildArch,
    TargetOs,
    TargetArch,
    TargetIsCross,
    TargetIsUniversal,
    TargetStrays,
    RunForeign,
    PythonIsForeign,
    OptionsNative,
    CheckoutExists,
    OptionsForcedOff,
    OptionsNotInRelease,
    OptionsOfOtherProjects,
    LibrariesShadowed,
    NvidiaDriver,
    CacheOverrides,
    CacheKeeps,
    CacheConflicts,
    Submodules(SubmoduleState),
    Jobs,
    SafeJobs,
    Generator,
    OptionsLost,
    OptionsUnread,
    IsRoot,
    Capability,
    OptionsMisread,
    CommandIgnored,
    CommandProgram,
    CommandPackage,
    SettingsFault,
    Isolated { certainly: bool },
    UnusedWaivers,
    FreeForBuild,
    FreeForTemporaries,
    OpenFiles,
}

/// From the project's own CMake files.
#[derive(Clone, Debug)]
pub enum ListsFact {
    IsRead,
    FirstLanguage,
    Calls { pattern: String, certainly: bool },
    Declares(String),
    Value(String),
    Minimum,
    Removed { certainly: bool },
    Refusal,
    AbsentFiles,
    Lacking { certainly: bool },
    LacksStandard,
}

#[derive(Clone, Debug)]
pub enum CompilerFact {
    Needed,
    Found,
    Works,
    RejectedFlags,
    IgnoredFlags,
    IsOverruled,
    Family,
    Version,
    LlvmVersion,
    Emits(Vec<&'static Set>),
    Accepts(String),
    WorksWith(String),
    SpoilingFlags(String),
}

#[derive(Clone, Debug)]
pub enum GpuCompilerFact {
    Found,
    Works,
    Error,
    Says(String),
    MsvcLimit,
    RejectedFlags,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TargetFact {
    Name,
    Detected,
    Malformed,
    Refused,
    Uncovered,
    OnlyByPtx,
    WithoutKernels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tool {
    Cmake,
    Python,
}

#[derive(Clone, Debug)]
pub enum ToolFact {
    Found,
    Version,
    Package(String),
    PackageText { file: String, pattern: String },
}

/// The libstdc++ that the result meets, against the compiler's own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RuntimeFact {
    IsOlder,
    Links,
    Loads,
}

#[derive(Clone, Copy, Debug)]
pub enum SdkFact {
    Found,
    Present,
    Root,
    Version,
    HeaderVersion,
    LibraryVersion,
    CompiledVersion,
    LibraryIsUnfit,
    MissingParts,
    MissingPackages,
    MissedBy,
    Conflicts,
    BuiltFor,
    MissesItsCuda,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IsaFact {
    RefusedByCompiler,
    RefusedByAssembler,
    RefusedByFlags,
    MissingOnCpu,
    RefusedNames,
    RefusedNatively,
    Foreign,
    Ignored,
}

#[derive(Clone, Copy, Debug)]
pub enum StudioFact {
    Installed,
    Generates,
    Found,
    HasCuda,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resolver {
    Linker,
    Loader,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PairFact {
    Mismatch,
    MissingSymbol,
}
