//! Settings as columns of `runs`.

use std::path::Path;

use autoassoc_api::{Cell, CellType, Choice};
use serde_json::Value as Json;

use crate::Catalogue;
use crate::experiment::is_path_key;

/// Columns' names, types and values.
pub type Columns = Vec<(String, CellType, Cell)>;

/// Every setting of a plugin as `PREFIX_KEY`, defaults included.
pub fn of(catalogue: &Catalogue, family: &str, prefix: &str, choice: &Choice) -> Columns {
    let (schema, mut columns) = (&catalogue[family], Columns::new());
    for field in schema.kinds[&choice.kind].1.iter().chain(&schema.common) {
        let (name, value) =
            (format!("{prefix}_{}", field.name), choice.settings.get(&field.name).unwrap_or(&field.default));
        match (&field.family, serde_json::from_value::<Choice>(value.clone()), value) {
            (Some(family), Ok(inner), _) => {
                columns.push((name.clone(), CellType::Text, inner.kind.as_str().into()));
                columns.extend(of(catalogue, family, &name, &inner));
            }
            // Only the file's name, so that tables do not depend on where the experiment lies.
            (_, _, Json::String(path)) if is_path_key(&field.name) => {
                columns.push((
                    name,
                    CellType::Text,
                    Path::new(path).file_name().map(|name| name.to_string_lossy().into_owned()).into(),
                ));
            }
            _ => columns.push((name, field.cell_type(), value.into())),
        }
    }
    columns
}

/// A text column.
pub fn text(name: &str, value: Option<&str>) -> (String, CellType, Cell) {
    (name.to_owned(), CellType::Text, value.into())
}

/// An order of variants that does not depend on how the file was arranged, with the telling settings first.
pub fn sort_key(columns: &Columns) -> Vec<Cell> {
    columns.iter().map(|(_, _, cell)| cell.clone()).collect()
}
