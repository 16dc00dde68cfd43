//! A network with its objective, its start and its engine.

use std::sync::Arc;

use autoassoc_api::linalg::{add_scaled, norm, scale, times};
use autoassoc_api::{
    Choice, Description, Error, Forward, Iterate, LayerPass, MatrixRef, Model, Objective, Problem, Registry, Result,
    TrainingData, random,
};
use autoassoc_kernels::{FusedProblem, Team};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::burn_problem::BurnProblem;
use crate::device::{Backend, Place, to_matrix};
use crate::{Activation, Cost, Initialiser, ModelKind, Network, Penalty, Shape};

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
    #[schemars(range(min = 0))]
    weight_decay: f64,
    /// What is minimised. The column `cost` is the squared cost whatever this is.
    #[schemars(extend("x-plugin" = "cost"))]
    cost: Choice,
    /// Further terms of the objective.
    #[schemars(extend("x-plugin" = "penalty"))]
    penalties: Vec<Choice>,
    /// Where training starts.
    #[schemars(extend("x-plugin" = "initialiser"))]
    init: Choice,
    /// Multiplies the initial parameters.
    init_scale: f64,
    /// The deviation of normal noise that is added to each initial parameter.
    #[schemars(range(min = 0))]
    perturbation: f64,
    /// `fused` is the fast CPU path, `burn` is autodiff, and `auto` is the first of them that applies.
    engine: Engine,
    /// Where training runs. Any but `cpu` needs the cargo feature of its name, and trains in f32.
    device: Backend,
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
            engine: Engine::Auto,
            device: Backend::Cpu,
        }
    }
}

/// The plugins that models are made of.
#[derive(Default)]
pub struct ModelParts {
    /// Kinds of network.
    pub models: Registry<dyn ModelKind>,
    /// Activations.
    pub activations: Registry<dyn Activation>,
    /// Costs.
    pub costs: Registry<dyn Cost>,
    /// Penalties.
    pub penalties: Registry<dyn Penalty>,
    /// Initialisers.
    pub initialisers: Registry<dyn Initialiser>,
}

/// All that decides the objective.
pub(crate) struct Definition {
    pub network: Network,
    pub cost: Arc<dyn Cost>,
    pub penalties: Vec<Arc<dyn Penalty>>,
    pub description: Description,
}

/// A [`Model`] defined by a burn module.
pub struct BurnModel {
    definition: Arc<Definition>,
    settings: ModelSettings,
    initialiser: Arc<dyn Initialiser>,
    unfit: Option<String>,
    place: Place,
    team: Arc<Team>,
}

