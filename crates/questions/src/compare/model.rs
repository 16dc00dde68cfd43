//! Which of a comparison's models are saved.

use autoassoc_analysis::comparison::{PlainNetworks, winners};
use autoassoc_api::{Result, Tables, runs};
use autoassoc_model::Fitted;
use autoassoc_numerics::linalg::mean;

use crate::request::{Models, Outcome};

/// The winner on a dataset, and the best plain network on the same split; `None` if all of its runs failed.
pub fn saved(outcome: &Outcome, dataset: &str) -> Result<Option<Models>> {
    let tables = outcome.tables;
    let Some(Winner { run, contender }) = winner(tables, dataset) else { return Ok(None) };
    // On wide data the models are as large as a split.
    outcome.plan.release_splits();
    let stored = |run: usize| -> Result<Fitted> {
        let id = outcome.store.find(tables.runs.text(runs::RUN_ID, run).unwrap_or_default())?;
        outcome.store.model(id, outcome.parts)
    };
    let network = contender.and_then(|contender| PlainNetworks::of(tables).beside(contender));
    let network = network.map(|run| stored(run)?.plain_network(outcome.parts)).transpose()?;
    let mut model = stored(run)?;
    // PCA needs only as many axes as it has codes.
    if tables.runs.is(runs::LINEAR, run) {
        let steps = model.projection_steps();
        model = model.plain_network(outcome.parts)?;
        model.set_projection_steps(steps)?;
    }
    Ok(Some(Models { model, network }))
}

struct Winner {
    run: usize,
    /// The nonlinear side's choice on the same split, which is that run unless PCA won.
    contender: Option<usize>,
}

/// At the bottleneck with the least validation cost, the run of the most frequent method that gained most on its own
/// validation rows. One that only just beat PCA there may gain nothing on new rows.
fn winner(tables: &Tables, dataset: &str) -> Option<Winner> {
    let table = &tables.runs;
    let mut selected = tables.answering();
    selected.retain(|&run| table.text(runs::DATASET, run) == Some(dataset));
    selected.sort_by_key(|&run| table.get(runs::SEED, run));
    let mut candidates = vec![];
    for own in table.groups(&[runs::MODEL_BOTTLENECK], &selected).into_values() {
        let (linear, nonlinear): (Vec<usize>, Vec<usize>) =
            own.into_iter().partition(|&run| table.is(runs::LINEAR, run));
        let validation_cost = |side: &[usize]| mean(&table.numbers(runs::VALIDATION_COST, side));
        let share_of_linear = |run: usize| {
            let rival = linear.iter().find(|&&other| table.get(runs::SEED, other) == table.get(runs::SEED, run));
            validation_cost(&[run]) / validation_cost(rival.copied().as_slice())
        };
        let best =
            winners(tables, &nonlinear).into_iter().min_by(|&a, &b| share_of_linear(a).total_cmp(&share_of_linear(b)));
        match (best, linear.first()) {
            (Some(run), _) => candidates.push((validation_cost(&nonlinear), Winner { run, contender: Some(run) })),
            (None, Some(&run)) => {
                candidates.push((validation_cost(&linear), Winner { run, contender: nonlinear.first().copied() }))
            }
            (None, None) => {}
        }
    }
    candidates.into_iter().min_by(|first, second| first.0.total_cmp(&second.0)).map(|(_, winner)| winner)
}
