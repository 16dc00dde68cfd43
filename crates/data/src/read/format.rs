use schemars::JsonSchema;
use serde::Deserialize;

/// How a file is laid out. Each is needed only where the file leaves it in doubt.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Format {
    /// Whether the first row holds the columns' names.
    pub header: Option<bool>,
    /// What separates values: one character, `tab` or `whitespace`.
    pub delimiter: Option<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<String>,
    /// The text's encoding, such as `windows-1252`; by default UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// The sheet of a workbook, or the matrix of a .mat or .npz file.
    pub sheet: Option<String>,
    /// Whether each variable is a row of the file, and each pattern a column.
    pub transpose: bool,
    /// Numbers or words that stand for a missing feature, such as -999.
    #[schemars(extend("format" = "text"))]
    pub missing_values: Vec<String>,
}
