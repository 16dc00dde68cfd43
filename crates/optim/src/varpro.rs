use autoassoc_api::{Description, Error, Iterate, Layer, Matrix, Optimizer, Problem, Progress, Result, Stepper};
use autoassoc_numerics::faer::{MatMut, MatRef};
use autoassoc_numerics::linalg::{column_means, dot};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::last_layer::solve_last_layer;
use crate::lbfgs::QuasiNewton;
use crate::trust_region::Region;

/// The most Newton steps that follow a stall: enough to converge where there is a minimum to converge to.
const FINISHING_STEPS: usize = 10;
/// The solve takes the square of this width in memory, and its cube in time.
const MOST_UNITS: usize = 2048;

/// Variable projection (Golub and Pereyra, 1973): solves for the output layer at every point, and runs L-BFGS
/// on the other layers, with Newton steps where that stalls. Its first step is the solve alone.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct VariableProjection {
    /// How many past steps shape the next.
    #[schemars(range(min = 1))]
    memory: usize,
}

impl Default for VariableProjection {
    fn default() -> Self {
        Self { memory: 20 }
    }
}

impl Optimizer for VariableProjection {
    fn supports(&self, model: &Description) -> std::result::Result<(), String> {
        if model.separable()?.last().inputs > MOST_UNITS {
            return Err(format!("its solve is too costly for a last hidden layer of more than {MOST_UNITS} units"));
        }
        Ok(())
    }

    fn memory(&self, model: &Description) -> f64 {
        let units = model.dense.as_ref().map_or(0, |dense| dense.last().inputs) as f64;
        8.0 * units * units + QuasiNewton::numbers(self.memory, model) + Region::numbers(model)
    }

    fn start(&self, problem: &mut dyn Problem, _: &Iterate, seed: u64) -> Result<Box<dyn Stepper>> {
        let dense = problem.description().separable().map_err(Error::failure)?;
        Ok(Box::new(State {
            quasi_newton: QuasiNewton::new(problem, self.memory, dense.last().weight),
            whitening: Whitening::new(problem, &dense.layers[0])?,
            finish: Region::new(problem, seed),
            phase: Phase::Solve,
        }))
    }

    fn solves_last_layer(&self) -> bool {
        true
    }
}

enum Phase {
    Solve,
    Project,
    Finish { steps_left: usize },
}

struct State {
    quasi_newton: QuasiNewton,
    whitening: Whitening,
    finish: Region,
    phase: Phase,
}

fn project(problem: &mut dyn Problem, point: &mut Iterate) -> Result<()> {
    solve_last_layer(problem, &mut point.params)?;
    point.evaluate(problem);
    Ok(())
}

impl Stepper for State {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        match &mut self.phase {
            Phase::Solve => {
                self.phase = Phase::Project;
                project(problem, at).map(|()| Progress::Evaluated)
            }
            Phase::Project => {
                let progress =
                    self.quasi_newton.descend(at, |point| project(problem, point), |v| self.whitening.apply(v))?;
                if progress != Progress::Stalled {
                    return Ok(progress);
                }
                self.phase = Phase::Finish { steps_left: FINISHING_STEPS };
                self.step(problem, at)
            }
            Phase::Finish { steps_left: 0 } => Ok(Progress::Stalled),
            Phase::Finish { steps_left } => {
                *steps_left -= 1;
                self.finish.step(problem, at)
            }
        }
    }
}

/// The inverse of the inputs' covariance, applied to the first layer, whose curvature is mostly that.
struct Whitening {
    layer: Layer,
    mean: Vec<f64>,
    vectors: Matrix,
    /// The factor along each of `vectors`, less `elsewhere`.
    factors: Vec<f64>,
    elsewhere: f64,
}

impl Whitening {
    fn new(problem: &dyn Problem, layer: &Layer) -> Result<Self> {
        let (model, data) = (problem.description(), problem.data());
        let spectrum = data.spectrum(model.has_bias())?;
        let typical = data.rows() as f64 * data.input_rms().powi(2);
        // Whitening in full would lead a nonlinear unit to chase the noise in the smallest components.

        let least = spectrum.eigenvalue(model.bottleneck.min(spectrum.rank()).saturating_sub(1));
        let damping =
            (if model.is_linear() { 1e-3 } else { 1.0 } * least + model.objective.weight_decay).max(1e-12 * typical);
        let factor = |eigenvalue: f64| typical / (eigenvalue + damping);
        let mean = column_means(data.inputs()).iter().map(|mean| mean / data.input_rms()).collect();
        let factors = spectrum.eigenvalues.iter().map(|&eigenvalue| factor(eigenvalue) - factor(0.0)).collect();
        Ok(Self { layer: layer.clone(), mean, vectors: spectrum.vectors.clone(), factors, elsewhere: factor(0.0) })
    }

    fn apply(&self, vector: &mut [f64]) {
        let Layer { inputs, outputs, .. } = self.layer;
        let (weights, rest) = vector.split_at_mut(inputs * outputs);
        let biases = &mut rest[..self.layer.bias_range().len()];
        // Biases are measured at the mean input, where they do not interact with the weights.
        for (row, bias) in weights.chunks_exact_mut(inputs).zip(&*biases) {
            autoassoc_numerics::linalg::add_scaled(row, -bias, &self.mean);
        }
        let along = MatRef::from_row_major_slice(weights, outputs, inputs) * &self.vectors;
        let along = Matrix::from_fn(outputs, self.factors.len(), |unit, i| along[(unit, i)] * self.factors[i]);
        autoassoc_numerics::linalg::scale(weights, self.elsewhere);
        let mut whitened = MatMut::from_row_major_slice_mut(weights, outputs, inputs);
        whitened += along * self.vectors.transpose();
        for (row, bias) in weights.chunks_exact(inputs).zip(biases) {
            *bias -= dot(row, &self.mean);
        }
    }
}
