//! A radial basis decoder on codes that need no training: PCA's, or Isomap's.

use autoassoc_api::{Matrix, MatrixRef, Result};
use autoassoc_numerics::linalg::{as_row, centred_if, plus_row, take_rows};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::decoder::RadialDecoder;
use super::function::{Names, RadialFunction};
use super::module::cross_check;
use super::regression::Regression;
use crate::decoder::Decoder;
use crate::graph::{Graph, Half, Value};
use crate::isomap::{self, Isomap};
use crate::solved::{ClosedForm, FittingRows, NamedMatrices, Solution};

const ENCODER: Names = ["encoder.centres", "encoder.lengths", "encoder.weights", "encoder.linear", "encoder.offset"];

/// A curve needs few edges, and more would cut across its turns wherever its rows are sparse.
const NEIGHBOURS_ON_CURVE: usize = 3;

/// Where a radial model's codes come from.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Codes {
    #[default]
    Pca,
    Isomap,
}

/// A radial basis decoder on PCA's or Isomap's codes, fitted in closed form. Validation rows choose its smoothness.
#[derive(Deserialize, JsonSchema)]
pub struct Radial {
    /// The number of codes.
    #[schemars(range(min = 1, max = 128))]
    bottleneck: usize,
    /// `pca` gives the leading principal coordinates. `isomap` gives a smooth fit to Isomap's, which unroll a folded surface.
    #[serde(default)]
    codes: Codes,
    /// With `isomap`, how many nearest neighbours each row is joined to: by default 3 for one code, and 8 for more.
    #[schemars(range(min = 1, max = 100))]
    neighbours: Option<usize>,
    #[serde(flatten)]
    decoder: RadialDecoder,
}

impl ClosedForm for Radial {
    fn bottleneck(&self) -> usize {
        self.bottleneck
    }

    fn method(&self) -> Option<&'static str> {
        Some(match self.codes {
            Codes::Pca => "radial on pca",
            Codes::Isomap => "radial on isomap",
        })
    }

    fn fit(&self, rows: FittingRows) -> Result<NamedMatrices> {
        let (encoder, decoder) = match self.codes {
            Codes::Pca => {
                let spectrum = rows.train.spectrum(true)?;
                let mut axes = spectrum.leading(self.bottleneck).to_owned();
                axes.resize_with(spectrum.centre.len(), self.bottleneck, |_, _| 0.0);
                let offset = -(as_row(&spectrum.centre) * &axes);
                let decoder = self.decoder.solve(|inputs| plus_row(inputs * &axes, offset.as_ref()), rows)?;
                (vec![("encoder.linear", axes), ("encoder.offset", offset)], decoder)
            }
            Codes::Isomap => {
                let encoder = self.isomap_encoder(rows)?;
                let decoder = self.decoder.solve(|inputs| encoder.borrowed().decode(inputs), rows)?;
                (encoder.named(ENCODER), decoder)
            }
        };
        Ok(encoder.into_iter().chain(decoder).collect())
    }

    fn encode(&self, solution: Solution, inputs: MatrixRef) -> Matrix {
        match self.codes {
            Codes::Pca => plus_row(inputs * solution.get("encoder.linear"), solution.get("encoder.offset")),
            Codes::Isomap => RadialFunction::stored(solution, ENCODER).decode(inputs),
        }
    }

    fn decode(&self, solution: Solution, codes: MatrixRef) -> Matrix {
        RadialDecoder::function(solution).decode(codes)
    }

    fn jacobians(&self, solution: Solution, codes: MatrixRef) -> Option<Matrix> {
        Some(RadialDecoder::function(solution).jacobians(codes))
    }

    fn in_graph(&self, solution: Solution, half: Half, graph: &Graph, inputs: Value) -> Option<Value> {
        Some(match (half, self.codes) {
            (Half::Decoder, _) => RadialDecoder::function(solution).in_graph(graph, inputs),
            (_, Codes::Pca) => graph.affine(inputs, solution.get("encoder.linear"), solution.get("encoder.offset")),
            (_, Codes::Isomap) => RadialFunction::stored(solution, ENCODER).in_graph(graph, inputs),
        })
    }
}

impl Radial {
    /// A smooth map from rows to Isomap's codes. Only training rows have such codes, so some of those choose its smoothness.
    fn isomap_encoder(&self, rows: FittingRows) -> Result<RadialFunction<Matrix>> {
        let sample = rows.train.sample(isomap::ROWS);
        let usual = if self.bottleneck == 1 { NEIGHBOURS_ON_CURVE } else { isomap::NEIGHBOURS };
        let codes = Isomap::codes(rows.train, &sample, self.neighbours.unwrap_or(usual), self.bottleneck)?;
        let radius = centred_if(true, sample.inputs()).norm_l2() / (sample.rows() as f64).sqrt();
        let spreads = vec![if radius > 0.0 { radius } else { 1.0 }; sample.inputs().ncols()];
        let whole = Regression {
            inputs: sample.inputs(),
            targets: codes.as_ref(),
            spreads: &spreads,
            centres: self.decoder.centres,
            has_linear_part: false,
        };
        let take = |chosen: Vec<usize>| (take_rows(whole.inputs, &chosen), take_rows(whole.targets, &chosen));
        let [(judging, wanted), (inputs, targets)] = rows.hold_out(sample.rows()).map(take);
        let (smoothing, _) = Regression { inputs: inputs.as_ref(), targets: targets.as_ref(), ..whole }
            .search(|function| (function.borrowed().decode(judging.as_ref()) - &wanted).squared_norm_l2())?;
        let encoder = whole.solve(smoothing)?;
        cross_check(&encoder.borrowed(), whole.inputs)?;
        Ok(encoder)
    }
}
