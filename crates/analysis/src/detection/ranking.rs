//! Detectors beside their baselines.

use std::collections::{BTreeMap, BTreeSet};

use autoassoc_api::{Answer, Cell, Column, Outcome, Result, Study, Sweep, Table, TableSpec, Tables, row, runs, table};
use autoassoc_figure::names;
use autoassoc_figure::names::{Namer, Networks};
use autoassoc_numerics::linalg::mean;
use autoassoc_numerics::statistics::{Pair, paired_half_width};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::{Method, ROC_AUC, methods};

table! {
    /// A row for each network and baseline on each dataset, the best first. Measures are means over seeds and members.
    pub mod detectors = "ranking" as Answer {
        /// The dataset, with any of its settings that are swept.
        DATASET: String = data("dataset");
        /// The network or the baseline.
        DETECTOR: String = identity("detector");
        ROC_AUC: f64 = super::methods::ROC_AUC.output();
        AVERAGE_PRECISION: f64 = super::methods::AVERAGE_PRECISION.output();
        EER: f64 = super::methods::EER.output();
        FALSE_ALARMS: f64 = super::methods::FALSE_ALARMS.output();
        DETECTED: f64 = super::methods::DETECTED.output();
        /// On how many seeds it has the best ROC-AUC on the validation rows.
        VALIDATION_WINS: i64 = metric("validation_wins").higher_is_better();
    }
}

const MEASURES: [Column<f64>; 5] =
    [detectors::ROC_AUC, detectors::AVERAGE_PRECISION, detectors::EER, detectors::FALSE_ALARMS, detectors::DETECTED];

/// Ranks the networks and the baselines of the analysis `detection`, where there are test anomalies.
/// It is part of every sweep.
#[derive(Deserialize, JsonSchema)]
pub struct Ranking {}

impl Study for Ranking {
    fn tables(&self) -> &'static [TableSpec] {
        &[detectors::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let mut table = Table::default();
        for contest in contests(sweep.tables()) {
            let has_winners = contest.detectors.iter().any(|detector| detector.wins > 0);
            for detector in &contest.detectors {
                let names =
                    row![detectors::DATASET => contest.data.as_str(), detectors::DETECTOR => detector.name.as_str()];
                let measures = MEASURES.map(|column| (column.name(), detector.overall(column).into()));
                let wins = row![detectors::VALIDATION_WINS => has_winners.then_some(detector.wins)];
                table.push(names.into_iter().chain(measures).chain(wins));
            }
        }
        Ok(Outcome { columns: vec![], tables: vec![(detectors::TABLE.name, table.without_empty_columns())] })
    }

    fn answer(&self, tables: &Tables) -> Option<Answer> {
        Some(Answer {
            table: detectors::TABLE.name.into(),
            brief: tables.table(detectors::TABLE)?.clone(),
            sentences: contests(tables).iter().map(|contest| contest.conclusion(&tables.runs)).collect(),
            note: "Means over seeds and members, on the test rows. \
                   false_alarms and detected are at the threshold calibrated on validation rows."
                .into(),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Linear,
    Nonlinear,
    Baseline,
}

/// A network or a baseline, with its rows in the table `detection` for each seed.
struct Detector<'a> {
    name: String,
    kind: Kind,
    table: &'a Table,
    by_seed: BTreeMap<&'a Cell, Vec<usize>>,
    /// On how many seeds it is the best on validation rows.
    wins: usize,
}

impl<'a> Detector<'a> {
    /// `None` if none of the runs has that method.
    fn new(tables: &'a Tables, name: String, kind: Kind, method: Method, runs: &[usize]) -> Option<Self> {
        let mut by_seed: BTreeMap<&Cell, Vec<usize>> = BTreeMap::new();
        for &run in runs {
            let rows = tables.rows_of(methods::TABLE, run).map(|rows| method.rows(rows));
            by_seed.entry(tables.runs.get(runs::SEED, run)).or_default().extend(rows.unwrap_or_default());
        }
        let table = tables.table(methods::TABLE)?;
        let is_present = kind != Kind::Baseline || by_seed.values().any(|rows| !rows.is_empty());
        is_present.then_some(Self { name, kind, table, by_seed, wins: 0 })
    }

    /// The mean of a measure over members and folds, for each seed that has it.
    fn measure(&self, column: Column<f64>) -> BTreeMap<&'a Cell, f64> {
        let means = self.by_seed.iter().map(|(seed, rows)| (*seed, mean(&self.table.numbers(column, rows))));
        means.filter(|(_, value)| value.is_finite()).collect()
    }

    fn overall(&self, column: Column<f64>) -> f64 {
        mean(&self.measure(column).into_values().collect::<Vec<_>>())
    }
}

/// The detectors of one dataset, the best on test rows first.
struct Contest<'a> {
    data: String,
    runs: Vec<usize>,
    detectors: Vec<Detector<'a>>,
}

