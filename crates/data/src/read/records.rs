//! The rows of a delimited file, parsed as they are needed.

use std::collections::VecDeque;
use std::sync::mpsc::{Receiver, channel};

use autoassoc_api::{Error, Result};
use csv::StringRecord;
use rayon::prelude::*;

use super::column::Column;
use super::dialect::{Decimal, usual_width};
use super::format::Format;
use super::heading::{self, Heading, SAMPLE_ROWS};
use super::limits::admit;
use super::sheet::Sheet;
use super::text::{Row, Source};

/// This many cells are turned into numbers while the next are split.
const BATCH_CELLS: usize = 25_000;

pub struct Records {
    source: Source,
    decimal: Decimal,
    /// The numbers of the rows of empty cells that the source has skipped.
    skipped: Receiver<usize>,
    /// Those of them that lie below the first row of data, and that no sheet has counted yet.
    uncounted: VecDeque<usize>,
}

impl Records {
    /// Reads the heading, and returns it without its sample.
    pub fn new(mut source: Source, format: &Format) -> Result<(Self, Heading)> {
        if format.transpose {
            source = transposed(source)?;
        }
        let given = heading::given_rows(&mut source, format)?;
        let (sender, skipped) = channel();
        let mut source: Source = Box::new(source.filter(move |row| match row {
            Ok((line, record)) if heading::is_blank(record) => {
                sender.send(*line).ok();
                false
            }
            _ => true,
        }));
        let mut heading = heading::read(&mut source, given, format.header)?;
        let sample = std::mem::take(&mut heading.sample);
        let records: Vec<&StringRecord> = sample.iter().map(|(_, record)| record).collect();
        let decimal = Decimal::of(format.decimal.as_deref(), &records)?;
        heading.notes.extend((decimal != Decimal::Point).then(|| "commas mark decimals".to_owned()));
        let first_line = sample.first().map_or(0, |(line, _)| *line);
        let uncounted = skipped.try_iter().filter(|&line| line > first_line).collect();
        let source = Box::new(sample.into_iter().map(Ok).chain(source));
        Ok((Self { source, decimal, skipped, uncounted }, heading))
    }

    pub fn read(&mut self, names: &[String], keeps_spelling: &[bool], most: usize) -> Result<Sheet> {
        let columns = names.iter().map(|name| Column::named(name, vec![]));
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
        if heading::is_blank(&row.1) {
            continue;
        }
        cells += row.1.len();
        admit(cells / (rows.len() + 1), rows.len() + 1)?;
        rows.push(row);
    }
    let width = usual_width(rows.iter().take(SAMPLE_ROWS).map(|(_, record)| record));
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
