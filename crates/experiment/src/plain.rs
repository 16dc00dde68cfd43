//! Tables that have no axes, as their structs.

use autoassoc_api::{Gather, Result, schema_of, unknown};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::Field;
use crate::node::Node;
use crate::node::Value;

/// A table that has no axes, as its struct.
pub fn parse_table<T: DeserializeOwned + JsonSchema>(node: &Node) -> Result<T> {
    parse_table_beside(node, &[], |key, known| unknown("key", key, known))
}

/// As [`parse_table`], passing over the `other` keys. `stray` words a key that is not among the known ones.
pub fn parse_table_beside<T: DeserializeOwned + JsonSchema>(
    node: &Node,
    other: &[&str],
    stray: impl Fn(&str, Vec<&str>) -> String,
) -> Result<T> {
    if !matches!(node.value, Value::Table(_)) {
        return Err(node.origin.error(format!("expected one table of keys, not {}", node.shown())));
    }
    let fields = Field::of_struct(&schema_of::<T>());
    let setting = |(key, value): &(String, Node)| {
        let Some(field) = fields.iter().find(|field| field.name == *key) else {
            let known = fields.iter().map(|field| field.name.as_str()).chain(other.iter().copied());
            return Err(value.origin.error(stray(key, known.collect())));
        };
        let value = match field.depth {
            _ if field.schema.get("type").is_none() && field.options().is_empty() => value.to_json(),
            0 => field.plain(&field.schema, value)?,
            _ => value.items().iter().map(|item| field.plain(&field.schema["items"], item)).gather()?.into(),
        };
        Ok((key.clone(), value))
    };
    let settings = node.entries().iter().filter(|(key, _)| !other.contains(&key.as_str())).map(setting).gather()?;
    serde_json::from_value(settings.into_iter().collect()).map_err(|cause| node.origin.error(cause))
}
