//! From an open file to a dataset.

use std::collections::BTreeMap;
use std::path::Path;

use autoassoc_api::{Coding, Dataset, Error, LeftOut, Matrix, Request, Result, Source};

use super::roles::{FILE_COLUMN, Roles};
use super::rows::whole_rows;
use super::settings::{File, Missing};
use super::warnings::{self, abridged};
use crate::read::{Column, Features, Format, Kind, Reader, Sheet, admit, chronology, empty_rows_note};
use crate::test_rows;

impl Source for File {
    fn load(&self, request: &Request) -> Result<Dataset> {
        let dataset = self.read(request).map_err(|error| Error { key: error.key.or(Some("path".into())), ..error })?;
        let Some(test_path) = &self.test_path else {
            let stray = || Error::setting("test_label_path", "`test_label_path` needs a `test_path`");
            return if self.test_label_path.is_some() { Err(stray()) } else { Ok(dataset) };
        };
        if self.label_path.is_some() != self.test_label_path.is_some() {
            return Err(Error::setting("test_path", "give both `label_path` and `test_label_path`, or neither"));
        }
        let test = self.read_test(test_path, &dataset, request).and_then(|test| test_rows::append(dataset, test));
        test.map_err(|error| Error { key: Some("test_path".into()), ..error })
    }
}

impl File {
    fn read(&self, request: &Request) -> Result<Dataset> {
        let reader = Reader::open(&self.path, &self.format)?;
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
        let reader = Reader::open(path, &self.format)?;
        let added = usize::from(self.label.is_some() && train.label.is_none());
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
        let columns = roles.choose_features(&sheet, &reader, &mut notes)?;
        notes.extend(warnings::codes(&sheet, &columns));
        if self.exclude_counters && self.columns.is_none() {
            notes.extend(warnings::rising(&sheet, &columns));
        }
        if sheet.empty_rows > 0 {
            notes.push(empty_rows_note(sheet.empty_rows));
        }
        let features = Features::learn(&sheet, &columns, |index| roles.categorical.contains(&index))?;
        self.dataset(&reader, sheet, &roles, features, notes)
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
        Ok(Dataset { feature_names: names.to_vec(), ..self.dataset(&reader, sheet, &roles, features, notes)? })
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
            let mut columns = Reader::open(path, &Format::default())?.read_all()?.columns;
            if columns.len() != 1 || columns[0].numbers.len() != sheet.lines.len() || self.label.is_some() {
                let fix = format!(
                    "`label_path` must have one column of {} rows, and takes the place of `label`",
                    sheet.lines.len()
                );
                return Err(Error::setting("label_path", fix));
            }
            add("label", columns.remove(0), &mut sheet);
        }
        Ok(sheet)
    }

    /// Adds the rows of a file with the columns of the `first`, in any order, and returns their number.
    fn append(&self, path: &Path, first: &Reader, roles: &Roles, sheet: &mut Sheet) -> Result<usize> {
        let mut reader = Reader::open(path, &self.format)?;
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
            let cause = format!("{} features are no whole number of lines of {width} pixels", names.len());
            return Err(Error::setting("image_width", cause));
        }
        let plural = if names.len() == 1 { "" } else { "s" };
        notes.insert(0, format!("{} rows, {} feature{plural}: {}", rows.len(), names.len(), abridged(&names)));
        notes.extend(
            features
                .unseen
                .iter()
                .map(|(name, count)| format!("`{name}` has a level that training did not in {count} rows")),
        );
        Ok(Dataset {
            columns,
            label: self.label.clone().or(self.label_path.as_ref().map(|_| "label".into())),
            chronology: times.as_deref().map(chronology),
            times: times.unwrap_or_default(),
            series: (!self.append_path.is_empty() && roles.named.contains_key(FILE_COLUMN)).then(|| FILE_COLUMN.into()),
            time: roles.time.map(|index| sheet.columns[index].name.clone()),
            fills_gaps: self.missing == Missing::Fill,
            coding: Coding {
                missing_values: self.format.missing_values.clone(),
                categories,
                width: (!reader.has_names).then_some(reader.width),
            },
            row_numbers: rows.iter().map(|row| row + 1).collect(),
            image_width: self.image_width.or(reader.image_width).filter(|width| names.len().is_multiple_of(*width)),
            left_out,
            feature_names: names,
            notes,
            ..Dataset::new(matrix(taken, &rows))
        })
    }
}

/// Those rows' values in each column that has a role.
fn role_columns(sheet: &Sheet, roles: &Roles, rows: &[usize]) -> BTreeMap<String, Vec<String>> {
    let texts = |index: usize| rows.iter().map(|&row| sheet.columns[index].text(row).unwrap_or_default()).collect();
    roles.named.iter().map(|(name, &index)| (name.clone(), texts(index))).collect()
}

/// A column at a time, each freed as it is copied, so that the data is never held twice.
fn matrix(columns: Vec<Column>, rows: &[usize]) -> Matrix {
    let mut matrix = Matrix::with_capacity(rows.len(), columns.len());
    // The last first, since an allocator gives memory back only from the end of its heap.
    for (place, Column { numbers, .. }) in columns.into_iter().rev().enumerate() {
        matrix.resize_with(rows.len(), place + 1, |row, _| numbers[rows[row]]);
    }
    let width = matrix.ncols();
    (0..width / 2)
        .for_each(|place| autoassoc_numerics::faer::perm::swap_cols_idx(matrix.as_mut(), place, width - 1 - place));
    matrix
}
