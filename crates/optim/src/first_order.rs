//! What the methods share that move each parameter by its own gradient: batches, noise and the rate.

use autoassoc_api::random::Generator;
use autoassoc_api::{
    Batch, BatchEngine, Error, Iterate, Noise, OnDevice, Problem, Progress, Result, Slots, Stepper, random,
};
use autoassoc_kernels::{Buffer, Number};
use autoassoc_numerics::convert;
use rand::Rng;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::entrywise::{Entries, Formula};
use crate::rate::Rates;

/// The settings that every such method has.
#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Batching {
    /// Rows in a mini-batch; by default all.
    #[schemars(range(min = 1))]
    pub batch_size: Option<usize>,
    /// The steps over which the rate rises to `lr`.
    pub warmup: u64,
    /// The deviation of normal noise on the scaled inputs, drawn afresh for each batch. The targets stay clean.
    #[schemars(range(min = 0))]
    pub noise: f64,
    /// The chance that a scaled input is set to 0, drawn afresh for each batch.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub masking: f64,
}

impl Batching {
    /// As [`autoassoc_api::Optimizer::batch_size`].
    pub(crate) fn size(&self, rows: usize) -> Option<usize> {
        let is_noisy = self.noise > 0.0 || self.masking > 0.0;
        self.batch_size.filter(|&size| size < rows).or(is_noisy.then_some(rows))
    }

    /// As [`autoassoc_api::Optimizer::regularisers`].
    pub(crate) fn regularisers(&self, decoupled_decay: f64) -> Vec<&'static str> {
        let settings = [("noise", self.noise), ("masking", self.masking), ("decoupled_decay", decoupled_decay)];
        settings.into_iter().filter(|(_, value)| *value > 0.0).map(|(name, _)| name).collect()
    }
}

/// How parameters move, given their gradient.
pub trait Rule: Sync + 'static {
    /// Whether [`update`](Self::update) must be given one tensor at a time.
    const IS_BY_TENSOR: bool = false;

    /// Begins a step.
    fn advance(&mut self) {}

    /// Moves some parameters, or prepares to.
    fn update<T: Number>(&self, rate: f64, slots: Slots<T>, gradient: &[T]);

    /// The same step as a formula, if it has one. Without it, the weights cross to a GPU and back at every step.
    fn formula(&self, _rate: f64) -> Option<impl Formula> {
        None::<Still>
    }

    /// Ends a step, given all parameters.
    fn finish<T: Number>(&self, _rate: f64, _slots: Slots<T>) {}
}

/// Stands for the formula of a rule that has none.
#[derive(Clone, Copy)]
struct Still;

impl Formula for Still {
    fn moved<E: Entries>(&self, state: [E; 3], _: E) -> [E; 3] {
        state
    }
}

/// The stepper that applies a rule, to the full gradient or to those of mini-batches.
pub fn start(
    rule: impl Rule,
    rates: Rates,
    batching: Batching,
    problem: &mut dyn Problem,
    at: &Iterate,
    seed: u64,
) -> Result<Box<dyn Stepper>> {
    let Some(size) = batching.size(problem.data().rows()) else {
        let state = [(); 2].map(|()| vec![0.0; at.params.len()]);
        return Ok(Box::new(FullBatch { rule, rates, state }));
    };
    let shuffle = Shuffle {
        size,
        order: (0..problem.data().rows()).collect(),
        next: 0,
        generator: random::stream(seed, "batches"),
        noise: Noise { deviation: batching.noise, masking: batching.masking, key: 0 },
        noise_generator: random::stream(seed, "batch noise"),
    };
    let has_formula = rule.formula(rates.peak).is_some();
    if let Some(device) = problem.device_batches().filter(|_| has_formula) {
        let zeros = device.upload(&vec![0.0; at.params.len()]);
        let state = [device.upload(&at.params), zeros.clone(), zeros];
        return Ok(Box::new(DeviceBatch { rule, rates, shuffle, state, steps: 0, cost: None }));
    }
    Ok(match problem.batch_engine().ok_or_else(no_batches)? {
        BatchEngine::F32(_) => Box::new(MiniBatch::<_, f32>::new(rule, rates, shuffle, at)),
        BatchEngine::F64(_) => Box::new(MiniBatch::<_, f64>::new(rule, rates, shuffle, at)),
    })
}

fn no_batches() -> Error {
    Error::failure("the model has no mini-batches")
}

struct FullBatch<R> {
    rule: R,
    rates: Rates,
    state: [Vec<f64>; 2],
}

