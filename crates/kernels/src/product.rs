//! The one matrix product that every layer is made of: broadcast numbers times rows of vectors.

#![allow(unsafe_code, reason = "bounds are checked once a product, outside its innermost loop")]

use pulp::Simd;

use crate::simd::{LANES, vectorised};

/// A matrix whose entries are read one at a time, so that any strides do.
#[derive(Clone, Copy)]
pub struct Strided<'a> {
    pub entries: &'a [f64],
    pub rows: usize,
    pub depth: usize,
    pub row_stride: usize,
    pub depth_stride: usize,
}

impl Strided<'_> {
    pub fn transposed(self) -> Self {
        let Self { entries, rows, depth, row_stride, depth_stride } = self;
        Self { entries, rows: depth, depth: rows, row_stride: depth_stride, depth_stride: row_stride }
    }
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Onto<'a> {
    Zero,
    /// What the output holds already.
    Output,
    /// The outer product of a number for each row with one row.
    Bias(&'a [f64], &'a [f64]),
}

vectorised! {
    /// `output = onto + left · right`, where `right` and `output` have rows of `width` numbers.
    pub fn multiply<S>(simd, output: &'a mut [f64], onto: Onto<'a>, left: Strided<'a>, right: &'a [f64], width: usize) {
        assert!(width.is_multiple_of(LANES) && left.rows > 0 && left.depth > 0);
        assert!(output.len() >= left.rows * width && right.len() >= left.depth * width);
        assert!(left.entries.len() > (left.rows - 1) * left.row_stride + (left.depth - 1) * left.depth_stride);
        if let Onto::Bias(column, row) = onto {
            assert!(column.len() >= left.rows && row.len() >= width);
        }
        let product = Product { simd, output: output.as_mut_ptr(), onto, left, right: right.as_ptr(), width };
        let mut row = 0;
        while row < left.rows {
            // Strips of near-equal height, since a short one leaves the multipliers waiting.
            let remaining = left.rows - row;
            let height = if remaining >= 12 { 6 } else if remaining > 6 { remaining.div_ceil(2) } else { remaining };
            // SAFETY: the strip ends within `left.rows`, which the assertions cover.
            unsafe {
                match height {
                    1 => product.strip::<1>(row),
                    2 => product.strip::<2>(row),
                    3 => product.strip::<3>(row),
                    4 => product.strip::<4>(row),
                    5 => product.strip::<5>(row),
                    _ => product.strip::<6>(row),
                }
            }
            row += height;
        }
    }
}

struct Product<'a, S> {
    simd: S,
    output: *mut f64,
    onto: Onto<'a>,
    left: Strided<'a>,
    right: *const f64,
    width: usize,
}

impl<S: Simd> Product<'_, S> {
    /// Covers `HEIGHT` rows with tiles as wide as the registers hold.
    ///
    /// # Safety
    /// Those rows must lie within the output.
    #[inline(always)]
    unsafe fn strip<const HEIGHT: usize>(&self, row: usize) {
        let mut column = 0;
        macro_rules! tiles {
            ($($vectors:literal)*) => {$(
                while (HEIGHT + 1) * $vectors < S::REGISTER_COUNT && column + $vectors * S::F64_LANES <= self.width {
                    // SAFETY: the loop's condition keeps the tile within `width`.
                    unsafe { self.tile::<HEIGHT, $vectors>(row, column) };
                    column += $vectors * S::F64_LANES;
                }
            )*};
        }
        tiles!(4 2 1);
    }

    /// # Safety
    /// `HEIGHT` rows from `row` and `VECTORS` vectors from `column` must lie within the output.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    unsafe fn tile<const HEIGHT: usize, const VECTORS: usize>(&self, row: usize, column: usize) {
        let Self { simd, left, width, .. } = *self;
        // SAFETY: every offset is within the bounds that `multiply` asserts.
        unsafe {
            let output = self.output.add(row * width + column);
            let mut sums = [[simd.splat_f64s(0.0); VECTORS]; HEIGHT];
            match self.onto {
                Onto::Zero => {}
                Onto::Output => {
                    for i in 0..HEIGHT {
                        for j in 0..VECTORS {
                            sums[i][j] = output.add(i * width).cast::<S::f64s>().add(j).read_unaligned();
                        }
                    }
                }
                Onto::Bias(biases, ones) => {
                    for i in 0..HEIGHT {
                        let bias = simd.splat_f64s(*biases.get_unchecked(row + i));
                        for j in 0..VECTORS {
                            let one = ones.as_ptr().add(column).cast::<S::f64s>().add(j).read_unaligned();
                            sums[i][j] = simd.mul_f64s(bias, one);
                        }
                    }
                }
            }
            let factors = left.entries.as_ptr().add(row * left.row_stride);
            for k in 0..left.depth {
                let mut vectors = [simd.splat_f64s(0.0); VECTORS];
                for j in 0..VECTORS {
                    vectors[j] = self.right.add(k * width + column).cast::<S::f64s>().add(j).read_unaligned();
                }
                for i in 0..HEIGHT {
                    let factor = simd.splat_f64s(*factors.add(i * left.row_stride + k * left.depth_stride));
                    for j in 0..VECTORS {
                        sums[i][j] = simd.mul_add_e_f64s(factor, vectors[j], sums[i][j]);
                    }
                }
            }
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    output.add(i * width).cast::<S::f64s>().add(j).write_unaligned(sums[i][j]);
                }
            }
        }
    }
}
