//! The typed description of an experiment, and its TOML form in both directions.
//!
//! An [`Experiment`] says where a description comes from. It resolves to a [`Design`], which a program may also build
//! directly. A design's blocks have axes, and an [`Expansion`] has every value of those, checked against the [`Plugins`].

mod block;
mod check;
mod describe;
mod design;
mod expand;
mod expansion;
mod experiment;
mod field;
mod grid;
mod include;
mod keys;
mod node;
mod overrides;
mod placement;
mod plain;
mod plugins;
mod range;
mod select;

pub use block::Block;
pub use check::{Check, CheckResult};
pub use describe::describe;
pub use design::{Design, Origins, Seeds};
pub use expansion::Expansion;
pub use experiment::Experiment;
pub use field::Field;
pub use grid::{Candidates, ONLY_WITH, Space, Variant};
pub use keys::{Heading, MOST_RUNS};
pub use node::Origin;
pub use plugins::{AnalysisSettings, Catalogue, FamilySchema, KindSchema, Plugins, Stages};
pub use select::{Heat, Select};
