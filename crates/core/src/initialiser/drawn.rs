//! Random starts.

use autoassoc_api::random::Generator;
use autoassoc_api::{Description, Error, ParameterRole, Result, TensorSlot, TrainingData, random};
use rand::Rng;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Initialiser;

/// Zero biases, unit gains and drawn weights. Each weight matrix has its own stream, so that
/// networks with and without biases, tied or free, share the weights that they both have.
fn draw(model: &Description, seed: u64, weight: impl Fn(&TensorSlot, &mut Generator) -> f64) -> Vec<f64> {
    let mut params = vec![0.0; model.size()];
    for gains in model.tensors.iter().filter(|tensor| tensor.role == ParameterRole::Gain) {
        params[gains.range.clone()].fill(1.0);
    }
    for (index, tensor) in model.tensors.iter().filter(|tensor| tensor.is_weight()).enumerate() {
        let mut generator = random::stream(seed, &format!("weights {index}"));
        params[tensor.range.clone()].fill_with(|| weight(tensor, &mut generator));
    }
    params
}

/// Uniform within ±√(6 / (inputs + outputs)), and zero biases.
#[derive(Deserialize, JsonSchema)]
pub struct Glorot {}

impl Initialiser for Glorot {
    fn initialise(&self, model: &Description, _: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        Ok(draw(model, seed, |tensor, generator| {
            let fans = tensor.shape.iter().take(2).sum::<usize>() * tensor.shape.iter().skip(2).product::<usize>();
            (6.0 / fans as f64).sqrt() * (2.0 * generator.random::<f64>() - 1.0)
        }))
    }
}

/// Normal weights of deviation √(2 / inputs), and zero biases (He et al., 2015). It suits ReLU, SiLU and GELU units.
#[derive(Deserialize, JsonSchema)]
pub struct He {}

impl Initialiser for He {
    fn initialise(&self, model: &Description, _: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        Ok(draw(model, seed, |tensor, generator| {
            (2.0 / tensor.shape[1..].iter().product::<usize>() as f64).sqrt() * random::normal(generator)
        }))
    }
}

/// Standard normal weights, and zero biases.
#[derive(Deserialize, JsonSchema)]
pub struct Normal {}

impl Initialiser for Normal {
    fn initialise(&self, model: &Description, _: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        Ok(draw(model, seed, |_, generator| random::normal(generator)))
    }
}

/// Normal weights of deviation 0.001, and zero biases.
#[derive(Deserialize, JsonSchema)]
pub struct Small {}

impl Initialiser for Small {
    fn initialise(&self, model: &Description, _: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        Ok(draw(model, seed, |_, generator| 1e-3 * random::normal(generator)))
    }
}

/// As `small`, with each decoder matrix starting as the transpose of the encoder's.
#[derive(Deserialize, JsonSchema)]
pub struct Balanced {}

impl Initialiser for Balanced {
    fn initialise(&self, model: &Description, data: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        let drawn = Small {}.initialise(model, data, seed)?;
        let mut params = drawn.clone();
        let dense = model.layers().map_err(Error::input)?;
        for (encoder, decoder) in dense.layers[..=dense.code_layer].iter().zip(dense.layers.iter().rev()) {
            decoder.set_weights(&mut params, encoder.weights(&drawn).transpose());
        }
        if let Some(bypass) = &dense.bypass {
            bypass.decoder.set_weights(&mut params, bypass.encoder.weights(&drawn).transpose());
        }
        Ok(params)
    }

    fn check(&self, model: &Description) -> Result<()> {
        let layers = &model.layers().map_err(Error::input)?.layers;
        let mirrored =
            layers.len() % 2 == 0 && layers.iter().zip(layers.iter().rev()).all(|(a, b)| a.inputs == b.outputs);
        if mirrored { Ok(()) } else { Err(Error::input("it needs a decoder that mirrors the encoder")) }
    }
}
