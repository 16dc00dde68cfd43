//! One step of a stochastic method: a mini-batch's gradient, handed to the update piece by piece.

use autoassoc_numerics::Noise;

/// Some training rows.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    /// Which rows.
    pub rows: &'a [usize],
    /// What their share of the objective is multiplied by: the number of all rows over the size of a full batch.
    pub weight: f64,
    /// What is done to their inputs. The targets stay clean.
    pub noise: Noise,
}

/// Consecutive parameters, with the two numbers that an optimizer keeps for each.
pub struct Slots<'a, T> {
    /// Where they start among all parameters.
    pub start: usize,
    /// The parameters.
    pub params: &'a mut [T],
    /// The optimizer's first number for each, such as the mean gradient.
    pub first: &'a mut [T],
    /// Its second.
    pub second: &'a mut [T],
}

impl<T> Slots<'_, T> {
    /// Takes the first `count` away, and returns them.
    pub fn split_off(&mut self, count: usize) -> Self {
        let [params, first, second] = [&mut self.params, &mut self.first, &mut self.second]
            .map(|slice| slice.split_off_mut(..count).expect("the pieces add up to the parameters"));
        self.start += count;
        Self { start: self.start - count, params, first, second }
    }
}

/// Moves some parameters, all of one tensor, given their gradient.
pub type Update<'a, T> = &'a (dyn Fn(Slots<T>, &[T]) + Sync);

/// An engine that takes steps in its own number type.
pub trait BatchStep<T> {
    /// Calls `update` once for every parameter, on any thread, while its piece of the gradient is still in cache.
    /// Returns the batch's squared cost before the step, without its weight.
    fn step(&mut self, slots: Slots<T>, batch: Batch, update: Update<T>) -> f64;
}

/// A [`BatchStep`] of either precision.
pub enum BatchEngine<'a> {
    /// Single precision.
    F32(&'a mut dyn BatchStep<f32>),
    /// Double precision.
    F64(&'a mut dyn BatchStep<f64>),
}
