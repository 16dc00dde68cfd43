//! The built-in activations with their derivatives, free of branches so that they vectorise.
//!
//! The exponential is a loop of its own. Within one long loop body, each step would wait on the last.

use pulp::Simd;

use crate::simd::{mul_add, vectorised};

/// How many activations go through the stages together.
const BATCH: usize = 64;

/// eˣ for each x = −`scale`·|a|, as 2ᵏ and eʳ − 1, from which eˣ and eˣ − 1 both follow to full precision.
#[inline(always)]
fn exp_parts<S: Simd>(sums: &[f64], scale: f64, powers: &mut [f64; BATCH], rests: &mut [f64; BATCH]) {
    // Adding 1.5·2⁵² rounds to a whole number and leaves it in the low bits.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    // ln 2 in two parts, the first short enough that its multiples are exact.
    const LN_2_HIGH: f64 = f64::from_bits(std::f64::consts::LN_2.to_bits() & !0xffff_ffff);
    const LN_2_LOW: f64 = (std::f64::consts::LN_2 - LN_2_HIGH) + 2.319_046_813_846_299_6e-17;
    const INVERSE_FACTORIALS: [f64; 14] = {
        let (mut terms, mut n) = ([1.0; 14], 1);
        while n < 14 {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };
    for ((sum, power), rest) in sums.iter().zip(powers).zip(&mut *rests) {
        // Stopping at e⁻³⁰⁰ keeps later products out of the slow subnormal range. NaN passes through.
        let x = -scale * sum.abs();
        let x = if x < -300.0 { -300.0 } else { x };
        let shifted = mul_add::<S>(x, std::f64::consts::LOG2_E, ROUNDER);
        let k = shifted - ROUNDER;
        *rest = mul_add::<S>(k, -LN_2_LOW, mul_add::<S>(k, -LN_2_HIGH, x));
        *power = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    }
    for r in &mut rests[..sums.len()] {
        // Even and odd terms apart halve the chain of dependent operations.
        let square = *r * *r;
        let (mut even, mut odd) = (INVERSE_FACTORIALS[12], INVERSE_FACTORIALS[13]);
        for n in [10, 8, 6, 4, 2] {
            even = mul_add::<S>(even, square, INVERSE_FACTORIALS[n]);
            odd = mul_add::<S>(odd, square, INVERSE_FACTORIALS[n + 1]);
        }
        *r = mul_add::<S>(mul_add::<S>(odd, *r, even), square, *r);
    }
}

/// The sigmoid of a and its slope, from `tail` = e^−|a|.
#[inline(always)]
fn logistic(a: f64, tail: f64) -> (f64, f64) {
    let upper = 1.0 / (1.0 + tail);
    let lower = tail * upper;
    (if a < 0.0 { lower } else { upper }, lower * upper)
}

/// ln(1 + x) for x in [0, 1], by the series of 2 artanh(x / (2 + x)).
#[inline(always)]
fn ln_1p<S: Simd>(x: f64) -> f64 {
    let s = x / (2.0 + x);
    let mut series = 0.0;
    for n in (0..17).rev() {
        series = mul_add::<S>(series, s * s, 2.0 / f64::from(2 * n + 1));
    }
    s * series
}

/// Defines a kernel from its output and slope, given a and the parts of e^(−scale·|a|), and its second derivative.
macro_rules! kernel {
    ($(#[$doc:meta])* $name:ident<$s:ident>($scale:expr), |$a:ident, $parts:pat_param| $point:expr, |$output:pat_param, $slope:pat_param| $bend:expr) => {
        vectorised! {
            $(#[$doc])*
            pub fn $name<$s>(_, values: &'a mut [f64], slopes: &'a mut [f64], bends: Option<&'a mut [f64]>) {
                let (mut powers, mut rests, scale): (_, _, Option<f64>) = ([0.0; BATCH], [0.0; BATCH], $scale);
                for (values, slopes) in values.chunks_mut(BATCH).zip(slopes.chunks_mut(BATCH)) {
                    if let Some(scale) = scale {
                        exp_parts::<$s>(values, scale, &mut powers, &mut rests);
                    }
                    for (((value, slope), &power), &rest) in values.iter_mut().zip(slopes).zip(&powers).zip(&rests) {
                        let ($a, $parts) = (*value, (power, rest));
                        (*value, *slope) = $point;
                    }
                }
                for ((bend, &$output), &$slope) in bends.unwrap_or_default().iter_mut().zip(&*values).zip(&*slopes) {
                    *bend = $bend;
                }
            }
        }
    };
}

kernel! {
    /// a.
    identity<S>(None), |a, _| (a, 1.0), |_, _| 0.0
}

kernel! {
    /// max(0, a), with slope 0 at 0.
    relu<S>(None), |a, _| if a <= 0.0 { (0.0, 0.0) } else { (a, 1.0) }, |_, _| 0.0
}

kernel! {
    /// 1 / (1 + e⁻ᵃ).
    sigmoid<S>(Some(1.0)),
    |a, (power, rest)| logistic(a, mul_add::<S>(power, rest, power)),
    |output, slope| slope * (1.0 - 2.0 * output)
}

kernel! {
    /// tanh a.
    tanh<S>(Some(2.0)),
    |a, (power, rest)| {
        let tail = mul_add::<S>(power, rest, power);
        let inverse = 1.0 / (1.0 + tail);
        ((mul_add::<S>(power, rest, power - 1.0) * inverse).copysign(a), 4.0 * tail * inverse * inverse)
    },
    |output, slope| -2.0 * output * slope
}

kernel! {
    /// ln(1 + eᵃ).
    softplus<S>(Some(1.0)),
    |a, (power, rest)| {
        let tail = mul_add::<S>(power, rest, power);
        (if a < 0.0 { 0.0 } else { a } + ln_1p::<S>(tail), logistic(a, tail).0)
    },
    |_, slope| slope * (1.0 - slope)
}

#[cfg(test)]
mod tests {
    use autoassoc_api::ActivationKernel;

    #[test]
    fn kernels_match_the_standard_library_to_a_few_ulps() {
        type Exact = fn(f64) -> f64;
        let cases: [(ActivationKernel, Exact, Exact); 3] = [
            (super::sigmoid, |a| 1.0 / (1.0 + (-a).exp()), |a| 0.25 / (a / 2.0).cosh().powi(2)),
            (super::tanh, f64::tanh, |a| a.cosh().powi(-2)),
            (super::softplus, |a| a.exp().ln_1p(), |a| 1.0 / (1.0 + (-a).exp())),
        ];
        let points: Vec<f64> = (-3000..400).map(|i| 1.0125_f64.powi(i)).flat_map(|a| [a, -a]).collect();
        for (kernel, output, slope) in cases {
            let (mut values, mut slopes) = (points.clone(), points.clone());
            kernel(&mut values, &mut slopes, None);
            for (i, &a) in points.iter().enumerate() {
                assert!((values[i] / output(a) - 1.0).abs() < 2e-15, "output at {a}");
                assert!((slopes[i] / slope(a) - 1.0).abs() < 2e-15, "slope at {a}");
            }
        }
    }
}
