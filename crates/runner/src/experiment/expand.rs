//! From a block with axes to its variants, each with one value for every setting.

use std::sync::Arc;

use autoassoc_api::{CellType, Choice, Error, Result, Settings, unknown};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::node::{Node, Origin, Value};
use super::{Field, MOST_RUNS, range};
use crate::Catalogue;

/// One point of a block. Settings at their defaults are left out, and the rest are in alphabetical order.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The kind, and the settings that are its own.
    pub choice: Choice,
    /// The settings that every kind of the family has.
    pub common: Settings,
    pub name: Option<String>,
    block: Arc<Node>,
}

impl Variant {
    /// The settings that every kind has, as their struct.
    pub fn common<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(Json::Object(self.common.clone())).map_err(|cause| self.block.origin.error(cause))
    }

    /// The kind with all of its settings.
    pub fn whole(&self) -> Choice {
        let mut settings: Settings = self.choice.settings.clone().into_iter().chain(self.common.clone()).collect();
        settings.sort_keys();
        Choice { kind: self.choice.kind.clone(), settings }
    }

    /// Says where in the block the error's setting is.
    pub fn blame(&self, error: Error) -> Error {
        let origin = self.origin(error.key.as_deref().unwrap_or_default());
        error.within(origin)
    }

    pub fn origin(&self, key: &str) -> &Origin {
        &self.block.get(key).unwrap_or(&self.block).origin
    }
}

pub struct Expander<'a> {
    pub catalogue: &'a Catalogue,
    pub sample_seed: u64,
}

/// Keys that move together, and each of their rows of values.
type Axis<'a> = (Vec<&'a Field>, Vec<Vec<Json>>);

