//! `report.html`: the answer first, and then what it rests on.

use autoassoc_api::runs::claims;
use autoassoc_api::{Shown, Table, Tables, runs};
use autoassoc_figure::names::{Namer, Networks};
use autoassoc_figure::{names, spaced};
use autoassoc_tables::Manifest;
use maud::{Markup, html};

use crate::html::{checks, document, figure, table};
use crate::pictures::Pictures;
use crate::summary::{heading, shown_columns, tally};

/// The most rows of any table on the page.
const MOST_ROWS: usize = 2000;
/// The most datasets that are described.
const MOST_DATASETS: usize = 40;
/// The most different errors that are named.
const MOST_ERRORS: usize = 5;

pub fn page(manifest: &Manifest, tables: &Tables, summary: &Table, pictures: &Pictures) -> Markup {
    let body = html! {
        @if let Some(description) = &manifest.description { p { (description) } }
        (answer(manifest, tables))
        @if let Some(all) = tables.table(claims::TABLE) {
            h2 { "Checks" }
            (checks("checks", all))
        }
        @if !pictures.drawn.is_empty() { (figures(pictures)) }
        h2 { "Summary" }
        p.note { "Medians over each configuration's runs." }
        (table("summary", summary, MOST_ROWS))
        (runs_section(tables))
        (other_tables(tables))
        (provenance(manifest))
    };
    document(&manifest.name, &body)
}

fn answer(manifest: &Manifest, tables: &Tables) -> Markup {
    let (runs, all) = (&tables.runs, tables.runs.rows());
    let conclusions = manifest.conclusions();
    let outcomes = tables.schema.runs().iter().filter(|column| column.traits.is_outcome);
    let errors = runs.groups(&[runs::ERROR], &all);
    html! {
        h2 { "Answer" }
        @for sentence in &conclusions { p.answer { (sentence) } }
        @if runs.numbers(runs::COST, &all).is_empty() {
            p.answer.bad { "Every run diverged or failed, so there is nothing to compare." }
        } @else if conclusions.is_empty() {
            p { "Nothing is compared: that needs a nonlinear network, and held-out rows." }
        }
        p {
            "Runs: " (runs.height()) "."
            @for column in outcomes {
                @if let Some(counts) = tally(runs, &column.name, &all).text() { " By " (column.name) ": " (counts) "." }
            }
        }
        @for (error, rows) in errors.iter().filter(|(error, _)| !error[0].is_null()).take(MOST_ERRORS) {
            p.bad { (rows.len()) " failed: " (error[0]) }
        }
        @for answer in &manifest.answers {
            (table(&answer.table, &answer.brief, MOST_ROWS))
            p.note { (answer.note) }
        }
    }
}

fn figures(pictures: &Pictures) -> Markup {
    html! {
        h2 { "Figures" }
        div.figures {
            @for picture in &pictures.drawn {
                @let link = |format, words| html! { a href=(picture.file(format)) { (words) } };
                (figure(picture, &html! { (link("svg", "SVG")) " " (link("csv", "data")) }))
            }
        }
        @for omission in &pictures.omissions { p.note { (omission) } }
    }
}

fn runs_section(tables: &Tables) -> Markup {
    let runs = &tables.runs;
    let leading = names::firsts(&tables.grouped(tables.settings(), &runs.rows()));
    let swept = Namer::new(Networks::of_all(tables), tables.settings(), &leading).others().to_vec();
    let shown = shown_columns(tables, Shown::InDetail);
    let mut columns = [runs::RUN_ID, runs::DATASET, runs::MODEL].map(|column| (column.name(), column.name())).to_vec();
    columns.extend(swept.iter().map(|name| (heading(tables, name), name.as_str())));
    columns
        .extend(shown.iter().map(|column| column.name.as_str()).chain([runs::ERROR.name()]).map(|name| (name, name)));

    // Runs that went wrong come first, so that none is hidden by the limit on rows.
    let went_wrong = |run: &usize| runs.number(runs::COST, *run).is_none() || runs.text(runs::ERROR, *run).is_some();
    let (mut listed, rest): (Vec<usize>, Vec<usize>) = runs.rows().into_iter().partition(went_wrong);
    listed.truncate(MOST_ROWS - rest.len().min(MOST_ROWS / 2));
    listed.extend(spaced(rest, MOST_ROWS - listed.len()));
    let mut rows = Table::default();
    for &run in &listed {
        rows.push(columns.iter().map(|&(heading, name)| (heading, runs.get(name, run).clone())));
    }
    html! {
        h2 { "Runs" }
        @for caveat in shown.iter().filter_map(|column| tables.caveat(&column.name)) { p.note { (caveat) } }
        @if listed.len() < runs.height() {
            p.note {
                (listed.len()) " of " (runs.height())
                " runs, evenly spaced, after any that went wrong; runs.csv has all."
            }
        }
        (table("runs", &rows.without_empty_columns(), MOST_ROWS))
    }
}

/// Every table in the folder, with what its columns mean and its first rows.
fn other_tables(tables: &Tables) -> Markup {
    const FIRST_ROWS: usize = 8;
    let first_rows = |whole: &Table| {
        let mut first = Table::default();
        (0..whole.height().min(FIRST_ROWS)).for_each(|row| first.push(whole.row(row)));
        first
    };
    html! {
        h2 { "Tables" }
        @for (name, whole) in tables.iter() {
            @let declared = tables.schema.table(name);
            @let columns = declared.iter().flat_map(|table| &table.columns);
            details {
                summary {
                    code { (name) ".parquet" } ", " (whole.height()) " rows. "
                    (declared.map_or("", |table| &table.meaning))
                }
                dl {
                    @for column in columns.filter(|column| whole.column(&column.name).is_some()) {
                        dt { (column.name) }
                        dd { (column.meaning) }
                    }
                }
                @if name != runs::TABLE { (table(&format!("table-{name}"), &first_rows(whole), FIRST_ROWS)) }
            }
        }
    }
}

fn provenance(manifest: &Manifest) -> Markup {
    const MOST_CHARACTERS: usize = 50_000;
    let machine: Vec<String> = manifest.machine.iter().map(|(key, value)| format!("{key} {value}")).collect();
    html! {
        h2 { "Provenance" }
        p { "To run it again:" }
        pre #command { (manifest.command) }
        ul {
            li {
                "autoassoc " (manifest.version)
                @if let Some(commit) = &manifest.commit { " at commit " (commit) }
                "; " (machine.join(", "))
            }
            @for data in manifest.datasets.iter().take(MOST_DATASETS) {
                li { (data.dataset) ", digest " (data.digest) @for note in &data.notes { "; " (note) } }
            }
            @for skipped in &manifest.skipped { li { "Skipped " (skipped) } }
        }
        details {
            summary { "The experiment, resolved" }
            pre { (format!("{:.MOST_CHARACTERS$}", format!("{:#}", manifest.experiment))) }
        }
    }
}
