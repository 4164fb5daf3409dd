//! Small types and helpers that every layer shares. Nothing here touches the outside world.

mod error;
mod finding;
mod language;
mod one_or_many;
mod paths;
pub mod pattern;
mod platform;
mod setting;
mod shell;
mod text;
mod version;
mod which;
mod windows_words;

pub use self::{
    error::*, finding::*, language::*, one_or_many::*, paths::*, platform::*, setting::*, shell::*, text::*,
    version::*, which::*,
};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: no update under these locks can be left half done.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
