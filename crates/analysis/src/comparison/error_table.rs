//! RMS errors for each column or variable and for each group, over all splits.

use autoassoc_api::{Answer, Column, Outcome, Result, Study, Sweep, Table, TableSpec, Tables, row, runs, table};
use schemars::JsonSchema;
use serde::Deserialize;

use super::errors::squares;
use super::table::gains;

table! {
    /// For each row of `comparison`, the held-out errors of each column or variable and of each group, in the data's units.
    pub mod errors = "errors" as Answer {
        DATASET: String = super::gains::DATASET.output();
        SETTINGS: String = super::gains::SETTINGS.output();
        BOTTLENECK: i64 = super::gains::BOTTLENECK.output();
        MODEL: String = super::gains::MODEL.output();
        KIND: String = super::squares::KIND.output();
        NAME: String = super::squares::NAME.output();
        UNITS: String = super::squares::UNITS.output();
        /// The root mean square of the values themselves.
        DATA_RMS: f64 = data("data_rms");
        /// The root mean square of the linear model's errors.
        LINEAR_RMS: f64 = metric("linear_rms");
        /// The root mean square of the nonlinear model's errors.
        NONLINEAR_RMS: f64 = metric("nonlinear_rms").lower_is_better();
    }
}

/// Pools the detail of the analysis `errors` over the splits. It is part of every sweep.
#[derive(Deserialize, JsonSchema)]
pub struct RmsErrors {}

impl Study for RmsErrors {
    fn tables(&self) -> &'static [TableSpec] {
        &[errors::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let (tables, mut table) = (sweep.tables(), Table::default());
        let Some((comparison, sums)) = tables.table(gains::TABLE).zip(tables.table(squares::TABLE)) else {
            return Ok(Outcome::default());
        };
        let configurations = tables.grouped(&tables.answering_keys(), &tables.answering());
        for row in comparison.rows() {
            let is_own =
                |own: &&Vec<usize>| tables.runs.get(runs::RUN_ID, own[0]) == comparison.get(gains::RUN_ID, row);
            let own = configurations.iter().find(is_own).into_iter().flatten();
            let rows: Vec<usize> =
                own.filter_map(|&run| tables.rows_of(squares::TABLE, run)).flat_map(|own| own.rows.to_vec()).collect();
            let mut parts: Vec<Vec<usize>> =
                sums.groups(&[squares::KIND, squares::NAME], &rows).into_values().collect();
            parts.sort_by_key(|part| (sums.text(squares::KIND, part[0]) == Some("group"), part[0]));
            let keys = [gains::DATASET.name(), gains::SETTINGS.name(), gains::BOTTLENECK.name(), gains::MODEL.name()];
            for part in parts {
                let total = |column: Column<f64>| sums.numbers(column, &part).iter().sum::<f64>();
                let rms = |column: Column<f64>| (total(column) / total(squares::VALUES)).sqrt();
                let names = [squares::KIND, squares::NAME, squares::UNITS]
                    .map(|key| (key.name(), sums.get(key, part[0]).clone()));
                let figures = row![
                    errors::DATA_RMS => rms(squares::DATA),
                    errors::LINEAR_RMS => rms(squares::LINEAR),
                    errors::NONLINEAR_RMS => rms(squares::MODEL),
                ];
                table.push(
                    keys.map(|key| (key, comparison.get(key, row).clone())).into_iter().chain(names).chain(figures),
                );
            }
        }
        Ok(Outcome { columns: vec![], tables: vec![(errors::TABLE.name, table)] })
    }

    fn answer(&self, tables: &Tables) -> Option<Answer> {
        let (table, mut brief) = (tables.table(errors::TABLE)?, Table::default());
        let has_several_models = table
            .groups(&[errors::DATASET.name(), errors::BOTTLENECK.name()], &table.rows())
            .values()
            .any(|rows| table.differs(errors::MODEL, rows));
        for row in table.rows() {
            let cell = |name: &str| table.get(name, row).clone();
            brief.push(row![
                "dataset" => cell(errors::DATASET.name()),
                "settings" => table.text(errors::SETTINGS, row).filter(|settings| !settings.is_empty()),
                "bottleneck" => cell(errors::BOTTLENECK.name()),
                "model" => table.text(errors::MODEL, row).filter(|_| has_several_models),
                "kind" => cell(errors::KIND.name()),
                "name" => cell(errors::NAME.name()),
                "units" => cell(errors::UNITS.name()),
                "RMS of the data" => cell(errors::DATA_RMS.name()),
                "linear RMS error" => cell(errors::LINEAR_RMS.name()),
                "nonlinear RMS error" => cell(errors::NONLINEAR_RMS.name()),
            ]);
        }
        let note = "Root mean squares on the held-out rows of all splits, in the data's own units. A group's figures \
            cover all of its columns.";
        Some(Answer {
            table: errors::TABLE.name.into(),
            brief: brief.without_empty_columns(),
            note: note.into(),
            ..Answer::default()
        })
    }
}
