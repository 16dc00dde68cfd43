//! All of a sweep's optimizers on one problem.

use autoassoc_api::runs::curves;
use autoassoc_api::{Role, RunRows, runs};
use autoassoc_figure::{Axis, Chart, Drawing, Figure, MOST_PANELS, PALETTE, Series, Style, View, names, spaced};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::learning::MOST_POINTS;
use crate::pca;

/// A gap below this is rounding.
const LEAST_GAP: f64 = 1e-15;

/// For a sweep over optimizers, the gap that each leaves, against its evaluations and against its time.
#[derive(Deserialize, JsonSchema)]
pub struct OptimizersFigure {}

impl Figure for OptimizersFigure {
    fn draw(&self, view: &View) -> Drawing {
        let tables = view.tables;
        // Candidates of a selection are no contest of optimizers.
        if tables.select_by.is_some() {
            return Drawing::default();
        }
        let problem = [tables.settings_of(Role::Data), tables.settings_of(Role::Architecture)].concat();
        let keys: Vec<String> = view.keys.iter().filter(|key| problem.contains(key)).cloned().collect();
        let leading = names::firsts(&view.configurations(|run| tables.rows_of(curves::TABLE, run).is_some()));
        let mut problems = tables.grouped(&keys, &leading);
        problems.retain(|own| tables.runs.differs(runs::OPTIMIZER, own));
        let titles = names::titles(tables, &keys, &names::firsts(&problems));
        view.draw(problems, MOST_PANELS, |own| race(view, names::describe(tables, &titles, own[0]), &own))
    }
}

fn race(view: &View, title: String, own: &[usize]) -> Option<Chart> {
    let (tables, table) = (view.tables, &view.tables.runs);
    let recorded: Vec<RunRows> = own.iter().map(|&run| tables.rows_of(curves::TABLE, run)).collect::<Option<_>>()?;
    let is_cost = |&run: &usize| table.number(runs::COST, run) == table.number(runs::OBJECTIVE, run);
    let floor = table
        .number(pca::FLOOR, own[0])
        .filter(|&floor| floor > 0.0 && table.is(pca::IS_BOUND, own[0]) && own.iter().all(is_cost));
    let objectives = recorded.iter().flat_map(|curve| curve.table.numbers(curves::OBJECTIVE, curve.rows));
    let least = floor.or(objectives.reduce(f64::min))?;
    let (axis, meaning) = match floor {
        Some(_) => ("gap to the PCA floor", "PCA's cost, which none can beat"),
        None => ("gap to the best objective", "the lowest that any of them reached"),
    };

    let names = view.names(own);
    let panel = |label: &str, effort: &dyn Fn(RunRows) -> Vec<(f64, f64)>| {
        let styles =
            [Style::Line, Style::Dashed].into_iter().flat_map(|style| PALETTE.map(|colour| (colour, style))).cycle();
        let line = |((name, curve), (colour, style)): ((&String, &RunRows), _)| {
            let points = spaced(effort(*curve), MOST_POINTS).into_iter().skip(1);
            let gaps = points.map(|(spent, objective)| (spent, (objective / least - 1.0).max(LEAST_GAP)));
            Series::new(name, colour, style, gaps)
        };
        Chart::new(
            "",
            "",
            Axis::log(label),
            Axis::log(axis),
            names.iter().zip(&recorded).zip(styles).map(line).collect(),
        )
    };
    let panels = vec![
        panel("evaluations", &|curve| curve.points(curves::EVALUATIONS, curves::OBJECTIVE)),
        panel("seconds", &|curve| curve.points(curves::SECONDS, curves::OBJECTIVE)),
    ];
    let caption = format!(
        "How far each optimizer's objective is above {meaning}, as a share of that value, for the first seed. An \
         evaluation is one gradient or Hessian product, on a mini-batch or on all rows."
    );
    Some(Chart::of_panels(title, caption, panels, 1))
}
