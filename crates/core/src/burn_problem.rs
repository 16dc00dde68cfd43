//! An objective and its derivatives by burn's autodiff.

use std::sync::Arc;

use autoassoc_api::linalg::{add_scaled, centred_if, column_means, norm, row_blocks, scale, take_rows};
use autoassoc_api::{
    Batch, BatchEngine, BatchStep, Description, Evaluation, GaussNewton, Matrix, MatrixRef, MiniBatches, Moments,
    Noise, Problem, Separable, Slots, TrainingData, Update,
};
use burn::tensor::{DType, Tensor};

use crate::device::{Place, read};
use crate::model::Definition;
use crate::{Jet, Pass};

/// Inputs and targets of some rows.
#[derive(Clone)]
struct Rows(Tensor<2>, Tensor<2>);

/// What is differentiated.
#[derive(Clone, Copy)]
enum Quantity<'a> {
    Objective,
    /// The objective's rate along a direction, whose gradient is the Hessian's product with it.
    Rate(&'a [f64]),
    /// ⟨Y, J·direction⟩ with the second factor held still, whose gradient is J′J·direction.
    OutputRate(&'a [f64]),
}

pub struct BurnProblem {
    model: Arc<Definition>,
    data: Arc<TrainingData>,
    place: Place,
    /// All rows, where they are worth keeping on the device between evaluations.
    resident: Option<Vec<Rows>>,
    evaluations: u64,
}

impl BurnProblem {
    pub fn new(model: &Arc<Definition>, data: &Arc<TrainingData>, place: Place) -> Self {
        Self { model: model.clone(), data: data.clone(), place: place.with_autodiff(), resident: None, evaluations: 0 }
    }

    fn upload(&self, select: impl Fn(MatrixRef) -> Tensor<2>) -> Rows {
        let inputs = select(self.data.inputs());
        let targets = if self.data.is_autoassociative() { inputs.clone() } else { select(self.data.targets()) };
        Rows(inputs, targets)
    }

    fn blocks(&self) -> Box<dyn Iterator<Item = Rows> + '_> {
        const GPU_BLOCK: usize = 16_384;
        let rows = self.data.rows();
        let upload =
            |range: std::ops::Range<usize>| self.upload(|matrix| self.place.matrix(matrix.get(range.clone(), ..)));
        match &self.resident {
            Some(blocks) => Box::new(blocks.iter().cloned()),
            None if self.place.dtype == DType::F64 => Box::new(row_blocks(rows).map(upload)),
            None => Box::new((0..rows).step_by(GPU_BLOCK).map(move |start| upload(start..rows.min(start + GPU_BLOCK)))),
        }
    }

    /// Overwrites `gradient` with that of the quantity over all rows.
    fn differentiate(&mut self, quantity: Quantity, params: &[f64], gradient: &mut [f64]) -> Evaluation {
        // A certificate evaluates once, and should not hold a second copy of the data for that.
        if self.evaluations == 1 {
            self.resident = Some(self.blocks().collect());
        }
        self.evaluations += 1;
        gradient.fill(0.0);
        let mut total = Evaluation::default();
        for rows in self.blocks() {
            let part = self.add_gradient(quantity, params, rows, gradient);
            total.objective += part.objective;
            total.cost += part.cost;
        }
        total
    }

    fn add_gradient(&self, quantity: Quantity, params: &[f64], rows: Rows, gradient: &mut [f64]) -> Evaluation {
        let Rows(inputs, targets) = rows;
        let share = self.data.share() * inputs.dims()[0] as f64 / self.data.rows() as f64;
        let leaf = self.place.vector(params).require_grad();
        let direction = match quantity {
            Quantity::Objective => None,
            Quantity::Rate(direction) | Quantity::OutputRate(direction) => Some(self.place.vector(direction)),
        };
        let pass = self.model.network.module.pass_with(&leaf, direction.as_ref(), inputs);
        let flat = Jet { value: leaf.clone().unsqueeze(), rate: direction.map(Tensor::unsqueeze) };
        let decay = self.decay(flat, share);
        let rate = |jet: Jet| jet.rate.expect("only models that give rates are asked for them");
        let root = match quantity {
            Quantity::Objective => self.objective(&pass, &targets, decay, share).value,
            Quantity::Rate(_) => rate(self.objective(&pass, &targets, decay, share)),
            Quantity::OutputRate(_) => {
                let overlap = (pass.output.value.clone() * rate(pass.output.clone()).detach()).sum().unsqueeze();
                decay.into_iter().fold(overlap, |sum, decay| sum + rate(decay))
            }
        };
        if let Some(part) = leaf.grad(&root.backward()) {
            read(part, |part| add_scaled(gradient, 1.0, part));
        }
        let residuals = pass.output.value.without_autodiff() - targets.without_autodiff();
        let cost = 0.5 * read(residuals, |residuals| norm(residuals).powi(2));
        Evaluation { objective: read(root, |value| value[0]), cost }
    }

    fn decay(&self, flat: Jet, share: f64) -> Option<Jet> {
        let description = &self.model.description;
        let decay = Some(description.objective.weight_decay).filter(|&decay| decay > 0.0)?;
        let mut factors = vec![0.0; description.size()];
        for tensor in description.tensors.iter().filter(|tensor| !tensor.is_bias()) {
            factors[tensor.range.clone()].fill(0.5 * decay * share);
        }
        Some(flat.square().scale_columns(&factors).sum())
    }

    fn objective(&self, pass: &Pass, targets: &Tensor<2>, decay: Option<Jet>, share: f64) -> Jet {
        let cost = self.model.cost.terms(pass, targets.clone().into()).sum();
        let penalties = self.model.penalties.iter().map(|penalty| penalty.terms(pass, share).sum());
        penalties.chain(decay).fold(cost, std::ops::Add::add)
    }

    /// Overwrites `gradient` with the batch's, and returns its squared cost.
    fn differentiate_batch(&mut self, params: &[f64], batch: Batch, gradient: &mut [f64]) -> f64 {
        self.evaluations += 1;
        let Rows(mut inputs, targets) = self.upload(|matrix| self.place.matrix(take_rows(matrix, batch.rows).as_ref()));
        if !batch.noise.is_none() {
            let mut columns = take_rows(self.data.inputs(), batch.rows).transpose().to_owned();
            (0..batch.rows.len()).for_each(|position| batch.noise.apply(position, columns.col_as_slice_mut(position)));
            inputs = self.place.matrix(columns.transpose());
        }
        gradient.fill(0.0);
        let value = self.add_gradient(Quantity::Objective, params, Rows(inputs, targets), gradient);
        scale(gradient, batch.weight);
        value.cost
    }

    fn has_rates(&self) -> bool {
        self.model.description.dense.is_some()
    }
}

