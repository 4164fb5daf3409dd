//! `CMakePresets.json` and `CMakeUserPresets.json`. Source: CMake's manual, cmake-presets(7).

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Deserialize;
use serde_json::Value;

use crate::base::error::{Error, Result};
use crate::base::one_or_many::OneOrMany;
use crate::base::paths::tidy;
use crate::base::setting::Define;
use crate::base::text::{line_at, suggestion};

const FILES: [&str; 2] = ["CMakeUserPresets.json", "CMakePresets.json"];
const MAX_DEPTH: usize = 64;
const MAX_VALUE_BYTES: usize = 1 << 20;

pub struct Context<'a> {
    pub source: &'a Utf8Path,
    /// As CMake names it, such as `Linux`.
    pub system: &'a str,
    /// `None` for a file that is not there.
    pub read: &'a dyn Fn(&Utf8Path) -> Result<Option<String>>,
    pub environment: &'a dyn Fn(&str) -> Option<String>,
}

/// A value, and where it is written.
#[derive(Clone)]
pub struct Written<T> {
    pub value: T,
    pub file: Utf8PathBuf,
    pub line: usize,
}

#[derive(Default)]
pub struct Preset {
    pub variables: Vec<Written<Define>>,
    pub environment: Vec<Written<(String, Option<String>)>>,
    pub build_folder: Option<Utf8PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct File {
    version: Option<u32>,
    include: Vec<String>,
    configure_presets: Vec<Entry>,
    build_presets: Vec<Entry>,
    workflow_presets: Vec<Entry>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    #[serde(default)]
    hidden: bool,
    inherits: Option<OneOrMany<String>>,
    #[serde(default)]
    cache_variables: IndexMap<String, Value>,
    #[serde(default)]
    environment: IndexMap<String, Value>,
    #[serde(flatten)]
    fields: IndexMap<String, Value>,
    #[serde(skip)]
    file: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Configure,
    Build,
    Workflow,
}

pub struct Presets<'a> {
    context: Context<'a>,
    /// Each with its text.
    files: Vec<(Utf8PathBuf, String)>,
    entries: [IndexMap<String, Entry>; 3],
}

impl<'a> Presets<'a> {
    pub fn load(context: Context<'a>) -> Result<Self> {
        let mut presets = Self { context, files: Vec::new(), entries: Default::default() };
        for name in FILES {
            presets.add(presets.context.source.join(name), &mut Vec::new())?;
        }
        if presets.files.is_empty() {
            return Err(Error::new(format!("{} has no {}", presets.context.source, FILES[1]))
                .help("presets are read from the source folder"));
        }
        Ok(presets)
    }

    fn add(&mut self, path: Utf8PathBuf, includers: &mut Vec<Utf8PathBuf>) -> Result<()> {
        if includers.contains(&path) || includers.len() == MAX_DEPTH {
            return Err(Error::new(format!(
                "the includes of {path} go round in a circle, or more than {MAX_DEPTH} deep"
            )));
        }
        let text = match ((self.context.read)(&path)?, includers.last()) {
            (Some(text), _) if self.files.iter().all(|(known, _)| *known != path) => text,
            (None, Some(includer)) => {
                return Err(Error::new(format!("{includer} includes {path}, which does not exist")));
            }
            _ => return Ok(()),
        };
        let file: File = serde_json::from_str(&text).map_err(|error| {
            let start: usize =
                text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
            let offset = start + error.column().saturating_sub(1);
            Error::new(format!("{path} is not a file of presets: {error}")).at(
                path.as_str(),
                &text,
                offset..offset,
            )
        })?;
        if file.version.is_none() {
            return Err(Error::new(format!("{path} has no \"version\", so CMake refuses it")));
        }
        for (table, entries) in
            self.entries.iter_mut().zip([file.configure_presets, file.build_presets, file.workflow_presets])
        {
            for entry in entries {
                if let Some(twin) =
                    table.insert(entry.name.clone(), Entry { file: self.files.len(), ..entry })
                {
                    return Err(Error::new(format!(
                        "{path} defines the preset `{}` a second time",
                        twin.name
                    )));
                }
            }
        }
        self.files.push((path.clone(), text));
        includers.push(path.clone());
        for name in &file.include {
            let name = Expander { presets: self, lineage: &[], file: &path }.text(name, 0)?;
            self.add(tidy(&path.with_file_name(name)), includers)?;
        }
        includers.pop();
        Ok(())
    }

    /// The preset and all that it inherits from, those that win first.
    fn lineage(&self, kind: Kind, name: &str) -> Result<Vec<&Entry>> {
        let table = &self.entries[kind as usize];
        if table.get(name).is_none_or(|entry| entry.hidden) {
            let visible = table.values().filter(|entry| !entry.hidden).map(|entry| &entry.name);
            let fault = if table.contains_key(name) { "hides its" } else { "has no" };
            return Err(Error::new(format!("{} {fault} preset `{name}`", self.context.source))
                .help(suggestion(name, visible)));
        }
        let mut lineage = Vec::new();
        self.gather(table, &table[name], &mut Vec::new(), &mut lineage)?;
        Ok(lineage)
    }

