use autoassoc_api::{Error, Field, Result};
use schemars::JsonSchema;
use serde::Deserialize;

/// How a file is laid out. Each is needed only where the file leaves it in doubt.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Format {
    /// Whether the first row holds the columns' names.
    pub header: Option<bool>,
    /// How many rows the header has, with any rows of units; 0 for none. The header comes after any `skip_rows`.
    #[schemars(range(max = 1000))]
    pub header_rows: Option<usize>,
    /// How many rows to skip at the top of the file, blank ones included.
    pub skip_rows: usize,
    /// What separates values: one character, `tab` or `whitespace`.
    pub delimiter: Option<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<String>,
    /// The text's encoding, such as `windows-1252`; by default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// The sheet of a workbook. In a file of arrays it stands for `variables` with one name.
    pub sheet: Option<String>,
    /// The arrays to read from a netCDF, HDF5, .mat or .npz file, with their columns joined; by default the only one.
    #[schemars(extend("format" = "text", "x-takes-one" = true))]
    pub variables: Vec<String>,
    /// How many of an array's first axes are rows; by default 1. With 2, runs × times are rows, and a split never
    /// divides a run.
    #[schemars(range(min = 1))]
    pub row_axes: Option<usize>,
    /// Whether each variable is a row of the file, and each pattern a column. It reverses an array's axes.
    pub transpose: bool,
    /// Numbers or words that stand for a missing feature, such as -999.
    #[schemars(extend("format" = "text"))]
    pub missing_values: Vec<String>,
    /// A model's fields. Where `variables` and `row_axes` are not given, they are what gives these.
    #[serde(skip)]
    pub expected: Vec<Field>,
    /// A variable that has another use, and so is not the data.
    #[serde(skip)]
    pub reserved: Option<String>,
    /// The labels, groups and the like, which are not the data even if they have several axes.
    #[serde(skip)]
    pub roles: Vec<String>,
}

impl Format {
    /// The same, for rows like those that had these `fields`.
    pub fn expecting(&self, fields: &[Field]) -> Self {
        Self { expected: fields.to_vec(), ..self.clone() }
    }

    /// Refuses the keys that only text and workbooks have, rather than read rows that were meant to be skipped.
    pub(super) fn refuse_header_keys(&self) -> Result<()> {
        let given = [("skip_rows", self.skip_rows > 0), ("header_rows", self.header_rows.is_some())];
        refuse(given, "delimited text and workbooks")
    }

    /// Refuses the keys that do not apply to a table whose columns have types.
    pub(crate) fn refuse_for_typed_columns(&self) -> Result<()> {
        if self.transpose {
            let cause = "its columns have types, so it cannot be transposed; save it as CSV or .npy";
            return Err(Error::setting("transpose", cause));
        }
        self.refuse_header_keys().and(self.refuse_array_keys())
    }

    /// Refuses the keys that only arrays have.
    pub(super) fn refuse_array_keys(&self) -> Result<()> {
        let given = [("variables", !self.variables.is_empty()), ("row_axes", self.row_axes > Some(1))];
        refuse(given, "arrays, and this is a table; `columns` chooses a table's features")
    }
}

fn refuse(given: [(&str, bool); 2], purpose: &str) -> Result<()> {
    let stray = given.into_iter().find(|(_, is_given)| *is_given);
    stray.map_or(Ok(()), |(key, _)| Err(Error::setting(key, format!("`{key}` is for {purpose}"))))
}
