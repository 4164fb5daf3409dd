//! CMake's own formats, read without running CMake.

pub mod arguments;
pub mod context;
pub mod find_query;
pub mod mentions;
pub mod outline;
pub mod parser;
pub mod presets;
pub mod reader;
pub mod value;
