//! Figures of what the runs converged to.

use std::collections::BTreeMap;

use super::{BLACK, MOST_PANELS, MOST_ROWS, Panel, Studio, counted, points, spaced};
use crate::chart::{Axis, Chart, Scale, Series, Style};
use crate::labels::PALETTE;
use crate::summary::outcome_of;

/// Outcomes in the order in which they are stacked, with their colours. Any other is grey.
const OUTCOMES: [(&str, &str); 9] = [
    ("global_minimum", "#117733"),
    ("minimum", "#44aa99"),
    ("linearising", "#88ccee"),
    ("saddle", "#cc6677"),
    ("plateau", "#aa4499"),
    ("undetermined", "#ddcc77"),
    ("not_stationary", "#bbbbbb"),
    ("diverged", "#882255"),
    ("failed", BLACK),
];

impl Studio<'_> {
    /// Each column that the experiment asks to `show`, run by run.
    pub fn shown_columns(&mut self) {
        let results = self.results;
        for column in &results.manifest.show {
            let all = self.configurations(|run| results.runs.number(column, run).is_some());
            self.add(column, vec![all], 1, |studio, all| {
                let (total, configurations) = (all.len(), spaced(all, MOST_ROWS));
                let names = studio.named(&configurations.iter().rev().map(|runs| runs[0]).collect::<Vec<_>>());
                let row = |(place, runs): (usize, &Vec<usize>)| {
                    let values =
                        spaced(results.runs.numbers(column, runs), 100).into_iter().map(|value| (value, place as f64));
                    Series::new("", studio.colours.of_run(results, runs[0]), Style::Dots, values)
                };
                let series: Vec<Series> = configurations.iter().rev().enumerate().map(row).collect();
                let is_signed = series.iter().flat_map(|series| &series.points).any(|point| point.0 < -1e-9);
                let enforced = if column.starts_with("eol_") {
                    " varpro, als and svd meet the end-of-learning condition by construction."
                } else {
                    ""
                };
                let x = Axis::new(column, if is_signed { Scale::Linear } else { Scale::Log });
                Some(Chart::new(
                    counted(column.clone(), configurations.len(), total),
                    format!("A dot for each run's {column}.{enforced}"),
                    x,
                    Axis::new("configuration", Scale::Names(names)),
                    series,
                ))
            });
        }
    }

    pub fn verdicts(&mut self) {
        let results = self.results;
        let all = results.runs.rows();
        let by_model =
            results.grouped(&["linear", "model_name", "model_activation", "model_hidden", "model_kind"], &all);
        let few_optimizers = results.grouped(&["optimizer"], &all).len() * by_model.len() <= MOST_ROWS;
        let subjects = if few_optimizers {
            vec![("Verdicts".to_owned(), by_model)]
        } else {
            by_model.into_iter().map(|rows| (crate::labels::model(results, rows[0]), vec![rows])).collect()
        };
        self.add(
            "verdicts",
            subjects.into_iter().filter(|_| results.runs.column("verdict").is_some()).collect(),
            MOST_PANELS,
            |_, (title, models)| {
                let (mut names, mut series) = (vec![], vec![]);
                for rows in
                    spaced(models.iter().flat_map(|rows| results.grouped(&["optimizer"], rows)).collect(), MOST_ROWS)
                        .into_iter()
                        .rev()
                {
                    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
                    for outcome in rows.iter().map(|&row| outcome_of(&results.runs, row).text()) {
                        *counts
                            .entry(
                                OUTCOMES.iter().position(|(name, _)| Some(*name) == outcome).unwrap_or(OUTCOMES.len()),
                            )
                            .or_default() += 1;
                    }
                    let (place, mut start) = (names.len() as f64, 0.0);
                    for (outcome, count) in counts {
                        let ((name, colour), end) = (
                            *OUTCOMES.get(outcome).unwrap_or(&("other", "#777777")),
                            start + 100.0 * count as f64 / rows.len() as f64,
                        );
                        series.push(Series::new(name, colour, Style::Bar, [(start, place), (end, place)]));
                        start = end;
                    }
                    let optimizer = results.runs.get("optimizer", rows[0]);
                    names.push(if models.len() > 1 {
                        format!("{}, {optimizer}", crate::labels::model(results, rows[0]))
                    } else {
                        optimizer.to_string()
                    });
                }
                let caption = "The share of each optimizer's runs that ended in each way, over all other settings.";
                Some(Chart::new(
                    title,
                    caption,
                    Axis::new("runs (%)", Scale::Linear),
                    Axis::new("optimizer", Scale::Names(names)),
                    series,
                ))
            },
        );
    }

    pub fn census(&mut self) {
        let results = self.results;
        let Some(census) = results.table("census") else { return };
        let mut by_configuration: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, runs) in results.configurations.iter().enumerate() {
            let rows = runs.iter().filter_map(|&run| results.rows_of("census", run)).flat_map(|(_, rows)| rows);
            by_configuration.entry(index).or_default().extend(rows);
        }
        let firsts: Vec<usize> = results.configurations.iter().map(|runs| runs[0]).collect();
        let subjects: Vec<_> = self.named(&firsts).into_iter().zip(by_configuration.into_values()).collect();
        self.add("census", subjects, MOST_PANELS, |studio, (title, mut rows)| {
            rows.sort_unstable();
            rows.truncate(MOST_ROWS);
            let (mut names, mut series) = (vec![], vec![]);
            for (place, &row) in rows.iter().rev().enumerate() {
                let colour = studio.colours.of_run(results, results.run_of(census.get("run_id", row))?);
                let at = |column| census.number(column, row).map(|share| (100.0 * share, place as f64));
                series.push(Series::new("", colour, Style::Dots, at("share")));
                series.push(Series::new("", colour, Style::Line, at("share_low").into_iter().chain(at("share_high"))));
                let objective = census.number("best_objective", row).filter(|_| !census.get("solution", row).is_null());
                let objective = objective.map_or(String::new(), |objective| {
                    format!(" at {}", format!("{objective:.6e}").parse().unwrap_or(objective))
                });
                names.push(format!("{}{objective}", census.get("outcome", row)));
            }
            let caption =
                "The distinct solutions, best first, with the share of restarts that found each and its 95% interval.";
            Some(Chart::new(
                title,
                caption,
                Axis::new("restarts (%)", Scale::Linear),
                Axis::new("solution", Scale::Names(names)),
                series,
            ))
        });
    }

    pub fn spectra(&mut self) {
        let results = self.results;
        let panels = self.panels(&["model_bottleneck"], |run| results.rows_of("hessian", run).is_some());
        self.add("hessian", panels, MOST_PANELS / 2, |_, Panel { title, members }| {
            let spectrum = |member: &super::Member| {
                let (table, rows) = results.rows_of("hessian", member.runs[0])?;
                Some(Series::new(&member.name, member.colour, Style::Cloud, spaced(points(table, rows, "index", "eigenvalue"), 300)))
            };
            let series: Vec<Series> = members.iter().filter_map(spectrum).collect();
            let largest = series.iter().flat_map(|series| &series.points).map(|point| point.1.abs()).fold(1e-200, f64::max);
            let y = Axis::new("eigenvalue (symmetric log)", Scale::Symmetric(largest.log10() as i32 - 9));
            let caption = "The Hessian's eigenvalues at the first seed's end. One below 0 marks a saddle; those at 0 are symmetries or flat directions.";
            Some(Chart::new(title, caption, Axis::new("index", Scale::Count), y, series))
        });
    }

    pub fn ray_limits(&mut self) {
        let results = self.results;
        let has_bounds = |run| results.runs.number("limit_over_bound", run).is_some();
        self.add("limits", self.panels(&["model_bottleneck"], has_bounds), MOST_PANELS / 2, |_, Panel { title, members }| {
            let cloud = |member: &super::Member| {
                let (table, rows) = results.rows_of("patterns", member.runs[0])?;
                Some(Series::new(&member.name, member.colour, Style::Cloud, points(table, rows, "bound", "limit")))
            };
            let mut series: Vec<Series> = members.iter().filter_map(cloud).collect();
            let highest = series.iter().flat_map(|series| &series.points).map(|point| point.1).fold(1.0, f64::max);
            series.push(Series::new("limit = bound", BLACK, Style::Dashed, [(1.0, 1.0), (1.5 * highest, 1.5 * highest)]));
            let caption = "How many times each pattern can be scaled and stay accepted, against Theorem 1's bound. No dot may lie above the dashed line.";
            Some(Chart::new(title, caption, Axis::new("bound λε", Scale::Log), Axis::new("measured limit", Scale::Linear), series))
        });
        self.add("phi", self.single_runs("phi"), 1, |_, (name, run)| {
            let (table, rows) = results.rows_of("phi", run)?;
            let series = vec![Series::new("", PALETTE[1], Style::LineWithDots, points(table, rows, "output", "mean_phi"))];
            let caption = "The weight that eq. 17 gives to an error, by the output at which it is made. Outputs near 0, ½ and 1 count for nothing.";
            Some(Chart::new(name, caption, Axis::new("output y", Scale::Linear), Axis::new("mean |Φ(y)|", Scale::Linear), series))
        });
    }
}
