//! Files of several named arrays, of which one is the matrix of features.

use std::path::Path;

use autoassoc_api::{Error, Result, unknown};

use super::arrays::{Array, npy};
use super::column::{Column, Kind};
use super::format::Format;
use super::reader::Reader;

/// A variable's name, and its contents or why they are not read.
pub type Variable = (String, std::result::Result<Array, Unread>);

pub struct Unread {
    pub why: &'static str,
    /// Whether it could be the data.
    pub may_be_matrix: bool,
}

pub fn of_npz(path: &Path, transpose: bool) -> Result<Vec<Variable>> {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(path).map_err(Error::input)?).map_err(Error::input)?;
    if ["format.npy", "shape.npy", "data.npy"].iter().all(|name| archive.index_for_name(name).is_some()) {
        return Err(Error::input(
            "it is SciPy's sparse format; save it with scipy.io.savemat, or its .toarray() with numpy.save",
        ));
    }
    let mut variables = vec![];
    for index in 0..archive.len() {
        let entry = archive.by_index(index).map_err(Error::input)?;
        let name = entry.name().map_err(Error::input)?.trim_end_matches(".npy").to_owned();
        let file = npyz::NpyFile::new(std::io::BufReader::new(entry));
        let may_be_matrix =
            file.as_ref().map_or(true, |file| file.shape().len() != 1 || file.dtype().descr().starts_with('['));
        let array = file
            .ok()
            .map(|file| npy(file, transpose))
            .transpose()
            .map_err(|error| error.within(format!("`{name}`")))?;
        variables.push((name, array.flatten().ok_or(Unread { why: "not of plain numbers", may_be_matrix })));
    }
    Ok(variables)
}

/// The one matrix, or the one that `sheet` names, with each vector of its length as a further column. Without any
/// matrix, the longest vectors are the columns.
pub fn choose(mut variables: Vec<Variable>, format: &Format) -> Result<Reader> {
    let is_wanted = |(name, contents): &Variable| match (&format.sheet, contents) {
        (Some(wanted), _) => wanted == name,
        (None, Ok(array)) => array.columns.len() > 1,
        (None, Err(unread)) => unread.may_be_matrix,
    };
    let mut wanted: Vec<usize> = (0..variables.len()).filter(|&index| is_wanted(&variables[index])).collect();
    if variables.len() == 1 && format.sheet.is_none() {
        wanted = vec![0];
    }
    let rows = |(_, contents): &Variable| contents.as_ref().map_or(0, Array::rows);
    let longest = variables.iter().map(rows).max().unwrap_or(0);
    let has_table_of_vectors = format.sheet.is_none()
        && variables.iter().filter(|variable| longest > 1 && rows(variable) == longest).count() > 1
        && wanted.iter().all(|&index| rows(&variables[index]) < longest);
    let (name, matrix) = match (wanted.as_slice(), &format.sheet) {
        ([], None) if has_table_of_vectors => {
            let mut notes = vec![];
            let mut reader = Reader::from_columns(vectors(variables, longest, &mut notes), true)?;
            reader.notes = notes;
            return Ok(reader);
        }
        ([only], _) if !has_table_of_vectors => variables.remove(*only),
        (_, Some(name)) => {
            return Err(Error::setting(
                "sheet",
                unknown("matrix", name, variables.iter().map(|(name, _)| name.as_str())),
            ));
        }
        _ if variables.is_empty() => return Err(Error::input("it holds no variable")),
        _ => {
            let all: Vec<String> = variables.iter().map(describe).collect();
            return Err(Error::setting(
                "sheet",
                format!("set `sheet` to the matrix of features, one of {}", all.join(", ")),
            ));
        }
    };
    let mut matrix = matrix
        .map_err(|unread| Error::input(format!("`{name}` is {}; save it as a matrix of real numbers", unread.why)))?;
    let mut notes = vec![format!("read the matrix `{name}`")];
    let beside = vectors(variables, matrix.rows(), &mut notes);
    matrix.columns.extend(beside.into_iter().map(|column| column.of_kind(Kind::Beside)));
    let mut reader = matrix.into_reader()?;
    reader.notes = notes;
    Ok(reader)
}

/// The vectors of that many `rows`, under their own names. Every other variable gets a note.
fn vectors(variables: Vec<Variable>, rows: usize, notes: &mut Vec<String>) -> Vec<Column> {
    let mut columns = vec![];
    for variable in variables {
        match variable {
            (name, Ok(mut array)) if array.rows() == rows && array.columns.len() == 1 => {
                array.columns[0].name = name;
                columns.append(&mut array.columns);
            }
            other => notes.push(format!("left out: {}", describe(&other))),
        }
    }
    columns
}

fn describe((name, contents): &Variable) -> String {
    match contents {
        Ok(array) => format!("`{name}` ({} × {})", array.rows(), array.columns.len()),
        Err(unread) => format!("`{name}` ({})", unread.why),
    }
}
