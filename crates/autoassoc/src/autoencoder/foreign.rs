//! A stack of PyTorch `Linear` layers, saved as safetensors.

use std::sync::Arc;

use autoassoc_api::{Choice, Error, Result};
use autoassoc_core::{DataShape, TensorFile};
use autoassoc_runner::{Plugins, build_model};
use serde_json::json;

use super::file::scaler;
use super::network::{Autoencoder, Member};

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

/// Encoders before decoders, and `fc2` before `fc10`.
fn natural_order(name: &str) -> (bool, Vec<(u64, String)>) {
    let characters: Vec<char> = name.chars().collect();
    let pieces = characters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(String::from_iter);
    (
        name.to_lowercase().contains("dec"),
        pieces.map(|piece| piece.parse().map_or((0, piece), |number| (number, String::new()))).collect(),
    )
}

/// Each layer's name, inputs and outputs, in the order in which they feed one another.
fn chain(file: &TensorFile) -> Result<Vec<(String, usize, usize)>> {
    let mut left = vec![];
    for (name, (shape, _)) in file.tensors.iter().filter(|(name, _)| !name.starts_with("scaler.")) {
        match (name.strip_suffix("weight"), &shape[..]) {
            (Some(layer), &[outputs, inputs]) if inputs * outputs > 0 => left.push((layer.to_owned(), inputs, outputs)),
            (None, [_])
                if name
                    .strip_suffix("bias")
                    .is_some_and(|layer| file.tensors.contains_key(&format!("{layer}weight"))) => {}
            _ => {
                return Err(Error::input(format!(
                    "`{name}` is not part of a Linear layer; only a stack of those can be read"
                )));
            }
        }
    }
    left.sort_by_key(|(name, ..)| natural_order(name));
    let mut chain: Vec<(String, usize, usize)> = vec![];
    while let Some(next) =
        left.iter().position(|(_, inputs, _)| chain.last().is_none_or(|(.., outputs)| outputs == inputs))
    {
        chain.push(left.remove(next));
    }
    match &chain[..] {
        [first, .., last] if left.is_empty() && first.1 == last.2 => Ok(chain),
        _ => Err(Error::input(
            "its layers do not form a chain of at least two, from the features back to as many outputs",
        )),
    }
}

pub fn read(plugins: &Plugins, file: TensorFile, assumptions: &Assumptions) -> Result<Autoencoder> {
    let chain = chain(&file)?;
    let activation = assumptions.activation.as_ref().ok_or_else(|| {
        Error::input("it does not say what its activation is; give --activation, which may be identity")
    })?;
    let decay = Some(assumptions.weight_decay.unwrap_or(0.0)).filter(|decay| (0.0..f64::INFINITY).contains(decay));
    let widths: Vec<usize> = chain[..chain.len() - 1].iter().map(|(.., outputs)| *outputs).collect();
    let middle =
        (0..widths.len()).min_by_key(|&index| (widths[index], (2 * index + 1).abs_diff(widths.len()))).unwrap_or(0);
    let biases = chain.iter().filter(|(layer, ..)| file.tensors.contains_key(&format!("{layer}bias"))).count();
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
    let objective =
        [("weight_decay".to_owned(), decay.ok_or_else(|| Error::input("--weight-decay must be at least 0"))?.into())]
            .into_iter()
            .collect();
    let (architecture, features): (Choice, usize) =
        (serde_json::from_value(architecture).map_err(Error::failure)?, chain[0].1);
    let model = build_model(plugins, &architecture, &objective, DataShape::table(features))?;

    let mut params = vec![];
    for (layer, inputs, outputs) in &chain {
        params.extend(file.entries(&format!("{layer}weight"), &[*outputs, *inputs])?);
        params.extend(if biases > 0 { file.entries(&format!("{layer}bias"), &[*outputs])? } else { &[] });
    }
    let scaler = file.tensors.contains_key("scaler.offset").then(|| scaler(&file, "scaler", features)).transpose()?;
    let member = Member { name: None, params, scaler, target_scaler: None, threshold: None, calibration: vec![] };
    Ok(Autoencoder {
        model: Arc::new(model),
        feature_names: vec![],
        target_names: None,
        member_column: None,
        score: Default::default(),
        false_alarm_rate: None,
        origin: None,
        findings: vec![],
        members: vec![member],
    })
}
