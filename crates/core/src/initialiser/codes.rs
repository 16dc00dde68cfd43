//! Starts at which a network already gives chosen codes, and reconstructs the rows from them.

use std::sync::Arc;

use autoassoc_api::random::sample_rows;
use autoassoc_api::{
    ActivationInfo, Dense, Description, Error, Layer, Loss, Matrix, MatrixRef, Objective, Result, TensorSlot,
    TrainingData,
};
use autoassoc_kernels::FusedProblem;
use autoassoc_numerics::linalg::{Svd, as_row, column_means, shifted, take_rows};
use autoassoc_optim::executor::{Monitoring, Stopping, TrainingSettings, train};
use autoassoc_optim::{Adam, AdamSettings, Batching, RateSchedule};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Glorot, Initialiser};
use crate::isomap::{self, Isomap};
use crate::normalise::Standard;

/// The steps in which a half is fitted.
const STEPS: u64 = 300;
const RATE: f64 = 1e-2;
const BATCH: usize = 128;

/// The principal components as codes, at unit variance. With a bypass, or one linear hidden layer, the network
/// starts exactly at PCA. In any other, each half is fitted to those codes.
#[derive(Deserialize, JsonSchema)]
pub struct Pca {}

impl Initialiser for Pca {
    fn initialise(&self, model: &Description, data: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        let (spectrum, rows) = (data.spectrum(model.has_bias())?, data.rows() as f64);
        let encoder = Matrix::from_fn(data.inputs().ncols(), model.bottleneck, |input, unit| {
            if unit < spectrum.rank() {
                spectrum.vectors[(input, unit)] * (rows / spectrum.eigenvalues[unit]).sqrt()
            } else {
                0.0
            }
        });
        let centre = as_row(&spectrum.centre) * &encoder;
        let codes = shifted((data.inputs() * &encoder).as_ref(), &column_means(centre.as_ref()));
        Start { model, seed, steps: STEPS, is_linear: true }.at(data.inputs(), codes, Some(encoder), data.targets())
    }

    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        supports(model)
    }
}

/// Isomap's coordinates as codes, at unit variance, with each half fitted to them. It unrolls a folded surface,
/// on which other starts end in poor minima.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Geodesic {
    /// How many nearest neighbours each row is joined to. Too many cut across the folds, and too few leave holes.
    #[schemars(range(min = 1, max = 100))]
    neighbours: usize,
    /// The most training rows to use. The time grows with their square.
    #[schemars(range(min = 2, max = 5000))]
    rows: usize,
    /// The steps of Adam that fit each half.
    steps: u64,
}

impl Default for Geodesic {
    fn default() -> Self {
        Self { neighbours: isomap::NEIGHBOURS, rows: isomap::ROWS, steps: STEPS }
    }
}

impl Initialiser for Geodesic {
    fn initialise(&self, model: &Description, data: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        let fit = || {
            let sample = data.sample(self.rows);
            let codes = Isomap::codes(data, &sample, self.neighbours, model.bottleneck)?;
            Start { model, seed, steps: self.steps, is_linear: false }.at(
                sample.inputs(),
                codes,
                None,
                sample.targets(),
            )
        };
        // It costs as much as a short run, and all optimizers of a network share it.
        data.shared_by((*self, format!("{:?}", model.dense), seed), fit)
    }

    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        supports(model)
    }
}

fn supports(model: &Description) -> std::result::Result<(), String> {
    let dense = model.layers()?;
    if dense.is_tied() {
        Err("it needs free (untied) weights".into())
    } else if dense.bypass.is_some() && !dense.has_linear_output() {
        Err("with a bypass, it needs a linear output".into())
    } else if dense.layers.iter().any(|layer| layer.activation.kernel.is_none()) {
        Err("it needs built-in activations".into())
    } else {
        Ok(())
    }
}

struct Start<'a> {
    model: &'a Description,
    seed: u64,
    steps: u64,
    /// Whether a half that has a linear map leaves all to it.
    is_linear: bool,
}

