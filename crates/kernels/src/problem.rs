use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use autoassoc_api::linalg::{add_scaled, dot, scale};
use autoassoc_api::{
    Dense, Description, Evaluation, GaussNewton, Loss, Matrix, MiniBatches, Moments, Problem, Separable, TrainingData,
};

use crate::Team;
use crate::blocks::Blocks;
use crate::loss::Curvature;
use crate::sweep::{Sweeper, Task};

/// Why the fused engine cannot compute this model's objective, if it cannot.
pub fn unsupported(model: &Description) -> Option<&'static str> {
    match &model.dense {
        None => Some("the model is not a dense network"),
        Some(dense) if dense.layers.iter().any(|layer| layer.activation.kernel.is_none()) => {
            Some("an activation has no kernel")
        }
        Some(_) if model.objective.loss.is_none() => Some("the cost has no kernel"),
        Some(_) if model.objective.penalised => Some("it has no penalty but weight_decay"),
        Some(_) => None,
    }
}

/// A dense network's objective on the fused engine.
pub struct FusedProblem {
    description: Description,
    data: Arc<TrainingData>,
    blocks: Arc<Blocks>,
    /// The current mini-batch, and the rows that it has room for.
    batch: Option<(Blocks, usize)>,
    crew: Crew,
    evaluations: u64,
}

impl FusedProblem {
    /// `None` for a model that is [`unsupported`].
    pub fn new(description: &Description, data: &Arc<TrainingData>, team: &Arc<Team>) -> Option<Self> {
        let (None, Some(dense), Some(loss)) =
            (unsupported(description), &description.dense, description.objective.loss)
        else {
            return None;
        };
        let is_tall = data.rows() > 2 * (1 + data.inputs().ncols());
        let compress = is_tall && dense.is_linear() && loss == Loss::Squared;
        let blocks = if compress { Blocks::of_factor(data) } else { Blocks::of_rows(data) };
        let crew = Crew {
            dense: dense.clone(),
            loss,
            team: team.clone(),
            sweepers: vec![Sweeper::new(dense, loss, blocks.block_rows)],
            partials: vec![],
        };
        Some(Self { description: description.clone(), data: data.clone(), blocks, batch: None, crew, evaluations: 0 })
    }

    /// Adds μ·`vector` to `total` at the weights, and returns ½μ‖`vector`‖² over them.
    fn add_decay(&self, vector: &[f64], total: &mut [f64]) -> f64 {
        let decay = self.description.objective.weight_decay;
        let mut energy = 0.0;
        for tensor in self.description.tensors.iter().filter(|tensor| decay > 0.0 && !tensor.is_bias()) {
            let weights = &vector[tensor.range.clone()];
            add_scaled(&mut total[tensor.range.clone()], decay, weights);
            energy += dot(weights, weights);
        }
        0.5 * decay * energy
    }

    fn product(&mut self, params: &[f64], direction: &[f64], curvature: Curvature, product: &mut [f64]) {
        self.evaluations += 1;
        self.crew.sum(Task::Product(direction, curvature), params, &self.blocks, product);
        self.add_decay(direction, product);
    }
}

impl Problem for FusedProblem {
    fn description(&self) -> &Description {
        &self.description
    }

    fn data(&self) -> &TrainingData {
        &self.data
    }

    fn evaluate(&mut self, params: &[f64], gradient: &mut [f64]) -> Evaluation {
        self.evaluations += 1;
        let mut value = self.crew.sum(Task::Gradient, params, &self.blocks, gradient);
        value.objective += self.add_decay(params, gradient);
        value
    }

    fn hessian_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]) {
        self.product(params, direction, Curvature::Hessian, product);
    }

    fn evaluations(&self) -> u64 {
        self.evaluations
    }

    fn mini_batches(&mut self) -> Option<&mut dyn MiniBatches> {
        Some(self)
    }

    fn gauss_newton(&mut self) -> Option<&mut dyn GaussNewton> {
        self.description.objective.is_ridge().then_some(self)
    }

    fn separable(&mut self) -> Option<&mut dyn Separable> {
        self.description.separable().is_ok().then_some(self)
    }
}

impl MiniBatches for FusedProblem {
    fn batch_gradient(&mut self, params: &[f64], rows: &[usize], gradient: &mut [f64]) {
        self.evaluations += 1;
        self.batch.take_if(|(_, room)| *room < rows.len());
        let (batch, _) = self.batch.get_or_insert_with(|| (Blocks::with_room(&self.data, rows.len()), rows.len()));
        batch.gather(&self.data, rows.len(), |row| rows[row]);
        self.crew.sum(Task::Gradient, params, batch, gradient);
        scale(gradient, self.data.rows() as f64 / rows.len() as f64);
        self.add_decay(params, gradient);
    }
}

