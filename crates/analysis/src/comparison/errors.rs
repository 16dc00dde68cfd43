//! A run's errors in the data's own units, beside those of the linear side.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use autoassoc_api::{
    Analysis, Cell, Errors, Field, Findings, HeldOut, Matrix, Output, Result, Scaler, Split, Table, TableSpec, Trained,
    columns, row, table,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::linear_side::Solution;

/// More columns or groups than this are not listed one by one.
const MOST_LISTED: usize = 1000;

columns! {
    OUTPUTS {
        /// ‖X − Y‖ / ‖X‖ in the data's own units, on the test rows, or without any on the validation rows.
        ERROR: f64 = metric("relative_error").lower_is_better().in_detail();
        /// The same relative error for the best linear model.
        LINEAR_ERROR: f64 = metric("linear_relative_error");
    }
}

table! {
    /// Sums of squares on those rows in the data's own units, for each column or variable, and for each group.
    pub mod squares = "squared_errors" {
        /// `column`, `variable` or `group`.
        KIND: String = identity("kind");
        /// The name of the column, variable or group.
        NAME: String = identity("name");
        /// A variable's units, if its file gives them.
        UNITS: String = data("units");
        /// How many observed values there are.
        VALUES: f64 = data("values");
        /// The sum of their squares.
        DATA: f64 = data("data_squares");
        /// The sum of the linear model's squared errors.
        LINEAR: f64 = metric("linear_squares");
        /// The sum of the squared errors of the run's model.
        MODEL: f64 = metric("model_squares");
    }
}

/// Measures a run's error on held-out rows in the data's own units. It is part of every sweep with held-out rows.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ErrorsInUnits {
    /// Also gives the errors of each column or variable and of each group, which become the table `errors`.
    in_detail: bool,
}

/// What is the same for all runs of one width on a split: the number of values, their squares, and the linear side's.
struct Baseline([Errors; 3]);

impl Analysis for ErrorsInUnits {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[squares::TABLE]
    }

    fn is_for_selected_runs(&self) -> bool {
        true
    }

    fn analyse(&self, run: &Trained) -> Result<Findings> {
        let (split, model) = (&*run.split, run.description());
        let (rows, scaler) = (split.held_out(split.judged_part()), output_scaler(split));
        if rows.normal_rows == 0 {
            return Ok(Findings::not_applicable("no rows are held out"));
        }
        let solution = Solution::shared(run)?;
        let baseline = run.data().shared_by((model.has_bias(), model.bottleneck, run.model.projection_steps()), || {
            Arc::new(Baseline([
                Errors::of(rows, |_, targets, _| Matrix::ones(targets.nrows(), targets.ncols())),
                Errors::of(rows, |_, targets, _| scaler.undo(targets)),
                Errors::of(rows, |inputs, targets, seen| {
                    in_units(solution.residuals(run, inputs, targets, seen), scaler)
                }),
            ]))
        });
        let [values, data, linear] = &baseline.0;
        let own = Errors::of(rows, |inputs, targets, observed| {
            in_units(run.model.infer_with_gaps(&run.params, inputs, observed).output - targets, scaler)
        });

        let mut findings = Findings::default();
        findings.set(ERROR, (own.total() / data.total()).sqrt());
        findings.set(LINEAR_ERROR, (linear.total() / data.total()).sqrt());
        if self.in_detail {
            findings.add_table(squares::TABLE, detail(split, rows, [values, data, linear, &own]));
        }
        Ok(findings)
    }
}

fn output_scaler(split: &Split) -> &Scaler {
    split.target_columns.as_ref().map_or(&split.scaler, |(_, scaler)| scaler)
}

fn in_units(mut residuals: Matrix, scaler: &Scaler) -> Matrix {
    for (column, &spread) in scaler.spread.iter().enumerate() {
        autoassoc_numerics::linalg::scale(residuals.col_as_slice_mut(column), spread);
    }
    residuals
}

/// The `sums` are halved, as costs are, and are in the order of the table's columns.
fn detail(split: &Split, rows: &HeldOut, sums: [&Errors; 4]) -> Table {
    let mut table = Table::default();
    let mut add = |kind: &str, name: Cell, units: Option<&str>, sum: &dyn Fn(&Errors) -> f64| {
        let [values, data, linear, model] = sums.map(|errors| 2.0 * sum(errors));
        table.push(row![
            squares::KIND => kind,
            squares::NAME => name.to_string(),
            squares::UNITS => units,
            squares::VALUES => values,
            squares::DATA => data,
            squares::LINEAR => linear,
            squares::MODEL => model,
        ]);
    };
    for Part { kind, name, units, columns } in parts(split) {
        add(kind, name.into(), units, &|errors| errors.columns[columns.clone()].iter().sum());
    }
    let mut groups: BTreeMap<Cell, Vec<usize>> = BTreeMap::new();
    if let Some(tag) = &split.tags.group {
        (0..rows.normal_rows).for_each(|row| groups.entry(tag.get(rows.positions[row])).or_default().push(row));
    }
    if groups.len() <= MOST_LISTED {
        for (name, own) in groups {
            add("group", name, None, &|errors| own.iter().map(|&row| errors.rows[row]).sum());
        }
    }
    table
}

/// Some columns whose errors are given together.
struct Part<'a> {
    kind: &'static str,
    name: &'a str,
    units: Option<&'a str>,
    columns: Range<usize>,
}

/// Each variable, and each column that is in none.
fn parts(split: &Split) -> Vec<Part<'_>> {
    let names = split.target_columns.as_ref().map_or(&split.feature_names, |(names, _)| names);
    let are_cells = split.target_columns.is_none() && split.preparation.window.is_none();
    let fields = if are_cells { &split.preparation.coding.fields[..] } else { &[] };
    let mut parts = vec![];
    for (field, columns) in fields.iter().zip(Field::feature_ranges(fields)) {
        let name = if field.name.is_empty() { "all cells" } else { &field.name };
        parts.push(Part { kind: "variable", name, units: field.units.as_deref(), columns });
    }
    let others = parts.last().map_or(0, |last| last.columns.end)..names.len();
    if others.len() > MOST_LISTED {
        parts.push(Part { kind: "variable", name: "all columns", units: None, columns: others });
    } else {
        parts.extend(others.map(|at| Part { kind: "column", name: &names[at], units: None, columns: at..at + 1 }));
    }
    parts
}