impl Start<'_> {
    /// Parameters that take `inputs` to `codes` of mean 0 and variance 1, and those to `targets`.
    /// `encoder` is the linear map to the codes, where that is known.
    fn at(&self, inputs: MatrixRef, codes: Matrix, encoder: Option<Matrix>, targets: MatrixRef) -> Result<Vec<f64>> {
        let dense = self.model.layers().map_err(Error::input)?;
        let (encoder_layers, decoder_layers) = dense.layers.split_at(dense.code_layer + 1);
        let mut params = Glorot {}.initialise(self.model, &TrainingData::new(Matrix::zeros(0, 0), None), self.seed)?;
        let activation = &encoder_layers[dense.code_layer].activation;
        let (centre, spread) = match &dense.bypass {
            None => working_range(activation),
            // With its last layer at zero, the encoder adds what its units give at rest.
            Some(_) if self.is_linear => (at_rest(activation), 1.0),
            Some(_) => (working_range(activation).0, 1.0),
        };
        let codes = Matrix::from_fn(codes.nrows(), codes.ncols(), |i, j| centre + spread * codes[(i, j)]);
        let bypass = dense.bypass.as_ref();
        let shift = self.fit(
            &mut params,
            encoder_layers,
            bypass.map(|bypass| &bypass.encoder),
            inputs,
            codes.as_ref(),
            encoder,
        )?;
        let codes = shifted(codes.as_ref(), &shift);
        self.fit(&mut params, decoder_layers, bypass.map(|bypass| &bypass.decoder), codes.as_ref(), targets, None)?;
        Ok(params)
    }

    /// Fits one half: first its linear map by least squares, if it has one, and then its layers to what is left.
    /// Returns how far its outputs are below the targets throughout, for want of a linear bias.
    fn fit(
        &self,
        params: &mut [f64],
        layers: &[Layer],
        bypass: Option<&Layer>,
        inputs: MatrixRef,
        targets: MatrixRef,
        map: Option<Matrix>,
    ) -> Result<Vec<f64>> {
        let last = &layers[layers.len() - 1];
        let mut shift = vec![0.0; last.outputs];
        let Some(linear) = bypass.or(Some(last).filter(|_| layers.len() == 1 && last.activation.is_linear())) else {
            return self.fit_layers(params, layers, inputs, targets).map(|()| shift);
        };
        let biased = last.bias.is_some();
        let map = map.map_or_else(|| least_squares(inputs, targets, biased), Ok)?;
        params[last.weight_range()].fill(0.0);
        linear.set_weights(params, map.transpose());
        let mean_image = Matrix::from_fn(1, inputs.ncols(), |_, j| inputs.col(j).sum() / inputs.nrows() as f64) * &map;
        let mut offsets: Vec<f64> =
            column_means(targets).iter().zip(mean_image.row(0).iter()).map(|(mean, image)| mean - image).collect();
        if biased && last.activation.is_linear() {
            params[last.bias_range()].copy_from_slice(&offsets);
        } else {
            let own = if self.is_linear { at_rest(&last.activation) } else { working_range(&last.activation).0 };
            offsets.iter_mut().for_each(|offset| *offset -= own);
            shift = offsets;
        }
        if bypass.is_some() && !self.is_linear {
            self.fit_layers(params, layers, inputs, shifted((targets - inputs * &map).as_ref(), &shift).as_ref())?;
        }
        Ok(shift)
    }

    /// Trains these layers alone, on standardised inputs and targets, and then takes the scalings into the weights.
    fn fit_layers(&self, params: &mut [f64], layers: &[Layer], inputs: MatrixRef, targets: MatrixRef) -> Result<()> {
        let (first, last, rows) =
            (&layers[0], &layers[layers.len() - 1], sample_rows(inputs.nrows(), inputs.nrows().min(5000)));
        let (input_scaling, inputs) = Standard::of(take_rows(inputs, &rows).as_ref(), first.bias.is_some());
        let mut targets = take_rows(targets, &rows);
        let mut target_scaling = None;
        if last.activation.is_linear() {
            let (scaling, standard) = Standard::of(targets.as_ref(), last.bias.is_some());
            (target_scaling, targets) = (Some(scaling), standard);
            params[last.bias_range()].fill(0.0);
        }
        let (half, range) = self.half(layers);
        let data = Arc::new(TrainingData::new(inputs, Some(targets)));
        let mut problem =
            FusedProblem::<f32>::new(&half, &data).ok_or_else(|| Error::failure("an activation has no kernel"))?;
        let batching = Batching { batch_size: Some(BATCH), warmup: self.steps / 10, ..Batching::default() };
        let settings = AdamSettings {
            lr: RATE * (64.0 / first.outputs as f64).min(1.0).sqrt(),
            schedule: RateSchedule::Linear,
            batching,
            ..AdamSettings::default()
        };
        let stopping = Stopping { max_steps: self.steps, epochs: None, tolerance: 0.0 };
        let training = TrainingSettings {
            stages: vec![(Arc::new(Adam { settings, decoupled_decay: 0.0 }), stopping)],
            monitoring: Monitoring { record_every: Some(u64::MAX), ..Monitoring::default() },
        };
        let fitted = train(&mut problem, params[range.clone()].to_vec(), &training, self.seed, &mut ())?;
        params[range].copy_from_slice(&fitted.at.params);

        input_scaling.absorb_before(first, params);
        if let Some(scaling) = target_scaling {
            scaling.absorb_after(last, params);
        }
        Ok(())
    }

    /// Consecutive layers as a network of their own under the squared cost, and where their parameters lie.
    fn half(&self, layers: &[Layer]) -> (Description, std::ops::Range<usize>) {
        let last = &layers[layers.len() - 1];
        let (start, end) = (layers[0].weight, last.weight_range().end.max(last.bias_range().end));
        let layer = |layer: &Layer| Layer {
            weight: layer.weight - start,
            bias: layer.bias.map(|bias| bias - start),
            ..layer.clone()
        };
        let tensor = |tensor: &TensorSlot| TensorSlot {
            range: tensor.range.start - start..tensor.range.end - start,
            ..tensor.clone()
        };
        let half = Description {
            tensors: self
                .model
                .tensors
                .iter()
                .filter(|tensor| (start..end).contains(&tensor.range.start))
                .map(tensor)
                .collect(),
            bottleneck: layers[0].outputs,
            dense: Some(Dense { layers: layers.iter().map(layer).collect(), code_layer: 0, bypass: None }),
            objective: Objective { loss: Some(Loss::Squared), weight_decay: 0.0, penalised: false },
            terms: Some(vec![]),
            autoassociative: false,
            is_solved: false,
        };
        (half, start..end)
    }
}

