use autoassoc_api::{Analysis, Findings, Output, Result, Table, Trained, row};
use schemars::JsonSchema;
use serde::Deserialize;

const BLOCKS: usize = 10;

/// The test cost in ten consecutive blocks of rows. Where every seed has the same test rows, as in a given or
/// chronological split, the report's intervals need it to allow for the choice of those rows.
#[derive(Deserialize, JsonSchema)]
pub struct TestBlocks {}

impl Analysis for TestBlocks {
    fn tables(&self) -> &'static [&'static str] {
        &["test_blocks"]
    }

    fn outputs(&self) -> &'static [Output] {
        &[]
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let Some((inputs, targets)) = run.split.test.normal() else {
            return Ok(Findings::not_applicable("there are no test rows"));
        };
        let (blocks, mut table) = (BLOCKS.min(inputs.nrows()), Table::default());
        for block in 0..blocks {
            let rows = block * inputs.nrows() / blocks..(block + 1) * inputs.nrows() / blocks;
            table.push(row!["block" => block, "block_cost" => run.model.cost(&run.params, inputs.get(rows.clone(), ..), targets.get(rows, ..))]);
        }
        Ok(Findings { tables: vec![("test_blocks", table)], ..Findings::default() })
    }
}
