use autoassoc_api::{Analysis, Findings, Matrix, Output, Result, Table, TableSpec, Trained, columns, row, table};
use autoassoc_figure::{Axis, BLACK, Chart, Configuration, Drawing, Figure, MOST_PANELS, Series, Style, View};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::subspace::line_angle;

/// A unit whose column is shorter than this share of the data's RMS has collapsed.
const COLLAPSED: f64 = 1e-2;

columns! {
    OUTPUTS {
        /// How many codes move the output.
        ACTIVE_UNITS: i64 = metric("active_units");
        /// The largest angle between such a code's column and the principal axis of its rank.
        DECODER_AXIS_ANGLE: f64 = metric("decoder_axis_angle").called("angle of the columns to the axes \
         (rad)").lower_is_better();
    }
}

table! {
    /// A row for each code, the one with the longest column first.
    mod units = "decoder_axes" {
        /// Its rank, from 1, and the principal component that it is compared with.
        COMPONENT: i64 = identity("component");
        /// The data's variance along that component, λ/T.
        VARIANCE: f64 = data("variance");
        /// ‖b‖², for the column b by which one unit of the code moves the output.
        SQUARED_LENGTH: f64 = metric("squared_length");
        /// Whether ‖b‖² is larger than rounding error.
        ACTIVE: bool = metric("active");
        /// The angle between the column and the component, if it is active.
        ANGLE: f64 = metric("angle").lower_is_better();
        /// λ/T − ‖b‖², which in probabilistic PCA is the noise's variance for every active code.
        UNEXPLAINED: f64 = metric("unexplained");
    }
}

/// What one unit of each code adds to the output from the code 0, beside the principal axes. For a linear variational
/// network these are the columns of probabilistic PCA (Lucas et al., 2019).
#[derive(Deserialize, JsonSchema)]
pub struct DecoderAxes {}

impl Analysis for DecoderAxes {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[units::TABLE]
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (model, data) = (run.description(), run.data());
        // The origin, and then one unit along each code.
        let codes = Matrix::from_fn(model.bottleneck + 1, model.bottleneck, |row, unit| f64::from(row == unit + 1));
        let Some(outputs) = run.model.decode(&run.params, codes.as_ref()).filter(|_| model.autoassociative) else {
            return Ok(Findings::not_applicable("it needs a model that decodes, and the inputs as targets"));
        };
        let mut columns: Vec<_> =
            outputs.row_iter().skip(1).map(|row| (row - outputs.row(0)).transpose().to_owned()).collect();
        columns.sort_by(|first, second| second.norm_l2().total_cmp(&first.norm_l2()));

        let (spectrum, mut table) = (run.spectrum()?, Table::default());
        for (rank, column) in columns.iter().enumerate() {
            let variance = spectrum.eigenvalue(rank) / data.rows() as f64;
            let is_active = column.norm_l2() > COLLAPSED * data.target_rms();
            let axis = (is_active && rank < spectrum.rank()).then(|| spectrum.vectors.col(rank));
            table.push(row![
                units::COMPONENT => rank + 1,
                units::VARIANCE => variance,
                units::SQUARED_LENGTH => column.squared_norm_l2(),
                units::ACTIVE => is_active,
                units::ANGLE => axis.and_then(|axis| line_angle(column.as_ref(), axis)),
                units::UNEXPLAINED => variance - column.squared_norm_l2(),
            ]);
        }
        let mut findings = Findings::default();
        findings.set(ACTIVE_UNITS, table.rows().into_iter().filter(|&row| table.is(units::ACTIVE, row)).count());
        findings.set(DECODER_AXIS_ANGLE, table.numbers(units::ANGLE, &table.rows()).into_iter().reduce(f64::max));
        findings.add_table(units::TABLE, table);
        Ok(findings)
    }
}

/// The length of each code's column, against the variance along its principal axis.
#[derive(Deserialize, JsonSchema)]
pub struct DecoderAxesFigure {}

impl Figure for DecoderAxesFigure {
    fn draw(&self, view: &View) -> Drawing {
        let caption = "In probabilistic PCA each column's squared length is the variance along its axis minus the \
            noise variance, so the dots lie that far below the dashed line, or at 0 where a code has collapsed.";
        view.draw(view.panels_with(units::TABLE), MOST_PANELS, |panel| {
            let lengths = |Configuration { name, colour, runs }: &Configuration| {
                let points = view.tables.rows_of(units::TABLE, runs[0])?.points(units::VARIANCE, units::SQUARED_LENGTH);
                Some(Series::new(name, colour, Style::Dots, points))
            };
            let mut series: Vec<Series> = panel.configurations.iter().filter_map(lengths).collect();
            let greatest = series.first()?.points.first()?.0;
            series.push(Series::new("no noise", BLACK, Style::Dashed, [(0.0, 0.0), (greatest, greatest)]));
            let (x, y) = (Axis::linear("variance along the axis"), Axis::linear("squared length of the column"));
            Some(Chart::new(panel.title, caption, x, y, series))
        })
    }
}
