//! The faults that CMake finds in an argument only when its command runs.
//! Source: CMake, `ExpandVariablesInStringNew` in Source/cmMakefile.cxx.

use std::fmt;

#[derive(Debug, PartialEq)]
pub enum Fault {
    Unclosed,
    Escape(char),
    InName(char),
    /// Such as `$env{HOME}`.
    UnknownKind(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Unclosed => write!(formatter, "a `${{` is not closed"),
            Self::Escape(letter) => write!(formatter, "`\\{letter}` is not an escape sequence"),
            Self::InName(mark) => write!(formatter, "`{mark}` cannot stand in the name of a variable"),
            Self::UnknownKind(kind) => write!(formatter, "`${kind}{{` is not a kind of reference"),
        }
    }
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "/_.+-".contains(character)
}

/// The first fault in the text of a quoted or an unquoted argument.
pub fn fault(text: &str) -> Option<Fault> {
    let (mut characters, mut open) = (text.chars(), 0usize);
    while let Some(character) = characters.next() {
        match character {
            '$' => {
                let rest = characters.as_str();
                let (kind, after) = rest.split_at(rest.find(|next| !is_in_name(next)).unwrap_or(rest.len()));
                match (kind, after.strip_prefix('{')) {
                    ("" | "ENV" | "CACHE", Some(inside)) => (characters, open) = (inside.chars(), open + 1),
                    (_, Some(_)) => return Some(Fault::UnknownKind(kind.into())),
                    (_, None) => {}
                }
            }
            '\\' => match characters.next() {
                Some(letter) if letter.is_ascii_alphanumeric() && !"nrt".contains(letter) => {
                    return Some(Fault::Escape(letter));
                }
                _ => {}
            },
            '}' => open = open.saturating_sub(1),
            // What CMake takes for a letter beyond ASCII depends on the locale.
            _ if open == 0 || is_in_name(character) || character == '\n' || !character.is_ascii() => {}
            _ if !characters.as_str().contains('}') => break,
            _ => return Some(Fault::InName(character)),
        }
    }
    (open > 0).then_some(Fault::Unclosed)
}
