//! All of the networks on one split as one detector.

use autoassoc_api::{HeldOut, Outcome, Result, Study, Sweep, Table, TableSpec, Tables, Trained, row, runs, table};
use autoassoc_model::scoring::{Calibration, Method, Score, Scorer, USUAL_RATE};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::judging::{Trial, clean_rows};
use super::tables::{Judged, methods};

table! {
    /// A row for each row of the first seed's split, with the ensemble's score.
    pub mod timeline = "scores" {
        RUN_ID: String = autoassoc_api::runs::RUN_ID.output();
        ROW: i64 = autoassoc_api::runs::splits::ROW.output();
        PART: String = autoassoc_api::runs::splits::PART.output();
        /// Whether it is labelled as an anomaly; null for rows whose labels are not looked at.
        ANOMALY: bool = data("anomaly");
        /// The geometric mean of the networks' squared errors.
        SCORE: f64 = metric("score");
    }
}

/// Makes one detector of all networks that have the same rows and seed, whose score is the geometric mean of their
/// squared errors. It sets its threshold, and measures it beside the baselines, as the analysis `detection` does.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Ensemble {
    /// The share of normal cases that the threshold may flag.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    pub false_alarm_rate: f64,
    /// The number of components in the PCA baselines; by default enough to explain 90% of the variance.
    #[schemars(range(min = 1))]
    pub components: Option<usize>,
}

impl Default for Ensemble {
    fn default() -> Self {
        Self { false_alarm_rate: USUAL_RATE, components: None }
    }
}

impl Ensemble {
    /// The detector that the study judges under that `method`, for one ensemble's `networks`, with its threshold for single
    /// rows. `None` for a baseline that the rows do not allow.
    pub fn detector(&self, networks: &[Trained], method: Method) -> Result<Option<(Scorer, Calibration)>> {
        let Some(entrant) = self.trial(networks).entrant(method)? else { return Ok(None) };
        Ok(Some((entrant.scorer.clone(), Calibration::at(entrant.row_scores.clone(), Some(self.false_alarm_rate)))))
    }

    fn trial<'a>(&self, networks: &'a [Trained]) -> Trial<'a> {
        let weights = networks.iter().map(|run| (run.model.clone(), run.params.clone()));
        Trial {
            split: &networks[0].split,
            is_validated: networks.iter().any(|run| run.is_validated),
            false_alarm_rate: self.false_alarm_rate,
            components: self.components,
            networks: Scorer::Networks(weights.collect(), Score::Squared),
        }
    }
}

/// The runs of each ensemble, without those that diverged or failed.
pub fn ensembles(tables: &Tables) -> Vec<Vec<usize>> {
    let mut runs = tables.selected();
    runs.retain(|&run| tables.runs.number(runs::COST, run).is_some());
    tables.grouped(&[runs::DATA_ID.name(), runs::SEED.name()], &runs)
}

impl Study for Ensemble {
    fn tables(&self) -> &'static [TableSpec] {
        &[Judged::OF_ENSEMBLES.methods, Judged::OF_ENSEMBLES.curve, Judged::OF_ENSEMBLES.areas, timeline::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let all = sweep.runs();
        let first_seed = all.column(runs::SEED).unwrap_or_default().iter().min();
        let [mut methods, mut curve, mut areas, mut scores] = [(); 4].map(|()| Table::default());
        for runs in ensembles(sweep.tables()) {
            let trained: Vec<Trained> =
                runs.iter().filter_map(|&run| sweep.trained(run).transpose()).collect::<Result<_>>()?;
            let Some(first) = trained.first().filter(|first| first.split.target_columns.is_none()) else { continue };
            let trial = self.trial(&trained);
            let (performance, id) = (trial.judge()?, row![runs::RUN_ID => all.get(runs::RUN_ID, runs[0]).clone()]);
            methods.append(&id, &performance.methods);
            curve.append(&id, &performance.curve);
            areas.append(&id, &performance.areas);
            if Some(all.get(runs::SEED, runs[0])) == first_seed {
                scores.append(&id, &every_score(&trial.networks, first));
            }
        }
        let names = self.tables().iter().map(|table| table.name);
        Ok(Outcome { columns: vec![], tables: names.zip([methods, curve, areas, scores]).collect() })
    }
}

fn every_score(scorer: &Scorer, run: &Trained) -> Table {
    let (split, mut table) = (&run.split, Table::default());
    let part = autoassoc_api::Cell::from("train");
    let observed = split.train_observed.as_ref().map(|observed| observed.as_ref());
    for (score, &number) in scorer.scores(clean_rows(split).inputs(), observed).into_iter().zip(&split.train_numbers) {
        table.push(row![
            timeline::ROW => number,
            timeline::PART => part.clone(),
            timeline::ANOMALY => None::<bool>,
            timeline::SCORE => score,
        ]);
    }
    let parts: [(&str, &HeldOut); 3] =
        [("validation", &split.validation), ("calibration", &split.calibration), ("test", &split.test)];
    for (name, rows) in parts {
        let part = autoassoc_api::Cell::from(name);
        for (index, score) in scorer.held_out_scores(rows).into_iter().enumerate() {
            table.push(row![
                timeline::ROW => rows.numbers[index],
                timeline::PART => part.clone(),
                timeline::ANOMALY => (name != "calibration").then_some(index >= rows.normal_rows),
                timeline::SCORE => score,
            ]);
        }
    }
    table
}

/// The threshold of the ensemble whose first run that is.
pub fn threshold_of(tables: &Tables, run: usize) -> Option<f64> {
    let own = tables.rows_of(Judged::OF_ENSEMBLES.methods, run)?;
    own.table.number(methods::THRESHOLD, own.rows[0])
}

/// The shares of normal test cases and of anomalies that a method rejects on the first seed, which is the one that is
/// saved. A threshold varies with its rows, so they may be far from the means over seeds.
pub fn first_seeds_rates(tables: &Tables, dataset: &str, method: Method) -> Option<(f64, Option<f64>)> {
    let mut own = tables.runs.rows();
    own.retain(|&run| tables.runs.text(runs::DATASET, run) == Some(dataset));
    let first = tables.runs.groups(&[runs::SEED], &own).into_values().next()?;
    let judged = first.into_iter().filter_map(|run| tables.rows_of(Judged::OF_ENSEMBLES.methods, run));
    let rows: Vec<usize> = judged.flat_map(|own| super::tables::rows_of(method, own)).collect();
    let table = tables.table(Judged::OF_ENSEMBLES.methods)?;
    let rate =
        |column| Some(autoassoc_numerics::linalg::mean(&table.numbers(column, &rows))).filter(|rate| rate.is_finite());
    Some((rate(methods::FALSE_ALARMS)?, rate(methods::DETECTED)))
}
