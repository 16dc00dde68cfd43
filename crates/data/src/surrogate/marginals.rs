//! Surrogates that keep each column's values: a Gaussian whose columns are each transformed by their ranks.
//!
//! Giving a Gaussian's columns other values weakens its correlations, by half for yes/no answers, and roughens a
//! recording. So the Gaussian is adjusted until the result has those of the data (after Schreiber and Schmitz, 2000). Only
//! linear maps adjust it, so it stays a Gaussian, and cannot drift back to the data.

use autoassoc_api::random::Generator;
use autoassoc_api::{Matrix, MatrixRef, Result, TrainingData};
use autoassoc_numerics::linalg::{eigenpairs, mean};
use autoassoc_numerics::statistics::normal_deviate;

use super::categories::Categories;
use super::dependence::Dependence;
use super::fourier::Fourier;
use super::phases::randomised;

/// The covariance is matched along this many of the leading axes, and along one for every few rows.
const MOST_AXES: usize = 64;
const ROWS_AN_AXIS: usize = 4;
/// Adjusting ends when it changes the Gaussian by less than this share, or after this many rounds.
const TOLERANCE: f64 = 2e-3;
const MOST_ROUNDS: usize = 20;
/// Of the largest variance. It keeps the maps finite where columns repeat each other.
const RIDGE: f64 = 1e-9;
/// One for each octave of frequencies, and one for the segments' means.
const BANDS: usize = usize::BITS as usize + 1;

/// Gaussian rows whose ranks, given each column's own values, have the correlations and autocorrelations of `rows`.
pub fn latent(
    rows: MatrixRef,
    categories: &Categories,
    dependence: &Dependence,
    generator: &mut Generator,
) -> Result<Matrix> {
    // Correlations are those of normal scores, since a long tail would make those of the values erratic.
    let data = TrainingData::new(normal_scores(rows), None);
    let (scores, spectrum) = (data.inputs(), data.spectrum(true)?);
    let axes = spectrum.leading(MOST_AXES.min(rows.nrows() / ROWS_AN_AXIS).min(spectrum.rank()));
    let sorted: Vec<Vec<f64>> = scores.col_iter().map(|column| sorted(column.iter().copied())).collect();
    let remapped = |latent: &Matrix| {
        let mut remapped = categories.decided(latent);
        sorted.iter().enumerate().for_each(|(column, values)| give_by_rank(remapped.col_as_slice_mut(column), values));
        remapped
    };

    let mut latent = randomised(scores, dependence, generator);
    for _ in 0..MOST_ROUNDS {
        let before = latent.clone();
        if dependence.is_ordered || dependence.segments.len() > 1 {
            match_spectra(&mut latent, &remapped(&before), scores, dependence);
        }
        if axes.ncols() > 0 {
            let map = transport((remapped(&latent) * axes).as_ref(), &spectrum.eigenvalues[..axes.ncols()])?;
            let along = &latent * axes;
            latent += (&along * map - along) * axes.transpose();
        }
        rescale(&mut latent, scores);
        if (&latent - &before).norm_l2() <= TOLERANCE * before.norm_l2() {
            break;
        }
    }
    Ok(latent)
}

/// Each column's values in the order of the `latent` column's. A gap stays where it is.
pub fn reordered(rows: MatrixRef, latent: &Matrix) -> Matrix {
    let mut reordered = rows.to_owned();
    for column in 0..rows.ncols() {
        let values = reordered.col_as_slice_mut(column);
        let observed: Vec<usize> = (0..values.len()).filter(|&row| !values[row].is_nan()).collect();
        let mut drawn: Vec<f64> = observed.iter().map(|&row| latent[(row, column)]).collect();
        give_by_rank(&mut drawn, &sorted(observed.iter().map(|&row| values[row])));
        observed.into_iter().zip(drawn).for_each(|(row, value)| values[row] = value);
    }
    reordered
}

