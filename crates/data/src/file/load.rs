//! From an open file to a dataset.

use std::collections::BTreeMap;
use std::path::Path;

use autoassoc_api::{Coding, Dataset, Error, LeftOut, Request, Result, Source};

use super::fields;
use super::roles::{FILE_COLUMN, Roles};
use super::rows::whole_rows;
use super::settings::{File, Missing};
use super::warnings;
use crate::read::{Column, Features, Format, Kind, Reader, Sheet};
use crate::read::{abridged, admit, check_grids, chronology, empty_rows_note, first_date, matrix};
use crate::test_rows;

impl Source for File {
    fn load(&self, request: &Request) -> Result<Dataset> {
        let dataset = self.read(request).map_err(|error| Error { key: error.key.or(Some("path".into())), ..error })?;
        let Some(test_path) = &self.test_path else {
            let stray = || Error::setting("test_label_path", "`test_label_path` needs a `test_path`");
            return if self.test_label_path.is_some() { Err(stray()) } else { Ok(dataset) };
        };
        if self.label_path.is_some() && self.test_label_path.is_none() {
            return Err(Error::setting("test_path", "the test rows need labels too; give `test_label_path`"));
        }
        let test = self.read_test(test_path, &dataset, request).and_then(|test| test_rows::append(dataset, test));
        test.map_err(|error| Error { key: Some("test_path".into()), ..error })
    }
}

impl File {
    /// Its format, in which no variable that has another use is taken for the data.
    pub(crate) fn layout(&self, request: &Request) -> Format {
        let roles = self.label.iter().chain(&self.time).chain(&request.role_columns).cloned().collect();
        Format { reserved: self.weights_name().cloned(), roles, ..self.format.clone() }
    }

    fn read(&self, request: &Request) -> Result<Dataset> {
        let reader = Reader::open(&self.path, &self.layout(request))?;
        // Rows to train a detector on often have no labels, where the rows that judge it do.
        let lacks_label = self.label.as_ref().is_some_and(|label| reader.position("label", label).is_err());
        let unlabelled = (lacks_label && self.test_path.is_some()).then(|| Self { label: None, ..self.clone() });
        unlabelled
            .as_ref()
            .unwrap_or(self)
            .interpret(reader, request)
            .map_err(|error| error.within(self.path.display()))
    }

    fn read_test(&self, path: &Path, train: &Dataset, request: &Request) -> Result<Dataset> {
        let file = Self {
            path: path.to_owned(),
            label_path: self.test_label_path.clone(),
            append_path: vec![],
            ..self.clone()
        };
        let reader = Reader::open(path, &self.layout(request).expecting(&train.coding.fields))?;
        // A label that only this file has is one more of its columns, unless it is a variable beside them.
        let is_within = |label: &String| reader.position("label", label).is_ok_and(|column| column < reader.width);
        let added = usize::from(self.label.as_ref().is_some_and(is_within) && train.label.is_none());
        let coding = Coding { width: train.coding.width.map(|width| width + added), ..train.coding.clone() };
        // Its rows are one more file.
        let is_own =
            |name: &&String| self.append_path.is_empty() || *name != FILE_COLUMN || reader.named(name).is_some();
        let request = Request { role_columns: request.role_columns.iter().filter(is_own).cloned().collect() };
        let mut test = file
            .interpret_as(reader, &request, &train.feature_names, &coding)
            .map_err(|error| error.within(path.display()))?;
        if !self.append_path.is_empty() {
            test.columns.entry(FILE_COLUMN.into()).or_insert(vec![" test".into(); test.features.nrows()]);
        }
        Ok(test)
    }

