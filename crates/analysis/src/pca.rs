use autoassoc_api::{Analysis, Findings, Output, Result, Trained, outputs};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::subspace::{largest_angle, projection_residuals};

/// A gap is given while rounding is below this share of the floor.
const MOST_ROUNDING: f64 = 1e-2;

/// Holds a run against principal component analysis at the same bottleneck.
#[derive(Deserialize, JsonSchema)]
pub struct Pca {}

impl Analysis for Pca {
    fn outputs(&self) -> &'static [Output] {
        outputs![
            Float "pca_floor": "PCA's cost on the training rows",
            Float "pca_gap": "(cost − floor) / floor",
            Float "pca_angle": "The largest principal angle, in radians, between the decoder's span and PCA's",
            Bool "pca_is_bound": "Whether no weights of this model can beat the floor",
            Float "pca_test_cost": "PCA's cost on the test rows",
        ]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (model, data) = (run.description(), run.data());
        if !model.autoassociative {
            return Ok(Findings::not_applicable("the targets are not the inputs"));
        }
        let (spectrum, units) = (run.spectrum()?, model.bottleneck);
        let (floor, basis) = (spectrum.floor(units), spectrum.leading(units));
        let mut findings = Findings::default();
        findings.set("pca_floor", floor);
        findings.set("pca_is_bound", model.floor_is_bound());
        // With nothing above rounding the floor is 0, and that is so unless a whole column is below rounding.
        let rounding = data.cost_rounding(floor);
        if rounding > MOST_ROUNDING * if floor > 0.0 { floor } else { data.fine_energy() } {
            findings.note(format!("no gap: on data of this range, f64 gives the floor only to within {rounding:.1e}"));
        } else if floor > 0.0 {
            findings.set("pca_gap", (run.model.cost(&run.params, data.inputs(), data.targets()) - floor) / floor);
        } else {
            findings.note("no gap: the floor is 0");
        }
        if let Some((rows, _)) = run.split.test.normal() {
            findings.set("pca_test_cost", 0.5 * projection_residuals(rows, &spectrum.centre, basis).squared_norm_l2());
        }
        match model.dense.as_ref().filter(|dense| dense.is_shallow() && dense.has_linear_output()) {
            None => findings.note("no angle: it needs one hidden layer, no bypass and a linear output"),
            Some(_) if !spectrum.separates(units) => {
                findings.note(format!(
                    "no angle: eigenvalues {units} and {} are equal, so the subspace is undefined",
                    units + 1
                ));
            }
            Some(dense) => match largest_angle(dense.last().weights(&run.params), basis)? {
                Some(angle) => findings.set("pca_angle", angle),
                None => findings.note("no angle: the decoder has lost rank"),
            },
        }
        Ok(findings)
    }
}
