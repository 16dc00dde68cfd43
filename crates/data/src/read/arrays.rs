//! Arrays without column names: NumPy's, MATLAB's and IDX.

use std::io::Read;
use std::path::Path;

use autoassoc_api::{Error, Result, unknown};
use matfile::NumericData;
use npyz::{NpyFile, Order};

use super::{Column, Format, Reader, admit};

/// An array whose first axis is rows, with its other axes flattened to columns.
struct Array {
    columns: Vec<Column>,
    image_width: Option<usize>,
}

impl Array {
    /// `values` come row by row, or, if `by_columns`, with the first axis running fastest.
    fn read(shape: &[usize], by_columns: bool, mut values: impl Iterator<Item = std::io::Result<f64>>) -> Result<Self> {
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

    fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.numbers.len())
    }

    fn into_reader(self, notes: Vec<String>) -> Result<Reader> {
        let mut reader = Reader::from_columns(self.columns, false, notes)?;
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

pub fn npy(input: impl Read) -> Result<Reader> {
    npy_array(input)?.into_reader(vec![])
}

fn npy_array(input: impl Read) -> Result<Array> {
    let mut file = NpyFile::new(input).map_err(Error::input)?;
    let shape: Vec<usize> = file.shape().iter().map(|&axis| axis as usize).collect();
    let by_columns = file.order() == Order::Fortran && !shape.is_empty();
    macro_rules! try_types {
        ($($type:ty => $convert:expr),*) => {$(
            file = match file.try_data::<$type>() {
                Ok(values) => return Array::read(&shape, by_columns, values.map(|value| value.map($convert))),
                Err(file) => file,
            };
        )*};
    }
    try_types!(f64 => f64::from, f32 => f64::from);
    try_types!(i64 => |v| v as f64, i32 => f64::from, i16 => f64::from, i8 => f64::from);
    try_types!(u64 => |v| v as f64, u32 => f64::from, u16 => f64::from, u8 => f64::from, bool => f64::from);
    match file.try_data::<String>() {
        Ok(texts) if shape.len() == 1 => {
            admit(shape[0], 1)?;
            let mut column = Column::new("x1", vec![]);
            for text in texts {
                column.push(text.map_err(Error::input)?.trim(), false, true);
            }
            Ok(Array { columns: vec![column], image_width: None })
        }
        _ => Err(Error::input("its array is not of plain numbers; save it with .astype(float)")),
    }
}

pub fn npz(path: &Path, format: &Format) -> Result<Reader> {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(path).map_err(Error::input)?).map_err(Error::input)?;
    let (mut arrays, mut notes) = (vec![], vec![]);
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(Error::input)?;
        let name = entry.name().map_err(Error::input)?.trim_end_matches(".npy").to_owned();
        match npy_array(std::io::BufReader::new(entry)) {
            Ok(array) => arrays.push((name, array)),
            Err(error) if error.message.contains("plain numbers") => {
                notes.push(format!("`{name}` is left out: {error}"))
            }
            Err(error) => return Err(error.within(format!("`{name}`"))),
        }
    }
    choose(arrays, format, notes)
}

pub fn mat(input: impl Read, format: &Format) -> Result<Reader> {
    let file = matfile::MatFile::parse(input).map_err(|_| Error::input("it is not a whole MATLAB 5 file"))?;
    let mut arrays = vec![];
    for array in file.arrays() {
        // MATLAB has no vectors, only matrices of one row or column.
        let shape = if array.size().len() == 2 && array.size()[0] == 1 { &array.size()[1..] } else { array.size() };
        macro_rules! real_part {
            ($($kind:ident)*) => {
                match array.data() {
                    NumericData::Double { real, imag: None } => Array::read(shape, true, real.iter().copied().map(Ok))?,
                    $(NumericData::$kind { real, imag: None } => {
                        Array::read(shape, true, real.iter().map(|&value| Ok(value as f64)))?
                    })*
                    _ => return Err(Error::input(format!("`{}` is complex", array.name()))),
                }
            };
        }
        arrays.push((array.name().to_owned(), real_part!(Single Int8 UInt8 Int16 UInt16 Int32 UInt32 Int64 UInt64)));
    }
    choose(arrays, format, vec![])
}

/// The one matrix, or the one that `sheet` names, with each vector of its length as a further column.
fn choose(mut arrays: Vec<(String, Array)>, format: &Format, mut notes: Vec<String>) -> Result<Reader> {
    let is_wanted = |(name, array): &(String, Array)| {
        format.sheet.as_ref().map_or(array.columns.len() > 1, |wanted| wanted == name)
    };
    let wanted: Vec<usize> = (0..arrays.len()).filter(|&index| is_wanted(&arrays[index])).collect();
    let names = || arrays.iter().map(|(name, _)| name.as_str());
    let (name, mut matrix) = match (wanted.as_slice(), &format.sheet) {
        ([only], _) => arrays.remove(*only),
        (_, Some(name)) => return Err(Error::setting("sheet", unknown("matrix", name, names()))),
        _ if arrays.is_empty() => return Err(Error::input("it holds no numeric matrix")),
        _ => {
            return Err(Error::setting(
                "sheet",
                format!("set `sheet` to the matrix of features, one of {}", names().collect::<Vec<_>>().join(", ")),
            ));
        }
    };
    notes.push(format!("read the matrix `{name}`"));
    for (name, mut array) in arrays {
        if array.rows() == matrix.rows() && array.columns.len() == 1 {
            (array.columns[0].name, array.columns[0].is_beside) = (name, true);
            matrix.columns.append(&mut array.columns);
        } else {
            notes.push(format!("`{name}` is left out: it is not a vector with a value for each row"));
        }
    }
    matrix.into_reader(notes)
}

/// Two zero bytes, a type, the number of axes, each axis's length, and the values, all big-endian.
pub fn idx(mut input: impl Read) -> Result<Reader> {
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
                std::iter::repeat_with(|| next(&mut input).map(<$type>::from_be_bytes).map(f64::from)),
            )
        };
    }
    let array = match kind {
        0x08 => array_of!(u8),
        0x09 => array_of!(i8),
        0x0b => array_of!(i16),
        0x0c => array_of!(i32),
        0x0d => array_of!(f32),
        _ => array_of!(f64),
    };
    array?.into_reader(vec![])
}
