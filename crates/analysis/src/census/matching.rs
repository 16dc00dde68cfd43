//! Relabelling one network's hidden units to agree with another's, with no change to its function or its decay.

use autoassoc_api::{Layer, Matrix, Result, Symmetry, Trained};
use autoassoc_numerics::linalg::{Svd, centred_if};
use pathfinding::kuhn_munkres::kuhn_munkres;

use crate::function::probes;

/// The parameters of `run` with its units matched to those of `model` by their outputs; `None` unless it is a dense
/// network with free weights.
pub fn matched(run: &Trained, model: &Trained) -> Result<Option<Vec<f64>>> {
    let Some(dense) = run.description().dense.as_ref().filter(|dense| !dense.is_tied()) else { return Ok(None) };
    let rows = probes(run);
    let [own, wanted] = [run, model].map(|run| run.model.layers(&run.params, rows.as_ref()));
    let mut params = run.params.clone();
    for (index, layer) in dense.hidden().iter().enumerate() {
        let bypass = dense.bypass.as_ref().filter(|_| index == dense.code_layer);
        let next = &dense.layers[index + 1];
        // An odd unit's sign changes by f(−a) = c − f(a), and the next layer's biases must take up c.
        let constant = layer.activation.bounds.0 + layer.activation.bounds.1;
        let is_odd = layer.activation.symmetry == Symmetry::Odd;
        let may_flip = is_odd && (constant == 0.0 || next.bias.is_some() && bypass.is_none());
        let [wanted, own] = [&wanted[index], &own[index]].map(|pass| centred_if(true, pass.outputs.as_ref()));
        let products = wanted.transpose() * &own;
        let map = if layer.activation.is_linear() {
            // The nearest rotation (Procrustes), since a general mixing would change the decay.
            let Svd { left, right, .. } = Svd::of(products.as_ref())?;
            left * right.transpose()
        } else {
            signed_permutation(&products, may_flip)
        };

        if may_flip && constant != 0.0 {
            for unit in (0..layer.outputs).filter(|&unit| map.col(unit).sum() < 0.0) {
                for (output, bias) in next.bias_range().enumerate() {
                    params[bias] += constant * params[next.weight_index(output, unit)];
                }
            }
        }
        for into in [layer].into_iter().chain(bypass.map(|bypass| &bypass.encoder)) {
            mix_units(into, &map, &mut params);
        }
        for onward in [next].into_iter().chain(bypass.map(|bypass| &bypass.decoder)) {
            let weights = onward.weights(&params) * map.transpose();
            onward.set_weights(&mut params, weights.as_ref());
        }
    }
    Ok(Some(params))
}

/// The permutation, with signs if `may_flip`, that pairs each row with the column that gives the greatest sum.
fn signed_permutation(products: &Matrix, may_flip: bool) -> Matrix {
    /// The assignment is solved in whole numbers.
    const RESOLUTION: f64 = 1e9;
    let (size, unit) = (products.nrows(), RESOLUTION / products.norm_max().max(f64::MIN_POSITIVE.sqrt()));
    let sign = |place: (usize, usize)| if may_flip { products[place].signum() } else { 1.0 };
    let gains = pathfinding::matrix::Matrix::from_fn(size, size, |place| (sign(place) * products[place] * unit) as i64);
    let (_, columns) = kuhn_munkres(&gains);
    Matrix::from_fn(size, size, |row, column| if columns[row] == column { sign((row, column)) } else { 0.0 })
}

fn mix_units(layer: &Layer, map: &Matrix, params: &mut [f64]) {
    let weights = map * layer.weights(params);
    let biases = map * Matrix::from_fn(layer.outputs, 1, |unit, _| layer.bias_of(params, unit));
    layer.set_weights(params, weights.as_ref());
    layer.bias_range().zip(biases.col(0).iter()).for_each(|(place, &bias)| params[place] = bias);
}
