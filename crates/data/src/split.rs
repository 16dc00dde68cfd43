//! From a dataset to the scaled rows of one run.

use std::collections::{BTreeSet, HashMap, HashSet};

use autoassoc_api::{Dataset, Error, Gather, Request, Result, Split, Window, unknown};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::division::{Corruption, Division, Roles};
use crate::partition::{Dealing, Rows, count_of, units};
use crate::scale::{Fitted, Scale};
use crate::test_rows::UNLABELLED;
use crate::windows::Windows;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    Auto,
    Random,
    Stratified,
    Grouped,
    Chronological,
    Given,
}

/// The settings that every kind of dataset has.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DataSettings {
    /// Fitted on the training rows: `standard` gives mean 0 and deviation 1, and `minmax` the range 0 to 1.
    /// `common` and `common_minmax` do the same with one factor for all columns, as pixels and spectra need.
    scale: Scale,
    /// The share of the rows that is held out for testing.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    test_fraction: f64,
    /// The share of the rows that is held out for choosing settings.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    validation_fraction: f64,
    /// The share of the rows that is held out for setting thresholds. Without any, validation rows serve, unless they
    /// chose the network.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    calibration_fraction: f64,
    /// Cross-validates instead: a run for each of this many folds of the rows that are not for testing.
    #[schemars(range(min = 2, max = 1000))]
    folds: Option<usize>,
    /// `auto` is `given` with a `split_column` or a `test_path`, `chronological` with a time column or a
    /// `window`, `stratified`
    /// with `normal` or `model_per`, and otherwise `random`.
    split: Method,
    /// Deals the rows, and draws any `corruption`, by this for every seed, so that seeds are restarts on one split.
    split_seed: Option<u64>,
    /// The column that marks each row as `train`, `validation` or `test`.
    #[schemars(extend("format" = "text"))]
    split_column: Option<String>,
    /// The column whose rows stay on one side of every split, such as a patient.
    #[schemars(extend("format" = "text"))]
    group: Option<String>,
    /// The column whose values each have a series of their own, such as machines that run side by side. No `window`
    /// mixes them, and unlike a `group` each has early rows in training and later ones held out.
    #[schemars(extend("format" = "text"))]
    series: Option<String>,
    /// The column whose rows are scored together, by their mean, such as an utterance.
    #[schemars(extend("format" = "text"))]
    score_by: Option<String>,
    /// Trains a model for each value of this column. Without `normal`, the other values' rows are its anomalies.
    #[schemars(extend("format" = "text"))]
    model_per: Option<String>,
    /// The label of the rows to train on; rows with any other are anomalies.
    #[schemars(extend("format" = "text"))]
    normal: Option<String>,
    /// Leaves the anomalies among the training rows.
    contaminated: bool,
    /// Tests on every anomaly, and deals out the normal rows alone. In time, training ends before the first anomaly.
    test_anomalies: bool,
    /// Makes each input of this many consecutive rows of one group and one side of the split. It has the
    /// last one's label.
    #[schemars(range(min = 1, max = 10_000))]
    window: usize,
    /// Features that are the targets, and no inputs. By default the inputs are the targets.
    targets: Vec<String>,
    /// Denoising: the deviation of normal noise on the scaled training inputs, whose targets stay clean.
    #[schemars(range(min = 0))]
    corruption: f64,
    /// How many differently corrupted copies of each training row there are.
    #[schemars(range(min = 1))]
    corrupted_copies: usize,
}

impl Default for DataSettings {
    fn default() -> Self {
        Self {
            scale: Scale::Standard,
            test_fraction: 0.0,
            validation_fraction: 0.0,
            calibration_fraction: 0.0,
            test_anomalies: false,
            window: 1,
            folds: None,
            split: Method::Auto,
            split_seed: None,
            split_column: None,
            group: None,
            series: None,
            score_by: None,
            model_per: None,
            normal: None,
            contaminated: false,
            targets: vec![],
            corruption: 0.0,
            corrupted_copies: 5,
        }
    }
}

/// Which of a dataset's splits a run has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Part {
    /// The run's seed, or 0 where the split does not depend on it.
    pub seed: u64,
    /// Which fold is for validation.
    pub fold: Option<usize>,
    /// The value of `model_per` that the run is for.
    pub member: Option<String>,
    /// Whether the validation rows are trained on too.
    pub refit: bool,
}