    fn gather<'e>(
        &self,
        table: &'e IndexMap<String, Entry>,
        entry: &'e Entry,
        heirs: &mut Vec<&'e str>,
        lineage: &mut Vec<&'e Entry>,
    ) -> Result<()> {
        let fault = |text: String| {
            Error::new(format!("in {}, the preset `{}` {text}", self.files[entry.file].0, entry.name))
        };
        if heirs.contains(&entry.name.as_str()) || heirs.len() == MAX_DEPTH {
            return Err(fault(format!("inherits in a circle, or more than {MAX_DEPTH} deep")));
        }
        if lineage.iter().any(|known| known.name == entry.name) {
            return Ok(());
        }
        lineage.push(entry);
        heirs.push(&entry.name);
        for name in entry.inherits.iter().flat_map(|names| &names.0) {
            let parent = table
                .get(name)
                .ok_or_else(|| fault(format!("inherits from `{name}`, which does not exist")))?;
            self.gather(table, parent, heirs, lineage)?;
        }
        heirs.pop();
        Ok(())
    }

    /// The configure preset behind a build or a workflow preset, and its number of jobs.
    pub fn behind(&self, kind: Kind, name: &str) -> Result<(String, Option<u64>)> {
        let lineage = self.lineage(kind, name)?;
        let field = |key: &str| lineage.iter().find_map(|entry| entry.fields.get(key));
        let configure = field("configurePreset")
            .or(field("steps").map(|steps| &steps[0]["name"]))
            .and_then(Value::as_str);
        let configure =
            configure.ok_or_else(|| Error::new(format!("the preset `{name}` names no configure preset")))?;
        Ok((configure.into(), field("jobs").and_then(Value::as_u64)))
    }

    pub fn configure(&self, name: &str) -> Result<Preset> {
        let lineage = self.lineage(Kind::Configure, name)?;
        let file = &self.files[lineage[0].file].0;
        let expander = Expander { presets: self, lineage: &lineage, file };
        // A null condition is true, and is not inherited.
        let conditions = lineage
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| Some((index, entry.fields.get("condition")?)));
        if let Some((_, condition)) =
            conditions.into_iter().find(|(index, condition)| *index == 0 || !condition.is_null())
            && !expander.holds(condition)?
        {
            return Err(Error::new(format!(
                "the condition of the preset `{name}` in {file} is false here, so CMake refuses it"
            )));
        }
        let mut preset = Preset::default();
        let variables =
            lineage.iter().flat_map(|entry| entry.cache_variables.iter().map(move |pair| (entry, pair)));
        let mut variables = variables
            .map(|(entry, (name, value))| (*entry, name.as_str(), name.as_str(), value))
            .collect_vec();
        // These keys beat the variables that they stand for.
        let keys = [
            ("generator", "CMAKE_GENERATOR"),
            ("toolchainFile", "CMAKE_TOOLCHAIN_FILE"),
            ("installDir", "CMAKE_INSTALL_PREFIX"),
            ("architecture", "CMAKE_GENERATOR_PLATFORM"),
            ("toolset", "CMAKE_GENERATOR_TOOLSET"),
        ];
        for (key, variable) in keys {
            let found = expander.field(key).filter(|(_, value)| value["strategy"] != "external");
            variables.splice(..0, found.map(|(entry, value)| (entry, key, variable, value)));
        }
        for (entry, key, name, value) in variables.into_iter().unique_by(|(_, _, name, _)| *name) {
            let (kind, value) =
                match (value.get("type").and_then(Value::as_str), value.get("value").unwrap_or(value)) {
                    (_, Value::Null) => continue,
                    (kind, Value::Bool(on)) => (kind.or(Some("BOOL")), on.to_string().to_uppercase()),
                    (kind, Value::String(text)) => (kind, expander.text(text, 0)?),
                    _ => {
                        return Err(Error::new(format!(
                            "in {}, {key} must be text or a boolean",
                            self.files[entry.file].0
                        ))
                        .help("put the value in quotes"));
                    }
                };
            preset.variables.push(self.written(
                entry,
                key,
                Define { name: name.into(), kind: kind.map(Into::into), value },
            ));
        }
        let environment =
            lineage.iter().flat_map(|entry| entry.environment.iter().map(move |pair| (entry, pair)));
        for (entry, (name, value)) in environment.unique_by(|(_, (name, _))| *name) {
            // A null only stops the inheritance; the variable of the user's shell stays.
            if let Some(text) = value.as_str() {
                preset.environment.push(self.written(
                    entry,
                    name,
                    (name.clone(), Some(expander.text(text, 0)?)),
                ));
            }
        }
        let folder = expander
            .field("binaryDir")
            .and_then(|(_, folder)| folder.as_str())
            .map(|folder| expander.text(folder, 0));
        preset.build_folder = folder.transpose()?.map(|folder| self.context.source.join(folder));
        Ok(preset)
    }

    fn written<T>(&self, entry: &Entry, key: &str, value: T) -> Written<T> {
        let (file, text) = &self.files[entry.file];
        let pattern = format!(r#""name"\s*:\s*"{}""#, regex::escape(&entry.name));
        let start =
            regex::Regex::new(&pattern).ok().and_then(|name| name.find(text)).map_or(0, |name| name.start());
        let offset = start + text[start..].find(&format!("\"{key}\"")).unwrap_or(0);
        Written { value, file: file.clone(), line: line_at(text, offset) }
    }
}

