//! Sums over all rows. Blocks form chunks, each of which one thread sums apart, and chunks are added in order.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use autoassoc_api::Evaluation;

use crate::blocks::{Block, Blocks, Matrices};
use crate::elementwise::add_scaled;
use crate::loss::{Curvature, Wanted};
use crate::moments::MomentSums;
use crate::network::{Link, Network};
use crate::outer_sum::{OuterSum, add_dots};
use crate::pass::Pass;
use crate::tangents::{Motion, Tangents};
use crate::team::Workspaces;
use crate::{Buffer, Number};

/// What a sweep over the rows adds up, besides the value.
#[derive(Clone, Copy)]
pub enum Task<'a, T> {
    Value,
    Gradient,
    /// The curvature times this direction, with each block's kept pass, if there are such.
    Product(&'a [T], Curvature, &'a [KeptPass<T>]),
    /// The [`MomentSums`] about this shift.
    Moments(&'a [T]),
}

/// One block's pass, kept while products are taken at one point, which saves a quarter of each.
pub struct KeptPass<T>(Mutex<(Pass<T>, bool)>);

impl<T: Number> KeptPass<T> {
    pub fn new(network: &Arc<Network>) -> Self {
        Self(Mutex::new((Pass::new(network), false)))
    }

    /// Marks it as being for another point.
    pub fn outdate(&mut self) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).1 = false;
    }
}

