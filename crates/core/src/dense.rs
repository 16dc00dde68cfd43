//! The multilayer autoassociator.

use std::ops::Add;
use std::sync::Arc;

use autoassoc_api::{Bypass, Choice, Dense, Error, Layer, Result};
use burn::module::{Module, Param};
use burn::tensor::Tensor;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::activation::Identity;
use crate::{Activation, Autoassociator, Jet, LayerJets, ModelKind, Network, Pass, Shape};

const MOST_PARAMETERS: usize = 100_000_000;

/// Fully connected layers, mirrored about a bottleneck.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DenseSettings {
    /// The number of units in the middle layer, p.
    #[schemars(range(min = 1))]
    bottleneck: usize,
    /// The widths of the encoder's other layers: `[16, 8]` gives n-16-8-p-8-16-n.
    #[serde(default)]
    #[schemars(inner(range(min = 1)))]
    hidden: Vec<usize>,
    /// The decoder's widths from the bottleneck outward, where they do not mirror `hidden`.
    #[schemars(inner(range(min = 1)))]
    decoder_hidden: Option<Vec<usize>>,
    /// The hidden units' activation.
    #[serde(default = "sigmoid")]
    #[schemars(extend("x-plugin" = "activation"))]
    activation: Choice,
    /// The middle layer's activation, where it is not `activation`.
    #[schemars(extend("x-plugin" = "activation"))]
    bottleneck_activation: Option<Choice>,
    /// The output units' activation. A bounded one needs training data within its bounds.
    #[serde(default = "identity")]
    #[schemars(extend("x-plugin" = "activation"))]
    output: Choice,
    /// Whether units have biases.
    #[serde(default = "yes")]
    bias: bool,
    /// Whether the decoder's weights are the encoder's, transposed.
    #[serde(default)]
    tied: bool,
    /// Adds a linear map around each half: Ax to the code, and Bz to the output's sums. A linear network ignores it.
    #[serde(default)]
    bypass: bool,
}

fn sigmoid() -> Choice {
    "sigmoid".into()
}

fn identity() -> Choice {
    "identity".into()
}

fn yes() -> bool {
    true
}

impl DenseSettings {
    /// The width of every layer, the input first.
    fn widths(&self, shape: &Shape) -> Result<Vec<usize>> {
        let mirror = || self.hidden.iter().rev().copied().collect();
        let decoder: Vec<usize> = self.decoder_hidden.clone().unwrap_or_else(mirror);
        let widths = [&[shape.inputs], &self.hidden[..], &[self.bottleneck], &decoder, &[shape.outputs]].concat();
        if self.tied && (decoder != mirror() || shape.inputs != shape.outputs) {
            return Err(Error::setting("tied", "tied weights need a decoder that mirrors the encoder"));
        }
        if self.hidden.iter().chain(&decoder).any(|&width| width < self.bottleneck) {
            let fix = "a hidden layer is narrower than the bottleneck; widen it, or lower `bottleneck`";
            return Err(Error::setting("hidden", fix));
        }
        let size = widths.windows(2).fold(0_usize, |sum, pair| sum.saturating_add(pair[0].saturating_mul(pair[1])));
        if size > MOST_PARAMETERS {
            let fix = format!("the network has more than {MOST_PARAMETERS} weights, the limit; use narrower layers");
            return Err(Error::setting("bottleneck", fix));
        }
        Ok(widths)
    }
}

impl ModelKind for DenseSettings {
    fn build(&self, shape: &Shape) -> Result<Network> {
        let widths = self.widths(shape)?;
        let (count, code_layer) = (widths.len() - 1, self.hidden.len());
        let mut module = DenseModule { layers: vec![], bypass: None, activations: vec![], code_layer };
        let mut layers: Vec<Layer> = vec![];
        let mut size = 0;
        let mut reserve = |numbers: usize| {
            size += numbers;
            size - numbers
        };
        for (index, pair) in widths.windows(2).enumerate() {
            let (inputs, outputs) = (pair[0], pair[1]);
            let activation = shape.activations.build(match &self.bottleneck_activation {
                Some(choice) if index == code_layer => choice,
                _ if index + 1 == count => &self.output,
                _ => &self.activation,
            })?;
            let mirrored = self.tied && index > code_layer;
            let weight = if mirrored { layers[count - 1 - index].weight } else { reserve(inputs * outputs) };
            let bias = self.bias.then(|| reserve(outputs));
            layers.push(Layer { inputs, outputs, weight, mirrored, bias, activation: activation.info() });
            module.layers.push(Affine {
                weight: (!mirrored).then(|| Param::from_tensor(Tensor::zeros([outputs, inputs], &shape.device))),
                bias: self.bias.then(|| Param::from_tensor(Tensor::zeros([outputs], &shape.device))),
            });
            module.activations.push(activation);
        }
        let mut dense = Dense { layers, code_layer, bypass: None };
        if self.bypass && !dense.is_linear() {
            let (inputs, units, outputs) = (shape.inputs, self.bottleneck, shape.outputs);
            let (weight, activation) = (reserve(inputs * units), Identity {}.info());
            let encoder = Layer { inputs, outputs: units, weight, mirrored: false, bias: None, activation };
            let weight = if self.tied { weight } else { reserve(units * outputs) };
            let decoder = Layer { inputs: units, outputs, weight, mirrored: self.tied, ..encoder };
            let zeros = |dims: [usize; 2]| Param::from_tensor(Tensor::zeros(dims, &shape.device));
            module.bypass = Some(BypassModule {
                encoder: zeros([units, inputs]),
                decoder: (!self.tied).then(|| zeros([outputs, units])),
            });
            dense.bypass = Some(Bypass { encoder, decoder });
        }
        Ok(Network { dense: Some(dense), ..Network::new(module, self.bottleneck) })
    }