/// Macros are expanded for the preset that is used, wherever they are written.
struct Expander<'p> {
    presets: &'p Presets<'p>,
    lineage: &'p [&'p Entry],
    file: &'p Utf8Path,
}

impl<'p> Expander<'p> {
    fn field(&self, key: &str) -> Option<(&'p Entry, &'p Value)> {
        self.lineage.iter().find_map(|entry| Some((*entry, entry.fields.get(key)?)))
    }

    fn fault(&self, text: &str) -> Error {
        Error::new(format!("CMake refuses {}: {text}", self.file))
    }

    fn text(&self, text: &str, depth: usize) -> Result<String> {
        let (mut result, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            result += before;
            let Some(space) =
                ["{", "env{", "penv{", "vendor{"].into_iter().find(|space| after.starts_with(space))
            else {
                result.push('$');
                rest = after;
                continue;
            };
            let name;
            (name, rest) = after[space.len()..]
                .split_once('}')
                .ok_or_else(|| self.fault(&format!("a macro in `{text}` is not closed")))?;
            result += &self.macro_value(space, name, depth)?;
            if result.len() > MAX_VALUE_BYTES {
                return Err(self.fault("a value expands to more than 1 MB"));
            }
        }
        Ok(result + rest)
    }

    fn macro_value(&self, space: &str, name: &str, depth: usize) -> Result<String> {
        const MAX_REFERENCES: usize = 16;
        let Context { source, system, environment, .. } = self.presets.context;
        let own = self.lineage.iter().find_map(|entry| entry.environment.get(name)).and_then(Value::as_str);
        Ok(match (space, name, own) {
            ("env{", _, Some(_)) if depth == MAX_REFERENCES => {
                return Err(self.fault(&format!("$env{{{name}}} refers to itself; write $penv{{{name}}}")));
            }
            ("env{", _, Some(own)) => self.text(own, depth + 1)?,
            ("env{" | "penv{", ..) => environment(name).unwrap_or_default(),
            ("{", "sourceDir", _) => source.to_string(),
            ("{", "sourceParentDir", _) => source.parent().unwrap_or(source).to_string(),
            ("{", "sourceDirName", _) => source.file_name().unwrap_or_default().into(),
            ("{", "fileDir", _) => self.file.parent().unwrap_or(source).to_string(),
            ("{", "presetName", _) => {
                self.lineage.first().map(|entry| entry.name.clone()).unwrap_or_default()
            }
            ("{", "generator", _) => {
                self.field("generator").and_then(|(_, name)| name.as_str()).unwrap_or_default().into()
            }
            ("{", "hostSystemName", _) => system.into(),
            ("{", "dollar", _) => "$".into(),
            ("{", "pathListSep", _) => if system == "Windows" { ";" } else { ":" }.into(),
            _ => return Err(self.fault(&format!("it cannot expand ${space}{name}}}"))),
        })
    }

    fn holds(&self, condition: &Value) -> Result<bool> {
        let refused = || self.fault(&format!("{condition} is not a condition"));
        let text = |value: &Value| self.text(value.as_str().ok_or_else(refused)?, 0);
        let list = |key: &str| condition[key].as_array().ok_or_else(refused);
        let truths =
            || list("conditions")?.iter().map(|inner| self.holds(inner)).collect::<Result<Vec<bool>>>();
        let Some(kind) = condition["type"].as_str() else {
            return condition.as_bool().or(condition.is_null().then_some(true)).ok_or_else(refused);
        };
        let truth = match kind {
            "const" => condition["value"].as_bool().ok_or_else(refused)?,
            "equals" | "notEquals" => text(&condition["lhs"])? == text(&condition["rhs"])?,
            "inList" | "notInList" => list("list")?
                .iter()
                .map(text)
                .collect::<Result<Vec<_>>>()?
                .contains(&text(&condition["string"])?),
            "matches" | "notMatches" => {
                !crate::base::pattern::matches(&text(&condition["string"])?, &text(&condition["regex"])?)
                    .map_err(|_| refused())?
                    .is_empty()
            }
            "anyOf" => truths()?.contains(&true),
            "allOf" => !truths()?.contains(&false),
            "not" => self.holds(&condition["condition"])?,
            _ => return Err(refused()),
        };
        Ok(truth != kind.starts_with("not"))
    }
}
