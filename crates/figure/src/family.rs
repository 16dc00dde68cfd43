//! The plugins that draw.

use crate::chart::Drawing;
use crate::view::View;

/// A plugin that makes charts from a sweep's tables. Every registered one is asked, for every report.
///
/// It sees no network and no data, so that a report can be rebuilt from the tables alone.
pub trait Figure: Send + Sync {
    /// Its charts; none where the tables that it reads are missing.
    fn draw(&self, view: &View) -> Drawing;
}

autoassoc_api::family!(Figure, "figure");
