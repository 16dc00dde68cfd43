//! Where a table starts: past any title, and with or without a header.

use std::collections::HashSet;

use autoassoc_api::{Error, Result};
use csv::StringRecord;

use super::dialect::usual_width;
use super::format::Format;
use super::limits::admit;
use super::number::{Token, is_numberlike};
use super::numeric_names::holds_numeric_names;
use super::text::{Row, Source};

/// The layout is told from this many records, or from fewer that hold this many cells.
pub const SAMPLE_ROWS: usize = 200;
const SAMPLE_CELLS: usize = 200_000;

/// The top of a table.
pub struct Heading {
    /// The columns' names, if it has them.
    pub names: Option<Vec<String>>,
    pub width: usize,
    /// The first rows of data, which have been taken from the source.
    pub sample: Vec<Row>,
    /// What was taken for what.
    pub notes: Vec<String>,
}

/// Takes the `header_rows` from the source, if they are given. Rows of empty cells count, once the header has begun.
pub fn given_rows(source: &mut Source, format: &Format) -> Result<Option<Vec<Row>>> {
    let Some(count) = format.header_rows else { return Ok(None) };
    if format.header.is_some_and(|has_header| has_header != (count > 0)) {
        return Err(Error::setting("header", "`header` contradicts `header_rows`; give only `header_rows`"));
    }
    let rows = source.skip_while(|row| row.as_ref().is_ok_and(|(_, record)| is_blank(record)));
    rows.take(count).collect::<Result<_>>().map(Some)
}

/// A spreadsheet that is saved twice pads its blank rows with both delimiters.
pub fn is_blank(record: &StringRecord) -> bool {
    record.as_slice().chars().all(|c| c.is_whitespace() || c == '\u{1a}' || c == ',')
}

/// Reads the top of a source without blank rows. `given` are its [`given_rows`].
pub fn read(source: &mut Source, given: Option<Vec<Row>>, has_header: Option<bool>) -> Result<Heading> {
    let (mut sample, mut cells) = (vec![], 0);
    while sample.len() < SAMPLE_ROWS && (cells < SAMPLE_CELLS || sample.len() < 10) {
        let Some(row) = source.next().transpose()? else { break };
        cells += row.1.len();
        sample.push(row);
    }
    if sample.is_empty() {
        return Err(Error::input(if given.is_some() { "it has no rows of data" } else { "it is empty" }));
    }
    let body = Body::of(&sample);
    admit(0, body.width)?;
    let mut notes = vec![];
    let (names, first_row) = match given {
        Some(header) => (body.names_in(&header)?, 0),
        None => body.guess(&sample, has_header, &mut notes)?,
    };
    notes.extend(names.is_none().then(|| "no header, so the columns are x1, x2, …".to_owned()));
    Ok(Heading { names, width: body.width, sample: sample.split_off(first_row), notes })
}

