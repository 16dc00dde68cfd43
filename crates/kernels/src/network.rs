//! A model as the engine sees it: its weight matrices as links, and the terms of its objective.

use autoassoc_api::{Dense, Description, Layer, Loss, TensorSlot, Term};

use crate::Number;
use crate::elementwise::{add_scaled, dot};
use crate::product::Strided;

/// Why the fused engine cannot compute this model's objective, if it cannot.
pub fn unsupported(model: &Description) -> Option<&'static str> {
    Network::new(model).err()
}

/// One use of a weight matrix.
pub struct Link {
    pub layer: Layer,
    /// The layer whose outputs it takes; `None` for the inputs.
    pub source: Option<usize>,
    /// The layer that it feeds.
    pub sink: usize,
    /// Whether it is added to that layer's outputs, and not to its weighted sums.
    pub skips_activation: bool,
}

impl Link {
    /// The lengths of the stored matrix's two axes, the one that runs fastest last.
    pub fn shape(&self) -> (usize, usize) {
        self.stored_order(self.layer.outputs, self.layer.inputs)
    }

    /// Something of the units and something of the inputs, in the order of the stored matrix's axes.
    pub fn stored_order<X>(&self, of_units: X, of_inputs: X) -> (X, X) {
        if self.layer.mirrored { (of_inputs, of_units) } else { (of_units, of_inputs) }
    }
}

pub struct Network {
    pub dense: Dense,
    pub tensors: Vec<TensorSlot>,
    /// A link for each layer in order, and then those of any bypass.
    pub links: Vec<Link>,
    pub loss: Loss,
    pub sparsity: f64,
    pub contraction: f64,
    decay: f64,
    /// For each unit of the code; empty if there is no such penalty.
    unit_decays: Vec<f64>,
}

impl Network {
    pub fn new(model: &Description) -> Result<Self, &'static str> {
        let dense = model.dense.clone().ok_or("the model is not a dense network")?;
        if dense.layers.iter().any(|layer| layer.activation.kernel.is_none()) {
            return Err("an activation has no kernel");
        }
        let link = |layer: &Layer, source, sink, skips_activation| Link {
            layer: layer.clone(),
            source,
            sink,
            skips_activation,
        };
        let mut links: Vec<Link> = dense
            .layers
            .iter()
            .enumerate()
            .map(|(index, layer)| link(layer, index.checked_sub(1), index, false))
            .collect();
        if let Some(bypass) = &dense.bypass {
            links.push(link(&bypass.encoder, None, dense.code_layer, true));
            links.push(link(&bypass.decoder, Some(dense.code_layer), dense.layers.len() - 1, false));
        }
        let mut network = Self {
            dense,
            tensors: model.tensors.clone(),
            links,
            loss: model.objective.loss.ok_or("the cost has no kernel")?,
            sparsity: 0.0,
            contraction: 0.0,
            decay: model.objective.weight_decay,
            unit_decays: vec![],
        };
        for term in model.terms.as_ref().ok_or("a penalty has no kernel")? {
            match term {
                Term::Sparsity(strength) => network.sparsity += strength,
                Term::Contraction(strength) => network.contraction += strength,
                Term::UnitDecay(decays) => {
                    network.unit_decays.resize(decays.len(), 0.0);
                    autoassoc_numerics::linalg::add_scaled(&mut network.unit_decays, 1.0, decays);
                }
            }
        }
        Ok(network)
    }

    pub fn last(&self) -> usize {
        self.dense.layers.len() - 1
    }

    pub fn parameters(&self) -> usize {
        self.tensors.last().map_or(0, |tensor| tensor.range.end)
    }

    /// Whether anything but the cost depends on the rows.
    pub fn penalises_rows(&self) -> bool {
        self.sparsity > 0.0 || self.contraction > 0.0
    }

    /// Whether a hidden layer's slopes are computed. A linear one's are all 1, and mostly not needed.
    pub fn has_slopes(&self, index: usize) -> bool {
        !self.dense.layers[index].activation.is_linear() || index == 0 && self.contraction > 0.0
    }

    /// The rows of a block: enough to make up for reading the weights, and few enough to stay in cache.
    pub fn block_rows<T: Number>(&self) -> usize {
        const CACHED_BYTES: usize = 16 << 10;
        const MOST_CACHED_WEIGHT_BYTES: usize = 600 << 10;
        let tile = 4 * T::LANES;
        let least = if self.parameters() * size_of::<T>() > MOST_CACHED_WEIGHT_BYTES { 128 } else { tile };
        let widest = self.dense.layers.iter().map(|layer| layer.inputs).max().unwrap_or(1);
        (CACHED_BYTES / size_of::<T>() / widest).next_multiple_of(tile).clamp(least, 6 * tile)
    }

    /// Adds `share` times the decays' Hessian times `vector` to `total`, and returns half of its product with `vector`.
    ///
    /// Both are whole lines of one tensor, from the parameter at `start`.
    pub fn add_decay<T: Number>(
        &self,
        tensor: &TensorSlot,
        start: usize,
        vector: &[T],
        total: &mut [T],
        share: f64,
    ) -> f64 {
        let mut energy = 0.0;
        if self.decay > 0.0 && tensor.is_weight() {
            add_scaled(total, T::of(share * self.decay), vector);
            energy += self.decay * dot(vector, vector).widen();
        }
        let around_code =
            self.links[self.dense.code_layer..].iter().take(if self.unit_decays.is_empty() { 0 } else { 2 });
        for link in around_code.filter(|link| link.layer.weight == tensor.range.start) {
            let (_, length) = link.shape();
            let is_line_a_unit = (link.sink == self.dense.code_layer) != link.layer.mirrored;
            let lines = vector.chunks_exact(length).zip(total.chunks_exact_mut(length));
            for ((vector, total), line) in lines.zip((start - tensor.range.start) / length..) {
                for (place, (&entry, total)) in vector.iter().zip(total).enumerate() {
                    let decay = self.unit_decays[if is_line_a_unit { line } else { place }];
                    *total += T::of(share * decay) * entry;
                    energy += decay * entry.widen().powi(2);
                }
            }
        }
        0.5 * share * energy
    }
}

/// A layer's weights within `params`, a row for each unit.
pub fn weights<'a, T>(layer: &Layer, params: &'a [T]) -> Strided<'a, T> {
    let (row_stride, depth_stride) = layer.strides();
    Strided {
        entries: &params[layer.weight_range()],
        rows: layer.outputs,
        depth: layer.inputs,
        row_stride,
        depth_stride,
    }
}
