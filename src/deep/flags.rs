//! Tries each distinct compiler and set of flags on an empty file, and learns its macros and include folders.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::command::Command;
use super::executor::Executor;
use super::graph::StepId;
use super::leads;
use super::origins::Origins;
use super::workspace::{Deadline, NOWHERE, OUT_OF_TIME, Workspace};
use crate::base::{Evidence, Known, Language, Unknown, program_name, tidy};
use crate::host::{files, tree};
use crate::machine::{Dialect, Goal, Outcome, SOURCES};
use crate::model::{Fault, FaultKind};
use crate::syntax::build_file::Source;
use crate::syntax::c::{Macro, Name};
use crate::syntax::diagnostics::compiler::{CompileError, search_folders};
use crate::syntax::flag::{Flag, Role};

/// A trial of flags leaves these out, so that commands which differ only in them share one trial.
const FOR_PREPROCESSOR: [&str; 14] = [
    "-I",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-D",
    "-U",
    "-include",
    "-Xclang",
    "/I",
    "/D",
    "/FI",
    "/Yu",
    "/Fp",
    "-external:I",
];
/// `-pedantic` refuses a file with nothing in it.
const EMPTY_FILE: &str = "typedef int buildprobe_nothing;\n";

/// The compiles that have one and the same command, but for their files.
pub struct Group {
    pub flags: Command,
    pub members: Vec<StepId>,
    /// An index into `Flags::sets`.
    pub set: usize,
}

/// A compiler with flags, without those for the preprocessor.
pub struct FlagSet {
    pub command: Command,
    pub language: Language,
    pub outcome: Known<Outcome>,
    /// What it made of the empty file.
    pub object: Utf8PathBuf,
    pub defaults: Option<Defaults>,
}

/// What a compiler has before any `-I` and `-D`.
#[derive(Default)]
pub struct Defaults {
    pub folders: Vec<Utf8PathBuf>,
    pub macros: HashMap<Name, Macro>,
    /// Such as `gcc 12.2.0`.
    pub label: Option<String>,
}

pub struct Flags {
    pub groups: Vec<Group>,
    pub sets: Vec<FlagSet>,
    group_of: HashMap<StepId, usize>,
}

impl Flags {
    pub fn try_all(executor: &Executor, deadline: Deadline) -> Self {
        let (graph, workspace) = (executor.graph, executor.workspace);
        let mut members: IndexMap<(Language, Command), Vec<StepId>> = IndexMap::new();
        // In parts, since the words of all the commands at once would take much memory.
        for compiles in graph.compiles().chunks(256) {
            let flags = |(id, source): &(StepId, Source)| match source {
                Source::CFamily(language) => {
                    Some(((*language, executor.command(*id).flags(graph.source(*id))), *id))
                }
                _ => None,
            };
            let all: Vec<_> = compiles.par_iter().filter_map(flags).collect();
            all.into_iter().for_each(|(key, id)| members.entry(key).or_default().push(id));
        }
        let mut distinct = IndexSet::new();
        let groups = Vec::from_iter(members.into_iter().map(|((language, flags), members)| {
            let bare = Command { folder: workspace.build.clone(), ..flags.without(&FOR_PREPROCESSOR) };
            Group { set: distinct.insert_full((language, bare)).0, flags, members }
        }));
        let try_one = |(language, command): &(Language, Command)| {
            FlagSet::try_on_empty_file(workspace, command, *language, deadline)
        };
        let sets = executor.side_by_side("trying flags", &Vec::from_iter(distinct), try_one);
        let group_of = groups
            .iter()
            .enumerate()
            .flat_map(|(index, group)| group.members.iter().map(move |id| (*id, index)));
        Self { group_of: group_of.collect(), groups, sets }
    }

    pub fn group_of(&self, compile: StepId) -> Option<&Group> {
        self.group_of.get(&compile).map(|index| &self.groups[*index])
    }

    pub fn set_of(&self, compile: StepId) -> Option<&FlagSet> {
        self.group_of(compile).map(|group| &self.sets[group.set])
    }

