//! The build files that CMake generates, for Ninja and for Make, read as one list of steps.

pub mod makefile;
pub mod ninja;
pub mod recorded;

use camino::{Utf8Path, Utf8PathBuf};

use crate::base::{Known, Language};

/// Gives the text of a file that a build file names.
pub type Reader<'a> = &'a dyn Fn(&Utf8Path) -> Known<String>;

#[derive(Default)]
pub struct BuildFile {
    pub steps: Vec<Step>,
    /// What is built when no target is named.
    pub defaults: Vec<Utf8PathBuf>,
}

/// Its paths are absolute, and its lines are for a shell that starts in the build folder.
#[derive(Debug, Default)]
pub struct Step {
    pub action: Action,
    pub outputs: Vec<Utf8PathBuf>,
    /// For a compile, the source comes first.
    pub inputs: Vec<Utf8PathBuf>,
    /// Order-only prerequisites: they are built earlier, but the step need not read them.
    pub after: Vec<Utf8PathBuf>,
    pub lines: Vec<String>,
    /// The lines that make a linked file's versioned names, such as `libz.so.1`.
    pub symlinks: Vec<String>,
    /// It has `PRE_LINK` or `POST_BUILD` commands, which are not among the lines.
    pub has_hooks: bool,
    /// A file of arguments that the build tool writes before it runs the lines.
    pub response_file: Option<(Utf8PathBuf, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Action {
    /// A name for other steps.
    #[default]
    Phony,
    Compile(Source),
    Archive,
    Link(Artifact),
    /// A command of the project's own, from `add_custom_command` or `add_custom_target`.
    Custom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    CFamily(Language),
    /// Assembly, or whatever a custom command turns into an object file, as FindCUDA's do.
    Opaque,
    /// Fortran and the like, whose files must be compiled in an order that only the build finds out.
    Ordered,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Artifact {
    Executable,
    /// A shared library, or a module that is loaded at run time.
    Shared,
    /// The object file that CUDA's separable compilation links.
    DeviceCode,
}

impl Source {
    /// From CMake's name for a language.
    fn named(language: &str) -> Self {
        match language {
            "C" => Self::CFamily(Language::C),
            "CXX" => Self::CFamily(Language::Cxx),
            "CUDA" => Self::CFamily(Language::Cuda),
            "HIP" => Self::CFamily(Language::Hip),
            "Fortran" | "Swift" | "ISPC" => Self::Ordered,
            _ => Self::Opaque,
        }
    }
}

impl Step {
    /// A custom command that compiles one source to one object file counts as a compile.
    fn classify_custom(&mut self) {
        const SOURCES: [&str; 8] = ["c", "cc", "cpp", "cu", "hip", "asm", "s", "S"];
        let makes_object = matches!(self.outputs[0].extension(), Some("o" | "obj"));
        let is_source = |path: &Utf8PathBuf| path.extension().is_some_and(|ending| SOURCES.contains(&ending));
        self.action = match self.inputs.iter().position(is_source).filter(|_| makes_object) {
            Some(source) => {
                self.inputs.swap(0, source);
                Action::Compile(Source::Opaque)
            }
            None => Action::Custom,
        };
    }
}
