//! A profile's own trials, made with what the build selects.

use itertools::Itertools;

use super::sdk_files::include_folder;
use super::{Build, Reading, Selection};
use crate::base::error::{Known, Unknown};
use crate::base::finding::Evidence;
use crate::knowledge::catalog::sdks::Sdk;
use crate::knowledge::profile::condition::fact::Tool;
use crate::knowledge::profile::{Dependency, TrialSpec};
use crate::machine::dialect::is_library;
use crate::model::compiler::{Compiler, EMPTY_PROGRAM};
use crate::syntax::flag::{Flag, Role};

const LINK_VARIABLES: [&str; 3] = ["LDSHARED", "LDCXXSHARED", "CXX"];

/// Declares a C function for either language, without its header.
pub(super) fn declaration(result: &str, symbol: &str) -> String {
    format!("#ifdef __cplusplus\nextern \"C\"\n#endif\n{result} {symbol}(void);\n")
}

fn source(trial: &TrialSpec) -> String {
    let include = trial.header.iter().map(|header| format!("#include <{header}>\n")).join("");
    let body = match (&trial.program, &trial.symbol) {
        (Some(program), _) => program.clone(),
        (None, Some(symbol)) if trial.header.is_some() => {
            format!(
                "int main(int count, char **words) {{ (void)words; return ((int *)&{symbol})[count]; }}\n"
            )
        }
        (None, Some(symbol)) => {
            format!("{}int main(void) {{ return {symbol}(); }}\n", declaration("char", symbol))
        }
        (None, None) => EMPTY_PROGRAM.into(),
    };
    include + &body
}

/// The flags that bring in a selected SDK, as CMake's imported targets do.
pub(super) fn flags_for(sdk: &Sdk, selection: &Selection, links: bool) -> Vec<String> {
    let mut flags = Vec::from_iter(
        selection.header.as_ref().map(|header| format!("-I{}", include_folder(sdk, &header.path))),
    );
    if let Some(library) = selection.library.as_ref().filter(|_| links) {
        flags.extend(library.path.parent().map(|folder| format!("-Wl,-rpath,{folder}")));
        flags.push(library.path.to_string());
    }
    flags
}

impl Build<'_> {
    /// The C++ compiler, or in a project without C++ the C compiler.
    pub(super) fn trial_compiler(&self) -> Known<Compiler> {
        self.usable_compilers()?
            .pop()
            .ok_or_else(|| Unknown("there is no working compiler to try it with".into()))
    }

    pub(super) fn trial(&self, trial: &TrialSpec) -> Known<Reading> {
        let compiler = self.trial_compiler()?;
        let links = (trial.program.is_some() || trial.symbol.is_some()) && !self.only_compiles()?;
        let (mut flags, mut evidence) = (trial.flags.clone(), Vec::new());
        for dependency in &trial.with {
            match dependency {
                Dependency::Sdk(sdk) => {
                    for selection in self.selections(sdk)?.first().iter() {
                        flags.extend(flags_for(sdk, selection, links));
                        evidence.extend(selection.evidence(sdk).into_iter().chain(selection.gaps()));
                    }
                }
                Dependency::PythonHeaders => {
                    flags.extend(self.python()?.map(|python| format!("-I{}", python.include)));
                    evidence.push(self.tool_evidence(Tool::Python)?);
                }
                Dependency::PythonLinker => {
                    let Some(flag) = self.python_linker()? else { return Ok(Reading::new(true)) };
                    evidence
                        .extend([self.tool_evidence(Tool::Python)?, Evidence::new("it links with", &flag)]);
                    flags.push(flag);
                }
            }
        }
        flags.sort_by_key(|word| is_library(word));
        let attempt = if links { Compiler::link_failure } else { Compiler::compile_failure };
        let failure = attempt(&compiler, self.machine, &source(trial), &flags)?;
        if failure.is_some()
            && trial.with.iter().any(|dependency| matches!(dependency, Dependency::PythonLinker))
            && (self.environment("CC")?.is_some() || !self.link_overrides()?.is_empty())
        {
            let names = LINK_VARIABLES.join(", ");
            return Err(Unknown(format!(
                "Python's own ld fails, and setuptools is sure to avoid it only if all of {names} are set"
            )));
        }
        Ok(self.blame(compiler.language, failure)?.because(evidence))
    }

    /// Those of the variables that replace parts of setuptools' link commands which are set.
    fn link_overrides(&self) -> Known<Vec<String>> {
        let settings: Vec<_> = LINK_VARIABLES.iter().map(|name| self.environment(name)).try_collect()?;
        Ok(settings.into_iter().flatten().map(|setting| setting.value).collect())
    }

    /// The `-B` of setuptools' link command.
    fn python_linker(&self) -> Known<Option<String>> {
        let command = match self.link_overrides()? {
            all if all.len() == LINK_VARIABLES.len() => all.join(" "),
            _ => self.python()?.map(|python| python.link_command).unwrap_or_default(),
        };
        for flag in
            Flag::split(&command, Role::Link, self.machine.os()?).iter().map(|flag| flag.words.concat())
        {
            if let Some(folder) = flag.strip_prefix("-B")
                && self.machine.exists(folder.into())?
            {
                return Ok(Some(flag));
            }
        }
        Ok(None)
    }
}
