//! The command line of `cmake`. Source: its manual, cmake(1).

use crate::base::{Define, Error, Result, Version, parse_define};

/// A change to the cache. CMake applies them in the order given.
#[derive(Clone, Debug)]
pub enum Step {
    Define(Define),
    InitialCache(String),
    Undefine(String),
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub steps: Vec<Step>,
    pub source: Option<String>,
    pub build: Option<String>,
    /// The source folder, or a build folder that is already configured.
    pub path: Option<String>,
    pub preset: Option<String>,
    /// The name to use in place of `CMakeLists.txt`.
    pub project_file: Option<String>,
    pub fresh: bool,
    /// The option that CMake has had for the shortest time, and the release that brought it.
    pub newest_option: Option<(Version, &'static str)>,
    /// The command only builds a folder that was configured before.
    pub only_builds: bool,
    /// The words that bear on the result, other than the folders and the preset.
    pub options: Vec<String>,
}

impl Arguments {
    pub fn names_ninja(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Define(define) if define.name == "CMAKE_GENERATOR" && define.value.starts_with("Ninja")))
    }
}

/// Options that stand for a variable.
const VARIABLES: [(&str, &str); 5] = [
    ("-G", "CMAKE_GENERATOR"),
    ("-A", "CMAKE_GENERATOR_PLATFORM"),
    ("-T", "CMAKE_GENERATOR_TOOLSET"),
    ("--toolchain", "CMAKE_TOOLCHAIN_FILE"),
    ("--install-prefix", "CMAKE_INSTALL_PREFIX"),
];
const WITH_VALUE: &str = "-D -U -C -S -H -B -G -A -T --toolchain --install-prefix --preset --log-level --loglevel --graphviz \
    --trace-source --trace-redirect --trace-format --profiling-output --profiling-format --debug-find-pkg --debug-find-var \
    --sarif-output --project-file";
/// Options with these prefixes change only what CMake prints.
const COSMETIC: &str = "-W -L -N --trace --debug --log --warn --no-warn --check-system-vars \
    --compile-no-warning --link-no-warning";

/// The options that came after CMake 3.20, which was the first to refuse one that it does not know.
const RECENT: [(&str, &str); 9] = [
    ("--toolchain", "3.21"),
    ("--install-prefix", "3.21"),
    ("--debug-find-pkg", "3.23"),
    ("--debug-find-var", "3.23"),
    ("--fresh", "3.24"),
    ("--compile-no-warning-as-error", "3.24"),
    ("--link-no-warning-as-error", "4.0"),
    ("--project-file", "4.0"),
    ("--sarif-output", "4.0"),
];

pub fn parse(words: &[String]) -> Result<Arguments> {
    let mut arguments = Arguments::default();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let (option, attached) = match word.split_once('=').filter(|_| word.starts_with("--")) {
            Some((option, value)) => (option, Some(value)),
            None if word.starts_with("--") || word.len() <= 2 || !word.is_char_boundary(2) => {
                (word.as_str(), None)
            }
            None => (&word[..2], Some(word[2..].trim_start_matches('='))),
        };
        let recent = RECENT.iter().find(|(name, _)| *name == option);
        let recent = recent.and_then(|(name, since)| Some((Version::leading(since)?, *name)));
        arguments.newest_option = arguments.newest_option.max(recent);
        if !WITH_VALUE.split(' ').any(|name| name == option) {
            let matters = ["--fresh", "-W", "--no-warn", "--compile-no-", "--link-no-"]
                .iter()
                .any(|start| word.starts_with(start));
            arguments.options.extend(matters.then(|| word.clone()));
            match word.as_str() {
                "--fresh" => arguments.fresh = true,
                _ if COSMETIC.split(' ').any(|start| word.starts_with(start)) || word.trim().is_empty() => {}
                _ if word.starts_with('-') => {
                    let advice = "buildprobe reads the command that configures; options such as -j go with `cmake --build`";
                    return Err(Error::new(format!("`cmake {word}` does not configure a build")).help(advice));
                }
                _ if word.contains('=') && !word.contains('/') => {
                    return Err(Error::new(format!("CMake would take `{word}` for a folder"))
                        .help(format!("write -D{word}")));
                }
                _ => arguments.path = Some(word.clone()),
            }
            continue;
        }
        let value = attached.or_else(|| words.next().map(String::as_str));
        let value = value.ok_or_else(|| Error::new(format!("`cmake {option}` needs a value")))?.to_owned();
        if ["-D", "-U", "-C", "--project-file"].contains(&option)
            || VARIABLES.iter().any(|(name, _)| *name == option)
        {
            arguments.options.extend([option.into(), value.clone()]);
        }
        match option {
            "-D" => {
                let define = parse_define(&value)
                    .map_err(|advice| Error::new(format!("CMake refuses -D{value}")).help(advice))?;
                arguments.steps.push(Step::Define(define));
            }
            "-U" => arguments.steps.push(Step::Undefine(value)),
            "-C" => arguments.steps.push(Step::InitialCache(value)),
            "-S" | "-H" => arguments.source = Some(value),
            "-B" => arguments.build = Some(value),
            "--preset" => arguments.preset = Some(value),
            "--project-file" => arguments.project_file = Some(value),
            _ => {
                let variable = VARIABLES.iter().find(|(name, _)| *name == option);
                let define = variable.map(|(_, name)| Define { name: name.to_string(), kind: None, value });
                arguments.steps.extend(define.map(Step::Define));
            }
        }
    }
    Ok(arguments)
}