/// Each value as the normal deviate of its rank. Equal values share the mean of theirs.
fn normal_scores(rows: MatrixRef) -> Matrix {
    let count = rows.nrows();
    let deviates: Vec<f64> = (0..count).map(|rank| normal_deviate((rank as f64 + 0.5) / count as f64)).collect();
    let mut scores = rows.to_owned();
    for column in 0..scores.ncols() {
        let values = scores.col_as_slice_mut(column);
        let mut rank = 0;
        for tied in by_rank(values).chunk_by(|first, second| first.0 == second.0) {
            let score = if tied.len() == count { 0.0 } else { mean(&deviates[rank..rank + tied.len()]) };
            tied.iter().for_each(|&(_, row)| values[row] = score);
            rank += tied.len();
        }
    }
    scores
}

/// The values with their places, from the least to the greatest.
fn by_rank(values: &[f64]) -> Vec<(f64, usize)> {
    let mut ranked: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    ranked.sort_unstable_by(|first, second| first.0.total_cmp(&second.0).then(first.1.cmp(&second.1)));
    ranked
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// Replaces the k-th least of the `values` by the k-th of the `sorted` ones.
fn give_by_rank(values: &mut [f64], sorted: &[f64]) {
    by_rank(values).into_iter().zip(sorted).for_each(|((_, row), &value)| values[row] = value);
}

/// Gives each column the size of that of `scores`. Its ranks stay, and the next map then means for it what it does for them.
fn rescale(latent: &mut Matrix, scores: MatrixRef) {
    for (column, wanted) in latent.col_iter_mut().zip(scores.col_iter()) {
        let factor = wanted.norm_l2() / column.norm_l2().max(f64::MIN_POSITIVE);
        column.iter_mut().for_each(|value| *value *= factor);
    }
}

/// The symmetric map that gives centred `rows` uncorrelated columns with these sums of squares, and moves them least.
fn transport(rows: MatrixRef, wanted: &[f64]) -> Result<Matrix> {
    let (count, ridge) = (wanted.len(), RIDGE * wanted[0]);
    let deviations: Vec<f64> = wanted.iter().map(|variance| (variance + ridge).sqrt()).collect();
    let between =
        |matrix: &Matrix| Matrix::from_fn(count, count, |i, j| deviations[i] * matrix[(i, j)] * deviations[j]);
    // For D² wanted and C found, it is D (DCD)^(−½) D.
    let (values, vectors) = eigenpairs(between(&(rows.transpose() * rows)).as_ref())?;
    let scaled = Matrix::from_fn(count, count, |i, j| vectors[(i, j)] / values[j].max(ridge * wanted[0]).sqrt());
    Ok(between(&(scaled * vectors.transpose())))
}

/// Filters each `latent` column by what its `remapped` one lacks of the power of `scores`, octave by octave.
fn match_spectra(latent: &mut Matrix, remapped: &Matrix, scores: MatrixRef, dependence: &Dependence) {
    let band = |frequency: usize, count: usize| match frequency.min(count - frequency) {
        0 => BANDS - 1,
        _ if !dependence.is_ordered => 0,
        folded => (count / folded).ilog2() as usize,
    };
    let mut fourier = Fourier::new();
    for column in 0..latent.ncols() {
        let [found, wanted] = [remapped.col(column), scores.col(column)].map(|values| {
            let (values, mut powers) = (Vec::from_iter(values.iter().copied()), [0.0; BANDS]);
            for segment in &dependence.segments {
                for (frequency, coefficient) in fourier.spectrum(&values[segment.clone()]).into_iter().enumerate() {
                    powers[band(frequency, segment.len())] += coefficient.norm_sqr() / segment.len() as f64;
                }
            }
            powers
        });
        let floor = RIDGE * wanted.iter().sum::<f64>() + f64::MIN_POSITIVE;
        let gains: [f64; BANDS] = std::array::from_fn(|band| ((wanted[band] + floor) / (found[band] + floor)).sqrt());
        for segment in &dependence.segments {
            let values = &mut latent.col_as_slice_mut(column)[segment.clone()];
            fourier.filter(values, |frequency| gains[band(frequency, segment.len())].into());
        }
    }
}
