//! The variables of a MATLAB 5 file, which is a tree of elements that each have a type and a length.
//!
//! The crates for it drop or refuse structs, cells and files that SciPy writes, and pass over a cut in silence.

use std::io::Read;

use autoassoc_api::{Error, Result};

use super::arrays::Array;
use super::column::Column;
use super::limits::{MOST_BYTES, admit};
use super::variables::{Unread, Variable};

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

/// Every variable, with a struct's fields as `name.field`.
pub fn variables(mut input: impl Read, transpose: bool) -> Result<Vec<Variable>> {
    let mut bytes = vec![];
    input.read_to_end(&mut bytes).map_err(Error::input)?;
    let (header, rest) = bytes.split_at_checked(HEADER_BYTES).ok_or_else(cut)?;
    let (mut file, mut variables) = (Elements { rest, is_little: header.ends_with(b"IM") }, vec![]);
    while !file.rest.is_empty() {
        let ((kind, mut contents), mut inflated) = (file.next()?, vec![]);
        if kind == COMPRESSED {
            flate2::read::ZlibDecoder::new(contents.rest)
                .take(MOST_BYTES)
                .read_to_end(&mut inflated)
                .map_err(|_| cut())?;
            contents = Elements { rest: &inflated, ..file }.next()?.1;
        }
        let node = Node::of(contents)?;
        // The contents of objects follow the last variable, without a name.
        if !node.name.is_empty() {
            add(node.name.clone(), node, transpose, &mut variables)?;
        }
    }
    Ok(variables)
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
        let tag = Self { rest: self.rest.get(..8).ok_or_else(cut)?, ..*self }
            .decode(|bytes| f64::from(u32::from_le_bytes(bytes)));
        let (first, second) = (tag[0] as usize, tag[1] as usize);
        // An element of up to four bytes shares a word with its type.
        let (kind, start, length) =
            if first >> 16 == 0 { (first, 8, second) } else { (first & 0xffff, 4, first >> 16) };
        let contents = self.rest.get(start..start + length).ok_or_else(cut)?;
        let end = if kind == COMPRESSED { start + length } else { (start + length).next_multiple_of(8) };
        self.rest = self.rest.get(end..).unwrap_or_default();
        Ok((kind, Self { rest: contents, ..*self }))
    }

    fn decode<const BYTES: usize>(self, value: impl Fn([u8; BYTES]) -> f64) -> Vec<f64> {
        let ordered = |bytes: &[u8; BYTES]| {
            if self.is_little { *bytes } else { std::array::from_fn(|index| bytes[BYTES - 1 - index]) }
        };
        self.rest.as_chunks().0.iter().map(ordered).map(value).collect()
    }

    /// The next one's numbers, which may be stored in a narrower type than their array's; of text, its code points.
    fn numbers(&mut self) -> Result<Vec<f64>> {
        let (kind, contents) = self.next()?;
        macro_rules! by_type {
            ($($kind:pat => $type:ty),*) => {
                match kind {
                    $($kind => Ok(contents.decode(|bytes| <$type>::from_le_bytes(bytes) as f64)),)*
                    9 => Ok(contents.decode(f64::from_le_bytes)),
                    UTF8 => {
                        let letters = String::from_utf8_lossy(contents.rest);
                        Ok(letters.chars().map(|letter| f64::from(u32::from(letter))).collect())
                    }
                    _ => Err(damaged()),
                }
            };
        }
        by_type!(1 => i8, 2 => u8, 3 => i16, 4 | 17 => u16, 5 => i32, 6 | 18 => u32, 7 => f32, 12 => i64, 13 => u64)
    }

    fn counts(&mut self) -> Result<Vec<usize>> {
        Ok(self.numbers()?.into_iter().map(|count| count as usize).collect())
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

    fn size(&self) -> usize {
        self.shape.iter().fold(1, |size, &axis| size.saturating_mul(axis))
    }

    /// MATLAB has no vectors, only matrices of one row or column.
    fn is_matrix(&self) -> bool {
        self.shape.iter().filter(|&&axis| axis > 1).count() > 1
    }

    /// The rows of an array of letters.
    fn lines(&mut self) -> Result<Vec<String>> {
        let letters: Vec<char> =
            self.body.counts()?.into_iter().map(|code| char::from_u32(code as u32).unwrap_or('?')).collect();
        let line = |row: usize| letters[row..].iter().step_by(self.shape[0]).collect::<String>().trim_end().to_owned();
        Ok((0..self.shape[0].min(letters.len())).map(line).collect())
    }

    /// Its values, column by column.
    fn values(&mut self) -> Result<Vec<f64>> {
        let values = if self.class == SPARSE { self.sparse_values()? } else { self.body.numbers()? };
        if values.len() == self.size() { Ok(values) } else { Err(damaged()) }
    }

    fn sparse_values(&mut self) -> Result<Vec<f64>> {
        let (height, width) = (self.shape[0], self.shape[1]);
        admit(height.max(width), height.min(width))?;
        let (rows, starts, entries) = (self.body.counts()?, self.body.counts()?, self.body.numbers()?);
        if starts.len().checked_sub(1) != Some(width)
            || !starts.is_sorted()
            || starts[width] > rows.len().min(entries.len())
        {
            return Err(damaged());
        }
        let mut values = vec![0.0; height * width];
        for (column, ends) in starts.windows(2).enumerate() {
            for entry in ends[0]..ends[1] {
                *values[column * height..][..height].get_mut(rows[entry]).ok_or_else(damaged)? = entries[entry];
            }
        }
        Ok(values)
    }

    /// The word or the number in each cell, if that is all that they hold.
    fn labels(&mut self) -> Result<Option<Vec<String>>> {
        let mut labels = vec![];
        for _ in 0..self.size() {
            let mut cell = Node::of(self.body.next()?.1)?;
            labels.push(match cell.class {
                _ if cell.size() == 0 => String::new(),
                CHAR => cell.lines()?.concat(),
                class if NUMERIC.contains(&class) && cell.size() == 1 => cell.values()?[0].to_string(),
                _ => return Ok(None),
            });
        }
        Ok(Some(labels))
    }
}

