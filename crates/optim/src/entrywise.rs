//! Rules that move each parameter by its own numbers alone. Each is written once, for the host and for a device.

use autoassoc_api::{OnDevice, Slots};
use autoassoc_kernels::Number;

/// 0 for a number so small that it would soon be subnormal, where some processors multiply very slowly.
#[inline(always)]
pub fn flushed<T: Number>(value: T) -> T {
    if value.abs() < T::min_positive_value() * T::of(1e3) { T::zero() } else { value }
}

/// One number on the host, or all of a vector's on a device.
pub trait Entries: Clone {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
    fn over(self, other: Self) -> Self;
    fn scaled(self, factor: f64) -> Self;
    fn shifted(self, term: f64) -> Self;
    fn root(self) -> Self;
    /// See [`flushed`].
    fn flushed(self) -> Self;
}

/// One step of such a rule.
pub trait Formula: Copy {
    /// The parameter and the rule's two numbers for it, after the step.
    fn moved<E: Entries>(&self, state: [E; 3], slope: E) -> [E; 3];
}

/// Inlined, so that a vectorised caller makes the loop in its own instruction set.
#[inline(always)]
pub fn apply<T: Number>(formula: impl Formula, slots: Slots<T>, gradient: &[T]) {
    for (((param, first), second), &slope) in slots.params.iter_mut().zip(slots.first).zip(slots.second).zip(gradient) {
        let moved = formula.moved([Entry(*param), Entry(*first), Entry(*second)], Entry(slope));
        (*param, *first, *second) = (moved[0].0, moved[1].0, moved[2].0);
    }
}

#[derive(Clone, Copy)]
struct Entry<T>(T);

impl<T: Number> Entries for Entry<T> {
    #[inline(always)]
    fn plus(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    #[inline(always)]
    fn times(self, other: Self) -> Self {
        Self(self.0 * other.0)
    }

    #[inline(always)]
    fn over(self, other: Self) -> Self {
        Self(self.0 / other.0)
    }

    #[inline(always)]
    fn scaled(self, factor: f64) -> Self {
        Self(T::of(factor) * self.0)
    }

    #[inline(always)]
    fn shifted(self, term: f64) -> Self {
        Self(self.0 + T::of(term))
    }

    #[inline(always)]
    fn root(self) -> Self {
        Self(self.0.sqrt())
    }

    #[inline(always)]
    fn flushed(self) -> Self {
        Self(flushed(self.0))
    }
}

impl Entries for OnDevice {
    fn plus(self, other: Self) -> Self {
        self.add(&other)
    }

    fn times(self, other: Self) -> Self {
        self.multiply(&other)
    }

    fn over(self, other: Self) -> Self {
        self.divide(&other)
    }

    fn scaled(self, factor: f64) -> Self {
        self.scale(factor)
    }

    fn shifted(self, term: f64) -> Self {
        self.shift(term)
    }

    fn root(self) -> Self {
        self.square_root()
    }

    /// GPUs are as fast on subnormal numbers.
    fn flushed(self) -> Self {
        self
    }
}
