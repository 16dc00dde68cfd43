//! Rows of text cells, from a delimited file or a workbook, parsed as they are needed.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, channel};

use autoassoc_api::{Error, Result};
use csv::StringRecord;
use rayon::prelude::*;

use super::column::{Column, Kind};
use super::dialect::{Decimal, usual_width};
use super::format::Format;
use super::heading;
use super::limits::admit;
use super::sheet::Sheet;

/// A record, with its row's number in the file.
type Row = (usize, StringRecord);
pub type Source = Box<dyn Iterator<Item = Result<Row>> + Send>;

/// The layout is told from this many records, or from fewer that hold this many cells.
const SAMPLE: (usize, usize) = (200, 200_000);
/// This many cells are turned into numbers while the next are split.
const BATCH_CELLS: usize = 25_000;

pub struct Records {
    source: Source,
    decimal: Decimal,
    kinds: Vec<Kind>,
    /// The numbers of the rows of empty cells that the source has skipped.
    skipped: Receiver<usize>,
    /// Those of them that lie below the first row of data, and that no sheet has counted yet.
    uncounted: VecDeque<usize>,
}

impl Records {
    /// Reads the heading, and returns the columns' names if it has them. `kinds` are those that the file declares.
    pub fn new(
        source: Source,
        format: &Format,
        mut kinds: Vec<Kind>,
        notes: &mut Vec<String>,
    ) -> Result<(Self, Option<Vec<String>>)> {
        // A spreadsheet that is saved twice pads its blank rows with both delimiters.
        let is_padding = |c: char| c.is_whitespace() || c == '\u{1a}' || c == ',';
        let (sender, skipped) = channel();
        let mut source: Source = Box::new(source.filter(move |row| match row {
            Ok((line, record)) if record.as_slice().chars().all(is_padding) => {
                sender.send(*line).ok();
                false
            }
            _ => true,
        }));
        if format.transpose {
            source = transposed(source)?;
        }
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
        let width = if kinds.is_empty() { usual_width(records.iter().copied()) } else { kinds.len() };
        admit(0, width)?;
        let heading = heading::find(&records, width, format.header)?;
        let first_row = heading.titles + usize::from(heading.names.is_some());
        let decimal = Decimal::of(format.decimal.as_deref(), &records[first_row..])?;

        let titles =
            sample[..heading.titles].iter().map(|(line, title)| (line, title.iter().collect::<Vec<_>>().join(" ")));
        notes.extend(titles.map(|(line, title)| format!("row {line} is taken as a title: {:.80}", title.trim())));
        notes.extend(heading.names.is_none().then(|| "no header, so the columns are x1, x2, …".to_owned()));
        notes.extend((decimal != Decimal::Point).then(|| "commas mark decimals".to_owned()));
        let first_line = sample.get(first_row).map_or(0, |(line, _)| *line);
        let uncounted = skipped.try_iter().filter(|&line| line > first_line && !format.transpose).collect();
        let source = Box::new(sample.into_iter().skip(first_row).map(Ok).chain(source));
        kinds.resize(width, Kind::Plain);
        Ok((Self { source, decimal, kinds, skipped, uncounted }, heading.names))
    }

    pub fn width(&self) -> usize {
        self.kinds.len()
    }

    pub fn read(&mut self, names: &[String], keeps_spelling: &[bool], most: usize) -> Result<Sheet> {
        let columns =
            names.iter().zip(&self.kinds).map(|(name, kind)| Column::named(name, vec![]).of_kind(kind.clone()));
        let mut sheet = Sheet { columns: columns.collect(), ..Sheet::default() };
        let (mut source, decimal) = (self.source.by_ref().take(most), self.decimal);
        let mut next_batch = || source.by_ref().take(BATCH_CELLS.div_ceil(names.len())).collect::<Result<Vec<Row>>>();
        let mut batch = next_batch()?;
        while !batch.is_empty() {
            admit(sheet.lines.len() + batch.len(), names.len())?;
            let (next, added) = rayon::join(&mut next_batch, || add(&mut sheet, &batch, decimal, keeps_spelling));
            batch = added.and(next)?;
        }
        self.uncounted.extend(self.skipped.try_iter());
        let last_line = sheet.lines.last().copied().unwrap_or(0);
        sheet.empty_rows = self.uncounted.partition_point(|&line| line < last_line);
        self.uncounted.drain(..sheet.empty_rows);
        Ok(sheet)
    }
}

fn add(sheet: &mut Sheet, rows: &[Row], decimal: Decimal, keeps_spelling: &[bool]) -> Result<()> {
    /// The columns that one thread takes at once.
    const SHARE: usize = 16;
    let width = sheet.columns.len();
    let is_ragged = |record: &StringRecord| {
        record.len() < width || (width..record.len()).any(|extra| !record[extra].trim().is_empty())
    };
    if let Some((line, record)) = rows.iter().find(|(_, record)| is_ragged(record)) {
        return Err(Error::input(format!("row {line} has {} values, and the other rows have {width}", record.len())));
    }
    sheet.lines.extend(rows.iter().map(|(line, _)| line));
    sheet.columns.par_chunks_mut(SHARE).enumerate().for_each(|(share, columns)| {
        for (_, record) in rows {
            for (column, index) in columns.iter_mut().zip(share * SHARE..) {
                column.push(&record[index], decimal, keeps_spelling[index]);
            }
        }
    });
    Ok(())
}

/// A record for each column, numbered as the columns are.
fn transposed(source: Source) -> Result<Source> {
    let (mut rows, mut cells) = (vec![], 0);
    for row in source {
        let row = row?;
        cells += row.1.len();
        admit(cells / (rows.len() + 1), rows.len() + 1)?;
        rows.push(row);
    }
    let width = usual_width(rows.iter().take(SAMPLE.0).map(|(_, record)| record));
    // Titles go, and so does R's heading, which is one short and would only name the patterns.
    let is_title = |record: &StringRecord| {
        record.len() != width && !record.iter().any(|cell| super::number::is_number(cell.trim()))
    };
    rows.drain(..rows.iter().take_while(|(_, record)| is_title(record)).count());
    if let Some((line, record)) = rows.iter().find(|(_, record)| record.len() != width) {
        return Err(Error::input(format!("row {line} has {} values, and the other rows have {width}", record.len())));
    }
    Ok(Box::new(
        (0..width).map(move |column| Ok((column + 1, rows.iter().map(|(_, record)| &record[column]).collect()))),
    ))
}
