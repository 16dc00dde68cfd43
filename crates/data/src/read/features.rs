//! A model's features in a file: where they are, and how their cells become numbers.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autoassoc_api::{Category, Coding, Error, Field, FieldAxis, Gather, Result, unknown};

use super::column::{Column, Kind};
use super::reader::Reader;
use super::sheet::Sheet;
use super::variable::written;

/// A column with more levels than this is an identifier, and would make as many features as rows.
const MOST_LEVELS: usize = 1000;

/// The columns that some features are made of.
pub struct Features {
    /// Each column's position, and its levels if it is categorical.
    sources: Vec<(usize, Option<Category>)>,
    missing_values: Vec<String>,
    /// For each categorical column, in how many rows it has had a level that training did not.
    pub unseen: BTreeMap<String, usize>,
}

impl Features {
    /// These columns of a sheet, of which the `categorical` get a feature for each level that they have there.
    pub(crate) fn learn(sheet: &Sheet, columns: &[usize], categorical: impl Fn(usize) -> bool) -> Result<Self> {
        let source =
            |&index: &usize| Ok((index, categorical(index).then(|| category(&sheet.columns[index])).transpose()?));
        Ok(Self { sources: columns.iter().map(source).gather()?, missing_values: vec![], unseen: BTreeMap::new() })
    }

    /// Finds the features of those `names`, which were made by that `coding`. `what` they are is for the error.
    ///
    /// They are found by name, or by position among the reader's `chosen` columns or where the file only numbers them.
    pub fn find(reader: &Reader, names: &[String], coding: &Coding, what: &str) -> Result<Self> {
        let firsts: HashMap<String, &Category> =
            coding.categories.iter().filter_map(|category| Some((category.features().next()?, category))).collect();
        let (mut wanted, mut categories, mut next) = (vec![], vec![], 0);
        while let Some(name) = names.get(next) {
            let category = firsts.get(name).copied();
            wanted.push(category.map_or(name, |category| &category.column));
            next += category.map_or(1, |category| category.levels.len());
            categories.push(category.cloned());
        }
        if reader.chosen.is_none() {
            check_grids(&coding.fields, &reader.fields)?;
        }
        let sources = locate(reader, &wanted, coding.width, what)?.into_iter().zip(categories).collect();
        Ok(Self {
            sources,
            missing_values: [&coding.missing_values[..], &reader.format.missing_values].concat(),
            unseen: BTreeMap::new(),
        })
    }

    /// The positions of the columns that they are made of.
    pub fn positions(&self) -> Vec<usize> {
        self.sources.iter().map(|(position, _)| *position).collect()
    }

    /// The positions of the categorical columns, whose spelling must be kept.
    pub fn categorical(&self) -> impl Iterator<Item = usize> {
        self.sources.iter().filter(|(_, category)| category.is_some()).map(|(position, _)| *position)
    }

    /// For each feature, the value that its column has among `values`.
    pub(crate) fn by_feature(&self, values: &[f64]) -> Vec<f64> {
        let counts = self.sources.iter().map(|(_, category)| category.as_ref().map_or(1, |own| own.levels.len()));
        values.iter().zip(counts).flat_map(|(&value, count)| std::iter::repeat_n(value, count)).collect()
    }

    pub(crate) fn categories(&self) -> Vec<Category> {
        self.sources.iter().filter_map(|(_, category)| category.clone()).collect()
    }

    /// Marks the missing values in their columns, and refuses cells that are not numbers.
    pub fn clean(&self, sheet: &mut Sheet) -> Result<()> {
        self.sources.iter().for_each(|(index, _)| sheet.columns[*index].mark_missing(&self.missing_values));
        let numeric = self.sources.iter().filter(|(_, category)| category.is_none());
        numeric.map(|(index, _)| sheet.check_numeric(*index)).gather().map(drop)
    }

    /// Takes each feature in turn out of a [clean](Self::clean) sheet. A level that is unknown has 0 in
    /// all of its column's.
    pub fn take(&mut self, sheet: &mut Sheet) -> Vec<Column> {
        let mut features = vec![];
        for (index, category) in &self.sources {
            let column = &mut sheet.columns[*index];
            let Some(category) = category else {
                features.push(Column::named(&column.name, std::mem::take(&mut column.numbers)));
                continue;
            };
            let mut places: HashMap<String, Option<usize>> =
                category.levels.iter().cloned().zip((0..).map(Some)).collect();
            let mut place =
                |level: String| *places.entry(level).or_insert_with_key(|level| same_number(category, level));
            let own: Vec<Option<Option<usize>>> =
                (0..sheet.lines.len()).map(|row| level(column, row).map(&mut place)).collect();
            let unseen = own.iter().filter(|place| **place == Some(None)).count();
            if unseen > 0 {
                *self.unseen.entry(category.column.clone()).or_default() += unseen;
            }
            let indicator = |place: usize| {
                own.iter().map(|own| own.map_or(f64::NAN, |own| f64::from(own == Some(place)))).collect::<Vec<f64>>()
            };
            features.extend(category.features().zip(0..).map(|(name, place)| Column::named(&name, indicator(place))));
        }
        features
    }
}

fn level(column: &Column, row: usize) -> Option<String> {
    let text = column.text(row).filter(|_| !column.is_missing(row))?;
    let flag = Some(column.numbers[row]).filter(|number| column.kind == Kind::Booleans && !number.is_nan());
    Some(flag.map_or_else(|| super::number::level(&text).to_owned(), |flag| flag.to_string()))
}

