//! Choosing among runs by what they did on validation rows.

use std::collections::BTreeSet;
use std::sync::Arc;

use autoassoc_api::{Result, runs};
use autoassoc_data::Part;
use autoassoc_numerics::linalg::mean;

use super::gather::Gathered;
use crate::experiment::Select;
use crate::plan::Run;
use crate::{Plan, Store};

/// The runs that stand for the choices among the plan's: their refits, or else the chosen runs themselves.
///
/// Seeds are never pooled, since one seed's validation rows are another's test rows.
pub fn choose(plan: &Plan, select: &Select, store: &Store) -> Result<Vec<Run>> {
    let Gathered { tables, listed, .. } = Gathered::runs(plan, store, &plan.runs)?;
    let sign = select.sign(&plan.schema);
    let keys = [tables.answering_keys(), vec![runs::SEED.name().to_owned()]].concat();
    let mut chosen = vec![];
    for rows in tables.runs.groups(&keys, &tables.runs.rows()).into_values() {
        let candidates = rows.chunk_by(|&a, &b| listed[a].configuration == listed[b].configuration);
        let scored = candidates.filter_map(|rows| {
            let values = tables.runs.numbers(&select.metric, rows);
            (values.len() == rows.len()).then(|| (sign * mean(&values), rows))
        });
        let Some((_, rows)) = scored.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            tracing::warn!("nothing is selected among {} runs, which lack `{}`", rows.len(), select.metric);
            continue;
        };
        let runs = rows.iter().map(|&row| &listed[row]);
        if select.refit {
            let parts: BTreeSet<Part> =
                runs.map(|run| Part { fold: None, refit: true, ..(*run.part).clone() }).collect();
            let Run { configuration, seed, .. } = listed[rows[0]];
            chosen.extend(parts.into_iter().map(|part| plan.run(configuration, seed, Arc::new(part))));
        } else {
            chosen.extend(runs.cloned());
        }
    }
    Ok(chosen)
}
