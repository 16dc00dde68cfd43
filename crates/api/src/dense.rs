//! Where the layers of a dense network lie among its flat parameters.

use std::ops::Range;

use autoassoc_numerics::MatrixRef;

use crate::ActivationInfo;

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
