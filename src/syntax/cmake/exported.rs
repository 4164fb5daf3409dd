//! CMake writes an environment variable as `ENV{NAME}`, and the reader keeps one under that key.

pub fn environment_key(name: &str) -> String {
    format!("ENV{{{name}}}")
}

/// The name in such a key; `None` for any other variable.
pub fn environment_name(key: &str) -> Option<&str> {
    key.strip_prefix("ENV{")?.strip_suffix('}')
}
