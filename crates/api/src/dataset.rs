use std::collections::BTreeMap;

use crate::{Error, Matrix, Result, unknown};

/// What an experiment needs of a dataset besides its features.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Columns that play a role, such as grouping rows. They are kept as text and are no features.
    pub role_columns: Vec<String>,
}

/// A plugin that supplies a dataset.
pub trait Source: Send + Sync {
    /// Reads or generates the rows.
    fn load(&self, request: &Request) -> Result<Dataset>;
}

crate::family!(Source, "dataset");

/// Unscaled rows, as read or generated.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// The features. NaN marks a gap, which is filled from the row's other values and is not scored.
    pub features: Matrix,
    /// The name of each feature.
    pub feature_names: Vec<String>,
    /// What each feature's squared error is multiplied by, in scaled units; empty if they all count alike.
    pub weights: Vec<f64>,
    /// The columns that play a role, a value for each row.
    pub columns: BTreeMap<String, Vec<String>>,
    /// The column of classes.
    pub label: Option<String>,
    /// The column whose rows stay together, and are scored together, unless the experiment says otherwise.
    pub group: Option<String>,
    /// The column that numbers an array's runs, which stay together unless there is a `group`, but are scored by rows.
    pub runs: Option<String>,
    /// The column that marks rows as `train` or `test`, unless the experiment says otherwise.
    pub given_split: Option<String>,
    /// Whether that column says which of two files a row came from, so that no other split may be used.
    pub has_test_file: bool,
    /// Whether the rows are known to be a sample that is only sorted, so that they are never taken for a recording.
    pub is_sorted_sample: bool,
    /// The rows' order in time, earliest first, if they have times.
    pub chronology: Option<Vec<usize>>,
    /// Each row's time, in any unit; empty if only their order is known.
    pub times: Vec<f64>,
    /// The column whose values each have a series of their own, unless the experiment says otherwise.
    pub series: Option<String>,
    /// The column that has those times.
    pub time: Option<String>,
    /// If the times are dates, and so are in seconds, the earliest as it is written.
    pub first_date: Option<String>,
    /// The column that pictures are coloured by, and its value in each row, where that is asked for.
    pub colour: Option<(String, Vec<String>)>,
    /// Whether a saved model fills a missing value too, and does not leave its row unscored.
    pub fills_gaps: bool,
    /// How its file's cells became features, which a saved model does again.
    pub coding: crate::Coding,
    /// Each row's number among its file's rows of data, from 1; empty if they are simply counted.
    pub row_numbers: Vec<usize>,
    /// The file's rows that were left out for their gaps. Each breaks the windows of its series.
    pub left_out: LeftOut,
    /// The width in pixels, if each row is an image.
    pub image_width: Option<usize>,
    /// What was read and what was left out, for the user to see.
    pub notes: Vec<String>,
}

/// Rows of a file that are not among a dataset's.
#[derive(Clone, Debug, Default)]
pub struct LeftOut {
    /// For each, how many of the dataset's rows come before it.
    pub positions: Vec<usize>,
    /// Each one's time, which is NaN if it has none; empty if the dataset has no times.
    pub times: Vec<f64>,
    /// Their values in the columns that play a role.
    pub columns: BTreeMap<String, Vec<String>>,
}

impl Dataset {
    /// Rows with no labels, and features named `x1`, `x2`, ….
    pub fn new(features: Matrix) -> Self {
        Self {
            feature_names: (1..=features.ncols()).map(|index| format!("x{index}")).collect(),
            features,
            columns: BTreeMap::new(),
            label: None,
            group: None,
            runs: None,
            weights: vec![],
            given_split: None,
            has_test_file: false,
            is_sorted_sample: false,
            chronology: None,
            times: vec![],
            series: None,
            time: None,
            first_date: None,
            colour: None,
            fills_gaps: false,
            coding: crate::Coding::default(),
            row_numbers: vec![],
            left_out: LeftOut::default(),
            image_width: None,
            notes: vec![],
        }
    }

    /// The same rows with their classes in the column `label`.
    pub fn with_labels(mut self, labels: Vec<String>) -> Self {
        self.columns.insert("label".into(), labels);
        self.label = Some("label".into());
        self
    }

