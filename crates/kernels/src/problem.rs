use std::sync::Arc;

use autoassoc_api::{
    Batch, BatchEngine, BatchStep, Description, Evaluation, GaussNewton, Loss, MiniBatches, Moments, Noise, Problem,
    Separable, Slots, TrainingData, Update,
};
use autoassoc_numerics::convert;

use crate::batch::Batcher;
use crate::blocks::{Blocks, Matrices};
use crate::loss::Curvature;
use crate::network::Network;
use crate::sweep::{KeptPass, RowSource, Sweeper, Task};
use crate::{Buffer, Number, moments};

/// A dense network's objective on the fused engine, computed in `T`.
pub struct FusedProblem<T> {
    description: Description,
    network: Arc<Network>,
    data: Arc<TrainingData>,
    /// Whether it sees only the data's triangular factor.
    is_compressed: bool,
    sweeper: Sweeper<T>,
    /// Each of these is made when it is first needed.
    blocks: Option<Arc<Blocks<T>>>,
    batcher: Option<Batcher<T>>,
    regression: Option<Sweeper<f64>>,
    /// The parameters, a direction and a result, in `T`.
    buffers: [Buffer<T>; 3],
    kept: KeptPasses<T>,
    evaluations: u64,
}

/// The passes of every block at the point of the last product.
#[derive(Default)]
struct KeptPasses<T> {
    passes: Vec<KeptPass<T>>,
    point: Option<(Vec<f64>, Curvature)>,
}

impl<T: Number> KeptPasses<T> {
    /// Those for a product at this point; none if they would take too much memory.
    fn at(&mut self, params: &[f64], curvature: Curvature, network: &Arc<Network>, rows: usize) -> &[KeptPass<T>] {
        const MOST_BYTES: usize = 64 << 20;
        /// Outputs, two derivatives, errors and deltas.
        const NUMBERS_A_UNIT: usize = 5;
        let units: usize = network.dense.layers.iter().map(|layer| layer.outputs).sum();
        if rows * units * NUMBERS_A_UNIT * size_of::<T>() > MOST_BYTES {
            return &[];
        }
        if !self.point.as_ref().is_some_and(|(point, kind)| point == params && *kind == curvature) {
            self.passes.resize_with(rows.div_ceil(network.block_rows::<T>()), || KeptPass::new(network));
            self.passes.iter_mut().for_each(KeptPass::outdate);
            self.point = Some((params.to_vec(), curvature));
        }
        &self.passes
    }
}

impl<T: Number> FusedProblem<T> {
    /// `None` for a model that is [`unsupported`](crate::unsupported).
    pub fn new(description: &Description, data: &Arc<TrainingData>) -> Option<Self> {
        let network = Arc::new(Network::new(description).ok()?);
        let is_tall = data.rows() > 2 * (1 + data.inputs().ncols());
        Some(Self {
            description: description.clone(),
            data: data.clone(),
            is_compressed: is_tall
                && network.dense.is_linear()
                && network.loss == Loss::Squared
                && !network.penalises_rows(),
            sweeper: Sweeper::new(&network),
            network,
            blocks: None,
            batcher: None,
            regression: None,
            buffers: Default::default(),
            kept: KeptPasses::default(),
            evaluations: 0,
        })
    }

    /// Overwrites `total` with the gradient, or with the curvature times a direction.
    fn sum(&mut self, params: &[f64], product: Option<(&[f64], Curvature)>, total: &mut [f64]) -> Evaluation {
        self.evaluations += 1;
        let blocks =
            self.blocks.get_or_insert_with(|| Blocks::shared(&self.data, self.is_compressed, self.sweeper.block_rows));
        let [rounded, direction, sums] = &mut self.buffers;
        let task = match product {
            None => Task::Gradient,
            Some((vector, curvature)) => {
                let kept = self.kept.at(params, curvature, &self.network, blocks.rows());
                Task::Product(round(vector, direction), curvature, kept)
            }
        };
        let sums = sums.room_for(total.len());
        let mut value = self.sweeper.sum(task, round(params, rounded), RowSource::Packed(blocks), sums);
        convert(sums, total);
        value.objective += self.add_decay(product.map_or(params, |(vector, _)| vector), total);
        value
    }

