//! Traces a command, a file or a folder back to the options and settings that put it into the build.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::io::BufReader;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use itertools::Itertools;

use super::leads::{self, Assignments};
use super::workspace::Workspace;
use crate::base::{Change, Define, Evidence, Origin, Setting, is_switch, is_true, parse_define};
use crate::host::tree;
use crate::knowledge::profile::Literal;
use crate::model::{Build, Fault};
use crate::syntax::cmake::parser::{self, Node};
use crate::syntax::cmake::trace::{self, Entry, Stack};

/// The variables that compilers, linkers and the loader read, or that CMake takes flags from.
const VARIABLES: &str = "CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH \
    CC CXX CUDACXX CFLAGS CXXFLAGS CUDAFLAGS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS LDFLAGS";

pub type Cache = IndexMap<String, Define>;

pub struct Origins<'a> {
    pub workspace: &'a Workspace,
    pub build: &'a Build,
    /// As the configure left it.
    pub cache: Cache,
    trace: Utf8PathBuf,
    assignments: OnceCell<Assignments>,
    scripts: RefCell<HashMap<Utf8PathBuf, Rc<Vec<Node>>>>,
}

pub fn read_cache(folder: &Utf8Path) -> Cache {
    let text = tree::read_text(&folder.join("CMakeCache.txt")).unwrap_or_default();
    let entries =
        text.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(|line| parse_define(line).ok());
    entries.map(|entry| (entry.name.clone(), entry)).collect()
}

/// Whether `value` has `part` as a word, as an item of a list, or as the path of a flag such as `-I`.
fn holds(value: &str, part: &str) -> bool {
    let is_it =
        |item: &str| [Some(item), item.strip_prefix("-I"), item.strip_prefix("-L")].contains(&Some(part));
    let mut items = value.split([' ', ';']).flat_map(|word| word.split(':').chain([word]));
    value == part || items.any(|item| is_it(item) || is_it(item.trim_end_matches('/')))
}

impl<'a> Origins<'a> {
    pub fn new(workspace: &'a Workspace, build: &'a Build, trace: Utf8PathBuf) -> Self {
        Self {
            workspace,
            build,
            cache: read_cache(&workspace.build),
            trace,
            assignments: OnceCell::new(),
            scripts: RefCell::default(),
        }
    }

    pub fn cached(&self, name: &str) -> Option<&str> {
        self.cache.get(name).map(|entry| &*entry.value)
    }

    /// An older CMake writes no trace, and then nothing is visited.
    pub fn visit_trace(&self, visitor: impl FnMut(&Stack)) {
        if let Ok(file) = tree::open(&self.trace) {
            trace::visit(BufReader::new(file), visitor);
        }
    }

    /// The calls that led to the last time that a line was run.
    pub fn stack_at(&self, file: &Utf8Path, line: usize) -> Vec<Entry> {
        let (mark, mut found) = (format!("\"line\":{line},"), Vec::new());
        self.visit_trace(|stack| {
            if stack.text().contains(&mark) && stack.top().file == file {
                found = stack.entries();
            }
        });
        found
    }

    /// The options that the last condition before `entry` reads, as CMake expanded it. The source may compute
    /// their names, as in `if(WITH_${name})`.
    pub fn options_just_before(&self, entry: &Entry) -> Vec<(String, Setting)> {
        let (mut last, mut found) = (Entry::default(), Vec::new());
        self.visit_trace(|stack| {
            if stack.is("if") || stack.is("elseif") {
                last = stack.top();
            } else if stack.is(&entry.name) && stack.top().line == entry.line && last.file == entry.file {
                found = last.arguments.clone();
            }
        });
        found.into_iter().filter_map(|name| Some((name.clone(), self.setting(&name)?))).collect()
    }

    /// The calls that led to the first command of the project's which has an argument that `fits`, and to the
    /// last one that gives such an argument to a target. `part` is a part of any argument that fits.
    pub fn stacks_with(&self, part: &str, fits: impl Fn(&str) -> bool) -> Vec<Vec<Entry>> {
        let (mut first, mut last) = (None, None);
        self.visit_trace(|stack| {
            let Some(entry) = stack.text().contains(part).then(|| stack.top()) else { return };
            let is_test =
                ["if", "elseif", "message"].contains(&&*entry.name) || entry.name.starts_with("check_");
            if !is_test
                && self.is_own(&entry)
                && entry.arguments.iter().flat_map(|list| list.split(';')).any(&fits)
            {
                let is_for_target = entry.name.starts_with("target_")
                    || ["add_library", "add_executable"].contains(&&*entry.name);
                match &first {
                    None => first = Some(stack.entries()),
                    Some(_) if is_for_target => last = Some(stack.entries()),
                    Some(_) => {}
                }
            }
        });
        first.into_iter().chain(last).collect()
    }

