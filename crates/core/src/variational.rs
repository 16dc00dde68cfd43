//! The variational autoassociator. It uses only what an outside model may use.

use std::sync::Arc;

use autoassoc_api::{Choice, Loss, Result};
use burn::module::{Module, Param};
use burn::tensor::Tensor;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Activation, Autoassociator, ModelKind, Network, PassContext, Shape, TrainingPass};

/// A variational autoencoder (Kingma and Welling, 2014), with a diagonal normal posterior q and a standard normal
/// prior. It minimises E ½‖y − x‖² + σ² KL(q ‖ prior). Its codes are the posterior's means, and `cost` is theirs.
#[derive(Deserialize, JsonSchema)]
pub struct Variational {
    /// The number of codes, p.
    #[schemars(range(min = 1, max = 10_000))]
    bottleneck: usize,
    /// The widths of the encoder's hidden layers, which the decoder mirrors. Without any, both halves are linear.
    #[serde(default)]
    #[schemars(inner(range(min = 1, max = 10_000)))]
    hidden: Vec<usize>,
    /// The hidden units' activation.
    #[serde(default = "silu")]
    #[schemars(extend("x-plugin" = "activation"))]
    activation: Choice,
    /// σ², the variance of the noise on each scaled output. A code that would explain less collapses to the prior.
    #[serde(default = "noise_variance")]
    #[schemars(extend("exclusiveMinimum" = 0))]
    noise_variance: f64,
    /// Takes the expectation by drawing codes even for a linear decoder, where it has a closed form.
    #[serde(default)]
    sampled: bool,
}

fn silu() -> Choice {
    "silu".into()
}

fn noise_variance() -> f64 {
    0.1
}

impl ModelKind for Variational {
    fn build(&self, shape: &Shape) -> Result<Network> {
        let layer = |inputs: usize, outputs: usize| Affine {
            weight: Param::from_tensor(Tensor::zeros([outputs, inputs], &shape.device)),
            bias: Param::from_tensor(Tensor::zeros([outputs], &shape.device)),
        };
        let stack = |widths: &[usize]| widths.windows(2).map(|pair| layer(pair[0], pair[1])).collect();
        let inward: Vec<usize> = [shape.inputs].into_iter().chain(self.hidden.iter().copied()).collect();
        let outward: Vec<usize> = [self.bottleneck].into_iter().chain(self.hidden.iter().rev().copied()).collect();
        let module = VariationalModule {
            encoder: stack(&inward),
            mean: layer(inward[self.hidden.len()], self.bottleneck),
            log_variance: layer(inward[self.hidden.len()], self.bottleneck),
            decoder: stack(&outward),
            output: layer(outward[self.hidden.len()], shape.outputs),
            activation: shape.activations.build(&self.activation)?,
            noise_variance: self.noise_variance,
            is_sampled: self.sampled || !self.hidden.is_empty(),
        };
        Ok(Network::new(module, self.bottleneck))
    }

    fn label(&self) -> Option<String> {
        (!self.hidden.is_empty()).then(|| format!("variational {}", format!("{:?}", self.hidden).replace(' ', "")))
    }

    fn supports(&self, cost: Option<Loss>) -> std::result::Result<(), String> {
        if cost == Some(Loss::Squared) { Ok(()) } else { Err("its normal noise needs the squared cost".into()) }
    }
}

/// A layer whose weights have a row for each unit, as the initialisers and PyTorch expect.
#[derive(Module, Debug)]
struct Affine {
    weight: Param<Tensor<2>>,
    bias: Param<Tensor<1>>,
}

impl Affine {
    /// Each pattern is a column here. The weights' gradient then comes in their own layout, and needs no copying.
    fn apply(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.weight.val().matmul(inputs) + self.bias.val().unsqueeze_dim(1)
    }
}

#[derive(Module, Debug)]
struct VariationalModule {
    encoder: Vec<Affine>,
    mean: Affine,
    log_variance: Affine,
    decoder: Vec<Affine>,
    output: Affine,
    #[module(skip)]
    activation: Arc<dyn Activation>,
    noise_variance: f64,
    is_sampled: bool,
}

impl VariationalModule {
    fn through(&self, layers: &[Affine], inputs: Tensor<2>) -> Tensor<2> {
        layers.iter().fold(inputs, |values, layer| self.activation.apply(layer.apply(values)))
    }

    fn means(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.mean.apply(self.through(&self.encoder, inputs.transpose())).transpose()
    }

    fn outputs(&self, codes: Tensor<2>) -> Tensor<2> {
        self.output.apply(self.through(&self.decoder, codes.transpose())).transpose()
    }
}

impl Autoassociator for VariationalModule {
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.outputs(self.means(inputs))
    }

    fn encode(&self, inputs: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.means(inputs))
    }

    fn decode(&self, codes: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.outputs(codes))
    }

    fn training_pass(&self, inputs: Tensor<2>, context: &mut PassContext) -> TrainingPass {
        let features = self.through(&self.encoder, inputs.transpose());
        let means = self.mean.apply(features.clone()).transpose();
        let log_variances = self.log_variance.apply(features).transpose();
        let variances = log_variances.clone().exp();
        let divergence = (means.clone() * means.clone() + variances.clone() - log_variances.clone() - 1.0) * 0.5;
        let term = divergence * self.noise_variance;
        if self.is_sampled {
            let codes = context.normal_like(&means) * (log_variances * 0.5).exp() + means;
            return TrainingPass { output: self.outputs(codes), term: Some(term) };
        }
        // Through a linear decoder, a code's variance adds that times its column's squared length to the error.
        let columns = self.output.weight.val();
        let spread = variances * (columns.clone() * columns).sum_dim(0) * 0.5;
        TrainingPass { output: self.outputs(means), term: Some(term + spread) }
    }
}
