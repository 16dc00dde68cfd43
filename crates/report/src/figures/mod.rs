//! The figures that the tables in a folder allow.

mod costs;
mod outcomes;
mod portraits;
mod training;

use autoassoc_api::Table;

use crate::chart::Chart;
use crate::comparison::Comparison;
use crate::labels::{Colours, Namer, PALETTE, describe, telling};
use crate::results::Results;

/// The most figures of one kind, and the most configurations in one figure.
const MOST_PANELS: usize = 6;
const MOST_SERIES: usize = 10;
/// The most rows of a figure that has one for each configuration.
const MOST_ROWS: usize = 40;

const BLACK: &str = "#222222";

#[derive(Default)]
pub struct Figures {
    pub charts: Vec<Chart>,
    /// What is not drawn, for want of room.
    pub omissions: Vec<String>,
}

/// What every figure is made from, and where it goes.
struct Studio<'a> {
    results: &'a Results,
    colours: Colours,
    figures: Figures,
}

/// The configurations that one figure shows.
struct Panel {
    title: String,
    members: Vec<Member>,
}

struct Member {
    name: String,
    colour: &'static str,
    runs: Vec<usize>,
}

pub fn draw(results: &Results, comparisons: &[Comparison]) -> Figures {
    let mut studio = Studio { results, colours: Colours::of(results), figures: Figures::default() };
    studio.gains(comparisons);
    studio.costs();
    studio.detection_curves();
    studio.shown_columns();
    studio.curves();
    studio.modes();
    studio.verdicts();
    studio.census();
    studio.spectra();
    studio.lines();
    studio.ray_limits();
    studio.portraits();
    studio.landscapes();
    studio.figures
}

/// At most `most` of the items, evenly spaced.
fn spaced<T>(items: Vec<T>, most: usize) -> Vec<T> {
    let count = items.len();
    items
        .into_iter()
        .enumerate()
        .filter(|(index, _)| count <= most || index * most % count < most)
        .map(|(_, item)| item)
        .collect()
}

/// A title that says so if only some of the configurations are shown.
fn counted(title: String, shown: usize, total: usize) -> String {
    if shown < total { format!("{title} ({shown} of {total} configurations)") } else { title }
}

/// The pairs of numbers in two columns.
fn points(table: &Table, rows: &[usize], x: &str, y: &str) -> Vec<(f64, f64)> {
    rows.iter().filter_map(|&row| table.number(x, row).zip(table.number(y, row))).collect()
}

impl Studio<'_> {
    /// Draws a figure for each of the `subjects`, or for as many as there is room for.
    fn add<T>(&mut self, family: &str, subjects: Vec<T>, most: usize, draw: impl Fn(&Self, T) -> Option<Chart>) {
        let count = subjects.len();
        let charts: Vec<Chart> = spaced(subjects, most)
            .into_iter()
            .filter_map(|subject| draw(self, subject))
            .filter(|chart| !chart.is_empty())
            .collect();
        if count > most && !charts.is_empty() {
            self.figures.omissions.push(format!(
                "{} of {count} possible figures of the kind `{family}` are drawn, evenly spaced.",
                charts.len()
            ));
        }
        // A column's name becomes a file's here.
        let stem: String = family.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
        let named = charts.into_iter().zip(1..).map(|(chart, number)| Chart {
            family: family.to_owned(),
            name: format!("{stem}-{number}"),
            ..chart
        });
        self.figures.charts.extend(named);
    }

    /// The answering runs that pass a test, by configuration. With a selection, a configuration is what was selected for.
    fn configurations(&self, has_data: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let rows: Vec<usize> = self.results.answering().into_iter().filter(|&row| has_data(row)).collect();
        self.results.grouped(&self.keys(), &rows)
    }

    fn keys(&self) -> Vec<String> {
        match &self.results.manifest.select_by {
            Some(by) => [&self.results.settings_of("dataset")[..], by].concat(),
            None => self.results.settings.clone(),
        }
    }

    /// A panel for each dataset and each value of `apart`. Where both the network and other settings vary within one,
    /// the other settings get panels too, so that a colour always stands for the same network.
    fn panels(&self, apart: &[&str], has_data: impl Fn(usize) -> bool) -> Vec<Panel> {
        let (results, keys) = (self.results, self.keys());
        let by_first: std::collections::HashMap<usize, Vec<usize>> =
            self.configurations(has_data).into_iter().map(|runs| (runs[0], runs)).collect();
        let mut firsts: Vec<usize> = by_first.keys().copied().collect();
        firsts.sort_unstable();
        let (mut outer, inner): (Vec<String>, Vec<String>) =
            keys.iter().cloned().partition(|key| key.starts_with("dataset") || apart.contains(&key.as_str()));
        let is_network = |key: &String| crate::labels::is_architecture(key) || key == "linear";
        let is_named = |key: &str| key == "model_name";
        let swept = telling(results, &keys, &firsts);
        if swept.iter().any(|key| is_network(key) && !is_named(key) && inner.contains(key)) {
            outer.extend(inner.iter().filter(|key| !is_network(key) && swept.contains(key)).cloned());
        }
        let groups = results.grouped(&outer, &firsts);
        let mut titles = telling(results, &outer, &groups.iter().map(|group| group[0]).collect::<Vec<_>>());
        if !titles.contains(&"dataset".to_owned()) {
            titles.insert(0, "dataset".into());
        }
        let panel = |group: Vec<usize>| {
            let (title, total, shown) = (describe(results, &titles, group[0]), group.len(), spaced(group, MOST_SERIES));
            let title = counted(title, shown.len(), total);
            let namer = Namer::new(results, &inner, &shown);
            let member = |(index, first): (usize, usize)| {
                let runs = by_first[&first].clone();
                let is_selected = results.manifest.select_by.is_some() && namer.is_by_model();
                Member {
                    name: if is_selected {
                        crate::comparison::side_name(results, &runs)
                    } else {
                        namer.name(results, first)
                    },
                    colour: if namer.is_by_model() { self.colours.of_run(results, first) } else { PALETTE[index] },
                    runs,
                }
            };
            Panel { title, members: shown.iter().copied().enumerate().map(member).collect() }
        };
        groups.into_iter().map(panel).collect()
    }

    /// The first answering run of each configuration that has rows in `table`, with a name for it.
    fn single_runs(&self, table: &str) -> Vec<(String, usize)> {
        let runs: Vec<usize> =
            self.configurations(|row| self.results.rows_of(table, row).is_some()).iter().map(|runs| runs[0]).collect();
        self.named(&runs).into_iter().zip(runs).collect()
    }

    /// Names that tell these runs' configurations apart.
    fn named(&self, runs: &[usize]) -> Vec<String> {
        let namer = Namer::new(self.results, &self.keys(), runs);
        runs.iter().map(|&run| namer.name(self.results, run)).collect()
    }
}
