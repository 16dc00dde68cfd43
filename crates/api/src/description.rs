use std::ops::Range;

use crate::{MatrixRef, TrainingData};

/// Replaces weighted sums by the units' outputs, and writes the first one, two or three derivatives there.
pub type Kernel<T> = fn(values: &mut [T], derivatives: &mut [&mut [T]]);

/// An activation's [`Kernel`] in each precision.
#[derive(Clone, Copy, Debug)]
pub struct ActivationKernel {
    /// In single precision.
    pub f32: Kernel<f32>,
    /// In double precision.
    pub f64: Kernel<f64>,
}

/// What can be done to a unit's weights without changing the network's function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symmetry {
    /// Any invertible mixing of the layer's units: f(a) = a.
    Linear,
    /// Scaling by a positive number: f(ca) = c f(a).
    Homogeneous,
    /// A change of sign: f(−a) + f(a) is constant.
    Odd,
    /// Only the exchange of units.
    Permutation,
}

/// What analyses and engines need to know of an activation.
#[derive(Clone, Copy, Debug)]
pub struct ActivationInfo {
    /// The least and greatest output, which may be infinite.
    pub bounds: (f64, f64),
    /// The greatest slope, against which saturation is measured.
    pub max_slope: f64,
    /// Its symmetry.
    pub symmetry: Symmetry,
    /// Lets the fused engine train it.
    pub kernel: Option<ActivationKernel>,
}

impl ActivationInfo {
    /// Whether this is the identity.
    #[inline]
    pub fn is_linear(&self) -> bool {
        self.symmetry == Symmetry::Linear
    }

    /// Whether this is the logistic function, the one that squashes to (0, 1) with slope ¼ at most.
    pub fn is_sigmoid(&self) -> bool {
        self.bounds == (0.0, 1.0) && self.max_slope == 0.25 && self.symmetry == Symmetry::Odd
    }

    /// The greatest magnitude of an output, if there is one.
    pub fn magnitude(&self) -> Option<f64> {
        Some(self.bounds.0.abs().max(self.bounds.1.abs())).filter(|bound| bound.is_finite())
    }
}

/// One tensor of a model, stored row by row within the flat parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorSlot {
    /// Its name in a model file.
    pub name: String,
    /// Its shape. A tensor of rank one counts as a bias, any other as weights.
    pub shape: Vec<usize>,
    /// Where it lies.
    pub range: Range<usize>,
}

impl TensorSlot {
    /// Whether decay leaves it alone and initialisers set it to zero.
    #[inline]
    pub fn is_bias(&self) -> bool {
        self.shape.len() == 1
    }
}

/// One layer of a [`Dense`] network.
#[derive(Clone, Debug)]
pub struct Layer {
    /// The width of the layer below.
    pub inputs: usize,
    /// The number of units.
    pub outputs: usize,
    /// Where the weights start.
    pub weight: usize,
    /// Whether the weights are the transpose of an earlier layer's.
    pub mirrored: bool,
    /// Where the biases start.
    pub bias: Option<usize>,
    /// The units' activation.
    pub activation: ActivationInfo,
}

impl Layer {
    /// The distance in the parameters between the weights of successive units, and of successive inputs.
    #[inline]
    pub fn strides(&self) -> (usize, usize) {
        if self.mirrored { (1, self.outputs) } else { (self.inputs, 1) }
    }

    /// Where the weight from `input` to `unit` lies.
    #[inline]
    pub fn weight_index(&self, unit: usize, input: usize) -> usize {
        let (unit_stride, input_stride) = self.strides();
        self.weight + unit * unit_stride + input * input_stride
    }

    /// Where all of the weights lie.
    #[inline]
    pub fn weight_range(&self) -> Range<usize> {
        self.weight..self.weight + self.inputs * self.outputs
    }

    /// Where the biases lie; empty if there are none.
    #[inline]
    pub fn bias_range(&self) -> Range<usize> {
        self.bias.map_or(0..0, |start| start..start + self.outputs)
    }

    /// The weights, a row for each unit.
    pub fn weights<'a>(&self, params: &'a [f64]) -> MatrixRef<'a> {
        let entries = &params[self.weight_range()];
        if self.mirrored {
            MatrixRef::from_column_major_slice(entries, self.outputs, self.inputs)
        } else {
            MatrixRef::from_row_major_slice(entries, self.outputs, self.inputs)
        }
    }

    /// One unit's bias; 0 if there are none.
    pub fn bias_of(&self, params: &[f64], unit: usize) -> f64 {
        self.bias.map_or(0.0, |start| params[start + unit])
    }

    /// Writes the weights, a row for each unit.
    pub fn set_weights(&self, params: &mut [f64], weights: MatrixRef) {
        for unit in 0..self.outputs {
            for input in 0..self.inputs {
                params[self.weight_index(unit, input)] = weights[(unit, input)];
            }
        }
    }

    /// Sets the biases, if there are any, so that `input` gives the activations `wanted`.
    pub fn aim(&self, params: &mut [f64], input: &[f64], wanted: &[f64]) {
        for (unit, index) in self.bias_range().enumerate() {
            let weighted: f64 = (0..self.inputs).map(|i| params[self.weight_index(unit, i)] * input[i]).sum();
            params[index] = wanted[unit] - weighted;
        }
    }
}

