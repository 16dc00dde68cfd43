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
        let errors = outputs - inputs;
        let score = |row: usize| match self {
            Self::Squared => errors.row(row).squared_norm_l2(),
            Self::Relative => errors.row(row).norm_max() / outputs.row(row).norm_max().max(f64::MIN_POSITIVE),
        };
        // `min` also turns the NaN of an overflow into the worst score, so that such a row is rejected.
        (0..inputs.nrows()).map(|row| score(row).min(f64::MAX)).collect()
    }

    /// The score of each row under a model.
    pub fn of_model(self, model: &dyn Model, params: &[f64], inputs: MatrixRef) -> Vec<f64> {
        let blocks = row_blocks(inputs.nrows()).map(|rows| inputs.get(rows, ..));
        blocks.flat_map(|block| self.of(block, model.infer(params, block).output.as_ref())).collect()
    }
}
