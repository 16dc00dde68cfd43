//! A file's rows as a model's inputs: found by name, filled, and made into windows.

use std::collections::{BTreeMap, HashMap, VecDeque};

use autoassoc_api::{Matrix, Preparation, Result, Scaler};
use autoassoc_data::Frame;
use autoassoc_data::read::{Features, Format, Reader, Sheet, all_times};
use autoassoc_data::series::{Continuity, SeriesNumbers, time_order};
use autoassoc_numerics::linalg::take_rows;

use crate::fitted::Fitted;
use crate::parts::Intake;

/// The inputs of one chunk of rows.
pub struct Inputs {
    /// A row for each row of the chunk; zeros where it has a reason.
    pub rows: Matrix,
    /// Why a row has no input.
    pub reasons: BTreeMap<usize, String>,
    /// The number of each row's series.
    pub series: Vec<usize>,
}

impl Fitted {
    /// Its rows from columns that are found by name, coded and windowed as `apply` does. A row that cannot be scored is
    /// all NaN. A model that fills gaps leaves them as NaN here, and fills them when it is given the rows.
    pub fn rows_of(&self, frame: &Frame) -> Result<Matrix> {
        let mut reader = frame.reader(&Format::default().expecting(self.fields()))?;
        let mut feeder = Feeder::new(self, &mut reader, self.intake.preparation.window.is_some())?;
        let mut sheet = reader.read_all()?;
        let mut times = feeder.times(&sheet)?;
        let order = feeder.has_times().then(|| feeder.time_order(&sheet, &times));
        if let Some(order) = &order {
            (sheet, times) = (sheet.take(order), order.iter().map(|&row| times[row]).collect());
        }
        let Inputs { mut rows, reasons, .. } = feeder.feed(&mut sheet, &times)?;
        for &row in reasons.keys() {
            rows.row_mut(row).fill(f64::NAN);
        }
        Ok(match order {
            Some(order) => take_rows(rows.as_ref(), &inverse(&order)),
            None => rows,
        })
    }
}

/// The place of each row in that `order`.
pub fn inverse(order: &[usize]) -> Vec<usize> {
    let mut places = vec![0; order.len()];
    for (place, &row) in order.iter().enumerate() {
        places[row] = place;
    }
    places
}

/// Makes the inputs of one chunk after another, whose rows come in their order in time.
pub struct Feeder<'a> {
    intake: &'a Intake,
    scaler: &'a Scaler,
    pub features: Features,
    /// Those of the columns whose values each have a series of their own.
    keys: Vec<usize>,
    time: Option<usize>,
    /// What is assumed for want of a column that training had.
    pub absent: Vec<String>,
    numbers: SeriesNumbers<Vec<Option<String>>>,
    continuity: Continuity,
    /// The latest unbroken rows of each series, one after another.
    pasts: HashMap<usize, VecDeque<f64>>,
    /// The time of each series' latest row.
    latest: HashMap<usize, f64>,
    /// How often a row has had the time of the one before it.
    pub repeats: usize,
    /// Whether every row so far has had a time, and none an earlier one than the row before it in its series.
    pub is_in_order: bool,
    /// For each feature that was constant in training, in how many rows it has differed.
    pub departures: BTreeMap<String, usize>,
}

impl<'a> Feeder<'a> {
    /// `has_series` says whether windows or alarms depend on the rows before.
    pub fn new(model: &'a Fitted, reader: &mut Reader, has_series: bool) -> Result<Self> {
        let intake @ Intake { preparation, feature_names, .. } = &model.intake;
        let features = Features::find(reader, preparation.columns(feature_names), &preparation.coding, "features")?;
        let window = preparation.window.as_ref();
        let find = |name: Option<&str>| name.and_then(|name| reader.named(name)).filter(|_| has_series);
        let within = window.and_then(|window| window.within.as_deref());
        let keys: Vec<usize> = [intake.series.group.as_deref(), within, intake.member_column.as_deref()]
            .into_iter()
            .filter_map(find)
            .collect();
        let time_name = intake.series.time.as_deref().filter(|_| has_series);
        let time = time_name.and_then(|name| reader.named(name).or(reader.typed_time));
        let mut absent = vec![];
        if let (Some(name), None) = (time_name, time) {
            absent.push(format!("there is no column `{name}`, so the rows are taken to be in their order in time"));
        }
        if let Some(name) = intake.series.group.as_deref().filter(|name| has_series && reader.named(name).is_none()) {
            absent.push(format!("there is no column `{name}`, so the rows are taken to be of one series"));
        }
        reader.keep_spelling(features.categorical().chain(keys.iter().copied()));
        Ok(Self {
            intake,
            scaler: &model.members[0].scaler,
            features,
            keys,
            time,
            absent,
            numbers: SeriesNumbers::default(),
            continuity: Continuity::new(window.and_then(|window| window.longest_step)),
            pasts: HashMap::new(),
            latest: HashMap::new(),
            repeats: 0,
            is_in_order: true,
            departures: BTreeMap::new(),
        })
    }

