//! The type rules of conditions. The facts themselves are declared in `facts/`, which gives their signatures.

use indexmap::IndexMap;

use super::{Argument, Expr};
use crate::base::{Comparison, Version, suggestion};

const ALREADY_TRUTH: &str = "this is true or false already; use it alone or with `not`";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Bool,
    Text,
    /// Text that is one of these.
    Word(&'static [&'static str]),
    Version,
    Number,
    /// True when it is not empty.
    List,
    /// An option's value: text, a truth value or a version, as CMake would take it.
    Setting,
}

pub struct Signature {
    /// The name with a placeholder for each argument, such as `checkout.matches('FILE', 'REGEX')`.
    pub text: String,
    pub result: Type,
}

/// The built-in facts, by name.
pub type Vocabulary = IndexMap<String, Signature>;

/// What an argument must name.
#[derive(Clone, Copy, PartialEq)]
pub enum Parameter {
    Option,
    Regex,
    Extension,
    Extensions,
    Sdk,
    Need,
    Place,
    Bound,
    Trial,
    AnyText,
}

impl Signature {
    pub fn parameters(&self) -> impl Iterator<Item = Parameter> {
        self.text.split(['(', ',']).skip(1).map(|placeholder| {
            match placeholder.trim_matches([' ', '\'', ')']) {
                "OPTION" => Parameter::Option,
                "REGEX" => Parameter::Regex,
                "EXTENSION" => Parameter::Extension,
                "EXTENSIONS" => Parameter::Extensions,
                "SDK" => Parameter::Sdk,
                "NEED" => Parameter::Need,
                "PLACE" => Parameter::Place,
                "BOUND" => Parameter::Bound,
                "TRIAL" => Parameter::Trial,
                _ => Parameter::AnyText,
            }
        })
    }

    /// Only an option's name is written without quotes.
    pub fn takes(&self, arguments: &[Argument]) -> bool {
        let bare = arguments.iter().map(|argument| matches!(argument, Argument::Bare(_)));
        self.parameters().map(|parameter| parameter == Parameter::Option).eq(bare)
    }
}

/// How the two sides of a comparison are read.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Text,
    Versions,
    Numbers,
}

impl Scale {
    pub fn of(comparison: Comparison, sides: &[Expr; 2], vocabulary: &Vocabulary) -> Self {
        let types = sides.each_ref().map(|side| type_of(side, vocabulary));
        match comparison {
            _ if types.contains(&Type::Version) => Self::Versions,
            _ if types.contains(&Type::Number) => Self::Numbers,
            Comparison::Equal | Comparison::Different => Self::Text,
            _ => Self::Versions,
        }
    }
}

fn type_of(expr: &Expr, vocabulary: &Vocabulary) -> Type {
    match expr {
        Expr::Text(_) => Type::Text,
        Expr::Option(_) => Type::Setting,
        // The facts that a profile defines are conditions.
        Expr::Fact { name, .. } => vocabulary.get(name).map_or(Type::Bool, |signature| signature.result),
        _ => Type::Bool,
    }
}

pub fn check_truth(expr: &Expr, vocabulary: &Vocabulary) -> Result<(), String> {
    match type_of(expr, vocabulary) {
        Type::Bool | Type::List | Type::Setting => check(expr, vocabulary),
        _ => Err("text and versions are neither true nor false; compare them with `==` or `>=`".into()),
    }
}

pub fn check(expr: &Expr, vocabulary: &Vocabulary) -> Result<(), String> {
    match expr {
        Expr::Not(_) | Expr::All(_) | Expr::Any(_) => {
            return expr.operands().iter().try_for_each(|operand| check_truth(operand, vocabulary));
        }
        Expr::Matches(operand, _) if type_of(operand, vocabulary) == Type::Bool => {
            return Err(ALREADY_TRUTH.into());
        }
        Expr::Compare(comparison, sides) => {
            let scale = Scale::of(*comparison, sides, vocabulary);
            check_side(&sides[0], &sides[1], scale, vocabulary)?;
            check_side(&sides[1], &sides[0], scale, vocabulary)?;
        }
        _ => {}
    }
    expr.operands().iter().try_for_each(|operand| check(operand, vocabulary))
}

fn check_side(side: &Expr, other: &Expr, scale: Scale, vocabulary: &Vocabulary) -> Result<(), String> {
    match (side, type_of(side, vocabulary), type_of(other, vocabulary)) {
        (_, Type::Bool | Type::List, _) => Err(ALREADY_TRUTH.into()),
        (Expr::Text(text), ..) if scale != Scale::Text => match text.parse::<Version>() {
            Err(_) if scale == Scale::Numbers => {
                Err(format!("`{text}` is not a number; write it like 8 or 1.5"))
            }
            parsed => parsed.map(drop),
        },
        (_, Type::Word(_), _) if scale != Scale::Text => {
            Err("this is a word, not a version; use `==` with a word".into())
        }
        (Expr::Text(text), _, Type::Word(words)) if !words.contains(&text.as_str()) => {
            Err(format!("this is never '{text}'; {}", suggestion(text, words)))
        }
        _ => Ok(()),
    }
}
