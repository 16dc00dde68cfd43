//! One step on a mini-batch, in two phases. Threads first share the rows, and take them forward and back. Then they
//! share the parameters, and each sums a piece of the gradient over all of those rows and updates it at once.

use std::ops::Range;
use std::sync::Arc;

use autoassoc_api::{Batch, MatrixRef, Slots, TrainingData, Update};

use crate::blocks::Block;
use crate::loss::Wanted;
use crate::network::{Link, Network};
use crate::outer_sum::{MOST_DOTTED, RowMajor, add_dots};
use crate::pass::Pass;
use crate::product::{Onto, Product, TILE_HEIGHT};
use crate::simd::prefetch;
use crate::team::{Workspaces, share};
use crate::transpose::{Lines, spread_stride, transpose};
use crate::{Buffer, Number};

/// With fewer multiplications in a step, waking another thread takes longer than it saves.
const LEAST_SHARED_PRODUCTS: usize = 1_000_000;

/// The training rows with each one's features together, so that a batch is quick to gather.
struct ByRow<T> {
    inputs: Vec<T>,
    targets: Option<Vec<T>>,
}

impl<T: Number> ByRow<T> {
    fn new(data: &TrainingData) -> Self {
        let by_row = |matrix: MatrixRef| {
            const STRIP: usize = 64;
            let mut numbers = vec![T::zero(); matrix.nrows() * matrix.ncols()];
            for (index, strip) in numbers.chunks_mut(STRIP * matrix.ncols()).enumerate() {
                for (feature, column) in matrix.get(index * STRIP.., ..).col_iter().enumerate() {
                    let places = strip[feature..].iter_mut().step_by(matrix.ncols());
                    places.zip(column.iter()).for_each(|(place, &value)| *place = T::of(value));
                }
            }
            numbers
        };
        Self { inputs: by_row(data.inputs()), targets: (!data.is_autoassociative()).then(|| by_row(data.targets())) }
    }
}

/// Some rows of a batch, packed as a block.
#[derive(Default)]
struct Gathered<T> {
    rows: usize,
    ones: Buffer<T>,
    /// The inputs with a line for each row, as the first layer's gradient needs them.
    by_row: RowMajor<T>,
    inputs: Buffer<T>,
    /// Unless the inputs serve.
    targets: Option<Buffer<T>>,
    target_features: usize,
}

impl<T: Number> Gathered<T> {
    /// Gathers the rows at these `positions` in the batch.
    fn fill(&mut self, data: &ByRow<T>, network: &Network, batch: Batch, positions: Range<usize>) {
        let (rows, inputs) = (&batch.rows[positions.clone()], network.dense.layers[0].inputs);
        (self.rows, self.target_features) = (rows.len(), network.dense.last().outputs);
        let width = self.width();
        let (real, padding) = self.ones.room_for(width).split_at_mut(rows.len());
        real.fill(T::one());
        padding.fill(T::zero());
        self.targets.take_if(|_| data.targets.is_none() && batch.noise.is_none());
        if data.targets.is_some() || !batch.noise.is_none() {
            copy_rows(&mut self.by_row, data.targets.as_ref().unwrap_or(&data.inputs), self.target_features, rows);
            transpose_back(&self.by_row, self.targets.get_or_insert_default(), width);
        }
        copy_rows(&mut self.by_row, &data.inputs, inputs, rows);
        if !batch.noise.is_none() {
            let stride = self.by_row.stride();
            for (position, line) in positions.zip(self.by_row.numbers.chunks_exact_mut(stride)) {
                batch.noise.apply(position, &mut line[..inputs]);
            }
        }
        transpose_back(&self.by_row, &mut self.inputs, width);
    }

    fn width(&self) -> usize {
        self.rows.next_multiple_of(T::LANES)
    }

    fn block(&self) -> Block<'_, T> {
        let width = self.width();
        let inputs = &self.inputs[..self.by_row.features * width];
        let targets = self.targets.as_ref().map_or(inputs, |targets| &targets[..self.target_features * width]);
        Block { width, rows: self.rows, ones: &self.ones[..width], inputs, targets, ahead: &[] }
    }
}

