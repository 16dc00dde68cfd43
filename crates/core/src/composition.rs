//! What a fitted model does to a row: into any basis, through the encoder and the steps that follow it, and back.

use std::sync::Arc;

use autoassoc_api::{Basis, Description, Forward, Matrix, MatrixRef, Model, ParameterRole, TensorSlot};
use autoassoc_numerics::linalg::{as_row, blocks_of};

use crate::decoder::{Decoder, DenseDecoder, Expanded, central_differences};
use crate::graph::{Graph, Half, Value};
use crate::projection::{Projected, project};
use crate::solved::{ClosedForm, Codec, MatrixShape, Refinement, Solution};
use crate::weights::SOLVED;
use crate::{BurnModel, Engine};

/// What is fitted first.
#[derive(Clone)]
pub enum Base {
    Network(Arc<BurnModel>),
    ClosedForm(Arc<dyn ClosedForm>),
}

/// The parts of a model, in the order in which they are fitted.
#[derive(Clone)]
pub struct Parts {
    pub base: Base,
    /// Each with what the names of its matrices start with.
    pub refinements: Vec<(String, Arc<dyn Refinement>)>,
    pub projection_steps: usize,
}

/// Those parts with the layout of their solved matrices.
pub struct Composition {
    parts: Parts,
    description: Description,
    basis: Option<Arc<Basis>>,
}

impl Composition {
    /// `unfitted` describes the parts before they have any solved matrices.
    pub fn new(parts: &Parts, unfitted: &Description, solved: &[MatrixShape], basis: Option<Arc<Basis>>) -> Self {
        // The theory of dense networks does not cover what is made of one here.
        let is_solved = unfitted.is_solved || basis.is_some();
        let mut description = Description { dense: None, is_solved, ..unfitted.clone() };
        for (name, shape) in solved {
            let range = description.size()..description.size() + shape[0] * shape[1];
            let role = ParameterRole::Weight;
            description.tensors.push(TensorSlot { name: name.clone(), shape: shape.to_vec(), range, role });
        }
        Self { parts: parts.clone(), description, basis }
    }

    /// The base with its first few refinements, within any basis.
    pub fn stage<'a>(&'a self, refinements: usize, params: &'a [f64]) -> Stage<'a> {
        Stage { model: self, params, refinements }
    }

    /// One half in ONNX's operators, between scaled rows and codes; `None` if some part has no such form.
    pub fn in_graph(&self, params: &[f64], half: Half, graph: &Graph, inputs: Value) -> Option<Value> {
        let stage = self.last_stage(params);
        let Some(basis) = &self.basis else { return stage.in_graph(half, graph, inputs) };
        let (axes, centre) = (basis.axes().as_ref(), as_row(basis.centre()));
        match half {
            Half::Encoder => {
                stage.in_graph(half, graph, graph.product(graph.apply("Sub", &[inputs, graph.matrix(centre)]), axes))
            }
            Half::Decoder => Some(graph.affine(stage.in_graph(half, graph, inputs)?, axes.transpose(), centre)),
        }
    }

    fn last_stage<'a>(&'a self, params: &'a [f64]) -> Stage<'a> {
        self.stage(self.parts.refinements.len(), params)
    }
}

impl Model for Composition {
    fn description(&self) -> &Description {
        &self.description
    }

    fn forward(&self, params: &[f64], inputs: MatrixRef) -> Forward {
        self.infer_with_gaps(params, inputs, None)
    }

    fn infer_with_gaps(&self, params: &[f64], inputs: MatrixRef, observed: Option<MatrixRef>) -> Forward {
        let (stage, steps) = (self.last_stage(params), self.parts.projection_steps);
        let Projected { codes, outputs } = match self.basis.as_deref() {
            None => project(&stage, stage.encode(inputs), inputs, observed, steps),
            Some(basis) => {
                let coordinates = basis.coordinates(inputs);
                let codes = stage.encode(coordinates.as_ref());
                if observed.is_some() {
                    // Gaps are in the original columns, so the steps must be taken there.
                    project(&Expanded { decoder: &stage, basis }, codes, inputs, observed, steps)
                } else {
                    let within = project(&stage, codes, coordinates.as_ref(), None, steps);
                    Projected { outputs: basis.rows(within.outputs.as_ref()), ..within }
                }
            }
        };
        Forward { output: outputs, codes: Some(codes) }
    }

    fn projection_steps(&self) -> usize {
        self.parts.projection_steps
    }

