//! Holds `src/` to the shape that docs/architecture.md describes.

use std::collections::BTreeSet;

use include_dir::{Dir, DirEntry, include_dir};
use itertools::Itertools;
use regex::Regex;

static SOURCE: Dir = include_dir!("$CARGO_MANIFEST_DIR/src");

/// Each layer, and the layers above it that it must not use either.
const LAYERS: [(&str, &[&str]); 12] = [
    ("base", &[]),
    ("host", &[]),
    ("machine", &["host"]),
    ("syntax", &["host"]),
    ("knowledge", &["host"]),
    ("live", &[]),
    ("model", &["host", "live"]),
    ("facts", &["host", "live"]),
    ("deep", &["live"]),
    ("check", &["host", "live", "deep"]),
    ("report", &["host", "syntax", "knowledge", "live", "model", "facts", "deep"]),
    ("cli", &[]),
];

/// The path of each file in a layer, with its text up to its unit tests.
fn files(folder: &'static Dir) -> Vec<(String, &'static str)> {
    let of_entry = |entry: &'static DirEntry| match entry {
        DirEntry::Dir(folder) if folder.path().ends_with("tests") => Vec::new(),
        DirEntry::Dir(folder) => files(folder),
        DirEntry::File(file) => {
            let code = file.contents_utf8().unwrap().split("\nmod tests {").next().unwrap();
            vec![(file.path().to_string_lossy().replace('\\', "/"), code)]
        }
    };
    folder
        .entries()
        .iter()
        .flat_map(of_entry)
        .filter(|(path, _)| path != "main.rs" && !path.ends_with("tests.rs"))
        .collect()
}

/// The top modules that the file at `path` names and may not use.
fn forbidden_imports(path: &str, code: &str) -> Vec<String> {
    let own = path.split('/').next().unwrap();
    let rank =
        LAYERS.iter().position(|(name, _)| *name == own).unwrap_or_else(|| panic!("{path} is in no layer"));
    let is_allowed =
        |used: &str| LAYERS[..=rank].iter().any(|(name, _)| *name == used) && !LAYERS[rank].1.contains(&used);
    // As many `super`s as the module is deep also lead to the crate's root.
    let depth = path.trim_end_matches("/mod.rs").split('/').count();
    let from_root = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{|\*)")).unwrap();
    from_root
        .captures_iter(code)
        .map(|found| found[1].to_owned())
        .filter(|used| !is_allowed(used))
        .unique()
        .collect()
}

#[test]
fn a_layer_imports_only_those_above_it() {
    let faults = files(&SOURCE).into_iter().map(|(path, code)| (forbidden_imports(&path, code), path));
    assert_eq!(faults.filter(|(used, _)| !used.is_empty()).collect_vec(), []);
}

#[test]
fn an_import_in_the_wrong_direction_is_noticed_however_it_is_spelt() {
    assert_eq!(
        forbidden_imports("model/a.rs", "use crate::base::X; use super::b; crate::check::f()"),
        ["check"]
    );
    assert_eq!(forbidden_imports("model/a.rs", "use super::super::cli::X; use crate::{a, b};"), ["cli", "{"]);
    assert_eq!(forbidden_imports("report/mod.rs", "use super::model::X;"), ["model"]);
}

#[test]
fn no_type_has_methods_in_more_than_five_files() {
    let block = Regex::new(r"(?m)^impl(?:<.*?>)? (?:.* for )?(\w+)").unwrap();
    let (files, declaration) =
        (files(&SOURCE), |name: &str| Regex::new(&format!(r"\b(struct|enum) {name}\b")).unwrap());
    let homes = files.iter().flat_map(|(path, code)| {
        let types: BTreeSet<_> = block.captures_iter(code).map(|found| found[1].to_owned()).collect();
        types.into_iter().map(move |name| (name, (path, code)))
    });
    for (name, homes) in homes.into_group_map().into_iter().filter(|(_, homes)| homes.len() > 5) {
        // Several types may share a name, each with its methods beside its declaration.
        let away = homes
            .iter()
            .filter(|(_, code)| !declaration(&name).is_match(code))
            .map(|(path, _)| path)
            .collect_vec();
        assert!(away.len() < 5, "{name} has methods in its own file and in {away:?}");
    }
}
