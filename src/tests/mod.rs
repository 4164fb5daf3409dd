//! Tests that span the layers.

mod generated;
mod pinned;
mod properties;
mod scenarios;
mod world;
