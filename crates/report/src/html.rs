//! The pieces of a page that works offline. Whatever is not [`Markup`] is escaped.

use autoassoc_api::runs::claims;
use autoassoc_api::{Cell, CellType, Table, row};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::Picture;
use crate::markup::{is_numeric, printable};

/// It forbids any request, so that nothing in a page can reach the network.
const POLICY: &str = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// A table with more rows than this can be filtered.
const FEW_ROWS: usize = 8;
/// A cell with more bytes than this may take several lines.
const LONG_TEXT: usize = 24;

/// A whole page.
pub fn document(title: &str, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                link rel="icon" href="data:,";
                title { (title) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { (title) }
                (body)
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    }
}

/// As an image, a picture's SVG can run nothing and shares no ids with the others.
pub fn image(picture: &Picture) -> Markup {
    let svg = picture.svg.replace('%', "%25").replace('#', "%23").replace('\n', "%0A");
    html! { img alt=(picture.chart.title) src={ "data:image/svg+xml;charset=utf-8," (svg) }; }
}

/// A picture above its caption.
pub fn figure(picture: &Picture, links: &Markup) -> Markup {
    html! { figure { (image(picture)) figcaption { (picture.chart.caption) " " (links) } } }
}

/// Text with what stands between backticks as code.
pub fn prose(text: &str) -> Markup {
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (piece) } } @else { (piece) }
        }
    }
}

/// A remark in small print.
pub fn note(text: &str) -> Markup {
    html! { p.note { (prose(text)) } }
}

/// A claim, its formula and any correction.
pub fn account(account: &autoassoc_api::Account) -> Markup {
    html! {
        @if let Some(statement) = &account.statement { p { (statement) } }
        @if let Some(formula) = &account.formula { p.formula { (formula) } }
        @if let Some(correction) = &account.correction { p { b.corrected { "Corrected." } " " (correction) } }
    }
}

/// At most `most` rows, which sort at a click on a heading; with more than a few, they filter too.
pub fn table(id: &str, table: &Table, most: usize) -> Markup {
    let columns: Vec<_> = table.columns().collect();
    html! {
        @if table.height() > FEW_ROWS {
            input type="search" placeholder="Filter rows" aria-label="Filter rows" data-table=(id);
            " " output id={ (id) "-count" } {}
        }
        div.scroll {
            table id=(id) {
                thead { tr {
                    @for (name, cell_type, _) in &columns {
                        th class=[is_numeric(*cell_type).then_some("n")] { button { (printable(name)) } }
                    }
                } }
                tbody {
                    @for row in 0..table.height().min(most) {
                        tr { @for (name, cell_type, cells) in &columns { (cell(name, *cell_type, &cells[row])) } }
                    }
                }
            }
        }
        @if table.height() > most {
            p.note { "The first " (most) " of " (table.height()) " rows are shown; the CSV beside this page has all." }
        }
    }
}

fn cell(column: &str, cell_type: CellType, cell: &Cell) -> Markup {
    let class = match cell {
        Cell::Bool(false) if column == claims::PASSED.name() => Some("bad"),
        Cell::Text(text) if text.len() > LONG_TEXT => Some("long"),
        _ => is_numeric(cell_type).then_some("n"),
    };
    // The digits that are not shown still decide the order.
    let exact = if let Cell::Float(value) = cell { Some(format!("{value:e}")) } else { None };
    html! { td class=[class] data-v=[exact] { (printable(&cell.brief())) } }
}

/// The rows of `claims`, for reading under their claim's name.
pub fn checks(id: &str, all: &Table) -> Markup {
    let mut shown = Table::default();
    for row in all.rows() {
        let prefix = if all.is(claims::CONTROL, row) { "control: " } else { "" };
        let check = row![claims::CHECK => format!("{prefix}{}", all.get(claims::CHECK, row))];
        let others = [claims::MEASURED.name(), claims::EXPECTED.name(), claims::PASSED.name()];
        shown.push(check.into_iter().chain(others.map(|name| (name, all.get(name, row).clone()))));
    }
    table(id, &shown, usize::MAX)
}