    /// One fault for each distinct refusal, with the compiles that share it. The real command of one of them
    /// must fail in the same way, since the trial differs from it.
    pub fn faults(
        &self,
        executor: &Executor,
        origins: &Origins,
        deadline: Deadline,
    ) -> Vec<(Fault, Vec<StepId>)> {
        let refused = self.groups.iter().filter_map(|group| Some((self.sets[group.set].refusal()?, group)));
        let mut by_message: IndexMap<_, Vec<&Group>> = IndexMap::new();
        refused.for_each(|(message, group)| by_message.entry(message).or_default().push(group));
        let fault = |(message, groups): (String, Vec<&Group>)| {
            let (set, first) = (&self.sets[groups[0].set], groups[0].members[0]);
            executor.prepare_outputs(first).ok()?;
            let real = executor.run_lines(&executor.graph.steps[first].lines, deadline).ok()?;
            let is_confirmed = !real.succeeded && real.output.split_whitespace().join(" ").contains(&message);
            let members = groups.iter().flat_map(|group| group.members.clone()).collect_vec();
            is_confirmed
                .then(|| (set.fault(&message, executor.graph.source(first), origins, deadline), members))
        };
        by_message.into_iter().filter_map(fault).collect()
    }
}

impl FlagSet {
    fn try_on_empty_file(
        workspace: &Workspace,
        command: &Command,
        language: Language,
        deadline: Deadline,
    ) -> Self {
        let folder = workspace.own_file("flags");
        let outcome = compile_empty_file(workspace, &command.words, language, &folder, deadline);
        let is_accepted = outcome.as_ref().is_ok_and(|outcome| outcome.succeeded);
        let command = Command { folder, words: command.words.clone() };
        let defaults = is_accepted.then(|| Defaults::of(workspace, &command, language, deadline)).flatten();
        Self { object: command.folder.join("probe.o"), command, language, outcome, defaults }
    }

    fn refusal(&self) -> Option<String> {
        let outcome = self.outcome.as_ref().ok().filter(|outcome| !outcome.succeeded)?;
        Some(CompileError::first_in(&outcome.output).message)
    }

    pub fn is_nvcc(&self) -> bool {
        program_name(self.command.program()) == "nvcc"
    }

    pub fn evidence(&self) -> Evidence {
        let label = self.defaults.as_ref().and_then(|defaults| defaults.label.clone());
        Evidence::new(label.unwrap_or(format!("{} compiler", self.language.title())), self.command.program())
    }

    fn fault(&self, message: &str, source: &Utf8Path, origins: &Origins, deadline: Deadline) -> Fault {
        let (workspace, words) = (origins.workspace, &self.command.words);
        let refusal_of = |words: &[String]| {
            let outcome =
                compile_empty_file(workspace, words, self.language, &workspace.own_file("flags"), deadline)
                    .ok()?;
            Some((!outcome.succeeded).then(|| CompileError::first_in(&outcome.output).message))
        };
        // The flag that the message names is the likeliest, so it is left out first.
        let flags = Flag::of_words(words[1..].iter().cloned(), Role::Compile);
        let parts =
            |flag: &Flag| flag.words.concat().split(['=', ',', '[', ']']).map(String::from).collect_vec();
        let is_named =
            |flag: &&Flag| parts(flag).iter().any(|part| part.len() > 3 && message.contains(part.as_str()));
        let culprit = flags.iter().sorted_by_key(|flag| !is_named(flag)).find(|left_out| {
            let kept = flags.iter().filter(|flag| flag != left_out).flat_map(|flag| flag.words.clone());
            refusal_of(&words[..1].iter().cloned().chain(kept).collect_vec())
                .is_some_and(|other| other.as_deref() != Some(message))
        });
        let accepts =
            |other: &Utf8PathBuf| refusal_of(&[&[other.to_string()], &words[1..]].concat()) == Some(None);
        let other = other_copies(workspace, self.command.program().into()).into_iter().find(accepts);
        let bare = Command { words: words[..1].into(), ..self.command.clone() };
        let label =
            Defaults::of(workspace, &bare, self.language, deadline).and_then(|defaults| defaults.label);
        let mut fault = Fault::new(FaultKind::Flags, message, program_name(self.command.program()))
            .because([Evidence::new(label.unwrap_or(self.evidence().subject), self.command.program())])
            .because(culprit.map(|flag| Evidence::new(flag.to_string(), "is the flag that it refuses")))
            .advising(other.map(|other| format!("configure afresh with {other}, which takes these flags")));
        fault.leads.extend(
            Language::GPU.contains(&self.language).then(|| leads::of_gpu_code(origins)).into_iter().flatten(),
        );
        fault.command =
            Some(workspace.pasted(&self.command.with(["-c", source.as_str(), "-o", NOWHERE]).words));
        origins.explain_source(
            culprit.into_iter().fold(fault, |fault, flag| origins.explain_flag(fault, &flag.words[0])),
            source,
        )
    }
}

