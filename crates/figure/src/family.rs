//! The plugins that draw.

use crate::{Chart, View, spaced};

/// A plugin that makes charts from a sweep's tables. Every registered one is asked, for every report.
///
/// It sees no network and no data, so that a report can be rebuilt from the tables alone.
pub trait Figure: Send + Sync {
    /// Its charts; none where the tables that it reads are missing.
    fn draw(&self, view: &View) -> Drawing;
}

autoassoc_api::family!(Figure, "figure");

/// The charts of one figure.
#[derive(Default)]
pub struct Drawing {
    /// The charts, in their order on the page.
    pub charts: Vec<Chart>,
    /// How many more there would be if there were room. The report says so.
    pub omitted: usize,
}

impl Drawing {
    /// A chart for each of the `subjects`, or for `most` of them, evenly spaced.
    pub fn of<T>(subjects: Vec<T>, most: usize, draw: impl Fn(T) -> Option<Chart>) -> Self {
        let omitted = subjects.len().saturating_sub(most);
        Self { charts: spaced(subjects, most).into_iter().filter_map(draw).collect(), omitted }
    }
}
