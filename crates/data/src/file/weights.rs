//! How much each column counts in the cost.

use std::path::Path;

use autoassoc_api::{Error, Result};

use super::settings::File;
use crate::read::{Format, Reader};

impl File {
    /// The variable that the weights are from, if they are not given as numbers.
    pub(super) fn weights_name(&self) -> Option<&String> {
        self.column_weights.first().filter(|first| self.column_weights.len() == 1 && first.parse::<f64>().is_err())
    }

    /// A weight for each of the `features`, by their positions; none if no weights are asked for.
    ///
    /// Those of weight 0 are taken out, since nothing would be learned of them.
    pub(super) fn weights(
        &self,
        reader: &Reader,
        features: &mut Vec<usize>,
        notes: &mut Vec<String>,
    ) -> Result<Vec<f64>> {
        let (given, source) = match (&self.column_weights_path, self.weights_name()) {
            (None, _) if self.column_weights.is_empty() => return Ok(vec![]),
            (Some(_), _) if !self.column_weights.is_empty() => {
                return Err(refusal("give `column_weights` or `column_weights_path`, not both"));
            }
            (Some(path), _) => (in_file(path)?, "the file's weights".into()),
            (None, Some(name)) => (reader.weights(name)?, format!("`{name}`")),
            (None, None) => {
                (self.column_weights.iter().map(|text| number(text)).collect::<Result<_>>()?, "the list".into())
            }
        };
        let mut weights: Vec<f64> = if given.len() == features.len() && self.weights_name().is_none() {
            given
        } else if given.len() == reader.width {
            features.iter().map(|&column| given.get(column).copied().unwrap_or(1.0)).collect()
        } else if given.len() == features.len() {
            given
        } else {
            let or_all =
                if reader.width == features.len() { String::new() } else { format!(" among {}", reader.width) };
            let (count, needed) = (given.len(), features.len());
            return Err(refusal(format!(
                "there are {count} `column_weights`, for {needed} columns of features{or_all}"
            )));
        };
        if let Some(stray) = weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
            let (name, weight) = (&reader.names()[features[stray]], weights[stray]);
            return Err(refusal(format!(
                "the weight of `{name}` is {weight}, and must be a number that is not negative"
            )));
        }

        let count = features.len();
        (*features, weights) = features.iter().copied().zip(weights).filter(|(_, weight)| *weight > 0.0).unzip();
        let least = weights.iter().copied().reduce(f64::min).ok_or_else(|| refusal("all `column_weights` are 0"))?;
        let greatest = weights.iter().copied().fold(least, f64::max);
        notes.push(format!("the cost weights the columns by {source}, from {least:.3e} to {greatest:.3e}"));
        notes.extend(
            (count > features.len()).then(|| format!("not a feature: {} columns (weight 0)", count - features.len())),
        );
        Ok(weights)
    }
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Error::setting("column_weights", cause)
}

fn number(text: &str) -> Result<f64> {
    let cause = || refusal(format!("`column_weights` is one name or a list of numbers, and `{text}` is not a number"));
    text.trim().parse().map_err(|_| cause())
}

/// A file's numbers, row by row. A column of names beside them is passed over.
fn in_file(path: &Path) -> Result<Vec<f64>> {
    let sheet = Reader::open(path, &Format::default())?.read_all().map_err(|error| error.within(path.display()))?;
    let columns: Vec<_> = sheet.columns.iter().filter(|column| column.count_numbers() > 0).collect();
    Ok((0..sheet.lines.len()).flat_map(|row| columns.iter().map(move |column| column.numbers[row])).collect())
}
