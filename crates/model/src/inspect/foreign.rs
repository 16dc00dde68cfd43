//! A stack of PyTorch `Linear` layers, saved as safetensors.

use autoassoc_api::{Choice, Error, Result};
use autoassoc_core::{BurnModel, DataShape, ModelParts, TensorFile};
use serde_json::json;

use super::layer_order::Linear;

/// What a file of bare weights does not say.
#[derive(Clone, Default, PartialEq)]
pub struct Assumptions {
    /// The hidden units' activation. It is required.
    pub activation: Option<String>,
    /// The narrowest layer's, where it differs.
    pub bottleneck_activation: Option<String>,
    /// The output units'; by default `identity`.
    pub output_activation: Option<String>,
    /// μ, if it was trained on ½‖Y − X‖² + ½μ Σ‖W‖²; by default 0.
    pub weight_decay: Option<f64>,
    /// The same for the biases; by default `weight_decay` if that halves the gradient, and otherwise 0.
    pub bias_decay: Option<f64>,
    /// The layers' names from the input to the output, where their numbers and widths leave that in doubt.
    pub layers: Vec<String>,
}

impl Assumptions {
    pub(crate) fn refuse_any(&self) -> Result<()> {
        if *self == Self::default() {
            Ok(())
        } else {
            Err(Error::input("it records its own activations and decay; leave those options out"))
        }
    }
}

/// The network of these layers, in this order, with that decay on its biases; and its parameters.
pub fn read(
    parts: &ModelParts,
    file: &TensorFile,
    chain: &[Linear],
    assumptions: &Assumptions,
    bias_decay: f64,
) -> Result<(BurnModel, Vec<f64>)> {
    let activation = assumptions.activation.as_ref().ok_or_else(|| {
        Error::input("it does not say what its activation is; give --activation, which may be identity")
    })?;
    let decay = assumptions.weight_decay.unwrap_or(0.0);
    if ![decay, bias_decay].iter().all(|decay| (0.0..f64::INFINITY).contains(decay)) {
        return Err(Error::input("--weight-decay and --bias-decay must be at least 0"));
    }
    let widths: Vec<usize> = chain[..chain.len() - 1].iter().map(|layer| layer.outputs).collect();
    let middle =
        (0..widths.len()).min_by_key(|&index| (widths[index], (2 * index + 1).abs_diff(widths.len()))).unwrap_or(0);
    let biases = chain.iter().filter(|layer| file.tensors.contains_key(&layer.tensor("bias"))).count();
    if biases != 0 && biases != chain.len() {
        return Err(Error::input(
            "some of its layers have biases and some do not; a model has them everywhere or nowhere",
        ));
    }
    let architecture = json!({
        "kind": "dense",
        "bottleneck": widths[middle],
        "hidden": widths[..middle],
        "decoder_hidden": widths[middle + 1..],
        "activation": activation,
        "bottleneck_activation": assumptions.bottleneck_activation,
        "output": assumptions.output_activation.as_deref().unwrap_or("identity"),
        "bias": biases > 0,
    });
    let penalty = (biases > 0 && bias_decay > 0.0).then(|| json!({ "kind": "bias_decay", "strength": bias_decay }));
    let objective = json!({ "weight_decay": decay, "penalties": Vec::from_iter(penalty) });
    let objective = serde_json::from_value(objective).map_err(Error::failure)?;
    let architecture: Choice = serde_json::from_value(architecture).map_err(Error::failure)?;
    let model = BurnModel::new(parts, &architecture, objective, DataShape::table(chain[0].inputs))?;

    let mut params = vec![];
    for layer in chain {
        params.extend(file.entries(&layer.tensor("weight"), &[layer.outputs, layer.inputs])?);
        params.extend(if biases > 0 { file.entries(&layer.tensor("bias"), &[layer.outputs])? } else { &[] });
    }
    Ok((model, params))
}
