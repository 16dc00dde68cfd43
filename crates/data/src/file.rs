//! A user's file as a dataset: which columns are features, and which rows are whole.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use autoassoc_api::{Dataset, Error, Gather, Matrix, Mistakes, Request, Result, Source};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::read::{Column, Content, Format, Reader, Sheet, chronology};
use crate::test_rows;

/// What becomes of a row with a missing feature.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the setting explains them, and bare names keep its schema a plain list")]
pub enum Missing {
    #[default]
    Drop,
    Fill,
    Error,
}

/// A table in a file: CSV, TSV or whitespace, gzipped or not; Parquet; Arrow; .npy; .npz; .mat; xlsx; IDX.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct File {
    /// The file, relative to the experiment.
    pub path: PathBuf,
    /// The column of classes. A column is given by its name, or its number from 1.
    #[schemars(extend("format" = "text"))]
    pub label: Option<String>,
    /// A file with the classes as its only column, as beside IDX images.
    pub label_path: Option<PathBuf>,
    /// A file of test rows, with the same columns. All rows of `path` are then for training and validation.
    pub test_path: Option<PathBuf>,
    /// The classes of those rows, where the others' are in `label_path`.
    pub test_label_path: Option<PathBuf>,
    /// The features; by default every numeric column that has no other role.
    #[schemars(extend("format" = "text"))]
    pub columns: Option<Vec<String>>,
    /// Columns to leave out.
    #[serde(default)]
    #[schemars(extend("format" = "text"))]
    pub exclude: Vec<String>,
    /// The column that puts the rows in order of time; by default the first column of dates.
    #[schemars(extend("format" = "text"))]
    pub time: Option<String>,
    /// A row with a missing feature is dropped, filled with the training rows' mean, or an error.
    #[serde(default)]
    pub missing: Missing,
    /// The width in pixels, if each row is an image.
    #[schemars(range(min = 1))]
    pub image_width: Option<usize>,
    /// How the file is laid out, where that cannot be seen.
    #[serde(flatten)]
    pub format: Format,
}

/// The positions of the columns that have a role.
struct Roles {
    /// By the name that the settings use.
    named: BTreeMap<String, usize>,
    excluded: HashSet<usize>,
    chosen: Option<HashSet<usize>>,
    time: Option<usize>,
}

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
        let test_file = Self {
            path: test_path.clone(),
            test_path: None,
            label_path: self.test_label_path.clone(),
            columns: Some(dataset.feature_names.clone()),
            exclude: vec![],
            ..self.clone()
        };
        let test = test_file.read(request).and_then(|test| test_rows::append(dataset, test));
        test.map_err(|error| Error { key: Some("test_path".into()), ..error })
    }
}

