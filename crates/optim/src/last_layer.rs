use autoassoc_api::{Error, Matrix, Moments, Problem, Result};
use autoassoc_numerics::faer::Side;
use autoassoc_numerics::faer::linalg::solvers::Solve;

/// Keeps the solve defined where hidden outputs are collinear, relative to each unit's variance.
const DAMPING: f64 = 1e-12;

/// Sets the output layer to the ridge regression of the targets on the last hidden outputs.
///
/// Hidden outputs that have overflowed leave the layer as it is; the objective then shows it.
pub fn solve_last_layer(problem: &mut dyn Problem, params: &mut [f64]) -> Result<()> {
    let model = problem.description();
    let (layer, decay) = (model.separable().map_err(Error::failure)?.last().clone(), model.objective.weight_decay);
    let rows = problem.data().rows() as f64;
    let separable = problem.separable().ok_or_else(|| Error::failure("the engine cannot solve for the last layer"))?;
    let Moments { hidden_mean, target_mean, gram, cross } = separable.moments(params);

    // A unit whose variation is lost in rounding gets no weight, rather than an enormous one.
    let units = layer.inputs;
    let largest = (0..units).map(|unit| gram[(unit, unit)] + rows * hidden_mean[unit].powi(2)).fold(0.0, f64::max);
    let inverse_length = |unit: usize| {
        let square = gram[(unit, unit)] + decay;
        if square > 1e-22 * largest { square.sqrt().recip() } else { 0.0 }
    };
    let scales: Vec<f64> = (0..units).map(inverse_length).collect();
    let normal =
        Matrix::from_fn(units, units, |i, j| if i == j { 1.0 + DAMPING } else { scales[i] * gram[(i, j)] * scales[j] });
    let Ok(factor) = normal.llt(Side::Lower) else { return Ok(()) };
    let mut solution = factor.solve(Matrix::from_fn(units, layer.outputs, |i, j| scales[i] * cross[(i, j)]));
    // One refinement takes the damping back out of every direction that did not need it.
    solution += factor.solve(&solution) * DAMPING;

    let weights = Matrix::from_fn(layer.outputs, units, |output, unit| scales[unit] * solution[(unit, output)]);
    if weights.is_all_finite() {
        layer.set_weights(params, weights.as_ref());
        layer.aim(params, &hidden_mean, &target_mean);
    }
    Ok(())
}
