//! The conditions at the end of learning, in pictures.

use autoassoc_api::runs;
use autoassoc_figure::{Axis, Chart, Drawing, Figure, PALETTE, Series, Style, View, spaced};
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::{RESIDUAL, phi};
use crate::learning::by_step;

const RESIDUAL_AXIS: &str = "end-of-learning residual";

/// The residual of Y′Y = Y′X through training, with `end_of_learning` in the curves.
#[derive(Deserialize, JsonSchema)]
pub struct ResidualFigure {}

impl Figure for ResidualFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "The size of Y′(Y − X) through training. Where it has fallen to rounding error, the errors are \
            orthogonal to the outputs.";
        by_step(view, RESIDUAL, RESIDUAL_AXIS, caption)
    }
}

/// The residual of Y′Y = Y′X against the gradient at each run's end, where `show` has `eol_residual`.
#[derive(Deserialize, JsonSchema)]
pub struct ConditionFigure {}

impl Figure for ConditionFigure {
    fn draw(&self, view: &View) -> Drawing {
        const MOST_DOTS: usize = 300;
        if !view.tables.show.iter().any(|column| column == RESIDUAL.name()) {
            return Drawing::default();
        }
        let table = &view.tables.runs;
        let point = |run: usize| table.number(runs::GRAD_NORM, run).zip(table.number(RESIDUAL, run));
        let all = view.configurations(|run| point(run).is_some()).concat();
        let dots = |own: &Vec<usize>| {
            let points = spaced(own.clone(), MOST_DOTS).into_iter().filter_map(point);
            Series::new(view.networks.name(own[0]), view.colour(own[0]), Style::Dots, points)
        };
        let caption = "The size of Y′(Y − X) against that of the gradient, at each run's end. A dot at the lower \
                       right meets Y′Y = Y′X without being stationary.";
        view.draw(vec![view.tables.grouped(&[runs::MODEL], &all)], 1, |networks| {
            let series = networks.iter().take(PALETTE.len()).map(dots).collect();
            let (x, y) = (Axis::log("norm of the gradient"), Axis::log(RESIDUAL_AXIS));
            Some(Chart::new("Does the condition mean a stationary point?", caption, x, y, series))
        })
    }
}

/// The weight Φ(y) that the end of learning gives to an error at each output of a sigmoid.
#[derive(Deserialize, JsonSchema)]
pub struct PhiFigure {}

impl Figure for PhiFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "The weight Φ(y) that the end of learning gives to an error, against the output at which the \
            error is made. Outputs near 0, ½ and 1 count for nothing.";
        view.draw(view.single_runs(phi::TABLE), 1, |(name, run)| {
            let points = view.tables.rows_of(phi::TABLE, run)?.points(phi::OUTPUT, phi::MEAN_PHI);
            let series = vec![Series::new("", PALETTE[1], Style::LineWithDots, points)];
            Some(Chart::new(name, caption, Axis::linear("output y"), Axis::linear("mean |Φ(y)|"), series))
        })
    }
}
