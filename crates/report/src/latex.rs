//! A table that is ready for a paper, and needs no package. Whatever its cells hold stays text.

use autoassoc_api::{Cell, CellType, Table};

use crate::markup::{MOST_ROWS, printable, rest};

/// A column with longer text than this goes into notes below the table.
const LONGEST_CELL: usize = 28;
/// Numbers outside these sizes are written with a power of ten.
const PLAIN: std::ops::Range<f64> = 1e-3..1e6;

pub fn latex(table: &Table) -> String {
    let height = table.height().min(MOST_ROWS);
    let (mut comments, mut notes) = (String::new(), Vec::<String>::new());
    let (mut alignment, mut lines) = (String::new(), vec![Vec::<String>::new(); height + 1]);
    let mut marks = vec![String::new(); height];
    for (index, (name, cell_type, cells)) in table.columns().enumerate() {
        let cells = &cells[..height];
        if height > 1 && cells.iter().all(|cell| *cell == cells[0]) {
            comments += &format!("% In every row, {} is {}.\n", printable(name), printable(&cells[0].brief()));
            continue;
        }
        let is_last = index + 1 == table.names().count();
        if is_last
            && index > 0
            && cells.iter().any(|cell| cell.text().is_some_and(|text| text.chars().count() > LONGEST_CELL))
        {
            for (mark, text) in
                marks.iter_mut().zip(cells).filter_map(|(mark, cell)| Some((mark, escape(cell.text()?))))
            {
                let place = notes.iter().position(|note| *note == text).unwrap_or(notes.len());
                notes.extend((place == notes.len()).then_some(text));
                *mark = format!("\\textsuperscript{{{}}}", place + 1);
            }
            continue;
        }
        let is_figure = |cell: &Cell| {
            cell.text().is_none_or(|text| text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()))
        };
        let is_numeric = cell_type != CellType::Text || cells.iter().all(is_figure);
        alignment.push(if is_numeric { 'r' } else { 'l' });
        lines[0].push(escape(&name.replace('_', " ")));
        let decimals = decimals(cells);
        lines[1..].iter_mut().zip(cells).for_each(|(line, cell)| line.push(written(cell, decimals, is_numeric)));
    }
    for (line, mark) in lines[1..].iter_mut().zip(marks) {
        line.first_mut().into_iter().for_each(|first| *first += &mark);
    }
    let rows: Vec<String> = lines.iter().map(|cells| format!("{} \\\\\n", cells.join(" & "))).collect();
    let note = |(text, number): (&String, usize)| {
        format!(
            "\\multicolumn{{{}}}{{p{{0.9\\linewidth}}}}{{\\footnotesize\\textsuperscript{{{number}}}{text}}} \\\\\n",
            alignment.len()
        )
    };
    let (heading, body, notes) = (&rows[0], rows[1..].concat(), notes.iter().zip(1..).map(note).collect::<String>());
    let rest = rest(table, "% ").unwrap_or_default();
    format!(
        "{comments}\\begin{{tabular}}{{{alignment}}}\n\\hline\n{heading}\\hline\n{body}\\hline\n\
     {notes}\\end{{tabular}}\n{rest}"
    )
}

/// The decimals of a whole column, so that its points align; `None` if it needs powers of ten.
fn decimals(cells: &[Cell]) -> Option<usize> {
    let floats =
        || cells.iter().filter_map(|cell| if let Cell::Float(value) = cell { Some(value.abs()) } else { None });
    let least = floats().filter(|&size| size > 0.0).fold(f64::INFINITY, f64::min);
    let wanted = (2.0 - least.log10().floor()).clamp(0.0, 5.0) as usize;
    let is_exact = |decimals: &usize| floats().all(|size| format!("{size:.decimals$}").parse() == Ok(size));
    floats().all(|size| size == 0.0 || PLAIN.contains(&size)).then(|| (0..wanted).find(is_exact).unwrap_or(wanted))
}

fn written(cell: &Cell, decimals: Option<usize>, is_numeric: bool) -> String {
    match (cell, decimals) {
        (Cell::Null, _) => "--".into(),
        (Cell::Int(value), _) => format!("${value}$"),
        (Cell::Float(value), Some(decimals)) => format!("${value:.decimals$}$"),
        (Cell::Float(value), None) => match format!("{value:.1e}").split_once('e') {
            Some((digits, power)) if *value != 0.0 => format!("${digits} \\times 10^{{{power}}}$"),
            _ => format!("${value}$"),
        },
        _ if is_numeric => {
            let signed =
                |word: &str| word.strip_prefix('-').map_or_else(|| escape(word), |rest| format!("$-${}", escape(rest)));
            cell.brief().split(' ').map(signed).collect::<Vec<_>>().join(" ")
        }
        _ => escape(&cell.brief()),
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
        '²' => "$^2$".into(),
        // After the end of a row, these would be read as its arguments.
        '[' | '*' => format!("{{{c}}}"),
        _ => c.into(),
    };
    printable(text).chars().map(letter).collect()
}

#[cfg(test)]
mod tests {
    use autoassoc_api::row;

    use super::*;

    #[test]
    fn numbers_align_with_true_minus_signs_and_no_column_is_constant() {
        let mut table = Table::default();
        table.push(row!["data" => "a_b", "test_cost" => 160.04, "gap" => -1.5e-9, "gain" => "-4.6% to 2.0%"]);
        table.push(row!["data" => "a_b", "test_cost" => -41.0, "gap" => 0.25, "gain" => "1.0% to 3.0%"]);
        let expected = "% In every row, data is a_b.\n\\begin{tabular}{rrr}\n\\hline\n\
         test cost & gap & gain \\\\\n\\hline\n\
            $160.0$ & $-1.5 \\times 10^{-9}$ & $-$4.6\\% to 2.0\\% \\\\\n\
            $-41.0$ & $2.5 \\times 10^{-1}$ & 1.0\\% to 3.0\\% \\\\\n\\hline\n\\end{tabular}\n";
        assert_eq!(latex(&table), expected);
    }
}