fn contests(tables: &Tables) -> Vec<Contest<'_>> {
    if tables.table(methods::TABLE).is_none() {
        return vec![];
    }
    let contest = |(data, runs): (String, Vec<usize>)| {
        let mut detectors = networks(tables, &runs);
        detectors.extend(baselines(tables, &runs));
        count_wins(&mut detectors);
        // A detector whose runs all failed has no area, and goes last.
        let area = |detector: &Detector| detector.overall(ROC_AUC).max(0.0);
        detectors.sort_by(|first, second| area(second).total_cmp(&area(first)));
        Contest { data, runs, detectors }
    };
    let judged = names::datasets(tables).into_iter().filter(|(_, runs)| !tables.runs.numbers(ROC_AUC, runs).is_empty());
    judged.map(contest).collect()
}

fn networks<'a>(tables: &'a Tables, runs: &[usize]) -> Vec<Detector<'a>> {
    let (networks, keys) = (Networks::answering(tables), tables.answering_keys());
    let configurations = tables.grouped(&keys, runs);
    let namer = Namer::new(networks, &keys, &names::firsts(&configurations));
    let detector = |runs: &Vec<usize>| {
        let name = names::joined(&[networks.name(runs[0]), &namer.settings(runs[0])]);
        let kind = if networks.is_linear(runs[0]) { Kind::Linear } else { Kind::Nonlinear };
        Detector::new(tables, name, kind, Method::Model, runs)
    };
    configurations.iter().filter_map(detector).collect()
}

/// Baselines depend on the data alone, so any one run on each split has them, selected or not.
fn baselines<'a>(tables: &'a Tables, runs: &[usize]) -> Vec<Detector<'a>> {
    let split_of = |run: usize| tables.runs.get(runs::DATA_ID, run);
    let splits: BTreeSet<&Cell> = runs.iter().map(|&run| split_of(run)).collect();
    let mut on_data = tables.runs.rows();
    on_data.retain(|&run| splits.contains(split_of(run)) && tables.rows_of(methods::TABLE, run).is_some());
    let baseline = |name: String, method: Method, runs: &[usize]| {
        let once = names::firsts(&tables.grouped(&[runs::SEED.name(), runs::DATA_ID.name()], runs));
        Detector::new(tables, name, Kind::Baseline, method, &once)
    };
    let pca = |runs: Vec<usize>| {
        baseline(format!("PCA, bottleneck {}", tables.runs.get(runs::MODEL_BOTTLENECK, runs[0])), Method::Pca, &runs)
    };
    let others = [Method::Mahalanobis, Method::Norm].map(|method| baseline(method.words().into(), method, &on_data));
    tables.grouped(&[runs::MODEL_BOTTLENECK], &on_data).into_iter().map(pca).chain(others).flatten().collect()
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

impl Contest<'_> {
    fn conclusion(&self, runs: &Table) -> String {
        let splits: usize = self.detectors.iter().map(|detector| detector.wins).sum();
        // Of equals, the best on test rows.
        let leader = self.detectors.iter().rev().max_by_key(|detector| detector.wins).expect("it has a network");
        let lead = match leader.wins {
            0 => "has the highest ROC-AUC".to_owned(),
            wins => format!("wins on the validation rows of {wins} of {splits} splits"),
        };
        format!(
            "On {}, the {} {} {lead}, with ROC-AUC {:.3} and equal error rate {:.1}% on the test rows.{}",
            self.data,
            leader.name,
            if leader.kind == Kind::Baseline { "baseline" } else { "network" },
            leader.overall(ROC_AUC),
            100.0 * leader.overall(methods::EER),
            self.contrast(runs).unwrap_or_default(),
        )
    }

    /// Nonlinear against linear, where there is one of each.
    fn contrast(&self, runs: &Table) -> Option<String> {
        let areas = |kind: Kind| match self.detectors.iter().filter(|other| other.kind == kind).collect::<Vec<_>>()[..]
        {
            [only] => Some(only.measure(ROC_AUC)),
            _ => None,
        };
        let linear = areas(Kind::Linear)?;
        let pair = |(seed, area): (_, f64)| Some(Pair { held_out: seed, blocks: vec![area - linear.get(seed)?] });
        let pairs: Vec<_> = areas(Kind::Nonlinear)?.into_iter().filter_map(pair).collect();
        let overlap = mean(&runs.numbers(runs::TEST_ROWS, &self.runs)) / mean(&runs.numbers(runs::ROWS, &self.runs));
        let half_width = paired_half_width(&pairs, overlap, 1)?;
        let gain = mean(&pairs.iter().map(|pair| pair.blocks[0]).collect::<Vec<_>>());
        let finding = if gain > half_width {
            "Nonlinearity helps"
        } else if gain < -half_width {
            "The linear network beats the nonlinear one"
        } else {
            "No difference between linear and nonlinear networks can be shown"
        };
        let scope = if runs.is(runs::FIXED_TEST, self.runs[0]) { ", for these test rows alone" } else { "" };
        let (low, high) = (gain - half_width, gain + half_width);
        let figures = format!("{gain:+.3} (95% interval {low:+.3} to {high:+.3}{scope})");
        Some(format!(" {finding}: the nonlinear network's ROC-AUC differs by {figures}."))
    }
}
