//! Turns the user's command into one that builds in the same way and installs nothing.

use camino::Utf8Path;

use crate::base::tidy;
use crate::model::{Build, Launch};
use crate::syntax::command::Tool;
use crate::syntax::command::pip::Target;

/// Whatever it would install goes under `scratch`.
pub fn without_installing(build: &Build, launch: &Launch, scratch: &Utf8Path) -> Vec<String> {
    match &launch.tool {
        Tool::Pip(install) => {
            let is_project = |target: &Target| match target {
                Target::Folder(folder) => tidy(&launch.folder.join(folder)) == build.project.source(),
                Target::Package { name, .. } => build.request.command.package.as_ref() == Some(name),
            };
            install.only_building(install.targets.iter().position(is_project).unwrap_or(0), scratch.as_str())
        }
        Tool::SetupPy(_) => launch.words().into_iter().flat_map(|word| setup_word(word, scratch)).collect(),
        _ => launch.words(),
    }
}

/// `install` and `develop` try to write to `site-packages` before they build, unless they are given a root.
fn setup_word(word: String, scratch: &Utf8Path) -> Vec<String> {
    match word.as_str() {
        "install" | "develop" => vec!["install".into(), format!("--root={scratch}")],
        "--no-deps" | "-N" => Vec::new(),
        _ => vec![word],
    }
}
