//! A model.

use autoassoc::api::Result;
use autoassoc::burn::nn::{Linear, LinearConfig};
use autoassoc::burn::{self, module::Module, tensor::Tensor};
use autoassoc::models::{Autoassociator, ModelKind, Network, Shape};
use autoassoc::schemars::{self, JsonSchema};
use autoassoc::serde::Deserialize;

/// A linear encoder, and a decoder that is a quadratic in the codes.
#[derive(Deserialize, JsonSchema)]
#[serde(crate = "autoassoc::serde")]
pub struct Quadratic {
    /// The number of codes.
    #[schemars(range(min = 1))]
    bottleneck: usize,
}

#[derive(Module, Debug)]
struct QuadraticModule {
    encoder: Linear,
    straight: Linear,
    curved: Linear,
}

impl QuadraticModule {
    fn outputs(&self, codes: Tensor<2>) -> Tensor<2> {
        self.straight.forward(codes.clone()) + self.curved.forward(codes.clone() * codes)
    }
}

impl Autoassociator for QuadraticModule {
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.outputs(self.encoder.forward(inputs))
    }

    fn encode(&self, inputs: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.encoder.forward(inputs))
    }

    fn decode(&self, codes: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.outputs(codes))
    }
}

impl ModelKind for Quadratic {
    fn build(&self, shape: &Shape) -> Result<Network> {
        let decoder = LinearConfig::new(self.bottleneck, shape.outputs);
        let module = QuadraticModule {
            encoder: LinearConfig::new(shape.inputs, self.bottleneck).init(&shape.device),
            straight: decoder.init(&shape.device),
            curved: decoder.with_bias(false).init(&shape.device),
        };
        Ok(Network::new(module, self.bottleneck))
    }
}
