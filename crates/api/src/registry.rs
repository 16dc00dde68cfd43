use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result, unknown};

/// The keys and values of one block of an experiment.
pub type Settings = serde_json::Map<String, Value>;

/// Settings called `path` or `…_path` name files.
pub fn is_path_key(key: &str) -> bool {
    key == "path" || key.ends_with("_path")
}

/// A kind of plugin, implemented for the trait object by [`family!`](crate::family).
pub trait Family {
    /// What the user calls such a plugin, as in "optimizer".
    const NAME: &'static str;
}

/// Lets a registry of trait objects hold the plugin type `P`.
pub trait Holds<P> {
    /// Erases the plugin's type.
    fn hold(plugin: P) -> Arc<Self>;
}

/// Makes a trait a family of plugins.
#[macro_export]
macro_rules! family {
    ($plugin:ident, $name:literal) => {
        impl $crate::Family for dyn $plugin {
            const NAME: &'static str = $name;
        }

        impl<P: $plugin + 'static> $crate::Holds<P> for dyn $plugin {
            fn hold(plugin: P) -> std::sync::Arc<Self> {
                std::sync::Arc::new(plugin)
            }
        }
    };
}

/// The JSON Schema of a settings struct, with its doc comments and defaults.
pub fn schema_of<S: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    settings.into_generator().into_root_schema_for::<S>().to_value()
}

/// What stands for a plugin's code in the keys of stored runs and findings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Revision {
    /// autoassoc's own numerics version.
    BuiltIn,
    /// A version that its author changes whenever the same settings would give other numbers.
    Declared(String),
    /// The hash of the whole program, so that any change to it makes new runs.
    Build,
}

struct Entry<T: ?Sized> {
    /// How many plugins were registered before it.
    position: usize,
    revision: Revision,
    schema: Value,
    build: fn(Value) -> serde_json::Result<Arc<T>>,
}

/// The plugins of one family, by name.
pub struct Registry<T: ?Sized> {
    entries: BTreeMap<String, Entry<T>>,
}

impl<T: ?Sized> Default for Registry<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new() }
    }
}

impl<T: ?Sized + Family> Registry<T> {
    /// Registers the plugin whose settings are the fields of `P`.
    ///
    /// Its results are stored under the program's build, so they are redone after any change to the program.
    ///
    /// It replaces a built-in plugin of the same name, so that a new one of those breaks no program.
    ///
    /// # Panics
    /// If another outside plugin has the name: stored runs could be served for the wrong one.
    pub fn add<P: DeserializeOwned + JsonSchema>(&mut self, name: &str)
    where
        T: Holds<P>,
    {
        self.insert::<P>(name, Revision::Build);
    }

    /// As [`add`](Self::add), but stored results serve every build with the same `version`.
    ///
    /// Change the version whenever the same settings would give other numbers, as with a changed default.
    pub fn add_versioned<P: DeserializeOwned + JsonSchema>(&mut self, name: &str, version: &str)
    where
        T: Holds<P>,
    {
        self.insert::<P>(name, Revision::Declared(version.to_owned()));
    }

    /// Registers one of autoassoc's own plugins.
    #[doc(hidden)]
    pub fn add_built_in<P: DeserializeOwned + JsonSchema>(&mut self, name: &str)
    where
        T: Holds<P>,
    {
        self.insert::<P>(name, Revision::BuiltIn);
    }

    /// Whether the plugin of that name is one of autoassoc's own.
    pub fn is_built_in(&self, name: &str) -> bool {
        self.entries.get(name).is_some_and(|entry| entry.revision == Revision::BuiltIn)
    }

    /// Every plugin's name and revision.
    pub fn revisions(&self) -> impl Iterator<Item = (&str, &Revision)> {
        self.entries.iter().map(|(name, entry)| (name.as_str(), &entry.revision))
    }

    fn insert<P: DeserializeOwned + JsonSchema>(&mut self, name: &str, revision: Revision)
    where
        T: Holds<P>,
    {
        let build = |settings| serde_json::from_value(settings).map(T::hold);
        let is_replaced = self.is_built_in(name) && revision != Revision::BuiltIn;
        assert!(is_replaced || !self.entries.contains_key(name), "two {} plugins are named `{name}`", T::NAME);
        let position = self.entries.get(name).map_or(self.entries.len(), |earlier| earlier.position);
        self.entries.insert(name.to_owned(), Entry { position, revision, schema: schema_of::<P>(), build });
    }

    /// Every plugin's name and schema, in alphabetical order.
    pub fn schemas(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.entries.iter().map(|(name, entry)| (name.as_str(), &entry.schema))
    }

    /// Every plugin that needs no setting, at its defaults, in the order in which they were registered.
    pub fn at_defaults(&self) -> Vec<(&str, Arc<T>)> {
        let mut entries: Vec<_> = self.entries.iter().collect();
        entries.sort_by_key(|(_, entry)| entry.position);
        let built = entries.into_iter().map(|(name, entry)| (name.as_str(), (entry.build)(Settings::new().into())));
        built.filter_map(|(name, plugin)| Some((name, plugin.ok()?))).collect()
    }

    /// The plugin that `choice` names, with its settings.
    pub fn build(&self, choice: &Choice) -> Result<Arc<T>> {
        let entry = self
            .entries
            .get(&choice.kind)
            .ok_or_else(|| Error::input(unknown(T::NAME, &choice.kind, self.entries.keys().map(String::as_str))))?;
        (entry.build)(Value::Object(choice.settings.clone()))
            .map_err(|cause| Error::input(format!("{} `{}`: {cause}", T::NAME, choice.kind)))
    }
}

/// A plugin named in a setting: `"huber"`, or `{ kind = "huber", delta = 0.5 }`.
///
/// A field of this type names its family with `#[schemars(extend("x-plugin" = "cost"))]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// The plugin's registered name.
    pub kind: String,
    /// The settings that are given.
    pub settings: Settings,
}

impl From<&str> for Choice {
    fn from(kind: &str) -> Self {
        Self { kind: kind.to_owned(), settings: Settings::new() }
    }
}

impl Choice {
    /// The form in which an experiment file has it.
    pub fn to_value(&self) -> Value {
        if self.settings.is_empty() {
            return self.kind.clone().into();
        }
        self.to_block().into()
    }

    /// Its settings, after its `kind`.
    pub fn to_block(&self) -> Settings {
        let kind = [("kind".to_owned(), self.kind.clone().into())];
        kind.into_iter().chain(self.settings.clone()).collect()
    }
}

impl serde::Serialize for Choice {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        self.to_value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Choice {
    fn deserialize<D: serde::Deserializer<'de>>(input: D) -> std::result::Result<Self, D::Error> {
        match Value::deserialize(input)? {
            Value::String(kind) => Ok(kind.as_str().into()),
            Value::Object(mut settings) => match settings.shift_remove("kind") {
                Some(Value::String(kind)) => Ok(Self { kind, settings }),
                _ => Err(serde::de::Error::missing_field("kind")),
            },
            _ => Err(serde::de::Error::custom("expected a name, or a table with a `kind`")),
        }
    }
}

impl JsonSchema for Choice {
    fn schema_name() -> Cow<'static, str> {
        "Choice".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": ["string", "object"] })
    }
}
