//! Lines as columns, in squares that fit the processor's shuffles.

#![allow(unsafe_code, reason = "bounds are checked once, and the compiler does not find these shuffles itself")]

use pulp::Simd;

use crate::{Number, vectorised};

/// Lines of numbers, each `stride` after the last.
#[derive(Clone, Copy)]
pub struct Lines<'a, T> {
    pub numbers: &'a [T],
    pub count: usize,
    pub stride: usize,
}

/// A distance between lines of that length at which they do not all compete for the same few places in the cache.
pub fn spread_stride<T: Number>(length: usize) -> usize {
    let vectors = length.div_ceil(T::LANES);
    T::LANES * if vectors > 8 { vectors | 1 } else { vectors }
}

vectorised! {
    /// Transposes the first `length` numbers of each line into a column of `target`.
    ///
    /// Both sides are rounded up to half of [`Number::LANES`]. The columns past the last line repeat it.
    pub fn transpose<T, S>(_, target: &'a mut [T], target_stride: usize, lines: Lines<'a, T>, length: usize) {
        let side = T::LANES / 2;
        let (length, columns) = (length.next_multiple_of(side), lines.count.next_multiple_of(side));
        assert!(lines.count > 0 && length > 0 && lines.numbers.len() >= (lines.count - 1) * lines.stride + length);
        assert!(target.len() >= (length - 1) * target_stride + columns);
        for first in (0..lines.count).step_by(side) {
            let start_of = |line: usize| (first + line).min(lines.count - 1) * lines.stride;
            let sources: [*const T; 8] = std::array::from_fn(|line| lines.numbers[start_of(line)..].as_ptr());
            for along in (0..length).step_by(side) {
                // SAFETY: the square lies within both slices, by the assertions.
                unsafe {
                    let corner = target.as_mut_ptr().add(along * target_stride + first);
                    square::<T, S>(corner, target_stride, &sources, along);
                }
            }
        }
    }
}

/// # Safety
/// Half of `T::LANES` numbers from `along` in as many `sources`, and as many lines of `target`, must be in bounds.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the vectors in registers")]
#[cfg_attr(not(target_arch = "x86_64"), allow(clippy::extra_unused_type_parameters))]
unsafe fn square<T: Number, S: Simd>(target: *mut T, stride: usize, sources: &[*const T; 8], along: usize) {
    // SAFETY: the caller vouches for the bounds, and four lanes of f64 mean that the processor has AVX.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if S::F64_LANES >= 4 {
            use std::arch::x86_64::*;
            // Each vector gets half of a line and the same half of another, which saves a round of shuffles.
            for half in 0..2 {
                let along = along + half * T::LANES / 4;
                let target = target.add(half * T::LANES / 4 * stride);
                if T::IS_DOUBLE {
                    let a = _mm256_loadu2_m128d(sources[2].add(along).cast(), sources[0].add(along).cast());
                    let b = _mm256_loadu2_m128d(sources[3].add(along).cast(), sources[1].add(along).cast());
                    _mm256_storeu_pd(target.cast(), _mm256_unpacklo_pd(a, b));
                    _mm256_storeu_pd(target.add(stride).cast(), _mm256_unpackhi_pd(a, b));
                } else {
                    let mut lines = [_mm256_setzero_ps(); 4];
                    for line in 0..4 {
                        lines[line] =
                            _mm256_loadu2_m128(sources[line + 4].add(along).cast(), sources[line].add(along).cast());
                    }
                    let [a, b, c, d] = lines;
                    let (low, next_low) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
                    let (high, next_high) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
                    _mm256_storeu_ps(target.cast(), _mm256_shuffle_ps::<0x44>(low, next_low));
                    _mm256_storeu_ps(target.add(stride).cast(), _mm256_shuffle_ps::<0xee>(low, next_low));
                    _mm256_storeu_ps(target.add(2 * stride).cast(), _mm256_shuffle_ps::<0x44>(high, next_high));
                    _mm256_storeu_ps(target.add(3 * stride).cast(), _mm256_shuffle_ps::<0xee>(high, next_high));
                }
            }
            return;
        }
        for row in 0..T::LANES / 2 {
            for line in 0..T::LANES / 2 {
                *target.add(row * stride + line) = *sources[line].add(along + row);
            }
        }
    }
}
