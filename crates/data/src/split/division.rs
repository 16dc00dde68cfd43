//! A dataset's rows in their roles and with their scalers: all that the members of a bundle share.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use autoassoc_api::{Cell, Dataset, Error, HeldOut, Matrix, Result, Rivals, Split, Tags, TrainingData, Window, random};

use super::encoding::{Encoded, Encoding, names};
use super::partition::Partition;
use super::splitter::{Part, Splitter};
use crate::read::admit;
use crate::scale::Scaling;

/// Fixed noisy copies of the training rows.
#[derive(Clone, Copy)]
struct Corruption {
    deviation: f64,
    copies: usize,
    seed: u64,
}

/// One seed's and fold's division of a dataset, from which each member's [`Split`] takes only its own rows.
pub struct Division {
    dataset: Arc<Dataset>,
    /// Each member's position in the lists below. Without `model_per` there is one, which has no name.
    members: BTreeMap<Option<String>, usize>,
    train: Vec<Vec<usize>>,
    validation: Arc<Vec<HeldOut>>,
    calibration: Vec<HeldOut>,
    test: Arc<Vec<HeldOut>>,
    /// Whether each member's anomalies are the other members' rows.
    has_rivals: bool,
    tags: Arc<Tags>,
    encoding: Encoding,
    corruption: Option<Corruption>,
}

impl Splitter {
    /// Divides and scales the dataset. For several members of one bundle, [`divide`](Self::divide) it once.
    pub fn split(&self, part: &Part) -> Result<Split> {
        self.divide(part)?.split(part.member.as_deref())
    }

    /// Holds out the rows and fits the scalers, for every member of the `part`'s bundle.
    pub fn divide(&self, part: &Part) -> Result<Division> {
        let (partition, surrogate) = (self.partition(part)?, self.with_surrogate(part.seed)?);
        Division::new(surrogate.as_ref().unwrap_or(self), partition, self.split_seed(part))
    }
}

impl Division {
    fn new(splitter: &Splitter, partition: Partition, seed: u64) -> Result<Self> {
        if partition.train.is_empty() {
            return Err(Error::input("no rows are left to train on; hold out fewer"));
        }
        admit(splitter.dataset.features.nrows(), splitter.widths().0)?;
        let encoding = Encoding::fit(splitter, &partition)?;

        let mut names: Vec<Option<String>> = match &splitter.annotations.members {
            Some(members) => members.levels.iter().cloned().map(Some).collect(),
            None => vec![None],
        };
        names.sort();
        let by_member = |rows: Vec<usize>| {
            let mut lists = vec![vec![]; names.len()];
            for row in encoding.inputs.usable(rows) {
                lists[names.partition_point(|name| name.as_ref() < splitter.member_of(row))].push(row);
            }
            lists
        };
        let places = splitter.places();
        let held_out = |rows: Vec<usize>| -> Vec<HeldOut> {
            let lists = by_member(rows).into_iter();
            lists.map(|rows| held_out(splitter, &encoding, &places, rows)).collect()
        };
        let mut calibration = held_out(partition.calibration);
        // Where anomalies are left among the calibration rows, nobody is meant to know which they are.
        for rows in &mut calibration {
            rows.normal_rows = rows.inputs.nrows();
        }

        let settings = &splitter.settings.inputs;
        let corruption = Corruption { deviation: settings.corruption, copies: settings.corrupted_copies, seed };
        Ok(Self {
            dataset: splitter.dataset.clone(),
            train: by_member(partition.train),
            validation: Arc::new(held_out(partition.validation)),
            test: Arc::new(held_out(partition.test)),
            calibration,
            tags: Arc::new(splitter.tags()),
            has_rivals: splitter.annotations.members.is_some() && splitter.annotations.is_normal.is_none(),
            members: names.iter().cloned().zip(0..).collect(),
            corruption: (settings.corruption > 0.0).then_some(corruption),
            encoding,
        })
    }

