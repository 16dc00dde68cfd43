//! The page of `reproduce`: an account of the claims, each with its figure and its checks.

use std::path::Path;

use autoassoc_api::runs::claims;
use autoassoc_api::{Account, Column, Result, Table};
use autoassoc_tables::{Overwrite, OwnedFiles, bytes};
use maud::{Markup, html};

use crate::files::PAGE;
use crate::html::{account, checks, document, image};
use crate::pictures::Picture;

const OWNER: &str = "ledger";
const CLAIMS: &str = "claims.csv";
const TITLE: &str = "What autoassociators learn";
const PREFACE: &str = "An autoassociator is a network that is trained to give back its input through a narrow layer, \
    the bottleneck. Each claim below was tested just now, by an experiment whose checks can fail. A control is a case \
    in which the claim must not hold. \"The paper\" is that of Bianchini, Frasconi and Gori (1995).";
const NOTATION: &str = "X has a pattern in each of its T rows, and Y the network's outputs. A is the encoder's matrix, \
    B the decoder's, p the bottleneck and μ the weight decay. λ₁ ≥ λ₂ ≥ … and u₁, u₂, … are the eigenvalues and \
    eigenvectors of X′X. The cost is ½‖Y − X‖².";

/// One experiment of the ledger.
pub struct Entry {
    /// Its name, which is also its folder's.
    pub name: String,
    /// How its claim is told.
    pub account: Account,
    /// Its rows of `claims`.
    pub claims: Table,
    /// Its answer in sentences, which stands in for a statement that it lacks.
    pub conclusions: Vec<String>,
    /// The panels of the figure that stands for it.
    pub pictures: Vec<Picture>,
}

/// Refuses, before any training, a folder in which the ledger's files are somebody else's.
pub fn check_ledger_outputs(folder: &Path, overwrite: &Overwrite) -> Result<()> {
    OwnedFiles::open(folder, OWNER, overwrite)?.check([CLAIMS, PAGE])
}

/// Writes `claims.csv`, and the page as `report.html`. Returns every entry's checks.
pub fn write_ledger(folder: &Path, entries: &[Entry], overwrite: &Overwrite) -> Result<Table> {
    let mut all = Table::default();
    entries.iter().for_each(|entry| all.append(&[], &entry.claims));
    let mut ordered: Vec<(usize, &Entry)> = entries.iter().enumerate().collect();
    ordered.sort_by_key(|(_, entry)| entry.account.position.unwrap_or(u32::MAX));
    let chapters: Vec<_> = ordered.chunk_by(|first, second| first.1.chapter() == second.1.chapter()).collect();
    let corrected = entries.iter().filter(|entry| entry.account.correction.is_some()).count();
    let body = html! {
        p { (PREFACE) }
        p.answer {
            (passed(&all)) " of " (all.height()) " checks pass."
            @if corrected > 0 { " We correct the paper on " (corrected) " of the " (entries.len()) " claims." }
        }
        nav {
            @for chapter in &chapters {
                div {
                    b { (chapter[0].1.chapter()) }
                    ul {
                        @for (index, entry) in *chapter {
                            li { a href={ "#claim-" (index) } { (entry.title()) } " " (entry.state()) }
                        }
                    }
                }
            }
        }
        p.note { (NOTATION) }
        @for chapter in &chapters {
            h2 { (chapter[0].1.chapter()) }
            @for (index, entry) in *chapter { (entry.section(*index)) }
        }
    };
    let mut owned = OwnedFiles::open(folder, OWNER, overwrite)?;
    owned.stage(CLAIMS, autoassoc_tables::table(CLAIMS.as_ref(), &all))?;
    owned.stage(PAGE, bytes(document(TITLE, &body).into_string()))?;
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
        self.account.title.as_deref().or(self.first(claims::CLAIM)).unwrap_or(&self.name)
    }

    fn chapter(&self) -> &str {
        self.account.chapter.as_deref().unwrap_or("Other experiments")
    }

    fn fails(&self) -> bool {
        passed(&self.claims) < self.claims.height()
    }

    fn state(&self) -> Markup {
        html! {
            @if self.fails() { span.state.bad { "fails" } }
            @else if self.account.correction.is_some() { span.state.corrected { "corrected" } }
            @else if self.claims.height() > 0 { span.state { "holds" } }
        }
    }

    fn section(&self, index: usize) -> Markup {
        let escaped = |byte: u8| {
            if byte.is_ascii_alphanumeric() || byte == b'_' { char::from(byte).into() } else { format!("%{byte:02X}") }
        };
        let folder: String = self.name.bytes().map(escaped).collect();
        html! {
            h3 id={ "claim-" (index) } { (self.title()) " " (self.state()) }
            (account(&self.account))
            @if self.account.statement.is_none() { @for sentence in &self.conclusions { p.answer { (sentence) } } }
            p.note {
                @if let Some(source) = self.first(claims::SOURCE) { (source) ". " }
                a href={ (folder) "/" (PAGE) } { "The full report of " (self.name) }
            }
            @if let Some(first) = self.pictures.first() {
                figure {
                    div.panels { @for picture in &self.pictures { (image(picture)) } }
                    figcaption { (self.account.caption.as_ref().unwrap_or(&first.chart.caption)) }
                }
            }
            @if self.claims.height() > 0 {
                details open[self.fails()] {
                    summary { (passed(&self.claims)) " of " (self.claims.height()) " checks pass" }
                    (checks(&format!("checks-{index}"), &self.claims))
                }
            }
        }
    }
}
