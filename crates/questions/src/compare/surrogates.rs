//! Which surrogates a comparison still needs. They cost as much as real splits, so no more are drawn than the answer needs.

use std::collections::BTreeMap;

use autoassoc_analysis::comparison::{
    Finding, GAUSSIAN, LEAST_DRAWS, MARGINALS, MOST_SURROGATE_GAIN, gains, surrogates,
};
use autoassoc_api::{Table, Tables, runs};
use autoassoc_experiment::{Block, Design};

use crate::subject::Subject;

/// How many are drawn where the first few leave the answer open.
const MOST_DRAWS: usize = 8;

/// For a dataset's name, a kind of surrogate and a bottleneck, how many are drawn.
type Draws<'a> = BTreeMap<(&'a str, &'a str, usize), usize>;

/// The `design` with further surrogates, if the `tables` that it gave leave any answer open.
pub fn extended(design: &Design, tables: &Tables, subjects: &[Subject]) -> Option<Design> {
    let (mut draws, comparison) = (drawn_so_far(tables), tables.table(gains::TABLE)?);
    let mut is_extended = false;
    for row in comparison.rows() {
        let run = tables.run_of(comparison.get(gains::RUN_ID, row))?;
        let is_shown = comparison.text(gains::FINDING, row) == Some(Finding::Nonlinear.name());
        if !is_shown || tables.runs.is(runs::FEW_FREQUENCIES, run) {
            continue;
        }
        let Some((kind, wanted)) = next_step(tables, run, comparison.number(gains::GAIN, row)?) else { continue };
        let count =
            draws.entry((tables.runs.text(runs::DATASET, run)?, kind, bottleneck(&tables.runs, run))).or_default();
        is_extended |= wanted > *count;
        *count = wanted.max(*count);
    }
    is_extended.then(|| with_blocks(design, subjects, &draws))
}

/// The kind of surrogate on which the answer for that run's `gain` now hangs, and how many it takes.
fn next_step(tables: &Tables, run: usize, gain: f64) -> Option<(&'static str, usize)> {
    for kind in [GAUSSIAN, MARGINALS] {
        let tests = tables.rows_of(surrogates::TABLE, run);
        let test = tests.and_then(|tests| {
            let row = tests.rows.iter().find(|&&row| tests.table.text(surrogates::SURROGATE, row) == Some(kind))?;
            Some((tests.table, *row))
        });
        let Some((table, row)) = test else { return Some((kind, LEAST_DRAWS)) };
        if kind == GAUSSIAN && table.number(surrogates::GAIN, row) > Some(MOST_SURROGATE_GAIN) {
            return None;
        }
        let is_beaten = table.number(surrogates::EXCESS_LOW, row) > Some(0.0);
        if !is_beaten {
            // More draws narrow the interval, which helps only data that is ahead of every one so far.
            let is_ahead = table.number(surrogates::GREATEST_GAIN, row) < Some(gain);
            return is_ahead.then_some((kind, MOST_DRAWS));
        }
    }
    None
}

fn drawn_so_far(tables: &Tables) -> Draws<'_> {
    let table = &tables.runs;
    let entry = |run: usize| {
        let key = (table.text(runs::DATASET, run)?, tables.surrogate(run)?, bottleneck(table, run));
        Some((key, table.number(runs::SURROGATE_DRAWS, run)? as usize))
    };
    table.rows().into_iter().filter_map(entry).collect()
}

fn bottleneck(table: &Table, run: usize) -> usize {
    table.number(runs::MODEL_BOTTLENECK, run).unwrap_or_default() as usize
}

/// A block for each kind and number of surrogates, with an exclusion that keeps it to its own bottlenecks.
fn with_blocks(design: &Design, subjects: &[Subject], draws: &Draws) -> Design {
    let mut design =
        Design { datasets: subjects.iter().map(Subject::block).collect(), exclusions: vec![], ..design.clone() };
    for subject in subjects {
        let mut bottlenecks: BTreeMap<(&str, usize), Vec<usize>> = BTreeMap::new();
        for (&(_, kind, bottleneck), &count) in draws.iter().filter(|((name, ..), _)| *name == subject.name) {
            bottlenecks.entry((kind, count)).or_default().push(bottleneck);
        }
        for ((kind, count), wanted) in bottlenecks {
            design.datasets.push(subject.block().set("surrogate", kind).set("surrogate_draws", count));
            let others: Vec<&usize> =
                subject.trial.bottlenecks.iter().filter(|width| !wanted.contains(width)).collect();
            if !others.is_empty() {
                let own = Block::new().set(runs::DATASET.name(), &subject.name).set(runs::SURROGATE, kind);
                design
                    .exclusions
                    .push(own.set(runs::SURROGATE_DRAWS, count).set(runs::MODEL_BOTTLENECK.name(), others));
            }
        }
    }
    design
}
