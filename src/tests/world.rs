//! A made-up machine, put together from the parts in `tests/scenarios/parts.toml`.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;

use crate::base::pattern::{matches, matching};
use crate::base::{
    Arch, Cpu, Entry, EntryKind, Gpu, Gpus, Known, Language, Os, Resources, Unknown, Version, with_slashes,
};
use crate::knowledge::catalog::{cpus, gpus, isa};
use crate::machine::{
    Answer, Ask, Family, Goal, Identity, Interpreter, Library, Oracle, Outcome, Program, Question, Trial,
    Vocabulary, digest,
};

pub const SOURCE: &str = "/src";

#[derive(Clone, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
pub enum File {
    Text(String),
    Link {
        link: Utf8PathBuf,
    },
    /// A GPU compiler fails with the message given for any argument that ends in that key.
    Tool {
        banner: String,
        #[serde(default)]
        fails: BTreeMap<String, String>,
        library: Option<Library>,
        #[serde(default)]
        arches: Vec<Arch>,
    },
    Compiler {
        compiler: Compiler,
    },
    Library {
        library: Library,
        symbol: Option<String>,
    },
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Compiler {
    family: Family,
    version: Version,
    arch: Option<Arch>,
    os: Option<Os>,
    /// Flags that it only warns about.
    #[serde(default)]
    ignores: Vec<String>,
    /// Instruction sets, flags, `openmp` or `everything`.
    #[serde(default)]
    lacks: Vec<String>,
    #[serde(default)]
    assembler_lacks: Vec<String>,
    /// It warns of an unknown option on every run, whatever the flags.
    #[serde(default)]
    grumbles: bool,
    #[serde(default)]
    hangs: bool,
}

#[derive(Clone)]
pub struct World {
    os: Os,
    cpu: Cpu,
    gpus: Gpus,
    resources: Resources,
    pub variables: BTreeMap<String, String>,
    pub files: BTreeMap<Utf8PathBuf, File>,
}

impl World {
    pub fn new() -> Self {
        let variables = [("PATH".into(), "/usr/bin".into())].into();
        let files = [(Utf8Path::new(SOURCE).join("README"), File::Text(String::new()))].into();
        let mut world = Self {
            os: Os::Linux,
            cpu: cpus::named("haswell").unwrap(),
            gpus: Gpus::default(),
            resources: Resources {
                cores: 8,
                memory_bytes: 64 << 30,
                open_files: Some(65536),
                is_root: false,
            },
            variables,
            files,
        };
        ["gcc 12.2.0", "cmake 3.31.0", "blas"].into_iter().for_each(|part| world.add(part));
        world
    }