impl GaussNewton for FusedProblem {
    fn gauss_newton_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]) {
        self.product(params, direction, Curvature::GaussNewton, product);
    }
}

impl Separable for FusedProblem {
    fn moments(&mut self, params: &[f64]) -> Moments {
        let last = self.crew.dense.last().clone();
        let (units, targets) = (last.inputs, last.outputs);
        // A sigmoid in its linear range is ½ plus a little. Sums about a typical row keep the little.
        let mut shift = vec![0.0; units];
        if last.bias.is_some() {
            let block = self.blocks.block(0);
            self.crew.sweepers[0].first_hidden_outputs(params, block, &mut shift);
            scale(&mut shift, 1.0 / block.ones[0]);
        }
        let mut sums = vec![0.0; (units + 1) * (units + targets)];
        self.crew.sum(Task::Moments(&shift), params, &self.blocks, &mut sums);
        let (products, means) = sums.split_at_mut(units * (units + targets));
        let rows = self.data.rows() as f64;
        scale(means, if last.bias.is_some() { 1.0 / rows } else { 0.0 });
        let ((gram, cross), (offset, target_mean)) = (products.split_at(units * units), means.split_at(units));
        add_scaled(&mut shift, 1.0, offset);
        Moments {
            gram: Matrix::from_fn(units, units, |i, j| gram[i * units + j] - rows * offset[i] * offset[j]),
            cross: Matrix::from_fn(units, targets, |i, j| cross[i * targets + j] - rows * offset[i] * target_mean[j]),
            hidden_mean: shift,
            target_mean: target_mean.to_vec(),
        }
    }
}

/// Sums a task over chunks of blocks, with whatever threads the team can spare.
struct Crew {
    dense: Dense,
    loss: Loss,
    team: Arc<Team>,
    sweepers: Vec<Sweeper>,
    partials: Vec<Mutex<(Evaluation, Vec<f64>)>>,
}

impl Crew {
    fn sum(&mut self, task: Task, params: &[f64], blocks: &Blocks, total: &mut [f64]) -> Evaluation {
        total.fill(0.0);
        let per_chunk = blocks_per_chunk(blocks, params.len());
        let chunks = blocks.count().div_ceil(per_chunk);
        if chunks == 1 {
            return self.sweepers[0].sweep(task, params, blocks, 0..blocks.count(), total);
        }
        let sweep_chunk = |sweeper: &mut Sweeper, chunk: usize, (value, sum): &mut (Evaluation, Vec<f64>)| {
            sum.clear();
            sum.resize(total.len(), 0.0);
            *value = sweeper.sweep(
                task,
                params,
                blocks,
                chunk * per_chunk..blocks.count().min((chunk + 1) * per_chunk),
                sum,
            );
        };
        self.partials.resize_with(chunks, Mutex::default);
        let next = AtomicUsize::new(0);
        let take_chunks = |sweeper: &mut Sweeper| {
            loop {
                let chunk = next.fetch_add(1, Ordering::Relaxed);
                let Some(partial) = self.partials.get(chunk) else { break };
                sweep_chunk(sweeper, chunk, &mut partial.lock().unwrap_or_else(PoisonError::into_inner));
            }
        };
        if let Some((pool, share)) = self.team.spare() {
            let threads = share.min(chunks);
            self.sweepers.resize_with(threads, || Sweeper::new(&self.dense, self.loss, blocks.block_rows));
            let (own, helpers) = self.sweepers.split_at_mut(1);
            pool.in_place_scope(|scope| {
                helpers.iter_mut().for_each(|helper| scope.spawn(|_| take_chunks(helper)));
                take_chunks(&mut own[0]);
            });
        } else {
            take_chunks(&mut self.sweepers[0]);
        }
        let mut value = Evaluation::default();
        for partial in &mut self.partials {
            let (part, sum) = partial.get_mut().unwrap_or_else(PoisonError::into_inner);
            value.objective += part.objective;
            value.cost += part.cost;
            add_scaled(total, 1.0, sum);
        }
        value
    }
}

/// Enough that a chunk's work dwarfs that of handing it out and adding up its gradient.
fn blocks_per_chunk(blocks: &Blocks, parameters: usize) -> usize {
    const LEAST_PRODUCTS: usize = 400_000;
    const MOST_CHUNKS: usize = 64;
    const MOST_PARTIAL_NUMBERS: usize = 1 << 24;
    let least_rows = (LEAST_PRODUCTS / parameters).max(if parameters > 10_000 { 640 } else { 448 });
    let most_chunks = (MOST_PARTIAL_NUMBERS / parameters).clamp(1, MOST_CHUNKS);
    least_rows.div_ceil(blocks.block_rows).max(blocks.count().div_ceil(most_chunks))
}
