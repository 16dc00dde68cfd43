//! Which of a comparison's models is saved.

use autoassoc_analysis::comparison::is_untrained_pca;
use autoassoc_api::{Tables, runs};
use autoassoc_numerics::linalg::mean;

/// The id of the run that is saved: at the bottleneck with the least validation cost, the first that was selected.
pub fn best<'a>(tables: &'a Tables, dataset: &str) -> Option<&'a str> {
    let table = &tables.runs;
    let mut selected = tables.answering();
    selected.retain(|&run| table.text(runs::DATASET, run) == Some(dataset));
    selected.sort_by_key(|&run| table.get(runs::SEED, run));
    let mut candidates = vec![];
    for own in table.groups(&[runs::MODEL_BOTTLENECK], &selected).into_values() {
        let (linear, nonlinear): (Vec<usize>, Vec<usize>) =
            own.into_iter().partition(|&run| table.is(runs::LINEAR, run));
        let trained: Vec<usize> = nonlinear.iter().copied().filter(|&run| !is_untrained_pca(table, run)).collect();
        // A network that beats PCA in only a few splits does so by luck, and is worse on new rows.
        let (side, first) =
            if 2 * trained.len() > nonlinear.len() { (&nonlinear, trained.first()) } else { (&linear, linear.first()) };
        if let Some(&first) = first {
            candidates.push((mean(&table.numbers(runs::VALIDATION_COST, side)), first));
        }
    }
    let (_, run) = candidates.into_iter().min_by(|first, second| first.0.total_cmp(&second.0))?;
    table.text(runs::RUN_ID, run)
}
