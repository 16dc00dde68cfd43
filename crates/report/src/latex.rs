//! A table that is ready for a paper, and needs no package. Whatever its cells hold stays text.

use autoassoc_api::{Cell, CellType};

use crate::footnotes::{Footnoted, SUPERSCRIPTS};
use crate::markup::{MOST_ROWS, printable, rest};

/// Numbers outside these sizes are written with a power of ten.
const PLAIN: std::ops::Range<f64> = 1e-4..1e6;
/// A column's greatest number has no more digits than this, unless its least needs them for one of its own.
const MOST_DIGITS: f64 = 6.0;
/// A number below this share of its column's greatest is rounding, and has no say in how the column is written.
const ROUNDING: f64 = 1e-9;
/// Neighbouring columns whose greatest numbers are within this factor are read together, and get the same decimals.
const ALIKE: f64 = 3.0;

pub fn latex(Footnoted { table, notes }: &Footnoted) -> String {
    let height = table.height().min(MOST_ROWS);
    let columns = table.columns().map(|(name, cell_type, cells)| (name, cell_type, &cells[..height]));
    let (constant, columns): (Vec<_>, Vec<_>) =
        columns.partition(|(.., cells)| height > 1 && cells.iter().all(|cell| *cell == cells[0]));
    let stated = |(name, _, cells): &(&str, _, &[Cell])| {
        format!("{} {}", name.replace('_', " "), cells[0].brief().trim_end_matches(SUPERSCRIPTS))
    };
    let shared: Vec<String> = constant.iter().filter(|(.., cells)| !cells[0].is_null()).map(stated).collect();
    let shared = (!shared.is_empty()).then(|| format!("In every row: {}.", shared.join("; ")));

    let (mut alignment, mut lines) = (String::new(), vec![Vec::<String>::new(); height + 1]);
    for (index, &(name, cell_type, cells)) in columns.iter().enumerate() {
        let is_figure = |cell: &Cell| {
            cell.text().is_none_or(|text| text.trim_start_matches(['-', '(']).starts_with(|c: char| c.is_ascii_digit()))
        };
        let is_numeric = cell_type != CellType::Text || cells.iter().all(is_figure);
        alignment.push(if is_numeric { 'r' } else { 'l' });
        lines[0].push(escape(&name.replace('_', " ")));
        let neighbours = columns[index.saturating_sub(1)..].iter().take(2 + usize::from(index > 0));
        let alike =
            neighbours.filter(|(.., other)| (1.0 / ALIKE..ALIKE).contains(&(greatest(other) / greatest(cells))));
        let decimals = decimals(cells).map(|own| alike.filter_map(|(.., other)| decimals(other)).fold(own, usize::max));
        lines[1..].iter_mut().zip(cells).for_each(|(line, cell)| line.push(written(cell, decimals, is_numeric)));
    }
    let rows: Vec<String> = lines.iter().map(|cells| format!("{} \\\\\n", cells.join(" & "))).collect();
    let has_marks = table.names().next() == columns.first().map(|column| column.0);
    let note = |text: &String| {
        let unmarked = text.trim_start_matches(SUPERSCRIPTS);
        let text = if has_marks || unmarked == text { text.clone() } else { format!("In every row:{unmarked}") };
        format!(
            "\\multicolumn{{{}}}{{@{{}}p{{0.8\\linewidth}}}}{{\\footnotesize {}}} \\\\\n",
            alignment.len().max(1),
            escape(&text)
        )
    };
    let (heading, body, notes) =
        (&rows[0], rows[1..].concat(), shared.iter().chain(notes).map(note).collect::<String>());
    let rest = rest(table, "% ").unwrap_or_default();
    format!(
        "\\begin{{tabular}}{{@{{}}{alignment}@{{}}}}\n\\hline\n{heading}\\hline\n{body}\\hline\n\
     {notes}\\end{{tabular}}\n{rest}"
    )
}

fn sizes(cells: &[Cell]) -> impl Iterator<Item = f64> {
    cells.iter().filter_map(|cell| if let Cell::Float(value) = cell { Some(value.abs()) } else { None })
}

fn greatest(cells: &[Cell]) -> f64 {
    sizes(cells).fold(0.0, f64::max)
}

/// The decimals of a whole column, so that its points align; `None` if it needs powers of ten.
fn decimals(cells: &[Cell]) -> Option<usize> {
    let rounding = ROUNDING * greatest(cells);
    let telling = || sizes(cells).filter(|&size| size > rounding);
    let [least, most] = [telling().fold(f64::INFINITY, f64::min), greatest(cells)].map(|size| size.log10().floor());
    let wanted = (2.0 - least).min(MOST_DIGITS - 1.0 - most).max(-least).clamp(0.0, 4.0) as usize;
    let is_exact = |decimals: &usize| telling().all(|size| format!("{size:.decimals$}").parse() == Ok(size));
    telling().all(|size| PLAIN.contains(&size)).then(|| (0..wanted).find(is_exact).unwrap_or(wanted))
}

