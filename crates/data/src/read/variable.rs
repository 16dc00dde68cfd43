//! An array whose shape is known, and whose values are read only if it is used.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use autoassoc_api::{Error, Result};
use rayon::prelude::*;

use super::column::{Column, Kind};
use super::limits::admit;

/// An array's values as they are stored, a stretch at a time. A complex value is two numbers.
pub type Slabs = Box<dyn Iterator<Item = Result<Column>> + Send>;

/// The values in a slab, which should stay in the cache.
const SLAB_VALUES: usize = 1 << 18;
/// The rows in a slab of wide ones. With fewer, spreading them over their columns would miss the cache every time.
const SLAB_ROWS: usize = 16;

/// An array of a file, or one that a program hands over.
#[derive(Clone)]
pub struct Variable {
    /// Its name; empty for a file's only array.
    pub name: String,
    /// The names of its axes; none if they have no names.
    pub axes: Vec<String>,
    /// Those of its attributes that are text, such as `units`.
    pub attributes: BTreeMap<String, String>,
    pub(super) shape: Vec<usize>,
    pub(super) holds: Holds,
    /// Whether its first axis runs fastest in storage.
    pub(super) is_column_major: bool,
    open: Arc<dyn Fn() -> Result<Slabs> + Send + Sync>,
}

/// What an array's values are.
#[derive(Clone, Copy, PartialEq)]
pub enum Holds {
    Real,
    Complex,
    Text,
    /// Something that is not read, as in "it is …", with any way to convert it.
    Other(&'static str),
}

impl Variable {
    pub(super) fn new(
        name: impl Into<String>,
        shape: Vec<usize>,
        holds: Holds,
        open: impl Fn() -> Result<Slabs> + Send + Sync + 'static,
    ) -> Self {
        let (axes, attributes, open) = (vec![], BTreeMap::new(), Arc::new(open));
        Self { name: name.into(), axes, attributes, shape, holds, is_column_major: false, open }
    }

    /// One whose values all come at once.
    pub(super) fn whole(
        name: impl Into<String>,
        shape: Vec<usize>,
        holds: Holds,
        read: impl Fn() -> Result<Column> + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, shape, holds, move || Ok(Box::new(std::iter::once(read()))))
    }

    pub(super) fn unread(name: impl Into<String>, shape: Vec<usize>, what: &'static str) -> Self {
        Self::new(name, shape, Holds::Other(what), move || Err(Error::input(format!("it is {what}"))))
    }

    /// The same with each slab changed.
    pub(super) fn map(self, change: impl Fn(Column) -> Column + Clone + Send + Sync + 'static) -> Self {
        let open = self.open.clone();
        let changed = move || -> Result<Slabs> {
            let change = change.clone();
            Ok(Box::new(open()?.map(move |slab| slab.map(&change))))
        };
        Self { open: Arc::new(changed), ..self }
    }

