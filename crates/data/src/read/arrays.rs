//! A file's arrays as rows and columns.

use autoassoc_api::{Error, Field, FieldAxis, Result};

use super::advice::abridged;
use super::block;
use super::broadcast::{Broadcast, Grid};
use super::cf;
use super::choice::{Choice, choose, find};
use super::column::{Column, Kind};
use super::format::Format;
use super::limits::admit;
use super::reader::Reader;
use super::sheet::Sheet;
use super::variable::{Holds, Variable, size, written};
use super::weights::Weigher;

/// The data's cells become columns. Each other variable that has a value for every row is a column too, and no feature.
pub fn open(mut variables: Vec<Variable>, format: &Format) -> Result<Reader> {
    format.refuse_header_keys()?;
    let format =
        &Format { transpose: format.transpose || is_stored_as_in_training(&variables, format), ..format.clone() };
    if format.transpose {
        variables = variables.into_iter().map(Variable::transposed).collect();
    }
    let Choice { data, others } = choose(variables, format)?;
    let row_axes = row_axes(&data, format)?;
    let rows = row_grid(&data, row_axes)?;
    let grids: Vec<Grid> = data.iter().map(|variable| cell_grid(variable, row_axes)).collect();
    let mut fields: Vec<Field> = data.iter().zip(&grids).map(|(variable, grid)| field(variable, grid)).collect();
    fields.iter_mut().for_each(|field| field.is_transposed = format.transpose);
    let width = fields.iter().map(Field::cells).fold(0, usize::saturating_add);
    let mut notes = account(&data, &rows, &fields, format);
    admit(size(&rows.shape), width).map_err(|error| error.within(&notes[0]))?;
    if size(&rows.shape) == 0 || width == 0 {
        return Err(Error::input(format!("{}, which is no data", notes[0])));
    }

    let mut unused = vec![];
    let mut beside: Vec<Broadcast> = vec![];
    for (variable, is_auxiliary) in &others {
        let is_reserved = Some(&variable.name) == format.reserved.as_ref();
        if let Some(broadcast) = rows.broadcast(variable) {
            beside.push(broadcast);
        } else if !is_reserved && !add_coordinates(variable, &mut fields) && !is_auxiliary {
            unused.push(variable.describe());
        }
    }
    notes.extend((!unused.is_empty()).then(|| format!("not read: {}", abridged(&unused))));
    // An axis's own coordinate comes first, so that it is the time, and not a forecast's start.
    beside.sort_by_key(|broadcast| !cf::is_coordinate(&broadcast.variable));

    let mut names = Field::cell_names(&fields);
    names.extend(beside.iter().map(|broadcast| broadcast.variable.name.clone()));
    let runs = rows.shape.split_last().filter(|(_, leading)| size(leading) > 1).map(|(&length, _)| length);
    let run_column = runs.map(|_| names.len());
    names.extend(runs.map(|_| if names.iter().any(|name| name == "run") { "run_number" } else { "run" }.to_owned()));
    let time = beside.iter().position(|other| cf::is_clock(&other.variable) && other.follows_first_axis());

    let weigher = Weigher::new(others.into_iter().map(|(variable, _)| variable).collect(), grids, &fields);
    let body = Body { data, fields: fields.clone(), row_axes, rows: size(&rows.shape), width, beside, time, runs };
    let mut reader = Reader::deferred(names, Box::new(move |_| body.read().map(Sheet::of)))?;
    (reader.has_names, reader.width, reader.typed_time) = (fields.len() > 1, width, time.map(|time| width + time));
    (reader.notes, reader.run_column, reader.weigher) = (notes, run_column, weigher);
    if fields.iter().any(|field| !field.axes.is_empty()) {
        reader.fields = fields;
    }
    Ok(reader)
}

/// Whether a model's field was transposed, and these arrays have its cells on their first axes too.
fn is_stored_as_in_training(variables: &[Variable], format: &Format) -> bool {
    let Some(field) = format.expected.first().filter(|field| field.is_transposed) else { return false };
    let own = find(variables.iter(), &field.name).or((variables.len() == 1).then_some(0));
    own.is_some_and(|own| cell_grid(&variables[own].clone().transposed(), 0).shape.ends_with(&field.shape()))
}

