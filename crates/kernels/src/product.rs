//! The one matrix product that every layer is made of: broadcast numbers times lines of vectors.
//!
//! Each entry is summed in order of depth, so no division of the work changes a bit.

#![allow(unsafe_code, reason = "bounds are checked once a product, outside its innermost loop")]

use std::ops::Range;

use pulp::Simd;

use crate::number::lanes;
use crate::simd::prefetch;
use crate::team::share;
use crate::{Number, vectorised};

/// The most rows of a tile.
pub const TILE_HEIGHT: usize = 6;
/// Lines of more vectors than this are taken a tile's width at a time.
const LONG_LINE: usize = 16;

/// A matrix whose entries are read one at a time, so that any strides do.
#[derive(Clone, Copy)]
pub struct Strided<'a, T> {
    pub entries: &'a [T],
    pub rows: usize,
    pub depth: usize,
    pub row_stride: usize,
    pub depth_stride: usize,
}

impl<'a, T> Strided<'a, T> {
    /// The first `depth` numbers of `rows` lines.
    pub fn of_lines(entries: &'a [T], rows: usize, depth: usize, stride: usize) -> Self {
        Self { entries, rows, depth, row_stride: stride, depth_stride: 1 }
    }

    pub fn transposed(self) -> Self {
        let Self { entries, rows, depth, row_stride, depth_stride } = self;
        Self { entries, rows: depth, depth: rows, row_stride: depth_stride, depth_stride: row_stride }
    }
}

/// What a product is added to.
#[derive(Clone, Copy)]
pub enum Onto<'a, T> {
    Zero,
    /// What the output holds already.
    Output,
    /// The outer product of a number for each row with one line.
    Bias(&'a [T], &'a [T]),
}

/// `output = (onto + left · right) · factors`, entry by entry for the factors.
#[derive(Clone, Copy)]
pub struct Product<'a, T> {
    pub left: Strided<'a, T>,
    /// Lines that are padded to whole vectors.
    pub right: &'a [T],
    pub right_stride: usize,
    /// The length of the output's lines, and the distance between them.
    pub width: usize,
    pub stride: usize,
    pub onto: Onto<'a, T>,
    /// Laid out as the output. They and a bias need a width of whole vectors.
    pub factors: Option<&'a [T]>,
}

impl<'a, T: Number> Product<'a, T> {
    /// `left · right`, where `right` and the output have lines of `width` numbers.
    pub fn new(left: Strided<'a, T>, right: &'a [T], width: usize) -> Self {
        Self { left, right, right_stride: width, width, stride: width, onto: Onto::Zero, factors: None }
    }

    /// Idle threads take some of the rows of a large product.
    pub fn write(self, output: &mut [T]) {
        const LEAST_SHARED_PRODUCTS: usize = 3_000_000;
        const PARTS: usize = 6;
        let Self { left, width, stride, .. } = self;
        if left.rows * left.depth * width < LEAST_SHARED_PRODUCTS || left.rows < 2 * PARTS * TILE_HEIGHT {
            return multiply(output, self);
        }
        let rows = left.rows.div_ceil(PARTS).next_multiple_of(TILE_HEIGHT);
        share(
            true,
            output[..(left.rows - 1) * stride + width].chunks_mut(rows * stride).enumerate(),
            |(index, part)| {
                multiply(part, self.rows(index * rows, part.len().div_ceil(stride)));
            },
        );
    }

    /// The product that gives `count` of the output's lines.
    pub fn rows(self, first: usize, count: usize) -> Self {
        Self {
            left: Strided { entries: &self.left.entries[first * self.left.row_stride..], rows: count, ..self.left },
            onto: if let Onto::Bias(column, line) = self.onto { Onto::Bias(&column[first..], line) } else { self.onto },
            factors: self.factors.map(|factors| &factors[first * self.stride..]),
            ..self
        }
    }

    pub fn add_to(self, output: &mut [T]) {
        Self { onto: Onto::Output, ..self }.write(output);
    }

