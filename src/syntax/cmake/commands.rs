//! What CMake's own commands do to variables, and what they tell about a project.

use camino::Utf8Path;
use itertools::Itertools;

use super::outline::Declaration;
use super::reader::{Ending, Flow, NEXT, Reader, Word, items};
use super::required::{Kind, is_search};
use super::syntax::{Command, Node};
use super::variables::Store;
use super::{UNKNOWN, known, syntax};
use crate::base::paths::tidy;
use crate::base::setting::is_true;
use crate::base::version::Version;

/// Commands that start so set no variable.
const INERT: [&str; 12] = [
    "add_",
    "target_",
    "set_",
    "install",
    "mark_as_advanced",
    "link_",
    "include_directories",
    "enable_testing",
    "source_group",
    "remove_definitions",
    "define_property",
    "export",
];
/// Commands that start so set at most the variables that they name.
const SELF_CONTAINED: [&str; 13] = [
    "string",
    "list",
    "math",
    "file",
    "execute_process",
    "find_",
    "get_",
    "try_",
    "check_",
    "cmake_",
    "separate_arguments",
    "site_name",
    "aux_source_directory",
];
/// CMake's modules that only define commands, or variables that start with `CMAKE_`.
const PLAIN_MODULES: [&str; 7] =
    ["Check", "CMake", "GNUInstallDirs", "FindPackage", "FetchContent", "ExternalProject", "FeatureSummary"];
const LANGUAGES: [&str; 13] = [
    "C", "CXX", "CUDA", "HIP", "Fortran", "ASM", "ASM_NASM", "OBJC", "OBJCXX", "ISPC", "Swift", "CSharp",
    "NONE",
];

