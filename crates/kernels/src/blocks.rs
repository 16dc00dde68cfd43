//! The training rows, packed for the engine.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use autoassoc_api::{MatrixRef, TrainingData};

use crate::simd::prefetch;
use crate::{Buffer, Number};

/// Some rows, with a line of `width` numbers for each feature. Lanes past the last row hold zeros.
#[derive(Clone, Copy)]
pub struct Block<'a, T> {
    pub width: usize,
    pub rows: usize,
    /// What a bias is multiplied by in each row: 1, except in the triangular factor.
    pub ones: &'a [T],
    pub inputs: &'a [T],
    pub targets: &'a [T],
    /// The next block's inputs, where the rows are too many to stay in cache.
    pub ahead: &'a [T],
}

impl<T: Number> Block<'_, T> {
    /// Zeroes the lanes past the last row in each of `lines`.
    #[inline(always)]
    pub fn clear_padding(&self, lines: &mut [T]) {
        if self.rows < self.width {
            lines.chunks_exact_mut(self.width).for_each(|line| line[self.rows..].fill(T::zero()));
        }
    }

    /// Asks for another eighth of the next block. Asking for all at once would stall until most had come.
    #[inline(always)]
    pub fn fetch_ahead(&self, fetched: &mut usize) {
        if *fetched < self.ahead.len() {
            let share = &self.ahead[*fetched..][..self.ahead.len() / 8];
            share.chunks(T::LANES).for_each(|line| prefetch(line.as_ptr()));
            *fetched += share.len();
        }
    }
}

/// Rows as plain matrices, in f64.
#[derive(Clone, Copy)]
pub struct Matrices<'a> {
    /// What a bias is multiplied by, where that is not 1.
    pub ones: Option<MatrixRef<'a>>,
    pub inputs: MatrixRef<'a>,
    /// `None` where the inputs serve.
    pub targets: Option<MatrixRef<'a>>,
}

impl<'a> Matrices<'a> {
    pub fn of_rows(data: &'a TrainingData) -> Self {
        Self { ones: None, inputs: data.inputs(), targets: (!data.is_autoassociative()).then(|| data.targets()) }
    }

    /// The rows of the triangular factor, on which a linear network has the same squared cost.
    pub fn of_factor(data: &'a TrainingData) -> Self {
        let (ones, rest) = data.factor().split_at_col(1);
        let (inputs, targets) = rest.split_at_col(data.inputs().ncols());
        Self { ones: Some(ones), inputs, targets: (!data.is_autoassociative()).then_some(targets) }
    }

    pub fn subrows(self, first: usize, count: usize) -> Self {
        let take = |matrix: MatrixRef<'a>| matrix.subrows(first, count);
        Self { ones: self.ones.map(take), inputs: take(self.inputs), targets: self.targets.map(take) }
    }
}

/// Rows in blocks of a size that suits the cache.
#[derive(Default)]
pub struct Blocks<T> {
    storage: Buffer<T>,
    rows: usize,
    inputs: usize,
    /// The number of target features, unless the inputs serve.
    targets: Option<usize>,
    block_rows: usize,
}

/// A dataset's packings.
#[derive(Default)]
struct Packings<T>(Mutex<HashMap<Packing, Arc<Blocks<T>>>>);
/// Whether it is of the dataset's factor, and its rows in a block.
type Packing = (bool, usize);

impl<T: Number> Blocks<T> {
    /// The data's rows or its factor's, packed once for all runs.
    pub fn shared(data: &TrainingData, of_factor: bool, block_rows: usize) -> Arc<Self> {
        let packings = data.shared(Packings::<T>::default);
        let mut packings = packings.0.lock().unwrap_or_else(PoisonError::into_inner);
        let pack = || {
            let mut blocks = Self::default();
            blocks.fill(if of_factor { Matrices::of_factor(data) } else { Matrices::of_rows(data) }, block_rows);
            Arc::new(blocks)
        };
        packings.entry((of_factor, block_rows)).or_insert_with(pack).clone()
    }

    /// Replaces the contents.
    pub fn fill(&mut self, source: Matrices, block_rows: usize) {
        (self.rows, self.inputs) = source.inputs.shape();
        (self.targets, self.block_rows) = (source.targets.map(|targets| targets.ncols()), block_rows);
        let lines = self.lines();
        self.storage.room_for(self.rows.next_multiple_of(T::LANES) * lines);
        for index in 0..self.count() {
            let (first, rows, width) = self.extent(index);
            let source = source.subrows(first, rows);
            let mut lines = self.storage[first * lines..][..width * lines].chunks_exact_mut(width);
            let ones = source.ones.unwrap_or(MatrixRef::from_repeated_ref(&1.0, rows, 1));
            let columns = [ones, source.inputs].into_iter().chain(source.targets).flat_map(|matrix| matrix.col_iter());
            for (column, line) in columns.zip(&mut lines) {
                line.iter_mut().zip(column.iter()).for_each(|(number, &value)| *number = T::of(value));
                line[rows..].fill(T::zero());
            }
        }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    fn count(&self) -> usize {
        self.rows.div_ceil(self.block_rows)
    }

    pub fn block(&self, index: usize) -> Block<'_, T> {
        const MOST_CACHED_BYTES: usize = 16 << 20;
        let (first, rows, width) = self.extent(index);
        let (ones, rest) = self.storage[first * self.lines()..][..width * self.lines()].split_at(width);
        let (inputs, targets) = rest.split_at(self.inputs * width);
        let next = (first + width) * self.lines();
        let ahead = self.storage.get(next..next + (1 + self.inputs) * width);
        let ahead = ahead.filter(|_| size_of_val(&*self.storage) > MOST_CACHED_BYTES).unwrap_or_default();
        Block { width, rows, ones, inputs, targets: if self.targets.is_some() { targets } else { inputs }, ahead }
    }

    fn lines(&self) -> usize {
        1 + self.inputs + self.targets.unwrap_or(0)
    }

    /// A block's first row, its number of rows, and that number padded.
    fn extent(&self, index: usize) -> (usize, usize, usize) {
        let first = index * self.block_rows;
        let rows = self.block_rows.min(self.rows - first);
        (first, rows, rows.next_multiple_of(T::LANES))
    }
}
