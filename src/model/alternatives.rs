//! Fixes that steer the build to another install of an SDK, or nvcc to another host compiler.

use itertools::Itertools;

use super::{Build, HOST_ENVIRONMENT, HOST_VARIABLE, Install, Scope, Selection, titled};
use crate::base::{Change, Fix, Known, Language, Os};
use crate::knowledge::catalog::sdks::{self, Sdk};
use crate::knowledge::profile::{InstallPath, Literal};

/// For each install, the settings that make every search of this build take it.
pub fn selecting_fixes(build: &Build, sdk: &'static Sdk) -> Known<Vec<Fix>> {
    let selections = build.sdks.selections(sdk)?;
    let kinds = [sdk].into_iter().chain(sdk.includes.iter().flat_map(|kind| sdks::named(kind)));
    let mut installs: Vec<_> = kinds.map(|kind| build.installs.of(kind)).flatten_ok().try_collect()?;
    let current = selections.first().and_then(|selection| selection.root.as_ref());
    let current = current.map(|root| build.machine.real(&root.path)).transpose()?;
    installs.sort_by_key(|install| {
        std::cmp::Reverse((Some(&install.root) == current.as_ref(), install.versions.overall()))
    });
    let mut fixes = Vec::new();
    for install in installs {
        let is_found = selections.iter().any(Selection::is_complete);
        if let Some(missing) = install.missing_part().filter(|_| sdk.includes.is_empty() && !is_found) {
            let name = titled(sdk, install.versions.overall());
            let text = format!("{name} in {} can only run programs; install its {missing} too", install.root);
            fixes.push(Fix::advice(text));
        }
        let fix = selecting_fix(build, sdk, &install)?;
        // No setting steers the search there, as with the folders of cuDNN's installer for Windows.
        let folders = install.path(InstallPath::HeaderFolder).zip(install.path(InstallPath::LibraryFolder));
        if let (None, Some((headers, libraries)), None, false) = (&fix, folders, &sdk.program, is_found) {
            let name = titled(install.sdk, install.versions.overall());
            let text = format!("{name} is installed; point the build at {headers} and {libraries}");
            fixes.push(Fix::advice(text));
        }
        fixes.extend(fix);
    }
    Ok(fixes)
}

/// The settings that make every search of this build take `install`.
pub fn selecting_fix(build: &Build, sdk: &'static Sdk, install: &Install) -> Known<Option<Fix>> {
    let mut changes = Vec::new();
    for pin in build.sdks.selections(sdk)?.iter().map(|selection| &selection.search.pin) {
        for (name, part) in &pin.set {
            let Some(path) = install.path(*part) else { return Ok(None) };
            changes.push(build.settings.change(name, &Literal::Text(path))?);
        }
        for (name, part) in &pin.env {
            let Some(path) = install.path(*part) else { return Ok(None) };
            changes.push(Change::env(name, path));
        }
    }
    if changes.is_empty() {
        return Ok(None);
    }
    changes.dedup();
    if install.program.is_some()
        && let Some(fix) = build.visual_studio.cuda_toolset_fix(&install.root)?
    {
        // The Visual Studio generator overwrites this variable.
        changes.retain(|change| change.name() != "CMAKE_CUDA_COMPILER");
        changes.extend(fix.changes);
    }
    // The searches must still succeed, since losing the SDK altogether would clear a finding too.
    let steered = build.with_changes(&changes).sdks.selections(sdk);
    let text = format!("use {} in {}", titled(install.sdk, install.versions.overall()), install.root);
    Ok(steered
        .is_ok_and(|selections| selections.iter().all(Selection::is_complete))
        .then_some(Fix::new(text, changes)))
}

/// The first installed compilers with which nvcc works, the newest first.
pub fn host_compiler_fixes(build: &Build) -> Known<Vec<Fix>> {
    const ENOUGH: usize = 2;
    if build.machine.os()? == Os::Windows {
        return build.visual_studio.toolset_fixes();
    }
    let mut candidates = Vec::new();
    for hit in build.paths.all_hits(&build.profile.gpu_spec(Language::Cuda).hosts, Scope::default())? {
        let compiler = build.toolchain.bare_compiler(Language::Cxx, hit.path.to_string());
        if let Ok(identity) = compiler.identity(&build.machine) {
            candidates.push((identity.family, std::cmp::Reverse(identity.version), hit.path));
        }
    }
    candidates.sort_by(|left, right| (left.0, &left.1).cmp(&(right.0, &right.1)));
    candidates.dedup_by(|left, right| (left.0, &left.1) == (right.0, &right.1));

    let by_environment = build.driver.environment_only
        || build.gpu_compilers.host_is_cc()?
        || build.environment.get(HOST_ENVIRONMENT)?.is_some();
    let mut fixes = Vec::new();
    for (family, version, path) in candidates {
        let changes = vec![match by_environment {
            true => Change::env(HOST_ENVIRONMENT, path),
            false => build.settings.change(HOST_VARIABLE, &Literal::Text(path.into()))?,
        }];
        if build.with_changes(&changes).gpu_compilers.works(Language::Cuda) == Ok(true) {
            let text = format!("nvcc works with {} {}", family.name(), version.0.iter().join(""));
            fixes.push(Fix::new(text, changes));
        }
        if fixes.len() == ENOUGH {
            break;
        }
    }
    Ok(fixes)
}