    /// `NAME [VERSION [ROOT]]`, or one of `cpu NAME`, `gpu TARGET [DRIVER]`, `os NAME`, `ulimit FILES`, `memory GB`, `root`, `rosetta`, `path FOLDER` and `without PATH`.
    pub fn add(&mut self, part: &str) {
        let mut words = part.splitn(3, ' ');
        let (name, version, root) =
            (words.next().unwrap(), words.next().unwrap_or(""), words.next().unwrap_or("/usr"));
        match name {
            "cpu" => self.cpu = cpus::named(version).unwrap(),
            "gpu" => {
                // A product's name stands for itself, and each AMD GPU is one node after the CPU's.
                let name = if Gpu::named(version).is_some() { "a GPU" } else { version };
                let node = version.starts_with("gfx").then_some(self.gpus.devices.len() as u32 + 1);
                self.gpus.devices.push(Gpu { name: name.into(), node, ..gpus::named(version).unwrap() });
                self.gpus.nvidia_driver = root.parse().ok();
            }
            "ulimit" => self.resources.open_files = version.parse().ok(),
            "root" => self.resources.is_root = true,
            "memory" => self.resources.memory_bytes = version.parse::<u64>().unwrap() << 30,
            "rosetta" => self.cpu.translates = true,
            "os" => {
                self.os = Os::named(version);
                if self.os == Os::Windows {
                    self.files.retain(|path, _| path.starts_with(SOURCE));
                    self.variables = [
                        ("PATH", "C:/bin"),
                        ("ProgramFiles", "C:/Programs"),
                        ("ProgramFiles(x86)", "C:/Programs"),
                    ]
                    .map(|(name, value)| (name.into(), value.into()))
                    .into();
                    self.add("windows 3.31.0");
                }
            }
            "path" => self
                .variables
                .get_mut("PATH")
                .unwrap()
                .insert_str(0, &format!("{version}{}", self.os.path_separator())),
            "without" => self.files.retain(|path, _| !path.as_str().starts_with(version)),
            _ => {
                let numbers = version
                    .split('.')
                    .chain(["0"; 3])
                    .map(|number| number.parse().unwrap_or(0))
                    .collect::<Vec<u32>>();
                let text = include_str!("../../tests/scenarios/parts.toml")
                    .split("\n[")
                    .find_map(|table| table.strip_prefix(&format!("{name}]")))
                    .unwrap_or_else(|| panic!("no part is called {name}"))
                    .replace("$version", version)
                    .replace("$root", root)
                    .replace("$packed", &(numbers[0] * 1000 + numbers[1] * 10).to_string())
                    .replace("$major", &numbers[0].to_string())
                    .replace("$minor", &numbers[1].to_string())
                    .replace("$patch", &numbers[2].to_string());
                self.files.extend(toml::from_str::<BTreeMap<Utf8PathBuf, File>>(&text).unwrap());
            }
        }
    }

    fn real(&self, path: &Utf8Path) -> Utf8PathBuf {
        let start = if path.as_str().starts_with("C:") { Utf8PathBuf::new() } else { SOURCE.into() };
        path.components().fold(start, |folder, name| {
            let path = with_slashes(folder.join(name).components().collect());
            match self.files.get(&path) {
                Some(File::Link { link }) => self.real(&folder.join(link)),
                _ => path,
            }
        })
    }

    fn file(&self, path: impl AsRef<Utf8Path>) -> Option<&File> {
        self.files.get(&self.real(path.as_ref()))
    }

    fn names(&self, folder: &Utf8Path) -> Vec<String> {
        let folder = self.real(folder);
        self.files
            .keys()
            .filter_map(|path| path.strip_prefix(&folder).ok()?.iter().next())
            .unique()
            .map_into()
            .collect()
    }

    fn entry(&self, path: &Utf8Path) -> Option<Entry> {
        let kind = match self.file(path) {
            Some(File::Tool { .. } | File::Compiler { .. }) => EntryKind::Program,
            Some(_) => EntryKind::File,
            None => Some(EntryKind::Folder).filter(|_| !self.names(path).is_empty())?,
        };
        Some(Entry { kind, real: self.real(path) })
    }

    fn compiler(&self, command: &[String]) -> Known<&Compiler> {
        match self.file(&command[0]) {
            Some(File::Compiler { compiler }) if compiler.hangs => Err(Unknown("it did not finish".into())),
            Some(File::Compiler { compiler }) => Ok(compiler),
            _ => Err(Unknown("it is not a compiler".into())),
        }
    }

    fn identity(&self, command: &[String]) -> Known<Result<Identity, String>> {
        let compiler = self.compiler(command)?;
        let mut baseline = BTreeSet::new();
        for flag in command.iter().filter_map(|word| word.strip_prefix("-m")) {
            match flag.strip_prefix("arch=").or(flag.strip_prefix("cpu=")) {
                Some("native") => baseline.extend(self.cpu.features.clone()),
                Some(name) => baseline.extend(cpus::named(name).unwrap().features),
                None => baseline.extend(isa::named(flag).ok().map(|extension| extension.name.clone())),
            }
        }
        let named = command.iter().skip_while(|word| *word != "-arch").nth(1).map(|name| Arch::named(name));
        let (family, version) = (compiler.family, Some(compiler.version.clone()));
        let (arch, os) = (named.or(compiler.arch).unwrap_or(self.cpu.arch), compiler.os.unwrap_or(self.os));
        Ok(Ok(Identity { family, version, arch, os, baseline }))
    }

