//! The fixed sample of rows that stands for large data in curves and in burn's cross-check.

use std::sync::Arc;

use autoassoc_api::random::sample_rows;
use autoassoc_api::{Description, HeldOut, Model, Split, TrainingData};
use autoassoc_optim::executor::{TrainingSettings, USUAL_SPACING};

/// In multiplications, what one unit's activation costs autodiff.
const UNIT_COST: f64 = 200.0;
/// The multiplications of a pass that can be made at every recorded step without being noticed.
const CHEAP_PASS: f64 = 3e8;
/// This share of the rows is a small part of any run of twenty epochs, however long.
const LEAST_SHARE: usize = 256;
const USUAL_SIZE: usize = 512;

/// How many of that many training rows the sample has; `None` where all are cheap enough.
pub fn size(model: &Description, rows: usize) -> Option<usize> {
    let units: usize = model.dense.iter().flat_map(|dense| &dense.layers).map(|layer| layer.outputs).sum();
    let cheap_rows = (CHEAP_PASS / (model.size() as f64 + UNIT_COST * units as f64)) as usize;
    // Of another model only the parameters are known, and a convolution uses each of them many times.
    let cheap_rows = if model.dense.is_some() { cheap_rows } else { cheap_rows.min(USUAL_SIZE) };
    let size = cheap_rows.clamp(16, USUAL_SIZE).max(rows / LEAST_SHARE);
    (rows > cheap_rows && rows >= 2 * size).then_some(size)
}

pub struct Sample {
    pub train: Arc<TrainingData>,
    pub validation: Option<SampledRows>,
    pub test: Option<SampledRows>,
}

impl Sample {
    pub fn of(model: &Description, split: &Split) -> Option<Self> {
        let size = size(model, split.train.rows())?;
        let [validation, test] = [&split.validation, &split.test].map(|rows| SampledRows::of(rows, size));
        Some(Self { train: Arc::new(split.train.sample(size)), validation, test })
    }

    /// The factor between recorded steps that keeps recording to a small share of a run on that many rows.
    pub fn spacing(&self, training: &TrainingSettings, rows: usize) -> f64 {
        const SHARE: f64 = 0.02;
        const LEAST_POINTS: f64 = 8.0;
        /// What a point costs, in rows of training: for each row of the sample, and for copying the weights.
        const COST_OF_ROW: f64 = 3.0;
        const COST_OF_WEIGHTS: f64 = 500.0;
        let batch =
            training.stages.iter().filter_map(|(optimizer, _)| optimizer.batch_size(rows)).min().unwrap_or(rows);
        let (steps, cost) = (training.steps(rows) as f64, COST_OF_ROW * self.train.rows() as f64 + COST_OF_WEIGHTS);
        let points = (SHARE * steps * batch as f64 / cost).max(LEAST_POINTS);
        libm::pow(steps, points.recip()).max(USUAL_SPACING)
    }
}

/// Some of the normal held-out rows.
pub struct SampledRows {
    rows: HeldOut,
    share: f64,
}

impl SampledRows {
    fn of(rows: &HeldOut, size: usize) -> Option<Self> {
        let chosen = sample_rows(rows.normal_rows, size);
        let share = chosen.len() as f64 / rows.normal_rows as f64;
        (!chosen.is_empty()).then(|| Self { rows: rows.sample(&chosen), share })
    }

    /// An estimate of the cost on all of the rows.
    pub fn cost(&self, model: &dyn Model, params: &[f64]) -> f64 {
        self.rows.cost(model, params, 0..self.rows.normal_rows) / self.share
    }
}
