//! How what analyses and studies declare, and what they give, enters a sweep's schema and tables.

use crate::runs::curves;
use crate::{
    Analysis, Cell, CellType, ColumnSchema, Error, Findings, Need, Outcome, Result, Schema, Study, Table, TableFiles,
    TableSchema, Tables, runs,
};

impl Schema {
    /// Adds an analysis's columns, its note and its tables; and if it is `in_curves`, their samples.
    pub fn add_analysis(&mut self, kind: &str, analysis: &dyn Analysis, in_curves: bool) -> Result<()> {
        let producer = analysis_producer(kind);
        for output in analysis.outputs() {
            self.add_column(runs::TABLE, ColumnSchema::of(output, &producer))?;
            if in_curves {
                self.add_column(curves::TABLE.name, ColumnSchema::of(output, &producer))?;
            }
        }
        let note = ColumnSchema::metric(&Findings::note_column(kind), CellType::Text, &producer);
        self.add_column(
            runs::TABLE,
            ColumnSchema { meaning: "Why a value is null, or how to read it.".into(), ..note },
        )?;
        for spec in analysis.tables() {
            self.add_table(spec.name, TableSchema::of(spec, &[runs::RUN_ID.output()], &producer))?;
            if in_curves {
                let samples = TableSchema::of(spec, &[runs::RUN_ID.output(), curves::STEP.output()], &producer);
                self.add_table(&spec.samples(), TableSchema { files: TableFiles::Parquet, ..samples })?;
            }
        }
        Ok(())
    }

    /// Adds a study's columns and tables.
    pub fn add_study(&mut self, kind: &str, study: &dyn Study) -> Result<()> {
        let producer = study_producer(kind);
        study
            .outputs()
            .iter()
            .try_for_each(|output| self.add_column(runs::TABLE, ColumnSchema::of(output, &producer)))?;
        for spec in study.tables_by_run() {
            self.add_table(spec.name, TableSchema::of(spec, &[runs::RUN_ID.output()], &producer))?;
        }
        study.tables().iter().try_for_each(|spec| self.add_table(spec.name, TableSchema::of(spec, &[], &producer)))
    }

    /// Whether it has what a study needs.
    pub fn meets(&self, need: &Need) -> bool {
        match need {
            Need::Column(output) => self.column(output.name).is_some(),
            Need::Table(table) => self.table(table).is_some(),
            Need::Samples(table) => self.table(table.samples()).is_some(),
        }
    }
}

fn analysis_producer(kind: &str) -> String {
    format!("the analysis `{kind}`")
}

fn study_producer(kind: &str) -> String {
    format!("the study `{kind}`")
}

impl Tables {
    /// Adds a long table of the analysis of that kind. It refuses one that is another's.
    pub fn accept_findings(&mut self, kind: &str, name: &str, table: Table) -> Result<()> {
        self.accept(name, table, &analysis_producer(kind))
    }

    /// Adds a table that `producer` made, with its declared types. One that nobody declared joins the schema as it is.
    ///
    /// It refuses a table that is another's, and a column that is not in its table's declaration.
    fn accept(&mut self, name: &str, mut table: Table, producer: &str) -> Result<()> {
        if self.schema.table(name).is_none_or(|declared| declared.producer != producer) {
            let columns = table.columns().map(|(name, cell_type, _)| ColumnSchema::metric(name, cell_type, producer));
            let (meaning, files, producer) = (String::new(), TableFiles::Parquet, producer.to_owned());
            self.schema.add_table(name, TableSchema { meaning, producer, files, columns: columns.collect() })?;
        }
        for column in table.names().map(str::to_owned).collect::<Vec<_>>() {
            let declared = self.schema.table(name).and_then(|declared| declared.column(&column));
            let stray =
                || Error::failure(format!("{producer} gave `{name}` the column `{column}`, which is not declared"));
            table.declare(&column, declared.ok_or_else(stray)?.cell_type);
        }
        if table.height() > 0 {
            self.insert(name, table);
        }
        Ok(())
    }

    /// Adds what the study of that kind found. It refuses a column or a table that is another's.
    pub fn accept_outcome(&mut self, kind: &str, outcome: Outcome) -> Result<()> {
        let producer = study_producer(kind);
        for (name, cells) in outcome.columns {
            if cells.len() != self.runs.height() {
                return Err(Error::failure(format!("{producer} did not give `{name}` one value for each run")));
            }
            if self.schema.column(name).is_none_or(|declared| declared.producer != producer) {
                let widest = cells.iter().filter_map(Cell::cell_type).max().unwrap_or(CellType::Float);
                self.schema.add_column(runs::TABLE, ColumnSchema::metric(name, widest, &producer))?;
            }
            self.runs.set_column(name, cells);
        }
        outcome.tables.into_iter().try_for_each(|(name, table)| self.accept(name, table, &producer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row;

    #[test]
    fn a_study_cannot_take_a_column_or_a_table_that_is_there() {
        let mut schema = Schema::default();
        schema.add_table(runs::TABLE, TableSchema::of(&curves::TABLE, &[], "the runner")).unwrap();
        let mut table = Table::default();
        table.push(row![runs::COST => 1.0]);
        let mut tables = Tables::new(schema, table.clone());
        let column = |name| Outcome { columns: vec![(name, vec![2.0.into()])], tables: vec![] };

        tables.accept_outcome("own", column("fresh")).unwrap();
        assert!(tables.accept_outcome("own", column("cost")).unwrap_err().message.contains("declared twice"));
        assert!(tables.accept_outcome("own", Outcome { columns: vec![], tables: vec![("runs", table)] }).is_err());
        assert_eq!(["cost", "fresh"].map(|name| tables.runs.number(name, 0)), [Some(1.0), Some(2.0)]);
    }
}
