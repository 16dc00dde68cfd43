use autoassoc_api::{
    Analysis, Findings, Iterate, Output, Result, Role, RunRows, Table, TableSpec, Trained, columns, random, row, runs,
    table,
};
use autoassoc_figure::{
    Axis, BLACK, Chart, Configuration, Drawing, Field, Figure, Look, MOST_PANELS, Series, Style, View, names, spaced,
};
use autoassoc_numerics::linalg::{add_scaled, dot, norm, scale};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::learning::MOST_POINTS;

/// More paths than this cannot be followed.
const MOST_PATHS: usize = 4;

columns! {
    OUTPUTS {
        /// The weights' coordinate along the plane's first axis.
        X: f64 = metric("landscape_x");
        /// The weights' coordinate along the plane's second axis.
        Y: f64 = metric("landscape_y");
    }
}

table! {
    /// A row for each point of a square grid on the plane, along x first.
    mod surface = "landscape" {
        /// The first coordinate.
        X: f64 = identity("x");
        /// The second coordinate.
        Y: f64 = identity("y");
        /// The objective there.
        OBJECTIVE: f64 = metric("objective");
    }
}

/// The objective over a plane through the final weights. With `in_curves`, the path of training is projected onto it.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Landscape {
    /// The two parameters that vary, counted from 1 in the order of `explicit`. By default, two random directions.
    #[schemars(inner(range(min = 1)))]
    weights: Option<[usize; 2]>,
    /// The first coordinate's least and greatest value. By default, `radius` to each side.
    x: Option<[f64; 2]>,
    /// The same for the second coordinate.
    y: Option<[f64; 2]>,
    /// How far the plane reaches from the final weights.
    #[schemars(extend("exclusiveMinimum" = 0))]
    radius: f64,
    /// The number of points along each axis.
    #[schemars(range(min = 2, max = 1000))]
    points: usize,
}

impl Default for Landscape {
    fn default() -> Self {
        Self { weights: None, x: None, y: None, radius: 1.0, points: 41 }
    }
}

impl Landscape {
    /// Two orthonormal directions, the same throughout a run.
    fn directions(&self, run: &Trained) -> Option<[Vec<f64>; 2]> {
        let size = run.params.len();
        if let Some(weights) = self.weights {
            let are_valid = weights[0] != weights[1] && weights.iter().all(|&weight| weight <= size);
            return are_valid
                .then(|| weights.map(|weight| (1..=size).map(|index| f64::from(index == weight)).collect()));
        }
        let mut generator = random::stream(run.seed, "landscape");
        let [mut first, mut second] = [(); 2].map(|()| random::normals(&mut generator, size));
        let overlap = dot(&first, &second) / dot(&first, &first);
        add_scaled(&mut second, -overlap, &first);
        for direction in [&mut first, &mut second] {
            let length = norm(direction);
            scale(direction, 1.0 / length);
        }
        Some([first, second])
    }
}

impl Analysis for Landscape {
    fn tables(&self) -> &'static [TableSpec] {
        &[surface::TABLE]
    }

    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let Some(mut problem) = run.problem() else { return Ok(Findings::without_gradients()) };
        let mut findings = self.sample(run)?;
        let Some([first, second]) = self.directions(run) else { return Ok(findings) };
        let (here_x, here_y) = (dot(&run.params, &first), dot(&run.params, &second));
        let side = |range: Option<[f64; 2]>, here: f64| {
            let [low, high] = range.unwrap_or([here - self.radius, here + self.radius]);
            (0..self.points).map(move |step| low + (high - low) * step as f64 / (self.points - 1) as f64)
        };
        let mut table = Table::default();
        for y in side(self.y, here_y) {
            for x in side(self.x, here_x) {
                let mut params = run.params.clone();
                add_scaled(&mut params, x - here_x, &first);
                add_scaled(&mut params, y - here_y, &second);
                table.push(row![
                    surface::X => x,
                    surface::Y => y,
                    surface::OBJECTIVE => Iterate::new(&mut *problem, params).value.objective,
                ]);
            }
        }
        findings.add_table(surface::TABLE, table);
        Ok(findings)
    }

    fn sample(&self, run: &Trained) -> Result<Findings> {
        let Some([first, second]) = self.directions(run) else {
            return Ok(Findings::not_applicable(format!(
                "`weights` must be two different numbers from 1 to {}",
                run.params.len()
            )));
        };
        let mut findings = Findings::default();
        findings.set(X, dot(&run.params, &first));
        findings.set(Y, dot(&run.params, &second));
        Ok(findings)
    }

    fn is_illustration(&self) -> bool {
        true
    }
}

