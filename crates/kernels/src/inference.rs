//! A trained network on rows that are seen once, in f64.

use std::sync::Arc;

use autoassoc_api::{Description, Forward, Loss, Matrix, MatrixRef};

use crate::blocks::{Blocks, Matrices};
use crate::loss::Wanted;
use crate::network::Network;
use crate::pass::Pass;
use crate::sweep::{RowSource, Sweeper, Task};

/// The layers alone, under the squared cost.
fn plain(model: &Description) -> Option<Arc<Network>> {
    let mut network = Network::new(model).ok()?;
    (network.loss, network.sparsity, network.contraction) = (Loss::Squared, 0.0, 0.0);
    Some(Arc::new(network))
}

/// ½‖Y − targets‖²; `None` for a model that is [`unsupported`](crate::unsupported).
pub fn squared_cost(model: &Description, params: &[f64], inputs: MatrixRef, targets: MatrixRef) -> Option<f64> {
    let rows = RowSource::Plain(Matrices { ones: None, inputs, targets: Some(targets) });
    Some(Sweeper::new(&plain(model)?).sum(Task::Value, params, rows, &mut []).cost)
}

/// Outputs and codes; `None` for a model that is [`unsupported`](crate::unsupported).
///
/// A row's bits do not depend on the rows beside it.
pub fn infer(model: &Description, params: &[f64], inputs: MatrixRef) -> Option<Forward> {
    let network = plain(model)?;
    let (dense, rows, block_rows) = (&network.dense, inputs.nrows(), network.block_rows::<f64>());
    let mut output = Matrix::zeros(rows, dense.last().outputs);
    let mut codes = Matrix::zeros(rows, dense.layers[dense.code_layer].outputs);
    let (mut pass, mut staged) = (Pass::<f64>::new(&network), Blocks::default());
    for first in (0..rows).step_by(block_rows) {
        let count = block_rows.min(rows - first);
        staged.fill(Matrices { ones: None, inputs: inputs.subrows(first, count), targets: None }, block_rows);
        let block = staged.block(0);
        pass.forward(params, block, dense.layers.len(), Wanted::Objective);
        let units = &mut pass.layers[network.last()];
        if !dense.has_linear_output() {
            let size = output.ncols() * block.width;
            (dense.last().activation.kernel?.f64)(&mut units.outputs[..size], &mut [units.errors.room_for(size)]);
        }
        for (matrix, layer) in [(&mut output, network.last()), (&mut codes, dense.code_layer)] {
            for (unit, line) in pass.layers[layer].outputs.chunks(block.width).take(matrix.ncols()).enumerate() {
                matrix.col_as_slice_mut(unit)[first..][..count].copy_from_slice(&line[..count]);
            }
        }
    }
    Some(Forward { output, codes: Some(codes) })
}
