use crate::{BatchEngine, Description, DeviceBatches, Matrix, TrainingData};

/// The value of a network at some weights.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Evaluation {
    /// What is minimised.
    pub objective: f64,
    /// ½‖Y − X‖².
    pub cost: f64,
}

impl std::ops::AddAssign for Evaluation {
    fn add_assign(&mut self, other: Self) {
        self.objective += other.objective;
        self.cost += other.cost;
    }
}

/// An objective over flat parameters. Optional capabilities are `None` where the model lacks them.
pub trait Problem: Send {
    /// The model.
    fn description(&self) -> &Description;

    /// The training rows.
    fn data(&self) -> &TrainingData;

    /// The value on all rows; overwrites `gradient` with the objective's.
    fn evaluate(&mut self, params: &[f64], gradient: &mut [f64]) -> Evaluation;

    /// The value on all rows, for when the gradient is not wanted.
    fn value(&mut self, params: &[f64]) -> Evaluation {
        self.evaluate(params, &mut vec![0.0; params.len()])
    }

    /// Overwrites `product` with the objective's Hessian times `direction`.
    fn hessian_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]);

    /// The machine epsilon of its arithmetic.
    fn rounding(&self) -> f64 {
        f64::EPSILON
    }

    /// The error of [`hessian_product`](Self::hessian_product), relative to the Hessian's norm.
    fn hessian_error(&self) -> f64 {
        self.rounding()
    }

    /// How many passes over rows have been made: gradients, mini-batches and products alike.
    fn evaluations(&self) -> u64;

    /// Gradients on chosen rows.
    fn mini_batches(&mut self) -> Option<&mut dyn MiniBatches> {
        None
    }

    /// Whole steps on chosen rows, in the engine's own precision. The built-in stochastic optimizers use these.
    fn batch_engine(&mut self) -> Option<BatchEngine<'_>> {
        None
    }

    /// Gradients on chosen rows that stay on a GPU, if it trains on one.
    fn device_batches(&mut self) -> Option<&mut dyn DeviceBatches> {
        None
    }

    /// Products with the residuals' Jacobian.
    fn gauss_newton(&mut self) -> Option<&mut dyn GaussNewton> {
        None
    }

    /// The regression that gives the best output layer, where [`Description::separable`] holds.
    fn separable(&mut self) -> Option<&mut dyn Separable> {
        None
    }
}

/// A [`Problem`] that is a sum over rows.
pub trait MiniBatches {
    /// Overwrites `gradient` with an unbiased estimate of the full one, from the given rows.
    fn batch_gradient(&mut self, params: &[f64], rows: &[usize], gradient: &mut [f64]);
}

/// A [`Problem`] that is a sum of squares.
pub trait GaussNewton {
    /// Overwrites `product` with J′J `direction`, for the Jacobian J of all residuals, decay included.
    fn gauss_newton_product(&mut self, params: &[f64], direction: &[f64], product: &mut [f64]);
}

/// A [`Problem`] that is quadratic in its output layer.
pub trait Separable {
    /// The moments of the last hidden layer's outputs.
    fn moments(&mut self, params: &[f64]) -> Moments;
}

/// The normal equations of the targets D on the last hidden outputs H, both centred if there are biases.
pub struct Moments {
    /// What was taken from each row of H.
    pub hidden_mean: Vec<f64>,
    /// What was taken from each row of D.
    pub target_mean: Vec<f64>,
    /// H′H.
    pub gram: Matrix,
    /// H′D.
    pub cross: Matrix,
}
