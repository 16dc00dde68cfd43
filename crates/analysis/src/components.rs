use autoassoc_api::linalg::{Svd, centred_if};
use autoassoc_api::linear::mode_strengths;
use autoassoc_api::{Analysis, Dense, Findings, Matrix, Output, Result, Table, Trained, outputs, row};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::subspace::{LOST_RANK, largest_angle, line_angle, principal_angles};

/// How a network with one hidden layer holds the principal components: as a subspace only, or axis by axis.
#[derive(Deserialize, JsonSchema)]
pub struct Components {}

impl Analysis for Components {
    fn tables(&self) -> &'static [&'static str] {
        &["components", "axes"]
    }

    fn outputs(&self) -> &'static [Output] {
        outputs![
            Float "axis_angle": "The largest angle between a left singular vector of B and its eigenvector",
            Float "column_angle": "The largest angle between a column of B and its eigenvector",
            Float "column_overlap": "The largest |cosine| between two columns of B",
            Float "encoder_angle": "The largest principal angle between the encoder's span and PCA's",
            Float "asymmetry": "‖A − B′‖ / ‖B‖",
            Float "inverse_error": "‖AB − I‖, which is 0 if A = TU′ and B = UT⁻¹",
            Float "least_correlation": "The least canonical correlation between the codes and the principal scores",
            Float "code_mean": "The length of the mean code",
        ]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (model, spectrum) = (run.description(), run.spectrum()?);
        let fits = |dense: &&Dense| dense.is_shallow() && dense.has_linear_output() && model.autoassociative;
        let Some(dense) = model.dense.as_ref().filter(fits) else {
            return Ok(Findings::not_applicable(
                "it needs one hidden layer, no bypass, a linear output and the inputs as targets",
            ));
        };
        let units = model.bottleneck;
        if !(1..=units).all(|count| spectrum.separates(count)) {
            return Ok(Findings::not_applicable("two of the leading eigenvalues are equal, so the axes are undefined"));
        }
        let (encoder, decoder, basis) =
            (dense.layers[0].weights(&run.params), dense.last().weights(&run.params), spectrum.leading(units));
        let svd = Svd::of(decoder)?;
        let codes = run.model.layers(&run.params, run.data().inputs()).swap_remove(0).outputs;
        let correlations = canonical_correlations(run, &codes)?;
        let strengths = dense.is_linear().then(|| mode_strengths(dense, &run.params, basis));

        let (mut components, mut axes) = (Table::default(), Table::default());
        for (index, axis) in basis.col_iter().enumerate() {
            let (eigenvalue, column, singular) = (spectrum.eigenvalues[index], decoder.col(index), svd.values[index]);
            components.push(row![
                "component" => index + 1,
                "eigenvalue" => eigenvalue,
                "singular_value" => singular,
                "axis_angle" => line_angle(svd.left.col(index), axis).filter(|_| index < svd.rank(LOST_RANK)),
                "column_norm" => column.norm_l2(),
                "column_angle" => line_angle(column, axis),
                "canonical_correlation" => correlations.get(index).copied(),
                "strength" => strengths.as_ref().map(|strengths| strengths[index]),
                "decay_by_singular_value" => eigenvalue * (1.0 - singular * singular),
                "decay_by_column" => eigenvalue * (1.0 - column.squared_norm_l2()),
            ]);
            let sign = f64::signum(svd.left.col(index).transpose() * axis);
            for (feature, name) in run.split.feature_names.iter().enumerate() {
                let recovered = sign * svd.left[(feature, index)];
                axes.push(row!["component" => index + 1, "feature" => name.as_str(), "principal" => axis[feature], "recovered" => recovered]);
            }
        }

        let largest = |name: &str| {
            let angles = components.numbers(name, &components.rows());
            (angles.len() == units).then(|| angles.into_iter().fold(0.0, f64::max))
        };
        let products = decoder.transpose() * decoder;
        let overlaps = (0..units).flat_map(|i| (0..i).map(move |j| (i, j)));
        let overlaps = overlaps.map(|(i, j)| products[(i, j)].abs() / (products[(i, i)] * products[(j, j)]).sqrt());
        let mut findings = Findings::default();
        findings.set("axis_angle", largest("axis_angle"));
        findings.set("column_angle", largest("column_angle"));
        findings.set("column_overlap", overlaps.reduce(f64::max));
        findings.set("encoder_angle", largest_angle(encoder.transpose(), basis)?);
        findings.set("asymmetry", (encoder - decoder.transpose()).norm_l2() / decoder.norm_l2());
        findings.set(
            "inverse_error",
            dense.is_linear().then(|| (encoder * decoder - Matrix::identity(units, units)).norm_l2()),
        );
        findings.set("least_correlation", correlations.last().copied());
        findings.set("code_mean", autoassoc_api::linalg::norm(&autoassoc_api::linalg::column_means(codes.as_ref())));
        findings.tables = vec![("components", components), ("axes", axes)];
        Ok(findings)
    }

    fn sample(&self, run: &Trained) -> Result<Findings> {
        let mut findings = self.analyse(run)?;
        findings.tables.truncate(1);
        Ok(findings)
    }
}

/// Descending; none if the codes have lost rank.
fn canonical_correlations(run: &Trained, codes: &Matrix) -> Result<Vec<f64>> {
    let scores = run.data().inputs() * run.spectrum()?.leading(codes.ncols());
    let (codes_span, scores_span) =
        (Svd::of(centred_if(true, codes.as_ref()).as_ref())?, Svd::of(centred_if(true, scores.as_ref()).as_ref())?);
    if codes_span.rank(LOST_RANK).min(scores_span.rank(LOST_RANK)) < codes.ncols() {
        return Ok(vec![]);
    }
    Ok(principal_angles(scores_span.left.as_ref(), codes_span.left.as_ref())?.into_iter().map(f64::cos).collect())
}
