//! The detectors of one dataset, and which of them can be told apart.

use std::collections::{BTreeMap, BTreeSet};

use autoassoc_api::{Cell, Column, Tables, runs};
use autoassoc_figure::names::{self, Namer, Networks};
use autoassoc_model::scoring::Method;
use autoassoc_numerics::linalg::{add_scaled, mean};
use autoassoc_numerics::statistics::{Pair, paired_half_width};

use super::tables::{Judged, areas, methods, rows_of};

/// Fewer splits than this say too little of their own variance, and the blocks of test cases give it alone.
const LEAST_SPLITS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Linear,
    Nonlinear,
    Baseline,
}

/// A network, an ensemble or a baseline.
pub struct Detector<'a> {
    pub name: String,
    pub kind: Kind,
    pub method: Method,
    /// On how many seeds it is the best on validation rows.
    pub wins: usize,
    tables: &'a Tables,
    judged: Judged,
    /// The runs whose rows it has in the tables, one for each member and fold.
    by_seed: BTreeMap<&'a Cell, Vec<usize>>,
}

impl<'a> Detector<'a> {
    fn new(tables: &'a Tables, judged: Judged, name: String, kind: Kind, method: Method, runs: &[usize]) -> Self {
        let by_seed = tables.runs.groups(&[runs::SEED], runs).into_iter().map(|(seed, runs)| (seed[0], runs));
        Self { name, kind, method, wins: 0, tables, judged, by_seed: by_seed.collect() }
    }

    fn values(&self, table: autoassoc_api::TableSpec, column: Column<f64>, run: usize) -> Vec<f64> {
        self.tables.rows_of(table, run).map_or(vec![], |own| own.table.numbers(column, &rows_of(self.method, own)))
    }

    /// The mean of a measure over members and folds, for each seed that has it.
    fn measure(&self, column: Column<f64>) -> BTreeMap<&'a Cell, f64> {
        let of_runs = |runs: &[usize]| {
            runs.iter().flat_map(|&run| self.values(self.judged.methods, column, run)).collect::<Vec<_>>()
        };
        let means = self.by_seed.iter().map(|(seed, runs)| (*seed, mean(&of_runs(runs))));
        means.filter(|(_, value)| value.is_finite()).collect()
    }

    /// NaN if no seed has the measure.
    pub fn overall(&self, column: Column<f64>) -> f64 {
        mean(&self.measure(column).into_values().collect::<Vec<_>>())
    }

    /// One seed's area in blocks, as a mean over members and folds; as one block where they were not kept.
    fn blocks(&self, seed: &Cell) -> Vec<f64> {
        let mut own: Vec<Vec<f64>> =
            self.by_seed[seed].iter().map(|&run| self.values(self.judged.areas, areas::PART, run)).collect();
        own.retain(|parts| !parts.is_empty());
        let Some(count) = own.iter().map(Vec::len).min() else { return vec![self.measure(methods::ROC_AUC)[seed]] };
        let mut blocks = vec![0.0; count];
        for parts in &own {
            parts
                .iter()
                .enumerate()
                .for_each(|(index, part)| blocks[index * count / parts.len()] += part / own.len() as f64);
        }
        blocks
    }
}

/// How much greater one detector's ROC-AUC is than another's.
pub struct Lead {
    pub difference: f64,
    pub half_width: Option<f64>,
}

impl Lead {
    pub fn is_shown(&self) -> bool {
        self.half_width.is_some_and(|half_width| self.difference.abs() > half_width)
    }
}

pub struct Contest<'a> {
    pub data: String,
    /// The best on the test rows first.
    pub detectors: Vec<Detector<'a>>,
    /// The held-out rows over the training rows, where seeds differ in their test rows.
    overlap: Option<f64>,
}

impl<'a> Contest<'a> {
    /// One for each dataset with test anomalies, or with an ensemble.
    pub fn all(tables: &'a Tables) -> Vec<Self> {
        let Some(judged) = Judged::of(tables) else { return vec![] };
        let contest = |(data, runs): (String, Vec<usize>)| {
            let mut detectors = networks(tables, judged, &runs);
            detectors.extend(baselines(tables, judged, &runs));
            count_wins(&mut detectors);
            // A detector whose runs all failed has no area, and goes last.
            detectors.sort_by_cached_key(|detector| std::cmp::Reverse(Cell::from(detector.overall(methods::ROC_AUC))));
            let size = |column| mean(&tables.runs.numbers(column, &runs));
            let overlap =
                (!tables.runs.is(runs::FIXED_TEST, runs[0])).then(|| size(runs::TEST_ROWS) / size(runs::ROWS));
            Self { data, detectors, overlap }
        };
        let is_ranked = |contest: &Self| judged.is_of_ensembles() || contest.has_anomalies();
        names::datasets(tables).into_iter().map(contest).filter(is_ranked).collect()
    }

