//! Readers of the languages that users and projects write in. They run nothing.

pub mod cmake;
pub mod command;
pub mod flag;
pub mod log;
