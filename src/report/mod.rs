//! One renderer per format. Styled text holds escape codes, which the output stream may strip.

pub mod flags;
pub mod human;
pub mod json;
pub mod manual;
pub mod scan;

use anstyle::{AnsiColor, Style};
use itertools::Itertools;

use crate::profile::Severity;
use crate::text::printable;

const BOLD: Style = Style::new().bold();

fn style_of(severity: Severity) -> Style {
    [AnsiColor::Red, AnsiColor::Yellow, AnsiColor::Cyan][severity as usize].on_default().bold()
}

/// Rows as indented, aligned columns.
fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    const WIDEST: usize = 36;
    let rows = rows.into_iter().map(|row| row.map(|cell| printable(&cell))).collect_vec();
    let width = |column: usize| {
        rows.iter().map(|row| row[column].chars().count()).filter(|width| *width <= WIDEST).max()
    };
    let widths = (0..N).map(|column| width(column).unwrap_or(0)).collect_vec();
    let line =
        |row: &[String; N]| row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")).join("");
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
}
