//! What a dataset says of its rows beside their features, by which results are grouped and pictures are coloured.

use std::collections::HashMap;

use crate::Cell;

/// A number or a name for each row of a dataset.
#[derive(Clone, Debug)]
pub struct Tag {
    /// What it is, such as a column's name.
    pub name: String,
    /// Each row's number, or the position of its name among the `levels`.
    values: Vec<f64>,
    levels: Vec<String>,
}

impl Tag {
    /// A number for each row.
    pub fn of_numbers(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values, levels: vec![] }
    }

    /// A name for each row.
    pub fn of_texts<'a>(name: impl Into<String>, texts: impl IntoIterator<Item = &'a String>) -> Self {
        let (mut places, mut tag) = (HashMap::new(), Self::of_numbers(name, vec![]));
        for text in texts {
            let place = *places.entry(text).or_insert(tag.levels.len());
            if place == tag.levels.len() {
                tag.levels.push(text.clone());
            }
            tag.values.push(place as f64);
        }
        tag
    }

    /// That of one row of the dataset.
    pub fn get(&self, row: usize) -> Cell {
        match self.levels.get(self.values[row] as usize) {
            Some(level) => level.as_str().into(),
            None => self.values[row].into(),
        }
    }
}

/// The tags of a dataset.
#[derive(Clone, Debug, Default)]
pub struct Tags {
    /// What pictures are coloured by: `colour_by`, or else the label, or else the time.
    pub colour: Option<Tag>,
    /// The `group`, or else the label.
    pub group: Option<Tag>,
    /// The time, or for a recording without times each row's place in it.
    pub time: Option<Tag>,
    /// Which of several recordings a row is from.
    pub series: Option<Tag>,
}
