//! A dataset's rows in their roles and with their scalers: all that the members of a bundle share.

use std::collections::BTreeMap;
use std::sync::Arc;

use autoassoc_api::{
    Cell, Dataset, Error, HeldOut, Matrix, Preparation, Result, Rivals, Split, TrainingData, Window, random,
};

use crate::partition::Rows;
use crate::read::admit;
use crate::scale::Fitted;

/// Fixed noisy copies of the training rows.
#[derive(Clone, Copy)]
pub(crate) struct Corruption {
    pub deviation: f64,
    pub copies: usize,
    pub seed: u64,
}

/// What a division is made from.
pub(crate) struct Roles<'a> {
    pub rows: Rows,
    /// Whether each row has the `normal` label; `None` without that setting.
    pub is_normal: Option<Vec<bool>>,
    /// Each row's value of `model_per`.
    pub members: Option<&'a [String]>,
    /// For each row, a number that it shares with the rows that it is scored together with.
    pub cases: Vec<usize>,
    /// For each row, the place of its group, or its own, in time or else in the dataset.
    pub places: Vec<usize>,
    pub inputs: Fitted,
    pub targets: Option<Fitted>,
    pub corruption: Option<Corruption>,
}

/// One seed's and fold's division of a dataset, from which each member's [`Split`] takes only its own rows.
pub struct Division {
    /// Each member's position in the lists below. Without `model_per` there is one, which has no name.
    members: BTreeMap<Option<String>, usize>,
    train: Vec<Vec<usize>>,
    validation: Arc<Vec<HeldOut>>,
    calibration: Vec<HeldOut>,
    test: Arc<Vec<HeldOut>>,
    /// Whether each member's anomalies are the other members' rows.
    has_rivals: bool,
    inputs: Fitted,
    targets: Option<Fitted>,
    corruption: Option<Corruption>,
}

impl Division {
    pub(crate) fn new(dataset: &Dataset, roles: Roles) -> Self {
        let Roles { rows, is_normal, members, cases, inputs, targets, corruption, .. } = roles;
        let mut places: BTreeMap<Option<&String>, usize> = match members {
            Some(members) => members.iter().map(|member| (Some(member), 0)).collect(),
            None => [(None, 0)].into(),
        };
        places.values_mut().zip(0..).for_each(|(place, position)| *place = position);
        let by_member = |rows: Vec<usize>| {
            let mut lists = vec![vec![]; places.len()];
            inputs
                .usable(rows)
                .into_iter()
                .for_each(|row| lists[places[&members.map(|members| &members[row])]].push(row));
            lists
        };
        let held_out = |rows: Vec<usize>| {
            let (normal, anomalies): (Vec<usize>, Vec<usize>) =
                rows.into_iter().partition(|&row| is_normal.as_ref().is_none_or(|flags| flags[row]));
            let rows = [&normal[..], &anomalies].concat();
            let take = |fitted: &Fitted| {
                let mut scaled = fitted.take(dataset.features.as_ref(), &rows);
                (fitted.preparation.clear_constant(&fitted.scaler, &mut scaled), scaled)
            };
            let (departures, scaled) = take(&inputs);
            HeldOut {
                inputs: scaled,
                departures,
                targets: targets.as_ref().map(|fitted| take(fitted).1),
                normal_rows: normal.len(),
                cases: rows.iter().map(|&row| cases[row]).collect(),
                places: rows.iter().map(|&row| roles.places[row]).collect(),
                numbers: rows.iter().map(|&row| dataset.row_number(row)).collect(),
                rivals: None,
            }
        };
        // Where anomalies are left among the calibration rows, nobody is meant to know which they are.
        let all_normal = |rows: HeldOut| HeldOut { normal_rows: rows.inputs.nrows(), ..rows };
        Self {
            train: by_member(rows.train),
            calibration: by_member(rows.calibration).into_iter().map(held_out).map(all_normal).collect(),
            validation: Arc::new(by_member(rows.validation).into_iter().map(held_out).collect()),
            test: Arc::new(by_member(rows.test).into_iter().map(held_out).collect()),
            has_rivals: members.is_some() && is_normal.is_none(),
            members: places.into_iter().map(|(member, place)| (member.cloned(), place)).collect(),
            inputs,
            targets,
            corruption,
        }
    }

