//! Readers of the languages that users and projects write in. They run nothing.

pub mod build_file;
pub mod c;
pub mod cmake;
pub mod command;
pub mod diagnostics;
pub mod flag;
pub mod log;
