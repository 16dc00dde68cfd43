//! Starts at a point that the experiment names.

use std::path::PathBuf;

use autoassoc_api::{Description, Error, Result, TrainingData};
use autoassoc_numerics::linear;
use autoassoc_optim::linear_network::set_mirrored;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Initialiser, TensorFile};

/// Parameters written out in the experiment.
#[derive(Deserialize, JsonSchema)]
pub struct Explicit {
    /// Layer by layer: each unit's weights in turn, then the layer's biases.
    weights: Vec<f64>,
}

impl Initialiser for Explicit {
    fn is_given(&self) -> bool {
        true
    }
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
        let spectrum = data.spectrum(model.has_bias())?;
        if let Some(number) = self.eigenvectors.iter().find(|&&number| number > spectrum.rank()) {
            return Err(Error::input(format!("there is no eigenvector {number} in data of rank {}", spectrum.rank())));
        }
        let chosen: Vec<usize> = self.eigenvectors.iter().map(|number| number - 1).collect();
        let encoder = linear::critical_encoder(spectrum, model.bottleneck, &chosen, model.decay_per_layer());
        let mut params = vec![0.0; model.size()];
        set_mirrored(model.layers().map_err(Error::input)?, &mut params, encoder.as_ref(), &spectrum.centre);
        Ok(params)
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
    fn is_given(&self) -> bool {
        true
    }
    fn initialise(&self, model: &Description, _: &TrainingData, _: u64) -> Result<Vec<f64>> {
        self.read(model)
    }

    fn check(&self, model: &Description) -> Result<()> {
        self.read(model).map(drop)
    }
}
