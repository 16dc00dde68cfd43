//! A block `[[model]]` for data of one shape: a network or a closed form, and the steps that follow it.

use std::sync::Arc;

use autoassoc_api::{
    Choice, Description, Error, Forward, Loss, Matrix, MatrixRef, Model, Objective, ParameterRole, Result, Settings,
    TensorSlot,
};
use autoassoc_numerics::linalg::row_blocks;

use crate::solved::{ClosedForm, Codec, FittingRows, MatrixShape, NamedMatrices, Refinement, Solution};
use crate::{BurnModel, DataShape, ModelParts, ModelSettings};

/// What the name of every solved matrix starts with.
pub(crate) const SOLVED: &str = "solved.";

/// The numbers of a fitted model.
#[derive(Clone, Default)]
pub struct Weights {
    /// The network's parameters, if it has a network, and then each solved matrix, row by row.
    pub params: Vec<f64>,
    /// The solved matrices.
    pub solved: Vec<MatrixShape>,
}

/// A model that has yet to be fitted.
#[derive(Clone)]
pub struct Estimator {
    base: Base,
    refinements: Vec<Arc<dyn Refinement>>,
    description: Description,
    label: String,
    unfit: Option<String>,
}

#[derive(Clone)]
enum Base {
    Network(Arc<BurnModel>),
    ClosedForm(Arc<dyn ClosedForm>),
}

impl Estimator {
    /// From a block's `kind` with its own settings, and those of the `common` ones that are not at their defaults.
    pub fn new(parts: &ModelParts, kind: &Choice, common: &Settings, data: DataShape) -> Result<Self> {
        let settings: ModelSettings = serde_json::from_value(common.clone().into()).map_err(Error::input)?;
        let steps = settings.refine.clone();
        let mut estimator = match parts.models.build(kind)?.closed_form() {
            Some(solver) => Self::of_closed_form(solver, &kind.kind, common, data),
            None => Self::of_network(BurnModel::new(parts, kind, settings, data)?),
        };
        for step in &steps {
            estimator.refinements.push(parts.refinements.build(step)?);
            estimator.label += &format!(" + {}", step.kind);
            estimator.description.is_solved = true;
        }
        Ok(estimator)
    }

    fn of_network(network: BurnModel) -> Self {
        Self {
            refinements: vec![],
            description: network.description().clone(),
            label: network.label().to_owned(),
            unfit: network.unfit().map(str::to_owned),
            base: Base::Network(Arc::new(network)),
        }
    }

    fn of_closed_form(solver: Arc<dyn ClosedForm>, kind: &str, common: &Settings, data: DataShape) -> Self {
        let unfit = match common.keys().find(|key| *key != "refine") {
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
        Self { base: Base::ClosedForm(solver), refinements: vec![], description, label: kind.to_owned(), unfit }
    }

    /// The network that is trained; `None` for a closed form.
    pub fn network(&self) -> Option<&Arc<BurnModel>> {
        match &self.base {
            Base::Network(network) => Some(network),
            Base::ClosedForm(_) => None,
        }
    }

    /// All that is known of it before it is fitted. Its tensors and layers are the network's.
    pub fn description(&self) -> &Description {
        &self.description
    }

    /// The model in a few words, such as `tanh [16]`.
    pub fn label(&self) -> &str {
        &self.label
    }

    /// Why the settings, each valid alone, do not go together. A sweep skips such a model.
    pub fn unfit(&self) -> Option<&str> {
        self.unfit.as_deref()
    }

    /// Whether it is fitted in f64 on the CPU.
    pub fn is_exact(&self) -> bool {
        self.network().is_none_or(|network| network.is_exact())
    }

    /// Solves for whatever is not trained, after the network has been trained to `params`.
    pub fn solve(&self, params: Vec<f64>, rows: FittingRows) -> Result<Weights> {
        let mut weights = Weights { params, solved: vec![] };
        if let Base::ClosedForm(solver) = &self.base {
            weights.append(SOLVED, solver.fit(rows)?)?;
        }
        for (step, refinement) in self.refinements.iter().enumerate() {
            let so_far = Solved::new(self, &weights.solved);
            let matrices = refinement.fit(&so_far.after(step, &weights.params), rows)?;
            weights.append(&prefix_of(step), matrices)?;
        }
        Ok(weights)
    }

    /// The model that takes parameters with these `solved` matrices.
    pub fn model(&self, solved: &[MatrixShape]) -> Arc<dyn Model> {
        match self.network() {
            Some(network) if self.refinements.is_empty() => network.clone(),
            _ => Arc::new(Solved::new(self, solved)),
        }
    }
}

fn prefix_of(step: usize) -> String {
    format!("{SOLVED}refine.{step}.")
}

impl Weights {
    fn append(&mut self, prefix: &str, matrices: NamedMatrices) -> Result<()> {
        for (name, matrix) in matrices {
            if !matrix.is_all_finite() {
                return Err(Error::failure(format!("the fit gave `{name}` numbers that are not finite")));
            }
            self.solved.push((format!("{prefix}{name}"), matrix.shape().into()));
            self.params.extend(matrix.row_iter().flat_map(|row| row.iter().copied()));
        }
        Ok(())
    }
}

/// An estimator with the layout of its solved matrices.
struct Solved {
    estimator: Estimator,
    description: Description,
}

impl Solved {
    fn new(estimator: &Estimator, solved: &[MatrixShape]) -> Self {
        // The theory of dense networks does not cover what a refinement makes of one.
        let mut description = Description { dense: None, ..estimator.description.clone() };
        for (name, shape) in solved {
            let range = description.size()..description.size() + shape[0] * shape[1];
            description.tensors.push(TensorSlot {
                name: name.clone(),
                shape: shape.to_vec(),
                range,
                role: ParameterRole::Weight,
            });
        }
        Self { estimator: estimator.clone(), description }
    }

