//! From a reader to a file of scores and decisions.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use autoassoc_api::{Error, Matrix, Result};
use autoassoc_data::read::{self, Reader, Sheet};
use autoassoc_memory as memory;
use autoassoc_tables::{Chunk, Overwrite, Values};

use super::columns;
use super::inputs::{Feeder, Inputs, inverse};
use super::output::Outputs;
use crate::alarm::{Alarm, Recent};
use crate::fitted::Fitted;
use crate::parts::Kind;

const BYTES_A_CELL: f64 = 120.0;
const BYTES_A_COLUMN: f64 = 10_000.0;

/// How many rows came out each way.
#[derive(Default)]
pub struct Counts {
    /// All that were read.
    pub rows: usize,
    /// Those whose score is above the threshold.
    pub rejected: usize,
    /// Those that have a missing value, no member, or too few rows before them for a window.
    pub unscored: usize,
    /// Those at which an alarm is raised; `None` without a rule for that.
    pub alarms: Option<usize>,
    /// For each feature that was constant in training, the rows in which it differs.
    pub departures: BTreeMap<String, usize>,
    /// For each categorical column, the rows in which it has a level that training did not.
    pub unseen: BTreeMap<String, usize>,
    /// Those that have the same time as the row before them, where windows or alarms need their order.
    pub repeats: usize,
    /// The columns that are not passed through, since their type is not read.
    pub unread: BTreeSet<String>,
    /// The rows of empty cells, which are skipped and have no output.
    pub empty_rows: usize,
    /// What was assumed for want of a column of times or of series.
    pub assumptions: Vec<String>,
}

/// Whether the table at `path` has the columns that `apply` writes, and none after them.
fn is_output(path: &Path) -> bool {
    let names = autoassoc_tables::column_names(path).unwrap_or_default();
    names.first().is_some_and(|name| name == columns::ROW)
        && names.last().is_some_and(|name| name == columns::REASON)
        && names.windows(3).any(|names| names == [columns::SCORE, columns::DECISION, columns::TOP_FEATURES])
}

/// What is asked of a model, beside its usual columns.
#[derive(Clone, Copy, Default)]
pub struct Apply {
    /// The column `alarm`, by this rule in place of the model's own.
    pub alarm: Option<Alarm>,
    /// A column `contribution_NAME` for each feature, with its part of the score.
    pub contributions: bool,
}

impl Fitted {
    /// Writes scores, decisions, codes and reconstructions for each row of `reader` to `output`, as CSV or Parquet.
    ///
    /// Columns are matched by name. Delimited text is streamed, so it may be of any length. Windows and alarms go by
    /// time, so for those a file that is in another order is read whole. The output is in the file's order either way.
    pub fn apply(&self, reader: Reader, output: &Path, overwrite: &Overwrite, mut extras: Apply) -> Result<Counts> {
        let data = reader.path.clone();
        overwrite.reading([&data]).check_table_output(output, "an earlier output of `apply`", || is_output(output))?;
        if let Kind::Detector { alarm, .. } = self.kind {
            extras.alarm = extras.alarm.or(alarm);
        }
        if extras.alarm.is_some() && self.threshold().is_none() {
            return Err(Error::input(
                "an alarm needs a threshold, and the model has none; `autoassoc detect` makes a model with a \
                 threshold",
            ));
        }
        score_file(self, reader, output, extras).map_err(|error| error.within_input(&data))
    }
}

fn score_file(model: &Fitted, mut reader: Reader, output: &Path, extras: Apply) -> Result<Counts> {
    let mut scoring = Scoring::new(model, &mut reader, extras)?;
    let reopener = reader.reopener();
    if scoring.feeder.has_times() && reopener.is_none() {
        return scoring.sorted(reader, output);
    }
    let streamed = write_chunks(reader, scoring.chunk_rows, output, |sheet| scoring.next_in_order(sheet));
    match reopener {
        Some(reopener) if !scoring.feeder.is_in_order => {
            let mut reader = reopener.open()?;
            Scoring::new(model, &mut reader, extras)?.sorted(reader, output)
        }
        _ => streamed.map(|()| scoring.into_counts()),
    }
}

/// Writes what `convert` makes of each chunk of that many `rows`, of which there must be some.
pub fn write_chunks(
    mut reader: Reader,
    rows: usize,
    output: &Path,
    mut convert: impl FnMut(&mut Sheet) -> Result<Chunk> + Send,
) -> Result<()> {
    let mut next = reader.read(rows);
    let mut chunks = std::iter::from_fn(|| match std::mem::replace(&mut next, Ok(Sheet::default())) {
        Err(error) => Some(Err(error)),
        Ok(sheet) if sheet.lines.is_empty() => None,
        Ok(mut sheet) => Some(rayon::join(|| next = reader.read(rows), || convert(&mut sheet)).1),
    });
    let first = chunks.next().ok_or_else(|| Error::input("it has no rows of data"))??;
    autoassoc_tables::write_with(output, autoassoc_tables::chunks(output, first, chunks))
}

