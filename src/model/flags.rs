//! The user's compiler and linker flags: where each comes from, and how to take one out.

use std::rc::Rc;

use itertools::Itertools;

use super::{Context, Reading, Settings};
use crate::base::{Change, Cost, Evidence, Fix, Known, Language, Origin, Setting};
use crate::knowledge::profile::Literal;
use crate::syntax::flag::{Flag, Role};

/// Indexed by `Language`.
const VARIABLES: [&str; 4] = ["CFLAGS", "CXXFLAGS", "CUDAFLAGS", "HIPFLAGS"];

pub struct Flags {
    pub(super) cx: Rc<Context>,
    pub(super) settings: Rc<Settings>,
}

impl Flags {
    /// CMake's variable, and the environment variable that initialises it.
    pub fn variables(&self, language: Language, role: Role) -> Known<(String, Option<&'static str>)> {
        let name = ["C", "CXX", "CUDA", "HIP"][language as usize];
        Ok(match role {
            Role::Compile => (format!("CMAKE_{name}_FLAGS"), Some(VARIABLES[language as usize])),
            Role::BuildType => {
                let build_type = self.cx.option_text("CMAKE_BUILD_TYPE")?.to_uppercase();
                (format!("CMAKE_{name}_FLAGS_{build_type}"), None)
            }
            Role::Link => ("CMAKE_EXE_LINKER_FLAGS".into(), Some("LDFLAGS")),
        })
    }

    fn setting(&self, language: Language, role: Role) -> Known<Option<Setting>> {
        match self.variables(language, role)? {
            (variable, Some(environment)) => self.settings.requested_or(&variable, environment),
            (variable, None) => self.settings.requested(&variable),
        }
    }

    fn in_role(&self, language: Language, role: Role) -> Known<Vec<Flag>> {
        let setting = self.setting(language, role)?.map(|setting| setting.value);
        Ok(Flag::split(&setting.unwrap_or_default(), role, self.cx.machine.os()?))
    }

    /// In the order of the command line. Only C and C++ get the linker's flags.
    pub fn of(&self, language: Language) -> Known<Vec<Flag>> {
        let link = Language::HOST.contains(&language).then_some(Role::Link);
        let roles = [Role::Compile, Role::BuildType].into_iter().chain(link);
        let own = roles.map(|role| self.in_role(language, role)).flatten_ok();
        self.toolchain_flags(language)?.into_iter().map(Ok).chain(own).collect()
    }

    /// The flags that CMake makes from a toolchain file's target, sysroot and `_INIT` variables.
    fn toolchain_flags(&self, language: Language) -> Known<Vec<Flag>> {
        let (variable, _) = self.variables(language, Role::Compile)?;
        let (value, is_host) = (|name: &str| self.settings.value(name), Language::HOST.contains(&language));
        let mut flags = Vec::new();
        if is_host {
            let named = || value(&variable.replace("FLAGS", "COMPILER")).ok().flatten().unwrap_or_default();
            let target = value(&variable.replace("FLAGS", "COMPILER_TARGET"))?;
            let target = target.filter(|_| named().contains("clang")).map(|name| format!("--target={name}"));
            let words =
                target.into_iter().chain(value("CMAKE_SYSROOT")?.map(|root| format!("--sysroot={root}")));
            flags.extend(words.map(|word| Flag { words: vec![word], role: Role::Compile }));
        }
        for role in [Role::Compile].into_iter().chain(is_host.then_some(Role::Link)) {
            let (variable, _) = self.variables(language, role)?;
            if self.settings.requested(&variable)?.is_none() {
                let initial = value(&format!("{variable}_INIT"))?.unwrap_or_default();
                flags.extend(Flag::split(&initial, role, self.cx.machine.os()?));
            }
        }
        Ok(flags)
    }

    pub fn evidence(&self, language: Language, flags: &[Flag]) -> Known<Vec<Evidence>> {
        let one = |flag: &Flag| {
            let (variable, environment) = self.variables(language, flag.role)?;
            let origin = self.setting(language, flag.role)?.map(|setting| setting.origin);
            let place = match (origin, environment) {
                (Some(Origin::Environment { name, .. }), Some(own)) if name != own && name != variable => {
                    format!("in {name}, which {} copies to {own}", self.cx.driver.name)
                }
                (Some(Origin::Environment { name, .. }), _) => format!("in {name}"),
                (origin, _) => format!("in {variable} ({})", origin.unwrap_or(Origin::Default)),
            };
            Ok(Evidence::new(flag.to_string(), place))
        };
        flags.iter().map(one).collect()
    }

    /// Adds where `flags` come from, and the fix that leaves them out.
    pub fn blame(&self, reading: Reading, language: Language, flags: &[Flag]) -> Known<Reading> {
        let unwanted = flags.iter().map(|flag| (language, flag.clone())).collect_vec();
        Ok(reading
            .because(self.evidence(language, flags)?)
            .fixed_by(self.removing(&unwanted, Cost::Nothing)?))
    }

    /// Puts `flags` first. LDFLAGS reaches libraries as well as executables, but CMake's variable hides it.
    pub fn adding_linker_flags(&self, flags: &str) -> Known<Change> {
        let variable = "CMAKE_EXE_LINKER_FLAGS";
        let old = self.settings.requested_or(variable, "LDFLAGS")?.map(|set| set.value).unwrap_or_default();
        let value = format!("{flags} {old}").trim_end().to_owned();
        match self.settings.requested(variable)? {
            Some(_) => self.settings.change(variable, &Literal::Text(value)),
            None => Ok(Change::Env { name: "LDFLAGS".into(), value }),
        }
    }

    /// Rewrites the variables that hold `unwanted`.
    pub fn removing(&self, unwanted: &[(Language, Flag)], cost: Cost) -> Known<Option<Fix>> {
        let mut changes = Vec::new();
        for (language, flag) in unwanted {
            let flags = self.in_role(*language, flag.role)?.into_iter();
            let (os, kept) =
                (self.cx.machine.os()?, flags.filter(|flag| !unwanted.contains(&(*language, flag.clone()))));
            let kept = kept.flat_map(|flag| flag.words).map(|word| os.quoted(&word)).join(" ");
            let change = match self.variables(*language, flag.role)? {
                (variable, Some(name)) if self.settings.requested(&variable)?.is_none() => {
                    Change::env(name, kept)
                }
                (variable, _) => self.settings.change(&variable, &Literal::Text(kept))?,
            };
            changes.extend(Some(change).filter(|change| !changes.contains(change)));
        }
        let text = format!("leave out {}", unwanted.iter().map(|one| one.1.to_string()).unique().join(" "));
        Ok((!changes.is_empty()).then_some(Fix { text, changes, cost }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::build;

    #[test]
    fn a_flag_is_removed_from_the_variable_that_holds_it() {
        let command = "-- CXXFLAGS='-O2 -mavx' cmake . -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-g";
        let build = build(command, &[], &[("CMakeLists.txt", "")]);
        let flags = build.flags.of(Language::Cxx).unwrap();
        assert_eq!(flags.iter().join(" "), "-O2 -mavx -g");
        let fix = build.flags.removing(&[(Language::Cxx, flags[1].clone())], Cost::Nothing).unwrap().unwrap();
        assert_eq!(fix.changes, [Change::Env { name: "CXXFLAGS".into(), value: "-O2".into() }]);
    }
}
