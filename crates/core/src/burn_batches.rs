//! Mini-batches by burn's autodiff. The rows stay on the device, and each batch is passed forward once.

use std::any::Any;
use std::ops::Add;
use std::sync::Arc;

use autoassoc_api::{
    Batch, BatchStep, DeviceBatches, DeviceVector, MiniBatches, Noise, OnDevice, Scalar, Slots, TrainingData, Update,
};
use autoassoc_numerics::linalg::take_rows;
use burn::tensor::{DType, Element, Int, Tensor, TensorData};

use crate::activation_step::with_kernels;
use crate::definition::Definition;
use crate::device::{Place, read, read_as};
use crate::{Jet, PassContext, TrainingPass};

/// All training rows, without autodiff.
#[derive(Clone)]
struct Resident {
    inputs: Tensor<2>,
    /// Unless the inputs serve.
    targets: Option<Tensor<2>>,
}

pub struct BurnBatches {
    model: Arc<Definition>,
    data: Arc<TrainingData>,
    /// Without autodiff, so that what an optimizer keeps has no graph behind it.
    place: Place,
    rows: Resident,
    uses_kernels: bool,
    /// The batches so far.
    pub count: u64,
}

impl BurnBatches {
    pub fn new(model: &Arc<Definition>, data: &Arc<TrainingData>, place: &Place, uses_kernels: bool) -> Self {
        let place = Place { device: place.device.clone().without_autodiff(), ..place.clone() };
        let upload = || Resident {
            inputs: place.matrix(data.inputs()),
            targets: (!data.is_autoassociative()).then(|| place.matrix(data.targets())),
        };
        let rows = if place.is_remote { upload() } else { data.shared_by(place.dtype == DType::F64, upload) };
        Self { model: model.clone(), data: data.clone(), place, rows, uses_kernels, count: 0 }
    }

    /// The batch's inputs and targets.
    fn gather(&self, batch: Batch) -> [Tensor<2>; 2] {
        let numbers: Vec<i32> = batch.rows.iter().map(|&row| row as i32).collect();
        let numbers = Tensor::<1, Int>::from_data(TensorData::new(numbers, [batch.rows.len()]), &self.place.device);
        let clean = self.rows.inputs.clone().select(0, numbers.clone());
        let targets = self.rows.targets.clone().map_or_else(|| clean.clone(), |targets| targets.select(0, numbers));
        if batch.noise.is_none() {
            return [clean, targets];
        }
        // On the host, since every engine must draw the same noise.
        let mut columns = take_rows(self.data.inputs(), batch.rows).transpose().to_owned();
        (0..batch.rows.len()).for_each(|position| batch.noise.apply(position, columns.col_as_slice_mut(position)));
        [self.place.matrix(columns.transpose()), targets]
    }

    /// The batch's weighted gradient for each of the model's `tensors`, and its squared cost.
    fn differentiate(&mut self, tensors: Vec<Tensor<1>>, batch: Batch) -> (Vec<Tensor<1>>, Tensor<1>) {
        self.count += 1;
        let (description, [inputs, targets]) = (&self.model.description, self.gather(batch));
        let share = self.data.share() * batch.rows.len() as f64 / self.data.rows() as f64;
        let leaves: Vec<Tensor<1>> = tensors.iter().map(|tensor| tensor.clone().autodiff().require_grad()).collect();
        let module = self.model.network.module.on_tensors(&leaves);
        let (pass, own_term) = with_kernels(self.uses_kernels, || {
            if description.dense.is_some() {
                return (module.layered_pass(inputs.autodiff(), None), None);
            }
            let mut context = PassContext::new(batch.noise.key, self.model.image);
            let TrainingPass { output, term } = module.own_pass(inputs.autodiff(), &mut context);
            (output.into(), term.map(|term| Jet::from(term).sum()))
        });
        let objective = self.model.cost_and_penalties(&pass, &targets.clone().autodiff(), share);
        let mut gradients = (own_term.into_iter().fold(objective, Add::add).value * batch.weight).backward();

        let decay = description.objective.weight_decay * share * batch.weight;
        let mut by_tensor = vec![];
        for ((leaf, tensor), slot) in leaves.iter().zip(tensors).zip(&description.tensors) {
            let gradient = leaf.grad_remove(&mut gradients).unwrap_or_else(|| tensor.zeros_like());
            by_tensor.push(if decay > 0.0 && slot.is_weight() { gradient + tensor * decay } else { gradient });
        }
        let residuals = pass.output.value.without_autodiff() - targets;
        (by_tensor, (residuals.clone() * residuals).sum() * 0.5)
    }

    fn tensors<T: Element>(&self, params: &[T]) -> Vec<Tensor<1>> {
        self.place.tensors(params, &self.model.description)
    }
}

impl MiniBatches for BurnBatches {
    fn batch_gradient(&mut self, params: &[f64], rows: &[usize], gradient: &mut [f64]) {
        let weight = self.data.rows() as f64 / rows.len() as f64;
        let noise = Noise { key: self.count, ..Noise::default() };
        let (gradients, _) = self.differentiate(self.tensors(params), Batch { rows, weight, noise });
        read(Tensor::cat(gradients, 0), |values| gradient.copy_from_slice(values));
    }
}

