//! `report.html`: the answer first, and then what it rests on.

use autoassoc_api::{Cell, Table};

use crate::Report;
use crate::figures::Figures;
use crate::html::{document, escape, figure, paragraph, table};
use crate::labels::{self, short, telling};
use crate::markup::without_empty_columns;
use crate::results::Results;
use crate::summary::tally;

/// The most rows of any table, and the most sentences, on the page.
const MOST_ROWS: usize = 2000;
const MOST_SENTENCES: usize = 40;

const RUN_COLUMNS: [&str; 17] = [
    "seed",
    "fold",
    "member",
    "selected",
    "stop",
    "verdict",
    "steps",
    "cost",
    "test_cost",
    "pca_gap",
    "pca_angle",
    "eol_residual",
    "eol_enforced",
    "hessian_min",
    "roc_auc",
    "seconds",
    "error",
];

pub fn page(results: &Results, report: &Report, figures: &Figures, drawn: &[String]) -> String {
    let manifest = &results.manifest;
    let mut body: String = manifest.description.iter().map(|description| paragraph("", description)).collect();
    body += &answer(results, report);
    if let Some(claims) = results.table("claims") {
        body +=
            &format!("<h2>Checks</h2>\n{}", table("checks", &crate::ledger::checks(claims, &claims.rows()), MOST_ROWS));
    }
    if !drawn.is_empty() {
        let one = |(chart, svg): (&crate::chart::Chart, &String)| {
            let links = format!("<a href=\"figures/{0}.svg\">SVG</a> <a href=\"figures/{0}.csv\">data</a>", chart.name);
            figure(svg, &chart.caption, &links)
        };
        body += &format!(
            "<h2>Figures</h2>\n<div class=figures>\n{}</div>\n",
            figures.charts.iter().zip(drawn).map(one).collect::<String>()
        );
        body.extend(figures.omissions.iter().map(|omission| paragraph("note", omission)));
    }
    body += &format!("<h2>Summary</h2>\n{}", paragraph("note", "Medians over each configuration's runs."));
    body += &table("summary", &report.summary, MOST_ROWS);
    body += "<h2>Runs</h2>\n";
    if results.runs.column("eol_enforced").is_some_and(|cells| cells.iter().any(Cell::is_true)) {
        body += &paragraph(
            "note",
            "Where eol_enforced is true, the optimizer meets the end-of-learning condition by construction, so eol_residual shows nothing.",
        );
    }
    body += &runs(results);
    body += &provenance(results);
    document(&manifest.name, &body)
}

fn answer(results: &Results, report: &Report) -> String {
    let (runs, mut text) = (&results.runs, "<h2>Answer</h2>\n".to_owned());
    text.extend(report.conclusions.iter().take(MOST_SENTENCES).map(|sentence| paragraph("answer", sentence)));
    let errors = runs.groups(&["error"], &runs.rows());
    if runs.numbers("cost", &runs.rows()).is_empty() {
        text += &paragraph("answer bad", "Every run diverged or failed, so there is nothing to compare.");
    } else if report.conclusions.is_empty() {
        text += &paragraph("", "No linear and nonlinear runs share their other settings, so none are compared.");
    }
    text += &paragraph("", &format!("Runs: {}. Stopped: {}.", runs.height(), tally(runs, "stop", &runs.rows())));
    text.extend(
        tally(runs, "verdict", &runs.rows()).text().map(|verdicts| paragraph("", &format!("Verdicts: {verdicts}."))),
    );
    for (error, rows) in errors.iter().filter(|(error, _)| !error[0].is_null()).take(5) {
        text += &paragraph("bad", &format!("{} failed: {}", rows.len(), error[0]));
    }
    if report.ranking.height() > 0 {
        text += &table("ranking", &report.ranking, MOST_ROWS);
        text += &paragraph(
            "note",
            "Means over seeds and members, on the test rows. false_alarms and detected are at the threshold calibrated on validation rows.",
        );
    }
    if report.comparison.height() > 0 {
        text += &table("comparison", &report.comparison, MOST_ROWS);
        text += &paragraph(
            "note",
            "Mean costs of runs paired by seed. Gain is the share of the linear cost that the nonlinear network saves. A dataset's intervals hold together, \
             and allow for rows that splits share. A pair is lost if a run diverged or failed; a run is unfinished if it ran out of steps or time.",
        );
    }
    text
}

fn runs(results: &Results) -> String {
    let runs = &results.runs;
    let firsts: Vec<usize> = results.configurations.iter().map(|rows| rows[0]).collect();
    let settings = telling(results, &results.settings, &firsts);
    // Runs that went wrong come first, so that none is hidden by the limit on rows.
    let (lost, rest): (Vec<usize>, Vec<usize>) =
        runs.rows().into_iter().partition(|&row| runs.get("cost", row).is_null() || !runs.get("error", row).is_null());
    let lost = &lost[..lost.len().min(if rest.is_empty() { MOST_ROWS } else { MOST_ROWS / 2 })];
    let stride = rest.len().div_ceil((MOST_ROWS - lost.len()).max(1)).max(1);
    let mut shown = Table::default();
    for &row in lost.iter().chain(rest.iter().step_by(stride)) {
        let own = |name| (name, runs.get(name, row).clone());
        let swept = settings
            .iter()
            .filter(|name| !["dataset", "model"].contains(&short(name)))
            .map(|name| (short(name), runs.get(name, row).clone()));
        let first = [own("run_id"), own("dataset"), ("model", labels::model(results, row).into())];
        shown.push(
            first
                .into_iter()
                .chain(swept)
                .chain(RUN_COLUMNS.map(own))
                .chain(results.manifest.show.iter().map(|name| own(name))),
        );
    }
    let sample = format!(
        "{} of {} runs, evenly spaced, after any that went wrong; runs.csv has all.",
        shown.height(),
        runs.height()
    );
    let note = if shown.height() < runs.height() { paragraph("note", &sample) } else { String::new() };
    note + &table("runs", &without_empty_columns(&shown), MOST_ROWS)
}

fn provenance(results: &Results) -> String {
    const MOST_CHARACTERS: usize = 50_000;
    let manifest = &results.manifest;
    let machine: Vec<String> = manifest.machine.iter().map(|(key, value)| format!("{key} {value}")).collect();
    let commit = manifest.commit.as_ref().map_or(String::new(), |commit| format!(" at commit {commit}"));
    let mut facts = vec![format!("autoassoc {}{commit}; {}", manifest.version, machine.join(", "))];
    let data = manifest
        .datasets
        .iter()
        .map(|data| [&[format!("{}, digest {}", data.dataset, data.digest)], &data.notes[..]].concat().join("; "));
    facts.extend(data.take(MOST_SENTENCES).chain(manifest.skipped.iter().map(|skipped| format!("Skipped {skipped}"))));
    let items: String = facts.iter().map(|fact| format!("<li>{}</li>\n", escape(fact))).collect();
    let settings = format!("{:.MOST_CHARACTERS$}", format!("{:#}", manifest.experiment));
    let (command, settings) = (escape(&manifest.command), escape(&settings));
    format!(
        "<h2>Provenance</h2>\n<p>To run it again:</p>\n<pre id=command>{command}</pre>\n<ul>\n{items}</ul>\n\
         <details><summary>The experiment, resolved</summary><pre>{settings}</pre></details>\n"
    )
}