    fn trial(&self, trial: &Trial) -> Known<Outcome> {
        if let Some(File::Tool { fails, .. }) = self.file(&trial.command[0]) {
            let is_dry = trial.program == Program::Text(String::new());
            let default_host =
                (!is_dry && !trial.command.contains(&"-ccbin".into())).then_some("default host");
            let mut arguments = trial.command.iter().map(String::as_str).chain(default_host);
            let failure = arguments.find_map(|word| fails.iter().find(|(ending, _)| word.ends_with(*ending)));
            return Ok(Outcome {
                succeeded: failure.is_none(),
                output: failure.map(|(_, text)| text.clone()).unwrap_or_default(),
                ran: false,
            });
        }
        let compiler = self.compiler(&trial.command)?;
        if let Program::Text(text) = &trial.program
            && let Some(outcome) = self.use_of_files(trial, text)
        {
            return Ok(outcome);
        }
        let has = |flag: &str| trial.command.iter().any(|word| word == flag);
        if let Some(flag) = compiler.ignores.iter().find(|flag| has(flag)) {
            let output = format!("cl : Command line warning D9002 : ignoring unknown option '{flag}'");
            return Ok(Outcome { succeeded: true, output, ran: false });
        }
        let unknown = compiler.lacks.iter().any(|name| {
            name == "everything" || has(&format!("-m{name}")) || has(&format!("-f{name}")) || has(name)
        });
        let probe = if let Program::Probe(name) = &trial.program { Some(name) } else { None };
        let needs_library = matches!(&trial.program, Program::Text(text) if text.contains("<new>"));
        let (succeeded, output) = if needs_library
            && (trial.command[0].ends_with("/cc") || has("-nostdinc++"))
        {
            (false, "undefined reference to `operator new'")
        } else if unknown || has("-fbogus") {
            (false, "error: unrecognized command-line option")
        } else if probe.is_some() && has("-mgeneral-regs-only")
            || probe
                .is_some_and(|name| has("-mcpu=native") && compiler.lacks.contains(&format!("native {name}")))
        {
            (false, "error: inlining failed")
        } else if probe.is_some_and(|name| compiler.assembler_lacks.contains(name))
            && trial.goal > Goal::Assembly
        {
            (false, "Error: no such instruction")
        } else if has("-Wstrict-prototypes") && trial.language == Language::Cxx {
            (true, "warning: command-line option '-Wstrict-prototypes' is valid for C/ObjC but not for C++")
        } else {
            (true, if compiler.grumbles { "warning: unknown warning option" } else { "" })
        };
        Ok(Outcome { succeeded, output: output.into(), ran: trial.goal == Goal::Run })
    }

