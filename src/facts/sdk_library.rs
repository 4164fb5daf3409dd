//! Whether an SDK's library fits the header that is compiled and the CUDA that is installed.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::trial::{declaration, flags_for};
use crate::base::pattern::matches;
use crate::base::{Change, Evidence, Fix, Known, Language, Unknown, Version};
use crate::knowledge::catalog::sdks::{CATALOG, Sdk};
use crate::model::{Build, Files, Reading, Selection, include_folder};

const HEADER_PATH: &str = "CPATH";

/// The header that the compiler really opens: `-I` and `CPATH` beat CMake's `-isystem`.
fn opened_header(build: &Build, sdk: &Sdk, selection: &Selection) -> Known<Option<(Utf8PathBuf, Reading)>> {
    let Some(selected) = &selection.header else { return Ok(None) };
    // The compiler ignores `-I` for a folder that is also a system include folder.
    let overrides = |folder: &str| {
        let is_system = ["/usr/include", "/usr/local/include"].contains(&folder.trim_end_matches('/'))
            || build.machine.real(folder.into())?
                == build.machine.real(include_folder(sdk, &selected.path))?;
        Known::Ok(!is_system && build.machine.exists(&Utf8Path::new(folder).join(&sdk.header))?)
    };
    for flag in build.flags.of(Language::Cxx)? {
        if let Some(folder) = flag.words.concat().strip_prefix("-I")
            && overrides(folder)?
        {
            let grounds = build.flags.blame(Reading::new(true), Language::Cxx, &[flag])?;
            return Ok(Some((Utf8Path::new(folder).join(&sdk.header), grounds)));
        }
    }
    let folders = build.environment.path_list(HEADER_PATH)?;
    for folder in &folders {
        if overrides(folder)? {
            let separator = build.machine.os()?.path_separator().to_string();
            let value = folders.iter().filter(|other| *other != folder).join(&separator);
            let changes = vec![Change::env(HEADER_PATH, value)];
            let fix = Fix::new(format!("take {folder} out of it"), changes);
            let grounds = Reading::new(true)
                .because([Evidence::new(HEADER_PATH, "comes before the folder that CMake selects")]);
            return Ok(Some((Utf8Path::new(folder).join(&sdk.header), grounds.fixed_by([fix]))));
        }
    }
    Ok(Some((selected.path.clone(), Reading::new(true))))
}

fn opened_version(build: &Build, sdk: &Sdk, selection: &Selection) -> Known<Option<(Version, Reading)>> {
    let Some((header, grounds)) = opened_header(build, sdk, selection)? else { return Ok(None) };
    let version = build.installs.versions(sdk, Files { header: Some(&header), ..Files::default() })?.header;
    let version = version.ok_or_else(|| Unknown(format!("cannot read the version of {header}")))?;
    let evidence = Evidence::new(format!("header of {version}"), header.as_str()).at(&header, None);
    Ok(Some((version, Reading { evidence: [vec![evidence], grounds.evidence].concat(), ..grounds })))
}

pub fn compiled_version(build: &Build, sdk: &Sdk, selection: &Selection) -> Known<Reading> {
    Ok(match opened_version(build, sdk, selection)? {
        Some((version, grounds)) => grounds.with_value(version),
        None => Reading::absent(),
    })
}

/// A library fits a header of the same major release that is no newer than itself.
pub fn library_is_unfit(build: &Build, sdk: &Sdk, selection: &Selection) -> Known<Reading> {
    let (Some(library), Some(linked)) = (&selection.library, &selection.versions.library) else {
        return Ok(Reading::new(false));
    };
    let Some((compiled, grounds)) = opened_version(build, sdk, selection)? else {
        return Ok(Reading::new(false));
    };
    let precision = linked.precision().min(2);
    let is_unfit = linked.truncated(1) != compiled.truncated(1)
        || linked.truncated(precision) < compiled.truncated(precision);
    Ok(grounds.with_value(is_unfit).because([library.evidence(format!("library of {linked}"))]))
}

/// What a program prints that asks the library for its CUDA version. To answer, it loads cuBLAS.
fn answer_on_cuda(build: &Build, sdk: &Sdk, selection: &Selection) -> Known<String> {
    let (Some(function), Some(compiler)) = (&sdk.cuda_function, build.toolchain.usable_compilers()?.pop())
    else {
        return Ok(String::new());
    };
    if selection.library.is_none() || build.target.is_cross()? {
        return Ok(String::new());
    }
    let main = format!("int main(void) {{ printf(\"%lu\\n\", (unsigned long){function}()); return 0; }}\n");
    let program = format!("#include <stdio.h>\n{}{main}", declaration("size_t", function));
    Ok(compiler.execute(&build.machine, &program, &flags_for(sdk, selection, true))?.output)
}

/// From the libraries that it needs, or else from its own answer.
pub fn built_for(build: &Build, sdk: &Sdk, selection: &Selection) -> Known<Option<Version>> {
    let library = selection.library.as_ref().map_or(Ok(None), |hit| build.machine.library(&hit.path))?;
    let needed = library.unwrap_or_default().needed.join("\n");
    let clues = format!("{needed}\n{}", answer_on_cuda(build, sdk, selection)?);
    let found = matches(&clues, &CATALOG.cuda_release)?;
    Ok(found.first().and_then(|found| Version::leading(&found.groups.concat())))
}

pub fn misses_its_cuda(build: &Build, sdk: &Sdk, selection: &Selection) -> Known<Reading> {
    let found = matches(&answer_on_cuda(build, sdk, selection)?, &CATALOG.cuda_missing)?;
    Ok(Reading::new(!found.is_empty())
        .because(found.iter().map(|found| Evidence::new("it says", &found.groups[0]))))
}