    fn check_bounds(&self, output: &[T]) {
        let Self { left, right, right_stride, width, stride, .. } = *self;
        let is_whole = width.is_multiple_of(T::LANES);
        assert!(width > 0 && left.rows > 0 && left.depth > 0);
        let extent = (left.rows - 1) * stride + width;
        assert!(output.len() >= extent);
        assert!(right.len() >= (left.depth - 1) * right_stride + width.next_multiple_of(T::LANES));
        assert!(left.entries.len() > (left.rows - 1) * left.row_stride + (left.depth - 1) * left.depth_stride);
        assert!(self.factors.is_none_or(|factors| is_whole && factors.len() >= extent));
        if let Onto::Bias(column, line) = self.onto {
            assert!(is_whole && column.len() >= left.rows && line.len() >= width);
        }
    }
}

/// The tiles that cover `count` rows or vectors, none larger than `most`, and none so small that it leaves the
/// multipliers waiting.
#[inline(always)]
fn tiles(count: usize, most: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = count - start;
        let size = if rest >= 2 * most {
            most
        } else if rest > most {
            rest.div_ceil(2)
        } else {
            rest
        };
        start += size;
        (size > 0).then_some(start - size..start)
    })
}

vectorised! {
    fn multiply<T, S>(simd, output: &'a mut [T], product: Product<'a, T>) {
        /// The depth that goes at once, so that the lines of `right` stay in the second-level cache.
        const DEPTH_ALONG_ROWS: usize = 1024;
        /// Less where each step of depth is in another page.
        const DEPTH_ACROSS_ROWS: usize = 64;
        product.check_bounds(output);
        let left = product.left;
        let vectors = product.width.div_ceil(lanes::<T, S>());
        let most_vectors = if S::REGISTER_COUNT >= 32 { 4 } else { 2 };
        // With long lines, a few vectors of each stay in the first-level cache while every row of `left` passes.
        let panel = if vectors > LONG_LINE { most_vectors } else { vectors };
        for depth in tiles(left.depth, if left.depth_stride == 1 { DEPTH_ALONG_ROWS } else { DEPTH_ACROSS_ROWS }) {
            let stage = Stage {
                simd,
                output: output.as_mut_ptr(),
                product: Product {
                    onto: if depth.start == 0 { product.onto } else { Onto::Output },
                    factors: product.factors.filter(|_| depth.end == left.depth),
                    ..product
                },
                depth,
            };
            for panel in tiles(vectors, panel) {
                for rows in tiles(left.rows, TILE_HEIGHT) {
                    for tile in tiles(panel.len(), most_vectors) {
                        let (row, column) = (rows.start, (panel.start + tile.start) * lanes::<T, S>());
                        macro_rules! by_size {
                            ($($height:literal)*) => {
                                match (rows.len(), tile.len()) {
                                    $(
                                        ($height, 1) => stage.tile::<$height, 1>(row, column),
                                        ($height, 2) => stage.tile::<$height, 2>(row, column),
                                        ($height, 3) if most_vectors > 2 => stage.tile::<$height, 3>(row, column),
                                        ($height, 4) if most_vectors > 2 => stage.tile::<$height, 4>(row, column),
                                    )*
                                    _ => unreachable!("no tile is larger"),
                                }
                            };
                        }
                        // SAFETY: the tile lies within the bounds that were checked.
                        unsafe { by_size!(1 2 3 4 5 6) };
                    }
                }
            }
        }
    }
}

/// One stretch of a product's depth.
struct Stage<'a, T, S> {
    simd: S,
    output: *mut T,
    product: Product<'a, T>,
    depth: Range<usize>,
}