struct Scoring<'a> {
    model: &'a Fitted,
    feeder: Feeder<'a>,
    /// The columns that are passed through.
    others: Vec<usize>,
    /// The columns that are reconstructed, each with its place among the model's outputs unless it is masked.
    outputs: Vec<(String, Option<usize>)>,
    /// The column that says which member of a bundle a row is for.
    claimed: Option<usize>,
    /// Each member's position, by its name.
    places: HashMap<&'a str, usize>,
    alarm: Option<Alarm>,
    /// By the series' number.
    recent: HashMap<usize, Recent>,
    has_contributions: bool,
    /// How many rows are held at once.
    chunk_rows: usize,
    counts: Counts,
}

impl<'a> Scoring<'a> {
    fn new(model: &'a Fitted, reader: &mut Reader, extras: Apply) -> Result<Self> {
        let intake = &model.intake;
        let feeder = Feeder::new(model, reader, extras.alarm.is_some() || intake.preparation.window.is_some())?;
        let outputs = model.with_masked_cells(intake.preparation.columns(model.output_names()));
        let masked = outputs.iter().filter(|(_, place)| place.is_none()).filter_map(|(name, _)| reader.named(name));
        let taken: HashSet<usize> = feeder.features.positions().into_iter().chain(masked).collect();
        let others: Vec<usize> = (0..reader.names().len()).filter(|index| !taken.contains(index)).collect();
        reader.keep_spelling(others.iter().copied());

        let width = reader.names().len().max(intake.feature_names.len());
        let chunk_rows = columns::chunk_rows(width);
        if let Some(shortage) = memory::shortage(width as f64 * (BYTES_A_COLUMN + BYTES_A_CELL * chunk_rows as f64)) {
            return Err(Error::input(format!("scoring {width} columns needs {shortage}")));
        }
        Ok(Self {
            model,
            feeder,
            others,
            outputs,
            claimed: intake.member_column.as_ref().and_then(|name| reader.named(name)),
            places: model.member_names().into_iter().zip(0..).collect(),
            alarm: extras.alarm,
            recent: HashMap::new(),
            has_contributions: extras.contributions,
            chunk_rows,
            counts: Counts { alarms: extras.alarm.map(|_| 0), ..Counts::default() },
        })
    }

    /// Fails, and leaves the feeder out of order, at the first chunk that shows that the file must be sorted.
    fn next_in_order(&mut self, sheet: &mut Sheet) -> Result<Chunk> {
        // The dates of one chunk may be in doubt where those of the whole file are not.
        let times = self.feeder.times(sheet).inspect_err(|_| self.feeder.is_in_order = false)?;
        let chunk = self.chunk(sheet, &times)?;
        if self.feeder.is_in_order { Ok(chunk) } else { Err(Error::input("its rows are not in their order in time")) }
    }

    /// Scores all rows in their order in time, and writes them in the file's.
    fn sorted(mut self, mut reader: Reader, output: &Path) -> Result<Counts> {
        let sheet = reader.read_all()?;
        self.counts.empty_rows = sheet.empty_rows;
        let times = self.feeder.times(&sheet)?;
        let order = self.feeder.time_order(&sheet, &times);
        let mut scored = Chunk::new();
        for rows in order.chunks(self.chunk_rows) {
            let own_times: Vec<f64> = rows.iter().map(|&row| times[row]).collect();
            let chunk = self.chunk(&mut sheet.take(rows), &own_times)?;
            if scored.is_empty() {
                scored = chunk;
                continue;
            }
            for ((_, values), (_, later)) in scored.iter_mut().zip(chunk) {
                values.append(later);
            }
        }

        let places = inverse(&order);
        scored[0].1 = Values::Integers(order.iter().map(|&row| row as i64 + 1).collect());
        let part = |places: &[usize]| scored.iter().map(|(name, values)| (name.clone(), values.take(places))).collect();
        let (first, rest) = places.split_at(self.chunk_rows.min(places.len()));
        let chunks = rest.chunks(self.chunk_rows).map(|places| Ok(part(places)));
        autoassoc_tables::write_with(output, autoassoc_tables::chunks(output, part(first), chunks))?;
        Ok(self.into_counts())
    }

    fn into_counts(self) -> Counts {
        let Feeder { repeats, features, departures, absent, .. } = self.feeder;
        Counts { repeats, unseen: features.unseen, departures, assumptions: absent, ..self.counts }
    }

