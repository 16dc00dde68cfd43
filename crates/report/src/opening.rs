//! The first screen of a report: one sentence, one table and one figure.

use autoassoc_api::{Answer, Registry, Table, Tables, runs};
use autoassoc_figure::{Figure, View};
use autoassoc_tables::Manifest;
use maud::{Markup, html};

use crate::footnotes::{Footnoted, footnoted};
use crate::html::{figure, note, prose, table};
use crate::pictures::{Picture, Pictures};

/// Without a sentence about all datasets, that of the first few leads.
pub const MOST_HEADLINES: usize = 3;

/// The answer that leads: the first that has something to say.
pub fn leading(manifest: &Manifest) -> Option<&Answer> {
    manifest.answers.iter().find(|answer| !answer.sentences.is_empty())
}

/// The figure that the experiment asks for, or else the one that its answer does.
pub fn leading_picture<'a>(manifest: &Manifest, pictures: &'a Pictures) -> Option<&'a Picture> {
    let stems = manifest.figure.iter().chain(leading(manifest).into_iter().flat_map(|answer| &answer.figures));
    stems.into_iter().find_map(|stem| pictures.drawn.iter().find(|picture| picture.stem == *stem))
}

/// Those rows of a table, without the columns that are then empty.
pub fn rows_of(whole: &Table, rows: impl IntoIterator<Item = usize>) -> Table {
    let mut part = Table::default();
    rows.into_iter().for_each(|row| part.push(whole.row(row)));
    part.without_empty_columns()
}

pub fn opening(manifest: &Manifest, tables: &Tables, picture: Markup) -> Markup {
    let answer = leading(manifest);
    html! {
        @for sentence in answer.into_iter().flat_map(Answer::headlines).take(MOST_HEADLINES) { p.answer { (prose(sentence)) } }
        @if let Some(missing) = manifest.missing_runs.filter(|&missing| missing > 0) {
            p.bad { "The sweep is unfinished: " (missing) " runs are missing." }
        }
        @if tables.runs.numbers(runs::COST, &tables.runs.rows()).is_empty() {
            p.answer.bad { "Every run diverged or failed, so there is nothing to compare." }
        }
        @if let Some(answer) = answer { (leading_table(answer)) }
        (splits(manifest))
        (picture)
    }
}

/// How the rows were split, for as many datasets as a first screen has room for.
fn splits(manifest: &Manifest) -> Markup {
    html! {
        @for data in manifest.datasets.iter().filter(|data| !data.splits.is_empty()).take(MOST_HEADLINES) {
            (note(&format!("{}, {}.", data.dataset, data.splits.join("; "))))
        }
    }
}

fn leading_table(answer: &Answer) -> Markup {
    const MOST_ROWS: usize = 60;
    let mut rows = if answer.leading_rows.is_empty() { answer.brief.rows() } else { answer.leading_rows.clone() };
    rows.truncate(MOST_ROWS);
    let (count, all) = (rows.len(), answer.brief.height());
    let Footnoted { table: shown, notes } = footnoted(&rows_of(&answer.brief, rows), &[], answer.remarks.as_deref());
    let which = if answer.leading_rows.is_empty() { "first" } else { "best" };
    let part = if count < all {
        format!("The {which} {count} of {all} rows; each dataset's section has all. ")
    } else {
        String::new()
    };
    html! {
        (table("answer", &shown, MOST_ROWS))
        @if !notes.is_empty() { (note(&notes.join(". "))) }
        (note(&(part + &answer.note)))
    }
}

/// The first screen as a piece of HTML that stands alone, for a notebook.
pub fn answer_html(manifest: &Manifest, tables: &Tables, figures: &Registry<dyn Figure>) -> String {
    let pictures = Pictures::draw(&View::new(tables), figures);
    let picture = leading_picture(manifest, &pictures).or(pictures.drawn.first());
    opening(manifest, tables, html! { @if let Some(picture) = picture { (figure(picture, &html! {})) } }).into_string()
}
