//! A block `[[model]]` for data of one shape: a network or a closed form, and the steps that follow it.

use std::sync::Arc;

use autoassoc_api::{
    Basis, Choice, Description, Error, InComponents, Loss, Matrix, Model, Objective, Result, Settings, Split, Trained,
};

use crate::composition::{Base, Composition, Parts};
use crate::graph::{Graph, Half, Value};
use crate::radial::TrainedDecoder;
use crate::solved::{ClosedForm, FittingRows, MatrixShape};
use crate::weights::{SOLVED, Weights};
use crate::{BurnModel, DataShape, ModelParts, ModelSettings, components};

/// The common settings that act after a network's training, and change nothing of that.
pub const AFTER_TRAINING: [&str; 3] = ["decoder", "refine", "projection_steps"];
/// The common setting that puts a model in principal coordinates.
pub const COMPONENTS: &str = "components";
/// The [method](Estimator::method) of a network that is used as it was trained.
pub const PLAIN_NETWORK: &str = "network";

/// A model that has yet to be fitted.
#[derive(Clone)]
pub struct Estimator {
    parts: Parts,
    components: Option<usize>,
    description: Description,
    /// The base in a few words, and its kind of method.
    label: String,
    method: String,
    /// The kinds of the refinements.
    refinement_kinds: Vec<String>,
    unfit: Option<String>,
}

impl Estimator {
    /// From a block's `kind` with its own settings, and those of the `common` ones that are not at their defaults.
    pub fn new(parts: &ModelParts, kind: &Choice, common: &Settings, data: DataShape) -> Result<Self> {
        let settings: ModelSettings = serde_json::from_value(common.clone().into()).map_err(Error::input)?;
        let (components, projection_steps) =
            (settings.components.map(|count| count.min(data.inputs)), settings.projection_steps);
        let decoder = Some(settings.decoder.clone()).filter(|decoder| decoder.kind != TrainedDecoder::KIND);
        let decoder = decoder.map(|decoder| (format!("{SOLVED}decoder."), decoder));
        let others = settings
            .refine
            .iter()
            .enumerate()
            .map(|(step, choice)| (format!("{SOLVED}refine.{step}."), choice.clone()));
        let refinements: Vec<(String, Choice)> = decoder.into_iter().chain(others).collect();

        let shape = components.filter(|_| data.targets.is_none()).map_or(data, DataShape::table);
        let mut estimator = match parts.models.build(kind)?.closed_form() {
            Some(solver) => Self::of_closed_form(solver, &kind.kind, common, shape),
            None => Self::of_network(BurnModel::new(parts, kind, settings, shape)?),
        };
        for (prefix, choice) in refinements {
            estimator.parts.refinements.push((prefix, parts.refinements.build(&choice)?));
            estimator.refinement_kinds.push(choice.kind);
            estimator.description.is_solved = true;
        }
        (estimator.components, estimator.parts.projection_steps) = (components, projection_steps);
        estimator.unfit = estimator.unfit.take().or_else(|| estimator.check_fit().err());
        Ok(estimator)
    }

    fn of_network(network: BurnModel) -> Self {
        Self {
            description: network.description().clone(),
            label: network.label().to_owned(),
            method: PLAIN_NETWORK.into(),
            unfit: network.unfit().map(str::to_owned),
            parts: Parts { base: Base::Network(Arc::new(network)), refinements: vec![], projection_steps: 0 },
            components: None,
            refinement_kinds: vec![],
        }
    }

