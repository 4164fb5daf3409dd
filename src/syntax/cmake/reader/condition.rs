//! The conditions of `if`. Source: CMake's manual of that command.

use std::cmp::Ordering;

use super::expand::Word;
use super::state::State;
use crate::base::{Version, is_true, pattern};
use crate::syntax::cmake::Value;

const MAX_DEPTH: usize = 64;
const UNARY: &str = "EXISTS COMMAND DEFINED POLICY TARGET TEST IS_DIRECTORY IS_SYMLINK IS_ABSOLUTE IS_READABLE IS_WRITABLE IS_EXECUTABLE";
const BINARY: &str = "MATCHES IN_LIST IS_NEWER_THAN PATH_EQUAL";

/// `None` is unknown.
type Truth = Option<bool>;

pub fn evaluate(state: &mut State, words: &[Word]) -> Truth {
    let mut condition = Condition { state, rest: words };
    if words.is_empty() { Some(false) } else { condition.and_or(0).filter(|_| condition.rest.is_empty()) }
}

pub fn is_true_constant(text: &str) -> bool {
    ["ON", "YES", "TRUE", "Y"].iter().any(|name| text.eq_ignore_ascii_case(name))
}

/// Splits an operator such as `VERSION_LESS` into its prefix and the orderings that make it true.
fn comparison(operator: &str) -> Option<(&str, &'static [Ordering])> {
    use Ordering::{Equal, Greater, Less};
    let kind = ["STR", "VERSION_"].into_iter().find(|kind| operator.starts_with(kind)).unwrap_or("");
    let orderings: &[Ordering] = match &operator[kind.len()..] {
        "EQUAL" => &[Equal],
        "LESS" => &[Less],
        "GREATER" => &[Greater],
        "LESS_EQUAL" => &[Less, Equal],
        "GREATER_EQUAL" => &[Greater, Equal],
        _ => return None,
    };
    Some((kind, orderings))
}

/// Evaluates a condition while parsing it.
struct Condition<'w, 'c> {
    state: &'w mut State<'c>,
    rest: &'w [Word],
}

impl<'w> Condition<'w, '_> {
    fn keyword(&self, index: usize) -> Option<&'w str> {
        self.rest.get(index).filter(|word| !word.is_quoted)?.value.known()
    }

    /// `AND` and `OR` have the same precedence, and group from the left.
    fn and_or(&mut self, depth: usize) -> Truth {
        let mut truth = self.term(depth);
        while let Some(operator @ ("AND" | "OR")) = self.keyword(0) {
            let decisive = Some(operator == "OR");
            self.rest = &self.rest[1..];
            // Once the left side decides, the variables on the right are not causes.
            let reads = (truth == decisive).then(|| self.state.reads.clone());
            let right = self.term(depth);
            self.state.reads = reads.unwrap_or(std::mem::take(&mut self.state.reads));
            truth = if truth == decisive || right == decisive { decisive } else { truth.and(right) };
        }
        truth
    }

    fn term(&mut self, depth: usize) -> Truth {
        let words = self.rest;
        let (length, truth) = match (self.keyword(0), self.keyword(1), words) {
            _ if depth > MAX_DEPTH || words.is_empty() => (words.len(), None),
            (Some("("), ..) => {
                self.rest = &words[1..];
                let truth = self.and_or(depth + 1);
                if self.keyword(0) == Some(")") { (1, truth) } else { (0, None) }
            }
            (Some("NOT"), _, [_, _, ..]) => {
                self.rest = &words[1..];
                (0, self.term(depth + 1).map(|truth| !truth))
            }
            (Some(test), _, [_, operand, ..]) if UNARY.split(' ').any(|name| name == test) => {
                (2, operand.value.known().and_then(|operand| self.unary(test, operand)))
            }
            (_, Some(test), [left, _, right, ..])
                if comparison(test).is_some() || BINARY.split(' ').any(|name| name == test) =>
            {
                (3, self.binary(left, test, right))
            }
            _ => (1, self.truth_of(&words[0])),
        };
        self.rest = &self.rest[length..];
        truth
    }

    fn truth_of(&mut self, word: &Word) -> Truth {
        self.note_name(word);
        let text = word.value.known()?;
        match text.parse::<f64>() {
            Ok(number) if text.ends_with(|c: char| c.is_ascii_digit()) => Some(number != 0.0),
            _ if is_true_constant(text) => Some(true),
            _ if word.is_quoted || !is_true(text) => Some(false),
            _ => self.state.get(text).map_or(Some(false), |value| value.known().map(is_true)),
        }
    }

    /// After expansion, an unquoted word may be the name of an option that no file spells out.
    fn note_name(&mut self, word: &Word) {
        self.state.outline.computed_names.extend((!word.is_quoted).then(|| word.value.clone()));
    }

    /// The value of the variable that `word` names, or else the word itself.
    fn operand(&mut self, word: &Word) -> Value {
        self.note_name(word);
        let is_name =
            |text: &&str| !word.is_quoted && !text.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        word.value.known().filter(is_name).and_then(|name| self.state.get(name)).unwrap_or(word.value.clone())
    }

    fn unary(&mut self, test: &str, text: &str) -> Truth {
        let inside = |start: &str| text.strip_prefix(start)?.strip_suffix('}');
        let value = match (test, inside("ENV{"), inside("CACHE{")) {
            ("DEFINED", Some(name), _) => self.state.environment(name),
            ("DEFINED", _, Some(name)) => self.state.cached(name),
            ("DEFINED", ..) => self.state.get(text),
            ("COMMAND", ..) => return self.state.definitions.get(&text.to_lowercase()).map(|_| true),
            ("TARGET", ..) => return (!self.state.may_have_target(text)).then_some(false),
            ("POLICY", ..) => return (text <= "CMP0100").then_some(true),
            ("IS_ABSOLUTE", ..) => return text.starts_with('/').then_some(true),
            ("EXISTS", ..) if text.is_empty() => return Some(false),
            ("EXISTS", ..) => return self.state.context.exists(text.into()),
            _ => return None,
        };
        // A wholly unknown variable may also be unset.
        (value != Some(Value::unknown())).then_some(value.is_some())
    }

    fn binary(&mut self, left: &Word, test: &str, right: &Word) -> Truth {
        let left = self.operand(left);
        if test == "IN_LIST" {
            let list = self.state.get(&right.value).unwrap_or_default();
            left.known()?;
            return if list.items().contains(&left) { Some(true) } else { list.known().map(|_| false) };
        }
        let right = if test == "MATCHES" { right.value.clone() } else { self.operand(right) };
        let (left, right) = (left.known()?, right.known()?);
        if test == "MATCHES" {
            return pattern::is_match(left, right).ok();
        }
        let (kind, orderings) = comparison(test)?;
        let padded = |text: &str| Version::leading(&format!("{text}.0.0.0")).map(|long| long.truncated(4));
        let ordering = match kind {
            "STR" => Some(left.cmp(right)),
            "VERSION_" => Some(padded(left).filter(|version| version.precision() == 4)?.cmp(&padded(right)?)),
            _ => left.parse::<f64>().ok().and_then(|left| left.partial_cmp(&right.parse().ok()?)),
        };
        Some(ordering.is_some_and(|ordering| orderings.contains(&ordering)))
    }
}
