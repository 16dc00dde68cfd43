//! From a burn module to a function of flat parameters.

use std::sync::Arc;

use autoassoc_api::{Dense, Registry, Result, TensorSlot};
use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Device, Tensor};

use crate::{Activation, Jet};

/// A burn module that maps rows to their reconstructions. Only `forward` is required.
pub trait Autoassociator: Module + Sync + 'static {
    /// The outputs for `inputs`, a row each. Rows must not affect one another.
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2>;

    /// The codes for `inputs`, for `apply` and the report.
    fn encode(&self, _inputs: Tensor<2>) -> Option<Tensor<2>> {
        None
    }

    /// The forward pass with its inner values, and their rates along the parameters of `direction`.
    ///
    /// Without rates, Hessian products fall back on differences of gradients.
    fn pass(&self, inputs: Tensor<2>, _direction: Option<&Self>) -> Pass {
        Pass { output: self.forward(inputs).into(), layers: vec![], code_layer: 0 }
    }
}

/// A forward pass, as costs and penalties see it.
pub struct Pass {
    /// Y.
    pub output: Jet,
    /// Each layer of a dense network; empty for other models.
    pub layers: Vec<LayerJets>,
    /// Which of them gives the codes.
    pub code_layer: usize,
}

/// One layer within a [`Pass`].
pub struct LayerJets {
    /// The weights, a row for each unit.
    pub weights: Jet,
    /// The biases, as one row.
    pub biases: Option<Jet>,
    /// The weighted sums, a column for each unit.
    pub sums: Jet,
    /// The units' outputs.
    pub outputs: Jet,
    /// What turns sums into outputs.
    pub activation: Arc<dyn Activation>,
}

/// What a model is built for.
pub struct Shape<'a> {
    /// The number of input features.
    pub inputs: usize,
    /// The number of targets.
    pub outputs: usize,
    /// The device to create the module on. Its initial values are not used.
    pub device: Device,
    /// The activations that settings may name.
    pub activations: &'a Registry<dyn Activation>,
}

/// A plugin that builds a network: its fields are the settings of a `[[model]]` block.
pub trait ModelKind: Send + Sync {
    /// The network for data of that shape.
    fn build(&self, shape: &Shape) -> Result<Network>;
}

autoassoc_api::family!(ModelKind, "model");

/// An [`Autoassociator`] with its type erased, and the layout of its parameters.
#[derive(Clone)]
pub struct Network {
    pub(crate) module: Arc<dyn FlatModule>,
    pub(crate) tensors: Vec<TensorSlot>,
    pub(crate) bottleneck: usize,
    pub(crate) dense: Option<Dense>,
}

impl Network {
    /// Wraps a module whose codes have `bottleneck` dimensions.
    pub fn new(module: impl Autoassociator, bottleneck: usize) -> Self {
        let mut layout = Layout::default();
        module.visit(&mut layout);
        Self { module: Arc::new(module), tensors: layout.tensors, bottleneck, dense: None }
    }
}

/// A module run on parameters that come as one tensor.
pub(crate) trait FlatModule: Send + Sync {
    fn pass_with(&self, params: &Tensor<1>, direction: Option<&Tensor<1>>, inputs: Tensor<2>) -> Pass;
    fn encode_with(&self, params: &Tensor<1>, inputs: Tensor<2>) -> Option<Tensor<2>>;
}

impl<M: Autoassociator> FlatModule for M {
    fn pass_with(&self, params: &Tensor<1>, direction: Option<&Tensor<1>>, inputs: Tensor<2>) -> Pass {
        bind(self, params).pass(inputs, direction.map(|direction| bind(self, direction)).as_ref())
    }

    fn encode_with(&self, params: &Tensor<1>, inputs: Tensor<2>) -> Option<Tensor<2>> {
        bind(self, params).encode(inputs)
    }
}

/// A copy of the module whose tensors are pieces of `params`, so that autodiff gives a flat gradient.
fn bind<M: Module>(module: &M, params: &Tensor<1>) -> M {
    struct Binder<'a> {
        params: &'a Tensor<1>,
        next: usize,
    }

    impl ModuleMapper for Binder<'_> {
        fn map_float<const RANK: usize>(&mut self, param: Param<Tensor<RANK>>) -> Param<Tensor<RANK>> {
            let dims: [usize; RANK] = param.lazy_shape().dims();
            let count = dims.iter().product();
            let piece = self.params.clone().narrow(0, self.next, count).reshape(dims);
            self.next += count;
            Param::initialized(param.id, piece)
        }
    }

    module.clone().map(&mut Binder { params, next: 0 })
}

#[derive(Default)]
struct Layout {
    path: Vec<String>,
    tensors: Vec<TensorSlot>,
}

impl ModuleVisitor for Layout {
    fn enter_module(&mut self, name: &str, _container: &str) {
        self.path.push(name.to_owned());
    }

    fn exit_module(&mut self, _name: &str, _container: &str) {
        self.path.pop();
    }

    fn visit_float<const RANK: usize>(&mut self, param: &Param<Tensor<RANK>>) {
        let shape = param.lazy_shape().dims::<RANK>().to_vec();
        let start = self.tensors.last().map_or(0, |tensor| tensor.range.end);
        let range = start..start + shape.iter().product::<usize>();
        self.tensors.push(TensorSlot { name: self.path.join("."), shape, range });
    }
}
