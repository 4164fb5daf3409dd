//! What the user has said about a variable, by each route and in the order of the real build.

use super::Build;
use crate::base::error::Known;
use crate::base::platform::Os;
use crate::base::setting::{Origin, Overlay, Setting};
use crate::model::request::Variable;
use crate::syntax::command::Tool;

impl Build<'_> {
    /// The first of `names` that is set where the user starts the build.
    fn exported(&self, names: &[String]) -> Known<Option<Setting>> {
        for name in names {
            let is_windows = self.machine.os() == Ok(Os::Windows);
            let is_it = |other: &String| other == name || is_windows && other.eq_ignore_ascii_case(name);
            let changed = self
                .request
                .environment
                .iter()
                .rfind(|(other, _)| is_it(other))
                .map(|(_, variable)| variable.clone());
            // With no `-D`, the only way to give the build a setting is to export it.
            if changed.is_none()
                && self.driver.environment_only
                && !self.is_forwarded(name)
                && let Some(setting) = self.request.defines.get(name).or(self.request.stored.get(name))
            {
                return Ok(Some(setting.clone()));
            }
            let unchanged = || Ok(Variable { value: self.machine.variable(name)?, set_in: None });
            if let Variable { value: Some(value), set_in } = changed.map_or_else(unchanged, Ok)? {
                return Ok(Some(Setting {
                    value,
                    origin: Origin::Environment { name: name.clone(), set_in },
                }));
            }
        }
        Ok(None)
    }

    /// An environment variable as CMake will see it, after the driver's copying.
    pub fn environment(&self, name: &str) -> Known<Option<Setting>> {
        self.exported(self.driver.environment.get(name).map_or(&[name.into()], Vec::as_slice))
    }

    /// What the request changes in the variables that compilers and interpreters read themselves.
    pub(super) fn tool_environment(&self) -> Overlay {
        const NAMES: &str = "PATH CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_LIBRARY_PATH LD_PRELOAD \
            LD_RUN_PATH COMPILER_PATH GCC_EXEC_PREFIX SDKROOT DEVELOPER_DIR MACOSX_DEPLOYMENT_TARGET INCLUDE LIB CL _CL_ NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS \
            NVCC_CCBIN ROCM_PATH HIP_PATH HIP_CLANG_PATH DEVICE_LIB_PATH PYTHONPATH PYTHONHOME PYENV_VERSION";
        let changed =
            self.request.environment.iter().map(|(name, variable)| (name.clone(), variable.value.clone()));
        changed.filter(|(name, _)| NAMES.split(' ').any(|read| read == name)).collect()
    }

    pub fn is_forwarded(&self, name: &str) -> bool {
        let fits = |pattern: &String| {
            pattern.strip_suffix('*').map_or(pattern == name, |prefix| name.starts_with(prefix))
        };
        self.driver.forwards.iter().any(fits)
            || self.driver.variables.get(name).is_some_and(|sources| sources.iter().any(fits))
    }

    /// By `-D`, a preset, an initial cache, a variable that the driver passes on, or `[set]`.
    pub fn given(&self, name: &str) -> Known<Option<Setting>> {
        if let Some(unknown) = self.request.doubtful.get(name) {
            return Err(unknown.clone());
        }
        let defined = self.request.defines.get(name).cloned();
        if defined.is_some() && !self.driver.environment_wins {
            return Ok(defined);
        }
        let forwarded = match self.driver.variables.get(name) {
            Some(sources) => self.exported(sources)?,
            None if self.is_forwarded(name) => self.exported(&[name.into()])?,
            None => None,
        };
        Ok(forwarded.or(defined).or_else(|| self.request.stored.get(name).cloned()))
    }

    /// The same, after the toolchain file.
    pub fn requested(&self, name: &str) -> Known<Option<Setting>> {
        match (self.toolchain()?.variables.get(name), self.given(name)) {
            (Some((setting, true)), _) | (Some((setting, false)), Ok(None)) => setting.clone().map(Some),
            (_, given) => given,
        }
    }

    /// A CMake variable, or else the environment variable that CMake starts it from.
    pub(super) fn requested_or(&self, variable: &str, environment: &str) -> Known<Option<Setting>> {
        let setting = self.requested(variable)?.or(self.cached(variable)?);
        setting.map_or_else(|| self.environment(environment), |setting| Ok(Some(setting)))
    }

    /// Whether pip builds in an environment of its own; `None` if no command says.
    pub(super) fn is_isolated(&self) -> Option<bool> {
        match &self.request.tool {
            Some(Tool::Pip(install)) => Some(install.is_isolated),
            _ => (self.driver_name != "pip").then_some(false),
        }
    }
}
