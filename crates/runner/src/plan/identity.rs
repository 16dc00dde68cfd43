//! A plugin's settings as the keys of stored results have them: with all that they stand for.

use std::collections::HashMap;
use std::path::Path;

use autoassoc_api::{Choice, Error, Result, Revision, is_path_key};
use autoassoc_experiment::Catalogue;
use serde_json::Value as Json;

/// The setting that stands for an outside plugin's code. No struct can have a field of this name.
pub const CODE: &str = "plugin code";

/// Replaces each file that a setting names by the hash of its contents, and marks each outside plugin with its code.
pub struct Identities<'a> {
    catalogue: &'a Catalogue,
    /// The files that have been hashed, since a sweep names each many times.
    hashes: HashMap<String, String>,
}

impl<'a> Identities<'a> {
    pub fn new(catalogue: &'a Catalogue) -> Self {
        Self { catalogue, hashes: HashMap::new() }
    }

    /// All that decides what a plugin of that family computes.
    pub fn of(&mut self, family: &str, choice: &Choice) -> Result<Json> {
        let (schema, mut choice) = (&self.catalogue[family], choice.clone());
        let fields = || schema.kinds[&choice.kind].fields.iter().chain(&schema.common);
        for (key, value) in &mut choice.settings {
            let family = fields().find(|field| field.name == *key).and_then(|field| field.family.as_deref());
            *value = self.of_value(key, family, value).map_err(|error| Error { key: Some(key.clone()), ..error })?;
        }
        let code = match schema.revisions.get(&choice.kind) {
            None | Some(Revision::BuiltIn) => None,
            Some(Revision::Declared(version)) => Some(format!("version {version}")),
            Some(Revision::Build) => Some(self.build()?),
        };
        choice.settings.extend(code.map(|code| (CODE.to_owned(), code.into())));
        Ok(choice.to_value())
    }

    fn of_value(&mut self, key: &str, family: Option<&str>, value: &Json) -> Result<Json> {
        match (value, family) {
            (Json::Array(items), _) => items.iter().map(|item| self.of_value(key, family, item)).collect(),
            (_, Some(family)) => self.of(family, &serde_json::from_value(value.clone()).map_err(Error::input)?),
            (Json::String(path), _) if is_path_key(key) => self.hash(path.as_ref()).map(Json::from),
            (Json::Object(entries), _) => {
                entries.iter().map(|(key, value)| Ok((key.clone(), self.of_value(key, None, value)?))).collect()
            }
            _ => Ok(value.clone()),
        }
    }

    fn build(&mut self) -> Result<String> {
        self.hash(
            &std::env::current_exe().map_err(|cause| Error::failure(format!("cannot find this program: {cause}")))?,
        )
    }

    fn hash(&mut self, path: &Path) -> Result<String> {
        let name = path.to_string_lossy().into_owned();
        if !self.hashes.contains_key(&name) {
            let hash = autoassoc_tables::checksum(path).map_err(|cause| Error::reading(path, cause))?;
            self.hashes.insert(name.clone(), hash);
        }
        Ok(self.hashes[&name].clone())
    }
}
