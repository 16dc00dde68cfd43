//! What a gain shows, for a person to read.

use autoassoc_api::{Column, Table};

use super::table::{Structure, gains};
use crate::wording::gain;

/// The sentences that follow the gain of that row of the table.
pub fn explanation(table: &Table, row: usize) -> String {
    let percent = |column: Column<f64>| table.number(column, row).map(gain).unwrap_or_default();
    let on_surrogates = percent(gains::SURROGATE_GAIN);
    match Structure::of_row(table, row) {
        Structure::BetweenColumns => format!(
            "This shows structure between columns, such as curves, clusters or mixtures of skewed sources: on surrogates, \
             which are random rows with the same correlations, the gain averages {on_surrogates}."
        ),
        Structure::InSingleColumns => format!(
            "This shows structure in single columns: the gain is larger than on Gaussian rows, but cannot be told \
             from the {on_surrogates} on surrogates, which are random rows with the same correlations and the same \
             values in each column. Transforming skewed columns, by logarithms or ranks, may let PCA do as well."
        ),
        Structure::NoneShown => format!(
            "This does not show structure: the gain cannot be told from the {on_surrogates} gained on surrogates, \
             which are random rows with the same correlations. A curved surface fits any cloud of points better than \
             a plane does. This result is also no proof of linearity."
        ),
        Structure::NotTested => {
            let why = table.text(gains::STRUCTURE_NOTE, row).unwrap_or_default();
            format!("A network gains even on noise, and whether this gain shows structure is not tested: {why}.")
        }
    }
}

/// The same in a few words.
pub fn summary(table: &Table, row: usize) -> String {
    match Structure::of_row(table, row) {
        Structure::NoneShown => "no structure shown".into(),
        structure => format!("structure {}", structure.name()),
    }
}
