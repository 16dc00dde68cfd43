//! What each hidden unit does, and how much of the code is in use.

use autoassoc_api::{
    Analysis, Dense, Description, Findings, Layer, LayerPass, Matrix, Output, Result, Table, TableSpec,
};
use autoassoc_api::{Trained, columns, row, table};
use autoassoc_numerics::linalg::{Svd, centred_if};
use schemars::JsonSchema;
use serde::Deserialize;

/// The most training rows that are looked at.
const ROWS: usize = 4096;
/// A unit is dead if it moves the next layer's sums by less than this share of their natural size.
const DEAD: f64 = 1e-4;
/// A bounded unit is saturated if its slope is below `FLAT` of its greatest on `NEARLY_ALL` of the rows.
const FLAT: f64 = 0.05;
const NEARLY_ALL: f64 = 0.95;
/// Two units are duplicates if their outputs correlate this well, with either sign.
const ALIKE: f64 = 0.9999;
/// A code is silent on a row below this share of the largest of any.
const SILENT: f64 = 0.01;

columns! {
    OUTPUTS {
        /// The hidden units whose changes from row to row do not reach the next layer.
        DEAD_UNITS: i64 = metric("dead_units").lower_is_better().in_brief();
        /// The bounded hidden units that are flat on nearly every row.
        SATURATED_UNITS: i64 = metric("saturated_units").lower_is_better().in_brief();
        /// The live hidden units that repeat an earlier one of their layer.
        DUPLICATE_UNITS: i64 = metric("duplicate_units").lower_is_better().in_brief();
        /// The share of the codes' values that are below a hundredth of the largest in size.
        CODE_SPARSITY: f64 = metric("code_sparsity").in_detail();
        /// The exponential of the entropy of the centred codes' singular values (Roy and Vetterli, 2007).
        CODE_EFFECTIVE_RANK: f64 = metric("code_effective_rank").in_brief();
    }
}

table! {
    /// A row for each hidden unit.
    mod units = "units" {
        /// Its layer, from 0 as in a model file.
        LAYER: i64 = identity("layer");
        /// Its place in the layer, from 0.
        UNIT: i64 = identity("unit");
        /// The standard deviation of the unit's output over the rows.
        DEVIATION: f64 = metric("deviation");
        /// That deviation times the length of its outgoing weights, over the natural size of the sums that they feed.
        INFLUENCE: f64 = metric("influence");
        /// Whether that ratio is below 1e-4.
        DEAD: bool = metric("dead");
        /// For a bounded unit, the share of the rows on which its slope is below a twentieth of its greatest.
        FLAT_SHARE: f64 = metric("flat_share");
        /// Whether that share is at least 0.95.
        SATURATED: bool = metric("saturated");
        /// The earlier unit whose outputs it repeats.
        DUPLICATE_OF: i64 = metric("duplicate_of");
    }
}

/// Counts the dead, saturated and duplicate hidden units, and measures the codes' sparsity and effective rank,
/// on at most 4,096 training rows.
#[derive(Deserialize, JsonSchema)]
pub struct Units {}