impl<T: Scalar + Element> BatchStep<T> for BurnBatches {
    fn step(&mut self, mut slots: Slots<T>, batch: Batch, update: Update<T>) -> f64 {
        let (gradients, cost) = self.differentiate(self.tensors(slots.params), batch);
        for gradient in gradients {
            read_as(gradient, |gradient: &[T]| update(slots.split_off(gradient.len()), gradient));
        }
        read(cost, |cost| cost[0])
    }
}

impl DeviceBatches for BurnBatches {
    fn upload(&self, values: &[f64]) -> OnDevice {
        on_device(self.place.vector(values))
    }

    fn gradient_and_cost(&mut self, params: &OnDevice, batch: Batch) -> [OnDevice; 2] {
        let slots = self.model.description.tensors.iter();
        let tensors = slots.map(|slot| tensor_of(params).narrow(0, slot.range.start, slot.range.len())).collect();
        let (gradients, cost) = self.differentiate(tensors, batch);
        [Tensor::cat(gradients, 0), cost].map(on_device)
    }
}

struct TensorVector(Tensor<1>);

fn on_device(tensor: Tensor<1>) -> OnDevice {
    Arc::new(TensorVector(tensor))
}

fn tensor_of(vector: &OnDevice) -> Tensor<1> {
    let vector: &dyn Any = &**vector;
    vector.downcast_ref::<TensorVector>().expect("a run's vectors all come from its own problem").0.clone()
}

impl DeviceVector for TensorVector {
    fn add(&self, other: &OnDevice) -> OnDevice {
        on_device(self.0.clone() + tensor_of(other))
    }

    fn multiply(&self, other: &OnDevice) -> OnDevice {
        on_device(self.0.clone() * tensor_of(other))
    }

    fn divide(&self, other: &OnDevice) -> OnDevice {
        on_device(self.0.clone() / tensor_of(other))
    }

    fn scale(&self, factor: f64) -> OnDevice {
        on_device(self.0.clone() * factor)
    }

    fn shift(&self, term: f64) -> OnDevice {
        on_device(self.0.clone() + term)
    }

    fn square_root(&self) -> OnDevice {
        on_device(self.0.clone().sqrt())
    }

    fn read(&self) -> Vec<f64> {
        read(self.0.clone(), <[f64]>::to_vec)
    }
}

#[cfg(test)]
mod tests {
    use autoassoc_api::{Iterate, Matrix, Model, Optimizer, Problem};
    use autoassoc_optim::{Adam, GradientDescent};
    use serde_json::json;

    use super::*;
    use crate::burn_problem::BurnProblem;
    use crate::device::{Backend, CROSSED, Precision};
    use crate::{BurnModel, DataShape, ModelParts};

    const STEPS: usize = 32;

    /// A GPU in a build that has one, and otherwise the CPU, treated as one.
    fn remote_place() -> Place {
        let backend = if cfg!(feature = "wgpu") { Backend::Wgpu } else { Backend::Cpu };
        Place { is_remote: true, ..backend.place(Precision::F32).unwrap() }
    }

    fn model() -> BurnModel {
        let mut parts = ModelParts::default();
        parts.models.add_built_in::<crate::variational::Variational>("variational");
        parts.activations.add_built_in::<crate::activation::Silu>("silu");
        parts.costs.add_built_in::<crate::cost::Squared>("squared");
        parts.initialisers.add_built_in::<crate::initialiser::Glorot>("glorot");
        let kind = serde_json::from_value(json!({ "kind": "variational", "bottleneck": 2, "hidden": [16] })).unwrap();
        let settings = serde_json::from_value(json!({ "weight_decay": 0.5 })).unwrap();
        BurnModel::new(&parts, &kind, settings, DataShape::table(6)).unwrap()
    }

    /// The parameters after some steps, and how many numbers crossed during them.
    fn train(model: &BurnModel, optimizer: &dyn Optimizer, place: Place) -> (Vec<f64>, usize) {
        let rows = Matrix::from_fn(64, 6, |row, column| ((row * (column + 1)) as f64).sin());
        let data = Arc::new(TrainingData::new(rows, None));
        let problem: &mut dyn Problem = &mut BurnProblem::new(&model.definition, &data, place, true);
        let mut at = Iterate::new(problem, model.initial_params(&data, 0).unwrap());
        let mut stepper = optimizer.start(problem, &at, 0).unwrap();
        CROSSED.set(0);
        for _ in 0..STEPS {
            stepper.step(problem, &mut at).unwrap();
        }
        let crossed = CROSSED.get();
        stepper.publish(&mut at);
        (at.params, crossed)
    }

    #[test]
    fn steps_on_a_device_move_no_weights_and_follow_those_on_the_host() {
        let adam: Adam =
            serde_json::from_value(json!({ "batch_size": 8, "lr": 0.01, "decoupled_decay": 0.1 })).unwrap();
        let descent: GradientDescent =
            serde_json::from_value(json!({ "batch_size": 8, "lr": 1e-3, "momentum": 0.9, "nesterov": true })).unwrap();
        let model = model();
        for optimizer in [&adam as &dyn Optimizer, &descent] {
            let (on_host, crossed_on_host) = train(&model, optimizer, Place::exact());
            let (on_device, crossed) = train(&model, optimizer, remote_place());
            assert!(crossed_on_host > 2 * STEPS * model.description().size());
            assert_eq!(crossed, 2, "only the cost of every sixteenth batch is read");
            assert!(on_host.iter().zip(&on_device).all(|(host, device)| (host - device).abs() < 1e-4));
        }
    }
}
