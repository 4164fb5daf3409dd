//! The searches that stop configure when they fail. One counts only if it is sure to find nothing.

use itertools::Itertools;

use super::reader::{Reader, Word, items};
use super::syntax::{Command, Node};
use super::{UNKNOWN, known};
use crate::base::setting::is_true;
use crate::knowledge::catalog::modules;

/// They add folders to every search.
pub const FOLDER_VARIABLES: [&str; 12] = [
    "CMAKE_PREFIX_PATH",
    "CMAKE_INCLUDE_PATH",
    "CMAKE_LIBRARY_PATH",
    "CMAKE_PROGRAM_PATH",
    "CMAKE_INSTALL_PREFIX",
    "CMAKE_STAGING_PREFIX",
    "CMAKE_SYSTEM_PREFIX_PATH",
    "CMAKE_SYSTEM_INCLUDE_PATH",
    "CMAKE_SYSTEM_LIBRARY_PATH",
    "CMAKE_SYSTEM_PROGRAM_PATH",
    "PKG_CONFIG_PATH",
    "PKG_CONFIG_LIBDIR",
];
/// With any of these the searches go where they cannot be followed.
pub const DIVERTING_VARIABLES: [&str; 12] = [
    "CMAKE_TOOLCHAIN_FILE",
    "CMAKE_SYSTEM_NAME",
    "CMAKE_SYSROOT",
    "CMAKE_FIND_ROOT_PATH",
    "CMAKE_PROJECT_INCLUDE",
    "CMAKE_PROJECT_INCLUDE_BEFORE",
    "CMAKE_PROJECT_TOP_LEVEL_INCLUDES",
    "CMAKE_FIND_LIBRARY_PREFIXES",
    "CMAKE_FIND_LIBRARY_SUFFIXES",
    "PKG_CONFIG",
    "PKG_CONFIG_ARGN",
    "PKG_CONFIG_EXECUTABLE",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// A package's own CMake file.
    Package,
    Library,
    Header,
    Program,
    PkgConfig,
}

#[derive(Clone)]
pub struct Sought {
    pub kind: Kind,
    /// Any one will do.
    pub names: Vec<String>,
    /// Besides the standard ones.
    pub folders: Vec<String>,
    pub suffixes: Vec<String>,
}

impl Sought {
    pub fn new(kind: Kind, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            kind,
            names: names.into_iter().map(Into::into).collect(),
            folders: Vec::new(),
            suffixes: Vec::new(),
        }
    }
}

/// Those that may name a package's folder, in CMake or in the environment.
pub fn variables_of(package: &str) -> impl Iterator<Item = String> {
    let endings = ["_DIR", "_ROOT", "ROOT", "_ROOT_DIR", "_INCLUDEDIR", "_INCLUDE_DIR"];
    [package.into(), package.to_uppercase()]
        .into_iter()
        .cartesian_product(endings)
        .map(|(name, ending)| name + ending)
}

pub(super) fn is_search(command: &Command) -> bool {
    command.name.starts_with("find_") || command.name.starts_with("pkg_")
}

/// Whether the first is a search, and an `if` with a fatal message comes soon after. To try every search would be slow.
pub(super) fn is_fatally_tested(nodes: &[Node]) -> bool {
    const SOON: usize = 8;
    let is_fatal = |node: &Node| {
        matches!(node, Node::Call(call) if call.name == "message"
            && call.arguments.first().is_some_and(|mode| ["FATAL_ERROR", "SEND_ERROR"].contains(&&*mode.text)))
    };
    let may_stop = |node: &Node| matches!(node, Node::If(branches) if branches.iter().flat_map(|(_, body)| body).any(is_fatal));
    matches!(nodes, [Node::Call(first), rest @ ..] if is_search(first) && rest.iter().take(SOON).any(may_stop))
}