    /// The scaled rows of one `member` of the bundle, or without `model_per` of the one network.
    pub fn split(&self, member: Option<&str>) -> Result<Split> {
        let dataset = &*self.dataset;
        let place = self.members.get(&member.map(str::to_owned)).copied();
        let Some(own) = place.filter(|&own| !self.train[own].is_empty()) else {
            let whose = member.map_or(String::new(), |member| format!(" for `{member}`"));
            let shorten =
                if self.encoding.inputs.preparation.window.is_some() { ", or shorten the `window`" } else { "" };
            return Err(Error::input(format!("no rows are left to train on{whose}; hold out fewer{shorten}")));
        };
        let copies = self.corruption.map_or(1, |corruption| corruption.copies);
        admit(self.train[own].len().saturating_mul(copies), self.encoding.inputs.scaler.offset.len())?;
        let train = self.train[own].repeat(copies);
        let held_out = |members: &Arc<Vec<HeldOut>>| HeldOut {
            rivals: self.has_rivals.then(|| Rivals { members: members.clone(), own }),
            ..members[own].clone()
        };
        let labels = |labels: &[String]| train.iter().map(|&row| Cell::from(labels[row].as_str())).collect();
        let window = self.encoding.inputs.preparation.window.as_ref();
        let Encoded { inputs, targets, observed } = self.encoding.encode(&train);
        Ok(Split {
            train: Arc::new(self.training_data(inputs, targets)?),
            train_observed: observed,
            copies,
            train_labels: dataset.labels().map_or(vec![], labels),
            train_numbers: train.iter().map(|&row| dataset.row_number(row)).collect(),
            train_positions: train.clone(),
            tags: self.tags.clone(),
            validation: held_out(&self.validation),
            calibration: self.calibration[own].clone(),
            test: held_out(&self.test),
            feature_names: window.map_or_else(|| names(dataset, &self.encoding.inputs), Window::input_names),
            preparation: self.encoding.preparation(),
            target_columns: self
                .encoding
                .targets
                .as_ref()
                .map(|fitted| (names(dataset, fitted), fitted.scaler.clone())),
            scaler: self.encoding.inputs.scaler.clone(),
            image_width: dataset.image_width.filter(|_| self.encoding.targets.is_none() && window.is_none()),
        })
    }

    fn training_data(&self, mut inputs: Matrix, mut targets: Option<Matrix>) -> Result<TrainingData> {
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

/// Those rows scaled, with the normal ones first.
fn held_out(splitter: &Splitter, encoding: &Encoding, places: &[usize], rows: Vec<usize>) -> HeldOut {
    let Splitter { dataset, annotations, strategy, .. } = splitter;
    let is_normal = |&row: &usize| annotations.is_normal.as_ref().is_none_or(|flags| flags[row]);
    let (normal, anomalies): (Vec<usize>, Vec<usize>) = rows.into_iter().partition(is_normal);
    let rows = [&normal[..], &anomalies].concat();
    let Encoded { mut inputs, mut targets, observed } = encoding.encode(&rows);
    let clear_constant =
        |fitted: &Scaling, scaled: &mut Matrix| fitted.preparation.clear_constant(&fitted.scaler, scaled);
    let departures = clear_constant(&encoding.inputs, &mut inputs);
    if let Some((fitted, targets)) = encoding.targets.as_ref().zip(targets.as_mut()) {
        clear_constant(fitted, targets);
    }
    let mut seen = HashSet::new();
    let may_be_copy = strategy.repeats.copies > 0 && annotations.cases.is_none();
    HeldOut {
        inputs,
        departures,
        targets,
        observed,
        normal_rows: normal.len(),
        cases: rows.iter().map(|&row| annotations.cases.as_ref().map_or(row, |cases| cases.codes[row])).collect(),
        is_copy: rows.iter().map(|&row| may_be_copy && !seen.insert(strategy.repeats.originals[row])).collect(),
        places: rows.iter().map(|&row| places[row]).collect(),
        numbers: rows.iter().map(|&row| dataset.row_number(row)).collect(),
        positions: rows,
        rivals: None,
    }
}
