//! Keeps secrets out of snapshots, and out of what a report quotes. A project may read any variable, and a flag may hold anything.

use std::sync::LazyLock;

use regex::Regex;

use super::question::{Answer, Identity, OwnFile, Question, Trial};
use crate::base::Known;
use crate::base::pattern::is_match;

const NAME: &str =
    r"(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|API_?KEY|(^|_)(KEY|AUTH|PASS|PAT|DSN)(_|$)";
const VALUE: &str = r"(?i)://[^/\s]+@|(TOKEN|SECRET|PASSW[OR]*D|API_?KEY|_KEY)\w*[=:]|\b(gh[pousr]_|github_pat_|hf_|glpat-|AKIA)\w{16}|-----BEGIN";

pub fn is_in(question: &Question, answer: &Known<Answer>) -> bool {
    let fits = |text: &str, pattern| is_match(text, pattern) == Ok(true);
    match question {
        Question::Variable(variable) => {
            matches!(answer, Ok(Answer::Variable(Some(value))) if fits(&variable.name, NAME) || fits(value, VALUE))
        }
        Question::Trial(Trial { command, .. })
        | Question::Identity(Identity { command, .. })
        | Question::OwnFile(OwnFile { command, .. }) => fits(&command.join(" "), VALUE),
        _ => false,
    }
}

/// The values of the variables whose names say that they are secret.
pub struct Secrets(Vec<String>);

impl Secrets {
    pub fn among(variables: impl Iterator<Item = (String, String)>) -> Self {
        // A short value is a switch, as in `USE_TOKENIZER=ON`, and a path only leads to a secret.
        let is_secret = |(name, value): &(String, String)| {
            value.len() >= 6 && !value.starts_with('/') && is_match(name, NAME) == Ok(true)
        };
        Self(variables.filter(is_secret).map(|(_, value)| value).collect())
    }

    /// Also masks what looks like a secret by itself, such as the password in a URL.
    pub fn masked(&self, text: &str) -> String {
        static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r#"(://)[^/\s]+(@)|((?i:TOKEN|SECRET|PASSW[OR]*D|API_?KEY)=)[^\s'"]{6,}|\b(?:gh[pousr]_|github_pat_|hf_|glpat-|AKIA)\w{16,}"#;
            Regex::new(pattern).expect("the pattern is fixed")
        });
        let text = self.0.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "***"));
        PATTERN.replace_all(&text, "$1$3***$2").into()
    }
}