    fn add_decay(&self, vector: &[f64], total: &mut [f64]) -> f64 {
        let add = |tensor: &autoassoc_api::TensorSlot| {
            let range = tensor.range.clone();
            self.network.add_decay(tensor, range.start, &vector[range.clone()], &mut total[range], self.data.share())
        };
        self.network.tensors.iter().map(add).sum()
    }
}

fn round<'a, T: Number>(values: &[f64], buffer: &'a mut Buffer<T>) -> &'a [T] {
    let rounded = buffer.room_for(values.len());
    convert(values, rounded);
    rounded
}

impl<T: Number> Problem for FusedProblem<T> {
    fn description(&self) -> &Description {
        &self.description
    }

    fn data(&self) -> &TrainingData {
        &self.data
    }

    fn evaluate(&mut self, params: &[f64], gradient: &mut [f64]) -> Evaluation {
        self.sum(params, None, gradient)
    }

    fn value(&mut self, params: &[f64]) -> Evaluation {
        let rows = RowSource::Plain(Matrices::of_rows(&self.data));
        let mut value = self.sweeper.sum(Task::Value, round(params, &mut self.buffers[0]), rows, &mut []);
        value.objective += self.add_decay(params, &mut vec![0.0; params.len()]);
        value
    }

    fn hessian_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]) {
        self.sum(params, Some((direction, Curvature::Hessian)), product);
    }

    fn rounding(&self) -> f64 {
        T::epsilon().widen()
    }

    fn evaluations(&self) -> u64 {
        self.evaluations
    }

    fn mini_batches(&mut self) -> Option<&mut dyn MiniBatches> {
        Some(self)
    }

    fn batch_engine(&mut self) -> Option<BatchEngine<'_>> {
        Some(T::erase(self))
    }

    fn gauss_newton(&mut self) -> Option<&mut dyn GaussNewton> {
        self.description.objective.is_ridge().then_some(self)
    }

    fn separable(&mut self) -> Option<&mut dyn Separable> {
        self.description.separable().is_ok().then_some(self)
    }
}

impl<T: Number> BatchStep<T> for FusedProblem<T> {
    fn step(&mut self, slots: Slots<T>, batch: Batch, update: Update<T>) -> f64 {
        self.evaluations += 1;
        self.batcher.get_or_insert_with(|| Batcher::new(&self.network, &self.data)).step(slots, batch, update)
    }
}

impl<T: Number> MiniBatches for FusedProblem<T> {
    fn batch_gradient(&mut self, params: &[f64], rows: &[usize], gradient: &mut [f64]) {
        let mut buffers = std::mem::take(&mut self.buffers);
        let [rounded, first, second] = buffers.each_mut().map(|buffer| buffer.room_for(params.len()));
        convert(params, rounded);
        let batch = Batch { rows, weight: self.data.rows() as f64 / rows.len() as f64, noise: Noise::default() };
        self.step(Slots { start: 0, params: rounded, first, second }, batch, &|slots, piece| {
            slots.first.copy_from_slice(piece)
        });
        convert(first, gradient);
        self.buffers = buffers;
    }
}

impl<T: Number> GaussNewton for FusedProblem<T> {
    fn gauss_newton_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]) {
        self.sum(params, Some((direction, Curvature::GaussNewton)), product);
    }
}

impl<T: Number> Separable for FusedProblem<T> {
    /// Always in f64, since normal equations square the condition number.
    fn moments(&mut self, params: &[f64]) -> Moments {
        let sweeper = self.regression.get_or_insert_with(|| Sweeper::new(&self.network));
        let (blocks, output) =
            (Blocks::shared(&self.data, self.is_compressed, sweeper.block_rows), self.network.dense.last());
        let shift = moments::shift(sweeper.pass(), params, blocks.block(0));
        let mut sums = vec![0.0; moments::count(output)];
        sweeper.sum(Task::Moments(&shift), params, RowSource::Packed(&blocks), &mut sums);
        moments::centre(output, shift, &mut sums, self.data.rows() as f64)
    }
}
