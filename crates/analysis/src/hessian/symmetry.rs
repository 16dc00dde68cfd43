//! The null eigenvalues that say nothing against a minimum.

use autoassoc_api::{Dense, Layer, Matrix, MatrixRef, Result, Symmetry, Trained};
use autoassoc_numerics::linalg::{Svd, norm};

/// How many of the Hessian's null directions are moves that leave the network's outputs as they are.
///
/// The moves are built at this very point and not counted by formula, since at a degenerate
/// point such as the origin they collapse, and a formula would excuse null directions that are real.
pub fn explained_nulls(run: &Trained, hessian: MatrixRef, coordinates: &[f64], zero: f64) -> Result<usize> {
    let Ok(dense) = run.description().stack() else { return Ok(0) };
    let mut moves = unseen_input_moves(run, dense)?;
    for pair in dense.layers.windows(2) {
        moves.extend(layer_moves(&run.params, &pair[0], &pair[1]));
    }
    for step in &mut moves {
        step.iter_mut().zip(coordinates).for_each(|(entry, unit)| *entry /= unit);
    }
    let lengths: Vec<f64> = moves.iter().map(|step| norm(step).max(1e-4)).collect();
    let span = Svd::of(Matrix::from_fn(coordinates.len(), moves.len(), |i, j| moves[j][i] / lengths[j]).as_ref())?;
    let basis = span.left.subcols(0, span.values.iter().filter(|&&value| value > 1e-4).count());
    Ok(Svd::of((hessian * basis).as_ref())?.values.iter().filter(|&&value| value <= zero).count())
}

/// Mixings, scalings and shifts of a layer's units that the next layer undoes.
fn layer_moves(params: &[f64], layer: &Layer, next: &Layer) -> Vec<Vec<f64>> {
    // Adds a little of `from`, a unit or the constant 1, to `unit`, and takes its effect out of the next layer.
    let mix = |unit: usize, from: Option<usize>| {
        let mut step = vec![0.0; params.len()];
        for input in 0..layer.inputs {
            step[layer.weight_index(unit, input)] += from.map_or(0.0, |from| params[layer.weight_index(from, input)]);
        }
        if let Some(start) = layer.bias {
            step[start + unit] += from.map_or(1.0, |from| params[start + from]);
        }
        for output in 0..next.outputs {
            let place = from.map(|from| next.weight_index(output, from)).or(next.bias.map(|start| start + output));
            place.into_iter().for_each(|place| step[place] -= params[next.weight_index(output, unit)]);
        }
        step
    };
    let units = 0..layer.outputs;
    match layer.activation.symmetry {
        Symmetry::Linear => {
            let sources = || units.clone().map(Some).chain(layer.bias.map(|_| None));
            units.clone().flat_map(|unit| sources().map(move |from| mix(unit, from))).collect()
        }
        Symmetry::Homogeneous => units.map(|unit| mix(unit, Some(unit))).collect(),
        Symmetry::Odd | Symmetry::Permutation => vec![],
    }
}

/// Changes of the first layer along directions in which the data does not vary.
fn unseen_input_moves(run: &Trained, dense: &Dense) -> Result<Vec<Vec<f64>>> {
    let (first, spectrum) = (&dense.layers[0], run.spectrum()?);
    if spectrum.rank() == first.inputs {
        return Ok(vec![]);
    }
    let complement = Matrix::identity(first.inputs, first.inputs) - &spectrum.vectors * spectrum.vectors.transpose();
    let unseen = Svd::of(complement.as_ref())?;
    let mut moves = vec![];
    for direction in unseen.range(0.5).col_iter() {
        for unit in 0..first.outputs {
            let mut step = vec![0.0; run.params.len()];
            direction.iter().enumerate().for_each(|(input, &entry)| step[first.weight_index(unit, input)] = entry);
            first.aim(&mut step, &spectrum.centre, &vec![0.0; first.outputs]);
            moves.push(step);
        }
    }
    Ok(moves)
}