    /// The dataset in a reader that is already open on the file.
    pub fn interpret(&self, mut reader: Reader, request: &Request) -> Result<Dataset> {
        let mut roles = Roles::new(self, &reader, request)?;
        let mut sheet = self.sheet(&mut reader, &mut roles)?;
        let others = sheet.columns.iter_mut().enumerate().filter(|(index, _)| !roles.is_named(*index));
        others.for_each(|(_, column)| column.mark_missing(&self.format.missing_values));
        let mut notes = std::mem::take(&mut reader.notes);
        let mut columns = roles.choose_features(&sheet, &reader, &mut notes)?;
        let weights = self.weights(&reader, &mut columns, &mut notes)?;
        notes.extend(warnings::codes(&sheet, &columns));
        if self.exclude_counters && self.columns.is_none() {
            notes.extend(warnings::rising(&sheet, &columns));
        }
        if sheet.empty_rows > 0 {
            notes.push(empty_rows_note(sheet.empty_rows));
        }
        let features = Features::learn(&sheet, &columns, |index| roles.categorical.contains(&index))?;
        let weights = features.by_feature(&weights);
        let has_categories = features.categorical().any(|column| column < reader.width);
        let fields = if has_categories { vec![] } else { fields::remembered(&reader, &sheet, &columns, &self.format) };
        let mut dataset = Dataset { weights, ..self.dataset(&reader, sheet, &roles, features, notes)? };
        let fills_lines = |width: &usize| dataset.feature_names.len().is_multiple_of(*width);
        dataset.image_width = self.image_width.or(fields::image_width(&fields).filter(fills_lines));
        dataset.coding.fields = fields;
        Ok(dataset)
    }

    /// As [`interpret`](Self::interpret), with the features of those `names` that were made by that `coding`.
    pub fn interpret_as(
        &self,
        mut reader: Reader,
        request: &Request,
        names: &[String],
        coding: &Coding,
    ) -> Result<Dataset> {
        let features = Features::find(&reader, names, coding, "features")?;
        let mut roles = Roles::new(
            &Self { columns: None, exclude: vec![], categorical: vec![], ..self.clone() },
            &reader,
            request,
        )?;
        if let Some(index) = features.positions().into_iter().find(|&index| roles.is_named(index)) {
            return Err(Error::input(format!("the model needs `{}` as a feature", reader.names()[index])));
        }
        roles.chosen = Some(features.positions().into_iter().collect());
        roles.categorical = features.categorical().collect();
        let sheet = self.sheet(&mut reader, &mut roles)?;
        let mut notes = std::mem::take(&mut reader.notes);
        roles.choose_features(&sheet, &reader, &mut notes)?;
        let mut dataset =
            Dataset { feature_names: names.to_vec(), ..self.dataset(&reader, sheet, &roles, features, notes)? };
        dataset.image_width = self.image_width.or(fields::image_width(&reader.fields));
        Ok(dataset)
    }

    /// The rows of every file, with the columns that other files give.
    fn sheet(&self, reader: &mut Reader, roles: &mut Roles) -> Result<Sheet> {
        reader.keep_spelling(roles.spelled());
        let mut sheet = reader.read_all()?;
        let mut files = vec![(self.path.as_path(), sheet.lines.len())];
        for path in &self.append_path {
            let added = self.append(path, reader, roles, &mut sheet);
            files.push((path, added.map_err(|error| Error { key: Some("append_path".into()), ..error })?));
        }
        let mut add = |name: &str, mut column: Column, sheet: &mut Sheet| {
            column.name = name.into();
            roles.named.insert(name.into(), sheet.columns.len());
            sheet.columns.push(column);
        };
        if files.len() > 1 && reader.named(FILE_COLUMN).is_none() {
            // Numbered, since files in different folders may have one name.
            let name = |((path, _), number): (&(&Path, usize), usize)| {
                format!("{number}-{}", path.file_stem().unwrap_or_default().display())
            };
            let names: Vec<String> = files.iter().zip(1..).map(name).collect();
            let texts: Vec<Option<&str>> = names
                .iter()
                .zip(&files)
                .flat_map(|(name, (_, rows))| std::iter::repeat_n(Some(name.as_str()), *rows))
                .collect();
            add(FILE_COLUMN, Column::of_texts("", texts.into_iter()), &mut sheet);
            reader.notes.push(format!("the rows of {} files", files.len()));
        }
        if let Some(path) = &self.label_path {
            if self.label.is_some() {
                return Err(Error::setting("label_path", "a file of labels takes the place of `label`; give only one"));
            }
            add("label", labels(path, sheet.lines.len())?, &mut sheet);
        }
        for (name, &index) in &roles.named {
            if let Kind::Other(kind) = &sheet.columns[index].kind {
                return Err(Error::input(format!("`{name}` is of the type {kind}, and cannot name classes or groups")));
            }
            if roles.time != Some(index) {
                sheet.columns[index].take_as_names();
            }
        }
        Ok(sheet)
    }

