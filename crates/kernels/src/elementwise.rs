//! Arithmetic on whole lines of numbers.

use crate::vectorised;

vectorised! {
    /// `values *= factors`.
    pub fn multiply_by<T, S>(_, values: &'a mut [T], factors: &'a [T]) {
        for (value, &factor) in values.iter_mut().zip(factors) {
            *value *= factor;
        }
    }
}

vectorised! {
    /// `values += left · right`.
    pub fn add_products<T, S>(_, values: &'a mut [T], left: &'a [T], right: &'a [T]) {
        for ((value, &left), &right) in values.iter_mut().zip(left).zip(right) {
            *value += left * right;
        }
    }
}

vectorised! {
    /// `values += factor · others`.
    pub fn add_scaled<T, S>(_, values: &'a mut [T], factor: T, others: &'a [T]) {
        for (value, &other) in values.iter_mut().zip(others) {
            *value += factor * other;
        }
    }
}

vectorised! {
    /// The inner product of two slices of one length.
    pub fn dot<T, S>(simd, left: &'a [T], right: &'a [T]) -> T {
        let (lefts, _) = T::vectors::<S>(left).as_chunks::<4>();
        let (rights, _) = T::vectors::<S>(right).as_chunks::<4>();
        // One running sum alone would wait on itself.
        let mut sums = [T::splat(simd, T::zero()); 4];
        for (left, right) in lefts.iter().zip(rights) {
            for i in 0..4 {
                sums[i] = T::times_plus(simd, left[i], right[i], sums[i]);
            }
        }
        let (lanes, done) = (crate::number::lanes::<T, S>(), size_of_val(lefts) / size_of::<T>());
        for (left, right) in left[done..].chunks(lanes).zip(right[done..].chunks(lanes)) {
            sums[0] = T::times_plus(simd, T::load_part(simd, left), T::load_part(simd, right), sums[0]);
        }
        T::total(simd, T::plus(simd, T::plus(simd, sums[0], sums[1]), T::plus(simd, sums[2], sums[3])))
    }
}

/// 1, −1, or 0 at 0.
#[inline(always)]
pub fn sign<T: crate::Number>(value: T) -> T {
    if value == T::zero() { value } else { T::one().copysign(value) }
}
