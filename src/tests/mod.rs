//! Tests that span the layers.

mod generated;
mod pinned;
mod properties;
mod question_keys;
mod scenarios;
mod world;
