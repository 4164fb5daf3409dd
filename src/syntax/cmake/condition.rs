//! The conditions of `if`. Source: CMake's manual of that command.

use std::cmp::Ordering;

use super::reader::{Reader, Word, items};
use super::{UNKNOWN, known};
use crate::base::setting::is_true;
use crate::base::version::Version;

const MAX_DEPTH: usize = 64;
const UNARY: &str = "EXISTS COMMAND DEFINED POLICY TARGET TEST IS_DIRECTORY IS_SYMLINK IS_ABSOLUTE IS_READABLE IS_WRITABLE IS_EXECUTABLE";
const BINARY: &str = "MATCHES IN_LIST IS_NEWER_THAN PATH_EQUAL";

/// `None` is unknown.
type Truth = Option<bool>;

fn keyword(words: &[Word], index: usize) -> Option<&str> {
    words.get(index).filter(|word| !word.is_quoted).map(|word| word.text.as_str())
}

/// The kind of value, and the orderings that make the test true.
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

impl Reader<'_> {
    pub(super) fn evaluate(&mut self, mut words: &[Word]) -> Truth {
        if words.is_empty() {
            return Some(false);
        }
        let truth = self.joined(&mut words, 0);
        truth.filter(|_| words.is_empty())
    }

    /// `AND` and `OR` bind alike, from the left.
    fn joined(&mut self, words: &mut &[Word], depth: usize) -> Truth {
        let mut truth = self.negated(words, depth);
        while let Some(operator @ ("AND" | "OR")) = keyword(words, 0) {
            let decisive = Some(operator == "OR");
            *words = &words[1..];
            // What a decided condition goes on to read is no ground for it.
            let grounds = (truth == decisive).then(|| self.reading.clone());
            let right = self.negated(words, depth);
            self.reading = grounds.unwrap_or(std::mem::take(&mut self.reading));
            truth = if truth == decisive || right == decisive { decisive } else { truth.and(right) };
        }
        truth
    }

    fn negated(&mut self, words: &mut &[Word], depth: usize) -> Truth {
        let all = *words;
        let (length, truth) = match (keyword(all, 0), keyword(all, 1), all.get(2)) {
            _ if depth > MAX_DEPTH || all.is_empty() => (all.len(), None),
            (Some("("), ..) => {
                *words = &all[1..];
                let truth = self.joined(words, depth + 1);
                let is_closed = keyword(words, 0) == Some(")");
                *words = &words[usize::from(is_closed)..];
                return truth.filter(|_| is_closed);
            }
            (Some("NOT"), ..) if all.len() > 1 => {
                *words = &all[1..];
                return self.negated(words, depth + 1).map(|truth| !truth);
            }
            (Some(test), ..) if all.len() > 1 && UNARY.split(' ').any(|name| name == test) => {
                (2, self.unary(test, &all[1].text))
            }
            (_, Some(test), Some(right))
                if comparison(test).is_some() || BINARY.split(' ').any(|name| name == test) =>
            {
                (3, self.binary(&all[0], test, right))
            }
            _ => (1, self.truth_of(&all[0])),
        };
        *words = &all[length..];
        truth
    }

    fn truth_of(&mut self, word: &Word) -> Truth {
        let text = self.named(word)?;
        match text.parse::<f64>() {
            Ok(number) if text.ends_with(|c: char| c.is_ascii_digit()) => Some(number != 0.0),
            _ if ["ON", "YES", "TRUE", "Y"].iter().any(|name| text.eq_ignore_ascii_case(name)) => Some(true),
            _ if word.is_quoted || !is_true(text) => Some(false),
            _ => self.get(text).map_or(Some(false), |value| known(&value).map(is_true)),
        }
    }

    /// An unquoted word may be the name of an option that no file spells out.
    fn named<'w>(&mut self, word: &'w Word) -> Option<&'w str> {
        if !word.is_quoted && !self.outline.computed_names.contains(&word.text) {
            self.outline.computed_names.insert(word.text.clone());
        }
        known(&word.text)
    }

    fn value_of(&mut self, word: &Word) -> String {
        let is_name = !word.is_quoted
            && self.named(word).is_some()
            && !word.text.starts_with(|c: char| c.is_ascii_digit() || c == '-');
        is_name.then(|| self.get(&word.text)).flatten().unwrap_or(word.text.clone())
    }

    fn unary(&mut self, test: &str, text: &str) -> Truth {
        let text = known(text)?;
        let inside = |start: &str| text.strip_prefix(start)?.strip_suffix('}');
        let value = match (test, inside("ENV{"), inside("CACHE{")) {
            ("DEFINED", Some(name), _) => self.environment(name),
            ("DEFINED", _, Some(name)) => self.cached(name),
            ("DEFINED", ..) => self.get(text),
            ("COMMAND", ..) => return self.is_defined(text).then_some(true),
            ("TARGET", ..) => return (!self.may_have_target(text)).then_some(false),
            ("POLICY", ..) => return (text <= "CMP0100").then_some(true),
            ("IS_ABSOLUTE", ..) => return text.starts_with('/').then_some(true),
            ("EXISTS", ..) if text.is_empty() => return Some(false),
            ("EXISTS", ..) => return self.around.exists(text.into()),
            _ => return None,
        };
        (value.as_deref() != Some(UNKNOWN)).then_some(value.is_some())
    }

    fn binary(&mut self, left: &Word, test: &str, right: &Word) -> Truth {
        let left = self.value_of(left);
        if test == "IN_LIST" {
            let list = self.get(&right.text).unwrap_or_default();
            return if items(&list).any(|item| Some(&*item) == known(&left)) {
                Some(true)
            } else {
                known(&list).and(known(&left)).map(|_| false)
            };
        }
        let right = if test == "MATCHES" { right.text.clone() } else { self.value_of(right) };
        let (left, right) = (known(&left)?, known(&right)?);
        if test == "MATCHES" {
            return Some(!crate::base::pattern::matches(left, right).ok()?.is_empty());
        }
        let (kind, orderings) = comparison(test)?;
        let padded =
            |text: &str| Version::leading(&format!("{text}.0.0.0")).map(|version| version.truncated(4));
        let ordering = match kind {
            "STR" => Some(left.cmp(right)),
            "VERSION_" => Some(padded(left).filter(|version| version.precision() == 4)?.cmp(&padded(right)?)),
            _ => left
                .parse::<f64>()
                .ok()
                .zip(right.parse().ok())
                .and_then(|(left, right)| left.partial_cmp(&right)),
        };
        Some(ordering.is_some_and(|ordering| orderings.contains(&ordering)))
    }
}
