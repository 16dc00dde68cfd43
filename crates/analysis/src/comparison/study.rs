use autoassoc_api::{Answer, Outcome, Result, Study, Sweep, Table, TableSpec, Tables, row, runs};
use autoassoc_figure::names;
use autoassoc_figure::names::{Namer, Networks};
use autoassoc_numerics::linalg::mean;
use autoassoc_numerics::statistics::deviation;
use schemars::JsonSchema;
use serde::Deserialize;

use super::contest::{Contest, is_chosen};
use super::dimension::CostCurve;
use super::errors::{ERROR, LINEAR_ERROR};
use super::linear_side::LINEAR_DIMENSIONS;
use super::methods::{PCA_METHOD, PlainNetworks, winners};
use super::pairs::{Pairing, Pairs};
use super::structure::{self, Controls, Draws};
use super::table::{Finding, Metric, PCA, Structure, gains, surrogates};
use super::{paper, words};
use crate::detection::{Judged, detectors};
use crate::pca;

/// The share of the variance that the columns `_width_95` leave unexplained.
const ENOUGH: f64 = 0.05;

/// Compares each nonlinear network with the exact linear optimum at its bottleneck, with 95% intervals that hold
/// together on each dataset. It is part of every sweep.
#[derive(Deserialize, JsonSchema)]
pub struct Comparison {}

impl Study for Comparison {
    fn tables(&self) -> &'static [TableSpec] {
        &[gains::TABLE, surrogates::TABLE]
    }

    fn study(&self, sweep: &dyn Sweep) -> Result<Outcome> {
        let (tables, mut table, mut tests) = (sweep.tables(), Table::default(), Table::default());
        // An ensemble's networks are no attempt to compress.
        if Judged::of(tables).is_some_and(Judged::is_of_ensembles) {
            return Ok(Outcome::default());
        }
        let (networks, controls) = (Networks::answering(tables), Controls::new(tables));
        let plain = PlainNetworks::of(tables);
        for (name, runs) in names::datasets(tables).into_iter().filter(|(_, runs)| tables.surrogate(runs[0]).is_none())
        {
            let (own_gains, own_tests) = on_dataset(tables, networks, &controls, &plain, &runs);
            table.append(&row![gains::DATASET => name.as_str()], &own_gains);
            tests.append(&row![surrogates::DATASET => name], &own_tests);
        }
        Ok(Outcome { columns: vec![], tables: vec![(gains::TABLE.name, table), (surrogates::TABLE.name, tests)] })
    }

    fn answer(&self, tables: &Tables) -> Option<Answer> {
        let table = tables.table(gains::TABLE)?;
        // Where there are anomalies, the question was how well they are detected.
        let is_asked = tables.table(detectors::TABLE).is_none();
        let has_several = super::table::by_dataset(table).len() > 1;
        let figures = if has_several { ["answer", "error", "gain"] } else { ["error", "answer", "gain"] };
        let brief = words::brief(table);
        Some(Answer {
            table: gains::TABLE.name.into(),
            sentences: if is_asked { words::conclusions(tables, table) } else { vec![] },
            paper: Some(paper::table(table, &brief)),
            methods: if is_asked && table.height() > 0 { paper::methods(tables, table) } else { vec![] },
            brief,
            minor_columns: vec![],
            remarks: Some(words::REMARKS.into()),
            note: words::NOTE.into(),
            datasets: super::table::by_dataset(table)
                .iter()
                .map(|rows| table.get(gains::DATASET, rows[0]).to_string())
                .collect(),
            leading_rows: super::table::leading_rows(table),
            figures: figures.map(String::from).into(),
        })
    }

    fn preview(&self, planned: &Tables) -> Option<String> {
        if planned.schema.table(Judged::OF_ENSEMBLES.methods).is_some() {
            return None;
        }
        let table = &planned.runs;
        let nonlinear: Vec<usize> = table
            .rows()
            .into_iter()
            .filter(|&run| !table.is(runs::LINEAR, run) && planned.surrogate(run).is_none())
            .collect();
        let count = planned.grouped(&planned.answering_keys(), &nonlinear).len();
        let networks = format!("{count} nonlinear network{}", if count == 1 { "" } else { "s" });
        let has_rival = nonlinear.len() < table.height() || planned.schema.column(pca::FLOOR).is_some();
        Some(match Metric::of(table, &nonlinear) {
            _ if table.rows().into_iter().all(|run| planned.surrogate(run).is_some()) => {
                "compares nothing: all rows are surrogates; add \"none\" to `surrogate`".into()
            }
            _ if count == 0 => "compares nothing: no network is nonlinear".into(),
            Metric::Test => format!("compares {networks} with the exact linear optimum, on test rows"),
            Metric::Validation if is_chosen(planned, &nonlinear) => format!(
                "compares {networks} with the exact linear optimum on the rows that were used to choose them, so \
                 there is no interval; set `test_fraction`"
            ),
            Metric::Validation => format!("compares {networks} with the exact linear optimum, on validation rows"),
            Metric::Training if has_rival => format!("compares {networks} on training rows alone; set `test_fraction`"),
            Metric::Training => "compares nothing: no rows are held out; set `test_fraction`".into(),
        })
    }
}

