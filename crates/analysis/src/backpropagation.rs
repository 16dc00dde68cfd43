//! The squared cost's backward pass in plain matrices, as the paper writes it.

use autoassoc_api::{Dense, LayerPass, Matrix, MatrixRef, Trained};
use autoassoc_numerics::linalg::row_blocks;

/// Some training rows, forward and back.
pub struct Block<'a> {
    pub inputs: MatrixRef<'a>,
    pub layers: Vec<LayerPass>,
    /// For each layer, the cost's derivatives by its outputs. The last is Y − X.
    pub errors: Vec<Matrix>,
    /// For each layer, the cost's derivatives by its weighted sums.
    pub deltas: Vec<Matrix>,
}

impl Block<'_> {
    /// What a layer takes in.
    pub fn below(&self, layer: usize) -> MatrixRef<'_> {
        if layer == 0 { self.inputs } else { self.layers[layer - 1].outputs.as_ref() }
    }
}

/// Every training row, a block at a time.
pub fn blocks<'a>(run: &'a Trained, dense: &'a Dense) -> impl Iterator<Item = Block<'a>> {
    row_blocks(run.data().rows()).map(move |rows| {
        let inputs = run.data().inputs().get(rows.clone(), ..);
        let layers = run.model.layers(&run.params, inputs);
        let mut errors = vec![&layers[layers.len() - 1].outputs - run.data().targets().get(rows, ..)];
        let mut deltas = vec![];
        for (index, (layer, pass)) in dense.layers.iter().zip(&layers).enumerate().rev() {
            let delta = Matrix::from_fn(inputs.nrows(), layer.outputs, |i, j| errors[0][(i, j)] * pass.slopes[(i, j)]);
            if index > 0 {
                errors.insert(0, &delta * layer.weights(&run.params));
                if let Some(bypass) = dense.bypass.as_ref().filter(|_| index == dense.code_layer + 1) {
                    errors[0] += deltas.last().unwrap_or(&delta) * bypass.decoder.weights(&run.params);
                }
            }
            deltas.insert(0, delta);
        }
        Block { inputs, layers, errors, deltas }
    })
}

/// The gradient X′ₗ₋₁ Yₗ of each layer: a column for each unit, and a last row for the biases.
pub struct LayerGradients(pub Vec<Matrix>);

impl LayerGradients {
    /// Starts from the decay's part.
    pub fn new(run: &Trained, dense: &Dense) -> Self {
        // A tied weight is charged once, so each of its two layers bears half.
        let decay = run.description().objective.weight_decay * if dense.is_tied() { 0.5 } else { 1.0 };
        let start = |layer: &autoassoc_api::Layer| {
            let mut gradient = Matrix::zeros(layer.inputs + 1, layer.outputs);
            gradient.subrows_mut(0, layer.inputs).copy_from(layer.weights(&run.params).transpose() * decay);
            gradient
        };
        Self(dense.layers.iter().map(start).collect())
    }

    pub fn add(&mut self, block: &Block) {
        for (layer, (gradient, deltas)) in self.0.iter_mut().zip(&block.deltas).enumerate() {
            let (mut weights, mut biases) = gradient.as_mut().split_at_row_mut(block.below(layer).ncols());
            weights += block.below(layer).transpose() * deltas;
            biases += Matrix::full(1, deltas.nrows(), 1.0) * deltas;
        }
    }
}
