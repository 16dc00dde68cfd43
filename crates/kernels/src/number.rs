//! The two number types, with their vectors.

use autoassoc_api::Scalar;
use pulp::Simd;

/// The bytes of a cache line, and of the widest vector.
pub const LINE_BYTES: usize = 64;

mod sealed {
    pub trait Sealed {}
    impl Sealed for f32 {}
    impl Sealed for f64 {}
}

/// `f32` or `f64`, with what the kernels need of it. No other type may implement it, since unsafe code trusts its sizes.
#[allow(missing_docs, reason = "the vector operations are pulp's, under one name for both types")]
pub trait Number: Scalar + sealed::Sealed {
    /// The numbers in the widest vector. Every line of rows is padded to a multiple of this.
    const LANES: usize = LINE_BYTES / size_of::<Self>();
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: Self;
    /// ln 2 in two parts, the first short enough that its multiples are exact.
    const LN_2: [Self; 2];
    /// Stopping the exponential here keeps later products out of the slow subnormal range.
    const LEAST_EXPONENT: Self;
    /// Whether series need the terms for 53 bits, and not for 24.
    const IS_DOUBLE: bool = size_of::<Self>() == 8;

    type Vector<S: Simd>: Copy;

    /// 2ᵏ, from k + [`ROUNDER`](Self::ROUNDER).
    fn power_of_two(shifted: Self) -> Self;

    fn splat<S: Simd>(simd: S, value: Self) -> Self::Vector<S>;
    fn plus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn minus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn times<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>) -> Self::Vector<S>;
    fn times_plus<S: Simd>(simd: S, a: Self::Vector<S>, b: Self::Vector<S>, c: Self::Vector<S>) -> Self::Vector<S>;
    fn total<S: Simd>(simd: S, vector: Self::Vector<S>) -> Self;
    fn load_part<S: Simd>(simd: S, numbers: &[Self]) -> Self::Vector<S>;
    fn store_part<S: Simd>(simd: S, numbers: &mut [Self], vector: Self::Vector<S>);
    /// The whole vectors of a slice.
    fn vectors<S: Simd>(numbers: &[Self]) -> &[Self::Vector<S>];
    fn vectors_mut<S: Simd>(numbers: &mut [Self]) -> &mut [Self::Vector<S>];
}

/// The numbers in one of this instruction set's vectors.
#[inline(always)]
pub const fn lanes<T: Number, S: Simd>() -> usize {
    size_of::<T::Vector<S>>() / size_of::<T>()
}

macro_rules! vector_operations {
    (
        $vector:ident: $splat:ident $add:ident $sub:ident $mul:ident $mul_add:ident $sum:ident
        $load:ident $store:ident $view:ident $view_mut:ident
    ) => {
        type Vector<S: Simd> = S::$vector;

        #[inline(always)]
        fn splat<S: Simd>(simd: S, value: Self) -> S::$vector {
            simd.$splat(value)
        }
        #[inline(always)]
        fn plus<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
            simd.$add(a, b)
        }
        #[inline(always)]
        fn minus<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
            simd.$sub(a, b)
        }
        #[inline(always)]
        fn times<S: Simd>(simd: S, a: S::$vector, b: S::$vector) -> S::$vector {
            simd.$mul(a, b)
        }
        #[inline(always)]
        fn times_plus<S: Simd>(simd: S, a: S::$vector, b: S::$vector, c: S::$vector) -> S::$vector {
            simd.$mul_add(a, b, c)
        }
        #[inline(always)]
        fn total<S: Simd>(simd: S, vector: S::$vector) -> Self {
            simd.$sum(vector)
        }
        #[inline(always)]
        fn load_part<S: Simd>(simd: S, numbers: &[Self]) -> S::$vector {
            simd.$load(numbers)
        }
        #[inline(always)]
        fn store_part<S: Simd>(simd: S, numbers: &mut [Self], vector: S::$vector) {
            simd.$store(numbers, vector)
        }
        #[inline(always)]
        fn vectors<S: Simd>(numbers: &[Self]) -> &[S::$vector] {
            S::$view(numbers).0
        }
        #[inline(always)]
        fn vectors_mut<S: Simd>(numbers: &mut [Self]) -> &mut [S::$vector] {
            S::$view_mut(numbers).0
        }
    };
}

impl Number for f64 {
    const ROUNDER: Self = 1.5 * (1_u64 << 52) as Self;
    const LN_2: [Self; 2] = {
        let high = Self::from_bits(std::f64::consts::LN_2.to_bits() & !0xffff_ffff);
        [high, (std::f64::consts::LN_2 - high) + 2.319_046_813_846_299_6e-17]
    };
    const LEAST_EXPONENT: Self = -300.0;

    #[inline(always)]
    fn power_of_two(shifted: Self) -> Self {
        Self::from_bits(shifted.to_bits().wrapping_add(1023) << 52)
    }

    vector_operations!(f64s: splat_f64s add_f64s sub_f64s mul_f64s mul_add_e_f64s reduce_sum_f64s
        partial_load_f64s partial_store_f64s as_simd_f64s as_mut_simd_f64s);
}

impl Number for f32 {
    const ROUNDER: Self = 1.5 * (1 << 23) as Self;
    const LN_2: [Self; 2] = {
        let high = Self::from_bits(std::f32::consts::LN_2.to_bits() & !0xfff);
        [high, (std::f64::consts::LN_2 - high as f64) as Self]
    };
    const LEAST_EXPONENT: Self = -36.0;

    #[inline(always)]
    fn power_of_two(shifted: Self) -> Self {
        Self::from_bits(shifted.to_bits().wrapping_add(127) << 23)
    }

    vector_operations!(f32s: splat_f32s add_f32s sub_f32s mul_f32s mul_add_e_f32s reduce_sum_f32s
        partial_load_f32s partial_store_f32s as_simd_f32s as_mut_simd_f32s);
}
