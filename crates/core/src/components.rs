//! From a dense network in principal coordinates to the same one in the original columns.

use autoassoc_api::{Basis, Dense, Description, Layer};
use autoassoc_numerics::linalg::as_row;

/// Why a network's first and last layers cannot take in an affine change of coordinates, if they cannot.
pub(crate) fn can_absorb(model: &Description) -> Result<(), String> {
    let dense = model.layers()?;
    if !model.has_bias() || dense.is_tied() || !dense.has_linear_output() {
        Err("it needs biases, free (untied) weights and a linear output".into())
    } else if dense.bypass.is_some() && !dense.layers[dense.code_layer].activation.is_linear() {
        Err("with a bypass, it needs a linear code".into())
    } else {
        Ok(())
    }
}

/// The parameters with which the `wide` network does to rows what the `narrow` one does to their coordinates.
pub(crate) fn absorb(basis: &Basis, narrow: &Dense, params: &[f64], wide: &Dense, size: usize) -> Vec<f64> {
    let mut absorbed = vec![0.0; size];
    for (from, to) in narrow.hidden().iter().zip(wide.hidden()) {
        absorbed[to.bias_range()].copy_from_slice(&params[from.bias_range()]);
    }
    for (from, to) in narrow.hidden().iter().zip(wide.hidden()).skip(1) {
        to.set_weights(&mut absorbed, from.weights(params));
    }
    let biases = basis.rows(as_row(&params[narrow.last().bias_range()]));
    absorbed[wide.last().bias_range()].iter_mut().zip(biases.row(0).iter()).for_each(|(place, bias)| *place = *bias);

    let (mut readers, mut writers) =
        (vec![(&narrow.layers[0], wide.layers[0].clone())], vec![(narrow.last(), wide.last())]);
    if let Some((from, to)) = narrow.bypass.as_ref().zip(wide.bypass.as_ref()) {
        // The bypass has no biases, so the code layer's take its offset.
        readers.push((&from.encoder, Layer { bias: wide.layers[wide.code_layer].bias, ..to.encoder.clone() }));
        writers.push((&from.decoder, &to.decoder));
    }
    for (from, to) in readers {
        to.set_weights(&mut absorbed, (from.weights(params) * basis.axes().transpose()).as_ref());
        let at_centre = absorbed[to.bias_range()].to_vec();
        to.aim(&mut absorbed, basis.centre(), &at_centre);
    }
    for (from, to) in writers {
        to.set_weights(&mut absorbed, (basis.axes() * from.weights(params)).as_ref());
    }
    absorbed
}
