//! Does nonlinearity help on this data? It writes an experiment, runs it, and saves the best model.

mod design;
mod recipe;
mod request;
mod run;

pub use recipe::Effort;
pub use request::Compare;
pub use run::{Compared, PreparedComparison};
