//! The training rows, packed for the engine.

use std::sync::Arc;

use autoassoc_api::{MatrixRef, TrainingData};

use crate::simd::{Buffer, LANES, prefetch};

/// Some rows, with a line of `width` numbers for each feature. Lanes past the last row hold zeros.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub width: usize,
    pub rows: usize,
    /// What a bias is multiplied by in each row: 1, except in the triangular factor.
    pub ones: &'a [f64],
    pub inputs: &'a [f64],
    pub targets: &'a [f64],
    /// The next block's inputs, where the rows are too many to stay in cache.
    ahead: &'a [f64],
}

impl Block<'_> {
    /// Zeroes the lanes past the last row in each of `lines`.
    #[inline(always)]
    pub fn clear_padding(&self, lines: &mut [f64]) {
        if self.rows < self.width {
            lines.chunks_exact_mut(self.width).for_each(|line| line[self.rows..].fill(0.0));
        }
    }

    /// Asks for another eighth of the next block. Asking for all at once would stall until most had come.
    #[inline(always)]
    pub fn fetch_ahead(&self, fetched: &mut usize) {
        if *fetched < self.ahead.len() {
            let share = &self.ahead[*fetched..][..self.ahead.len() / 8];
            prefetch(share);
            *fetched += share.len();
        }
    }
}

/// Rows in blocks of a size that suits the cache.
pub struct Blocks {
    storage: Buffer,
    rows: usize,
    inputs: usize,
    /// The number of target features, unless the inputs serve.
    targets: Option<usize>,
    pub block_rows: usize,
}

/// Keeps the packed factor apart from the packed rows among the data's shared values.
struct Factor(Arc<Blocks>);

impl Blocks {
    /// Room for `rows` rows shaped like those of `data`.
    pub fn with_room(data: &TrainingData, rows: usize) -> Self {
        const CACHED_NUMBERS: usize = 2048;
        let inputs = data.inputs().ncols();
        let targets = (!data.is_autoassociative()).then(|| data.targets().ncols());
        let block_rows = (CACHED_NUMBERS / inputs).next_multiple_of(4 * LANES).clamp(32, 192);
        let storage = Buffer::new(rows.next_multiple_of(LANES) * (1 + inputs + targets.unwrap_or(0)));
        Self { storage, rows, inputs, targets, block_rows: block_rows.min(data.rows().next_multiple_of(LANES)) }
    }

    /// Every row, packed once for all runs.
    pub fn of_rows(data: &TrainingData) -> Arc<Self> {
        data.shared(|| {
            let mut blocks = Self::with_room(data, data.rows());
            blocks.gather(data, data.rows(), |row| row);
            blocks
        })
    }

    /// The rows of the triangular factor, on which a linear network has the same squared cost.
    pub fn of_factor(data: &TrainingData) -> Arc<Self> {
        let pack = || {
            let factor: MatrixRef = data.factor();
            let mut blocks = Self::with_room(data, factor.nrows());
            blocks.fill(factor.nrows(), |row, line| factor[(row, line)]);
            Factor(Arc::new(blocks))
        };
        data.shared(pack).0.clone()
    }

    /// Replaces the contents by `count` chosen rows of `data`.
    pub fn gather(&mut self, data: &TrainingData, count: usize, chosen: impl Fn(usize) -> usize) {
        let (inputs, targets) = (data.inputs(), data.targets());
        self.fill(count, |row, line| match line {
            0 => 1.0,
            _ if line <= inputs.ncols() => inputs[(chosen(row), line - 1)],
            _ => targets[(chosen(row), line - 1 - inputs.ncols())],
        });
    }

    pub fn count(&self) -> usize {
        self.rows.div_ceil(self.block_rows)
    }

    pub fn block(&self, index: usize) -> Block<'_> {
        const MOST_CACHED: usize = 1 << 21;
        let (first, rows, width) = self.extent(index);
        let (ones, rest) = self.storage[first * self.lines()..][..width * self.lines()].split_at(width);
        let (inputs, targets) = rest.split_at(self.inputs * width);
        let next = (first + width) * self.lines();
        let ahead =
            self.storage.get(next..next + (1 + self.inputs) * width).filter(|_| self.storage.len() > MOST_CACHED);
        let targets = if self.targets.is_some() { targets } else { inputs };
        Block { width, rows, ones, inputs, targets, ahead: ahead.unwrap_or_default() }
    }

    fn lines(&self) -> usize {
        1 + self.inputs + self.targets.unwrap_or(0)
    }

    /// A block's first row, its number of rows, and that number padded.
    fn extent(&self, index: usize) -> (usize, usize, usize) {
        let first = index * self.block_rows;
        let rows = self.block_rows.min(self.rows - first);
        (first, rows, rows.next_multiple_of(LANES))
    }

    fn fill(&mut self, rows: usize, entry: impl Fn(usize, usize) -> f64) {
        self.rows = rows;
        let lines = self.lines();
        for index in 0..self.count() {
            let (first, rows, width) = self.extent(index);
            let block = &mut self.storage[first * lines..][..width * lines];
            for (line, values) in block.chunks_exact_mut(width).enumerate() {
                for (row, value) in values.iter_mut().enumerate() {
                    *value = if row < rows { entry(first + row, line) } else { 0.0 };
                }
            }
        }
    }
}
