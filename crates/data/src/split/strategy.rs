//! The one rule for how rows are held out: from the settings, and from which rows depend on each other.

use std::collections::{BTreeMap, HashMap, HashSet};

use autoassoc_api::{Dataset, Error, Result};

use super::annotations::Annotations;
use super::factor::Factor;
use super::recording;
use super::repeats::Repeats;
use super::role::Role;
use super::settings::{DataSettings, SplitMethod};
use crate::surrogate::Surrogate;

/// A gap takes at most this share of the rows, on each side of a block.
const WIDEST_GAP: f64 = 0.04;
/// A given split interpolates if more than this share of its held-out rows are next to a training row.
const MOST_ADJACENT: f64 = 0.25;

/// How the rows are drawn that no mark holds out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Draw {
    Random,
    Stratified,
    Blocks,
    Chronological,
}

/// Why they are drawn so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Asked,
    TimeColumn,
    Window,
    Groups,
    SortedSample,
    Recording,
    /// The marked rows lie among the training rows, so the drawn ones do too.
    LikeMarks,
    Independent,
}

/// How one dataset is split, for every seed.
#[derive(Clone)]
pub struct Strategy {
    pub draw: Draw,
    pub reason: Reason,
    /// The rows from the earliest to the latest.
    pub order: Vec<usize>,
    /// For how many rows of that order a row's resemblance to others lasts; `None` unless they are a recording.
    pub memory: Option<usize>,
    pub repeats: Repeats,
    /// Whether the held-out rows of a recording lie between training rows.
    pub interpolates: bool,
}

impl Strategy {
    pub fn choose(settings: &DataSettings, dataset: &Dataset, annotations: &Annotations) -> Result<Self> {
        let rows = dataset.features.nrows();
        let needs_dependence =
            settings.hold_out.draws_rows() || annotations.marks.is_some() || settings.surrogate != Surrogate::None;
        // With a window, an input is several rows, and one equal row does not make two inputs equal.
        let repeats = if needs_dependence && settings.inputs.window == 1 {
            Repeats::find(&dataset.features, |row| identity_key(annotations, row))
        } else {
            Repeats::none(rows)
        };
        let order = time_order(settings, dataset, annotations);
        let (mut memory, mut has_interleaved_marks) = (None, false);
        // Groups are the user's own word on which rows depend on each other.
        if needs_dependence && annotations.groups.is_none() && !dataset.is_sorted_sample {
            let series = series_in(&order, annotations);
            memory = memory_of(dataset, annotations, &repeats, &order, &series);
            has_interleaved_marks = annotations.marks.as_ref().is_some_and(|marks| is_interleaved(marks, &series));
        }

        let (draw, reason) = match asked_draw(settings.hold_out.split, annotations)? {
            Some(draw) => (draw, Reason::Asked),
            None => automatic_draw(settings, dataset, annotations, memory.is_some(), has_interleaved_marks),
        };
        let draws_between = matches!(draw, Draw::Random | Draw::Stratified) && settings.hold_out.draws_rows();
        let interpolates = memory.is_some() && (draws_between || has_interleaved_marks);
        Ok(Self { draw, reason, order, memory, repeats, interpolates })
    }

    /// The rows that are left out on each side of a held-out block.
    pub fn gap(&self) -> usize {
        self.memory.unwrap_or(0).min((WIDEST_GAP * self.order.len() as f64).ceil() as usize)
    }
}

/// `None` where the method leaves the choice open.
fn asked_draw(method: SplitMethod, annotations: &Annotations) -> Result<Option<Draw>> {
    Ok(match method {
        SplitMethod::Stratified if annotations.classes().is_none() => {
            return Err(Error::setting("split", "a stratified split needs a `label`"));
        }
        SplitMethod::Grouped if annotations.groups.is_none() => {
            return Err(Error::setting("split", "a grouped split needs a `group`"));
        }
        SplitMethod::Auto | SplitMethod::Given => None,
        // Beside a test file, random rows are drawn as for any given split.
        SplitMethod::Random if annotations.marks.is_some() => Some(Draw::Stratified),
        SplitMethod::Random | SplitMethod::Grouped => Some(Draw::Random),
        SplitMethod::Stratified => Some(Draw::Stratified),
        SplitMethod::Blocks => Some(Draw::Blocks),
        SplitMethod::Chronological => Some(Draw::Chronological),
    })
}

fn automatic_draw(
    settings: &DataSettings,
    dataset: &Dataset,
    annotations: &Annotations,
    is_recording: bool,
    has_interleaved_marks: bool,
) -> (Draw, Reason) {
    let is_given = annotations.marks.is_some();
    let has_anomalies = annotations.is_normal.is_some() || annotations.members.is_some();
    let at_random = if is_given || has_anomalies { Draw::Stratified } else { Draw::Random };
    if dataset.chronology.is_some() && (!is_given || dataset.has_test_file) {
        (Draw::Chronological, Reason::TimeColumn)
    } else if settings.inputs.window > 1 {
        (Draw::Chronological, Reason::Window)
    } else if annotations.groups.is_some() {
        (at_random, Reason::Groups)
    } else if dataset.is_sorted_sample {
        (at_random, Reason::SortedSample)
    } else if !is_recording {
        (at_random, Reason::Independent)
    } else if has_interleaved_marks {
        (at_random, Reason::LikeMarks)
    } else if has_anomalies || settings.hold_out.calibration_fraction > 0.0 {
        // A detector will meet later rows, so its threshold is set on later rows.
        (Draw::Chronological, Reason::Recording)
    } else {
        (Draw::Blocks, Reason::Recording)
    }
}

