//! How an experiment asks for a choice among its runs.

use autoassoc_api::{Better, Error, Result, Schema, runs};
use schemars::JsonSchema;
use serde::Deserialize;

/// For each dataset and seed, chooses the configuration with the best mean `metric` over its folds and members.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Select {
    /// A column of `runs` that is measured on validation rows.
    pub metric: String,
    /// Whether more is better; by default, as the column is declared.
    maximise: Option<bool>,
    /// Chooses separately for each value of these columns.
    pub by: Vec<String>,
    /// Trains the choice again, on the training and validation rows together.
    pub refit: bool,
}

impl Default for Select {
    fn default() -> Self {
        Self { metric: runs::VALIDATION_COST.name().into(), maximise: None, by: vec![], refit: true }
    }
}

impl Select {
    /// Refuses columns that `runs` will not have, and a metric that would let test or training rows choose.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        self.by.iter().try_for_each(|name| schema.require(runs::TABLE, name).map(drop))?;
        if schema.require(runs::TABLE, &self.metric)?.traits.is_validation {
            return Ok(());
        }
        let valid = schema.runs().iter().filter(|column| column.traits.is_validation);
        let valid: Vec<&str> = valid.map(|column| column.name.as_str()).collect();
        Err(Error::input(format!(
            "`{}` is not measured on validation rows; choose by {}",
            self.metric,
            valid.join(", ")
        )))
    }

    /// 1 if less of the metric is better, and −1 if more is.
    pub fn sign(&self, schema: &Schema) -> f64 {
        let declared = schema.column(&self.metric).and_then(|column| column.traits.better);
        if self.maximise.unwrap_or(declared == Some(Better::Higher)) { -1.0 } else { 1.0 }
    }
}
