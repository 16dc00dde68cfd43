//! Every registered figure's charts, rendered and named.

use std::collections::HashMap;

use autoassoc_api::Registry;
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
    /// The kinds of which some are not drawn for want of room, as in "6 of 12 `gap`".
    pub omissions: Vec<String>,
    /// How many files have each stem, in lower case, since some file systems do not tell names apart by case.
    counts: HashMap<String, usize>,
}

impl Pictures {
    pub fn draw(view: &View, figures: &Registry<dyn Figure>) -> Self {
        let mut pictures = Self::default();
        for (kind, figure) in figures.at_defaults() {
            pictures.add(kind, figure.draw(view));
        }
        pictures
    }

    /// Of the kind `stem`, or else the first kind: the first whose title has each of `titles`, or else the very first.
    pub fn into_panels(mut self, stem: Option<&String>, titles: &[String]) -> Vec<Picture> {
        let stem = stem.or(self.drawn.first().map(|picture| &picture.stem)).cloned();
        self.drawn.retain(|picture| Some(&picture.stem) == stem.as_ref());
        let mut take = |words: &str| {
            let found = self.drawn.iter().position(|picture| picture.chart.title.contains(words))?;
            Some(self.drawn.remove(found))
        };
        let panels: Vec<Picture> = titles.iter().filter_map(|words| take(words)).collect();
        if panels.is_empty() { take("").into_iter().collect() } else { panels }
    }

    fn add(&mut self, kind: &str, Drawing { mut charts, omitted }: Drawing) {
        charts.retain(|chart| !chart.is_trivial());
        if omitted > 0 && !charts.is_empty() {
            let (count, possible) = (charts.len(), charts.len() + omitted);
            self.omissions.push(format!("{count} of {possible} `{kind}`"));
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