fn add(name: String, mut node: Node, transpose: bool, variables: &mut Vec<Variable>) -> Result<()> {
    let unread = |why| Err(Unread { why, may_be_matrix: true });
    let texts =
        |texts: Vec<String>| Ok(Array::vector(Column::of_texts("x1", texts.iter().map(|text| Some(text.as_str())))));
    let contents = match node.class {
        _ if node.is_complex => Err(Unread { why: "complex", may_be_matrix: node.is_matrix() }),
        STRUCT if node.size() == 1 && name.matches('.').count() < MOST_DEPTH => {
            let longest = *node.body.counts()?.first().ok_or_else(cut)?;
            for field in node.body.next()?.1.rest.chunks(longest.max(1)) {
                let field = String::from_utf8_lossy(field);
                add(
                    format!("{name}.{}", field.trim_end_matches('\0')),
                    Node::of(node.body.next()?.1)?,
                    transpose,
                    variables,
                )?;
            }
            return Ok(());
        }
        STRUCT => unread("an array of structs"),
        CHAR => texts(node.lines()?),
        CELL if node.is_matrix() => unread("a cell matrix"),
        CELL => node.labels()?.map_or(unread("a cell array of more than labels"), texts),
        class if class != SPARSE && !NUMERIC.contains(&class) => unread("an object, such as a table"),
        _ if node.is_matrix() => {
            Ok(Array::read(&node.shape.clone(), true, transpose, node.values()?.into_iter().map(Ok))?)
        }
        _ => Ok(Array::vector(Column::new("x1", node.values()?))),
    };
    variables.push((name, contents));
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
        let read =
            |bytes: Vec<u8>| variables(&bytes[..], false).map(|found| found.len()).map_err(|error| error.to_string());
        assert_eq!(read(file(SPARSE, &[2, 2], &[&[0, 1], &[0, 1, 2], &[7, 8]])), Ok(1));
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
