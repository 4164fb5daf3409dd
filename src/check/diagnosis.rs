//! Finds the cause of a failure in a build's log, by the symptoms of the rules.

use std::collections::VecDeque;
use std::io;
use std::io::{BufRead, Read};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Regex, RegexSet};

use crate::base::finding::{Severity, Stage};
use crate::knowledge::profile::{Layer, Rule};

/// CMake wraps its messages, and mail and forums wrap anything.
const LINES_JOINED: usize = 4;
const MAX_LINE_BYTES: u64 = 16 << 10;
/// A shorter symptom would fit too many failures.
const LEAST_SYMPTOM: usize = 17;

fn fixed(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is fixed")
}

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
/// These only say that something else failed.
static CONSEQUENCE: LazyLock<Regex> = LazyLock::new(|| {
    fixed(
        r"subprocess-exited-with-error|calledprocesserror|ld returned|linker command failed|failed (?:building|to build)|could not build wheels|command errored|^-- |metadata-generation-failed|not a git repository",
    )
});

#[derive(Clone)]
pub struct Line {
    pub number: u64,
    pub text: String,
}

pub struct Cause<'l> {
    pub layer: &'l Layer,
    pub rule: &'l Rule,
    pub line: Line,
}

#[derive(Default)]
pub struct Diagnosis<'l> {
    pub first_error: Option<Line>,
    /// Each code once, the likeliest first.
    pub causes: Vec<Cause<'l>>,
    /// The profile that the log names most.
    pub project: Option<&'l Layer>,
}

/// Lower case, with no quotes of any kind and single spaces.
fn plain(text: &str) -> String {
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

struct Sign<'l> {
    layer: &'l Layer,
    rule: &'l Rule,
    pattern: String,
    /// From `[logs]`, and so written to tell one failure from another.
    is_exact: bool,
}

fn signs(layers: &[Layer]) -> Vec<Sign<'_>> {
    static FACT: LazyLock<Regex> = LazyLock::new(|| fixed(r"\{[^}]*\}"));
    let rules = layers
        .iter()
        .flat_map(|layer| layer.content.rules.iter().map(move |rule| (layer, rule)))
        .collect_vec();
    let rule_of = |layer: &Layer, code| {
        rules
            .iter()
            .filter(|(_, rule)| rule.code == code)
            .min_by_key(|(own, _)| (own.name != layer.name, own.content.project.is_some()))
            .map(|(_, rule)| *rule)
    };
    let mut signs = Vec::new();
    for layer in layers {
        let content = &layer.content;
        for (code, patterns) in &content.logs {
            let rule = rule_of(layer, code.clone());
            signs.extend(rule.into_iter().cartesian_product(patterns).map(|(rule, pattern)| Sign {
                layer,
                rule,
                pattern: pattern.0.clone(),
                is_exact: true,
            }));
        }
        let own = content.rules.iter().filter_map(|rule| Some((rule, rule.symptom.as_ref()?)));
        let inherited = content
            .symptoms
            .iter()
            .filter_map(|(code, symptom)| Some((rule_of(layer, code.clone())?, &symptom.text)));
        // An entry in `[logs]` speaks for the rules of its file.
        for (rule, symptom) in own.filter(|(rule, _)| !content.logs.contains_key(&rule.code)).chain(inherited)
        {
            for text in symptom
                .text
                .split(", or: ")
                .map(plain)
                .filter(|text| FACT.replace_all(text, "").len() >= LEAST_SYMPTOM)
            {
                signs.push(Sign {
                    layer,
                    rule,
                    pattern: FACT.split(&text).map(regex::escape).join(r"\S*"),
                    is_exact: false,
                });
            }
        }
    }
    signs
}

/// Reads a line at a time, so a log of any size takes little memory.
pub fn diagnose<'l>(log: impl Read, layers: &'l [Layer]) -> io::Result<Diagnosis<'l>> {
    let signs = signs(layers);
    let set = RegexSet::new(signs.iter().map(|sign| &sign.pattern)).map_err(io::Error::other)?;
    let projects = layers.iter().filter(|layer| !layer.content.log_names.is_empty()).collect_vec();
    let names = RegexSet::new(
        projects.iter().map(|layer| layer.content.log_names.iter().map(|name| &name.0).join("|")),
    )
    .map_err(io::Error::other)?;

    let decoded = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .bom_sniffing(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(log);
    let mut reader = io::BufReader::with_capacity(1 << 16, decoded);
    let (mut diagnosis, mut mentions) = (Diagnosis::default(), vec![0u64; projects.len()]);
    let mut found: Vec<Option<Line>> = vec![None; signs.len()];
    let (mut recent, mut bytes, mut number) = (VecDeque::<(Line, String)>::new(), Vec::new(), 1);
    while reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        // UTF-16 with no mark is ASCII with a zero after each letter.
        bytes.retain(|byte| *byte != 0);
        let line = Line {
            number,
            text: DECORATION.replace_all(String::from_utf8_lossy(&bytes).trim_end(), "").trim().into(),
        };
        number += u64::from(bytes.last() == Some(&b'\n'));
        bytes.clear();
        let text = plain(&line.text);
        if text.is_empty() {
            continue;
        }
        if diagnosis.first_error.is_none() && ERROR.is_match(&text) && !CONSEQUENCE.is_match(&text) {
            diagnosis.first_error = Some(line.clone());
        }
        names.matches(&text).iter().for_each(|index| mentions[index] += 1);
        if recent.len() == LINES_JOINED {
            recent.pop_front();
        }
        recent.push_back((line, text));
        let joined = |from: usize| recent.iter().skip(from).map(|(_, text)| text).join(" ");
        let whole = joined(0);
        if !set.is_match(&whole) {
            continue;
        }
        for index in set.matches(&whole).into_iter().filter(|index| found[*index].is_none()).collect_vec() {
            let start = (0..recent.len()).rfind(|from| set.matches(&joined(*from)).matched(index));
            found[index] = start.map(|start| recent[start].0.clone());
        }
    }
    diagnosis.project = projects
        .into_iter()
        .zip(mentions)
        .filter(|(_, count)| *count > 0)
        .max_by_key(|(_, count)| *count)
        .map(|(layer, _)| layer);

    let is_foreign = |sign: &Sign| {
        sign.layer.content.project.is_some()
            && diagnosis.project.is_some_and(|project| project.name != sign.layer.name)
    };
    let matched = signs.iter().zip(found).filter_map(|(sign, line)| Some((sign, line?)));
    // Several rules may fit one line, and the most specific speaks for it.
    let matched = matched.sorted_by_key(|(sign, line)| {
        (line.number, !sign.is_exact, is_foreign(sign), std::cmp::Reverse(sign.pattern.len()))
    });
    let is_harmless = |rule: &Rule| {
        rule.fails_at == Stage::Silent || rule.severity != Severity::Error && rule.fails_at == Stage::Run
    };
    let matched =
        matched.unique_by(|(_, line)| line.number).sorted_by_key(|(sign, _)| is_harmless(sign.rule));
    diagnosis.causes = matched
        .unique_by(|(sign, _)| &sign.rule.code)
        .map(|(sign, line)| Cause { layer: sign.layer, rule: sign.rule, line })
        .collect();
    Ok(diagnosis)
}