/// Equal features are no repeat if they train different models, or if only one is an anomaly.
fn identity_key(annotations: &Annotations, row: usize) -> u64 {
    let member = annotations.members.as_ref().map_or(0, |members| members.codes[row]);
    let is_normal = annotations.is_normal.as_ref().is_none_or(|flags| flags[row]);
    2 * member as u64 + u64::from(is_normal)
}

/// By the time column. Without one it is the file's order, in which series that the user named run side by side.
fn time_order(settings: &DataSettings, dataset: &Dataset, annotations: &Annotations) -> Vec<usize> {
    if let Some(order) = &dataset.chronology {
        return order.clone();
    }
    let mut order: Vec<usize> = (0..dataset.features.nrows()).collect();
    // Labels that only judge a detector must not all fall on one side either.
    let factors = [
        annotations.series.as_ref().filter(|_| settings.grouping.series.is_some()),
        annotations.members.as_ref(),
        annotations.labels.as_ref().filter(|_| settings.anomalies.contaminated),
    ];
    if annotations.groups.is_some() || factors.iter().all(Option::is_none) {
        return order;
    }
    // Test rows that are marked come last, and do not move the others.
    let (test, others): (Vec<usize>, Vec<usize>) =
        order.iter().partition(|&&row| dataset.has_test_file && annotations.is_marked(row, Role::Test));
    let mut progress = vec![0.0; order.len()];
    for (start, rows) in [(0.0, others), (1.0, test)] {
        for own in divided_by(&rows, &factors) {
            for (place, &row) in own.iter().enumerate() {
                progress[row] = start + (place as f64 + 0.5) / own.len() as f64;
            }
        }
    }
    order.sort_by(|&first, &second| progress[first].total_cmp(&progress[second]));
    order
}

/// The rows of each series, in that order.
fn series_in(order: &[usize], annotations: &Annotations) -> Vec<Vec<usize>> {
    divided_by(order, &[annotations.series.as_ref(), annotations.members.as_ref()])
}

/// The rows that share each combination of the factors' values, in their order.
pub fn divided_by<const N: usize>(rows: &[usize], factors: &[Option<&Factor>; N]) -> Vec<Vec<usize>> {
    let mut sets: BTreeMap<[usize; N], Vec<usize>> = BTreeMap::new();
    for &row in rows {
        sets.entry(factors.map(|factor| factor.map_or(0, |factor| factor.codes[row]))).or_default().push(row);
    }
    sets.into_values().collect()
}

/// Marked test rows have no say, so that they cannot change what is trained. Nor have copies or anomalies.
fn memory_of(
    dataset: &Dataset,
    annotations: &Annotations,
    repeats: &Repeats,
    order: &[usize],
    series: &[Vec<usize>],
) -> Option<usize> {
    let mut seen = HashSet::new();
    let mut has_say = |&row: &usize| {
        let is_normal = annotations.is_normal.as_ref().is_none_or(|flags| flags[row]);
        is_normal
            && !annotations.is_marked(row, Role::Test)
            && (repeats.copies == 0 || seen.insert(repeats.originals[row]))
    };
    let series: Vec<Vec<usize>> =
        series.iter().map(|rows| rows.iter().copied().filter(&mut has_say).collect()).collect();
    let classes = annotations.labels.as_ref().map(|labels| &labels.codes[..]);
    let steps = recording::memory(&dataset.features, &series, classes)?;
    Some(steps * stride(order, &series))
}

/// How many rows of the whole order a step within one series usually spans.
fn stride(order: &[usize], series: &[Vec<usize>]) -> usize {
    if series.len() == 1 {
        return 1;
    }
    let ranks: HashMap<usize, usize> = order.iter().copied().zip(0..).collect();
    let pairs = series.iter().flat_map(|rows| rows.windows(2));
    let mut steps: Vec<usize> = pairs.map(|pair| ranks[&pair[1]] - ranks[&pair[0]]).collect();
    steps.sort_unstable();
    steps.get(steps.len() / 2).copied().unwrap_or(1)
}

fn is_interleaved(marks: &[Role], series: &[Vec<usize>]) -> bool {
    let (mut held_out, mut adjacent) = (0, 0);
    for rows in series {
        for place in (0..rows.len()).filter(|&place| marks[rows[place]] != Role::Train) {
            let around = &rows[place.saturating_sub(1)..rows.len().min(place + 2)];
            held_out += 1;
            adjacent += usize::from(around.iter().any(|&row| marks[row] == Role::Train));
        }
    }
    adjacent as f64 > MOST_ADJACENT * f64::from(held_out)
}
