//! CMake's own formats, read without running CMake.

mod absent;
pub mod arguments;
mod commands;
mod condition;
pub mod mentions;
pub mod outline;
pub mod presets;
pub mod reader;
pub mod required;
pub mod syntax;
mod variables;

/// Stands in a value for a part that only CMake could work out.
pub const UNKNOWN: &str = "\u{1}";

pub fn known(value: &str) -> Option<&str> {
    (!value.contains(UNKNOWN)).then_some(value)
}
