//! The Newton-Schulz iteration of Muon.

use crate::elementwise::dot;
use crate::product::{Onto, Product, Strided, TILE_HEIGHT};
use crate::team::share;
use crate::{Buffer, Number, vectorised};

/// Each step takes a singular value s to as + bs³ + cs⁵, with these a, b and c (Jordan et al., 2024).
const QUINTIC: [f64; 3] = [3.4445, -4.7750, 2.0315];

/// Takes each singular value of a matrix, stored in lines of `length`, to about 1. Its singular vectors stay.
pub fn orthogonalise<T: Number>(matrix: &mut [T], length: usize, steps: usize) {
    let norm = dot(matrix, matrix).sqrt();
    if norm == T::zero() {
        return;
    }
    // As a tall matrix X, whose Gram matrix X′X is the smaller of the two.
    let lines = matrix.len() / length;
    let (long, short) = (lines.max(length), lines.min(length));
    let width = short.next_multiple_of(T::LANES);
    let (line_stride, place_stride) = if lines >= length { (width, 1) } else { (1, width) };
    let [mut tall, mut next] = [(); 2].map(|()| Buffer::new(long * width));
    let [mut gram, mut factor] = [(); 2].map(|()| Buffer::new(short * width));
    for (line, entries) in matrix.chunks_exact(length).enumerate() {
        let places = tall[line * line_stride..].iter_mut().step_by(place_stride);
        places.zip(entries).for_each(|(place, &entry)| *place = entry * norm.recip());
    }
    let [a, b, c] = QUINTIC.map(T::of);
    for _ in 0..steps {
        symmetric_product(Strided::of_lines(&tall, long, short, width).transposed(), &tall, &mut gram);
        symmetric_product(Strided::of_lines(&gram, short, short, width), &gram, &mut factor);
        combine(&mut factor, c, &gram, b);
        factor.iter_mut().step_by(width + 1).for_each(|diagonal| *diagonal += a);
        by_strips(&mut next, width, short, |first, strip| {
            let left = Strided::of_lines(&tall[first * width..], strip.len() / width, short, width);
            Product::new(left, &factor, width).write(strip);
        });
        std::mem::swap(&mut tall, &mut next);
    }
    for (line, entries) in matrix.chunks_exact_mut(length).enumerate() {
        entries
            .iter_mut()
            .zip(tall[line * line_stride..].iter().step_by(place_stride))
            .for_each(|(entry, &place)| *entry = place);
    }
}

/// `output = left · right`, where that is known to be symmetric, and `right` and `output` have padded lines.
fn symmetric_product<T: Number>(left: Strided<T>, right: &[T], output: &mut [T]) {
    let width = left.rows.next_multiple_of(T::LANES);
    by_strips(output, width, left.depth, |first, strip| {
        let left = Strided { entries: &left.entries[first * left.row_stride..], rows: strip.len() / width, ..left };
        Product { onto: Onto::Zero, ..Product::new(left, right, width) }.write(strip);
    });
}

/// Gives `work` each strip of the output with its first line, for a product of that `depth`.
fn by_strips<T: Number>(output: &mut [T], width: usize, depth: usize, work: impl Fn(usize, &mut [T]) + Sync) {
    const LINES: usize = 16 * TILE_HEIGHT;
    const LEAST_SHARED_PRODUCTS: usize = 2_000_000;
    let is_shared = output.len() * depth >= LEAST_SHARED_PRODUCTS;
    share(is_shared, output.chunks_mut(LINES * width).enumerate(), |(index, strip)| work(index * LINES, strip));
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
    use autoassoc_api::linalg::Svd;
    use autoassoc_api::{Matrix, MatrixRef, random};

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
}
