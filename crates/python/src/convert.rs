//! Between Python's values and the library's.

use autoassoc::api::Cell;
use autoassoc::data::read::{Column, Kind};
use autoassoc::{Block, Matrix, MatrixRef};
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde_json::{Map, Value};

pyo3::create_exception!(autoassoc, InputError, PyValueError, "Data or settings that are refused.");

pub fn raise(error: autoassoc::Error) -> PyErr {
    if error.bad_input { InputError::new_err(error.message) } else { PyRuntimeError::new_err(error.message) }
}

/// The keys of a JSON object.
pub fn keys(json: &str) -> PyResult<Map<String, Value>> {
    serde_json::from_str(json).map_err(|cause| InputError::new_err(cause.to_string()))
}

pub fn block(json: &str) -> PyResult<Block> {
    keys(json).map(Block::from)
}

pub fn cell(py: Python, cell: &Cell) -> PyResult<Py<PyAny>> {
    match cell {
        Cell::Null => Ok(py.None()),
        Cell::Bool(value) => value.into_py_any(py),
        Cell::Int(value) => value.into_py_any(py),
        Cell::Float(value) => value.into_py_any(py),
        Cell::Text(text) => text.as_str().into_py_any(py),
    }
}

/// A contiguous array in either order, without a copy.
pub fn view<'a>(array: &'a PyReadonlyArray2<f64>) -> PyResult<MatrixRef<'a>> {
    let (values, rows, columns) = (array.as_slice()?, array.shape()[0], array.shape()[1]);
    Ok(match array.is_c_contiguous() {
        true => MatrixRef::from_row_major_slice(values, rows, columns),
        false => MatrixRef::from_column_major_slice(values, rows, columns),
    })
}

pub fn array<'py>(py: Python<'py>, matrix: &Matrix) -> Bound<'py, PyArray2<f64>> {
    let columns: Vec<&[f64]> = (0..matrix.ncols()).map(|column| matrix.col_as_slice(column)).collect();
    Array2::from_shape_vec(matrix.shape().f(), columns.concat()).expect("the shape is the values' own").into_pyarray(py)
}

/// Columns that are gathered one at a time.
#[pyclass(module = "autoassoc._native")]
pub struct Frame {
    columns: Vec<Column>,
    has_names: bool,
}

#[pymethods]
impl Frame {
    #[new]
    fn new(has_names: bool) -> Self {
        Self { columns: vec![], has_names }
    }

    /// `kind` is `numbers`, `booleans`, `times` or `index`; any other is the name of a type that is not read.
    fn add_numbers(&mut self, name: String, values: PyReadonlyArray1<f64>, kind: String) -> PyResult<()> {
        let kind = match kind.as_str() {
            "numbers" => Kind::Plain,
            "booleans" => Kind::Booleans,
            "times" => Kind::Times,
            "index" => Kind::Index,
            _ => Kind::Other(kind),
        };
        // A view with strides would be misread where they are no multiple of a number's size, as in packed records.
        self.columns.push(Column::new(name, values.as_slice()?.to_vec()).of_kind(kind));
        Ok(())
    }

    fn add_texts(&mut self, name: String, texts: Vec<Option<String>>) {
        self.columns.push(Column::of_texts(name, texts.iter().map(Option::as_deref)));
    }

    /// Says how the last column's values are written, for when it is a label or a group.
    fn spell(&mut self, texts: Vec<Option<String>>, is_long: bool) {
        let spelled = self.columns.pop().map(|column| column.spelled(texts.iter().map(Option::as_deref)));
        self.columns.extend(spelled.map(|column| if is_long { column.of_kind(Kind::LongIntegers) } else { column }));
    }
}

impl Frame {
    /// Its columns, which it then no longer has.
    pub fn take(&mut self) -> autoassoc::Frame {
        autoassoc::Frame::new(std::mem::take(&mut self.columns), self.has_names)
    }
}
