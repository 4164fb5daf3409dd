//! Results go to standard output or a file; remarks go to standard error.

use std::io::{ErrorKind, Write};

use camino::Utf8Path;

use crate::error::{Error, Result};
use crate::host::files;

/// Writes text that may be styled.
pub fn print(text: &str) -> Result<()> {
    finish(anstream::stdout().lock(), text)
}

fn finish(mut stream: impl Write, text: &str) -> Result<()> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        // A reader such as `head` has all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the result: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes `text` exactly as it is.
pub fn deliver(text: &str, file: Option<&Utf8Path>) -> Result<()> {
    match file {
        Some(file) => {
            files::write(file, text).map_err(|error| Error::new(format!("cannot write {file}: {error}")))
        }
        None => finish(std::io::stdout().lock(), text),
    }
}

pub fn deliver_styled(text: &str, file: Option<&Utf8Path>) -> Result<()> {
    if file.is_some() { deliver(&anstream::adapter::strip_str(text).to_string(), file) } else { print(text) }
}

pub fn remark(text: &str) {
    let _ = anstream::stderr().write_all(text.as_bytes());
}
