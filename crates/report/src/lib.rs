//! Renders a sweep's tables, its studies' answers and its figures as files and one HTML page. It names no plugin.

mod chart;
mod files;
mod footnotes;
mod html;
mod latex;
mod ledger;
pub mod markup;
mod methods;
mod opening;
mod page;
mod pictures;
mod summary;

pub use files::{PAGE, Report, check_outputs, write};
pub use ledger::{Entry, check_ledger_outputs, write_ledger};
pub use opening::answer_html;
pub use pictures::Picture;
pub use summary::Summary;
