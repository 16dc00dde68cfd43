//! From a burn module to a function of flat parameters.

use std::ops::Range;
use std::sync::Arc;

use autoassoc_api::random::Generator;
use autoassoc_api::{Dense, Error, Loss, ParameterRole, Registry, Result, TensorSlot, random};
use burn::module::{Module, ModuleMapper, ModuleVisitor, Param};
use burn::tensor::{Device, Tensor, TensorData};

use crate::{Activation, ClosedForm, Grid, Jet};

/// A burn module that maps rows to their reconstructions. Only `forward` is required.
pub trait Autoassociator: Module + Sync + 'static {
    /// The outputs for `inputs`, a row each, as costs are reported and `apply` gives them.
    ///
    /// It must be repeatable, and rows must not affect one another.
    fn forward(&self, inputs: Tensor<2>) -> Tensor<2>;

    /// The codes for `inputs`, for `apply` and the report.
    fn encode(&self, _inputs: Tensor<2>) -> Option<Tensor<2>> {
        None
    }

    /// The outputs for `codes`, for the command `decode`.
    fn decode(&self, _codes: Tensor<2>) -> Option<Tensor<2>> {
        None
    }

    /// The forward pass of training, which may draw random numbers and add a term to the objective.
    ///
    /// If it draws none, its output must be that of [`forward`](Self::forward).
    fn training_pass(&self, inputs: Tensor<2>, _context: &mut PassContext) -> TrainingPass {
        TrainingPass { output: self.forward(inputs), term: None }
    }

    /// What the tensor with this name in the module, such as `norm.gamma`, and this shape is.
    ///
    /// By default a tensor of rank one is a bias, and any other is weights.
    fn role(&self, _name: &str, shape: &[usize]) -> ParameterRole {
        if shape.len() == 1 { ParameterRole::Bias } else { ParameterRole::Weight }
    }

    /// The forward pass with its inner values, and their tangents along the parameters of `direction`.
    ///
    /// Without tangents, Hessian products fall back on differences of gradients.
    fn pass(&self, inputs: Tensor<2>, _direction: Option<&Self>) -> Pass {
        self.forward(inputs).into()
    }
}

/// The size of the picture that each row is. Its pixels lie line by line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageShape {
    /// The number of lines.
    pub height: usize,
    /// The pixels in each.
    pub width: usize,
}

/// What a forward pass of training is given beside its rows.
pub struct PassContext {
    /// Fresh for each mini-batch, by the run's seed. Over all rows it is the same each time, so that the objective
    /// is one function, which any optimizer and verdict can judge.
    pub generator: Generator,
    /// The rows' shape, if they are images.
    pub image: Option<ImageShape>,
}

impl PassContext {
    pub(crate) fn new(key: u64, image: Option<ImageShape>) -> Self {
        Self { generator: random::stream(key, "forward pass"), image }
    }

    /// Standard normal numbers in the shape, the precision and the place of `like`.
    ///
    /// Use this and not burn's random tensors, whose generator is shared by every run in the process.
    pub fn normal_like<const RANK: usize>(&mut self, like: &Tensor<RANK>) -> Tensor<RANK> {
        let values = random::normals(&mut self.generator, like.dims().iter().product());
        Tensor::from_data(TensorData::new(values, like.dims()), (&like.device(), like.dtype()))
    }

    pub(crate) fn has_drawn(&self) -> bool {
        self.generator.get_word_pos() > 0
    }
}

/// What a forward pass of training gives.
pub struct TrainingPass {
    /// What the cost is taken of, a row for each row.
    pub output: Tensor<2>,
    /// A matrix whose entries add up to these rows' further part of the objective.
    pub term: Option<Tensor<2>>,
}

/// A forward pass, as costs and penalties see it.
pub struct Pass {
    /// The reconstructions Y, a row for each row of input.
    pub output: Jet,
    /// Each layer of a dense network; empty for other models.
    pub layers: Vec<LayerJets>,
    /// Which of them gives the codes.
    pub code_layer: usize,
}

impl From<Tensor<2>> for Pass {
    /// The pass of a model that shows only its output.
    fn from(output: Tensor<2>) -> Self {
        Self { output: output.into(), layers: vec![], code_layer: 0 }
    }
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
    /// The inputs' shape, if the dataset's rows are images.
    pub image: Option<ImageShape>,
    /// How the inputs lie, as an image or a signal with channels; `None` if they are no whole array.
    pub grid: Option<Grid>,
    /// The device to create the module on. Its initial values are not used.
    pub device: Device,
    /// The activations that settings may name.
    pub activations: &'a Registry<dyn Activation>,
}

/// A plugin that builds a network: its fields are the settings of a `[[model]]` block.
pub trait ModelKind: Send + Sync {
    /// The network for data of that shape.
    fn build(&self, shape: &Shape) -> Result<Network>;

