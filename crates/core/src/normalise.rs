//! Training on centred rows of unit RMS, with weights that then take the rows as they are.

use std::sync::Arc;

use autoassoc_api::{Dense, Description, Layer, Matrix, MatrixRef, TrainingData};
use autoassoc_numerics::linalg::{column_means, scale, shifted};

use crate::Coordinates;

/// What was taken from each column of a matrix, and what all were then divided by to give an RMS of 1.
#[derive(Clone)]
pub(crate) struct Standard {
    mean: Vec<f64>,
    spread: f64,
}

impl Standard {
    pub fn of(matrix: MatrixRef, is_centred: bool) -> (Self, Matrix) {
        let mean = if is_centred { column_means(matrix) } else { vec![0.0; matrix.ncols()] };
        let centred = shifted(matrix, &mean);
        let rms = centred.norm_l2() / ((matrix.nrows() * matrix.ncols()) as f64).sqrt();
        let spread = if rms > 0.0 { rms } else { 1.0 };
        (Self { mean, spread }, centred * spread.recip())
    }

    /// The one that leads back.
    fn inverse(&self) -> Self {
        Self { mean: self.mean.iter().map(|mean| -mean / self.spread).collect(), spread: self.spread.recip() }
    }

    /// Makes a layer that took standardised inputs take the original ones.
    pub fn absorb_before(&self, layer: &Layer, params: &mut [f64]) {
        scale(&mut params[layer.weight_range()], self.spread.recip());
        let biases = params[layer.bias_range()].to_vec();
        layer.aim(params, &self.mean, &biases);
    }

    /// Makes a linear layer that gave standardised outputs give the original ones.
    pub fn absorb_after(&self, layer: &Layer, params: &mut [f64]) {
        scale(&mut params[layer.weight_range()], self.spread);
        for (bias, mean) in params[layer.bias_range()].iter_mut().zip(&self.mean) {
            *bias = self.spread * *bias + mean;
        }
    }
}

/// Training rows with their offsets and their common unit taken out, for the setting `normalise`.
pub struct Normalised {
    data: Arc<TrainingData>,
    inputs: Standard,
    targets: Standard,
}

impl Normalised {
    pub fn of(data: &TrainingData) -> Self {
        let (inputs, input_rows) = Standard::of(data.inputs(), true);
        let (targets, target_rows) = (!data.is_autoassociative()).then(|| Standard::of(data.targets(), true)).unzip();
        let data = Arc::new(TrainingData::new(input_rows, target_rows));
        Self { data, targets: targets.unwrap_or_else(|| inputs.clone()), inputs }
    }

    /// Why the scalings cannot be taken into such a model's weights, or would change its objective.
    pub fn supports(model: &Description) -> Result<(), String> {
        crate::components::can_absorb(model)?;
        if !model.objective.is_plain() {
            Err("it needs the squared cost alone; regularise with the optimizer's `decoupled_decay`".into())
        } else {
            Ok(())
        }
    }
}

impl Coordinates for Normalised {
    fn rows(&self) -> &Arc<TrainingData> {
        &self.data
    }

    fn cost_factor(&self) -> f64 {
        self.targets.spread.powi(2)
    }

    fn restore(&self, dense: &Dense, params: &[f64]) -> Vec<f64> {
        absorb(&self.inputs, &self.targets, dense, params)
    }

    fn enter(&self, dense: &Dense, params: &[f64]) -> Vec<f64> {
        absorb(&self.inputs.inverse(), &self.targets.inverse(), dense, params)
    }
}

fn absorb(inputs: &Standard, targets: &Standard, dense: &Dense, params: &[f64]) -> Vec<f64> {
    let mut params = params.to_vec();
    inputs.absorb_before(&dense.layers[0], &mut params);
    targets.absorb_after(dense.last(), &mut params);
    if let Some(bypass) = &dense.bypass {
        // The bypass has no biases, so the code layer's take its offset.
        let encoder = Layer { bias: dense.layers[dense.code_layer].bias, ..bypass.encoder.clone() };
        inputs.absorb_before(&encoder, &mut params);
        targets.absorb_after(&bypass.decoder, &mut params);
    }
    params
}
