//! Applies the rules to a build, and tries their fixes.

pub mod diagnosis;
pub mod inventory;
pub mod judge;
pub mod repair;
