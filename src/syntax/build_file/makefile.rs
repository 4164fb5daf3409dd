//! The Makefiles that CMake generates. They use only plain variables and explicit rules.
//!
//! `CMakeFiles/Makefile2` orders the targets. Each target has a folder `NAME.dir`, whose `build.make` holds
//! its steps and the goals `NAME.dir/depend` (its generated sources) and `NAME.dir/build`.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use indexmap::IndexMap;
use itertools::Itertools;

use super::{Action, Artifact, BuildFile, Reader, Source, Step};
use crate::base::{Known, tidy};

#[derive(Default)]
struct Rule {
    prerequisites: Vec<String>,
    recipe: Vec<String>,
}

#[derive(Default)]
struct Makefile {
    variables: HashMap<String, String>,
    rules: IndexMap<String, Rule>,
}

impl Makefile {
    fn parse(text: &str) -> Self {
        let (mut file, mut current) = (Self::default(), None);
        file.variables.insert("MAKE".into(), "make".into());
        for line in text.replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
            let assignment = line.split_once(" =").filter(|(name, _)| !name.contains([' ', ':']));
            if let Some(command) = line.strip_prefix('\t') {
                current.into_iter().for_each(|rule: usize| file.rules[rule].recipe.push(command.into()));
            } else if let Some((name, value)) = assignment {
                file.variables.insert(name.into(), file.expand(&value.trim().replace("\\#", "#")));
            } else if let Some((target, rest)) =
                line.split_once(": ").or(line.strip_suffix(':').zip(Some("")))
            {
                let (target, prerequisites) = (file.names(target).concat(), file.names(rest));
                let rule = file.rules.entry(target);
                current = Some(rule.index());
                rule.or_default().prerequisites.extend(prerequisites);
            }
        }
        file
    }

    fn expand(&self, text: &str) -> String {
        let (mut expanded, mut rest) = (String::with_capacity(text.len()), text);
        while let Some((before, after)) = rest.split_once('$') {
            let in_brackets = |open, close| after.strip_prefix(open)?.split_once(close);
            let value;
            (value, rest) = match in_brackets('(', ')').or(in_brackets('{', '}')) {
                Some((name, rest)) => (self.variables.get(name).map_or("", String::as_str), rest),
                None => ("$", after.strip_prefix('$').unwrap_or(after)),
            };
            expanded.extend([before, value]);
        }
        expanded + rest
    }

    fn names(&self, text: &str) -> Vec<String> {
        let text = self.expand(text).replace("\\ ", "\0").replace("\\#", "#").replace("\\:", ":");
        text.split_whitespace().map(|name| name.replace('\0', " ")).collect()
    }
}

pub fn parse(folder: &Utf8Path, read: Reader) -> Known<BuildFile> {
    let path = |name: &str| tidy(&folder.join(name));
    let top = Makefile::parse(&read(&folder.join("CMakeFiles/Makefile2"))?);
    let (mut steps, mut aliases) = (Vec::new(), Vec::new());
    for (goal, rule) in &top.rules {
        // A target's own name leads to its `rule`, which runs Make again for its `all`.
        let names = rule.prerequisites.iter().map(|name| path(&name.replace(".dir/rule", ".dir/all")));
        let mut step = Step { outputs: vec![path(goal)], inputs: names.collect(), ..Step::default() };
        if let Some(target) = goal.strip_suffix("/all").filter(|target| target.ends_with(".dir")) {
            let target = Target { folder, own_folder: path(target), earlier: &step.inputs, read };
            steps.extend(target.steps()?);
            step.inputs.extend(["depend", "build"].map(|goal| target.own_folder.join(goal)));
        }
        aliases.push(step);
    }
    // Where a target and its file have one name, the first step for it counts.
    steps.append(&mut aliases);
    Ok(BuildFile { steps, defaults: vec![path("all")] })
}

struct Target<'a> {
    folder: &'a Utf8Path,
    own_folder: Utf8PathBuf,
    /// The targets that Make builds before this one.
    earlier: &'a [Utf8PathBuf],
    read: Reader<'a>,
}