impl BurnModel {
    /// Builds a model of that `kind` for `inputs` features and, unless they are the inputs, that many `targets`.
    pub fn new(
        parts: &ModelParts,
        kind: &Choice,
        settings: ModelSettings,
        (inputs, targets): (usize, Option<usize>),
        team: &Arc<Team>,
    ) -> Result<Self> {
        let outputs = targets.unwrap_or(inputs);
        let shape = Shape { inputs, outputs, device: Place::exact().device, activations: &parts.activations };
        let network = parts.models.build(kind)?.build(&shape)?;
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
                penalised: !penalties.is_empty(),
            },
            autoassociative: targets.is_none(),
        };
        let initialiser = parts.initialisers.build(&settings.init)?;
        initialiser
            .check(&description)
            .map_err(|error| Error::setting("init", format!("init `{}`: {error}", settings.init.kind)))?;
        let place = settings.device.place()?;
        let definition = Arc::new(Definition { network, cost, penalties, description });
        let mut model = Self { definition, settings, initialiser, unfit: None, place, team: team.clone() };
        model.unfit = model.check_fit().err();
        Ok(model)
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
        self.settings.device == Backend::Cpu
    }

    /// The objective as it is trained, which on a GPU is not exact.
    pub fn training_problem(&self, data: &Arc<TrainingData>) -> Result<Box<dyn Problem>> {
        if self.is_exact() {
            return Ok(self.problem(data));
        }
        // Not at planning, which may be on a cluster's login node.
        self.place.check_device()?;
        Ok(Box::new(BurnProblem::new(&self.definition, data, self.place.clone())))
    }

    /// The parameters that a run starts from.
    pub fn initial_params(&self, data: &TrainingData, seed: u64) -> Result<Vec<f64>> {
        let mut params = self.initialiser.initialise(self.description(), data, seed)?;
        scale(&mut params, self.settings.init_scale);
        if self.settings.perturbation > 0.0 {
            let noise = random::normals(&mut random::stream(seed, "perturbation"), params.len());
            add_scaled(&mut params, self.settings.perturbation, &noise);
        }
        Ok(params)
    }

    /// Recomputes a fused end point by autodiff, and fails if the two differ by more than rounding.
    pub fn certify(&self, data: &Arc<TrainingData>, claimed: &Iterate) -> Result<()> {
        if !self.description().has_kinks() {
            return self.compare_engines(data, claimed, true);
        }
        // Training ends on a kink, where rounding picks the gradient. So that is compared a hair's breadth away.
        self.compare_engines(data, claimed, false)?;
        let nudges = random::normals(&mut random::stream(0, "certificate"), claimed.params.len());
        let mut beside = claimed.params.clone();
        add_scaled(&mut beside, 1e-5, &times(&nudges, &self.description().units(data)));
        self.compare_engines(data, &Iterate::new(&mut *self.problem(data), beside), true)
    }

    fn compare_engines(&self, data: &Arc<TrainingData>, claimed: &Iterate, with_gradient: bool) -> Result<()> {
        let reference = Iterate::new(&mut *self.reference_problem(data), claimed.params.clone());
        let units = self.description().units(data);
        // Large weights magnify rounding once on the way to the output, and again on the way back.
        let gain: f64 = self
            .description()
            .dense
            .iter()
            .flat_map(|dense| &dense.layers)
            .map(|layer| (norm(&claimed.params[layer.weight_range()]) / units[layer.weight]).max(1.0))
            .product();
        let allowed = 1e-12 * gain * (data.energy() + reference.value.objective.abs() + reference.value.cost);
        let differences =
            claimed.gradient.iter().zip(&reference.gradient).zip(&units).map(|((a, b), unit)| (a - b) * unit);
        let checks = [
            ("objective", (claimed.value.objective - reference.value.objective).abs(), allowed),
            ("cost", (claimed.value.cost - reference.value.cost).abs(), allowed),
            ("gradient", if with_gradient { norm(&differences.collect::<Vec<_>>()) } else { 0.0 }, allowed * gain),
        ];
        match checks.into_iter().find(|(_, difference, allowed)| difference.is_nan() || difference > allowed) {
            None => Ok(()),
            Some((what, difference, allowed)) => Err(Error::failure(format!(
                "the fused engine's {what} differs from autodiff's by {difference:.2e}, and rounding explains {allowed:.2e}"
            ))),
        }
    }

    fn why_not_fused(&self) -> Option<&'static str> {
        if self.is_exact() {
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
        match self.why_not_fused() {
            Some(why) if self.settings.engine == Engine::Fused => Err(format!("engine `fused`: {why}")),
            _ => Ok(()),
        }
    }
}

impl Model for BurnModel {
    fn description(&self) -> &Description {
        &self.definition.description
    }

    fn forward(&self, params: &[f64], inputs: MatrixRef) -> Forward {
        let (place, module) = (Place::exact(), &self.definition.network.module);
        let (params, inputs) = (place.vector(params), place.matrix(inputs));
        let pass = module.pass_with(&params, None, inputs.clone());
        let codes = pass.layers.get(pass.code_layer).map(|layer| layer.outputs.value.clone());
        let codes = codes.or_else(|| module.encode_with(&params, inputs));
        Forward { output: to_matrix(pass.output.value), codes: codes.map(to_matrix) }
    }

    fn layers(&self, params: &[f64], inputs: MatrixRef) -> Vec<LayerPass> {
        let place = Place::exact();
        let pass = self.definition.network.module.pass_with(&place.vector(params), None, place.matrix(inputs));
        let layer_pass = |layer: crate::LayerJets| LayerPass {
            outputs: to_matrix(layer.outputs.value),
            slopes: to_matrix(layer.activation.slope(layer.sums.value)),
        };
        pass.layers.into_iter().map(layer_pass).collect()
    }

    fn problem(&self, data: &Arc<TrainingData>) -> Box<dyn Problem> {
        let wanted = self.settings.engine != Engine::Burn;
        match wanted.then(|| FusedProblem::new(self.description(), data, &self.team)).flatten() {
            Some(problem) => Box::new(problem),
            None => self.reference_problem(data),
        }
    }

    fn reference_problem(&self, data: &Arc<TrainingData>) -> Box<dyn Problem> {
        Box::new(BurnProblem::new(&self.definition, data, Place::exact()))
    }
}
