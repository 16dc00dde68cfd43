use autoassoc_api::linalg::max_abs;
use autoassoc_api::{Analysis, Findings, Matrix, Output, Result, Table, Trained, outputs, row};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::certificate::output_bound;
use crate::detection::Score;

/// A pattern that is still accepted at this multiple is taken to be accepted at all.
const FARTHEST: f64 = 1e9;

/// Which patterns are ε-autoassociated (eq. 5), how far along its ray each stays so, and Theorem 1's bound on that.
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
    fn tables(&self) -> &'static [&'static str] {
        &["patterns"]
    }

    fn outputs(&self) -> &'static [Output] {
        outputs![
            Float "accepted_share": "The share of the patterns that are ε-autoassociated",
            Float "unbounded_share": "The share of those that are still accepted at 10⁹ times their size",
            Float "bound_radius": "Theorem 1: no pattern with ‖x‖∞ above this is accepted",
            Float "limit_over_bound": "The largest ratio of a measured limit to its bound, at most 1 by Theorem 1",
        ]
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
        for index in (0..inputs.nrows()).step_by(inputs.nrows().div_ceil(self.patterns)) {
            let pattern: Vec<f64> = inputs.row(index).iter().copied().collect();
            let (error, bound) =
                (errors_along(run, &pattern, &[1.0])[0], radius.map(|radius| radius / max_abs(&pattern)));
            let limit = (error < self.epsilon).then(|| self.limit(run, &pattern, bound));
            table.push(row![
                "pattern" => index,
                "error" => error,
                "accepted" => limit.is_some(),
                "unbounded" => limit.map(f64::is_infinite),
                "limit" => limit,
                "bound" => bound,
                "limit_over_bound" => limit.zip(bound).map(|(limit, bound)| limit.min(FARTHEST) / bound),
            ]);
        }
        let column = |name| table.numbers(name, &table.rows());
        findings.set("accepted_share", autoassoc_api::linalg::mean(&column("accepted")));
        findings.set("unbounded_share", autoassoc_api::linalg::mean(&column("unbounded")));
        findings.set("bound_radius", radius);
        findings.set("limit_over_bound", column("limit_over_bound").into_iter().reduce(f64::max));
        findings.tables.push(("patterns", table));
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
