//! Everything that can be asked of a machine, each question with the type of its answer.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Goal, Outcome, Program, answers};
use crate::base::pattern::Match;
use crate::base::{self, Known, Language, Overlay, Version};

/// Ties a question to the type of its answer.
pub trait Ask: Into<Question> {
    type Answer: Clone;

    /// How an oracle replies. The compiler refuses a value of any other type.
    fn answer(&self, value: Self::Answer) -> Known<Answer>;

    /// The reverse of `answer`.
    fn extract(answer: &Answer) -> &Self::Answer;
}

/// Turns each `Name { fields } -> Type;` into a struct, and a variant of `Question` and of `Answer`.
macro_rules! questions {
    ($($(#[$doc:meta])* $name:ident { $($(#[$meta:meta])* $field:ident: $kind:ty),* $(,)? } -> $answer:ty;)*) => {
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(tag = "ask", rename_all = "kebab-case")]
        pub enum Question { $($name($name),)* }

        #[derive(Serialize)]
        #[serde(untagged)]
        pub enum Answer { $($name($answer),)* }

        impl Question {
            pub fn parse_answer(&self, json: &Value) -> serde_json::Result<Answer> {
                match self { $(Self::$name(_) => Deserialize::deserialize(json).map(Answer::$name),)* }
            }
        }
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
            pub struct $name { $($(#[$meta])* pub $field: $kind,)* }

            impl From<$name> for Question {
                fn from(question: $name) -> Self { Self::$name(question) }
            }

            impl Ask for $name {
                type Answer = $answer;
                fn answer(&self, value: $answer) -> Known<Answer> { Ok(Answer::$name(value)) }
                fn extract(answer: &Answer) -> &$answer {
                    let Answer::$name(value) = answer else { unreachable!("it answers another question") };
                    value
                }
            }
        )*
    };
}

// Snapshots store these names and fields. Never change what one means; add a new question instead.
questions! {
    Os {} -> base::Os;
    Cpu {} -> base::Cpu;
    Gpus {} -> base::Gpus;
    /// Those of the NVIDIA GPUs, in their order.
    GpuUuids {} -> Vec<String>;
    Resources {} -> base::Resources;
    /// In bytes.
    FreeSpace { path: Utf8PathBuf } -> u64;
    Variable { name: String } -> Option<String>;
    /// A hash of the name of each environment variable that is set. It lets a snapshot tell that a
    /// variable was unset, without revealing the names of the others.
    VariableDigests {} -> Vec<u32>;
    /// The environment variables whose names start with `prefix`, ignoring case.
    VariableNames { prefix: String } -> Vec<String>;
    VisualStudios {} -> Vec<answers::StudioInstance>;
    Entry { path: Utf8PathBuf } -> Option<base::Entry>;
    /// The names in a folder that match a glob.
    Names { folder: Utf8PathBuf, pattern: String } -> Vec<String>;
    /// Subfolders, except links and hidden ones. Only asked about a checkout.
    Folders { folder: Utf8PathBuf } -> Vec<String>;
    /// A whole file; `Err` is a lossy decoding of one that is not valid text. Only asked about a
    /// checkout and the files that the user names.
    Text { path: Utf8PathBuf } -> Result<String, String>;
    /// Where a regular expression matches in a file.
    Matches { path: Utf8PathBuf, pattern: String } -> Vec<Match>;
    /// `None` if the file is not ELF.
    Library { path: Utf8PathBuf } -> Option<answers::Library>;
    /// The symbols that `consumer` imports from `soname` and `provider` does not define.
    MissingSymbols { consumer: Utf8PathBuf, soname: String, provider: Utf8PathBuf } -> Vec<String>;
    /// The files that the loader's cache lists for a library. `None` if there is no such cache.
    LoaderCache { soname: String } -> Option<Vec<Utf8PathBuf>>;
    /// The branches of NVIDIA's kernel driver that a forward-compatible libcuda works with, if it lists them.
    CompatibleDrivers { path: Utf8PathBuf } -> Option<Vec<u64>>;
    /// The name of the DLL behind an import library; `None` for a static library.
    DllOf { path: Utf8PathBuf } -> Option<String>;
    DllVersion { path: Utf8PathBuf } -> Option<Version>;
    /// The architectures in a Mach-O file.
    Architectures { path: Utf8PathBuf } -> Vec<base::Arch>;
    /// What `program --version` prints.
    Banner { program: Utf8PathBuf } -> String;
    /// How `program --version` fails, if it does.
    StartFailure { program: Utf8PathBuf, environment: Overlay } -> Option<String>;
    /// Why `cmake --list-presets` refuses the presets in `folder`, if it does.
    PresetsFault { cmake: Utf8PathBuf, folder: Utf8PathBuf, environment: Overlay } -> Option<String>;
    CmakeVocabulary { cmake: Utf8PathBuf } -> answers::Vocabulary;
    /// The git tags of the commit that is checked out.
    Tags { checkout: Utf8PathBuf } -> Vec<String>;
    /// The submodules that are not at the commit which the checkout records.
    MovedSubmodules { checkout: Utf8PathBuf } -> Vec<String>;
    /// `Err` is the compiler's error message.
    Identity {
        command: Vec<String>,
        language: Language,
        #[serde(default, skip_serializing_if = "Overlay::is_empty")]
        environment: Overlay,
    } -> Result<answers::Identity, String>;
    /// Where a compiler finds one of its own libraries, by `-print-file-name`.
    OwnFile {
        command: Vec<String>,
        name: String,
        #[serde(default, skip_serializing_if = "Overlay::is_empty")]
        environment: Overlay,
    } -> Option<Utf8PathBuf>;
    Python {
        program: Utf8PathBuf,
        #[serde(default, skip_serializing_if = "Overlay::is_empty")]
        environment: Overlay,
    } -> answers::Interpreter;
    /// What nvcc would pack into an object file. `None` if it refuses the command.
    GpuImages { command: Vec<String>, environment: Overlay } -> Option<Vec<base::GpuImage>>;
    /// The dynamic section of the program that a trial links, if it links.
    LinkedProgram { trial: Trial } -> Option<answers::Library>;
    /// A trial compile.
    Trial {
        /// The compiler and all its flags.
        command: Vec<String>,
        language: Language,
        program: Program,
        goal: Goal,
        #[serde(default, skip_serializing_if = "Overlay::is_empty")]
        environment: Overlay,
    } -> Outcome;
}
