//! The conditions of `#if`. Arithmetic and function-like macros are unknown.

use super::Name;
use super::lexer::Token;
use crate::base::Comparison;

const MAX_TOKENS: usize = 400;

#[derive(Clone, Debug)]
pub enum Condition {
    Number(i64),
    Value(Name),
    Defined(Name),
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
    Compare(Comparison, Box<[Condition; 2]>),
    /// With the names that it holds.
    Unknown(Vec<Name>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Macro {
    Undefined,
    /// With its value, if that is a number.
    Defined(Option<i64>),
    Unknown,
}

impl Macro {
    pub fn with_value(text: &str) -> Self {
        Self::Defined(text.trim_end_matches(['u', 'U', 'l', 'L']).parse().ok())
    }
}

/// The positions of the tokens that are outside all brackets.
fn outside_brackets<'a>(tokens: &'a [Token]) -> impl Iterator<Item = usize> + 'a {
    let mut depth = 0;
    (0..tokens.len()).filter(move |index| {
        let before = depth;
        depth +=
            i32::from(tokens[*index] == Token::Mark(b'(')) - i32::from(tokens[*index] == Token::Mark(b')'));
        before == 0 && depth == 0
    })
}

fn split<'a, 't>(tokens: &'a [Token<'t>], operator: &str) -> Option<(&'a [Token<'t>], &'a [Token<'t>])> {
    let is_at = |at: &usize| {
        operator.bytes().enumerate().all(|(offset, byte)| tokens.get(at + offset) == Some(&Token::Mark(byte)))
    };
    outside_brackets(tokens).find(is_at).map(|at| (&tokens[..at], &tokens[at + operator.len()..]))
}

impl Condition {
    pub(super) fn parse(tokens: &[Token]) -> Self {
        use Token::{Mark, Number, Word};
        if tokens.len() > MAX_TOKENS || split(tokens, "?").is_some() {
            return Self::unknown(tokens);
        } else if let Some((left, right)) = split(tokens, "||") {
            return Self::Any(vec![Self::parse(left), Self::parse(right)]);
        } else if let Some((left, right)) = split(tokens, "&&") {
            return Self::All(vec![Self::parse(left), Self::parse(right)]);
        }
        for (symbol, comparison) in Comparison::SYMBOLS {
            if let Some((left, right)) = split(tokens, symbol) {
                return Self::Compare(comparison, [Self::parse(left), Self::parse(right)].into());
            }
        }
        match tokens {
            [Mark(b'!'), rest @ ..] => Self::parse(rest).negated(),
            [Word(b"defined"), Word(name)] | [Word(b"defined"), Mark(b'('), Word(name), Mark(b')')] => {
                Self::Defined(Name::of(name))
            }
            [Word(name)] => Self::Value(Name::of(name)),
            [Number(digits)] => match Macro::with_value(&String::from_utf8_lossy(digits)) {
                Macro::Defined(Some(number)) => Self::Number(number),
                _ => Self::unknown(tokens),
            },
            [Mark(b'('), inner @ .., Mark(b')')] if outside_brackets(tokens).next().is_none() => {
                Self::parse(inner)
            }
            _ => Self::unknown(tokens),
        }
    }

    fn unknown(tokens: &[Token]) -> Self {
        let name = |token: &Token| if let Token::Word(word) = token { Some(Name::of(word)) } else { None };
        Self::Unknown(tokens.iter().filter_map(name).collect())
    }

    pub(super) fn negated(self) -> Self {
        Self::Not(self.into())
    }

    pub fn holds(&self, lookup: &impl Fn(Name) -> Macro) -> Option<bool> {
        self.value(lookup).map(|value| value != 0)
    }

    fn value(&self, lookup: &impl Fn(Name) -> Macro) -> Option<i64> {
        let decided_by = |decisive: bool, operands: &[Self]| {
            let mut otherwise = Some(!decisive);
            for operand in operands {
                match operand.holds(lookup) {
                    Some(truth) if truth == decisive => return Some(decisive),
                    truth => otherwise = truth.and(otherwise),
                }
            }
            otherwise
        };
        let truth = match self {
            Self::Number(number) => return Some(*number),
            Self::Value(name) => match lookup(*name) {
                Macro::Defined(value) => return value,
                other => (other == Macro::Undefined).then_some(false),
            },
            Self::Defined(name) => {
                Some(lookup(*name)).filter(|it| *it != Macro::Unknown).map(|it| it != Macro::Undefined)
            }
            Self::Not(operand) => operand.holds(lookup).map(|truth| !truth),
            Self::All(operands) => decided_by(false, operands),
            Self::Any(operands) => decided_by(true, operands),
            Self::Compare(comparison, sides) => {
                Some(comparison.accepts(sides[0].value(lookup)?.cmp(&sides[1].value(lookup)?)))
            }
            Self::Unknown(_) => None,
        };
        truth.map(i64::from)
    }

    pub fn names(&self) -> Vec<Name> {
        match self {
            Self::Number(_) => Vec::new(),
            Self::Value(name) | Self::Defined(name) => vec![*name],
            Self::Not(operand) => operand.names(),
            Self::All(operands) | Self::Any(operands) => operands.iter().flat_map(Self::names).collect(),
            Self::Compare(_, sides) => sides.iter().flat_map(Self::names).collect(),
            Self::Unknown(names) => names.clone(),
        }
    }
}
