use std::ops::Range;

/// How the rows of a matrix depend on each other, which a surrogate keeps.
pub struct Dependence {
    /// The rows of each series or group. Together they are all of the rows.
    pub segments: Vec<Range<usize>>,
    /// Whether the rows of a segment follow one another in time.
    pub is_ordered: bool,
}
