//! Arrays whose cells are features, such as a map, an image or a spectrum.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// One variable's part of a row. Its cells are counted with the last axis running fastest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Field {
    /// The variable's name; empty for a file's only array.
    pub name: String,
    /// Its axes beyond those of the rows, without any of length 1.
    pub axes: Vec<FieldAxis>,
    /// The units of its values.
    pub units: Option<String>,
    /// Whether each value is two cells, its real and then its imaginary part.
    pub is_complex: bool,
    /// Whether its array had the rows on its last axes.
    pub is_transposed: bool,
    /// The cells that are no features, in ascending order.
    pub masked: Vec<usize>,
}

/// One axis of a [`Field`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FieldAxis {
    /// Its name, or that of its coordinates; empty if it has neither.
    pub name: String,
    /// How many cells lie along it.
    pub length: usize,
    /// The position of each; empty if the file does not say.
    pub coordinates: Vec<f64>,
    /// The units of those.
    pub units: Option<String>,
}

impl Field {
    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.length).collect()
    }

    /// The number of its cells, masked or not.
    pub fn cells(&self) -> usize {
        self.axes.iter().fold(1 + usize::from(self.is_complex), |cells, axis| cells.saturating_mul(axis.length))
    }

    /// Whether its cells are known to measure one thing, as those of a matrix without units need not.
    pub fn is_one_quantity(&self) -> bool {
        self.axes.len() > 1 || self.units.is_some()
    }

    /// The value of every cell, given those of its `features`; NaN where it is masked.
    pub fn unmasked(&self, features: impl IntoIterator<Item = f64>) -> Vec<f64> {
        let (mut features, mut masked) = (features.into_iter(), self.masked.iter().peekable());
        let value = |cell: usize| if masked.next_if_eq(&&cell).is_some() { None } else { features.next() };
        (0..self.cells()).map(value).map(|value| value.unwrap_or(f64::NAN)).collect()
    }

    /// Which features each of the `fields` has. They come first, one field after another.
    pub fn feature_ranges(fields: &[Self]) -> Vec<Range<usize>> {
        let next = |start: &mut usize, field: &Self| {
            let range = *start..start.saturating_add(field.cells().saturating_sub(field.masked.len()));
            *start = range.end;
            Some(range)
        };
        fields.iter().scan(0, next).collect()
    }

    /// The name of every cell of the `fields`: `x1`, `x2`, … for one, and such as `u_1` or `drag` for several.
    pub fn cell_names(fields: &[Self]) -> Vec<String> {
        let name = |field: &Self, number: usize| match (fields.len(), field.cells()) {
            (1, _) => format!("x{number}"),
            (_, 1) => field.name.clone(),
            _ => format!("{}_{number}", field.name),
        };
        fields.iter().flat_map(|field| (1..=field.cells()).map(move |number| name(field, number))).collect()
    }

    /// Whether the `fields` could be those of that many `features`, as an edited file's may not.
    pub fn fit(fields: &[Self], features: usize) -> bool {
        let is_sound = |field: &Self| {
            field.masked.is_sorted_by(|first, second| first < second)
                && field.masked.last().is_none_or(|&last| last < field.cells())
                && field.axes.iter().all(|axis| [0, axis.length].contains(&axis.coordinates.len()))
        };
        fields.iter().all(is_sound) && Self::feature_ranges(fields).last().is_none_or(|last| last.end <= features)
    }
}
