//! The comparison for a person to read.

use autoassoc_api::{Column, Table, Tables, row};
use autoassoc_core::PLAIN_NETWORK;
use autoassoc_figure::names;

use super::contest::caveats_on_rows;
use super::table::{Finding, Metric, Structure, by_dataset, gains, is_pca};
use super::{agreement, structure_words};
use crate::wording::{digits, divisor, factor, gain, listed};

pub const NOTE: &str = "The `gain` is the share of the best linear model's squared error that the nonlinear model \
    saves, in scaled units; a large gain is given as a factor. Costs and errors here are means over the splits, \
    whereas a sweep's summary gives medians. A dataset's intervals are widened so that all hold at once. `on \
    surrogates` is the gain on random data with the same correlations, and `structure` says what the real gain shows \
    beyond it. An `error` is ‖X − Y‖ / ‖X‖ on held-out rows, in the data's own units. A large mean in the data makes \
    that error look small, so `unexplained` gives the share of the variance that the linear and the nonlinear model \
    leave. `PCA needs` is the number of principal components that do as well.";
/// The column of the caveats.
pub const REMARKS: &str = "caveats";
/// What the networks are called where a selection chooses among them, which says nothing.
const POOLED: &str = "nonlinear";

/// Whether that row's nonlinear side is a plain network. Older tables have no other.
fn is_network(table: &Table, row: usize) -> bool {
    table.text(gains::METHOD, row).is_none_or(|method| method == PLAIN_NETWORK)
}

/// Such as `the tanh [16] network`, or `the quadratic model`.
fn subject(table: &Table, row: usize) -> String {
    format!("the {} {}", table.get(gains::MODEL, row), if is_network(table, row) { "network" } else { "model" })
}

/// In the same form as the gain itself.
fn interval(table: &Table, row: usize) -> Option<String> {
    let (low, high) = (table.number(gains::GAIN_LOW, row)?, table.number(gains::GAIN_HIGH, row)?);
    Some(match table.number(gains::GAIN, row).and_then(factor) {
        Some(_) if high >= 1.0 => format!("at least {}×", divisor(low)),
        Some(_) => format!("{}× to {}×", divisor(low), divisor(high)),
        None if factor(high).is_some() => format!("{} to {:.1}%", gain(low), 100.0 * high),
        // Rounded to 0, an end would seem to contradict the finding.
        None if (-5e-4..0.0).contains(&high) => format!("{} to {}%", gain(low), digits(100.0 * high, 1)),
        None if (f64::MIN_POSITIVE..5e-4).contains(&low) => format!("{}% to {}", digits(100.0 * low, 1), gain(high)),
        None => format!("{} to {}", gain(low), gain(high)),
    })
}

/// A percentage, unless it would need an exponent.
fn share_of_variance(share: f64) -> String {
    if share < 1e-5 { digits(share, 2) } else { format!("{}%", digits(100.0 * share, 3)) }
}