/// The programs of the same name in `PATH`.
pub fn other_copies(workspace: &Workspace, program: &Utf8Path) -> Vec<Utf8PathBuf> {
    let real = |path: &Utf8Path| Some(files::entry(path).ok()??.real);
    let path = workspace.variable("PATH").unwrap_or_default();
    let copies = path
        .split(workspace.os.path_separator())
        .filter_map(|folder| Some(Utf8Path::new(folder).join(program.file_name()?)));
    copies
        .filter(|copy| real(copy).is_some() && real(copy) != real(program))
        .unique_by(|copy| real(copy))
        .collect()
}

fn compile_empty_file(
    workspace: &Workspace,
    words: &[String],
    language: Language,
    folder: &Utf8Path,
    deadline: Deadline,
) -> Known<Outcome> {
    if deadline.has_passed() {
        return Err(Unknown(OUT_OF_TIME.into()));
    }
    let source = SOURCES[language as usize];
    tree::write(&folder.join(source), EMPTY_FILE).map_err(|error| Unknown(error.to_string()))?;
    let words = Dialect::of(words).command(words, &[source], Goal::Object);
    workspace.run(&Command { folder: folder.into(), words }, deadline)
}

impl Defaults {
    /// `command` is to run in a folder that holds the empty file.
    fn of(workspace: &Workspace, command: &Command, language: Language, deadline: Deadline) -> Option<Self> {
        let source = SOURCES[language as usize];
        let command = match program_name(command.program()).as_str() {
            _ if command.dialect() == Dialect::Msvc => return None,
            // nvcc preprocesses for only one architecture.
            "nvcc" => command.without(&["--generate-code", "-gencode", "-arch"]).with([
                "-E",
                "-Xcompiler=-dM,-v",
                source,
            ]),
            _ => command.with(["-E", "-dM", "-v", source]),
        };
        let output = workspace.run(&command, deadline).ok().filter(|outcome| outcome.succeeded)?.output;
        let defined: HashMap<_, _> =
            output.lines().filter_map(|line| line.strip_prefix("#define ")?.split_once(' ')).collect();
        let mut macros: HashMap<_, _> =
            defined.iter().map(|(name, value)| (Name::of(name), Macro::with_value(value))).collect();
        // These are built in, so `-dM` does not list them.
        macros.extend(
            ["__has_include", "__has_feature", "__has_builtin"].map(|name| (Name::of(name), Macro::Unknown)),
        );
        // A CUDA file is compiled once with `__CUDA_ARCH__` and once without.
        macros.extend((language == Language::Cuda).then(|| (Name::of("__CUDA_ARCH__"), Macro::Unknown)));
        let label = |(name, parts): (&str, [&str; 2])| {
            Some(format!("{name} {}.{}", defined.get(parts[0])?, defined.get(parts[1])?))
        };
        let compilers = [
            ("nvcc", ["__CUDACC_VER_MAJOR__", "__CUDACC_VER_MINOR__"]),
            ("clang", ["__clang_major__", "__clang_minor__"]),
            ("gcc", ["__GNUC__", "__GNUC_MINOR__"]),
        ];
        let folders = search_folders(&output).into_iter().map(|folder| {
            // A compiler's own folders are written with `..` after a link.
            let real = folder.contains("..").then(|| files::entry(folder.into()).ok().flatten()).flatten();
            real.map_or_else(|| tidy(folder.into()), |entry| entry.real)
        });
        Some(Self { folders: folders.collect(), macros, label: compilers.into_iter().find_map(label) })
    }
}
