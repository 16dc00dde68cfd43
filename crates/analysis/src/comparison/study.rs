use std::collections::BTreeMap;

use autoassoc_api::{Answer, Cell, Outcome, Result, RunRows, Stop, Study, Sweep, Table, TableSpec, Tables, row, runs};
use autoassoc_figure::names;
use autoassoc_figure::names::{Namer, Networks};
use autoassoc_numerics::linalg::mean;
use schemars::JsonSchema;
use serde::Deserialize;

use super::linear_side::blocks;
use super::linear_side::{FEW, LINEAR_DIMENSIONS, dominant};
use super::pairs::{Pairing, Pairs, is_untrained_pca};
use super::table::{Finding, Metric, PCA, gains};
use super::words;
use crate::detection::{Judged, detectors};
use crate::pca;

/// No interval is narrower than this, however steady the gain: less is the optimizers' last digits.
const NEGLIGIBLE: f64 = 1e-3;
/// A linear cost below this share of the mean's is rounding, and no gain is measured against it.
const ROUNDING: f64 = 1e-20;
/// The share of the variance that the columns `_width_95` leave unexplained.
const ENOUGH: f64 = 0.05;
/// A network that cannot pass the linear side has nowhere to go once it is this near.
const NEAR_BOUND: f64 = 0.05;

/// Rows or columns that make most of some split's cost are named if they make this share of all splits'.
const NOTABLE: f64 = 0.25;

/// Compares each nonlinear network with the exact linear optimum at its bottleneck, with 95% intervals that hold
/// together on each dataset. It is part of every sweep.
#[derive(Deserialize, JsonSchema)]
pub struct Comparison {}

impl Study for Comparison {
    fn tables(&self) -> &'static [TableSpec] {
        &[gains::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let (tables, mut table) = (sweep.tables(), Table::default());
        // An ensemble's networks are no attempt to compress.
        if Judged::of(tables).is_some_and(Judged::is_of_ensembles) {
            return Ok(Outcome::default());
        }
        let networks = Networks::answering(tables);
        for (name, runs) in names::datasets(tables) {
            table.append(&row![gains::DATASET => name], &on_dataset(tables, networks, &runs));
        }
        Ok(Outcome { columns: vec![], tables: vec![(gains::TABLE.name, table)] })
    }

    fn answer(&self, tables: &Tables) -> Option<Answer> {
        let table = tables.table(gains::TABLE)?;
        // Where there are anomalies, the question was how well they are detected.
        let is_asked = tables.table(detectors::TABLE).is_none();
        Some(Answer {
            table: gains::TABLE.name.into(),
            sentences: if is_asked { words::conclusions(tables, table) } else { vec![] },
            brief: words::brief(table),
            minor_columns: words::MINOR.map(String::from).into(),
            remarks: Some(words::REMARKS.into()),
            note: words::NOTE.into(),
            datasets: super::table::by_dataset(table)
                .iter()
                .map(|rows| table.get(gains::DATASET, rows[0]).to_string())
                .collect(),
            leading_rows: super::table::leading_rows(table),
            figures: ["answer", "gain"].map(String::from).into(),
        })
    }

    fn preview(&self, planned: &Tables) -> Option<String> {
        if planned.schema.table(Judged::OF_ENSEMBLES.methods).is_some() {
            return None;
        }
        let table = &planned.runs;
        let nonlinear: Vec<usize> = table.rows().into_iter().filter(|&run| !table.is(runs::LINEAR, run)).collect();
        let count = planned.grouped(&planned.answering_keys(), &nonlinear).len();
        let networks = format!("{count} nonlinear network{}", if count == 1 { "" } else { "s" });
        let has_rival = nonlinear.len() < table.height() || planned.schema.column(pca::FLOOR).is_some();
        Some(match Metric::of(table, &nonlinear) {
            _ if count == 0 => "compares nothing: no network is nonlinear".into(),
            Metric::Test => format!("compares {networks} with the exact linear optimum, on test rows"),
            Metric::Validation if is_chosen(planned, &nonlinear) => format!(
                "compares {networks} with the exact linear optimum on the rows that chose them, \
                 so with no interval; set `test_fraction`"
            ),
            Metric::Validation => format!("compares {networks} with the exact linear optimum, on validation rows"),
            Metric::Training if has_rival => format!("compares {networks} on training rows alone; set `test_fraction`"),
            Metric::Training => "compares nothing: no rows are held out; set `test_fraction`".into(),
        })
    }
}

/// Whether validation rows had a say in which networks these are.
fn is_chosen(tables: &Tables, own: &[usize]) -> bool {
    tables.select_by.is_some() || own.iter().any(|&run| tables.runs.is(runs::VALIDATED, run))
}

