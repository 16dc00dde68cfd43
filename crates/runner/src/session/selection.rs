//! Choosing among runs by what they did on validation rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use autoassoc_api::{Result, Stop, runs};
use autoassoc_data::Part;
use autoassoc_experiment::{Heat, Select};
use autoassoc_numerics::linalg::mean;

use super::gather::Gathered;
use crate::plan::{Plan, Run};
use crate::store::Store;

/// One configuration with one seed: a run for each fold and member.
type Candidate<'a> = &'a [Run];

/// The runs that a heat's `entrants` lead to: those of its best candidates, with more steps.
fn promote(plan: &Plan, select: &Select, heat: &Heat, store: &Store, entrants: &[Run]) -> Result<Vec<Run>> {
    // A candidate that has come to its own end needs no more steps, and takes no other's place.
    let next_heat = |run: &Run| plan.configurations[run.configuration].standing.next_heat;
    let can_gain = |run: &Run| {
        let has_ended = matches!(store.runs[&run.id].record.stop.clone().into(), Stop::Converged | Stop::Target);
        next_heat(run).is_some() && !has_ended
    };
    let contests = ranked(plan, select, &heat.by, store, entrants)?.into_iter();
    let best = contests.flat_map(|all| all.into_iter().filter(|runs| runs.iter().any(can_gain)).take(heat.keep));
    Ok(best.flatten().filter_map(|run| Some(plan.run(next_heat(run)?, run.seed, run.part.clone()))).collect())
}

/// The runs that add steps after training to the best networks of any heat, as many as the last `heat` keeps.
fn refine(plan: &Plan, select: &Select, heat: &Heat, store: &Store, raced: &[Run]) -> Result<Vec<Run>> {
    let refinements = |run: &Run| &plan.configurations[run.configuration].standing.refinements;
    let networks: Vec<Run> = raced.iter().filter(|run| !refinements(run).is_empty()).cloned().collect();
    let mut refined = vec![];
    for runs in ranked(plan, select, &[], store, &networks)?.into_iter().flat_map(|all| all.into_iter().take(heat.keep))
    {
        for &configuration in refinements(&runs[0]) {
            refined.extend(runs.iter().map(|run| plan.run(configuration, run.seed, run.part.clone())));
        }
    }
    Ok(refined)
}

/// The runs of a race's next round, after the `rounds` so far, of which the first has the entrants; `None` at its end.
pub fn next_round(plan: &Plan, store: &Store, rounds: &[Vec<Run>]) -> Result<Option<Vec<Run>>> {
    let Some(select) = &plan.experiment.design.select else { return Ok(None) };
    let heats_run = rounds.len() - 1;
    match (select.race.get(heats_run), select.race.last()) {
        (Some(heat), _) => promote(plan, select, heat, store, &rounds[heats_run]).map(Some),
        (None, Some(last)) if heats_run == select.race.len() => {
            refine(plan, select, last, store, &rounds.concat()).map(Some)
        }
        (None, _) => Ok(None),
    }
}

/// The runs that stand for the choices among those `listed`: their refits, or else the chosen runs themselves.
pub fn choose(plan: &Plan, select: &Select, store: &Store, listed: &[Run]) -> Result<Vec<Run>> {
    let is_candidate = |run: &&Run| plan.configurations[run.configuration].standing.is_candidate;
    let (candidates, mut chosen) = (Vec::from_iter(listed.iter().filter(is_candidate).cloned()), vec![]);
    for contest in ranked(plan, select, &[], store, &candidates)? {
        match contest.first() {
            None => tracing::warn!(
                "no run could be selected from one group of candidates, since they all lack `{}`",
                select.metric
            ),
            Some(runs) if select.refit => {
                let parts: BTreeSet<Part> =
                    runs.iter().map(|run| Part { fold: None, refit: true, ..(*run.part).clone() }).collect();
                let Run { configuration, seed, .. } = runs[0];
                chosen.extend(parts.into_iter().map(|part| plan.run(configuration, seed, Arc::new(part))));
            }
            Some(runs) => chosen.extend_from_slice(runs),
        }
    }
    Ok(chosen)
}

/// For each dataset, seed, and value of the selection's columns and of `also_by`, the candidates with the best first.
///
/// Seeds are never pooled, since one seed's validation rows are another's test rows.
fn ranked<'a>(
    plan: &Plan,
    select: &Select,
    also_by: &[String],
    store: &Store,
    listed: &'a [Run],
) -> Result<Vec<Vec<Candidate<'a>>>> {
    let tables = Gathered::runs(plan, store, listed)?.tables;
    let sign = select.sign(&plan.schema);
    let keys = [&tables.answering_keys()[..], also_by, &[runs::SEED.name().to_owned()]].concat();
    let rank = |rows: Vec<usize>| {
        let candidates = rows.chunk_by(|&a, &b| a + 1 == b && listed[a].configuration == listed[b].configuration);
        let scored = candidates.filter_map(|rows| {
            let values = tables.runs.numbers(&select.metric, rows);
            (values.len() == rows.len()).then(|| (sign * mean(&values), &listed[rows[0]..][..rows.len()]))
        });
        let mut scored: Vec<(f64, Candidate)> = scored.collect();
        scored.sort_by(|first, second| first.0.total_cmp(&second.0));
        scored.into_iter().map(|(_, candidate)| candidate).collect()
    };
    Ok(tables.runs.groups(&keys, &tables.runs.rows()).into_values().map(rank).collect())
}