    pub fn is_own(&self, entry: &Entry) -> bool {
        self.workspace.mirror.holds(&entry.file) && !entry.file.iter().contains(&"CMakeFiles")
    }

    /// The words of each condition around a command, the outermost first, and then its own words as written.
    fn way_to(&self, entry: &Entry) -> Vec<Vec<String>> {
        let parse =
            || parser::parse(&tree::read_text(&entry.file).unwrap_or_default()).unwrap_or_default().into();
        let script = self.scripts.borrow_mut().entry(entry.file.clone()).or_insert_with(parse).clone();
        let word =
            |argument: &parser::Argument| argument.text.trim_start_matches("${").trim_end_matches('}').into();
        let commands = trace::way_to(&script, entry.line)
            .unwrap_or_default()
            .into_iter()
            .filter(|command| command.name != "else");
        commands.map(|command| command.arguments.iter().map(word).collect()).collect()
    }

    pub fn conditions(&self, entry: &Entry) -> Vec<Vec<String>> {
        self.way_to(entry).into_iter().dropping_back(1).collect()
    }

    /// The options that the conditions on the way read, the innermost first. Outer conditions count as causes
    /// only if the user set them or they are on.
    pub fn options(&self, stack: &[Entry]) -> Vec<(String, Setting)> {
        let own = stack.iter().filter(|entry| self.is_own(entry));
        let conditions = own.flat_map(|entry| self.conditions(entry)).collect_vec();
        let is_chosen = |setting: &Setting| setting.origin != Origin::Default || is_true(&setting.value);
        let mut options = IndexMap::new();
        for (depth, words) in conditions.into_iter().rev().enumerate() {
            for word in words {
                match self.setting(&word) {
                    Some(setting) => {
                        options.extend((depth == 0 || is_chosen(&setting)).then_some((word, setting)))
                    }
                    None => {
                        let sources = self
                            .sources_of(&word)
                            .into_iter()
                            .filter_map(|name| Some((self.setting(&name)?, name)));
                        options.extend(
                            sources
                                .filter(|(setting, _)| is_chosen(setting))
                                .map(|(setting, name)| (name, setting)),
                        )
                    }
                }
            }
        }
        options.into_iter().collect()
    }

    /// What a variable of the project's was worked out from, as `HAVE_X` is from `WITH_X`.
    fn sources_of(&self, variable: &str) -> Vec<String> {
        let last =
            self.assignments().get(variable).and_then(|all| all.iter().find(|entry| entry.name == "set"));
        last.map(|entry| self.way_to(entry).concat()).unwrap_or_default()
    }

    pub fn assignments(&self) -> &Assignments {
        self.assignments.get_or_init(|| leads::assignments(self))
    }

    /// All that may name a variable in a command and in the conditions around it, the nearest first.
    pub fn names_at(&self, entry: &Entry) -> Vec<String> {
        let words = self.way_to(entry).into_iter().rev().flatten().collect_vec();
        let names =
            words.iter().flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        names.filter(|name| !name.is_empty()).map(Into::into).collect()
    }

    /// The CMake variables that the user gave, also through a variable that the driver passes on.
    pub fn given(&self) -> impl Iterator<Item = (&str, Setting)> {
        let forwarded = self.cache.keys().filter(|name| self.build.driver.forwards(name));
        let names = self.build.request.variables.names().chain(forwarded).unique();
        names.filter_map(|name| Some((&**name, self.build.settings.given(name).ok()??)))
    }

    /// A variable that the user gave, now or for an earlier configure, or a switch in the cache.
    fn setting(&self, name: &str) -> Option<Setting> {
        let given = self.build.settings.given(name).ok().flatten();
        let switch = || {
            self.cache
                .get(name)
                .filter(|entry| matches!(entry.kind.as_deref(), Some("BOOL" | "UNINITIALIZED")))
        };
        let origin =
            self.build.cache.get(name).ok().flatten().map_or(Origin::Default, |cached| cached.origin);
        given.or_else(|| switch().map(|entry| Setting { value: entry.value.clone(), origin }))
    }

