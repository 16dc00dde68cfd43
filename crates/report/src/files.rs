//! The files that a report is.

use std::path::Path;

use autoassoc_api::{Account, Answer, Registry, Result, Schema, Table, TableFiles, Tables};
use autoassoc_figure::{Figure, View};
use autoassoc_tables::{Manifest, Overwrite, OwnedFiles, bytes, table};

use crate::footnotes::footnoted;
use crate::methods::Methods;
use crate::pictures::{FOLDER, Pictures};
use crate::{Picture, Summary, markup, page};

/// The page's file within a results folder.
pub const PAGE: &str = "report.html";
const OWNER: &str = "report";
const METHODS: &str = "methods.md";
const SUMMARY: &str = "summary";

/// What of a report is needed beyond its files.
pub struct Report {
    /// The columns of the summary that fit on a screen.
    pub summary: Table,
    /// The panels of the figure that stands for the experiment.
    pub pictures: Vec<Picture>,
}

/// Refuses, before any training, a folder with a file that the report may come to need, and may not replace.
pub fn check_outputs(folder: &Path, schema: &Schema, overwrite: &Overwrite) -> Result<()> {
    let answers = schema.tables().filter(|(_, table)| table.files == TableFiles::Answer).map(|(name, _)| name);
    let documents =
        answers.chain([SUMMARY]).flat_map(|name| ["csv", "md", "tex"].map(|format| format!("{name}.{format}")));
    let is_like_a_figure = |name: &String| {
        let stem = [".svg", ".pdf", ".csv"].into_iter().find_map(|format| name.strip_suffix(format));
        stem.and_then(|stem| stem.rsplit_once('-')).is_some_and(|(_, number)| number.parse::<u8>().is_ok())
    };
    let entries = std::fs::read_dir(folder.join(FOLDER)).into_iter().flatten().flatten();
    let figures = entries.map(|entry| format!("{FOLDER}/{}", entry.file_name().display())).filter(is_like_a_figure);
    OwnedFiles::open(folder, OWNER, overwrite)?.check(documents.chain(figures).chain([PAGE, METHODS].map(String::from)))
}

/// Writes the page, the summary, the answers' tables and every chart of these `figures` into a results folder.
pub fn write(
    folder: &Path,
    manifest: &Manifest,
    tables: &Tables,
    figures: &Registry<dyn Figure>,
    overwrite: &Overwrite,
) -> Result<Report> {
    let summary = Summary::of(tables);
    let pictures = Pictures::draw(&View::new(tables), figures);

    let mut owned = OwnedFiles::open(folder, OWNER, overwrite)?;
    let is_document =
        |answer: &&Answer| tables.schema.table(&answer.table).is_some_and(|table| table.files == TableFiles::Answer);
    let answers = manifest.answers.iter().filter(is_document);
    let documents = answers.filter_map(|answer| {
        let paper =
            footnoted(answer.paper.as_ref().unwrap_or(&answer.brief), &answer.minor_columns, answer.remarks.as_deref());
        Some((answer.table.as_str(), tables.table(&answer.table)?, &answer.brief, paper))
    });
    for (name, full, brief, paper) in
        documents.chain([(SUMMARY, &summary.full, &summary.brief, Summary::for_paper(tables))])
    {
        let file = format!("{name}.csv");
        owned.stage(&file, table(file.as_ref(), full))?;
        owned.stage(&format!("{name}.md"), bytes(markup::markdown(brief)))?;
        owned.stage(&format!("{name}.tex"), bytes(crate::latex::latex(&paper)))?;
    }
    for picture in &pictures.drawn {
        let file = picture.file("csv");
        owned.stage(&file, table(file.as_ref(), &picture.chart.data()))?;
        owned.stage(&picture.file("svg"), bytes(&picture.svg))?;
        owned.stage(&picture.file("pdf"), bytes(crate::chart::pdf(&picture.chart)?))?;
    }
    owned.stage(METHODS, bytes(Methods::of(manifest, tables).markdown()))?;
    owned.stage(PAGE, bytes(page::page(manifest, tables, &summary.brief, &pictures).into_string()))?;
    owned.commit()?;

    let Account { figure_where, panels, .. } = &manifest.account;
    let pictures =
        if figure_where.is_empty() { pictures } else { Pictures::draw(&View::new(tables).only(figure_where), figures) };
    Ok(Report { summary: summary.brief, pictures: pictures.into_panels(manifest.figure.as_ref(), panels) })
}
