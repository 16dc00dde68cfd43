//! The radius beyond which a model rejects every row, where one can be proved.

use autoassoc_api::linalg::{Svd, max_abs, norm};
use autoassoc_api::linear::through_weights;
use autoassoc_api::{Description, Matrix, Model, Result};

use crate::detection::Score;

/// I − BA is formed in full, so wider linear models go without.
const MOST_FEATURES: usize = 4096;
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

/// The greatest ‖y‖∞ for any input: the bound of the output units, or M = ‖[B b]‖∞ over bounded hidden ones.
pub fn output_bound(model: &Description, params: &[f64]) -> Option<f64> {
    let dense = model.dense.as_ref()?;
    let last = dense.last();
    if !dense.has_linear_output() {
        return last.activation.magnitude();
    }
    let hidden = dense.hidden().last()?.activation.magnitude()?;
    let reach = |unit| hidden * last.weights(params).row(unit).norm_l1() + last.bias_of(params, unit).abs();
    Some((0..last.outputs).map(reach).fold(0.0, f64::max))
}

/// The certificate of a model that rejects rows whose `score` exceeds `threshold`.
pub fn certify(model: &dyn Model, params: &[f64], score: Score, threshold: f64) -> Result<Certificate> {
    let description = model.description();
    if let Some(bound) = output_bound(description, params) {
        return Ok(Certificate::Radius(match score {
            Score::Squared => bound + threshold.sqrt(),
            Score::Relative => (1.0 + threshold) * bound,
        }));
    }
    let Some(dense) = description.dense.as_ref().filter(|dense| dense.is_linear()) else {
        return Ok(Certificate::Unknown("the last hidden layer is not bounded"));
    };
    let features = dense.layers[0].inputs;
    if features > MOST_FEATURES {
        return Ok(Certificate::Unknown("the linear model is too wide to decompose"));
    }
    // With y = Hx + c, ‖y − x‖ ≥ σ‖x‖ − ‖c‖ for the least singular value σ of I − H.
    let identity = Matrix::identity(features, features);
    let map = through_weights(dense, params, identity.as_ref());
    let svd = Svd::of((&identity - &map).as_ref())?;
    let offset: Vec<f64> =
        model.forward(params, Matrix::zeros(1, features).as_ref()).output.row(0).iter().copied().collect();
    let least = svd.values[features - 1];

    let resting = Matrix::from_fn(1, features, |_, j| offset[j]);
    let far = Matrix::from_fn(1, features, |_, j| resting[(0, j)] + FAR * svd.left[(j, features - 1)]);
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
                Certificate::Unknown("I − BA is too near singular for eq. 5")
            }
        }
    })
}
