use schemars::JsonSchema;
use serde::Deserialize;

/// How a file is laid out. Each is needed only where the file leaves it in doubt.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct Format {
    /// Whether the first row holds the columns' names.
    pub header: Option<bool>,
    /// What separates values: one character, or `whitespace`.
    pub delimiter: Option<String>,
    /// The decimal mark: `.` or `,`.
    pub decimal: Option<String>,
    /// The sheet of a workbook, or the matrix of a .mat or .npz file.
    pub sheet: Option<String>,
}