impl<R: Rule> Stepper for FullBatch<R> {
    fn step(&mut self, problem: &mut dyn Problem, at: &mut Iterate) -> Result<Progress> {
        let (rate, [first, second]) = (self.rates.advance(), &mut self.state);
        self.rule.advance();
        let mut slots = Slots { start: 0, params: &mut at.params, first, second };
        if R::IS_BY_TENSOR {
            for range in problem.description().tensors.iter().map(|tensor| tensor.range.clone()) {
                self.rule.update(rate, slots.split_off(range.len()), &at.gradient[range]);
            }
        } else {
            self.rule.update(rate, slots, &at.gradient);
        }
        self.rule.finish(rate, Slots { start: 0, params: &mut at.params, first, second });
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }

    fn expect(&mut self, steps: u64) {
        self.rates.steps = steps;
    }

    fn rate(&self) -> Option<f64> {
        Some(self.rates.peak)
    }
}

/// The rows in batches, reshuffled for each pass.
struct Shuffle {
    size: usize,
    order: Vec<usize>,
    next: usize,
    generator: Generator,
    noise: Noise,
    noise_generator: Generator,
}

impl Shuffle {
    fn batch(&mut self) -> Batch<'_> {
        if self.next == 0 {
            self.order.shuffle(&mut self.generator);
        }
        let rows = &self.order[self.next..self.order.len().min(self.next + self.size)];
        self.next = (self.next + rows.len()) % self.order.len();
        // A short last batch counts for its rows only, or one row could outweigh the rest of the pass.
        let weight = self.order.len() as f64 / self.size as f64;
        Batch { rows, weight, noise: Noise { key: self.noise_generator.random(), ..self.noise } }
    }
}

/// Keeps the parameters in the engine's precision, and gives them to the iterate only when asked.
struct MiniBatch<R, T> {
    rule: R,
    rates: Rates,
    shuffle: Shuffle,
    /// The parameters, and the rule's two numbers for each.
    state: [Buffer<T>; 3],
    cost: Option<f64>,
}

impl<R: Rule, T: Number> MiniBatch<R, T> {
    fn new(rule: R, rates: Rates, shuffle: Shuffle, at: &Iterate) -> Self {
        let mut state = [(); 3].map(|()| Buffer::new(at.params.len()));
        convert(&at.params, &mut state[0]);
        Self { rule, rates, shuffle, state, cost: None }
    }
}

impl<R: Rule, T: Number> Stepper for MiniBatch<R, T> {
    fn step(&mut self, problem: &mut dyn Problem, _: &mut Iterate) -> Result<Progress> {
        let (rate, batch, [params, first, second]) = (self.rates.advance(), self.shuffle.batch(), &mut self.state);
        let engine = problem.batch_engine().and_then(T::recover).ok_or_else(no_batches)?;
        self.rule.advance();
        let rule = &self.rule;
        let cost = engine.step(Slots { start: 0, params, first, second }, batch, &|slots, gradient| {
            rule.update(rate, slots, gradient)
        });
        rule.finish(rate, Slots { start: 0, params, first, second });
        self.cost = Some(cost * problem.data().rows() as f64 / batch.rows.len() as f64);
        Ok(Progress::Moved)
    }

    fn expect(&mut self, steps: u64) {
        self.rates.steps = steps;
    }

    fn publish(&self, at: &mut Iterate) {
        // Before the first step the iterate's own are the ones that have not been rounded.
        if self.cost.is_some() {
            convert(&self.state[0], &mut at.params);
        }
    }

    fn batch_cost(&self) -> Option<f64> {
        self.cost
    }

    fn rate(&self) -> Option<f64> {
        Some(self.rates.peak)
    }
}

/// Keeps the parameters and the rule's numbers on a GPU.
struct DeviceBatch<R> {
    rule: R,
    rates: Rates,
    shuffle: Shuffle,
    state: [OnDevice; 3],
    steps: u64,
    cost: Option<f64>,
}

impl<R: Rule> Stepper for DeviceBatch<R> {
    fn step(&mut self, problem: &mut dyn Problem, _: &mut Iterate) -> Result<Progress> {
        /// Reading a cost waits for the device, which then idles until the next step is sent.
        const STEPS_PER_COST: u64 = 16;
        let (rate, batch) = (self.rates.advance(), self.shuffle.batch());
        let [gradient, cost] =
            problem.device_batches().ok_or_else(no_batches)?.gradient_and_cost(&self.state[0], batch);
        self.rule.advance();
        self.state = self.rule.formula(rate).ok_or_else(no_batches)?.moved(self.state.clone(), gradient);
        if self.steps.is_multiple_of(STEPS_PER_COST) {
            self.cost = Some(cost.read()[0] * problem.data().rows() as f64 / batch.rows.len() as f64);
        }
        self.steps += 1;
        Ok(Progress::Moved)
    }

    fn expect(&mut self, steps: u64) {
        self.rates.steps = steps;
    }

    fn publish(&self, at: &mut Iterate) {
        if self.steps > 0 {
            at.params = self.state[0].read();
        }
    }

    fn batch_cost(&self) -> Option<f64> {
        self.cost
    }

    fn rate(&self) -> Option<f64> {
        Some(self.rates.peak)
    }
}
