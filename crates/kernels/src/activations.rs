//! The built-in activations with their derivatives, free of branches so that they vectorise.
//!
//! The exponential is a loop of its own. Within one long loop body, each step would wait on the last.

use autoassoc_api::ActivationKernel;
use pulp::Simd;

use crate::Number;
use crate::simd::mul_add;

/// How many sums go through the stages together.
const BATCH: usize = 128;

/// eˣ as 2ᵏ and eʳ − 1, from which eˣ and eˣ − 1 both follow to full precision.
#[derive(Clone, Copy)]
struct Exponential<T> {
    power: T,
    rest: T,
}

impl<T: Number> Exponential<T> {
    #[inline(always)]
    fn value<S: Simd>(self) -> T {
        mul_add::<T, S>(self.power, self.rest, self.power)
    }

    #[inline(always)]
    fn less_one<S: Simd>(self) -> T {
        mul_add::<T, S>(self.power, self.rest, self.power - T::one())
    }
}

/// An activation in terms of one exponential.
trait Formula {
    /// The exponent that it needs at the sum `a`, which is at most 0; `None` if it needs none.
    fn exponent<T: Number>(a: T) -> Option<T>;

    /// The output and its first three derivatives. The compiler drops those that are not used.
    fn derivatives<T: Number, S: Simd>(a: T, exponential: Exponential<T>) -> [T; 4];
}

#[inline(always)]
fn exponentials<F: Formula, T: Number, S: Simd>(sums: &[T], powers: &mut [T; BATCH], rests: &mut [T; BATCH]) {
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut terms, mut n) = ([1.0; 14], 1);
        while n < 14 {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };
    for ((&sum, power), rest) in sums.iter().zip(powers).zip(&mut *rests) {
        // NaN passes through.
        let x = F::exponent(sum).unwrap_or_default();
        let x = if x < T::LEAST_EXPONENT { T::LEAST_EXPONENT } else { x };
        let shifted = mul_add::<T, S>(x, T::of(std::f64::consts::LOG2_E), T::ROUNDER);
        let k = shifted - T::ROUNDER;
        *rest = mul_add::<T, S>(k, -T::LN_2[1], mul_add::<T, S>(k, -T::LN_2[0], x));
        *power = T::power_of_two(shifted);
    }
    for r in &mut rests[..sums.len()] {
        // Even and odd terms apart halve the chain of dependent operations.
        let (square, pairs) = (*r * *r, if T::IS_DOUBLE { 6 } else { 3 });
        let (mut even, mut odd) = (T::of(INVERSE_FACTORIALS[2 * pairs]), T::of(INVERSE_FACTORIALS[2 * pairs + 1]));
        for pair in (1..pairs).rev() {
            even = mul_add::<T, S>(even, square, T::of(INVERSE_FACTORIALS[2 * pair]));
            odd = mul_add::<T, S>(odd, square, T::of(INVERSE_FACTORIALS[2 * pair + 1]));
        }
        *r = mul_add::<T, S>(mul_add::<T, S>(odd, *r, even), square, *r);
    }
}

#[inline(always)]
fn apply<F: Formula, T: Number, S: Simd>(values: &mut [T], slopes: &mut [T], higher: &mut [&mut [T]]) {
    let (mut powers, mut rests) = ([T::zero(); BATCH], [T::zero(); BATCH]);
    for (index, (values, slopes)) in values.chunks_mut(BATCH).zip(slopes.chunks_mut(BATCH)).enumerate() {
        if F::exponent(T::zero()).is_some() {
            exponentials::<F, T, S>(values, &mut powers, &mut rests);
        }
        let exponentials = || powers.iter().zip(&rests).map(|(&power, &rest)| Exponential { power, rest });
        if let [second, ..] = higher {
            for ((&sum, exponential), second) in values.iter().zip(exponentials()).zip(&mut second[index * BATCH..]) {
                *second = F::derivatives::<T, S>(sum, exponential)[2];
            }
        }
        if let [_, third] = higher {
            for ((&sum, exponential), third) in values.iter().zip(exponentials()).zip(&mut third[index * BATCH..]) {
                *third = F::derivatives::<T, S>(sum, exponential)[3];
            }
        }
        for ((value, slope), exponential) in values.iter_mut().zip(slopes).zip(exponentials()) {
            [*value, *slope, _, _] = F::derivatives::<T, S>(*value, exponential);
        }
    }
}

/// The sigmoid of a and its first three derivatives, from `tail` = e^−|a|.
#[inline(always)]
fn logistic<T: Number>(a: T, tail: T) -> [T; 4] {
    let upper = T::one() / (T::one() + tail);
    let lower = tail * upper;
    let (output, slope) = (if a < T::zero() { lower } else { upper }, lower * upper);
    [output, slope, slope * (T::one() - T::of(2.0) * output), slope * (T::one() - T::of(6.0) * slope)]
}

