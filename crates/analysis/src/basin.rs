//! The stationary point that lies downhill from where a run ended.

use std::sync::Arc;

use autoassoc_api::{Analysis, Description, Findings, Iterate, Optimizer, Output, Result, Stop, Table, TableSpec};
use autoassoc_api::{Trained, columns, row, table};
use autoassoc_numerics::linalg::{add_scaled, norm};
use autoassoc_optim::TrustRegion;
use autoassoc_optim::executor::{Monitoring, Stopping, TrainingSettings, train};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::function;
use crate::hessian::{Hessian, Verdict};

/// The default budget is this many evaluations, or fewer if they would take more than `MOST_WORK` multiplications.
const MOST_EVALUATIONS: f64 = 20_000.0;
const LEAST_EVALUATIONS: f64 = 200.0;
const MOST_WORK: f64 = 5e9;
/// A short first step, so that it does not leap into another basin.
const FIRST_RADIUS: f64 = 0.01;

columns! {
    OUTPUTS {
        /// The verdict on the point that is reached.
        VERDICT: String = metric("basin_verdict").in_detail();
        /// The objective there.
        OBJECTIVE: f64 = metric("basin_objective").lower_is_better().in_brief();
        /// Whether that point is stationary. If it is not, the gain is only a lower bound.
        IS_REACHED: bool = metric("basin_reached");
        /// The objective that was left to gain when the run ended.
        GAIN: f64 = metric("basin_gain").lower_is_better().in_brief();
        /// How far the parameters moved, ‖w* − w‖.
        DISTANCE: f64 = metric("basin_distance").lower_is_better().in_detail();
        /// How far the outputs moved, as their RMS change over the data's RMS.
        FUNCTION_DISTANCE: f64 = metric("basin_function_distance").lower_is_better();
        /// The number of gradients and Hessian products that the analysis used.
        EVALUATIONS: i64 = metric("basin_evaluations");
    }
}

table! {
    /// A few random sums of the outputs at a stationary point. They agree where two points compute the same function.
    pub mod sketch = "basin_sketch" {
        /// Which sum, from 0.
        INDEX: i64 = identity("index");
        /// Its value.
        VALUE: f64 = metric("value");
    }
}

/// Goes on downhill from a run's end by Newton's method in a trust region, and judges the point that it reaches.
/// That is the nearby stationary point, and not always the one that the run's own optimizer would come to.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Basin {
    /// The most gradients and Hessian products; by default 20,000, or for a large problem as few as 200.
    #[schemars(range(min = 1))]
    evaluations: Option<u64>,
}

impl Analysis for Basin {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[sketch::TABLE]
    }

    fn memory(&self, model: &Description) -> f64 {
        TrustRegion::default().memory(model).max(Hessian::default().memory(model))
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let Some(mut problem) = run.problem() else { return Ok(Findings::without_gradients()) };
        let start = Iterate::new(&mut *problem, run.params.clone());
        let affordable = MOST_WORK / (run.data().rows() * run.params.len()) as f64;
        let budget = self.evaluations.unwrap_or(affordable.clamp(LEAST_EVALUATIONS, MOST_EVALUATIONS) as u64);
        let settings = TrainingSettings {
            stages: vec![(
                Arc::new(TrustRegion { radius: FIRST_RADIUS }),
                Stopping { max_steps: budget, ..Stopping::default() },
            )],
            monitoring: Monitoring {
                max_evaluations: Some(budget),
                record_every: Some(u64::MAX),
                ..Monitoring::default()
            },
        };
        let descent = train(&mut *problem, start.params, &settings, run.seed, &mut ())?;
        if descent.stop == Stop::Diverged {
            return Ok(Findings::not_applicable("the objective is not finite near the run's end"));
        }
        let end = run.moved_to(descent.at.params);
        let judgement = Hessian::default().judge(&end, &mut *problem)?;
        // Rounding alone can leave the end a hair above the start.
        let gain = (start.value.objective - descent.at.value.objective).max(0.0);
        let mut step = end.params.clone();
        add_scaled(&mut step, -1.0, &run.params);

        let mut findings = Findings::default();
        findings.set(VERDICT, judgement.verdict.name());
        findings.set(OBJECTIVE, descent.at.value.objective);
        findings.set(IS_REACHED, judgement.is_stationary);
        findings.set(GAIN, gain);
        findings.set(DISTANCE, norm(&step));
        findings.set(FUNCTION_DISTANCE, (function::outputs(&end) - function::outputs(run)).norm_l2());
        findings.set(EVALUATIONS, descent.evaluations);
        if judgement.is_stationary {
            let mut table = Table::default();
            for (index, value) in function::sketch(&end).into_iter().enumerate() {
                table.push(row![sketch::INDEX => index, sketch::VALUE => value]);
            }
            findings.add_table(sketch::TABLE, table);
        } else {
            findings.note(shortfall(run, descent.stop, descent.evaluations, judgement.verdict));
        }
        findings.notes.extend(judgement.note.filter(|_| judgement.verdict != Verdict::NotStationary));
        findings.notes.extend(run.objective_note());
        Ok(findings)
    }
}

/// Why no stationary point was reached, and what might reach one.
fn shortfall(run: &Trained, stop: Stop, evaluations: u64, verdict: Verdict) -> String {
    let model = run.description();
    let cause = match stop {
        Stop::MaxSteps => format!("the budget ran out after {evaluations} evaluations"),
        _ => format!("no step helped after {evaluations} evaluations"),
    };
    let remedy = if model.has_kinks() {
        "on a kink the gradient need not vanish, and only smooth units and costs have stationary minima"
    } else if verdict == Verdict::Linearising || model.objective.is_plain() && !model.is_linear() {
        "without `weight_decay` there may be no finite minimum"
    } else {
        "raise `evaluations`"
    };
    format!("{cause}, short of a stationary point, so the gain is a lower bound; {remedy}")
}
