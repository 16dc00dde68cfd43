//! A row for each configuration.

use std::collections::BTreeMap;

use autoassoc_api::linalg::median;
use autoassoc_api::{Cell, Table};

use crate::labels::{self, Namer, short};
use crate::markup::without_empty_columns;
use crate::results::Results;

/// The columns whose medians are given, and whether each is among those that fit on a screen.
const MEDIANS: [(&str, bool); 12] = [
    ("cost", true),
    ("pca_floor", true),
    ("pca_gap", true),
    ("validation_cost", false),
    ("test_cost", true),
    ("pca_test_cost", true),
    ("objective", false),
    ("pca_angle", false),
    ("eol_residual", false),
    ("steps", false),
    ("evaluations", false),
    ("seconds", false),
];

pub struct Summary {
    /// With every swept setting, for `summary.csv`.
    pub full: Table,
    pub brief: Table,
}

impl Summary {
    pub fn of(results: &Results) -> Self {
        let runs = &results.runs;
        let firsts: Vec<usize> = results.configurations.iter().map(|rows| rows[0]).collect();
        let is_swept = |name: &&String| {
            *name == "dataset" || firsts.iter().any(|&row| runs.get(name, row) != runs.get(name, firsts[0]))
        };
        let swept: Vec<&String> = results.settings.iter().filter(is_swept).collect();
        let mut shown = Namer::new(results, &results.settings, &firsts).others().to_vec();
        shown.retain(|name| name != "dataset");

        let (mut full, mut brief) = (Table::default(), Table::default());
        for rows in &results.configurations {
            let setting = |name: &str| runs.get(name, rows[0]).clone();
            let middle = |name: &str| -> Cell {
                median(&runs.numbers(name, rows)).map_or_else(|| tally(runs, name, rows), Cell::from)
            };
            let model = ("model", Cell::from(labels::model(results, rows[0])));
            let extra = || results.manifest.show.iter().map(|name| (name.as_str(), middle(name)));
            let enforced = rows.iter().any(|&row| runs.get("eol_enforced", row).is_true());
            let selected = runs.column("selected").map(|_| runs.numbers("selected", rows).iter().sum::<f64>() as usize);
            let outcomes = [
                ("stop", tally(runs, "stop", rows)),
                ("verdict", tally(runs, "verdict", rows)),
                ("selected", selected.into()),
            ];

            let mut cells: Vec<(&str, Cell)> = swept.iter().map(|name| (name.as_str(), setting(name))).collect();
            cells.extend([model.clone(), ("architecture", setting("architecture")), ("runs", rows.len().into())]);
            cells.extend(
                MEDIANS.iter().filter(|(name, _)| runs.column(name).is_some()).map(|(name, _)| (*name, middle(name))),
            );
            cells.extend(runs.column("eol_enforced").map(|_| ("eol_enforced", enforced.into())));
            full.push(
                cells
                    .into_iter()
                    .chain(extra())
                    .chain(outcomes.clone().into_iter().filter(|(name, _)| runs.column(name).is_some())),
            );

            let mut cells = vec![("dataset", setting("dataset")), model];
            cells.extend(shown.iter().map(|name| (heading(name), setting(name))));
            cells.push(("runs", rows.len().into()));
            cells
                .extend(MEDIANS.iter().filter(|(_, fits)| *fits).map(|(name, _)| (*name, middle(name))).chain(extra()));
            cells.extend(
                results
                    .manifest
                    .show
                    .iter()
                    .any(|name| name.starts_with("eol_"))
                    .then(|| ("eol_enforced", enforced.into())),
            );
            brief.push(cells.into_iter().chain([("outcome", outcome(runs, rows)), outcomes[2].clone()]));
        }
        Self { full, brief: without_empty_columns(&brief) }
    }
}

fn heading(setting: &str) -> &str {
    if setting.ends_with("_name") || setting.ends_with("_kind") { setting } else { short(setting) }
}

/// What each run came to: its verdict, or without one why it stopped.
pub fn outcome_of(runs: &Table, row: usize) -> &Cell {
    Some(runs.get("verdict", row)).filter(|verdict| !verdict.is_null()).unwrap_or(runs.get("stop", row))
}

fn outcome(runs: &Table, rows: &[usize]) -> Cell {
    counted(rows.iter().map(|&row| outcome_of(runs, row)))
}

/// How often each value of a column occurs, as in `8 minimum, 2 saddle`.
pub fn tally(runs: &Table, name: &str, rows: &[usize]) -> Cell {
    runs.column(name).map_or(Cell::Null, |cells| counted(rows.iter().map(|&row| &cells[row])))
}

fn counted<'a>(cells: impl Iterator<Item = &'a Cell>) -> Cell {
    let mut counts: BTreeMap<&Cell, usize> = BTreeMap::new();
    cells.filter(|cell| !cell.is_null()).for_each(|cell| *counts.entry(cell).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let parts: Vec<String> = counts.into_iter().map(|(value, count)| format!("{count} {value}")).collect();
    Some(parts.join(", ")).filter(|text| !text.is_empty()).into()
}
