use autoassoc_api::{Analysis, Findings, Output, Result, Table, TableSpec, Trained, row, table};
use schemars::JsonSchema;
use serde::Deserialize;

const BLOCKS: usize = 10;

table! {
    /// A row for each block of test rows.
    pub mod blocks = "test_blocks" {
        /// The block's number, from 0.
        BLOCK: i64 = identity("block");
        /// ½‖Y − X‖² on its rows.
        BLOCK_COST: f64 = metric("block_cost");
    }
}

/// The test cost in ten consecutive blocks of rows. In a chronological split it shows whether the data drifts.
#[derive(Deserialize, JsonSchema)]
pub struct TestBlocks {}

impl Analysis for TestBlocks {
    fn tables(&self) -> &'static [TableSpec] {
        &[blocks::TABLE]
    }

    fn outputs(&self) -> &'static [Output] {
        &[]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let Some((inputs, _)) = run.split.test.normal() else {
            return Ok(Findings::not_applicable("there are no test rows"));
        };
        let (blocks, mut table) = (BLOCKS.min(inputs.nrows()), Table::default());
        for block in 0..blocks {
            let rows = block * inputs.nrows() / blocks..(block + 1) * inputs.nrows() / blocks;
            let cost = run.split.test.cost(&*run.model, &run.params, rows);
            table.push(row![blocks::BLOCK => block, blocks::BLOCK_COST => cost]);
        }
        Ok(Findings { tables: vec![(blocks::TABLE.name, table)], ..Findings::default() })
    }
}