    fn label(&self) -> Option<String> {
        let code = self.bottleneck_activation.as_ref().unwrap_or(&self.activation);
        let has_hidden =
            !self.hidden.is_empty() || self.decoder_hidden.as_ref().is_some_and(|widths| !widths.is_empty());
        let is_linear =
            *code == identity() && self.output == identity() && (!has_hidden || self.activation == identity());
        let listed = |widths: &Vec<usize>| format!("{widths:?}").replace(' ', "");
        let parts = [
            Some(if is_linear { "linear" } else { &self.activation.kind }.to_owned()),
            (!self.hidden.is_empty()).then(|| listed(&self.hidden)),
            self.decoder_hidden.as_ref().map(|widths| format!("decoder {}", listed(widths))),
            (!is_linear && code.kind != self.activation.kind).then(|| format!("{} code", code.kind)),
            (self.output != identity()).then(|| format!("with {} output", self.output.kind)),
            (!is_linear && self.bypass).then(|| "with bypass".to_owned()),
        ];
        Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
    }
}

#[derive(Module, Debug)]
struct Affine {
    /// A row for each unit, as in PyTorch. A tied decoder has none of its own.
    weight: Option<Param<Tensor<2>>>,
    bias: Option<Param<Tensor<1>>>,
}

#[derive(Module, Debug)]
struct BypassModule {
    encoder: Param<Tensor<2>>,
    /// A tied decoder has none of its own.
    decoder: Option<Param<Tensor<2>>>,
}

#[derive(Module, Debug)]
struct DenseModule {
    layers: Vec<Affine>,
    bypass: Option<BypassModule>,
    #[module(skip)]
    activations: Vec<Arc<dyn Activation>>,
    code_layer: usize,
}

impl DenseModule {
    fn weights(&self, index: usize) -> Tensor<2> {
        match &self.layers[index].weight {
            Some(weight) => weight.val(),
            None => self.weights(self.layers.len() - 1 - index).transpose(),
        }
    }

    /// The bypass's A and B, each transposed.
    fn bypass(&self) -> Option<[Tensor<2>; 2]> {
        let BypassModule { encoder, decoder } = self.bypass.as_ref()?;
        Some([
            encoder.val().transpose(),
            decoder.as_ref().map_or_else(|| encoder.val(), |decoder| decoder.val().transpose()),
        ])
    }

    fn biases(&self, index: usize) -> Option<Tensor<2>> {
        Some(self.layers[index].bias.as_ref()?.val().unsqueeze())
    }
}

impl Autoassociator for DenseModule {
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.pass(inputs, None).output.value
    }

    fn decode(&self, codes: Tensor<2>) -> Option<Tensor<2>> {
        let mut output = codes.clone();
        for (index, activation) in self.activations.iter().enumerate().skip(self.code_layer + 1) {
            let mut sums =
                self.biases(index).into_iter().fold(output.matmul(self.weights(index).transpose()), Add::add);
            if let Some([_, decoder]) = self.bypass().filter(|_| index + 1 == self.activations.len()) {
                sums = sums + codes.clone().matmul(decoder);
            }
            output = activation.apply(sums);
        }
        Some(output)
    }

    fn pass(&self, inputs: Tensor<2>, direction: Option<&Self>) -> Pass {
        let (mut output, mut layers) = (Jet::from(inputs.clone()), Vec::<LayerJets>::new());
        let bypass = |half: usize| {
            let tangent = direction.and_then(Self::bypass).map(|tangents| tangents[half].clone());
            self.bypass().map(|maps| Jet { value: maps[half].clone(), tangent })
        };
        for (index, activation) in self.activations.iter().enumerate() {
            let weights =
                Jet { value: self.weights(index), tangent: direction.map(|tangents| tangents.weights(index)) };
            let biases = self
                .biases(index)
                .map(|value| Jet { value, tangent: direction.and_then(|tangents| tangents.biases(index)) });
            let mut sums = biases.iter().cloned().fold(output.matmul(weights.clone().transpose()), Add::add);
            if let Some(decoder) = bypass(1).filter(|_| index + 1 == self.activations.len()) {
                sums = sums + layers[self.code_layer].outputs.clone().matmul(decoder);
            }
            output = sums.clone().map(|sums| activation.apply(sums), |sums| activation.slope(sums));
            if let Some(encoder) = bypass(0).filter(|_| index == self.code_layer) {
                output = output + Jet::from(inputs.clone()).matmul(encoder);
            }
            layers.push(LayerJets { weights, biases, sums, outputs: output.clone(), activation: activation.clone() });
        }
        Pass { output, layers, code_layer: self.code_layer }
    }
}
