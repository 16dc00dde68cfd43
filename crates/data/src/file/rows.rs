//! Which rows are whole.

use std::collections::HashSet;

use autoassoc_api::{Error, Result};

use super::settings::Missing;
use crate::read::{Column, Sheet, abridged};

/// The most columns whose gaps are counted one by one.
const MOST_CAUSES: usize = 8;

/// The rows that are used. `needed` are the columns of roles, which cannot be filled.
pub fn whole_rows(
    missing: Missing,
    sheet: &Sheet,
    features: &[usize],
    needed: &[usize],
    notes: &mut Vec<String>,
) -> Result<Vec<usize>> {
    let mut is_whole = vec![true; sheet.lines.len()];
    let summaries = summaries(sheet, features);
    if summaries > 0 {
        is_whole.truncate(sheet.lines.len() - summaries);
        notes.push(format!("left out the rows from {} on, which summarise those above", sheet.place(is_whole.len())));
    } else if ends_with_totals(sheet, features) {
        is_whole.pop();
        notes.push(format!("left out {}, which holds the totals of the rows above", sheet.place(is_whole.len())));
    }
    let (mut causes, mut filled) = (vec![], vec![]);
    for (index, is_feature) in
        features.iter().map(|index| (index, true)).chain(needed.iter().map(|index| (index, false)))
    {
        let column = &sheet.columns[*index];
        if column.count_numbers() == sheet.lines.len() {
            continue;
        }
        let gaps: Vec<usize> = (0..is_whole.len()).filter(|&row| column.is_missing(row)).collect();
        let Some(&first) = gaps.first() else { continue };
        let cause = format!("{} in `{}` (first in {})", gaps.len(), column.name, sheet.place(first));
        match missing {
            Missing::Error => return Err(Error::setting("missing", format!("values are missing: {cause}"))),
            Missing::Fill if is_feature => filled.push(cause),
            _ => {
                gaps.into_iter().for_each(|row| is_whole[row] = false);
                causes.push(cause);
            }
        }
    }
    if !filled.is_empty() {
        notes.push(format!(
            "gaps are filled from the other values of their rows, and not scored: {}",
            abridged(&filled)
        ));
        let is_empty =
            |&row: &usize| is_whole[row] && features.iter().all(|&index| sheet.columns[index].is_missing(row));
        let empty: Vec<usize> = (0..is_whole.len()).filter(is_empty).collect();
        if let Some(&first) = empty.first() {
            causes.push(format!("{} rows without any feature (first in {})", empty.len(), sheet.place(first)));
        }
        empty.into_iter().for_each(|row| is_whole[row] = false);
    }
    let rows: Vec<usize> = (0..is_whole.len()).filter(|&row| is_whole[row]).collect();
    if causes.is_empty() {
        return Ok(rows);
    }
    if causes.len() > MOST_CAUSES {
        let others = causes.split_off(MOST_CAUSES - 1).len();
        causes.push(format!("and gaps in {others} more columns"));
    }
    let advice =
        ". The option `missing` (--missing fill) keeps a row whose only gaps are in features, and fills those gaps";
    let account =
        format!("missing values: {}{}", causes.join(", "), if missing == Missing::Fill { "" } else { advice });
    if rows.is_empty() {
        return Err(Error::setting("missing", format!("every row has {account}")));
    }
    notes.push(format!("left out {} rows with {account}", is_whole.len() - rows.len()));
    Ok(rows)
}

/// How many of the last rows are labelled as statistics, in a column that has no such label above them.
fn summaries(sheet: &Sheet, features: &[usize]) -> usize {
    const STATISTICS: [&str; 10] =
        ["mean", "average", "avg", "median", "std", "sd", "stdev", "variance", "total", "sum"];
    /// These count only beside one of those, since they are names too.
    const COMPANIONS: [&str; 7] = ["min", "max", "count", "n", "se", "sem", "cv"];
    let rows = sheet.lines.len();
    let count = |column: &Column| {
        let is_among = |words: &[&str], row: usize| {
            column
                .text(row)
                .is_some_and(|text| words.iter().any(|word| text.trim_end_matches(':').eq_ignore_ascii_case(word)))
        };
        let is_summary = |&row: &usize| is_among(&STATISTICS, row) || is_among(&COMPANIONS, row);
        let block: Vec<usize> = (0..rows).rev().take_while(is_summary).collect();
        let labels: HashSet<Option<String>> = block.iter().map(|&row| column.text(row)).collect();
        let is_block = labels.len() == block.len()
            && 2 * block.len() < rows
            && block.iter().any(|&row| is_among(&STATISTICS, row))
            && !(0..rows - block.len()).any(|row| is_summary(&row));
        if is_block { block.len() } else { 0 }
    };
    let features: HashSet<&usize> = features.iter().collect();
    let others = sheet.columns.iter().enumerate().filter(|(index, _)| !features.contains(index));
    others.map(|(_, column)| count(column)).max().unwrap_or(0)
}

/// Whether the last row is a spreadsheet's totals: far above the other rows, and equal to their sums.
fn ends_with_totals(sheet: &Sheet, features: &[usize]) -> bool {
    let parts = || {
        features
            .iter()
            .filter_map(|&index| sheet.columns[index].numbers.split_last())
            .filter(|(last, _)| !last.is_nan())
    };
    let is_sum = |(last, rest): (&f64, &[f64])| {
        (rest.iter().filter(|value| !value.is_nan()).sum::<f64>() - last).abs() <= 1e-3 * last.abs() + 1e-9
    };
    sheet.lines.len() > 5
        && parts().all(is_sum)
        && parts().any(|(last, rest)| last.abs() > 2.0 * autoassoc_numerics::linalg::max_abs(rest))
}
