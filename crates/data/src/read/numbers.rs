//! A column's numbers, which may lie in a matrix that it shares with its neighbours.

use std::ops::Deref;
use std::sync::Arc;

use autoassoc_api::Matrix;

/// A number for each row. Those of an array or a typed file stay where they were read, so that the features need no copy.
#[derive(Clone)]
pub struct Numbers(Store);

#[derive(Clone)]
enum Store {
    Own(Vec<f64>),
    Shared { block: Arc<Matrix>, column: usize, extent: Extent },
}

/// What is known of the numbers that are not NaN.
#[derive(Clone, Copy)]
pub struct Extent {
    pub count: usize,
    pub least: f64,
    pub greatest: f64,
}

impl Extent {
    fn of(numbers: &[f64]) -> Self {
        // Eight runs apart and no branch, which the compiler can vectorise.
        const LANES: usize = 8;
        let (mut counts, mut least, mut greatest) = ([0.0; LANES], [f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
        let mut add = |chunk: &[f64]| {
            for (lane, &number) in chunk.iter().enumerate() {
                counts[lane] += if number.is_nan() { 0.0 } else { 1.0 };
                least[lane] = if number < least[lane] { number } else { least[lane] };
                greatest[lane] = if number > greatest[lane] { number } else { greatest[lane] };
            }
        };
        let (chunks, rest) = numbers.as_chunks::<LANES>();
        chunks.iter().for_each(|chunk| add(chunk));
        add(rest);
        Self {
            count: counts.iter().sum::<f64>() as usize,
            least: least.into_iter().fold(f64::INFINITY, f64::min),
            greatest: greatest.into_iter().fold(f64::NEG_INFINITY, f64::max),
        }
    }

    pub fn has_infinity(self) -> bool {
        self.least == f64::NEG_INFINITY || self.greatest == f64::INFINITY
    }
}

impl Numbers {
    pub(super) fn shared(block: Arc<Matrix>, column: usize) -> Self {
        let extent = Extent::of(block.col_as_slice(column));
        Self(Store::Shared { block, column, extent })
    }

    /// The matrix that they lie in, and their column of it.
    pub(super) fn place(&self) -> Option<(&Arc<Matrix>, usize)> {
        match &self.0 {
            Store::Own(_) => None,
            Store::Shared { block, column, .. } => Some((block, *column)),
        }
    }

    pub(crate) fn extent(&self) -> Extent {
        match &self.0 {
            Store::Own(numbers) => Extent::of(numbers),
            Store::Shared { extent, .. } => *extent,
        }
    }

    /// Copies them first, if they are shared.
    #[inline]
    pub(crate) fn to_mut(&mut self) -> &mut Vec<f64> {
        if let Store::Shared { .. } = self.0 {
            *self = self.to_vec().into();
        }
        match &mut self.0 {
            Store::Own(numbers) => numbers,
            Store::Shared { .. } => unreachable!("they have just been copied"),
        }
    }
}

impl Default for Numbers {
    fn default() -> Self {
        vec![].into()
    }
}

impl From<Vec<f64>> for Numbers {
    fn from(numbers: Vec<f64>) -> Self {
        Self(Store::Own(numbers))
    }
}

impl Deref for Numbers {
    type Target = [f64];

    #[inline]
    fn deref(&self) -> &[f64] {
        match &self.0 {
            Store::Own(numbers) => numbers,
            Store::Shared { block, column, .. } => block.col_as_slice(*column),
        }
    }
}
