//! Whether a build needs the headers of a submodule that is empty.

use camino::Utf8Path;
use itertools::Itertools;

use crate::base::{Evidence, Known, tidy};
use crate::model::{Build, Reading, SubmoduleState};
use crate::syntax::cmake::{FindKind, Outline};

const MOST_SOURCES: usize = 500;
const DIRECTIVE: &str = r#"(?m)^[ \t]*#[ \t]*(if|endif|include)\w*[ \t]*(?:[<"]([^>"\n]+))?"#;

/// The empty submodules that hold an include folder of the build.
pub fn on_include_path(build: &Build) -> Known<Reading> {
    let outline = build.configure.outline()?;
    let mut found = Reading::new(false);
    let mut names = Vec::new();
    for name in build.checkout.submodules(SubmoduleState::Empty)? {
        let folder = build.project.source().join(&name);
        if let Some(event) = outline
            .empty_include_folders
            .iter()
            .find(|event| event.is_certain && event.what.starts_with(&folder))
        {
            found = found.supported_by(build.cmakelists.explain("include folder at", event)?);
            names.push(name);
        }
    }
    Ok(found.with_value(names))
}

/// Those from which a source includes a header that is nowhere else. Their files cannot be seen, so a header is
/// taken to be theirs if its path leads into one, or if it bears the name of one that is on the include path.
pub fn included(build: &Build) -> Known<Reading> {
    let (outline, source) = (build.configure.outline()?, build.project.source());
    let empty = if outline.sources.is_empty() {
        Vec::new()
    } else {
        build.checkout.submodules(SubmoduleState::Empty)?
    };
    let (mut names, mut evidence) = (Vec::new(), Vec::new());
    if empty.is_empty() {
        return Ok(Reading::new(names));
    }
    let files = outline.sources.iter().filter(|event| event.is_certain).map(|event| &event.what).unique();
    for file in files.take(MOST_SOURCES) {
        for (header, line) in unconditional_includes(build, file)? {
            for name in &empty {
                if !names.contains(name) && is_from(build, &outline, &source.join(name), file, &header)? {
                    let shown = build.request.folders.shown(file);
                    evidence.push(
                        Evidence::new(&header, format!("included at {shown}:{line}")).at(&shown, Some(line)),
                    );
                    names.push(name.clone());
                }
            }
        }
    }
    Ok(Reading::new(names).because(evidence))
}

fn unconditional_includes(build: &Build, file: &Utf8Path) -> Known<Vec<(String, usize)>> {
    let (mut depth, mut includes) = (0, Vec::new());
    for found in build.checkout.files.matches(file, DIRECTIVE)? {
        match found.groups[0].as_str() {
            "if" => depth += 1,
            "endif" => depth -= 1,
            _ => includes.extend((depth == 0).then(|| (found.groups[1].clone(), found.line))),
        }
    }
    Ok(includes)
}

fn is_from(
    build: &Build,
    outline: &Outline,
    submodule: &Utf8Path,
    file: &Utf8Path,
    header: &str,
) -> Known<bool> {
    let beside = tidy(&file.with_file_name(header));
    let name = submodule.file_name().unwrap_or_default().to_lowercase();
    let bears_name = header.to_lowercase().split(['/', '.', '_']).any(|word| word == name);
    let is_on_path = outline
        .empty_include_folders
        .iter()
        .any(|event| event.is_certain && event.what.starts_with(submodule));
    let leads_there =
        beside.starts_with(submodule) || build.project.source().join(header).starts_with(submodule);
    let may_be_theirs = leads_there || bears_name && is_on_path;
    if !may_be_theirs || build.checkout.files.exists(&beside)? {
        return Ok(false);
    }
    // Any other path may also be that of an installed copy.
    Ok(header.starts_with("../")
        || !outline.has_unknown_include_folder
            && outline
                .include_folders
                .iter()
                .all(|folder| build.checkout.files.exists(&folder.join(header)) == Ok(false))
            && build.finder.lacks(FindKind::Header, header)?)
}
