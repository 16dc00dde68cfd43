//! `report.html`: the answer first, and then what it rests on.

use autoassoc_api::runs::claims;
use autoassoc_api::{Shown, Table, Tables, runs};
use autoassoc_figure::names::{Namer, Networks};
use autoassoc_figure::{names, spaced};
use autoassoc_tables::Manifest;
use maud::{Markup, html};

use crate::html::{account, checks, document, figure, note, prose, table};
use crate::methods::Methods;
use crate::opening::{MOST_HEADLINES, leading, leading_picture, opening, rows_of};
use crate::pictures::{Picture, Pictures};
use crate::summary::{heading, shown_columns, tally};

/// The most rows of any table on the page.
const MOST_ROWS: usize = 2000;
/// The most datasets that are described.
const MOST_DATASETS: usize = 40;
/// The most different errors that are named.
const MOST_ERRORS: usize = 5;

pub fn page(manifest: &Manifest, tables: &Tables, summary: &Table, pictures: &Pictures) -> Markup {
    let first = leading_picture(manifest, pictures);
    let mut rest: Vec<&Picture> = pictures.drawn.iter().collect();
    rest.retain(|&picture| first.is_none_or(|first| !std::ptr::eq(picture, first)));
    let datasets: Vec<String> =
        tables.runs.groups(&[runs::DATASET], &tables.runs.rows()).into_keys().map(|name| name[0].to_string()).collect();
    let (own, across): (Vec<&Picture>, Vec<&Picture>) =
        rest.into_iter().partition(|picture| picture.chart.dataset.is_some() || datasets.len() == 1);
    let mut headings = manifest.account.title.iter().chain(&manifest.description).chain([&manifest.name]);
    let title = headings.next().unwrap_or(&manifest.name);
    let of_dataset = |dataset: &String| -> Vec<&Picture> {
        let is_own = |picture: &&Picture| picture.chart.dataset.as_ref().is_none_or(|name| name == dataset);
        own.iter().copied().filter(is_own).collect()
    };
    let omissions = pictures.omissions.join(", ");
    let body = html! {
        @if let Some(subtitle) = headings.next() { p.question { (subtitle) } }
        (account(&manifest.account))
        (opening(manifest, tables, html! { @if let Some(first) = first { (linked(first)) } }))
        (outcomes(manifest, tables))
        @if let Some(all) = tables.table(claims::TABLE) {
            h2 { "Checks" }
            (checks("checks", all))
        }
        @for (index, dataset) in datasets.iter().enumerate().take(MOST_DATASETS) {
            (dataset_section(manifest, index, dataset, &of_dataset(dataset)))
        }
        @if !across.is_empty() {
            h2 { "All datasets" }
            (grid(&across))
        }
        (methods(manifest, tables))
        h2 { "Details" }
        @if !omissions.is_empty() {
            (note(&format!("There is room for {omissions} figures, chosen to show every dataset, \
             optimizer and network.")))
        }
        details {
            summary { "Each configuration" }
            p.note { "Medians over its runs." }
            (table("summary", summary, MOST_ROWS))
        }
        details #each-run { summary { "Each run" } (runs_section(tables)) }
        details { summary { "The tables in this folder" } (other_tables(tables)) }
        details { summary { "What was read, and how to run it again" } (provenance(manifest)) }
    };
    document(title, &body)
}

fn methods(manifest: &Manifest, tables: &Tables) -> Markup {
    let Methods { paragraph, references } = Methods::of(manifest, tables);
    html! {
        h2 { "Methods" }
        p #methods { (paragraph) }
        ul.note { @for work in references { li { (work) } } }
    }
}

