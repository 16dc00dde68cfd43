//! A file of codes through a model's decoder, a chunk at a time.

use std::collections::BTreeMap;
use std::path::Path;

use autoassoc_api::{Error, Matrix, Result};
use autoassoc_data::read::{Features, Reader, Sheet};
use autoassoc_tables::{Chunk, Overwrite};

use super::columns;
use super::stream::{Counts, write_chunks};
use crate::fitted::Fitted;

impl Fitted {
    /// Writes the row that each row of codes in `reader` stands for to `output`, as CSV or Parquet.
    ///
    /// The codes are the columns `code_1`, `code_2`, … that `apply` writes, or all the columns of a
    /// file that has no names. A bundle needs the column `member` too. A row with a missing code stays empty.
    pub fn decode_file(&self, reader: Reader, output: &Path, overwrite: &Overwrite) -> Result<Counts> {
        let codes = reader.path.clone();
        overwrite
            .reading([&codes])
            .check_table_output(output, "an earlier output of `decode`", || is_output(output))?;
        self.decode_chunks(reader, output).map_err(|error| error.within_input(&codes))
    }

    fn decode_chunks(&self, mut reader: Reader, output: &Path) -> Result<Counts> {
        let codes = Features::find(
            &reader,
            &(0..self.bottleneck()).map(columns::code).collect::<Vec<_>>(),
            &Default::default(),
            "codes",
        )?;
        let (count, extra) = (self.bottleneck(), columns::code(self.bottleneck()));
        if reader.named(&extra).is_some() {
            return Err(Error::input(format!(
                "it has `{extra}`, and the model's codes end at {count}; are they another model's?"
            )));
        }
        let member = reader.named(columns::MEMBER).filter(|_| self.members.len() > 1);
        if member.is_none() && self.members.len() > 1 {
            return Err(Error::input(format!(
                "the model is a bundle, so the codes need a column `{}`",
                columns::MEMBER
            )));
        }
        reader.keep_spelling(member);
        let rows = columns::chunk_rows(reader.names().len() + self.output_names().len());
        let mut counts = Counts::default();
        write_chunks(reader, rows, output, |sheet| self.decode_chunk(sheet, &codes, member, &mut counts))?;
        Ok(counts)
    }

    fn decode_chunk(
        &self,
        sheet: &mut Sheet,
        codes: &Features,
        member: Option<usize>,
        counts: &mut Counts,
    ) -> Result<Chunk> {
        codes.clean(sheet)?;
        let codes: Vec<_> = codes.positions().into_iter().map(|index| &sheet.columns[index]).collect();
        let height = sheet.lines.len();
        let mut by_member: BTreeMap<Option<String>, Vec<usize>> = BTreeMap::new();
        for row in (0..height).filter(|&row| !codes.iter().any(|column| column.is_missing(row))) {
            by_member.entry(member.and_then(|column| sheet.columns[column].text(row))).or_default().push(row);
        }

        let mut outputs = vec![vec![f64::NAN; height]; self.output_names().len()];
        counts.unscored += height;
        for (name, rows) in by_member {
            let named = member.map_or(Ok(&self.members[0]), |_| self.named(&name.unwrap_or_default()));
            let network = named.map_err(|error| error.within(sheet.place(rows[0])))?;
            let values = Matrix::from_fn(rows.len(), codes.len(), |row, unit| codes[unit].numbers[rows[row]]);
            let decoded = self.decode_with(network, values.as_ref())?;
            if let Some(overflowing) = decoded.row_iter().position(|row| !row.is_all_finite()) {
                let error = Error::input("these codes are so large that their row overflows");
                return Err(error.within(sheet.place(rows[overflowing])));
            }
            for (cells, values) in outputs.iter_mut().zip(decoded.col_iter()) {
                rows.iter().zip(values.iter()).for_each(|(&row, &value)| cells[row] = value);
            }
            counts.unscored -= rows.len();
        }
        let numbers = columns::row_numbers(counts.rows, height);
        counts.rows += height;
        let names = self.with_masked_cells(self.output_names());
        Ok([numbers].into_iter().chain(columns::reconstructions(&names, outputs)).collect())
    }
}

/// Whether the table at `path` has the columns that `decode` writes, and no others.
fn is_output(path: &Path) -> bool {
    match &autoassoc_tables::column_names(path).unwrap_or_default()[..] {
        [first, rest @ ..] if !rest.is_empty() => {
            first == columns::ROW && rest.iter().all(|name| name.starts_with(&columns::reconstructed("")))
        }
        _ => false,
    }
}
