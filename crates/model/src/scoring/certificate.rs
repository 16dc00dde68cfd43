//! The radius beyond which a model rejects every row, where one can be proved.

use autoassoc_api::{Dense, Description, Matrix, MatrixRef, Model, Result, Scaler};
use autoassoc_numerics::linalg::{Svd, max_abs, norm};

use super::score::Score;
use super::scorer::Scorer;

/// How far away an accepted row is sought, in scaled units.
const FAR: f64 = 1e6;

/// What can be proved about far-away rows, in the scaled data's units.
#[derive(Debug)]
pub enum Certificate {
    /// Every row with ‖x‖∞ above this is rejected.
    Radius(f64),
    /// There is no such radius: the model accepts this far-away row.
    Accepts(Vec<f64>),
    /// Nothing, for this reason.
    Unknown(&'static str),
}

impl Certificate {
    /// The same with any accepted row in the original units.
    pub fn unscaled(self, scaler: &Scaler) -> Self {
        let Self::Accepts(row) = self else { return self };
        Self::Accepts(scaler.undo(MatrixRef::from_row_major_slice(&row, 1, row.len())).row(0).iter().copied().collect())
    }
}

/// The greatest ‖y‖∞ for any input: the bound of the output units, or M = ‖[B b]‖∞ over bounded hidden ones.
pub fn output_bound(model: &Description, params: &[f64]) -> Option<f64> {
    let dense = model.dense.as_ref()?;
    let last = dense.last();
    if !dense.has_linear_output() {
        return last.activation.magnitude();
    }
    if dense.bypass.is_some() {
        return None;
    }
    let hidden = dense.hidden().last()?.activation.magnitude()?;
    let reach = |unit| hidden * last.weights(params).row(unit).norm_l1() + last.bias_of(params, unit).abs();
    Some((0..last.outputs).map(reach).fold(0.0, f64::max))
}

/// The certificate of a model that rejects rows whose `score` exceeds `threshold`.
fn certify(model: &dyn Model, params: &[f64], score: Score, threshold: f64) -> Result<Certificate> {
    let (description, threshold) = (model.description(), super::threshold::with_margin(threshold));
    if let Some(bound) = output_bound(description, params) {
        return Ok(Certificate::Radius(match score {
            Score::Squared => bound + threshold.sqrt(),
            Score::Relative => (1.0 + threshold) * bound,
        }));
    }
    if description.dense.as_ref().is_some_and(|dense| dense.bypass.is_some()) {
        return Ok(Certificate::Unknown("a bypass is not bounded"));
    }
    let Some(dense) = description.dense.as_ref().filter(|dense| dense.is_linear()) else {
        return Ok(Certificate::Unknown("the last hidden layer is not bounded"));
    };
    let features = dense.layers[0].inputs;
    // With y = Hx + c, ‖y − x‖ ≥ σ‖x‖ − ‖c‖ for the least singular value σ of I − H.
    let (least, direction) = least_singular_pair(dense, params)?;
    let offset: Vec<f64> =
        model.forward(params, Matrix::zeros(1, features).as_ref()).output.row(0).iter().copied().collect();
    let far = Matrix::from_fn(1, features, |_, j| offset[j] + FAR * direction[j]);
    if score.of_model(model, params, far.as_ref())[0] <= threshold {
        return Ok(Certificate::Accepts(far.row(0).iter().copied().collect()));
    }
    Ok(match score {
        Score::Squared if least > 1e-12 => Certificate::Radius((norm(&offset) + threshold.sqrt()) / least),
        Score::Squared => Certificate::Unknown("I − BA is singular"),
        Score::Relative => {
            // Acceptance needs (1 − ε)‖y − x‖∞ ≤ ε‖x‖∞, and ‖·‖∞ ≥ ‖·‖₂ / √n.
            let margin = (1.0 - threshold) * least / (features as f64).sqrt() - threshold;
            if margin > 0.0 {
                Certificate::Radius((1.0 - threshold) * max_abs(&offset) / margin)
            } else {
                Certificate::Unknown("I − BA is too near singular for the relative error")
            }
        }
    })
}

impl Scorer {
    /// Its certificate, if it rejects rows whose score exceeds `threshold`.
    pub fn certify(&self, threshold: f64) -> Result<Certificate> {
        let Self::Networks(networks, score) = self else { return Ok(Certificate::Unknown("it is a baseline")) };
        if let [(model, params)] = &networks[..] {
            return certify(&**model, params, *score, threshold);
        }
        // Beyond every network's radius each score is above the threshold, and so is their geometric mean.
        let mut greatest = 0.0_f64;
        for (model, params) in networks {
            match certify(&**model, params, *score, threshold)? {
                Certificate::Radius(radius) => greatest = greatest.max(radius),
                _ => return Ok(Certificate::Unknown("one of its networks is not bounded")),
            }
        }
        Ok(Certificate::Radius(greatest))
    }
}

/// The least singular value of I − BA for a linear network, and the input direction that has it.
///
/// I − BA is the identity outside the span of A's rows and B's columns, so it is decomposed within that span.
fn least_singular_pair(dense: &Dense, params: &[f64]) -> Result<(f64, Vec<f64>)> {
    let (encoder_layers, decoder_layers) = dense.layers.split_at(dense.code_layer + 1);
    let units = decoder_layers[0].inputs;
    let codes = || Matrix::identity(units, units);
    let encoder = encoder_layers.iter().rev().fold(codes(), |product, layer| product * layer.weights(params));
    let decoder = decoder_layers.iter().fold(codes(), |product, layer| layer.weights(params) * product);
    // One more column gives the basis a direction from outside the span, if there is any.
    let spanning = Matrix::from_fn(decoder.nrows(), 2 * units + 1, |i, j| match j {
        _ if j < units => decoder[(i, j)],
        _ if j < 2 * units => encoder[(j - units, i)],
        _ => 0.0,
    });
    let basis = spanning.qr().compute_thin_Q();
    let size = basis.ncols();
    let within = Matrix::identity(size, size) - (basis.transpose() * decoder) * (encoder * &basis);
    let svd = Svd::of(within.as_ref())?;
    Ok((svd.values[size - 1], (&basis * svd.right.col(size - 1)).iter().copied().collect()))
}

#[cfg(test)]
mod tests {
    use autoassoc_api::{ActivationInfo, Layer, Symmetry, random};
    use autoassoc_optim::linear_network::through_weights;