    /// Adds the rows of a file with the columns of the `first`, in any order, and returns their number.
    fn append(&self, path: &Path, first: &Reader, roles: &Roles, sheet: &mut Sheet) -> Result<usize> {
        let mut reader = Reader::open(path, &first.format.expecting(&first.fields))?;
        check_grids(&first.fields, &reader.fields).map_err(|error| error.within(path.display()))?;
        let extra = reader.names().iter().find(|name| first.named(name).is_none()).map(|name| ("has", name));
        if let Some((verb, name)) =
            extra.or(first.names().iter().find(|name| reader.named(name).is_none()).map(|name| ("lacks", name)))
        {
            return Err(Error::input(format!("{} {verb} the column `{name}`, unlike the first file", path.display())));
        }
        let places: Vec<usize> = first.names().iter().filter_map(|name| reader.named(name)).collect();
        reader.keep_spelling(roles.spelled().map(|index| places[index]));
        let Sheet { mut columns, lines, .. } = reader.read_all().map_err(|error| error.within(path.display()))?;
        let is_mixed = |index: &usize| {
            let both = [&sheet.columns[*index], &columns[places[*index]]];
            let is_used = !roles.excluded.contains(index) && roles.spelled().all(|other| other != *index);
            is_used && both.iter().any(|own| own.kind == Kind::Text) && both.iter().any(|own| own.count_numbers() > 0)
        };
        if let Some(name) = (0..places.len()).find(is_mixed).map(|index| &first.names()[index]) {
            let cause = format!("`{name}` is text in only one of {} and the files before it", path.display());
            return Err(Error::input(format!("{cause}; store it alike in all, or `exclude` it")));
        }
        if let Some(index) = first.run_column {
            let earlier = sheet.columns[index].numbers.extent().greatest;
            columns[places[index]].numbers.to_mut().iter_mut().for_each(|run| *run += earlier);
        }
        let count = lines.len();
        admit(sheet.lines.len() + count, places.len())?;
        sheet.append(
            path.display().to_string(),
            places.iter().map(|&place| std::mem::take(&mut columns[place])).collect(),
            lines,
        );
        Ok(count)
    }

