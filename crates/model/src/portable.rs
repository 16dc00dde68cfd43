//! A model for use elsewhere: its halves as ONNX graphs, and its decoder's Jacobian.

use std::io::Read;
use std::path::Path;

use autoassoc_api::{Error, Matrix, Result};
use autoassoc_core::{Graph, Half, Value, Weights};
use autoassoc_numerics::linalg::as_row;
use autoassoc_tables::Overwrite;
use serde_json::json;

use crate::fitted::Fitted;
use crate::parts::Member;
use crate::rows::{Rows, checked};

impl Fitted {
    /// The decoder's Jacobian at each row of `codes`, in the data's own units: a row for each output, and a column for each code.
    pub fn decoder_jacobians(&self, codes: &(impl Rows + ?Sized)) -> Result<Vec<Matrix>> {
        let (member, width) = (self.only()?, self.bottleneck());
        let (model, params, _) = self.autoencoder(member)?;
        let codes = checked(codes.matrix(), width, "codes", false)?;
        let all =
            model.jacobians(params, codes).ok_or_else(|| Error::input("this kind of model cannot start from codes"))?;
        let spreads = &member.output_scaler().spread;
        let of_row = |row: usize| {
            Matrix::from_fn(all.nrows(), width, |output, code| spreads[output] * all[(output, row * width + code)])
        };
        Ok((0..codes.nrows()).map(of_row).collect())
    }

    /// One half as the bytes of an ONNX file, in f64 and in the data's own units.
    ///
    /// The encoder gives the codes before any projection. A row has a field's masked cells too, which the encoder ignores
    /// and the decoder gives as NaN.
    pub fn to_onnx(&self, half: Half) -> Result<Vec<u8>> {
        let (member, graph) = (self.only()?, Graph::default());
        let (model, params, _) = self.autoencoder(member)?;
        let weights = Weights::of(model, params.to_vec());
        let scaled_half = |inputs: Value| {
            let outputs =
                self.estimator.as_ref().and_then(|estimator| estimator.in_graph(&weights, half, &graph, inputs));
            outputs.ok_or_else(|| {
                Error::input("this model has no ONNX graph; of the built-in kinds, only dense, radial and quadratic models have one")
            })
        };
        let cells =
            self.with_masked_cells(if half == Half::Encoder { self.feature_names() } else { self.output_names() });
        let (rows, codes) = (("rows", cells.len()), ("codes", self.bottleneck()));
        let (result, ends) = match half {
            Half::Encoder => (scaled_half(self.scaled(member, &graph, &cells))?, [rows, codes]),
            Half::Decoder => (unscaled(member, &graph, scaled_half(Graph::INPUT)?, &cells), [codes, rows]),
        };
        let names: Vec<&String> = cells.iter().map(|(name, _)| name).collect();
        Ok(graph.into_onnx(result, ends, vec![("columns", json!(names).to_string())]))
    }

    /// Writes [that file](Self::to_onnx). It replaces an ONNX file of autoassoc's, and whatever else `overwrite` allows.
    pub fn save_onnx(&self, half: Half, path: impl AsRef<Path>, overwrite: &Overwrite) -> Result<()> {
        let (path, signature) = (path.as_ref(), Graph::signature());
        let mut start = vec![0; signature.len()];
        let is_ours =
            || std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == signature;
        overwrite.check_output(path, "an ONNX file of autoassoc's", is_ours)?;
        autoassoc_tables::write_bytes(path, self.to_onnx(half)?)
    }

    /// The graph's input as the model takes it.
    fn scaled(&self, member: &Member, graph: &Graph, cells: &[(String, Option<usize>)]) -> Value {
        let features = graph.columns(Graph::INPUT, (0..cells.len()).filter(|&cell| cells[cell].1.is_some()));
        let mut spreads = member.scaler.spread.clone();
        // A column that was constant in training is 0 in every row.
        self.intake.preparation.constant.iter().for_each(|&input| spreads[input] = f64::INFINITY);
        let centred = graph.apply("Sub", &[features, graph.matrix(as_row(&member.scaler.offset))]);
        graph.apply("Div", &[centred, graph.matrix(as_row(&spreads))])
    }
}

fn unscaled(member: &Member, graph: &Graph, outputs: Value, cells: &[(String, Option<usize>)]) -> Value {
    let scaler = member.output_scaler();
    let by_cell = |values: &[f64]| {
        graph.matrix(
            Matrix::from_fn(1, cells.len(), |_, cell| cells[cell].1.map_or(f64::NAN, |output| values[output])).as_ref(),
        )
    };
    let spread_out = graph.columns(outputs, cells.iter().map(|(_, output)| output.unwrap_or(0)));
    graph.apply("Add", &[graph.apply("Mul", &[spread_out, by_cell(&scaler.spread)]), by_cell(&scaler.offset)])
}
