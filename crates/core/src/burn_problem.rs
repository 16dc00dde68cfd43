//! An objective and its derivatives by burn's autodiff.

use std::ops::Add;
use std::sync::Arc;

use autoassoc_api::{
    Batch, BatchEngine, BatchStep, Description, Evaluation, GaussNewton, Matrix, MatrixRef, MiniBatches, Moments,
    Noise, Problem, Separable, Slots, TrainingData, Update,
};
use autoassoc_numerics::linalg::{add_scaled, centred_if, column_means, norm, row_blocks, scale, take_rows};
use burn::tensor::{DType, Tensor};

use crate::definition::Definition;
use crate::device::{Place, read};
use crate::{Jet, Pass, PassContext, TrainingPass};

/// Some training rows on the device.
#[derive(Clone)]
struct DeviceRows {
    inputs: Tensor<2>,
    targets: Tensor<2>,
}

/// What is differentiated.
#[derive(Clone, Copy)]
enum Quantity<'a> {
    Objective,
    /// The objective's tangent along a direction, whose gradient is the Hessian's product with it.
    Tangent(&'a [f64]),
    /// ⟨Y, J·direction⟩ with the second factor held still, whose gradient is J′J·direction.
    OutputTangent(&'a [f64]),
}

pub struct BurnProblem {
    model: Arc<Definition>,
    data: Arc<TrainingData>,
    place: Place,
    /// All rows, where they are worth keeping on the device between evaluations.
    resident: Option<Vec<DeviceRows>>,
    evaluations: u64,
}

impl BurnProblem {
    pub fn new(model: &Arc<Definition>, data: &Arc<TrainingData>, place: Place) -> Self {
        Self { model: model.clone(), data: data.clone(), place: place.with_autodiff(), resident: None, evaluations: 0 }
    }

    fn upload(&self, select: impl Fn(MatrixRef) -> Tensor<2>) -> DeviceRows {
        let inputs = select(self.data.inputs());
        let targets = if self.data.is_autoassociative() { inputs.clone() } else { select(self.data.targets()) };
        DeviceRows { inputs, targets }
    }

    fn blocks(&self) -> Box<dyn Iterator<Item = DeviceRows> + '_> {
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
        // A cross-check evaluates once, and should not hold a second copy of the data for that.
        if self.evaluations == 1 {
            self.resident = Some(self.blocks().collect());
        }
        self.evaluations += 1;
        gradient.fill(0.0);
        let mut total = Evaluation::default();
        for (rows, key) in self.blocks().zip(0..) {
            total += self.add_gradient(quantity, params, rows, key, gradient);
        }
        total
    }

    /// Adds these rows' part to `gradient`. `key` decides whatever the model draws.
    fn add_gradient(
        &self,
        quantity: Quantity,
        params: &[f64],
        rows: DeviceRows,
        key: u64,
        gradient: &mut [f64],
    ) -> Evaluation {
        let DeviceRows { inputs, targets } = rows;
        let share = self.data.share() * inputs.dims()[0] as f64 / self.data.rows() as f64;
        let leaf = self.place.vector(params).require_grad();
        let direction = match quantity {
            Quantity::Objective => None,
            Quantity::Tangent(direction) | Quantity::OutputTangent(direction) => Some(self.place.vector(direction)),
        };
        let module = &self.model.network.module;
        let mut context = PassContext::new(key, self.model.image);
        let (pass, own_term) = if self.has_tangents() {
            (module.pass_with(&leaf, direction.as_ref(), inputs.clone()), None)
        } else {
            let TrainingPass { output, term } = module.train_with(&leaf, inputs.clone(), &mut context);
            (output.into(), term.map(|term| Jet::from(term).sum()))
        };
        let flat = Jet { value: leaf.clone().unsqueeze(), tangent: direction.map(Tensor::unsqueeze) };
        let decay = self.decay(flat, share);
        let tangent = |jet: Jet| jet.tangent.expect("only models that give tangents are asked for them");
        let root = match quantity {
            Quantity::Objective => {
                own_term.into_iter().fold(self.objective(&pass, &targets, decay, share), Add::add).value
            }
            Quantity::Tangent(_) => tangent(self.objective(&pass, &targets, decay, share)),
            Quantity::OutputTangent(_) => {
                let overlap = (pass.output.value.clone() * tangent(pass.output.clone()).detach()).sum().unsqueeze();
                decay.into_iter().fold(overlap, |sum, decay| sum + tangent(decay))
            }
        };
        if let Some(part) = leaf.grad(&root.backward()) {
            read(part, |part| add_scaled(gradient, 1.0, part));
        }
        // The cost that is reported is that of the repeatable pass.
        let output = if context.has_drawn() { module.pass_with(&leaf.detach(), None, inputs) } else { pass }.output;
        let residuals = output.value.without_autodiff() - targets.without_autodiff();
        let cost = 0.5 * read(residuals, |residuals| norm(residuals).powi(2));
        Evaluation { objective: read(root, |value| value[0]), cost }
    }

    fn decay(&self, flat: Jet, share: f64) -> Option<Jet> {
        let description = &self.model.description;
        let decay = Some(description.objective.weight_decay).filter(|&decay| decay > 0.0)?;
        let mut factors = vec![0.0; description.size()];
        for tensor in description.tensors.iter().filter(|tensor| tensor.is_weight()) {
            factors[tensor.range.clone()].fill(0.5 * decay * share);
        }
        Some(flat.square().scale_columns(&factors).sum())
    }

    fn objective(&self, pass: &Pass, targets: &Tensor<2>, decay: Option<Jet>, share: f64) -> Jet {
        let cost = self.model.cost.terms(pass, targets.clone().into()).sum();
        let penalties = self.model.penalties.iter().map(|penalty| penalty.terms(pass, share).sum());
        penalties.chain(decay).fold(cost, Add::add)
    }

    /// Overwrites `gradient` with the batch's, and returns its squared cost.
    fn differentiate_batch(&mut self, params: &[f64], batch: Batch, gradient: &mut [f64]) -> f64 {
        self.evaluations += 1;
        let mut rows = self.upload(|matrix| self.place.matrix(take_rows(matrix, batch.rows).as_ref()));
        if !batch.noise.is_none() {
            let mut columns = take_rows(self.data.inputs(), batch.rows).transpose().to_owned();
            (0..batch.rows.len()).for_each(|position| batch.noise.apply(position, columns.col_as_slice_mut(position)));
            rows.inputs = self.place.matrix(columns.transpose());
        }
        gradient.fill(0.0);
        let value = self.add_gradient(Quantity::Objective, params, rows, batch.noise.key, gradient);
        scale(gradient, batch.weight);
        value.cost
    }

    fn has_tangents(&self) -> bool {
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
        if self.has_tangents() {
            self.differentiate(Quantity::Tangent(direction), params, product);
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
        if self.has_tangents() { self.rounding() } else { self.rounding().sqrt() }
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
        (self.has_tangents() && self.description().objective.is_ridge()).then_some(self)
    }

    fn separable(&mut self) -> Option<&mut dyn Separable> {
        self.description().separable().is_ok().then_some(self)
    }
}

impl MiniBatches for BurnProblem {
    fn batch_gradient(&mut self, params: &[f64], rows: &[usize], gradient: &mut [f64]) {
        let weight = self.data.rows() as f64 / rows.len() as f64;
        let noise = Noise { key: self.evaluations, ..Noise::default() };
        self.differentiate_batch(params, Batch { rows, weight, noise }, gradient);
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
        self.differentiate(Quantity::OutputTangent(direction), params, product);
    }
}

impl Separable for BurnProblem {
    fn moments(&mut self, params: &[f64]) -> Moments {
        let dense = self.model.description.layers().expect("a separable model is dense");
        let (params, biased) = (self.place.vector(params), dense.last().bias.is_some());
        let mut hidden = Matrix::zeros(self.data.rows(), dense.last().inputs);
        let mut start = 0;
        for DeviceRows { inputs, .. } in self.blocks() {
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
