//! A linear network as one matrix.

use autoassoc_api::{Dense, Matrix, MatrixRef};

/// The rows after all of the weight matrices, with no biases or activations.
pub fn through_weights(dense: &Dense, params: &[f64], rows: MatrixRef) -> Matrix {
    dense.layers.iter().fold(rows.to_owned(), |rows, layer| rows * layer.weights(params).transpose())
}

/// uᵢ′ H uᵢ for each column uᵢ of `vectors`, where H is a linear network's matrix.
pub fn mode_strengths(dense: &Dense, params: &[f64], vectors: MatrixRef) -> Vec<f64> {
    let images = through_weights(dense, params, vectors.transpose());
    (0..vectors.ncols()).map(|mode| images.row(mode) * vectors.col(mode)).collect()
}

/// Sets A = `encoder` and B = A′ in a network of two layers, with biases that take `centre` to the code 0 and back.
pub fn set_mirrored(dense: &Dense, params: &mut [f64], encoder: MatrixRef, centre: &[f64]) {
    let origin = vec![0.0; encoder.nrows()];
    dense.layers[0].set_weights(params, encoder);
    dense.layers[1].set_weights(params, encoder.transpose());
    dense.layers[0].aim(params, centre, &origin);
    dense.layers[1].aim(params, &origin, centre);
}