    use super::*;

    #[test]
    fn the_least_singular_value_within_the_span_is_that_of_the_whole_matrix() {
        let bounds = (f64::NEG_INFINITY, f64::INFINITY);
        let activation = ActivationInfo { bounds, max_slope: 1.0, symmetry: Symmetry::Linear, kernel: None };
        for (widths, code_layer) in [(&[12, 2, 12][..], 0), (&[3, 2, 3], 0), (&[9, 5, 3, 4, 9], 1)] {
            let (mut layers, mut size) = (vec![], 0);
            for pair in widths.windows(2) {
                let (inputs, outputs) = (pair[0], pair[1]);
                layers.push(Layer { inputs, outputs, weight: size, mirrored: false, bias: None, activation });
                size += inputs * outputs;
            }
            let (dense, params) =
                (Dense { layers, code_layer, bypass: None }, random::normals(&mut random::stream(0, "test"), size));
            let identity = Matrix::identity(widths[0], widths[0]);
            let whole = (&identity - through_weights(&dense, &params, identity.as_ref())).transpose().to_owned();
            let (least, direction) = least_singular_pair(&dense, &params).unwrap();
            assert!((least - Svd::of(whole.as_ref()).unwrap().values[widths[0] - 1]).abs() < 1e-12);
            let image = whole * Matrix::from_fn(widths[0], 1, |i, _| direction[i]);
            assert!((image.norm_l2() - least).abs() < 1e-12 && (norm(&direction) - 1.0).abs() < 1e-12);
        }
    }
}
