//! Linear against nonlinear networks, paired by seed and split.

use std::collections::BTreeMap;

use autoassoc_api::linalg::mean;
use autoassoc_api::{Cell, Table, row};

use crate::labels::{self, describe, is_architecture, telling};
use crate::results::Results;
use crate::statistics::Uncertainty;

/// A relative difference below this is not called one, however steady: it is the optimizers' last digits.
const NEGLIGIBLE: f64 = 1e-3;

/// The cost that two networks are compared on.
#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    Test,
    Validation,
    Training,
}

impl Metric {
    /// The most held-out cost that these runs have. One that chose among runs cannot judge them too.
    pub fn of(results: &Results, rows: &[usize]) -> Self {
        let has = |name: &str| rows.iter().any(|&row| !results.runs.get(name, row).is_null());
        match (
            has("test_rows"),
            has("validation_rows") && results.manifest.select_by.is_none() && !has("optimizer_patience"),
        ) {
            (true, _) => Self::Test,
            (false, true) => Self::Validation,
            (false, false) => Self::Training,
        }
    }

    pub fn column(self) -> &'static str {
        ["test_cost", "validation_cost", "cost"][self as usize]
    }

    pub fn words(self) -> &'static str {
        ["held-out cost", "validation cost", "training cost"][self as usize]
    }
}

/// One nonlinear network against the linear one that shares its other settings.
pub struct Comparison {
    /// Names the data and its preparation. Costs are compared only within one of these.
    pub data: String,
    /// The other settings that the two share, where they are swept.
    pub shared: String,
    pub bottleneck: Cell,
    pub model: String,
    /// A run of the nonlinear network.
    pub run: usize,
    pub metric: Metric,
    pairs: usize,
    /// Pairs in which a run diverged or failed.
    lost: usize,
    /// Runs that ran out of steps or time.
    unfinished: usize,
    costs: (f64, f64),
    uncertainty: Option<Uncertainty>,
    half_width: Option<f64>,
    /// Whether the interval leaves out the choice of test rows.
    is_for_one_split: bool,
}

impl Comparison {
    /// The share of the linear network's cost that the nonlinear one saves, if that cost is more than rounding.
    pub fn gain(&self) -> Option<f64> {
        Some(1.0 - self.costs.1 / self.costs.0).filter(|gain| gain.abs() < 1e6)
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        let (gain, half) = (self.gain()?, self.half_width? / self.costs.0);
        // No network saves more than the whole cost.
        Some((gain - half, (gain + half).min(1.0)))
    }

    fn finding(&self) -> &'static str {
        match self.interval() {
            None => "no interval",
            Some((low, _)) if low > 0.0 && self.gain() > Some(NEGLIGIBLE) => NONLINEAR,
            Some((_, high)) if high < 0.0 && self.gain() < Some(-NEGLIGIBLE) => LINEAR,
            Some(_) => "no difference shown",
        }
    }
}

const NONLINEAR: &str = "nonlinear is better";
const LINEAR: &str = "linear is better";

/// The columns that runs must share to be compared, and those that then tell the networks apart.
pub fn keys(results: &Results) -> (Vec<String>, Vec<String>) {
    if let Some(by) = &results.manifest.select_by {
        let is_side = |name: &String| is_architecture(name) || ["linear", "architecture"].contains(&name.as_str());
        let (sides, shared): (Vec<_>, Vec<_>) = by.iter().cloned().partition(is_side);
        return ([results.settings_of("dataset"), shared].concat(), sides);
    }
    // A setting that some kind of model lacks altogether cannot be held equal.
    let firsts: Vec<usize> = results.configurations.iter().map(|rows| rows[0]).collect();
    let kinds = results.grouped(&["model_kind"], &firsts);
    let is_lacking =
        |name: &str| kinds.iter().any(|rows| rows.iter().all(|&row| results.runs.get(name, row).is_null()));
    results
        .settings
        .iter()
        .cloned()
        .partition(|name| !(is_architecture(name) || name.starts_with("model") && is_lacking(name)))
}

/// A name for the network on one side of a comparison.
pub fn side_name(results: &Results, rows: &[usize]) -> String {
    let is_linear = |row: &usize| results.runs.get("linear", *row).is_true();
    if labels::pools_networks(results) && !rows.iter().all(is_linear) {
        if rows.iter().any(is_linear) { "selected" } else { "nonlinear" }.into()
    } else {
        labels::model(results, rows[0])
    }
}

/// A name for each dataset as prepared, with the rows that stand for its answer.
pub fn datasets(results: &Results) -> Vec<(String, Vec<usize>)> {
    let settings = results.settings_of("dataset");
    let groups = results.grouped(&settings, &results.answering());
    let mut columns = telling(results, &settings, &groups.iter().map(|rows| rows[0]).collect::<Vec<_>>());
    if !columns.contains(&"dataset".to_owned()) {
        columns.insert(0, "dataset".into());
    }
    groups.into_iter().map(|rows| (describe(results, &columns, rows[0]), rows)).collect()
}