impl Problem for BurnProblem {
    fn description(&self) -> &Description {
        &self.model.description
    }

    fn data(&self) -> &TrainingData {
        &self.data
    }

    fn evaluate(&mut self, params: &[f64], gradient: &mut [f64]) -> Evaluation {
        self.differentiate(Quantity::Objective, params, gradient)
    }

    fn hessian_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]) {
        if self.has_rates() {
            self.differentiate(Quantity::Rate(direction), params, product);
            return;
        }
        // The cube root balances a central difference's truncation against its rounding.
        let step = self.rounding().cbrt() / norm(direction).max(f64::MIN_POSITIVE);
        let (mut point, mut behind) = (params.to_vec(), vec![0.0; params.len()]);
        add_scaled(&mut point, step, direction);
        self.evaluate(&point, product);
        add_scaled(&mut point, -2.0 * step, direction);
        self.evaluate(&point, &mut behind);
        add_scaled(product, -1.0, &behind);
        scale(product, 0.5 / step);
    }

    fn rounding(&self) -> f64 {
        if self.place.dtype == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() }
    }

    fn hessian_error(&self) -> f64 {
        if self.has_rates() { self.rounding() } else { self.rounding().sqrt() }
    }

    fn evaluations(&self) -> u64 {
        self.evaluations
    }

    fn mini_batches(&mut self) -> Option<&mut dyn MiniBatches> {
        Some(self)
    }

    fn batch_engine(&mut self) -> Option<BatchEngine<'_>> {
        Some(BatchEngine::F64(self))
    }

    fn gauss_newton(&mut self) -> Option<&mut dyn GaussNewton> {
        (self.has_rates() && self.description().objective.is_ridge()).then_some(self)
    }

    fn separable(&mut self) -> Option<&mut dyn Separable> {
        self.description().separable().is_ok().then_some(self)
    }
}

impl MiniBatches for BurnProblem {
    fn batch_gradient(&mut self, params: &[f64], rows: &[usize], gradient: &mut [f64]) {
        let weight = self.data.rows() as f64 / rows.len() as f64;
        self.differentiate_batch(params, Batch { rows, weight, noise: Noise::default() }, gradient);
    }
}

impl BatchStep<f64> for BurnProblem {
    fn step(&mut self, mut slots: Slots<f64>, batch: Batch, update: Update<f64>) -> f64 {
        let mut gradient = vec![0.0; slots.params.len()];
        let cost = self.differentiate_batch(slots.params, batch, &mut gradient);
        for tensor in &self.model.description.tensors {
            update(slots.split_off(tensor.range.len()), &gradient[tensor.range.clone()]);
        }
        cost
    }
}

impl GaussNewton for BurnProblem {
    fn gauss_newton_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]) {
        self.differentiate(Quantity::OutputRate(direction), params, product);
    }
}

impl Separable for BurnProblem {
    fn moments(&mut self, params: &[f64]) -> Moments {
        let dense = self.model.description.layers().expect("a separable model is dense");
        let (params, biased) = (self.place.vector(params), dense.last().bias.is_some());
        let mut hidden = Matrix::zeros(self.data.rows(), dense.last().inputs);
        let mut start = 0;
        for Rows(inputs, _) in self.blocks() {
            let mut pass = self.model.network.module.pass_with(&params, None, inputs);
            let outputs = crate::device::to_matrix(pass.layers.swap_remove(dense.layers.len() - 2).outputs.value);
            hidden.subrows_mut(start, outputs.nrows()).copy_from(&outputs);
            start += outputs.nrows();
        }
        let means = |matrix: MatrixRef| if biased { column_means(matrix) } else { vec![0.0; matrix.ncols()] };
        let centred = centred_if(biased, hidden.as_ref());
        Moments {
            hidden_mean: means(hidden.as_ref()),
            target_mean: means(self.data.targets()),
            gram: centred.transpose() * &centred,
            cross: centred.transpose() * self.data.targets(),
        }
    }
}
