//! buildprobe against real toolchains. Run it with `tests/lab/run`, which installs them.
//!
//! Each test makes the real tools fail in a broken world and pass in its twin, and asserts that
//! buildprobe says the same.
#![allow(clippy::disallowed_methods)]

mod agreement;
mod apple;
mod arm;
mod build_folder;
mod cache;
mod ci;
mod configure;
mod cpu;
mod cuda;
mod deep;
mod differential;
mod gpus;
mod installing;
mod invalid;
mod isolation;
mod libraries;
mod loader;
mod msvc;
mod nvcc;
mod own_ways;
mod packages;
mod requests;
mod required;
mod rocm;
mod scan;
mod stalled_mount;
mod steering;
mod tools;
mod windows;
mod world;