/// What the later half of the sample, which is surely data, shows of the table.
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
    fn of(sample: &[Row]) -> Self {
        let width = usual_width(sample.iter().map(|(_, record)| record));
        let later = sample[sample.len() / 2..].iter().map(|(_, record)| record);
        let rows: Vec<&StringRecord> = later.filter(|record| record.len() == width).collect();
        let count = |column: usize, test: fn(&str) -> bool| rows.iter().filter(|row| test(cell(row, column))).count();
        Self {
            width,
            numeric: (0..width).filter(|&column| count(column, is_numberlike) > count(column, is_word)).collect(),
            used: (0..width).filter(|&column| count(column, |text| !text.is_empty()) > 0).count(),
            may_have_row_names: count(0, |text| text.parse::<f64>().is_ok_and(|number| number.fract() != 0.0)) == 0,
        }
    }

    /// The names, and where the data starts: after titles, a row of names and a row of units, each of which may lack.
    fn guess(
        &self,
        sample: &[Row],
        has_header: Option<bool>,
        notes: &mut Vec<String>,
    ) -> Result<(Option<Vec<String>>, usize)> {
        let wordy = sample.iter().take_while(|(_, record)| self.is_wordy(record) || self.is_comment(record)).count();
        let first_full = sample[..wordy].iter().position(|(_, record)| self.is_full(record));
        let last_names = sample[..wordy].last().and_then(|(_, record)| self.names(record));
        let (titles, names) = match (first_full, &sample[wordy..]) {
            _ if has_header == Some(false) => (first_full.unwrap_or(wordy), None),
            (Some(full), _) => (full, self.names(&sample[full].1)),
            _ if last_names.is_some() && sample[wordy - 1].1.len() != self.width => (wordy - 1, last_names),
            (None, []) => (0, None),
            (None, [(line, first), rest @ ..]) => {
                let rest: Vec<&StringRecord> = rest.iter().map(|(_, record)| record).collect();
                let has_names = has_header == Some(true) || holds_numeric_names(first, &rest, &self.numeric)?;
                if has_names && has_header.is_none() {
                    notes.push(format!(
                        "the numbers in row {line} are taken as names; --header false keeps them as data"
                    ));
                }
                (wordy, has_names.then(|| cells(first)))
            }
        };
        notes.extend(sample[..titles].iter().map(|row| taken_as(row, "a title")));
        let Some(names) = names else { return self.check_start(&sample[titles..]).map(|()| (None, titles)) };

        let below = sample[titles + 1..].iter().take_while(|(_, record)| self.has_words_for_numbers(record)).count();
        let (first_line, last_line) = (sample[titles].0, sample[titles + below].0);
        if below > 1 || below == 1 && !self.are_distinct(&names) {
            let skip = if titles > 0 { format!("--skip-rows {} ", first_line - 1) } else { String::new() };
            let cause = format!(
                "rows {first_line} to {last_line} all hold words. If they are the header, set `header_rows` and any \
                 `skip_rows`: {skip}--header-rows {}",
                below + 1
            );
            return Err(Error::setting("header_rows", cause));
        }
        notes.extend((below == 1).then(|| taken_as(&sample[titles + 1], "units")));
        self.check_start(&sample[titles + 1 + below..])?;
        Ok((Some(names), titles + 1 + below))
    }

    /// Refuses short rows above the first one of numbers, such as an instrument's settings.
    fn check_start(&self, rows: &[Row]) -> Result<()> {
        let Some((line, first)) = rows.first().filter(|(_, first)| first.len() < self.width) else { return Ok(()) };
        let start = rows.iter().find(|(_, record)| record.len() >= self.width).map_or(*line, |(line, _)| *line);
        let cause = format!(
            "row {line} has {} values, and the other rows have {}. If the table starts in row {start}, set `skip_rows` \
             and any `header_rows`: --skip-rows {}",
            first.len(),
            self.width,
            start - 1
        );
        Err(Error::setting("skip_rows", cause))
    }

    /// The names in a header: its first row that tells the columns apart, or else its rows joined.
    fn names_in(&self, header: &[Row]) -> Result<Option<Vec<String>>> {
        let Some((line, _)) = header.last() else { return Ok(None) };
        let mut rows: Vec<Vec<String>> = header.iter().filter_map(|(_, record)| self.names(record)).collect();
        if let Some(distinct) =
            rows.iter().position(|names| self.are_distinct(names)).or((rows.len() == 1).then_some(0))
        {
            return Ok(Some(rows.swap_remove(distinct)));
        }
        let Some((_, upper)) = rows.split_last_mut() else {
            let cause =
                format!("no row of the header, which ends in row {line}, has the data's {} columns", self.width);
            return Err(Error::setting("header_rows", format!("{cause}; check `skip_rows` and `header_rows`")));
        };
        // A name that spans several columns stands in the first of them.
        for names in upper {
            for column in 1..self.width {
                if names[column].is_empty() {
                    names[column] = names[column - 1].clone();
                }
            }
        }
        rows.retain(|names| names.iter().skip(1).any(|name| *name != names[1]));
        let joined = |column: usize| {
            let parts = rows.iter().map(|names| names[column].as_str()).filter(|part| !part.is_empty());
            parts.collect::<Vec<_>>().join("_")
        };
        Ok(Some((0..self.width).map(joined).collect()))
    }

    /// The record's cells as a name for each column, if they can be that.
    fn names(&self, record: &StringRecord) -> Option<Vec<String>> {
        let mut names = cells(record);
        if names.len() == self.width + 1 && names[0] == "#" {
            // NumPy's savetxt writes the names as a comment.
            names.remove(0);
        } else if names.len() + 1 == self.width && self.width > 2 && self.may_have_row_names && !self.is_comment(record)
        {
            // R's write.table gives the row names no heading.
            names.insert(0, String::new());
        } else if let Some(name) = names.first()?.strip_prefix("# ") {
            names[0] = name.to_owned();
        }
        (names.len() == self.width).then_some(names)
    }

    /// Whether each column of numbers has a name of its own. The first may be an index, which needs none.
    fn are_distinct(&self, names: &[String]) -> bool {
        let mut seen = HashSet::new();
        self.numeric.iter().all(|&column| (column == 0 || !names[column].is_empty()) && seen.insert(&names[column]))
    }

    /// Whether it has more words than numbers where the body has numbers.
    fn has_words_for_numbers(&self, record: &StringRecord) -> bool {
        self.count(record, is_word) > self.count(record, is_numberlike)
    }

    /// Whether it has that, or words and no numbers at all.
    fn is_wordy(&self, record: &StringRecord) -> bool {
        self.has_words_for_numbers(record)
            || self.count(record, is_numberlike) == 0 && record.iter().any(|text| is_word(text.trim()))
    }

    fn count(&self, record: &StringRecord, test: fn(&str) -> bool) -> usize {
        self.numeric.iter().filter(|&&column| test(cell(record, column))).count()
    }

    fn is_comment(&self, record: &StringRecord) -> bool {
        record.len() != self.width && cell(record, 0).starts_with(['#', '%'])
    }

    /// Whether it fills most of the columns, as names do and a title does not.
    fn is_full(&self, record: &StringRecord) -> bool {
        record.len() == self.width && 2 * record.iter().filter(|text| !text.trim().is_empty()).count() > self.used
    }
}