    fn basis(&self) -> Option<&Arc<Basis>> {
        self.basis.as_ref()
    }

    fn decode(&self, params: &[f64], codes: MatrixRef) -> Option<Matrix> {
        let outputs = self.last_stage(params).decode(codes);
        Some(match &self.basis {
            Some(basis) => basis.rows(outputs.as_ref()),
            None => outputs,
        })
    }

    fn jacobians(&self, params: &[f64], codes: MatrixRef) -> Option<Matrix> {
        let stage = self.last_stage(params);
        Some(match &self.basis {
            Some(basis) => Expanded { decoder: &stage, basis }.jacobians(codes),
            None => stage.jacobians(codes),
        })
    }

    fn cost(&self, params: &[f64], inputs: MatrixRef, targets: MatrixRef) -> f64 {
        let of_block = |rows: std::ops::Range<usize>| {
            0.5 * (self.forward(params, inputs.get(rows.clone(), ..)).output - targets.get(rows, ..)).squared_norm_l2()
        };
        blocks_of(inputs).map(of_block).sum()
    }
}

/// A model's base with its first few refinements.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    model: &'a Composition,
    params: &'a [f64],
    refinements: usize,
}

/// The last of a stage's parts, with the numbers that it needs.
enum Outermost<'a> {
    Network(&'a BurnModel, &'a [f64]),
    ClosedForm(&'a dyn ClosedForm, Solution<'a>),
    Refinement(&'a dyn Refinement, Stage<'a>, Solution<'a>),
}

impl<'a> Stage<'a> {
    fn in_graph(&self, half: Half, graph: &Graph, inputs: Value) -> Option<Value> {
        match self.outermost() {
            Outermost::Refinement(refinement, earlier, solution) => {
                refinement.in_graph(&|| earlier.in_graph(half, graph, inputs), solution, half, graph, inputs)
            }
            Outermost::ClosedForm(solver, solution) => solver.in_graph(solution, half, graph, inputs),
            Outermost::Network(network, params) => network.in_graph(params, half, graph, inputs),
        }
    }

    fn outermost(&self) -> Outermost<'a> {
        let Self { model, params, refinements } = *self;
        let solution = |prefix| Solution { prefix, tensors: &model.description.tensors, params };
        match (model.parts.refinements[..refinements].last(), &model.parts.base) {
            (Some((prefix, refinement)), _) => {
                Outermost::Refinement(&**refinement, model.stage(refinements - 1, params), solution(prefix))
            }
            (None, Base::ClosedForm(solver)) => Outermost::ClosedForm(&**solver, solution(SOLVED)),
            (None, Base::Network(network)) => Outermost::Network(network, &params[..network.description().size()]),
        }
    }
}

/// `None` unless the network is dense and on the fused engine, whose kernels this uses.
fn vectorised<'a>(network: &'a BurnModel, params: &'a [f64]) -> Option<DenseDecoder<'a>> {
    DenseDecoder::new(network.description().dense.as_ref().filter(|_| network.engine() == Engine::Fused)?, params)
}

impl Codec for Stage<'_> {
    fn encode(&self, inputs: MatrixRef) -> Matrix {
        match self.outermost() {
            Outermost::Refinement(refinement, earlier, solution) => refinement.encode(&earlier, solution, inputs),
            Outermost::ClosedForm(solver, solution) => solver.encode(solution, inputs),
            Outermost::Network(network, params) => network.infer(params, inputs).codes.expect("planning has checked"),
        }
    }
}

impl Decoder for Stage<'_> {
    fn decode(&self, codes: MatrixRef) -> Matrix {
        match self.outermost() {
            Outermost::Refinement(refinement, earlier, solution) => refinement.decode(&earlier, solution, codes),
            Outermost::ClosedForm(solver, solution) => solver.decode(solution, codes),
            Outermost::Network(network, params) => match vectorised(network, params) {
                Some(decoder) => decoder.decode(codes),
                None => network.decode(params, codes).expect("planning has checked"),
            },
        }
    }

    fn jacobians(&self, codes: MatrixRef) -> Matrix {
        let exact = match self.outermost() {
            Outermost::Refinement(refinement, earlier, solution) => refinement.jacobians(&earlier, solution, codes),
            Outermost::ClosedForm(solver, solution) => solver.jacobians(solution, codes),
            Outermost::Network(network, params) => vectorised(network, params).map(|decoder| decoder.jacobians(codes)),
        };
        exact.unwrap_or_else(|| central_differences(codes, |codes| self.decode(codes)))
    }
}