    /// The scaled rows of one `member` of the bundle, or without `model_per` of the one network.
    pub fn split(&self, dataset: &Dataset, member: Option<&str>) -> Result<Split> {
        let place = self.members.get(&member.map(str::to_owned)).copied();
        let Some(own) = place.filter(|&own| !self.train[own].is_empty()) else {
            let whose = member.map_or(String::new(), |member| format!(" for `{member}`"));
            let shorten = if self.inputs.preparation.window.is_some() { ", or shorten the `window`" } else { "" };
            return Err(Error::input(format!("no rows are left to train on{whose}; hold out fewer{shorten}")));
        };
        let copies = self.corruption.map_or(1, |corruption| corruption.copies);
        admit(self.train[own].len().saturating_mul(copies), self.inputs.scaler.offset.len())?;
        let train = self.train[own].repeat(copies);
        let held_out = |members: &Arc<Vec<HeldOut>>| HeldOut {
            rivals: self.has_rivals.then(|| Rivals { members: members.clone(), own }),
            ..members[own].clone()
        };
        let names =
            |fitted: &Fitted| fitted.columns.iter().map(|&column| dataset.feature_names[column].clone()).collect();
        let labels = |labels: &[String]| train.iter().map(|&row| Cell::from(labels[row].as_str())).collect();
        Ok(Split {
            train: Arc::new(self.training_data(dataset, &train)?),
            copies,
            train_labels: dataset.labels().map_or(vec![], labels),
            train_numbers: train.iter().map(|&row| dataset.row_number(row)).collect(),
            validation: held_out(&self.validation),
            calibration: self.calibration[own].clone(),
            test: held_out(&self.test),
            feature_names: self
                .inputs
                .preparation
                .window
                .as_ref()
                .map_or_else(|| names(&self.inputs), Window::input_names),
            preparation: Preparation {
                coding: dataset.coding.clone(),
                fills: dataset.fills_gaps.then(|| self.inputs.means.clone()),
                ..self.inputs.preparation.clone()
            },
            target_columns: self.targets.as_ref().map(|fitted| (names(fitted), fitted.scaler.clone())),
            scaler: self.inputs.scaler.clone(),
            image_width: dataset
                .image_width
                .filter(|_| self.targets.is_none() && self.inputs.preparation.window.is_none()),
        })
    }

    fn training_data(&self, dataset: &Dataset, rows: &[usize]) -> Result<TrainingData> {
        let mut inputs = self.inputs.take(dataset.features.as_ref(), rows);
        let mut targets = self.targets.as_ref().map(|fitted| fitted.take(dataset.features.as_ref(), rows));
        if let Some(Corruption { deviation, seed, .. }) = self.corruption {
            targets.get_or_insert_with(|| inputs.clone());
            let mut generator = random::stream(seed, "corruption");
            for value in inputs.col_iter_mut().flat_map(|column| column.iter_mut()) {
                *value += deviation * random::normal(&mut generator);
            }
        }
        // The end-of-learning residual and the Hessian's norm are fourth powers of the data.
        let is_workable = |rows: &Matrix| {
            let largest = rows.norm_max();
            rows.is_all_finite() && (largest == 0.0 || (1e-60..1e60).contains(&largest))
        };
        if !is_workable(&inputs) || !targets.iter().all(is_workable) {
            let fix = "the scaled data is beyond 1e±60 in size, too much for f64; change its units or `scale`";
            return Err(Error::setting("scale", fix));
        }
        Ok(TrainingData::new(inputs, targets))
    }
}
