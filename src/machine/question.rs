//! Everything that can be asked of a machine, and the types of the answers.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::trial::Trial;
use crate::base::language::Language;
use crate::base::setting::Overlay;
use crate::base::version::Version;

/// Snapshots store these, so a variant's meaning never changes; add a new one instead.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(tag = "ask", rename_all = "kebab-case")]
pub enum Question {
    Os,
    Cpu,
    Gpus,
    Resources,
    /// In bytes.
    FreeSpace {
        path: Utf8PathBuf,
    },
    Variable {
        name: String,
    },
    /// A digest of the name of each variable that is set. With it a snapshot can tell that a
    /// variable which it did not record was unset, and gives away no other.
    VariableDigests,
    /// The names of the variables that are set and start so, in any letter case.
    VariableNames {
        prefix: String,
    },
    /// What Visual Studio's installer lists.
    VisualStudios,
    Entry {
        path: Utf8PathBuf,
    },
    /// The names in a folder that match a glob.
    Names {
        folder: Utf8PathBuf,
        pattern: String,
    },
    /// The folders in a folder, without links and hidden ones. Only asked about a checkout.
    Folders {
        folder: Utf8PathBuf,
    },
    /// A whole file. Only asked about a checkout and the files that the user names.
    Text {
        path: Utf8PathBuf,
    },
    /// Where a regular expression matches in a file.
    Matches {
        path: Utf8PathBuf,
        pattern: String,
    },
    Library {
        path: Utf8PathBuf,
    },
    /// What `consumer` needs of the library named `soname` and `provider` does not define.
    MissingSymbols {
        consumer: Utf8PathBuf,
        soname: String,
        provider: Utf8PathBuf,
    },
    /// The name of the DLL that a `.lib` leads to.
    DllOf {
        path: Utf8PathBuf,
    },
    DllVersion {
        path: Utf8PathBuf,
    },
    /// Those in one of macOS's programs.
    Architectures {
        path: Utf8PathBuf,
    },
    /// What `program --version` prints.
    Banner {
        program: Utf8PathBuf,
    },
    /// The git tags of the commit that is checked out.
    Tags {
        checkout: Utf8PathBuf,
    },
    MovedSubmodules {
        checkout: Utf8PathBuf,
    },
    Identity {
        command: Vec<String>,
        language: Language,
        #[serde(default, skip_serializing_if = "Overlay::is_empty")]
        environment: Overlay,
    },
    /// Where a compiler finds one of its own libraries.
    OwnFile {
        command: Vec<String>,
        name: String,
        #[serde(default, skip_serializing_if = "Overlay::is_empty")]
        environment: Overlay,
    },
    Python {
        program: Utf8PathBuf,
        #[serde(default, skip_serializing_if = "Overlay::is_empty")]
        environment: Overlay,
    },
    Trial(Trial),
}

/// The dynamic section of a shared library.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Library {
    /// ELF class and machine. Linker and loader skip a library of another.
    pub abi: String,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub rpath: Vec<String>,
    pub runpath: Vec<String>,
    /// For libstdc++, the newest interface that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub glibcxx: Option<Version>,
}

/// What `probes/python.py` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Interpreter {
    pub version: Version,
    /// The program behind any shim.
    pub executable: Utf8PathBuf,
    pub include: Utf8PathBuf,
    /// How setuptools links an extension.
    pub link_command: String,
    /// Where it imports from.
    pub folders: Vec<Utf8PathBuf>,
    /// The architecture that it runs as.
    #[serde(default)]
    pub machine: Option<String>,
}

/// One of those that `vswhere` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StudioInstance {
    pub installation_path: String,
    pub installation_version: Version,
}
