//! The arguments of the commands that set properties of targets and of source files.

use crate::syntax::cmake::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Target,
    Source,
    Other,
}

pub struct Properties<'a> {
    owner: Owner,
    /// Of the targets or the files.
    pub names: &'a [Value],
    /// Each property, followed by its value.
    words: &'a [Value],
}

impl<'a> Properties<'a> {
    pub fn of(command: &str, arguments: &'a [Value]) -> Self {
        let (owner, rest) = match (command, arguments) {
            ("set_target_properties", _) => (Owner::Target, arguments),
            ("set_source_files_properties", _) => (Owner::Source, arguments),
            (_, [scope, rest @ ..]) if scope == "TARGET" => (Owner::Target, rest),
            (_, [scope, rest @ ..]) if scope == "SOURCE" => (Owner::Source, rest),
            _ => (Owner::Other, arguments),
        };
        let count = rest.iter().take_while(|word| !word.is_any_of(&["PROPERTY", "PROPERTIES"])).count();
        Self { owner, names: &rest[..count], words: rest.get(count + 1..).unwrap_or_default() }
    }

    /// The value that the command gives to a property. It is unknown if a word that is not known may name it.
    pub fn get(&self, owner: Owner, property: &str) -> Option<Value> {
        let own = self.words.iter().position(|word| word == property);
        let may_be_hidden = self.words.iter().step_by(2).any(|word| word.could_be(property));
        let value = own.map(|at| self.words.get(at + 1).cloned().unwrap_or_default());
        value.or(may_be_hidden.then(Value::unknown)).filter(|_| self.owner == owner)
    }
}