    fn after<'a>(&'a self, steps: usize, params: &'a [f64]) -> Stage<'a> {
        Stage { model: self, params, steps }
    }

    fn whole<'a>(&'a self, params: &'a [f64]) -> Stage<'a> {
        self.after(self.estimator.refinements.len(), params)
    }
}

impl Model for Solved {
    fn description(&self) -> &Description {
        &self.description
    }

    fn forward(&self, params: &[f64], inputs: MatrixRef) -> Forward {
        let codes = self.whole(params).encode(inputs);
        Forward { output: self.whole(params).decode(codes.as_ref()), codes: Some(codes) }
    }

    fn decode(&self, params: &[f64], codes: MatrixRef) -> Option<Matrix> {
        Some(self.whole(params).decode(codes))
    }

    fn cost(&self, params: &[f64], inputs: MatrixRef, targets: MatrixRef) -> f64 {
        let of_block = |rows: std::ops::Range<usize>| {
            0.5 * (self.forward(params, inputs.get(rows.clone(), ..)).output - targets.get(rows, ..)).squared_norm_l2()
        };
        row_blocks(inputs.nrows()).map(of_block).sum()
    }
}

/// A model with its first few refinements.
#[derive(Clone, Copy)]
struct Stage<'a> {
    model: &'a Solved,
    params: &'a [f64],
    steps: usize,
}

impl Stage<'_> {
    fn solution<'a>(&'a self, prefix: &'a str) -> Solution<'a> {
        Solution { prefix, tensors: &self.model.description.tensors, params: self.params }
    }

    fn trained_params(&self) -> &[f64] {
        &self.params[..self.model.estimator.description.size()]
    }
}

impl Codec for Stage<'_> {
    fn encode(&self, inputs: MatrixRef) -> Matrix {
        let Estimator { base, refinements, .. } = &self.model.estimator;
        match (self.steps.checked_sub(1), base) {
            (Some(step), _) => {
                refinements[step].encode(&Self { steps: step, ..*self }, self.solution(&prefix_of(step)), inputs)
            }
            (None, Base::ClosedForm(solver)) => solver.encode(self.solution(SOLVED), inputs),
            (None, Base::Network(network)) => {
                network.infer(self.trained_params(), inputs).codes.expect("`refine` needs a model with `encode`")
            }
        }
    }

    fn decode(&self, codes: MatrixRef) -> Matrix {
        let Estimator { base, refinements, .. } = &self.model.estimator;
        match (self.steps.checked_sub(1), base) {
            (Some(step), _) => {
                refinements[step].decode(&Self { steps: step, ..*self }, self.solution(&prefix_of(step)), codes)
            }
            (None, Base::ClosedForm(solver)) => solver.decode(self.solution(SOLVED), codes),
            (None, Base::Network(network)) => {
                network.decode(self.trained_params(), codes).expect("`refine` needs a model with `decode`")
            }
        }
    }
}
