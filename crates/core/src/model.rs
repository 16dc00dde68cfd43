//! A network with its objective, its start and its engine.

use std::sync::Arc;

use autoassoc_api::{
    Choice, Description, Differentiable, Error, Forward, LayerPass, Matrix, MatrixRef, Model, Objective, Problem,
    Registry, Result, TrainingData, random,
};
use autoassoc_kernels::FusedProblem;
use autoassoc_numerics::linalg::{add_scaled, row_blocks, scale};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::activation_step::with_kernels;
use crate::burn_problem::BurnProblem;
use crate::decoder::{Decoder, DenseDecoder, central_differences};
use crate::definition::Definition;
use crate::device::{Backend, Place, Precision, to_matrix};
use crate::graph::{Graph, Half, Value};
use crate::normalise::Normalised;
use crate::radial::TrainedDecoder;
use crate::{
    Activation, Coordinates, Cost, Grid, ImageShape, Initialiser, ModelKind, Network, PassContext, Penalty, Refinement,
    Shape,
};

/// What computes the objective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Engine {
    Auto,
    Burn,
    Fused,
}

/// The settings that every kind of model has.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModelSettings {
    /// μ: adds ½μ Σ‖W‖² to the objective, biases left out.
    #[schemars(range(min = 0), extend("x-role" = "architecture"))]
    weight_decay: f64,
    /// What is minimised. The column `cost` is the squared cost whatever this is.
    #[schemars(extend("x-plugin" = "cost", "x-role" = "architecture"))]
    cost: Choice,
    /// Further terms of the objective.
    #[schemars(extend("x-plugin" = "penalty", "x-role" = "architecture"))]
    penalties: Vec<Choice>,
    /// The initialiser, which gives the weights that training starts from.
    #[schemars(extend("x-plugin" = "initialiser"))]
    init: Choice,
    /// Multiplies the initial parameters.
    init_scale: f64,
    /// The standard deviation of normal noise that is added to each initial parameter.
    #[schemars(range(min = 0))]
    perturbation: f64,
    /// Trains on the rows centred and divided by their RMS, so that rates, noise and starts need not suit their units.
    /// The weights then take the rows as they are, and costs stay in their units.
    normalise: bool,
    /// `fused` is the fast CPU path, `burn` is autodiff, and `auto` takes `fused` where it applies, otherwise `burn`.
    engine: Engine,
    /// What training computes in. f32 is about twice as fast; final costs and analyses are in f64 either way.
    precision: Precision,
    /// Where training runs. Any but `cpu` needs the cargo feature of its name, and trains in f32.
    device: Backend,
    /// Fits the model to this many of the leading principal coordinates. Costs include what that discards.
    #[schemars(range(min = 1), extend("x-role" = "architecture"))]
    pub(crate) components: Option<usize>,
    /// `radial` replaces the trained decoder by a radial basis network that is solved for.
    #[schemars(extend("x-plugin" = "refinement", "x-role" = "architecture"))]
    pub(crate) decoder: Choice,
    /// Moves each of the encoder's codes towards the nearest point of the decoder's surface, in this many steps at most.
    #[schemars(range(max = 1000), extend("x-role" = "architecture"))]
    pub(crate) projection_steps: usize,
    /// Further steps after training, each of which may improve the codes or replace the decoder.
    #[schemars(extend("x-plugin" = "refinement", "x-role" = "architecture"))]
    pub(crate) refine: Vec<Choice>,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self {
            weight_decay: 0.0,
            cost: "squared".into(),
            penalties: vec![],
            init: "glorot".into(),
            init_scale: 1.0,
            perturbation: 0.0,
            normalise: false,
            engine: Engine::Auto,
            precision: Precision::F64,
            device: Backend::Cpu,
            components: None,
            decoder: TrainedDecoder::KIND.into(),
            projection_steps: 0,
            refine: vec![],
        }
    }
}

/// The plugins that models are made of.
#[derive(Default)]
pub struct ModelParts {
    /// Kinds of model: networks and closed forms.
    pub models: Registry<dyn ModelKind>,
    /// What `activation`, `bottleneck_activation` and `output` may name.
    pub activations: Registry<dyn Activation>,
    /// What `cost` may name.
    pub costs: Registry<dyn Cost>,
    /// What `penalties` may name.
    pub penalties: Registry<dyn Penalty>,
    /// What `init` may name.
    pub initialisers: Registry<dyn Initialiser>,
    /// What `decoder` and `refine` may name.
    pub refinements: Registry<dyn Refinement>,
}

/// What a model must know of its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DataShape {
    /// The number of input features.
    pub inputs: usize,
    /// The number of targets, unless they are the inputs.
    pub targets: Option<usize>,
    /// The width in pixels, if each row of inputs is an image.
    pub image_width: Option<usize>,
    /// How the inputs lie, if they are a whole array.
    pub grid: Option<Grid>,
}

