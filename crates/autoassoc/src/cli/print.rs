//! Lines and tables for the terminal.

use std::io::Write;

use autoassoc_api::runs::claims;
use autoassoc_api::{Table, row};
use autoassoc_report::markup::{aligned, printable};
use autoassoc_runner::Plan;

use crate::Results;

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
    for dataset in plan.dataset_records().into_iter().filter(|dataset| !dataset.notes.is_empty()) {
        say(format!("read {}: {}\n", dataset.dataset, dataset.notes.join("\n  ")));
    }
}

pub fn summary(results: &Results) {
    results.report.iter().for_each(|report| say(aligned(&report.summary, MOST_ROWS)));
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
