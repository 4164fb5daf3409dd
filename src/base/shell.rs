//! Quoting, and setting variables, in the shells that fixes are written for.

use super::shell_word;

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
}

impl Shell {
    /// The shell that the user most likely types in.
    pub const OWN: Self = if cfg!(windows) { Self::PowerShell } else { Self::Posix };

    pub fn word(self, text: &str) -> String {
        match self {
            Self::Posix => shell_word(text).into(),
            // PowerShell also ends a string at a curly quote.
            Self::PowerShell => {
                let doubled =
                    text.chars().flat_map(|c| [Some(c), "'‘’‚‛".contains(c).then_some(c)]).flatten();
                format!("'{}'", doubled.collect::<String>())
            }
        }
    }

    pub fn export(self, name: &str, value: Option<&str>) -> String {
        match self {
            Self::Posix => {
                value.map_or(format!("unset {name}"), |value| format!("export {name}={}", shell_word(value)))
            }
            Self::PowerShell => {
                format!("$env:{name} = {}", value.map_or("$null".into(), |value| self.word(value)))
            }
        }
    }
}
