//! An objective and its derivatives by burn's autodiff.

use std::ops::Add;
use std::sync::Arc;

use autoassoc_api::{
    BatchEngine, Description, DeviceBatches, Evaluation, GaussNewton, Matrix, MatrixRef, MiniBatches, Moments, Problem,
    Separable, TrainingData,
};
use autoassoc_numerics::linalg::{add_scaled, centred_if, column_means, norm, row_blocks, scale};
use burn::tensor::{DType, Tensor};

use crate::activation_step::with_kernels;
use crate::burn_batches::BurnBatches;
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
    /// Nothing: only the objective's value is wanted.
    Value,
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
    uses_kernels: bool,
    /// Made for the first mini-batch.
    batches: Option<BurnBatches>,
}

impl BurnProblem {
    pub fn new(model: &Arc<Definition>, data: &Arc<TrainingData>, place: Place, uses_kernels: bool) -> Self {
        Self {
            model: model.clone(),
            data: data.clone(),
            place: place.with_autodiff(),
            resident: None,
            evaluations: 0,
            uses_kernels,
            batches: None,
        }
    }

    fn batches(&mut self) -> &mut BurnBatches {
        self.batches.get_or_insert_with(|| BurnBatches::new(&self.model, &self.data, &self.place, self.uses_kernels))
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
            total += with_kernels(self.uses_kernels, || self.add_gradient(quantity, params, rows, key, gradient));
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
        let (description, is_differentiated) = (&self.model.description, !matches!(quantity, Quantity::Value));
        let leaves: Vec<Tensor<1>> = self
            .place
            .tensors(params, description)
            .into_iter()
            .map(|leaf| leaf.set_require_grad(is_differentiated))
            .collect();
        let direction = match quantity {
            Quantity::Value | Quantity::Objective => None,
            Quantity::Tangent(direction) | Quantity::OutputTangent(direction) => Some(self.place.vector(direction)),
        };
        let module = self.model.network.module.on_tensors(&leaves);
        let mut context = PassContext::new(key, self.model.image);
        let (pass, own_term) = if self.has_tangents() {
            (module.layered_pass(inputs.clone(), direction.as_ref()), None)
        } else {
            let TrainingPass { output, term } = module.own_pass(inputs.clone(), &mut context);
            (output.into(), term.map(|term| Jet::from(term).sum()))
        };
        let decay = self.decay(&leaves, direction, share);
        let tangent = |jet: Jet| jet.tangent.expect("only models that give tangents are asked for them");
        let root = match quantity {
            Quantity::Value | Quantity::Objective => {
                own_term.into_iter().fold(self.objective(&pass, &targets, decay, share), Add::add).value
            }
            Quantity::Tangent(_) => tangent(self.objective(&pass, &targets, decay, share)),
            Quantity::OutputTangent(_) => {
                let overlap = (pass.output.value.clone() * tangent(pass.output.clone()).detach()).sum().unsqueeze();
                decay.into_iter().fold(overlap, |sum, decay| sum + tangent(decay))
            }
        };
        if is_differentiated {
            let mut gradients = root.backward();
            for (leaf, slot) in leaves.iter().zip(&description.tensors) {
                if let Some(part) = leaf.grad_remove(&mut gradients) {
                    read(part, |part| add_scaled(&mut gradient[slot.range.clone()], 1.0, part));
                }
            }
        }
        // The cost that is reported is that of the repeatable pass.
        let output = if context.has_drawn() {
            let detached: Vec<Tensor<1>> = leaves.into_iter().map(Tensor::detach).collect();
            self.model.network.module.on_tensors(&detached).layered_pass(inputs, None).output
        } else {
            pass.output
        };
        let residuals = output.value.without_autodiff() - targets.without_autodiff();
        let cost = 0.5 * read(residuals, |residuals| norm(residuals).powi(2));
        Evaluation { objective: read(root, |value| value[0]), cost }
    }

    fn decay(&self, leaves: &[Tensor<1>], direction: Option<Tensor<1>>, share: f64) -> Option<Jet> {
        let description = &self.model.description;
        let decay = Some(description.objective.weight_decay).filter(|&decay| decay > 0.0)?;
        let squares =
            leaves.iter().zip(&description.tensors).filter(|(_, slot)| slot.is_weight()).map(|(leaf, slot)| {
                let tangent =
                    direction.clone().map(|whole| whole.narrow(0, slot.range.start, slot.range.len()).unsqueeze());
                Jet { value: leaf.clone().unsqueeze(), tangent }.square().sum()
            });
        Some(squares.reduce(Add::add)? * (0.5 * decay * share))
    }

    fn objective(&self, pass: &Pass, targets: &Tensor<2>, decay: Option<Jet>, share: f64) -> Jet {
        decay.into_iter().fold(self.model.cost_and_penalties(pass, targets, share), Add::add)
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

    fn value(&mut self, params: &[f64]) -> Evaluation {
        self.differentiate(Quantity::Value, params, &mut [])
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
        self.evaluations + self.batches.as_ref().map_or(0, |batches| batches.count)
    }

    fn mini_batches(&mut self) -> Option<&mut dyn MiniBatches> {
        Some(self.batches())
    }

    fn batch_engine(&mut self) -> Option<BatchEngine<'_>> {
        Some(if self.place.dtype == DType::F64 {
            BatchEngine::F64(self.batches())
        } else {
            BatchEngine::F32(self.batches())
        })
    }

    fn device_batches(&mut self) -> Option<&mut dyn DeviceBatches> {
        if self.place.is_remote { Some(self.batches()) } else { None }
    }

    fn gauss_newton(&mut self) -> Option<&mut dyn GaussNewton> {
        (self.has_tangents() && self.description().objective.is_ridge()).then_some(self)
    }

    fn separable(&mut self) -> Option<&mut dyn Separable> {
        self.description().separable().is_ok().then_some(self)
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
            let mut pass = self.model.network.module.pass_with(&params, inputs);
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
