use std::collections::BTreeMap;

use autoassoc_api::{Cell, Outcome, Output, Result, Study, Sweep, columns, runs};
use autoassoc_model::scoring::{Score, Scorer};
use schemars::JsonSchema;
use serde::Deserialize;

use super::rivals::with_rivals;
use crate::detection::judging::Cases;

columns! {
    OUTPUTS {
        /// The share of the test cases that their own class's model reconstructs best.
        ACCURACY: f64 = metric("identification_accuracy").higher_is_better();
    }
}

/// With `model_per`, gives each test case to the class whose model reconstructs it best, and adds the share
/// that is right as `identification_accuracy`. A tie among k models counts as 1/k.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Identification {
    /// `squared` is ‖y − x‖², and `relative` is ‖y − x‖∞ / ‖y‖∞.
    score: Score,
}

impl Study for Identification {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let runs = sweep.runs();
        let keys = [sweep.setting_columns(), &[runs::SEED, runs::FOLD].map(|column| column.name().to_owned())].concat();
        let mut accuracies = vec![Cell::Null; runs.height()];
        for bundle in runs.groups(&keys, &runs.rows()).into_values().filter(|bundle| bundle.len() > 1) {
            let accuracy = self.accuracy(sweep, &bundle)?;
            bundle.into_iter().for_each(|row| accuracies[row] = accuracy.into());
        }
        Ok(Outcome { columns: vec![(ACCURACY.name(), accuracies)], tables: vec![] })
    }
}

impl Identification {
    /// `None` if a member has no model, or the members do not score one another's cases.
    fn accuracy(&self, sweep: &dyn Sweep, bundle: &[usize]) -> Result<Option<f64>> {
        let (mut own, mut rivals) = (BTreeMap::new(), BTreeMap::<usize, Vec<f64>>::new());
        for &row in bundle {
            let Some(run) = sweep.trained(row)? else { return Ok(None) };
            let test = &with_rivals(&run.split.test, usize::MAX);
            let scorer = Scorer::Networks(vec![(run.model.clone(), run.params.clone())], self.score);
            let cases = Cases::new(test, &scorer.held_out_scores(test));
            own.extend(cases.normal);
            cases.anomalies.into_iter().for_each(|(case, score)| rivals.entry(case).or_default().push(score));
        }
        let credit = |(case, score): (&usize, &f64)| {
            let rivals = rivals.get(case)?;
            let tied = rivals.iter().filter(|rival| *rival == score).count();
            Some(if rivals.iter().any(|rival| rival < score) { 0.0 } else { 1.0 / (1 + tied) as f64 })
        };
        Ok(own.iter().map(credit).sum::<Option<f64>>().map(|right| right / own.len() as f64))
    }
}
