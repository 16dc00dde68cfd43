//! How a dataset's rows become inputs and targets: windowed, filled and scaled as the training rows say.

use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Filled, Imputer, Matrix, Preparation, Result, Window};

use super::partition::Partition;
use super::splitter::Splitter;
use crate::scale::Scaling;
use crate::windows::Windows;

/// Some rows as a network takes them.
pub struct Encoded {
    pub inputs: Matrix,
    /// `None` where they are the inputs.
    pub targets: Option<Matrix>,
    /// Which of the targets were observed, if any was not.
    pub observed: Option<Matrix>,
}

/// What one split's training rows say of the columns. The members of a bundle share it, so that scores can be compared.
pub struct Encoding {
    dataset: Arc<Dataset>,
    pub inputs: Scaling,
    pub targets: Option<Scaling>,
    /// An input is filled from the other inputs alone, since new rows have no targets. A target is filled from both.
    input_imputer: Option<Imputer>,
    target_imputer: Option<Imputer>,
}

impl Encoding {
    pub fn fit(splitter: &Splitter, partition: &Partition) -> Result<Self> {
        let Splitter { dataset, settings, input_columns, target_columns, .. } = splitter;
        let features = dataset.features.as_ref();
        let fit = |columns: &[usize]| {
            Scaling::new(settings.scale, dataset, columns.to_vec(), &partition.train).map_err(|column| {
                Error::input(format!("no training row has a value for `{}`", dataset.feature_names[column]))
            })
        };
        let inputs = fit(input_columns)?;
        let targets = if target_columns.is_empty() { None } else { Some(fit(target_columns)?) };

        let (mut input_imputer, mut target_imputer) = (None, None);
        if dataset.fills_gaps || features.has_nan() {
            input_imputer = Some(Scaling::imputer(&[&inputs], features, &partition.train)?);
            if let Some(targets) = &targets {
                target_imputer = Some(Scaling::imputer(&[&inputs, targets], features, &partition.train)?);
            }
        }
        let inputs = windowed(inputs, splitter, partition);
        Ok(Self { dataset: dataset.clone(), inputs, targets, input_imputer, target_imputer })
    }

    /// What a saved model does again to new rows.
    pub fn preparation(&self) -> Preparation {
        Preparation {
            coding: self.dataset.coding.clone(),
            imputer: self.input_imputer.clone().filter(|_| self.dataset.fills_gaps),
            ..self.inputs.preparation.clone()
        }
    }

    pub fn encode(&self, rows: &[usize]) -> Encoded {
        let features = self.dataset.features.as_ref();
        let inputs = self.inputs.gather(features, rows);
        let Some(fitted) = &self.targets else {
            let (inputs, observed) = filled(self.input_imputer.as_ref(), inputs);
            return Encoded { inputs: self.inputs.scaler.apply_owned(inputs), targets: None, observed };
        };
        let both = autoassoc_numerics::faer::concat![[&inputs, fitted.gather(features, rows)]];
        let (both, observed) = filled(self.target_imputer.as_ref(), both);
        let first_target = inputs.ncols();
        Encoded {
            inputs: self.inputs.scaler.apply_owned(filled(self.input_imputer.as_ref(), inputs).0),
            targets: Some(fitted.scaler.apply(both.get(.., first_target..))),
            observed: observed.map(|observed| observed.get(.., first_target..).to_owned()),
        }
    }
}

/// The names of those columns.
pub fn names(dataset: &Dataset, fitted: &Scaling) -> Vec<String> {
    fitted.columns.iter().map(|&column| dataset.feature_names[column].clone()).collect()
}

/// The rows without gaps, and which values were observed if any was not.
fn filled(imputer: Option<&Imputer>, rows: Matrix) -> (Matrix, Option<Matrix>) {
    match imputer.and_then(|imputer| Filled::new(imputer, rows.as_ref())) {
        Some(Filled { rows, observed }) => (rows, Some(observed)),
        None => (rows, None),
    }
}

fn windowed(inputs: Scaling, splitter: &Splitter, partition: &Partition) -> Scaling {
    let Splitter { dataset, settings, annotations, .. } = splitter;
    let length = settings.inputs.window;
    if length == 1 {
        return inputs;
    }
    let factors = [&annotations.series, &annotations.groups, &annotations.members].into_iter().flatten();
    let keys: Vec<&String> = factors.map(|factor| &factor.column).collect();
    let windows = Windows::new(length, dataset, partition, &keys);
    let group = annotations.groups.as_ref().map(|groups| &groups.column);
    let window = Window {
        shares_times: windows.shares_times,
        length,
        columns: names(dataset, &inputs),
        group: splitter.series_column().cloned(),
        within: group.filter(|&group| Some(group) != splitter.series_column()).cloned(),
        longest_step: windows.longest_step,
        time: dataset.time.clone(),
    };
    inputs.windowed(windows, window)
}
