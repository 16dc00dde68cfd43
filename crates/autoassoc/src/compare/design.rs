//! The experiment that suits a dataset.

use autoassoc_api::{Column, Error, Result, Settings, runs};
use serde_json::{Value, json};

use super::request::{Compare, Subject};

pub const QUESTION: &str = "Does a nonlinear network beat a linear one on this data?";
const LEAST_ROWS: usize = 10;

/// The experiment that answers a request.
pub struct Design {
    /// As TOML.
    pub experiment: String,
    /// The datasets' names.
    pub datasets: Vec<String>,
    /// Whether there are anomalies to detect.
    pub is_detection: bool,
}

impl Design {
    pub fn new(request: &Compare, subjects: &[Subject]) -> Result<Self> {
        let [subject] = subjects else { return Err(Error::input("a comparison takes one dataset")) };
        let sizes = Sizes::new(request, subject).map_err(|error| error.within(&subject.name))?;
        let kind = [("kind", &subject.source.kind), ("name", &subject.name)];
        let kind = kind.map(|(key, value)| (key.to_owned(), value.as_str().into()));
        let block = kind.into_iter().chain(subject.source.settings.clone()).chain(subject.common.clone()).collect();
        let experiment = sizes.experiment(&request.name(), block, request)?;
        Ok(Self { experiment, datasets: vec![subject.name.clone()], is_detection: sizes.is_detection })
    }

    /// What the saved model is chosen by.
    pub fn metric(&self) -> Column<f64> {
        if self.is_detection { autoassoc_analysis::detection::VALIDATION_ROC_AUC } else { runs::VALIDATION_COST }
    }
}

/// The sweep that suits a dataset's size.
struct Sizes {
    is_detection: bool,
    /// Whether fewer seeds, decays and steps are needed for a prompt answer.
    is_large: bool,
    /// The training rows of one network. Decay is in proportion to them, since the cost is a sum.
    rows: f64,
    /// The mean square of the scaled data, which the cost is in proportion to as well.
    mean_square: f64,
    features: usize,
    bottlenecks: Vec<usize>,
    seeds: usize,
}

impl Sizes {
    fn new(request: &Compare, subject: &Subject) -> Result<Self> {
        let (settings, dataset) = (subject.settings()?, &*subject.contents);
        let has_normal = subject.common.contains_key("normal");
        let (count, features) = dataset.features.shape();
        if count < LEAST_ROWS || features < 2 {
            return Err(Error::input(format!(
                "a comparison needs at least {LEAST_ROWS} rows and 2 features; it has {}",
                dataset.notes.join("; ")
            )));
        }
        let parts = settings.parts(dataset, 0)?;
        let split = settings.split(dataset, &parts[0])?;
        let is_detection = has_normal || subject.common.contains_key("model_per");
        let has_both = |rows: &autoassoc_api::HeldOut| {
            rows.normal_rows > 0 && (rows.normal_rows < rows.inputs.nrows() || rows.rival_count() > 0)
        };
        if has_normal && !has_both(&split.test) {
            return Err(Error::input(
                "the test rows do not hold both normal rows and others, so detection cannot be judged; \
                 try --split stratified",
            ));
        }
        let rank = split.train.spectrum(true)?.rank();
        if rank < 2 {
            return Err(Error::input(
                "the training rows lie on a line, which one linear unit reproduces exactly; \
                 there is nothing to compare",
            ));
        }
        // Four widths in even ratios, from 1 to where compression still means something.
        let widest = (rank - 1).min((rank / 2).clamp(2, 8).max(rank / 4)).min(32) as f64;
        let mut bottlenecks: Vec<usize> = request.bottlenecks.clone();
        if bottlenecks.is_empty() {
            bottlenecks = (0..4)
                .map(|step| {
                    (widest.powf(f64::from(step) / 3.0).round() as usize).max(step as usize + 1).min(widest as usize)
                })
                .collect();
        }
        bottlenecks.sort_unstable();
        bottlenecks.dedup();
        let cells = count * features;
        let is_large = cells > 50_000;
        Ok(Self {
            is_detection: is_detection && has_both(&split.test),
            rows: split.train.rows() as f64,
            mean_square: split.train.input_rms().powi(2),
            seeds: request.seeds.map_or(
                if cells > 500_000 {
                    5
                } else if is_large {
                    8
                } else {
                    10
                },
                usize::from,
            ),
            is_large,
            features,
            bottlenecks,
        })
    }

    fn experiment(&self, name: &str, dataset: Settings, request: &Compare) -> Result<String> {
        let rounded = |value: f64| format!("{value:.1e}").parse().unwrap_or(value);
        let decays = |shares: &[f64]| {
            shares.iter().map(|share| rounded(share * self.rows * self.mean_square)).collect::<Vec<f64>>()
        };
        let widest = self.bottlenecks[self.bottlenecks.len() - 1];
        let width = (self.features / 2).clamp(12, 32).max(2 * widest);
        let (metric, by) = if self.is_detection {
            ("validation_roc_auc", json!(["linear"]))
        } else {
            ("validation_cost", json!(["model_bottleneck", "linear"]))
        };
        let experiment = json!({
            "name": name,
            "description": QUESTION,
            "seeds": self.seeds,
            "dataset": [dataset],
            "model": [
                { "name": "linear", "bottleneck": self.bottlenecks, "activation": "identity", "weight_decay": decays(&[0.0, 0.01, 0.1, 0.3]) },
                { "name": "shallow", "bottleneck": self.bottlenecks, "activation": "tanh", "weight_decay": decays(&[0.001, 0.03]) },
                {
                    "name": "deep", "bottleneck": self.bottlenecks, "activation": "tanh", "bottleneck_activation": "identity",
                    "hidden": [width], "weight_decay": decays(if self.is_large { &[0.0003, 0.01] } else { &[0.0001, 0.003, 0.03] }),
                },
            ],
            "optimizer": [{ "max_steps": if self.is_large { 200 } else { 300 }, "patience": 60 }],
            "analysis": [{ "kind": ["pca", "detection", "test_blocks", "portrait"], "false_alarm_rate": request.false_alarm_rate }],
            "select": { "metric": metric, "by": by, "refit": false },
        });
        let heading = "# Written by `autoassoc compare`, which replaces it each time. Copy it to change it, \
         and use `autoassoc run`.\n\
                       # Decay, stopping and depth are chosen on each seed's validation rows, \
                       and judged on its test rows.\n\n";
        Ok(heading.to_owned() + &toml::to_string::<Value>(&experiment).map_err(Error::failure)?)
    }
}
