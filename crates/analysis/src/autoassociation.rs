use autoassoc_api::random::sample_rows;
use autoassoc_api::{
    Analysis, Column, Findings, Matrix, Output, Result, Table, TableSpec, Trained, columns, row, runs, table,
};
use autoassoc_figure::{Axis, BLACK, Chart, Configuration, Drawing, Figure, MOST_PANELS, Series, Style, View};
use autoassoc_model::scoring::{Score, output_bound};
use autoassoc_numerics::linalg::{max_abs, mean};
use schemars::JsonSchema;
use serde::Deserialize;

/// A pattern that is still accepted at this multiple is taken to be accepted at all.
const FARTHEST: f64 = 1e9;

columns! {
    OUTPUTS {
        /// The share of the patterns that are ε-autoassociated.
        ACCEPTED_SHARE: f64 = metric("accepted_share");
        /// The share of the accepted patterns that are still accepted at 10⁹ times their size.
        UNBOUNDED_SHARE: f64 = metric("unbounded_share");
        /// Theorem 1: no pattern with ‖x‖∞ above this is accepted.
        BOUND_RADIUS: f64 = metric("bound_radius");
        /// The largest ratio of a measured limit to its bound, at most 1 by Theorem 1.
        LIMIT_OVER_BOUND: f64 = metric("limit_over_bound").called("measured limit over the bound");
    }
}

table! {
    /// A row for each training pattern that was followed along its ray.
    mod patterns = "patterns" {
        /// Which training row, from 0.
        PATTERN: i64 = identity("pattern");
        /// The relative error, ‖y − x‖∞ / ‖y‖∞.
        ERROR: f64 = metric("error");
        /// Whether the relative error is below ε.
        ACCEPTED: bool = metric("accepted");
        /// Whether the pattern is still accepted at 10⁹ times its size.
        UNBOUNDED: bool = metric("unbounded");
        /// The greatest multiple of the pattern that is accepted.
        LIMIT: f64 = metric("limit");
        /// Theorem 1's bound on that multiple.
        BOUND: f64 = metric("bound");
        /// The greatest accepted multiple, divided by its bound.
        LIMIT_OVER_BOUND: f64 = metric("limit_over_bound");
    }
}

/// Which patterns have a relative error below ε, how far along its ray each stays so, and Theorem 1's bound on that
/// multiple.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Autoassociation {
    /// ε: a pattern is accepted if ‖y − x‖∞ < ε‖y‖∞.
    #[schemars(range(min = 0.001))]
    epsilon: f64,
    /// The most training patterns to follow, evenly spaced.
    #[schemars(range(min = 1))]
    patterns: usize,
}

impl Default for Autoassociation {
    fn default() -> Self {
        Self { epsilon: 0.1, patterns: 200 }
    }
}

impl Analysis for Autoassociation {
    fn tables(&self) -> &'static [TableSpec] {
        &[patterns::TABLE]
    }

    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        if run.split.target_columns.is_some() {
            return Ok(Findings::not_applicable("the targets are not the inputs"));
        }
        let (inputs, mut findings) = (run.data().inputs(), Findings::default());
        let radius = output_bound(run.description(), &run.params).map(|bound| (1.0 + self.epsilon) * bound);
        if radius.is_none() {
            findings.note("no bound: Theorem 1 needs bounded units in the last hidden layer, and no bypass");
        }
        let mut table = Table::default();
        for index in sample_rows(inputs.nrows(), self.patterns) {
            let pattern: Vec<f64> = inputs.row(index).iter().copied().collect();
            let (error, bound) =
                (errors_along(run, &pattern, &[1.0])[0], radius.map(|radius| radius / max_abs(&pattern)));
            let limit = (error < self.epsilon).then(|| self.limit(run, &pattern, bound));
            table.push(row![
                patterns::PATTERN => index,
                patterns::ERROR => error,
                patterns::ACCEPTED => limit.is_some(),
                patterns::UNBOUNDED => limit.map(f64::is_infinite),
                patterns::LIMIT => limit,
                patterns::BOUND => bound,
                patterns::LIMIT_OVER_BOUND => limit.zip(bound).map(|(limit, bound)| limit.min(FARTHEST) / bound),
            ]);
        }
        let all = table.rows();
        let share = |column: Column<bool>| mean(&table.numbers(column.name(), &all));
        findings.set(ACCEPTED_SHARE, share(patterns::ACCEPTED));
        findings.set(UNBOUNDED_SHARE, share(patterns::UNBOUNDED));
        findings.set(BOUND_RADIUS, radius);
        findings.set(LIMIT_OVER_BOUND, table.numbers(patterns::LIMIT_OVER_BOUND, &all).into_iter().reduce(f64::max));
        findings.add_table(patterns::TABLE, table);
        Ok(findings)
    }
}

impl Autoassociation {
    /// The greatest multiple of an accepted pattern that is accepted. The search goes on past the bound.
    fn limit(&self, run: &Trained, pattern: &[f64], bound: Option<f64>) -> f64 {
        let fine_until = bound.map_or(100.0, |bound| 4.0 * bound);
        let next = |&multiple: &f64| {
            (multiple < FARTHEST)
                .then_some(multiple * if multiple < fine_until { 1.0 + 0.25 * self.epsilon.min(1.0) } else { 2.0 })
        };
        let mut multiples: Vec<f64> = std::iter::successors(Some(1.0), next).collect();
        for _ in 0..4 {
            let last =
                errors_along(run, pattern, &multiples).iter().rposition(|&error| error < self.epsilon).unwrap_or(0);
            let (inside, Some(&outside)) = (multiples[last], multiples.get(last + 1)) else { return f64::INFINITY };
            multiples =
                (0..32).map(|step| inside + (outside - inside) * f64::from(step) / 32.0).chain([outside]).collect();
        }
        multiples[0]
    }
}

fn errors_along(run: &Trained, pattern: &[f64], multiples: &[f64]) -> Vec<f64> {
    let rows = Matrix::from_fn(multiples.len(), pattern.len(), |i, j| multiples[i] * pattern[j]);
    Score::Relative.of_model(&*run.model, &run.params, rows.as_ref())
}

/// How far along its ray each pattern is accepted, against Theorem 1's bound.
#[derive(Deserialize, JsonSchema)]
pub struct LimitsFigure {}

impl Figure for LimitsFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "The largest factor by which each row can be multiplied and still be accepted, against Theorem \
            1's bound. No dot may lie above the dashed line.";
        let has_bounds = |run| view.tables.runs.number(LIMIT_OVER_BOUND, run).is_some();
        view.draw(view.panels(&[runs::MODEL_BOTTLENECK], has_bounds), MOST_PANELS / 2, |panel| {
            let cloud = |Configuration { name, colour, runs }: &Configuration| {
                let points = view.tables.rows_of(patterns::TABLE, runs[0])?.points(patterns::BOUND, patterns::LIMIT);
                Some(Series::new(name, colour, Style::Cloud, points))
            };
            let mut series: Vec<Series> = panel.configurations.iter().filter_map(cloud).collect();
            let limits = series.iter().flat_map(|series| &series.points).map(|point| point.1);
            let end = 1.5 * limits.fold(1.0, f64::max);
            series.push(Series::new("limit = bound", BLACK, Style::Dashed, [(1.0, 1.0), (end, end)]));
            Some(Chart::new(panel.title, caption, Axis::log("bound λε"), Axis::linear("measured limit"), series))
        })
    }
}
