//! Every table and column of one sweep, as the manifest has them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{CellType, Error, Output, Result, Role, TableFiles, TableSpec, Traits, runs, unknown};

/// Where in an experiment a column's value is set.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// The type of block: `dataset`, `model` or `optimizer`.
    pub block: String,
    /// The key within it; `None` for a column that names the block or its kind.
    pub key: Option<String>,
}

/// One column, with all that was declared of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ColumnSchema {
    /// Its name in the files.
    pub name: String,
    /// The type of its values.
    #[serde(rename = "type")]
    pub cell_type: CellType,
    /// What it holds; empty for a column that nobody declared.
    pub meaning: String,
    /// Its role, and how it is used.
    #[serde(flatten)]
    pub traits: Traits,
    /// Who fills it, such as "the analysis `pca`".
    pub producer: String,
    /// As [`Output::caveat`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    /// As [`Output::called`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub called: Option<String>,
    /// Where it is set, if it is a setting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setting: Option<Setting>,
}

impl ColumnSchema {
    /// What a title or an axis calls it.
    pub fn words(&self) -> String {
        self.called.clone().unwrap_or_else(|| self.name.replace('_', " "))
    }
    /// A declared column.
    pub fn of(output: &Output, producer: &str) -> Self {
        Self {
            meaning: output.meaning.to_owned(),
            traits: output.traits,
            caveat: output.caveat.map(str::to_owned),
            called: output.called.map(str::to_owned),
            ..Self::metric(output.name, output.cell_type, producer)
        }
    }

    /// A metric of which only the name and the type are known.
    pub fn metric(name: &str, cell_type: CellType, producer: &str) -> Self {
        Self {
            name: name.to_owned(),
            cell_type,
            meaning: String::new(),
            traits: Traits::of(Role::Metric),
            producer: producer.to_owned(),
            caveat: None,
            called: None,
            setting: None,
        }
    }
}

/// One table, with its columns in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableSchema {
    /// What a row of it is.
    pub meaning: String,
    /// Who fills it.
    pub producer: String,
    /// What it is written as.
    pub files: TableFiles,
    /// Its columns.
    pub columns: Vec<ColumnSchema>,
}

impl TableSchema {
    /// A declared table, with the `keys` before its own columns.
    pub fn of(spec: &TableSpec, keys: &[Output], producer: &str) -> Self {
        let columns = keys.iter().chain(spec.columns).map(|output| ColumnSchema::of(output, producer)).collect();
        Self { meaning: spec.meaning.to_owned(), producer: producer.to_owned(), files: spec.files, columns }
    }

    /// The column of that name, if the table has one.
    pub fn column(&self, name: impl AsRef<str>) -> Option<&ColumnSchema> {
        self.columns.iter().find(|column| column.name == name.as_ref())
    }
}

/// The tables of a sweep by name. No table, and no column of one table, is in it twice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema(BTreeMap<String, TableSchema>);

impl Schema {
    /// Adds a table, and refuses a name that is taken or that cannot be a file's.
    pub fn add_table(&mut self, name: &str, table: TableSchema) -> Result<()> {
        let producer = &table.producer;
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c)) {
            return Err(Error::input(format!("{producer} has a table `{name}`, which cannot be a file's name")));
        }
        // Some file systems do not tell names apart by case.
        if let Some((_, earlier)) = self.0.iter().find(|(other, _)| other.eq_ignore_ascii_case(name)) {
            return Err(declared_twice(&format!("table `{name}`"), &earlier.producer, producer));
        }
        self.0.insert(name.to_owned(), TableSchema { columns: vec![], ..table.clone() });
        table.columns.into_iter().try_for_each(|column| self.add_column(name, column))
    }

    /// Adds a column to a table, and refuses a name that is taken there.
    pub fn add_column(&mut self, table: &str, column: ColumnSchema) -> Result<()> {
        let schema = self.0.get_mut(table).ok_or_else(|| Error::failure(format!("there is no table `{table}`")))?;
        if let Some(earlier) = schema.column(&column.name) {
            let what = format!("column `{}` of `{table}`", column.name);
            return Err(declared_twice(&what, &earlier.producer, &column.producer));
        }
        schema.columns.push(column);
        Ok(())
    }

    /// Every table with its name, in alphabetical order.
    pub fn tables(&self) -> impl Iterator<Item = (&str, &TableSchema)> {
        self.0.iter().map(|(name, table)| (name.as_str(), table))
    }

    /// The table of that name, if there is one.
    pub fn table(&self, name: impl AsRef<str>) -> Option<&TableSchema> {
        self.0.get(name.as_ref())
    }

    /// The columns of `runs`, in order.
    pub fn runs(&self) -> &[ColumnSchema] {
        self.table(runs::TABLE).map_or(&[], |table| &table.columns)
    }

    /// The column of `runs` of that name, if there is one.
    pub fn column(&self, name: impl AsRef<str>) -> Option<&ColumnSchema> {
        self.table(runs::TABLE)?.column(name)
    }

    /// A column that the user named. A table with a `run_id` has those of `runs` too.
    pub fn require(&self, table: &str, name: &str) -> Result<&ColumnSchema> {
        let known = self.0.keys().map(String::as_str);
        let own = self.table(table).ok_or_else(|| Error::input(unknown("table", table, known)))?;
        let is_joined = table != runs::TABLE && own.column(runs::RUN_ID).is_some();
        let columns = || own.columns.iter().chain(self.runs().iter().filter(|_| is_joined));
        let names = || columns().map(|column| column.name.as_str());
        columns().find(|column| column.name == name).ok_or_else(|| Error::input(unknown("column", name, names())))
    }
}

fn declared_twice(what: &str, first: &str, second: &str) -> Error {
    Error::input(format!(
        "the {what} is declared twice, by {first} and by {second}; leave one of them out, or rename it in its plugin"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_declared_once_in_each_table() {
        let mut schema = Schema::default();
        let curves = |producer| TableSchema::of(&runs::curves::TABLE, &[], producer);
        schema.add_table("curves", curves("one")).unwrap();
        schema.add_table("more", curves("one")).unwrap();
        assert!(schema.add_table("Curves", curves("another")).unwrap_err().message.contains("by one and by another"));
        assert!(schema.add_table("../curves", curves("another")).is_err());
        let refusal = schema.add_column("curves", ColumnSchema::metric("cost", CellType::Float, "another"));
        assert!(refusal.unwrap_err().message.contains("the column `cost` of `curves` is declared twice"));
        assert_eq!(serde_json::from_value::<Schema>(serde_json::json!(schema)).unwrap(), schema);
    }
}
