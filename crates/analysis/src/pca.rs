//! A run beside principal component analysis.

use std::sync::Arc;

use autoassoc_api::{Analysis, Errors, Findings, HeldOutPart, Matrix, MatrixRef, Output, Result, Trained, columns};
use autoassoc_core::{Plane, project};
use autoassoc_figure::{Drawing, Figure, View};
use autoassoc_numerics::ReducedRank;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::learning::by_step;
use crate::subspace::largest_angle;

/// A gap is given while rounding is below this share of the floor.
const MOST_ROUNDING: f64 = 1e-2;

columns! {
    OUTPUTS {
        /// PCA's cost on the training rows.
        FLOOR: f64 = metric("pca_floor").in_brief();
        /// (cost − floor) / floor.
        GAP: f64 = metric("pca_gap").called("relative gap to the PCA floor").lower_is_better().in_brief();
        /// The largest principal angle, in radians, between the decoder's span and PCA's.
        ANGLE: f64 = metric("pca_angle").called("angle to the principal subspace (rad)").lower_is_better().in_detail();
        /// Whether no weights of this model can beat the floor.
        IS_BOUND: bool = metric("pca_is_bound");
        /// PCA's cost on the test rows.
        TEST_COST: f64 = metric("pca_test_cost").in_brief();
    }
}

/// Holds a run against principal component analysis at the same bottleneck.
#[derive(Deserialize, JsonSchema)]
pub struct Pca {}

impl Analysis for Pca {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (model, data) = (run.description(), run.data());
        if !model.autoassociative {
            return Ok(Findings::not_applicable("the targets are not the inputs"));
        }
        let (spectrum, units) = (run.spectrum()?, model.bottleneck);
        let floor = spectrum.floor(units);
        let mut findings = Findings::default();
        findings.set(FLOOR, floor);
        findings.set(IS_BOUND, model.floor_is_bound());
        // With nothing above rounding the floor is 0, and that is so unless a whole column is below rounding.
        let rounding = data.cost_rounding(floor);
        if rounding > MOST_ROUNDING * if floor > 0.0 { floor } else { data.fine_energy() } {
            findings.note(format!("no gap: on data of this range, f64 gives the floor only to within {rounding:.1e}"));
        } else if floor > 0.0 {
            findings.set(GAP, (run.cost() - floor) / floor);
        } else {
            findings.note("no gap: the floor is 0");
        }
        if run.split.test.normal_rows > 0 {
            findings.set(TEST_COST, errors(run, HeldOutPart::Test)?.total());
        }
        let network = run.network.as_deref().unwrap_or(run);
        match network.description().dense.as_ref().filter(|dense| dense.is_shallow() && dense.has_linear_output()) {
            None => findings.note("no angle: it needs one hidden layer, no bypass and a linear output"),
            Some(_) if !spectrum.separates(units) => {
                findings.note(format!(
                    "no angle: eigenvalues {units} and {} are equal, so the subspace is undefined",
                    units + 1
                ));
            }
            Some(dense) => {
                match largest_angle(dense.last().weights(&network.params), network.spectrum()?.leading(units))? {
                    Some(angle) => findings.set(ANGLE, angle),
                    None => findings.note("no angle: the decoder has lost rank"),
                }
            }
        }
        Ok(findings)
    }
}

/// PCA's errors on that part of a run's rows, with as many codes. Rows with gaps are projected as the run's are.
pub(crate) fn errors(run: &Trained, part: HeldOutPart) -> Result<Arc<Errors>> {
    let (rows, model) = (run.split.held_out(part), run.description());
    let steps = if rows.observed.is_some() { run.model.projection_steps() } else { 0 };
    let fit = ReducedRank::principal(run.data(), model.has_bias())?;
    let errors = || Errors::of(rows, |inputs, _, observed| residuals(run, &fit, inputs, observed));
    Ok(run.data().shared_by((part, model.has_bias(), model.bottleneck, steps), || Arc::new(errors())))
}

/// What the principal `fit` leaves of these rows, with as many codes and steps of projection as the run has.
pub(crate) fn residuals(run: &Trained, fit: &ReducedRank, inputs: MatrixRef, observed: Option<MatrixRef>) -> Matrix {
    let steps = if observed.is_some() { run.model.projection_steps() } else { 0 };
    let (codes, (centre, axes)) = (fit.encode(inputs, run.description().bottleneck), fit.decoder());
    let plane = Plane { centre, axes: axes.subcols(0, codes.ncols()) };
    let mut residuals = project(&plane, codes, inputs, observed, steps).outputs;
    residuals -= inputs;
    residuals
}

/// The gap to the floor through training, with `pca` in the curves.
#[derive(Deserialize, JsonSchema)]
pub struct GapFigure {}

impl Figure for GapFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "How far the cost is above PCA's cost (the floor). A straight descent that never levels off \
            means that the network is becoming linear.";
        by_step(view, GAP, "gap to the PCA floor", caption)
    }
}

/// The angle to the principal subspace through training, with `pca` in the curves.
#[derive(Deserialize, JsonSchema)]
pub struct AngleFigure {}

impl Figure for AngleFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "The decoder spans the principal subspace once this angle has fallen to rounding error.";
        by_step(view, ANGLE, "angle to the principal subspace (rad)", caption)
    }
}