/// The table's rows for the answering runs on one dataset.
fn on_dataset(tables: &Tables, networks: Networks, all: &[usize]) -> Table {
    let (runs, keys) = (&tables.runs, tables.answering_keys());
    let metric = Metric::of(runs, all);
    let pairing = Pairing::new(tables, metric, all);
    let nonlinear: Vec<usize> = all.iter().copied().filter(|&run| !networks.is_linear(run)).collect();
    let mut configurations = tables.grouped(&keys, &nonlinear);
    let width_of =
        |own: &[usize]| (!runs.varies(runs::MODEL_BOTTLENECK, own)).then(|| runs.get(runs::MODEL_BOTTLENECK, own[0]));
    configurations.sort_by_key(|own| (width_of(own), networks.name(own[0])));
    let paired: Vec<_> = configurations.iter().filter_map(|own| Some((own, pairing.pair(own)?))).collect();

    let others: Vec<String> = keys.into_iter().filter(|key| key != runs::MODEL_BOTTLENECK.name()).collect();
    let namer = Namer::new(networks, &others, &names::firsts(&configurations));
    let least_width = |cost: fn(&Pairs) -> f64| {
        let sufficient = paired.iter().filter(|(_, pairs)| cost(pairs) <= ENOUGH * pairs.mean_cost());
        sufficient.filter_map(|(own, _)| width_of(own)).min().cloned()
    };
    let linear_width = least_width(|pairs| pairs.linear_cost());
    let nonlinear_width = least_width(|pairs| pairs.network_cost());

    let mut table = Table::default();
    for (own, pairs) in &paired {
        let contest = Contest::new(tables, own, pairs, metric, paired.len());
        let linear = pairs.linear_cost();
        let network = if contest.is_pca { linear } else { pairs.network_cost() };
        table.push(row![
            gains::SETTINGS => namer.settings(own[0]),
            gains::BOTTLENECK => width_of(own).cloned(),
            gains::MODEL => if contest.is_pca { PCA } else { networks.name(own[0]) },
            gains::METRIC => metric.column().name(),
            gains::LINEAR_COST => linear,
            gains::NONLINEAR_COST => network,
            gains::DIFFERENCE => linear - network,
            gains::HALF_WIDTH => contest.half_width.map(|half_width| half_width * linear),
            gains::GAIN => contest.gain,
            gains::GAIN_LOW => contest.interval().map(|(low, _)| low),
            gains::GAIN_HIGH => contest.interval().map(|(_, high)| high),
            gains::FINDING => contest.finding().name(),
            gains::PAIRS => pairs.count(),
            gains::PAIRS_LOST => pairs.lost,
            gains::RUNS_UNFINISHED => contest.unfinished(),
            gains::PCA_COST => pairs.pca_cost(),
            gains::LINEAR_UNEXPLAINED => linear / pairs.mean_cost(),
            gains::NONLINEAR_UNEXPLAINED => network / pairs.mean_cost(),
            gains::LINEAR_DIMENSIONS => mean(&runs.numbers(LINEAR_DIMENSIONS, own)),
            gains::LINEAR_WIDTH_95 => linear_width.clone(),
            gains::NONLINEAR_WIDTH_95 => nonlinear_width.clone(),
            gains::SPLIT => runs.get(runs::SPLIT_METHOD, own[0]).clone(),
            gains::CAVEATS => Some(contest.caveats().join("; ")).filter(|caveats| !caveats.is_empty()),
            gains::RUN_ID => runs.get(runs::RUN_ID, own[0]).clone(),
        ]);
    }
    table
}

/// One network against the linear side.
struct Contest<'a> {
    tables: &'a Tables,
    runs: &'a [usize],
    pairs: &'a Pairs<'a>,
    metric: Metric,
    /// Whether the rows that judge it also chose it.
    is_flattered: bool,
    /// Whether the selection fell back on PCA in every split.
    is_pca: bool,
    gain: Option<f64>,
    /// That of the gain's interval.
    half_width: Option<f64>,
}

impl<'a> Contest<'a> {
    fn new(tables: &'a Tables, runs: &'a [usize], pairs: &'a Pairs<'a>, metric: Metric, comparisons: usize) -> Self {
        let (linear, network) = (pairs.linear_cost(), pairs.network_cost());
        let is_rounding = linear <= ROUNDING * pairs.mean_cost().max(network);
        let ratio = Some(network / linear).filter(|ratio| ratio.is_finite() && !is_rounding);
        let is_flattered = metric == Metric::Validation && is_chosen(tables, runs);
        let is_pca = tables.select_by.is_some() && runs.iter().all(|&run| is_untrained_pca(&tables.runs, run));
        let gain = if is_pca { Some(0.0) } else { ratio.map(|ratio| 1.0 - ratio) };
        let half_width =
            ratio.filter(|_| !is_flattered && !is_pca).and_then(|ratio| pairs.half_width(ratio, comparisons));
        let half_width = half_width.map(|half_width| half_width.max(NEGLIGIBLE));
        Self { tables, runs, pairs, metric, is_flattered, is_pca, gain, half_width }
    }