    /// The innermost line of the project's own.
    pub fn location(&self, subject: &str, stack: &[Entry]) -> Option<Evidence> {
        let entry = stack.iter().rfind(|entry| self.is_own(entry))?;
        Some(self.line_evidence(subject, &entry.file, entry.line))
    }

    pub fn line_evidence(&self, subject: &str, file: &Utf8Path, line: usize) -> Evidence {
        let file =
            self.build.request.folders.shown(self.workspace.mirror.restore(file.as_str()).as_str().into());
        Evidence::new(subject, format!("{file}:{line}")).at(&file, Some(line))
    }

    /// Adds the options that lead to the commands, and the innermost switch as a way around them.
    pub fn explain(&self, fault: Fault, stacks: &[Vec<Entry>]) -> Fault {
        let options = stacks
            .iter()
            .flat_map(|stack| self.options(stack))
            .unique_by(|(name, _)| name.clone())
            .collect_vec();
        let switch = options.iter().find(|(_, setting)| is_switch(&setting.value)).map(|(name, setting)| {
            let opposite = Literal::Bool(!is_true(&setting.value));
            match self.build.settings.change(name, &opposite) {
                Ok(Change::Env { value, .. }) => {
                    format!("try {name}={value}, which avoids that part of the project")
                }
                _ => format!("try -D{name}={}, which avoids that part of the project", opposite.for_cmake()),
            }
        });
        let fault = Fault { detour: fault.detour.clone().or(switch), ..fault };
        let own = stacks.iter().flat_map(|stack| stack.iter().rev()).filter(|entry| self.is_own(entry));
        let tested = own.flat_map(|entry| self.conditions(entry).into_iter().rev().flatten()).collect_vec();
        let sources = tested.iter().flat_map(|name| self.sources_of(name));
        // A list of choices is no switch, so `options` leaves it out unless the user gave it.
        let with_choices = tested
            .iter()
            .cloned()
            .chain(sources)
            .filter(|name| self.cache.contains_key(&format!("{name}-STRINGS")));
        let guards = options.iter().map(|(name, _)| name.clone()).chain(with_choices).unique();
        let fault = fault.led_to_by(guards.filter_map(|name| leads::of_entry(self, &name, true)));
        fault.because(options.iter().map(|(name, setting)| setting.evidence(name)))
    }

    /// Adds the options that made a source part of the build.
    pub fn explain_source(&self, fault: Fault, source: &Utf8Path) -> Fault {
        let fits = |argument: &str| {
            !argument.is_empty() && source.ends_with(argument.trim_start_matches(['.', '/']))
        };
        self.explain(fault, &self.stacks_with(source.file_name().unwrap_or_default(), fits))
    }

    /// The user's setting, the cache entry or the project's line that holds a flag or a path.
    pub fn source_of(&self, part: &str) -> Option<Evidence> {
        let original = self.workspace.mirror.restore(part);

        let exported =
            VARIABLES.split(' ').filter_map(|name| Some((name, self.build.environment.get(name).ok()??)));
        if let Some((name, setting)) =
            self.given().chain(exported).find(|(_, setting)| holds(&setting.value, &original))
        {
            return Some(setting.evidence(name));
        }
        let mut entries = self.cache.values().filter(|entry| holds(&entry.value, part));
        let entry =
            entries.clone().find(|entry| entry.kind.as_deref() != Some("INTERNAL")).or(entries.next());
        let found =
            entry.map(|entry| Evidence::new(format!("{}={}", entry.name, entry.value), "in CMake's cache"));
        found.or_else(|| {
            self.location(
                &format!("{part} is added at"),
                self.stacks_with(part, |word| holds(word, part)).first()?,
            )
        })
    }

    /// Adds where a flag comes from, and the options that lead there.
    pub fn explain_flag(&self, fault: Fault, flag: &str) -> Fault {
        // A project may make the flag from a setting of its own, as `compute_80` from `80`.
        let parts = flag.split(['=', '_', ',', '[', ']']).skip(1).collect_vec();
        let is_part = |(_, setting): &(_, Setting)| {
            !is_switch(&setting.value)
                && setting.value.split(['-', ';']).any(|item| !item.is_empty() && parts.contains(&item))
        };
        let made_from = self.given().filter(is_part).map(|(name, setting)| setting.evidence(name));
        let stacks = self.stacks_with(flag, |word| holds(word, flag));
        let fault = fault.because(self.source_of(flag)).because(made_from);
        self.explain(fault, &stacks).led_to_by(leads::flowing_into(self, &stacks, &[]))
    }
}
