//! A table for a terminal and for Markdown. Whatever its cells hold stays text.

use autoassoc_api::{CellType, Table};

/// Text without the characters that would break a line, steer a terminal or make XML invalid.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') { ' ' } else { c }).collect()
}

/// Whether a column of that type is aligned to the right.
pub(crate) fn is_numeric(cell_type: CellType) -> bool {
    matches!(cell_type, CellType::Int | CellType::Float)
}

/// The heading and at most `most` rows as text, and whether each column is of numbers.
fn grid(table: &Table, most: usize, escape: impl Fn(&str) -> String) -> (Vec<Vec<String>>, Vec<bool>) {
    let heading = table.names().map(|name| escape(&printable(name))).collect();
    let rows = (0..table.height().min(most))
        .map(|row| table.row(row).map(|(_, cell)| escape(&printable(&cell.brief()))).collect());
    let numeric = table.columns().map(|(_, cell_type, _)| is_numeric(cell_type)).collect();
    (std::iter::once(heading).chain(rows).collect(), numeric)
}

/// At most `most` rows in aligned columns.
pub fn aligned(table: &Table, most: usize) -> String {
    let (lines, numeric) = grid(table, most, str::to_owned);
    let widths: Vec<usize> = (0..numeric.len())
        .map(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0))
        .collect();
    let line = |cells: &Vec<String>| {
        let cell = |((text, &width), &numeric): ((&String, &usize), &bool)| {
            if numeric { format!("{text:>width$}") } else { format!("{text:<width$}") }
        };
        cells.iter().zip(&widths).zip(&numeric).map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
    };
    let rest = table.height().saturating_sub(most);
    lines.iter().map(line).chain((rest > 0).then(|| format!("… and {rest} more rows\n"))).collect()
}

/// The most rows of a table that is meant for a document.
pub(crate) const MOST_ROWS: usize = 2000;

/// Text that Markdown shows as it is.
pub(crate) fn markdown_text(text: &str) -> String {
    let escaped = |c: char| ["\\`*_[]<>|&~$!".contains(c).then_some('\\'), Some(c)];
    printable(text).chars().flat_map(escaped).flatten().collect()
}

pub(crate) fn markdown(table: &Table) -> String {
    let (mut lines, numeric) = grid(table, MOST_ROWS, markdown_text);
    lines.insert(1, numeric.iter().map(|&numeric| if numeric { "---:" } else { "---" }.to_owned()).collect());
    lines.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).chain(rest(table, "\n")).collect()
}

pub(crate) fn rest(table: &Table, prefix: &str) -> Option<String> {
    (table.height() > MOST_ROWS)
        .then(|| format!("{prefix}The first {MOST_ROWS} of {} rows; the CSV has all.\n", table.height()))
}