    /// The network in a few words, for tables and legends; by default the name that the kind is registered under.
    fn label(&self) -> Option<String> {
        None
    }

    /// Why it cannot be trained on that cost, if it cannot. A sweep skips such a model.
    fn supports(&self, _cost: Option<Loss>) -> std::result::Result<(), String> {
        Ok(())
    }

    /// Itself, if it is a [`ClosedForm`] and builds no network.
    #[doc(hidden)]
    fn closed_form(self: Arc<Self>) -> Option<Arc<dyn ClosedForm>> {
        None
    }
}

autoassoc_api::family!(ModelKind, "model");

/// So that both sorts of model are registered alike.
impl<Kind: ClosedForm + 'static> ModelKind for Kind {
    fn build(&self, _: &Shape) -> Result<Network> {
        Err(Error::input("it is fitted in closed form, and has no network"))
    }

    fn closed_form(self: Arc<Self>) -> Option<Arc<dyn ClosedForm>> {
        Some(self)
    }
}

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
        for tensor in &mut layout.tensors {
            tensor.role = module.role(&tensor.name, &tensor.shape);
        }
        Self { module: Arc::new(module), tensors: layout.tensors, bottleneck, dense: None }
    }
}

/// A module run on parameters that come as one tensor.
pub(crate) trait FlatModule: Send + Sync {
    fn pass_with(&self, params: &Tensor<1>, inputs: Tensor<2>) -> Pass;
    fn encode_with(&self, params: &Tensor<1>, inputs: Tensor<2>) -> Option<Tensor<2>>;
    fn decode_with(&self, params: &Tensor<1>, codes: Tensor<2>) -> Option<Tensor<2>>;
    /// The module on separate tensors, which spares autodiff a gradient of all parameters for each of them.
    fn on_tensors(&self, tensors: &[Tensor<1>]) -> Box<dyn Bound>;
}

/// A module that has its parameters.
pub(crate) trait Bound {
    fn layered_pass(&self, inputs: Tensor<2>, direction: Option<&Tensor<1>>) -> Pass;
    fn own_pass(&self, inputs: Tensor<2>, context: &mut PassContext) -> TrainingPass;
}

impl<M: Autoassociator> Bound for M {
    fn layered_pass(&self, inputs: Tensor<2>, direction: Option<&Tensor<1>>) -> Pass {
        self.pass(inputs, direction.map(|direction| bind(self, direction)).as_ref())
    }

    fn own_pass(&self, inputs: Tensor<2>, context: &mut PassContext) -> TrainingPass {
        self.training_pass(inputs, context)
    }
}

impl<M: Autoassociator> FlatModule for M {
    fn pass_with(&self, params: &Tensor<1>, inputs: Tensor<2>) -> Pass {
        bind(self, params).pass(inputs, None)
    }

    fn encode_with(&self, params: &Tensor<1>, inputs: Tensor<2>) -> Option<Tensor<2>> {
        bind(self, params).encode(inputs)
    }

    fn decode_with(&self, params: &Tensor<1>, codes: Tensor<2>) -> Option<Tensor<2>> {
        bind(self, params).decode(codes)
    }

    fn on_tensors(&self, tensors: &[Tensor<1>]) -> Box<dyn Bound> {
        let mut tensors = tensors.iter().cloned();
        Box::new(with_pieces(self, |_| tensors.next().expect("there is one for each of the module's tensors")))
    }
}

/// A copy of the module whose tensors are pieces of `params`, so that autodiff gives a flat gradient.
fn bind<M: Module>(module: &M, params: &Tensor<1>) -> M {
    with_pieces(module, |range| params.clone().narrow(0, range.start, range.len()))
}

/// A copy of the module with a `piece` for each of its tensors in turn, given the tensor's range among the parameters.
fn with_pieces<M: Module>(module: &M, piece: impl FnMut(Range<usize>) -> Tensor<1>) -> M {
    struct Binder<F> {
        piece: F,
        next: usize,
    }

    impl<F: FnMut(Range<usize>) -> Tensor<1>> ModuleMapper for Binder<F> {
        fn map_float<const RANK: usize>(&mut self, param: Param<Tensor<RANK>>) -> Param<Tensor<RANK>> {
            let dims: [usize; RANK] = param.lazy_shape().dims();
            let range = self.next..self.next + dims.iter().product::<usize>();
            self.next = range.end;
            Param::initialized(param.id, (self.piece)(range).reshape(dims))
        }
    }

    module.clone().map(&mut Binder { piece, next: 0 })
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
        self.tensors.push(TensorSlot { name: self.path.join("."), shape, range, role: ParameterRole::Weight });
    }
}
