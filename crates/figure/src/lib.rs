//! Charts as plain data, the plugins that make them from a sweep's tables, and the names and colours that they share.

mod chart;
mod choice;
mod family;
pub mod names;
mod spacing;
mod view;

pub use chart::{Axis, BLACK, Chart, ColourBar, Drawing, Field, GREY, Look, PALETTE, Scale, Series, Style};
pub use choice::{Subject, choose};
pub use family::Figure;
pub use spacing::spaced;
pub use view::{Configuration, MOST_MIXED, MOST_PANELS, MOST_ROWS, MOST_SERIES, Panel, View, counted};