pub fn brief(table: &Table) -> Table {
    let mut brief = Table::default();
    // Elsewhere the model's own name says its method.
    let is_selected = table.rows().into_iter().any(|row| table.text(gains::MODEL, row) == Some(POOLED));
    let has_other_methods = table.rows().into_iter().any(|row| !is_network(table, row));
    for row in table.rows() {
        let cell = |name: &str| table.get(name, row).clone();
        let percent = |column: Column<f64>| table.number(column, row).map(share_of_variance);
        let error =
            |column: Column<f64>| table.number(column, row).and_then(|error| digits(error, 3).parse::<f64>().ok());
        // Training rows have no errors in the data's units.
        let cost = |column: Column<f64>| table.number(column, row).filter(|_| error(gains::LINEAR_ERROR).is_none());
        let plain_cost = table.number(gains::FEEDFORWARD_COST, row).filter(|_| has_other_methods);
        let unexplained = percent(gains::LINEAR_UNEXPLAINED).zip(percent(gains::NONLINEAR_UNEXPLAINED));
        let is_shown = table.text(gains::FINDING, row) == Some(Finding::Nonlinear.name());
        brief.push(row![
            "dataset" => cell(gains::DATASET.name()),
            "settings" => table.text(gains::SETTINGS, row).filter(|settings| !settings.is_empty()),
            "bottleneck" => cell(gains::BOTTLENECK.name()),
            "model" => table.text(gains::MODEL, row).filter(|&model| model != POOLED),
            "method" => table.text(gains::METHOD, row).filter(|_| is_selected),
            "gain" => table.number(gains::GAIN, row).map(gain),
            "95% interval" => interval(table, row),
            "finding" => cell(gains::FINDING.name()),
            "on surrogates" => table.number(gains::SURROGATE_GAIN, row).map(gain),
            "structure" => table.text(gains::STRUCTURE, row).filter(|_| is_shown),
            "plain network" => plain_cost.zip(table.number(gains::LINEAR_COST, row)).map(|(plain, linear)| gain(1.0 - plain / linear)),
            "linear error" => error(gains::LINEAR_ERROR),
            "nonlinear error" => error(gains::NONLINEAR_ERROR),
            "linear cost" => cost(gains::LINEAR_COST),
            "nonlinear cost" => cost(gains::NONLINEAR_COST),
            "unexplained" => unexplained.map(|(linear, nonlinear)| format!("{linear} vs {nonlinear}")),
            "PCA needs" => table.number(gains::LINEAR_DIMENSIONS, row).map(|codes| (10.0 * codes).round() / 10.0),
            REMARKS => cell(gains::CAVEATS.name()),
        ]);
    }
    brief.without_empty_columns()
}

/// A sentence or two for each dataset, and for several datasets a last one about all.
pub fn conclusions(tables: &Tables, table: &Table) -> Vec<String> {
    let datasets: Vec<Dataset> = by_dataset(table).into_iter().map(|rows| Dataset { tables, table, rows }).collect();
    datasets.iter().map(Dataset::conclusion).chain((datasets.len() > 1).then(|| across(&datasets))).collect()
}

fn across(datasets: &[Dataset]) -> String {
    let abridged = |items: Vec<String>| names::abridged(items, "more");
    let mut gaining: Vec<(&Dataset, usize)> =
        datasets.iter().filter_map(|dataset| Some((dataset, dataset.leading()?))).collect();
    gaining.sort_by_key(|(dataset, row)| std::cmp::Reverse(dataset.table.get(gains::GAIN, *row)));
    let (matched, helped): (Vec<_>, Vec<_>) =
        gaining.into_iter().partition(|&(dataset, row)| Structure::of_row(dataset.table, row).is_matched());
    let with_gain = |&(dataset, row): &(&Dataset, usize)| {
        let saved = dataset.table.number(gains::GAIN, row).map(gain).unwrap_or_default();
        let structure = structure_words::summary(dataset.table, row);
        let caveats: String = dataset.caveats_on_rows().map(|caveat| format!("; {caveat}")).collect();
        format!("{} ({saved}{}, {structure}{caveats})", dataset.name(), dataset.at_bottleneck(row))
    };
    let named = |gains: &[(&Dataset, usize)]| abridged(gains.iter().map(with_gain).collect());

    let (count, mut clauses) = (datasets.len(), vec![]);
    match helped.len() {
        0 if matched.is_empty() => {
            return format!("Nonlinearity cannot be shown to help on any of the {count} datasets.");
        }
        0 => clauses.push(format!("None of the {count} datasets shows structure between columns")),
        all if all == count => {
            clauses.push(format!("Nonlinearity helps on each of the {count} datasets: {}", named(&helped)))
        }
        some => clauses.push(format!("Nonlinearity helps on {some} of {count} datasets: {}", named(&helped))),
    }
    if !matched.is_empty() {
        clauses
            .push(format!("the nonlinear model gains on {}, but not clearly more than on surrogates", named(&matched)));
    }
    let others = datasets.iter().filter(|dataset| dataset.leading().is_none());
    let others: Vec<String> = others.map(|dataset| dataset.name().to_owned()).collect();
    if !others.is_empty() {
        clauses.push(format!("no gain can be shown on {}", abridged(others)));
    }
    clauses.join("; ") + "."
}

