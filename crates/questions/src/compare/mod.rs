//! Does nonlinearity help on this data?

mod design;
mod model;
mod recipe;
mod request;
mod surrogates;
pub(crate) mod trial;

pub use recipe::Effort;
pub use request::{Compare, Comparison};