impl Target<'_> {
    fn steps(&self) -> Known<Vec<Step>> {
        // A custom target has no flags.
        let flags = (self.read)(&self.own_folder.join("flags.make")).unwrap_or_default();
        let file = Makefile::parse(&(flags + &(self.read)(&self.own_folder.join("build.make"))?));
        let is_used = |rule: &Rule| rule.prerequisites != ["cmake_force"];
        file.rules
            .iter()
            .filter(|(_, rule)| is_used(rule))
            .map(|(name, rule)| self.step(&file, name, rule))
            .collect()
    }

    fn step(&self, file: &Makefile, name: &str, rule: &Rule) -> Known<Step> {
        let path = |name: &str| tidy(&self.folder.join(name));
        let is_bookkeeping = |path: &Utf8PathBuf| matches!(path.extension(), Some("make" | "ts"));
        let inputs = rule.prerequisites.iter().map(|name| path(name)).filter(|path| !is_bookkeeping(path));
        let mut step = Step { outputs: vec![path(name)], inputs: inputs.collect(), ..Step::default() };
        let (echoes, lines): (Vec<_>, Vec<_>) =
            rule.recipe.iter().partition(|line| line.contains("-E cmake_echo_color"));
        let is_cmakes =
            |line: &str| ["-E cmake_depends", "-E touch_nocreate"].iter().any(|one| line.contains(one));
        let lines = lines.into_iter().filter(|line| !is_cmakes(line));
        step.lines = lines.map(|line| file.expand(line.trim_start_matches('@'))).collect();
        if step.lines.is_empty() {
            return Ok(step);
        }
        step.after = self.earlier.into();
        let link_script = step.lines.iter().find_map(|line| line.split_once("-E cmake_link_script"));
        match (link_script, self.language_of(&step, &echoes)) {
            (Some((before, script)), _) => {
                let script = if script.contains("dlink.txt") { "dlink.txt" } else { "link.txt" };
                let change_of_folder = before.rsplit_once(" && ").map(|(cd, _)| format!("{cd} && "));
                self.make_link(&mut step, script, &change_of_folder.unwrap_or_default())?
            }
            (None, Some(source)) => {
                step.action = Action::Compile(source);
                step.after.push(self.own_folder.join("depend"));
            }
            (None, None) => step.classify_custom(),
        }
        Ok(step)
    }

    /// The progress message names it, unless `CMAKE_RULE_MESSAGES` is off.
    fn language_of(&self, step: &Step, echoes: &[&String]) -> Option<Source> {
        let by_message =
            echoes.iter().find_map(|line| line.split_once("\"Building ")?.1.split_once(" object "));
        let by_ending = || match step.inputs.first()?.extension()? {
            "c" => Some("C"),
            "cc" | "cpp" | "cxx" => Some("CXX"),
            _ => None,
        };
        let language = by_message.map(|(language, _)| language).or_else(by_ending);
        language.filter(|_| step.outputs[0].starts_with(&self.own_folder)).map(Source::named)
    }

    fn make_link(&self, step: &mut Step, script: &str, change_of_folder: &str) -> Known<()> {
        let text = (self.read)(&self.own_folder.join(script))?;
        let others =
            std::mem::take(&mut step.lines).into_iter().filter(|line| !line.contains("-E cmake_link_script"));
        let (symlinks, others): (Vec<_>, Vec<_>) =
            others.partition(|line| line.contains("-E cmake_symlink_"));
        let is_archive = others.iter().any(|line| line.contains("cmake_clean_target.cmake"));
        step.has_hooks = others.len() > usize::from(is_archive);
        step.symlinks = symlinks;
        let lines = text.lines().filter(|line| !matches!(line.trim(), "" | "\"\""));
        step.lines = lines.map(|line| format!("{change_of_folder}{line}")).collect_vec();
        step.action = match script {
            "dlink.txt" => Action::Link(Artifact::DeviceCode),
            _ if is_archive => Action::Archive,
            _ if text.contains(" -shared") || text.contains(" -dynamiclib") => Action::Link(Artifact::Shared),
            _ => Action::Link(Artifact::Executable),
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::{Language, Unknown};

    #[test]
    fn a_target_is_read_with_its_flags_its_link_script_and_its_order() {
        let read = |path: &Utf8Path| match path.file_name().unwrap() {
            "Makefile2" => Ok("all: z.dir/all\nz.dir/all: gen\n\t$(MAKE) -f z.dir/build.make\n".into()),
            "flags.make" => Ok("C_FLAGS = -DX=\\#$$y\n".into()),
            "build.make" => Ok("z.dir/a.o: z.dir/flags.make\nz.dir/a.o: /s/a\\ b.c\n\
                \t@cmake -E cmake_echo_color \"Building C object a.o\"\n\tcc $(C_FLAGS) -c \"/s/a b.c\"\n\
                z.so: z.dir/a.o\n\tcd /b && cmake -E cmake_link_script z.dir/link.txt\n\tstrip z.so\n"
                .into()),
            "link.txt" => Ok("cc -shared -o z.so z.dir/a.o\n".into()),
            other => Err(Unknown(other.into())),
        };
        let steps = parse("/b".into(), &read).unwrap().steps;
        let [compile, link, ..] = &steps[..] else { panic!("{steps:#?}") };
        assert_eq!(compile.action, Action::Compile(Source::CFamily(Language::C)));
        assert_eq!(compile.lines, ["cc -DX=#$y -c \"/s/a b.c\""]);
        assert_eq!(compile.inputs, ["/s/a b.c"]);
        assert_eq!(compile.after, ["/b/gen", "/b/z.dir/depend"]);
        assert_eq!((link.action, link.has_hooks), (Action::Link(Artifact::Shared), true));
        assert_eq!(link.lines, ["cd /b && cc -shared -o z.so z.dir/a.o"]);
    }
}
