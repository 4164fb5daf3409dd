//! Versions as vendors write them, and ranges of them.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_untagged::UntaggedEnumVisitor;

/// Dotted numbers. Missing ones are unspecified: `12.4` is any 12.4.x.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version(Vec<u64>);

impl Version {
    pub fn new(numbers: Vec<u64>) -> Option<Self> {
        (!numbers.is_empty()).then_some(Self(numbers))
    }

    /// The numbers that `text` starts with: `6.4.0` of `6.4.0-47`.
    pub fn leading(text: &str) -> Option<Self> {
        let text = text.trim().trim_start_matches(['v', 'V']);
        let numeric = text.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        Self::new(numeric.split('.').map_while(|number| number.parse().ok()).collect())
    }

    pub fn major(&self) -> u64 {
        self.0[0]
    }

    pub fn precision(&self) -> usize {
        self.0.len()
    }

    pub fn truncated(&self, precision: usize) -> Self {
        Self(self.0.iter().copied().take(precision.max(1)).collect())
    }

    /// Whether the two are equal in all the numbers that both have.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(left, right)| left == right)
    }

    /// Orders `self` against `bound` at the bound's precision, with `fill` for the missing numbers.
    fn order(&self, fill: u64, bound: &Self) -> Ordering {
        let numbers = self.0.iter().copied().chain(std::iter::repeat(fill));
        numbers.take(bound.precision()).cmp(bound.0.iter().copied())
    }
}

impl FromStr for Version {
    type Err = String;

    /// Takes `2.6`, `v2.6.0` and `2.6.0a0+git1234`, but not `2.x` or `2,6`.
    fn from_str(text: &str) -> Result<Self, String> {
        let bare = text.trim().trim_start_matches(['v', 'V']);
        let suffix = bare.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let numbers = &bare[..bare.len() - suffix.len()];
        let is_label = |start| suffix.starts_with(start);
        let numbers =
            numbers.strip_suffix('.').filter(|_| is_label("dev") || is_label("post")).unwrap_or(numbers);
        let labelled =
            suffix.is_empty() || ["a", "b", "rc", "dev", "post", "+", "-"].into_iter().any(is_label);
        let numbers = numbers.split('.').map(str::parse).collect::<Result<_, _>>();
        let version = numbers.ok().filter(|_| labelled).and_then(Self::new);
        version.ok_or_else(|| format!("`{text}` is not a version; write it like 2.6 or 1.7.2"))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.0.iter().join("."))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting("a version in quotes, such as \"1.10\" (without them it would read as 1.1)")
            .string(|text| text.parse().map_err(serde::de::Error::custom))
            .deserialize(deserializer)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Comparison {
    Less,
    AtMost,
    Equal,
    Different,
    AtLeast,
    Greater,
}

impl Comparison {
    /// Longest first, so that `<=` is not read as `<`.
    pub const SYMBOLS: [(&str, Self); 6] = [
        ("<=", Self::AtMost),
        (">=", Self::AtLeast),
        ("==", Self::Equal),
        ("!=", Self::Different),
        ("<", Self::Less),
        (">", Self::Greater),
    ];

    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Less => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Equal => ordering.is_eq(),
            Self::Different => ordering.is_ne(),
            Self::AtLeast => ordering.is_ge(),
            Self::Greater => ordering.is_gt(),
        }
    }
}

/// A version known only to lie between two others, both included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub earliest: Version,
    pub latest: Version,
}

impl From<Version> for Span {
    fn from(version: Version) -> Self {
        Self { earliest: version.clone(), latest: version }
    }
}

impl Span {
    pub fn exact(&self) -> Option<&Version> {
        (self.earliest == self.latest).then_some(&self.earliest)
    }