/// What is read once rows are asked for.
struct Body {
    data: Vec<Variable>,
    fields: Vec<Field>,
    row_axes: usize,
    rows: usize,
    width: usize,
    beside: Vec<Broadcast>,
    /// Which of those is the time.
    time: Option<usize>,
    /// The rows in each run, if there are several.
    runs: Option<usize>,
}

impl Body {
    fn read(self) -> Result<Vec<Column>> {
        let mut columns = block::filled(self.rows, self.width, |columns| self.cells(columns))?;
        for (index, broadcast) in self.beside.iter().enumerate() {
            let variable = &broadcast.variable;
            let dated = |values: Column| if cf::is_time(variable) { cf::times(variable, values) } else { values };
            let kind = if self.time == Some(index) { Kind::Times } else { Kind::Beside };
            // One that cannot be read matters only if it is used.
            columns.push(match variable.flat() {
                Ok(values) => broadcast.spread(&dated(values.with_infinities_as_words())).of_kind(kind),
                Err(error) => {
                    Column::named("", vec![f64::NAN; self.rows]).of_kind(Kind::Other(format!("unreadable ({error})")))
                }
            });
        }
        let numbered = |length: usize| (0..self.rows).map(|row| (row / length + 1) as f64).collect();
        columns.extend(self.runs.map(|length| Column::new("", numbered(length)).of_kind(Kind::Beside)));
        Ok(columns)
    }

    fn cells(&self, mut columns: &mut [&mut [f64]]) -> Result<Vec<Column>> {
        let mut cells = vec![];
        for (variable, field) in self.data.iter().zip(&self.fields) {
            let (own, later) = std::mem::take(&mut columns).split_at_mut(field.cells());
            let read = variable.read_into(self.row_axes, own).map_err(|error| variable.blame(error))?;
            // A lone matrix may be a table, with a counter or a class among its columns.
            let is_table = field.axes.is_empty() || self.fields.len() == 1 && !field.is_one_quantity();
            cells.extend(read.into_iter().map(|column| if is_table { column } else { column.of_kind(Kind::Cell) }));
            columns = later;
        }
        Ok(cells)
    }
}

/// As it is given; or what leaves the shape of a model's field; or 1.
fn row_axes(data: &[Variable], format: &Format) -> Result<usize> {
    let rank = data.iter().map(|variable| variable.shape.len()).min().unwrap_or(0);
    if let Some(given) = format.row_axes.filter(|&given| given > 1) {
        let widest = data.iter().max_by_key(|variable| variable.shape.len()).unwrap_or(&data[0]);
        if given > rank || given == widest.shape.len() && data.len() == 1 {
            let shapes: Vec<String> = data.iter().map(|variable| written(&variable.shape)).collect();
            let cause = format!("`row_axes` = {given} leaves no axis for the features of {}", shapes.join(" and "));
            return Err(Error::setting("row_axes", cause));
        }
        return Ok(given);
    }
    let gives_expected = |&count: &usize| {
        let fits = |(variable, field): (&Variable, &Field)| cell_grid(variable, count).shape == field.shape();
        format.row_axes.is_none() && data.len() == format.expected.len() && data.iter().zip(&format.expected).all(fits)
    };
    Ok((1..=rank).chain([0]).find(gives_expected).unwrap_or(rank.min(1)))
}

/// The axes of the rows, which all of the data must share.
fn row_grid(data: &[Variable], row_axes: usize) -> Result<Grid> {
    let leading = |variable: &Variable| Grid {
        shape: variable.shape[..row_axes].to_vec(),
        axes: variable.axes.get(..row_axes).unwrap_or_default().to_vec(),
    };
    let rows = leading(&data[0]);
    let differs = |variable: &&Variable| {
        let own = leading(variable);
        own.shape != rows.shape || !own.axes.is_empty() && !rows.axes.is_empty() && own.axes != rows.axes
    };
    match data.iter().find(differs) {
        Some(other) => {
            let cause = format!("{} and {} do not have the same rows", described(&data[0]), described(other));
            Err(Error::setting("variables", format!("{cause}; choose `variables` whose first axes agree")))
        }
        None => Ok(rows),
    }
}

