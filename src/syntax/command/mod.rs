//! The build command as the user has it, followed step by step and never run.

pub mod pip;
pub mod shell;
pub mod windows;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use itertools::Itertools;

use self::shell::{Piece, Word};
use super::cmake::arguments;
use super::cmake::arguments::Arguments;
use super::cmake::presets::Kind;
use crate::base::error::{Error, Known, Result};
use crate::base::paths::{SLASHES, program_name, tidy};
use crate::base::platform::Os;
use crate::base::which::which;
use crate::machine::Machine;

/// What `make -j` with no number counts as.
pub const UNLIMITED_JOBS: u64 = 1000;
const MAX_DEPTH: usize = 8;
const MAX_WORD_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub enum Tool {
    Cmake(Arguments),
    SetupPy(Vec<String>),
    Pip(pip::Install),
    /// A script that the project's profile may know, and its arguments.
    Script(Utf8PathBuf, Vec<String>),
}

/// The step that configures the build.
#[derive(Clone)]
pub struct Invocation {
    pub tool: Tool,
    /// The CMake or the Python that is run, as written.
    pub program: Option<String>,
    pub folder: Utf8PathBuf,
    /// `None` unsets.
    pub environment: IndexMap<String, Option<String>>,
    /// Folders that an earlier step removes.
    pub removed: Vec<Utf8PathBuf>,
    pub jobs: Option<u64>,
    /// A build or a workflow preset, which names the rest.
    pub later_preset: Option<(Kind, String)>,
    pub open_files: Option<u64>,
    pub updates_submodules: bool,
    has_built: bool,
}

pub fn read(words: &[String], machine: &Machine, folder: &Utf8Path) -> Result<Invocation> {
    let mut shell = Shell {
        machine,
        folder: folder.into(),
        exported: IndexMap::new(),
        local: IndexMap::new(),
        removed: Vec::new(),
        open_files: None,
        updates_submodules: false,
        found: None,
    };
    let words = match words {
        [script] if machine.os()? == Os::Windows => &[windows::as_posix(script)],
        _ => words,
    };
    shell::commands(words)?.iter().try_for_each(|words| shell.step(words, 0))?;
    shell.found.ok_or_else(|| {
        Error::new("the command starts no build").help("it should run cmake, setup.py or pip install")
    })
}

pub fn unknown_program(name: &str) -> Error {
    Error::new(format!("cannot tell what `{name}` does to the build"))
        .help("if it prepares the build, run it first and then buildprobe; if it wraps the build, give the cmake, setup.py or pip command that it runs")
}

struct Shell<'m> {
    machine: &'m Machine,
    folder: Utf8PathBuf,
    exported: IndexMap<String, Option<String>>,
    /// Assigned, and not exported.
    local: IndexMap<String, String>,
    removed: Vec<Utf8PathBuf>,
    open_files: Option<u64>,
    updates_submodules: bool,
    found: Option<Invocation>,
}

