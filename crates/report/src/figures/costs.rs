//! Figures of what the networks achieve.

use autoassoc_api::linalg::median;

use super::{BLACK, MOST_PANELS, MOST_SERIES, Panel, Studio, points, spaced};
use crate::chart::{Axis, Chart, Scale, Series, Style};
use crate::comparison::{Comparison, Metric};
use crate::labels::{self, PALETTE};

impl Studio<'_> {
    pub fn gains(&mut self, comparisons: &[Comparison]) {
        let mut panels: Vec<Vec<&Comparison>> = vec![];
        for of_data in comparisons.chunk_by(|a, b| a.data == b.data) {
            let mut sorted: Vec<&Comparison> = of_data
                .iter()
                .filter(|comparison| comparison.gain().is_some() && !comparison.bottleneck.is_null())
                .collect();
            sorted.sort_by_key(|comparison| &comparison.shared);
            panels.extend(sorted.chunk_by(|a, b| a.shared == b.shared).map(<[_]>::to_vec));
        }
        self.add("gain", panels, 2 * MOST_PANELS, |studio, panel| {
            let mut widths: Vec<_> = panel.iter().map(|comparison| &comparison.bottleneck).collect();
            let mut models: Vec<_> = panel.iter().map(|comparison| &comparison.model).collect();
            widths.sort();
            widths.dedup();
            models.sort();
            models.dedup();
            let mut series =
                vec![Series::new("linear", PALETTE[0], Style::Dashed, [(-0.5, 0.0), (widths.len() as f64 - 0.5, 0.0)])];
            for comparison in &panel {
                let offset = (models.binary_search(&&comparison.model).ok()? as f64 + 0.5) / models.len() as f64 - 0.5;
                let x = widths.binary_search(&&comparison.bottleneck).ok()? as f64 + 0.5 * offset;
                let colour = if comparison.model == "nonlinear" {
                    PALETTE[1]
                } else {
                    studio.colours.of_run(studio.results, comparison.run)
                };
                // A network that does far worse is drawn at the edge, so that it does not flatten the others.
                let at = |gain: f64| (x, 100.0 * gain.clamp(-1.0, 1.0));
                series.push(Series::new(&comparison.model, colour, Style::Dots, comparison.gain().map(at)));
                series.extend(
                    comparison
                        .interval()
                        .map(|(low, high)| Series::new(&comparison.model, colour, Style::Line, [at(low), at(high)])),
                );
            }
            let title = [&panel[0].data, &panel[0].shared]
                .into_iter()
                .filter(|part| !part.is_empty())
                .cloned()
                .collect::<Vec<_>>()
                .join(", ");
            let x = Axis::new("bottleneck", Scale::Names(widths.iter().map(|width| width.to_string()).collect()));
            let y = Axis::new(format!("{} saved (%)", panel[0].metric.words()), Scale::Linear);
            Some(Chart::new(
                title,
                "Nonlinearity helps where a whole 95% interval lies above the dashed line. The axis stops at ±100%.",
                x,
                y,
                series,
            ))
        });
    }

    pub fn costs(&mut self) {
        let results = self.results;
        let mut subjects = vec![];
        let (shared, _) = crate::comparison::keys(results);
        let others: Vec<String> = shared.into_iter().filter(|key| key != "model_bottleneck").collect();
        let groups = results.grouped(&others, &results.answering());
        let mut titles = labels::telling(results, &others, &groups.iter().map(|rows| rows[0]).collect::<Vec<_>>());
        titles.retain(|title| title != "dataset");
        titles.insert(0, "dataset".into());
        for rows in groups.into_iter().filter(|rows| {
            results.runs.varies("model_bottleneck", rows) && self.keys().contains(&"model_bottleneck".to_owned())
        }) {
            subjects.push((labels::describe(results, &titles, rows[0]), rows));
        }
        for (family, metric, floor) in
            [("cost", Metric::Training, "pca_floor"), ("test_cost", Metric::Test, "pca_test_cost")]
        {
            self.add(family, subjects.iter().collect(), 2 * MOST_PANELS, |studio, (title, rows)| {
                let medians = |rows: &[usize], column: &str| {
                    let by_width = results.runs.groups(&["model_bottleneck"], rows).into_iter();
                    by_width
                        .filter_map(|(width, rows)| width[0].number().zip(median(&results.runs.numbers(column, &rows))))
                        .collect::<Vec<_>>()
                };
                let side = |rows: Vec<usize>| {
                    let name = crate::comparison::side_name(results, &rows);
                    let colour = if name == "nonlinear" { PALETTE[1] } else { studio.colours.of_run(results, rows[0]) };
                    Series::new(name, colour, Style::LineWithDots, medians(&rows, metric.column()))
                };
                let sides = spaced(results.grouped(&crate::comparison::keys(results).1, rows), MOST_SERIES);
                let mut series: Vec<Series> = sides.into_iter().map(side).collect();
                series.push(Series::new("PCA", BLACK, Style::Dashed, medians(rows, floor)));
                let caption = format!(
                    "Median {} at each bottleneck. Lines that reach PCA's hide one another; one below it beats PCA.",
                    metric.words()
                );
                Some(Chart::new(
                    title,
                    caption,
                    Axis::new("bottleneck", Scale::Count),
                    Axis::new(metric.words(), Scale::Log),
                    series,
                ))
            });
        }
    }

    pub fn detection_curves(&mut self) {
        let results = self.results;
        let panels = self.panels(&[], |run| results.rows_of("roc", run).is_some());
        for (family, scale) in [("roc", Scale::Linear), ("det", Scale::Probit)] {
            self.add(family, panels.iter().collect(), MOST_PANELS / 2, |_, Panel { title, members }| {
                let is_det = scale == Scale::Probit;
                let curve = |run: usize, method: &str| {
                    let (table, rows) = results.rows_of("roc", run).expect("panels have only runs with curves");
                    let rows: Vec<usize> =
                        rows.iter().copied().filter(|&row| table.get("method", row).text() == Some(method)).collect();
                    points(table, &rows, "false_alarms", "detected")
                        .into_iter()
                        .map(|(x, y)| (x, if is_det { 1.0 - y } else { y }))
                        .collect::<Vec<_>>()
                };
                let mut series: Vec<Series> = members
                    .iter()
                    .map(|member| Series::new(&member.name, member.colour, Style::Line, curve(member.runs[0], "model")))
                    .collect();
                let baselines = [
                    ("PCA", "pca", BLACK),
                    ("Mahalanobis", "mahalanobis", "#888888"),
                    ("plain norm", "norm", "#bbaa88"),
                ];
                series.extend(baselines.map(|(name, method, colour)| {
                    Series::new(name, colour, Style::Dashed, curve(members[0].runs[0], method))
                }));
                let (y, caption) = match is_det {
                    true => (
                        "anomalies missed",
                        "DET curves of the first split and member, on normal scales. Nearer the lower left is better.",
                    ),
                    false => (
                        "anomalies detected",
                        "ROC curves of the first split and member. Nearer the upper left is better.",
                    ),
                };
                Some(Chart::new(
                    title,
                    caption,
                    Axis::new("false alarms", scale.clone()),
                    Axis::new(y, scale.clone()),
                    series,
                ))
            });
        }
    }
}
