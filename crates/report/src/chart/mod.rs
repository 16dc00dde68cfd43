//! A chart's drawing, by kuva.

mod draw;
mod ruler;
mod text;

pub use draw::svg;