/// A model seen as a stack of at least two fully connected layers.
#[derive(Clone, Debug)]
pub struct Dense {
    /// The layers, the output last.
    pub layers: Vec<Layer>,
    /// Which layer gives the codes.
    pub code_layer: usize,
    /// The linear maps around its two halves. A linear network has none.
    pub bypass: Option<Bypass>,
}

/// The matrices A and B of a network whose code is z = f(x) + Ax, and whose output layer's sums have Bz added.
#[derive(Clone, Debug)]
pub struct Bypass {
    /// A, from the inputs to the code layer's outputs.
    pub encoder: Layer,
    /// B, from the code to the output layer's weighted sums.
    pub decoder: Layer,
}

impl Dense {
    /// The output layer.
    #[inline]
    pub fn last(&self) -> &Layer {
        &self.layers[self.layers.len() - 1]
    }

    /// Every layer but the output.
    pub fn hidden(&self) -> &[Layer] {
        &self.layers[..self.layers.len() - 1]
    }

    /// The layers, and then the two maps of any bypass.
    pub fn matrices(&self) -> impl Iterator<Item = &Layer> {
        self.layers.iter().chain(self.bypass.iter().flat_map(|bypass| [&bypass.encoder, &bypass.decoder]))
    }

    /// Whether there is one hidden layer, and no way around it.
    pub fn is_shallow(&self) -> bool {
        self.layers.len() == 2 && self.bypass.is_none()
    }

    /// Whether every unit is linear.
    pub fn is_linear(&self) -> bool {
        self.layers.iter().all(|layer| layer.activation.is_linear())
    }

    /// Whether the output units are linear.
    pub fn has_linear_output(&self) -> bool {
        self.last().activation.is_linear()
    }

    /// Whether the decoder reuses the encoder's weights.
    pub fn is_tied(&self) -> bool {
        self.last().mirrored
    }
}

/// The costs that the fused engine computes, each a sum over outputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    /// ½r².
    Squared,
    /// |r|.
    Absolute,
    /// ½r² up to this |r|, and linear beyond.
    Huber(f64),
    /// −x ln y − (1 − x) ln(1 − y), for sigmoid outputs.
    CrossEntropy,
}

/// The penalties that the fused engine computes.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// This times Σ|z| over the codes.
    Sparsity(f64),
    /// Half of this times Σ‖∂h/∂x‖², for the first hidden layer's units h.
    Contraction(f64),
    /// For each unit of the code, the decay of the weights into and out of it.
    UnitDecay(Vec<f64>),
}

/// What a model minimises.
#[derive(Clone, Copy, Debug)]
pub struct Objective {
    /// The cost, if it is a [`Loss`].
    pub loss: Option<Loss>,
    /// μ in ½μ Σ‖W‖².
    pub weight_decay: f64,
    /// Whether any other penalty is added.
    pub penalised: bool,
}

impl Objective {
    /// Whether it is the squared cost and, at most, uniform decay.
    pub fn is_ridge(&self) -> bool {
        self.loss == Some(Loss::Squared) && !self.penalised
    }

    /// Whether it is the squared cost alone.
    pub fn is_plain(&self) -> bool {
        self.is_ridge() && self.weight_decay == 0.0
    }
}

/// All that is known of a model before it is trained.
#[derive(Clone, Debug)]
pub struct Description {
    /// The tensors, in the order of the flat parameters.
    pub tensors: Vec<TensorSlot>,
    /// The width of the code.
    pub bottleneck: usize,
    /// The layers, for a model that has such.
    pub dense: Option<Dense>,
    /// What training minimises.
    pub objective: Objective,
    /// Its penalties besides uniform decay, if each is a [`Term`].
    pub terms: Option<Vec<Term>>,
    /// Whether the targets are the inputs.
    pub autoassociative: bool,
}

impl Description {
    /// The number of parameters.
    pub fn size(&self) -> usize {
        self.tensors.last().map_or(0, |tensor| tensor.range.end)
    }

    /// Whether the model has biases, so that theory applies to centred data.
    pub fn has_bias(&self) -> bool {
        match &self.dense {
            Some(dense) => dense.last().bias.is_some(),
            None => self.tensors.iter().any(TensorSlot::is_bias),
        }
    }

