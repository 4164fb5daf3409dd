//! Keeps the tables of docs/conditions.md equal to the declarations.

use itertools::Itertools;
use regex::Regex;

use super::FACTS;
use crate::knowledge::profile::condition::types::Type;
use crate::tests::assert_generated;

const PAGE: &str = include_str!("../../docs/conditions.md");

/// A namespace that is declared in a loop, such as each SDK's, is listed under its first prefix.
fn table(file: &str) -> String {
    let facts = FACTS
        .vocabulary
        .values()
        .zip(&FACTS.descriptions)
        .filter(|(_, (own, _))| own.replace('\\', "/") == file);
    let rows = facts.unique_by(|(_, description)| *description).map(|(signature, (_, description))| {
        let kind = match signature.result {
            Type::Word(words) => words.iter().map(|word| format!("`{word}`")).join(", "),
            other => format!("{other:?}").to_lowercase(),
        };
        format!("| `{}` | {kind} |{} |\n", signature.text, description.trim_end_matches('.'))
    });
    format!("| Fact | Type | Meaning |\n|---|---|---|\n{}", rows.collect::<String>())
}

#[test]
fn the_generated_reference_is_current() {
    for (file, _) in &FACTS.descriptions {
        let marker = format!("<!-- generated from {} -->", file.replace('\\', "/"));
        assert!(PAGE.contains(&marker), "add the line `{marker}` to docs/conditions.md");
    }
    let tables = Regex::new(r"(<!-- generated from (\S+) -->\n)(?:\|.*\n)*").unwrap();
    let page = tables.replace_all(PAGE, |found: &regex::Captures| found[1].to_owned() + &table(&found[2]));
    assert_generated("docs/conditions.md", &page);
}