/// The axes after the rows', without those of length 1.
fn cell_grid(variable: &Variable, row_axes: usize) -> Grid {
    let long = || (row_axes..variable.shape.len()).filter(|&axis| variable.shape[axis] != 1);
    Grid {
        shape: long().map(|axis| variable.shape[axis]).collect(),
        axes: long().filter_map(|axis| variable.axes.get(axis).cloned()).collect(),
    }
}

fn field(variable: &Variable, grid: &Grid) -> Field {
    let axis = |(place, &length): (usize, &usize)| FieldAxis {
        name: grid.axes.get(place).cloned().unwrap_or_default(),
        length,
        ..FieldAxis::default()
    };
    Field {
        name: variable.name.clone(),
        axes: grid.shape.iter().enumerate().map(axis).collect(),
        units: variable.attribute("units").map(str::to_owned),
        is_complex: variable.holds == Holds::Complex,
        ..Field::default()
    }
}

/// Makes a vector the coordinates of the axes of its name, and says whether there are any.
///
/// Where axes have no names, it must rise or fall, and only one axis of a field may have its length.
fn add_coordinates(variable: &Variable, fields: &mut [Field]) -> bool {
    if variable.holds != Holds::Real || variable.shape.len() != 1 {
        return false;
    }
    let (name, mut is_used) = (variable.short_name(), false);
    for field in fields {
        let is_own = |axis: &&mut FieldAxis| {
            axis.length == variable.size()
                && axis.coordinates.is_empty()
                && if variable.axes.is_empty() { axis.name.is_empty() } else { axis.name == name }
        };
        let mut own: Vec<&mut FieldAxis> = field.axes.iter_mut().filter(is_own).collect();
        let [axis] = &mut own[..] else { continue };
        let Ok(Column { numbers, .. }) = variable.flat() else { continue };
        let is_ordered = numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b);
        if numbers.iter().all(|number| number.is_finite()) && (is_ordered || cf::is_coordinate(variable)) {
            (axis.name, axis.coordinates) = (name.to_owned(), numbers.to_vec());
            axis.units = variable.attribute("units").map(str::to_owned);
            is_used = true;
        }
    }
    is_used
}

/// Such as "`sst` of 54 × 18 × 432 (time × lat × lon)".
fn described(variable: &Variable) -> String {
    let name = if variable.name.is_empty() { "an array".into() } else { format!("`{}`", variable.name) };
    let axes = if variable.axes.is_empty() { String::new() } else { format!(" ({})", variable.axes.join(" × ")) };
    format!("{name} of {}{axes}", written(&variable.shape))
}

/// Each array's shape and how it is read, and how else it could be.
fn account(data: &[Variable], rows: &Grid, fields: &[Field], format: &Format) -> Vec<String> {
    let (count, after) = (size(&rows.shape), if format.transpose { ", once transposed," } else { "" });
    if data.len() > 1 && fields.iter().all(|field| field.axes.is_empty()) {
        return vec![format!("{} vectors of {} values are read as columns", data.len(), written(&rows.shape))];
    }
    let note = |(variable, field): (&Variable, &Field)| {
        let values = if field.is_complex { "complex values, each a real and an imaginary feature" } else { "values" };
        format!("{}{after} is read as {count} rows of {} {values}", described(variable), written(&field.shape()))
    };
    let mut notes: Vec<String> = data.iter().zip(fields).map(note).collect();
    let is_as_expected = !format.expected.is_empty() || format.row_axes.is_some() || format.transpose;
    if fields[0].axes.len() > 1 && !is_as_expected && data[0].axes.first().is_none_or(|axis| !axis.contains("time")) {
        notes.push(
            "if the first two axes are both rows, as runs × times or an image's pixels are, give --row-axes 2; \
             if the last axis is the rows, give --transpose"
                .into(),
        );
    }
    notes
}