    fn of_closed_form(solver: Arc<dyn ClosedForm>, kind: &str, common: &Settings, data: DataShape) -> Self {
        let unfit = match common.keys().find(|key| *key != COMPONENTS && !AFTER_TRAINING.contains(&key.as_str())) {
            Some(key) => Some(format!("model `{kind}`: it is fitted in closed form, and takes no `{key}`")),
            None if data.targets.is_some() && !solver.takes_targets() => {
                Some(format!("model `{kind}`: it needs the inputs as targets"))
            }
            None => None,
        };
        let description = Description {
            tensors: vec![],
            bottleneck: solver.bottleneck(),
            dense: None,
            objective: Objective { loss: Some(Loss::Squared), weight_decay: 0.0, penalised: false },
            terms: Some(vec![]),
            autoassociative: data.targets.is_none(),
            is_solved: true,
        };
        let method = solver.method().unwrap_or(kind).to_owned();
        let parts = Parts { base: Base::ClosedForm(solver), refinements: vec![], projection_steps: 0 };
        Self { parts, components: None, description, label: method.clone(), method, refinement_kinds: vec![], unfit }
    }

    /// Why its components and its steps after training do not go with its base.
    fn check_fit(&self) -> std::result::Result<(), String> {
        let model = &self.description;
        if self.parts.projection_steps > 0 && !model.autoassociative {
            return Err("`projection_steps`: it needs the inputs as targets".into());
        }
        if let Some(count) = self.components {
            self.check_components(count).map_err(|why| format!("`{COMPONENTS}`: {why}"))?;
        }
        let is_used_in_halves = !self.is_as_trained() || self.components.is_some();
        if let Some(network) = self.network().filter(|_| is_used_in_halves && model.dense.is_none()) {
            let params = vec![0.0; model.size()];
            let codes = network.forward(&params, Matrix::zeros(1, network.inputs()).as_ref()).codes;
            if codes.and_then(|codes| network.decode(&params, codes.as_ref())).is_none() {
                let keys = "`components`, `decoder`, `refine` and `projection_steps`";
                return Err(format!("model `{}`: {keys} need a model with `encode` and `decode`", self.label));
            }
        }
        Ok(())
    }

    fn check_components(&self, count: usize) -> std::result::Result<(), String> {
        let model = &self.description;
        if !model.autoassociative {
            Err("it needs the inputs as targets".into())
        } else if count < model.bottleneck {
            Err("there must be at least as many as codes".into())
        } else if model.objective.loss != Some(Loss::Squared) {
            Err("it needs the squared cost, which alone is the same in any orthonormal coordinates".into())
        } else if model.dense.is_some() {
            components::can_absorb(model)
        } else {
            Ok(())
        }
    }

    /// The network that is trained; `None` for a closed form.
    pub fn network(&self) -> Option<&Arc<BurnModel>> {
        match &self.parts.base {
            Base::Network(network) => Some(network),
            Base::ClosedForm(_) => None,
        }
    }

    /// The number of principal coordinates that it is fitted in, unless it is fitted in the original columns.
    pub fn components(&self) -> Option<usize> {
        self.components
    }

    /// The most Gauss-Newton steps by which it improves each code.
    pub fn projection_steps(&self) -> usize {
        self.parts.projection_steps
    }

    /// Whether it is a network that nothing follows.
    pub fn is_as_trained(&self) -> bool {
        !self.description.is_solved && self.parts.projection_steps == 0
    }

    /// Whether it is an affine map.
    pub fn is_linear(&self) -> bool {
        self.description.is_linear() && !self.description.is_solved
    }

    /// Its network without the steps that follow training; `None` for a closed form.
    pub fn as_trained(&self) -> Option<Self> {
        let network = self.network()?;
        let parts = Parts { refinements: vec![], projection_steps: 0, ..self.parts.clone() };
        Some(Self { parts, description: network.description().clone(), refinement_kinds: vec![], ..self.clone() })
    }

    /// The same with that many steps of projection.
    pub fn with_projection(&self, steps: usize) -> Result<Self> {
        let changed = Self { parts: Parts { projection_steps: steps, ..self.parts.clone() }, ..self.clone() };
        changed.check_fit().map_err(Error::input)?;
        Ok(changed)
    }

    /// All that is known of it before it is fitted. Its tensors and layers are the network's, within any components.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The model in a few words, such as `tanh [16]`.
    pub fn label(&self) -> String {
        let projection = (self.parts.projection_steps > 0).then_some("projection");
        let steps = self.refinement_kinds.iter().map(String::as_str).chain(projection);
        steps.fold(self.label.clone(), |label, step| format!("{label} + {step}"))
    }

