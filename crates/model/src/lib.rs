//! A fitted model in use: scaling, encoding, scoring, thresholds, bundles and files.
//!
//! [`Fitted`] is the one type for an autoencoder and a detector alike. [`scoring`] has what gives scaled rows their
//! scores, and the analyses judge with the same code.

mod alarm;
mod apply;
mod file;
mod fitted;
mod inspect;
mod parts;
mod portable;
mod rows;
pub mod scoring;
mod training;
mod variants;

pub use alarm::Alarm;
pub use apply::{Apply, Counts};
pub use file::check_output;
pub use fitted::{Fitted, Guarantee};
pub use inspect::{Assumptions, Inspect, Inspection};
pub use parts::{Intake, Kind, Member, Series};
pub use rows::Rows;
pub use training::Training;
