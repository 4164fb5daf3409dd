//! Small types and helpers that every layer shares. Nothing here touches the outside world.

pub mod error;
pub mod finding;
pub mod language;
pub mod one_or_many;
pub mod paths;
pub mod pattern;
pub mod platform;
pub mod setting;
pub mod shell;
pub mod text;
pub mod version;
pub mod which;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Ignores poisoning: no update under these locks can be left half done.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