    pub fn has_anomalies(&self) -> bool {
        self.detectors.iter().any(|detector| detector.overall(methods::ROC_AUC).is_finite())
    }

    /// With an interval that holds together with that many `comparisons`; `None` if they share no seed.
    pub fn lead(&self, first: &Detector, second: &Detector, comparisons: usize) -> Option<Lead> {
        let seconds = second.measure(methods::ROC_AUC);
        let seeds = first.measure(methods::ROC_AUC).into_keys().filter(|seed| seconds.contains_key(seed));
        let difference = |seed: &Cell| {
            let (mut blocks, others) = (first.blocks(seed), second.blocks(seed));
            if blocks.len() != others.len() {
                return vec![blocks.iter().sum::<f64>() - others.iter().sum::<f64>()];
            }
            add_scaled(&mut blocks, -1.0, &others);
            blocks
        };
        let differences: Vec<Vec<f64>> = seeds.map(difference).collect();
        let half_width = |split_of: fn(usize) -> usize, overlap: f64| {
            let pair = |(seed, blocks): (usize, &Vec<f64>)| Pair { held_out: split_of(seed), blocks: blocks.clone() };
            paired_half_width(&differences.iter().enumerate().map(pair).collect::<Vec<_>>(), overlap, comparisons)
        };
        // Seeds may differ in their normal rows and share their anomalies, so the wider of the two errors stands.
        let over_splits = self
            .overlap
            .filter(|_| differences.len() >= LEAST_SPLITS)
            .and_then(|overlap| half_width(|seed| seed, overlap));
        let difference = mean(&differences.iter().map(|blocks| blocks.iter().sum()).collect::<Vec<f64>>());
        let half_width = over_splits.into_iter().chain(half_width(|_| 0, 0.0)).reduce(f64::max);
        difference.is_finite().then_some(Lead { difference, half_width })
    }
}

fn networks<'a>(tables: &'a Tables, judged: Judged, runs: &[usize]) -> Vec<Detector<'a>> {
    if judged.is_of_ensembles() {
        return vec![Detector::new(tables, judged, "ensemble".into(), Kind::Nonlinear, Method::Model, runs)];
    }
    let (networks, keys) = (Networks::answering(tables), tables.answering_keys());
    let configurations = tables.grouped(&keys, runs);
    let namer = Namer::new(networks, &keys, &names::firsts(&configurations));
    let detector = |runs: &Vec<usize>| {
        let name = names::joined(&[networks.name(runs[0]), &namer.settings(runs[0])]);
        let kind = if networks.is_linear(runs[0]) { Kind::Linear } else { Kind::Nonlinear };
        Detector::new(tables, judged, name, kind, Method::Model, runs)
    };
    configurations.iter().map(detector).collect()
}

/// Baselines depend on the data alone, so any one run on each split has them, selected or not.
fn baselines<'a>(tables: &'a Tables, judged: Judged, runs: &[usize]) -> Vec<Detector<'a>> {
    let split_of = |run: usize| tables.runs.get(runs::DATA_ID, run);
    let splits: BTreeSet<&Cell> = runs.iter().map(|&run| split_of(run)).collect();
    let mut detectors = vec![];
    for method in Method::ALL.into_iter().filter(|&method| method != Method::Model) {
        let has_method =
            |run: usize| tables.rows_of(judged.methods, run).is_some_and(|own| !rows_of(method, own).is_empty());
        let mut having = tables.runs.rows();
        having.retain(|&run| splits.contains(split_of(run)) && has_method(run));
        let is_by_width = method.has_components() && !judged.is_of_ensembles();
        for runs in tables.grouped(if is_by_width { &[runs::MODEL_BOTTLENECK][..] } else { &[] }, &having) {
            let width = is_by_width.then(|| format!("bottleneck {}", tables.runs.get(runs::MODEL_BOTTLENECK, runs[0])));
            let name = names::joined(&[method.words(), &width.unwrap_or_default()]);
            let once = names::firsts(&tables.grouped(&[runs::SEED.name(), runs::DATA_ID.name()], &runs));
            detectors.push(Detector::new(tables, judged, name, Kind::Baseline, method, &once));
        }
    }
    detectors
}

/// Of equals the last wins, so a baseline does.
fn count_wins(detectors: &mut [Detector]) {
    let mut best: BTreeMap<&Cell, (f64, usize)> = BTreeMap::new();
    for (index, detector) in detectors.iter().enumerate() {
        for (seed, area) in detector.measure(methods::VALIDATION_ROC_AUC) {
            if best.get(seed).is_none_or(|(leading, _)| area >= *leading) {
                best.insert(seed, (area, index));
            }
        }
    }
    best.into_values().for_each(|(_, index)| detectors[index].wins += 1);
}