    /// The trials whose outcome depends on the machine's files. A linker fails with the message in its `fails[""]`.
    fn use_of_files(&self, trial: &Trial, text: &str) -> Option<Outcome> {
        let failed = |output: &str, ran| Some(Outcome { succeeded: false, output: output.into(), ran });
        let printed = |output: String| Some(Outcome { succeeded: true, output, ran: true });
        let variable =
            |name: &str| trial.environment.get(name).cloned().unwrap_or(self.variables.get(name).cloned());
        let after = |flag: &str| {
            trial.command.iter().filter_map(|word| word.strip_prefix(flag)).map(String::from).collect_vec()
        };
        let first = |folders: &[String], name: &str| {
            let mut files =
                folders.iter().flat_map(|list| list.split(':')).map(|folder| format!("{folder}/{name}"));
            files.find(|file| self.file(file).is_some())
        };
        let linker = first(&[after("-B"), Vec::from_iter(variable("PATH"))].concat(), "ld");
        if let Some(File::Tool { fails, .. }) = linker.and_then(|linker| self.file(linker))
            && let Some(message) = fails.get("")
        {
            return failed(message, false);
        }
        if text.contains("Python.h") && first(&after("-I"), "Python.h").is_none() {
            return failed("fatal error: Python.h: No such file or directory", false);
        }
        if let Some(header) = ["mpi.h", "hdf5.h"].iter().find(|name| text.contains(*name)) {
            return failed(&format!("fatal error: {header}: No such file or directory"), false);
        }
        if text.contains("sgemm_") && !trial.command.iter().any(|word| word.ends_with(".so")) {
            return failed("undefined reference to `sgemm_'", false);
        }
        if text.contains("GetCudartVersion") {
            return printed(
                self.symbol(trial.command.iter().find(|word| word.ends_with(".so"))?.as_str().into())?
                    .clone(),
            );
        }
        if !text.contains("dladdr") {
            return None;
        }
        // The libstdc++ of GCC 9 is too old for ordinary code.
        let is_old = |file: &String| self.symbol(file.as_str().into()).is_some();
        if first(&after("-L"), "libstdc++.so").is_some_and(|file| is_old(&file)) {
            return failed("undefined reference to `std::__throw_bad_array_new_length()'", false);
        }
        let (old_tags, new_tags) = (after("-Wl,--disable-new-dtags,-rpath,"), after("-Wl,-rpath,"));
        let order =
            [old_tags, Vec::from_iter(variable("LD_LIBRARY_PATH")), new_tags, vec!["/usr/lib".into()]]
                .concat();
        let file = variable("LD_PRELOAD").or(first(&order, "libstdc++.so.6"))?;
        if is_old(&file) {
            failed(
                &format!("probe.exe: {file}: version `GLIBCXX_3.4.30' not found (required by probe.exe)"),
                true,
            )
        } else {
            printed(file)
        }
    }

