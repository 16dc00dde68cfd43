//! The answer for one data file: writes an experiment, runs it, and saves the best model.

use std::path::{Path, PathBuf};

use autoassoc_api::{Choice, Dataset, Error, Result, Settings, Table};
use autoassoc_data::DataSettings;
use autoassoc_report::markup::aligned;
use autoassoc_runner::{Experiment, Plan, Store};
use autoassoc_tables::{Manifest, OwnedFiles, bytes};
use serde_json::{Value, json};

use super::arguments::{Compare, given};
use super::{MOST_ROWS, Passed, Program, say, sweeps};
use crate::saved::{self, Assumptions, Saved};

const EXPERIMENT: &str = "compare.toml";
const MODEL: &str = "model.safetensors";
const QUESTION: &str = "Does a nonlinear network beat a linear one on this data?";
/// The share of the rows for testing, and the share for validation.
const HELD_OUT: f64 = 0.2;
const LEAST_ROWS: usize = 10;

impl Program {
    pub fn compare(&self, request: &Compare) -> Result<Passed> {
        let (source, name) = self.source(request)?;
        let mut common = given(json!({
            "scale": request.scale, "split": request.split, "split_column": request.split_column, "group": request.group,
            "score_by": request.score_by, "model_per": request.model_per, "normal": request.normal,
            "contaminated": request.contaminated.then_some(true), "validation_fraction": HELD_OUT,
        }));
        if request
            .split
            .as_deref()
            .map_or(request.split_column.is_none() && request.test_path.is_none(), |split| split != "given")
        {
            common.insert("test_fraction".into(), HELD_OUT.into());
        }
        let settings: DataSettings = serde_json::from_value(common.clone().into()).map_err(Error::input)?;
        let dataset = self.plugins.datasets.build(&source)?.load(&settings.request())?;
        let design = Design::new(request, &settings, &dataset).map_err(|error| error.within(request.data.display()))?;

        let out = request.out.clone().unwrap_or_else(|| Path::new("results").join(&name));
        let (file, model) = (out.join(EXPERIMENT), out.join(MODEL));
        let block =
            [("kind".to_owned(), source.kind.into())].into_iter().chain(source.settings).chain(common).collect();
        let text = design.experiment(&name, block, request)?;
        drop(dataset);
        let plan = Plan::new(Experiment::parse(&text, &file, &[], &self.plugins)?, &self.plugins, self.jobs)?;
        let overwrite = self.overwrite.reading([&request.data].into_iter().chain(&request.test_path));
        let mut owned = OwnedFiles::open(&out, "compare", &overwrite)?;
        owned.check([EXPERIMENT, MODEL])?;
        self.check_room(&plan, &out)?;
        self.check_subject(&plan, &out)?;

        sweeps::say_what_was_read(&plan);
        let options = self.options(["run", &file.to_string_lossy(), "--out", &out.to_string_lossy()]);
        let finished = autoassoc_runner::run(&plan, &out, &options)?;
        let (runs, store) = (Manifest::read(&out)?.read_table(&out, "runs")?, Store::read(&out)?);
        let best = design.best(&runs);
        // Both change together, and only now, so that neither is left beside tables that are not its own.
        owned.stage(EXPERIMENT, bytes(text))?;
        if let Some(best) = best {
            let id = store.find(&runs.get("run_id", best).to_string())?;
            owned.stage(MODEL, bytes(saved::export(&self.plugins, &store, id)?.to_bytes()))?;
        }
        owned.commit()?;
        let report = autoassoc_report::build(&out, &overwrite)?;
        say(aligned(if design.is_detection { &report.ranking } else { &report.comparison }, MOST_ROWS));
        let best = best
            .ok_or_else(|| Error::failure(format!("no run can be chosen; see {}", out.join("runs.csv").display())))?;
        let [kind, shape] = ["model_name", "architecture"].map(|column| runs.get(column, best));
        say(format!("experiment: {}\nreport: {}", file.display(), out.join("report.html").display()));
        say(format!(
            "model: {} ({kind} {shape}, the best network on the first split's validation rows)",
            model.display()
        ));
        if design.is_detection {
            super::models::certificates(&Saved::read(&self.plugins, &model, &Assumptions::default())?)?
                .into_iter()
                .for_each(say);
        }
        say("");
        report.conclusions.iter().for_each(say);
        Ok(finished.failed == 0)
    }

    /// Refuses a folder that holds the results of other data, or of a sweep that `compare` did not make.
    fn check_subject(&self, plan: &Plan, out: &Path) -> Result<()> {
        let Some(earlier) = Manifest::read(out).ok().filter(|_| !self.overwrite.is_forced()) else { return Ok(()) };
        let subject = |experiment: &Value| {
            let block = &experiment["dataset"][0];
            let place = block["path"].as_str().map(|path| Path::new(path).canonicalize().unwrap_or(path.into()));
            let name =
                place.map_or(block["kind"].as_str().unwrap_or_default().into(), |path| path.display().to_string());
            block["sheet"].as_str().map_or(name.clone(), |sheet| format!("the sheet `{sheet}` of {name}"))
        };
        let has_same_rows =
            earlier.datasets.iter().map(|data| &data.digest).eq(plan.dataset_records().iter().map(|data| &data.digest));
        let holds = if earlier.description.as_deref() != Some(QUESTION) {
            format!("the results of the experiment `{}`", earlier.name)
        } else if !has_same_rows && subject(&earlier.experiment) != subject(&plan.experiment.to_json()) {
            format!("the comparison of other data, {}", subject(&earlier.experiment))
        } else {
            return Ok(());
        };
        Err(Error::input(format!("{} holds {holds}; choose another --out, or replace it with --force", out.display())))
    }

