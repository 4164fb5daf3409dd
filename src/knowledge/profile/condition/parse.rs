//! The grammar and the type rules of conditions.

use std::iter::Peekable;
use std::vec;

use super::fact::Type;
use super::vocabulary::Argument;
use super::{Expr, vocabulary};
use crate::base::text::suggestion;
use crate::base::version::Comparison;

const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
enum Token {
    Name(String),
    Quoted(String),
    Compare(Comparison),
    Mark(char),
}

pub struct Typed {
    pub expr: Expr,
    kind: Type,
}

type Parsed = Result<Typed, String>;

pub fn expression(text: &str) -> Parsed {
    let mut parser = Parser { tokens: tokens(text)?.into_iter().peekable(), depth: 0 };
    let parsed = parser.any()?;
    match parser.tokens.next() {
        None => Ok(parsed),
        token => Err(expected("`and` or `or`", token)),
    }
}

impl Typed {
    pub fn into_truth(self) -> Result<Expr, String> {
        match self.kind {
            Type::Bool | Type::List | Type::Setting => Ok(self.expr),
            _ => Err("text and versions are neither true nor false; compare them with `==` or `>=`".into()),
        }
    }

    fn truth(expr: Expr) -> Self {
        Self { expr, kind: Type::Bool }
    }
}

fn tokens(mut text: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return Ok(tokens) };
        let symbol = Comparison::SYMBOLS.into_iter().find(|(symbol, _)| text.starts_with(symbol));
        let name = text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.')
            .next()
            .unwrap_or_default();
        let (token, length) = match (first, symbol) {
            (_, Some((symbol, comparison))) => (Token::Compare(comparison), symbol.len()),
            ('(' | ')' | '[' | ']' | ',', _) => (Token::Mark(first), 1),
            ('\'' | '"', _) => {
                let (quoted, _) = text[1..].split_once(first).ok_or("a quote is not closed")?;
                (Token::Quoted(quoted.into()), quoted.len() + 2)
            }
            ('0'..='9', _) => return Err(format!("put {name} in quotes: '{name}'")),
            ('&' | '|' | '!' | '=', _) => {
                return Err(format!("unexpected `{first}`; write `and`, `or`, `not` and `==`"));
            }
            _ if name.is_empty() => return Err(format!("unexpected `{first}`")),
            _ => (Token::Name(name.into()), name.len()),
        };
        tokens.push(token);
        text = &text[length..];
    }
}

fn expected(what: &str, found: Option<Token>) -> String {
    match found {
        None => format!("expected {what} at the end of the condition"),
        Some(Token::Name(text) | Token::Quoted(text)) => format!("expected {what} before `{text}`"),
        Some(Token::Mark(mark)) => format!("expected {what} before `{mark}`"),
        Some(Token::Compare(_)) => format!("expected {what} before the comparison"),
    }
}

struct Parser {
    tokens: Peekable<vec::IntoIter<Token>>,
    depth: usize,
}

impl Parser {
    fn word(&mut self, word: &str) -> bool {
        self.tokens.next_if(|token| matches!(token, Token::Name(name) if name == word)).is_some()
    }

    fn mark(&mut self, mark: char) -> bool {
        self.tokens.next_if_eq(&Token::Mark(mark)).is_some()
    }

    fn require(&mut self, mark: char) -> Result<(), String> {
        if self.mark(mark) { Ok(()) } else { Err(expected(&format!("`{mark}`"), self.tokens.next())) }
    }

    fn any(&mut self) -> Parsed {
        self.joined("or", Self::all, Expr::Any)
    }

    fn all(&mut self) -> Parsed {
        self.joined("and", Self::negation, Expr::All)
    }

    fn joined(
        &mut self,
        word: &str,
        operand: fn(&mut Self) -> Parsed,
        join: fn(Vec<Expr>) -> Expr,
    ) -> Parsed {
        let mut operands = vec![operand(self)?];
        while self.word(word) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 {
            return Ok(operands.remove(0));
        }
        Ok(Typed::truth(join(operands.into_iter().map(Typed::into_truth).collect::<Result<_, _>>()?)))
    }