impl File {
    /// The file with every other setting at its default.
    pub fn at(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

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

    /// The dataset in a reader that is already open on the file.
    pub fn interpret(&self, mut reader: Reader, request: &Request) -> Result<Dataset> {
        let mut roles = self.roles(&reader, request)?;
        reader.keep_spelling(roles.named.values().copied());
        let mut sheet = reader.read_all()?;
        let mut notes = std::mem::take(&mut reader.notes);
        let label = self.attach_labels(&mut sheet, &mut roles)?;
        let features = choose_features(&sheet, &mut roles, &mut notes)?;
        let needed: Vec<usize> = roles.named.values().copied().chain(roles.time).collect();
        let rows = self.whole_rows(&sheet, &features, &needed, &mut notes)?;

        let names: Vec<String> = features.iter().map(|&index| sheet.columns[index].name.clone()).collect();
        notes.insert(0, format!("{} rows, {} features: {}", rows.len(), names.len(), abridged(&names)));
        let texts = |index: usize| rows.iter().map(|&row| sheet.columns[index].text(row).unwrap_or_default()).collect();
        let columns = roles.named.iter().map(|(name, &index)| (name.clone(), texts(index))).collect();
        let chronology = roles.time.map(|index| chronology(&sheet, index, &rows)).transpose()?;
        // A column at a time, each freed as it is copied, so that the data is never held twice.
        let mut matrix = Matrix::with_capacity(rows.len(), features.len());
        for (place, &index) in features.iter().enumerate() {
            let numbers = std::mem::take(&mut sheet.columns[index].numbers);
            matrix.resize_with(rows.len(), place + 1, |row, _| numbers[rows[row]]);
        }
        let image_width = self.image_width.or(reader.image_width).filter(|width| names.len().is_multiple_of(*width));
        let row_numbers = rows.iter().map(|row| row + 1).collect();
        Ok(Dataset {
            feature_names: names,
            columns,
            label,
            chronology,
            time: roles.time.map(|index| sheet.columns[index].name.clone()),
            fills_gaps: self.missing == Missing::Fill,
            row_numbers,
            image_width,
            notes,
            ..Dataset::new(matrix)
        })
    }

    fn roles(&self, reader: &Reader, request: &Request) -> Result<Roles> {
        let all = |key, names: &[String]| {
            names.iter().map(|name| reader.position(key, name)).gather().map(HashSet::from_iter)
        };
        let mut mistakes = Mistakes::default();
        let others = request.role_columns.iter().filter(|name| self.label_path.is_none() || *name != "label");
        let wanted = self.label.iter().map(|label| ("label", label)).chain(others.map(|name| ("path", name)));
        let roles = Roles {
            named: wanted
                .filter_map(|(key, name)| Some((name.clone(), mistakes.check(reader.position(key, name))?)))
                .collect(),
            excluded: mistakes.check(all("exclude", &self.exclude)).unwrap_or_default(),
            chosen: self.columns.as_deref().and_then(|names| mistakes.check(all("columns", names))),
            time: self.time.as_ref().and_then(|name| mistakes.check(reader.position("time", name))),
        };
        mistakes.finish().map(|()| roles)
    }

    /// Adds the column of a label file, if there is one, and returns the name of the column of classes.
    fn attach_labels(&self, sheet: &mut Sheet, roles: &mut Roles) -> Result<Option<String>> {
        let Some(path) = &self.label_path else { return Ok(self.label.clone()) };
        let mut columns = Reader::open(path, &Format::default())?.read_all()?.columns;
        if columns.len() != 1 || columns[0].numbers.len() != sheet.lines.len() || self.label.is_some() {
            let fix = format!(
                "`label_path` must have one column of {} rows, and takes the place of `label`",
                sheet.lines.len()
            );
            return Err(Error::setting("label_path", fix));
        }
        roles.named.insert("label".into(), sheet.columns.len());
        columns[0].name = "label".into();
        sheet.columns.append(&mut columns);
        Ok(Some("label".into()))
    }

    fn whole_rows(
        &self,
        sheet: &Sheet,
        features: &[usize],
        needed: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Vec<usize>> {
        let mut is_whole = vec![true; sheet.lines.len()];
        if ends_with_totals(sheet, features) {
            is_whole.pop();
            notes.push(format!(
                "left out row {}, which holds the totals of the rows above",
                sheet.lines[is_whole.len()]
            ));
        }
        let mut causes = vec![];
        for (index, is_feature) in
            features.iter().map(|index| (index, true)).chain(needed.iter().map(|index| (index, false)))
        {
            let column = &sheet.columns[*index];
            let gaps: Vec<usize> = (0..is_whole.len()).filter(|&row| column.is_missing(row)).collect();
            let Some(&first) = gaps.first() else { continue };
            let cause = format!("{} in `{}` (first in row {})", gaps.len(), column.name, sheet.lines[first]);
            match self.missing {
                Missing::Error => return Err(Error::setting("missing", format!("values are missing: {cause}"))),
                Missing::Fill if is_feature => notes.push(format!("filled with the training mean: {cause}")),
                _ => {
                    gaps.into_iter().for_each(|row| is_whole[row] = false);
                    causes.push(cause);
                }
            }
        }
        let rows: Vec<usize> = (0..is_whole.len()).filter(|&row| is_whole[row]).collect();
        if causes.is_empty() {
            return Ok(rows);
        }
        let account = format!(
            "missing values: {}. The option `missing` (--missing fill) keeps rows that lack only features",
            abridged(&causes)
        );
        if rows.is_empty() {
            return Err(Error::setting("missing", format!("every row has {account}")));
        }
        notes.push(format!("left out {} rows with {account}", is_whole.len() - rows.len()));
        Ok(rows)
    }
}

/// The features' positions. Every other column gets a note, and the first column of dates becomes the time.
fn choose_features(sheet: &Sheet, roles: &mut Roles, notes: &mut Vec<String>) -> Result<Vec<usize>> {
    let (mut features, mut mistakes) = (vec![], Mistakes::default());
    let mut left_out: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (index, column) in sheet.columns.iter().enumerate() {
        let is_chosen = roles.chosen.as_ref().map(|chosen| chosen.contains(&index));
        let reason = if roles.named.values().any(|&role| role == index) {
            "a label, group or split"
        } else if roles.time == Some(index) {
            "the time, by which rows are split"
        } else if roles.excluded.contains(&index) {
            "excluded"
        } else {
            match (column.content(index), is_chosen) {
                (Content::Time, None | Some(false)) if roles.time.is_none() => {
                    roles.time = Some(index);
                    "the time, by which rows are split"
                }
                (_, Some(false)) => "not among `columns`",
                (Content::Numbers, _) | (_, Some(true)) => {
                    mistakes.check(column.check_numeric(&sheet.lines));
                    notes.extend(misuse_warning(column, index, sheet.columns.len()).filter(|_| is_chosen.is_none()));
                    features.push(index);
                    continue;
                }
                (Content::Time, _) => "dates",
                (Content::Text, _) => "text",
                (Content::Index, _) => "a row index",
                (Content::Empty, _) => "empty",
                (Content::Beside, _) => "beside the matrix of features",
            }
        };
        left_out.entry(reason).or_default().push(format!("`{}`", column.name));
    }
    mistakes.finish()?;
    let reasons: Vec<String> =
        left_out.into_iter().map(|(reason, names)| format!("{} ({reason})", abridged(&names))).collect();
    if features.is_empty() {
        return Err(Error::input(format!("no column is a numeric feature: {}", reasons.join("; "))));
    }
    notes.extend(reasons.into_iter().map(|reason| format!("not a feature: {reason}")));
    Ok(features)
}

/// Whether the last row is a spreadsheet's totals: far above the other rows, and equal to their sums.
fn ends_with_totals(sheet: &Sheet, features: &[usize]) -> bool {
    let parts = || {
        features
            .iter()
            .filter_map(|&index| sheet.columns[index].numbers.split_last())
            .filter(|(last, _)| !last.is_nan())
    };
    let is_sum = |(last, rest): (&f64, &[f64])| {
        (rest.iter().filter(|value| !value.is_nan()).sum::<f64>() - last).abs() <= 1e-3 * last.abs() + 1e-9
    };
    sheet.lines.len() > 5
        && parts().all(is_sum)
        && parts().any(|(last, rest)| last.abs() > 2.0 * autoassoc_numerics::linalg::max_abs(rest))
}

/// A warning for a feature that looks like an identifier or a class.
fn misuse_warning(column: &Column, index: usize, columns: usize) -> Option<String> {
    let name = column.name.to_lowercase();
    let is_called = |words: &[&str]| name.split(|c: char| !c.is_alphanumeric()).any(|word| words.contains(&word));
    let is_called_identifier =
        is_called(&["id", "key", "serial", "identifier"]) || column.name.ends_with("Id") || column.name.ends_with("ID");
    let is_called_class = is_called(&["label", "class", "target", "category", "outcome"]);
    let is_at_edge = index == 0 || index + 1 == columns;
    let values = || column.numbers.iter().filter(|value| !value.is_nan());
    if !(is_at_edge || is_called_identifier || is_called_class) || values().any(|value| value.fract() != 0.0) {
        return None;
    }
    let (distinct, count) = (values().map(|value| value.to_bits()).collect::<HashSet<_>>().len(), values().count());
    let (looks_like, option) = if is_called_identifier || index == 0 && count >= 20 && distinct * 10 >= count * 9 {
        ("an identifier", "exclude")
    } else if is_called_class || (2..=20).contains(&distinct) && count >= 5 * distinct {
        ("a class", "label")
    } else {
        return None;
    };
    let name = &column.name;
    Some(format!(
        "`{name}` is used as a feature, but looks like {looks_like}; \
         the option `{option}` (--{option} {name}) takes it out"
    ))
}

/// A list that fits on a few lines.
fn abridged(items: &[String]) -> String {
    const MOST: usize = 40;
    match items {
        [first @ .., last] if items.len() > MOST => format!("{}, … {last}", first[..MOST / 2].join(", ")),
        _ => items.join(", "),
    }
}