/// Labels match as text, or as numbers: a file's `1.0` is a user's `1`.
/// Which `labels` are missing or `wanted`: those that are spelled so, or without any of those, the same number.
fn with_label(labels: &[String], wanted: &str) -> Vec<bool> {
    let is_spelled = |label: &String| crate::read::level(label) == crate::read::level(wanted);
    let is_equal = |label: &String| label.parse::<f64>().is_ok_and(|number| wanted.parse() == Ok(number));
    let is_any_spelled = labels.iter().any(is_spelled);
    let is_wanted = |label: &String| if is_any_spelled { is_spelled(label) } else { is_equal(label) };
    labels.iter().map(|label| label == UNLABELLED || is_wanted(label)).collect()
}

impl DataSettings {
    /// The columns that these settings need as text.
    pub fn request(&self) -> Request {
        let roles = [&self.split_column, &self.group, &self.score_by, &self.model_per, &self.series];
        Request { role_columns: roles.into_iter().flatten().cloned().collect() }
    }

    /// The seed of every run's [`Part`]; `None` if each has its own, and so other data.
    pub fn fixed_seed(&self, dataset: &Dataset) -> Option<u64> {
        let method = self.method(dataset);
        let draws_test = self.test_fraction > 0.0 && method != Method::Given;
        let draws_rows =
            draws_test || self.validation_fraction + self.calibration_fraction > 0.0 || self.folds.is_some();
        if draws_rows && !self.is_chronological(dataset) || self.corruption > 0.0 { self.split_seed } else { Some(0) }
    }

    /// The splits that one seed has: one for each fold and member.
    pub fn parts(&self, dataset: &Dataset, seed: u64) -> Result<Vec<Part>> {
        let folds: Vec<_> = self.folds.map_or(vec![None], |folds| (0..folds).map(Some).collect());
        let members: BTreeSet<_> = match self.members(dataset)? {
            Some(values) => values.iter().map(Some).collect(),
            None => [None].into(),
        };
        let part = |fold, member: Option<&String>| Part { seed, fold, member: member.cloned(), refit: false };
        Ok(folds.into_iter().flat_map(|fold| members.iter().map(move |&member| part(fold, member))).collect())
    }

    /// The number of inputs, and of targets unless they are the inputs.
    pub fn widths(&self, dataset: &Dataset) -> Result<(usize, Option<usize>)> {
        let (inputs, targets) = self.feature_columns(dataset)?;
        let inputs = self.window * inputs.len();
        let clean = (self.corruption > 0.0).then_some(inputs);
        Ok((inputs, Some(targets.len()).filter(|&count| count > 0).or(clean)))
    }

    /// Whether any rows are held out for validation.
    pub fn has_validation(&self, dataset: &Dataset) -> bool {
        self.validation_fraction > 0.0 || self.folds.is_some() || self.is_marked(dataset, Marked::Validation)
    }

    /// Whether any rows are held out, for whatever purpose.
    pub fn holds_out(&self, dataset: &Dataset) -> bool {
        self.calibration_fraction > 0.0 || self.has_validation(dataset) || self.has_test(dataset)
    }

    /// Whether any rows are held out for testing.
    pub fn has_test(&self, dataset: &Dataset) -> bool {
        self.test_fraction > 0.0 || self.is_marked(dataset, Marked::Test)
    }

    fn is_marked(&self, dataset: &Dataset, role: Marked) -> bool {
        self.marks(dataset).ok().flatten().is_some_and(|marks| marks.iter().any(|mark| Marked::of(mark) == Some(role)))
    }

    /// Whether every seed has the same test rows.
    pub fn has_fixed_test(&self, dataset: &Dataset) -> bool {
        self.split_seed.is_some() || matches!(self.method(dataset), Method::Given | Method::Chronological)
    }

    /// Whether the training targets lie within 0 and 1 whatever the split.
    pub fn is_unit_range(&self) -> bool {
        matches!(self.scale, Scale::Minmax | Scale::CommonMinmax)
    }

    /// The number of networks in a bundle; `None` without `model_per`.
    pub fn member_count(&self, dataset: &Dataset) -> Result<Option<usize>> {
        Ok(self.members(dataset)?.map(|members| members.iter().collect::<HashSet<_>>().len()))
    }

    /// How many rows are trained on for each row that is read, at most.
    pub fn copies(&self) -> usize {
        if self.corruption > 0.0 { self.corrupted_copies } else { 1 }
    }