fn written(cell: &Cell, decimals: Option<usize>, is_numeric: bool) -> String {
    match (cell, decimals) {
        (Cell::Null, _) => "--".into(),
        (Cell::Int(value), _) => format!("${value}$"),
        (Cell::Float(value), Some(decimals)) if value.abs() < PLAIN.start => format!("${:.decimals$}$", 0.0),
        (Cell::Float(value), Some(decimals)) => format!("${value:.decimals$}$"),
        (Cell::Float(value), None) => match format!("{value:.1e}").split_once('e') {
            Some((digits, power)) if *value != 0.0 => format!("${digits} \\times 10^{{{power}}}$"),
            _ => format!("${value}$"),
        },
        _ if is_numeric => cell.brief().split(' ').map(figure).collect::<Vec<_>>().join(" "),
        _ => escape(&cell.brief()),
    }
}

/// One word of a cell of figures, with a true minus sign and any power of ten.
fn figure(word: &str) -> String {
    if let Some(rest) = word.strip_prefix('-') {
        return format!("$-${}", figure(rest));
    }
    let bare = word.trim_end_matches(')');
    let is_power = |(digits, power): &(&str, &str)| {
        digits.trim_matches(['(', ')']).parse::<f64>().is_ok() && power.parse::<i16>().is_ok()
    };
    match bare.split_once('e').filter(is_power) {
        Some((digits, power)) => format!("{digits}${{}}\\times 10^{{{power}}}${}", &word[bare.len()..]),
        None => escape(word),
    }
}

fn escape(text: &str) -> String {
    let letter = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        '×' => "$\\times$".into(),
        '−' => "$-$".into(),
        _ if let Some(digit) = SUPERSCRIPTS.iter().position(|&mark| mark == c) => {
            format!("\\textsuperscript{{{digit}}}")
        }
        '∞' => "$\\infty$".into(),
        '±' => "$\\pm$".into(),
        // After the end of a row, these would be read as its arguments.
        '[' | '*' => format!("{{{c}}}"),
        _ => c.into(),
    };
    printable(text).chars().map(letter).collect()
}

#[cfg(test)]
mod tests {
    use autoassoc_api::{Table, row};

    use super::*;

    #[test]
    fn numbers_align_with_true_minus_signs_and_no_column_is_constant() {
        let mut table = Table::default();
        table.push(row!["data" => "a_b", "test_cost" => 160.04, "gap" => -1.5e-9, "gain" => "-4.6% to 2.0%"]);
        table.push(row!["data" => "a_b", "test_cost" => -41.0, "gap" => 0.25, "gain" => "1.0% to 3.0%"]);
        let expected = "\\begin{tabular}{@{}rrr@{}}\n\\hline\n\
         test cost & gap & gain \\\\\n\\hline\n\
            $160.0$ & $-1.5 \\times 10^{-9}$ & $-$4.6\\% to 2.0\\% \\\\\n\
            $-41.0$ & $2.5 \\times 10^{-1}$ & 1.0\\% to 3.0\\% \\\\\n\\hline\n\
            \\multicolumn{3}{@{}p{0.8\\linewidth}}{\\footnotesize In every row: data a\\_b.} \\\\\n\\end{tabular}\n";
        assert_eq!(latex(&Footnoted { table, notes: vec![] }), expected);
    }

    #[test]
    fn a_note_whose_mark_is_in_no_column_is_about_every_row() {
        let mut table = Table::default();
        table.push(row!["data" => "a¹", "cost" => 1.0]);
        table.push(row!["data" => "a¹", "cost" => 2.0]);
        assert!(latex(&Footnoted { table, notes: vec!["¹ slow".into()] }).contains("footnotesize In every row: slow}"));
    }

    #[test]
    fn a_power_within_text_is_set_as_one() {
        let written = ["0.31)e-7", "2.1e9)", "-4e3", "e2e"].map(figure);
        assert_eq!(written, ["0.31)${}\\times 10^{-7}$", "2.1${}\\times 10^{9}$)", "$-$4${}\\times 10^{3}$", "e2e"]);
    }

    #[test]
    fn rounding_is_0_and_costs_side_by_side_have_the_same_decimals() {
        let mut table = Table::default();
        table.push(row!["linear" => 2575.2, "network" => 2577.6947]);
        table.push(row!["linear" => -1.6e-29, "network" => 12.34]);
        let written = latex(&Footnoted { table, notes: vec![] });
        assert!(written.contains("$2575.2$ & $2577.7$ \\\\\n$0.0$ & $12.3$"), "{written}");
    }
}
