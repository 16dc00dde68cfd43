use std::collections::HashMap;

use autoassoc_api::{Dataset, Result};

/// A column whose values divide the rows into sets.
#[derive(Clone)]
pub struct Factor {
    pub column: String,
    /// Each row's set, numbered in the order in which the sets first appear.
    pub codes: Vec<usize>,
    /// Each set's value.
    pub levels: Vec<String>,
}

impl Factor {
    /// The column that the setting `key` names, if it names one.
    pub fn find(dataset: &Dataset, key: &str, column: Option<&String>) -> Result<Option<Self>> {
        let Some(column) = column else { return Ok(None) };
        let (mut numbers, mut levels) = (HashMap::new(), vec![]);
        let mut codes = vec![];
        for value in dataset.column(key, column)? {
            codes.push(*numbers.entry(value).or_insert_with(|| {
                levels.push(value.clone());
                levels.len() - 1
            }));
        }
        Ok(Some(Self { column: column.clone(), codes, levels }))
    }

    /// A row's value.
    pub fn level(&self, row: usize) -> &String {
        &self.levels[self.codes[row]]
    }
}
