//! CMake's own formats, read without running CMake.

pub mod arguments;
mod context;
mod exported;
mod find_query;
mod mentions;
mod outline;
pub mod parser;
pub mod presets;
pub mod reader;
mod references;
mod regex;
pub mod trace;
mod value;

pub use self::reader::OF_TARGET;
pub use self::{context::*, exported::*, find_query::*, mentions::*, outline::*, value::*};