pub fn compare(results: &Results) -> Vec<Comparison> {
    let ((shared_keys, side_keys), runs) = (keys(results), &results.runs);
    let mut comparisons = vec![];
    for (data, rows) in datasets(results) {
        let (first, metric, strata) =
            (comparisons.len(), Metric::of(results, &rows), results.grouped(&shared_keys, &rows));
        let mut swept = telling(results, &shared_keys, &strata.iter().map(|rows| rows[0]).collect::<Vec<_>>());
        swept.retain(|name| name != "model_bottleneck");
        for stratum in strata {
            let sides = results.grouped(&side_keys, &stratum);
            let all =
                |side: &[usize], linear: bool| side.iter().all(|&row| runs.get("linear", row).is_true() == linear);
            let linear: Vec<_> = sides.iter().filter(|side| all(side, true)).collect();
            for nonlinear in sides.iter().filter(|side| all(side, false)) {
                let is_alike =
                    |side: &&&Vec<usize>| runs.get("model_hidden", side[0]) == runs.get("model_hidden", nonlinear[0]);
                let shallowest = || linear.iter().min_by_key(|side| runs.get("parameters", side[0]));
                let Some(linear) = linear.iter().find(is_alike).or_else(shallowest) else { continue };
                let is_one_width = !runs.varies("model_bottleneck", &stratum);
                comparisons.push(Comparison {
                    data: data.clone(),
                    shared: describe(results, &swept, stratum[0]),
                    bottleneck: if is_one_width {
                        runs.get("model_bottleneck", stratum[0]).clone()
                    } else {
                        Cell::Null
                    },
                    ..pair(results, metric, linear, nonlinear)
                });
            }
        }
        let count = comparisons.len() - first;
        for comparison in &mut comparisons[first..] {
            comparison.half_width = comparison.uncertainty.map(|uncertainty| uncertainty.half_width(count));
        }
    }
    comparisons
}

/// For each seed, and each fold if folds differ in their held-out rows, the total of `value` over a bundle's members.
fn totals<'a>(
    results: &'a Results,
    metric: Metric,
    rows: &[usize],
    value: impl Fn(usize) -> Option<f64>,
) -> BTreeMap<Vec<&'a Cell>, Option<f64>> {
    let keys: &[&str] = if metric == Metric::Validation { &["seed", "fold"] } else { &["seed"] };
    let total = |rows: Vec<usize>| {
        let folds = results.runs.groups(&["fold"], &rows).len();
        rows.into_iter().map(&value).sum::<Option<f64>>().map(|sum| sum / folds as f64)
    };
    results.runs.groups(keys, rows).into_iter().map(|(key, rows)| (key, total(rows))).collect()
}

fn pair(results: &Results, metric: Metric, linear: &[usize], nonlinear: &[usize]) -> Comparison {
    let runs = &results.runs;
    let paired = |value: &dyn Fn(usize) -> Option<f64>| -> Vec<Option<(f64, f64)>> {
        let others = totals(results, metric, nonlinear, value);
        totals(results, metric, linear, value).into_iter().map(|(key, cost)| cost.zip(*others.get(&key)?)).collect()
    };
    let differences = |pairs: &[Option<(f64, f64)>]| {
        pairs.iter().flatten().map(|(linear, other)| linear - other).collect::<Vec<f64>>()
    };
    let pairs = paired(&|row| runs.number(metric.column(), row));
    let (linear_costs, costs): (Vec<f64>, Vec<f64>) = pairs.iter().flatten().copied().unzip();

    let is_fixed = metric == Metric::Test && runs.get("fixed_test", linear[0]).is_true();
    let held_out = runs.numbers(if metric == Metric::Test { "test_rows" } else { "validation_rows" }, linear);
    let overlap = if is_fixed || metric == Metric::Training {
        0.0
    } else {
        mean(&held_out) / mean(&runs.numbers("rows", linear))
    };
    let over_seeds = Uncertainty::of_mean(&differences(&pairs), overlap);
    let blocks = results.rows_of("test_blocks", linear[0]).filter(|_| is_fixed).map_or(0, |(_, rows)| rows.len());
    let in_block = |block: usize| {
        let cost = |row| {
            results.rows_of("test_blocks", row).and_then(|(table, rows)| table.number("block_cost", *rows.get(block)?))
        };
        blocks as f64 * mean(&differences(&paired(&cost)))
    };
    let over_rows = Uncertainty::of_mean(&(0..blocks).map(in_block).collect::<Vec<_>>(), 0.0);
    let is_unfinished = |row: &&usize| matches!(runs.get("stop", **row).text(), Some("max_steps" | "timeout"));
    Comparison {
        data: String::new(),
        shared: String::new(),
        bottleneck: Cell::Null,
        model: side_name(results, nonlinear),
        run: nonlinear[0],
        metric,
        pairs: costs.len(),
        lost: pairs.len() - costs.len(),
        unfinished: linear.iter().chain(nonlinear).filter(is_unfinished).count(),
        costs: (mean(&linear_costs), mean(&costs)),
        uncertainty: over_rows.map(|over_rows| over_rows.plus(over_seeds)).or(over_seeds),
        half_width: None,
        is_for_one_split: is_fixed && over_rows.is_none(),
    }
}