/// The map from `inputs` to `targets`, both centred if there is a bias, on all but the inputs' faintest directions.
fn least_squares(inputs: MatrixRef, targets: MatrixRef, is_centred: bool) -> Result<Matrix> {
    const FAINT: f64 = 1e-2;
    let svd = Svd::of(autoassoc_numerics::linalg::centred_if(is_centred, inputs).as_ref())?;
    let rank = svd.rank(FAINT);
    let inverse = Matrix::from_fn(inputs.ncols(), rank, |input, axis| svd.right[(input, axis)] / svd.values[axis]);
    Ok(inverse * (svd.range(FAINT).transpose() * targets))
}

/// The mean and the deviation of codes that such units can give.
fn working_range(activation: &ActivationInfo) -> (f64, f64) {
    const DEVIATIONS: f64 = 3.0;
    match activation.bounds {
        (low, high) if high.is_finite() => (0.5 * (low + high), 0.5 * (high - low) / DEVIATIONS),
        (low, _) if low.is_finite() => (low + DEVIATIONS, 1.0),
        _ => (0.0, 1.0),
    }
}

/// A unit's output for a sum of 0.
fn at_rest(activation: &ActivationInfo) -> f64 {
    let mut value = [0.0];
    activation.kernel.iter().for_each(|kernel| (kernel.f64)(&mut value, &mut [&mut [0.0]]));
    value[0]
}
