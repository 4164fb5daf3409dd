//! CMake's generator, which on Windows also decides the compiler.

use super::Build;
use crate::base::error::Known;
use crate::base::platform::Os;
use crate::knowledge::catalog::compilers::studio_releases;
use crate::knowledge::profile::condition::fact::Tool;

pub struct Generator {
    pub name: String,
    pub why: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Make,
    Ninja,
    Nmake,
    Xcode,
    /// With its major release, if that is a known one.
    VisualStudio(Option<u64>),
    Other,
}

impl Generator {
    pub fn kind(&self) -> Kind {
        match self.name.split(' ').collect::<Vec<_>>()[..] {
            ["Unix", "Makefiles"] => Kind::Make,
            ["Ninja", ..] => Kind::Ninja,
            ["Xcode"] => Kind::Xcode,
            ["NMake", ..] => Kind::Nmake,
            ["Visual", "Studio", major, ..] => Kind::VisualStudio(major.parse().ok()),
            _ => Kind::Other,
        }
    }
}

impl Build<'_> {
    pub(super) fn generator(&self) -> Known<Generator> {
        let named =
            self.requested_or("CMAKE_GENERATOR", "CMAKE_GENERATOR")?.filter(|name| !name.value.is_empty());
        let is_windows = self.machine.os()? == Os::Windows;
        let prefers_ninja = self.driver.python && (!is_windows || self.driver.finds_msvc);
        let (name, why) = match named {
            Some(setting) => (setting.value, setting.origin.to_string()),
            None if prefers_ninja && self.which(&["ninja"])?.is_some() => {
                ("Ninja".into(), format!("the choice of {}", self.driver_name))
            }
            None if is_windows => self.windows_default()?,
            None => ("Unix Makefiles".into(), "CMake's default".into()),
        };
        Ok(Generator { name, why })
    }

    /// A developer prompt does not change it. Source: CMake, Source/cmake.cxx.
    fn windows_default(&self) -> Known<(String, String)> {
        let (cmake, studios) = (self.version_of(Tool::Cmake)?, self.studios()?);
        let newest = studio_releases().iter().find(|release| {
            studios.iter().any(|studio| studio.major == release.major)
                && cmake.iter().all(|cmake| *cmake >= release.cmake)
        });
        Ok(match newest {
            Some(release) => (release.generator(), "CMake's default".into()),
            None => ("NMake Makefiles".into(), "CMake's default where it knows of no Visual Studio".into()),
        })
    }
}
