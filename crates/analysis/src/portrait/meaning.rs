//! The portraits of a comparison's winners, which are the models that it saves.

use std::collections::BTreeMap;

use autoassoc_api::{Analysis, Outcome, Result, Study, Sweep, Table, TableSpec, row, runs};
use autoassoc_figure::names;
use schemars::JsonSchema;
use serde::Deserialize;

use super::analysis::Portrait;
use crate::comparison::agreement::{agreement, measure_agreement};
use crate::comparison::{CostCurve, champions};

/// Without a dimension, this many of the narrowest bottlenecks are pictured.
const NARROWEST: usize = 2;
const ROWS: usize = 1000;

/// Makes the pictures of `portrait` for the best run at a few bottlenecks, and measures how well the seeds agree there.
/// It takes the place of that analysis.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Meaning {
    /// The bottlenecks that are pictured; by default the data's dimension, or without one the two narrowest.
    bottlenecks: Vec<usize>,
}

impl Study for Meaning {
    fn tables(&self) -> &'static [TableSpec] {
        &[agreement::TABLE]
    }

    fn tables_by_run(&self) -> &'static [TableSpec] {
        Portrait::default().tables()
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let (tables, mut made) = (sweep.tables(), BTreeMap::<&str, Table>::new());
        let portrait = Portrait::of_rows(ROWS);
        for (dataset, own) in names::datasets(tables).into_iter().filter(|(_, own)| tables.surrogate(own[0]).is_none())
        {
            let mut champions = champions(tables, &own);
            match CostCurve::of(tables, &own).dimension() {
                _ if !self.bottlenecks.is_empty() => {
                    champions.retain(|champion| self.bottlenecks.contains(&champion.bottleneck))
                }
                Some(dimension) => champions.retain(|champion| champion.bottleneck == dimension),
                None => champions.truncate(NARROWEST),
            }
            for champion in champions {
                let Some(run) = sweep.trained(champion.run)? else { continue };
                let id = row![runs::RUN_ID => tables.runs.get(runs::RUN_ID, champion.run).clone()];
                for (name, table) in portrait.analyse(&run)?.tables {
                    made.entry(name).or_default().append(&id, &table);
                }
                if let Some(row) = measure_agreement(sweep, &dataset, &champion, &run)? {
                    made.entry(agreement::TABLE.name).or_default().push(row);
                }
            }
        }
        Ok(Outcome { columns: vec![], tables: made.into_iter().collect() })
    }
}
