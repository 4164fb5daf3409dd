//! A setting of the build, where it comes from, and how CMake reads its value.

use std::collections::BTreeMap;
use std::fmt;

use camino::Utf8PathBuf;

use super::Evidence;

/// Changes to the environment in which a tool is run. `None` unsets a variable.
pub type Overlay = BTreeMap<String, Option<String>>;

#[derive(Clone, Debug)]
pub struct Setting {
    pub value: String,
    pub origin: Origin,
}

impl Setting {
    pub fn evidence(&self, name: &str) -> Evidence {
        let evidence = Evidence::new(format!("{name}={}", self.value), self.origin.to_string());
        match &self.origin {
            Origin::File { path, line, .. } => evidence.at(path, Some(*line)),
            _ => evidence,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Origin {
    CommandLine,
    /// A variable or a script's flag that holds arguments for CMake.
    Arguments(String),
    Environment {
        name: String,
        set_in: Option<Box<Origin>>,
    },
    File {
        path: Utf8PathBuf,
        line: usize,
        preset: Option<String>,
    },
    Default,
    Forced(String),
    Dropped,
}

impl fmt::Display for Origin {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::CommandLine => write!(formatter, "command line"),
            Self::Arguments(name) => write!(formatter, "{name}"),
            Self::Environment { name, set_in: None } => write!(formatter, "environment variable {name}"),
            Self::Environment { name, set_in: Some(origin) } => {
                write!(formatter, "environment variable {name}, from {origin}")
            }
            Self::File { path, line, preset: None } => write!(formatter, "{path}:{line}"),
            Self::File { path, line, preset: Some(name) } => {
                write!(formatter, "preset {name}, {path}:{line}")
            }
            Self::Default => write!(formatter, "default"),
            Self::Forced(why) => write!(formatter, "forced: {why}"),
            Self::Dropped => write!(formatter, "dropped: what it needs is missing"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Define {
    pub name: String,
    pub kind: Option<String>,
    pub value: String,
}

/// `NAME[:TYPE]=VALUE`, as after CMake's `-D`.
pub fn parse_define(text: &str) -> Result<Define, String> {
    let (name, value) = text.split_once('=').ok_or_else(|| format!("it has no value; write -D{text}=ON"))?;
    let (name, kind) =
        name.split_once(':').map_or((name, None), |(name, kind)| (name, Some(kind.trim().into())));
    let name = name.trim();
    if name.is_empty() {
        return Err("it has no name; write -DNAME=VALUE".into());
    }
    // CMake drops trailing white space, and then one pair of single quotes.
    let value = value.trim_end_matches([' ', '\t', '\r']);
    let unquoted = value.strip_prefix('\'').and_then(|value| value.strip_suffix('\''));
    Ok(Define { name: name.into(), kind, value: unquoted.unwrap_or(value).into() })
}

/// CMake's `if(VARIABLE)`: everything but these is true, `none` and `disabled` too.
pub fn is_true(value: &str) -> bool {
    let is_false =
        ["", "0", "OFF", "NO", "N", "FALSE", "IGNORE"].iter().any(|word| value.eq_ignore_ascii_case(word));
    !is_false && value != "NOTFOUND" && !value.ends_with("-NOTFOUND")
}

/// Whether CMake takes `value` as true although the user probably meant off.
pub fn seems_off(value: &str) -> bool {
    let word = value.trim().trim_matches(['"', '\'']);
    let others = ["disable", "disabled", "none", "null", "of", "f", "non", "nope", "never", "without", "0.0"];
    is_true(value) && (!is_true(word) || others.iter().any(|other| word.eq_ignore_ascii_case(other)))
}

/// Whether `value` is a boolean, rather than a path or a list.
pub fn is_switch(value: &str) -> bool {
    ["0", "1", "ON", "OFF", "YES", "NO", "Y", "N", "TRUE", "FALSE"]
        .iter()
        .any(|word| value.eq_ignore_ascii_case(word))
}

/// Whether a switch is on. `None` for any other value, such as a path, which CMake would also take as true.
pub fn switch_state(value: &str) -> Option<bool> {
    is_switch(value).then(|| is_true(value))
}
