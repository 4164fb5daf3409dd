//! A progress line on the terminal, shown once the work takes long enough to notice.

use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::Duration;

use itertools::Itertools;

use crate::base::{locked, printable};

const DELAY: Duration = Duration::from_millis(500);
/// Narrow enough never to wrap. It is erased with spaces, since not every terminal takes escape codes.
const WIDTH: usize = 60;

struct Line {
    programs: Vec<String>,
    /// It is shown in place of the programs.
    stage: Option<String>,
    is_shown: bool,
    has_ended: bool,
}

static LINE: Mutex<Line> =
    Mutex::new(Line { programs: Vec::new(), stage: None, is_shown: false, has_ended: false });

/// Lists a program in the progress line until this is dropped.
pub struct Running(String);

impl Running {
    pub fn new(program: &str) -> Self {
        let name = crate::base::program_name(program);
        locked(&LINE).programs.push(name.clone());
        Self(name)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let programs = &mut locked(&LINE).programs;
        programs.iter().position(|name| *name == self.0).map(|index| programs.remove(index));
    }
}

pub fn stage(text: String) {
    locked(&LINE).stage = Some(text);
}

pub fn show(elapsed: Duration) {
    let mut line = locked(&LINE);
    if elapsed < DELAY || line.has_ended || !std::io::stderr().is_terminal() {
        return;
    }
    let work = match line.programs.iter().unique().join(", ") {
        names if names.is_empty() => "reading files".into(),
        names => format!("trying {}", printable(&names)),
    };
    let text = format!("{:.1} s: {}", elapsed.as_secs_f32(), line.stage.as_ref().unwrap_or(&work));
    line.is_shown = true;
    let _ = write!(std::io::stderr(), "\r{text:WIDTH$.WIDTH$}");
}

/// Erases the line for good. Call it before printing anything else.
pub fn end() {
    let mut line = locked(&LINE);
    line.has_ended = true;
    if std::mem::take(&mut line.is_shown) {
        let _ = write!(std::io::stderr(), "\r{:WIDTH$}\r", "");
    }
}
