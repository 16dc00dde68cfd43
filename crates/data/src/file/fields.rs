//! What a dataset remembers of the arrays that its features are from.

use autoassoc_api::Field;

use crate::read::{Format, Reader, Sheet};

/// The reader's fields, masked where their cells are not among the `features`; none for a matrix that is only a table.
pub fn remembered(reader: &Reader, sheet: &Sheet, features: &[usize], format: &Format) -> Vec<Field> {
    let mut is_feature = vec![false; sheet.columns.len()];
    features.iter().for_each(|&column| is_feature[column] = true);
    let (mut fields, mut first) = (reader.fields.clone(), 0);
    for field in &mut fields {
        field.masked = (0..field.cells()).filter(|cell| !is_feature[first + cell]).collect();
        first += field.cells();
    }
    let is_table = |field: &Field| {
        let is_bare = field.masked.is_empty() && field.axes.iter().all(|axis| axis.coordinates.is_empty());
        let has_other_columns = field.masked.iter().any(|&cell| sheet.columns[cell].count_numbers() > 0);
        let is_asked_for = !format.variables.is_empty() || format.row_axes.is_some();
        !field.is_one_quantity() && (has_other_columns || is_bare && !is_asked_for)
    };
    if matches!(&fields[..], [only] if is_table(only)) { vec![] } else { fields }
}

/// The width in pixels, if each row is one whole picture.
pub fn image_width(fields: &[Field]) -> Option<usize> {
    let [field] = fields else { return None };
    let [_, across] = &field.axes[..] else { return None };
    (field.masked.is_empty() && !field.is_complex).then_some(across.length)
}
