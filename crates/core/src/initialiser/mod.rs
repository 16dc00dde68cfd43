//! Where training starts.

mod codes;
mod isomap;

use std::path::PathBuf;

use autoassoc_api::random::{self, Generator};
use autoassoc_api::{Description, Error, Result, TensorSlot, TrainingData, linear};
use rand::Rng;
use schemars::JsonSchema;
use serde::Deserialize;

pub use codes::{Geodesic, Pca};

use crate::TensorFile;

/// A plugin that gives a model its first parameters.
pub trait Initialiser: Send + Sync {
    /// The flat parameters. Any randomness comes from `seed`.
    fn initialise(&self, model: &Description, data: &TrainingData, seed: u64) -> Result<Vec<f64>>;

    /// Refuses, before any training, a model that it cannot initialise.
    fn check(&self, _model: &Description) -> Result<()> {
        Ok(())
    }

    /// Why it does not apply to such a model, if it does not. A sweep skips that model, where `check` would refuse it.
    fn supports(&self, _model: &Description) -> std::result::Result<(), String> {
        Ok(())
    }
}

autoassoc_api::family!(Initialiser, "initialiser");

/// Zero biases and drawn weights. Each weight matrix has its own stream, so that
/// networks with and without biases, tied or free, share the weights that they both have.
fn draw(model: &Description, seed: u64, weight: impl Fn(&TensorSlot, &mut Generator) -> f64) -> Vec<f64> {
    let mut params = vec![0.0; model.size()];
    for (index, tensor) in model.tensors.iter().filter(|tensor| !tensor.is_bias()).enumerate() {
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
            let fans = (tensor.shape[0] + tensor.shape[1]) * tensor.shape[2..].iter().product::<usize>();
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

/// Parameters written out in the experiment.
#[derive(Deserialize, JsonSchema)]
pub struct Explicit {
    /// Layer by layer: each unit's weights in turn, then the layer's biases.
    weights: Vec<f64>,
}

impl Initialiser for Explicit {
    fn initialise(&self, _: &Description, _: &TrainingData, _: u64) -> Result<Vec<f64>> {
        Ok(self.weights.clone())
    }

    fn check(&self, model: &Description) -> Result<()> {
        let (given, size) = (self.weights.len(), model.size());
        let tensors: Vec<_> =
            model.tensors.iter().map(|tensor| format!("{} {:?}", tensor.name, tensor.shape)).collect();
        let fix = format!("`weights` has {given} numbers, and the model needs {size}: {}", tensors.join(", "));
        if given == size { Ok(()) } else { Err(Error::input(fix)) }
    }
}

/// The critical point of the linear problem at which the units hold chosen eigenvectors: B = A′ = U_J.
#[derive(Deserialize, JsonSchema)]
pub struct CriticalPoint {
    /// J, counting from 1 for the largest eigenvalue. Units past the list are zero.
    #[schemars(inner(range(min = 1)))]
    eigenvectors: Vec<usize>,
}

impl Initialiser for CriticalPoint {
    fn initialise(&self, model: &Description, data: &TrainingData, _: u64) -> Result<Vec<f64>> {
        let (layers, spectrum) = (&model.layers().map_err(Error::input)?.layers, data.spectrum(model.has_bias())?);
        if let Some(number) = self.eigenvectors.iter().find(|&&number| number > spectrum.rank()) {
            return Err(Error::input(format!("there is no eigenvector {number} in data of rank {}", spectrum.rank())));
        }
        let chosen: Vec<usize> = self.eigenvectors.iter().map(|number| number - 1).collect();
        Ok(linear::critical_point(model, (&layers[0], &layers[1]), spectrum, &chosen))
    }

    fn check(&self, model: &Description) -> Result<()> {
        let dense = model.layers().map_err(Error::input)?;
        let (chosen, features) = (&self.eigenvectors, dense.layers[0].inputs);
        let is_valid =
            |(position, number): (usize, &usize)| *number <= features && !chosen[..position].contains(number);
        if !(dense.is_shallow() && model.autoassociative) {
            Err(Error::input("it needs one hidden layer, no bypass, and the inputs as targets"))
        } else if chosen.len() > model.bottleneck || !chosen.iter().enumerate().all(is_valid) {
            let units = model.bottleneck;
            Err(Error::input(format!("`eigenvectors` must be at most {units} different numbers from 1 to {features}")))
        } else {
            Ok(())
        }
    }
}

/// The weights of a model file, as `export` writes it. Its scaler is not used.
#[derive(Deserialize, JsonSchema)]
pub struct Saved {
    /// The file, relative to the experiment.
    path: PathBuf,
}

impl Saved {
    fn read(&self, model: &Description) -> Result<Vec<f64>> {
        TensorFile::read(&self.path)?.params("", model).map_err(|error| error.within(self.path.display()))
    }
}

impl Initialiser for Saved {
    fn initialise(&self, model: &Description, _: &TrainingData, _: u64) -> Result<Vec<f64>> {
        self.read(model)
    }

    fn check(&self, model: &Description) -> Result<()> {
        self.read(model).map(drop)
    }
}