#[derive(Clone, Copy)]
pub enum RowSource<'a, T> {
    Packed(&'a Blocks<T>),
    /// Packed a block at a time, for rows that are swept only once.
    Plain(Matrices<'a>),
}

/// All the memory that one thread needs; nothing is allocated after a task's first use.
struct Workspace<T> {
    pass: Pass<T>,
    tangents: Tangents<T>,
    /// For each link.
    sums: Vec<OuterSum<T>>,
    moments: MomentSums<T>,
}

impl<T: Number> Workspace<T> {
    fn new(network: &Arc<Network>) -> Self {
        Self {
            pass: Pass::new(network),
            tangents: Tangents::default(),
            sums: network.links.iter().map(Link::shape).map(|(major, minor)| OuterSum::new(major, minor)).collect(),
            moments: MomentSums::new(network.dense.last()),
        }
    }

    /// Overwrites `total` with the task's sum over some blocks.
    fn sweep(&mut self, task: Task<T>, params: &[T], rows: RowSource<T>, chunk: &Chunk, total: &mut [T]) -> Evaluation {
        let (mut value, mut staged) = (Evaluation::default(), Blocks::default());
        total.fill(T::zero());
        for index in chunk.blocks.clone() {
            let block = match rows {
                RowSource::Packed(blocks) => blocks.block(index),
                RowSource::Plain(matrices) => {
                    let first = index * chunk.block_rows;
                    let count = chunk.block_rows.min(matrices.inputs.nrows() - first);
                    staged.fill(matrices.subrows(first, count), chunk.block_rows);
                    staged.block(0)
                }
            };
            match task {
                Task::Value => value += self.pass.score(params, block, Wanted::Objective),
                Task::Gradient => value += self.add_gradient(params, block, total),
                Task::Product(direction, curvature, kept) => {
                    self.add_product(params, direction, curvature, kept.get(index), block, total);
                }
                Task::Moments(shift) => self.moments.add(&mut self.pass, params, shift, block, total),
            }
        }
        let network = &self.pass.network;
        match task {
            Task::Value => {}
            Task::Moments(_) => self.moments.drain_into(network.dense.last(), total),
            Task::Gradient | Task::Product(..) => {
                for (link, sum) in network.links.iter().zip(&mut self.sums) {
                    sum.drain_into(&mut total[link.layer.weight_range()]);
                }
            }
        }
        value
    }

    fn add_gradient(&mut self, params: &[T], block: Block<T>, gradient: &mut [T]) -> Evaluation {
        let Self { pass, sums, .. } = self;
        let (last, is_narrow) = (pass.network.last(), pass.has_narrow_output());
        let value = if is_narrow {
            pass.narrow_output(params, block, gradient)
        } else {
            pass.score(params, block, Wanted::Objective)
        };
        // The output layer first, while its deltas are in cache.
        if !is_narrow {
            add_link(&pass.network.links[last], &mut sums[last], pass, block, gradient);
        }
        pass.backpropagate(params, block, last - usize::from(is_narrow), Wanted::Objective);
        for (index, sum) in sums.iter_mut().enumerate().filter(|(index, _)| *index != last) {
            pass.fetch_ahead(block);
            add_link(&pass.network.links[index], sum, pass, block, gradient);
            pass.fetch_ahead(block);
        }
        let first = pass.network.dense.layers[0].weight_range();
        pass.add_contraction(&params[first.clone()], &mut gradient[first], 0, 1.0);
        value
    }

    /// Differentiates the forward and backward passes along `direction`.
    fn add_product(
        &mut self,
        params: &[T],
        direction: &[T],
        curvature: Curvature,
        kept: Option<&KeptPass<T>>,
        block: Block<T>,
        product: &mut [T],
    ) {
        let Self { pass, tangents, sums, .. } = self;
        let mut kept = kept.map(|kept| kept.0.lock().unwrap_or_else(PoisonError::into_inner));
        let (pass, is_current) = match kept.as_deref_mut() {
            Some((pass, is_current)) => (pass, std::mem::replace(is_current, true)),
            None => (pass, false),
        };
        if !is_current {
            pass.score(params, block, Wanted::Products(curvature));
            if curvature == Curvature::Hessian {
                pass.backpropagate(params, block, pass.network.last(), Wanted::Products(curvature));
            }
        }
        let motion = Motion { pass, block, params, direction, curvature };
        tangents.forward(motion);
        tangents.backward(motion, product);
        for (link, sum) in pass.network.links.iter().zip(sums) {
            add_signal(link, sum, tangents.signal(link), pass.source(link, block), block, product);
            if let Some(source) = tangents.source(link).filter(|_| curvature == Curvature::Hessian) {
                let (major, minor) = link.stored_order(pass.signal(link, block), source);
                sum.add(&mut product[link.layer.weight_range()], major, minor, block);
            }
        }
    }
}

fn add_link<T: Number>(link: &Link, sum: &mut OuterSum<T>, pass: &Pass<T>, block: Block<T>, gradient: &mut [T]) {
    add_signal(link, sum, pass.signal(link, block), pass.source(link, block), block, gradient);
}

/// Adds the signal times the source to the link's weights in `total`, and the signal itself to its biases.
fn add_signal<T: Number>(
    link: &Link,
    sum: &mut OuterSum<T>,
    signal: &[T],
    source: &[T],
    block: Block<T>,
    total: &mut [T],
) {
    let (major, minor) = link.stored_order(signal, source);
    sum.add(&mut total[link.layer.weight_range()], major, minor, block);
    if link.layer.bias.is_some() {
        let signal = &signal[..link.layer.outputs * block.width];
        add_dots(&mut total[link.layer.bias_range()], (1, 0), signal, block.ones, block.width);
    }
}

struct Chunk {
    blocks: Range<usize>,
    block_rows: usize,
}

/// Sums tasks over chunks, with whatever threads are idle.
pub struct Sweeper<T> {
    network: Arc<Network>,
    pub block_rows: usize,
    own: Workspace<T>,
    helpers: Workspaces<Workspace<T>>,
    /// The sums of the chunks after the first.
    partials: Vec<Buffer<T>>,
}

impl<T: Number> Sweeper<T> {
    pub fn new(network: &Arc<Network>) -> Self {
        let (own, block_rows) = (Workspace::new(network), network.block_rows::<T>());
        Self { network: network.clone(), block_rows, own, helpers: Workspaces::default(), partials: vec![] }
    }

    pub fn pass(&mut self) -> &mut Pass<T> {
        &mut self.own.pass
    }

    /// Overwrites `total` with the task's sum over the rows, which if packed have blocks of `block_rows`.
    pub fn sum(&mut self, task: Task<T>, params: &[T], rows: RowSource<T>, total: &mut [T]) -> Evaluation {
        let (block_rows, size) = (self.block_rows, total.len());
        let blocks = match rows {
            RowSource::Packed(blocks) => blocks.rows(),
            RowSource::Plain(matrices) => matrices.inputs.nrows(),
        }
        .div_ceil(block_rows);
        let chunks = self.chunks(blocks, size);
        let chunk = |index: usize| Chunk { blocks: index * blocks / chunks..(index + 1) * blocks / chunks, block_rows };
        if chunks == 1 {
            return self.own.sweep(task, params, rows, &chunk(0), total);
        }
        self.partials.resize_with(self.partials.len().max(chunks - 1), Buffer::default);
        let mut values = vec![Evaluation::default(); chunks];
        let sums: Vec<&mut [T]> = std::iter::once(&mut *total)
            .chain(self.partials.iter_mut().map(|partial| partial.room_for(size)))
            .collect();
        self.helpers.share(
            &mut self.own,
            || Workspace::new(&self.network),
            values.iter_mut().zip(sums).enumerate(),
            |workspace, (index, (value, sum))| *value = workspace.sweep(task, params, rows, &chunk(index), sum),
        );
        self.partials[..chunks - 1].iter().for_each(|partial| add_scaled(total, T::one(), partial));
        values.into_iter().fold(Evaluation::default(), |mut total, value| {
            total += value;
            total
        })
    }

    /// Few enough that a chunk's work dwarfs that of handing it out and adding up its `size` sums.
    fn chunks(&self, blocks: usize, size: usize) -> usize {
        const LEAST_PRODUCTS: usize = 400_000;
        const MOST_CHUNKS: usize = 64;
        const MOST_PARTIAL_NUMBERS: usize = 1 << 24;
        let parameters = self.network.parameters();
        let least_rows = match parameters {
            0..=10_000 => (LEAST_PRODUCTS / parameters).max(448),
            10_001..=200_000 => 600,
            _ => 250,
        };
        let chunks = (blocks * self.block_rows / least_rows).min(MOST_PARTIAL_NUMBERS / size.max(1)).min(blocks);
        // An even number keeps two threads level.
        if chunks < 2 { 1 } else { chunks.min(MOST_CHUNKS) & !1 }
    }
}
