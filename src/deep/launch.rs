//! Turns the user's command into one that builds in the same way and installs nothing.

use camino::Utf8Path;
use itertools::Itertools;

use crate::base::tidy;
use crate::model::{Build, Launch};
use crate::syntax::command::Tool;
use crate::syntax::command::pip::{Install, Target};

/// The options of `setup.py install` and `develop` that say where to write. Source: their `--help`.
const DESTINATIONS: [&str; 8] = [
    "--root",
    "--record",
    "--prefix",
    "--home",
    "--install-dir",
    "--install-lib",
    "--install-scripts",
    "--script-dir",
];

/// Whatever it would install goes under `scratch`.
pub fn without_installing(build: &Build, launch: &Launch, scratch: &Utf8Path) -> Vec<String> {
    match &launch.tool {
        Tool::Pip(install) => install.only_building(project_among(install, build, launch), scratch.as_str()),
        Tool::SetupPy(_) => setup_words(launch.words(), scratch),
        _ => launch.words(),
    }
}

/// What the user's command does, and that one does not.
pub fn left_out(build: &Build, launch: &Launch) -> Vec<String> {
    let Tool::Pip(install) = &launch.tool else { return Vec::new() };
    let project = project_among(install, build, launch);
    let others = install.target_words.iter().enumerate().filter(|(index, _)| *index != project);
    let dependencies = (!install.words.contains(&"--no-deps".into()))
        .then(|| "the install of the project's dependencies".into());
    others.map(|(_, name)| format!("the build of {name}")).chain(dependencies).collect()
}

fn project_among(install: &Install, build: &Build, launch: &Launch) -> usize {
    let is_project = |target: &Target| match target {
        Target::Folder(folder) => tidy(&launch.folder.join(folder)) == build.project.source(),
        Target::Package { name, .. } => build.request.command.package.as_ref() == Some(name),
    };
    install.targets.iter().position(is_project).unwrap_or(0)
}

/// `install` and `develop` try to write to their destination before they build.
fn setup_words(words: Vec<String>, scratch: &Utf8Path) -> Vec<String> {
    let replaced = words.into_iter().batching(|words| {
        let word = words.next()?;
        Some(match word.split('=').next().unwrap_or_default() {
            "install" => vec![word, format!("--root={scratch}")],
            "develop" => vec![word, format!("--install-dir={scratch}"), "--no-deps".into()],
            "--user" => Vec::new(),
            option if DESTINATIONS.contains(&option) => {
                if option == word {
                    words.next();
                }
                Vec::new()
            }
            _ => vec![word],
        })
    });
    replaced.flatten().collect()
}
