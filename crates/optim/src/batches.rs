use autoassoc_api::random::{self, Generator};
use autoassoc_api::{Error, Iterate, Problem, Progress, Result};
use rand::seq::SliceRandom;

/// Gives a first-order method its gradients: the full one, or those of mini-batches, reshuffled for each pass.
pub struct Gradients(Option<Shuffle>);

struct Shuffle {
    size: usize,
    order: Vec<usize>,
    next: usize,
    generator: Generator,
}

impl Gradients {
    pub fn new(batch_size: Option<usize>, rows: usize, seed: u64) -> Self {
        Self(batch_size.filter(|&size| size < rows).map(|size| Shuffle {
            size,
            order: (0..rows).collect(),
            next: 0,
            generator: random::stream(seed, "batches"),
        }))
    }

    /// Lets `update` move the parameters, given a gradient. All rows are evaluated at the end of each pass.
    pub fn step(
        &mut self,
        problem: &mut dyn Problem,
        at: &mut Iterate,
        update: impl FnOnce(&mut [f64], &[f64]),
    ) -> Result<Progress> {
        if let Some(Shuffle { size, order, next, generator }) = &mut self.0 {
            if *next == 0 {
                order.shuffle(generator);
            }
            let rows = &order[*next..order.len().min(*next + *size)];
            let batches = problem.mini_batches().ok_or_else(|| Error::failure("the model has no mini-batches"))?;
            batches.batch_gradient(&at.params, rows, &mut at.gradient);
            // A short last batch counts for its rows only, or one row could outweigh the rest of the pass.
            autoassoc_api::linalg::scale(&mut at.gradient, rows.len() as f64 / *size as f64);
            *next = (*next + rows.len()) % order.len();
        }
        update(&mut at.params, &at.gradient);
        if self.0.as_ref().is_some_and(|shuffle| shuffle.next > 0) {
            return Ok(Progress::Moved);
        }
        at.evaluate(problem);
        Ok(Progress::Evaluated)
    }
}
