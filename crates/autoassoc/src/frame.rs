//! Named columns in memory, which are read as a file's are.

use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Result, Settings};
use autoassoc_data::read::{Column, Reader};
use autoassoc_data::{DataSettings, File};

/// Columns of any type. `label`, `exclude`, `categorical` and the other keys of a file say what each is for.
#[derive(Clone)]
pub struct Frame {
    columns: Arc<Vec<Column>>,
    has_names: bool,
}

impl Frame {
    /// Columns of one length. Without `has_names`, theirs only stand in for names, as an array's `x1`, `x2`, … do.
    pub fn new(columns: Vec<Column>, has_names: bool) -> Self {
        Self { columns: Arc::new(columns), has_names }
    }

    /// Whether that key of `[[dataset]]` is a file's own.
    pub(crate) fn takes(key: &str) -> bool {
        schemars::schema_for!(File).as_value()["properties"].get(key).is_some()
    }

    /// Its dataset, by these keys of `[[dataset]]`.
    pub(crate) fn dataset(&self, settings: &Settings) -> Result<Dataset> {
        let is_for_files = |key: &&String| {
            autoassoc_runner::is_path_key(key)
                || ["header", "delimiter", "decimal", "encoding", "sheet", "transpose"].contains(&key.as_str())
        };
        if let Some(key) = settings.keys().find(is_for_files) {
            return Err(Error::input(format!("`{key}` is for files, and this data is in memory")));
        }
        // Only the columns that they name matter here, and the others may be axes.
        let roles =
            settings.iter().filter(|(_, value)| value.is_string()).map(|(key, value)| (key.clone(), value.clone()));
        let roles: DataSettings = serde_json::from_value(roles.collect()).map_err(Error::input)?;
        let mut settings = settings.clone();
        settings.insert("path".into(), "".into());
        let file: File = serde_json::from_value(settings.into()).map_err(Error::input)?;
        file.interpret(self.reader()?, &roles.request())
    }

    pub(crate) fn reader(&self) -> Result<Reader> {
        Reader::from_columns(self.columns.to_vec(), self.has_names)
    }
}
