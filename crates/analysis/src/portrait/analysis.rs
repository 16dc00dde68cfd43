use autoassoc_api::random::sample_rows;
use autoassoc_api::{Analysis, Findings, Matrix, Output, Result, Table, TableSpec, Trained, row, table};
use autoassoc_model::scoring::Score;
use autoassoc_numerics::linalg::take_rows;
use schemars::JsonSchema;
use serde::Deserialize;

use super::canvas::{Canvas, panes};
use super::course::{course, through_time};
use super::decoded::{by_pca, decoded, decoded_rows};
use super::surface::{lines_on_surface, surface};

const IMAGES: usize = 8;
/// Larger pictures are not set side by side.
const MOST_PIXELS: usize = 4096;
const REGION_POINTS: usize = 81;

table! {
    /// A row for each training row that is shown.
    pub mod codes = "codes" {
        /// Which training row, from 0.
        ROW: i64 = identity("row");
        /// Its class.
        LABEL: String = data("label");
        /// Its value in the column that pictures are coloured by.
        COLOUR: String = data("colour");
        /// That column's name.
        COLOUR_BY: String = data("colour_by");
        /// Its first code.
        CODE_1: f64 = metric("code_1");
        /// Its second code.
        CODE_2: f64 = metric("code_2");
        /// Its score along the first principal axis.
        PC_1: f64 = metric("pc_1");
        /// Its score along the second principal axis.
        PC_2: f64 = metric("pc_2");
        /// Its score along the third principal axis.
        PC_3: f64 = metric("pc_3");
        /// Its first scaled feature, if there are two.
        X: f64 = data("x");
        /// Its second scaled feature, if there are two.
        Y: f64 = data("y");
        /// The network's output for the first feature.
        OUTPUT_X: f64 = metric("output_x");
        /// The network's output for the second feature.
        OUTPUT_Y: f64 = metric("output_y");
    }
}

table! {
    /// The data's centre, the decoder's bias, and each of its columns.
    pub mod decoder = "decoder" {
        /// Whether the row is the centre, the bias or a column of the decoder.
        VECTOR: String = identity("vector");
        PC_1: f64 = super::codes::PC_1.output();
        PC_2: f64 = super::codes::PC_2.output();
        PC_3: f64 = super::codes::PC_3.output();
    }
}

table! {
    /// A row for each pixel of a few images: test ones, or else validation ones, or else training ones.
    pub mod images = "images" {
        /// Which image, from 0.
        IMAGE: i64 = identity("image");
        /// The pixel's column, from 0.
        X: i64 = identity("x");
        /// The pixel's line, from 0 at the top.
        Y: i64 = identity("y");
        /// Its value.
        ORIGINAL: f64 = data("original");
        /// The network's output for it, in the same units.
        RECONSTRUCTION: f64 = metric("reconstruction");
        /// PCA's output for the pixel, with as many codes.
        PCA: f64 = metric("pca_reconstruction");
    }
}

table! {
    /// For two features, a row for each point of a grid around the data.
    pub mod region = "region" {
        /// The first scaled feature.
        X: f64 = identity("x");
        /// The second scaled feature.
        Y: f64 = identity("y");
        /// The relative error, ‖y − x‖∞ / ‖y‖∞.
        ERROR: f64 = metric("error");
        /// Whether the relative error is below ε.
        ACCEPTED: bool = metric("accepted");
    }
}

/// Data for the report's pictures: the codes, what each does, the surface among the rows, reconstructed rows, and in two
/// dimensions the region that the model accepts.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Portrait {
    /// The most training rows to show, evenly spaced.
    #[schemars(range(min = 1))]
    rows: usize,
    /// A point is accepted where its relative error, ‖y − x‖∞ / ‖y‖∞, is below this.
    #[schemars(extend("exclusiveMinimum" = 0))]
    epsilon: f64,
    /// How many times the data's extent the region's picture covers.
    #[schemars(range(min = 1))]
    reach: f64,
}

impl Default for Portrait {
    fn default() -> Self {
        Self { rows: 300, epsilon: 0.1, reach: 3.0 }
    }
}

