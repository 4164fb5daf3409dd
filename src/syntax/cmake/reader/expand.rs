//! Expands the escapes, variable references and lists in a command's arguments.

use super::state::State;
use super::{MAX_DEPTH, MAX_VALUE_BYTES};
use crate::syntax::cmake::Value;
use crate::syntax::cmake::parser::{Argument, Quoting};

/// An argument after expansion.
pub struct Word {
    pub value: Value,
    pub is_quoted: bool,
}

impl State<'_> {
    pub fn expand_words(&mut self, arguments: &[Argument]) -> Vec<Word> {
        let mut words = Vec::new();
        for Argument { text, quoting } in arguments {
            let values = match quoting {
                Quoting::None => self.substitute(&mut text.as_str(), 0).items(),
                Quoting::Quotes => vec![self.substitute(&mut text.as_str(), 0)],
                Quoting::Brackets => vec![text.into()],
            };
            words
                .extend(values.into_iter().map(|value| Word { value, is_quoted: *quoting != Quoting::None }));
        }
        words
    }

    pub fn expand(&mut self, arguments: &[Argument]) -> Vec<Value> {
        self.expand_words(arguments).into_iter().map(|word| word.value).collect()
    }

    /// Consumes `text` to its end or, inside a reference (`depth` above 0), to the closing `}`.
    fn substitute(&mut self, text: &mut &str, depth: usize) -> Value {
        let mut result = Value::default();
        loop {
            result.push_str(take(text, text.find(['$', '\\', '}']).unwrap_or(text.len())));
            let opening = ["${", "$ENV{", "$CACHE{"].into_iter().find(|opening| text.starts_with(opening));
            if let Some(opening) = opening.filter(|_| depth < MAX_DEPTH) {
                take(text, opening.len());
                let value = self.reference(opening, text, depth + 1);
                result.push(&value.filter(|_| result.len() <= MAX_VALUE_BYTES).unwrap_or_default());
                continue;
            }
            match take(text, 1) {
                "" => return result,
                "}" if depth > 0 => return result,
                "\\" => result.push_str(match take(text, 1) {
                    "n" => "\n",
                    "t" => "\t",
                    "r" => "\r",
                    ";" => "\\;",
                    "\n" => "",
                    other => other,
                }),
                other => result.push_str(other),
            }
        }
    }

    /// The value of the reference whose name `text` starts with.
    fn reference(&mut self, opening: &str, text: &mut &str, depth: usize) -> Option<Value> {
        let is_computed = text.split('}').next().is_some_and(|name| name.contains('$'));
        let name = self.substitute(text, depth);
        self.outline.computed_names.extend(is_computed.then(|| name.clone()));
        match (opening, name.known()) {
            ("${", _) => self.macro_arguments.get(&name).cloned().or_else(|| self.get(name)),
            (_, None) => Some(Value::unknown()),
            ("$ENV{", Some(name)) => self.environment(name),
            (_, Some(name)) => self.cached(name),
        }
    }
}

/// Removes the first `length` bytes, rounded up to a whole character.
fn take<'t>(text: &mut &'t str, length: usize) -> &'t str {
    let taken;
    (taken, *text) = text.split_at(text.ceil_char_boundary(length));
    taken
}
