//! One block of an experiment, whose keys are its plugin's own.

use autoassoc_api::Settings;
use serde::Serialize;
use serde_json::Value as Json;

use crate::node::{Node, Origin};

/// One block of an experiment, with the keys that a TOML file would give it. A list is an axis, as it is there.
#[derive(Clone, Debug, Default)]
pub struct Block(pub(crate) Node);

impl Block {
    /// A block of its type's default kind, with every setting at its default.
    pub fn new() -> Self {
        Self::default()
    }

    /// A block of that kind, such as `wine`, `adam` or `hessian`.
    pub fn of(kind: &str) -> Self {
        Self::new().set("kind", kind)
    }

    /// A block with those fields of a settings struct that are not at their defaults.
    pub fn of_changes<T: Serialize + Default>(settings: &T) -> Self {
        let defaults = serde_json::json!(T::default());
        let mut changes = Self(Node::of(settings)).settings();
        changes.retain(|key, value| defaults[key] != *value);
        changes.into()
    }

    /// The same with one more key, or without it for `None`. Mistakes are found when the experiment is planned.
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        let node = Node::of(value);
        if node.is_null() {
            self.0.remove(key);
        } else {
            self.0.set(key, node);
        }
        self
    }

    /// The same with the keys of `other` too, which replace any of its own.
    pub fn with(mut self, other: &Self) -> Self {
        for (key, node) in other.0.entries() {
            self.0.set(key, node.clone());
        }
        self
    }

    /// The same with its paths absolute, so that the experiment can be written anywhere.
    pub fn with_absolute_paths(mut self) -> autoassoc_api::Result<Self> {
        self.0.anchor_paths("".as_ref()).map(|()| self)
    }

    /// Whether it gives that key.
    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    /// Its keys with their values.
    pub fn settings(&self) -> Settings {
        self.0.entries().iter().map(|(key, node)| (key.clone(), node.to_json())).collect()
    }

    /// Where it was written.
    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }
}

impl From<Settings> for Block {
    fn from(settings: Settings) -> Self {
        Self(Node::of(Json::Object(settings)))
    }
}

impl Serialize for Block {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.to_json().serialize(serializer)
    }
}