    /// Divides and scales the dataset. For several members of one bundle, [`divide`](Self::divide) it once.
    pub fn split(&self, dataset: &Dataset, part: &Part) -> Result<Split> {
        self.divide(dataset, part)?.split(dataset, part.member.as_deref())
    }

    /// Deals out the rows and fits the scalers, for every member of the `part`'s bundle.
    pub fn divide(&self, dataset: &Dataset, part: &Part) -> Result<Division> {
        let is_normal = self.normal_rows(dataset)?;
        let rows = self.used_rows(dataset, part)?;
        if rows.train.is_empty() {
            return Err(Error::input("no rows are left to train on; hold out fewer"));
        }
        // Members share one scaler, so that their scores can be compared.
        let (inputs, targets) = self.feature_columns(dataset)?;
        let fit = |columns| {
            Fitted::new(self.scale, dataset.features.as_ref(), columns, &rows.train).map_err(|column| {
                Error::input(format!("no training row has a value for `{}`", dataset.feature_names[column]))
            })
        };
        let corruption = Corruption { deviation: self.corruption, copies: self.corrupted_copies, seed: part.seed };
        let roles = Roles {
            inputs: self.windowed(fit(inputs)?, dataset, &rows)?,
            targets: (!targets.is_empty()).then(|| fit(targets)).transpose()?,
            members: self.members(dataset)?,
            cases: self.cases(dataset)?,
            places: self.places(dataset)?,
            corruption: (self.corruption > 0.0).then_some(corruption),
            is_normal,
            rows,
        };
        Ok(Division::new(dataset, roles))
    }

    /// The rows of each role, for all members of the `part`'s bundle, without the anomalies that are not trained on.
    pub fn used_rows(&self, dataset: &Dataset, part: &Part) -> Result<Rows> {
        let mut rows = self.rows(dataset, part)?;
        if let Some(is_normal) = self.normal_rows(dataset)?.filter(|_| !self.contaminated) {
            rows.train.retain(|&row| is_normal[row]);
            rows.calibration.retain(|&row| is_normal[row]);
        }
        Ok(rows)
    }