impl DataShape {
    /// A table of that many features, which are their own targets.
    pub fn table(inputs: usize) -> Self {
        Self { inputs, targets: None, image_width: None, grid: Some(Grid::signal(inputs)) }
    }
}

/// A [`Model`] defined by a burn module.
pub struct BurnModel {
    pub(crate) definition: Arc<Definition>,
    settings: ModelSettings,
    initialiser: Arc<dyn Initialiser>,
    inputs: usize,
    label: String,
    unfit: Option<String>,
    place: Place,
}

impl BurnModel {
    /// Builds a model of that `kind` for data of that shape.
    pub fn new(parts: &ModelParts, kind: &Choice, settings: ModelSettings, data: DataShape) -> Result<Self> {
        let DataShape { inputs, targets, image_width, grid } = data;
        let whole_lines = image_width.filter(|&width| width > 0 && inputs % width == 0);
        let image = whole_lines.map(|width| ImageShape { height: inputs / width, width });
        let shape = Shape {
            inputs,
            outputs: targets.unwrap_or(inputs),
            image,
            grid,
            device: Place::exact().device,
            activations: &parts.activations,
        };
        let plugin = parts.models.build(kind)?;
        let network = plugin.build(&shape)?;
        let cost = parts.costs.build(&settings.cost)?;
        let penalties =
            settings.penalties.iter().map(|choice| parts.penalties.build(choice)).collect::<Result<Vec<_>>>()?;
        let description = Description {
            tensors: network.tensors.clone(),
            bottleneck: network.bottleneck,
            dense: network.dense.clone(),
            objective: Objective {
                loss: cost.kernel(),
                weight_decay: settings.weight_decay,
                penalised: !penalties.is_empty() || adds_term(&network, &shape),
            },
            terms: penalties.iter().map(|penalty| penalty.kernel()).collect(),
            autoassociative: targets.is_none(),
            is_solved: false,
        };
        let initialiser = parts.initialisers.build(&settings.init)?;
        initialiser
            .check(&description)
            .map_err(|error| Error::setting("init", format!("init `{}`: {error}", settings.init.kind)))?;
        let place = settings.device.place(settings.precision)?;
        let definition = Arc::new(Definition { network, cost, penalties, description, image });
        let label = plugin.label().unwrap_or_else(|| kind.kind.clone());
        let mut model = Self { definition, settings, initialiser, inputs, label, unfit: None, place };
        let own_fit = plugin.supports(model.description().objective.loss);
        model.unfit = own_fit.map_err(|why| format!("model `{}`: {why}", kind.kind)).and(model.check_fit()).err();
        Ok(model)
    }

    /// The number of its inputs.
    pub(crate) fn inputs(&self) -> usize {
        self.inputs
    }

    /// The network in a few words, such as `tanh [16]`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Why the settings, each valid alone, do not go together. A sweep skips such a model.
    pub fn unfit(&self) -> Option<&str> {
        self.unfit.as_deref()
    }

    /// The engine that trains it: never `Auto`.
    pub fn engine(&self) -> Engine {
        if self.settings.engine != Engine::Burn && self.why_not_fused().is_none() {
            Engine::Fused
        } else {
            Engine::Burn
        }
    }

    /// Whether it trains in f64 on the CPU.
    pub fn is_exact(&self) -> bool {
        self.settings.device == Backend::Cpu && self.settings.precision == Precision::F64
    }

    /// The objective as it is trained, in the model's `precision` and on its `device`.
    pub fn training_problem(&self, data: &Arc<TrainingData>) -> Result<Box<dyn Problem>> {
        if self.is_exact() {
            return Ok(self.problem(data));
        }
        if self.engine() == Engine::Fused
            && let Some(problem) = FusedProblem::<f32>::new(self.description(), data)
        {
            return Ok(Box::new(problem));
        }
        // Not at planning, which may be on a cluster's login node.
        self.place.check_device()?;
        Ok(Box::new(BurnProblem::new(&self.definition, data, self.place.clone(), true)))
    }

    /// The parameters that a run starts from.
    pub fn initial_params(&self, data: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        let mut params = self.initialiser.initialise(self.description(), data, seed)?;
        if !self.initialiser.is_given() {
            self.ignore_idle_inputs(data, &mut params);
            self.ignore_idle_directions(data, &mut params)?;
        }
        scale(&mut params, self.settings.init_scale);
        if self.settings.perturbation > 0.0 {
            let noise = random::normals(&mut random::stream(seed, "perturbation"), params.len());
            add_scaled(&mut params, self.settings.perturbation, &noise);
        }
        Ok(params)
    }

