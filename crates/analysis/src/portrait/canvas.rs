//! How a row of the data is drawn: as maps, as an image, as a curve, or column by column.

use autoassoc_api::{Field, FieldAxis, Split, Table, row, table};
use autoassoc_figure::spaced;

/// The most cells that are drawn of a row, in all of its panes, and the most along a curve.
const MOST_CELLS: usize = 12_000;
const MOST_POINTS: usize = 1000;
const MOST_PANES: usize = 3;
/// Fewer columns than this are told apart, and make no curve.
const LEAST_POINTS: usize = 30;

/// Ends the name of a variable that has more axes than are drawn.
pub const MIDDLE_SLICE: &str = ", middle slice";
pub const MAP: &str = "map";
pub const IMAGE: &str = "image";
pub const CURVE: &str = "curve";

table! {
    /// A row for each variable that is drawn whole. There is none for a table of separate columns.
    pub mod panes = "panes" {
        /// The variable.
        VARIABLE: String = identity("variable");
        /// `map`, `image` or `curve`.
        LOOK: String = data("look");
        /// What runs across it.
        X_NAME: String = data("x_name");
        /// What runs up a map.
        Y_NAME: String = data("y_name");
        /// The units of its values.
        UNITS: String = data("units");
    }
}

/// The panes of a row; none if its columns are drawn one by one.
pub struct Canvas {
    pub panes: Vec<Pane>,
}

/// One variable's drawing.
pub struct Pane {
    pub variable: String,
    pub look: &'static str,
    names: [String; 2],
    units: Option<String>,
    pub cells: Vec<Spot>,
}

/// One cell of a pane.
pub struct Spot {
    /// `None` if it is masked.
    pub feature: Option<usize>,
    pub x: f64,
    pub y: Option<f64>,
}

impl Canvas {
    pub fn of(split: &Split) -> Self {
        let stored = &split.preparation.coding.fields;
        let fields = if split.preparation.window.is_some() {
            vec![]
        } else if stored.is_empty() {
            implied(split)
        } else {
            stored.clone()
        };
        let is_drawn = |(field, _): &(&Field, _)| field.axes.len() > 1 || field.cells() >= LEAST_POINTS;
        let drawn: Vec<_> =
            fields.iter().zip(Field::feature_ranges(&fields)).filter(is_drawn).take(MOST_PANES).collect();
        let most_cells = MOST_CELLS / drawn.len().max(1);
        let pane = |(field, features): (&Field, std::ops::Range<usize>)| {
            let is_bare = field.units.is_none() && field.axes.iter().all(|axis| axis.coordinates.is_empty());
            // Light is never negative.
            let is_light = || {
                let rows = split.train.inputs();
                features.clone().all(|at| {
                    rows.col(at).iter().all(|value| value * split.scaler.spread[at] + split.scaler.offset[at] > -1e-9)
                })
            };
            Pane::of(
                field,
                features.start,
                most_cells,
                is_bare && field.masked.is_empty() && fields.len() == 1 && is_light(),
            )
        };
        Self { panes: drawn.into_iter().map(pane).collect() }
    }

    pub fn table(&self) -> Table {
        let mut table = Table::default();
        for Pane { variable, look, names: [x, y], units, .. } in &self.panes {
            table.push(row![
                panes::VARIABLE => variable.as_str(),
                panes::LOOK => *look,
                panes::X_NAME => x.as_str(),
                panes::Y_NAME => y.as_str(),
                panes::UNITS => units.as_deref(),
            ]);
        }
        table
    }
}

/// The field that a table's columns make: an image, or a curve if their names are only numbers.
fn implied(split: &Split) -> Vec<Field> {
    let names = &split.feature_names;
    let axis = |length: usize| FieldAxis { length, ..FieldAxis::default() };
    if let Some(width) = split.image_width {
        return vec![Field { axes: vec![axis(names.len() / width), axis(width)], ..Field::default() }];
    }
    let positions: Option<Vec<f64>> =
        names.iter().map(|name| name.trim_start_matches(['x', 'X']).parse().ok()).collect();
    let along = |coordinates: Vec<f64>| FieldAxis { name: "column".into(), coordinates, ..axis(names.len()) };
    positions.map(|positions| Field { axes: vec![along(positions)], ..Field::default() }).into_iter().collect()
}

impl Pane {
    /// A field's two longest axes, at the middle of any others; of complex values, the real part.
    fn of(field: &Field, first_feature: usize, most_cells: usize, may_be_image: bool) -> Self {
        let mut drawn: Vec<usize> = (0..field.axes.len()).collect();
        drawn.sort_by_key(|&axis| std::cmp::Reverse(field.axes[axis].length));
        drawn.truncate(2);
        // Longitude runs across, and otherwise the later axis does.
        let is_across =
            |axis: usize| field.axes[axis].name == "x" || field.axes[axis].name.to_lowercase().starts_with("lon");
        drawn.sort_by_key(|&axis| std::cmp::Reverse((is_across(axis), axis)));

        let features = field.unmasked((first_feature..).map(|feature| feature as f64));
        let cell = |places: &[usize]| {
            let place = |(axis, own): (usize, &FieldAxis)| {
                drawn.iter().position(|&other| other == axis).map_or(own.length / 2, |at| places[at])
            };
            let index = field.axes.iter().enumerate().fold(0, |index, axis| index * axis.1.length + place(axis));
            Some(features[index * (1 + usize::from(field.is_complex))])
                .filter(|feature| !feature.is_nan())
                .map(|feature| feature as usize)
        };
        let position =
            |axis: &FieldAxis, place: usize| axis.coordinates.get(place).copied().unwrap_or(place as f64 + 1.0);
        let across = &field.axes[drawn[0]];
        let up = drawn.get(1).map(|&axis| &field.axes[axis]);
        let mut cells = vec![];
        match up {
            None => {
                let spot = |place: usize| Spot { feature: cell(&[place]), x: position(across, place), y: None };
                cells.extend(spaced((0..across.length).collect(), MOST_POINTS).into_iter().map(spot));
            }
            Some(up) => {
                let step = ((across.length * up.length) as f64 / most_cells as f64).sqrt().ceil() as usize;
                for line in (0..up.length).step_by(step) {
                    let spot = |place: usize| Spot {
                        feature: cell(&[place, line]),
                        x: position(across, place),
                        y: Some(position(up, line)),
                    };
                    cells.extend((0..across.length).step_by(step).map(spot));
                }
            }
        }
        let look = match up {
            None => CURVE,
            Some(_) if may_be_image => IMAGE,
            Some(_) => MAP,
        };
        let mut variable = if field.name.is_empty() { "value".to_owned() } else { field.name.clone() };
        if field.axes.len() > 2 {
            variable += MIDDLE_SLICE;
        }
        if field.is_complex {
            variable += ", real part";
        }
        let names = [named(across, "column"), up.map_or(String::new(), |axis| named(axis, "line"))];
        Self { variable, look, names, units: field.units.clone(), cells }
    }
}

fn named(axis: &FieldAxis, otherwise: &str) -> String {
    let name = if axis.name.is_empty() { otherwise } else { &axis.name };
    axis.units.as_ref().map_or(name.to_owned(), |units| format!("{name} ({})", units.replace('_', " ")))
}
