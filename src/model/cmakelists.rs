//! The project's own CMake files, followed with the user's options.

use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};

use super::{CmakeContext, Context, Memo, Project, Reading, Settings, Target};
use crate::base::{Cost, Evidence, Known, Origin, Setting, is_switch, is_true};
use crate::knowledge::catalog::isa::Extension;
use crate::knowledge::catalog::modules;
use crate::knowledge::profile::Literal;
use crate::syntax::cmake::{Event, IsaFlag, Mentions, Outline, Reach, environment_name, reader};

const MAX_FOLDERS: usize = 20_000;

pub struct CmakeLists {
    pub(super) cx: Rc<Context>,
    pub(super) project: Rc<Project>,
    pub(super) settings: Rc<Settings>,
    pub(super) target: Rc<Target>,
    pub(super) outline: Memo<(), Rc<Outline>>,
    pub(super) mentions: Memo<bool, Rc<Mentions>>,
}

/// How its flags start, without the dash: `msse4` for SSE4.2.
fn flag_stem(extension: &Extension) -> String {
    format!("m{}", extension.name.split(['.', '-']).next().unwrap_or_default())
}

impl CmakeLists {
    pub(super) fn context(&self) -> CmakeContext<'_> {
        CmakeContext { settings: &self.settings, project: Some(self), detected: None }
    }

    /// Empty where there is no checkout.
    pub fn outline(&self) -> Known<Rc<Outline>> {
        self.outline.get((), "the reading of its CMake files", || self.read(&self.context()))
    }

    pub(super) fn read(&self, context: &CmakeContext) -> Known<Rc<Outline>> {
        let (folder, files) = (self.project.cmake_source(), &self.cx.checkout.files);
        let top = folder.join(self.cx.request.command.project_file.as_deref().unwrap_or("CMakeLists.txt"));
        let is_there = self.cx.checkout.is_present
            && self.cx.release.as_ref().is_none_or(|release| !release.is_assumed())
            && files.exists(&top)?;
        Ok(if is_there { reader::read(context, &top, &folder).into() } else { Rc::default() })
    }

    /// The names in the files that were read; with `everywhere`, also in any that may have been missed.
    pub fn mentions(&self, everywhere: bool) -> Known<Rc<Mentions>> {
        self.mentions.get(everywhere, "the names in its CMake files", || {
            let outline = self.outline()?;
            let has_others = everywhere && outline.is_partial;
            let others = if has_others { self.all_cmake_files(&self.project.source())? } else { Vec::new() };
            Ok(Mentions::of(&outline, others, &self.context()).into())
        })
    }

    /// Every CMake file outside build folders. Any of them may be loaded if some path could not be worked out.
    fn all_cmake_files(&self, root: &Utf8Path) -> Known<Vec<Utf8PathBuf>> {
        let (files, mut folders, mut found) = (&self.cx.checkout.files, vec![root.to_owned()], Vec::new());
        for _ in 0..MAX_FOLDERS {
            let Some(folder) = folders.pop() else { break };
            let names = files.names(&folder, "[!.]*")?;
            if folder == root || !names.contains(&"CMakeCache.txt".into()) {
                let own = names.iter().filter(|name| *name == "CMakeLists.txt" || name.ends_with(".cmake"));
                found.extend(own.map(|name| folder.join(name)));
                folders.extend(files.folders(&folder)?.iter().map(|name| folder.join(name)));
            }
        }
        Ok(found)
    }

    /// Whether all that the configure loads was read, but for CMake's own modules.
    pub fn is_whole(&self) -> Known<bool> {
        let outline = self.outline()?;
        let first = |name| outline.calls_to(name).map(|call| call.what.arguments[0].known());
        Ok(!outline.files.is_empty()
            && outline.unread.is_empty()
            && first("enable_language").all(|name| name.is_some())
            && first("find_package").all(|name| name.is_some_and(modules::has)))
    }

    /// Whether the files test a switch only in conditions that fail anyway, as `APPLE AND USE_METAL` does on Linux.
    pub fn has_no_effect(&self, name: &str) -> Known<bool> {
        let outline = self.outline()?;
        if outline.is_decisive.get(name) != Some(&false) || !self.is_whole()? {
            return Ok(false);
        }
        let pattern = format!(r"(\$\{{|@|cmakedefine\w* +|\$<BOOL:){}\b", regex::escape(name));
        let mut uses = outline
            .files
            .iter()
            .chain(&outline.templates)
            .map(|file| self.cx.checkout.files.matches(file, &pattern));
        uses.try_fold(true, |is_unused, found| Ok(is_unused && found?.is_empty()))
    }

    /// Whether an option lets the compiler use an extension in all code. Many projects enable one only for files
    /// that they choose between at run time.
    pub fn uses_everywhere(&self, option: &str, extension: &Extension) -> bool {
        let Ok(outline) = self.outline() else { return false };
        let stem = flag_stem(extension);
        let is_for_it = |event: &&Event<IsaFlag>| {
            event.what.flag.starts_with(&format!("-{stem}"))
                || event.causes.iter().any(|cause| cause == option)
        };
        let reach = outline.isa_flags.iter().filter(is_for_it).map(|event| event.what.reach).max();
        let seen =
            reach.map(|reach| reach == Reach::All || reach == Reach::Kernels && outline.targets.len() == 1);
        // The reader loses a flag that only some branches put into a variable.
        seen.unwrap_or_else(|| {
            self.mentions(false).is_ok_and(|mentions| {
                mentions.has(&stem) && !mentions.has("COMPILE_FLAGS") && !mentions.has("COMPILE_OPTIONS")
            })
        })
    }

    /// Whether some file is certain to be compiled with the extension's flag.
    pub fn passes_flag_of(&self, extension: &Extension) -> Known<bool> {
        let flag = format!("-{}", flag_stem(extension));
        Ok(self
            .outline()?
            .isa_flags
            .iter()
            .any(|event| event.is_certain && event.what.flag.starts_with(&flag)))
    }

    /// A variable's value at the end of the top folder, or else as it is declared or given.
    pub fn value(&self, name: &str) -> Known<Reading> {
        let outline = self.outline()?;
        let known = outline.value(name).and_then(|set| Some((set, set.value.as_ref()?.known()?)));
        if let Some((set, value)) = known {
            let setting = Setting { value: value.into(), origin: self.project.origin_at(&set.location) };
            return Ok(Reading::of_setting(name, Some(setting)));
        }
        let declared = outline.declared.get(name).and_then(|event| event.what.value.clone());
        Ok(Reading::new(declared.or(self.settings.requested(name)?.map(|setting| setting.value)).as_deref()))
    }

    pub fn locate<T>(&self, subject: &str, event: &Event<T>) -> Evidence {
        Evidence::new(subject, self.project.origin_at(&event.location).to_string())
            .at(&self.cx.request.folders.shown(&event.location.file), Some(event.location.line))
    }

    /// The options that the conditions on the way to `event` read, with their values.
    pub fn causes_of<T>(&self, event: &Event<T>) -> Known<Vec<(String, Setting)>> {
        let (outline, mut causes) = (self.outline()?, Vec::new());
        for name in &event.causes {
            let declared = outline.declared.get(name).and_then(|event| event.what.value.clone());
            let default = declared.map(|value| Setting { value, origin: Origin::Default });
            let setting = self.settings.requested(name)?.or(default);
            causes.extend(setting.map(|setting| (name.clone(), setting)));
        }
        Ok(causes)
    }

    /// Evidence of where and why `event` happens, and a fix for each switch that leads to it.
    pub fn explain<T>(&self, subject: &str, event: &Event<T>) -> Known<Reading> {
        let mut reading = Reading::new(true).because([self.locate(subject, event)]);
        // The innermost condition comes first, since its fix is the most specific.
        for (name, setting) in self.causes_of(event)?.into_iter().rev() {
            reading.evidence.push(setting.evidence(&name));
            if is_switch(&setting.value) {
                let opposite = Literal::Bool(!is_true(&setting.value));
                let mut fix = self.settings.setting_fix(String::new(), &[(name.as_str(), &opposite)])?;
                fix.cost = if setting.origin == Origin::Default { Cost::Default } else { Cost::Request };
                reading.fixes.push(fix);
            }
        }
        for name in event.causes.iter().filter_map(|name| environment_name(name)) {
            let setting = self.settings.environment.get(name)?.map(|setting| setting.evidence(name));
            reading.evidence.push(setting.unwrap_or(Evidence::new(name, "not set in the environment")));
        }
        Ok(reading)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::build;

    #[test]
    fn a_folder_that_is_added_only_if_an_assumption_fails_is_not_read_but_its_names_count() {
        let top = "cmake_language(EVAL CODE \"\")\nif(WITH_TESTS)\nadd_subdirectory(tests)\nendif()";
        let lists = [("CMakeLists.txt", top), ("tests/CMakeLists.txt", "option(SLOW_TESTS \"\")")];
        let (without, with) = (build("", &[], &lists), build("-DWITH_TESTS=ON", &[], &lists));
        let count = |build: &crate::model::Build| build.cmakelists.outline().unwrap().files.len();
        assert_eq!((count(&without), count(&with)), (1, 2));
        assert!(without.cmakelists.mentions(false).unwrap().has("SLOW_TESTS"));
    }

    #[test]
    fn an_event_is_explained_by_the_option_that_leads_to_it() {
        let lists = [("CMakeLists.txt", "option(OLD \"\" OFF)\nif(OLD)\nmessage(FATAL_ERROR gone)\nendif()")];
        let build = build("-DOLD=ON", &[], &lists);
        let reading = build
            .cmakelists
            .explain("stops at", &build.cmakelists.outline().unwrap().fatal_errors[0])
            .unwrap();
        assert_eq!(
            itertools::join(&reading.evidence, "; "),
            "stops at: CMakeLists.txt:3; OLD=ON: command line"
        );
        assert_eq!((reading.fixes[0].changes[0].name(), reading.fixes[0].cost), ("OLD", Cost::Request));
    }
}
