//! Which rows are unlike the normal ones?

mod design;
mod model;
mod request;
mod rows;
mod survey;

pub use request::{Detect, Detection};
