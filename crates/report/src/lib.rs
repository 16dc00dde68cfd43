//! From a results folder, and nothing else, to statistics, figures and one HTML page.

mod chart;
mod comparison;
mod figures;
mod html;
mod labels;
mod ledger;
pub mod markup;
mod page;
mod ranking;
mod results;
mod statistics;
mod summary;

use std::path::Path;

use autoassoc_api::{Result, Table};
use autoassoc_tables::{OwnedFiles, write_bytes, write_table};

pub use ledger::{Entry, check_ledger_room, write_ledger};

use results::Results;

const OWNER: &str = "report";
const PAGE: &str = "report.html";

/// What a report found, for the terminal.
pub struct Report {
    /// The columns of the summary that fit on a screen.
    pub summary: Table,
    /// The paired comparisons, likewise.
    pub comparison: Table,
    /// The detectors and their baselines, likewise; empty without anomalies.
    pub ranking: Table,
    /// The answer for each dataset, in plain sentences.
    pub conclusions: Vec<String>,
    /// The few figures that stand for the experiment: the caption and the SVG of each.
    pub figures: Vec<(String, String)>,
}

/// Refuses, before any training, a folder in which the report's usual files are somebody else's.
pub fn check_room(folder: &Path) -> Result<()> {
    OwnedFiles::open(folder, OWNER)?.check([PAGE, "summary.csv", "summary.md", "summary.tex"])
}

/// Writes `report.html`, the summary tables and the figures of a results folder.
pub fn build(folder: &Path) -> Result<Report> {
    let results = Results::read(folder)?;
    let (summary, comparisons, ranking) =
        (summary::Summary::of(&results), comparison::compare(&results), ranking::Ranking::of(&results));
    let figures = figures::draw(&results, &comparisons);
    let drawn: Vec<String> = figures.charts.iter().map(chart::Chart::svg).collect();
    let mut conclusions = ranking.conclusions.clone();
    if conclusions.is_empty() {
        conclusions = comparison::conclusions(&comparisons);
    }
    let family = results.manifest.figure.as_ref().or(figures.charts.first().map(|chart| &chart.family));
    let standing = figures.charts.iter().zip(&drawn).filter(|(chart, _)| Some(&chart.family) == family).take(4);
    let report = Report {
        summary: summary.brief,
        comparison: comparison::brief(&comparisons),
        ranking: ranking.table,
        conclusions,
        figures: standing.map(|(chart, svg)| (chart.caption.clone(), svg.clone())).collect(),
    };

    let mut texts = vec![(PAGE.to_owned(), page::page(&results, &report, &figures, &drawn))];
    let mut tables = vec![];
    let summaries = [
        ("summary", summary.full, &report.summary),
        ("comparison", comparison::table(&comparisons), &report.comparison),
        ("ranking", report.ranking.clone(), &report.ranking),
    ];
    for (name, full, brief) in summaries.into_iter().filter(|(_, full, _)| full.height() > 0) {
        texts.extend([(format!("{name}.md"), markup::markdown(brief)), (format!("{name}.tex"), markup::latex(brief))]);
        tables.push((format!("{name}.csv"), full));
    }
    for (chart, svg) in figures.charts.iter().zip(drawn) {
        texts.push((format!("figures/{}.svg", chart.name), svg));
        tables.push((format!("figures/{}.csv", chart.name), chart.data()));
    }
    let mut owned = OwnedFiles::open(folder, OWNER)?;
    owned.claim(
        &texts.iter().map(|(name, _)| name).chain(tables.iter().map(|(name, _)| name)).cloned().collect::<Vec<_>>(),
    )?;
    tables.iter().try_for_each(|(name, table)| write_table(&folder.join(name), table))?;
    texts.iter().try_for_each(|(name, text)| write_bytes(&folder.join(name), text))?;
    owned.remove_stale()?;
    Ok(report)
}