impl Reader<'_> {
    pub(super) fn built_in_command(&mut self, command: &Command) -> Ending {
        let name = command.name.as_str();
        if name.contains("add_") && ["library", "executable", "target"].iter().any(|end| name.ends_with(end))
        {
            let first = self.expand(&command.arguments[..command.arguments.len().min(1)]);
            first.iter().for_each(|target| self.note_target(&target.text));
        }
        let is_noted =
            ["add_subdirectory", "target_link_libraries", "target_compile_features"].contains(&name);
        if !is_noted && INERT.iter().any(|start| name.starts_with(start)) {
            return NEXT;
        }
        let words =
            if is_search(command) { self.expand_search(command) } else { self.expand(&command.arguments) };
        let words = words.iter().map(|word| word.text.as_str()).collect_vec();
        self.written.note(name, &words);
        match (name, &words[..]) {
            ("return", _) => return (Flow::Return, true),
            ("break", _) => return (Flow::Break, true),
            ("continue", _) => return (Flow::Continue, true),
            ("set" | "unset", [variable, rest @ ..]) => self.assign(variable, rest, name == "set"),
            ("option", [variable, _, rest @ ..]) => self.option(variable, rest.first().unwrap_or(&"OFF")),
            ("cmake_dependent_option", [variable, _, value, depends @ .., force]) => {
                self.dependent_option(variable, value, depends, force)
            }
            ("list", [verb @ ("APPEND" | "PREPEND"), variable, rest @ ..])
            | ("list", [verb @ "INSERT", variable, "0", rest @ ..]) => {
                let (old, new) = (self.get(variable).unwrap_or_default(), rest.join(";"));
                let parts = if *verb == "APPEND" { [old, new] } else { [new, old] };
                self.set(variable, &parts.iter().filter(|part| !part.is_empty()).join(";"));
            }
            ("list", ["REMOVE_DUPLICATES", variable]) => {
                let list = self.get(variable).map(|list| items(&list).unique().join(";"));
                self.store(self.variables.current(), variable, list, None);
            }
            ("list", ["FIND", variable, wanted, result]) => {
                let list = self.get(variable).unwrap_or_default();
                let index = items(&list)
                    .position(|item| item == *wanted)
                    .map_or("-1".into(), |index| index.to_string());
                self.set(result, known(&list).and(known(wanted)).map_or(UNKNOWN, |_| &index));
            }
            ("list", ["LENGTH" | "GET" | "JOIN" | "SUBLIST", .., result]) => self.set(result, UNKNOWN),
            ("string", ["APPEND", variable, rest @ ..]) => {
                let old = self.get(variable).unwrap_or_default();
                self.set(variable, &(old + &rest.concat()));
            }
            ("string", ["TOUPPER", text, result]) => self.set(result, &text.to_ascii_uppercase()),
            ("string", ["TOLOWER", text, result]) => self.set(result, &text.to_ascii_lowercase()),
            ("string", ["STRIP", text, result]) => self.set(result, text.trim()),
            ("string", ["REPLACE", old, new, result, rest @ ..])
                if known(old).is_some_and(|old| !old.is_empty() && new.len() < 64) =>
            {
                self.set(result, &rest.concat().replace(old, new));
            }
            ("get_filename_component", [result, path, part, ..]) => {
                self.path_part(result, Utf8Path::new(path), part)
            }
            ("include", [file, rest @ ..]) => self.include_named(file, rest.contains(&"OPTIONAL")),
            ("include_guard", _) => drop(self.guarded.insert(self.place.file.clone())),
            ("add_subdirectory", [folder, ..]) => self.subdirectory(folder),
            ("project", [project, rest @ ..]) => self.project(project, rest),
            ("enable_language", languages) => self.enable(languages),
            ("cmake_minimum_required" | "cmake_policy", ["VERSION", range, ..]) => {
                self.policy_version(range, name != "cmake_policy")
            }
            ("cmake_policy", ["SET", policy, "OLD"]) if *policy <= "CMP0065" && known(policy).is_some() => {
                self.outline.removed.push(self.event(format!("policy {policy} set to OLD")));
            }
            ("cmake_policy", _) => {}
            ("cmake_parse_arguments", ["PARSE_ARGV", _, prefix, ..] | [prefix, ..]) => {
                self.lose_track_of(&format!("{prefix}_"))
            }
            ("find_package", [package, ..]) => self.find_package(package, &words),
            ("find_library", [variable, rest @ ..]) if self.find_file(Kind::Library, variable, rest) => {}
            ("find_path" | "find_file", [variable, rest @ ..])
                if self.find_file(Kind::Header, variable, rest) => {}
            ("find_program", [variable, rest @ ..]) if self.find_file(Kind::Program, variable, rest) => {}
            ("pkg_check_modules" | "pkg_search_module", [prefix, rest @ ..]) => {
                self.find_by_pkg_config(prefix, rest, name == "pkg_check_modules")
            }
            ("find_package_handle_standard_args", [package, rest @ ..]) => self.judge_results(package, rest),
            ("message", ["FATAL_ERROR" | "SEND_ERROR", text @ ..]) => self.refuse(text.concat()),
            ("configure_file", [template, ..]) => {
                let folder = self.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
                self.outline
                    .templates
                    .extend(known(template).map(|name| tidy(&Utf8Path::new(&folder).join(name))));
            }
            ("message", _) => {}
            ("target_link_libraries" | "target_compile_features", _) => self.note_call(name, &words),
            (_, [variable, _, rest @ ..]) if self.around.declares_option(name) => {
                self.option(variable, if let [value] = rest { value } else { UNKNOWN });
            }
            _ => self.unfollowed(name, &words),
        }
        NEXT
    }

    pub(super) fn note_target(&mut self, name: &str) {
        self.targets.extend(name.split_inclusive(UNKNOWN).next().map(str::to_ascii_lowercase));
    }

    pub(super) fn may_have_target(&self, name: &str) -> bool {
        let name = name.to_ascii_lowercase();
        self.has_loaded_a_package
            || self.outline.is_partial
            || self.outline.downloads
            || self.targets.contains(&name)
            || self
                .targets
                .iter()
                .filter_map(|target| target.strip_suffix(UNKNOWN))
                .any(|start| name.starts_with(start))
    }

    pub(super) fn note_call(&mut self, name: &str, words: &[&str]) {
        self.outline.calls.push(self.event(format!("{name} {}", words.join(" "))));
    }

    fn unfollowed(&mut self, name: &str, words: &[&str]) {
        let is_name = |word: &&&str| {
            word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
                && word.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        for word in words.iter().filter(is_name) {
            // A search leaves alone what the user has set.
            if !name.starts_with("find_") || self.cached(word).is_none() {
                self.set(word, UNKNOWN);
            }
        }
        if !SELF_CONTAINED.iter().any(|start| name.starts_with(start)) || name == "cmake_language" {
            self.written.anything = true;
            self.outline.downloads |= name.starts_with("fetchcontent_") || name.starts_with("cpm");
            self.note_opaque(format!("{name}()"));
        }
    }

    pub(super) fn lose_track_of(&mut self, prefix: &str) {
        let prefix = prefix.to_ascii_lowercase();
        let names = self.variables.scopes.iter().flat_map(|scope| scope.keys());
        let fits = |name: &&String| {
            name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(&prefix))
        };
        let names = names.filter(fits).filter(|name| !name.ends_with("_SOURCE_DIR")).cloned().collect_vec();
        names.iter().for_each(|name| self.set(name, UNKNOWN));
        if !self.unknown_prefixes.contains(&prefix) {
            self.unknown_prefixes.push(prefix);
        }
    }

    fn assign(&mut self, name: &str, words: &[&str], is_set: bool) {
        let joined = |values: &[&str]| (is_set && !values.is_empty()).then(|| values.join(";"));
        match words {
            _ if name.starts_with("ENV{") => {
                self.store(Store::Cache, name, joined(&words[..words.len().min(1)]), None)
            }
            ["CACHE"] => self.store(Store::Cache, name, None, None),
            [values @ .., "CACHE", kind, _] if *kind != "INTERNAL" => {
                self.declare(name, &values.join(";"), kind)
            }
            [values @ .., "CACHE", kind, _] | [values @ .., "CACHE", kind, _, "FORCE"] => {
                self.store(Store::Cache, name, Some(values.join(";")), Some(kind.to_string()));
                // Under older policies that also removes the normal variable.
                if self
                    .variables
                    .normal(name)
                    .is_some_and(|slot| slot.value.as_ref().is_some_and(|value| *value != values.join(";")))
                {
                    self.set(name, UNKNOWN);
                }
            }
            [values @ .., "PARENT_SCOPE"] => {
                self.variables
                    .parent()
                    .into_iter()
                    .for_each(|parent| self.store(parent, name, joined(values), None));
            }
            values => self.store(self.variables.current(), name, joined(values), None),
        }
    }

    fn declare(&mut self, name: &str, default: &str, kind: &str) {
        self.outline.computed_names.insert(name.into());
        if self.cached(name).is_none() {
            self.store(Store::Cache, name, Some(default.into()), Some(kind.into()));
        }
        self.note_declaration(name, kind == "BOOL");
    }

    fn note_declaration(&mut self, name: &str, is_switch: bool) {
        if known(name).is_some() && !self.outline.declared.contains_key(name) {
            let value = self.get(name).filter(|value| known(value).is_some());
            self.outline.declared.insert(name.into(), self.event(Declaration { is_switch, value }));
        }
    }

    fn option(&mut self, name: &str, default: &str) {
        if self.variables.normal(name).is_some_and(|slot| slot.value.is_some()) {
            return self.note_declaration(name, true);
        }
        let is_on =
            |text: &str| ["1", "ON", "YES", "TRUE", "Y"].iter().any(|word| text.eq_ignore_ascii_case(word));
        self.declare(
            name,
            known(default).map_or(UNKNOWN, |text| if is_on(text) { "ON" } else { "OFF" }),
            "BOOL",
        );
    }

    fn dependent_option(&mut self, name: &str, default: &str, depends: &[&str], forced: &str) {
        let mut is_available = Some(true);
        for condition in depends.iter().flat_map(|list| items(list)) {
            let truth = match syntax::parse(&format!("when({condition})")).as_deref() {
                Ok([Node::Call(command)]) => {
                    let words: Vec<Word> = self.expand(&command.arguments);
                    self.evaluate(&words)
                }
                _ => None,
            };
            is_available = if [truth, is_available].contains(&Some(false)) {
                Some(false)
            } else {
                is_available.and(truth)
            };
        }
        match is_available {
            Some(true) => return self.option(name, default),
            Some(false) => self.set(name, forced),
            None => self.set(name, UNKNOWN),
        }
        if is_available == Some(false)
            && !is_true(forced)
            && self.around.cached(name).is_some_and(|given| is_true(&given))
        {
            self.outline.forced_off.insert(name.into(), self.event(()));
        }
        self.note_declaration(name, true);
    }

    fn path_part(&mut self, result: &str, path: &Utf8Path, part: &str) {
        let value = match part {
            "ABSOLUTE" | "REALPATH" if path.has_root() => Some(tidy(path).into()),
            "DIRECTORY" | "PATH" => path.parent().map(Utf8Path::to_string),
            "NAME" => path.file_name().map(Into::into),
            _ => None,
        };
        self.set(result, &value.filter(|_| known(path.as_str()).is_some()).unwrap_or(UNKNOWN.into()));
    }

    fn include_named(&mut self, name: &str, is_optional: bool) {
        let is_module = known(name).is_some() && !name.contains(['/', '.']);
        match self.file_named("include", name) {
            Some(file) => self.include(&file),
            None if is_module && PLAIN_MODULES.iter().any(|start| name.starts_with(start)) => {}
            None if name == "CTest" => self.option("BUILD_TESTING", "ON"),
            None if is_optional && known(name).is_some() => {}
            None => {
                if name.ends_with(".cmake") {
                    self.note_absent(name.into());
                }
                self.outline.is_partial |= !is_module;
                self.written.anything |= known(name).is_none();
                self.note_call("include", &[name]);
                self.note_opaque(format!("include({})", name.replace(UNKNOWN, "...")));
            }
        }
    }

    fn subdirectory(&mut self, name: &str) {
        let Some(file) = self.file_named("add_subdirectory", name) else {
            self.note_absent(&Utf8Path::new(name).join("CMakeLists.txt"));
            self.outline.is_partial = true;
            self.written.anything |= known(name).is_none();
            self.note_call("add_subdirectory", &[name]);
            return self.note_opaque(format!("add_subdirectory({})", name.replace(UNKNOWN, "...")));
        };
        self.in_scope(|reader| {
            reader.set("CMAKE_CURRENT_SOURCE_DIR", file.parent().unwrap_or(&file).as_str());
            reader.include(&file);
        });
    }

    fn project(&mut self, name: &str, words: &[&str]) {
        let folder = self.get("CMAKE_CURRENT_SOURCE_DIR").unwrap_or_default();
        let is_top = if self.get("CMAKE_SOURCE_DIR").as_ref() == Some(&folder) { "ON" } else { "OFF" };
        if is_top == "ON" {
            self.set("CMAKE_PROJECT_NAME", name);
        }
        self.set("PROJECT_NAME", name);
        for start in ["PROJECT", name] {
            self.set(&format!("{start}_SOURCE_DIR"), &folder);
            self.set(&format!("{start}_IS_TOP_LEVEL"), is_top);
        }
        self.unknown_prefixes.extend(
            ["version", "binary_dir"].map(|ending| format!("{}_{ending}", name.to_ascii_lowercase())),
        );
        // The word after each of these is its value.
        let is_value = |index: usize| {
            index > 0 && ["VERSION", "DESCRIPTION", "HOMEPAGE_URL"].contains(&words[index - 1])
        };
        let listed = words
            .iter()
            .enumerate()
            .filter(|(index, word)| !is_value(*index) && (LANGUAGES.contains(word) || known(word).is_none()));
        let listed = listed.map(|(_, word)| *word).collect_vec();
        self.enable(if listed.is_empty() { &["C", "CXX"] } else { &listed });
    }

    fn enable(&mut self, languages: &[&str]) {
        for language in languages.iter().filter(|word| **word != "OPTIONAL") {
            let mut event = self.event(format!("enable_language {language}"));
            event.is_certain &= !languages.contains(&"OPTIONAL");
            self.outline.calls.push(event);
        }
    }

    fn policy_version(&mut self, range: &str, is_minimum: bool) {
        let (least, most) = range.split_once("...").unwrap_or((range, range));
        let (Some(least), Some(most)) =
            (known(least).and_then(Version::leading), known(most).and_then(Version::leading))
        else {
            return;
        };
        if is_minimum {
            self.outline.minimums.push(self.event(least));
        }
        let floor = Version::new(vec![3, 5]);
        let name = "CMAKE_POLICY_VERSION_MINIMUM";
        let raised = self.get(name).or_else(|| self.environment(name)).unwrap_or_default();
        if Some(&most) < floor.as_ref() && Version::leading(&raised) < floor {
            let mut event = self.event(format!("compatibility with CMake {most}"));
            event.is_certain &= known(&raised).is_some();
            self.outline.removed.push(event);
        }
    }
}
