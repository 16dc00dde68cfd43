//! The experiment that answers a request.

use autoassoc_api::{Column, Error, Gather, HeldOut, Result, Split, runs};
use autoassoc_runner::ONLY_WITH;
use serde_json::{Value, json};

use super::detection;
use super::recipe::Recipe;
use super::request::{Compare, Subject};
use crate::experiment::Block;

pub const QUESTION: &str = "Does a nonlinear network beat a linear one on this data?";
const LEAST_ROWS: usize = 10;
const HEADING: &str = "\
# Written by `autoassoc compare`, which replaces it each time. Copy it to change it, and use `autoassoc run`.
# Each seed's validation rows choose among the networks, and its test rows judge the choice.

";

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
        let survey = |subject: &Subject| Survey::of(request, subject).map_err(|error| error.within(&subject.name));
        let surveys = subjects.iter().map(survey).gather()?;
        let is_detection = surveys.iter().all(|survey| survey.has_anomalies);
        let (mut models, mut optimizers) = (vec![], vec![]);
        for (subject, survey) in subjects.iter().zip(&surveys) {
            let (own_models, own_optimizers) = if is_detection {
                detection::blocks(&survey.split, &survey.bottlenecks, survey.cells)
            } else {
                survey.blocks(request, subject)
            };
            let restricted = |model: Option<&str>, block: Block| {
                let dataset = Some(&subject.name).filter(|_| subjects.len() > 1);
                let conditions = Block::new().set("dataset", dataset).set("model_name", model).0;
                block.set(ONLY_WITH, Some(conditions).filter(|conditions| !conditions.is_empty())).0
            };
            models.extend(own_models.into_iter().map(|block| restricted(None, block)));
            optimizers.extend(own_optimizers.into_iter().map(|(model, block)| restricted(model, block)));
        }
        let experiment = json!({
            "name": request.name(),
            "description": QUESTION,
            "seeds": request.seeds.or(surveys.iter().map(Survey::seeds).max()),
            "dataset": subjects.iter().map(Subject::block).collect::<Vec<_>>(),
            "model": models,
            "optimizer": optimizers,
            "analysis": [{ "kind": ["pca", "detection", "portrait"], "false_alarm_rate": request.false_alarm_rate }],
            "select": if is_detection { detection::selection() } else { request.effort.selection() },
        });
        Ok(Self {
            experiment: HEADING.to_owned() + &toml::to_string::<Value>(&experiment).map_err(Error::failure)?,
            datasets: subjects.iter().map(|subject| subject.name.clone()).collect(),
            is_detection,
        })
    }

    /// What the saved model is chosen by.
    pub fn metric(&self) -> Column<f64> {
        if self.is_detection { autoassoc_analysis::detection::VALIDATION_ROC_AUC } else { runs::VALIDATION_COST }
    }
}

/// What a dataset's first split shows of it.
struct Survey {
    split: Split,
    cells: usize,
    bottlenecks: Vec<usize>,
    has_anomalies: bool,
}

impl Survey {
    fn of(request: &Compare, subject: &Subject) -> Result<Self> {
        let (settings, dataset) = (subject.settings()?, &*subject.contents);
        let (count, features) = dataset.features.shape();
        if count < LEAST_ROWS || features < 2 {
            let read = dataset.notes.first().cloned().unwrap_or_else(|| format!("{count} rows, {features} features"));
            return Err(Error::input(format!(
                "a comparison needs at least {LEAST_ROWS} rows and 2 features; \
             it has {read}"
            )));
        }
        let split = settings.split(dataset, &settings.parts(dataset, 0)?[0])?;
        let has_both =
            |rows: &HeldOut| rows.normal_rows > 0 && (rows.normal_rows < rows.inputs.nrows() || rows.rival_count() > 0);
        let has_anomalies = has_both(&split.test);
        if subject.common.contains_key("normal") && !has_anomalies {
            let cause = "the test rows do not hold both normal rows and others, so detection cannot be judged";
            return Err(Error::input(format!("{cause}; try --split stratified")));
        }
        let rank = split.train.spectrum(true)?.rank();
        if rank < 2 {
            let cause = "the training rows lie on a line, which one linear unit reproduces exactly";
            return Err(Error::input(format!("{cause}; there is nothing to compare")));
        }
        let mut bottlenecks =
            if request.bottlenecks.is_empty() { default_bottlenecks(rank) } else { request.bottlenecks.clone() };
        bottlenecks.sort_unstable();
        bottlenecks.dedup();
        Ok(Self { split, cells: count * features, bottlenecks, has_anomalies })
    }

    /// Larger data has steadier costs, so fewer seeds give as narrow an interval.
    fn seeds(&self) -> usize {
        match self.cells {
            0..=50_000 => 10,
            50_001..=500_000 => 8,
            _ => 5,
        }
    }

    fn blocks(&self, request: &Compare, subject: &Subject) -> (Vec<Block>, Vec<(Option<&'static str>, Block)>) {
        let scale = subject.common.get("scale").and_then(Value::as_str);
        let recipe = Recipe {
            effort: request.effort,
            rows: self.split.train.rows(),
            features: self.split.feature_names.len(),
            needs_normalising: !matches!(scale, None | Some("standard" | "common")),
        };
        let optimizers = recipe.optimizers().into_iter().map(|(model, block)| (Some(model), block));
        (recipe.models(&self.bottlenecks), optimizers.collect())
    }
}

/// Up to four widths in even ratios, from 1 to where compression still means something on data of that rank.
fn default_bottlenecks(rank: usize) -> Vec<usize> {
    const WIDEST: usize = 32;
    let widest = (rank / 2).clamp(2, 8).max(rank / 4).min(rank - 1).min(WIDEST);
    let width = |step: usize| (widest as f64).powf(step as f64 / 3.0).round() as usize;
    (0..4).map(|step| width(step).max(step + 1).min(widest)).collect()
}
