//! The index page of `reproduce`: each claim, with its checks and its figure.

use std::path::Path;

use autoassoc_api::{Result, Table};
use autoassoc_tables::{Overwrite, OwnedFiles, bytes};

use crate::Report;
use crate::html::{document, escape, figure, paragraph, table};

/// One experiment of the ledger.
pub struct Entry {
    /// Its name, which is also its folder's.
    pub name: String,
    /// Its rows of `claims`.
    pub claims: Table,
    /// Its report.
    pub report: Report,
}

/// Some rows of a `claims` table, for reading under their claim's name.
pub fn checks(claims: &Table, rows: &[usize]) -> Table {
    let mut shown = Table::default();
    for &row in rows {
        let prefix = if claims.get("control", row).is_true() { "control: " } else { "" };
        let check = ("check", format!("{prefix}{}", claims.get("check", row)).into());
        shown.push(
            [check]
                .into_iter()
                .chain(["measured", "expected", "passed"].map(|name| (name, claims.get(name, row).clone()))),
        );
    }
    shown
}

const OWNER: &str = "ledger";
const FILES: [&str; 2] = ["claims.csv", crate::PAGE];

/// Refuses, before any training, a folder in which the ledger's files are somebody else's.
pub fn check_ledger_room(folder: &Path, overwrite: &Overwrite) -> Result<()> {
    OwnedFiles::open(folder, OWNER, overwrite)?.check(FILES)
}

/// Writes `claims.csv`, and the index page as `report.html`.
pub fn write_ledger(folder: &Path, entries: &[Entry], overwrite: &Overwrite) -> Result<()> {
    let (mut all, mut contents, mut sections) = (Table::default(), String::new(), String::new());
    for (index, Entry { name, claims, report }) in entries.iter().enumerate() {
        all.append(&[], claims);
        let failures = claims.rows().into_iter().filter(|&row| !claims.get("passed", row).is_true()).count();
        let title = escape(&if claims.height() > 0 { claims.get("claim", 0).to_string() } else { name.clone() });
        let state = match (claims.height(), failures) {
            (0, _) => String::new(),
            (_, 0) => ": holds".into(),
            _ => ": <span class=bad>fails</span>".into(),
        };
        contents += &format!("<li><a href=\"#claim-{index}\">{title}</a>{state}</li>\n");
        let address: String = name
            .bytes()
            .map(|byte| {
                if byte.is_ascii_alphanumeric() || byte == b'_' {
                    char::from(byte).into()
                } else {
                    format!("%{byte:02X}")
                }
            })
            .collect();
        sections += &format!("<h2 id=\"claim-{index}\">{title}{state}</h2>\n");
        let source = claims
            .column("source")
            .and_then(|sources| sources[0].text())
            .map_or(String::new(), |source| escape(source) + ". ");
        sections += &format!("<p class=note>{source}<a href=\"{address}/report.html\">The full report</a></p>\n");
        if claims.height() > 0 {
            sections += &table(&format!("checks-{index}"), &checks(claims, &claims.rows()), usize::MAX);
        } else {
            sections.extend(report.conclusions.iter().map(|sentence| paragraph("answer", sentence)));
        }
        let figures: String = report.figures.iter().map(|(caption, svg)| figure(svg, caption, "")).collect();
        sections += &format!("<div class=figures>\n{figures}</div>\n");
    }
    let passed = all.numbers("passed", &all.rows()).iter().sum::<f64>();
    let headline = paragraph("answer", &format!("{passed} of {} checks pass.", all.height()));
    let page = document("The ledger of claims", &format!("{headline}<ul>\n{contents}</ul>\n{sections}"));
    let mut owned = OwnedFiles::open(folder, OWNER, overwrite)?;
    owned.stage(FILES[0], autoassoc_tables::table(FILES[0].as_ref(), &all))?;
    owned.stage(crate::PAGE, bytes(page))?;
    owned.commit()
}