    fn dataset(
        &self,
        reader: &Reader,
        mut sheet: Sheet,
        roles: &Roles,
        mut features: Features,
        mut notes: Vec<String>,
    ) -> Result<Dataset> {
        features.clean(&mut sheet)?;
        let needed: Vec<usize> = roles.named.values().copied().chain(roles.time).collect();
        let rows = whole_rows(self.missing, &sheet, &features.positions(), &needed, &mut notes)?;
        let columns = role_columns(&sheet, roles, &rows);
        let dropped: Vec<usize> =
            (0..rows.last().copied().unwrap_or(0)).filter(|row| rows.binary_search(row).is_err()).collect();
        let all_times =
            roles.time.map(|index| crate::read::times_beside(&sheet, index, &rows, &dropped)).transpose()?;
        let (times, dropped_times) = all_times.unzip();
        let first_date =
            roles.time.zip(times.as_deref()).and_then(|(index, times)| first_date(&sheet, index, &rows, times));
        let colour = roles.colour.map(|index| (sheet.columns[index].name.clone(), texts(&sheet, index, &rows)));
        let left_out = LeftOut {
            positions: dropped.iter().map(|row| rows.partition_point(|kept| kept < row)).collect(),
            times: dropped_times.unwrap_or_default(),
            columns: role_columns(&sheet, roles, &dropped),
        };

        let categories = features.categories();
        admit(
            sheet.lines.len(),
            features.positions().len() + categories.iter().map(|category| category.levels.len()).sum::<usize>(),
        )?;
        let taken = features.take(&mut sheet);
        let names: Vec<String> = taken.iter().map(|column| column.name.clone()).collect();
        if let Some(width) = self.image_width.filter(|width| !names.len().is_multiple_of(*width)) {
            let cause = format!("{} features do not make a whole number of lines of {width} pixels", names.len());
            return Err(Error::setting("image_width", cause));
        }
        let plural = if names.len() == 1 { "" } else { "s" };
        notes.insert(0, format!("{} rows, {} feature{plural}: {}", rows.len(), names.len(), abridged(&names)));
        notes.extend(
            features
                .unseen
                .iter()
                .map(|(name, count)| format!("`{name}` has a category not seen in training in {count} rows")),
        );
        let time = roles.time.map(|index| sheet.columns[index].name.clone());
        // Its other columns would keep their matrix from becoming that of the features.
        drop(sheet);
        Ok(Dataset {
            columns,
            label: self.label.clone().or(self.label_path.as_ref().map(|_| "label".into())),
            chronology: times.as_deref().map(chronology),
            times: times.unwrap_or_default(),
            series: (!self.append_path.is_empty() && roles.named.contains_key(FILE_COLUMN)).then(|| FILE_COLUMN.into()),
            time,
            first_date,
            colour,
            fills_gaps: self.missing == Missing::Fill,
            coding: Coding {
                missing_values: self.format.missing_values.clone(),
                categories,
                width: (!reader.has_names).then_some(reader.width),
                fields: vec![],
            },
            row_numbers: rows.iter().map(|row| row + 1).collect(),
            image_width: self.image_width,
            runs: reader.run_column.map(|index| reader.names()[index].clone()),
            left_out,
            feature_names: names,
            notes,
            ..Dataset::new(matrix(taken, &rows))
        })
    }
}

/// Those rows' values in each column that has a role.
fn role_columns(sheet: &Sheet, roles: &Roles, rows: &[usize]) -> BTreeMap<String, Vec<String>> {
    roles.named.iter().map(|(name, &index)| (name.clone(), texts(sheet, index, rows))).collect()
}

fn texts(sheet: &Sheet, column: usize, rows: &[usize]) -> Vec<String> {
    rows.iter().map(|&row| sheet.columns[column].text(row).unwrap_or_default()).collect()
}

/// The only column of a file, which must have that many `rows`.
fn labels(path: &Path, rows: usize) -> Result<Column> {
    let read = |format: &Format| -> Result<(bool, Sheet)> {
        let mut reader = Reader::open(path, format)?;
        reader.keep_spelling([0]);
        Ok((reader.has_names, reader.read_all().map_err(|error| error.within(path.display()))?))
    };
    let (has_names, mut sheet) = read(&Format::default())?;
    // Nothing but their number tells the first of some words from a name for them.
    if has_names && sheet.lines.len() + 1 == rows {
        (_, sheet) = read(&Format { header: Some(false), ..Format::default() })?;
    }
    let (width, height) = (sheet.columns.len(), sheet.lines.len());
    // Such as the classes of an image's pixels.
    if width > 1 && width * height == rows && !has_names {
        let texts: Vec<_> = (0..rows).map(|row| sheet.columns[row % width].text(row / width)).collect();
        return Ok(Column::of_texts("", texts.iter().map(Option::as_deref)));
    }
    if (width, height) != (1, rows) {
        let cause = format!("must have one column of {rows} labels, and it has {width} of {height}");
        return Err(Error::setting("label_path", format!("{} {cause}", path.display())));
    }
    Ok(sheet.columns.remove(0))
}
