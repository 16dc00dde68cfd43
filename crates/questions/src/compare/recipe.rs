//! The networks that stand for the nonlinear side, and how they are trained and chosen. One policy serves all data.

use autoassoc_experiment::{Block, Heat, Select};
use serde_json::{Value, json};

/// How much time a comparison spends on its networks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    /// About a fifth of the time: fewer candidates, and shorter runs.
    Quick,
    /// Twelve candidates at each bottleneck.
    #[default]
    Normal,
    /// About ten times the time: more candidates, wider ones, and longer runs.
    Thorough,
}

const BATCH: usize = 128;
const RATE: f64 = 0.012;
/// The steps of a whole run for each training row, and the least for any.
const STEPS_A_ROW: usize = 6;
const LEAST_STEPS: usize = 1000;
/// The most steps times weights of a whole run, on data of up to `MIDDLE_CELLS` training values.
const WORK: f64 = 2e8;
const MIDDLE_CELLS: f64 = 7e4;
/// On more data, the work grows with this power of it.
const GROWTH: f64 = 0.35;
/// Fresh input noise and decoupled decay, from hardly any, for a clean surface, to much, for a few noisy rows.
const REGULARISERS: [(f64, f64); 4] = [(0.0, 0.03), (0.3, 0.3), (0.12, 0.1), (0.5, 1.0)];

/// The recipe for one dataset. It depends on neither the seeds nor the other bottlenecks.
pub struct Recipe {
    pub effort: Effort,
    /// The distinct training rows of one network.
    pub rows: usize,
    pub features: usize,
    /// Whether the scaled rows may be off centre, or far from unit size.
    pub needs_normalising: bool,
}

impl Recipe {
    /// The hidden layers' width: wider ones only memorise few rows.
    fn width(&self) -> usize {
        let width = match self.rows {
            0..400 => 32,
            400..1500 => 64,
            _ => 128,
        };
        if self.effort == Effort::Quick { width.min(64) } else { width }
    }

    fn steps(&self) -> usize {
        let (width, cells) = (self.width(), (self.rows * self.features) as f64);
        let weights = 2 * width * (self.features + width);
        let affordable = WORK * (cells / MIDDLE_CELLS).max(1.0).powf(GROWTH) / weights as f64;
        let steps = (STEPS_A_ROW * self.rows).min(affordable as usize).max(LEAST_STEPS);
        let steps = match self.effort {
            Effort::Quick => steps / 6,
            Effort::Normal => steps,
            Effort::Thorough => 2 * steps,
        };
        steps.next_multiple_of(100)
    }

    pub fn models(&self, bottlenecks: &[usize]) -> Vec<Block> {
        let neighbours = if self.effort == Effort::Thorough { json!([8, 16]) } else { json!(8) };
        let starts = json!(["pca", { "kind": "geodesic", "neighbours": neighbours, "steps": 100 }]);
        let linear = Block::new().set("name", "linear").set("bottleneck", bottlenecks).set("activation", "identity");
        let mut blocks = vec![linear];
        let width_at = |bottleneck: &usize| self.width().max(2 * bottleneck);
        for bottlenecks in bottlenecks.chunk_by(|first, second| width_at(first) == width_at(second)) {
            let width = width_at(&bottlenecks[0]);
            let network = |name: &str, hidden: Value| {
                let block = Block::new().set("name", name).set("bottleneck", bottlenecks).set("hidden", hidden);
                block.set("activation", "silu").set("bottleneck_activation", "identity").set("bypass", true)
            };
            let sizes = match self.effort {
                Effort::Quick => json!([width, width]),
                Effort::Normal => json!([[width], [width, width]]),
                Effort::Thorough => json!([[width], [width, width], [2 * width, 2 * width]]),
            };
            let deep = network("deep", sizes).set("init", &starts).set("precision", "f32");
            blocks.push(deep.set("normalise", self.needs_normalising.then_some(true)));
            blocks.push(network("fallback", json!([width])).set("init", "pca"));
        }
        blocks
    }

    /// Each optimizer, with the name of the model that it is for.
    pub fn optimizers(&self) -> Vec<(&'static str, Block)> {
        let count = match self.effort {
            Effort::Quick => 2,
            Effort::Normal => 3,
            Effort::Thorough => 4,
        };
        let (noises, decays): (Vec<f64>, Vec<f64>) = REGULARISERS[..count].iter().copied().unzip();
        let trained = Block::of("adamw")
            .set("lr", RATE)
            .set("batch_size", BATCH)
            .set("max_steps", self.steps())
            .set("warmup", 20)
            .set("schedule", "linear")
            .set("noise", noises)
            .set("decoupled_decay", decays)
            .set("zip", ["noise", "decoupled_decay"])
            .set("record_every", self.steps() / if self.effort == Effort::Quick { 4 } else { 8 });
        vec![
            ("linear", Block::of("svd").set("max_steps", 1)),
            ("deep", trained),
            ("fallback", Block::of("gd").set("max_steps", 0).set("lr", RATE)),
        ]
    }
}

impl Effort {
    /// The table `[select]`. A short heat tells a good start and size, but a regulariser shows only in a longer one.
    pub(super) fn selection(self) -> Select {
        let overall = |share: f64, keep: usize| Heat { share, keep, by: vec![] };
        let each_regulariser = |share: f64, keep: usize| Heat { share, keep, by: vec!["optimizer_noise".into()] };
        let race = match self {
            Self::Quick => vec![overall(0.25, 1)],
            Self::Normal => vec![each_regulariser(0.05, 1), overall(0.25, 1)],
            Self::Thorough => vec![each_regulariser(0.05, 2), overall(0.25, 2)],
        };
        let by = vec!["model_bottleneck".into(), "linear".into()];
        Select { metric: "validation_bound".into(), maximise: None, by, refit: false, race }
    }
}
