//! Figures of how training went.

use super::{BLACK, MOST_PANELS, Panel, Studio, points, spaced};
use crate::chart::{Axis, Chart, Scale, Series, Style};
use crate::labels::PALETTE;

/// The runs drawn of each configuration, and the points of each curve.
const MOST_RUNS: usize = 3;
const MOST_POINTS: usize = 200;

/// Each kind of curve: its figure, its column, its axis and how to read it.
const CURVES: [(&str, &str, &str, &str); 4] = [
    (
        "learning",
        "cost",
        "training cost",
        "The cost through training, for a few seeds. A flat stretch that ends is a saddle or a plateau.",
    ),
    (
        "gap",
        "pca_gap",
        "gap to the PCA floor",
        "How far above the floor the cost is. A straight descent that never levels off is a network linearising.",
    ),
    (
        "angle",
        "pca_angle",
        "angle to the principal subspace (rad)",
        "The decoder spans the principal subspace once this has fallen to rounding.",
    ),
    (
        "residual",
        "eol_residual",
        "end-of-learning residual",
        "Eq. 9 holds once this has fallen to rounding. varpro, als and svd meet it by construction.",
    ),
];

impl Studio<'_> {
    pub fn curves(&mut self) {
        let results = self.results;
        let points_of = |run| results.rows_of("curves", run).map_or(0, |(_, rows)| rows.len());
        // Runs of a step or two make no curve, and are drawn only if there is nothing else.
        let least = results.answering().into_iter().map(points_of).max().unwrap_or(0).clamp(1, 4);
        let panels = self.panels(&["model_bottleneck"], |run| points_of(run) >= least);
        let is_sampled = |run: usize| !results.runs.get("sample_rows", run).is_null();
        for (family, column, axis, caption) in CURVES {
            self.add(family, panels.iter().collect(), MOST_PANELS, |_, Panel { title, members }| {
                let mut series = vec![];
                for member in members {
                    for (table, rows) in
                        member.runs.iter().take(MOST_RUNS).filter_map(|&run| results.rows_of("curves", run))
                    {
                        let curve = spaced(points(table, rows, "step", column), MOST_POINTS)
                            .into_iter()
                            .map(|(step, value)| (step + 1.0, value));
                        series.push(Series::new(&member.name, member.colour, Style::Line, curve));
                    }
                }
                let is_estimated = column == "cost" && members.iter().any(|member| is_sampled(member.runs[0]));
                let caption =
                    caption.to_owned() + if is_estimated { " It is estimated from a sample of rows." } else { "" };
                Some(Chart::new(title, caption, Axis::new("step + 1", Scale::Log), Axis::new(axis, Scale::Log), series))
            });
        }
    }

    pub fn modes(&mut self) {
        self.add("modes", self.single_runs("components_curves"), MOST_PANELS / 2, |studio, (name, run)| {
            let (table, rows) = studio.results.rows_of("components_curves", run)?;
            let mode = |((component, rows), colour): ((Vec<&autoassoc_api::Cell>, Vec<usize>), _)| {
                Series::new(format!("mode {}", component[0]), colour, Style::Line, spaced(points(table, &rows, "step", "strength"), MOST_POINTS))
            };
            let series = table.groups(&["component"], rows).into_iter().zip(PALETTE).map(mode).collect();
            let caption = "How much of each principal component the network passes on. From small weights they rise in turn, each on a logistic curve.";
            Some(Chart::new(name, caption, Axis::new("step", Scale::Linear), Axis::new("strength u′BAu", Scale::Linear), series))
        });
    }

    pub fn lines(&mut self) {
        let results = self.results;
        self.add("line", self.panels(&["model_bottleneck"], |run| results.rows_of("line", run).is_some()), MOST_PANELS / 2, |_, panel| {
            let mut series = vec![];
            for member in &panel.members {
                for (table, rows) in spaced(member.runs.clone(), 2 * MOST_RUNS).into_iter().filter_map(|run| results.rows_of("line", run)) {
                    series.push(Series::new(&member.name, member.colour, Style::Line, points(table, rows, "position", "objective")));
                }
            }
            let caption = "The objective between a run's weights (0) and the best run's (1). A hump is a barrier, which two copies of one solution have too.";
            Some(Chart::new(panel.title, caption, Axis::new("position along the line", Scale::Linear), Axis::new("objective", Scale::Linear), series))
        });
    }

    pub fn landscapes(&mut self) {
        let results = self.results;
        // Paths share a surface only if their objectives are the same.
        let model = results.settings_of("model");
        let is_start = |key: &&str| key.starts_with("model_init") || *key == "model_perturbation";
        let objective: Vec<&str> = model.iter().map(String::as_str).filter(|key| !is_start(key)).collect();
        let mut panels = self.panels(&objective, |run| results.rows_of("landscape", run).is_some());
        panels.sort_by_key(|panel| results.runs.get("linear", panel.members[0].runs[0]));
        self.add("landscape", panels, MOST_PANELS / 2, |_, panel| {
            let first = panel.members[0].runs[0];
            let (table, rows) = results.rows_of("landscape", first)?;
            let field = super::portraits::grid(table, rows, "objective", "log₁₀ objective", crate::chart::Look::Contours, |value| value.max(1e-300).log10())?;
            let mut series = vec![];

            for member in &panel.members {
                let path = results.rows_of("curves", member.runs[0]).map_or(vec![], |(table, rows)| points(table, rows, "landscape_x", "landscape_y"));
                series.push(Series::new(&member.name, member.colour, Style::Line, spaced(path, MOST_POINTS)));
            }
            series.push(Series::new("final weights", BLACK, Style::Dots, points(&results.runs, &[first], "landscape_x", "landscape_y")));
            let caption = "The objective over a plane through the first run's final weights, with the paths of training projected onto it.";
            let axes = (Axis::new("first coordinate", Scale::Linear), Axis::new("second coordinate", Scale::Linear));
            Some(Chart { field: Some(field), ..Chart::new(panel.title, caption, axes.0, axes.1, series) })
        });
    }
}
