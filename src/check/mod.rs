//! Applies the rules to a build, tries their fixes, and returns the results as plain data.

pub mod diagnosis;
pub mod finding;
pub mod inventory;
pub mod judge;
pub mod recommend;
pub mod repair;
pub mod rules;
mod tuning;
