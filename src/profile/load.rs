//! Parsing profile files and following `extends`.

use std::ops::Range;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use include_dir::{Dir, include_dir};
use serde::Deserialize;
use toml::Spanned;

use super::{Content, FORMAT, Reader};
use crate::error::{Error, Result};
use crate::text::suggestion;

const MAX_DEPTH: usize = 32;

static PROFILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/profiles");

static BUILT_IN: LazyLock<Vec<Layer>> = LazyLock::new(|| {
    let parse = |file: &include_dir::File| {
        let path = crate::host::files::lossy(file.path());
        let layer = parse_file(&path, file.contents_utf8().unwrap_or_default().into());
        Layer {
            is_built_in: true,
            ..layer.unwrap_or_else(|error| panic!("a built-in profile is broken:\n{error}"))
        }
    };
    PROFILES.files().map(parse).collect()
});

/// One file of a profile.
#[derive(Clone, Debug)]
pub struct Layer {
    pub name: String,
    pub path: Utf8PathBuf,
    pub is_built_in: bool,
    pub text: String,
    pub content: Content,
}

impl Layer {
    pub fn blame(&self, error: Error, span: Range<usize>) -> Error {
        error.at(self.path.as_str(), &self.text, span)
    }

    /// A path written in this file.
    pub fn beside(&self, path: &str) -> Utf8PathBuf {
        self.path.parent().unwrap_or(&self.path).join(path)
    }

    fn is(&self, other: &Self) -> bool {
        self.is_built_in == other.is_built_in && self.name == other.name && self.text == other.text
    }
}

pub fn built_in_layers() -> &'static [Layer] {
    &BUILT_IN
}

pub fn built_in(name: &str) -> Result<Layer> {
    BUILT_IN.iter().find(|layer| layer.name.eq_ignore_ascii_case(name)).cloned().ok_or_else(|| {
        let advice = suggestion(name, BUILT_IN.iter().map(|layer| &layer.name));
        Error::new(format!("unknown profile `{name}`"))
            .help(format!("{advice} (a file's name must end in .toml)"))
    })
}

pub fn is_file_name(name: &str, extension: &str) -> bool {
    Utf8Path::new(name).extension().is_some_and(|ending| ending.eq_ignore_ascii_case(extension))
}

pub fn parse_file(path: &Utf8Path, text: String) -> Result<Layer> {
    #[derive(Deserialize)]
    struct Heading {
        format: Option<Spanned<u32>>,
    }
    let refused = |error: toml::de::Error| {
        explain(error.message()).at(path.as_str(), &text, error.span().unwrap_or(0..0))
    };
    // Read first, since a newer format may fail to parse in any number of misleading ways.
    let heading: Heading = toml::from_str(&text).map_err(refused)?;
    if let Some(format) = heading.format.filter(|format| *format.get_ref() != FORMAT) {
        let error =
            Error::new(format!("this profile has format {format}; this buildprobe reads format {FORMAT}"));
        let advice = if *format.get_ref() > FORMAT { "upgrade buildprobe" } else { "write `format = 1`" };
        return Err(error.help(advice).at(path.as_str(), &text, format.span()));
    }
    let content = toml::from_str(&text).map_err(refused)?;
    Ok(Layer {
        name: path.file_stem().unwrap_or_default().into(),
        path: path.into(),
        is_built_in: false,
        text,
        content,
    })
}

/// Splits a parser's message into the fault and the advice.
fn explain(message: &str) -> Error {
    if message.starts_with("unknown field") || message.starts_with("unknown variant") {
        let mut names = message.split('`').skip(1).step_by(2);
        let given = names.next().unwrap_or_default();
        let kind = if message.starts_with("unknown field") { "key" } else { "value" };
        return Error::new(format!("unknown {kind} `{given}`")).help(suggestion(given, names));
    }
    match message.split_once("; ") {
        Some((fault, advice)) => Error::new(fault).help(advice),
        None => Error::new(message.trim().replace('\n', ": ")).help("docs/profiles.md describes the format"),
    }
}

/// `tops` and all that they extend, each once and after what it extends.
pub fn with_ancestors(tops: Vec<Layer>, read: Reader) -> Result<Vec<Layer>> {
    let mut layers = Vec::new();
    for top in tops {
        visit(top, &mut Vec::new(), &mut layers, read)?;
    }
    Ok(layers)
}

fn visit(layer: Layer, descendants: &mut Vec<Layer>, done: &mut Vec<Layer>, read: Reader) -> Result<()> {
    if done.iter().any(|other| other.is(&layer)) {
        return Ok(());
    }
    if let Some(extends) = &layer.content.extends {
        let blame = |error| layer.blame(error, extends.span());
        if descendants.len() > MAX_DEPTH || descendants.iter().any(|other| other.is(&layer)) {
            let error =
                Error::new(format!("`extends` goes round in a circle, or more than {MAX_DEPTH} deep"));
            return Err(blame(error.help("remove one of the steps")));
        }
        descendants.push(layer.clone());
        for name in &extends.get_ref().0 {
            let parent = if is_file_name(name, "toml") {
                let path = layer.beside(name);
                parse_file(&path, read(&path).map_err(blame)?)?
            } else {
                built_in(name).map_err(blame)?
            };
            visit(parent, descendants, done, read)?;
        }
        descendants.pop();
    }
    done.push(layer);
    Ok(())
}