    /// The dataset's kind and own settings, and a name for the results.
    fn source(&self, request: &Compare) -> Result<(Choice, String)> {
        let (text, mut settings) = (request.data.to_string_lossy(), request.columns.settings());
        if let Some(path) = &request.test_path {
            let path = std::path::absolute(path).map_err(|cause| Error::reading(path, cause))?;
            settings.insert("test_path".into(), path.to_string_lossy().into());
        }
        if !request.data.exists() && self.plugins.datasets.schemas().any(|(kind, _)| kind == text) {
            settings.retain(|key, value| key != "label" || value != "label");
            return match settings.keys().next() {
                Some(key) => Err(Error::input(format!(
                    "--{} is for files, and `{text}` is a bundled dataset",
                    key.replace('_', "-")
                ))),
                None => Ok((text.as_ref().into(), text.into_owned())),
            };
        }
        let path: PathBuf = std::path::absolute(&request.data).map_err(|cause| Error::reading(&request.data, cause))?;
        let stem = Path::new(text.trim_end_matches(".gz"))
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .trim_start_matches('.')
            .replace('\\', "_");
        settings.shift_insert(0, "path".into(), path.to_string_lossy().into());
        Ok((Choice { kind: "file".into(), settings }, if stem.is_empty() { "data".into() } else { stem }))
    }
}

/// The model that `compare` saved in a folder, if the folder's tables no longer have its run.
pub fn earlier_model(out: &Path) -> Option<PathBuf> {
    let model = out.join(MODEL);
    let id: String =
        serde_json::from_str(autoassoc_core::TensorFile::read(&model).ok()?.metadata.get("run_id")?).ok()?;
    let runs = Manifest::read(out).ok()?.read_table(out, "runs").ok()?;
    runs.column("run_id")?.iter().all(|run| run.text() != Some(&id)).then_some(model)
}

/// The sweep that suits a dataset's size.
struct Design {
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

impl Design {
    fn new(request: &Compare, settings: &DataSettings, dataset: &Dataset) -> Result<Self> {
        let (count, features) = dataset.features.shape();
        if count < LEAST_ROWS || features < 2 {
            return Err(Error::input(format!(
                "a comparison needs at least {LEAST_ROWS} rows and 2 features; it has {}",
                dataset.notes.join("; ")
            )));
        }
        let parts = settings.parts(dataset, 0)?;
        let split = settings.split(dataset, &parts[0])?;
        let is_detection = request.normal.is_some() || request.model_per.is_some();
        let has_both = |rows: &autoassoc_api::HeldOut| {
            rows.normal_rows > 0 && (rows.normal_rows < rows.inputs.nrows() || rows.rival_count() > 0)
        };
        if request.normal.is_some() && !has_both(&split.test) {
            return Err(Error::input(
                "the test rows do not hold both normal rows and others, so detection cannot be judged; try --split stratified",
            ));
        }
        let rank = split.train.spectrum(true)?.rank();
        if rank < 2 {
            return Err(Error::input(
                "the training rows lie on a line, which one linear unit reproduces exactly; there is nothing to compare",
            ));
        }
        // Four widths in even ratios, from 1 to where compression still means something.
        let widest = (rank - 1).min((rank / 2).clamp(2, 8).max(rank / 4)).min(32) as f64;
        let mut bottlenecks: Vec<usize> = request.bottleneck.iter().map(|width| width.get()).collect();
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
        let heading = "# Written by `autoassoc compare`, which replaces it each time. Copy it to change it, and use `autoassoc run`.\n\
                       # Decay, stopping and depth are chosen on each seed's validation rows, and judged on its test rows.\n\n";
        Ok(heading.to_owned() + &toml::to_string::<Value>(&experiment).map_err(Error::failure)?)
    }

    /// The selected run of the first seed that is best on its validation rows, with a bundle's members taken together.
    fn best(&self, runs: &Table) -> Option<usize> {
        let (metric, sign) = if self.is_detection { ("validation_roc_auc", -1.0) } else { ("validation_cost", 1.0) };
        let rows: Vec<usize> = runs.rows().into_iter().filter(|&row| runs.get("selected", row).is_true()).collect();
        let first_seed = runs.groups(&["seed"], &rows).into_values().next()?;
        let candidates = runs.groups(&["model_bottleneck", "linear"], &first_seed).into_values();
        candidates
            .map(|rows| (sign * runs.numbers(metric, &rows).iter().sum::<f64>(), rows[0]))
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, row)| row)
    }
}
