//! The user's compiler and linker flags: where each comes from, and how to take one out.

use itertools::Itertools;

use super::{Build, Reading};
use crate::base::error::Known;
use crate::base::finding::{Change, Cost, Evidence, Fix};
use crate::base::language::Language;
use crate::base::setting::{Origin, Setting};
use crate::knowledge::profile::Literal;
use crate::syntax::flag::{Flag, Role};

impl Build<'_> {
    /// CMake's variable, and the environment variable that it starts from.
    pub(super) fn flag_names(&self, language: Language, role: Role) -> Known<(String, Option<&'static str>)> {
        let name = ["C", "CXX", "CUDA", "HIP"][language as usize];
        Ok(match role {
            Role::Compile => (
                format!("CMAKE_{name}_FLAGS"),
                Some(["CFLAGS", "CXXFLAGS", "CUDAFLAGS", "HIPFLAGS"][language as usize]),
            ),
            Role::BuildType => {
                let build_type =
                    self.option("CMAKE_BUILD_TYPE")?.setting.clone().map(|setting| setting.value);
                (format!("CMAKE_{name}_FLAGS_{}", build_type.unwrap_or_default().to_uppercase()), None)
            }
            Role::Link => ("CMAKE_EXE_LINKER_FLAGS".into(), Some("LDFLAGS")),
        })
    }

    fn flag_setting(&self, language: Language, role: Role) -> Known<Option<Setting>> {
        match self.flag_names(language, role)? {
            (variable, Some(environment)) => self.requested_or(&variable, environment),
            (variable, None) => self.requested(&variable),
        }
    }

    fn flags_of(&self, language: Language, role: Role) -> Known<Vec<Flag>> {
        let setting = self.flag_setting(language, role)?.map(|setting| setting.value);
        Ok(Flag::split(&setting.unwrap_or_default(), role, self.machine.os()?))
    }

    /// In the order of the command line. Only the host's compilers link.
    pub(super) fn flags(&self, language: Language) -> Known<Vec<Flag>> {
        let link = Language::HOST.contains(&language).then_some(Role::Link);
        let roles = [Role::Compile, Role::BuildType].into_iter().chain(link);
        let own = roles.map(|role| self.flags_of(language, role)).flatten_ok();
        self.toolchain_flags(language)?.into_iter().map(Ok).chain(own).collect()
    }

    /// What a toolchain file adds by other variables.
    fn toolchain_flags(&self, language: Language) -> Known<Vec<Flag>> {
        let (variable, _) = self.flag_names(language, Role::Compile)?;
        let value = |name: &str| {
            Known::Ok(self.requested(name)?.map(|setting| setting.value).filter(|value| !value.is_empty()))
        };
        let mut flags = Vec::new();
        if Language::HOST.contains(&language) {
            let is_clang = |setting: Setting| setting.value.contains("clang");
            let target = value(&variable.replace("FLAGS", "COMPILER_TARGET"))?.filter(|_| {
                self.requested(&variable.replace("FLAGS", "COMPILER")).ok().flatten().is_some_and(is_clang)
            });
            let words = target
                .map(|target| format!("--target={target}"))
                .into_iter()
                .chain(value("CMAKE_SYSROOT")?.map(|root| format!("--sysroot={root}")));
            flags.extend(words.map(|word| Flag { words: vec![word], role: Role::Compile }));
        }
        for role in [Role::Compile, Role::Link]
            .into_iter()
            .filter(|role| *role != Role::Link || Language::HOST.contains(&language))
        {
            let (variable, _) = self.flag_names(language, role)?;
            if self.requested(&variable)?.is_none() {
                flags.extend(Flag::split(
                    &value(&format!("{variable}_INIT"))?.unwrap_or_default(),
                    role,
                    self.machine.os()?,
                ));
            }
        }
        Ok(flags)
    }

    pub(super) fn flag_evidence(&self, language: Language, flags: &[Flag]) -> Known<Vec<Evidence>> {
        let one = |flag: &Flag| {
            let (variable, environment) = self.flag_names(language, flag.role)?;
            let place =
                match (self.flag_setting(language, flag.role)?.map(|setting| setting.origin), environment) {
                    (Some(Origin::Environment { name, .. }), Some(environment))
                        if name != environment && name != variable =>
                    {
                        format!("in {name}, which {} copies to {environment}", self.driver_name)
                    }
                    (Some(Origin::Environment { name, .. }), _) => format!("in {name}"),
                    (origin, _) => format!("in {variable} ({})", origin.unwrap_or(Origin::Default)),
                };
            Ok(Evidence::new(flag.to_string(), place))
        };
        flags.iter().map(one).collect()
    }

    /// Adds where `flags` come from, and the fix that leaves them out.
    pub(super) fn blame_flags(&self, reading: Reading, language: Language, flags: &[Flag]) -> Known<Reading> {
        let unwanted = flags.iter().map(|flag| (language, flag.clone())).collect_vec();
        Ok(reading
            .because(self.flag_evidence(language, flags)?)
            .fixed_by(self.removing(&unwanted, Cost::Nothing)?))
    }

    /// Puts `flags` first. LDFLAGS reaches libraries as well as executables, unless the variable hides it.
    pub fn adding_linker_flags(&self, flags: &str) -> Known<Change> {
        let variable = "CMAKE_EXE_LINKER_FLAGS";
        let old = self.requested_or(variable, "LDFLAGS")?.map(|flags| flags.value).unwrap_or_default();
        let value = format!("{flags} {old}").trim_end().to_owned();
        match self.requested(variable)? {
            Some(_) => self.change(variable, &Literal::Text(value)),
            None => Ok(Change::Env { name: "LDFLAGS".into(), value }),
        }
    }

    /// Rewrites the variables that hold `unwanted`.
    pub(super) fn removing(&self, unwanted: &[(Language, Flag)], cost: Cost) -> Known<Option<Fix>> {
        let mut changes = Vec::new();
        for (language, flag) in unwanted {
            let flags = self.flags_of(*language, flag.role)?.into_iter();
            let (os, kept) =
                (self.machine.os()?, flags.filter(|flag| !unwanted.contains(&(*language, flag.clone()))));
            let kept = kept.flat_map(|flag| flag.words).map(|word| os.quoted(&word)).join(" ");
            let change = match self.flag_names(*language, flag.role)? {
                (variable, Some(name)) if self.requested(&variable)?.is_none() => {
                    Change::Env { name: name.into(), value: kept }
                }
                (variable, _) => self.change(&variable, &Literal::Text(kept))?,
            };
            changes.extend(Some(change).filter(|change| !changes.contains(change)));
        }
        let text =
            format!("leave out {}", unwanted.iter().map(|(_, flag)| flag.to_string()).unique().join(" "));
        Ok((!changes.is_empty()).then_some(Fix { text, changes, cost }))
    }
}