/// ln(1 + x) for x in [0, 1], by the series of 2 artanh(x / (2 + x)).
#[inline(always)]
fn ln_1p<T: Number, S: Simd>(x: T) -> T {
    let (s, mut series) = (x / (T::of(2.0) + x), T::zero());
    for n in (0..if T::IS_DOUBLE { 17 } else { 8 }).rev() {
        series = mul_add::<T, S>(series, s * s, T::of(2.0 / f64::from(2 * n + 1)));
    }
    s * series
}

/// Φ(−x) exp(x² / 2) for x ≥ 0, the normal distribution's tail without its exponential.
///
/// Times x + 4 it is smooth in u = (x − 4) / (x + 4). These are its Chebyshev interpolants in u, highest power first,
/// for x up to 25 and up to 10. Beyond those the exponential is at its floor.
#[inline(always)]
fn normal_tail<T: Number, S: Simd>(x: T) -> T {
    #[rustfmt::skip]
    const DOUBLE: [f64; 21] = [
        5.508_814_069_672_823_5e-9, 7.270_478_382_638_814e-9, -6.090_214_536_143_639e-8, -1.353_983_031_351_31e-7,
        2.514_361_149_207_336e-7, 9.993_750_820_424_134e-7, -6.205_997_340_765_457e-7, -5.906_726_791_432_554e-6,
        7.145_424_078_527_712e-7, 3.513_983_654_180_005e-5, -1.908_078_839_765_079e-6, -2.310_938_694_305_045_4e-4,
        1.333_443_348_086_828_4e-4, 1.630_818_318_401_827_7e-3, -3.479_692_373_389_333_3e-3, -7.540_188_956_746_064e-3,
        6.039_657_489_136_352_6e-2, -0.186_521_857_959_987_21, 0.387_137_400_742_204_93, -0.607_896_641_971_888_9,
        0.755_285_130_415_751_5,
    ];
    #[rustfmt::skip]
    const SINGLE: [f64; 9] = [
        5.205_000_16e-4, 1.810_200_43e-3, -3.555_396_97e-3, -7.617_843_63e-3, 6.039_354_55e-2, -0.186_513_508,
        0.387_138_194, -0.607_896_879, 0.755_285_12,
    ];
    let inverse = T::one() / (x + T::of(4.0));
    let (u, mut series) = ((x - T::of(4.0)) * inverse, T::zero());
    for &term in if T::IS_DOUBLE { &DOUBLE[..] } else { &SINGLE[..] } {
        series = mul_add::<T, S>(series, u, T::of(term));
    }
    series * inverse
}

