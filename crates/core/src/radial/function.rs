//! y = offset + z·linear + Σⱼ weightsⱼ / √(1 + ‖(z − centreⱼ) / lengths‖²).
//!
//! The kernel is Hardy's inverse multiquadric. It is analytic, so on a smooth surface the error falls exponentially with
//! the number of centres, and its long tails suit noisy tables too.

use autoassoc_api::{Matrix, MatrixRef};
use autoassoc_kernels::vectorised;
use autoassoc_numerics::linalg::{as_row, blocks, plus_row, row_energies};

use crate::decoder::{Decoder, add_to_each};
use crate::graph::{Graph, Value};
use crate::solved::{NamedMatrices, Solution};

/// The rows whose kernel values are held at once.
const BLOCK_ROWS: usize = 128;

/// A function's matrices in a model file, in the order of its fields.
pub type Names = [&'static str; 5];

/// One such function, whose matrices are owned or borrowed.
pub struct RadialFunction<M> {
    /// A row for each centre.
    pub centres: M,
    /// One row, with a length for each input.
    pub lengths: M,
    /// A row for each centre, and a column for each output.
    pub weights: M,
    /// A row for each input, and a column for each output.
    pub linear: M,
    /// One row.
    pub offset: M,
}

impl RadialFunction<Matrix> {
    pub fn borrowed(&self) -> RadialFunction<MatrixRef<'_>> {
        let Self { centres, lengths, weights, linear, offset } = self;
        RadialFunction::from([centres, lengths, weights, linear, offset].map(Matrix::as_ref))
    }

    pub fn named(self, names: Names) -> NamedMatrices {
        names.into_iter().zip([self.centres, self.lengths, self.weights, self.linear, self.offset]).collect()
    }
}

impl<M> From<[M; 5]> for RadialFunction<M> {
    fn from([centres, lengths, weights, linear, offset]: [M; 5]) -> Self {
        Self { centres, lengths, weights, linear, offset }
    }
}

impl<'a> RadialFunction<MatrixRef<'a>> {
    pub fn stored(solution: Solution<'a>, names: Names) -> Self {
        Self::from(names.map(|name| solution.get(name)))
    }

    pub fn in_graph(&self, graph: &Graph, inputs: Value) -> Value {
        /// With more inputs than this, the differences from every centre would take too much memory.
        const FEW_INPUTS: usize = 16;
        let Kernel { centres, inverse_lengths } = Kernel::new(self.centres, self.lengths);
        let scaled = graph.apply("Mul", &[inputs, graph.matrix(as_row(&inverse_lengths))]);
        let squared = |value: Value, axis: usize| graph.sums(graph.apply("Mul", &[value, value]), axis);
        let distances = if centres.ncols() <= FEW_INPUTS {
            squared(graph.apply("Sub", &[graph.with_axis(scaled, 1), graph.matrix(centres.as_ref())]), 2)
        } else {
            let overlaps =
                graph.affine(scaled, (centres.transpose() * -2.0).as_ref(), as_row(&row_energies(centres.as_ref())));
            graph.apply("Add", &[overlaps, graph.with_axis(squared(scaled, 1), 1)])
        };
        let values =
            graph.apply("Reciprocal", &[graph.apply("Sqrt", &[graph.apply("Add", &[distances, graph.number(1.0)])])]);
        graph.apply("Add", &[graph.affine(inputs, self.linear, self.offset), graph.product(values, self.weights)])
    }
}

impl Decoder for RadialFunction<MatrixRef<'_>> {
    fn decode(&self, inputs: MatrixRef) -> Matrix {
        let kernel = Kernel::new(self.centres, self.lengths);
        let mut outputs = plus_row(inputs * self.linear, self.offset);
        for block in blocks(inputs.nrows(), BLOCK_ROWS) {
            let mut own = outputs.get_mut(block.clone(), ..);
            own += kernel.values(inputs.get(block, ..)).transpose() * self.weights;
        }
        outputs
    }

    fn jacobians(&self, inputs: MatrixRef) -> Matrix {
        let mut jacobians = self.weights.transpose() * Kernel::new(self.centres, self.lengths).slopes(inputs);
        add_to_each(&mut jacobians, self.linear.transpose());
        jacobians
    }
}

/// The kernel about each of some centres.
pub struct Kernel {
    /// In units of the lengths.
    centres: Matrix,
    inverse_lengths: Vec<f64>,
}

impl Kernel {
    pub fn new(centres: MatrixRef, lengths: MatrixRef) -> Self {
        let inverse_lengths: Vec<f64> = lengths.row(0).iter().map(|length| length.recip()).collect();
        let scaled = |centre, input| centres[(centre, input)] * inverse_lengths[input];
        Self { centres: Matrix::from_fn(centres.nrows(), centres.ncols(), scaled), inverse_lengths }
    }

    /// A row for each centre, and a column for each row of `inputs`.
    pub fn values(&self, inputs: MatrixRef) -> Matrix {
        let mut values = Matrix::zeros(self.centres.nrows(), inputs.nrows());
        for row in 0..inputs.nrows() {
            let own = values.col_as_slice_mut(row);
            for (input, inverse) in self.inverse_lengths.iter().enumerate() {
                add_squared_distances(own, self.centres.col_as_slice(input), inputs[(row, input)] * inverse);
            }
            inverse_multiquadric(own);
        }
        values
    }

    /// The slopes of those values, in the layout of [`Decoder::jacobians`].
    fn slopes(&self, inputs: MatrixRef) -> Matrix {
        let (values, width) = (self.values(inputs), inputs.ncols());
        let mut slopes = Matrix::zeros(values.nrows(), inputs.nrows() * width);
        for column in 0..slopes.ncols() {
            let (row, input) = (column / width, column % width);
            let (centres, inverse) = (self.centres.col_as_slice(input), self.inverse_lengths[input]);
            let position = inputs[(row, input)] * inverse;
            write_slopes(slopes.col_as_slice_mut(column), values.col_as_slice(row), centres, position, inverse);
        }
        slopes
    }
}

vectorised! {
    fn add_squared_distances<T, S>(_, sums: &'a mut [T], centres: &'a [T], position: T) {
        for (sum, &centre) in sums.iter_mut().zip(centres) {
            *sum += (position - centre) * (position - centre);
        }
    }
}

vectorised! {
    fn inverse_multiquadric<T, S>(_, squared_distances: &'a mut [T]) {
        for value in squared_distances {
            *value = (T::one() + *value).sqrt().recip();
        }
    }
}

vectorised! {
    fn write_slopes<T, S>(_, slopes: &'a mut [T], values: &'a [T], centres: &'a [T], position: T, inverse_length: T) {
        for ((slope, &value), &centre) in slopes.iter_mut().zip(values).zip(centres) {
            *slope = value * value * value * (centre - position) * inverse_length;
        }
    }
}