    fn negation(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("the condition is nested more than {MAX_DEPTH} deep"));
        }
        let parsed = if self.word("not") {
            Typed::truth(Expr::Not(self.negation()?.into_truth()?.into()))
        } else {
            self.comparison()?
        };
        self.depth -= 1;
        Ok(parsed)
    }

    fn comparison(&mut self) -> Parsed {
        let left = self.operand()?;
        if self.word("in") {
            self.require('[')?;
            let choices = self.list(']', Self::operand)?.into_iter();
            let tests = choices.map(|choice| compared(&left, Comparison::Equal, &choice));
            return Ok(Typed::truth(Expr::Any(tests.collect::<Result<_, _>>()?)));
        }
        if self.word("matches") {
            return match (left.kind, self.tokens.next()) {
                (Type::Bool, _) => Err("this is true or false already; use it alone or with `not`".into()),
                (_, Some(Token::Quoted(pattern))) => {
                    Ok(Typed::truth(Expr::Matches(left.expr.into(), pattern.try_into()?)))
                }
                (_, token) => Err(expected("a regular expression in quotes", token)),
            };
        }
        match self.tokens.next_if(|token| matches!(token, Token::Compare(_))) {
            Some(Token::Compare(comparison)) => {
                compared(&left, comparison, &self.operand()?).map(Typed::truth)
            }
            _ => Ok(left),
        }
    }

    fn list<T>(&mut self, close: char, item: fn(&mut Self) -> Result<T, String>) -> Result<Vec<T>, String> {
        let mut items = vec![item(self)?];
        while self.mark(',') {
            items.push(item(self)?);
        }
        self.require(close).map(|()| items)
    }

    fn operand(&mut self) -> Parsed {
        match self.tokens.next() {
            Some(Token::Mark('(')) => {
                let inner = self.any()?;
                self.require(')').map(|()| inner)
            }
            Some(Token::Quoted(text)) => Ok(Typed { expr: Expr::Text(text), kind: Type::Text }),
            Some(Token::Name(name)) if name == "true" || name == "false" => {
                Ok(Typed::truth(Expr::Bool(name == "true")))
            }
            Some(Token::Name(name)) if !["and", "or", "not", "in"].contains(&name.as_str()) => {
                let arguments = if self.mark('(') { self.list(')', Self::argument)? } else { Vec::new() };
                let (fact, kind) = vocabulary::resolve(&name, arguments)?;
                Ok(Typed { expr: Expr::Fact(fact), kind })
            }
            token => Err(expected("a fact, an option or quoted text", token)),
        }
    }

    fn argument(&mut self) -> Result<Argument, String> {
        match self.tokens.next() {
            Some(Token::Quoted(text)) => Ok(Argument::Quoted(text)),
            Some(Token::Name(name)) => Ok(Argument::Option(name)),
            token => Err(expected("an argument", token)),
        }
    }
}

fn compared(left: &Typed, comparison: Comparison, right: &Typed) -> Result<Expr, String> {
    let ordered = !matches!(comparison, Comparison::Equal | Comparison::Different);
    let as_versions = ordered || left.kind == Type::Version || right.kind == Type::Version;
    let side = |side: &Typed, other: &Typed| match (&side.expr, side.kind, other.kind) {
        (_, Type::Bool | Type::List, _) => {
            Err("this is true or false already; use it alone or with `not`".to_owned())
        }
        (Expr::Text(text), ..) if as_versions => text.parse().map(Expr::Version),
        (_, Type::Word(_), _) if as_versions => {
            Err("this is a word, not a version; use `==` with a word".to_owned())
        }
        (Expr::Text(text), _, Type::Word(words)) if !words.contains(&text.as_str()) => {
            Err(format!("this is never '{text}'; {}", suggestion(text, words)))
        }
        (expr, ..) => Ok(expr.clone()),
    };
    let operands = Box::new([side(left, right)?, side(right, left)?]);
    Ok(if as_versions {
        Expr::CompareVersions(comparison, operands)
    } else {
        Expr::CompareText(comparison, operands)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_refused_with_advice() {
        let deep = "(".repeat(10_000);
        for (text, advice) in [
            ("cuda.verison >= '12'", "did you mean `cuda.version`"),
            ("cuda.version >= 12.4", "put 12.4 in quotes"),
            ("cuda.version >= 'twelve'", "not a version"),
            ("cuda.version", "compare them"),
            ("target.os == 'linx'", "did you mean `linux`"),
            ("target.os in ['linux', 'Windows']", "did you mean `windows`"),
            ("target.os > '3'", "not a version"),
            ("build.cpu.has('avx-2')", "did you mean `avx2`"),
            ("build.cpu.has(AVX)", "is written `build.cpu.has('SET')`"),
            ("cuda.found == 'true'", "true or false already"),
            ("checkout.matches('a', '(')", "regular expression"),
            ("A matches '('", "regular expression"),
            ("A matches B", "in quotes"),
            ("A && B", "write `and`"),
            ("A B", "expected `and` or `or`"),
            ("(A", "expected `)`"),
            ("A and", "at the end"),
            ("A == 'x", "not closed"),
            ("é", "unexpected `é`"),
            ("", "at the end"),
            (&deep, "nested"),
        ] {
            let error = expression(text).and_then(Typed::into_truth).expect_err(text);
            assert!(error.contains(advice), "{text}: {error}");
        }
    }

    #[test]
    fn and_binds_tighter_than_or() {
        let Expr::Any(operands) = expression("A or not B and C").unwrap().expr else { panic!("not an `or`") };
        assert!(matches!(&operands[..], [Expr::Fact(_), Expr::All(both)] if matches!(both[0], Expr::Not(_))));
    }
}
