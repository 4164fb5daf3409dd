//! Applies the rules to a build, tries their fixes, and returns the results as plain data.

pub mod build_command;
pub mod command_line;
pub mod diagnosis;
pub mod finding;
pub mod inputs;
pub mod inventory;
pub mod judge;
pub mod manual;
mod prefetch;
pub mod recommend;
pub mod repair;
pub mod report;
mod spelling;
mod tools;
mod tuning;

/// Declares types that appear in the JSON output, and so in `schemas/`. Their keys may be added to,
/// but never renamed or removed.
macro_rules! json_types {
    ($($item:item)*) => { $(
        #[derive(serde::Serialize)]
        #[cfg_attr(test, derive(schemars::JsonSchema))]
        $item
    )* };
}
pub(crate) use json_types;

fn optional_text(value: Option<impl ToString>) -> Option<String> {
    value.map(|value| value.to_string())
}