/// The only level that is the same decimal as `text`, which another format may spell otherwise or hold in f32.
fn same_number(category: &Category, text: &str) -> Option<usize> {
    let number = text.parse::<f32>().ok().filter(|number| number.fract() != 0.0)?;
    let mut same = category.levels.iter().zip(0..).filter(|(level, _)| level.parse() == Ok(number));
    same.next().filter(|_| same.next().is_none()).map(|(_, place)| place)
}

fn category(column: &Column) -> Result<Category> {
    let levels: BTreeSet<String> = (0..column.numbers.len()).filter_map(|row| level(column, row)).collect();
    if !(1..=MOST_LEVELS).contains(&levels.len()) {
        let cause = format!(
            "`{}` has {} levels, and a categorical column may have from 1 to {MOST_LEVELS}",
            column.name,
            levels.len()
        );
        return Err(Error::setting("categorical", cause));
    }
    Ok(Category { column: column.name.clone(), levels: levels.into_iter().collect() })
}

/// Refuses `later` fields whose cells would be taken for other places than they are, on the `earlier` ones' grids.
pub fn check_grids(earlier: &[Field], later: &[Field]) -> Result<()> {
    let is_alone = earlier.len() == 1 && later.len() == 1;
    for first in earlier {
        let Some(second) = later.iter().find(|second| is_alone || second.name == first.name) else { continue };
        if let Some(axis) = moved_axis(first, second) {
            let order: Vec<&str> = first.axes.iter().map(|axis| axis.name.as_str()).collect();
            let cause = format!("its axis `{}` is not in the same place as in training", axis.name);
            return Err(Error::input(format!("{cause}; order the axes as {}", order.join(" × "))));
        }
        if first.shape() != second.shape() && first.axes.len() > 1 && second.axes.len() > 1 {
            let [expected, found] = [first, second].map(|field| written(&field.shape()));
            let fix = "see --row-axes and --transpose";
            return Err(Error::input(format!("its rows are {found}, and must be {expected} as in training; {fix}")));
        }
        for (axis, other) in first.axes.iter().zip(&second.axes).filter(|(axis, other)| axis.length == other.length) {
            // They may have been stored in f32.
            let tolerance = 1e-6 * autoassoc_numerics::linalg::max_abs(&axis.coordinates);
            let mut pairs = axis.coordinates.iter().zip(&other.coordinates);
            if let Some((expected, found)) = pairs.find(|(first, second)| (*first - *second).abs() > tolerance) {
                let cause = format!("its `{}` has {found} where that of training has {expected}", axis.name);
                return Err(Error::input(format!("{cause}; put it on the same grid")));
            }
        }
    }
    Ok(())
}

/// An axis that both fields have, in different places.
fn moved_axis<'a>(first: &'a Field, second: &Field) -> Option<&'a FieldAxis> {
    let has_moved = |(place, axis): &(usize, &FieldAxis)| {
        !axis.name.is_empty()
            && second.axes.iter().position(|other| other.name == axis.name).is_some_and(|at| at != *place)
    };
    first.axes.iter().enumerate().find(has_moved).map(|(_, axis)| axis)
}

/// `trained_width` is that of the file that the model was trained on, if it had no names.
fn locate(reader: &Reader, wanted: &[&String], trained_width: Option<usize>, what: &str) -> Result<Vec<usize>> {
    let missing: Vec<&&String> = wanted.iter().filter(|name| reader.named(name).is_none()).collect();
    let numbered = reader.chosen.clone().unwrap_or_else(|| reader.placeholders());
    let is_by_position = reader.chosen.is_some() || !reader.has_names || !missing.is_empty() && !numbered.is_empty();
    if is_by_position && numbered.len() == wanted.len() {
        return Ok(numbered);
    }
    // Training left some of its numbered columns out, and this file has them all.
    if is_by_position && reader.chosen.is_none() && trained_width == Some(numbered.len()) {
        let place =
            |name: &&String| numbered.get(name.strip_prefix('x')?.parse::<usize>().ok()?.checked_sub(1)?).copied();
        if let Some(places) = wanted.iter().map(|name| place(name).or(reader.named(name))).collect() {
            return Ok(places);
        }
    }
    let is_unnamed = !reader.has_names || numbered.len() == reader.width;
    if reader.chosen.is_some() || is_by_position && is_unnamed && (!missing.is_empty() || trained_width.is_some()) {
        let columns = if reader.chosen.is_some() { "are chosen" } else { "without names" };
        let trained = trained_width
            .filter(|&trained| trained != wanted.len())
            .map_or(String::new(), |trained| format!(" from a file of {trained}"));
        return Err(Error::input(format!(
            "the file has the wrong width: {} columns {columns}, and the model has {} {what}{trained}; \
             see --columns and --transpose",
            numbered.len(),
            wanted.len()
        )));
    }
    if let Some(first) = missing.first() {
        let hint = unknown("column", first, reader.names().iter().map(String::as_str));
        let by_position = if trained_width.is_some() { ". --columns gives them by position" } else { "" };
        return Err(Error::input(format!(
            "the data lacks {} of the model's {} {what}: {hint}{by_position}",
            missing.len(),
            wanted.len()
        )));
    }
    let positions: Vec<usize> = wanted.iter().map(|name| reader.position("columns", name)).collect::<Result<_>>()?;
    // Names match in any case, so two features may find one column.
    let mut finders = HashMap::new();
    for (name, &position) in wanted.iter().zip(&positions) {
        if let Some(other) = finders.insert(position, name) {
            return Err(Error::input(format!("the data has one column for both `{other}` and `{name}` of the {what}")));
        }
    }
    Ok(positions)
}
