//! The Newton-Schulz iteration of Muon.

use crate::elementwise::dot;
use crate::product::{Product, Strided};
use crate::team::share;
use crate::transpose::{Lines, spread_stride, transpose};
use crate::{Buffer, Number, vectorised};

/// Each step takes a singular value s to as + bs³ + cs⁵, with these a, b and c (Jordan et al., 2024).
const QUINTIC: [f64; 3] = [3.4445, -4.7750, 2.0315];

/// Takes each singular value of a matrix, stored in lines of `length`, to about 1. Its singular vectors stay.
pub fn orthogonalise<T: Number>(matrix: &mut [T], length: usize, steps: usize) {
    /// The Gram matrix's rounding grows twelvefold with each step, so it is formed afresh after this many.
    const MOST_STEPS_AT_ONCE: usize = 5;
    let norm = dot(matrix, matrix).sqrt();
    if norm == T::zero() {
        return;
    }
    matrix.iter_mut().for_each(|entry| *entry *= norm.recip());
    for done in (0..steps).step_by(MOST_STEPS_AT_ONCE) {
        iterate(matrix, length, MOST_STEPS_AT_ONCE.min(steps - done));
    }
}

/// A step multiplies a tall X by a polynomial in X′X. So all steps are taken on that smaller, symmetric matrix, and
/// X is multiplied once, by the product of their factors.
fn iterate<T: Number>(matrix: &mut [T], length: usize, steps: usize) {
    let lines = matrix.len() / length;
    let (long, side, is_tall) = (lines.max(length), lines.min(length), lines >= length);
    let (stride, line_stride) = (spread_stride::<T>(side), spread_stride::<T>(length));
    let mut padded = Buffer::new(lines * line_stride);
    for (line, entries) in padded.chunks_exact_mut(line_stride).zip(matrix.chunks_exact(length)) {
        line[..length].copy_from_slice(entries);
    }
    let mut transposed = Buffer::default();
    if !is_tall {
        let lines = Lines { numbers: &padded, count: lines, stride: line_stride };
        transpose(transposed.room_for(long.next_multiple_of(T::LANES) * stride), stride, lines, length);
    }
    let tall: &[T] = if is_tall { &padded } else { &transposed };

    let [mut gram, mut factor, mut total, mut scratch] =
        [(); 4].map(|()| Buffer::new(side.next_multiple_of(T::LANES) * stride));
    let multiply = |left: &[T], right: &[T], output: &mut [T]| {
        symmetric_product(Strided::of_lines(left, side, side, stride), right, output);
    };
    symmetric_product(Strided::of_lines(tall, long, side, stride).transposed(), tall, &mut gram);
    let [a, b, c] = QUINTIC.map(T::of);
    for step in 0..steps {
        multiply(&gram, &gram, &mut factor);
        combine(&mut factor, c, &gram, b);
        factor.iter_mut().step_by(stride + 1).take(side).for_each(|diagonal| *diagonal += a);
        if step + 1 < steps {
            multiply(&gram, &factor, &mut scratch);
            multiply(&factor, &scratch, &mut gram);
        }
        if step > 0 {
            multiply(&total, &factor, &mut scratch);
        }
        std::mem::swap(&mut total, if step > 0 { &mut scratch } else { &mut factor });
    }
    let (left, right) = if is_tall { (&padded, &total) } else { (&total, &padded) };
    Product { right_stride: line_stride, ..Product::new(Strided::of_lines(left, lines, side, stride), right, length) }
        .write(matrix);
}

/// `output = left · right`, where that is symmetric: strips from the diagonal on, and then their mirror images.
fn symmetric_product<T: Number>(left: Strided<T>, right: &[T], output: &mut [T]) {
    /// A whole number of tiles, and of vectors.
    const STRIP: usize = 48;
    const LEAST_SHARED_PRODUCTS: usize = 4_000_000;
    let (side, stride) = (left.rows, spread_stride::<T>(left.rows));
    let is_shared = side * side * left.depth >= LEAST_SHARED_PRODUCTS;
    share(is_shared, output[..side * stride].chunks_mut(STRIP * stride).enumerate(), |(index, strip)| {
        let (first, rows) = (index * STRIP, strip.len() / stride);
        let width = side.next_multiple_of(T::LANES) - first;
        let product = Product { right_stride: stride, stride, ..Product::new(left, &right[first..], width) };
        product.rows(first, rows).write(&mut strip[first..]);
    });
    for first in (STRIP..side).step_by(STRIP) {
        let (above, strip) = output.split_at_mut(first * stride);
        transpose(strip, stride, Lines { numbers: &above[first..], count: first, stride }, STRIP.min(side - first));
    }
}

vectorised! {
    fn combine<T, S>(_, values: &'a mut [T], factor: T, others: &'a [T], other_factor: T) {
        for (value, &other) in values.iter_mut().zip(others) {
            *value = factor * *value + other_factor * other;
        }
    }
}

#[cfg(test)]
mod tests {
    use autoassoc_api::{Matrix, MatrixRef, random};
    use autoassoc_numerics::linalg::Svd;

    use super::*;

    #[test]
    fn it_applies_the_quintic_to_each_singular_value() {
        for (lines, length) in [(1, 5), (7, 7), (130, 19), (110, 200)] {
            let mut entries = random::normals(&mut random::stream(0, "test"), lines * length);
            let before = MatrixRef::from_row_major_slice(&entries, lines, length).to_owned();
            let Svd { left, values, right } = Svd::of(before.as_ref()).unwrap();
            let [a, b, c] = QUINTIC;
            let after = |s: f64| (0..5).fold(s / before.norm_l2(), |s: f64, _| a * s + b * s.powi(3) + c * s.powi(5));
            let expected =
                Matrix::from_fn(lines, values.len(), |i, j| left[(i, j)] * after(values[j])) * right.transpose();
            orthogonalise(&mut entries, length, 5);
            assert!((MatrixRef::from_row_major_slice(&entries, lines, length) - expected).norm_max() < 1e-12);
        }
    }

    #[test]
    fn in_f32_a_matrix_of_low_rank_keeps_its_rank() {
        let mut generator = random::stream(0, "test");
        let [left, right] = [(300, 3), (3, 200)]
            .map(|(rows, columns)| Matrix::from_fn(rows, columns, |_, _| random::normal(&mut generator)));
        let mut entries: Vec<f32> =
            (left * right).row_iter().flat_map(|row| row.iter().map(|&entry| entry as f32)).collect();
        orthogonalise(&mut entries, 200, 5);
        for (index, value) in Svd::of(Matrix::from_fn(300, 200, |i, j| entries[i * 200 + j].into()).as_ref())
            .unwrap()
            .values
            .into_iter()
            .enumerate()
        {
            assert!(if index < 3 { 0.6..1.25 } else { 0.0..1e-2 }.contains(&value), "{index}: {value}");
        }
    }
}
