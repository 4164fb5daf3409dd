//! The conditions of `if`. Source: CMake's manual of that command, and Source/cmConditionEvaluator.cxx.

use std::cmp::Ordering;
use std::mem;

use super::compare::{self, Number};
use super::expand::Word;
use super::generated;
use super::policies::{self, Policy};
use super::state::{Reads, State};
use crate::base::{is_plain_name, is_true};
use crate::syntax::cmake::{Value, regex};

const MAX_WORDS: usize = 1000;
const UNARY: &str = "EXISTS COMMAND DEFINED POLICY TARGET TEST IS_DIRECTORY IS_SYMLINK IS_ABSOLUTE IS_READABLE IS_WRITABLE IS_EXECUTABLE";
const BINARY: &str = "MATCHES IN_LIST IS_NEWER_THAN PATH_EQUAL";

/// `None` is unknown.
type Truth = Option<bool>;

/// A word, or the result that has taken the place of some words.
#[derive(Clone)]
struct Term {
    word: Word,
    reads: Reads,
}

impl Term {
    fn keyword(&self) -> &str {
        self.word.value.known().filter(|_| !self.word.is_quoted).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Evaluation {
    pub truth: Truth,
    /// CMake is certain to refuse the words.
    pub is_malformed: bool,
}

pub fn evaluate(state: &mut State, words: &[Word]) -> Evaluation {
    let quotes_keyword = |word: &Word| word.is_quoted && word.value.known().is_some_and(is_keyword);
    if words.len() > MAX_WORDS
        || state.policies.is_new(Policy::QuotedIsLiteral) != Some(true) && words.iter().any(quotes_keyword)
    {
        return Evaluation::default();
    }
    let outer = mem::take(&mut state.reads);
    let terms = words.iter().map(|word| Term { word: word.clone(), reads: Reads::default() }).collect();
    let mut condition = Condition { state, has_words_left: false };
    let ((truth, reads), has_words_left) = (condition.reduce(terms), condition.has_words_left);
    state.reads = outer;
    state.reads.add(reads);
    // A word that is not known may be an operator, and so may one of a later CMake that is not modelled.
    let is_literal = state.policies.is_new(Policy::QuotedIsLiteral) == Some(true);
    let may_be_operator = |word: &Word| match word.value.known() {
        None => !word.is_quoted || !is_literal,
        Some(text) => !word.is_quoted && text.starts_with("IS_") && !is_keyword(text),
    };
    Evaluation { truth, is_malformed: has_words_left && !words.iter().any(may_be_operator) }
}

pub fn is_true_constant(text: &str) -> bool {
    ["ON", "YES", "TRUE", "Y"].iter().any(|name| text.eq_ignore_ascii_case(name))
}

fn is_unary(word: &str) -> bool {
    UNARY.split(' ').any(|name| name == word)
}

fn is_binary(word: &str) -> bool {
    comparison(word).is_some() || BINARY.split(' ').any(|name| name == word)
}

fn is_keyword(word: &str) -> bool {
    is_unary(word) || is_binary(word) || ["NOT", "AND", "OR", "(", ")"].contains(&word)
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

struct Condition<'s, 'c> {
    state: &'s mut State<'c>,
    /// Some words could not be reduced to one.
    has_words_left: bool,
}

/// If the terms start with an operation of one level of precedence: how many it takes, and its result.
type Level<'s, 'c> = fn(&mut Condition<'s, 'c>, &[Term]) -> Option<(usize, Truth)>;

impl<'s, 'c> Condition<'s, 'c> {
    /// CMake sweeps the words from the left, and goes on after each result. So `A OR B AND C OR D` is
    /// `(A OR B) AND (C OR D)`.
    fn reduce(&mut self, mut terms: Vec<Term>) -> (Truth, Reads) {
        let levels: [Level<'s, 'c>; 5] = [Self::brackets, Self::unary, Self::binary, Self::not, Self::and_or];
        for level in levels {
            let mut length = usize::MAX;
            while mem::replace(&mut length, terms.len()) > terms.len() {
                let mut index = 0;
                while index < terms.len() {
                    if let Some((count, truth)) = level(self, &terms[index..]) {
                        let value = Value::or_unknown(truth.map(|truth| if truth { "1" } else { "0" }));
                        let reads = mem::take(&mut self.state.reads);
                        terms.splice(
                            index..index + count,
                            [Term { word: Word { value, is_quoted: true }, reads }],
                        );
                    }
                    index += 1;
                }
            }
        }
        let truth = match &terms[..] {
            [] => Some(false),
            [only] => self.truth_of(only),
            _ => {
                self.has_words_left = true;
                None
            }
        };
        (truth, mem::take(&mut self.state.reads))
    }

    fn brackets(&mut self, terms: &[Term]) -> Option<(usize, Truth)> {
        let mut depth = 0;
        let closes = |term: &Term| {
            depth += i32::from(term.keyword() == "(") - i32::from(term.keyword() == ")");
            depth == 0
        };
        let end = terms.iter().position(closes).filter(|_| terms[0].keyword() == "(")?;
        let truth;
        (truth, self.state.reads) = self.reduce(terms[1..end].into());
        Some((end + 1, truth))
    }

    fn not(&mut self, terms: &[Term]) -> Option<(usize, Truth)> {
        let [test, operand, ..] = terms else { return None };
        (test.keyword() == "NOT").then(|| (2, self.truth_of(operand).map(|truth| !truth)))
    }

    fn and_or(&mut self, terms: &[Term]) -> Option<(usize, Truth)> {
        let [left, operator, right, ..] = terms else { return None };
        let decisive = Some(["AND", "OR"].iter().position(|name| *name == operator.keyword())? == 1);
        let sides = [left, right].map(|side| (self.truth_of(side), mem::take(&mut self.state.reads)));
        let [(left, of_left), (right, of_right)] = sides;
        // Once the left side decides, the variables on the right are not causes.
        let is_assumed = match (left == decisive, right == decisive) {
            (true, true) => of_left.is_assumed && of_right.is_assumed,
            (true, false) => of_left.is_assumed,
            (false, true) => of_right.is_assumed,
            (false, false) => of_left.is_assumed || of_right.is_assumed,
        };
        let names = [of_left.names, if left == decisive { Vec::new() } else { of_right.names }].concat();
        self.state.reads = Reads { names, is_assumed };
        Some((3, if left == decisive || right == decisive { decisive } else { left.and(right) }))
    }

    /// After expansion, an unquoted word may be the name of an option that no file spells out.
    fn word<'t>(&mut self, term: &'t Term) -> &'t Value {
        self.state.reads.add(term.reads.clone());
        self.state.outline.computed_names.extend((!term.word.is_quoted).then(|| term.word.value.clone()));
        &term.word.value
    }

    /// The value of the variable that a word names, if it names one.
    fn variable(&mut self, term: &Term, name: &str) -> Option<Value> {
        // Code that was not read is not suspected of setting a variable such as `3.1`.
        let is_name = is_plain_name(name) || self.state.variables.visible(name).is_some();
        match self.state.policies.is_new(Policy::QuotedIsLiteral).map(|is_new| is_new && term.word.is_quoted)
        {
            _ if !is_name => None,
            Some(true) => None,
            None if term.word.is_quoted => self.state.get(name).map(|_| Value::unknown()),
            _ => self.state.get(name),
        }
    }

    fn truth_of(&mut self, term: &Term) -> Truth {
        let text = self.word(term).known()?;
        let constant = match compare::number(text) {
            Number::Decimal(number, true) => Some(number != 0.0),
            Number::Other
                if !is_plain_name(text) || ["inf", "infinity", "nan"].contains(&&*text.to_lowercase()) =>
            {
                return None;
            }
            _ if is_true_constant(text) => Some(true),
            _ => (!is_true(text)).then_some(false),
        };
        let knows_constants = self.state.policies.is_new(Policy::IfKnowsConstants);
        match constant {
            // Under the old policy these are names of variables, which are not set.
            Some(true) if text != "1" && knows_constants == Some(false) => None,
            Some(truth) => Some(truth),
            None => self.variable(term, text).map_or(Some(false), |value| value.known().map(is_true)),
        }
    }

    /// The value of the variable that the word names, or else the word itself.
    fn operand(&mut self, term: &Term) -> Value {
        let word = self.word(term);
        word.known().and_then(|name| self.variable(term, name)).unwrap_or(word.clone())
    }

    fn unary(&mut self, terms: &[Term]) -> Option<(usize, Truth)> {
        let [test, operand, ..] = terms else { return None };
        is_unary(test.keyword()).then(|| {
            self.state.reads.add(operand.reads.clone());
            (2, operand.word.value.known().and_then(|text| self.test(test.keyword(), text)))
        })
    }

    fn test(&mut self, test: &str, text: &str) -> Truth {
        let inside = |start: &str| text.strip_prefix(start)?.strip_suffix('}');
        let state = &mut *self.state;
        let value = match (test, inside("ENV{"), inside("CACHE{")) {
            ("DEFINED", Some(name), _) => state.get_environment(name),
            ("DEFINED", _, Some(name)) => state.get_cached(name),
            // With some generators `project` sets it to nothing.
            ("DEFINED", ..) if text == "CMAKE_BUILD_TYPE" => Some(state.get(text)?),
            ("DEFINED", ..) => state.get(text),
            ("COMMAND", ..) => {
                return state
                    .definitions
                    .get(&text.to_lowercase())?
                    .iter()
                    .any(|one| one.is_certain)
                    .then_some(true);
            }
            ("TARGET", ..) => return (!state.may_have_target(text)).then_some(false),
            ("POLICY", ..) => return policies::exists(state, text),
            ("IS_ABSOLUTE", ..) => return text.starts_with('/').then_some(true),
            ("EXISTS", ..) if text.is_empty() => return Some(false),
            ("EXISTS", ..) => return generated::exists(state, text),
            _ => return None,
        };
        // A value that is all gaps may also be no value at all.
        let is_sure = |value: &Value| {
            value.known().is_some() || value.pieces().any(|text| !text.trim_matches(';').is_empty())
        };
        value.as_ref().is_none_or(is_sure).then_some(value.is_some())
    }

    fn binary(&mut self, terms: &[Term]) -> Option<(usize, Truth)> {
        match terms {
            // The left side expanded to nothing.
            [test, _, ..] if test.keyword() == "MATCHES" => Some((2, Some(false))),
            [left, test, right, ..] if is_binary(test.keyword()) => {
                Some((3, self.compare(left, test.keyword(), right)))
            }
            _ => None,
        }
    }

    fn compare(&mut self, left: &Term, test: &str, right: &Term) -> Truth {
        let left = self.operand(left);
        if test == "IN_LIST" {
            let list = self.state.get(&right.word.value);
            left.known()?;
            let items = list.as_ref().map_or(Vec::new(), |list| {
                if list.len() == 0 { vec![list.clone()] } else { list.all_items() }
            });
            return if items.contains(&left) {
                Some(true)
            } else {
                list.unwrap_or_default().known().map(|_| false)
            };
        }
        let right = if test == "MATCHES" { self.word(right).clone() } else { self.operand(right) };
        let (left, right) = (left.known()?, right.known()?);
        if test == "MATCHES" {
            // Compiling an expression costs far more than any other step.
            self.state.work += 10_000 + 100 * right.len();
            return regex::is_match(left, right);
        }
        let (kind, orderings) = comparison(test)?;
        let ordering = match kind {
            "STR" => Some(left.cmp(right)),
            "VERSION_" => Some(compare::versions(left, right)?),
            _ => compare::numbers(left, right)?,
        };
        Some(ordering.is_some_and(|ordering| orderings.contains(&ordering)))
    }
}
