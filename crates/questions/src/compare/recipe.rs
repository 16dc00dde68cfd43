//! The models that stand for the nonlinear side, and how they are trained and chosen. One policy serves all data.

use autoassoc_experiment::{Block, Heat, Select};
use serde_json::{Value, json};

/// How much time a comparison spends on its models.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    /// About a third of the time: fewer candidates, and shorter runs.
    Quick,
    /// Six or twelve networks at each bottleneck, and the models in closed form.
    #[default]
    Normal,
    /// About ten times the time: more candidates, wider ones, and longer runs.
    Thorough,
}

const FEW_ROWS: usize = 400;
const MANY_ROWS: usize = 10_000;
const BATCH: usize = 128;
const RATE: f64 = 0.012;
/// The steps of a whole run for each training row, and the least for any.
const STEPS_A_ROW: usize = 3;
const LEAST_STEPS: usize = 400;
/// The most steps times weights of a whole run, on data of up to `MIDDLE_CELLS` training values.
const WORK: f64 = 1.2e8;
const MIDDLE_CELLS: f64 = 7e4;
/// On more data, the work grows with this power of it.
const GROWTH: f64 = 0.35;
/// Fresh input noise and decoupled decay, from hardly any, for a clean surface, to much, for a few noisy rows.
const REGULARISERS: [(f64, f64); 4] = [(0.0, 0.03), (0.3, 0.3), (0.12, 0.1), (0.5, 1.0)];
/// Up to this many columns cost a network too little for principal coordinates to pay.
const FEW_COLUMNS: usize = 64;
/// A larger basis than this is cut down, though never below `LEAST_COMPONENTS`.
const MOST_BASIS_CELLS: usize = 12 << 20;
const LEAST_COMPONENTS: usize = 128;
const MOST_RADIAL_CODES: usize = 128;
/// Isomap unrolls curves and sheets, and with more codes than this the networks do better.
const MOST_ISOMAP_CODES: usize = 3;
/// With more codes than the first, a quadratic manifold takes the leading components without a search. With more than
/// the second it has too many products.
const MOST_QUADRATIC_CODES: [usize; 2] = [10, 32];
/// At the quick effort, the search ends at this many codes already.
const MOST_QUICKLY_SEARCHED_CODES: usize = 3;

/// The recipe for one dataset. It depends on neither the seeds nor the other bottlenecks.
#[derive(Clone, Default)]
pub struct Recipe {
    pub effort: Effort,
    /// The distinct training rows of one network.
    pub rows: usize,
    pub features: usize,
    /// How many principal components hold more than rounding.
    pub useful_components: usize,
    pub is_autoassociative: bool,
    /// Whether rows may have gaps, in which PCA gains from projection too.
    pub has_gaps: bool,
    /// Whether the scaled rows may be off centre, or far from unit size.
    pub needs_normalising: bool,
}

impl Recipe {
    /// The hidden layers' width: wider ones only memorise few rows.
    fn width(&self) -> usize {
        let width = match self.rows {
            0..FEW_ROWS => 32,
            FEW_ROWS..1500 => 64,
            _ => 128,
        };
        if self.effort == Effort::Quick { width.min(64) } else { width }
    }

    fn steps(&self) -> usize {
        let (width, inputs) = (self.width(), self.components().unwrap_or(self.features));
        let (cells, weights) = ((self.rows * inputs) as f64, 2 * width * (inputs + width));
        let affordable = WORK * (cells / MIDDLE_CELLS).max(1.0).powf(GROWTH) / weights as f64;
        let steps = (STEPS_A_ROW * self.rows).min(affordable as usize).max(LEAST_STEPS);
        let steps = match self.effort {
            Effort::Quick => steps / 6,
            Effort::Normal => steps,
            Effort::Thorough => 4 * steps,
        };
        steps.next_multiple_of(100)
    }

    /// The principal coordinates that all models are fitted in, where those are clearly fewer than the columns.
    fn components(&self) -> Option<usize> {
        let most = match self.effort {
            Effort::Quick => LEAST_COMPONENTS,
            Effort::Normal => 256,
            Effort::Thorough => 400,
        };
        let count = most.min((MOST_BASIS_CELLS / self.features).max(LEAST_COMPONENTS)).min(self.useful_components);
        let pays = self.features > FEW_COLUMNS && 5 * count <= 4 * self.features;
        (pays && self.is_autoassociative).then_some(count)
    }

