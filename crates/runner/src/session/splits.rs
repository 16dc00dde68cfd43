//! The table `splits`: which rows each run was trained and judged on.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autoassoc_api::runs::splits;
use autoassoc_api::{Cell, Table, row};
use autoassoc_data::Part;

use crate::plan::{Plan, Run};

/// More rows than this would take more memory than the sweep itself.
const MOST_ROWS: usize = 10_000_000;

/// `None` if no rows are held out, or there are too many to list.
pub fn table(plan: &Plan, runs: &[Run]) -> Option<Table> {
    // A bundle's members are dealt out together.
    let mut bundles: BTreeMap<(usize, Part), BTreeSet<&Part>> = BTreeMap::new();
    for run in runs {
        let bundle = Part { member: None, ..Part::clone(&run.part) };
        bundles.entry((plan.configurations[run.configuration].dataset, bundle)).or_default().insert(&run.part);
    }
    let holds_out: Vec<bool> = plan.datasets.iter().map(|data| data.splitter.holds_out()).collect();
    bundles.retain(|(dataset, _), _| holds_out[*dataset]);
    if bundles.keys().map(|(dataset, _)| plan.datasets[*dataset].splitter.dataset.features.nrows()).sum::<usize>()
        > MOST_ROWS
    {
        tracing::warn!("splits.parquet is left out, since it would have more than {MOST_ROWS} rows");
        return None;
    }

    let mut table = Table::default();
    for ((dataset, bundle), parts) in bundles {
        let dataset = &plan.datasets[dataset];
        let id = |part: &Part| Cell::from(dataset.data_id(part));
        let ids: HashMap<_, _> = parts.into_iter().map(|part| (part.member.as_ref(), id(part))).collect();
        // A split that cannot be made has failed its runs, which say why.
        let Ok(partition) = dataset.splitter.partition(&bundle) else { continue };
        for (role, rows) in partition.by_role() {
            let name = Cell::from(role.name());
            for &row in rows {
                let Some(id) = ids.get(&dataset.splitter.member_of(row)) else { continue };
                let number = dataset.splitter.dataset.row_number(row);
                table.push(row![splits::DATA_ID => id.clone(), splits::ROW => number, splits::PART => name.clone()]);
            }
        }
    }
    Some(table).filter(|table| table.height() > 0)
}