/// Copies the chosen rows, and zeros up to a whole vector of them.
fn copy_rows<T: Number>(target: &mut RowMajor<T>, source: &[T], features: usize, rows: &[usize]) {
    const ROWS_AHEAD: usize = 4;
    const MOST_LINES_AHEAD: usize = 16;
    target.features = features;
    let stride = spread_stride::<T>(features);
    let lines = target.numbers.room_for(rows.len().next_multiple_of(T::LANES) * stride);
    let (real, padding) = lines.split_at_mut(rows.len() * stride);
    for (index, (line, &row)) in real.chunks_exact_mut(stride).zip(rows).enumerate() {
        if let Some(&later) = rows.get(index + ROWS_AHEAD) {
            let pieces = source[later * features..][..features].chunks(T::LANES).take(MOST_LINES_AHEAD);
            pieces.for_each(|piece| prefetch(piece.as_ptr()));
        }
        line[..features].copy_from_slice(&source[row * features..][..features]);
    }
    padding.fill(T::zero());
}

/// From a line for each row to a line for each feature.
fn transpose_back<T: Number>(source: &RowMajor<T>, target: &mut Buffer<T>, width: usize) {
    let lines = Lines { numbers: &source.numbers, count: width, stride: source.stride() };
    transpose(target.room_for(source.features.next_multiple_of(T::LANES) * width), width, lines, source.features);
}

/// One block of a batch, with all that the second phase needs of it.
struct Share<T> {
    gathered: Gathered<T>,
    pass: Pass<T>,
    /// For each link, the side that runs fastest in its matrix.
    transposed: Vec<RowMajor<T>>,
    cost: f64,
}

impl<T: Number> Share<T> {
    fn new(network: &Arc<Network>) -> Self {
        let transposed = network.links.iter().map(|_| RowMajor::default()).collect();
        Self { gathered: Gathered::default(), pass: Pass::new(network), transposed, cost: 0.0 }
    }

    fn propagate(&mut self, params: &[T], weight: f64) {
        let (block, wanted) = (self.gathered.block(), Wanted::Step { weight });
        self.cost = self.pass.score(params, block, wanted).cost;
        self.pass.backpropagate(params, block, self.pass.network.last(), wanted);
        for (link, transposed) in self.pass.network.links.iter().zip(&mut self.transposed) {
            if link.source.is_some() && link.shape().1 > MOST_DOTTED {
                let (_, minor) = link.stored_order(self.pass.signal(link, block), self.pass.source(link, block));
                transposed.fill(minor, block);
            }
        }
    }

    /// Adds this block's part of a piece's gradient, or with `Onto::Zero` starts it.
    fn add_gradient(&self, piece: &Piece, link: usize, onto: Onto<T>, gradient: &mut [T]) {
        let (block, transposed) = (self.gathered.block(), &self.transposed[link]);
        let link: &Link = &self.pass.network.links[link];
        let (signal, source) = (self.pass.signal(link, block), self.pass.source(link, block));
        let (major, minor) = if piece.is_bias { (signal, block.ones) } else { link.stored_order(signal, source) };
        let (major, length) = (&major[piece.lines.start * block.width..piece.lines.end * block.width], piece.length);
        if length <= MOST_DOTTED {
            if matches!(onto, Onto::Zero) {
                gradient.fill(T::zero());
            }
            add_dots(gradient, (length, 1), major, minor, block.width);
        } else {
            let transposed = if link.source.is_some() { transposed } else { &self.gathered.by_row };
            Product { onto, ..transposed.product(major, block) }.write(gradient);
        }
    }
}

/// Some lines of one tensor, whose gradient is small enough to stay in cache until it is used.
struct Piece {
    tensor: usize,
    is_bias: bool,
    lines: Range<usize>,
    /// The numbers in a line.
    length: usize,
    /// The links that use the tensor: two where weights are tied.
    links: Vec<usize>,
}

impl Piece {
    fn all(network: &Network) -> Vec<Self> {
        const NUMBERS: usize = 48_000;
        const LEAST_LINES: usize = 4 * TILE_HEIGHT;
        let mut pieces = vec![];
        for (index, tensor) in network.tensors.iter().enumerate() {
            let (start, is_bias) = (tensor.range.start, !tensor.is_weight());
            let uses = |link: &Link| if is_bias { link.layer.bias == Some(start) } else { link.layer.weight == start };
            let links: Vec<usize> = (0..network.links.len()).filter(|&link| uses(&network.links[link])).collect();
            let (lines, length) = (tensor.shape[0], tensor.range.len() / tensor.shape[0]);
            let step = (NUMBERS / length).max(LEAST_LINES).next_multiple_of(TILE_HEIGHT);
            for first in (0..lines).step_by(step) {
                let lines = first..lines.min(first + step);
                pieces.push(Self { tensor: index, is_bias, lines, length, links: links.clone() });
            }
        }
        pieces
    }

    fn size(&self) -> usize {
        self.lines.len() * self.length
    }
}

