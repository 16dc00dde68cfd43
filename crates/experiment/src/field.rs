//! One setting, as its plugin's JSON Schema declares it.

use autoassoc_api::{CellType, Result, Role, unknown};
use serde_json::Value as Json;

use crate::node::{Node, Value};
use serde::Deserialize;

/// A key that a block may have.
#[derive(Clone, Debug)]
pub struct Field {
    /// Its key in a block, such as `lr`.
    pub name: String,
    /// Its doc comment.
    pub description: String,
    /// Its default; null if it has none.
    pub default: Json,
    /// Whether it must be given.
    pub is_required: bool,
    /// How many lists deep one value is. One more makes an axis.
    pub depth: usize,
    /// The family of the plugins that it names, if it names any.
    pub family: Option<String>,
    /// The role of its column, where `x-role` gives it another than its block's.
    pub role: Option<Role>,
    /// The schema of one value.
    pub schema: Json,
}

fn has_type(schema: &Json, name: &str) -> bool {
    schema["type"] == name || schema["type"].as_array().is_some_and(|types| types.iter().any(|other| other == name))
}

pub fn one_line(description: &Json) -> String {
    description.as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

impl Field {
    /// The fields of a settings struct.
    pub(crate) fn of_struct(schema: &Json) -> Vec<Self> {
        let field = |(name, property): (&String, &Json)| Self {
            name: name.clone(),
            description: one_line(&property["description"]),
            default: property["default"].clone(),
            is_required: schema["required"].as_array().is_some_and(|required| required.iter().any(|key| key == name)),
            depth: std::iter::successors(Some(property), |schema| has_type(schema, "array").then(|| &schema["items"]))
                .count()
                - 1,
            family: property["x-plugin"].as_str().map(str::to_owned),
            role: Role::deserialize(&property["x-role"]).ok(),
            schema: property.clone(),
        };
        schema["properties"].as_object().into_iter().flatten().map(field).collect()
    }

    /// The type of its column. A list is JSON text.
    pub fn cell_type(&self) -> CellType {
        let types = [("boolean", CellType::Bool), ("integer", CellType::Int), ("number", CellType::Float)];
        types
            .into_iter()
            .find(|(name, _)| has_type(&self.schema, name))
            .map_or(CellType::Text, |(_, cell_type)| cell_type)
    }

    /// The names that it may take, if it is a choice among some.
    pub fn options(&self) -> Vec<&str> {
        options(&self.schema)
    }

    /// Checks one plain value against `schema`, and gives it in the one form that all its spellings share.
    pub(crate) fn plain(&self, schema: &Json, node: &Node) -> Result<Json> {
        let refuse =
            |wanted: &str| Err(node.origin.error(format!("`{}` must be {wanted}, not {}", self.name, node.shown())));
        let value = if let Value::Plain(value) = &node.value { value } else { &Json::Null };
        if has_type(schema, "integer") || has_type(schema, "number") {
            let is_whole = has_type(schema, "integer");
            let Some(number) =
                value.as_f64().filter(|number| !is_whole || number.fract() == 0.0 && number.abs() < 9e18)
            else {
                return refuse(if is_whole { "a whole number" } else { "a number" });
            };
            type Comparison = fn(&f64, &f64) -> bool;
            let limits: [(_, _, Comparison); 4] = [
                ("minimum", "at least", f64::ge),
                ("maximum", "at most", f64::le),
                ("exclusiveMinimum", "above", f64::gt),
                ("exclusiveMaximum", "below", f64::lt),
            ];
            for (keyword, words, holds) in limits {
                if let Some(limit) = schema[keyword].as_f64().filter(|limit| !holds(&number, limit)) {
                    return refuse(&format!("{words} {limit}"));
                }
            }
            return Ok(if is_whole { value.as_i64().unwrap_or(number as i64).into() } else { (number + 0.0).into() });
        }
        let options = options(schema);
        match value {
            Json::Bool(_) if has_type(schema, "boolean") => Ok(value.clone()),
            _ if has_type(schema, "boolean") => refuse("true or false"),
            Json::String(text) if options.is_empty() || options.contains(&text.as_str()) => Ok(value.clone()),
            Json::String(text) => Err(node.origin.error(unknown(&self.name, text, options))),
            // A label or a column may be written as the number that it is.
            Json::Number(_) | Json::Bool(_) if self.schema["format"] == "text" => Ok(value.to_string().into()),
            _ if has_type(schema, "object") => Ok(node.to_json()),
            _ => refuse("text in quotes"),
        }
    }
}

/// The names of a serde enum, whether or not its variants have doc comments.
fn options(schema: &Json) -> Vec<&str> {
    let listed = schema["enum"].as_array().into_iter().flatten().chain([&schema["const"]]).filter_map(Json::as_str);
    let nested = ["oneOf", "anyOf"].into_iter().filter_map(|key| schema[key].as_array()).flatten().flat_map(options);
    listed.chain(nested).collect()
}
