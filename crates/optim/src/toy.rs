//! A problem whose answer is known, for the tests of the optimizers and of their loop.

use std::sync::Arc;

use autoassoc_api::{
    Description, Evaluation, Loss, Matrix, Objective, Optimizer, ParameterRole, Problem, TensorSlot, TrainingData,
};

use crate::executor::{Monitoring, Observer, Stopping, Training, TrainingSettings, train};

/// ½ Σ cᵢ (wᵢ − 1)², whose least value is 0 at w = (1, 1).
pub struct Bowl {
    curvatures: [f64; 2],
    description: Description,
    data: TrainingData,
    evaluations: u64,
}

impl Bowl {
    pub fn new(curvatures: [f64; 2]) -> Self {
        let description = Description {
            tensors: vec![TensorSlot { name: "w".into(), shape: vec![1, 2], range: 0..2, role: ParameterRole::Weight }],
            bottleneck: 1,
            dense: None,
            objective: Objective { loss: Some(Loss::Squared), weight_decay: 0.0, penalised: false },
            terms: None,
            autoassociative: true,
            is_solved: false,
        };
        Self { curvatures, description, data: TrainingData::new(Matrix::full(1, 1, 1.0), None), evaluations: 0 }
    }

    /// At most that many steps from the origin.
    pub fn descend(self, optimizer: impl Optimizer + 'static, max_steps: u64) -> Training {
        self.descend_with(optimizer, max_steps, Monitoring::default(), &mut ())
    }

    pub fn descend_with(
        mut self,
        optimizer: impl Optimizer + 'static,
        max_steps: u64,
        monitoring: Monitoring,
        observer: &mut dyn Observer,
    ) -> Training {
        let stopping = Stopping { max_steps, ..Stopping::default() };
        let settings = TrainingSettings { stages: vec![(Arc::new(optimizer), stopping)], monitoring };
        train(&mut self, vec![0.0; 2], &settings, 0, observer).unwrap()
    }
}

impl Problem for Bowl {
    fn description(&self) -> &Description {
        &self.description
    }

    fn data(&self) -> &TrainingData {
        &self.data
    }

    fn evaluate(&mut self, params: &[f64], gradient: &mut [f64]) -> Evaluation {
        self.hessian_product(params, &[params[0] - 1.0, params[1] - 1.0], gradient);
        let cost = 0.5 * (gradient[0] * (params[0] - 1.0) + gradient[1] * (params[1] - 1.0));
        Evaluation { objective: cost, cost }
    }

    fn hessian_product(&mut self, _: &[f64], direction: &[f64], product: &mut [f64]) {
        self.evaluations += 1;
        product.copy_from_slice(&[0, 1].map(|axis| self.curvatures[axis] * direction[axis]));
    }

    fn evaluations(&self) -> u64 {
        self.evaluations
    }
}

/// An optimizer from its settings, as an experiment gives them.
pub fn configured<T: serde::de::DeserializeOwned>(settings: serde_json::Value) -> T {
    serde_json::from_value(settings).unwrap()
}