    /// Zeroes the weights from inputs that are 0 in every training row, since no gradient would ever set them.
    pub fn ignore_idle_inputs(&self, data: &TrainingData, params: &mut [f64]) {
        let Some(dense) = self.description().dense.as_ref().filter(|dense| !dense.is_tied()) else { return };
        for layer in dense.bypass.iter().map(|bypass| &bypass.encoder).chain([&dense.layers[0]]) {
            for input in (0..layer.inputs).filter(|&input| data.column_rms(input) == 0.0) {
                (0..layer.outputs).for_each(|unit| params[layer.weight_index(unit, input)] = 0.0);
            }
        }
    }

    /// The same for every direction in which the rows do not vary, for a linear network, which then ends at PCA on
    /// new rows too. Only such a network has the data factorised anyway.
    fn ignore_idle_directions(&self, data: &TrainingData, params: &mut [f64]) -> Result<()> {
        let model = self.description();
        let Some(dense) = model.dense.as_ref().filter(|dense| dense.is_linear() && !dense.is_tied()) else {
            return Ok(());
        };
        let (first, axes) = (&dense.layers[0], &data.spectrum(model.has_bias())?.vectors);
        if axes.ncols() < (0..first.inputs).filter(|&input| data.column_rms(input) > 0.0).count() {
            let within = first.weights(params) * axes * axes.transpose();
            first.set_weights(params, within.as_ref());
        }
        Ok(())
    }

    /// Whether it is trained on rows of unit size, whatever theirs is.
    pub fn is_normalised(&self) -> bool {
        self.settings.normalise
    }

    /// The coordinates that it is trained in, unless they are those of `data`.
    pub fn coordinates(&self, data: &TrainingData) -> Option<Arc<dyn Coordinates>> {
        self.settings.normalise.then(|| data.shared(|| Normalised::of(data)) as _)
    }

    /// One half in ONNX's operators; `None` unless it is dense, and its activations have such a form.
    pub(crate) fn in_graph(&self, params: &[f64], half: Half, graph: &Graph, inputs: Value) -> Option<Value> {
        let (dense, place) = (self.description().dense.as_ref()?, Place::exact());
        // Only the module knows its activations as plugins.
        let row = place.matrix(Matrix::zeros(1, self.inputs).as_ref());
        let units = self.definition.network.module.pass_with(&place.vector(params), row).layers;
        let (layers, bypass) = match half {
            Half::Encoder => (0..dense.code_layer + 1, dense.bypass.as_ref().map(|bypass| &bypass.encoder)),
            Half::Decoder => (dense.code_layer + 1..units.len(), dense.bypass.as_ref().map(|bypass| &bypass.decoder)),
        };
        let with_bypass = |value: Value| {
            bypass.map_or(value, |bypass| {
                graph.apply("Add", &[value, graph.product(inputs, bypass.weights(params).transpose())])
            })
        };
        let mut outputs = inputs;
        for index in layers {
            let layer = &dense.layers[index];
            let biases = Matrix::from_fn(1, layer.outputs, |_, unit| layer.bias_of(params, unit));
            let sums = graph.affine(outputs, layer.weights(params).transpose(), biases.as_ref());
            outputs = units[index]
                .activation
                .in_graph(graph, if index + 1 == units.len() { with_bypass(sums) } else { sums })?;
        }
        Some(if half == Half::Encoder { with_bypass(outputs) } else { outputs })
    }

    /// Whether its activations run on their kernels in f64 too. A dense network's module checks the fused engine.
    fn uses_kernels(&self) -> bool {
        self.description().dense.is_none()
    }

    fn why_not_fused(&self) -> Option<&'static str> {
        if self.settings.device == Backend::Cpu {
            autoassoc_kernels::unsupported(self.description())
        } else {
            Some("it runs on the CPU only")
        }
    }

    fn check_fit(&self) -> std::result::Result<(), String> {
        let Definition { cost, penalties, description, .. } = &*self.definition;
        cost.supports(description.dense.as_ref())
            .map_err(|why| format!("cost `{}`: {why}", self.settings.cost.kind))?;
        for (penalty, choice) in penalties.iter().zip(&self.settings.penalties) {
            let fit = description.layers().and_then(|_| penalty.supports(description));
            fit.map_err(|why| format!("penalty `{}`: {why}", choice.kind))?;
        }
        self.initialiser.supports(description).map_err(|why| format!("init `{}`: {why}", self.settings.init.kind))?;
        if self.settings.normalise {
            Normalised::supports(description).map_err(|why| format!("`normalise`: {why}"))?;
            if self.initialiser.is_given() {
                return Err("`normalise`: given weights are for the rows as they are".into());
            }
        }
        match self.why_not_fused() {
            Some(why) if self.settings.engine == Engine::Fused => Err(format!("engine `fused`: {why}")),
            _ => Ok(()),
        }
    }
}

