use std::collections::{BTreeMap, BTreeSet};

use autoassoc_api::{
    Answer, Cell, Outcome, Output, Result, RunRows, Study, Sweep, Table, TableSpec, Tables, row, runs,
};
use autoassoc_figure::names::{self, Namer, Networks};
use autoassoc_numerics::statistics::{unseen_share_bound, wilson_interval};
use schemars::JsonSchema;
use serde::Deserialize;

use super::likeness::Likeness;
use super::table::{FUNCTION_DISTANCE, MATCHED_BARRIER, OUTPUTS, SOLUTION, census, landscapes, objective_settings};
use super::words;
use crate::basin;
use crate::hessian::{self, Verdict};

/// Numbers the distinct solutions that restarts lead to, once for all runs with the same objective and data, and gives
/// each configuration's shares of them with 95% Wilson intervals. It brings `basin` and `hessian` with it.
///
/// Two stationary points are one solution if they compute the same function, which covers every symmetry of the
/// weights. Runs that lead to none are counted by their verdict, and held against the best run.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub struct Census {
    /// Outputs that differ by less than this, relative to the data's RMS, are the same.
    #[schemars(extend("exclusiveMinimum" = 0))]
    tolerance: f64,
}

impl Default for Census {
    fn default() -> Self {
        Self { tolerance: 1e-4 }
    }
}

impl Study for Census {
    fn outputs(&self) -> &'static [Output] {
        OUTPUTS
    }

    fn tables(&self) -> &'static [TableSpec] {
        &[census::TABLE]
    }

    fn implied_analyses(&self) -> &'static [&'static str] {
        &["basin", "hessian"]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let (tables, all) = (sweep.tables(), landscapes(sweep.tables()));
        let [mut solutions, mut distances, mut barriers] = [(); 3].map(|()| vec![Cell::Null; tables.runs.height()]);
        let settings = objective_settings(tables);
        let others: Vec<String> = settings.into_iter().filter(|name| name != runs::DATASET.name()).collect();
        let namer = Namer::new(Networks::of_all(tables), &others, &names::firsts(&all));
        let mut table = Table::default();
        for landscape in &all {
            let numbered = self.number(tables, landscape);
            numbered.iter().for_each(|(&run, &solution)| solutions[run] = solution.into());
            let unsolved: Vec<usize> = landscape.iter().copied().filter(|run| !numbered.contains_key(run)).collect();
            for (run, likeness) in Likeness::to_best(sweep, landscape, &unsolved)? {
                (distances[run], barriers[run]) = (likeness.function_distance.into(), likeness.barrier.into());
            }
            let model = names::joined(&[Networks::of_all(tables).name(landscape[0]), &namer.settings(landscape[0])]);
            tally(tables, landscape, &numbered, &model, &mut table);
        }
        let columns =
            [(SOLUTION.name(), solutions), (FUNCTION_DISTANCE.name(), distances), (MATCHED_BARRIER.name(), barriers)];
        Ok(Outcome { columns: columns.into(), tables: vec![(census::TABLE.name, table)] })
    }

    fn answer(&self, tables: &Tables) -> Option<Answer> {
        words::answer(tables)
    }

    fn preview(&self, planned: &Tables) -> Option<String> {
        let has_own_rows = |run: usize| planned.runs.text(runs::DATA_ID, run).is_none();
        planned.runs.rows().into_iter().any(has_own_rows).then(|| words::OF_ONE.to_owned())
    }
}

