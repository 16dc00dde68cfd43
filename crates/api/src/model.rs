use std::sync::Arc;

use crate::{Basis, Description, Matrix, MatrixRef, Problem, TrainingData};

/// What one layer did with some rows.
pub struct LayerPass {
    /// The units' outputs, a column each.
    pub outputs: Matrix,
    /// The slope of the activation at each of those.
    pub slopes: Matrix,
}

/// What a model did with some rows.
pub struct Forward {
    /// The reconstructions Y, a row for each row of input.
    pub output: Matrix,
    /// The bottleneck's outputs, if the model shows them.
    pub codes: Option<Matrix>,
}

/// An encoder and a decoder, as analyses see them. It holds no weights, but for a [`basis`](Self::basis) that many runs share.
pub trait Model: Send + Sync {
    /// Its shape and objective.
    fn description(&self) -> &Description;

    /// Outputs and codes. All rows are held at once, so pass large data in blocks.
    fn forward(&self, params: &[f64], inputs: MatrixRef) -> Forward;

    /// As [`forward`](Self::forward), on the engine that the experiment chose, which may differ by rounding.
    fn infer(&self, params: &[f64], inputs: MatrixRef) -> Forward {
        self.forward(params, inputs)
    }

    /// As [`infer`](Self::infer), for rows that were filled wherever `observed` has 0. Projection ignores those cells.
    fn infer_with_gaps(&self, params: &[f64], inputs: MatrixRef, _observed: Option<MatrixRef>) -> Forward {
        self.infer(params, inputs)
    }

    /// The most Gauss-Newton steps by which it improves each of the encoder's codes.
    fn projection_steps(&self) -> usize {
        0
    }

    /// The principal coordinates that its parameters are for, if it has `components`.
    fn basis(&self) -> Option<&Arc<Basis>> {
        None
    }

    /// The outputs for these codes, if the model can start from them.
    fn decode(&self, params: &[f64], codes: MatrixRef) -> Option<Matrix>;

    /// The decoder's Jacobians at these codes, side by side: with p codes, column r·p + i has the slope of row r's
    /// outputs along code i.
    fn jacobians(&self, _params: &[f64], _codes: MatrixRef) -> Option<Matrix> {
        None
    }

    /// The pass through every layer of a dense network; empty for other models.
    fn layers(&self, _params: &[f64], _inputs: MatrixRef) -> Vec<LayerPass> {
        vec![]
    }

    /// ½‖Y − targets‖², whatever cost was trained on.
    fn cost(&self, params: &[f64], inputs: MatrixRef, targets: MatrixRef) -> f64;

    /// Its objective, unless some of it is solved for and so has no gradient.
    fn differentiable(&self) -> Option<&dyn Differentiable> {
        None
    }
}

/// A model whose parameters all come from minimising one objective.
pub trait Differentiable {
    /// Its objective on `data`, in f64, on the engine that the experiment chose.
    fn problem(&self, data: &Arc<TrainingData>) -> Box<dyn Problem>;

    /// Its objective on `data`, by burn's autodiff in f64: the definition that engines are held to.
    fn reference_problem(&self, data: &Arc<TrainingData>) -> Box<dyn Problem>;
}