impl Analysis for Portrait {
    fn tables(&self) -> &'static [TableSpec] {
        &[
            codes::TABLE,
            decoder::TABLE,
            images::TABLE,
            region::TABLE,
            course::TABLE,
            surface::TABLE,
            panes::TABLE,
            decoded::TABLE,
        ]
    }

    fn outputs(&self) -> &'static [Output] {
        &[]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (data, mut findings) = (run.data(), Findings::default());
        let chosen = sample_rows(data.rows(), self.rows);
        // Principal coordinates give the same codes, without a copy of wide rows.
        let shown = run.in_components.as_ref().map(|within| &within.run).filter(|_| data.inputs().ncols() > 2);
        let (shown, is_plane) = (shown.unwrap_or(run), data.inputs().ncols() == 2);
        let inputs = take_rows(shown.data().inputs(), &chosen);
        let forward = shown.model.forward(&shown.params, inputs.as_ref());
        let scores = &inputs * shown.spectrum()?.leading(3);
        let entry =
            |matrix: &Matrix, row: usize, column: usize| (column < matrix.ncols()).then(|| matrix[(row, column)]);
        let (mut codes, colour) = (Table::default(), run.split.tags.colour.as_ref());
        for (row, &index) in chosen.iter().enumerate() {
            let code = |column| forward.codes.as_ref().and_then(|codes| entry(codes, row, column));
            let plane = |column| entry(&inputs, row, column).filter(|_| is_plane);
            let output =
                |column| entry(&forward.output, row, column).filter(|_| is_plane && run.split.target_columns.is_none());
            codes.push(row![
                codes::ROW => index,
                codes::LABEL => run.split.train_labels.get(index).cloned(),
                codes::COLOUR => colour.map(|tag| tag.get(run.split.train_positions[index]).to_string()),
                codes::COLOUR_BY => colour.map(|tag| tag.name.as_str()),
                codes::CODE_1 => code(0),
                codes::CODE_2 => code(1),
                codes::PC_1 => entry(&scores, row, 0),
                codes::PC_2 => entry(&scores, row, 1),
                codes::PC_3 => entry(&scores, row, 2),
                codes::X => plane(0),
                codes::Y => plane(1),
                codes::OUTPUT_X => output(0),
                codes::OUTPUT_Y => output(1),
            ]);
        }
        findings.add_table(codes::TABLE, codes);
        if let Some(table) = through_time(shown) {
            findings.add_table(course::TABLE, table);
        }
        if run.split.target_columns.is_some() {
            return Ok(findings);
        }
        if let Some(codes) = &forward.codes {
            if let Some(table) = lines_on_surface(shown, codes.as_ref())?.filter(|_| !is_plane) {
                findings.add_table(surface::TABLE, table);
            }
            let canvas = Canvas::of(&run.split);
            findings.add_table(panes::TABLE, canvas.table());
            findings.add_table(decoded::TABLE, decoded_rows(run, &canvas, codes.as_ref())?);
        }
        if let Some(table) = decoder(run)? {
            findings.add_table(decoder::TABLE, table);
        }
        if let Some(width) = run.split.image_width.filter(|_| run.data().inputs().ncols() <= MOST_PIXELS) {
            findings.add_table(images::TABLE, images(run, width)?);
        }
        if is_plane {
            findings.add_table(region::TABLE, self.region(run));
        }
        Ok(findings)
    }

    fn is_illustration(&self) -> bool {
        true
    }
}

impl Portrait {
    pub(super) fn of_rows(rows: usize) -> Self {
        Self { rows, ..Self::default() }
    }

    fn region(&self, run: &Trained) -> Table {
        let reach = self.reach * run.data().inputs().norm_max();
        let coordinate = |step: usize| reach * (2.0 * step as f64 / (REGION_POINTS - 1) as f64 - 1.0);
        let grid = Matrix::from_fn(REGION_POINTS.pow(2), 2, |i, j| {
            coordinate(if j == 0 { i % REGION_POINTS } else { i / REGION_POINTS })
        });
        let mut table = Table::default();
        for (i, error) in Score::Relative.of_model(&*run.model, &run.params, grid.as_ref()).into_iter().enumerate() {
            table.push(row![
                region::X => grid[(i, 0)],
                region::Y => grid[(i, 1)],
                region::ERROR => error,
                region::ACCEPTED => error < self.epsilon,
            ]);
        }
        table
    }
}

/// The decoder's columns, its bias and the data's centre, along the first three principal axes.
fn decoder(run: &Trained) -> Result<Option<Table>> {
    let fits = |dense: &&autoassoc_api::Dense| dense.is_shallow() && dense.has_linear_output();
    let Some(last) = run.description().dense.as_ref().filter(fits).map(|dense| dense.last()) else { return Ok(None) };
    let Some(spectrum) = Some(run.spectrum()?).filter(|spectrum| spectrum.rank() >= 2) else { return Ok(None) };
    let entry = |vector: usize, feature: usize| match vector {
        0 => spectrum.centre[feature],
        1 => last.bias_of(&run.params, feature),
        _ => run.params[last.weight_index(feature, vector - 2)],
    };
    let scores = Matrix::from_fn(last.inputs + 2, last.outputs, entry) * spectrum.leading(3);
    let mut table = Table::default();
    for (index, vector) in scores.row_iter().enumerate() {
        let name =
            ["centre", "bias"].get(index).map_or_else(|| format!("column {}", index - 1), |name| name.to_string());
        table.push(row![
            decoder::VECTOR => name,
            decoder::PC_1 => vector[0],
            decoder::PC_2 => vector[1],
            decoder::PC_3 => vector.iter().nth(2).copied(),
        ]);
    }
    Ok(Some(table))
}

fn images(run: &Trained, width: usize) -> Result<Table> {
    let all =
        run.split.test.normal().or(run.split.validation.normal()).map_or(run.data().inputs(), |(inputs, _)| inputs);
    let inputs = take_rows(all, &sample_rows(all.nrows(), IMAGES));
    let outputs = run.model.forward(&run.params, inputs.as_ref()).output;
    let projections = by_pca(run, inputs.as_ref())?;
    let [originals, copies, linear] =
        [&inputs, &outputs, &projections].map(|rows| run.split.scaler.undo(rows.as_ref()));
    let mut table = Table::default();
    for image in 0..inputs.nrows() {
        for pixel in 0..inputs.ncols() {
            let (original, copy) = (originals[(image, pixel)], copies[(image, pixel)]);
            table.push(row![
                images::IMAGE => image,
                images::X => pixel % width,
                images::Y => pixel / width,
                images::ORIGINAL => original,
                images::RECONSTRUCTION => copy,
                images::PCA => linear[(image, pixel)],
            ]);
        }
    }
    Ok(table)
}
