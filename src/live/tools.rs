//! Asks tools other than compilers about themselves or a checkout.

use std::io::ErrorKind;
use std::sync::OnceLock;

use camino::{Utf8Path, Utf8PathBuf};

use super::cache::{self, programs};
use super::workspace::Workspace;
use crate::base::{Known, Overlay, Unknown, abridged};
use crate::host::process;
use crate::knowledge::catalog;
use crate::machine::{Interpreter, Vocabulary, complaint, question};

pub fn banner(ask: &question::Banner) -> Known<String> {
    let program = &ask.program;
    cache::cached(ask, |may_cache| {
        let failed = |cause: &str| Unknown(format!("`{program} --version` failed: {cause}"));
        let run = process::run(&[program.as_str(), "--version"], ".".into(), &Overlay::new())
            .map_err(|error| failed(&error.to_string()))?;
        if !run.status.success() {
            let is_silent = run.output.trim().is_empty();
            return Err(failed(&if is_silent { run.status.to_string() } else { complaint(&run.output) }));
        }
        let dependencies = may_cache.then(|| programs::dependencies(program)).flatten();
        Ok((run.output.chars().take(2000).collect(), dependencies))
    })
}

pub fn start_failure(ask: &question::StartFailure) -> Known<Option<String>> {
    cache::cached(ask, |may_cache| {
        let outcome = Workspace::new(&ask.environment)?.run(&[&ask.program], &["--version"])?;
        let dependencies = (may_cache && outcome.succeeded && ask.environment.is_empty())
            .then(|| programs::dependencies(&ask.program));
        Ok(((!outcome.succeeded).then(|| complaint(&outcome.output)), dependencies.flatten()))
    })
}

/// Listing the presets runs nothing of the project's, and writes nothing.
pub fn presets_fault(ask: &question::PresetsFault) -> Known<Option<String>> {
    let run = process::run(&[ask.cmake.as_str(), "--list-presets"], &ask.folder, &ask.environment);
    let run = run.map_err(|error| Unknown(format!("`{} --list-presets` failed: {error}", ask.cmake)))?;
    Ok((!run.status.success()).then(|| abridged(run.output.trim_start_matches("CMake Error: "))))
}

pub fn vocabulary(ask: &question::CmakeVocabulary) -> Known<Vocabulary> {
    cache::cached(ask, |may_cache| {
        let workspace = Workspace::new(&Overlay::new())?;
        workspace.write("probe.cmake", catalog::embedded("vocabulary.cmake"))?;
        let output = workspace.run(&[&ask.cmake], &["-P", "probe.cmake"])?.output;
        let field = |name| {
            let value = output.lines().find_map(|line| line.strip_prefix(name));
            value.ok_or_else(|| {
                Unknown(format!("cannot ask {} for its modules: {}", ask.cmake, complaint(&output)))
            })
        };
        let list = |name| Known::Ok(field(name)?.split(';').map(Into::into).collect());
        let mut dependencies = may_cache.then(|| programs::dependencies(&ask.cmake)).flatten();
        let folder = field("folder:")?;
        dependencies.iter_mut().for_each(|all| _ = all.insert(folder.into()));
        Ok((Vocabulary { modules: list("modules:")?, commands: list("commands:")? }, dependencies))
    })
}

/// The script runs in an empty folder, because Python imports modules from the script's folder.
pub fn interpreter(ask: &question::Python) -> Known<Interpreter> {
    // Python would run a `sitecustomize.py` or a `json.py` from PYTHONPATH, so its folders are only listed.
    let mut environment = ask.environment.clone();
    let listed =
        environment.insert("PYTHONPATH".into(), None).unwrap_or_else(|| crate::host::variable("PYTHONPATH"));
    environment.insert("BUILDPROBE_PYTHONPATH".into(), listed);
    let workspace = Workspace::new(&environment)?;
    workspace.write("probe.py", catalog::embedded("python.py"))?;
    let output = workspace.run(&[&ask.program], &["-B", "probe.py"])?.output;
    let answer = output.lines().find_map(|line| serde_json::from_str(line.strip_prefix("buildprobe:")?).ok());
    answer.ok_or_else(|| Unknown(format!("cannot ask {} about itself: {}", ask.program, complaint(&output))))
}

/// glibc's loader reads its cache, and not `ld.so.conf`.
pub fn loader_cache(ask: &question::LoaderCache) -> Known<Option<Vec<Utf8PathBuf>>> {
    const CACHE: &str = "/etc/ld.so.cache";
    static LISTING: OnceLock<Option<String>> = OnceLock::new();
    cache::cached(ask, |_| {
        let list = || process::run(&["/sbin/ldconfig", "-p"], ".".into(), &Overlay::new()).ok();
        let listing = LISTING.get_or_init(|| list().filter(|run| run.status.success()).map(|run| run.output));
        let files = listing.as_ref().map(|listing| {
            let rows = listing.lines().filter(|line| line.split_whitespace().next() == Some(&ask.soname));
            rows.filter_map(|line| Some(line.split_once(" => ")?.1.into())).collect()
        });
        Ok((files, listing.as_ref().map(|_| [CACHE.into()].into())))
    })
}

/// The lines that git prints. There are none if git is missing or fails, as the project's build would find.
pub fn git(checkout: &Utf8Path, arguments: &[&str]) -> Known<Vec<String>> {
    // A repository's own settings can name a program for git to run.
    let words = [&["git", "-c", "core.fsmonitor=false"], arguments].concat();
    match process::run(&words, checkout, &Overlay::new()) {
        Ok(finished) if finished.status.success() => Ok(finished.output.lines().map(Into::into).collect()),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(Unknown(format!("git failed: {error}"))),
        _ => Ok(Vec::new()),
    }
}

pub fn moved_submodules(checkout: &Utf8Path) -> Known<Vec<String>> {
    let lines = git(checkout, &["submodule", "status"])?;
    Ok(lines.iter().filter_map(|line| Some(line.strip_prefix('+')?.split(' ').nth(1)?.into())).collect())
}
