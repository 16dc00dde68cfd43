//! A radial basis decoder for the codes of any encoder.

use autoassoc_api::random::sample_rows;
use autoassoc_api::{Matrix, MatrixRef, Result};
use autoassoc_numerics::linalg::{centred_if, take_rows};
use schemars::JsonSchema;
use serde::Deserialize;

use super::function::{Names, RadialFunction};
use super::module::cross_check;
use super::regression::Regression;
use crate::decoder::Decoder;
use crate::graph::{Graph, Half, Value};
use crate::projection::project;
use crate::solved::{Codec, FittingRows, NamedMatrices, Refinement, Solution};

const NAMES: Names = ["centres", "lengths", "weights", "linear", "offset"];

/// More training rows than this for each centre hardly change the fit.
const ROWS_A_CENTRE: usize = 6;
/// As many validation rows as centres choose the length and the ridge, or this many if that is more.
const LEAST_JUDGING_ROWS: usize = 200;
/// The most steps by which those rows are projected.
const MOST_STEPS: usize = 2;

/// The decoder that the model was trained or fitted with.
#[derive(Deserialize, JsonSchema)]
pub struct TrainedDecoder {}

impl TrainedDecoder {
    /// Its name as a `decoder`.
    pub const KIND: &str = "trained";
}

impl Refinement for TrainedDecoder {}

/// A radial basis network from the model's codes to its targets, solved in f64. Validation rows choose its smoothness.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RadialDecoder {
    /// The most basis functions. The time of the fit grows with their cube.
    #[schemars(range(min = 1, max = 5000))]
    pub(super) centres: usize,
    /// With `projection_steps`, how often the training rows are projected and the decoder is solved for again.
    #[schemars(range(max = 100))]
    pub(super) refits: usize,
}

impl Default for RadialDecoder {
    fn default() -> Self {
        Self { centres: 600, refits: 3 }
    }
}

/// Some rows' codes and targets.
struct Coded {
    codes: Matrix,
    targets: Matrix,
}

impl Coded {
    fn take(&self, rows: &[usize]) -> Self {
        Self { codes: take_rows(self.codes.as_ref(), rows), targets: take_rows(self.targets.as_ref(), rows) }
    }

    fn cost(&self, function: &RadialFunction<Matrix>, steps: usize) -> f64 {
        let projected = project(&function.borrowed(), self.codes.clone(), self.targets.as_ref(), None, steps);
        (projected.outputs - &self.targets).squared_norm_l2()
    }
}

impl RadialDecoder {
    /// Its matrices, for the codes that `encode` gives.
    pub(super) fn solve(&self, encode: impl Fn(MatrixRef) -> Matrix, rows: FittingRows) -> Result<NamedMatrices> {
        let coded = |(inputs, targets): (MatrixRef, MatrixRef), most: usize| {
            let chosen = sample_rows(inputs.nrows(), most);
            Coded { codes: encode(take_rows(inputs, &chosen).as_ref()), targets: take_rows(targets, &chosen) }
        };
        let mut train = coded((rows.train.inputs(), rows.train.targets()), ROWS_A_CENTRE * self.centres);
        let (spreads, steps) = (spreads(train.codes.as_ref()), rows.projection_steps.min(MOST_STEPS));
        let (smoothing, mut function) = match rows.validation {
            Some(validation) => {
                let judging = coded(validation, self.centres.max(LEAST_JUDGING_ROWS));
                self.regression(&train, &spreads).search(|function| judging.cost(function, steps))?
            }
            None => {
                let [judging, kept] = rows.hold_out(train.codes.nrows()).map(|chosen| train.take(&chosen));
                let (smoothing, _) =
                    self.regression(&kept, &spreads).search(|function| judging.cost(function, steps))?;
                (smoothing, self.regression(&train, &spreads).solve(smoothing)?)
            }
        };
        // As for a principal curve (Hastie and Stuetzle, 1989), the codes and the surface are improved in turn.
        for _ in 0..if steps > 0 { self.refits } else { 0 } {
            train.codes = project(&function.borrowed(), train.codes, train.targets.as_ref(), None, 1).codes;
            function = self.regression(&train, &spreads).solve(smoothing)?;
        }
        cross_check(&function.borrowed(), train.codes.as_ref())?;
        Ok(function.named(NAMES))
    }

    pub(super) fn function(solution: Solution<'_>) -> RadialFunction<MatrixRef<'_>> {
        RadialFunction::stored(solution, NAMES)
    }

    fn regression<'a>(&self, rows: &'a Coded, spreads: &'a [f64]) -> Regression<'a> {
        let (inputs, targets) = (rows.codes.as_ref(), rows.targets.as_ref());
        Regression { inputs, targets, spreads, centres: self.centres, has_linear_part: true }
    }
}

/// Each code's deviation times √p, so that in these units the codes lie at a mean squared distance of 1 from their mean.
fn spreads(codes: MatrixRef) -> Vec<f64> {
    let factor = (codes.ncols() as f64 / codes.nrows() as f64).sqrt();
    let spreads: Vec<f64> = centred_if(true, codes).col_iter().map(|code| factor * code.norm_l2()).collect();
    // What varies only by rounding is a constant, and must not be magnified.
    let is_constant = |code: usize| spreads[code] <= 1e-12 * codes.col(code).norm_max();
    (0..spreads.len()).map(|code| if is_constant(code) { 1.0 } else { spreads[code] }).collect()
}

impl Refinement for RadialDecoder {
    fn fit(&self, model: &dyn Codec, rows: FittingRows) -> Result<NamedMatrices> {
        self.solve(|inputs| model.encode(inputs), rows)
    }

    fn decode(&self, _: &dyn Codec, solution: Solution, codes: MatrixRef) -> Matrix {
        Self::function(solution).decode(codes)
    }

    fn jacobians(&self, _: &dyn Codec, solution: Solution, codes: MatrixRef) -> Option<Matrix> {
        Some(Self::function(solution).jacobians(codes))
    }

    fn in_graph(
        &self,
        model: &dyn Fn() -> Option<Value>,
        solution: Solution,
        half: Half,
        graph: &Graph,
        inputs: Value,
    ) -> Option<Value> {
        if half == Half::Encoder { model() } else { Some(Self::function(solution).in_graph(graph, inputs)) }
    }
}
