//! How unlike its reconstruction a row is.

use autoassoc_api::{MatrixRef, Model};
use autoassoc_numerics::linalg::row_blocks;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How unlike its reconstruction a row is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Score {
    #[default]
    Squared,
    Relative,
}

impl Score {
    /// The score of each row of `inputs`, given their `outputs`.
    pub fn of(self, inputs: MatrixRef, outputs: MatrixRef) -> Vec<f64> {
        // Column by column, so that a row's sum has one order whatever rows are beside it.
        let fold = |combine: fn(f64, f64, f64) -> f64| {
            let mut totals = vec![0.0; inputs.nrows()];
            for (inputs, outputs) in inputs.col_iter().zip(outputs.col_iter()) {
                for ((total, &input), &output) in totals.iter_mut().zip(inputs.iter()).zip(outputs.iter()) {
                    *total = combine(*total, input, output);
                }
            }
            totals
        };
        let mut scores = match self {
            Self::Squared => fold(|sum, input, output| sum + (output - input).powi(2)),
            Self::Relative => {
                let sizes = fold(|most, _, output| most.max(output.abs()));
                let errors = fold(
                    |most, input, output| {
                        if output.is_nan() { f64::INFINITY } else { most.max((output - input).abs()) }
                    },
                );
                errors.into_iter().zip(sizes).map(|(error, size)| error / size.max(f64::MIN_POSITIVE)).collect()
            }
        };
        // `min` also turns the NaN of an overflow into the worst score, so that such a row is rejected.
        scores.iter_mut().for_each(|score| *score = score.min(f64::MAX));
        scores
    }

    /// The score of each row under a model.
    pub fn of_model(self, model: &dyn Model, params: &[f64], inputs: MatrixRef) -> Vec<f64> {
        let blocks = row_blocks(inputs.nrows()).map(|rows| inputs.get(rows, ..));
        blocks.flat_map(|block| self.of(block, model.infer(params, block).output.as_ref())).collect()
    }
}
