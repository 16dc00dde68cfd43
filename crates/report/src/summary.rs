//! A row for each configuration.

use std::collections::{BTreeMap, HashSet};

use autoassoc_api::{Cell, CellType, ColumnSchema, Role, Shown, Table, Tables, row, runs};
use autoassoc_figure::names;
use autoassoc_figure::names::{Namer, Networks};
use autoassoc_numerics::linalg::median;
use autoassoc_numerics::statistics::quartiles;

use crate::footnotes::{Footnoted, footnoted};

/// Each configuration's medians over its runs, and the counts of its outcomes.
pub struct Summary {
    /// With every swept setting, as in `summary.csv`.
    pub full: Table,
    /// The columns that fit on a screen.
    pub brief: Table,
}

const OUTCOME: &str = "outcome";

impl Summary {
    /// Summarises the columns that are declared to be shown, and those that the experiment asks for.
    pub fn of(tables: &Tables) -> Self {
        let (runs, settings) = (&tables.runs, tables.settings());
        let configurations = tables.grouped(settings, &runs.rows());
        let leading = names::firsts(&configurations);
        let is_swept = |name: &&String| *name == runs::DATASET.name() || runs.differs(name, &leading);
        let swept: Vec<&String> = settings.iter().filter(is_swept).collect();
        let namer = Namer::new(Networks::of_all(tables), settings, &leading);
        let [in_detail, in_brief] = [Shown::InDetail, Shown::InBrief].map(|level| {
            shown_columns(tables, level)
                .into_iter()
                .filter(|column| column.traits.role != Role::Identity)
                .collect::<Vec<_>>()
        });

        let (mut full, mut brief) = (Table::default(), Table::default());
        for own in &configurations {
            let first = |name| (name, runs.get(name, own[0]).clone());
            let count = row!["runs" => own.len()];
            let selected = own.iter().filter(|&&run| runs.is(runs::SELECTED, run)).count();
            let selected = runs.column(runs::SELECTED).map(|_| (runs::SELECTED.name(), Cell::from(selected)));

            let mut cells: Vec<_> = swept.iter().map(|name| first(name.as_str())).collect();
            cells.extend([first(runs::MODEL.name()), first(runs::ARCHITECTURE.name())]);
            cells.extend(count.clone());
            cells.extend(in_detail.iter().map(|column| (column.name.as_str(), middle(tables, column, own))));
            full.push(cells.into_iter().chain(selected.clone()));

            let mut cells = vec![first(runs::DATASET.name()), first(runs::MODEL.name())];
            cells.extend(
                namer.others().iter().map(|name| (heading(tables, name), names::legible(runs.get(name, own[0])))),
            );
            cells.extend(count);
            for column in &in_brief {
                cells.push((column.name.as_str(), middle(tables, column, own)));
                if column.name == runs::TEST_COST.name() {
                    cells.push(("middle half", middle_half(runs, &column.name, own).into()));
                }
            }
            cells.push((OUTCOME, counted(own.iter().map(|&run| tables.outcome(run)))));
            brief.push(cells.into_iter().chain(selected));
        }
        Self { full, brief: brief.without_empty_columns() }
    }

    /// The costs and what the experiment asks to `show`, each as a median with its quartiles, and the outcomes as notes.
    /// Where the experiment selects, it has the chosen runs on the real rows alone.
    pub(crate) fn for_paper(tables: &Tables) -> Footnoted {
        let (table, keys) = (&tables.runs, tables.answering_keys());
        let (configurations, networks) = (tables.grouped(&keys, &tables.answering()), Networks::answering(tables));
        let namer = Namer::new(networks, &keys, &names::firsts(&configurations));
        let is_wanted = |name: &String| {
            [runs::TEST_COST.name(), runs::COST.name()].contains(&name.as_str()) || tables.show.contains(name)
        };
        let mut measures = shown_columns(tables, Shown::InBrief);
        measures.retain(|column| is_wanted(&column.name));

        let mut paper = Table::default();
        for own in &configurations {
            let mut cells =
                row!["dataset" => table.get(runs::DATASET, own[0]).clone(), "model" => networks.name(own[0])].to_vec();
            cells.extend(
                namer.others().iter().map(|name| (heading(tables, name), names::legible(table.get(name, own[0])))),
            );
            cells.extend(row!["runs" => own.len()]);
            for column in &measures {
                let median = middle(tables, column, own);
                let spread = middle_half(table, &column.name, own).filter(|half| {
                    column.cell_type == CellType::Float && *half != format!("{0} to {0}", median.brief())
                });
                cells.push((
                    &column.name,
                    spread.map_or(median.clone(), |half| format!("{} ({half})", median.brief()).into()),
                ));
            }
            paper.push(cells.into_iter().chain([(OUTCOME, counted(own.iter().map(|&run| tables.outcome(run))))]));
        }
        let mut footnoted = footnoted(&paper.without_empty_columns(), &[], Some(OUTCOME));
        if configurations.iter().any(|own| middle_half(table, runs::COST.name(), own).is_some()) {
            footnoted.notes.push("Medians over the runs, with the lower and upper quartiles in brackets.".into());
        }
        footnoted
    }
}

/// A column's quartiles over some runs, as in `1.2 to 1.5`.
fn middle_half(table: &Table, column: &str, own: &[usize]) -> Option<String> {
    let (low, high) = quartiles(&table.numbers(column, own))?;
    Some(format!("{} to {}", Cell::from(low).brief(), Cell::from(high).brief()))
}

/// The columns of `runs` that are shown at that level or that the experiment asks for, each with its caveat's.
pub fn shown_columns(tables: &Tables, level: Shown) -> Vec<&ColumnSchema> {
    let schema = &tables.schema;
    let declared = schema.runs().iter().filter(|column| column.traits.shown >= level);
    let mut columns: Vec<&ColumnSchema> =
        declared.chain(tables.show.iter().filter_map(|name| schema.column(name))).collect();
    columns.extend(columns.clone().into_iter().filter_map(|column| schema.column(column.caveat.as_ref()?)));
    let mut seen = HashSet::new();
    columns.retain(|column| tables.runs.column(&column.name).is_some() && seen.insert(&column.name));
    // What a network does with new rows matters more than what it does with its own.
    let place = |name: &str| columns.iter().position(|column| column.name == name);
    if let Some((training, test)) =
        place(runs::COST.name()).zip(place(runs::TEST_COST.name())).filter(|(training, test)| training < test)
    {
        columns[training..=test].rotate_right(1);
    }
    columns
}

/// A setting's key, as the head of its column; or the column's whole name, if the key is another column's.
pub fn heading<'a>(tables: &'a Tables, setting: &'a str) -> &'a str {
    let is_taken = |key: &str| {
        let is_rival = |other: &ColumnSchema| {
            other.name == key
                || other.name != setting && other.setting.as_ref().is_some_and(|own| own.key.as_deref() == Some(key))
        };
        tables.schema.runs().iter().any(is_rival)
    };
    names::key(tables, setting).filter(|key| !is_taken(key)).unwrap_or(setting)
}

/// A column's median over some runs; for a caveat, whether it applies to any; and for text, its counts.
fn middle(tables: &Tables, column: &ColumnSchema, own: &[usize]) -> Cell {
    let values = tables.runs.numbers(&column.name, own);
    let is_caveat = || tables.schema.runs().iter().any(|other| other.caveat.as_ref() == Some(&column.name));
    match column.cell_type {
        CellType::Text => tally(&tables.runs, &column.name, own),
        CellType::Bool if is_caveat() => values.contains(&1.0).into(),
        _ => median(&values).into(),
    }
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