impl Census {
    /// The solution of each run that leads to one.
    fn number(&self, tables: &Tables, landscape: &[usize]) -> BTreeMap<usize, usize> {
        let mut runs = landscape.to_vec();
        runs.sort_by_key(|&run| tables.runs.get(basin::OBJECTIVE, run));
        let (mut solutions, mut numbered) = (Vec::<Vec<f64>>::new(), BTreeMap::new());
        for run in runs {
            let Some(RunRows { table, rows }) = tables.rows_of(basin::sketch::TABLE, run) else { continue };
            let sketch = table.numbers(basin::sketch::VALUE, rows);
            let is_alike = |other: &Vec<f64>| {
                other.iter().zip(&sketch).map(|(a, b)| (a - b).powi(2)).sum::<f64>() <= self.tolerance.powi(2)
            };
            let index = solutions.iter().rposition(is_alike).unwrap_or_else(|| {
                solutions.push(sketch.clone());
                solutions.len() - 1
            });
            numbered.insert(run, index + 1);
        }
        numbered
    }
}

/// Adds the rows of each configuration on one landscape.
fn tally(tables: &Tables, landscape: &[usize], numbered: &BTreeMap<usize, usize>, model: &str, table: &mut Table) {
    let all = &tables.runs;
    // Runs of one seed start alike, so a solution is known beforehand only if another seed has found it.
    let mut finders: BTreeMap<usize, BTreeSet<&Cell>> = BTreeMap::new();
    for (&run, &solution) in numbered {
        finders.entry(solution).or_default().insert(all.get(runs::SEED, run));
    }
    let or_own = |basin: &str, run: usize, own| Some(all.get(basin, run)).filter(|cell| !cell.is_null()).unwrap_or(own);
    let objective = |run: usize| or_own(basin::OBJECTIVE.name(), run, all.get(runs::OBJECTIVE, run));
    let outcome = |run: usize| or_own(basin::VERDICT.name(), run, tables.outcome(run));

    let configurations = tables.grouped(tables.settings(), landscape);
    let mut columns = names::distinguishing(tables, tables.settings(), &names::firsts(&configurations));
    if columns.is_empty() {
        columns.push(runs::OPTIMIZER.name().to_owned());
    }
    for restarts in configurations {
        let solved: Vec<usize> = restarts.iter().filter_map(|run| numbered.get(run).copied()).collect();
        let found_by = |seeds: usize| solved.iter().filter(|solution| finders[solution].len() == seeds).count();
        let (new, paired) = (found_by(1), found_by(2));
        let mut classes: BTreeMap<(usize, Option<&Cell>), Vec<usize>> = BTreeMap::new();
        for &run in &restarts {
            let class = numbered.get(&run).map_or((usize::MAX, Some(outcome(run))), |&solution| (solution, None));
            classes.entry(class).or_default().push(run);
        }
        for alike in classes.into_values() {
            let best = alike.iter().copied().min_by_key(|&run| objective(run)).expect("a class has a run");
            let (low, high) = wilson_interval(alike.len(), restarts.len());
            table.push(row![
                census::RUN_ID => all.get(runs::RUN_ID, best).clone(),
                census::DATASET => all.get(runs::DATASET, best).clone(),
                census::MODEL => model,
                census::TRAINING => names::describe(tables, &columns, best),
                census::SOLUTION => numbered.get(&best).copied(),
                census::OUTCOME => outcome(best).clone(),
                census::BEST_OBJECTIVE => objective(best).clone(),
                census::RESTARTS => alike.len(),
                census::REACHED => reached(all, &alike),
                census::SHARE => alike.len() as f64 / restarts.len() as f64,
                census::SHARE_LOW => low,
                census::SHARE_HIGH => high,
                census::NEW_CHANCE => new as f64 / solved.len() as f64,
                census::NEW_CHANCE_HIGH => (!solved.is_empty()).then(|| unseen_share_bound(new, paired, solved.len())),
            ]);
        }
    }
}

/// How many of these runs ended at a minimum, without being followed downhill.
fn reached(table: &Table, runs: &[usize]) -> usize {
    let minima = [Verdict::Minimum, Verdict::GlobalMinimum].map(|verdict| Some(verdict.name()));
    runs.iter().filter(|&&run| minima.contains(&table.text(hessian::VERDICT, run))).count()
}