    /// Each row's value of `model_per`.
    pub fn members<'a>(&self, dataset: &'a Dataset) -> Result<Option<&'a [String]>> {
        role(dataset, "model_per", self.model_per.as_ref())
    }

    fn windowed(&self, inputs: Fitted, dataset: &Dataset, rows: &Rows) -> Result<Fitted> {
        if self.window == 1 {
            return Ok(inputs);
        }
        let groups = self.groups(dataset)?;
        if !self.targets.is_empty() {
            return Err(Error::setting("window", "a `window` needs the inputs as targets"));
        }
        if groups.is_none() && !self.is_chronological(dataset) {
            let fix = "rows that are drawn at random leave no consecutive ones for a `window`; remove `split`, \
             or give a `group`";
            return Err(Error::setting("window", fix));
        }
        let series = role(dataset, "series", self.series_column(dataset))?;
        let keys: Vec<&[String]> = [series, groups, self.members(dataset)?].into_iter().flatten().collect();
        let windows = Windows::new(self.window, dataset, rows, &keys);
        let window = Window {
            shares_times: windows.shares_times,
            length: self.window,
            columns: inputs.columns.iter().map(|&column| dataset.feature_names[column].clone()).collect(),
            group: self.series_column(dataset).cloned(),
            longest_step: windows.longest_step,
            time: dataset.time.clone(),
        };
        Ok(inputs.windowed(windows, window))
    }

    fn method(&self, dataset: &Dataset) -> Method {
        match self.split {
            Method::Auto if self.split_column.is_some() || dataset.has_test_file => Method::Given,
            // They then say how the other rows are dealt.
            Method::Random | Method::Chronological if dataset.has_test_file => Method::Given,
            Method::Auto if dataset.chronology.is_some() || self.window > 1 => Method::Chronological,
            Method::Auto if self.normal.is_some() || self.model_per.is_some() => Method::Stratified,
            Method::Auto => Method::Random,
            chosen => chosen,
        }
    }

    /// Whether the rows that are drawn to be held out are the latest.
    fn is_chronological(&self, dataset: &Dataset) -> bool {
        match self.method(dataset) {
            Method::Given if self.split != Method::Auto && self.split != Method::Given => {
                self.split == Method::Chronological
            }
            Method::Given => self.window > 1 || dataset.has_test_file && dataset.chronology.is_some(),
            method => method == Method::Chronological,
        }
    }

    /// The given split's column, if that is the method.
    fn marks<'a>(&self, dataset: &'a Dataset) -> Result<Option<&'a [String]>> {
        if self.method(dataset) != Method::Given {
            return Ok(None);
        }
        let marks = role(dataset, "split_column", self.split_column.as_ref().or(dataset.given_split.as_ref()))?;
        marks.map(Some).ok_or_else(|| Error::setting("split", "split = \"given\" needs a `split_column`"))
    }

    /// Each row's group. Rows that are scored together must not be on both sides of a split either.
    fn groups<'a>(&self, dataset: &'a Dataset) -> Result<Option<&'a [String]>> {
        role(dataset, "group", self.group_column(dataset))
    }

    /// The column whose values each have their own windows and alarms.
    pub fn series_column<'a>(&'a self, dataset: &'a Dataset) -> Option<&'a String> {
        self.series.as_ref().or(self.group_column(dataset)).or(dataset.series.as_ref())
    }

    fn group_column<'a>(&'a self, dataset: &'a Dataset) -> Option<&'a String> {
        self.group.as_ref().or(self.score_by.as_ref()).or(dataset.group.as_ref())
    }

    fn places(&self, dataset: &Dataset) -> Result<Vec<usize>> {
        let count = dataset.features.nrows();
        let order = (0..count).map(|rank| dataset.chronology.as_ref().map_or(rank, |order| order[rank]));
        let mut places = vec![0; count];
        for (place, unit) in units(order, self.groups(dataset)?).into_iter().enumerate() {
            unit.into_iter().for_each(|row| places[row] = place);
        }
        Ok(places)
    }

    /// Which of the dataset's rows are for training, validation and testing, before `normal` takes any away.
    fn rows(&self, dataset: &Dataset, part: &Part) -> Result<Rows> {
        let (method, count) = (self.method(dataset), dataset.features.nrows());
        let groups = self.groups(dataset)?;
        let classes = self.members(dataset)?.or(dataset.labels());
        let dealing = match method {
            _ if dataset.has_test_file && (method != Method::Given || self.split_column.is_some()) => {
                return Err(Error::setting(
                    "test_path",
                    "`test_path` decides the test rows; remove `split` and `split_column`",
                ));
            }
            _ if self.is_chronological(dataset) => Dealing::Chronological,
            Method::Stratified if classes.is_none() => {
                return Err(Error::setting("split", "a stratified split needs a `label`"));
            }
            Method::Grouped if groups.is_none() => {
                return Err(Error::setting("split", "a grouped split needs a `group`"));
            }
            Method::Stratified | Method::Given => Dealing::Random { seed: part.seed, strata: classes },
            _ => Dealing::Random { seed: part.seed, strata: None },
        };
        if self.folds.is_some() && self.validation_fraction > 0.0 {
            return Err(Error::setting("folds", "give `folds` or `validation_fraction`, not both"));
        }
        let order = dataset
            .chronology
            .clone()
            .filter(|_| self.is_chronological(dataset))
            .unwrap_or_else(|| (0..count).collect());
        let is_normal = self.normal_rows(dataset)?.filter(|_| self.test_anomalies && !self.contaminated);
        let (mut pool, mut validation, test, total);
        if let Some(marks) = self.marks(dataset)? {
            if self.test_fraction > 0.0 {
                return Err(Error::setting(
                    "test_fraction",
                    "a given split has its own test rows; remove `test_fraction`",
                ));
            }
            if let Some(mark) = marks.iter().find(|mark| Marked::of(mark).is_none()) {
                return Err(Error::setting("split_column", unknown("mark", mark, ["train", "validation", "test"])));
            }
            let marked =
                |role| units(order.iter().copied().filter(|&row| Marked::of(&marks[row]) == Some(role)), groups);
            (pool, validation, test) = (marked(Marked::Train), marked(Marked::Validation), marked(Marked::Test));
            pool.retain(|unit| is_normal.as_ref().is_none_or(|is_normal| unit.iter().any(|&row| is_normal[row])));
            total = pool.len();
        } else if let Some(is_normal) = &is_normal {
            (pool, test) =
                dealing.hold_out_anomalies(units(order.iter().copied(), groups), is_normal, self.test_fraction)?;
            (total, validation) = (pool.len(), vec![]);
        } else {
            let all = units(order.iter().copied(), groups);
            (total, validation) = (all.len(), vec![]);
            (pool, test) = dealing.hold_out(all, count_of(self.test_fraction, total), "test_fraction")?;
        }
        let mut calibration = vec![];
        if self.calibration_fraction > 0.0 {
            (pool, calibration) =
                dealing.hold_out(pool, count_of(self.calibration_fraction, total), "calibration_fraction")?;
        }
        let (mut train, drawn) = match self.folds.zip(part.fold) {
            _ if part.refit || pool.is_empty() => (pool, vec![]),
            Some((folds, fold)) => dealing.fold(pool, fold, folds)?,
            None => dealing.hold_out(pool, count_of(self.validation_fraction, total), "validation_fraction")?,
        };
        validation.extend(drawn);
        if part.refit {
            train.append(&mut validation);
        }
        let rows = Rows::of_units(train, validation, calibration, test);
        match (groups, method) {
            (Some(groups), Method::Given) if self.is_chronological(dataset) => {
                rows.check_groups(groups)?;
                Rows { test: vec![], ..rows.clone() }.check_chronology(&order, groups)?;
            }
            (Some(groups), Method::Given) => rows.check_groups(groups)?,
            (Some(groups), Method::Chronological) if is_normal.is_some() => {
                Rows { test: vec![], ..rows.clone() }.check_chronology(&order, groups)?;
            }
            (Some(groups), Method::Chronological) => rows.check_chronology(&order, groups)?,
            _ => {}
        }
        Ok(rows)
    }

    fn normal_rows(&self, dataset: &Dataset) -> Result<Option<Vec<bool>>> {
        let Some(normal) = &self.normal else { return Ok(None) };
        let labels = dataset.labels().ok_or_else(|| Error::setting("normal", "`normal` needs a `label` column"))?;
        let flags = with_label(labels, normal);
        let known = || labels.iter().map(String::as_str).collect::<BTreeSet<_>>();
        let labelled = || labels.iter().zip(&flags).filter(|(label, _)| *label != UNLABELLED);
        if labelled().any(|(_, is_normal)| *is_normal) || labelled().count() < labels.len() && known().len() <= 2 {
            Ok(Some(flags))
        } else {
            Err(Error::setting(
                "normal",
                unknown("label", normal, known().into_iter().filter(|label| *label != UNLABELLED)),
            ))
        }
    }

    /// For each row, the first row that it is scored together with.
    fn cases(&self, dataset: &Dataset) -> Result<Vec<usize>> {
        let mut firsts = HashMap::new();
        Ok(match role(dataset, "score_by", self.score_by.as_ref().or(dataset.group.as_ref()))? {
            Some(values) => values.iter().enumerate().map(|(row, value)| *firsts.entry(value).or_insert(row)).collect(),
            None => (0..dataset.features.nrows()).collect(),
        })
    }

    /// The columns of the inputs and of the targets.
    fn feature_columns(&self, dataset: &Dataset) -> Result<(Vec<usize>, Vec<usize>)> {
        let names = &dataset.feature_names;
        let places: HashMap<&String, usize> = names.iter().zip(0..).collect();
        let find = |target: &String| {
            let missing = || Error::setting("targets", unknown("feature", target, names.iter().map(String::as_str)));
            places.get(target).copied().ok_or_else(missing)
        };
        let targets = self.targets.iter().map(find).gather()?;
        let taken: HashSet<&usize> = targets.iter().collect();
        let inputs: Vec<usize> = (0..names.len()).filter(|column| !taken.contains(column)).collect();
        if inputs.is_empty() {
            Err(Error::setting("targets", "`targets` leaves no feature as an input"))
        } else {
            Ok((inputs, targets))
        }
    }
}

fn role<'a>(dataset: &'a Dataset, key: &str, name: Option<&String>) -> Result<Option<&'a [String]>> {
    name.map(|name| dataset.column(key, name)).transpose()
}

#[derive(Clone, Copy, PartialEq)]
enum Marked {
    Train,
    Validation,
    Test,
}

impl Marked {
    fn of(mark: &str) -> Option<Self> {
        match mark.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "validation" | "valid" | "val" => Some(Self::Validation),
            "test" | "testing" => Some(Self::Test),
            _ => None,
        }
    }
}