/// The rows of `comparison` and of `surrogates` for the answering runs on one dataset.
fn on_dataset(
    tables: &Tables,
    networks: Networks,
    controls: &Controls,
    plain: &PlainNetworks,
    all: &[usize],
) -> (Table, Table) {
    let (runs, keys) = (&tables.runs, tables.answering_keys());
    let metric = Metric::of(runs, all);
    let pairing = Pairing::new(tables, metric, all);
    let nonlinear: Vec<usize> = all.iter().copied().filter(|&run| !networks.is_linear(run)).collect();
    let mut configurations = tables.grouped(&keys, &nonlinear);
    let width_of =
        |own: &[usize]| (!runs.varies(runs::MODEL_BOTTLENECK, own)).then(|| runs.get(runs::MODEL_BOTTLENECK, own[0]));
    configurations.sort_by_key(|own| (width_of(own), networks.name(own[0])));
    let paired: Vec<_> = configurations.iter().filter_map(|own| Some((own, pairing.pair(own)?))).collect();

    let others: Vec<String> = keys.into_iter().filter(|key| key != runs::MODEL_BOTTLENECK.name()).collect();
    let namer = Namer::new(networks, &others, &names::firsts(&configurations));
    let least_width = |cost: fn(&Pairs) -> f64| {
        let sufficient = paired.iter().filter(|(_, pairs)| cost(pairs) <= ENOUGH * pairs.mean_cost());
        sufficient.filter_map(|(own, _)| width_of(own)).min().cloned()
    };
    let linear_width = least_width(|pairs| pairs.linear_cost());
    let nonlinear_width = least_width(|pairs| pairs.network_cost());

    let dimension = CostCurve::of(tables, all).dimension();
    let contests: Vec<_> =
        paired.iter().map(|(own, pairs)| Contest::new(tables, own, pairs, metric, paired.len())).collect();
    // Only a gain that is shown can be called structure.
    let shown = contests.iter().filter(|contest| contest.finding() == Finding::Nonlinear).count();
    let (mut table, mut tested) = (Table::default(), Table::default());
    for contest in &contests {
        let (own, pairs) = (contest.runs, contest.pairs);
        let model = if contest.is_pca { PCA } else { networks.name(own[0]) };
        let tests = contest.tests(controls, shown.max(1));
        for (draws, excess) in &tests {
            tested.push(row![
                surrogates::BOTTLENECK => width_of(own).cloned(),
                surrogates::MODEL => model,
                surrogates::SURROGATE => draws.kind,
                surrogates::DRAWS => draws.count(),
                surrogates::GAIN => draws.gain(),
                surrogates::GREATEST_GAIN => draws.greatest_gain(),
                surrogates::EXCESS_GAIN => excess.gain,
                surrogates::EXCESS_LOW => excess.interval.map(|(low, _)| low),
                surrogates::EXCESS_HIGH => excess.interval.map(|(_, high)| high),
                surrogates::RUN_ID => runs.get(runs::RUN_ID, own[0]).clone(),
            ]);
        }
        let (draws, excess) =
            tests.iter().max_by(|a, b| a.0.gain().total_cmp(&b.0.gain())).map(|(a, b)| (a, b)).unzip();
        // Only these keep a nearly singular covariance, without which an error says nothing beside the data's.
        let gaussian = tests.iter().find(|(draws, _)| draws.kind == structure::GAUSSIAN);
        let structure =
            structure::judge(&tests, contest.finding() == Finding::Nonlinear, runs.is(runs::FEW_FREQUENCIES, own[0]));
        let linear = pairs.linear_cost();
        let network = if contest.is_pca { linear } else { pairs.network_cost() };
        let method = winners(tables, own).first().map_or(Some(PCA_METHOD), |&run| runs.text(runs::METHOD, run));
        let [linear_errors, errors] = [LINEAR_ERROR, ERROR].map(|column| runs.numbers(column, own));
        let plain_runs: Option<Vec<usize>> = own.iter().map(|&run| plain.beside(run)).collect();
        table.push(row![
            gains::SETTINGS => namer.settings(own[0]),
            gains::BOTTLENECK => width_of(own).cloned(),
            gains::MODEL => model,
            gains::METHOD => method,
            gains::METRIC => metric.column().name(),
            gains::LINEAR_COST => linear,
            gains::NONLINEAR_COST => network,
            gains::FEEDFORWARD_COST => plain_runs.and_then(|runs| pairing.pair(&runs)).map(|pairs| pairs.network_cost()),
            gains::LINEAR_ERROR => mean(&linear_errors),
            gains::NONLINEAR_ERROR => mean(&errors),
            gains::LINEAR_ERROR_SPREAD => deviation(&linear_errors),
            gains::NONLINEAR_ERROR_SPREAD => deviation(&errors),
            gains::SURROGATE_ERROR => gaussian.map(|(draws, _)| draws.error),
            gains::DIMENSION => dimension,
            gains::DIFFERENCE => linear - network,
            gains::HALF_WIDTH => contest.half_width.map(|half_width| half_width * linear),
            gains::GAIN => contest.gain,
            gains::GAIN_LOW => contest.interval().map(|(low, _)| low),
            gains::GAIN_HIGH => contest.interval().map(|(_, high)| high),
            gains::FINDING => contest.finding().name(),
            gains::SURROGATE_GAIN => draws.map(Draws::gain),
            gains::EXCESS_GAIN => excess.map(|excess| excess.gain),
            gains::EXCESS_LOW => excess.and_then(|excess| excess.interval).map(|(low, _)| low),
            gains::EXCESS_HIGH => excess.and_then(|excess| excess.interval).map(|(_, high)| high),
            gains::STRUCTURE => structure.clone().unwrap_or(Structure::NotTested).name(),
            gains::STRUCTURE_NOTE => structure.err(),
            gains::PAIRS => pairs.count(),
            gains::PAIRS_LOST => pairs.lost,
            gains::RUNS_UNFINISHED => contest.unfinished(),
            gains::PCA_COST => pairs.pca_cost(),
            gains::LINEAR_UNEXPLAINED => linear / pairs.mean_cost(),
            gains::NONLINEAR_UNEXPLAINED => network / pairs.mean_cost(),
            gains::LINEAR_DIMENSIONS => mean(&runs.numbers(LINEAR_DIMENSIONS, own)),
            gains::LINEAR_WIDTH_95 => linear_width.clone(),
            gains::NONLINEAR_WIDTH_95 => nonlinear_width.clone(),
            gains::SPLIT => runs.get(runs::SPLIT_METHOD, own[0]).clone(),
            gains::CAVEATS => Some(contest.caveats().join("; ")).filter(|caveats| !caveats.is_empty()),
            gains::RUN_ID => runs.get(runs::RUN_ID, own[0]).clone(),
        ]);
    }
    (table, tested)
}