    /// The same with its axes in reverse order.
    pub(super) fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.axes.reverse();
        Self { is_column_major: !self.is_column_major, ..self }
    }

    /// Its name without the groups that it is in.
    pub(super) fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name).map(String::as_str)
    }

    pub(super) fn size(&self) -> usize {
        size(&self.shape)
    }

    /// How many numbers each value is.
    pub(super) fn parts(&self) -> usize {
        if self.holds == Holds::Complex { 2 } else { 1 }
    }

    /// Such as "`sst` (54 × 18 × 432)".
    pub(super) fn describe(&self) -> String {
        match self.holds {
            Holds::Other(what) => format!("`{}` ({})", self.name, what.split(';').next().unwrap_or(what)),
            Holds::Text => format!("`{}` ({}, of text)", self.name, written(&self.shape)),
            _ => format!("`{}` ({})", self.name, written(&self.shape)),
        }
    }

    /// Its error says which variable is at fault.
    pub(super) fn blame(&self, error: Error) -> Error {
        if self.name.is_empty() { error } else { error.within(format!("`{}`", self.name)) }
    }

    /// All of its values, which are not complex, with the last axis running fastest.
    pub(super) fn flat(&self) -> Result<Column> {
        admit(self.size(), 1)?;
        let mut flat = Column::default();
        for slab in (self.open)()? {
            flat.append(slab?);
        }
        if flat.numbers.len() != self.size() {
            return Err(cut_short());
        }
        if !self.is_column_major || self.shape.len() < 2 {
            return Ok(flat);
        }
        let reversed: Vec<usize> = self.shape.iter().rev().copied().collect();
        Ok(flat.take(&(0..self.size()).map(|index| row_major(index, &reversed)).collect::<Vec<_>>()))
    }

    /// Writes its numbers to a slice for each column, with that many leading axes as rows. Returns the bare columns.
    pub(super) fn read_into(&self, row_axes: usize, columns: &mut [&mut [f64]]) -> Result<Vec<Column>> {
        let placement = Placement::new(self, row_axes);
        let total = self.size() * self.parts();
        let (mut slabs, mut pending, mut placed) = ((self.open)()?, vec![], 0);
        let (mut words, mut kind) = (vec![vec![]; columns.len()], Kind::Plain);
        let mut next = slabs.next();
        while let Some(mut slab) = next.transpose()? {
            let start = placed + pending.len();
            if start + slab.numbers.len() > total {
                return Err(Error::input("it has more values than its shape"));
            }
            for (index, word) in slab.words() {
                let (row, column) = placement.of(start + index);
                words[column].push((row, word.into()));
                kind.clone_from(&slab.kind);
            }
            if pending.is_empty() {
                pending = std::mem::take(slab.numbers.to_mut());
            } else {
                pending.extend_from_slice(&slab.numbers);
            }
            let whole = pending.len() - pending.len() % placement.line;
            (next, ()) = rayon::join(|| slabs.next(), || placement.spread(&pending[..whole], placed, columns));
            pending = pending.split_off(whole);
            placed += whole;
        }
        if placed != total {
            return Err(cut_short());
        }
        Ok(words.into_iter().map(|words| Column::of_words(words, &kind)).collect())
    }
}

/// Where each stored number goes in a matrix.
struct Placement<'a> {
    row_shape: &'a [usize],
    cell_shape: &'a [usize],
    parts: usize,
    is_column_major: bool,
    /// How many numbers in a row are of one row, or in column-major order of one cell.
    line: usize,
}

impl<'a> Placement<'a> {
    fn new(variable: &'a Variable, row_axes: usize) -> Self {
        let (row_shape, cell_shape) = variable.shape.split_at(row_axes.min(variable.shape.len()));
        let (parts, is_column_major) = (variable.parts(), variable.is_column_major);
        let line = parts * size(if is_column_major { row_shape } else { cell_shape });
        Self { row_shape, cell_shape, parts, is_column_major, line: line.max(1) }
    }

    /// The row and the column of the number at that `index`.
    fn of(&self, index: usize) -> (usize, usize) {
        let (line, within) = (index / self.line, index % self.line);
        if !self.is_column_major {
            return (line, within);
        }
        let cell = row_major(line, self.cell_shape);
        (row_major(within / self.parts, self.row_shape), cell * self.parts + within % self.parts)
    }

    /// Places whole lines, whose first number is at the index `start`.
    fn spread(&self, numbers: &[f64], start: usize, columns: &mut [&mut [f64]]) {
        if !self.is_column_major {
            return spread_rows(numbers, start / self.line, columns);
        }
        for (line, first) in numbers.chunks(self.line).zip((start..).step_by(self.line)) {
            if self.parts == 1 && self.row_shape.len() == 1 {
                columns[self.of(first).1].copy_from_slice(line);
                continue;
            }
            for (&number, index) in line.iter().zip(first..) {
                let (row, column) = self.of(index);
                columns[column][row] = number;
            }
        }
    }
}

