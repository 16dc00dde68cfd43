//! Σ over rows of major ⊗ minor: a weight matrix's gradient, from its deltas and its inputs.

use pulp::Simd;

use crate::blocks::Block;
use crate::number::lanes;
use crate::product::{Product, Strided};
use crate::transpose::{Lines, spread_stride, transpose};
use crate::{Buffer, Number, vectorised};

/// Up to this many lines, a vector along them would be mostly padding, so dot products are faster.
pub const MOST_DOTTED: usize = 4;

/// Which side of a block is transposed so that vectors run along it.
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Dots,
    /// The minor side, which sums straight into the target.
    Direct,
    /// The major side, which sums apart until it is drained.
    Flipped,
}

/// A running sum over blocks, for a target with a line of `minor` numbers for each of `major`.
pub struct OuterSum<T> {
    major: usize,
    minor: usize,
    method: Method,
    transposed: RowMajor<T>,
    flipped: Buffer<T>,
}

impl<T: Number> OuterSum<T> {
    pub fn new(major: usize, minor: usize) -> Self {
        // In multiplications of vectors for each row; transposing a number costs about a third of one.
        let cost = |kept: usize, transposed: usize| kept * transposed.div_ceil(T::LANES) + transposed / 3;
        let method = if major.min(minor) <= MOST_DOTTED {
            Method::Dots
        } else if 10 * cost(minor, major) < 9 * cost(major, minor) {
            Method::Flipped
        } else {
            Method::Direct
        };
        Self { major, minor, method, transposed: RowMajor::default(), flipped: Buffer::default() }
    }

    /// Adds a block's products, to `target` or until it is [drained](Self::drain_into).
    pub fn add(&mut self, target: &mut [T], major: &[T], minor: &[T], block: Block<T>) {
        let (major, minor) = (&major[..self.major * block.width], &minor[..self.minor * block.width]);
        match self.method {
            Method::Dots if self.minor <= self.major => add_dots(target, (self.minor, 1), major, minor, block.width),
            Method::Dots => add_dots(target, (1, self.minor), minor, major, block.width),
            Method::Direct => {
                self.transposed.fill(minor, block);
                self.transposed.product(major, block).add_to(target);
            }
            Method::Flipped => {
                self.transposed.fill(major, block);
                let width = self.major.next_multiple_of(T::LANES);
                Product { width, stride: width, ..self.transposed.product(minor, block) }
                    .add_to(self.flipped.room_for(self.minor * width));
            }
        }
    }

    /// Adds what is summed apart to `target`, and starts again from zero.
    pub fn drain_into(&mut self, target: &mut [T]) {
        let stride = self.major.next_multiple_of(T::LANES);
        if !self.flipped.is_empty() {
            for (major, line) in target.chunks_exact_mut(self.minor).take(self.major).enumerate() {
                line.iter_mut()
                    .zip(self.flipped[major..].iter().step_by(stride))
                    .for_each(|(entry, &sum)| *entry += sum);
            }
            self.flipped.fill(T::zero());
        }
    }
}

/// A block's features with a line for each row.
#[derive(Default)]
pub struct RowMajor<T> {
    pub numbers: Buffer<T>,
    pub features: usize,
}

impl<T: Number> RowMajor<T> {
    pub fn stride(&self) -> usize {
        spread_stride::<T>(self.features)
    }

    /// Transposes a block that has a line for each feature.
    pub fn fill(&mut self, lines: &[T], block: Block<T>) {
        self.features = lines.len() / block.width;
        let (stride, lines) = (self.stride(), Lines { numbers: lines, count: self.features, stride: block.width });
        transpose(self.numbers.room_for(block.width * stride), stride, lines, block.rows);
    }

    /// The sum over the block's rows of each of `lines` times each of these features.
    pub fn product<'a>(&'a self, lines: &'a [T], block: Block<T>) -> Product<'a, T> {
        let left = Strided::of_lines(lines, lines.len() / block.width, block.rows, block.width);
        Product { right_stride: self.stride(), ..Product::new(left, &self.numbers, self.features) }
    }
}

vectorised! {
    /// Adds the dot product of line i of `many` and line j of `few` to `sums` at i and j times their `strides`.
    pub fn add_dots<T, S>(simd, sums: &'a mut [T], strides: (usize, usize), many: &'a [T], few: &'a [T], width: usize) {
        let dots = Dots { simd, strides, many, few, width };
        match few.len() / width {
            1 => dots.add::<1>(sums),
            2 => dots.add::<2>(sums),
            3 => dots.add::<3>(sums),
            _ => dots.add::<MOST_DOTTED>(sums),
        }
    }
}

struct Dots<'a, T, S> {
    simd: S,
    strides: (usize, usize),
    many: &'a [T],
    few: &'a [T],
    width: usize,
}

impl<T: Number, S: Simd> Dots<'_, T, S> {
    /// Several lines of `many` at a time, since one running sum alone would wait on itself.
    #[inline(always)]
    fn add<const FEW: usize>(&self, sums: &mut [T]) {
        let (count, mut line) = (self.many.len() / self.width, 0);
        macro_rules! groups {
            ($($lines:literal)*) => {$(
                while $lines * FEW <= 12 && count - line >= $lines {
                    self.add_group::<$lines, FEW>(sums, line);
                    line += $lines;
                }
            )*};
        }
        groups!(4 2 1);
    }

    #[inline(always)]
    #[allow(clippy::needless_range_loop, reason = "constant indices keep the sums in registers")]
    fn add_group<const LINES: usize, const FEW: usize>(&self, sums: &mut [T], first: usize) {
        let (simd, vectors) = (self.simd, self.width / lanes::<T, S>());
        let (mut many, mut few) = ([&[][..]; LINES], [&[][..]; FEW]);
        for i in 0..LINES {
            many[i] = &T::vectors::<S>(self.many)[(first + i) * vectors..][..vectors];
        }
        for j in 0..FEW {
            few[j] = &T::vectors::<S>(self.few)[j * vectors..][..vectors];
        }
        let mut partial = [[T::splat(simd, T::zero()); FEW]; LINES];
        for k in 0..vectors {
            for i in 0..LINES {
                for j in 0..FEW {
                    partial[i][j] = T::times_plus(simd, many[i][k], few[j][k], partial[i][j]);
                }
            }
        }
        for i in 0..LINES {
            for j in 0..FEW {
                sums[(first + i) * self.strides.0 + j * self.strides.1] += T::total(simd, partial[i][j]);
            }
        }
    }
}