/// Every figure of every comparison.
pub fn table(comparisons: &[Comparison]) -> Table {
    let mut table = Table::default();
    for comparison in comparisons {
        let Comparison { costs: (linear, nonlinear), half_width, .. } = *comparison;
        table.push(row![
            "dataset" => comparison.data.as_str(),
            "settings" => comparison.shared.as_str(),
            "bottleneck" => comparison.bottleneck.clone(),
            "model" => comparison.model.as_str(),
            "metric" => comparison.metric.column(),
            "linear_cost" => linear,
            "nonlinear_cost" => nonlinear,
            "difference" => linear - nonlinear,
            "half_width" => half_width,
            "gain" => comparison.gain(),
            "gain_low" => comparison.interval().map(|interval| interval.0),
            "gain_high" => comparison.interval().map(|interval| interval.1),
            "finding" => comparison.finding(),
            "pairs" => comparison.pairs,
            "pairs_lost" => comparison.lost,
            "runs_unfinished" => comparison.unfinished,
        ]);
    }
    table
}

pub fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share).replace("-0.0%", "0.0%")
}

/// The comparisons for a person to read.
pub fn brief(comparisons: &[Comparison]) -> Table {
    let mut table = Table::default();
    for comparison in comparisons {
        let counts = [(comparison.lost, "pairs lost"), (comparison.unfinished, "runs unfinished")]
            .into_iter()
            .filter(|(count, _)| *count > 0);
        let caveats: Vec<String> = counts.map(|(count, what)| format!("{count} {what}")).collect();
        table.push(row![
            "dataset" => comparison.data.as_str(),
            "settings" => Some(comparison.shared.as_str()).filter(|shared| !shared.is_empty()),
            "bottleneck" => comparison.bottleneck.clone(),
            "model" => comparison.model.as_str(),
            "linear" => comparison.costs.0,
            "nonlinear" => comparison.costs.1,
            "gain" => comparison.gain().map(percent),
            "95% interval" => comparison.interval().map(|(low, high)| format!("{} to {}", percent(low), percent(high))),
            "finding" => comparison.finding(),
            "caveats" => Some(caveats.join(", ")).filter(|caveats| !caveats.is_empty()),
        ]);
    }
    crate::markup::without_empty_columns(&table)
}

/// A sentence for each dataset.
pub fn conclusions(comparisons: &[Comparison]) -> Vec<String> {
    comparisons.chunk_by(|a, b| a.data == b.data).map(conclusion).collect()
}

fn conclusion(comparisons: &[Comparison]) -> String {
    let (data, cost) = (&comparisons[0].data, comparisons[0].metric.words());
    let found =
        |finding: &str| comparisons.iter().filter(|comparison| comparison.finding() == finding).collect::<Vec<_>>();
    let place = |comparison: &Comparison| {
        let bottleneck =
            comparison.bottleneck.number().map_or(String::new(), |width| format!(" at bottleneck {width}"));
        if comparison.shared.is_empty() { bottleneck } else { format!("{bottleneck} ({})", comparison.shared) }
    };
    let best = |among: Vec<&'_ Comparison>| -> Option<(String, String, String)> {
        let measured = among.into_iter().filter_map(|c| Some((c, c.gain()?, c.interval()?)));
        let (comparison, gain, (low, high)) = measured.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let figures = format!("{} (95% interval {} to {})", percent(gain), percent(low), percent(high));
        Some((place(comparison), comparison.model.clone(), figures))
    };
    let mut sentence = if let Some((place, model, figures)) = best(found(NONLINEAR)) {
        let widths: std::collections::BTreeSet<_> =
            found(NONLINEAR).into_iter().map(|comparison| &comparison.bottleneck).collect();
        let widths: Vec<String> = widths.into_iter().map(Cell::brief).collect();
        let helps =
            if widths.len() > 1 { format!("helps at bottlenecks {}, most", widths.join(", ")) } else { "helps".into() };
        format!("On {data}, nonlinearity {helps}{place}: the {model} network lowers the {cost} by {figures}.")
    } else if found(LINEAR).len() == comparisons.len() {
        format!("On {data}, nonlinearity does not help: the linear network has the lower {cost} in every comparison.")
    } else if let Some((place, _, figures)) = best(comparisons.iter().collect()) {
        let outcome = if found(LINEAR).is_empty() {
            "no difference between linear and nonlinear networks"
        } else {
            "no gain from nonlinearity"
        };
        format!("On {data}, {outcome} can be shown: the best gain in {cost}{place} is {figures}.")
    } else {
        format!(
            "On {data}, no difference can be shown: an interval needs two seeds that finished, and a linear cost above 0."
        )
    };
    if comparisons[0].metric == Metric::Training {
        sentence += " No rows are held out to judge by; set `test_fraction`.";
    } else if comparisons[0].is_for_one_split {
        sentence += " The interval is for these test rows alone; the analysis `test_blocks` allows for their choice.";
    }
    sentence
}
