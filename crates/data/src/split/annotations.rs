//! What the settings and a dataset's columns say about each row, before any is held out.

use std::collections::BTreeSet;

use autoassoc_api::{Dataset, Error, Result, unknown};

use super::factor::Factor;
use super::role::Role;
use super::settings::{DataSettings, Grouping, SplitMethod};
use crate::read::level;
use crate::test_rows::UNLABELLED;

/// Each field has an entry for each row, or is `None` where the settings do not ask for it.
#[derive(Clone)]
pub struct Annotations {
    /// The roles that a given split marks.
    pub marks: Option<Vec<Role>>,
    pub is_normal: Option<Vec<bool>>,
    pub labels: Option<Factor>,
    /// Rows that stay on one side of a split.
    pub groups: Option<Factor>,
    /// Rows that follow one another in time.
    pub series: Option<Factor>,
    /// Rows that are scored together.
    pub cases: Option<Factor>,
    /// Rows that have a model of their own.
    pub members: Option<Factor>,
}

impl Annotations {
    pub fn read(settings: &DataSettings, dataset: &Dataset) -> Result<Self> {
        let Grouping { group, series, score_by, model_per } = &settings.grouping;
        // Rows that are scored together must not be on both sides of a split either.
        let group = group.as_ref().or(score_by.as_ref()).or(dataset.group.as_ref());
        let group = group.or(dataset.runs.as_ref().filter(|_| series.is_none()));
        let label = dataset.label.as_ref().filter(|_| dataset.labels().is_some());
        Ok(Self {
            marks: marks(settings, dataset)?,
            is_normal: settings.anomalies.normal.as_ref().map(|normal| normal_rows(dataset, normal)).transpose()?,
            labels: Factor::find(dataset, "label", label)?,
            cases: Factor::find(dataset, "score_by", score_by.as_ref().or(dataset.group.as_ref()))?,
            groups: Factor::find(dataset, "group", group)?,
            series: Factor::find(dataset, "series", series.as_ref().or(group).or(dataset.series.as_ref()))?,
            members: Factor::find(dataset, "model_per", model_per.as_ref())?,
        })
    }

    /// Whether a given split marks that row so.
    pub fn is_marked(&self, row: usize, role: Role) -> bool {
        self.marks.as_ref().is_some_and(|marks| marks[row] == role)
    }

    /// Whether it marks any row so.
    pub fn has_mark(&self, role: Role) -> bool {
        self.marks.as_ref().is_some_and(|marks| marks.contains(&role))
    }

    /// What a stratified split keeps in proportion.
    pub fn classes(&self) -> Option<&Factor> {
        self.members.as_ref().or(self.labels.as_ref())
    }
}

/// `None` unless the split is given.
fn marks(settings: &DataSettings, dataset: &Dataset) -> Result<Option<Vec<Role>>> {
    let hold_out = &settings.hold_out;
    // Beside a test file, these methods say how the other rows are drawn.
    let suits_test_file = !matches!(hold_out.split, SplitMethod::Stratified | SplitMethod::Grouped);
    if dataset.has_test_file && (!suits_test_file || hold_out.split_column.is_some()) {
        let fix = "`test_path` decides the test rows; remove `split` and `split_column`";
        return Err(Error::setting("test_path", fix));
    }
    let is_given = match hold_out.split {
        SplitMethod::Given => true,
        SplitMethod::Auto => dataset.has_test_file || hold_out.split_column.is_some(),
        _ => dataset.has_test_file,
    };
    if !is_given {
        return Ok(None);
    }
    let Some(column) = hold_out.split_column.as_ref().or(dataset.given_split.as_ref()) else {
        return Err(Error::setting("split", "split = \"given\" needs a `split_column`"));
    };
    if hold_out.test_fraction > 0.0 {
        return Err(Error::setting("test_fraction", "a given split has its own test rows; remove `test_fraction`"));
    }
    let role = |mark: &String| match mark.to_lowercase().as_str() {
        "train" | "training" => Ok(Role::Train),
        "validation" | "valid" | "val" => Ok(Role::Validation),
        "test" | "testing" => Ok(Role::Test),
        _ => Err(Error::setting("split_column", unknown("mark", mark, ["train", "validation", "test"]))),
    };
    dataset.column("split_column", column)?.iter().map(role).collect::<Result<_>>().map(Some)
}

/// Which rows have the `normal` label, or none at all.
fn normal_rows(dataset: &Dataset, normal: &str) -> Result<Vec<bool>> {
    let labels = dataset.labels().ok_or_else(|| Error::setting("normal", "`normal` needs a `label` column"))?;
    let mut known: BTreeSet<&str> = labels.iter().map(String::as_str).collect();
    let has_unlabelled = known.remove(UNLABELLED);

    // Labels match by their spelling, or failing that as numbers: a file's `01` is a user's `1`.
    let mut matching: Vec<&str> = known.iter().copied().filter(|label| level(label) == level(normal)).collect();
    if matching.is_empty() {
        let is_equal = |label: &&str| label.parse::<f64>().is_ok_and(|number| normal.parse() == Ok(number));
        matching = known.iter().copied().filter(is_equal).collect();
    }
    // A test file may hold nothing but anomalies of one label.
    let is_all_anomalies = has_unlabelled && known.len() <= 1;
    if matching.is_empty() && !is_all_anomalies {
        return Err(Error::setting("normal", unknown("label", normal, known)));
    }
    Ok(labels.iter().map(|label| label == UNLABELLED || matching.contains(&label.as_str())).collect())
}
