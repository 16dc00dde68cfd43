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
use autoassoc_tables::{Overwrite, OwnedFiles, bytes, table};

pub use ledger::{Entry, check_ledger_room, write_ledger};

use results::Results;

const OWNER: &str = "report";
const PAGE: &str = "report.html";
const FIGURES: &str = "figures";
const SUMMARIES: [&str; 3] = ["summary", "comparison", "ranking"];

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

/// Refuses, before any training, a folder with a file that the report may come to need, and may not replace.
pub fn check_room(folder: &Path, overwrite: &Overwrite) -> Result<()> {
    let summaries = SUMMARIES.iter().flat_map(|name| ["csv", "md", "tex"].map(|format| format!("{name}.{format}")));
    let is_like_a_figure = |name: &String| {
        let stem = name.strip_suffix(".svg").or(name.strip_suffix(".csv"));
        stem.and_then(|stem| stem.rsplit_once('-')).is_some_and(|(_, number)| number.parse::<u8>().is_ok())
    };
    let entries = std::fs::read_dir(folder.join(FIGURES)).into_iter().flatten().flatten();
    let figures = entries.map(|entry| format!("{FIGURES}/{}", entry.file_name().display())).filter(is_like_a_figure);
    OwnedFiles::open(folder, OWNER, overwrite)?.check(summaries.chain(figures).chain([PAGE.to_owned()]))
}

/// Writes `report.html`, the summary tables and the figures of a results folder.
pub fn build(folder: &Path, overwrite: &Overwrite) -> Result<Report> {
    let results = Results::read(folder)?;
    let (summary, comparisons, ranking) =
        (summary::Summary::of(&results), comparison::compare(&results), ranking::Ranking::of(&results));
    let figures = figures::draw(&results, &comparisons);
    let drawn: Vec<String> = figures.charts.iter().map(chart::Chart::svg).collect();
    let mut conclusions = ranking.conclusions.clone();
    if conclusions.is_empty() {
        conclusions = comparison::conclusions(&comparisons);
    }
    if let Some(missing) = results.manifest.missing_runs {
        let runs = results.runs.height();
        conclusions.insert(
            0,
            format!(
                "The sweep is unfinished: this is {runs} of its {} runs, without selection, studies or checks.",
                runs + missing
            ),
        );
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

    let mut owned = OwnedFiles::open(folder, OWNER, overwrite)?;
    let summaries = [
        (&summary.full, &report.summary),
        (&comparison::table(&comparisons), &report.comparison),
        (&report.ranking, &report.ranking),
    ];
    for (name, (full, brief)) in SUMMARIES.into_iter().zip(summaries).filter(|(_, (full, _))| full.height() > 0) {
        let file = format!("{name}.csv");
        owned.stage(&file, table(file.as_ref(), full))?;
        owned.stage(&format!("{name}.md"), bytes(markup::markdown(brief)))?;
        owned.stage(&format!("{name}.tex"), bytes(markup::latex(brief)))?;
    }
    for (chart, svg) in figures.charts.iter().zip(&drawn) {
        let file = format!("{FIGURES}/{}.csv", chart.name);
        owned.stage(&file, table(file.as_ref(), &chart.data()))?;
        owned.stage(&format!("{FIGURES}/{}.svg", chart.name), bytes(svg))?;
    }
    owned.stage(PAGE, bytes(page::page(&results, &report, &figures, &drawn)))?;
    owned.commit()?;
    Ok(report)
}
