//! Whether a nonlinear network is on the endless way to being a linear one.

use autoassoc_api::{Matrix, Result, Trained};
use autoassoc_numerics::linalg::{Svd, centred_if, column_means, row_blocks};

/// How near the floor the cost must be, as a share of it.
const NEAR_FLOOR: f64 = 0.05;
/// The most that a unit's slope may vary over the rows, as its deviation over its mean.
const LINEAR_RANGE: f64 = 0.4;
/// The factor by which the test draws each unit's sums toward their centre.
const CONTRACTION: f64 = 0.9;

/// True if the cost is near the floor, the units are in their linear range, and shrinking that
/// range further, with a decoder grown to match, is no worse.
pub fn is_linearising(run: &Trained, objective: f64) -> Result<bool> {
    let (model, data) = (run.description(), run.data());
    let is_candidate = model.objective.is_plain() && model.floor_is_bound() && !model.is_linear();
    let Some(dense) = model.dense.as_ref().filter(|dense| is_candidate && dense.is_shallow()) else { return Ok(false) };
    let floor = run.spectrum()?.floor(model.bottleneck);
    if objective - floor > NEAR_FLOOR * floor.max(1e-3 * data.fine_energy()) {
        return Ok(false);
    }
    let (outputs, slopes) = hidden_layer(run, &run.params);
    let rows = (data.rows() as f64).sqrt();
    let deviations = centred_if(true, slopes.as_ref());
    let spreads = column_means(slopes.as_ref())
        .into_iter()
        .zip(deviations.col_iter())
        .map(|(mean, column)| column.norm_l2() / (rows * mean));
    let widest =
        spreads.fold(0.0, |widest: f64, spread| if spread.is_nan() { f64::INFINITY } else { widest.max(spread) });
    // A unit whose slope does not vary at all is linear already, and has nowhere to go.
    if !(1e-14..LINEAR_RANGE).contains(&widest) {
        return Ok(false);
    }

    let (first, centre) = (&dense.layers[0], &run.spectrum()?.centre);
    let at_centre = |unit: usize| {
        first.bias_of(&run.params, unit)
            + centre.iter().enumerate().map(|(i, x)| run.params[first.weight_index(unit, i)] * x).sum::<f64>()
    };
    let mut contracted = run.params.clone();
    autoassoc_numerics::linalg::scale(&mut contracted[first.weight_range()], CONTRACTION);
    first.aim(&mut contracted, centre, &(0..first.outputs).map(at_centre).collect::<Vec<_>>());
    let gain = explained(run, &hidden_layer(run, &contracted).0)? - explained(run, &outputs)?;
    Ok(gain > -1e-11 * data.energy())
}

/// The outputs and slopes of the hidden units on every training row.
fn hidden_layer(run: &Trained, params: &[f64]) -> (Matrix, Matrix) {
    let mut outputs = Matrix::zeros(run.data().rows(), run.description().bottleneck);
    let mut slopes = outputs.clone();
    for rows in row_blocks(run.data().rows()) {
        let pass = run.model.layers(params, run.data().inputs().get(rows.clone(), ..)).swap_remove(0);
        outputs.get_mut(rows.clone(), ..).copy_from(pass.outputs);
        slopes.get_mut(rows, ..).copy_from(pass.slopes);
    }
    (outputs, slopes)
}

/// The energy that the best decoder recovers from these hidden outputs.
fn explained(run: &Trained, hidden: &Matrix) -> Result<f64> {
    let biased = run.description().has_bias();
    // Centring twice leaves no trace of a mean that dwarfs the variation.
    let svd = Svd::of(centred_if(biased, centred_if(biased, hidden.as_ref()).as_ref()).as_ref())?;
    Ok((svd.range(1e-12).transpose() * run.data().targets()).squared_norm_l2())
}
