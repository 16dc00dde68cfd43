//! The convolutional autoassociator. It uses only what an outside model may use.

use std::sync::Arc;

use autoassoc_api::{Choice, Error, Result};
use burn::module::{Module, Param};
use burn::tensor::module::{conv_transpose2d, conv2d, linear};
use burn::tensor::ops::{ConvOptions, ConvTransposeOptions};
use burn::tensor::{Device, Tensor};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Activation, Autoassociator, Grid, ModelKind, Network, Shape};

/// A network for images and signals. Each convolution halves the sides, and a linear layer then gives the codes. The
/// decoder mirrors that with transposed convolutions, and its output is linear.
#[derive(Deserialize, JsonSchema)]
pub struct Convolutional {
    /// The number of codes, p.
    #[schemars(range(min = 1, max = 10_000))]
    bottleneck: usize,
    /// The channels that each of the encoder's convolutions makes.
    #[serde(default = "filters")]
    #[schemars(length(min = 1, max = 16), inner(range(min = 1, max = 1024)))]
    filters: Vec<usize>,
    /// The side of each filter, which must be odd.
    #[serde(default = "kernel_size")]
    #[schemars(range(min = 3, max = 31))]
    kernel_size: usize,
    /// The hidden units' activation.
    #[serde(default = "silu")]
    #[schemars(extend("x-plugin" = "activation"))]
    activation: Choice,
}

fn filters() -> Vec<usize> {
    vec![16, 32]
}

fn kernel_size() -> usize {
    3
}

fn silu() -> Choice {
    "silu".into()
}

impl ModelKind for Convolutional {
    fn build(&self, shape: &Shape) -> Result<Network> {
        if self.kernel_size.is_multiple_of(2) {
            return Err(Error::setting("kernel_size", "`kernel_size` must be odd, so that each filter has a centre"));
        }
        let grid = shape.grid.filter(|_| shape.outputs == shape.inputs).ok_or_else(|| {
            Error::input("a convolutional model needs whole images or signals of one shape, without masked cells or separate targets")
        })?;
        let kernel = [if grid.height > 1 { self.kernel_size } else { 1 }, self.kernel_size];
        let (mut sizes, mut down, mut up) = (vec![[grid.channels, grid.height, grid.width]], vec![], vec![]);
        for &filters in &self.filters {
            let [channels, height, width] = sizes[sizes.len() - 1];
            sizes.push([filters, height.div_ceil(2), width.div_ceil(2)]);
            down.push(Layer::new([filters, channels, kernel[0], kernel[1]], filters, &shape.device));
            up.push(Layer::new([filters, channels, kernel[0], kernel[1]], channels, &shape.device));
        }
        let features = sizes[sizes.len() - 1].iter().product();
        let module = ConvolutionalModule {
            down,
            to_codes: Layer::new([self.bottleneck, features], self.bottleneck, &shape.device),
            from_codes: Layer::new([features, self.bottleneck], features, &shape.device),
            up,
            activation: shape.activations.build(&self.activation)?,
            grid,
            sizes,
            padding: kernel.map(|side| side / 2),
        };
        Ok(Network::new(module, self.bottleneck))
    }

    fn label(&self) -> Option<String> {
        Some(format!("convolutional {}", format!("{:?}", self.filters).replace(' ', "")))
    }
}

/// Weights in PyTorch's layout, which is also what the initialisers expect.
#[derive(Module, Debug)]
struct Layer<const RANK: usize> {
    weight: Param<Tensor<RANK>>,
    bias: Param<Tensor<1>>,
}

impl<const RANK: usize> Layer<RANK> {
    fn new(weights: [usize; RANK], outputs: usize, device: &Device) -> Self {
        Self {
            weight: Param::from_tensor(Tensor::zeros(weights, device)),
            bias: Param::from_tensor(Tensor::zeros([outputs], device)),
        }
    }
}

impl Layer<2> {
    fn apply(&self, inputs: Tensor<2>) -> Tensor<2> {
        linear(inputs, self.weight.val().transpose(), Some(self.bias.val()))
    }
}

#[derive(Module, Debug)]
struct ConvolutionalModule {
    down: Vec<Layer<4>>,
    to_codes: Layer<2>,
    from_codes: Layer<2>,
    /// Each undoes the layer of `down` with the same index.
    up: Vec<Layer<4>>,
    #[module(skip)]
    activation: Arc<dyn Activation>,
    #[module(skip)]
    grid: Grid,
    /// The channels, height and width of the input, and after each layer of `down`.
    #[module(skip)]
    sizes: Vec<[usize; 3]>,
    #[module(skip)]
    padding: [usize; 2],
}

impl ConvolutionalModule {
    fn images(&self, rows: Tensor<2>, level: usize) -> Tensor<4> {
        let ([count, _], [channels, height, width]) = (rows.dims(), self.sizes[level]);
        if level == 0 && self.grid.is_channels_last {
            return rows.reshape([count, height, width, channels]).permute([0, 3, 1, 2]);
        }
        rows.reshape([count, channels, height, width])
    }

    fn rows(&self, images: Tensor<4>, level: usize) -> Tensor<2> {
        if level == 0 && self.grid.is_channels_last { images.permute([0, 2, 3, 1]) } else { images }.flatten(1, 3)
    }

    fn codes(&self, mut rows: Tensor<2>) -> Tensor<2> {
        for (level, layer) in self.down.iter().enumerate() {
            let options = ConvOptions::new([2, 2], self.padding, [1, 1], 1);
            let sums = conv2d(self.images(rows, level), layer.weight.val(), Some(layer.bias.val()), options);
            rows = self.activation.apply(self.rows(sums, level + 1));
        }
        self.to_codes.apply(rows)
    }

    fn outputs(&self, codes: Tensor<2>) -> Tensor<2> {
        let mut sums = self.from_codes.apply(codes);
        for (level, layer) in self.up.iter().enumerate().rev() {
            // Halving gives one size for an even side and the odd one below it.
            let [_, height, width] = self.sizes[level];
            let options = ConvTransposeOptions::new([2, 2], self.padding, [1 - height % 2, 1 - width % 2], [1, 1], 1);
            let images = self.images(self.activation.apply(sums), level + 1);
            sums = self.rows(conv_transpose2d(images, layer.weight.val(), Some(layer.bias.val()), options), level);
        }
        sums
    }
}

impl Autoassociator for ConvolutionalModule {
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        self.outputs(self.codes(inputs))
    }

    fn encode(&self, inputs: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.codes(inputs))
    }

    fn decode(&self, codes: Tensor<2>) -> Option<Tensor<2>> {
        Some(self.outputs(codes))
    }
}
