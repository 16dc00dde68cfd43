//! Choosing among runs by what they did on validation rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use autoassoc_api::linalg::mean;
use autoassoc_api::{Error, Result, Table};
use autoassoc_data::Part;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::plan::{Plan, Run};
use crate::results::Results;

/// For each dataset and seed, chooses the configuration with the best mean `metric` over its folds and members.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Select {
    /// A column of `runs` that starts with `validation_`.
    metric: String,
    /// Whether more is better; by default, only for an area under a curve.
    maximise: Option<bool>,
    /// Chooses separately for each value of these columns.
    pub by: Vec<String>,
    /// Trains the choice again, on the training and validation rows together.
    pub refit: bool,
}

impl Default for Select {
    fn default() -> Self {
        Self { metric: "validation_cost".into(), maximise: None, by: vec![], refit: true }
    }
}

impl Select {
    pub fn validate(&self, plan: &Plan, runs: &Table) -> Result<()> {
        self.by.iter().chain([&self.metric]).try_for_each(|name| runs.require(name).map(drop))?;
        if !self.metric.starts_with("validation_") {
            return Err(Error::input(format!(
                "`{}` is not measured on validation rows; choose by a `validation_` column",
                self.metric
            )));
        }
        if self.refit
            && plan
                .configurations
                .iter()
                .any(|configuration| configuration.optimizer.schedule.watching.patience.is_some())
        {
            return Err(Error::input("a refit has no validation rows for `patience`; set refit = false"));
        }
        Ok(())
    }

    /// The runs that stand for the choices: their refits, or else the chosen runs themselves.
    ///
    /// Seeds are never pooled, since one seed's validation rows are another's test rows.
    pub fn choose(&self, plan: &Plan, results: &Results) -> Vec<Run> {
        let (table, sign) =
            (&results.runs, if self.maximise.unwrap_or(self.metric.ends_with("auc")) { -1.0 } else { 1.0 });
        let data = plan.setting_columns.iter().map(|(name, _)| name).filter(|name| name.starts_with("dataset"));
        let keys: Vec<&str> = data.chain(&self.by).map(String::as_str).chain(["seed"]).collect();
        let mut chosen = vec![];
        for rows in table.groups(&keys, &table.rows()).into_values() {
            let candidates = rows.chunk_by(|&a, &b| results.listed[a].configuration == results.listed[b].configuration);
            let scored = candidates.filter_map(|rows| {
                let values = table.numbers(&self.metric, rows);
                (values.len() == rows.len()).then(|| (sign * mean(&values), rows))
            });
            let Some((_, rows)) = scored.min_by(|a, b| a.0.total_cmp(&b.0)) else {
                tracing::warn!("nothing is selected among {} runs, which lack `{}`", rows.len(), self.metric);
                continue;
            };
            let runs = rows.iter().map(|&row| &results.listed[row]);
            if self.refit {
                let parts: BTreeSet<Part> =
                    runs.map(|run| Part { fold: None, refit: true, ..(*run.part).clone() }).collect();
                let Run { configuration, seed, .. } = results.listed[rows[0]];
                chosen.extend(parts.into_iter().map(|part| plan.run(configuration, seed, Arc::new(part))));
            } else {
                chosen.extend(runs.cloned());
            }
        }
        chosen
    }
}