    fn chunk(&mut self, sheet: &mut Sheet, times: &[f64]) -> Result<Chunk> {
        let mut inputs = self.feeder.feed(sheet, times)?;
        let judges = self.judges(sheet, &mut inputs);
        let outputs = Outputs::new(self.model, &inputs.rows, &judges);
        let decide = |(judge, &score): (&Option<usize>, &f64)| {
            self.model.members[(*judge)?].calibration.rejects(score).filter(|_| !score.is_nan())
        };
        let decisions: Vec<Option<bool>> = judges.iter().zip(&outputs.scores).map(decide).collect();
        let features = self.model.columns();

        let mut own: Chunk = vec![];
        if !self.places.is_empty() {
            let name = |judge: &Option<usize>| Some(self.model.members[(*judge)?].name.clone()?.into());
            own.push((columns::MEMBER.into(), Values::Texts(judges.iter().map(name).collect())));
        }
        let word = |decision: &Option<bool>| {
            decision.map(|is_rejected| Cow::from(if is_rejected { "reject" } else { "accept" }))
        };
        own.push((columns::SCORE.into(), Values::Floats(outputs.scores.clone())));
        own.push((columns::DECISION.into(), Values::Texts(decisions.iter().map(word).collect())));
        own.push((columns::TOP_FEATURES.into(), outputs.top_features(features)));
        own.extend(self.alarms(&inputs.series, &decisions).map(|raised| (columns::ALARM.into(), raised)));
        own.extend(outputs.into_columns(&self.outputs, self.has_contributions.then_some(features)));
        self.counts.unscored += inputs.reasons.len();
        let reasons = (0..judges.len()).map(|row| inputs.reasons.remove(&row).map(Cow::from));
        own.push((columns::REASON.into(), Values::Texts(reasons.collect())));

        let chunk = self.passed_through(sheet, &own).into_iter().chain(own).collect();
        self.counts.rows += judges.len();
        self.counts.empty_rows += sheet.empty_rows;
        self.counts.rejected += decisions.iter().filter(|&&decision| decision == Some(true)).count();
        Ok(chunk)
    }

    /// For each row that has an input, the member that it claims, or else the one that fits it best.
    fn judges(&self, sheet: &Sheet, inputs: &mut Inputs) -> Vec<Option<usize>> {
        let mut claim = |column: usize, row: usize| {
            let name = sheet.columns[column].text(row).unwrap_or_default();
            let place = self.places.get(name.as_str()).copied();
            if place.is_none() {
                inputs.reasons.entry(row).or_insert_with(|| format!("no model for `{name}`"));
            }
            place
        };
        let mut judges: Vec<Option<usize>> = match self.claimed {
            Some(column) => (0..sheet.lines.len()).map(|row| claim(column, row)).collect(),
            None => self.best_members(&inputs.rows),
        };
        inputs.reasons.keys().for_each(|&row| judges[row] = None);
        judges
    }

    fn best_members(&self, rows: &Matrix) -> Vec<Option<usize>> {
        if self.model.members.len() == 1 {
            return vec![Some(0); rows.nrows()];
        }
        let mut best = vec![(f64::INFINITY, 0); rows.nrows()];
        for (place, member) in self.model.members.iter().enumerate() {
            let scores = self.model.pass(member, rows.as_ref()).scored.map_or(vec![], |scored| scored.scores);
            for (best, score) in best.iter_mut().zip(scores).filter(|(best, score)| *score < best.0) {
                *best = (score, place);
            }
        }
        best.into_iter().map(|(_, member)| Some(member)).collect()
    }

    /// A row without a decision counts as not rejected.
    fn alarms(&mut self, series: &[usize], decisions: &[Option<bool>]) -> Option<Values> {
        let alarm = self.alarm?;
        let next = |(&series, &decision)| self.recent.entry(series).or_default().push(alarm, decision == Some(true));
        let raised: Vec<bool> = series.iter().zip(decisions).map(next).collect();
        *self.counts.alarms.get_or_insert(0) += raised.iter().filter(|&&is_raised| is_raised).count();
        Some(Values::Flags(raised))
    }

    /// The rows' numbers and the file's other columns, under names that the model's `own` leave free.
    fn passed_through(&mut self, sheet: &Sheet, own: &Chunk) -> Chunk {
        let mut names: HashSet<String> =
            own.iter().map(|(name, _)| name.clone()).chain([columns::ROW.into()]).collect();
        let mut chunk = vec![columns::row_numbers(self.counts.rows, sheet.lines.len())];
        for column in self.others.iter().map(|&index| &sheet.columns[index]) {
            let mut name = column.name.clone();
            if matches!(column.kind, read::Kind::Other(_)) {
                self.counts.unread.insert(name);
                continue;
            }
            while !names.insert(name.clone()) {
                name.insert_str(0, "input_");
            }
            chunk.push((
                name,
                Values::Texts((0..sheet.lines.len()).map(|row| column.text(row).map(Cow::from)).collect()),
            ));
        }
        chunk
    }
}
