//! A baseline's numbers, as the tensors of a model file.

use autoassoc_api::{Matrix, MatrixRef, Result};
use autoassoc_core::TensorFile;

use super::method::Method;
use super::scorer::{QuadraticForm, Scorer};

/// Adds the tensors of a scorer that is a baseline.
pub fn write_baseline(scorer: &Scorer, file: &mut TensorFile, prefix: &str) {
    // Each column of the matrix becomes a row of the tensor.
    let mut insert_columns = |name: &str, matrix: &Matrix| {
        let entries = matrix.col_iter().flat_map(|column| column.iter().copied()).collect();
        file.tensors.insert(format!("{prefix}{name}"), (vec![matrix.ncols(), matrix.nrows()], entries));
    };
    match scorer {
        Scorer::Networks(..) => {}
        Scorer::Neighbours(reference) => insert_columns("reference", reference),
        Scorer::Quadratic(QuadraticForm { centre, axes, weights }) => {
            insert_columns("axes", axes);
            file.insert_vector(&format!("{prefix}centre"), centre);
            file.insert_vector(&format!("{prefix}weights"), weights);
        }
    }
}

/// The baseline of that `method`, on that many `inputs`.
pub fn read_baseline(method: Method, inputs: usize, file: &TensorFile, prefix: &str) -> Result<Scorer> {
    let columns = |name: &str| -> Result<Matrix> {
        let name = format!("{prefix}{name}");
        let count = file.tensors.get(&name).and_then(|(shape, _)| shape.first().copied()).unwrap_or(0);
        Ok(MatrixRef::from_column_major_slice(file.entries(&name, &[count, inputs])?, inputs, count).to_owned())
    };
    if method == Method::NearestNeighbours {
        return Ok(Scorer::Neighbours(columns("reference")?));
    }
    let vector = |name: &str, length: usize| file.entries(&format!("{prefix}{name}"), &[length]).map(<[f64]>::to_vec);
    let axes = columns("axes")?;
    let (centre, weights) = (vector("centre", inputs)?, vector("weights", axes.ncols() + 1)?);
    Ok(Scorer::Quadratic(QuadraticForm { centre, axes, weights }))
}
