//! The condition language, and messages that hold facts.

pub mod fact;
mod parse;
pub mod vocabulary;

use std::ops::Range;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use self::fact::Fact;
use super::Pattern;
use crate::base::version::{Comparison, Version};

#[derive(Clone, Debug)]
pub enum Expr {
    Bool(bool),
    Text(String),
    Version(Version),
    Fact(Fact),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    Matches(Box<Expr>, Pattern),
    CompareText(Comparison, Box<[Expr; 2]>),
    CompareVersions(Comparison, Box<[Expr; 2]>),
}

impl Expr {
    pub fn facts(&self) -> Vec<&Fact> {
        match self {
            Self::Bool(_) | Self::Text(_) | Self::Version(_) => Vec::new(),
            Self::Fact(fact) => vec![fact],
            Self::Not(operand) | Self::Matches(operand, _) => operand.facts(),
            Self::All(operands) | Self::Any(operands) => operands.iter().flat_map(Self::facts).collect(),
            Self::CompareText(_, sides) | Self::CompareVersions(_, sides) => {
                sides.iter().flat_map(Self::facts).collect()
            }
        }
    }
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub expr: Expr,
    pub text: String,
    pub span: Range<usize>,
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Spanned::<String>::deserialize(deserializer)?;
        let expr =
            parse::expression(text.get_ref()).and_then(parse::Typed::into_truth).map_err(D::Error::custom)?;
        Ok(Self { expr, span: text.span(), text: text.into_inner() })
    }
}

/// Text in which `{cuda.version}` stands for that fact, and `{{` for a brace.
#[derive(Clone, Debug)]
pub struct Message {
    pub parts: Vec<Expr>,
    pub text: String,
    pub span: Range<usize>,
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = Spanned::<String>::deserialize(deserializer)?;
        let mut parts = Vec::new();
        let mut rest = text.get_ref().as_str();
        while let Some((before, after)) = rest.split_once('{') {
            parts.push(Expr::Text(before.into()));
            if let Some(after) = after.strip_prefix('{') {
                parts.push(Expr::Text("{".into()));
                rest = after;
            } else {
                let unclosed = || D::Error::custom("a `{` is not closed; write `{{` for a brace");
                let (inner, after) = after.split_once('}').ok_or_else(unclosed)?;
                parts.push(parse::expression(inner).map_err(D::Error::custom)?.expr);
                rest = after;
            }
        }
        parts.push(Expr::Text(rest.into()));
        Ok(Self { parts, span: text.span(), text: text.into_inner() })
    }
}