/// Takes steps on mini-batches of one dataset.
pub struct Batcher<T> {
    network: Arc<Network>,
    rows: Arc<ByRow<T>>,
    total_rows: usize,
    shares: Vec<Share<T>>,
    pieces: Vec<Piece>,
    scratch: Buffer<T>,
    helpers: Workspaces<Buffer<T>>,
    /// The gradient so far, for a batch that has too many rows to hold at once.
    carried: Buffer<T>,
}

impl<T: Number> Batcher<T> {
    pub fn new(network: &Arc<Network>, data: &TrainingData) -> Self {
        Self {
            network: network.clone(),
            rows: data.shared(|| ByRow::new(data)),
            total_rows: data.rows(),
            shares: vec![],
            pieces: Piece::all(network),
            scratch: Buffer::default(),
            helpers: Workspaces::default(),
            carried: Buffer::default(),
        }
    }

    /// As [`autoassoc_api::BatchStep::step`].
    pub fn step(&mut self, slots: Slots<T>, batch: Batch, update: Update<T>) -> f64 {
        const MOST_BLOCKS_AT_ONCE: usize = 4;
        let (rows, block_rows) = (batch.rows.len(), self.network.block_rows::<T>());
        let is_shared = rows * self.network.parameters() >= LEAST_SHARED_PRODUCTS;
        // Blocks of nearly equal size, and where threads may share them an even number.
        let (vectors, mut blocks) = (rows.div_ceil(T::LANES), rows.div_ceil(block_rows));
        if is_shared && vectors >= 4 {
            blocks = blocks.next_multiple_of(2);
        }
        let positions =
            |block: usize| (block * vectors / blocks * T::LANES)..((block + 1) * vectors / blocks * T::LANES).min(rows);
        self.shares.resize_with(self.shares.len().max(blocks.min(MOST_BLOCKS_AT_ONCE)), || Share::new(&self.network));
        let mut cost = 0.0;
        for first in (0..blocks).step_by(MOST_BLOCKS_AT_ONCE) {
            let held = first..blocks.min(first + MOST_BLOCKS_AT_ONCE);
            let params = &*slots.params;
            share(is_shared, self.shares.iter_mut().zip(held.clone()), |(share, block)| {
                share.gathered.fill(&self.rows, &self.network, batch, positions(block));
                share.propagate(params, batch.weight);
            });
            cost += self.shares[..held.len()].iter().map(|share| share.cost).sum::<f64>();
            let slots =
                Slots { params: &mut *slots.params, first: &mut *slots.first, second: &mut *slots.second, ..slots };
            self.sum_pieces(slots, batch, held.clone(), (held.end == blocks).then_some(update), is_shared);
        }
        cost
    }

    /// Adds the gradient of the `held` blocks to that of those before, and after the last of them makes the `update`.
    fn sum_pieces(
        &mut self,
        mut slots: Slots<T>,
        batch: Batch,
        held: Range<usize>,
        update: Option<Update<T>>,
        is_shared: bool,
    ) {
        let (network, shares) = (&*self.network, &self.shares[..held.len()]);
        let is_carried = held.start > 0 || update.is_none();
        let mut carried = self.carried.room_for(if is_carried { network.parameters() } else { 0 });
        let pieces = self
            .pieces
            .iter()
            .map(|piece| (piece, slots.split_off(piece.size()), carried.split_off_mut(..piece.size())));
        let work = |scratch: &mut Buffer<T>, (piece, slots, carried): (&Piece, Slots<T>, Option<&mut [T]>)| {
            let (gradient, tensor) =
                (carried.unwrap_or_else(|| scratch.room_for(piece.size())), &network.tensors[piece.tensor]);
            let mut onto = if held.start == 0 { Onto::Zero } else { Onto::Output };
            for (share, &link) in shares.iter().flat_map(|share| piece.links.iter().map(move |link| (share, link))) {
                share.add_gradient(piece, link, onto, gradient);
                if link == 0 && !piece.is_bias {
                    share.pass.add_contraction(slots.params, gradient, piece.lines.start, batch.weight);
                }
                onto = Onto::Output;
            }
            if let Some(update) = update {
                let share = batch.weight * batch.rows.len() as f64 / self.total_rows as f64;
                network.add_decay(tensor, slots.start, slots.params, gradient, share);
                update(slots, gradient);
            }
        };
        if is_shared {
            self.helpers.share(&mut self.scratch, Buffer::default, pieces.collect::<Vec<_>>().into_iter(), work);
        } else {
            pieces.for_each(|piece| work(&mut self.scratch, piece));
        }
    }
}