/// Transposes whole rows into their columns, from the row `first` on, in tiles that stay in the cache.
fn spread_rows(numbers: &[f64], first: usize, columns: &mut [&mut [f64]]) {
    const SHARES: usize = 8;
    let width = columns.len();
    let share = width.div_ceil(SHARES).max(8);
    columns.par_chunks_mut(share).enumerate().for_each(|(number, columns)| {
        for (tile, first) in numbers.chunks(SLAB_ROWS * width).zip((first..).step_by(SLAB_ROWS)) {
            // A tile of fixed height is written by whole vectors. A short one repeats its last row, which is not written.
            let height = tile.len() / width;
            let rows: [&[f64]; SLAB_ROWS] = std::array::from_fn(|row| &tile[row.min(height - 1) * width..][..width]);
            for (column, place) in columns.iter_mut().zip(number * share..) {
                let values = rows.map(|row| row[place]);
                match column[first..first + height].first_chunk_mut() {
                    Some(whole) => *whole = values,
                    None => column[first..first + height].copy_from_slice(&values[..height]),
                }
            }
        }
    });
}

/// How many values an array of that shape has. It cannot overflow, so that an absurd shape can be refused.
pub fn size(shape: &[usize]) -> usize {
    shape.iter().fold(1, |size, &length| size.saturating_mul(length))
}

/// Such as `54 × 18 × 432`.
pub fn written(shape: &[usize]) -> String {
    if shape.is_empty() { "1".into() } else { shape.iter().map(usize::to_string).collect::<Vec<_>>().join(" × ") }
}

/// The stretches of its first axis in which an array of that stored `shape` is read. Each is a multiple of `chunk`.
pub fn slab_ranges(shape: &[usize], chunk: usize) -> impl Iterator<Item = Range<usize>> + Send + use<> {
    let (length, rest) = shape.split_first().map_or((1, 1), |(&length, rest)| (length, size(rest)));
    let step = (SLAB_VALUES / rest.max(1)).next_multiple_of(SLAB_ROWS).max(SLAB_ROWS).next_multiple_of(chunk.max(1));
    (0..length).step_by(step).map(move |start| start..length.min(start + step))
}

/// The slabs of an array of that stored `shape`, for a format that `read`s so many values at a time from a stream.
pub fn in_turn(shape: &[usize], mut read: impl FnMut(usize) -> std::io::Result<Column> + Send + 'static) -> Slabs {
    let rest = size(shape.get(1..).unwrap_or_default());
    Box::new(slab_ranges(shape, 1).map(move |range| read(range.len() * rest).map_err(|_| cut_short())))
}

pub fn cut_short() -> Error {
    Error::input("it is damaged: it ends before its data does")
}

/// Where the entry at `index`, with the first axis running fastest, is with the last running fastest.
fn row_major(mut index: usize, shape: &[usize]) -> usize {
    shape.iter().fold(0, |place, &length| {
        let along = index % length;
        index /= length;
        place * length + along
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Its value at (i, j, k) is 100i + 10j + k, and it comes in slabs that end within a line.
    fn cube(is_column_major: bool) -> Variable {
        let value = move |index: usize| {
            let [i, j, k] = match is_column_major {
                true => [index % 2, index / 2 % 3, index / 6],
                false => [index / 12, index / 4 % 3, index % 4],
            };
            (100 * i + 10 * j + k) as f64
        };
        let slab = move |range: Range<usize>| Ok(Column::new("", range.map(value).collect()));
        let open = move || -> Result<Slabs> { Ok(Box::new([0..5, 5..19, 19..24].into_iter().map(slab))) };
        Variable { is_column_major, ..Variable::new("", vec![2, 3, 4], Holds::Real, open) }
    }

    #[test]
    fn either_order_of_storage_gives_the_same_rows() {
        for variable in [cube(false), cube(true)] {
            let mut columns = [[0.0; 6]; 4];
            variable.read_into(2, &mut columns.each_mut().map(|column| &mut column[..])).unwrap();
            assert_eq!(columns[3], [3.0, 13.0, 23.0, 103.0, 113.0, 123.0]);
            assert_eq!(variable.flat().unwrap().numbers[..6], [0.0, 1.0, 2.0, 3.0, 10.0, 11.0]);
            assert_eq!(variable.transposed().flat().unwrap().numbers[..3], [0.0, 100.0, 10.0]);
        }
    }
}
