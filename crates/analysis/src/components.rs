use autoassoc_api::{
    Analysis, Column, Dense, Findings, Matrix, Output, Result, RunRows, Table, TableSpec, Trained, columns, row, runs,
    table,
};
use autoassoc_figure::{Axis, Chart, Drawing, Figure, MOST_PANELS, PALETTE, Series, Style, View, spaced};
use autoassoc_numerics::linalg::{Svd, centred_if};
use autoassoc_optim::linear_network::mode_strengths;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::learning::MOST_POINTS;
use crate::subspace::{LOST_RANK, largest_angle, line_angle, principal_angles};

columns! {
    OUTPUTS {
        /// The largest angle between a left singular vector of B and its eigenvector.
        AXIS_ANGLE: f64 = metric("axis_angle").called("angle to the principal axes (rad)").lower_is_better();
        /// The largest angle between a column of B and its eigenvector.
        COLUMN_ANGLE: f64 = metric("column_angle").called("angle of the columns to the axes (rad)").lower_is_better();
        /// The largest |cosine| between two columns of B.
        COLUMN_OVERLAP: f64 = metric("column_overlap");
        /// The largest principal angle between the encoder's span and PCA's.
        ENCODER_ANGLE: f64 = metric("encoder_angle").lower_is_better();
        /// ‖A − B′‖ / ‖B‖.
        ASYMMETRY: f64 = metric("asymmetry");
        /// ‖AB − I‖, which is 0 if A = TU′ and B = UT⁻¹.
        INVERSE_ERROR: f64 = metric("inverse_error");
        /// The least canonical correlation between the codes and the principal scores.
        LEAST_CORRELATION: f64 = metric("least_correlation");
        /// The length of the mean code.
        CODE_MEAN: f64 = metric("code_mean").called("mean code");
    }
}

table! {
    /// A row for each principal component that the bottleneck has room for.
    pub mod components = "components" {
        /// The component's number, from 1.
        COMPONENT: i64 = identity("component");
        /// Its eigenvalue λ of X′X.
        EIGENVALUE: f64 = data("eigenvalue");
        /// B's singular value σ of that rank.
        SINGULAR_VALUE: f64 = metric("singular_value");
        /// The angle between B's left singular vector and the eigenvector.
        AXIS_ANGLE: f64 = metric("axis_angle");
        /// The length of B's column b.
        COLUMN_NORM: f64 = metric("column_norm");
        /// The angle between that column and the eigenvector.
        COLUMN_ANGLE: f64 = metric("column_angle");
        /// The canonical correlation of that rank between codes and principal scores.
        CANONICAL_CORRELATION: f64 = metric("canonical_correlation");
        /// u′BAu: how much of the component a linear network passes on.
        STRENGTH: f64 = metric("strength");
        /// λ(1 − σ²), which is the weight decay at a minimum.
        DECAY_BY_SINGULAR_VALUE: f64 = metric("decay_by_singular_value");
        /// λ(1 − ‖b‖²), which is the unit's own decay at a minimum.
        DECAY_BY_COLUMN: f64 = metric("decay_by_column");
    }
}

table! {
    /// A row for each entry of each of those components.
    mod axes = "axes" {
        COMPONENT: i64 = super::components::COMPONENT.output();
        /// Which feature.
        FEATURE: String = identity("feature");
        /// The eigenvector's entry.
        PRINCIPAL: f64 = data("principal");
        /// The entry of B's left singular vector.
        RECOVERED: f64 = metric("recovered");
    }
}

/// How a network with one hidden layer holds the principal components: as a subspace only, or axis by axis.
#[derive(Deserialize, JsonSchema)]
pub struct Components {}

