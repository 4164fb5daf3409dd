//! The settings by which a project's own files choose its tools and SDKs. A profile describes what its project does
//! with them. For any other project the rules go by the user's settings, so a finding must also hold with these.

use std::rc::Rc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::{Build, compiler_names};
use crate::base::{Known, Language, Origin, Setting, Unknown};
use crate::syntax::cmake::environment_key;

#[derive(Default)]
pub struct Steering {
    /// By the name of a CMake variable, or by `ENV{NAME}`.
    settings: IndexMap<String, Known<Setting>>,
    /// A search path has a folder that only CMake can work out, so a search that finds nothing proves nothing.
    pub(super) hidden_folder: Option<Unknown>,
}

impl Steering {
    pub(super) fn variable(&self, name: &str) -> Option<Known<Option<Setting>>> {
        self.settings.get(name).map(|setting| setting.clone().map(Some))
    }

    pub(super) fn exported(&self, name: &str) -> Option<Known<Option<Setting>>> {
        (!self.settings.is_empty()).then(|| self.variable(&environment_key(name)))?
    }
}

/// The build with the project's own settings, and a sentence that names them. `None` if it has none.
pub fn steered(build: &Build) -> Option<(Rc<Build>, String)> {
    let outline = build.cmakelists.outline().ok().filter(|_| build.profile.project.is_none())?;
    let (mut steering, mut places) = (Steering::default(), Vec::new());
    for (name, event) in &outline.steering {
        let origin = build.project.origin_at(&event.location);
        places.push(format!("{name} at {origin}"));
        let unknown = Unknown(format!("only CMake can tell the {name} of {origin}"));
        match event.what.known() {
            None if name.trim_end_matches('}').ends_with("PATH") => steering.hidden_folder = Some(unknown),
            value => {
                let setting = value.map(|value| Setting { value: value.into(), origin }).ok_or(unknown);
                steering.settings.insert(name.clone(), setting);
            }
        }
    }
    // A compiler that CMake is told works is not made to link.
    let is_forced = |name: &String| name.ends_with("_COMPILER_WORKS") || name.ends_with("_COMPILER_FORCED");
    if outline.steering.keys().any(is_forced) {
        let setting = Setting { value: "STATIC_LIBRARY".into(), origin: Origin::Default };
        steering.settings.insert("CMAKE_TRY_COMPILE_TARGET_TYPE".into(), Ok(setting));
    }
    let hints = build.configure.outline().map(|outline| outline.sdk_hints.clone()).unwrap_or_default();
    if let Some(first) = hints.first() {
        let origin = build.project.origin_at(&first.location);
        places.push(format!("the folders of a search at {origin}"));
        for name in ["CMAKE_INCLUDE_PATH", "CMAKE_LIBRARY_PATH"] {
            let given =
                steering.variable(name).unwrap_or_else(|| build.settings.requested(name)).ok().flatten();
            let value =
                given.iter().map(|set| &set.value).chain(hints.iter().map(|hint| &hint.what)).join(";");
            steering.settings.insert(name.into(), Ok(Setting { value, origin: origin.clone() }));
        }
    }
    if places.is_empty() {
        return None;
    }
    // A search path is nearly always changed after `project()`, when the compilers have been chosen.
    for language in Language::HOST {
        let (variable, exported) = compiler_names(language);
        let is_projects = [variable.into(), environment_key(exported)]
            .iter()
            .any(|name| outline.steering.contains_key(name));
        if let Some(chosen) = build.toolchain.locate(language).ok().flatten().filter(|_| !is_projects) {
            let setting = Setting { value: chosen.compiler.command.join(";"), origin: Origin::Default };
            steering.settings.insert(variable.into(), Ok(setting));
        }
    }
    let reason = format!("the project sets {}, so only --deep can tell", crate::base::listed(&places));
    let steered = build.with(|cx| cx.steering = steering.into());
    // The reader has followed these settings already, each from the line that makes it.
    steered.cmakelists.outline.seed((), Ok(outline));
    steered.configure.outline.seed((), build.configure.outline());
    Some((steered, reason))
}
