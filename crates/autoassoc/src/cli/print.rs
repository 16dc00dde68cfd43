//! Lines and tables for the terminal.

use std::io::Write;

use autoassoc_api::runs::claims;
use autoassoc_api::{Cell, Table, row};
use autoassoc_report::markup::{aligned, printable};
use autoassoc_runner::Plan;
use autoassoc_tables::DatasetRecord;
use serde_json::json;

use crate::{Certificate, Results};

/// The most rows of a table that are printed.
pub const MOST_ROWS: usize = 80;

/// Prints a line. A reader that has gone, as `head` does, is no reason to stop the work.
pub fn say(text: impl std::fmt::Display) {
    let lines: Vec<String> = text.to_string().split('\n').map(printable).collect();
    writeln!(std::io::stdout(), "{}", lines.join("\n")).ok();
}

/// As [`say`], on stderr.
pub fn remark(text: &str) {
    writeln!(std::io::stderr(), "{}", printable(text)).ok();
}

pub fn what_was_read(plan: &Plan) {
    for DatasetRecord { dataset, notes, splits, .. } in plan.dataset_records() {
        if !notes.is_empty() {
            say(format!("read {dataset}: {}\n", [notes, splits].concat().join("\n  ")));
        } else if !splits.is_empty() {
            say(format!("{dataset}, {}\n", splits.join("\n  ")));
        }
    }
}

pub fn summary(results: &Results) {
    if let Some(report) = &results.report {
        say(format!("Medians of each configuration:\n{}", aligned(&report.summary, MOST_ROWS)));
    }
}

/// The table of each answer that has something to say.
pub fn answer_tables(results: &Results) {
    let answers = results.manifest.answers.iter().filter(|answer| !answer.sentences.is_empty());
    answers.for_each(|answer| say(aligned(&answer.brief, MOST_ROWS)));
}

pub fn conclusions(results: &Results) {
    results.conclusions().iter().for_each(say);
}

/// Each claim with its source, above its checks.
pub fn ledger(checks: &Table) {
    const HEADING: &str = "claim (source)";
    let mut table = Table::default();
    for rows in checks.rows().chunk_by(|&a, &b| checks.get(claims::CLAIM, a) == checks.get(claims::CLAIM, b)) {
        let source = checks.text(claims::SOURCE, rows[0]).map_or(String::new(), |source| format!(" ({source})"));
        let claim = format!("{}{source}", checks.get(claims::CLAIM, rows[0]));
        table.push(row![HEADING => claim, "measured" => "", "expected" => "", "passed" => ""]);
        for &row in rows {
            let prefix = if checks.is(claims::CONTROL, row) { "control: " } else { "" };
            table.push(row![
                HEADING => format!("  {prefix}{}", checks.get(claims::CHECK, row)),
                "measured" => checks.text(claims::MEASURED, row),
                "expected" => checks.text(claims::EXPECTED, row),
                "passed" => if checks.is(claims::PASSED, row) { "yes" } else { "NO" },
            ]);
        }
    }
    if checks.height() > 0 {
        say(aligned(&table, usize::MAX));
    }
}

/// For each member with a threshold, what can be proved about far-away rows.
pub fn guarantees(model: &crate::Fitted) -> autoassoc_api::Result<()> {
    const MOST_MEMBERS: usize = 20;
    /// So that the printed claim is still true once it is rounded.
    const ROUNDING_UP: f64 = 1.001;
    for guarantee in model.guarantees().take(MOST_MEMBERS) {
        let crate::Guarantee { member, threshold, certificate } = guarantee?;
        let finding = match certificate {
            Certificate::Radius(radius) => {
                let radius = Cell::from(radius * ROUNDING_UP).brief();
                format!("certificate: every row with a scaled feature beyond ±{radius} is rejected")
            }
            Certificate::Unknown(why) => format!("no certificate: {why}"),
            Certificate::Accepts(row) => {
                format!("no certificate: the detector accepts the far-away row {}", json!(row))
            }
        };
        let prefix = member.map_or(String::new(), |name| format!("{name}: "));
        say(format!("{prefix}threshold {}; {finding}", Cell::from(threshold).brief()));
    }
    if model.threshold_count() > MOST_MEMBERS {
        say(format!("and {} more members", model.threshold_count() - MOST_MEMBERS));
    }
    Ok(())
}
