//! The trace of a real configure. Source: cmake(1), under `--trace-format=json-v1`.

use std::io::BufRead;

use camino::Utf8PathBuf;
use serde::Deserialize;

use super::parser::{Command, Node};

/// One command that CMake ran, with its variables expanded.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Entry {
    #[serde(rename = "cmd")]
    pub name: String,
    #[serde(rename = "args")]
    pub arguments: Vec<String>,
    pub file: Utf8PathBuf,
    pub line: usize,
}

/// A command and the calls that led to it. A trace may have millions of lines, so they are parsed on demand.
pub struct Stack<'a>(&'a [String]);

impl Stack<'_> {
    /// The command's line of JSON, for a cheap test before it is parsed.
    pub fn text(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }

    pub fn is(&self, name: &str) -> bool {
        self.text()
            .rsplit_once(r#""cmd":""#)
            .and_then(|(_, rest)| rest.split('"').next())
            .is_some_and(|own| own.eq_ignore_ascii_case(name))
    }

    pub fn top(&self) -> Entry {
        parse(self.text())
    }

    /// The outermost comes first, and the command itself last.
    pub fn entries(&self) -> Vec<Entry> {
        self.0.iter().map(|line| parse(line)).collect()
    }
}

fn parse(line: &str) -> Entry {
    let entry: Entry = serde_json::from_str(line).unwrap_or_default();
    Entry { name: entry.name.to_lowercase(), ..entry }
}

pub fn visit(trace: impl BufRead, mut visitor: impl FnMut(&Stack)) {
    let mut stack: Vec<String> = Vec::new();
    for line in trace.split(b'\n').map_while(Result::ok) {
        let line = String::from_utf8_lossy(&line).into_owned();
        // This finds `global_frame`, or `frame` before CMake 3.21, which starts again in each folder.
        let depth = line.rsplit_once("frame\":").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
        let Some(depth @ 1..) = depth else { continue };
        stack.resize(depth - 1, String::new());
        stack.push(line);
        visitor(&Stack(&stack));
    }
}

/// The `if` and `elseif` commands that were tested on the way to the command on `line`, the outermost first,
/// and then that command.
pub fn way_to(nodes: &[Node], line: usize) -> Option<Vec<&Command>> {
    nodes.iter().find_map(|node| match node {
        Node::Call(command) => (command.line == line).then(|| vec![command]),
        Node::Block(command, _) if command.line == line => Some(vec![command]),
        Node::Block(_, body) => way_to(body, line),
        Node::If(branches) => branches.iter().enumerate().find_map(|(index, (_, body))| {
            let inner = way_to(body, line)?;
            Some(branches[..=index].iter().map(|(test, _)| test).chain(inner).collect())
        }),
    })
}
