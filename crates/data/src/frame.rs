//! Named columns in memory, which are read as a file's are.

use std::sync::Arc;

use autoassoc_api::{Dataset, Error, Result, Settings, is_path_key};

use crate::read::{Column, Reader};
use crate::{DataSettings, File};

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

    /// Its dataset, by these keys of `[[dataset]]`; and those of the keys that are not a file's own.
    pub fn read(&self, mut settings: Settings) -> Result<(Dataset, Settings)> {
        const LAYOUT: [&str; 6] = ["header", "delimiter", "decimal", "encoding", "sheet", "transpose"];
        if let Some(key) = settings.keys().find(|key| is_path_key(key) || LAYOUT.contains(&key.as_str())) {
            return Err(Error::input(format!("`{key}` is for files, and this data is in memory")));
        }
        // Only the columns that they name matter here, and the others may be axes.
        let roles = settings.clone().into_iter().filter(|(_, value)| value.is_string());
        let roles: DataSettings = serde_json::from_value(roles.collect()).map_err(Error::input)?;
        settings.insert("path".into(), "".into());
        let file: File = serde_json::from_value(settings.clone().into()).map_err(Error::input)?;
        settings.retain(|key, _| !File::takes(key));
        Ok((file.interpret(self.reader()?, &roles.request())?, settings))
    }

    /// Its columns, as an open file.
    pub fn reader(&self) -> Result<Reader> {
        Reader::from_columns(self.columns.to_vec(), self.has_names)
    }
}