    /// A row's number among its file's rows of data, from 1, as `apply` gives it.
    pub fn row_number(&self, row: usize) -> usize {
        self.row_numbers.get(row).copied().unwrap_or(row + 1)
    }

    /// Each row's class.
    pub fn labels(&self) -> Option<&[String]> {
        self.columns.get(self.label.as_ref()?).map(Vec::as_slice)
    }

    /// The column that the setting `key` names.
    pub fn column(&self, key: &str, name: &str) -> Result<&[String]> {
        let known = || self.columns.keys().map(String::as_str);
        let column = self.columns.get(name).map(Vec::as_slice);
        column.ok_or_else(|| Error::setting(key, unknown("column", name, known())))
    }

    /// Refuses rows that nothing can be trained on, and parts that do not fit them.
    pub fn check(&self) -> Result<()> {
        let (rows, features) = self.features.shape();
        if rows == 0 || features == 0 {
            return Err(Error::input(format!("the data has no {}", if rows == 0 { "rows" } else { "features" })));
        }
        if self.feature_names.len() != features {
            return Err(Error::input(format!("there are {} names for {features} features", self.feature_names.len())));
        }
        let is_positive = |weight: &f64| weight.is_finite() && *weight > 0.0;
        if ![0, features].contains(&self.weights.len()) || !self.weights.iter().all(is_positive) {
            return Err(Error::input(format!("`weights` must have a number above 0 for each of {features} features")));
        }
        if let Some((name, values)) = self.columns.iter().find(|(_, values)| values.len() != rows) {
            return Err(Error::input(format!("`{name}` has {} values for {rows} rows", values.len())));
        }
        for (name, column) in
            self.feature_names.iter().zip((0..features).map(|column| self.features.col_as_slice(column)))
        {
            // Without a branch, so that the usual column is passed over quickly.
            let has_any = column.iter().fold(false, |has_any, value| has_any | value.is_infinite());
            if let Some(row) = has_any.then(|| column.iter().position(|value| value.is_infinite())).flatten() {
                return Err(Error::input(format!("`{name}` is infinite in row {}", self.row_number(row))));
            }
        }
        Ok(())
    }

    /// A hash of what decides its windows and its split, beyond the rows that [`digest`](Self::digest) stands for.
    pub fn order_digest(&self) -> String {
        let LeftOut { positions, times, columns } = &self.left_out;
        let order = serde_json::json!([positions, times, columns, self.series, self.time, self.is_sorted_sample]);
        blake3::hash(order.to_string().as_bytes()).to_hex()[..16].to_owned()
    }

    /// A hash of its rows, and of the roles of its columns.
    pub fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let roles = (&self.label, &self.group, &self.given_split, &self.chronology, self.image_width);
        let text = serde_json::json!([self.feature_names, self.columns, roles]);
        hasher.update(text.to_string().as_bytes());
        hasher.update(&self.times.iter().flat_map(|time| time.to_le_bytes()).collect::<Vec<u8>>());
        if self.fills_gaps {
            hasher.update(b"fills gaps");
        }
        // The width is left out, so that the same numbers are the same data in any format.
        if !self.coding.missing_values.is_empty() || !self.coding.categories.is_empty() {
            hasher
                .update(serde_json::json!([self.coding.missing_values, self.coding.categories]).to_string().as_bytes());
        }
        if !self.weights.is_empty() || !self.coding.fields.is_empty() || self.runs.is_some() {
            hasher.update(serde_json::json!([self.weights, self.coding.fields, self.runs]).to_string().as_bytes());
        }
        if let Some(colour) = &self.colour {
            hasher.update(serde_json::json!(colour).to_string().as_bytes());
        }
        let mut bytes = vec![];
        for values in (0..self.features.ncols()).flat_map(|column| self.features.col_as_slice(column).chunks(1 << 13)) {
            bytes.clear();
            // Adding zero makes −0 and 0 the same.
            bytes.extend(values.iter().map(|value| (value + 0.0).to_le_bytes()));
            hasher.update(bytes.as_flattened());
        }
        hasher.finalize().to_hex()[..32].to_owned()
    }
}
