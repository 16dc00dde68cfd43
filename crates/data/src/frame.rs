//! Columns or arrays in memory, which are read as a file's are.

use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Result, Settings, is_path_key};

use crate::read::{Column, Format, Reader, Variable};
use crate::{DataSettings, File};

/// A table or arrays of any type. `label`, `exclude`, `variables` and the other keys of a file say what each is for.
#[derive(Clone)]
pub struct Frame {
    table: Option<Table>,
    /// Without a table these are the data, and otherwise vectors beside it.
    variables: Vec<Variable>,
}

#[derive(Clone)]
enum Table {
    Columns { columns: Arc<Vec<Column>>, has_names: bool },
    Arrow(Arc<dyn AsRef<[u8]> + Send + Sync>),
}

impl Frame {
    /// Columns of one length. Without `has_names`, theirs only stand in for names, as an array's `x1`, `x2`, … do.
    pub fn new(columns: Vec<Column>, has_names: bool) -> Self {
        Self { table: Some(Table::Columns { columns: Arc::new(columns), has_names }), variables: vec![] }
    }

    /// The table in the bytes of an Arrow stream.
    pub fn of_arrow(bytes: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { table: Some(Table::Arrow(Arc::new(bytes))), variables: vec![] }
    }

    /// Arrays, as a netCDF or .npz file holds them.
    pub fn of_variables(variables: Vec<Variable>) -> Self {
        Self { table: None, variables }
    }

    /// Adds an array, such as the rows' labels.
    pub fn add(&mut self, variable: Variable) {
        self.variables.push(variable);
    }

    /// Its dataset, by these keys of `[[dataset]]`; and those of the keys that are not a file's own.
    pub fn read(&self, mut settings: Settings) -> Result<(Dataset, Settings)> {
        const LAYOUT: [&str; 7] = ["header", "header_rows", "skip_rows", "delimiter", "decimal", "encoding", "sheet"];
        if let Some(key) = settings.keys().find(|key| is_path_key(key) || LAYOUT.contains(&key.as_str())) {
            return Err(Error::input(format!("`{key}` is for files, and this data is in memory")));
        }
        // Only the columns that they name matter here, and the others may be axes.
        let roles = settings.clone().into_iter().filter(|(_, value)| value.is_string());
        let roles: DataSettings = serde_json::from_value(roles.collect()).map_err(Error::input)?;
        settings.insert("path".into(), "".into());
        let file: File = serde_json::from_value(settings.clone().into()).map_err(Error::input)?;
        settings.retain(|key, _| !File::takes(key));
        Ok((file.interpret(self.reader(&file.layout(&roles.request()))?, &roles.request())?, settings))
    }

    /// Its columns, as an open file of that `format`.
    pub fn reader(&self, format: &Format) -> Result<Reader> {
        let table = match &self.table {
            None => return Reader::from_variables(self.variables.clone(), format),
            Some(Table::Arrow(bytes)) => Reader::from_arrow((**bytes).as_ref(), format)?,
            Some(Table::Columns { columns, has_names }) => {
                format.refuse_for_typed_columns()?;
                Reader::from_columns(columns.to_vec(), *has_names)?
            }
        };
        table.with_vectors(&self.variables)
    }
}
