//! Which of a comparison's models are saved.

use autoassoc_analysis::comparison::{Champion, CostCurve, PlainNetworks, champions};
use autoassoc_api::{Result, Tables, runs};
use autoassoc_model::Fitted;

use crate::request::{Models, Outcome};
use crate::subject::Subject;

/// The selected runs on the real rows of that dataset.
pub fn runs_on(tables: &Tables, dataset: &str) -> Vec<usize> {
    let mut selected = tables.answering();
    selected.retain(|&run| tables.runs.text(runs::DATASET, run) == Some(dataset));
    selected
}

/// The winner at each bottleneck, and which of them is the answer; `None` if all of the subject's runs failed.
///
/// That is the one at the dimension, if a search found one, and otherwise the one with the least validation cost.
pub fn saved(outcome: &Outcome, subject: &Subject) -> Result<Option<Models>> {
    let (tables, own) = (outcome.tables, runs_on(outcome.tables, &subject.name));
    let champions = champions(tables, &own);
    let dimension = CostCurve::of(tables, &own).dimension().filter(|_| subject.trial.is_search());
    let at_dimension = champions.iter().position(|champion| Some(champion.bottleneck) == dimension);
    let by_cost = |&a: &usize, &b: &usize| champions[a].validation_cost.total_cmp(&champions[b].validation_cost);
    let Some(answer) = at_dimension.or((0..champions.len()).min_by(by_cost)) else { return Ok(None) };

    // On wide data the models are as large as a split.
    outcome.plan.release_splits();
    let network = champions[answer].contender.and_then(|contender| PlainNetworks::of(tables).beside(contender));
    let network = network.map(|run| stored(outcome, run)?.plain_network(outcome.parts)).transpose()?;
    let by_bottleneck: Vec<Fitted> =
        champions.iter().map(|champion| model(outcome, champion)).collect::<Result<_>>()?;
    Ok(Some(Models { model: by_bottleneck[answer].clone(), network, by_bottleneck }))
}

fn model(outcome: &Outcome, champion: &Champion) -> Result<Fitted> {
    let mut model = stored(outcome, champion.run)?;
    // PCA needs only as many axes as it has codes.
    if outcome.tables.runs.is(runs::LINEAR, champion.run) {
        let steps = model.projection_steps();
        model = model.plain_network(outcome.parts)?;
        model.set_projection_steps(steps)?;
    }
    Ok(model)
}

fn stored(outcome: &Outcome, run: usize) -> Result<Fitted> {
    let id = outcome.store.find(outcome.tables.runs.text(runs::RUN_ID, run).unwrap_or_default())?;
    outcome.store.model(id, outcome.parts)
}
