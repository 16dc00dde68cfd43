//! A file of any length through a saved model, a chunk at a time.

mod alarm;
pub mod columns;
mod inputs;
mod model;
mod output;
mod stream;

pub use alarm::Alarm;
pub use inputs::all_inputs;
pub use model::{Applicable, Intake, Pass, Series};
pub use stream::{Apply, Counts, apply, write_chunks};
