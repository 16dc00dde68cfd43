//! The closed forms of the linear problem.

use crate::{Dense, Description, Layer, Matrix, MatrixRef, Spectrum};

/// The decay that each of encoder and decoder bears: a tied weight is charged once for both.
fn decay_per_layer(model: &Description) -> f64 {
    let tied = model.dense.as_ref().is_some_and(Dense::is_tied);
    model.objective.weight_decay * if tied { 0.5 } else { 1.0 }
}

/// The parameters of a network with one hidden layer whose units hold the `chosen` eigenvectors, counted from 0.
///
/// For a linear network this is a critical point, with decay too. Units past `chosen` are zero.
pub fn critical_point(
    model: &Description,
    layers: (&Layer, &Layer),
    spectrum: &Spectrum,
    chosen: &[usize],
) -> Vec<f64> {
    let decay = decay_per_layer(model);
    let encoder = Matrix::from_fn(layers.0.outputs, layers.0.inputs, |unit, input| {
        let length = |index: usize| (1.0 - decay / spectrum.eigenvalues[index]).max(0.0).sqrt();
        chosen.get(unit).map_or(0.0, |&index| length(index) * spectrum.vectors[(input, index)])
    });
    let mut params = vec![0.0; model.size()];
    set_mirrored(layers, &mut params, encoder.as_ref(), &spectrum.centre);
    params
}

/// Sets A = `encoder` and B = A′, with biases that take `centre` to the code 0 and back.
pub fn set_mirrored((first, last): (&Layer, &Layer), params: &mut [f64], encoder: MatrixRef, centre: &[f64]) {
    let origin = vec![0.0; first.outputs];
    first.set_weights(params, encoder);
    last.set_weights(params, encoder.transpose());
    first.aim(params, centre, &origin);
    last.aim(params, &origin, centre);
}

/// The least objective that any weights can have, where theory gives it.
pub fn least_objective(model: &Description, spectrum: &Spectrum) -> Option<f64> {
    let floor = spectrum.floor(model.bottleneck);
    if model.objective.is_plain() && model.floor_is_bound() {
        return Some(floor);
    }
    let decay = decay_per_layer(model);
    let kept = |&eigenvalue: &f64| {
        if eigenvalue > decay { decay * (1.0 - 0.5 * decay / eigenvalue) } else { 0.5 * eigenvalue }
    };
    (model.objective.is_ridge() && model.linear_pair().is_ok())
        .then(|| floor + spectrum.eigenvalues.iter().take(model.bottleneck).map(kept).sum::<f64>())
}

/// The rows after all of a network's weight matrices, with no biases or activations.
pub fn through_weights(dense: &Dense, params: &[f64], rows: MatrixRef) -> Matrix {
    dense.layers.iter().fold(rows.to_owned(), |rows, layer| rows * layer.weights(params).transpose())
}

/// uᵢ′ H uᵢ for each column uᵢ of `vectors`, where H is a linear network's matrix.
pub fn mode_strengths(dense: &Dense, params: &[f64], vectors: MatrixRef) -> Vec<f64> {
    let images = through_weights(dense, params, vectors.transpose());
    (0..vectors.ncols()).map(|mode| images.row(mode) * vectors.col(mode)).collect()
}
