//! Where a table starts: past any title, and with or without a row of names.

use autoassoc_api::Result;
use csv::StringRecord;

use super::number::{Token, is_numberlike};
use super::numeric_names::holds_numeric_names;

/// The first records of a table.
pub struct Heading {
    /// How many come before the names or the data.
    pub titles: usize,
    /// The columns' names, if the next record holds them.
    pub names: Option<Vec<String>>,
}

/// Reads the heading of `records`, a table of `width` columns. `header` is the user's word on whether it has names.
pub fn find(records: &[&StringRecord], width: usize, header: Option<bool>) -> Result<Heading> {
    let body = Body::of(records, width);
    // Titles, comments and names, in any order.
    let count = records.iter().take_while(|record| body.is_wordy(record) || body.is_comment(record)).count();
    let (preamble, rows) = records.split_at(count);

    let first_full = preamble.iter().position(|record| body.is_full(record));
    if header == Some(false) {
        return Ok(Heading { titles: first_full.unwrap_or(count), names: None });
    }
    if let Some(titles) = first_full {
        return Ok(Heading { titles, names: Some(names_without_comment_mark(preamble[titles])) });
    }
    if let Some(names) = preamble.last().and_then(|last| body.names_of_another_width(last)) {
        return Ok(Heading { titles: count - 1, names: Some(names) });
    }
    let Some((first, rest)) = rows.split_first() else { return Ok(Heading { titles: 0, names: None }) };
    let has_names = header == Some(true) || holds_numeric_names(first, rest, &body.numeric)?;
    Ok(Heading { titles: count, names: has_names.then(|| cells(first)) })
}

/// What the later half of the records, which is surely data, shows of the table.
struct Body {
    width: usize,
    /// The columns that hold more numbers than words.
    numeric: Vec<usize>,
    /// How many columns hold anything.
    used: usize,
    /// Whether the first column could name the rows, as it cannot if it holds fractions.
    may_have_row_names: bool,
}

impl Body {
    fn of(records: &[&StringRecord], width: usize) -> Self {
        let rows: Vec<_> = records[records.len() / 2..].iter().filter(|record| record.len() == width).collect();
        let count = |column: usize, test: fn(&str) -> bool| rows.iter().filter(|row| test(cell(row, column))).count();
        Self {
            width,
            numeric: (0..width).filter(|&column| count(column, is_numberlike) > count(column, is_word)).collect(),
            used: (0..width).filter(|&column| count(column, |text| !text.is_empty()) > 0).count(),
            may_have_row_names: count(0, |text| text.parse::<f64>().is_ok_and(|number| number.fract() != 0.0)) == 0,
        }
    }

    /// Whether it has mostly words where the body has numbers, or words and no numbers at all.
    fn is_wordy(&self, record: &StringRecord) -> bool {
        let count = |test: fn(&str) -> bool| self.numeric.iter().filter(|&&column| test(cell(record, column))).count();
        let (words, numbers) = (count(is_word), count(is_numberlike));
        words > numbers || numbers == 0 && record.iter().any(|text| is_word(text.trim()))
    }

    fn is_comment(&self, record: &StringRecord) -> bool {
        record.len() != self.width && cell(record, 0).starts_with(['#', '%'])
    }

    /// Whether it fills most of the columns, as names do and a title does not.
    fn is_full(&self, record: &StringRecord) -> bool {
        record.len() == self.width && 2 * record.iter().filter(|text| !text.trim().is_empty()).count() > self.used
    }

    /// The names in a record that has one cell too many or too few, as two common programs write them.
    fn names_of_another_width(&self, record: &StringRecord) -> Option<Vec<String>> {
        let mut names = cells(record);
        if names.len() == self.width + 1 && names[0] == "#" {
            // NumPy's savetxt, with spaces between the values.
            names.remove(0);
        } else if names.len() + 1 == self.width && self.width > 2 && self.may_have_row_names && !self.is_comment(record)
        {
            // R's write.table gives the row names no heading.
            names.insert(0, String::new());
        } else {
            return None;
        }
        Some(names)
    }
}

/// NumPy's savetxt writes the names as a comment.
fn names_without_comment_mark(record: &StringRecord) -> Vec<String> {
    let mut names = cells(record);
    if let Some(name) = names[0].strip_prefix("# ") {
        names[0] = name.to_owned();
    }
    names
}

fn cells(record: &StringRecord) -> Vec<String> {
    record.iter().map(|text| text.trim().to_owned()).collect()
}

fn cell(record: &StringRecord, column: usize) -> &str {
    record.get(column).unwrap_or_default().trim()
}

fn is_word(text: &str) -> bool {
    Token::of(text, false) == Token::Word && !is_numberlike(text)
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