/// The objective's contours on the plane, with the paths of training.
#[derive(Deserialize, JsonSchema)]
pub struct LandscapeFigure {}

impl Figure for LandscapeFigure {
    fn draw(&self, view: &View) -> Drawing {
        let tables = view.tables;
        // Paths share a surface only if their objectives are the same.
        let objective = tables.settings_of(Role::Architecture);
        let mut panels = view.panels(&objective, |run| tables.rows_of(surface::TABLE, run).is_some());
        panels.sort_by_key(|panel| tables.runs.is(runs::LINEAR, panel.configurations[0].runs[0]));
        view.draw(panels, MOST_PANELS / 2, |panel| {
            let first = panel.configurations[0].runs[0];
            let path = |Configuration { name, runs, .. }: Configuration| {
                let points = spaced(tables.rows_of(runs::curves::TABLE, runs[0])?.points(X, Y), MOST_POINTS);
                points.iter().any(|point| *point != points[0]).then_some(((name, points), runs[0]))
            };
            let paths = autoassoc_figure::choose(
                tables,
                panel.configurations.into_iter().filter_map(path).collect(),
                MOST_PATHS,
                MOST_PATHS,
            );
            let starts: Vec<(f64, f64)> = paths.iter().map(|((_, points), _)| points[0]).collect();
            let line = |(((name, points), _), colour)| Series::new(name, colour, Style::Line, points);
            let mut series: Vec<Series> = paths.into_iter().zip(autoassoc_figure::PALETTE).map(line).collect();
            let is_still = series.is_empty();
            series.push(Series::new("start", BLACK, Style::Dots, starts));
            let end = tables.runs.number(X, first).zip(tables.runs.number(Y, first));
            series.push(Series::new("final weights", BLACK, Style::Dots, end.filter(|_| is_still)));
            let paths = if is_still { "" } else { ", with a few paths of training projected onto it" };
            let caption =
                format!("The objective over a plane through the first run's final weights{paths}. Darker is higher.");
            let field = contours(tables.rows_of(surface::TABLE, first)?)?;
            let (x, y) = (Axis::linear("first coordinate"), Axis::linear("second coordinate"));
            Some(Chart { field: Some(field), ..Chart::new(panel.title, caption, x, y, series) })
        })
    }
}

/// `None` if the plane has no extent, or the objective overflows on it.
fn contours(RunRows { table, rows }: RunRows) -> Option<Field> {
    // A finer grid adds megabytes to the page, and nothing that can be seen.
    const MOST_GRID_LINES: usize = 51;
    let side = rows.len().isqrt();
    let shown = side.min(MOST_GRID_LINES);
    let places = || (0..shown).map(|index| index * (side - 1) / (shown - 1).max(1));
    let lines: Vec<Vec<usize>> = places().map(|y| places().map(|x| rows[y * side + x]).collect()).collect();
    let height = |&row: &usize| table.number(surface::OBJECTIVE, row).map(|value| value.max(1e-300).log10());
    let field = Field {
        label: "log₁₀ objective".into(),
        xs: table.numbers(surface::X, &lines[0]),
        ys: table.numbers(surface::Y, &names::firsts(&lines)),
        values: lines.iter().map(|line| line.iter().map(height).collect()).collect::<Option<_>>()?,
        look: Look::Contours,
    };
    (field.xs.first() != field.xs.last() && field.ys.first() != field.ys.last()).then_some(field)
}
