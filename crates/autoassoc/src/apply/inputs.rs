//! A file's rows as a model's inputs: found by name, filled, and made into windows.

use std::collections::{BTreeMap, HashMap, VecDeque};

use autoassoc_api::{Gather, Matrix, Result};
use autoassoc_data::read::{Reader, Sheet, chronology};

use super::columns::locate;
use super::model::Intake;

/// The inputs of one chunk of rows.
pub struct Inputs {
    /// A row for each row of the chunk; zeros where it has a reason.
    pub rows: Matrix,
    /// Why a row has no input.
    pub reasons: BTreeMap<usize, String>,
    /// The number of each row's series.
    pub series: Vec<usize>,
}

/// Makes the inputs of one chunk after another.
pub struct Feeder<'a> {
    intake: &'a Intake<'a>,
    /// The positions of the features in the file.
    pub features: Vec<usize>,
    /// Those of the columns whose values each have a series of their own.
    keys: Vec<usize>,
    time: Option<usize>,
    numbers: HashMap<Vec<Option<String>>, usize>,
    /// The latest unbroken rows of each series, one after another.
    pasts: Vec<VecDeque<f64>>,
    /// For each feature that was constant in training, in how many rows it has differed.
    pub departures: BTreeMap<String, usize>,
    /// How often a series has gone back in time.
    pub reversals: usize,
}

impl<'a> Feeder<'a> {
    /// `has_series` says whether windows or alarms depend on the rows before.
    pub fn new(intake: &'a Intake<'a>, reader: &Reader, has_series: bool) -> Result<Self> {
        let find = |name: Option<&str>| name.and_then(|name| reader.named(name)).filter(|_| has_series);
        Ok(Self {
            intake,
            features: locate(reader, intake.preparation.columns(intake.inputs), "features")?,
            keys: [intake.series.group.as_deref(), intake.member_column].into_iter().filter_map(find).collect(),
            time: find(intake.series.time.as_deref()),
            numbers: HashMap::new(),
            pasts: vec![],
            departures: BTreeMap::new(),
            reversals: 0,
        })
    }

    pub fn feed(&mut self, sheet: &Sheet) -> Result<Inputs> {
        let mut inputs = self.samples(sheet)?;
        self.count_departures(&inputs);
        inputs.series = (0..sheet.lines.len()).map(|row| self.series_of(sheet, row)).collect();
        let reversed = self.reversed(sheet, &inputs.series);
        self.reversals += reversed.iter().filter(|&&is_reversed| is_reversed).count();
        if let Some(window) = &self.intake.preparation.window {
            self.make_windows(&mut inputs, window.length, &reversed);
        }
        Ok(inputs)
    }

    /// Each row's own values.
    fn samples(&self, sheet: &Sheet) -> Result<Inputs> {
        let columns: Vec<_> = self.features.iter().map(|&index| &sheet.columns[index]).collect();
        columns.iter().map(|column| column.check_numeric(&sheet.lines)).gather()?;
        let (mut rows, mut gaps) =
            (Matrix::zeros(sheet.lines.len(), columns.len()), BTreeMap::<usize, Vec<&str>>::new());
        for (feature, column) in columns.iter().enumerate() {
            let (values, fill) =
                (rows.col_as_slice_mut(feature), self.intake.preparation.fills.as_ref().map(|fills| fills[feature]));
            values.copy_from_slice(&column.numbers);
            for (row, value) in values.iter_mut().enumerate().filter(|(_, value)| value.is_nan()) {
                *value = fill.unwrap_or(0.0);
                if fill.is_none() {
                    gaps.entry(row).or_default().push(&column.name);
                }
            }
        }
        let reasons = gaps.into_iter().map(|(row, names)| (row, format!("missing {}", names.join(", "))));
        Ok(Inputs { rows, reasons: reasons.collect(), series: vec![] })
    }

    fn count_departures(&mut self, inputs: &Inputs) {
        let (Intake { preparation, .. }, Some(scaler)) = (self.intake, self.intake.scaler) else { return };
        let names = preparation.columns(self.intake.inputs);
        for &feature in preparation.constant.iter().filter(|&&feature| feature < names.len()) {
            let offset = scaler.offset[feature];
            let has_moved = |(row, value): &(usize, &f64)| {
                autoassoc_api::departs(**value - offset, offset) && !inputs.reasons.contains_key(row)
            };
            let count = inputs.rows.col_as_slice(feature).iter().enumerate().filter(has_moved).count();
            if count > 0 {
                *self.departures.entry(names[feature].clone()).or_default() += count;
            }
        }
    }

    fn series_of(&mut self, sheet: &Sheet, row: usize) -> usize {
        if self.keys.is_empty() {
            return 0;
        }
        let (key, count) =
            (self.keys.iter().map(|&index| sheet.columns[index].text(row)).collect(), self.numbers.len());
        *self.numbers.entry(key).or_insert(count)
    }

    /// Whether each row is earlier than the one before it in its series. Times that cannot be read say nothing.
    fn reversed(&self, sheet: &Sheet, series: &[usize]) -> Vec<bool> {
        let mut reversed = vec![false; series.len()];
        let Some(time) = self.time else { return reversed };
        let timed: Vec<usize> = (0..series.len()).filter(|&row| !sheet.columns[time].is_missing(row)).collect();
        let Ok(order) = chronology(sheet, time, &timed) else { return reversed };
        let (mut ranks, mut latest) = (vec![0; timed.len()], HashMap::new());
        order.into_iter().enumerate().for_each(|(rank, place)| ranks[place] = rank);
        for (row, rank) in timed.into_iter().zip(ranks) {
            reversed[row] = latest.insert(series[row], rank).is_some_and(|before| before > rank);
        }
        reversed
    }

    /// A row without values breaks its series, as in training, and so does a step back in time.
    fn make_windows(&mut self, inputs: &mut Inputs, length: usize, reversed: &[bool]) {
        let (samples, width) = (inputs.rows.transpose().to_owned(), length * self.features.len());
        let mut windows = Matrix::zeros(width, samples.ncols());
        self.pasts.resize(self.numbers.len().max(1), VecDeque::new());
        for (row, &series) in inputs.series.iter().enumerate() {
            let (past, has_gap) = (&mut self.pasts[series], inputs.reasons.contains_key(&row));
            if has_gap || reversed[row] {
                past.clear();
            }
            if has_gap {
                continue;
            }
            past.extend(samples.col_as_slice(row));
            past.drain(..past.len().saturating_sub(width));
            if past.len() == width {
                windows.col_as_slice_mut(row).iter_mut().zip(&*past).for_each(|(input, &value)| *input = value);
            } else {
                inputs.reasons.insert(row, format!("a window needs {length} consecutive rows"));
            }
        }
        inputs.rows = windows.transpose().to_owned();
    }
}
