//! Three-valued evaluation of conditions, keeping the evidence for the result.

use super::Build;
use crate::base::error::{Known, Unknown};
use crate::base::finding::{Evidence, Fix};
use crate::base::setting::is_true;
use crate::base::text::listed;
use crate::base::version::{Span, Version};
use crate::knowledge::profile::condition::{Condition, Expr, Message};

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Text(String),
    Version(Span),
    List(Vec<String>),
    /// There is no such thing, as with the version of a missing SDK. Every comparison is false.
    Absent,
}

/// A value, why it is so, and what would change it.
#[derive(Clone, Debug)]
pub struct Reading {
    pub value: Value,
    pub evidence: Vec<Evidence>,
    pub fixes: Vec<Fix>,
}

impl Reading {
    pub fn new(value: impl Into<Value>) -> Self {
        Self { value: value.into(), evidence: Vec::new(), fixes: Vec::new() }
    }

    pub fn because(mut self, evidence: impl IntoIterator<Item = Evidence>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn fixed_by(mut self, fixes: impl IntoIterator<Item = Fix>) -> Self {
        self.fixes.extend(fixes);
        self
    }

    fn with_grounds_of(self, other: Self) -> Self {
        self.because(other.evidence).fixed_by(other.fixes)
    }

    pub fn is_true(&self) -> bool {
        match &self.value {
            Value::Bool(truth) => *truth,
            Value::Text(text) => is_true(text),
            Value::List(items) => !items.is_empty(),
            Value::Version(_) => true,
            Value::Absent => false,
        }
    }

    pub(super) fn text(&self) -> String {
        match &self.value {
            Value::Bool(truth) => truth.to_string(),
            Value::Text(text) => text.clone(),
            Value::Version(span) => span.to_string(),
            Value::List(items) => listed(items),
            Value::Absent => String::new(),
        }
    }

    fn span(&self) -> Option<Span> {
        match &self.value {
            Value::Version(span) => Some(span.clone()),
            Value::Text(text) => Version::leading(text).map(Into::into),
            _ => None,
        }
    }
}

impl From<bool> for Value {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Version> for Value {
    fn from(version: Version) -> Self {
        Self::Version(version.into())
    }
}

impl From<Vec<String>> for Value {
    fn from(items: Vec<String>) -> Self {
        Self::List(items)
    }
}

impl<T: Into<Self>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}

impl Build<'_> {
    pub fn holds(&self, condition: &Condition) -> Known<bool> {
        Ok(self.evaluate(&condition.expr)?.is_true())
    }

    pub fn fill(&self, message: &Message) -> String {
        let text = |part| self.evaluate(part).map_or_else(|_| "(unknown)".into(), |reading| reading.text());
        message.parts.iter().map(text).collect()
    }

    pub fn evaluate(&self, expr: &Expr) -> Known<Reading> {
        match expr {
            Expr::Bool(truth) => Ok(Reading::new(*truth)),
            Expr::Text(text) => Ok(Reading::new(text.as_str())),
            Expr::Version(version) => Ok(Reading::new(version.clone())),
            Expr::Fact(fact) => self.fact(fact),
            Expr::Not(operand) => {
                let operand = self.evaluate(operand)?;
                Ok(Reading::new(!operand.is_true()).with_grounds_of(operand))
            }
            Expr::All(operands) => self.first_that_is(false, operands),
            Expr::Any(operands) => self.first_that_is(true, operands),
            Expr::Matches(operand, pattern) => {
                let operand = self.evaluate(operand)?;
                let truth = !crate::base::pattern::matches(&operand.text(), &pattern.0)?.is_empty();
                Ok(Reading::new(truth).with_grounds_of(operand))
            }
            Expr::CompareText(comparison, sides) => {
                let (left, right) = (self.evaluate(&sides[0])?, self.evaluate(&sides[1])?);
                let truth = comparison.accepts(left.text().cmp(&right.text()));
                Ok(Reading::new(truth).with_grounds_of(left).with_grounds_of(right))
            }
            Expr::CompareVersions(comparison, sides) => {
                // The bound goes first: without one, the other side need not be looked up.
                let right = self.evaluate(&sides[1])?;
                let Some(bound) = right.span() else { return Ok(Reading::new(false)) };
                let left = self.evaluate(&sides[0])?;
                let Some(span) = left.span() else { return Ok(Reading::new(false)) };
                let truth = span.compare(*comparison, &bound).ok_or_else(|| self.undecided(&span, &bound))?;
                Ok(Reading::new(truth).with_grounds_of(left).with_grounds_of(right))
            }
        }
    }

    fn undecided(&self, span: &Span, bound: &Span) -> Unknown {
        if bound.exact().is_none() || self.release.as_ref().is_some_and(|release| release.span == *span) {
            return self.release_in_doubt();
        }
        Unknown(format!("version {span} is not precise enough to compare with {bound}"))
    }

    /// One `decisive` operand settles the result even if others are unknown, and is its whole evidence.
    fn first_that_is(&self, decisive: bool, operands: &[Expr]) -> Known<Reading> {
        let mut otherwise = Ok(Reading::new(!decisive));
        for operand in operands {
            match self.evaluate(operand) {
                Ok(reading) if reading.is_true() == decisive => {
                    return Ok(Reading::new(decisive).with_grounds_of(reading));
                }
                reading => otherwise = otherwise.and_then(|all| Ok(all.with_grounds_of(reading?))),
            }
        }
        otherwise
    }
}
