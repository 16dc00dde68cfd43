//! How well the models of different seeds agree on the surface.

use autoassoc_api::random::sample_rows;
use autoassoc_api::{Cell, Matrix, Result, Sweep, Tables, Trained, row, table};
use autoassoc_numerics::linalg::{centred_if, mean, take_rows};

use super::methods::Champion;
use crate::wording::digits;

/// Each other seed costs a split of the data.
const MOST_OTHERS: usize = 3;
const MOST_ROWS: usize = 500;
/// Seeds agree if they differ by less than this share of their error, or this share of the data's spread.
const NEAR: [f64; 2] = [0.7, 0.01];

table! {
    /// A row for each bottleneck that is pictured: how far other seeds' reconstructions lie from the saved model's.
    pub mod agreement = "agreement" as AlsoCsv {
        /// The dataset.
        DATASET: String = data("dataset");
        /// The number of codes.
        BOTTLENECK: i64 = architecture("bottleneck");
        /// How many other seeds are compared.
        OTHERS: i64 = metric("other_seeds");
        /// The RMS distance between their reconstructions of held-out rows, over the rows' RMS distance from their mean.
        OF_SPREAD: f64 = metric("distance_over_spread").lower_is_better();
        /// The same distance, over the saved model's RMS error.
        OF_ERROR: f64 = metric("distance_over_error").lower_is_better();
    }
}

/// The row of the table for a `champion`, whose model is `shown`; `None` without another seed or held-out rows.
pub fn measure_agreement(
    sweep: &dyn Sweep,
    dataset: &str,
    champion: &Champion,
    shown: &Trained,
) -> Result<Option<[(&'static str, Cell); 5]>> {
    let split = &shown.split;
    let judged = split.held_out(split.judged_part()).normal().filter(|_| split.target_columns.is_none());
    let Some((all, _)) = judged else { return Ok(None) };
    let rows = take_rows(all, &sample_rows(all.nrows(), MOST_ROWS));
    // Each seed has a scaler of its own.
    let reconstruction = |run: &Trained| -> Matrix {
        let inputs = run.split.scaler.apply_owned(split.scaler.undo(rows.as_ref()));
        split.scaler.apply_owned(run.split.scaler.undo(run.model.infer(&run.params, inputs.as_ref()).output.as_ref()))
    };
    let (own, mut squares) = (reconstruction(shown), vec![]);
    for &other in champion.side.iter().filter(|&&run| run != champion.run).take(MOST_OTHERS) {
        squares.extend(sweep.trained(other)?.map(|other| (reconstruction(&other) - &own).squared_norm_l2()));
    }
    let distance = mean(&squares).sqrt();
    Ok((!squares.is_empty()).then(|| {
        row![
            agreement::DATASET => dataset,
            agreement::BOTTLENECK => champion.bottleneck,
            agreement::OTHERS => squares.len(),
            agreement::OF_SPREAD => distance / centred_if(true, rows.as_ref()).norm_l2(),
            agreement::OF_ERROR => distance / (&own - &rows).norm_l2(),
        ]
    }))
}

/// A sentence on the narrowest pictured bottleneck of that `dataset`.
pub(super) fn in_words(tables: &Tables, dataset: &str) -> Option<String> {
    let table = tables.table(agreement::TABLE)?;
    let row = table.rows().into_iter().find(|&row| table.text(agreement::DATASET, row) == Some(dataset))?;
    let (of_spread, of_error) = (table.number(agreement::OF_SPREAD, row)?, table.number(agreement::OF_ERROR, row)?);
    let of_data = format!("{}% of the data's spread", digits(100.0 * of_spread, 2));
    let of_own = format!("{} times the model's own error", digits(of_error, 2));
    let finding = if of_error < NEAR[0] {
        format!("agree on the surface: their reconstructions differ by only {of_own}")
    } else if of_spread < NEAR[1] {
        format!("agree on the surface: their reconstructions differ by only {of_data}")
    } else {
        format!("find different surfaces: their reconstructions differ by {of_own}, or {of_data}")
    };
    Some(format!("At bottleneck {} the seeds {finding}.", table.get(agreement::BOTTLENECK, row)))
}
