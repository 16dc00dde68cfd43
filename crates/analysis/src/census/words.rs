//! The census for a person to read.

use autoassoc_api::{Answer, Cell, Table, Tables, row, runs};
use autoassoc_numerics::linalg::median;

use super::table::{FUNCTION_DISTANCE, MATCHED_BARRIER, SOLUTION, census, landscapes, rows_of};
use crate::basin;

pub const OF_ONE: &str = "A census compares restarts on the same rows, and here each seed draws its own split; \
                          set the dataset's `split_seed` to fix one.";
const NOTE: &str = "The stationary points that restarts lead to, best first, numbered once for each objective. \
                    `reached` counts the restarts that ended at a minimum themselves; the others were followed \
                    downhill. `new` is the chance that another restart finds a solution that is not listed.";

pub fn answer(tables: &Tables) -> Option<Answer> {
    let table = tables.table(census::TABLE)?;
    let has_restarts = |runs: &Vec<usize>| tables.runs.varies(runs::SEED, runs);
    let (restarted, single): (Vec<_>, Vec<_>) = landscapes(tables).into_iter().partition(has_restarts);
    let mut sentences: Vec<String> = restarted.iter().map(|runs| sentence(tables, table, runs)).collect();
    sentences.extend((!single.is_empty() && has_restarts(&tables.runs.rows())).then(|| OF_ONE.to_owned()));
    Some(Answer {
        minor_columns: vec!["restarts".into(), "new".into()],
        table: census::TABLE.name.into(),
        sentences,
        brief: brief(table),
        note: NOTE.into(),
        datasets: restarted.iter().map(|runs| tables.runs.get(runs::DATASET, runs[0]).to_string()).collect(),
        figures: vec!["census".into()],
        ..Answer::default()
    })
}

/// With seven digits, since minima may differ only in the fourth.
pub fn objective(table: &Table, row: usize) -> Option<String> {
    let objective = table.number(census::BEST_OBJECTIVE, row)?;
    let rounded: f64 = format!("{objective:.6e}").parse().unwrap_or(objective);
    Some(if rounded.abs() < 1e-3 { Cell::from(rounded).brief() } else { rounded.to_string() })
}

fn brief(table: &Table) -> Table {
    let mut brief = Table::default();
    for row in table.rows() {
        let percent = |column| table.number(column, row).map(|share: f64| format!("{:.0}%", 100.0 * share));
        let interval = percent(census::SHARE_LOW).zip(percent(census::SHARE_HIGH));
        brief.push(row![
            "dataset" => table.text(census::DATASET, row),
            "model" => table.text(census::MODEL, row),
            "training" => table.text(census::TRAINING, row),
            "solution" => table.get(census::SOLUTION, row).clone(),
            "outcome" => table.text(census::OUTCOME, row),
            "objective" => objective(table, row),
            "restarts" => table.get(census::RESTARTS, row).clone(),
            "reached" => table.get(census::REACHED, row).clone(),
            "share" => percent(census::SHARE),
            "95% interval" => interval.map(|(low, high)| format!("{low} to {high}")),
            "new" => percent(census::NEW_CHANCE),
        ]);
    }
    brief.without_empty_columns()
}

fn sentence(tables: &Tables, table: &Table, landscape: &[usize]) -> String {
    let (all, first) = (&tables.runs, rows_of(tables, landscape)[0]);
    let (solved, unsolved): (Vec<usize>, Vec<usize>) =
        landscape.iter().partition(|&&run| all.number(SOLUTION, run).is_some());
    let mut clauses = vec![];
    if !solved.is_empty() {
        let count = all.groups(&[SOLUTION], &solved).len();
        let plural = if count == 1 { "" } else { "s" };
        clauses.push(format!("{} of {} runs lead to {count} solution{plural}", solved.len(), landscape.len()));
        let mut by_seed: Vec<Vec<usize>> = all.groups(&[runs::SEED], &solved).into_values().collect();
        by_seed.retain(|runs| runs.len() > 1);
        if !by_seed.is_empty() {
            let agreeing = by_seed.iter().filter(|runs| !all.varies(SOLUTION, runs)).count();
            clauses.push(format!("all ways of training lead to the same one on {agreeing} of {} seeds", by_seed.len()));
        }
    }
    if !unsolved.is_empty() {
        clauses.push(format!(
            "{} of {} runs lead to no stationary point{}",
            unsolved.len(),
            landscape.len(),
            likeness(all, &unsolved)
        ));
    }
    format!("On {}, {}: {}.", table.get(census::DATASET, first), table.get(census::MODEL, first), clauses.join("; "))
}

fn likeness(all: &Table, unsolved: &[usize]) -> String {
    let typical = |column| median(&all.numbers(column, unsolved));
    let brief = |value: f64| Cell::from(format!("{value:.1e}").parse().unwrap_or(value)).brief();
    let parts = [
        typical(basin::GAIN).map(|gain| format!("at least {} was left to gain", brief(gain))),
        typical(FUNCTION_DISTANCE).map(|distance| {
            format!("outputs differ from the best run's by {}% of the data's RMS", brief(100.0 * distance))
        }),
        typical(MATCHED_BARRIER)
            .map(|barrier| format!("the barrier to it is {} once units are matched", brief(barrier))),
    ];
    let parts: Vec<String> = parts.into_iter().flatten().collect();
    if parts.is_empty() { String::new() } else { format!(" (in the median, {})", parts.join(", ")) }
}
