//! What `compare` and `detect` share: data is named, an experiment is written for it, and its models are saved.

mod asking;
mod inputs;

pub use asking::{Answered, Asked, Question, SavedModel};
pub use inputs::{Inputs, Subject};