impl<T: Number, S: Simd> Stage<'_, T, S> {
    /// # Safety
    /// `HEIGHT` rows from `row` must lie within the output, and `VECTORS` vectors from `column` must start within it.
    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    unsafe fn tile<const HEIGHT: usize, const VECTORS: usize>(&self, row: usize, column: usize) {
        let (simd, Product { left, right, right_stride, width, stride, onto, factors }) = (self.simd, self.product);
        let (lanes, zero) = (lanes::<T, S>(), T::splat(simd, T::zero()));
        let last_lanes = lanes.min(width - column - (VECTORS - 1) * lanes);
        // SAFETY: every offset is within the bounds that `check_bounds` asserts.
        unsafe {
            let output = self.output.add(row * stride + column);
            let mut sums = [[zero; VECTORS]; HEIGHT];
            match onto {
                Onto::Zero => {}
                Onto::Output => {
                    for i in 0..HEIGHT {
                        for j in 0..VECTORS {
                            let place = output.add(i * stride + j * lanes);
                            sums[i][j] = if j + 1 == VECTORS && last_lanes < lanes {
                                T::load_part(simd, std::slice::from_raw_parts(place, last_lanes))
                            } else {
                                read::<T, S>(place)
                            };
                        }
                    }
                }
                Onto::Bias(biases, ones) => {
                    for i in 0..HEIGHT {
                        let bias = T::splat(simd, *biases.get_unchecked(row + i));
                        for j in 0..VECTORS {
                            sums[i][j] = T::times(simd, bias, read::<T, S>(ones.as_ptr().add(column + j * lanes)));
                        }
                    }
                }
            }
            let entries = left.entries.as_ptr().add(row * left.row_stride);
            // What the next tiles need: along the rows that are crossed, the next vectors of long lines,
            // or the next rows.
            let (ahead, ahead_stride) = if left.depth_stride > 1 {
                (entries.wrapping_add(2 * T::LANES), left.depth_stride)
            } else if width > LONG_LINE * lanes {
                (
                    right.as_ptr().wrapping_add(column + VECTORS * lanes + row / HEIGHT % VECTORS * T::LANES),
                    right_stride,
                )
            } else {
                (entries.wrapping_add(HEIGHT * left.row_stride), HEIGHT)
            };
            for k in self.depth.clone() {
                let mut vectors = [zero; VECTORS];
                for j in 0..VECTORS {
                    vectors[j] = read::<T, S>(right.as_ptr().add(k * right_stride + column + j * lanes));
                }
                prefetch(ahead.wrapping_add(k * ahead_stride));
                for i in 0..HEIGHT {
                    let entry = T::splat(simd, *entries.add(i * left.row_stride + k * left.depth_stride));
                    for j in 0..VECTORS {
                        sums[i][j] = T::times_plus(simd, entry, vectors[j], sums[i][j]);
                    }
                }
            }
            if let Some(factors) = factors {
                for i in 0..HEIGHT {
                    for j in 0..VECTORS {
                        let place = factors.as_ptr().add((row + i) * stride + column + j * lanes);
                        sums[i][j] = T::times(simd, sums[i][j], read::<T, S>(place));
                    }
                }
            }
            for i in 0..HEIGHT {
                for j in 0..VECTORS {
                    let place = output.add(i * stride + j * lanes);
                    if j + 1 == VECTORS && last_lanes < lanes {
                        T::store_part(simd, std::slice::from_raw_parts_mut(place, last_lanes), sums[i][j]);
                    } else {
                        place.cast::<T::Vector<S>>().write_unaligned(sums[i][j]);
                    }
                }
            }
        }
    }
}

/// # Safety
/// A whole vector must lie at `place`.
#[inline(always)]
unsafe fn read<T: Number, S: Simd>(place: *const T) -> T::Vector<S> {
    // SAFETY: the caller's.
    unsafe { place.cast::<T::Vector<S>>().read_unaligned() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Small whole numbers, whose products and sums are exact in either type.
    fn numbers<T: Number>(count: usize, seed: usize) -> Vec<T> {
        (0..count).map(|index| T::of(((index * 7 + seed) * (index + 3) % 11) as f64 - 5.0)).collect()
    }

    fn assert_exact<T: Number>() {
        for (rows, depth, width) in [(1, 1, 1), (7, 3, 17), (13, 600, 48), (20, 1100, 5), (5, 130, 333)] {
            let stride = usize::next_multiple_of(width, T::LANES);
            let (entries, right) = (numbers::<T>(rows * depth, 1), numbers::<T>(depth * stride, 2));
            for left in [
                Strided::of_lines(&entries, rows, depth, depth),
                Strided::of_lines(&entries, depth, rows, rows).transposed(),
            ] {
                let mut output = numbers::<T>(rows * width + 1, 3);
                let mut expected = output.clone();
                for (i, j, k) in
                    (0..rows).flat_map(|i| (0..width).flat_map(move |j| (0..depth).map(move |k| (i, j, k))))
                {
                    expected[i * width + j] +=
                        entries[i * left.row_stride + k * left.depth_stride] * right[k * stride + j];
                }
                Product { right_stride: stride, ..Product::new(left, &right, width) }.add_to(&mut output);
                assert_eq!(output, expected, "{rows} x {depth} x {width}");
            }
        }
    }

    #[test]
    fn products_are_exact_across_every_kind_of_edge() {
        assert_exact::<f32>();
        assert_exact::<f64>();
    }
}
