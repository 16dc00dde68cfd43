//! The variables of a MATLAB 5 file, which is a tree of elements that each have a type and a length.
//!
//! The crates for it drop or refuse structs, cells and files that SciPy writes, and pass over a cut in silence.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use autoassoc_api::{Error, Result};

use super::column::Column;
use super::limits::{MOST_BYTES, admit};
use super::variable::{Holds, Variable, size};

pub const CELL_MATRIX: &str = "a cell matrix; save its numbers as a matrix, with cell2mat";
pub const OBJECT: &str = "an object, such as a table; save a table with writetable";
const STRUCTS: &str = "an array of structs; save it with struct2table and writetable";

/// An array's heading is within this many of its first bytes.
const HEADING_BYTES: u64 = 1024;
const HEADER_BYTES: usize = 128;
/// Types of element.
const COMPRESSED: usize = 15;
const UTF8: usize = 16;
/// Classes of array, and the flag that is beside the class.
const CELL: usize = 1;
const STRUCT: usize = 2;
const CHAR: usize = 4;
const SPARSE: usize = 5;
const NUMERIC: std::ops::RangeInclusive<usize> = 6..=15;
const OPAQUE: usize = 17;
const COMPLEX: usize = 0x800;
const MOST_DEPTH: usize = 16;

fn cut() -> Error {
    Error::input("it is not a whole MATLAB file: it ends before its data does")
}

fn damaged() -> Error {
    Error::input("it is damaged")
}

pub fn more_than_labels() -> Error {
    Error::input("its cells hold more than labels")
}

/// Every variable, with a struct's fields as `name.field`.
pub fn variables(mut input: impl Read) -> Result<Vec<Variable>> {
    let mut bytes = vec![];
    input.read_to_end(&mut bytes).map_err(Error::input)?;
    let is_little = bytes.get(..HEADER_BYTES).ok_or_else(cut)?.ends_with(b"IM");
    let file = Stored { range: HEADER_BYTES..bytes.len(), bytes: Arc::new(bytes), is_little, is_compressed: false };
    let (mut elements, mut variables) = (file.elements(), vec![]);
    while !elements.rest.is_empty() {
        let (kind, contents) = elements.next()?;
        let array = Stored { is_compressed: kind == COMPRESSED, ..file.part(contents) };
        let name = Node::of(array.unpacked(HEADING_BYTES)?.elements())?.name;
        // The contents of objects follow the last variable, without a name.
        if !name.is_empty() {
            add(name, array, &mut variables)?;
        }
    }
    Ok(variables)
}

/// Where an array's elements are, so that they can be read later.
#[derive(Clone)]
struct Stored {
    bytes: Arc<Vec<u8>>,
    range: Range<usize>,
    is_little: bool,
    is_compressed: bool,
}

impl Stored {
    fn elements(&self) -> Elements<'_> {
        Elements { rest: &self.bytes[self.range.clone()], is_little: self.is_little }
    }

    /// Some of its own elements.
    fn part(&self, elements: Elements) -> Self {
        let start = elements.rest.as_ptr().addr() - self.bytes.as_ptr().addr();
        Self { range: start..start + elements.rest.len(), ..self.clone() }
    }

    /// The same without compression, as far as `most_bytes` go.
    fn unpacked(&self, most_bytes: u64) -> Result<Self> {
        const TAG_BYTES: usize = 8;
        if !self.is_compressed {
            return Ok(self.clone());
        }
        let mut bytes = vec![];
        let decoder = flate2::read::ZlibDecoder::new(self.elements().rest);
        decoder.take(most_bytes).read_to_end(&mut bytes).map_err(|_| cut())?;
        let range = TAG_BYTES.min(bytes.len())..bytes.len();
        Ok(Self { bytes: Arc::new(bytes), range, is_compressed: false, ..*self })
    }
}

/// Elements that follow one another.
#[derive(Clone, Copy)]
struct Elements<'a> {
    rest: &'a [u8],
    is_little: bool,
}

