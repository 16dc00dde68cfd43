//! Every registered figure's charts, rendered and named.

use std::collections::HashMap;

use autoassoc_api::{Registry, Tables};
use autoassoc_figure::{Chart, Drawing, Figure, View};

use crate::chart;

/// Where the charts' files are within a results folder.
pub const FOLDER: &str = "figures";

/// One chart, rendered.
pub struct Picture {
    /// What is drawn.
    pub chart: Chart,
    /// The drawing.
    pub svg: String,
    /// What the experiment's `figure` calls it.
    pub(crate) stem: String,
    /// Its files' name, which no other picture has.
    name: String,
}

impl Picture {
    pub(crate) fn file(&self, extension: &str) -> String {
        format!("{FOLDER}/{}.{extension}", self.name)
    }
}

#[derive(Default)]
pub struct Pictures {
    pub drawn: Vec<Picture>,
    /// What is not drawn for want of room, in sentences.
    pub omissions: Vec<String>,
    /// How many files have each stem, in lower case, since some file systems do not tell names apart by case.
    counts: HashMap<String, usize>,
}

impl Pictures {
    pub fn draw(tables: &Tables, figures: &Registry<dyn Figure>) -> Self {
        let view = View::new(tables);
        let mut pictures = Self::default();
        for (kind, figure) in figures.at_defaults() {
            pictures.add(kind, figure.draw(&view));
        }
        pictures
    }

    fn add(&mut self, kind: &str, Drawing { mut charts, omitted }: Drawing) {
        charts.retain(|chart| !chart.is_trivial());
        if omitted > 0 && !charts.is_empty() {
            let (count, possible) = (charts.len(), charts.len() + omitted);
            self.omissions.push(format!(
                "{count} of {possible} possible figures of the kind `{kind}` are drawn, \
                 chosen to show every dataset, optimizer and network."
            ));
        }
        for chart in charts {
            let stem = chart.stem.clone().unwrap_or_else(|| kind.to_owned());
            // A stem may be a column's name, with any characters.
            let safe: String = stem.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
            let count = self.counts.entry(safe.to_lowercase()).or_default();
            *count += 1;
            self.drawn.push(Picture { svg: chart::svg(&chart), chart, stem, name: format!("{safe}-{count}") });
        }
    }
}

#[cfg(test)]
mod tests {
    use autoassoc_figure::{Axis, BLACK, Series, Style};

    use super::*;

    #[test]
    fn no_two_pictures_share_a_file() {
        let drawing = |stem: Option<&str>| {
            let series = vec![Series::new("", BLACK, Style::Dots, [(0.0, 1.0), (1.0, 0.0)])];
            let chart = Chart::new("", "", Axis::linear("x"), Axis::linear("y"), series);
            Drawing { charts: vec![Chart { stem: stem.map(str::to_owned), ..chart }], omitted: 0 }
        };
        let mut pictures = Pictures::default();
        for stem in [None, Some("a_b"), Some("A/b")] {
            pictures.add("a_b", drawing(stem));
        }
        let names: Vec<&str> = pictures.drawn.iter().map(|picture| picture.name.as_str()).collect();
        assert_eq!(names, ["a_b-1", "a_b-2", "A_b-3"]);
    }
}