impl Reader<'_> {
    /// Only what a file or the user has set.
    fn assigned(&mut self, name: &str) -> impl Iterator<Item = String> + use<> {
        let variable =
            self.variables.normal(name).and_then(|slot| slot.value.clone()).or_else(|| self.cached(name));
        let exported = self.environment(name).map(|list| list.replace(':', ";"));
        variable.into_iter().chain(exported).flat_map(|list| items(&list))
    }

    /// The arguments of a search. A name is unknown if a package may have set a variable in it.
    pub(super) fn expand_search(&mut self, command: &Command) -> Vec<Word> {
        let (mut words, mut is_name, mut has_guessed) = (Vec::new(), true, false);
        for argument in &command.arguments {
            is_name = argument.text == "NAMES"
                || is_name && !["HINTS", "PATHS", "DOC"].contains(&argument.text.as_str());
            let expanded = self.expand(std::slice::from_ref(argument));
            let is_guessed = std::mem::take(&mut self.reading.is_guessed);
            has_guessed |= is_guessed;
            match is_name && is_guessed {
                true => words.push(Word { text: UNKNOWN.into(), is_quoted: false }),
                false => words.extend(expanded),
            }
            is_name &= command.name != "find_package" || argument.text == "NAMES";
        }
        self.reading.is_guessed = has_guessed;
        words
    }

    /// `words` are the arguments after the variable or the package. Source: CMake's manual of the find commands.
    fn sought(&mut self, kind: Kind, words: &[&str]) -> Sought {
        let (mut sought, mut list) = (Sought::new(kind, None::<String>), "");
        let mut words = words.iter().copied();
        while let Some(word) = words.next() {
            match (word, list) {
                ("NAMES" | "HINTS" | "PATHS" | "PATH_SUFFIXES", _) => list = word,
                ("DOC" | "VALIDATOR" | "REGISTRY_VIEW", _) => drop(words.next()),
                ("ENV", _) => sought.folders.extend(self.assigned(words.next().unwrap_or_default())),
                ("REQUIRED" | "NAMES_PER_DIR", _) => {}
                (_, "PATH_SUFFIXES") => sought.suffixes.push(word.into()),
                (_, "NAMES") => sought.names.push(word.into()),
                (_, "") if sought.names.is_empty() => sought.names.push(word.into()),
                (_, "") if kind == Kind::Package && known(word).is_some() => {}
                _ => sought.folders.push(word.into()),
            }
        }
        sought
    }

    fn lacks(&mut self, mut sought: Sought, package: Option<&str>) -> bool {
        if self.outline.is_partial
            || DIVERTING_VARIABLES.iter().any(|name| self.assigned(name).next().is_some())
        {
            return false;
        }
        let packages = package.map(Into::into).into_iter().chain(self.required.clone()).collect_vec();
        let own = packages.iter().flat_map(|package| variables_of(package));
        for name in FOLDER_VARIABLES.into_iter().map(Into::into).chain(own) {
            sought.folders.extend(self.assigned(&name));
        }
        sought.folders.retain(|folder| !folder.is_empty());
        let here = self.peek("CMAKE_CURRENT_SOURCE_DIR").0.unwrap_or_default();
        let relative = sought.folders.iter().filter(|folder| !folder.starts_with('/'));
        sought.folders.extend(relative.map(|folder| format!("{here}/{folder}")).collect_vec());
        [&sought.names, &sought.folders, &sought.suffixes]
            .into_iter()
            .flatten()
            .all(|word| known(word).is_some())
            && !sought.names.is_empty()
            && !sought.folders.iter().any(|folder| self.may_be_filled(folder))
            && self.around.lacks(sought)
    }

    fn note_lacking(&mut self, what: String) {
        if !self.variables.is_in_doubt() {
            let mut event = self.event(what);
            event.is_certain &= !self.has_loaded_a_package;
            self.outline.lacking.push(event);
        }
    }

    fn is_worth_trying(&self, words: &[&str]) -> bool {
        self.required.is_some() || self.may_be_fatal(words)
    }

    fn may_be_fatal(&self, words: &[&str]) -> bool {
        (self.is_tested || words.contains(&"REQUIRED")) && !self.variables.is_in_doubt()
    }

    /// A search for `what` fails, and leaves `value` in `variable`.
    fn fail(&mut self, what: String, variable: &str, value: &str, words: &[&str]) {
        if words.contains(&"REQUIRED") {
            self.note_lacking(what.clone());
        }
        self.reading.is_guessed |= self.has_loaded_a_package;
        self.set(variable, value);
        self.unfound.insert(variable.into(), what);
    }

    /// A fatal message. If a failed search led to it, that is the fault.
    pub(super) fn refuse(&mut self, text: String) {
        let tested = self.enclosing.last().into_iter().flat_map(|grounds| &grounds.names);
        let mut failed = tested.filter(|name| self.peek(name).0.is_some_and(|value| !is_true(&value)));
        match self.required.as_ref().or_else(|| failed.find_map(|name| self.unfound.get(name))) {
            Some(what) => self.note_lacking(what.clone()),
            None => self.outline.refusals.push(self.event(text)),
        }
    }

    /// `find_library` and its like. Whether it is sure to fail.
    pub(super) fn find_file(&mut self, kind: Kind, variable: &str, words: &[&str]) -> bool {
        let is_set = self.assigned(variable).any(|value| !value.ends_with("NOTFOUND"));
        let sought = self.sought(kind, words);
        if is_set || !self.is_worth_trying(words) || !self.lacks(sought.clone(), None) {
            return false;
        }
        let noun = match kind {
            Kind::Library => "the library ",
            Kind::Program => "the program ",
            _ => "",
        };
        self.fail(format!("{noun}{}", sought.names[0]), variable, &format!("{variable}-NOTFOUND"), words);
        true
    }

    /// `pkg_check_modules` needs all that it names, and `pkg_search_module` one.
    pub(super) fn find_by_pkg_config(&mut self, prefix: &str, words: &[&str], needs_all: bool) {
        let is_keyword =
            |word: &&str| word.chars().all(|c| c.is_ascii_uppercase() || c == '_') && word.len() > 4;
        let names = words.iter().copied().filter(|word| !is_keyword(word));
        let names = names.filter_map(|word| word.split(['<', '>', '=', ' ']).next());
        let names = names
            .filter(|name| !name.is_empty() && !name.starts_with(|c: char| c.is_ascii_digit()))
            .collect_vec();
        self.note_target(&format!("PkgConfig::{prefix}"));
        let is_tried = self.is_worth_trying(words);
        let mut lacking = names.clone();
        lacking.retain(|name| is_tried && self.lacks(Sought::new(Kind::PkgConfig, [*name]), None));
        if lacking.is_empty() || !needs_all && lacking.len() < names.len() {
            self.lose_track_of(&format!("{prefix}_"));
        } else {
            self.fail(format!("{}.pc", lacking[0]), &format!("{prefix}_FOUND"), "", words);
        }
    }

    pub(super) fn find_package(&mut self, package: &str, words: &[&str]) {
        self.note_call("find_package", words);
        let wants_config =
            words.iter().any(|word| ["CONFIG", "NO_MODULE", "HINTS", "PATHS", "NAMES"].contains(word));
        let module = self.file_named("include", &format!("Find{package}")).filter(|_| !wants_config);
        let is_cmakes = modules::has(package) && !wants_config;
        let is_tried = self.may_be_fatal(words) && self.around.can_search();
        let is_lacking =
            is_tried && module.is_none() && self.lacks_package(package, words, is_cmakes, wants_config);
        match module {
            Some(module)
                if is_tried && words.contains(&"REQUIRED") && !is_cmakes && self.required.is_none() =>
            {
                self.required = Some(package.into());
                self.lose_track_of(&format!("{package}_FIND_"));
                self.set(&format!("{package}_FIND_REQUIRED"), "1");
                self.include(&module);
                self.required = None;
            }
            Some(module) => {
                self.outline.side_files.insert(module);
                self.note_target(UNKNOWN);
            }
            None => self.has_loaded_a_package |= !is_cmakes && !is_lacking,
        }
        // The targets of CMake's modules start as their package does, as CUDA::cudart and CUDAToolkit do.
        self.note_target(&format!("{}{UNKNOWN}", package.chars().take(4).collect::<String>()));
        self.note_opaque(format!("find_package({})", package.replace(UNKNOWN, "...")));
        if known(package).is_some() {
            self.lose_track_of(&format!("{package}_"));
        }
        // CMake's modules also set the name in capitals.
        let names = [Some(package.into()), is_cmakes.then(|| package.to_uppercase())];
        for name in names.into_iter().flatten().filter(|_| is_lacking) {
            self.fail(package.into(), &format!("{name}_FOUND"), "0", words);
        }
    }

    fn lacks_package(&mut self, package: &str, words: &[&str], is_cmakes: bool, wants_config: bool) -> bool {
        let hides_a_module = !wants_config
            && self
                .assigned("CMAKE_MODULE_PATH")
                .any(|path| known(&path).is_none() || self.is_in_build_folder(&path));
        let mut ways = vec![self.sought(Kind::Package, words)];
        match modules::signs(package).filter(|_| is_cmakes) {
            Some(_) if self.around.gives_results_of(package) => return false,
            Some(signs) => {
                ways.push(Sought::new(Kind::Header, &signs.headers));
                ways.extend(signs.pkg_config.iter().map(|name| Sought::new(Kind::PkgConfig, [name])));
            }
            None if is_cmakes => return false,
            None => {}
        }
        !hides_a_module
            && !self.outline.downloads
            && !self.written.has_file_of(package)
            && !words.contains(&"CONFIGS")
            && ways.into_iter().all(|sought| self.lacks(sought, Some(package)))
    }

    /// `find_package_handle_standard_args`, by which a project's own Find module gives up.
    pub(super) fn judge_results(&mut self, package: &str, results: &[&str]) {
        let is_unfound = |name: &&str| self.peek(name).0.is_some_and(|value| value.ends_with("-NOTFOUND"));
        if self.required.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(package))
            && results.iter().any(is_unfound)
        {
            self.refuse(String::new());
        }
    }
}
