//! A radial basis network as a burn module: the definition that the vectorised form is held to.

use autoassoc_api::{Error, MatrixRef, Result};
use burn::module::{Module, Param};
use burn::tensor::Tensor;

use super::function::RadialFunction;
use crate::decoder::Decoder;
use crate::device::{Place, to_matrix};

const CHECKED_ROWS: usize = 4;
/// What rounding explains, as a share of the terms that are added up.
const ROUNDING: f64 = 1e-12;

#[derive(Module, Debug)]
struct RadialModule {
    centres: Param<Tensor<2>>,
    lengths: Param<Tensor<2>>,
    weights: Param<Tensor<2>>,
    linear: Param<Tensor<2>>,
    offset: Param<Tensor<2>>,
}

impl RadialModule {
    fn new(function: &RadialFunction<MatrixRef>) -> Self {
        let param = |matrix: MatrixRef| Param::from_tensor(Place::exact().matrix(matrix));
        Self {
            centres: param(function.centres),
            lengths: param(function.lengths),
            weights: param(function.weights),
            linear: param(function.linear),
            offset: param(function.offset),
        }
    }

    fn forward(&self, inputs: Tensor<2>) -> Tensor<2> {
        let points = (inputs.clone() / self.lengths.val()).unsqueeze_dim::<3>(1);
        let distances = points - (self.centres.val() / self.lengths.val()).unsqueeze_dim::<3>(0);
        let squares = (distances.clone() * distances).sum_dim(2).squeeze_dim::<2>(2);
        let values = (squares + 1.0).sqrt().recip();
        values.matmul(self.weights.val()) + inputs.matmul(self.linear.val()) + self.offset.val()
    }
}

/// Fails if burn and the vectorised form differ by more than rounding on the first few `inputs`.
pub fn cross_check(function: &RadialFunction<MatrixRef>, inputs: MatrixRef) -> Result<()> {
    let inputs = inputs.subrows(0, CHECKED_ROWS.min(inputs.nrows()));
    let reference = to_matrix(RadialModule::new(function).forward(Place::exact().matrix(inputs)));
    let difference = (function.decode(inputs) - &reference).norm_max();
    let terms = function.weights.norm_l1() + inputs.norm_max() * function.linear.norm_l1() + function.offset.norm_max();
    if difference <= ROUNDING * terms {
        return Ok(());
    }
    Err(Error::failure(format!("the radial network's outputs differ from burn's by {difference:.2e}")))
}
