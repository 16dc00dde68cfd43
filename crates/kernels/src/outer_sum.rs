//! Σ over rows of left ⊗ right: a layer's gradient, from its deltas and its inputs.

use crate::product::{Onto, Strided, multiply};
use crate::simd::{Buffer, LANES, vectorised};

/// Below this width a vector along the narrow side would be mostly padding, so dot products are faster.
const LEAST_TRANSPOSED: usize = 5;

/// A running sum of `left · right′` over blocks that hold one feature a line.
pub struct OuterSum {
    left: usize,
    right: usize,
    /// A line of `stride` numbers for each feature of the wider side.
    sums: Buffer,
    stride: usize,
    /// The narrower side of the block, one row a line; empty where dot products are used.
    transposed: Buffer,
}

impl OuterSum {
    pub fn new(left: usize, right: usize, block_rows: usize) -> Self {
        let (narrow, wide) = (left.min(right), left.max(right));
        let by_dots = narrow < LEAST_TRANSPOSED;
        let stride = if by_dots { narrow } else { narrow.next_multiple_of(LANES) };
        let transposed = if by_dots { Buffer::default() } else { Buffer::new(block_rows * stride) };
        Self { left, right, sums: Buffer::new(wide * stride), stride, transposed }
    }

    pub fn add(&mut self, left: &[f64], right: &[f64], width: usize) {
        let (left, right) = (&left[..self.left * width], &right[..self.right * width]);
        let (narrow, wide) = if self.left <= self.right { (left, right) } else { (right, left) };
        if self.transposed.is_empty() {
            return add_dots(&mut self.sums, wide, narrow, width);
        }
        for (row, line) in self.transposed.chunks_exact_mut(self.stride).take(width).enumerate() {
            for (entry, feature) in line.iter_mut().zip(narrow.chunks_exact(width)) {
                *entry = feature[row];
            }
        }
        let rows = self.left.max(self.right);
        let wide = Strided { entries: wide, rows, depth: width, row_stride: width, depth_stride: 1 };
        multiply(&mut self.sums, Onto::Output, wide, &self.transposed, self.stride);
    }

    /// Adds entry (i, j) to `target[i · left_stride + j · right_stride]`, and starts again from zero.
    pub fn drain_into(&mut self, target: &mut [f64], (left_stride, right_stride): (usize, usize)) {
        let (narrow_stride, wide_stride) =
            if self.left <= self.right { (left_stride, right_stride) } else { (right_stride, left_stride) };
        let narrow = self.left.min(self.right);
        for (i, line) in self.sums.chunks_exact_mut(self.stride).enumerate() {
            for (j, sum) in line[..narrow].iter_mut().enumerate() {
                target[i * wide_stride + j * narrow_stride] += std::mem::take(sum);
            }
        }
    }
}

vectorised! {
    /// Adds the dot product of each line of `wide` with each of the at most four lines of `narrow`.
    fn add_dots<S>(simd, sums: &'a mut [f64], wide: &'a [f64], narrow: &'a [f64], width: usize) {
        match narrow.len() / width {
            1 => dots::<S, 1>(simd, sums, wide, narrow, width),
            2 => dots::<S, 2>(simd, sums, wide, narrow, width),
            3 => dots::<S, 3>(simd, sums, wide, narrow, width),
            _ => dots::<S, 4>(simd, sums, wide, narrow, width),
        }
    }
}

#[inline(always)]
fn dots<S: pulp::Simd, const COUNT: usize>(simd: S, sums: &mut [f64], wide: &[f64], narrow: &[f64], width: usize) {
    let vectors = width / S::F64_LANES;
    let narrow = S::as_simd_f64s(narrow).0;
    let narrow: [_; COUNT] = std::array::from_fn(|j| &narrow[j * vectors..][..vectors]);
    let wide = S::as_simd_f64s(wide).0;
    for (i, sums) in sums.as_chunks_mut::<COUNT>().0.iter_mut().enumerate() {
        let line = &wide[i * vectors..][..vectors];
        let mut partial = [simd.splat_f64s(0.0); COUNT];
        for k in 0..vectors {
            for j in 0..COUNT {
                partial[j] = simd.mul_add_e_f64s(line[k], narrow[j][k], partial[j]);
            }
        }
        for j in 0..COUNT {
            sums[j] += simd.reduce_sum_f64s(partial[j]);
        }
    }
}
