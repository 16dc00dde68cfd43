//! The index page of `reproduce`: each claim, with its checks and its figure.

use std::path::Path;

use autoassoc_api::runs::claims;
use autoassoc_api::{Column, Result, Table};
use autoassoc_tables::{Overwrite, OwnedFiles, bytes};
use maud::{Markup, html};

use crate::Picture;
use crate::files::PAGE;
use crate::html::{checks, document, figure};

const OWNER: &str = "ledger";
const CLAIMS: &str = "claims.csv";

/// One experiment of the ledger.
pub struct Entry {
    /// Its name, which is also its folder's.
    pub name: String,
    /// Its rows of `claims`.
    pub claims: Table,
    /// Its answer in sentences, which stands in for the checks of one that has none.
    pub conclusions: Vec<String>,
    /// The pictures that stand for it.
    pub pictures: Vec<Picture>,
}

/// Refuses, before any training, a folder in which the ledger's files are somebody else's.
pub fn check_ledger_room(folder: &Path, overwrite: &Overwrite) -> Result<()> {
    OwnedFiles::open(folder, OWNER, overwrite)?.check([CLAIMS, PAGE])
}

/// Writes `claims.csv`, and the index page as `report.html`. Returns every entry's checks.
pub fn write_ledger(folder: &Path, entries: &[Entry], overwrite: &Overwrite) -> Result<Table> {
    let mut all = Table::default();
    entries.iter().for_each(|entry| all.append(&[], &entry.claims));
    let body = html! {
        p.answer { (passed(&all)) " of " (all.height()) " checks pass." }
        ul {
            @for (index, entry) in entries.iter().enumerate() {
                li { a href={ "#claim-" (index) } { (entry.title()) } (entry.state()) }
            }
        }
        @for (index, entry) in entries.iter().enumerate() { (entry.section(index)) }
    };
    let mut owned = OwnedFiles::open(folder, OWNER, overwrite)?;
    owned.stage(CLAIMS, autoassoc_tables::table(CLAIMS.as_ref(), &all))?;
    owned.stage(PAGE, bytes(document("The ledger of claims", &body).into_string()))?;
    owned.commit().map(|()| all)
}

fn passed(checks: &Table) -> usize {
    (0..checks.height()).filter(|&row| checks.is(claims::PASSED, row)).count()
}

impl Entry {
    fn first(&self, column: Column<String>) -> Option<&str> {
        self.claims.column(column)?.first()?.text()
    }

    fn title(&self) -> &str {
        self.first(claims::CLAIM).unwrap_or(&self.name)
    }

    fn state(&self) -> Markup {
        html! {
            @if passed(&self.claims) < self.claims.height() { ": " span.bad { "fails" } }
            @else if self.claims.height() > 0 { ": holds" }
        }
    }

    fn section(&self, index: usize) -> Markup {
        let escaped = |byte: u8| {
            if byte.is_ascii_alphanumeric() || byte == b'_' { char::from(byte).into() } else { format!("%{byte:02X}") }
        };
        let folder: String = self.name.bytes().map(escaped).collect();
        html! {
            h2 id={ "claim-" (index) } { (self.title()) (self.state()) }
            p.note {
                @if let Some(source) = self.first(claims::SOURCE) { (source) ". " }
                a href={ (folder) "/" (PAGE) } { "The full report" }
            }
            @if self.claims.height() > 0 {
                (checks(&format!("checks-{index}"), &self.claims))
            } @else {
                @for sentence in &self.conclusions { p.answer { (sentence) } }
            }
            div.figures { @for picture in &self.pictures { (figure(picture, &html! {})) } }
        }
    }
}
