//! A file of any length through a saved model, a chunk at a time.

mod columns;
mod decode;
mod inputs;
mod output;
mod stream;

pub use stream::{Apply, Counts};
