//! What the reader needs to know about the world outside a project's CMake files.

use camino::Utf8Path;

use super::parser::Script;
use super::{FindQuery, Value};

pub trait EvaluationContext {
    /// What the cache holds before the files are read.
    fn cached(&self, name: &str) -> Option<Value>;
    /// A variable of CMake's own. `Some(None)` is one that it is known to leave unset.
    fn built_in(&self, name: &str) -> Option<Option<Value>>;
    fn environment(&self, name: &str) -> Option<Value>;
    fn script(&self, path: &Utf8Path) -> Option<Script>;
    fn text(&self, path: &Utf8Path) -> Option<String>;
    fn exists(&self, path: &Utf8Path) -> Option<bool>;
    /// Whether a command that the files do not define takes the arguments of `option`.
    fn declares_option(&self, command: &str) -> bool;
    /// Whether CMake ships a Find module for the package.
    fn has_find_module(&self, package: &str) -> bool;
    /// That module fails if all of these find nothing. `None` if there is no telling when it fails.
    fn find_module_queries(&self, package: &str) -> Option<Vec<FindQuery>>;
    /// Whether `is_missing` could ever be true.
    fn can_search(&self) -> bool;
    /// Whether the search is certain to find nothing.
    fn is_missing(&self, query: &FindQuery) -> bool;
}