    /// Its value in the column `method`.
    pub fn method(&self) -> String {
        if self.network().is_some() && self.refinement_kinds.is_empty() && self.parts.projection_steps > 0 {
            return format!("projected {PLAIN_NETWORK}");
        }
        self.refinement_kinds.iter().fold(self.method.clone(), |method, kind| format!("{kind} on {method}"))
    }

    /// Why the settings, each valid alone, do not go together. A sweep skips such a model.
    pub fn unfit(&self) -> Option<&str> {
        self.unfit.as_deref()
    }

    /// Whether it is fitted in f64 on the CPU.
    pub fn is_exact(&self) -> bool {
        self.network().is_none_or(|network| network.is_exact())
    }

    /// Solves for whatever is not trained, after the network has been trained to `params` on the same rows.
    pub fn solve(&self, params: Vec<f64>, rows: FittingRows) -> Result<Weights> {
        let rows = FittingRows { projection_steps: self.parts.projection_steps, ..rows };
        let mut weights = Weights { params, ..Weights::default() };
        if let Base::ClosedForm(solver) = &self.parts.base {
            weights.append(SOLVED, solver.fit(rows)?)?;
        }
        for (step, (prefix, refinement)) in self.parts.refinements.iter().enumerate() {
            let so_far = Composition::new(&self.parts, &self.description, &weights.solved, None);
            let matrices = refinement.fit(&so_far.stage(step, &weights.params), rows)?;
            weights.append(prefix, matrices)?;
        }
        Ok(weights)
    }

    /// The model that takes parameters with these `solved` matrices. Without its `basis`, it takes principal coordinates.
    pub fn model(&self, solved: &[MatrixShape], basis: Option<&Arc<Basis>>) -> Arc<dyn Model> {
        match self.network() {
            Some(network) if self.is_as_trained() && basis.is_none() => network.clone(),
            _ => Arc::new(Composition::new(&self.parts, &self.description, solved, basis.cloned())),
        }
    }

    /// One half of the model at these `weights` in ONNX's operators, between scaled rows and codes.
    pub fn in_graph(&self, weights: &Weights, half: Half, graph: &Graph, inputs: Value) -> Option<Value> {
        let whole = Composition::new(&self.parts, &self.description, &weights.solved, weights.basis.clone());
        whole.in_graph(&weights.params, half, graph, inputs)
    }

    /// The model at these `weights` as analyses see it. `annotate` adds what is known of its training, to each view of it.
    pub fn trained(&self, weights: &Weights, split: &Arc<Split>, annotate: impl Fn(&mut Trained)) -> Trained {
        let view = |model: Arc<dyn Model>, split: &Arc<Split>| {
            let params = weights.params[..model.description().size()].to_vec();
            let mut run = Trained::new(model, params, split.clone());
            annotate(&mut run);
            run
        };
        let mut whole = view(self.model(&weights.solved, weights.basis.as_ref()), split);
        let reduced = weights.basis.as_ref().map(|basis| split.in_basis(basis));
        if let Some(network) = self.network().filter(|_| !self.is_as_trained() || reduced.is_some()) {
            whole.network =
                Some(Arc::new(view(network.clone(), reduced.as_ref().map_or(split, |reduced| &reduced.split))));
        }
        whole.in_components = reduced.map(|reduced| {
            Arc::new(InComponents { run: view(self.model(&weights.solved, None), &reduced.split), reduced })
        });
        whole
    }

    /// The parameters of its dense network for the `plain` estimator, which is the same without `components`.
    pub fn network_params(&self, weights: &Weights, plain: &Self) -> Option<Vec<f64>> {
        let (narrow, wide) = (self.description.dense.as_ref()?, plain.description.dense.as_ref()?);
        let params = &weights.params[..self.description.size()];
        Some(match &weights.basis {
            Some(basis) => components::absorb(basis, narrow, params, wide, plain.description.size()),
            None => params.to_vec(),
        })
    }
}
