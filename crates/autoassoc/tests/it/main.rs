//! The product's tests, as one program so that they link once.

mod answers;
mod bad_input;
mod basins;
mod claims;
mod comparing;
mod detecting;
mod engines;
mod figures;
mod library;
mod limits;
mod manual;
mod model_files;
mod modern;
mod optimizers;
mod outside_plugins;
mod overwriting;
mod racing;
mod readers;
mod reference;
mod reports;
mod resuming;
mod splits;
mod support;
mod sweeps;
mod verdicts;
