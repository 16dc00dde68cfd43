//! What `compare` and `detect` share: data is named, an experiment is written for it, and its models are saved.

mod asking;
mod request;
mod source;
mod subject;

pub use asking::{Answered, Asked, SavedModel};
pub use request::{Policy, Request};
pub use subject::Subject;
