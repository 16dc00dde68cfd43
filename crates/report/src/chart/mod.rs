//! A chart's drawing, by kuva.

mod draw;
mod raster;
mod ruler;
mod sheet;
mod text;

pub use sheet::{pdf, svg};