impl Analysis for Units {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[units::TABLE]
    }

    fn memory(&self, model: &Description) -> f64 {
        let widths = model.dense.iter().flat_map(|dense| &dense.layers).map(|layer| layer.outputs as f64);
        widths.map(|width| (8.0 * ROWS as f64 + width) * width).sum()
    }

    fn is_about_network(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (sample, mut findings) = (run.data().sample(ROWS), Findings::default());
        let codes = run.model.infer(&run.params, sample.inputs()).codes;
        match &codes {
            Some(codes) => {
                let (limit, values) = (SILENT * codes.norm_max(), codes.col_iter().flat_map(|column| column.iter()));
                let silent = values.filter(|value| value.abs() <= limit).count();
                findings.set(CODE_SPARSITY, silent as f64 / (codes.nrows() * codes.ncols()) as f64);
                findings.set(CODE_EFFECTIVE_RANK, effective_rank(codes)?);
            }
            None => findings.note("the model does not show its codes"),
        }
        let Some(dense) = &run.description().dense else {
            findings.note("units are known only in a dense network");
            return Ok(findings);
        };
        let mut table = Table::default();
        for (index, pass) in
            run.model.layers(&run.params, sample.inputs()).iter().take(dense.hidden().len()).enumerate()
        {
            describe_layer(run, dense, index, pass, &mut table);
        }
        let count = |test: &dyn Fn(usize) -> bool| (0..table.height()).filter(|&row| test(row)).count();
        findings.set(DEAD_UNITS, count(&|row| table.is(units::DEAD, row)));
        findings.set(SATURATED_UNITS, count(&|row| table.is(units::SATURATED, row)));
        findings.set(DUPLICATE_UNITS, count(&|row| table.number(units::DUPLICATE_OF, row).is_some()));
        findings.add_table(units::TABLE, table);
        Ok(findings)
    }
}

fn describe_layer(run: &Trained, dense: &Dense, index: usize, pass: &LayerPass, table: &mut Table) {
    let (activation, rows) = (dense.layers[index].activation, pass.outputs.nrows() as f64);
    let centred = centred_if(true, pass.outputs.as_ref());
    let products = centred.transpose() * &centred;
    let bypass = dense.bypass.as_ref().filter(|_| index == dense.code_layer).map(|bypass| (&bypass.decoder, true));
    let onward = [(&dense.layers[index + 1], index + 2 == dense.layers.len())].into_iter().chain(bypass);
    let mut live: Vec<usize> = vec![];
    for unit in 0..pass.outputs.ncols() {
        let deviation = (products[(unit, unit)] / rows).sqrt();
        let reach = |(layer, is_output): (&Layer, bool)| {
            layer.weights(&run.params).col(unit).norm_l2() / natural_size(run, layer, is_output)
        };
        let influence = deviation * onward.clone().map(reach).fold(0.0, f64::hypot);
        let is_dead = influence < DEAD;
        let is_alike = |&&other: &&usize| {
            products[(unit, other)].powi(2) > ALIKE.powi(2) * products[(unit, unit)] * products[(other, other)]
        };
        let duplicate_of = live.iter().find(is_alike).copied().filter(|_| !is_dead);
        live.extend((!is_dead).then_some(unit));
        let flat = pass.slopes.col(unit).iter().filter(|slope| slope.abs() < FLAT * activation.max_slope).count();
        let flat_share = activation.magnitude().map(|_| flat as f64 / rows);
        table.push(row![
            units::LAYER => index,
            units::UNIT => unit,
            units::DEVIATION => deviation,
            units::INFLUENCE => influence,
            units::DEAD => is_dead,
            units::FLAT_SHARE => flat_share,
            units::SATURATED => flat_share >= Some(NEARLY_ALL),
            units::DUPLICATE_OF => duplicate_of,
        ]);
    }
}

/// A linear output's sums have the targets' unit. Hidden ones are of size 1, or of the inputs' if those are smaller.
fn natural_size(run: &Trained, layer: &Layer, is_output: bool) -> f64 {
    if is_output && layer.activation.is_linear() { run.data().target_rms() } else { run.data().input_rms().min(1.0) }
}

/// 0 for codes that do not vary.
fn effective_rank(codes: &Matrix) -> Result<f64> {
    const ROUNDING: f64 = 1e-9;
    let mut values = Svd::of(centred_if(true, codes.as_ref()).as_ref())?.values;
    let least = ROUNDING * codes.norm_l2().max((codes.nrows() as f64).sqrt() * ROUNDING.sqrt());
    values.retain(|&value| value > least);
    let total: f64 = values.iter().sum();
    let entropy: f64 = values.iter().map(|value| -value / total * (value / total).ln()).sum();
    Ok(if values.is_empty() { 0.0 } else { entropy.exp() })
}
