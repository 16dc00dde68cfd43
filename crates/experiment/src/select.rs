//! How an experiment asks for a choice among its runs.

use autoassoc_api::{Better, Error, Gather, Result, Schema, runs, unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::node::Node;
use crate::plain::{parse_table, parse_table_beside};

/// For each dataset and seed, chooses the configuration with the best mean `metric` over its folds and members.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Select {
    /// A column of `runs` that is measured on validation rows.
    pub metric: String,
    /// Whether more is better; by default, as the column is declared.
    pub maximise: Option<bool>,
    /// Chooses separately for each value of these columns.
    pub by: Vec<String>,
    /// Trains the choice again, on the training and validation rows together.
    pub refit: bool,
    /// Rounds, in which the candidates get a share of their steps and only the best go on. Finalists get all steps.
    pub race: Vec<Heat>,
}

/// One round of a race.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Heat {
    /// The share of its optimizer's steps that each candidate gets.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    pub share: f64,
    /// How many of the best candidates go on to the next round.
    #[serde(default = "one")]
    #[schemars(range(min = 1))]
    pub keep: usize,
    /// `keep` candidates go on for each value of these columns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by: Vec<String>,
}

fn one() -> usize {
    1
}

impl Default for Select {
    fn default() -> Self {
        Self { metric: runs::VALIDATION_COST.name().into(), maximise: None, by: vec![], refit: true, race: vec![] }
    }
}

impl Select {
    pub(crate) fn parse(node: &Node) -> Result<Self> {
        let select = parse_table_beside(node, &["race"], |key, known| unknown("key", key, known))?;
        let Some(heats) = node.get("race") else { return Ok(select) };
        let race: Vec<Heat> = heats.items().iter().map(parse_table).gather()?;
        if !race.is_sorted_by(|first, second| first.share < second.share) {
            return Err(heats.origin.error("each round of `race` needs a larger `share` than the one before"));
        }
        Ok(Self { race, ..select })
    }

    /// Refuses columns that `runs` will not have, and a metric that would let test or training rows choose.
    pub fn check(&self, schema: &Schema) -> Result<()> {
        let mut named = self.by.iter().chain(self.race.iter().flat_map(|heat| &heat.by));
        named.try_for_each(|name| schema.require(runs::TABLE, name).map(drop))?;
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