impl Elements<'_> {
    /// The next one's type and contents.
    fn next(&mut self) -> Result<(usize, Self)> {
        let tag = Self { rest: self.rest.get(..8).ok_or_else(cut)?, ..*self }.decode(u32::from_le_bytes);
        let (first, second) = (tag[0] as usize, tag[1] as usize);
        // An element of up to four bytes shares a word with its type.
        let (kind, start, length) =
            if first >> 16 == 0 { (first, 8, second) } else { (first & 0xffff, 4, first >> 16) };
        let contents = self.rest.get(start..start + length).ok_or_else(cut)?;
        let end = if kind == COMPRESSED { start + length } else { (start + length).next_multiple_of(8) };
        self.rest = self.rest.get(end..).unwrap_or_default();
        Ok((kind, Self { rest: contents, ..*self }))
    }

    fn decode<const BYTES: usize, T>(self, value: impl Fn([u8; BYTES]) -> T) -> Vec<T> {
        let ordered = |bytes: &[u8; BYTES]| {
            if self.is_little { *bytes } else { std::array::from_fn(|index| bytes[BYTES - 1 - index]) }
        };
        self.rest.as_chunks().0.iter().map(ordered).map(value).collect()
    }

    /// The next one's numbers, which may be stored in a narrower type than their array's; of text, its code points.
    fn numbers(&mut self) -> Result<Column> {
        let (kind, contents) = self.next()?;
        Ok(match kind {
            1 => Column::of_values(contents.decode(i8::from_le_bytes)),
            2 => Column::of_values(contents.decode(u8::from_le_bytes)),
            3 => Column::of_values(contents.decode(i16::from_le_bytes)),
            4 | 17 => Column::of_values(contents.decode(u16::from_le_bytes)),
            5 => Column::of_values(contents.decode(i32::from_le_bytes)),
            6 | 18 => Column::of_values(contents.decode(u32::from_le_bytes)),
            7 => Column::of_values(contents.decode(f32::from_le_bytes)),
            9 => Column::of_values(contents.decode(f64::from_le_bytes)),
            12 => Column::of_integers(contents.decode(i64::from_le_bytes)),
            13 => Column::of_integers(contents.decode(u64::from_le_bytes)),
            UTF8 => Column::of_values(String::from_utf8_lossy(contents.rest).chars().map(u32::from).collect()),
            _ => return Err(damaged()),
        })
    }

    fn counts(&mut self) -> Result<Vec<usize>> {
        Ok(self.numbers()?.numbers.iter().map(|&count| count as usize).collect())
    }
}

/// An array's heading, and the elements after it.
struct Node<'a> {
    class: usize,
    is_complex: bool,
    shape: Vec<usize>,
    name: String,
    body: Elements<'a>,
}

impl<'a> Node<'a> {
    fn of(mut body: Elements<'a>) -> Result<Self> {
        if body.rest.is_empty() {
            return Ok(Self { class: CELL, is_complex: false, shape: vec![0, 0], name: String::new(), body });
        }
        let flags = *body.counts()?.first().ok_or_else(cut)?;
        let shape = if flags & 0xff == OPAQUE { vec![1, 1] } else { body.counts()? };
        if shape.len() < 2 {
            return Err(damaged());
        }
        let name = String::from_utf8_lossy(body.next()?.1.rest).into_owned();
        Ok(Self { class: flags & 0xff, is_complex: flags & COMPLEX != 0, shape, name, body })
    }

    /// The rows of an array of letters.
    fn lines(&mut self) -> Result<Vec<String>> {
        Ok(lines(&self.body.numbers()?.numbers, self.shape[0]))
    }

    /// Its values, column by column. A complex one is its real and then its imaginary part.
    fn values(&mut self) -> Result<Column> {
        let indices = if self.class == SPARSE { Some((self.body.numbers()?, self.body.numbers()?)) } else { None };
        let mut part = || {
            let mut values = self.body.numbers()?;
            if let Some((rows, starts)) = &indices {
                let (height, width) = (self.shape[0], self.shape[1]);
                values =
                    Column::of_values(from_sparse(height, width, &rows.numbers, &starts.numbers, &values.numbers)?);
            }
            if values.numbers.len() == size(&self.shape) { Ok(values) } else { Err(damaged()) }
        };
        let real = part()?;
        if !self.is_complex {
            return Ok(real);
        }
        let imaginary = part()?;
        let pairs = real.numbers.iter().zip(imaginary.numbers.iter());
        Ok(Column::of_values(pairs.flat_map(|(&real, &imaginary)| [real, imaginary]).collect()))
    }

    /// The word or the number in each cell.
    fn labels(&mut self) -> Result<Vec<String>> {
        let mut labels = vec![];
        for _ in 0..size(&self.shape) {
            let mut cell = Node::of(self.body.next()?.1)?;
            labels.push(match (cell.class, size(&cell.shape)) {
                (_, 0) => String::new(),
                (CHAR, _) => cell.lines()?.concat(),
                (class, 1) if NUMERIC.contains(&class) => cell.values()?.text(0).unwrap_or_default(),
                _ => return Err(more_than_labels()),
            });
        }
        Ok(labels)
    }
}

pub fn is_matrix(shape: &[usize]) -> bool {
    shape.iter().filter(|&&length| length > 1).count() > 1
}

/// MATLAB has no vectors, only matrices of one row or column. This gives those one axis.
pub fn simplified(shape: Vec<usize>) -> Vec<usize> {
    if is_matrix(&shape) { shape } else { vec![size(&shape)] }
}

