//! Detectors beside their baselines.

use std::collections::BTreeMap;

use autoassoc_api::linalg::mean;
use autoassoc_api::{Cell, Table, row};

use crate::comparison::{datasets, keys, percent, side_name};
use crate::labels::{describe, telling};
use crate::results::Results;
use crate::statistics::Uncertainty;

const MEASURES: [&str; 5] = ["roc_auc", "average_precision", "eer", "false_alarms", "detected"];

#[derive(Default)]
pub struct Ranking {
    pub table: Table,
    pub conclusions: Vec<String>,
}

/// A network or a baseline, with its rows in the table `detection` for each seed.
struct Detector<'a> {
    name: String,
    /// Whether it is a linear network; `None` for a baseline.
    is_linear: Option<bool>,
    by_seed: BTreeMap<&'a Cell, Vec<usize>>,
}

impl Detector<'_> {
    /// The mean of a measure over members and folds, for each seed that has it.
    fn measure(&self, detection: &Table, name: &str) -> BTreeMap<&Cell, f64> {
        self.by_seed
            .iter()
            .map(|(seed, rows)| (*seed, mean(&detection.numbers(name, rows))))
            .filter(|(_, value)| value.is_finite())
            .collect()
    }

    fn overall(&self, detection: &Table, name: &str) -> f64 {
        mean(&self.measure(detection, name).into_values().collect::<Vec<_>>())
    }
}

impl Ranking {
    /// Empty unless there are test anomalies.
    pub fn of(results: &Results) -> Self {
        let mut ranking = Self::default();
        let Some(detection) = results.table("detection") else { return ranking };
        for (data, rows) in
            datasets(results).into_iter().filter(|(_, rows)| !results.runs.numbers("roc_auc", rows).is_empty())
        {
            let mut detectors = detectors(results, &rows);
            let wins = wins(detection, &detectors);
            let mut order: Vec<usize> = (0..detectors.len()).collect();
            order.sort_by(|&a, &b| {
                detectors[b].overall(detection, "roc_auc").total_cmp(&detectors[a].overall(detection, "roc_auc"))
            });
            for &index in &order {
                let measures = MEASURES.map(|name| (name, detectors[index].overall(detection, name).into()));
                let chosen = wins.iter().any(|&count| count > 0).then_some(wins[index]);
                let names = row!["dataset" => data.as_str(), "detector" => detectors[index].name.as_str()];
                ranking.table.push(names.into_iter().chain(measures).chain(row!["validation_wins" => chosen]));
            }
            let winner = (0..wins.len()).rev().max_by_key(|&index| wins[index]).filter(|&index| wins[index] > 0);
            let leader = &detectors[winner.unwrap_or(order[0])];
            let lead = match winner {
                Some(index) => {
                    format!("wins on the validation rows of {} of {} splits", wins[index], wins.iter().sum::<usize>())
                }
                None => "has the highest ROC-AUC".to_owned(),
            };
            let (name, kind) = (&leader.name, if leader.is_linear.is_some() { "network" } else { "baseline" });
            let figures = format!(
                "ROC-AUC {:.3} and equal error rate {}",
                leader.overall(detection, "roc_auc"),
                percent(leader.overall(detection, "eer"))
            );
            let sentence = format!("On {data}, the {name} {kind} {lead}, with {figures} on the test rows.");
            detectors.retain(|detector| detector.is_linear.is_some());
            ranking.conclusions.push(sentence + &contrast(results, detection, &detectors, &rows).unwrap_or_default());
        }
        ranking.table = crate::markup::without_empty_columns(&ranking.table);
        ranking
    }
}