/// Whether the network's own pass adds to the objective, which theorems about the squared cost alone must know.
fn adds_term(network: &Network, shape: &Shape) -> bool {
    let place = Place::exact();
    let pass = || {
        let zeros: Vec<_> = network.tensors.iter().map(|tensor| place.vector(&vec![0.0; tensor.range.len()])).collect();
        let row = place.matrix(Matrix::zeros(1, shape.inputs).as_ref());
        network.module.on_tensors(&zeros).own_pass(row, &mut PassContext::new(0, shape.image))
    };
    network.dense.is_none() && pass().term.is_some()
}

impl Model for BurnModel {
    fn description(&self) -> &Description {
        &self.definition.description
    }

    fn forward(&self, params: &[f64], inputs: MatrixRef) -> Forward {
        let (place, module) = (Place::exact(), &self.definition.network.module);
        let (params, inputs) = (place.vector(params), place.matrix(inputs));
        let pass = with_kernels(self.uses_kernels(), || module.pass_with(&params, inputs.clone()));
        let codes = pass.layers.get(pass.code_layer).map(|layer| layer.outputs.value.clone());
        let codes = codes.or_else(|| with_kernels(self.uses_kernels(), || module.encode_with(&params, inputs)));
        Forward { output: to_matrix(pass.output.value), codes: codes.map(to_matrix) }
    }

    fn infer(&self, params: &[f64], inputs: MatrixRef) -> Forward {
        let is_wanted = self.settings.engine != Engine::Burn;
        let fused = is_wanted.then(|| autoassoc_kernels::infer(self.description(), params, inputs));
        fused.flatten().unwrap_or_else(|| self.forward(params, inputs))
    }

    fn decode(&self, params: &[f64], codes: MatrixRef) -> Option<Matrix> {
        let (place, module) = (Place::exact(), &self.definition.network.module);
        with_kernels(self.uses_kernels(), || module.decode_with(&place.vector(params), place.matrix(codes)))
            .map(to_matrix)
    }

    fn jacobians(&self, params: &[f64], codes: MatrixRef) -> Option<Matrix> {
        if let Some(decoder) = self.description().dense.as_ref().and_then(|dense| DenseDecoder::new(dense, params)) {
            return Some(decoder.jacobians(codes));
        }
        self.decode(params, codes)?;
        Some(central_differences(codes, |codes| self.decode(params, codes).expect("it has just decoded")))
    }

    fn layers(&self, params: &[f64], inputs: MatrixRef) -> Vec<LayerPass> {
        let place = Place::exact();
        let pass = self.definition.network.module.pass_with(&place.vector(params), place.matrix(inputs));
        let layer_pass = |layer: crate::LayerJets| LayerPass {
            outputs: to_matrix(layer.outputs.value),
            slopes: to_matrix(layer.activation.slope(layer.sums.value)),
        };
        pass.layers.into_iter().map(layer_pass).collect()
    }

    fn cost(&self, params: &[f64], inputs: MatrixRef, targets: MatrixRef) -> f64 {
        let block_cost = |rows: std::ops::Range<usize>| {
            let (place, module) = (Place::exact(), &self.definition.network.module);
            let pass = || module.pass_with(&place.vector(params), place.matrix(inputs.get(rows.clone(), ..)));
            let output = to_matrix(with_kernels(self.uses_kernels(), pass).output.value);
            0.5 * (output - targets.get(rows, ..)).squared_norm_l2()
        };
        let fused = || autoassoc_kernels::squared_cost(self.description(), params, inputs, targets);
        let is_wanted = self.settings.engine != Engine::Burn;
        is_wanted.then(fused).flatten().unwrap_or_else(|| row_blocks(inputs.nrows()).map(block_cost).sum())
    }

    fn differentiable(&self) -> Option<&dyn Differentiable> {
        Some(self)
    }
}

impl Differentiable for BurnModel {
    fn problem(&self, data: &Arc<TrainingData>) -> Box<dyn Problem> {
        let wanted = self.settings.engine != Engine::Burn;
        match wanted.then(|| FusedProblem::<f64>::new(self.description(), data)).flatten() {
            Some(problem) => Box::new(problem),
            None => Box::new(BurnProblem::new(&self.definition, data, Place::exact(), self.uses_kernels())),
        }
    }

    fn reference_problem(&self, data: &Arc<TrainingData>) -> Box<dyn Problem> {
        Box::new(BurnProblem::new(&self.definition, data, Place::exact(), false))
    }
}
