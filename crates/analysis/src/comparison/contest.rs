//! One network against the linear side: its gain, what that shows, and what bears on it.

use std::collections::BTreeMap;

use autoassoc_api::{Cell, RunRows, Stop, Tables, runs};

use super::linear_side::{FEW, blocks, dominant};
use super::pairs::{Pairs, is_untrained_pca};
use super::structure::{Controls, Draws, Excess};
use super::table::{Finding, Metric};
use crate::pca;

/// No interval is narrower than this share of the lower cost, however steady the gain: less is the optimizers' last digits.
const NEGLIGIBLE: f64 = 1e-3;
/// A linear cost below this share of the mean's is rounding, and no gain is measured against it.
const ROUNDING: f64 = 1e-20;
/// A network that cannot pass the linear side has nowhere to go once it is this near.
const NEAR_BOUND: f64 = 0.05;

/// Rows or columns that make most of some split's cost are named if they make this share of all splits'.
const NOTABLE: f64 = 0.25;

/// Whether validation rows had a say in which networks these are.
pub fn is_chosen(tables: &Tables, own: &[usize]) -> bool {
    tables.select_by.is_some() || own.iter().any(|&run| tables.runs.is(runs::VALIDATED, run))
}

/// One network against the linear side.
pub struct Contest<'a> {
    tables: &'a Tables,
    pub runs: &'a [usize],
    pub pairs: &'a Pairs<'a>,
    metric: Metric,
    /// Whether the rows that judge it also chose it.
    is_flattered: bool,
    /// Whether the selection fell back on PCA in every split.
    pub is_pca: bool,
    pub gain: Option<f64>,
    /// That of the gain's interval.
    pub half_width: Option<f64>,
}

impl<'a> Contest<'a> {
    pub fn new(
        tables: &'a Tables,
        runs: &'a [usize],
        pairs: &'a Pairs<'a>,
        metric: Metric,
        comparisons: usize,
    ) -> Self {
        let (linear, network) = (pairs.linear_cost(), pairs.network_cost());
        let is_rounding = linear <= ROUNDING * pairs.mean_cost().max(network);
        let ratio = Some(network / linear).filter(|ratio| ratio.is_finite() && !is_rounding);
        let is_flattered = metric == Metric::Validation && is_chosen(tables, runs);
        let is_pca = tables.select_by.is_some() && runs.iter().all(|&run| is_untrained_pca(&tables.runs, run));
        let gain = if is_pca { Some(0.0) } else { ratio.map(|ratio| 1.0 - ratio) };
        let half_width =
            ratio.filter(|_| !is_flattered && !is_pca).and_then(|ratio| pairs.half_width(ratio, comparisons));
        let half_width = half_width.zip(ratio).map(|(half_width, ratio)| half_width.max(NEGLIGIBLE * ratio.min(1.0)));
        Self { tables, runs, pairs, metric, is_flattered, is_pca, gain, half_width }
    }

    /// No network saves more than the whole cost.
    pub fn interval(&self) -> Option<(f64, f64)> {
        let (gain, half_width) = self.gain.zip(self.half_width)?;
        Some((gain - half_width, (gain + half_width).min(1.0)))
    }

    pub fn finding(&self) -> Finding {
        match self.interval() {
            None if self.is_pca => Finding::NoDifference,
            None => Finding::NoInterval,
            Some((low, _)) if low > 0.0 => Finding::Nonlinear,
            Some((_, high)) if high < 0.0 => Finding::Linear,
            Some(_) => Finding::NoDifference,
        }
    }

    /// Its gain against that on each kind of surrogate, in intervals that hold together with that many `comparisons`.
    pub fn tests<'c>(&self, controls: &Controls<'c>, comparisons: usize) -> Vec<(Draws<'c>, Excess)> {
        let with_excess = |draws: Draws<'c>| {
            let excess = draws.excess(self.gain?, self.half_width, comparisons);
            Some((draws, excess))
        };
        controls.of(self.runs[0], self.metric).into_iter().filter_map(with_excess).collect()
    }

    pub fn unfinished(&self) -> usize {
        let budgets = [Stop::MaxSteps, Stop::Timeout].map(|stop| Some(stop.name()));
        let trained = self.runs.iter().filter(|&&run| !is_untrained_pca(&self.tables.runs, run));
        trained.filter(|&&run| budgets.contains(&self.tables.runs.text(runs::STOP, run))).count()
    }

    /// Only what could change the finding, or how it is read.
    pub fn caveats(&self) -> Vec<String> {
        let Self { pairs, tables, .. } = self;
        let helps = self.finding() == Finding::Nonlinear;
        let is_at_bound = tables.runs.is(pca::IS_BOUND, self.runs[0]) && self.gain > Some(-NEAR_BOUND);
        let could_gain = !helps && !is_at_bound && !is_chosen(tables, self.runs) && self.unfinished() > 0;
        let is_for_these_rows =
            self.metric != Metric::Training && self.half_width.is_some() && pairs.is_for_these_rows();
        let caveats = [
            (pairs.lost > 0).then(|| format!("{} pairs lost", pairs.lost)),
            could_gain.then(|| format!("{} runs unfinished", self.unfinished())),
            self.fallbacks(),
            (helps && pairs.network_cost() > pairs.pca_cost()).then(|| "PCA of the clean rows is better".into()),
            self.is_flattered.then(|| "these rows were also used to choose the network".into()),
            is_for_these_rows.then(|| "the interval is for these rows alone".into()),
        ];
        caveats_on_rows(tables, self.runs[0]).chain(caveats.into_iter().flatten()).chain(self.dominant()).collect()
    }

    fn fallbacks(&self) -> Option<String> {
        let (table, all) = (&self.tables.runs, self.runs.len());
        match self.runs.iter().filter(|&&run| is_untrained_pca(table, run)).count() {
            count if count == 0 || self.tables.select_by.is_none() => None,
            count if count == all => Some("nothing beat PCA on the validation rows".into()),
            count => Some(format!("nothing beat PCA on the validation rows of {count} of {all} splits")),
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

/// What a reader of any cost of that run must know about its rows.
pub fn caveats_on_rows(tables: &Tables, run: usize) -> impl Iterator<Item = String> + use<> {
    let surrogate = tables.surrogate(run).map(|kind| format!("the rows are `{kind}` surrogates, and not the data"));
    surrogate.into_iter().chain(tables.runs.text(runs::SPLIT_CAVEATS, run).map(str::to_owned))
}
