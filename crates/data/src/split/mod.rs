//! From a dataset to the scaled rows of one run.

mod annotations;
mod division;
mod encoding;
mod explanation;
mod factor;
mod partition;
mod recording;
mod repeats;
mod role;
mod sampler;
mod settings;
mod splitter;
mod strategy;
mod surrogates;
mod tags;

pub use division::Division;
pub use partition::Partition;
pub use role::Role;
pub use settings::{Anomalies, DataSettings, Grouping, HoldOut, InputSettings, SplitMethod};
pub use splitter::{Part, Splitter};