    /// `None` when the answer depends on where in the spans the two versions lie.
    pub fn compare(&self, comparison: Comparison, bound: &Self) -> Option<bool> {
        let lowest = self.earliest.order(0, &bound.latest);
        let highest = self.latest.order(u64::MAX, &bound.earliest);
        let orderings = [Ordering::Less, Ordering::Equal, Ordering::Greater].into_iter();
        let possible = orderings.filter(|one| (lowest.min(highest)..=lowest.max(highest)).contains(one));
        possible.map(|ordering| comparison.accepts(ordering)).all_equal_value().ok()
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.exact() {
            Some(version) => version.fmt(formatter),
            None => write!(formatter, "{} to {}", self.earliest, self.latest),
        }
    }
}

/// Comparisons that must all hold: `>=1.6.2, <1.8`. The default has none.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "String")]
pub struct Range {
    text: String,
    limits: Vec<(Comparison, Version)>,
}

impl Range {
    pub fn since(version: &Version) -> Self {
        Self { text: format!(">={version}"), limits: vec![(Comparison::AtLeast, version.clone())] }
    }

    pub fn contains(&self, span: &Span) -> Option<bool> {
        let mut answer = Some(true);
        for (comparison, limit) in &self.limits {
            match span.compare(*comparison, &limit.clone().into()) {
                Some(true) => {}
                Some(false) => return Some(false),
                None => answer = None,
            }
        }
        answer
    }

    /// The version of the first `>=` or `==`, which is the lowest that the range includes.
    pub fn start(&self) -> Option<&Version> {
        let included = |limit: &&(Comparison, _)| matches!(limit.0, Comparison::AtLeast | Comparison::Equal);
        self.limits.iter().find(included).map(|(_, version)| version)
    }

    pub fn is_open(&self) -> bool {
        self.limits.is_empty()
    }
}

impl TryFrom<String> for Range {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let limit = |part: &str| {
            let part = part.trim();
            let mut symbols = Comparison::SYMBOLS.into_iter();
            let written = symbols.find_map(|(symbol, meaning)| Some((meaning, part.strip_prefix(symbol)?)));
            let (comparison, version) = written.unwrap_or((Comparison::Equal, part));
            Some((comparison, version.parse().ok()?))
        };
        let refusal = || format!("`{text}` is not a range; write it like \">=1.6.2, <1.8\"");
        let limits = text.split(',').map(limit).collect::<Option<_>>().ok_or_else(refusal)?;
        Ok(Self { text, limits })
    }
}

impl fmt::Display for Range {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&self.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn within(range: &str, earliest: &str, latest: &str) -> Option<bool> {
        let span = Span { earliest: earliest.parse().unwrap(), latest: latest.parse().unwrap() };
        Range::try_from(range.to_owned()).unwrap().contains(&span)
    }

    #[test]
    fn ranges_match_vendor_versions() {
        for (range, version, expected) in [
            ("12.4", "12.4.131", Some(true)),
            ("<=12.4", "12.4.131", Some(true)),
            (">12.4", "12.4.131", Some(false)),
            (">=6.0", "6.4.0-47", Some(true)),
            (">=1.9", "1.10", Some(true)),
            (">=535.104.5", "535.104.05", Some(true)),
            (">=1.6.2, <1.8", "1.7", Some(true)),
            (">=1.6.2, <1.8", "1.6.1", Some(false)),
            (">=1.6.2, <1.8", "1.8.0", Some(false)),
            (">=1.6.2, <1.8", "1.6", None),
        ] {
            assert_eq!(within(range, version, version), expected, "{version} in {range}");
        }
    }

    #[test]
    fn a_span_decides_only_what_all_of_it_agrees_on() {
        assert_eq!(within("<2", "1.6", "1.8"), Some(true));
        assert_eq!(within(">=2", "1.6", "1.8"), Some(false));
        assert_eq!(within("1.7", "1.6", "1.8"), None);
    }

    #[test]
    fn text_that_is_no_version_is_refused() {
        for text in ["", "two", "2.x", "2,6", "2..6", "2.", "2.6 beta", "99999999999999999999999"] {
            assert!(text.parse::<Version>().is_err(), "{text:?}");
        }
        for text in ["2.6.0", "v2.6.0", "2.6.0a0+git12", "2.6.0.dev2025", "2.6.0-rc1"] {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), "2.6.0", "{text:?}");
        }
    }
}