fn detectors<'a>(results: &'a Results, rows: &[usize]) -> Vec<Detector<'a>> {
    let runs = &results.runs;
    let detector = |name: String, is_linear, method: &str, rows: &[usize]| {
        let mut by_seed: BTreeMap<&Cell, Vec<usize>> = BTreeMap::new();
        for (run, (table, own)) in rows.iter().filter_map(|&run| Some((run, results.rows_of("detection", run)?))) {
            by_seed
                .entry(runs.get("seed", run))
                .or_default()
                .extend(own.iter().filter(|&&row| table.get("method", row).text() == Some(method)));
        }
        Detector { name, is_linear, by_seed }
    };
    let (shared, sides) = keys(results);
    let networks = results.grouped(&[&shared[..], &sides].concat(), rows);
    let swept = telling(results, &shared, &networks.iter().map(|rows| rows[0]).collect::<Vec<_>>());
    let network = |rows: &Vec<usize>| {
        let name =
            [side_name(results, rows), describe(results, &swept, rows[0])].into_iter().filter(|part| !part.is_empty());
        detector(
            name.collect::<Vec<_>>().join(", "),
            Some(rows.iter().all(|&row| runs.get("linear", row).is_true())),
            "model",
            rows,
        )
    };
    let mut detectors: Vec<Detector> = networks.iter().map(network).collect();

    // Baselines depend on the data alone, so any one run on each split has them, selected or not.
    let ids: std::collections::BTreeSet<_> = rows.iter().map(|&row| runs.get("data_id", row)).collect();
    let on_data: Vec<usize> = runs
        .rows()
        .into_iter()
        .filter(|&row| ids.contains(runs.get("data_id", row)) && results.rows_of("detection", row).is_some())
        .collect();
    let once = |rows: &[usize]| {
        results.grouped(&["seed", "data_id"], rows).into_iter().map(|rows| rows[0]).collect::<Vec<_>>()
    };
    for rows in results.grouped(&["model_bottleneck"], &on_data) {
        detectors.push(detector(
            format!("PCA, bottleneck {}", runs.get("model_bottleneck", rows[0])),
            None,
            "pca",
            &once(&rows),
        ));
    }
    detectors.extend(
        [("Mahalanobis", "mahalanobis"), ("plain norm", "norm")]
            .map(|(name, method)| detector(name.into(), None, method, &once(&on_data))),
    );
    detectors.retain(|detector| detector.is_linear.is_some() || detector.by_seed.values().any(|rows| !rows.is_empty()));
    detectors
}

/// On how many seeds each detector has the best validation ROC-AUC. Of equals the last wins, so a baseline does.
fn wins(detection: &Table, detectors: &[Detector]) -> Vec<usize> {
    let mut best: BTreeMap<&Cell, (f64, usize)> = BTreeMap::new();
    for (index, detector) in detectors.iter().enumerate() {
        for (seed, area) in detector.measure(detection, "validation_roc_auc") {
            best.entry(seed)
                .and_modify(|best| *best = if area >= best.0 { (area, index) } else { *best })
                .or_insert((area, index));
        }
    }
    (0..detectors.len()).map(|index| best.values().filter(|best| best.1 == index).count()).collect()
}

/// Nonlinear against linear, where there is one of each.
fn contrast(results: &Results, detection: &Table, networks: &[Detector], rows: &[usize]) -> Option<String> {
    let [first, second] = networks else { return None };
    let (linear, nonlinear) = match (first.is_linear?, second.is_linear?) {
        (true, false) => (first, second),
        (false, true) => (second, first),
        _ => return None,
    };
    let areas = linear.measure(detection, "roc_auc");
    let differences: Vec<f64> = nonlinear
        .measure(detection, "roc_auc")
        .into_iter()
        .filter_map(|(seed, area)| Some(area - areas.get(seed)?))
        .collect();
    let overlap = mean(&results.runs.numbers("test_rows", rows)) / mean(&results.runs.numbers("rows", rows));
    let (gain, half) = (mean(&differences), Uncertainty::of_mean(&differences, overlap)?.half_width(1));
    let finding = match (gain > half, gain < -half) {
        (true, _) => "Nonlinearity helps",
        (_, true) => "The linear network beats the nonlinear one",
        _ => "No difference between linear and nonlinear networks can be shown",
    };
    let scope = if results.runs.get("fixed_test", rows[0]).is_true() { ", for these test rows alone" } else { "" };
    Some(format!(
        " {finding}: the nonlinear network's ROC-AUC differs by {gain:+.3} (95% interval {:+.3} to {:+.3}{scope}).",
        gain - half,
        gain + half
    ))
}