impl Expander<'_> {
    /// Every variant of a block of that family.
    pub fn block(&self, family: &str, block: &Node) -> Result<Vec<Variant>> {
        if !matches!(block.value, Value::Table(_)) {
            return Err(block
                .origin
                .error(format!("`{family}` must be a block: write [[{family}]], and its keys below")));
        }
        let (schema, kinds) = (&self.catalogue[family], self.kinds(family, block)?);
        let fields_of = |kind: &str| schema.kinds[kind].1.iter().chain(&schema.common);
        let keys = || {
            kinds
                .iter()
                .flat_map(|kind| fields_of(kind))
                .map(|field| field.name.as_str())
                .chain(["kind", "name", "zip"])
        };
        if let Some((key, node)) = block.entries().iter().find(|(key, _)| !keys().any(|known| known == key)) {
            let mut known: Vec<&str> = keys().collect();
            known.sort_unstable();
            known.dedup();
            return Err(node.origin.error(unknown(&format!("key for {family} {}:", kinds.join(", ")), key, known)));
        }
        let name = block.get("name").map(|node| node.text("name")).transpose()?.map(str::to_owned);
        let (shared, mut variants) = (Arc::new(block.clone()), vec![]);
        for kind in &kinds {
            if let Some(field) = fields_of(kind).find(|field| field.is_required && block.get(&field.name).is_none()) {
                return Err(block
                    .origin
                    .error(format!("{family} `{kind}` needs the key `{}`: {}", field.name, field.description)));
            }
            let axes = self.axes(block, fields_of(kind).collect())?;
            for rows in product(&axes.iter().map(|(_, rows)| rows.iter().collect()).collect::<Vec<_>>(), &block.origin)?
            {
                let mut variant = Variant {
                    choice: kind.as_str().into(),
                    common: Settings::new(),
                    name: name.clone(),
                    block: shared.clone(),
                };
                let values = axes.iter().zip(rows).flat_map(|((fields, _), row)| fields.iter().zip(row));
                for (field, value) in values.filter(|(field, value)| **value != field.default) {
                    let is_own = schema.kinds[kind].1.iter().any(|own| own.name == field.name);
                    if is_own { &mut variant.choice.settings } else { &mut variant.common }
                        .insert(field.name.clone(), value.clone());
                }
                variant.choice.settings.sort_keys();
                variant.common.sort_keys();
                variants.push(variant);
            }
        }
        Ok(variants)
    }

    /// Whether any kind of the block takes that key.
    pub fn takes(&self, family: &str, block: &Node, key: &str) -> bool {
        let schema = &self.catalogue[family];
        let kinds = self.kinds(family, block).unwrap_or_default();
        kinds.iter().flat_map(|kind| schema.kinds[kind].1.iter().chain(&schema.common)).any(|field| field.name == key)
    }

    fn kinds(&self, family: &str, block: &Node) -> Result<Vec<String>> {
        let schema = &self.catalogue[family];
        let known = || schema.kinds.keys().map(String::as_str);
        let Some(node) = block.get("kind") else {
            // A key that is itself a kind, as `stages` is, says what the block is.
            let implied = known().find(|kind| {
                schema.kinds[*kind].1.iter().any(|field| field.name == *kind) && block.get(kind).is_some()
            });
            let kind = implied.map(str::to_owned).or(schema.default_kind.clone());
            let fix = || format!("this {family} needs a `kind`, one of {}", known().collect::<Vec<_>>().join(", "));
            return kind.map(|kind| vec![kind]).ok_or_else(|| block.origin.error(fix()));
        };
        let kind = |item: &Node| match item.text("kind")? {
            kind if schema.kinds.contains_key(kind) => Ok(kind.to_owned()),
            kind => {
                Err(item.origin.error(unknown(if family == "stage" { "optimizer" } else { family }, kind, known())))
            }
        };
        non_empty("kind", node)?.iter().map(kind).collect()
    }

    /// An axis for each key that is given, with zipped keys sharing one.
    fn axes<'f>(&self, block: &Node, fields: Vec<&'f Field>) -> Result<Vec<Axis<'f>>> {
        let mut axes: Vec<Axis> = vec![];
        for (field, node) in fields.iter().filter_map(|&field| Some((field, block.get(&field.name)?))) {
            axes.push((vec![field], self.values(field, node)?.into_iter().map(|value| vec![value]).collect()));
        }
        let zips = block
            .get("zip")
            .map_or(&[][..], |zip| if zip.depth() > 1 { zip.items() } else { std::slice::from_ref(zip) });
        for zip in zips {
            let keys = zip.items().iter().map(|item| item.text("zip")).collect::<Result<Vec<_>>>()?;
            let given = || {
                block.entries().iter().map(|(key, _)| key.as_str()).filter(|key| !["kind", "name", "zip"].contains(key))
            };
            if let Some(key) = keys.iter().find(|key| !given().any(|other| other == **key)) {
                return Err(zip.origin.error(unknown("key to zip:", key, given())));
            }
            let mut zipped =
                axes.extract_if(.., |(fields, _)| fields.iter().any(|field| keys.contains(&field.name.as_str())));
            let Some(mut joined) = zipped.next() else { continue };
            for (fields, rows) in zipped {
                if rows.len() != joined.1.len() {
                    let (first, second) = (&joined.0[0].name, &fields[0].name);
                    return Err(zip.origin.error(format!(
                        "zipped keys need equally many values: `{first}` has {}, `{second}` has {}",
                        joined.1.len(),
                        rows.len()
                    )));
                }
                joined.0.extend(fields);
                joined.1.iter_mut().zip(rows).for_each(|(row, more)| row.extend(more));
            }
            axes.push(joined);
        }
        Ok(axes)
    }

    /// The values that a key takes: one, or those of its axis.
    fn values(&self, field: &Field, node: &Node) -> Result<Vec<Json>> {
        let alternatives =
            if node.depth() > field.depth { non_empty(&field.name, node)? } else { std::slice::from_ref(node) };
        let is_numeric = matches!(field.cell_type(), CellType::Int | CellType::Float);
        let mut values = vec![];
        for node in alternatives {
            let is_range = is_numeric && matches!(node.value, Value::Table(_));
            let listed = is_range.then(|| range::values(field, node, self.sample_seed)).transpose()?;
            for node in listed.as_deref().unwrap_or(std::slice::from_ref(node)) {
                values.extend(self.value(field, &field.schema, field.depth, node)?);
            }
            admit(values.len(), &node.origin)?;
        }
        Ok(values)
    }

    /// One value, `depth` lists deep. It comes to several where a plugin within it has axes of its own.
    fn value(&self, field: &Field, schema: &Json, depth: usize, node: &Node) -> Result<Vec<Json>> {
        if depth > 0 {
            let Value::List(items) = &node.value else {
                return Err(node.origin.error(format!("`{}` takes a list here: write [{}]", field.name, node.shown())));
            };
            if let Some(length) = schema["maxItems"]
                .as_u64()
                .filter(|&length| schema["minItems"] == length && length != items.len() as u64)
            {
                return Err(node.origin.error(format!("`{}` takes a list of {length}", field.name)));
            }
            let items = items
                .iter()
                .map(|item| self.value(field, &schema["items"], depth - 1, item))
                .collect::<Result<Vec<_>>>()?;
            return Ok(product(&items, &node.origin)?.into_iter().map(Json::Array).collect());
        }
        let Some(family) = &field.family else { return Ok(vec![field.plain(schema, node)?]) };
        let table = match &node.value {
            Value::Table(_) => node.clone(),
            _ => node.text(&field.name).map(|_| Node {
                value: Value::Table(vec![("kind".into(), node.clone())]),
                origin: node.origin.clone(),
            })?,
        };
        Ok(self.block(family, &table)?.iter().map(|variant| variant.whole().to_value()).collect())
    }
}

fn non_empty<'a>(key: &str, node: &'a Node) -> Result<&'a [Node]> {
    match node.items() {
        [] => Err(node.origin.error(format!("`{key}` is an empty axis; give it a value, or remove it"))),
        items => Ok(items),
    }
}

fn admit(count: usize, origin: &Origin) -> Result<()> {
    if count > MOST_RUNS {
        Err(origin.error(format!("this makes more than {MOST_RUNS} runs, the limit; use shorter axes")))
    } else {
        Ok(())
    }
}

/// Every way of taking one item from each list.
fn product<T: Clone>(lists: &[Vec<T>], origin: &Origin) -> Result<Vec<Vec<T>>> {
    let count = lists.iter().fold(1_usize, |count, list| count.saturating_mul(list.len()));
    admit(count, origin)?;
    let combination = |mut index: usize| {
        let mut pick = |list: &Vec<T>| {
            let item = list[index % list.len()].clone();
            index /= list.len();
            item
        };
        lists.iter().map(&mut pick).collect()
    };
    Ok((0..count).map(combination).collect())
}