/// The rows of a matrix of letters of that `height`, whose code points come column by column.
pub fn lines(codes: &[f64], height: usize) -> Vec<String> {
    let letters: Vec<char> = codes.iter().map(|&code| char::from_u32(code as u32).unwrap_or('?')).collect();
    let line = |row: usize| letters[row..].iter().step_by(height).collect();
    (0..height.min(letters.len())).map(line).collect()
}

/// All values of a sparse matrix, column by column. Each column's entries begin at its place in `starts`.
pub fn from_sparse(height: usize, width: usize, rows: &[f64], starts: &[f64], entries: &[f64]) -> Result<Vec<f64>> {
    admit(height.max(width), height.min(width))?;
    let count = rows.len().min(entries.len());
    if starts.len().checked_sub(1) != Some(width) || !starts.is_sorted() || starts[width] as usize > count {
        return Err(damaged());
    }
    let mut values = vec![0.0; height * width];
    for (column, ends) in starts.windows(2).enumerate() {
        for entry in ends[0] as usize..ends[1] as usize {
            *values[column * height..][..height].get_mut(rows[entry] as usize).ok_or_else(damaged)? = entries[entry];
        }
    }
    Ok(values)
}

fn add(name: String, array: Stored, variables: &mut Vec<Variable>) -> Result<()> {
    let heading = array.unpacked(HEADING_BYTES)?;
    let Node { class, is_complex, shape, .. } = Node::of(heading.elements())?;
    let (shape, holds, read): (_, _, fn(&mut Node) -> Result<Column>) = match class {
        STRUCT if size(&shape) == 1 && name.matches('.').count() < MOST_DEPTH => {
            return add_fields(&name, &array.unpacked(MOST_BYTES)?, variables);
        }
        CHAR => (vec![shape[0]], Holds::Text, |node| node.lines().map(Column::of_strings)),
        CELL if !is_matrix(&shape) => (simplified(shape), Holds::Text, |node| node.labels().map(Column::of_strings)),
        class if class == SPARSE || NUMERIC.contains(&class) => {
            (simplified(shape), if is_complex { Holds::Complex } else { Holds::Real }, |node| node.values())
        }
        class => {
            let what = match class {
                STRUCT => STRUCTS,
                CELL => CELL_MATRIX,
                _ => OBJECT,
            };
            variables.push(Variable::unread(name, shape, what));
            return Ok(());
        }
    };
    let read = move || read(&mut Node::of(array.unpacked(MOST_BYTES)?.elements())?);
    let mut variable = Variable::whole(name, shape, holds, read);
    variable.is_column_major = true;
    variables.push(variable);
    Ok(())
}

fn add_fields(name: &str, array: &Stored, variables: &mut Vec<Variable>) -> Result<()> {
    let mut body = Node::of(array.elements())?.body;
    let longest = *body.counts()?.first().ok_or_else(cut)?;
    for field in body.next()?.1.rest.chunks(longest.max(1)) {
        let field = String::from_utf8_lossy(field);
        add(format!("{name}.{}", field.trim_end_matches('\0')), array.part(body.next()?.1), variables)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A file of one array of that class, whose elements after its name are these integers.
    fn file(class: usize, shape: &[usize], elements: &[&[usize]]) -> Vec<u8> {
        let element = |kind: usize, words: &[usize]| {
            let mut element = [&[kind, 4 * words.len()], words].concat();
            element.resize(element.len().next_multiple_of(2), 0);
            element
        };
        let heading = [element(6, &[class, 0]), element(5, shape), element(1, &[0x5858_5858])];
        let contents: Vec<usize> =
            heading.into_iter().chain(elements.iter().map(|words| element(5, words))).flatten().collect();
        let words = element(14, &contents).into_iter().flat_map(|word| (word as u32).to_le_bytes());
        format!("{:126}IM", "").bytes().chain(words).collect()
    }

    #[test]
    fn an_array_that_disagrees_with_its_shape_is_refused() {
        let read = |bytes: Vec<u8>| {
            variables(&bytes[..])
                .and_then(|found| found[0].flat())
                .map(|values| values.numbers.len())
                .map_err(|error| error.to_string())
        };
        assert_eq!(read(file(SPARSE, &[2, 2], &[&[0, 1], &[0, 1, 2], &[7, 8]])), Ok(4));
        let faulty = [
            file(SPARSE, &[2, 2], &[&[0, 2], &[0, 1, 2], &[7, 8]]),
            file(SPARSE, &[2, 2], &[&[0, 1], &[0, 1, 3], &[7, 8]]),
            file(SPARSE, &[2, 2], &[&[0, 1], &[0, 1, 2, 2], &[7, 8]]),
            file(SPARSE, &[2], &[&[0, 1], &[0, 1, 2], &[7, 8]]),
            file(6, &[2, 2], &[&[1, 2, 3]]),
            file(CHAR, &[], &[&[65]]),
        ];
        assert!(faulty.into_iter().all(|bytes| read(bytes) == Err("it is damaged".into())));
    }
}
