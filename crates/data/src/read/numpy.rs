//! NumPy's .npy files, and the .npz archives of them.

use std::io::{BufRead, BufReader, Cursor, Read};
use std::path::Path;

use autoassoc_api::{Error, Result};
use npyz::num_complex::Complex;
use npyz::{DType, NpyFile, NpyHeader, NpyReader, Order, TypeChar};

use super::column::Column;
use super::input::Input;
use super::limits::{MOST_INFLATION, admit_stored, damaged};
use super::variable::{Holds, Slabs, Variable, in_turn, size};

const RECORDS: &str = "an array of records; convert it with pandas.DataFrame(array).to_parquet";
const OBJECTS: &str = "not of plain numbers; save its columns in a pandas.DataFrame, with to_parquet";

impl Variable {
    /// The array that has this `header` of a .npy file. Its `values`, which would follow, are asked for only if it is used.
    pub fn of_npy<Bytes: AsRef<[u8]> + Send + 'static>(
        name: &str,
        header: Vec<u8>,
        values: impl Fn() -> Result<Bytes> + Send + Sync + 'static,
    ) -> Result<Self> {
        let declared = self::header(&mut &header[..])?;
        let open = move || -> Result<Input> { Ok(Box::new(Cursor::new(header.clone()).chain(Cursor::new(values()?)))) };
        Ok(variable(name, declared, u64::MAX, open))
    }
}

/// The array in what `open` gives, which is at most `most_bytes` long.
pub fn npy(name: &str, most_bytes: u64, open: impl Fn() -> Result<Input> + Send + Sync + 'static) -> Result<Variable> {
    Ok(variable(name, header(&mut open()?)?, most_bytes, open))
}

pub fn npz(path: &Path) -> Result<Vec<Variable>> {
    let mut archive = open_archive(path)?;
    if ["format.npy", "shape.npy", "data.npy"].iter().all(|name| archive.index_for_name(name).is_some()) {
        return Err(Error::input(
            "it is SciPy's sparse format; save it with scipy.io.savemat, or its .toarray() with numpy.save",
        ));
    }
    let most_bytes = MOST_INFLATION * path.metadata().map_err(Error::input)?.len();
    let mut variables = vec![];
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(Error::input)?;
        let name = entry.name().map_err(Error::input)?.trim_end_matches(".npy").to_owned();
        let (path, length) = (path.to_owned(), entry.size().min(most_bytes));
        // An entry borrows its archive, so it is unpacked whole.
        let unpack = move || -> Result<Input> {
            let (mut archive, mut bytes) = (open_archive(&path)?, vec![]);
            let entry = archive.by_index(index).map_err(Error::input)?;
            entry.take(length).read_to_end(&mut bytes).map_err(damaged)?;
            Ok(Box::new(Cursor::new(bytes)))
        };
        variables.push(match header(&mut BufReader::new(entry)) {
            Ok(header) => variable(&name, header, length, unpack),
            Err(_) => Variable::unread(name, vec![], "damaged, or no array"),
        });
    }
    Ok(variables)
}

fn open_archive(path: &Path) -> Result<zip::ZipArchive<std::fs::File>> {
    zip::ZipArchive::new(std::fs::File::open(path).map_err(Error::input)?).map_err(damaged)
}

fn header(input: &mut impl BufRead) -> Result<NpyHeader> {
    const LONGEST: u32 = 1 << 20;
    // From version 2 the header's length has four bytes, and the library would ask for that much memory unseen.
    if let [_, _, _, _, _, _, 2..=u8::MAX, _, a, b, c, d, ..] = *input.fill_buf().map_err(Error::input)?
        && u32::from_le_bytes([a, b, c, d]) > LONGEST
    {
        return Err(damaged("its header declares an impossible length"));
    }
    NpyHeader::from_reader(input).map_err(|_| damaged("its header cannot be read"))
}

fn variable(
    name: &str,
    header: NpyHeader,
    most_bytes: u64,
    open: impl Fn() -> Result<Input> + Send + Sync + 'static,
) -> Variable {
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let DType::Plain(element) = header.dtype() else { return Variable::unread(name, shape, RECORDS) };
    let holds = match (element.type_char(), element.size_field()) {
        (TypeChar::Bool | TypeChar::Int | TypeChar::Uint | TypeChar::Float, ..=8) => Holds::Real,
        (TypeChar::Complex, ..=16) => Holds::Complex,
        (TypeChar::UnicodeStr | TypeChar::ByteStr, _) => Holds::Text,
        _ => return Variable::unread(name, shape, OBJECTS),
    };
    let is_column_major = header.order() == Order::Fortran;
    let stored: Vec<usize> = if is_column_major { shape.iter().rev().copied().collect() } else { shape.clone() };
    let read = move || {
        admit_stored(size(&stored), element.num_bytes().unwrap_or(usize::MAX), most_bytes)?;
        slabs(NpyFile::new(open()?).map_err(damaged)?, &stored)
    };
    let mut variable = Variable::new(name, shape, holds, read);
    variable.is_column_major = is_column_major;
    variable
}

fn slabs(mut file: NpyFile<Input>, shape: &[usize]) -> Result<Slabs> {
    macro_rules! try_types {
        ($($type:ty),* => $column:expr) => {$(
            file = match file.try_data::<$type>() {
                Ok(mut values) => return Ok(in_turn(shape, move |count| next(&mut values, count).map($column))),
                Err(file) => file,
            };
        )*};
    }
    try_types!(f64, f32, npyz::half::f16, i32, i16, i8, u32, u16, u8, bool => Column::of_values);
    try_types!(i64, u64 => Column::of_integers);
    try_types!(Complex<f64>, Complex<f32> => |values| {
        Column::of_values(values.into_iter().flat_map(|value| [value.re, value.im]).collect())
    });
    try_types!(String => Column::of_strings);
    Err(Error::input(format!("its values are of the type {}, which is not read", file.dtype().descr())))
}

fn next<T: npyz::Deserialize>(values: &mut NpyReader<T, Input>, count: usize) -> std::io::Result<Vec<T>> {
    let mut slab = Vec::with_capacity(count);
    for value in values.take(count) {
        slab.push(value?);
    }
    Ok(slab)
}
