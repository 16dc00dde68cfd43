//! The comparison as a paper gives it: its table, and its sentences on methods.

use autoassoc_api::{Column, Table, Tables, row};

use super::pairs::is_untrained_pca;
use super::structure::{GAUSSIAN, MARGINALS};
use super::table::{Finding, Metric, gains, surrogates};
use super::words::REMARKS;
use crate::wording::{digits, divisor, factor, listed};

/// The printed table's leading columns, with each error beside its spread and all gains in one form.
pub fn table(table: &Table, brief: &Table) -> Table {
    let as_ratios = has_large_gain(table);
    let heading = if as_ratios { "cost ratio" } else { "gain (%)" };
    let written = |gain: f64| match as_ratios {
        true if gain >= 1.0 => "∞".to_owned(),
        true if gain > 1.0 - 1e-4 => format!("{:.1e}", (1.0 - gain).recip()),
        true => divisor(gain),
        false => format!("{:.1}", 100.0 * gain).replace("-0.0", "0.0"),
    };
    let mut paper = Table::default();
    for row in table.rows() {
        let printed = |name: &str| brief.get(name, row).clone();
        let figure = |column: Column<f64>| table.number(column, row);
        let error = |mean, spread| figure(mean).map(|mean| with_spread(mean, figure(spread)));
        let interval = figure(gains::GAIN_LOW).zip(figure(gains::GAIN_HIGH));
        paper.push(row![
            "dataset" => printed("dataset"),
            "settings" => printed("settings"),
            "codes" => printed("bottleneck"),
            "model" => printed("model"),
            "method" => printed("method"),
            "linear error" => error(gains::LINEAR_ERROR, gains::LINEAR_ERROR_SPREAD),
            "nonlinear error" => error(gains::NONLINEAR_ERROR, gains::NONLINEAR_ERROR_SPREAD),
            "linear cost" => printed("linear cost"),
            "nonlinear cost" => printed("nonlinear cost"),
            heading => figure(gains::GAIN).map(written),
            "95% interval" => interval.map(|(low, high)| format!("{} to {}", written(low), written(high))),
            "on surrogates" => figure(gains::SURROGATE_GAIN).map(written),
            "structure" => printed("structure"),
            REMARKS => printed(REMARKS),
        ]);
    }
    paper.without_empty_columns()
}

fn has_large_gain(table: &Table) -> bool {
    table.numbers(gains::GAIN, &table.rows()).into_iter().any(|gain| factor(gain).is_some())
}

/// Three significant digits of the mean, and the spread to the same place.
fn with_spread(mean: f64, spread: Option<f64>) -> String {
    // On one split, PCA's error is the same for every seed.
    let Some(spread) = spread.filter(|&spread| mean > 0.0 && spread > 1e-9 * mean) else { return digits(mean, 3) };
    let power = mean.log10().floor();
    if power >= -3.0 {
        let decimals = (2.0 - power).max(0.0) as usize;
        return format!("{mean:.decimals$} ± {spread:.decimals$}");
    }
    let unit = 10_f64.powf(power);
    format!("({:.2} ± {:.2})e{power}", mean / unit, spread / unit)
}

pub fn methods(tables: &Tables, table: &Table) -> Vec<String> {
    let metric = Metric::of_row(table, 0);
    let rows = match metric {
        Metric::Test => "test",
        Metric::Validation => "validation",
        Metric::Training => "training",
    };
    let mut sentences = vec![format!(
        "Each nonlinear model was compared, on the {rows} rows, with the best linear model that has as many codes; \
         for the squared error that is principal component analysis (Baldi and Hornik, 1989)."
    )];
    if tables.runs.rows().into_iter().any(|run| is_untrained_pca(&tables.runs, run)) {
        sentences.push("The linear model was kept where no nonlinear model beat it on the validation rows.".into());
    }
    let measure = if has_large_gain(table) {
        "The cost ratio is the linear model's squared error, in scaled units, divided by the nonlinear model's."
    } else {
        "The gain is the share of the linear model's squared error, in scaled units, that the nonlinear model saves."
    };
    sentences.push(measure.into());
    if !table.numbers(gains::LINEAR_ERROR, &table.rows()).is_empty() {
        sentences.push(
            "Errors are relative L2 errors in the data's own units, given as the mean and the standard deviation over \
             the repeats."
                .into(),
        );
    }
    if table.rows().into_iter().any(|row| table.text(gains::FINDING, row) != Some(Finding::NoInterval.name())) {
        sentences.push(
            "The 95% intervals are paired jackknife intervals, corrected for any overlap between splits (Nadeau and \
             Bengio, 2003), and widened so that all of one dataset's intervals hold together."
                .into(),
        );
    }
    if !table.numbers(gains::DIMENSION, &table.rows()).is_empty() {
        sentences.push("The dimension is the number of codes at which the validation error last drops sharply, before it levels off.".into());
    }
    sentences.extend(tables.table(surrogates::TABLE).and_then(on_surrogates));
    sentences
}

fn on_surrogates(tests: &Table) -> Option<String> {
    let kind = |(name, words): (&str, &str)| {
        let own: Vec<usize> =
            tests.rows().into_iter().filter(|&row| tests.text(surrogates::SURROGATE, row) == Some(name)).collect();
        let most = tests.numbers(surrogates::DRAWS, &own).into_iter().reduce(f64::max)?;
        Some(format!("up to {most} {words}"))
    };
    let kinds = [
        (GAUSSIAN, "Gaussian surrogates with the data's correlations (Prichard and Theiler, 1994)"),
        (MARGINALS, "surrogates that also keep each column's values (Schreiber and Schmitz, 2000)"),
    ];
    let used: Vec<String> = kinds.into_iter().filter_map(kind).collect();
    (!used.is_empty()).then(|| {
        format!("Since a nonlinear model gains even on noise, the same procedure was repeated on {}.", listed(&used))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spread_has_the_decimals_and_the_power_of_its_mean() {
        let written = [(0.2141, Some(0.00312)), (2.86e-7, Some(3.1e-8)), (12.34, Some(0.5)), (0.0609, None)];
        assert_eq!(
            written.map(|(mean, spread)| with_spread(mean, spread)),
            ["0.214 ± 0.003", "(2.86 ± 0.31)e-7", "12.3 ± 0.5", "0.0609"]
        );
    }
}
