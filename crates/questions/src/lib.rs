//! The policies of `compare` and `detect`: which splits, candidates and budgets, and which model is saved.
//!
//! A [`Request`] names some data. Its [`Policy`] looks at the rows and designs an ordinary experiment for them. Once that
//! has run, the policy makes a model of the results for each dataset.

mod compare;
mod detect;
mod folder;
mod request;
mod source;
mod subject;

pub use compare::{Compare, Comparison, Effort};
pub use detect::{Detect, Detection};
pub use folder::{MODEL, OwnFiles};
pub use request::{Models, Outcome, Policy, Request, plan_for};
pub use subject::Subject;
