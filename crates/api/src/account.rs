use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How an experiment's claim is told, on its own page and on that of `reproduce`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Account {
    /// The claim's title, in words.
    pub title: Option<String>,
    /// The claim, in a sentence or two.
    pub statement: Option<String>,
    /// The claim as a formula, in plain text.
    pub formula: Option<String>,
    /// Where the claim differs from its source, and how. The page then calls it corrected.
    pub correction: Option<String>,
    /// The heading that it stands under.
    pub chapter: Option<String>,
    /// Its place in the order of reading, the least first.
    pub position: Option<u32>,
    /// Its `figure` there shows only the runs whose columns have these values, as in a check's `where`.
    pub figure_where: crate::Settings,
    /// Of the charts of its `figure`, shows the first whose title contains each of these; by default the first of all.
    pub panels: Vec<String>,
    /// What its figure shows, in the place of the figure's own caption.
    pub caption: Option<String>,
}