    /// Whether the rows' order matters, and a column gives it.
    pub fn has_times(&self) -> bool {
        self.time.is_some()
    }

    /// Each row's time; NaN where it is missing, and 0 for all without a column of times.
    pub fn times(&self, sheet: &Sheet) -> Result<Vec<f64>> {
        self.time.map_or_else(|| Ok(vec![0.0; sheet.lines.len()]), |column| all_times(sheet, column))
    }

    /// The rows from the earliest to the latest.
    pub fn time_order(&mut self, sheet: &Sheet, times: &[f64]) -> Vec<usize> {
        time_order(&self.series(sheet), times)
    }

    /// It takes the features' numbers out of the sheet.
    pub fn feed(&mut self, sheet: &mut Sheet, times: &[f64]) -> Result<Inputs> {
        let mut inputs = self.samples(sheet)?;
        self.count_departures(&inputs);
        inputs.series = self.series(sheet);
        if self.has_times() {
            self.follow_times(&inputs.series, times);
        }
        if let Some(window) = &self.intake.preparation.window {
            self.make_windows(&mut inputs, window.length, times);
        }
        Ok(inputs)
    }

    /// Each row's own values.
    fn samples(&mut self, sheet: &mut Sheet) -> Result<Inputs> {
        self.features.clean(sheet)?;
        let columns = self.features.take(sheet);
        let mut rows = Matrix::zeros(sheet.lines.len(), columns.len());
        let mut gaps = BTreeMap::<usize, Vec<&str>>::new();
        let Preparation { fills, imputer, .. } = &self.intake.preparation;
        for (feature, column) in columns.iter().enumerate() {
            let values = rows.col_as_slice_mut(feature);
            values.copy_from_slice(&column.numbers);
            for (row, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
                match fills {
                    Some(means) => *value = means[feature],
                    None => gaps.entry(row).or_default().push(&column.name),
                }
            }
        }
        // A model with an imputer fills gaps itself, in any row that has a value.
        gaps.retain(|_, names| imputer.is_none() || names.len() == columns.len());
        for &row in gaps.keys() {
            rows.row_mut(row).fill(0.0);
        }
        let reasons = gaps.into_iter().map(|(row, names)| (row, format!("missing {}", names.join(", "))));
        Ok(Inputs { rows, reasons: reasons.collect(), series: vec![] })
    }

    fn count_departures(&mut self, inputs: &Inputs) {
        let Intake { preparation, feature_names, .. } = self.intake;
        let names = preparation.columns(feature_names);
        for &feature in preparation.constant.iter().filter(|&&feature| feature < names.len()) {
            let offset = self.scaler.offset[feature];
            let has_moved = |(row, value): &(usize, &f64)| {
                autoassoc_api::departs(**value - offset, offset) && !inputs.reasons.contains_key(row)
            };
            let count = inputs.rows.col_as_slice(feature).iter().enumerate().filter(has_moved).count();
            if count > 0 {
                *self.departures.entry(names[feature].clone()).or_default() += count;
            }
        }
    }

    fn series(&mut self, sheet: &Sheet) -> Vec<usize> {
        if self.keys.is_empty() {
            return vec![0; sheet.lines.len()];
        }
        let key = |row: usize| self.keys.iter().map(|&index| sheet.columns[index].text(row)).collect();
        (0..sheet.lines.len()).map(|row| self.numbers.of(key(row))).collect()
    }

    fn follow_times(&mut self, series: &[usize], times: &[f64]) {
        for (&series, &time) in series.iter().zip(times) {
            let before = self.latest.insert(series, time).unwrap_or(f64::NEG_INFINITY);
            self.is_in_order &= time >= before;
            self.repeats += usize::from(time == before);
        }
    }

    fn make_windows(&mut self, inputs: &mut Inputs, length: usize, times: &[f64]) {
        let (samples, width) = (inputs.rows.transpose().to_owned(), length * inputs.rows.ncols());
        let mut windows = Matrix::zeros(width, samples.ncols());
        for (row, (&series, &time)) in inputs.series.iter().zip(times).enumerate() {
            if time.is_nan() {
                inputs.reasons.entry(row).or_insert_with(|| "missing time".into());
            }
            let (past, is_usable) = (self.pasts.entry(series).or_default(), !inputs.reasons.contains_key(&row));
            if !self.continuity.continues(series, time, is_usable) {
                past.clear();
            }
            if !is_usable {
                continue;
            }
            past.extend(samples.col_as_slice(row));
            past.drain(..past.len().saturating_sub(width));
            if past.len() == width {
                windows.col_as_slice_mut(row).copy_from_slice(past.make_contiguous());
            } else {
                inputs.reasons.insert(row, format!("a window needs {length} consecutive rows"));
            }
        }
        inputs.rows = windows.transpose().to_owned();
    }
}
