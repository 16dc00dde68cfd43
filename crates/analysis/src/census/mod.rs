//! Where restarts end: the distinct solutions, and how alike the runs are that reach none.

mod figure;
mod likeness;
mod matching;
mod study;
mod table;
mod words;

pub use figure::CensusFigure;
pub use study::Census;
