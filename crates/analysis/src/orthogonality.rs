//! Whether each residual is orthogonal to the decoder's surface, as PCA's is to its plane.

use autoassoc_api::random::sample_rows;
use autoassoc_api::{Analysis, Findings, Forward, Matrix, Output, Result, Trained, columns};
use autoassoc_numerics::linalg::{Svd, centred_if, median, take_rows};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::subspace::LOST_RANK;

const MOST_ROWS: usize = 200;
/// The tangents are central differences over this share of each code's deviation.
const STEP: f64 = 1e-5;

columns! {
    OUTPUTS {
        /// The median share of a residual's length that lies along the surface: the cosine of its angle to that.
        MEDIAN: f64 = metric("tangent_cosine").called("cosine between residual and surface").lower_is_better();
        /// The greatest of those cosines.
        GREATEST: f64 = metric("tangent_cosine_max").called("greatest cosine between residual and surface").lower_is_better();
    }
}

/// The angle between each residual and the decoder's surface, on up to 200 test rows, or without any on training rows.
#[derive(Deserialize, JsonSchema)]
pub struct Orthogonality {}

impl Analysis for Orthogonality {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        if !run.description().autoassociative {
            return Ok(Findings::not_applicable("the targets are not the inputs"));
        }
        let all = run.split.test.normal().map_or(run.data().inputs(), |(inputs, _)| inputs);
        let rows = take_rows(all, &sample_rows(all.nrows(), MOST_ROWS));
        let Forward { output, codes } = run.model.infer(&run.params, rows.as_ref());
        let Some(codes) = codes.filter(|codes| run.model.decode(&run.params, codes.subrows(0, 1)).is_some()) else {
            return Ok(Findings::not_applicable("it needs a model with `encode` and `decode`"));
        };
        let deviations = centred_if(true, codes.as_ref()) * (codes.nrows() as f64).sqrt().recip();
        let steps: Vec<f64> = deviations.col_iter().map(|code| STEP * code.norm_l2()).collect();

        let mut cosines = vec![];
        for (row, residual) in (rows - output).row_iter().enumerate().filter(|(_, residual)| residual.norm_l2() > 0.0) {
            // From `decode` alone, so that this does not rely on the Jacobians that projection uses.
            let beside = |sign: f64| {
                let moved =
                    |along: usize, code: usize| codes[(row, code)] + f64::from(along == code) * sign * steps[code];
                run.model.decode(&run.params, Matrix::from_fn(steps.len(), steps.len(), moved).as_ref())
            };
            let Some((ahead, behind)) = beside(1.0).zip(beside(-1.0)) else { continue };
            let tangents = Svd::of((ahead - behind).transpose())?;
            cosines.push((residual * tangents.range(LOST_RANK)).norm_l2() / residual.norm_l2());
        }
        let mut findings = Findings::default();
        findings.set(MEDIAN, median(&cosines));
        findings.set(GREATEST, cosines.iter().copied().reduce(f64::max));
        Ok(findings)
    }
}
