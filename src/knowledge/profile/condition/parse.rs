//! The grammar of conditions.

use std::iter::Peekable;
use std::vec;

use super::{Argument, Expr, is_option_name};
use crate::base::Comparison;

const MAX_DEPTH: usize = 64;

#[derive(Debug, PartialEq)]
enum Token {
    Name(String),
    Quoted(String),
    Compare(Comparison),
    Mark(char),
}

type Parsed = Result<Expr, String>;

pub fn expression(text: &str) -> Parsed {
    let mut parser = Parser { tokens: tokens(text)?.into_iter().peekable(), depth: 0 };
    let parsed = parser.any()?;
    match parser.tokens.next() {
        None => Ok(parsed),
        token => Err(expected("`and` or `or`", token)),
    }
}

fn tokens(mut text: &str) -> Result<Vec<Token>, String> {
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start();
        let Some(first) = text.chars().next() else { return Ok(tokens) };
        let symbol = Comparison::SYMBOLS.into_iter().find(|(symbol, _)| text.starts_with(symbol));
        let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.');
        let name = &text[..end.unwrap_or(text.len())];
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

    fn joined(&mut self, word: &str, part: fn(&mut Self) -> Parsed, join: fn(Vec<Expr>) -> Expr) -> Parsed {
        let mut operands = vec![part(self)?];
        while self.word(word) {
            operands.push(part(self)?);
        }
        Ok(if operands.len() == 1 { operands.remove(0) } else { join(operands) })
    }

    fn negation(&mut self) -> Parsed {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(format!("the condition is nested more than {MAX_DEPTH} deep"));
        }
        let parsed = if self.word("not") { Expr::Not(self.negation()?.into()) } else { self.comparison()? };
        self.depth -= 1;
        Ok(parsed)
    }

    fn comparison(&mut self) -> Parsed {
        let left = self.operand()?;
        if self.word("in") {
            self.require('[')?;
            let choices = self.list(']', Self::operand)?.into_iter();
            let tests = choices.map(|choice| Expr::Compare(Comparison::Equal, [left.clone(), choice].into()));
            return Ok(Expr::Any(tests.collect()));
        }
        if self.word("matches") {
            return match self.tokens.next() {
                Some(Token::Quoted(pattern)) => Ok(Expr::Matches(left.into(), pattern.try_into()?)),
                token => Err(expected("a regular expression in quotes", token)),
            };
        }
        match self.tokens.next_if(|token| matches!(token, Token::Compare(_))) {
            Some(Token::Compare(comparison)) => Ok(Expr::Compare(comparison, [left, self.operand()?].into())),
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
            Some(Token::Quoted(text)) => Ok(Expr::Text(text)),
            Some(Token::Name(name)) if name == "true" || name == "false" => Ok(Expr::Bool(name == "true")),
            Some(Token::Name(name)) if !["and", "or", "not", "in"].contains(&name.as_str()) => {
                let arguments = if self.mark('(') { self.list(')', Self::argument)? } else { Vec::new() };
                let is_option = arguments.is_empty() && is_option_name(&name);
                Ok(if is_option { Expr::Option(name) } else { Expr::Fact { name, arguments } })
            }
            token => Err(expected("a fact, an option or quoted text", token)),
        }
    }

    fn argument(&mut self) -> Result<Argument, String> {
        match self.tokens.next() {
            Some(Token::Quoted(text)) => Ok(Argument::Quoted(text)),
            Some(Token::Name(name)) => Ok(Argument::Bare(name)),
            token => Err(expected("an argument", token)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn and_binds_tighter_than_or() {
        let Expr::Any(operands) = expression("A or not B and C").unwrap() else { panic!("not an `or`") };
        assert!(
            matches!(&operands[..], [Expr::Option(_), Expr::All(both)] if matches!(both[0], Expr::Not(_)))
        );
    }
}