fn taken_as((line, record): &Row, what: &str) -> String {
    format!("row {line} is taken as {what}: {:.80}", cells(record).join(" ").trim())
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

    /// The names, or the error. The data must all be kept.
    fn names(top: &[&str], header_rows: Option<usize>) -> String {
        let lines = top.iter().chain(&["0.5,2.5,1.5", "3.5,1.5,2.5", "2.5,0.5,4.5", "1.5,3.5,0.5"]);
        let rows: Vec<Row> = (1..).zip(lines.map(|line| line.split(',').collect())).collect();
        let mut source: Source = Box::new(rows.into_iter().map(Ok));
        let given = given_rows(&mut source, &Format { header_rows, ..Format::default() }).unwrap();
        match read(&mut source, given, None) {
            Ok(heading) => {
                assert_eq!(heading.sample.len(), 4);
                heading.names.unwrap_or_default().join(" ")
            }
            Err(error) => error.message,
        }
    }

    #[test]
    fn names_are_found_between_a_title_and_units_and_in_the_forms_of_numpy_and_pandas() {
        assert_eq!(names(&[], None), "");
        assert_eq!(names(&["Trial 4", "a,b,c", "m/s,1,%"], None), "a b c");
        assert_eq!(names(&["# a,b,c"], None), "a b c");
        assert_eq!(names(&["0,1,2"], None), "0 1 2");
    }

    #[test]
    fn a_header_of_several_rows_must_be_given_and_the_message_says_how() {
        assert!(names(&["Trial 4", "a,b,c", "m,m,s", "Avg,Avg,Max"], None).ends_with("--skip-rows 1 --header-rows 3"));
        assert!(names(&["Rate,1000", "a,b,c"], None).ends_with("--skip-rows 1"));
        assert_eq!(names(&["Trial 4", "a,b,c", ",,", "Avg,Avg,Max"], Some(4)), "a b c");
        assert_eq!(names(&["net,net,net", "nose,,tail", "x,y,x"], Some(3)), "nose_x nose_y tail_x");
    }
}
