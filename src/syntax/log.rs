//! Reads a build log, as a tool, a CI service or a forum has left it.

use std::io::{self, BufRead, Read};
use std::sync::LazyLock;

use encoding_rs_io::DecodeReaderBytesBuilder;
use regex::Regex;

/// A longer line is read in pieces.
const MAX_LINE_BYTES: u64 = 16 << 10;

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

/// Colour codes, and the quote marks and timestamps at the start of a line.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    fixed(concat!(
        r"(?:\x1b|\u{241B}|\u{FFFD}|\^\[|\\e)\[[0-9;]*[A-Za-z]|\[[0-9;]{1,8}m",
        r"|^(?:[>|\s]|#\d+ \d+\.\d+|\[?\d{4}-\d\d-\d\d[T ][\d:.,]+Z?\]?|\[\d\d:\d\d:\d\d\]|##\[\w+\])+",
    ))
});
static ERROR: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"(?:^|[\s:])(?:error(?: [a-z]+\d+)? ?:|fatal(?: error)?(?: [a-z]+\d+)? *:|cmake error)|undefined reference|cannot find -l|^\w+(?:error|exception):|^f\d{4} |illegal instruction",
    )
});
/// Errors that only report that an earlier step failed.
static CONSEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"subprocess-exited-with-error|calledprocesserror|ld returned|linker command failed|failed (?:building|to build)|could not build wheels|command errored|^-- |metadata-generation-failed|not a git repository",
    )
});

#[derive(Clone)]
pub struct Line {
    pub number: u64,
    /// Without its decoration.
    pub text: String,
    pub normalised: String,
}

impl Line {
    pub fn is_error(&self) -> bool {
        ERROR.is_match(&self.normalised) && !CONSEQUENCE.is_match(&self.normalised)
    }
}

/// Reads a line at a time, so a log of any size takes little memory.
pub fn lines(log: impl Read) -> impl Iterator<Item = io::Result<Line>> {
    let decoded =
        DecodeReaderBytesBuilder::new().bom_sniffing(true).utf8_passthru(true).strip_bom(true).build(log);
    let (mut reader, mut bytes, mut number) = (io::BufReader::with_capacity(1 << 16, decoded), Vec::new(), 1);
    let mut next = move || {
        bytes.clear();
        if reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? == 0 {
            return Ok(None);
        }
        // UTF-16 with no byte order mark looks like ASCII with a zero after each letter.
        bytes.retain(|byte| *byte != 0);
        let text = DECORATION.replace_all(String::from_utf8_lossy(&bytes).trim_end(), "").trim().to_owned();
        let line = Line { number, normalised: normalise(&text), text };
        number += u64::from(bytes.last() == Some(&b'\n'));
        Ok(Some(line))
    };
    std::iter::from_fn(move || next().transpose())
}

/// Undoes what terminals and forums do to text: lower case, no quotes of any kind, and single spaces.
pub fn normalise(text: &str) -> String {
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", ""), ("&#39;", ""), ("&amp;", "&")];
    let text = if text.contains('&') {
        entities.iter().fold(text.to_owned(), |text, (entity, mark)| text.replace(entity, mark))
    } else {
        text.into()
    };
    let mut plain = String::with_capacity(text.len());
    for mark in text.chars().filter(|mark| !"'\"`‘’“”*".contains(*mark)) {
        match mark {
            _ if mark.is_whitespace() => {
                plain.extend((!plain.is_empty() && !plain.ends_with(' ')).then_some(' '))
            }
            '–' | '—' => plain.push_str("--"),
            _ => plain.push(mark.to_ascii_lowercase()),
        }
    }
    plain.trim_end().into()
}
