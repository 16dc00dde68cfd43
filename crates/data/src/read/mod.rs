//! Users' files as named columns, whatever their format.

mod arrays;
mod chronology;
mod column;
mod dates;
mod dialect;
mod format;
mod heading;
mod limits;
mod number;
mod open;
mod reader;
mod records;
mod text;
mod workbook;

pub use chronology::chronology;
pub use column::{Column, Content, Sheet};
pub use format::Format;
pub(crate) use limits::admit;
pub use reader::Reader;
pub use text::read_text;
