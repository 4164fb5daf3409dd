//! A quick reading of C and C++ files: what they include, and which names they use. Macros are not
//! expanded, so the result is a guide to what to compile, and never proof of an error.

mod condition;
mod lexer;
mod outline;

pub use self::condition::{Condition, Macro};
pub use self::outline::{Branch, Outline};

/// The hash of an identifier. A large project has millions of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Name(u32);

impl Name {
    pub fn of(identifier: impl AsRef<[u8]>) -> Self {
        Self(xxhash_rust::xxh3::xxh3_64(identifier.as_ref()) as u32)
    }
}