/// Defines a kernel from its exponent and its derivatives at the sum `a`.
macro_rules! kernel {
    ($(#[$doc:meta])* $name:ident, |$a:ident| $exponent:expr, |$exponential:pat_param| $derivatives:expr) => {
        $(#[$doc])*
        pub const $name: ActivationKernel = {
            struct This;
            impl Formula for This {
                #[inline(always)]
                #[allow(unused_variables, reason = "some need no exponential")]
                fn exponent<T: Number>($a: T) -> Option<T> {
                    $exponent
                }

                #[inline(always)]
                fn derivatives<T: Number, S: Simd>($a: T, $exponential: Exponential<T>) -> [T; 4] {
                    $derivatives
                }
            }
            crate::vectorised! {
                fn vectorised<T, S>(_, values: &'a mut [T], slopes: &'a mut [T], higher: [Option<&'a mut [T]>; 2]) {
                    match higher {
                        [Some(second), Some(third)] => apply::<This, T, S>(values, slopes, &mut [second, third]),
                        [Some(second), None] => apply::<This, T, S>(values, slopes, &mut [second]),
                        _ => apply::<This, T, S>(values, slopes, &mut []),
                    }
                }
            }
            fn kernel<T: Number>(values: &mut [T], derivatives: &mut [&mut [T]]) {
                let mut derivatives = derivatives.iter_mut().map(|derivative| &mut **derivative);
                let slopes = derivatives.next().expect("the slopes are always wanted");
                vectorised(values, slopes, [derivatives.next(), derivatives.next()]);
            }
            ActivationKernel { f32: kernel, f64: kernel }
        };
    };
}

kernel! {
    /// a.
    IDENTITY, |a| None, |_| [a, T::one(), T::zero(), T::zero()]
}

kernel! {
    /// max(0, a), with slope 0 at 0.
    RELU, |a| None, |_| if a <= T::zero() { [T::zero(); 4] } else { [a, T::one(), T::zero(), T::zero()] }
}

kernel! {
    /// 1 / (1 + e⁻ᵃ).
    SIGMOID, |a| Some(-a.abs()), |tail| logistic(a, tail.value::<S>())
}

kernel! {
    /// tanh a.
    TANH, |a| Some(T::of(-2.0) * a.abs()), |tail| {
        let inverse = T::one() / (T::one() + tail.value::<S>());
        let output = (tail.less_one::<S>() * inverse).copysign(a);
        let slope = T::of(4.0) * tail.value::<S>() * inverse * inverse;
        [output, slope, T::of(-2.0) * output * slope, slope * (T::of(4.0) - T::of(6.0) * slope)]
    }
}

kernel! {
    /// ln(1 + eᵃ).
    SOFTPLUS, |a| Some(-a.abs()), |tail| {
        let [first, second, third, _] = logistic(a, tail.value::<S>());
        [if a < T::zero() { T::zero() } else { a } + ln_1p::<T, S>(tail.value::<S>()), first, second, third]
    }
}

kernel! {
    /// a / (1 + e⁻ᵃ).
    SILU, |a| Some(-a.abs()), |tail| {
        let [gate, first, second, third] = logistic(a, tail.value::<S>());
        [a * gate, gate + a * first, T::of(2.0) * first + a * second, T::of(3.0) * second + a * third]
    }
}

kernel! {
    /// a Φ(a), with the normal distribution's exact Φ.
    GELU, |a| Some(T::of(-0.5) * a * a), |bell| {
        let tail = normal_tail::<T, S>(a.abs()) * bell.value::<S>();
        let gate = if a < T::zero() { tail } else { T::one() - tail };
        let density = bell.value::<S>() * T::of(std::f64::consts::TAU.sqrt().recip());
        [a * gate, gate + a * density, density * (T::of(2.0) - a * a), density * a * (a * a - T::of(4.0))]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The output and three derivatives at each point.
    fn evaluate<T: Number>(kernel: ActivationKernel, points: &[f64]) -> [Vec<f64>; 4] {
        let mut results = [(); 4].map(|()| points.iter().map(|&point| T::of(point)).collect::<Vec<T>>());
        let [values, first, second, third] = &mut results;
        T::kernel(&kernel)(values, &mut [first, second, third]);
        results.map(|results| results.into_iter().map(T::widen).collect())
    }

    fn sigmoid(a: f64) -> f64 {
        1.0 / (1.0 + (-a).exp())
    }

    fn assert_within_a_few_ulps<T: Number>(reach: f64) {
        type Exact = fn(f64) -> f64;
        let cases: [(ActivationKernel, Exact, Option<Exact>); 5] = [
            (SIGMOID, sigmoid, Some(|a| 0.25 / (a / 2.0).cosh().powi(2))),
            (TANH, f64::tanh, Some(|a| a.cosh().powi(-2))),
            (SOFTPLUS, |a| a.exp().ln_1p(), Some(sigmoid)),
            (SILU, |a| a * sigmoid(a), None),
            (GELU, |a| 0.5 * a * libm::erfc(-a / std::f64::consts::SQRT_2), None),
        ];
        let points = (-3000..400).map(|i| T::of(1.0125_f64.powi(i)).widen()).filter(|&a| a < reach);
        let points: Vec<f64> = points.flat_map(|a| [a, -a]).collect();
        for (index, (kernel, output, slope)) in cases.into_iter().enumerate() {
            let [values, slopes, ..] = evaluate::<T>(kernel, &points);
            for (i, &a) in points.iter().enumerate() {
                // In GELU's lower tail, one ulp of a is a² ulps of the output.
                let condition = if index == 4 && a < 0.0 { 1.0 + a * a } else { 1.0 };
                if -0.5 * condition < T::LEAST_EXPONENT.widen() {
                    continue;
                }
                let allowed = 9.0 * T::epsilon().widen() * condition;
                assert!((values[i] / output(a) - 1.0).abs() < allowed, "output {index} at {a}");
                assert!(slope.is_none_or(|slope| (slopes[i] / slope(a) - 1.0).abs() < allowed), "slope {index} at {a}");
            }
        }
    }

    #[test]
    fn kernels_match_the_standard_functions_to_a_few_ulps() {
        assert_within_a_few_ulps::<f64>(150.0);
        assert_within_a_few_ulps::<f32>(18.0);
    }

    #[test]
    fn each_derivative_is_the_slope_of_the_one_before() {
        let points = |shift: f64| (0..300).map(|i| 0.05 * f64::from(i) - 7.51 + shift).collect::<Vec<f64>>();
        for kernel in [IDENTITY, RELU, SIGMOID, TANH, SOFTPLUS, SILU, GELU] {
            let [behind, here, ahead] = [-1e-5, 0.0, 1e-5].map(|shift| evaluate::<f64>(kernel, &points(shift)));
            for (order, i) in (0..3).flat_map(|order| (0..300).map(move |i| (order, i))) {
                assert!(((ahead[order][i] - behind[order][i]) / 2e-5 - here[order + 1][i]).abs() < 1e-9);
            }
        }
    }
}
