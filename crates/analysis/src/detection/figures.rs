use autoassoc_api::RunRows;
use autoassoc_figure::{Axis, BLACK, Chart, Configuration, Drawing, Figure, MOST_PANELS, Scale, Series, Style, View};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::{Method, curve};

const BASELINES: [(Method, &str); 3] =
    [(Method::Pca, BLACK), (Method::Mahalanobis, "#888888"), (Method::Norm, "#bbaa88")];

/// The ROC curves of the networks and the baselines.
#[derive(Deserialize, JsonSchema)]
pub struct RocFigure {}

impl Figure for RocFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "ROC curves of the first split and member. Nearer the upper left is better.";
        curves(view, caption, &Axis::linear("anomalies detected"), |detected| detected)
    }
}

/// The same as detection error trade-offs, which spread out the low rates.
#[derive(Deserialize, JsonSchema)]
pub struct DetFigure {}

impl Figure for DetFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "DET curves of the first split and member, on normal scales. Nearer the lower left is better.";
        curves(view, caption, &Axis::new("anomalies missed", Scale::Probit), |detected| 1.0 - detected)
    }
}

fn curves(view: &View, caption: &str, y: &Axis, height: fn(f64) -> f64) -> Drawing {
    let points = |run: usize, method: Method| -> Option<Vec<(f64, f64)>> {
        let all = view.tables.rows_of(curve::TABLE, run)?;
        let points = RunRows { rows: &method.rows(all), ..all }.points(curve::FALSE_ALARMS, curve::DETECTED);
        Some(points.into_iter().map(|(alarms, detected)| (alarms, height(detected))).collect())
    };
    let panels = view.panels::<&str>(&[], |run| view.tables.rows_of(curve::TABLE, run).is_some());
    Drawing::of(panels, MOST_PANELS / 2, |panel| {
        let mut series = vec![];
        for Configuration { name, colour, runs } in &panel.configurations {
            series.push(Series::new(name, colour, Style::Line, points(runs[0], Method::Model)?));
        }
        for (method, colour) in BASELINES {
            let points = points(panel.configurations[0].runs[0], method)?;
            series.push(Series::new(method.words(), colour, Style::Dashed, points));
        }
        Some(Chart::new(panel.title, caption, Axis::new("false alarms", y.scale.clone()), y.clone(), series))
    })
}
