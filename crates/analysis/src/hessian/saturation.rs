use autoassoc_api::{Dense, Trained};

use crate::backpropagation::blocks;

/// The share of the error signal that nonlinear units let through, from 1 at their steepest to 0.
///
/// Rows count by their error: a unit that is flat only where the network is right blocks nothing.
pub struct Saturation {
    /// The least share of any unit.
    pub least_unit: f64,
    /// The least, over the layers, of the greatest share of a unit in the layer.
    pub least_layer: f64,
}

/// `None` for a linear network.
pub fn measure(run: &Trained, dense: &Dense) -> Option<Saturation> {
    if dense.is_linear() {
        return None;
    }
    let mut signals: Vec<Vec<(f64, f64)>> = dense.layers.iter().map(|layer| vec![(0.0, 0.0); layer.outputs]).collect();
    for block in blocks(run, dense) {
        for ((units, pass), errors) in signals.iter_mut().zip(&block.layers).zip(&block.errors) {
            for (unit, (passed, arrived)) in units.iter_mut().enumerate() {
                for (slope, error) in pass.slopes.col_as_slice(unit).iter().zip(errors.col_as_slice(unit)) {
                    // Where no error arrives at all, every row counts alike.
                    let weight = error.abs() + 1e-150;
                    (*passed, *arrived) = (*passed + weight * slope.abs(), *arrived + weight);
                }
            }
        }
    }
    let mut saturation = Saturation { least_unit: 1.0, least_layer: 1.0 };
    for (layer, units) in dense.layers.iter().zip(signals) {
        let shares = units.iter().map(|(passed, arrived)| passed / (arrived * layer.activation.max_slope));
        saturation.least_unit = shares.clone().fold(saturation.least_unit, f64::min);
        saturation.least_layer = saturation.least_layer.min(shares.fold(0.0, f64::max));
    }
    Some(saturation)
}
