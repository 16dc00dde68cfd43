//! The JSON Schema of an experiment file, for completion in editors.

use autoassoc_api::{CellType, schema_of};
use serde_json::{Map, Value as Json, json};

use crate::Field;
use crate::grid::ONLY_WITH;
use crate::keys::{FAMILIES, Heading};
use crate::range::Range;
use crate::{Catalogue, FamilySchema};
use crate::{Check, Select};

/// The schema of an experiment that may use these plugins.
pub fn describe(catalogue: &Catalogue) -> Json {
    let mut properties = schema_of::<Heading>()["properties"].as_object().cloned().unwrap_or_default();
    let seed = json!({ "type": "integer", "minimum": 0 });
    let described = |description: &str, schema: Json| {
        let list = json!({ "type": "array", "items": schema });
        json!({ "description": description, "anyOf": [schema, list] })
    };
    properties.insert("seeds".into(), described("How many seeds, from 0; or a list of them.", seed));
    properties.insert(
        "include".into(),
        described("Files whose blocks are added, relative to this one.", json!({ "type": "string" })),
    );
    properties.insert(
        "exclude".into(),
        described("Configurations with all of these columns' values are not run.", json!({ "type": "object" })),
    );
    properties.insert("check".into(), described("What the results are expected to show.", schema_of::<Check>()));
    properties.insert("select".into(), schema_of::<Select>());
    for family in FAMILIES {
        properties.insert(family.into(), described(&format!("The {family} blocks."), reference(family)));
    }
    let mut definitions: Map<String, Json> = catalogue
        .iter()
        .filter(|(name, _)| **name != "figure")
        .map(|(name, family)| (name.to_string(), block(family, catalogue)))
        .collect();
    definitions.insert("range".into(), schema_of::<Range>());
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "An autoassoc experiment",
        "type": "object",
        "properties": properties,
        "additionalProperties": false,
        "definitions": definitions,
    })
}

fn reference(name: &str) -> Json {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn kinds(family: &FamilySchema) -> Json {
    let kinds = family.kinds.iter().map(|(kind, schema)| json!({ "const": kind, "description": schema.description }));
    json!({ "anyOf": kinds.collect::<Vec<_>>() })
}

/// A block may be of several kinds, so it offers the keys of all.
fn block(family: &FamilySchema, catalogue: &Catalogue) -> Json {
    let mut properties = Map::new();
    properties.insert("kind".into(), json!({ "anyOf": [kinds(family), { "type": "array", "items": kinds(family) }] }));
    properties.insert(
        "name".into(),
        json!({ "type": "string", "description": "A name for the block, in tables and for --set." }),
    );
    properties.insert("zip".into(), json!({ "type": "array", "description": "Keys whose axes move together." }));
    let restriction = "A model or an optimizer goes only with blocks whose columns have these values.";
    properties.insert(ONLY_WITH.into(), json!({ "type": "object", "description": restriction }));
    for field in family.common.iter().chain(family.kinds.values().flat_map(|kind| &kind.fields)) {
        let property =
            properties.entry(&field.name).or_insert(json!({ "description": field.description, "anyOf": [] }));
        let one = value(field, catalogue);
        if let Some(forms) = property["anyOf"].as_array_mut().filter(|forms| !forms.contains(&one)) {
            forms.extend([one.clone(), json!({ "type": "array", "items": one })]);
        }
    }
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn value(field: &Field, catalogue: &Catalogue) -> Json {
    let innermost = (0..field.depth).fold(&field.schema, |schema, _| &schema["items"]);
    let leaf = match &field.family {
        Some(family) => json!({ "anyOf": [kinds(&catalogue[family.as_str()]), reference(family)] }),
        None if matches!(field.cell_type(), CellType::Int | CellType::Float) => {
            json!({ "anyOf": [innermost, reference("range")] })
        }
        None if field.schema["format"] == "text" => json!({ "type": ["string", "number", "boolean"] }),
        None => innermost.clone(),
    };
    (0..field.depth).fold(leaf, |items, _| json!({ "type": "array", "items": items }))
}
