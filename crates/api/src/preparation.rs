//! What was done to a dataset's rows beside scaling them, which a saved model does again to new rows.

use autoassoc_numerics::{Filled, Imputer, Matrix, MatrixRef, Scaler};
use serde::{Deserialize, Serialize};

use crate::Field;

/// It is kept in stores and model files as JSON, so a field may be added, with a default, but never changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preparation {
    /// In a model of format 2, the mean that fills a gap in each column that is read, and is scored as if observed.
    pub fills: Option<Vec<f64>>,
    /// With `missing = "fill"`, what fills a gap from its row's other values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imputer: Option<Imputer>,
    /// The inputs that were constant in training, under a scaling that gives each column a unit of its own.
    pub constant: Vec<usize>,
    /// The scaled value of any departure in one of those: √T, as if it had been the only one among T training rows.
    pub departure: f64,
    /// How an input is made of consecutive rows.
    pub window: Option<Window>,
    /// How a file's cells became features.
    pub coding: Coding,
}

/// How a file's cells become features.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Coding {
    /// The numbers and words that stand for a missing value.
    pub missing_values: Vec<String>,
    /// The columns that become a feature for each level.
    pub categories: Vec<Category>,
    /// The file's number of columns, if they had no names, so that one of another layout can be told.
    pub width: Option<usize>,
    /// The arrays whose cells the first features are; none for a table.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Field>,
}

/// A categorical column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Category {
    /// Its name.
    pub column: String,
    /// Its values.
    pub levels: Vec<String>,
}

impl Category {
    /// The names of its features, such as `season=winter`.
    pub fn features(&self) -> impl Iterator<Item = String> {
        self.levels.iter().map(|level| format!("{}={level}", self.column))
    }
}

/// An input made of consecutive rows, the earliest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// How many rows.
    pub length: usize,
    /// The columns of each.
    pub columns: Vec<String>,
    /// The column whose values each have a series of their own.
    pub group: Option<String>,
    /// A further column that does, where there were both a `series` and a `group`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub within: Option<String>,
    /// The column that put the rows in order.
    pub time: Option<String>,
    /// A longer step in time breaks a series.
    pub longest_step: Option<f64>,
    /// Whether many rows of one series had the same time, as those of several machines would.
    pub shares_times: bool,
}

impl Window {
    /// The inputs' names, such as `speed[t-1]`.
    pub fn input_names(&self) -> Vec<String> {
        let name = |lag: usize, column| if lag == 0 { format!("{column}[t]") } else { format!("{column}[t-{lag}]") };
        (0..self.length).rev().flat_map(|lag| self.columns.iter().map(move |column| name(lag, column))).collect()
    }
}

impl Preparation {
    /// Whether scaling is all that there is to do.
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// The columns that a file needs, to give the model these `inputs`.
    pub fn columns<'a>(&'a self, inputs: &'a [String]) -> &'a [String] {
        self.window.as_ref().map_or(inputs, |window| &window.columns)
    }

    /// Refuses one that does not fit that many inputs, as an edited file may have.
    pub fn check(&self, inputs: usize) -> crate::Result<()> {
        let (length, columns) =
            self.window.as_ref().map_or((1, inputs), |window| (window.length, window.columns.len()));
        let fits = length.checked_mul(columns) == Some(inputs)
            && self.fills.as_ref().is_none_or(|fills| fills.len() == columns)
            && self.imputer.as_ref().is_none_or(|imputer| imputer.fits(columns))
            && Field::fit(&self.coding.fields, columns)
            && self.constant.iter().all(|&input| input < inputs);
        if fits {
            Ok(())
        } else {
            Err(crate::Error::input(format!("its `preparation` does not fit its {inputs} inputs")))
        }
    }

    /// The rows with their gaps filled, if they have any and it has an [`imputer`](Self::imputer).
    pub fn fill(&self, rows: MatrixRef) -> Option<Filled> {
        Filled::new(self.imputer.as_ref()?, rows)
    }

    /// The oldest format of a model file that can hold it.
    pub fn model_format(&self) -> u32 {
        let is_within = self.window.as_ref().is_some_and(|window| window.within.is_some());
        match self {
            _ if self.imputer.is_some() || is_within => 3,
            _ if self.is_plain() => 1,
            _ => 2,
        }
    }

    /// Zeroes the inputs of `scaled` rows that have no unit. Returns the rows with their departures marked, if any.
    pub fn clear_constant(&self, scaler: &Scaler, scaled: &mut Matrix) -> Option<Matrix> {
        let marked = self.mark_departures(scaler, scaled).then(|| scaled.clone());
        self.constant.iter().for_each(|&input| scaled.col_mut(input).fill(0.0));
        marked
    }

    /// Replaces each departure from a constant in `scaled` rows by one of a fixed size. Returns whether there is any.
    fn mark_departures(&self, scaler: &Scaler, scaled: &mut Matrix) -> bool {
        let mut has_any = false;
        for &input in &self.constant {
            for value in scaled.col_as_slice_mut(input) {
                let departs = departs(*value, scaler.offset[input]);
                *value = if departs { self.departure.copysign(*value) } else { 0.0 };
                has_any |= departs;
            }
        }
        has_any
    }
}

/// Whether that difference from a `constant` is more than rounding.
pub fn departs(difference: f64, constant: f64) -> bool {
    difference.abs() > 32.0 * f64::EPSILON * constant.abs()
}
