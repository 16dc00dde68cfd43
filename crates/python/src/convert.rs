//! Between Python's values and the library's.

use std::collections::BTreeMap;

use autoassoc::api::Cell;
use autoassoc::data::read::Variable;
use autoassoc::{Block, Matrix, MatrixRef};
use numpy::ndarray::{Array2, ShapeBuilder};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2, PyUntypedArrayMethods};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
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

/// A table or arrays, which the library reads as it would a file's.
#[pyclass(module = "autoassoc._native")]
pub struct Frame(pub autoassoc::Frame);

#[pymethods]
impl Frame {
    /// The `table` is the bytes of an Arrow stream. Without one, the arrays that are added are the data.
    #[new]
    fn new(table: Option<PyBackedBytes>) -> Self {
        Self(table.map_or_else(|| autoassoc::Frame::of_variables(vec![]), autoassoc::Frame::of_arrow))
    }

    /// `header` is that of a .npy file, and calling `values` gives the bytes that follow it.
    fn add(
        &mut self,
        name: &str,
        header: Vec<u8>,
        values: Py<PyAny>,
        axes: Vec<String>,
        attributes: BTreeMap<String, String>,
    ) -> PyResult<()> {
        let bytes = move |py: Python| -> PyResult<PyBackedBytes> { Ok(values.bind(py).call0()?.extract()?) };
        let read = move || Python::attach(&bytes).map_err(autoassoc::Error::input);
        let mut variable = Variable::of_npy(name, header, read).map_err(raise)?;
        (variable.axes, variable.attributes) = (axes, attributes);
        self.0.add(variable);
        Ok(())
    }
}
