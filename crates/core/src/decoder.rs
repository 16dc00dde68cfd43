//! Maps from codes to rows, with their Jacobians.

use autoassoc_api::{Basis, Dense, Matrix, MatrixRef};
use autoassoc_numerics::linalg::{as_row, plus_row};

/// A smooth map from codes to rows. Rows must not affect one another.
pub trait Decoder: Sync {
    /// The rows that these codes stand for.
    fn decode(&self, codes: MatrixRef) -> Matrix;

    /// Each row's Jacobian, side by side: with p codes, column r·p + i has the slope of row r's outputs along code i.
    fn jacobians(&self, codes: MatrixRef) -> Matrix {
        central_differences(codes, |codes| self.decode(codes))
    }
}

/// The [Jacobians](Decoder::jacobians) of a decoder that gives only its values.
pub(crate) fn central_differences(codes: MatrixRef, decode: impl Fn(MatrixRef) -> Matrix) -> Matrix {
    /// Near the cube root of f64's precision, where the errors of rounding and of curvature are equal.
    const RELATIVE_STEP: f64 = 1e-5;
    const LEAST_SIZE: f64 = 1e-2;
    let width = codes.ncols();
    let steps: Vec<f64> = codes.row_iter().map(|row| RELATIVE_STEP * row.norm_max().max(LEAST_SIZE)).collect();
    let moved = |sign: f64| {
        let entry = |index: usize, code: usize| {
            let (row, moved_code) = (index / width, index % width);
            codes[(row, code)] + if code == moved_code { sign * steps[row] } else { 0.0 }
        };
        decode(Matrix::from_fn(codes.nrows() * width, width, entry).as_ref())
    };
    let differences = moved(1.0) - moved(-1.0);
    Matrix::from_fn(differences.ncols(), differences.nrows(), |output, index| {
        differences[(index, output)] / (2.0 * steps[index / width])
    })
}

/// Adds the Jacobian of a linear part, which is the same for every row.
pub(crate) fn add_to_each(jacobians: &mut Matrix, linear: MatrixRef) {
    let linear = linear.to_owned();
    for first in (0..jacobians.ncols()).step_by(linear.ncols()) {
        let mut own = jacobians.subcols_mut(first, linear.ncols());
        own += &linear;
    }
}

/// y = centre + axes·z, as PCA has it.
pub struct Plane<'a> {
    /// The row whose codes are 0.
    pub centre: &'a [f64],
    /// A column for each code.
    pub axes: MatrixRef<'a>,
}

impl Decoder for Plane<'_> {
    fn decode(&self, codes: MatrixRef) -> Matrix {
        plus_row(codes * self.axes.transpose(), as_row(self.centre))
    }

    fn jacobians(&self, codes: MatrixRef) -> Matrix {
        let width = codes.ncols();
        Matrix::from_fn(self.axes.nrows(), codes.nrows() * width, |output, index| self.axes[(output, index % width)])
    }
}

/// A decoder into principal coordinates, followed by the way back to the original columns.
pub(crate) struct Expanded<'a> {
    pub decoder: &'a dyn Decoder,
    pub basis: &'a Basis,
}

impl Decoder for Expanded<'_> {
    fn decode(&self, codes: MatrixRef) -> Matrix {
        self.basis.rows(self.decoder.decode(codes).as_ref())
    }

    fn jacobians(&self, codes: MatrixRef) -> Matrix {
        self.basis.axes() * self.decoder.jacobians(codes)
    }
}

/// The second half of a dense network, on the activations' vectorised kernels.
pub(crate) struct DenseDecoder<'a> {
    dense: &'a Dense,
    params: &'a [f64],
}

impl<'a> DenseDecoder<'a> {
    /// `None` if an activation has no kernel.
    pub fn new(dense: &'a Dense, params: &'a [f64]) -> Option<Self> {
        dense.layers.iter().all(|layer| layer.activation.kernel.is_some()).then_some(Self { dense, params })
    }

    /// The outputs, and the slopes of each layer's units. All have a column for each row of codes.
    fn pass(&self, codes: MatrixRef) -> (Matrix, Vec<Matrix>) {
        let (mut outputs, mut slopes) = (codes.transpose().to_owned(), vec![]);
        for (index, layer) in self.dense.layers.iter().enumerate().skip(self.dense.code_layer + 1) {
            outputs = layer.weights(self.params) * outputs;
            if let Some(bypass) = self.bypass_into(index) {
                outputs += bypass * codes.transpose();
            }
            let kernel = layer.activation.kernel.expect("`new` has checked").f64;
            let mut own_slopes = Matrix::zeros(layer.outputs, codes.nrows());
            for row in 0..codes.nrows() {
                let sums = outputs.col_as_slice_mut(row);
                sums.iter_mut().zip(&self.params[layer.bias_range()]).for_each(|(sum, bias)| *sum += bias);
                kernel(sums, &mut [own_slopes.col_as_slice_mut(row)]);
            }
            slopes.push(own_slopes);
        }
        (outputs, slopes)
    }

    /// The bypass's B, if it adds to the sums of the layer with that index.
    fn bypass_into(&self, index: usize) -> Option<MatrixRef<'a>> {
        let bypass = self.dense.bypass.as_ref().filter(|_| index + 1 == self.dense.layers.len())?;
        Some(bypass.decoder.weights(self.params))
    }
}

impl Decoder for DenseDecoder<'_> {
    fn decode(&self, codes: MatrixRef) -> Matrix {
        self.pass(codes).0.transpose().to_owned()
    }

    fn jacobians(&self, codes: MatrixRef) -> Matrix {
        let (width, count) = (codes.ncols(), codes.nrows() * codes.ncols());
        let mut tangents = Matrix::from_fn(width, count, |code, index| f64::from(code == index % width));
        for (slopes, index) in self.pass(codes).1.iter().zip(self.dense.code_layer + 1..) {
            let layer = &self.dense.layers[index];
            tangents = layer.weights(self.params) * tangents;
            if let Some(bypass) = self.bypass_into(index) {
                add_to_each(&mut tangents, bypass);
            }
            if layer.activation.is_linear() {
                continue;
            }
            for column in 0..count {
                let own = slopes.col_as_slice(column / width);
                tangents.col_as_slice_mut(column).iter_mut().zip(own).for_each(|(tangent, slope)| *tangent *= slope);
            }
        }
        tangents
    }
}
