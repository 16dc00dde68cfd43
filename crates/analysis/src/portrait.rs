use autoassoc_api::linalg::take_rows;
use autoassoc_api::{Analysis, Findings, Matrix, Output, Result, Table, Trained, row};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::detection::Score;

const IMAGES: usize = 8;
const REGION_POINTS: usize = 81;

/// Data for the report's pictures: codes, the data beside the decoder, reconstructed images, and in two dimensions
/// the region that the model accepts.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Portrait {
    /// The most training rows to show, evenly spaced.
    #[schemars(range(min = 1))]
    rows: usize,
    /// The ε of eq. 5 that bounds the accepted region.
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
    fn tables(&self) -> &'static [&'static str] {
        &["codes", "decoder", "images", "region"]
    }

    fn outputs(&self) -> &'static [Output] {
        &[]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (data, mut findings) = (run.data(), Findings::default());
        let chosen: Vec<usize> = (0..data.rows()).step_by(data.rows().div_ceil(self.rows)).collect();
        let inputs = take_rows(data.inputs(), &chosen);
        let forward = run.model.forward(&run.params, inputs.as_ref());
        let scores = &inputs * run.spectrum()?.leading(3);
        let entry =
            |matrix: &Matrix, row: usize, column: usize| (column < matrix.ncols()).then(|| matrix[(row, column)]);
        let mut codes = Table::default();
        for (row, &index) in chosen.iter().enumerate() {
            let code = |column| forward.codes.as_ref().and_then(|codes| entry(codes, row, column));
            let plane = |column| entry(&inputs, row, column).filter(|_| inputs.ncols() == 2);
            codes.push(row![
                "row" => index,
                "label" => run.split.train_labels.get(index).cloned(),
                "code_1" => code(0),
                "code_2" => code(1),
                "pc_1" => entry(&scores, row, 0),
                "pc_2" => entry(&scores, row, 1),
                "pc_3" => entry(&scores, row, 2),
                "x" => plane(0),
                "y" => plane(1),
            ]);
        }
        findings.tables.push(("codes", codes));
        if run.split.target_columns.is_some() {
            return Ok(findings);
        }
        findings.tables.extend(decoder(run)?.map(|table| ("decoder", table)));
        if let Some(width) = run.split.image_width {
            findings.tables.push(("images", images(run, &inputs, &forward.output, width)));
        }
        if inputs.ncols() == 2 {
            findings.tables.push(("region", self.region(run)));
        }
        Ok(findings)
    }

    fn is_illustration(&self) -> bool {
        true
    }
}

impl Portrait {
    fn region(&self, run: &Trained) -> Table {
        let reach = self.reach * run.data().inputs().norm_max();
        let coordinate = |step: usize| reach * (2.0 * step as f64 / (REGION_POINTS - 1) as f64 - 1.0);
        let grid = Matrix::from_fn(REGION_POINTS.pow(2), 2, |i, j| {
            coordinate(if j == 0 { i % REGION_POINTS } else { i / REGION_POINTS })
        });
        let mut table = Table::default();
        for (i, error) in Score::Relative.of_model(&*run.model, &run.params, grid.as_ref()).into_iter().enumerate() {
            table.push(
                row!["x" => grid[(i, 0)], "y" => grid[(i, 1)], "error" => error, "accepted" => error < self.epsilon],
            );
        }
        table
    }
}

/// The decoder's columns, its bias and the data's centre, along the first three principal axes.
fn decoder(run: &Trained) -> Result<Option<Table>> {
    let spectrum = run.spectrum()?;
    let fits = |dense: &&autoassoc_api::Dense| dense.is_shallow() && dense.has_linear_output() && spectrum.rank() >= 2;
    let Some(last) = run.description().dense.as_ref().filter(fits).map(|dense| dense.last()) else { return Ok(None) };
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
        table.push(
            row!["vector" => name, "pc_1" => vector[0], "pc_2" => vector[1], "pc_3" => vector.iter().nth(2).copied()],
        );
    }
    Ok(Some(table))
}

fn images(run: &Trained, inputs: &Matrix, outputs: &Matrix, width: usize) -> Table {
    let (originals, copies) = (run.split.scaler.undo(inputs.as_ref()), run.split.scaler.undo(outputs.as_ref()));
    let mut table = Table::default();
    for (image, row) in (0..inputs.nrows()).step_by(inputs.nrows().div_ceil(IMAGES)).enumerate() {
        for pixel in 0..inputs.ncols() {
            let (original, copy) = (originals[(row, pixel)], copies[(row, pixel)]);
            table.push(row!["image" => image, "x" => pixel % width, "y" => pixel / width, "original" => original, "reconstruction" => copy]);
        }
    }
    table
}
