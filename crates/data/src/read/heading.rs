//! Where a table starts: past any title, and with or without a row of names.

use autoassoc_api::{Error, Result};
use csv::StringRecord;

use super::number::{Token, is_numberlike};

/// The first records of a table.
pub struct Heading {
    /// How many come before the names or the data.
    pub titles: usize,
    /// The columns' names, if the next record holds them.
    pub names: Option<Vec<String>>,
}

/// Reads the heading of `records`, a table of `width` columns. `header` is the user's word on whether it has names.
pub fn find(records: &[&StringRecord], width: usize, header: Option<bool>) -> Result<Heading> {
    let cell = |record: &StringRecord, column: usize| record.get(column).unwrap_or_default().trim().to_owned();
    let is_word = |text: &str| Token::of(text, false) == Token::Word && !is_numberlike(text);
    let body: Vec<_> = records[records.len() / 2..].iter().filter(|record| record.len() == width).collect();
    let in_body =
        |column: usize, test: &dyn Fn(&str) -> bool| body.iter().filter(|record| test(&cell(record, column))).count();
    let numeric: Vec<usize> =
        (0..width).filter(|&column| in_body(column, &is_numberlike) > in_body(column, &is_word)).collect();
    let used = (0..width).filter(|&column| in_body(column, &|text| !text.is_empty()) > 0).count();
    // Mostly words where the body has numbers, or words and no numbers at all.
    let is_wordy = |record: &StringRecord| {
        let count = |test: &dyn Fn(&str) -> bool| numeric.iter().filter(|&&column| test(&cell(record, column))).count();
        let (words, numbers) = (count(&is_word), count(&is_numberlike));
        words > numbers || numbers == 0 && record.iter().any(|text| is_word(text.trim()))
    };
    let is_comment = |record: &StringRecord| record.len() != width && cell(record, 0).starts_with(['#', '%']);
    let is_full = |record: &StringRecord| {
        record.len() == width && 2 * record.iter().filter(|text| !text.trim().is_empty()).count() > used
    };

    let leading = records.iter().take_while(|record| is_wordy(record) || is_comment(record)).count();
    let names_of = |record: &StringRecord| record.iter().map(|name| name.trim().to_owned()).collect::<Vec<_>>();
    if header == Some(false) {
        return Ok(Heading {
            titles: records[..leading].iter().take_while(|record| !is_full(record)).count(),
            names: None,
        });
    }
    if let Some(titles) = records[..leading].iter().position(|record| is_full(record)) {
        let mut names = names_of(records[titles]);
        // NumPy's savetxt writes the names as a comment.
        if let Some(name) = names[0].strip_prefix("# ") {
            names[0] = name.to_owned();
        }
        return Ok(Heading { titles, names: Some(names) });
    }
    if let Some(last) = leading.checked_sub(1) {
        let names = names_of(records[last]);
        let has_row_names = in_body(0, &|text| text.parse::<f64>().is_ok_and(|number| number.fract() != 0.0)) == 0;
        if names.len() == width + 1 && names[0] == "#" {
            return Ok(Heading { titles: last, names: Some(names[1..].to_vec()) });
        }
        // R's write.table gives the row names no heading.
        if names.len() + 1 == width && width > 2 && has_row_names && !is_comment(records[last]) {
            return Ok(Heading { titles: last, names: Some([vec![String::new()], names].concat()) });
        }
    }
    let Some(first) = records.get(leading) else { return Ok(Heading { titles: 0, names: None }) };
    let has_names = header == Some(true) || holds_numeric_names(first, &records[leading + 1..], &numeric)?;
    Ok(Heading { titles: leading, names: has_names.then(|| names_of(first)) })
}

/// Whether a first row of numbers is a row of names, such as pandas' 0, 1, 2 or a spectrum's wavelengths.
fn holds_numeric_names(first: &StringRecord, rest: &[&StringRecord], numeric: &[usize]) -> Result<bool> {
    let numbers = |record: &StringRecord| -> Vec<f64> {
        numeric.iter().filter_map(|&column| record.get(column)?.trim().replace(',', ".").parse().ok()).collect()
    };
    let is_ordered = |values: &[f64]| values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b);
    let values = numbers(first);
    let is_spelled_count = |(column, text): (usize, &str)| text.trim() == column.to_string();
    let counts_from_zero =
        first.len() >= 2 && first.iter().skip_while(|text| text.is_empty()).enumerate().all(is_spelled_count);
    let is_alone = || 4 * rest.iter().filter(|record| is_ordered(&numbers(record))).count() < rest.len();
    let has_fractions = || rest.iter().any(|record| numbers(record).iter().any(|value| value.fract() != 0.0));
    if counts_from_zero && (has_fractions() || values.len() >= 4 && is_alone()) {
        return Ok(true);
    }
    let is_series = values.len() >= 5 && is_ordered(&values) && is_alone();
    let step = if is_series { values[1] - values[0] } else { 0.0 };
    if is_series && values.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 1e-6 * step.abs()) {
        return Ok(true);
    }
    let others: Vec<Vec<f64>> =
        rest.iter().map(|record| numbers(record)).filter(|row| row.len() == values.len()).collect();
    let is_unlikely_order = values.len() >= 8 || values.len() >= 6 && !others.iter().any(|row| is_ordered(row));
    if is_series && is_unlikely_order || stands_apart(&values, &others, is_ordered(&values)) {
        let cause = "the first row's numbers are unlike the others, so they could be names such as wavelengths or days";
        return Err(Error::setting("header", format!("{cause}; set `header` to true or false")));
    }
    Ok(false)
}

/// Whether different numbers are each whole above a column of fractions, or are whole or in order and each
/// far from its column.
fn stands_apart(first: &[f64], others: &[Vec<f64>], is_ordered: bool) -> bool {
    const LEAST_ROWS: usize = 4;
    let column = |index: usize| others.iter().map(move |row| row[index]);
    let has_fractions =
        |index: usize| 5 * column(index).filter(|value| value.fract() != 0.0).count() >= 4 * others.len();
    let is_far = |index: usize| {
        let (least, greatest) =
            (column(index).fold(f64::INFINITY, f64::min), column(index).fold(f64::NEG_INFINITY, f64::max));
        (least - first[index]).max(first[index] - greatest) > greatest - least
    };
    let is_whole = first.iter().all(|value| value.fract() == 0.0);
    let distinct: std::collections::HashSet<u64> = first.iter().map(|value| value.to_bits()).collect();
    first.len() >= 2
        && others.len() >= LEAST_ROWS
        && distinct.len() == first.len()
        && (is_whole && (0..first.len()).all(has_fractions) || (is_whole || is_ordered) && (0..first.len()).all(is_far))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heading(first: &[&str]) -> (usize, Option<String>) {
        let lines = first.iter().chain(&["0.5,2.5,1.5", "3.5,1.5,2.5", "2.5,0.5,4.5", "1.5,3.5,0.5"]);
        let records: Vec<StringRecord> = lines.map(|line| line.split(',').collect()).collect();
        let Heading { titles, names } = find(&records.iter().collect::<Vec<_>>(), 3, None).unwrap();
        (titles, names.map(|names| names.join(" ")))
    }

    #[test]
    fn names_are_found_below_a_title_and_in_the_forms_of_numpy_and_pandas() {
        assert_eq!(heading(&[]), (0, None));
        assert_eq!(heading(&["Trial 4", "a,b,c"]), (1, Some("a b c".into())));
        assert_eq!(heading(&["# a,b,c"]), (0, Some("a b c".into())));
        assert_eq!(heading(&["0,1,2"]), (0, Some("0 1 2".into())));
    }
}
