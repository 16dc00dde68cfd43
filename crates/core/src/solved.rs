//! The plugins whose matrices are solved for, and not trained: whole models, and steps that follow training.

use autoassoc_api::{Matrix, MatrixRef, Result, Split, TensorSlot, TrainingData, random};
use rand::seq::SliceRandom;

use crate::decoder::Decoder;
use crate::graph::{Graph, Half, Value};

/// Without validation rows, one training row in this many chooses a fit's settings.
const ROWS_FOR_ONE_HELD_OUT: usize = 5;

/// What a fit gives. The matrices may have any size, and each name is that of a tensor in the model's file.
pub type NamedMatrices = Vec<(&'static str, Matrix)>;

/// A solved matrix's name in a model file, with its numbers of rows and columns.
pub type MatrixShape = (String, [usize; 2]);

/// The scaled rows that a fit may look at. Test rows are not among them.
#[derive(Clone, Copy)]
pub struct FittingRows<'a> {
    /// The training rows.
    pub train: &'a TrainingData,
    /// The inputs and the targets of the validation rows, if there are any, for choosing the fit's own settings.
    pub validation: Option<(MatrixRef<'a>, MatrixRef<'a>)>,
    /// The run's seed, for a fit that draws random numbers.
    pub seed: u64,
    /// The steps of projection that the model's codes will get.
    pub projection_steps: usize,
}

impl<'a> FittingRows<'a> {
    /// Those of a split.
    pub fn of(split: &'a Split, seed: u64) -> Self {
        Self { train: &split.train, validation: split.validation.normal(), seed, projection_steps: 0 }
    }

    /// A random fifth of `count` rows, to stand in for validation rows, and the others.
    pub(crate) fn hold_out(&self, count: usize) -> [Vec<usize>; 2] {
        let mut held_out: Vec<usize> = (0..count).collect();
        held_out.shuffle(&mut random::stream(self.seed, "stand-in validation"));
        let kept = held_out.split_off(count / ROWS_FOR_ONE_HELD_OUT);
        [held_out, kept]
    }
}

/// The matrices that a fit gave.
#[derive(Clone, Copy)]
pub struct Solution<'a> {
    pub(crate) prefix: &'a str,
    pub(crate) tensors: &'a [TensorSlot],
    pub(crate) params: &'a [f64],
}

impl<'a> Solution<'a> {
    /// The matrix of that name.
    ///
    /// # Panics
    /// If the fit gave none.
    pub fn get(&self, name: &str) -> MatrixRef<'a> {
        let found = self.tensors.iter().find(|tensor| tensor.name.strip_prefix(self.prefix) == Some(name));
        let Some(TensorSlot { shape, range, .. }) = found else { panic!("there is no tensor `{}{name}`", self.prefix) };
        MatrixRef::from_row_major_slice(&self.params[range.clone()], shape[0], shape[1])
    }
}

/// A kind of model that is fitted without an optimizer. Its fields are the settings of a `[[model]]` block.
///
/// Every matrix of rows or codes has a row for each pattern, and rows must not affect one another.
pub trait ClosedForm: Send + Sync {
    /// The number of codes.
    fn bottleneck(&self) -> usize;

    /// Whether it can give other targets than its inputs. A sweep skips it on such data otherwise.
    fn takes_targets(&self) -> bool {
        false
    }

    /// Its value in the column `method`; by default the name that it is registered under.
    fn method(&self) -> Option<&'static str> {
        None
    }

    /// Solves for its matrices.
    fn fit(&self, rows: FittingRows) -> Result<NamedMatrices>;

    /// The codes of these rows.
    fn encode(&self, solution: Solution, inputs: MatrixRef) -> Matrix;

    /// The rows that these codes stand for.
    fn decode(&self, solution: Solution, codes: MatrixRef) -> Matrix;

    /// The decoder's [Jacobians](Decoder::jacobians). Without them, projection takes differences of `decode`.
    fn jacobians(&self, _solution: Solution, _codes: MatrixRef) -> Option<Matrix> {
        None
    }

    /// That `half` in ONNX's operators, without which it cannot be exported as a graph.
    fn in_graph(&self, _solution: Solution, _half: Half, _graph: &Graph, _inputs: Value) -> Option<Value> {
        None
    }
}

/// A fitted model, as the step that follows it sees it.
pub trait Codec: Decoder {
    /// The codes of these rows.
    fn encode(&self, inputs: MatrixRef) -> Matrix;
}

/// A step after training, which may improve a model's codes or replace its decoder. By default it does neither.
pub trait Refinement: Send + Sync {
    /// Solves for any matrices of its own.
    fn fit(&self, _model: &dyn Codec, _rows: FittingRows) -> Result<NamedMatrices> {
        Ok(vec![])
    }

    /// The codes of these rows.
    fn encode(&self, model: &dyn Codec, _solution: Solution, inputs: MatrixRef) -> Matrix {
        model.encode(inputs)
    }

    /// The rows that these codes stand for.
    fn decode(&self, model: &dyn Codec, _solution: Solution, codes: MatrixRef) -> Matrix {
        model.decode(codes)
    }

    /// The [Jacobians](Decoder::jacobians) of its `decode`. Without them, projection takes differences.
    fn jacobians(&self, _model: &dyn Codec, _solution: Solution, _codes: MatrixRef) -> Option<Matrix> {
        None
    }

    /// That `half` in ONNX's operators, given the way to add the same half of the `model` that it follows.
    fn in_graph(
        &self,
        _model: &dyn Fn() -> Option<Value>,
        _solution: Solution,
        _half: Half,
        _graph: &Graph,
        _inputs: Value,
    ) -> Option<Value> {
        None
    }
}

autoassoc_api::family!(Refinement, "refinement");
