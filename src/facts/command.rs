//! How the build is started.

use super::Facts;
use crate::base::{Evidence, Known, Unknown, listed};
use crate::machine::{or_unrecorded, question};
use crate::model::{Build, Generator, Reading, Tool};

pub fn declare(facts: &mut Facts) {
    facts! { facts;
        /// The driver's name.
        "driver": Text = |build| Reading::new(build.driver.name.as_str());
        /// CMake's generator.
        "generator": Text = |build| {
            let Generator { name, why } = build.generators.chosen()?;
            Reading::new(name.as_str()).because([Evidence::new(name, why)])
        };
        /// An environment variable, as CMake will see it.
        "env('NAME')": Text = |build, name| Reading::of_setting(name, build.environment.get(name)?);
        /// The CMake or the Python that the command runs, as written; `''` if none.
        "command.program": Text = |build| Reading::new(build.request.command.program.as_ref().map(|(_, name)| &**name));
        /// The package that pip will download; `''` if none.
        "command.package": Text = |build| Reading::new(build.request.command.package.as_deref());
        /// Its arguments for CMake that the driver does not pass on.
        "command.ignored": List = |build| Reading::list(&build.request.command.ignored);
        /// The words of `CMAKE_ARGS` that the driver drops.
        "command.dropped": List = |build| Reading::list(&build.request.command.dropped);
        /// The release of CMake that brought the newest of its options, such as `--fresh`.
        "command.minimum_cmake": Version = |build| {
            let newest = build.request.command.newest_option.clone();
            let evidence = newest.iter().map(|(version, option)| Evidence::new(*option, format!("since CMake {version}")));
            Reading::new(newest.as_ref().map(|(version, _)| version.clone())).because(evidence)
        };
        /// Why the toolchain file will not load. Unknown if that or a `-C` file was followed only in part.
        "command.toolchain_fault": List = |build| toolchain_fault(build)?;
        /// Why the installed CMake refuses the files of presets; `''` if it takes them, or if no preset is used.
        "command.presets_fault": Text = |build| presets_fault(build)?;
        /// pip builds in an environment of its own.
        "pip.isolates": Bool = |build| Reading::new(build.project.is_isolated() == Some(true));
        /// It does, or the driver is `pip` and it is not known whether it does.
        "pip.may_isolate": Bool = |build| Reading::new(build.project.is_isolated() != Some(false));
    }
}

fn toolchain_fault(build: &Build) -> Known<Reading> {
    let toolchain = build.settings.toolchain_file()?;
    let unfollowed = [&build.request.command.unfollowed[..], &toolchain.unfollowed].concat();
    if let Some(fault) = &toolchain.fault
        && build.cmakelists.outline()?.may_supply_toolchain
    {
        return Err(Unknown(format!(
            "{fault}, but the project may supply the toolchain file before it is loaded"
        )));
    }
    if toolchain.fault.is_some() || unfollowed.is_empty() {
        return Ok(Reading::new(Vec::from_iter(toolchain.fault.clone())));
    }
    Err(Unknown(format!("cannot follow {}", listed(&unfollowed))))
}

fn presets_fault(build: &Build) -> Known<Reading> {
    let cmake = build.tools.find(Tool::Cmake)?.filter(|_| build.request.command.preset.is_some());
    let Some(cmake) = cmake.filter(|_| build.tools.version(Tool::Cmake).is_ok()) else {
        return Ok(Reading::absent());
    };
    let changed = build.request.environment.iter().filter(|(_, variable)| variable.set_in.is_none());
    let environment = changed.map(|(name, variable)| (name.clone(), variable.value.clone())).collect();
    let ask = question::PresetsFault { cmake: cmake.path, folder: build.project.cmake_source(), environment };
    let fault = or_unrecorded(build.machine.ask(ask), None)?;
    Ok(Reading::new(fault.as_deref()).because([build.tools.evidence(Tool::Cmake)?]))
}
