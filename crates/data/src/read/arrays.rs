//! Arrays without column names.

use std::io::Read;

use autoassoc_api::{Error, Result};
use npyz::num_complex::Complex;
use npyz::{NpyFile, Order};

use super::column::Column;
use super::limits::admit;
use super::reader::Reader;

/// An array whose first axis is rows, with its other axes flattened to columns.
pub struct Array {
    pub columns: Vec<Column>,
    image_width: Option<usize>,
}

impl Array {
    pub fn vector(column: Column) -> Self {
        Self { columns: vec![column], image_width: None }
    }

    /// `values` come row by row, or, if `by_columns`, with the first axis running fastest.
    ///
    /// To `transpose` it is to make its last axis the rows.
    pub fn read(
        shape: &[usize],
        by_columns: bool,
        transpose: bool,
        mut values: impl Iterator<Item = std::io::Result<f64>>,
    ) -> Result<Self> {
        let reversed: Vec<usize> = shape.iter().rev().copied().collect();
        let (shape, by_columns) =
            if transpose && shape.len() > 1 { (&reversed[..], !by_columns) } else { (shape, by_columns) };
        let (rows, width) = (
            shape.first().copied().unwrap_or(1),
            shape.iter().skip(1).fold(1_usize, |width, &axis| width.saturating_mul(axis)),
        );
        admit(rows, width)?;

        let mut columns = vec![vec![]; width];
        let mut next =
            || values.next().and_then(std::io::Result::ok).ok_or_else(|| Error::input("it ends before its data does"));
        if by_columns {
            for index in 0..width {
                columns[row_major(index, &shape[1..])] = (0..rows).map(|_| next()).collect::<Result<_>>()?;
            }
        } else {
            // A strip of rows at a time, since one value for each column in turn would miss the cache every time.
            const STRIP: usize = 32;
            let mut strip = vec![0.0; STRIP * width];
            for first in (0..rows).step_by(STRIP) {
                let strip = &mut strip[..STRIP.min(rows - first) * width];
                for value in &mut *strip {
                    *value = next()?;
                }
                for (index, column) in columns.iter_mut().enumerate() {
                    column.reserve_exact(rows - first);
                    column.extend(strip[index..].iter().step_by(width));
                }
            }
        }
        let columns = columns.into_iter().zip(1..).map(|(numbers, number)| Column::new(format!("x{number}"), numbers));
        Ok(Self { columns: columns.collect(), image_width: (shape.len() == 3).then(|| shape[2]) })
    }

    /// As [`read`](Self::read), with two columns for each of the array's: its real part, and then its imaginary part.
    fn of_complex(
        shape: &[usize],
        by_columns: bool,
        transpose: bool,
        values: impl Iterator<Item = std::io::Result<[f64; 2]>>,
    ) -> Result<Self> {
        let mut imaginary = vec![];
        let real = values.map(|value| value.inspect(|[_, part]| imaginary.push(*part)).map(|[part, _]| part));
        let real = Self::read(shape, by_columns, transpose, real)?;
        let imaginary = Self::read(shape, by_columns, transpose, imaginary.into_iter().map(Ok))?;
        let mut columns: Vec<Column> =
            real.columns.into_iter().zip(imaginary.columns).flat_map(<[Column; 2]>::from).collect();
        for (column, number) in columns.iter_mut().zip(1..) {
            column.name = format!("x{number}");
        }
        Ok(Self { columns, image_width: None })
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.numbers.len())
    }

    pub fn into_reader(self) -> Result<Reader> {
        let mut reader = Reader::from_columns(self.columns, false)?;
        reader.image_width = self.image_width;
        Ok(reader)
    }
}

/// Where the entry at `index`, with the first axis running fastest, is with the last running fastest.
fn row_major(mut index: usize, shape: &[usize]) -> usize {
    shape.iter().fold(0, |place, &axis| {
        let along = index % axis;
        index /= axis;
        place * axis + along
    })
}

/// `None` if the array is of neither numbers nor labels.
pub fn npy(mut file: NpyFile<impl Read>, transpose: bool) -> Result<Option<Array>> {
    let shape: Vec<usize> = file.shape().iter().map(|&axis| axis as usize).collect();
    let by_columns = file.order() == Order::Fortran && !shape.is_empty();
    // Dates and durations would be read as counts of an unknown unit.
    if ["M8", "m8"].iter().any(|kind| file.dtype().descr().contains(kind)) {
        return Ok(None);
    }
    macro_rules! try_types {
        ($($type:ty => $convert:expr),*) => {$(
            file = match file.try_data::<$type>() {
                Ok(values) => {
                    let numbers = values.map(|value| value.map($convert));
                    return Array::read(&shape, by_columns, transpose, numbers).map(Some);
                }
                Err(file) => file,
            };
        )*};
    }
    try_types!(f64 => f64::from, f32 => f64::from, npyz::half::f16 => f64::from);
    try_types!(i64 => |v| v as f64, i32 => f64::from, i16 => f64::from, i8 => f64::from);
    try_types!(u64 => |v| v as f64, u32 => f64::from, u16 => f64::from, u8 => f64::from, bool => f64::from);
    macro_rules! try_complex {
        ($($type:ty),*) => {$(
            file = match file.try_data::<Complex<$type>>() {
                Ok(values) => {
                    let pairs = values.map(|value| value.map(|value| [value.re, value.im].map(f64::from)));
                    return Array::of_complex(&shape, by_columns, transpose, pairs).map(Some);
                }
                Err(file) => file,
            };
        )*};
    }
    try_complex!(f64, f32);
    match file.try_data::<String>() {
        Ok(texts) if shape.len() == 1 => {
            admit(shape[0], 1)?;
            let texts: Vec<String> = texts.collect::<std::io::Result<_>>().map_err(Error::input)?;
            Ok(Some(Array::vector(Column::of_texts("x1", texts.iter().map(|text| Some(text.trim()))))))
        }
        _ => Ok(None),
    }
}

/// Two zero bytes, a type, the number of axes, each axis's length, and the values, all big-endian.
pub fn idx(mut input: impl Read, transpose: bool) -> Result<Array> {
    #[inline(always)]
    fn next<const BYTES: usize>(input: &mut impl Read) -> std::io::Result<[u8; BYTES]> {
        let mut bytes = [0; BYTES];
        input.read_exact(&mut bytes).map(|()| bytes)
    }
    let [_, _, kind, axes] = next(&mut input).map_err(Error::input)?;
    let lengths = (0..axes).map(|_| next(&mut input).map(|bytes| u32::from_be_bytes(bytes) as usize));
    let shape = lengths.collect::<std::io::Result<Vec<_>>>().map_err(|_| Error::input("it ends within its header"))?;
    let mut input = std::io::BufReader::with_capacity(1 << 16, input);
    macro_rules! array_of {
        ($type:ty) => {
            Array::read(
                &shape,
                false,
                transpose,
                std::iter::repeat_with(|| next(&mut input).map(<$type>::from_be_bytes).map(f64::from)),
            )
        };
    }
    match kind {
        0x08 => array_of!(u8),
        0x09 => array_of!(i8),
        0x0b => array_of!(i16),
        0x0c => array_of!(i32),
        0x0d => array_of!(f32),
        _ => array_of!(f64),
    }
}
