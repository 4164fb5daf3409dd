//! Keeps secrets out of snapshots. A project may read any variable, and a flag may hold anything.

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
