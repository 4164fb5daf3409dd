//! What tools other than compilers say.

use std::io::ErrorKind;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache;
use super::cache::dependencies;
use crate::base::error::{Known, Unknown};
use crate::base::setting::Overlay;
use crate::host;
use crate::host::{files, process};
use crate::machine::StudioInstance;

pub fn banner(program: &Utf8Path) -> Known<String> {
    cache::remembered(&("banner", program), |may_keep| {
        let failed =
            |cause: &dyn std::fmt::Display| Unknown(format!("`{program} --version` failed: {cause}"));
        let words = [program.to_string(), "--version".into()];
        let finished = process::run(&words, ".".into(), &Overlay::new()).map_err(|error| failed(&error))?;
        if !finished.status.success() {
            return Err(failed(
                &finished.output.lines().next().map_or(finished.status.to_string(), Into::into),
            ));
        }
        Ok((
            finished.output.chars().take(2000).collect(),
            may_keep.then(|| dependencies::of_program(program)).flatten(),
        ))
    })
}

/// The lines that git prints. Where it is absent or refuses, the project's build learns nothing either.
pub fn git(checkout: &Utf8Path, arguments: &[&str]) -> Known<Vec<String>> {
    // A repository's own settings can name a program for git to run.
    let words = ["git", "-c", "core.fsmonitor=false"].iter().chain(arguments).map(ToString::to_string);
    match process::run(&Vec::from_iter(words), checkout, &Overlay::new()) {
        Ok(finished) if finished.status.success() => Ok(finished.output.lines().map(Into::into).collect()),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Unknown(format!("git failed: {error}"))),
        _ => Ok(Vec::new()),
    }
}

pub fn moved_submodules(checkout: &Utf8Path) -> Known<Vec<String>> {
    let lines = git(checkout, &["submodule", "status"])?;
    Ok(lines.iter().filter_map(|line| Some(line.strip_prefix('+')?.split(' ').nth(1)?.into())).collect())
}

/// Empty where there is no `vswhere`, which the installer always puts in one place.
pub fn visual_studios() -> Known<Vec<StudioInstance>> {
    let folder = Utf8PathBuf::from(host::variable("ProgramFiles(x86)").unwrap_or_default());
    let program = folder.join("Microsoft Visual Studio/Installer/vswhere.exe");
    if !folder.is_absolute() || !files::exists(&program) {
        return Ok(Vec::new());
    }
    let words = [program.as_str(), "-products", "*", "-prerelease", "-format", "json", "-utf8"];
    let failed = |cause: &dyn std::fmt::Display| Unknown(format!("vswhere failed: {cause}"));
    let finished =
        process::run(&words.map(String::from), &folder, &Overlay::new()).map_err(|error| failed(&error))?;
    serde_json::from_str(&finished.output).map_err(|error| failed(&error))
}