    pub fn models(&self, bottlenecks: &[usize]) -> Vec<Block> {
        // A model needs room beyond its codes, so a very wide bottleneck has more units and more components.
        let sizes_at = |&bottleneck: &usize| {
            let components = self.components().map(|count| count.max(2 * bottleneck));
            (self.width().max(2 * bottleneck), components.filter(|&count| count < self.features))
        };
        let mut blocks = vec![];
        for bottlenecks in bottlenecks.chunk_by(|first, second| sizes_at(first) == sizes_at(second)) {
            let (width, components) = sizes_at(&bottlenecks[0]);
            let own = self.networks(bottlenecks, width).into_iter().chain(self.closed_forms(bottlenecks));
            blocks.extend(own.map(|block| block.set("components", components)));
        }
        blocks
    }

    /// PCA; the same as a nonlinear network that takes no step, on which the selection can fall back; and those that race.
    fn networks(&self, bottlenecks: &[usize], width: usize) -> [Block; 3] {
        let named = |name: &str| Block::new().set("name", name).set("bottleneck", bottlenecks);
        let network = |name: &str, hidden: Value| {
            let block = named(name).set("hidden", hidden).set("activation", "silu");
            block.set("bottleneck_activation", "identity").set("bypass", true)
        };
        // A row can be projected only where it is its own target.
        let steps = self.is_autoassociative.then_some(self.projection_steps());
        let linear_steps = steps.filter(|_| self.has_gaps);
        let sizes = match self.effort {
            Effort::Normal if self.rows < FEW_ROWS => json!([[width], [width, width]]),
            Effort::Quick | Effort::Normal => json!([width, width]),
            Effort::Thorough => json!([[width], [width, width], [2 * width, 2 * width]]),
        };
        let neighbours = if self.effort == Effort::Thorough { json!([8, 16]) } else { json!(8) };
        [
            named("linear").set("activation", "identity").set("projection_steps", linear_steps),
            network("fallback", json!([width])).set("init", "pca").set("projection_steps", linear_steps),
            network("deep", sizes)
                .set("init", json!(["pca", { "kind": "geodesic", "neighbours": neighbours, "steps": 100 }]))
                .set("precision", "f32")
                .set("normalise", (self.needs_normalising || self.components().is_some()).then_some(true))
                .set("decoder", json!(["trained", self.radial_decoder().settings()]))
                .set("projection_steps", steps),
        ]
    }

    fn closed_forms(&self, bottlenecks: &[usize]) -> Vec<Block> {
        let [most_searched, most_quadratic] = MOST_QUADRATIC_CODES;
        let most_searched = if self.effort == Effort::Quick { MOST_QUICKLY_SEARCHED_CODES } else { most_searched };
        let kinds = [
            (self.radial_model(), 1..=MOST_RADIAL_CODES),
            (self.radial_model().set("codes", "isomap"), 1..=MOST_ISOMAP_CODES),
            (Block::of("quadratic"), 1..=most_searched),
            (Block::of("quadratic").set("extra_candidates", 0), most_searched + 1..=most_quadratic),
        ];
        let mut blocks = vec![];
        for (block, range) in kinds {
            let own: Vec<&usize> = bottlenecks.iter().filter(|bottleneck| range.contains(bottleneck)).collect();
            if self.is_autoassociative && !own.is_empty() {
                blocks.push(block.set("bottleneck", own).set("projection_steps", self.projection_steps()));
            }
        }
        blocks
    }

    fn projection_steps(&self) -> usize {
        match self.effort {
            Effort::Quick => 3,
            Effort::Normal => 5,
            Effort::Thorough => 10,
        }
    }

    /// A radial decoder's kind and settings, for a network's codes.
    fn radial_decoder(&self) -> Block {
        let refits = match self.effort {
            Effort::Quick => 1,
            Effort::Normal => 3,
            Effort::Thorough => 6,
        };
        Block::of("radial").set("centres", self.centres()).set("refits", refits)
    }

    /// The same for PCA's or Isomap's codes. The more rows there are, the better a network's codes, and the less these
    /// are worth: they then win only on smooth surfaces, which need neither refits nor many centres.
    fn radial_model(&self) -> Block {
        match (self.effort, self.rows) {
            (Effort::Normal, FEW_ROWS..MANY_ROWS) => self.radial_decoder().set("refits", 1).set("centres", 600),
            (Effort::Normal, MANY_ROWS..) => self.radial_decoder().set("refits", 1).set("centres", 250),
            _ => self.radial_decoder(),
        }
    }

    fn centres(&self) -> usize {
        match self.effort {
            Effort::Quick => 250,
            // Projecting the held-out rows is then most of the time, and that grows with the centres.
            Effort::Normal if self.rows >= MANY_ROWS => 600,
            Effort::Normal => (self.rows / 5).next_multiple_of(100).clamp(600, 1000),
            Effort::Thorough => 1500,
        }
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
            .set("record_every", self.steps() / 4);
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