    /// Whether the model is an affine map.
    pub fn is_linear(&self) -> bool {
        self.dense.as_ref().is_some_and(Dense::is_linear)
    }

    /// Whether the gradient jumps at some weights, as with ReLU units, sparsity or the absolute cost.
    pub fn has_kinks(&self) -> bool {
        let mut layers = self.dense.iter().flat_map(|dense| &dense.layers);
        self.objective.loss == Some(Loss::Absolute)
            || self.terms.iter().flatten().any(|term| matches!(term, Term::Sparsity(_)))
            || layers.any(|layer| layer.activation.symmetry == Symmetry::Homogeneous)
    }

    /// Whether no weights at all can take the cost below the PCA floor.
    pub fn floor_is_bound(&self) -> bool {
        let is_confined = |dense: &Dense| {
            let is_narrow = dense.layers.len() == dense.code_layer + 2
                || dense.last().inputs <= self.bottleneck && dense.bypass.is_none();
            dense.is_linear() || dense.has_linear_output() && is_narrow
        };
        self.autoassociative && self.dense.as_ref().is_some_and(is_confined)
    }

    /// The layers, or the reason to give for a model without them.
    pub fn layers(&self) -> Result<&Dense, String> {
        self.dense.as_ref().ok_or_else(|| "it needs a dense network".to_owned())
    }

    /// The layers, if each feeds only the next; otherwise why not.
    pub fn stack(&self) -> Result<&Dense, String> {
        Some(self.layers()?)
            .filter(|dense| dense.bypass.is_none())
            .ok_or_else(|| "it does not cover a bypass".to_owned())
    }

    /// The layers, if the best output layer is a ridge regression; otherwise why it is not.
    pub fn separable(&self) -> Result<&Dense, String> {
        let dense = self.stack()?;
        if !dense.has_linear_output() {
            Err("it needs a linear output".into())
        } else if dense.is_tied() {
            Err("it needs free (untied) weights".into())
        } else if !self.objective.is_ridge() {
            Err("it needs the squared cost, with no penalty but weight_decay".into())
        } else {
            Ok(dense)
        }
    }

    /// Encoder and decoder, if this is a linear autoassociator with one hidden layer; otherwise why not.
    pub fn linear_pair(&self) -> Result<(&Layer, &Layer), String> {
        let dense = self.layers()?;
        if !(dense.is_linear() && dense.is_shallow()) {
            Err("it needs a linear network with one hidden layer".into())
        } else if !self.autoassociative {
            Err("it needs the inputs as targets".into())
        } else {
            Ok((&dense.layers[0], &dense.layers[1]))
        }
    }

    /// What each entry of a gradient is multiplied by before it is called small.
    ///
    /// These are the [`units`](Self::units), but for weights from an input that the others dwarf. Such a weight must
    /// move much further to matter, so its slope counts for more.
    pub fn slope_units(&self, data: &TrainingData) -> Vec<f64> {
        // A column this far below the data's RMS is dwarfed, and one further still is only rounding.
        const DWARFED: std::ops::Range<f64> = 1e-15..1e-2;
        let mut units = self.units(data);
        let Some(first) = self.dense.as_ref().map(|dense| &dense.layers[0]) else { return units };
        for input in 0..first.inputs {
            let share = data.column_rms(input) / data.input_rms();
            if DWARFED.contains(&share) {
                (0..first.outputs).for_each(|unit| units[first.weight_index(unit, input)] *= DWARFED.end / share);
            }
        }
        units
    }

    /// Each parameter's unit: dividing by it gives the same network for the data at unit RMS.
    pub fn units(&self, data: &TrainingData) -> Vec<f64> {
        let mut units = vec![1.0; self.size()];
        let Some(dense) = &self.dense else { return units };
        let (mut below, mut code) = (data.input_rms(), 1.0);
        for (index, layer) in dense.layers.iter().enumerate() {
            let here = match layer.activation.symmetry {
                Symmetry::Linear if index + 1 == dense.layers.len() => data.target_rms(),
                Symmetry::Linear | Symmetry::Homogeneous => below,
                Symmetry::Odd | Symmetry::Permutation => 1.0,
            };
            // A tied weight would need two units at once, so it keeps its own.
            if !dense.is_tied() {
                units[layer.weight_range()].fill(here / below);
            }
            units[layer.bias_range()].fill(here);
            code = if index == dense.code_layer { here } else { code };
            below = here;
        }
        if let Some(bypass) = dense.bypass.as_ref().filter(|_| !dense.is_tied()) {
            units[bypass.encoder.weight_range()].fill(code / data.input_rms());
            units[bypass.decoder.weight_range()].fill(below / code);
        }
        units
    }
}