/// One dataset's rows of the table.
struct Dataset<'a> {
    tables: &'a Tables,
    table: &'a Table,
    rows: Vec<usize>,
}

impl Dataset<'_> {
    fn name(&self) -> &str {
        self.table.text(gains::DATASET, self.rows[0]).unwrap_or_default()
    }

    fn found(&self, finding: Finding) -> Vec<usize> {
        self.rows.iter().copied().filter(|&row| self.table.text(gains::FINDING, row) == Some(finding.name())).collect()
    }

    /// The row with the greatest gain, among those that have an interval.
    fn best(&self, rows: &[usize]) -> Option<usize> {
        let measured = rows.iter().copied().filter(|&row| interval(self.table, row).is_some());
        measured.max_by_key(|&row| self.table.get(gains::GAIN, row))
    }

    /// The row that the answer quotes: among the gains that show the most, the greatest.
    fn leading(&self) -> Option<usize> {
        let shown = self.found(Finding::Nonlinear).into_iter();
        shown.max_by_key(|&row| (Structure::of_row(self.table, row), self.table.get(gains::GAIN, row)))
    }

    fn at_bottleneck(&self, row: usize) -> String {
        self.table.number(gains::BOTTLENECK, row).map_or(String::new(), |width| format!(" at bottleneck {width}"))
    }

    /// Such as ` at bottlenecks 1 and 2`.
    fn at_widths(&self, rows: &[usize]) -> String {
        let widths = self.table.groups(&[gains::BOTTLENECK], rows).into_keys().filter(|width| !width[0].is_null());
        match &widths.map(|width| width[0].brief()).collect::<Vec<_>>()[..] {
            [] => String::new(),
            [only] => format!(" at bottleneck {only}"),
            several => format!(" at bottlenecks {}", listed(several)),
        }
    }

    fn place(&self, row: usize) -> String {
        let settings = self.table.text(gains::SETTINGS, row).filter(|settings| !settings.is_empty());
        self.at_bottleneck(row) + &settings.map_or(String::new(), |settings| format!(" ({settings})"))
    }

    fn figures(&self, row: usize) -> String {
        let in_words = |share: f64| factor(share).map_or(gain(share), |factor| format!("a factor of {factor}"));
        let saved = self.table.number(gains::GAIN, row).map(in_words).unwrap_or_default();
        format!("{saved} (95% interval {})", interval(self.table, row).unwrap_or_default())
    }

    fn conclusion(&self) -> String {
        let metric = Metric::of_row(self.table, self.rows[0]);
        let advice = match metric {
            Metric::Training => " No rows are held out for testing; set `test_fraction`.",
            Metric::Validation if self.best(&self.rows).is_none() => " Set `test_fraction`.",
            _ => "",
        };
        let caveats: String = self.caveats_on_rows().map(|caveat| format!(" Note that {caveat}.")).collect();
        let (finding, widths) = (self.finding(metric.words()), self.widths().unwrap_or_default());
        let unbeaten = self.unbeaten().unwrap_or_default();
        let structure =
            self.leading().map_or(String::new(), |row| format!(" {}", structure_words::explanation(self.table, row)));
        let agreement = self.leading().and(agreement::in_words(self.tables, self.name()));
        let surface: String =
            [self.dimension(), agreement].into_iter().flatten().map(|words| format!(" {words}")).collect();
        format!("On {}, {finding}.{structure}{unbeaten}{caveats}{surface}{widths}{advice}", self.name())
    }

    fn dimension(&self) -> Option<String> {
        let dimension = self.table.number(gains::DIMENSION, self.rows[0])?;
        let there =
            self.rows.iter().copied().filter(|&row| self.table.number(gains::BOTTLENECK, row) == Some(dimension));
        let best = there.min_by_key(|&row| self.table.get(gains::NONLINEAR_COST, row))?;
        let errors = [gains::NONLINEAR_ERROR, gains::LINEAR_ERROR]
            .map(|column| self.table.number(column, best).map(|error| digits(error, 3)));
        let errors = match errors {
            [Some(nonlinear), Some(linear)] => {
                format!(" The relative error there is {nonlinear}, against {linear} for the linear model.")
            }
            _ => String::new(),
        };
        Some(format!("The data's dimension is {dimension}, since further codes lower the error much less.{errors}"))
    }

    /// Where nothing beat PCA, unless that is everywhere, which is the finding itself.
    fn unbeaten(&self) -> Option<String> {
        let rows: Vec<usize> = self.rows.iter().copied().filter(|&row| is_pca(self.table, row)).collect();
        let is_in_part = !rows.is_empty() && rows.len() < self.rows.len();
        is_in_part.then(|| format!(" Nothing beat PCA on the validation rows{}.", self.at_widths(&rows)))
    }

    fn caveats_on_rows(&self) -> impl Iterator<Item = String> {
        let run = self.tables.run_of(self.table.get(gains::RUN_ID, self.rows[0]));
        run.into_iter().flat_map(|run| caveats_on_rows(self.tables, run))
    }

    fn gain_in_words(&self, best: usize, cost: &str) -> String {
        let (place, model, structure) =
            (self.place(best), subject(self.table, best), Structure::of_row(self.table, best));
        let lowers = format!("{model} lowers the {cost} by {}", self.figures(best));
        // A reader takes "nonlinearity helps" to mean that the variables are related nonlinearly.
        if structure.is_matched() {
            return format!("{lowers}{place}");
        }
        let mut alike = self.found(Finding::Nonlinear);
        alike.retain(|&row| Structure::of_row(self.table, row) == structure);
        let widths = self.table.groups(&[gains::BOTTLENECK], &alike).into_keys();
        match &widths.map(|width| width[0].brief()).collect::<Vec<_>>()[..] {
            [_] => format!("nonlinearity helps{place}: {lowers}"),
            several => format!("nonlinearity helps at bottlenecks {}, most{place}: {lowers}", several.join(", ")),
        }
    }

    fn finding(&self, cost: &str) -> String {
        let hindered = self.found(Finding::Linear);
        if let Some(best) = self.leading() {
            self.gain_in_words(best, cost)
        } else if self.rows.iter().all(|&row| is_pca(self.table, row)) {
            format!(
                "nothing beat PCA on the validation rows{}, so there is no gain to show",
                self.at_widths(&self.rows)
            )
        } else if hindered.len() == self.rows.len() {
            format!("nonlinearity does not help: the linear model has the lower {cost} in every comparison")
        } else if let Some(best) = self.best(&self.rows) {
            let outcome = if hindered.is_empty() {
                "no difference between linear and nonlinear models"
            } else {
                "no gain from nonlinearity"
            };
            let (place, model) = (self.place(best), subject(self.table, best));
            format!("{outcome} can be shown: the best gain in {cost} is {}, by {model}{place}", self.figures(best))
        } else {
            "no difference can be shown: an interval needs runs that finished, held-out rows that were not used to \
             choose those runs, and a linear cost above 0"
                .into()
        }
    }

    fn widths(&self) -> Option<String> {
        let [linear, nonlinear] = [gains::LINEAR_WIDTH_95, gains::NONLINEAR_WIDTH_95]
            .map(|column| self.table.number(column, self.rows[0]).map(|width| width.to_string()));
        linear.as_ref().or(nonlinear.as_ref())?;
        if self.rows.iter().all(|&row| is_pca(self.table, row)) {
            return Some(format!(" PCA first explains 95% of the variance at bottleneck {}.", linear?));
        }
        let [linear, nonlinear] = [linear, nonlinear].map(|width| {
            width.map_or("at no bottleneck that was tried".into(), |width| format!("at bottleneck {width}"))
        });
        Some(format!(
            " The nonlinear model first explains 95% of the variance {nonlinear}, and the linear one {linear}."
        ))
    }
}
