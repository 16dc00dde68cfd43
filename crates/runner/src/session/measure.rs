use autoassoc_api::{Error, Findings, Output, Result, guarded};

use crate::plan::PlannedAnalysis;
use crate::store::record::Measurement;

/// What an analysis finds, as the store keeps it. A value or a column that it did not declare is an error.
pub fn measure(planned: &PlannedAnalysis, find: impl FnOnce() -> Result<Findings>) -> Result<Measurement> {
    let findings = guarded(find)?;
    let outputs = planned.analysis.outputs();
    let is_among = |name: &str, outputs: &[Output]| outputs.iter().any(|output| output.name == name);
    if let Some((name, _)) = findings.values.iter().find(|(name, _)| !is_among(name, outputs)) {
        return Err(Error::failure(format!("`{name}` is not among its outputs")));
    }
    for (name, table) in &findings.tables {
        let Some(spec) = planned.analysis.tables().iter().find(|spec| spec.name == *name) else { continue };
        if let Some(column) = table.names().find(|column| !is_among(column, spec.columns)) {
            return Err(Error::failure(format!("`{column}` is not among the columns of its table `{name}`")));
        }
    }
    Ok(Measurement {
        values: outputs.iter().map(|output| findings.get(output.name).clone().into()).collect(),
        note: Some(findings.notes.join("; ")).filter(|note| !note.is_empty()),
        tables: findings.tables.iter().map(|(name, table)| (name.to_string(), table.into())).collect(),
    })
}
