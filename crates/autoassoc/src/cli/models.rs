//! The commands that work on a model file.

use std::path::Path;

use autoassoc_analysis::certificate::{Certificate, certify};
use autoassoc_api::{Cell, Error, MatrixRef, Result, Table, row};
use autoassoc_core::TensorFile;
use autoassoc_data::read::Reader;
use autoassoc_runner::Store;
use autoassoc_tables::Manifest;
use serde_json::{Value, json};

use super::arguments::{Columns, Layout};
use super::{Program, remark, say};
use crate::saved::{self, Assumptions, Saved};

impl Program {
    pub fn export(&self, results: &Path, run: &str, output: &Path) -> Result<()> {
        let is_model = || TensorFile::is_ours_at(output);
        let tables = Manifest::read(results).map_or(vec![], |manifest| manifest.tables);
        let files = tables.iter().map(|table| format!("{table}.parquet")).chain([Manifest::FILE.to_owned()]);
        self.overwrite_beside_data(results).reading(files.map(|file| results.join(file))).check_output(
            output,
            "a model file of autoassoc's",
            is_model,
        )?;
        let store = Store::read(results)?;
        let id = store.find(run).map_err(|error| error.within(results.display()))?;
        autoassoc_tables::write_bytes(output, saved::export(&self.plugins, &store, id)?.to_bytes())?;
        let networks = store.bundle(id)?.len();
        say(if networks > 1 {
            format!("{} (a bundle of {networks} networks)", output.display())
        } else {
            output.display().to_string()
        });
        Ok(())
    }

    pub fn apply(
        &self,
        [model, data, output]: [&Path; 3],
        rate: Option<f64>,
        threshold: Option<f64>,
        layout: &Layout,
    ) -> Result<()> {
        let is_scores = || saved::apply::is_output(output);
        self.overwrite.reading([model, data]).check_output(output, "an earlier output of `apply`", is_scores)?;
        if !TensorFile::read(model)?.is_ours() {
            return Err(Error::input(format!(
                "{} has no feature names, since autoassoc did not write it; `inspect` reads such files",
                model.display()
            )));
        }
        let mut saved = Saved::read(&self.plugins, model, &Assumptions::default())?;
        rate.map(|rate| saved.recalibrate(rate)).transpose()?;
        saved.members.iter_mut().for_each(|member| member.threshold = threshold.or(member.threshold));
        let reader = Reader::open(data, &layout.format())?;
        reader.notes.iter().for_each(|note| say(format!("read {}: {note}", data.display())));
        let counts = saved::apply::apply(&saved, reader, output)
            .map_err(|error| if error.bad_input { error.within(data.display()) } else { error })?;
        let decisions = match saved.members[0].threshold {
            Some(_) => format!("{} rejected", counts.rejected),
            None => "no decisions, since the model has no threshold (see --threshold)".into(),
        };
        say(format!("{} rows: {decisions}, {} not scored; wrote {}", counts.rows, counts.unscored, output.display()));
        certificates(&saved)?.into_iter().for_each(say);
        Ok(())
    }

    pub fn inspect(
        &self,
        [model, data]: [&Path; 2],
        assumptions: &Assumptions,
        columns: &Columns,
        [scale, member]: [Option<&str>; 2],
        json: bool,
    ) -> Result<()> {
        let mut file = columns.settings();
        file.insert("path".into(), data.to_string_lossy().into());
        let (saved, file) = (
            Saved::read(&self.plugins, model, assumptions)?,
            serde_json::from_value(file.into()).map_err(Error::input)?,
        );
        let (values, notes) = saved::inspect::inspect(&self.plugins, &saved, file, scale, member)?;
        // On stderr, so that stdout is JSON and nothing else.
        notes.iter().for_each(|note| remark(&format!("read {}: {note}", data.display())));
        if json {
            let value = |cell: Cell| match cell {
                Cell::Null => Value::Null,
                Cell::Bool(value) => json!(value),
                Cell::Int(value) => json!(value),
                Cell::Float(value) => json!(value),
                Cell::Text(value) => json!(value),
            };
            say(format!("{:#}", Value::Object(values.into_iter().map(|(name, cell)| (name, value(cell))).collect())));
        } else {
            let mut table = Table::default();
            values
                .into_iter()
                .filter(|(_, cell)| !cell.is_null())
                .for_each(|(name, cell)| table.push(row!["quantity" => name, "value" => cell.brief()]));
            say(autoassoc_report::markup::aligned(&table, usize::MAX).trim_end());
        }
        Ok(())
    }
}

/// For each network with a threshold, what can be proved about far-away rows.
pub fn certificates(saved: &Saved) -> Result<Vec<String>> {
    const MOST_MEMBERS: usize = 20;
    let (mut lines, mut members) =
        (vec![], saved.members.iter().filter_map(|member| Some((member, member.threshold?))));
    for (member, threshold) in members.by_ref().take(MOST_MEMBERS) {
        let finding = match certify(&*saved.model, &member.params, saved.score, threshold)? {
            Certificate::Radius(radius) => {
                // Rounded up, so that the printed claim is still true.
                format!(
                    "certificate: every row with a scaled feature beyond ±{} is rejected",
                    Cell::from(radius * 1.001).brief()
                )
            }
            Certificate::Unknown(why) => format!("no certificate: {why}"),
            Certificate::Accepts(scaled) => {
                let row = MatrixRef::from_row_major_slice(&scaled, 1, scaled.len());
                let row = member.scaler.as_ref().map_or(row.to_owned(), |scaler| scaler.undo(row));
                format!("no certificate: it accepts the far-away row {}", json!(row.row(0).iter().collect::<Vec<_>>()))
            }
        };
        let whose = member.name.as_ref().map_or(String::new(), |name| format!("{name}: "));
        lines.push(format!("{whose}threshold {}; {finding}", Cell::from(threshold).brief()));
    }
    lines.extend(Some(members.count()).filter(|&rest| rest > 0).map(|rest| format!("and {rest} more members")));
    Ok(lines)
}
