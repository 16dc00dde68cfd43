//! A dataset's surrogate, made within the same dependence between rows that decides its split.

use std::sync::Arc;

use autoassoc_api::random::{self, sample_rows};
use autoassoc_api::{Dataset, Error, Matrix, Result};
use autoassoc_numerics::linalg::take_rows;

use super::splitter::Splitter;
use super::strategy::divided_by;
use crate::scale::{Scale, Scaling};
use crate::surrogate::{Dependence, Surrogate, effective_frequencies};

/// With fewer frequencies than this, new phases give much the same path again.
const LEAST_FREQUENCIES: f64 = 10.0;
/// That is judged by a sample of the columns.
const MOST_COLUMNS: usize = 64;

impl Splitter {
    /// Whether the rows are a recording of so few frequencies that no surrogate can be told from it.
    pub fn has_few_frequencies(&self) -> bool {
        if self.strategy.memory.is_none() {
            return false;
        }
        let (features, segments) = (&self.dataset.features, self.segments());
        let Some(longest) = segments.iter().max_by_key(|rows| rows.len()) else { return false };
        let columns = sample_rows(features.ncols(), MOST_COLUMNS);
        let mut rows =
            Matrix::from_fn(longest.len(), columns.len(), |row, place| features[(longest[row], columns[place])]);
        // A gap repeats the value before it, which adds little power.
        for column in 0..rows.ncols() {
            let values = rows.col_as_slice_mut(column);
            let mut last = values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0);
            for value in values {
                last = if value.is_nan() { last } else { *value };
                *value = last;
            }
        }
        effective_frequencies(rows.as_ref()) < LEAST_FREQUENCIES
    }

    /// The same splitter on that seed's surrogate of the rows; `None` unless the settings ask for one.
    pub(super) fn with_surrogate(&self, seed: u64) -> Result<Option<Self>> {
        if self.settings.surrogate == Surrogate::None {
            return Ok(None);
        }
        let segments = self.segments();
        let places = segments.concat();
        let rows = take_rows(self.dataset.features.as_ref(), &places);
        let filled = rows.has_nan().then(|| self.filled(&rows, &places)).transpose()?;
        let mut generator = random::stream(seed, &format!("{:?} surrogate", self.settings.surrogate));
        let (whole, dependence) = (filled.as_ref().unwrap_or(&rows), self.dependence(&segments));
        let drawn = self.settings.surrogate.draw(rows.as_ref(), whole.as_ref(), &dependence, &mut generator)?;

        let mut dataset = Dataset::clone(&self.dataset);
        for column in 0..drawn.ncols() {
            let values = dataset.features.col_as_slice_mut(column);
            places.iter().zip(drawn.col_as_slice(column)).for_each(|(&row, &value)| values[row] = value);
            for (row, &original) in self.strategy.repeats.originals.iter().enumerate() {
                values[row] = values[original];
            }
        }
        Ok(Some(Self { dataset: Arc::new(dataset), ..self.clone() }))
    }

    /// The rows of each series, group and member, in their order in time. Copies and anomalies are not among them.
    fn segments(&self) -> Vec<Vec<usize>> {
        let annotations = &self.annotations;
        let is_drawn = |&row: &usize| {
            self.strategy.repeats.originals[row] == row && annotations.is_normal.as_ref().is_none_or(|flags| flags[row])
        };
        let rows: Vec<usize> = self.strategy.order.iter().copied().filter(is_drawn).collect();
        let factors = [annotations.series.as_ref(), annotations.groups.as_ref(), annotations.members.as_ref()];
        divided_by(&rows, &factors)
    }

    fn dependence(&self, segments: &[Vec<usize>]) -> Dependence {
        let (mut ranges, mut start) = (vec![], 0);
        for rows in segments {
            ranges.push(start..start + rows.len());
            start += rows.len();
        }
        // Nothing has looked for a recording within groups, so their order is kept in case they are one.
        let is_ordered = self.strategy.memory.is_some()
            || self.dataset.chronology.is_some()
            || self.settings.inputs.window > 1
            || self.annotations.groups.is_some();
        Dependence { segments: ranges, is_ordered }
    }

    /// The dataset's `rows`, from those `places`, with their gaps filled.
    fn filled(&self, rows: &Matrix, places: &[usize]) -> Result<Matrix> {
        let features = self.dataset.features.as_ref();
        let columns = Scaling::new(Scale::Standard, &self.dataset, (0..features.ncols()).collect(), places).map_err(
            |column| Error::input(format!("no row has a value for `{}`", self.dataset.feature_names[column])),
        )?;
        let mut filled = rows.clone();
        Scaling::imputer(&[&columns], features, places)?.fill(&mut filled);
        Ok(filled)
    }
}