impl Analysis for Components {
    fn tables(&self) -> &'static [TableSpec] {
        &[components::TABLE, axes::TABLE]
    }

    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn is_about_network(&self) -> bool {
        true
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
                components::COMPONENT => index + 1,
                components::EIGENVALUE => eigenvalue,
                components::SINGULAR_VALUE => singular,
                components::AXIS_ANGLE => line_angle(svd.left.col(index), axis).filter(|_| index < svd.rank(LOST_RANK)),
                components::COLUMN_NORM => column.norm_l2(),
                components::COLUMN_ANGLE => line_angle(column, axis),
                components::CANONICAL_CORRELATION => correlations.get(index).copied(),
                components::STRENGTH => strengths.as_ref().map(|strengths| strengths[index]),
                "decay_by_singular_value" => eigenvalue * (1.0 - singular * singular),
                "decay_by_column" => eigenvalue * (1.0 - column.squared_norm_l2()),
            ]);
            let sign = f64::signum(svd.left.col(index).transpose() * axis);
            for (feature, name) in run.split.feature_names.iter().enumerate() {
                let recovered = sign * svd.left[(feature, index)];
                axes.push(row![
                    axes::COMPONENT => index + 1,
                    axes::FEATURE => name.as_str(),
                    axes::PRINCIPAL => axis[feature],
                    axes::RECOVERED => recovered,
                ]);
            }
        }

        let largest = |column: Column<f64>| {
            let angles = components.numbers(column, &components.rows());
            (angles.len() == units).then(|| angles.into_iter().fold(0.0, f64::max))
        };
        let products = decoder.transpose() * decoder;
        let overlaps = (0..units).flat_map(|i| (0..i).map(move |j| (i, j)));
        let overlaps = overlaps.map(|(i, j)| products[(i, j)].abs() / (products[(i, i)] * products[(j, j)]).sqrt());
        let mut findings = Findings::default();
        findings.set(AXIS_ANGLE, largest(components::AXIS_ANGLE));
        findings.set(COLUMN_ANGLE, largest(components::COLUMN_ANGLE));
        findings.set(COLUMN_OVERLAP, overlaps.reduce(f64::max));
        findings.set(ENCODER_ANGLE, largest_angle(encoder.transpose(), basis)?);
        findings.set(ASYMMETRY, (encoder - decoder.transpose()).norm_l2() / decoder.norm_l2());
        findings.set(
            INVERSE_ERROR,
            dense.is_linear().then(|| (encoder * decoder - Matrix::identity(units, units)).norm_l2()),
        );
        findings.set(LEAST_CORRELATION, correlations.last().copied());
        findings.set(
            CODE_MEAN,
            autoassoc_numerics::linalg::norm(&autoassoc_numerics::linalg::column_means(codes.as_ref())),
        );
        findings.add_table(components::TABLE, components);
        findings.add_table(axes::TABLE, axes);
        Ok(findings)
    }

    fn sample(&self, run: &Trained) -> Result<Findings> {
        let mut findings = self.analyse(run)?;
        findings.tables.retain(|(name, _)| *name != axes::TABLE.name);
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

/// The strength of each mode of a linear network through training, with `components` in the curves.
#[derive(Deserialize, JsonSchema)]
pub struct ModesFigure {}

impl Figure for ModesFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "How much of each principal component the network passes on. From small initial weights the \
            components rise in turn, each on a logistic curve.";
        let samples = components::TABLE.samples();
        view.draw(view.single_runs(&samples), MOST_PANELS / 2, |(name, run)| {
            let RunRows { table, rows } = view.tables.rows_of(&samples, run)?;
            let mut series = vec![];
            for ((component, rows), colour) in table.groups(&[components::COMPONENT], rows).into_iter().zip(PALETTE) {
                let points = RunRows { table, rows: &rows }.points(runs::curves::STEP, components::STRENGTH);
                let label = format!("mode {}", component[0]);
                series.push(Series::new(label, colour, Style::Line, spaced(points, MOST_POINTS)));
            }
            Some(Chart::new(name, caption, Axis::linear("step"), Axis::linear("strength u′BAu"), series))
        })
    }
}
