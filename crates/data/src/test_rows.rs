//! Test rows that come in a file of their own.

use autoassoc_api::{Dataset, LeftOut, Matrix, Result};

use crate::read::admit;

/// The column that marks each row's file. No file's column can have this name, since names are trimmed.
const PART: &str = " part";

/// The label of the training rows where only the test file has labels. No file's can be this, since it
/// would be missing.
pub const UNLABELLED: &str = "";

/// Both files' rows as one dataset with a given split. `test` has the features of `train`.
pub fn append(mut train: Dataset, test: Dataset) -> Result<Dataset> {
    let (training_rows, test_rows, features) = (train.features.nrows(), test.features.nrows(), train.features.ncols());
    admit(training_rows + test_rows, features)?;
    let mut rows = Matrix::zeros(training_rows + test_rows, features);
    for feature in 0..features {
        let (first, second) = rows.col_as_slice_mut(feature).split_at_mut(training_rows);
        first.copy_from_slice(train.features.col_as_slice(feature));
        second.copy_from_slice(test.features.col_as_slice(feature));
    }
    if let Some(label) = test.label.as_ref().filter(|_| train.label.is_none()) {
        train.columns.insert(label.clone(), vec![UNLABELLED.into(); training_rows]);
        train.label = Some(label.clone());
    }
    for (name, values) in &mut train.columns {
        if train.runs.as_ref() != Some(name) {
            values.extend_from_slice(test.column("test_path", name)?);
            continue;
        }
        // Each file numbers its runs from 1, and may have only one.
        let run = |row: usize| format!("test {}", test.columns.get(name).map_or("1", |runs| &runs[row]));
        values.extend((0..test_rows).map(run));
    }
    if let Some(((_, values), (_, later))) = train.colour.as_mut().zip(test.colour) {
        values.extend(later);
    }
    let marks = std::iter::repeat_n("train", training_rows).chain(std::iter::repeat_n("test", test_rows));
    train.columns.insert(PART.into(), marks.map(str::to_owned).collect());
    if let Some(order) = &mut train.chronology {
        let of_test = test.chronology.unwrap_or_else(|| (0..test_rows).collect());
        train.times.extend(test.times);
        order.extend(of_test.into_iter().map(|row| training_rows + row));
    }
    append_left_out(&mut train, training_rows, test.left_out);
    train.row_numbers.extend(test.row_numbers);
    train.notes.push(format!("{test_rows} test rows from `test_path`"));
    train.notes.extend(test.notes.iter().skip(1).map(|note| format!("test rows: {note}")));
    Ok(Dataset { features: rows, given_split: Some(PART.into()), has_test_file: true, ..train })
}

fn append_left_out(train: &mut Dataset, training_rows: usize, test: LeftOut) {
    let own = &mut train.left_out;
    let (earlier, added) = (own.positions.len(), test.positions.len());
    own.positions.extend(test.positions.iter().map(|position| training_rows + position));
    own.times.extend(test.times);
    for (name, values) in &mut own.columns {
        values.extend(test.columns.get(name).into_iter().flatten().cloned());
        values.resize(earlier + added, String::new());
    }
    let marks = std::iter::repeat_n("train", earlier).chain(std::iter::repeat_n("test", added));
    own.columns.insert(PART.into(), marks.map(str::to_owned).collect());
}