    /// A made-up library has one symbol, which it both defines and imports from its dependencies.
    fn symbol(&self, path: &Utf8Path) -> Option<&String> {
        if let Some(File::Library { symbol, .. }) = self.file(path) { symbol.as_ref() } else { None }
    }
}

impl Oracle for World {
    fn answer(&self, question: &Question) -> Known<Answer> {
        let text = |path: &Utf8Path| match self.file(path) {
            Some(File::Text(text) | File::Tool { banner: text, .. }) => text.as_str(),
            _ => "",
        };
        let arches = |path: &Utf8Path| match self.file(path) {
            Some(File::Tool { arches, .. }) => arches.clone(),
            _ => Vec::new(),
        };
        let failure_on = |path: &Utf8Path, flag: &str| match self.file(path) {
            Some(File::Tool { fails, .. }) => fails.get(flag).cloned(),
            _ => None,
        };
        match question {
            Question::Architectures(ask) => ask.answer(arches(&ask.path)),
            Question::VisualStudios(ask) => ask.answer(Vec::new()),
            Question::VariableNames(ask) => ask.answer(
                self.variables.keys().filter(|name| name.starts_with(&ask.prefix)).cloned().collect(),
            ),
            Question::DllOf(ask) => {
                ask.answer(Some(text(&ask.path)).filter(|name| !name.is_empty()).map(Into::into))
            }
            Question::DllVersion(ask) => ask.answer(Version::leading(text(&ask.path))),
            Question::Os(ask) => ask.answer(self.os),
            Question::Cpu(ask) => ask.answer(self.cpu.clone()),
            Question::Gpus(ask) => ask.answer(self.gpus.clone()),
            Question::GpuUuids(ask) => {
                ask.answer((0..self.gpus.devices.len()).map(|index| format!("GPU-{index}abc")).collect())
            }
            Question::LoaderCache(ask) => ask.answer(self.file("/etc/ld.so.cache").map(|_| {
                text("/etc/ld.so.cache".into())
                    .lines()
                    .filter(|file| file.ends_with(&ask.soname))
                    .map_into()
                    .collect()
            })),
            // The lab has the real tools for these.
            Question::CompatibleDrivers(ask) => ask.answer(None),
            Question::GpuImages(ask) => ask.answer(None),
            Question::LinkedProgram(ask) => ask.answer(None),
            Question::Resources(ask) => ask.answer(self.resources.clone()),
            Question::FreeSpace(ask) => {
                ask.answer(if ask.path.as_str().contains("small") { 1 << 30 } else { 1 << 40 })
            }
            Question::OwnFile(ask) => ask.answer(
                Some(format!("/usr/lib/{}", ask.name).into()).filter(|path| self.file(path).is_some()),
            ),
            Question::Python(ask) => {
                let (program, root) = (&ask.program, ask.program.ancestors().nth(2).unwrap());
                ask.answer(Interpreter {
                    version: Version::leading(text(program).trim_start_matches("Python")).unwrap(),
                    executable: program.clone(),
                    include: root.join("include/python3"),
                    link_command: format!("gcc -B {root}/compiler_compat -shared"),
                    folders: vec![root.join("site-packages")],
                    machine: arches(program).first().map(|arch| arch.name().into()),
                })
            }
            Question::MovedSubmodules(ask) => {
                let lines = text(&ask.checkout.join(".git")).lines();
                ask.answer(lines.filter_map(|line| line.strip_prefix('+')).map_into().collect())
            }
            Question::Variable(ask) => ask.answer(self.variables.get(&ask.name).cloned()),
            Question::VariableDigests(ask) => {
                ask.answer(self.variables.keys().map(|name| digest(name)).collect())
            }
            Question::Entry(ask) => ask.answer(self.entry(&ask.path)),
            Question::Names(ask) => ask.answer(matching(self.names(&ask.folder), &ask.pattern, self.os)?),
            Question::Folders(ask) => {
                let names = self.names(&ask.folder).into_iter();
                ask.answer(names.filter(|name| self.file(ask.folder.join(name)).is_none()).collect())
            }
            Question::Text(ask) if self.file(&ask.path).is_none() => {
                Err(Unknown(format!("cannot read {}", ask.path)))
            }
            Question::Text(ask) => ask.answer(Ok(text(&ask.path).into())),
            Question::Matches(ask) => ask.answer(matches(text(&ask.path), &ask.pattern)?),
            Question::Library(ask) => ask.answer(match self.file(&ask.path) {
                Some(File::Library { library, .. }) => Some(library.clone()),
                Some(File::Tool { library, .. }) => library.clone(),
                _ => None,
            }),
            Question::MissingSymbols(ask) => {
                let missing =
                    self.symbol(&ask.consumer).filter(|needed| Some(*needed) != self.symbol(&ask.provider));
                ask.answer(Vec::from_iter(missing.cloned()))
            }
            Question::Banner(ask) => match failure_on(&ask.program, "--version") {
                Some(message) => Err(Unknown(message)),
                None => ask.answer(text(&ask.program).into()),
            },
            Question::StartFailure(ask) => ask.answer(failure_on(&ask.program, "--version")),
            Question::PresetsFault(ask) => ask.answer(failure_on(&ask.cmake, "--list-presets")),
            // The file beside it lists its modules and its commands alike.
            Question::CmakeVocabulary(ask) => match self.file(ask.cmake.with_extension("words")) {
                Some(File::Text(words)) => {
                    let words = words.split_whitespace().map(String::from).collect_vec();
                    ask.answer(Vocabulary { modules: words.clone(), commands: words })
                }
                _ => Err(Unknown("this CMake does not list its modules".into())),
            },
            Question::Tags(ask) => ask.answer(text(&ask.checkout.join(".git")).lines().map_into().collect()),
            Question::Identity(ask) => ask.answer(self.identity(&ask.command)?),
            Question::Trial(ask) => ask.answer(self.trial(ask)?),
        }
    }
}