impl Shell<'_> {
    fn exported(&self, name: &str) -> Result<Option<String>> {
        self.exported.get(name).cloned().map_or_else(|| Ok(self.machine.variable(name)?), Ok)
    }

    fn variable(&self, name: &str) -> Result<Option<String>> {
        match self.local.get(name) {
            _ if name == "PWD" => Ok(Some(self.folder.to_string())),
            Some(value) => Ok(Some(value.clone())),
            None => self.exported(&name.replace(windows::X86, "(x86)")),
        }
    }

    fn output(&self, words: &[Word]) -> Result<String> {
        let words = self.expand(words)?;
        Ok(match &words.iter().map(String::as_str).collect_vec()[..] {
            ["nproc", ..]
            | ["sysctl", "-n", "hw.ncpu" | "hw.logicalcpu"]
            | ["getconf", "_NPROCESSORS_ONLN"] => self.machine.resources()?.cores.to_string(),
            ["pwd"] => self.folder.to_string(),
            ["dirname", path] => Utf8Path::new(path).parent().map_or("/", Utf8Path::as_str).into(),
            ["realpath", path] | ["readlink", "-f", path] => {
                self.machine.real(&self.folder.join(path))?.into()
            }
            ["which", name] | ["command", "-v", name] => {
                let path = self.exported("PATH")?.unwrap_or_default();
                let folders = path.split(self.machine.os()?.path_separator()).collect_vec();
                let exists = |path: &Utf8Path| Known::Ok(self.machine.exists(path) == Ok(true));
                // This is a POSIX shell's syntax, so no `.exe` is added on any system.
                which(name, &folders, Os::Linux, exists)?.unwrap_or_default().into()
            }
            _ => {
                let advice = "buildprobe runs nothing; put the result in the command, or leave off the quotes so that your shell does";
                return Err(
                    Error::new(format!("cannot tell what `$({})` prints", words.join(" "))).help(advice)
                );
            }
        })
    }

    /// One text for each piece, and whether the shell splits it.
    fn values(&self, word: &Word) -> Result<Vec<(String, bool)>> {
        let value = |(piece, is_quoted): &(Piece, bool)| {
            let text = match piece {
                Piece::Text(text) => return Ok((text.clone(), false)),
                Piece::Output(words) => self.output(words)?,
                Piece::Variable(name, fallback) => {
                    match (self.variable(name)?.filter(|value| !value.is_empty()), fallback) {
                        (None, Some(fallback)) => self.joined(fallback)?,
                        (value, _) => value.unwrap_or_default(),
                    }
                }
            };
            if text.len() > MAX_WORD_BYTES {
                Err(Error::new("a word of the command expands to more than 1 MB"))
            } else {
                Ok((text, !is_quoted))
            }
        };
        word.0.iter().map(value).collect()
    }

    fn joined(&self, word: &Word) -> Result<String> {
        Ok(self.values(word)?.into_iter().map(|(text, _)| text).collect())
    }

    fn expand(&self, words: &[Word]) -> Result<Vec<String>> {
        let mut fields: Vec<Option<String>> = Vec::new();
        for word in words {
            fields.push(None);
            for (text, splits) in self.values(word)? {
                let splits = splits && word.assigned_name().is_none();
                for (index, part) in text.split(|c: char| splits && c.is_ascii_whitespace()).enumerate() {
                    fields.extend((index > 0).then_some(None));
                    if let Some(field) = fields.last_mut().filter(|_| !splits || !part.is_empty()) {
                        field.get_or_insert_default().push_str(part);
                    }
                }
            }
        }
        Ok(fields.into_iter().flatten().collect())
    }

    fn step(&mut self, words: &[Word], depth: usize) -> Result<()> {
        // A prompt that was copied with the command.
        let words = words.strip_prefix(&[Word(vec![(Piece::Text("$".into()), false)])]).unwrap_or(words);
        let (assignments, words) =
            words.split_at(words.iter().take_while(|word| word.assigned_name().is_some()).count());
        let (words, outer) = (self.expand(words)?, (self.exported.clone(), self.local.clone()));
        for assignment in assignments {
            let text = self.joined(assignment)?;
            let (name, value) = text.split_once('=').unwrap_or_default();
            if words.is_empty() && self.exported(name)?.is_none() {
                self.local.insert(name.into(), value.into());
            } else {
                self.export(&text);
            }
        }
        let is_lasting = words.first().is_none_or(|name| ["export", "unset"].contains(&name.as_str()));
        self.run(&words, depth)?;
        if !is_lasting {
            (self.exported, self.local) = outer;
        }
        Ok(())
    }

    fn export(&mut self, word: &str) {
        let (name, value) =
            word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value.into())));
        if let Some(value) = value.or(self.local.shift_remove(name)) {
            self.exported.insert(name.into(), Some(value));
        }
    }

    fn run(&mut self, words: &[String], depth: usize) -> Result<()> {
        let Some((program, arguments)) = words.split_first() else { return Ok(()) };
        let name = &*program_name(program);
        let texts = arguments.iter().map(String::as_str).collect_vec();
        let operands = texts.iter().filter(|word| !word.starts_with('-'));
        match (name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), &texts[..]) {
            _ if depth > MAX_DEPTH => return Err(unknown_program(name)),
            ("export", _) => operands.for_each(|word| self.export(word)),
            ("set", [first, ..]) if first.contains('=') => self.export(&arguments.join(" ")),
            ("unset", _) => operands.for_each(|name| {
                self.local.shift_remove(*name);
                self.exported.insert(name.to_string(), None);
            }),
            ("env", ["-u" | "--unset", name, ..]) => {
                self.exported.insert(name.to_string(), None);
                return self.run(&[&words[..1], &arguments[2..]].concat(), depth);
            }
            ("env", [first, ..]) if !first.starts_with('-') => {
                let (assignments, rest) =
                    arguments.split_at(texts.iter().take_while(|word| word.contains('=')).count());
                assignments.iter().for_each(|word| self.export(word));
                return self.run(rest, depth + 1);
            }
            ("cd" | "pushd", [folder] | ["/d", folder]) if *folder != "-" => {
                self.folder = tidy(&self.folder.join(folder))
            }
            ("rm", _) => self.removed.extend(operands.map(|path| {
                tidy(&self.folder.join(
                    path.trim_end_matches("/*").trim_end_matches("CMakeCache.txt").trim_end_matches('*'),
                ))
            })),
            ("ulimit", ["-n" | "-Sn", count]) => self.open_files = count.parse().ok().or(Some(u64::MAX)),
            ("mkdir" | "echo" | "tee" | "true" | "ls" | "date" | "set" | "tail" | "head" | "cat", _) => {}
            ("nice", ["-n", _, ..]) => return self.run(&arguments[2..], depth + 1),
            ("time" | "nice" | "nohup" | "command" | "exec", _) => return self.run(arguments, depth + 1),
            ("sh" | "bash", ["-c" | "-ec", script]) => {
                let folder = self.folder.clone();
                shell::lexed(script, depth)?.iter().try_for_each(|words| self.step(words, depth + 1))?;
                self.folder = folder;
            }
            ("git", ["submodule", "update", ..]) => self.updates_submodules = true,
            ("git", ["submodule" | "status" | "log" | "describe", ..]) => {}
            // These come after the build.
            ("sudo" | "ctest" | "cpack" | "ldconfig" | "cp" | "mv" | "ln" | "strip", _)
                if self.found.is_some() => {}
            ("python" | "py", ["-c", ..]) if self.found.is_some() => {}
            ("cmake", ["-E" | "--install" | "--version", ..]) => {}
            ("cmake", ["--build" | "--workflow", ..]) | ("make" | "gmake" | "ninja", _) => {
                self.build(name, program, &texts)?
            }
            ("cmake", _) => self.start(Tool::Cmake(arguments::parse(arguments)?), Some(program))?,
            ("python" | "py", ["-m", "pip", ..]) => {
                self.start(Tool::Pip(pip::parse(words, 3)?), Some(program))?
            }
            ("pip", _) => self.start(Tool::Pip(pip::parse(words, 1)?), Some(program))?,
            ("uv", ["pip", ..]) => {
                let install = pip::parse(words, 2)?;
                let below = if self.machine.os()? == Os::Windows { "Scripts" } else { "bin" };
                let active = self.exported("VIRTUAL_ENV")?.or(self.exported("CONDA_PREFIX")?);
                let python =
                    install.python.clone().or(active.map(|folder| format!("{folder}/{below}/python")));
                self.start(Tool::Pip(install), python.as_ref())?;
            }
            ("python" | "py", [script, ..]) if Utf8Path::new(script).file_name() == Some("setup.py") => {
                self.start(Tool::SetupPy(arguments.into()), Some(program))?;
            }
            ("python" | "py" | "sh" | "bash", [script, ..]) if !script.starts_with('-') => {
                self.start(
                    Tool::Script(tidy(&self.folder.join(script)), arguments[1..].into()),
                    Some(program).filter(|_| name.starts_with("py")),
                )?;
            }
            ("module" | "ml" | "conda" | "mamba" | "micromamba" | "spack" | "source" | "call" | "", _) => {
                return Err(Error::new(format!(
                    "cannot follow `{}`, which changes the environment",
                    words.join(" ")
                ))
                .help("run it in your shell first, and give buildprobe the rest"));
            }
            // What was just built.
            _ if program.contains(SLASHES) && self.found.iter().any(|found| found.has_built) => {}
            _ if program.contains(SLASHES) || name.contains('.') => {
                self.start(
                    Tool::Script(tidy(&self.folder.join(program.replace('\\', "/"))), arguments.into()),
                    None,
                )?;
            }
            _ => return Err(unknown_program(name)),
        }
        Ok(())
    }

    fn start(&mut self, tool: Tool, program: Option<&String>) -> Result<()> {
        if let Some(earlier) = &self.found {
            // setup.py is often run to clean or to build, and then to install.
            if !matches!((&earlier.tool, &tool), (Tool::SetupPy(_), Tool::SetupPy(_))) {
                return Err(match (&earlier.tool, &tool) {
                    (Tool::Script(script, _), _) | (_, Tool::Script(script, _)) => {
                        unknown_program(script.as_str())
                    }
                    _ => Error::new("the command starts more than one build or install")
                        .help("run those that prepare the build first, and give buildprobe the last"),
                });
            }
        }
        self.found = Some(Invocation {
            tool,
            program: program.cloned(),
            folder: self.folder.clone(),
            environment: self.exported.clone(),
            removed: self.removed.clone(),
            jobs: None,
            later_preset: None,
            open_files: self.open_files,
            updates_submodules: self.updates_submodules,
            has_built: false,
        });
        Ok(())
    }

    /// `make`, `ninja` or `cmake --build`.
    fn build(&mut self, name: &str, program: &String, words: &[&str]) -> Result<()> {
        let after = |names: &[&str]| {
            let index = words.iter().rposition(|word| names.iter().any(|name| word.starts_with(name)))?;
            let attached =
                names.iter().find_map(|name| words[index].strip_prefix(name))?.trim_start_matches('=');
            Some(
                Some(attached)
                    .filter(|value| !value.is_empty())
                    .or(words.get(index + 1).copied())
                    .unwrap_or_default(),
            )
        };
        let is_cmake = name.starts_with("cmake");
        let preset = after(&["--preset"]).or(after(&["--workflow"]));
        if self.found.is_none() {
            let folder = if is_cmake { after(&["--build"]) } else { after(&["-C"]) }.unwrap_or(".");
            let arguments = Arguments {
                path: preset.is_none().then(|| folder.into()),
                only_builds: preset.is_none(),
                ..Arguments::default()
            };
            self.start(Tool::Cmake(arguments), is_cmake.then_some(program))?;
        }
        let by_variable = match is_cmake {
            true => self.exported("CMAKE_BUILD_PARALLEL_LEVEL")?,
            false => self
                .exported("MAKEFLAGS")?
                .and_then(|flags| Some(flags.split_once("-j")?.1.trim().split(' ').next()?.into())),
        };
        let cores = self.machine.resources()?.cores;
        let Some(found) = &mut self.found else { return Ok(()) };
        let has_ninja =
            name == "ninja" || matches!(&found.tool, Tool::Cmake(arguments) if arguments.names_ninja());
        let asked =
            after(&["-j", "--jobs", "--parallel"]).map(|count| count.parse().ok().filter(|count| *count > 0));
        let jobs = match asked {
            Some(None) if is_cmake && has_ninja => None,
            Some(count) => count.or(Some(UNLIMITED_JOBS)),
            None if name == "ninja" => Some(cores + 2),
            None => by_variable.and_then(|count: String| count.parse().ok()).or((!is_cmake).then_some(1)),
        };
        // A later `make install` has nothing left to compile.
        found.jobs = found.jobs.or(jobs);
        found.has_built = true;
        let kind = if words.first() == Some(&"--workflow") { Kind::Workflow } else { Kind::Build };
        found.later_preset = found.later_preset.take().or(preset.map(|name| (kind, name.into())));
        Ok(())
    }
}
