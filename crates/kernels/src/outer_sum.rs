//! Σ over rows of left ⊗ right: a layer's gradient, from its deltas and its inputs.

use pulp::Simd;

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
        transpose(&mut self.transposed, self.stride, narrow, width);
        let rows = self.left.max(self.right);
        let wide = Strided { entries: wide, rows, depth: width, row_stride: width, depth_stride: 1 };
        multiply(&mut self.sums, Onto::Output, wide, &self.transposed, self.stride);
    }

    /// Adds to the sum for feature `i` on the left and `j` on the right.
    #[inline(always)]
    pub fn add_entry(&mut self, i: usize, j: usize, value: f64) {
        let (narrow, wide) = if self.left <= self.right { (i, j) } else { (j, i) };
        self.sums[wide * self.stride + narrow] += value;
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

/// Several lines of `wide` at a time, since one running sum alone would wait on itself.
#[inline(always)]
fn dots<S: Simd, const COUNT: usize>(simd: S, sums: &mut [f64], wide: &[f64], narrow: &[f64], width: usize) {
    let (sums, mut line) = (sums.as_chunks_mut::<COUNT>().0, 0);
    macro_rules! groups {
        ($($lines:literal)*) => {$(
            while $lines * COUNT <= 12 && sums.len() - line >= $lines {
                dot_group::<S, $lines, COUNT>(simd, &mut sums[line..], &wide[line * width..], narrow, width);
                line += $lines;
            }
        )*};
    }
    groups!(4 2 1);
}

#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
fn dot_group<S: Simd, const LINES: usize, const COUNT: usize>(
    simd: S,
    sums: &mut [[f64; COUNT]],
    wide: &[f64],
    narrow: &[f64],
    width: usize,
) {
    let vectors = width / S::F64_LANES;
    let (mut wide_lines, mut narrow_lines) = ([&[][..]; LINES], [&[][..]; COUNT]);
    for i in 0..LINES {
        wide_lines[i] = &S::as_simd_f64s(wide).0[i * vectors..][..vectors];
    }
    for j in 0..COUNT {
        narrow_lines[j] = &S::as_simd_f64s(narrow).0[j * vectors..][..vectors];
    }
    let mut partial = [[simd.splat_f64s(0.0); COUNT]; LINES];
    for k in 0..vectors {
        for i in 0..LINES {
            for j in 0..COUNT {
                partial[i][j] = simd.mul_add_e_f64s(wide_lines[i][k], narrow_lines[j][k], partial[i][j]);
            }
        }
    }
    for i in 0..LINES {
        for j in 0..COUNT {
            sums[i][j] += simd.reduce_sum_f64s(partial[i][j]);
        }
    }
}

vectorised! {
    /// Turns lines of `width` numbers into columns of `target`, in squares of four that compile to shuffles.
    fn transpose<S>(_, target: &'a mut [f64], stride: usize, lines: &'a [f64], width: usize) {
        let (count, target) = (lines.len() / width, target.as_chunks_mut::<4>().0);
        // Past the last line it repeats that one, into padding that is never read back.
        for first in (0..count).step_by(4) {
            let line = |offset: usize| &lines[(first + offset).min(count - 1) * width..][..width].as_chunks::<4>().0[..width / 4];
            let (a, b, c, d) = (line(0), line(1), line(2), line(3));
            for (k, rows) in target.chunks_exact_mut(stride).take(width / 4).enumerate() {
                let (a, b, c, d) = (a[k], b[k], c[k], d[k]);
                for row in 0..4 {
                    rows[row * stride / 4 + first / 4] = [a[row], b[row], c[row], d[row]];
                }
            }
        }
    }
}
