use autoassoc_api::{Description, Error, Iterate, Matrix, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc_numerics::linalg::Svd;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::descent::Descent;
use crate::last_layer::solve_last_layer;

/// Alternating least squares, for linear networks: the best encoder for the decoder, then the best decoder for that.
#[derive(Deserialize, JsonSchema)]
pub struct AlternatingLeastSquares {}

impl Optimizer for AlternatingLeastSquares {
    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        model.linear_pair().and(model.separable()).map(drop)
    }

    fn start(&self, problem: &mut dyn Problem, _: &Iterate, _: u64) -> Result<Box<dyn Stepper>> {
        Ok(Box::new(State(Descent::new(problem))))
    }

    fn memory(&self, model: &Description) -> f64 {
        8.0 * (model.bottleneck as f64).powi(2)
    }

    fn solves_last_layer(&self) -> bool {
        true
    }
}

struct State(Descent);

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        if self.0.has_stalled(at) {
            return Ok(Progress::Stalled);
        }
        let model = problem.description();
        let (encoder, decoder) = model.linear_pair().map_err(Error::failure)?;
        let spectrum = problem.data().spectrum(model.has_bias())?;
        // B′B·A·X′X + μA = B′X′X is diagonal in B's singular vectors and the data's eigenvectors.
        let svd = Svd::of(decoder.weights(&at.params))?;
        let overlaps = svd.range(1e-12).transpose() * &spectrum.vectors;
        let solved = Matrix::from_fn(overlaps.nrows(), overlaps.ncols(), |i, j| {
            overlaps[(i, j)] * svd.values[i]
                / (svd.values[i].powi(2) + model.objective.weight_decay / spectrum.eigenvalues[j])
        });
        let weights = svd.right.subcols(0, solved.nrows()) * solved * spectrum.vectors.transpose();
        encoder.set_weights(&mut at.params, weights.as_ref());
        encoder.aim(&mut at.params, &spectrum.centre, &vec![0.0; encoder.outputs]);
        solve_last_layer(problem, &mut at.params)?;
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }
}
