//! Users' files as named columns, whatever their format.

mod arff;
mod arrays;
mod chronology;
mod column;
mod content;
mod dates;
mod dialect;
mod features;
mod format;
mod heading;
mod limits;
mod matlab;
mod number;
mod numeric_names;
mod open;
mod reader;
mod records;
mod sheet;
mod text;
mod typed;
mod unread;
mod variables;
mod workbook;

pub(crate) use chronology::times_beside;
pub use chronology::{all_times, chronology};
pub use column::{Column, Kind};
pub use content::Content;
pub use features::Features;
pub use format::Format;
pub(crate) use limits::admit;
pub(crate) use number::level;
pub use open::Reopener;
pub use reader::Reader;
pub use sheet::{Sheet, empty_rows_note};
pub use text::read_text;
