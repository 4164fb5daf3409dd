//! Splits C and C++ into tokens, leaving out comments.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'t> {
    Word(&'t [u8]),
    Number(&'t [u8]),
    /// A string or a character.
    Literal,
    Mark(u8),
    EndOfLine,
}

#[derive(Clone)]
pub struct Lexer<'t> {
    pub rest: &'t [u8],
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'t> Lexer<'t> {
    fn take(&mut self, length: usize) -> &'t [u8] {
        let taken;
        (taken, self.rest) = self.rest.split_at(length.min(self.rest.len()));
        taken
    }

    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'t [u8] {
        let mut length = 0;
        while length < self.rest.len() && belongs(self.rest[length]) {
            length += 1;
        }
        self.take(length)
    }

    fn skip_past(&mut self, end: &[u8]) {
        self.take(memchr::memmem::find(self.rest, end).map_or(usize::MAX, |at| at + end.len()));
    }

    /// A quote that is not closed, as in `#error don't`, ends with its line.
    fn skip_literal(&mut self, quote: u8) {
        self.take(1);
        loop {
            self.take_while(|byte| byte != quote && byte != b'\\' && byte != b'\n');
            if self.rest.first() != Some(&b'\\') {
                break;
            }
            self.take(2);
        }
        self.take(usize::from(self.rest.first() == Some(&quote)));
    }

    /// The `<name>` or `"name"` after `#include`, and whether it is in quotes.
    pub fn header_name(&mut self) -> Option<(&'t [u8], bool)> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
        let is_quoted = *self.rest.first().filter(|first| matches!(first, b'<' | b'"'))? == b'"';
        self.take(1);
        let name = self.take_while(|byte| !matches!(byte, b'>' | b'"' | b'\n'));
        self.take(usize::from(self.rest.first() != Some(&b'\n')));
        Some((name, is_quoted))
    }
}

impl<'t> Iterator for Lexer<'t> {
    type Item = Token<'t>;

    fn next(&mut self) -> Option<Token<'t>> {
        loop {
            match self.rest {
                [] => return None,
                [b' ' | b'\t' | b'\r' | 0x80.., rest @ ..] => self.rest = rest,
                [b'\\', b'\n', rest @ ..] | [b'\\', b'\r', b'\n', rest @ ..] => self.rest = rest,
                [b'/', b'/', ..] => _ = self.take(memchr::memchr(b'\n', self.rest).unwrap_or(usize::MAX)),
                [b'/', b'*', rest @ ..] => {
                    self.rest = rest;
                    self.skip_past(b"*/");
                }
                [b'R', b'"', rest @ ..] => {
                    self.rest = rest;
                    let delimiter = self.take_while(|byte| byte != b'(' && byte != b'\n');
                    self.skip_past(&[b")", delimiter, b"\""].concat());
                    return Some(Token::Literal);
                }
                [quote @ (b'"' | b'\''), ..] => {
                    self.skip_literal(*quote);
                    return Some(Token::Literal);
                }
                [b'0'..=b'9', ..] => {
                    return Some(Token::Number(self.take_while(|byte| is_in_word(byte) || byte == b'\'')));
                }
                [first, ..] if is_in_word(*first) => return Some(Token::Word(self.take_while(is_in_word))),
                [first, rest @ ..] => {
                    self.rest = rest;
                    return Some(if *first == b'\n' { Token::EndOfLine } else { Token::Mark(*first) });
                }
            }
        }
    }
}
