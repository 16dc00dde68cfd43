//! The variables of a MATLAB 7.3 file, which is HDF5 with MATLAB's classes in attributes and its axes reversed.

use std::collections::HashMap;
use std::sync::Arc;

use autoassoc_api::Result;
use hdf5_reader::Dataset;
use hdf5_reader::group::Group;

use super::column::Column;
use super::hdf5::{self, Hdf5, Member};
use super::limits::damaged;
use super::matlab::{self, CELL_MATRIX, OBJECT};
use super::variable::{Holds, Variable};

/// The group that holds the contents of cells.
const CELLS: &str = "#refs#";

/// Every variable, with a struct's fields as `name.field`.
pub fn variables(file: Hdf5) -> Result<Vec<Variable>> {
    let (file, mut cells, mut named) = (Arc::new(file), HashMap::new(), vec![]);
    for (path, member) in file.members(|group| group.attribute("MATLAB_sparse").is_ok())? {
        match member {
            Member::Array(array) if path[0] == CELLS => drop(cells.insert(array.address(), array)),
            _ if path[0].starts_with('#') => {}
            member => named.push((path.join("."), member)),
        }
    }
    let cells = Arc::new(cells);
    let variable = |(name, member)| match member {
        Member::Object(group) => sparse(&file, name, &group),
        Member::Array(array) => Ok(dense(&file, name, array, &cells)),
    };
    named.into_iter().map(variable).collect()
}

fn dense(file: &Arc<Hdf5>, name: String, array: Arc<Dataset>, cells: &Arc<HashMap<u64, Arc<Dataset>>>) -> Variable {
    let shape: Vec<usize> = hdf5::shape(&array).into_iter().rev().collect();
    let (file, cells) = (file.clone(), cells.clone());
    match hdf5::text(array.attribute("MATLAB_class")).as_str() {
        _ if is_empty(&array) => Variable::whole(name, vec![0], Holds::Real, || Ok(Column::default())),
        _ if array.attribute("MATLAB_object_decode").is_ok() => Variable::unread(name, shape, OBJECT),
        "char" => Variable::whole(name, shape.into_iter().take(1).collect(), Holds::Text, move || {
            lines(&file, &array).map(Column::of_strings)
        }),
        "cell" if matlab::is_matrix(&shape) => Variable::unread(name, shape, CELL_MATRIX),
        "cell" => Variable::whole(name, matlab::simplified(shape), Holds::Text, move || labels(&file, &array, &cells)),
        _ => {
            let mut variable = file.variable(name, &array).transposed();
            variable.shape = matlab::simplified(shape);
            variable
        }
    }
}

/// An empty array holds its shape in the place of values.
fn is_empty(array: &Dataset) -> bool {
    array.attribute("MATLAB_empty").is_ok()
}

/// An array's values as they are stored.
fn stored(file: &Hdf5, array: &Arc<Dataset>) -> Result<Column> {
    file.variable(String::new(), array).flat()
}

fn lines(file: &Hdf5, array: &Arc<Dataset>) -> Result<Vec<String>> {
    Ok(matlab::lines(&stored(file, array)?.numbers, hdf5::shape(array).last().copied().unwrap_or(1)))
}

/// The word or the number in each cell.
fn labels(file: &Hdf5, array: &Dataset, cells: &HashMap<u64, Arc<Dataset>>) -> Result<Column> {
    let bytes = array.read_raw_bytes().map_err(damaged)?;
    let addresses = hdf5_reader::reference::read_object_references(&bytes, file.address_bytes()).map_err(damaged)?;
    let label = |address: u64| match cells.get(&address) {
        Some(cell) if is_empty(cell) => Ok(String::new()),
        Some(cell) if hdf5::text(cell.attribute("MATLAB_class")) == "char" => Ok(lines(file, cell)?.concat()),
        Some(cell) if cell.shape().iter().all(|&length| length == 1) => {
            Ok(stored(file, cell)?.text(0).unwrap_or_default())
        }
        _ => Err(matlab::more_than_labels()),
    };
    addresses.into_iter().map(label).collect::<Result<_>>().map(Column::of_strings)
}

fn sparse(file: &Arc<Hdf5>, name: String, group: &Group) -> Result<Variable> {
    let height = group.attribute("MATLAB_sparse").and_then(|height| height.read_as_f64()).map_err(damaged)? as usize;
    // A matrix of zeros has no rows and no entries.
    let parts = ["ir", "jc", "data"].map(|part| group.dataset(part).ok().map(Arc::new));
    let width = parts[1].as_ref().map_or(0, |starts| super::variable::size(&hdf5::shape(starts)).saturating_sub(1));
    let file = file.clone();
    let read = move || {
        let [rows, starts, entries] =
            parts.each_ref().map(|part| part.as_ref().map_or(Ok(Column::default()), |part| stored(&file, part)));
        matlab::from_sparse(height, width, &rows?.numbers, &starts?.numbers, &entries?.numbers).map(Column::of_values)
    };
    let mut variable = Variable::whole(name, matlab::simplified(vec![height, width]), Holds::Real, read);
    variable.is_column_major = true;
    Ok(variable)
}