fn outcomes(manifest: &Manifest, tables: &Tables) -> Markup {
    let (runs, all) = (&tables.runs, tables.runs.rows());
    let outcomes = tables.schema.runs().iter().filter(|column| column.traits.is_outcome);
    let errors = runs.groups(&[runs::ERROR], &all);
    html! {
        p.note {
            "Runs: " (runs.height()) "."
            @for column in outcomes {
                @if let Some(counts) = tally(runs, &column.name, &all).text() {
                    " By " (column.words()) ": " (counts.replace('_', " ")) "."
                }
            }
            @if manifest.answers.is_empty() {
                " Nothing is compared: that needs a nonlinear network, and held-out rows."
            }
        }
        @for (error, rows) in errors.iter().filter(|(error, _)| !error[0].is_null()).take(MOST_ERRORS) {
            p.bad { (rows.len()) " failed: " (error[0]) }
        }
    }
}

/// What the answers say of one dataset, and its first figures, with the others and its rows folded away.
fn dataset_section(manifest: &Manifest, index: usize, dataset: &str, pictures: &[&Picture]) -> Markup {
    const OPEN_FIGURES: usize = 4;
    // A name may go on with the dataset's swept settings.
    let is_own = |name: &str| name.strip_prefix(dataset).is_some_and(|rest| rest.is_empty() || rest.starts_with(", "));
    let is_said = |sentence: &String| {
        leading(manifest)
            .is_some_and(|answer| answer.headlines().iter().take(MOST_HEADLINES).any(|said| said == sentence))
    };
    let sentences = manifest.answers.iter().flat_map(|answer| answer.datasets.iter().zip(&answer.sentences));
    let unsaid = sentences.filter(|(name, sentence)| is_own(name) && !is_said(sentence)).take(MOST_DATASETS);
    let (mut open, mut folded): (Vec<&Picture>, Vec<&Picture>) = (vec![], vec![]);
    for &picture in pictures {
        let is_open = open.len() < OPEN_FIGURES && open.iter().all(|other| other.stem != picture.stem);
        if is_open { &mut open } else { &mut folded }.push(picture);
    }
    let most_rows = MOST_ROWS / manifest.datasets.len().clamp(1, MOST_DATASETS);
    html! {
        h2 { (dataset) }
        @for (_, sentence) in unsaid { p { (prose(sentence)) } }
        (grid(&open))
        @if !folded.is_empty() { details { summary { "More figures (" (folded.len()) ")" } (grid(&folded)) } }
        @for answer in &manifest.answers {
            @let is_row_own = |row: &usize| answer.brief.text(runs::DATASET, *row).is_none_or(is_own);
            @let rows = rows_of(&answer.brief, answer.brief.rows().into_iter().filter(is_row_own));
            @if rows.height() > 0 {
                details {
                    summary { "Its rows of the " (answer.table) }
                    (table(&format!("{}-{index}", answer.table), &rows, most_rows))
                    (note(&answer.note))
                }
            }
        }
    }
}

fn grid(pictures: &[&Picture]) -> Markup {
    html! { div.figures { @for picture in pictures { (linked(picture)) } } }
}

fn linked(picture: &Picture) -> Markup {
    let link = |format, words| html! { a href=(picture.file(format)) { (words) } };
    figure(picture, &html! { (link("svg", "SVG")) " " (link("pdf", "PDF")) " " (link("csv", "data")) })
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
        rows.push(columns.iter().map(|&(heading, name)| (heading, names::legible(runs.get(name, run)))));
    }
    html! {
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
    let first_rows = |whole: &Table| rows_of(whole, 0..whole.height().min(FIRST_ROWS));
    html! {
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
        p { "To run it again:" }
        pre #command { (manifest.command) }
        ul {
            li {
                "autoassoc " (manifest.version)
                @if let Some(commit) = &manifest.commit { " at commit " (commit) }
                "; " (machine.join(", "))
            }
            @for data in manifest.datasets.iter().take(MOST_DATASETS) {
                li { (data.dataset) ", digest " (data.digest) @for note in data.notes.iter().chain(&data.splits) { "; " (note) } }
            }
            @for skipped in &manifest.skipped { li { "Skipped " (skipped) } }
        }
        details {
            summary { "The experiment, resolved" }
            pre { (format!("{:.MOST_CHARACTERS$}", format!("{:#}", manifest.experiment))) }
        }
    }
}
