//! A dataset's tags, from its columns and from how its rows depend on each other.

use autoassoc_api::{Tag, Tags};

use super::factor::Factor;
use super::splitter::Splitter;

/// Units of time with their seconds. The longest is used of which the rows span several.
const UNITS: [(&str, f64); 4] = [("days", 86_400.0), ("hours", 3600.0), ("minutes", 60.0), ("seconds", 1.0)];
const SEVERAL: f64 = 3.0;

impl Splitter {
    pub(super) fn tags(&self) -> Tags {
        let tag = |factor: &Factor| Tag::of_texts(&factor.column, (0..factor.codes.len()).map(|row| factor.level(row)));
        let (annotations, time) = (&self.annotations, self.time_tag());
        let asked = self.dataset.colour.as_ref().map(|(name, texts)| Tag::of_texts(name, texts));
        Tags {
            colour: asked.or_else(|| annotations.labels.as_ref().map(tag)).or_else(|| time.clone()),
            group: annotations.groups.as_ref().or(annotations.labels.as_ref()).map(tag),
            series: annotations.series.as_ref().map(tag),
            time,
        }
    }

    fn time_tag(&self) -> Option<Tag> {
        let (dataset, count) = (&self.dataset, self.dataset.features.nrows());
        if dataset.times.len() != count {
            let numbers = || (0..count).map(|row| dataset.row_number(row) as f64).collect();
            return self.strategy.memory.map(|_| Tag::of_numbers("row", numbers()));
        }
        let Some(date) = &dataset.first_date else {
            return Some(Tag::of_numbers(dataset.time.as_deref().unwrap_or("time"), dataset.times.clone()));
        };
        let first = dataset.times.iter().copied().fold(f64::INFINITY, f64::min);
        let span = dataset.times.iter().map(|time| time - first).fold(0.0, f64::max);
        let (unit, seconds) = UNITS.into_iter().find(|(_, seconds)| span >= SEVERAL * seconds).unwrap_or(UNITS[3]);
        let elapsed = dataset.times.iter().map(|time| (time - first) / seconds).collect();
        Some(Tag::of_numbers(format!("{unit} since {}", date.trim_end_matches(" 00:00:00")), elapsed))
    }
}