    /// No network saves more than the whole cost.
    fn interval(&self) -> Option<(f64, f64)> {
        let (gain, half_width) = self.gain.zip(self.half_width)?;
        Some((gain - half_width, (gain + half_width).min(1.0)))
    }

    fn finding(&self) -> Finding {
        match self.interval() {
            None if self.is_pca => Finding::NoDifference,
            None => Finding::NoInterval,
            Some((low, _)) if low > 0.0 => Finding::Nonlinear,
            Some((_, high)) if high < 0.0 => Finding::Linear,
            Some(_) => Finding::NoDifference,
        }
    }

    fn unfinished(&self) -> usize {
        let budgets = [Stop::MaxSteps, Stop::Timeout].map(|stop| Some(stop.name()));
        let trained = self.runs.iter().filter(|&&run| !is_untrained_pca(&self.tables.runs, run));
        trained.filter(|&&run| budgets.contains(&self.tables.runs.text(runs::STOP, run))).count()
    }

    /// Only what could change the finding, or how it is read.
    fn caveats(&self) -> Vec<String> {
        let Self { pairs, tables, .. } = self;
        let helps = self.finding() == Finding::Nonlinear;
        let is_at_bound = tables.runs.is(pca::IS_BOUND, self.runs[0]) && self.gain > Some(-NEAR_BOUND);
        let could_gain = !helps && !is_at_bound && !is_chosen(tables, self.runs) && self.unfinished() > 0;
        let is_for_these_rows =
            self.metric != Metric::Training && self.half_width.is_some() && pairs.is_for_these_rows();
        let caveats = [
            tables.runs.text(runs::SPLIT_CAVEATS, self.runs[0]).map(str::to_owned),
            (pairs.lost > 0).then(|| format!("{} pairs lost", pairs.lost)),
            could_gain.then(|| format!("{} runs unfinished", self.unfinished())),
            self.fallbacks(),
            (helps && pairs.network_cost() > pairs.pca_cost()).then(|| "PCA of the clean rows is better".into()),
            self.is_flattered.then(|| "these rows also chose the network".into()),
            is_for_these_rows.then(|| "the interval is for these rows alone".into()),
        ];
        caveats.into_iter().flatten().chain(self.dominant()).collect()
    }

    fn fallbacks(&self) -> Option<String> {
        let (table, all) = (&self.tables.runs, self.runs.len());
        match self.runs.iter().filter(|&&run| is_untrained_pca(table, run)).count() {
            count if count == 0 || self.tables.select_by.is_none() => None,
            count if count == all => Some("no network beat PCA on the validation rows".into()),
            count => Some(format!("no network beat PCA on the validation rows of {count} of {all} splits")),
        }
    }

    /// The few rows, and the few columns, that make most of the costs over all of the pairs.
    fn dominant(&self) -> Vec<String> {
        let mut costs: BTreeMap<&Cell, BTreeMap<&Cell, f64>> = BTreeMap::new();
        let mut total = 0.0;
        for &run in self.runs {
            let Some(RunRows { table, rows }) = self.tables.rows_of(blocks::TABLE, run) else { continue };
            total +=
                [blocks::COST, blocks::LINEAR_COST].map(|side| table.numbers(side, rows)).concat().iter().sum::<f64>();
            let Some(RunRows { table, rows }) = self.tables.rows_of(dominant::TABLE, run) else { continue };
            for &row in rows {
                let of_kind = costs.entry(table.get(dominant::KIND, row)).or_default();
                *of_kind.entry(table.get(dominant::NAME, row)).or_default() +=
                    table.number(dominant::COST, row).unwrap_or(0.0);
            }
        }
        let caveat = |(kind, costs): (&Cell, BTreeMap<&Cell, f64>)| {
            let mut largest: Vec<(&Cell, f64)> = costs.into_iter().collect();
            largest.sort_by(|a, b| b.1.total_cmp(&a.1));
            largest.truncate(FEW);
            let share = largest.iter().map(|(_, cost)| cost).sum::<f64>() / total;
            let names: Vec<String> = largest.iter().map(|(name, _)| name.to_string()).collect();
            let (plural, verb) = if names.len() > 1 { ("s", "make") } else { ("", "makes") };
            (share > NOTABLE).then(|| {
                format!("{kind}{plural} {} {verb} {:.0}% of the cost", crate::wording::listed(&names), 100.0 * share)
            })
        };
        costs.into_iter().filter_map(caveat).collect()
    }
}
