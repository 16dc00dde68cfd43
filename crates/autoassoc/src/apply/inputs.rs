//! A file's rows as a model's inputs: found by name, filled, and made into windows.

use std::collections::{BTreeMap, HashMap, VecDeque};

use autoassoc_api::{Matrix, Result};
use autoassoc_data::read::{Features, Reader, Sheet};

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

/// A model's input for each of the reader's rows; NaN for those that have none.
pub fn all_inputs(intake: &Intake, mut reader: Reader) -> Result<Matrix> {
    let mut feeder = Feeder::new(intake, &mut reader, intake.preparation.window.is_some())?;
    let Inputs { mut rows, reasons, .. } = feeder.feed(&mut reader.read_all()?)?;
    reasons.keys().for_each(|&row| rows.row_mut(row).fill(f64::NAN));
    Ok(rows)
}

/// Makes the inputs of one chunk after another.
pub struct Feeder<'a> {
    intake: &'a Intake<'a>,
    pub features: Features,
    /// Those of the columns whose values each have a series of their own.
    keys: Vec<usize>,
    time: Option<usize>,
    numbers: HashMap<Vec<Option<String>>, usize>,
    /// The latest unbroken rows of each series, one after another.
    pasts: Vec<VecDeque<f64>>,
    /// The time of each series' latest row.
    latest: HashMap<usize, f64>,
    /// How often a row has had the time of the one before it.
    pub repeats: usize,
    /// For each feature that was constant in training, in how many rows it has differed.
    pub departures: BTreeMap<String, usize>,
    /// How often a series has gone back in time.
    pub reversals: usize,
}

impl<'a> Feeder<'a> {
    /// `has_series` says whether windows or alarms depend on the rows before.
    pub fn new(intake: &'a Intake<'a>, reader: &mut Reader, has_series: bool) -> Result<Self> {
        let Intake { preparation, inputs, .. } = intake;
        let features = Features::find(reader, preparation.columns(inputs), &preparation.coding, "features")?;
        reader.keep_spelling(features.categorical());
        let find = |name: Option<&str>| name.and_then(|name| reader.named(name)).filter(|_| has_series);
        Ok(Self {
            intake,
            features,
            keys: [intake.series.group.as_deref(), intake.member_column].into_iter().filter_map(find).collect(),
            time: find(intake.series.time.as_deref()),
            numbers: HashMap::new(),
            pasts: vec![],
            departures: BTreeMap::new(),
            reversals: 0,
            latest: HashMap::new(),
            repeats: 0,
        })
    }

    /// It takes the features' numbers out of the sheet.
    pub fn feed(&mut self, sheet: &mut Sheet) -> Result<Inputs> {
        let mut inputs = self.samples(sheet)?;
        self.count_departures(&inputs);
        inputs.series = (0..sheet.lines.len()).map(|row| self.series_of(sheet, row)).collect();
        let breaks = self.breaks(sheet, &inputs.series);
        if let Some(window) = &self.intake.preparation.window {
            self.make_windows(&mut inputs, window.length, &breaks);
        }
        Ok(inputs)
    }

    /// Each row's own values.
    fn samples(&mut self, sheet: &mut Sheet) -> Result<Inputs> {
        self.features.clean(sheet)?;
        let columns = self.features.take(sheet);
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

    /// Whether each row is earlier than the one before it in its series, or follows a pause. Times that
    /// cannot be read say nothing.
    fn breaks(&mut self, sheet: &Sheet, series: &[usize]) -> Vec<bool> {
        let mut breaks = vec![false; series.len()];
        let Some(time) = self.time else { return breaks };
        let longest = self.intake.preparation.window.as_ref().and_then(|window| window.longest_step);
        let timed: Vec<usize> = (0..series.len()).filter(|&row| !sheet.columns[time].is_missing(row)).collect();
        for (&row, time) in timed.iter().zip(autoassoc_data::read::times(sheet, time, &timed).unwrap_or_default()) {
            let Some(step) = self.latest.insert(series[row], time).map(|before| time - before) else { continue };
            breaks[row] = step < 0.0 || longest.is_some_and(|longest| step > longest);
            self.reversals += usize::from(step < 0.0);
            self.repeats += usize::from(step == 0.0);
        }
        breaks
    }

    /// A row without values breaks its series too, as in training.
    fn make_windows(&mut self, inputs: &mut Inputs, length: usize, breaks: &[bool]) {
        let (samples, width) = (inputs.rows.transpose().to_owned(), length * inputs.rows.ncols());
        let mut windows = Matrix::zeros(width, samples.ncols());
        self.pasts.resize(self.numbers.len().max(1), VecDeque::new());
        for (row, &series) in inputs.series.iter().enumerate() {
            let (past, has_gap) = (&mut self.pasts[series], inputs.reasons.contains_key(&row));
            if has_gap || breaks[row] {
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
