//! Rows of text cells, from a delimited file or a workbook, parsed as they are needed.

use autoassoc_api::{Error, Result};
use csv::StringRecord;

use super::dialect::{has_decimal_comma, usual_width};
use super::{Column, Format, Sheet, admit, heading};

/// Records, each with its row's number in the file.
pub type Source = Box<dyn Iterator<Item = Result<(usize, StringRecord)>>>;

/// The layout is told from this many records, or from fewer that hold this many cells.
const SAMPLE: (usize, usize) = (200, 200_000);

pub struct Records {
    source: Source,
    decimal_comma: bool,
    pub keeps_spelling: Vec<bool>,
}

impl Records {
    /// Reads the heading, and returns the columns' names if it has them.
    pub fn new(source: Source, format: &Format, notes: &mut Vec<String>) -> Result<(Self, Option<Vec<String>>)> {
        let is_blank = |record: &StringRecord| {
            record.iter().all(|cell| cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{1a}').is_empty())
        };
        let mut source = source.filter(move |record| !record.as_ref().is_ok_and(|(_, record)| is_blank(record)));
        let (mut sample, mut cells) = (vec![], 0);
        while let Some(record) =
            (sample.len() < SAMPLE.0 && (cells < SAMPLE.1 || sample.len() < 10)).then(|| source.next()).flatten()
        {
            let record = record?;
            cells += record.1.len();
            sample.push(record);
        }
        if sample.is_empty() {
            return Err(Error::input("it is empty"));
        }
        let records: Vec<&StringRecord> = sample.iter().map(|(_, record)| record).collect();
        let width = usual_width(records.iter().copied());
        admit(0, width)?;
        let heading = heading::find(&records, width, format.header)?;
        let first_row = heading.titles + usize::from(heading.names.is_some());
        let cells = records[first_row..].iter().flat_map(|record| record.iter().map(str::trim));
        let decimal_comma = has_decimal_comma(format.decimal.as_deref(), cells)?;

        let titles =
            sample[..heading.titles].iter().map(|(line, title)| (line, title.iter().collect::<Vec<_>>().join(" ")));
        notes.extend(titles.map(|(line, title)| format!("row {line} is taken as a title: {:.80}", title.trim())));
        notes.extend(heading.names.is_none().then(|| "no header, so the columns are x1, x2, …".to_owned()));
        notes.extend(decimal_comma.then(|| "commas mark decimals".to_owned()));
        let source = Box::new(sample.into_iter().skip(first_row).map(Ok).chain(source));
        Ok((Self { source, decimal_comma, keeps_spelling: vec![false; width] }, heading.names))
    }

    pub fn read(&mut self, names: &[String], most: usize) -> Result<Sheet> {
        let mut sheet = Sheet { columns: names.iter().map(|name| Column::new(name, vec![])).collect(), lines: vec![] };
        for record in self.source.by_ref().take(most) {
            let (line, record) = record?;
            if record.len() < names.len() || record.iter().skip(names.len()).any(|cell| !cell.trim().is_empty()) {
                let (found, expected) = (record.len(), names.len());
                return Err(Error::input(format!("row {line} has {found} values, and the other rows have {expected}")));
            }
            admit(sheet.lines.len() + 1, names.len())?;
            sheet.lines.push(line);
            for ((column, cell), &keep_spelling) in sheet.columns.iter_mut().zip(&record).zip(&self.keeps_spelling) {
                column.push(cell.trim(), self.decimal_comma, keep_spelling);
            }
        }
        Ok(sheet)
    }
}
