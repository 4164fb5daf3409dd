//! What the reader needs to know about the world outside a project's CMake files.

use camino::{Utf8Path, Utf8PathBuf};

use super::parser::Script;
use super::{FindQuery, Value};

/// Where a method has a default, that is the answer of a context which does not know.
pub trait EvaluationContext {
    /// What the cache holds before the files are read.
    fn cached(&self, name: &str) -> Option<Value>;
    /// Whether that entry has a type, which `-DNAME=VALUE` does not give it.
    fn is_typed(&self, _name: &str) -> Option<bool> {
        None
    }
    /// A variable of CMake's own. `Some(None)` is one that it is known to leave unset.
    fn built_in(&self, name: &str) -> Option<Option<Value>>;
    /// What CMake detects once it has enabled a language or found a toolkit, such as `CMAKE_C_COMPILER_ID`.
    fn detected(&self, _name: &str) -> Option<Value> {
        None
    }
    fn environment(&self, name: &str) -> Option<Value>;
    /// Whether a toolchain file or an initial cache did something that was not followed.
    fn has_unread_settings(&self) -> bool {
        false
    }
    /// The name that `--project-file` gives to use in place of `CMakeLists.txt`.
    fn project_file(&self) -> Option<&str> {
        None
    }
    fn script(&self, path: &Utf8Path) -> Option<Script>;
    fn text(&self, path: &Utf8Path) -> Option<String>;
    fn exists(&self, path: &Utf8Path) -> Option<bool>;
    /// The absolute paths of the submodules that have no files.
    fn empty_submodules(&self) -> &[Utf8PathBuf] {
        &[]
    }
    /// Whether a command that the files do not define takes the arguments of `option`.
    fn declares_option(&self, command: &str) -> bool;
    /// Whether CMake ships a Find module for the package.
    fn has_find_module(&self, package: &str) -> bool;
    /// Whether the installed CMake has a module of this name.
    fn has_module(&self, _name: &str) -> Option<bool> {
        None
    }
    /// Whether it has this command, or a module that defines it.
    fn has_command(&self, _name: &str) -> Option<bool> {
        None
    }
    /// Whether one of CMake's own modules could set a variable of this name.
    fn may_be_of_module(&self, name: &str) -> bool;
    /// Whether the profile's rules judge a search for this package, so that it is not left undecided.
    fn is_judged_by_rules(&self, _package: &str) -> bool {
        false
    }
    /// Whether the variable, or `ENV{NAME}`, has a say in which tool or SDK is found, or in how
    /// the compilers are tested. The second matters only until they have been.
    fn steers(&self, _name: &str, _has_compilers: bool) -> bool {
        false
    }
    /// Whether a header or a library of this name belongs to an SDK that the rules look for.
    fn is_sdk_file(&self, _name: &str) -> bool {
        false
    }
    /// That module fails if all of these find nothing. `None` if there is no telling when it fails.
    fn find_module_queries(&self, package: &str) -> Option<Vec<FindQuery>>;
    /// Whether `is_missing` could ever have an answer.
    fn can_search(&self) -> bool;
    /// Whether the search finds nothing of that name in any folder that CMake could take.
    fn is_missing(&self, query: &FindQuery) -> Option<bool>;
}
