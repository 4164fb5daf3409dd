//! A machine that answers from the record of an earlier `scan`.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::trial::Trial;
use super::{Oracle, Question};
use crate::base::error::{Error, Known, Result, Unknown};

/// The version of every JSON document that buildprobe writes.
pub const SCHEMA: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record<Q = Question> {
    pub question: Q,
    #[serde(default)]
    pub answer: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unknown: Option<Unknown>,
}

pub struct Snapshot(HashMap<Question, Known<Value>>);

impl Snapshot {
    pub fn parse(file: &str, text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Heading {
            schema: u32,
            kind: String,
        }
        #[derive(Deserialize)]
        struct Body {
            answers: Vec<Record<Value>>,
        }
        let refused = |cause: String| {
            Error::new(format!("{file} is not a snapshot: {cause}"))
                .help("`buildprobe scan --format json` writes one")
        };
        let heading: Heading = serde_json::from_str(text).map_err(|error| refused(error.to_string()))?;
        if heading.schema > SCHEMA {
            let message =
                format!("{file} has schema {}; this buildprobe reads up to {SCHEMA}", heading.schema);
            return Err(Error::new(message).help("upgrade buildprobe"));
        }
        if heading.kind != "scan" {
            return Err(refused(format!("it is the output of `{}`", heading.kind)));
        }
        let body: Body = serde_json::from_str(text).map_err(|error| refused(error.to_string()))?;
        // A later release may record questions that this one never asks.
        let answers = body.answers.into_iter().filter_map(|record| {
            Some((
                serde_json::from_value(record.question).ok()?,
                record.unknown.map_or(Ok(record.answer), Err),
            ))
        });
        Ok(Self(answers.collect()))
    }
}

/// A profile or a project's CMake files may read any variable, and a trial's flags may hold anything.
pub fn holds_secret(question: &Question, answer: &Known<Value>) -> bool {
    const NAME: &str = r"(?i)TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|PRIVATE|COOKIE|API_?KEY|(^|_)(KEY|AUTH|PASS|PAT|DSN)(_|$)";
    const VALUE: &str = r"(?i)://[^/\s]+@|(TOKEN|SECRET|PASSW[OR]*D|API_?KEY|_KEY)\w*[=:]|\b(gh[pousr]_|github_pat_|hf_|glpat-|AKIA)\w{16}|-----BEGIN";
    let fits = |text: &str, pattern| {
        crate::base::pattern::matches(text, pattern).is_ok_and(|found| !found.is_empty())
    };
    match (question, answer) {
        (Question::Variable { name }, Ok(Value::String(value))) => fits(name, NAME) || fits(value, VALUE),
        (
            Question::Trial(Trial { command, .. })
            | Question::Identity { command, .. }
            | Question::OwnFile { command, .. },
            _,
        ) => fits(&command.join(" "), VALUE),
        _ => false,
    }
}

/// FNV-1a, which snapshots store and so must never change.
pub fn digest(name: &str) -> u32 {
    name.to_uppercase()
        .bytes()
        .fold(0x811C_9DC5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

impl Oracle for Snapshot {
    fn answer(&self, question: &Question) -> Known<Value> {
        match (self.0.get(question), question, self.0.get(&Question::VariableDigests)) {
            (Some(answer), ..) => answer.clone(),
            (_, Question::Variable { name }, Some(Ok(Value::Array(set))))
                if !set.contains(&digest(name).into()) =>
            {
                Ok(Value::Null)
            }
            _ => {
                Err(Unknown("the snapshot has no answer; give `scan` the same request to record one".into()))
            }
        }
    }
}
