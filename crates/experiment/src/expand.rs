//! From a block as it is written to its axes, with every value checked.

use std::sync::Arc;

use autoassoc_api::{CellType, Gather, Mistakes, Result, Settings, nearest, unknown};
use serde_json::Value as Json;

use crate::Catalogue;
use crate::grid::ONLY_WITH;
use crate::grid::{self, Axis, Grid, Key, Variant, admit};
use crate::node::{Node, Origin, Value};
use crate::placement::{unknown_key, unknown_kind};
use crate::{Field, range};

pub struct Expander<'a> {
    pub catalogue: &'a Catalogue,
    pub sample_seed: u64,
}

impl Expander<'_> {
    /// A grid for each kind of a block of that family.
    pub fn block(&self, family: &str, block: &Node) -> Result<Vec<Grid>> {
        if !matches!(block.value, Value::Table(_)) {
            return Err(block
                .origin
                .error(format!("`{family}` must be a block: write [[{family}]], and its keys below")));
        }
        let (schema, mut mistakes) = (&self.catalogue[family], Mistakes::default());
        let Some(kinds) = mistakes.check(self.kinds(family, block)) else {
            // The keys that every kind has can still be checked.
            mistakes.check(self.axes(block, &[], &schema.common));
            return mistakes.finish().map(|()| vec![]);
        };
        let fields_of = |kind: &str| schema.kinds[kind].fields.iter().chain(&schema.common);
        let own_keys = kinds.iter().flat_map(|kind| fields_of(kind)).map(|field| field.name.as_str());
        let mut known: std::collections::BTreeSet<&str> = own_keys.chain(["kind", "name", "zip"]).collect();
        if ["model", "optimizer"].contains(&family) {
            known.insert(ONLY_WITH);
            if let Some(node) = block.get(ONLY_WITH).filter(|node| !matches!(node.value, Value::Table(_))) {
                mistakes.add(node.origin.error("`only_with` takes columns with values, as in { dataset = \"wine\" }"));
            }
        }
        let strays: Vec<_> = block.entries().iter().filter(|(key, _)| !known.contains(key.as_str())).collect();
        for (key, node) in &strays {
            let what = format!("key for {family} {}:", kinds.join(", "));
            mistakes.add(node.origin.error(unknown_key(
                self.catalogue,
                Some(family),
                &what,
                key,
                known.iter().copied(),
            )));
        }
        let name = block.get("name").and_then(|node| mistakes.check(node.text("name"))).map(str::to_owned);
        let (shared, mut grids) = (Arc::new(block.clone()), vec![]);
        for kind in &kinds {
            // A stray key may be the missing one, misspelled.
            let is_missing = |field: &&Field| {
                let is_misspelled = || strays.iter().any(|(key, _)| nearest(key, &[&field.name]).is_some());
                field.is_required && block.get(&field.name).is_none() && !is_misspelled()
            };
            for Field { name, description, .. } in fields_of(kind).filter(is_missing) {
                mistakes.add(block.origin.error(format!("{family} `{kind}` needs the key `{name}`: {description}")));
            }
            let origin = Variant {
                choice: kind.as_str().into(),
                common: Settings::new(),
                name: name.clone(),
                block: shared.clone(),
            };
            let axes = mistakes.check(self.axes(block, &schema.kinds[kind].fields, &schema.common));
            grids.extend(axes.map(|axes| Grid { origin, axes }));
        }
        mistakes.finish().map(|()| grids)
    }

    /// Whether any kind of the block takes that key.
    pub fn takes(&self, family: &str, block: &Node, key: &str) -> bool {
        let schema = &self.catalogue[family];
        let kinds = self.kinds(family, block).unwrap_or_default();
        kinds
            .iter()
            .flat_map(|kind| schema.kinds[kind].fields.iter().chain(&schema.common))
            .any(|field| field.name == key)
    }

    fn kinds(&self, family: &str, block: &Node) -> Result<Vec<String>> {
        let schema = &self.catalogue[family];
        let known = || schema.kinds.keys().map(String::as_str);
        let Some(node) = block.get("kind") else {
            // A key that is itself a kind, as `stages` is, says what the block is.
            let implied = known().find(|kind| {
                schema.kinds[*kind].fields.iter().any(|field| field.name == *kind) && block.get(kind).is_some()
            });
            let kind = implied.map(str::to_owned).or(schema.default_kind.clone());
            let fix = || format!("this {family} needs a `kind`, one of {}", known().collect::<Vec<_>>().join(", "));
            return kind.map(|kind| vec![kind]).ok_or_else(|| block.origin.error(fix()));
        };
        let kind = |item: &Node| match item.text("kind")? {
            kind if schema.kinds.contains_key(kind) => Ok(kind.to_owned()),
            kind => Err(item.origin.error(unknown_kind(self.catalogue, family, kind))),
        };
        non_empty("kind", node)?.iter().map(kind).gather()
    }

    /// An axis for each key that is given, with zipped keys sharing one.
    fn axes(&self, block: &Node, own: &[Field], common: &[Field]) -> Result<Vec<Axis>> {
        let fields = own.iter().map(|field| (field, true)).chain(common.iter().map(|field| (field, false)));
        let axis = |(field, is_own): (&Field, bool)| {
            let values = self.values(field, block.get(&field.name)?);
            let keys = vec![Key { name: field.name.clone(), default: field.default.clone(), is_own }];
            Some(values.map(|values| Axis { keys, rows: values.into_iter().map(|value| vec![value]).collect() }))
        };
        let mut axes = fields.filter_map(axis).gather()?;
        let zips = block
            .get("zip")
            .map_or(&[][..], |zip| if zip.depth() > 1 { zip.items() } else { std::slice::from_ref(zip) });
        for zip in zips {
            let keys = zip.items().iter().map(|item| item.text("zip")).collect::<Result<Vec<_>>>()?;
            let given = || {
                block
                    .entries()
                    .iter()
                    .map(|(key, _)| key.as_str())
                    .filter(|key| !["kind", "name", "zip", ONLY_WITH].contains(key))
            };
            if let Some(key) = keys.iter().find(|key| !given().any(|other| other == **key)) {
                return Err(zip.origin.error(unknown("key to zip:", key, given())));
            }
            let mut zipped = axes.extract_if(.., |axis| axis.keys.iter().any(|key| keys.contains(&key.name.as_str())));
            let Some(mut joined) = zipped.next() else { continue };
            for axis in zipped {
                if axis.rows.len() != joined.rows.len() {
                    let counted = |axis: &Axis| format!("`{}` has {}", axis.keys[0].name, axis.rows.len());
                    let (first, second) = (counted(&joined), counted(&axis));
                    return Err(zip.origin.error(format!("zipped keys need equally many values: {first}, {second}")));
                }
                joined.keys.extend(axis.keys);
                joined.rows.iter_mut().zip(axis.rows).for_each(|(row, more)| row.extend(more));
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
        let (mut values, mut mistakes) = (vec![], Mistakes::default());
        for node in alternatives {
            if is_numeric && matches!(node.value, Value::Table(_)) {
                // One mistake stands for a whole range.
                let listed = range::values(field, node, self.sample_seed).and_then(|nodes| {
                    nodes.iter().map(|node| field.plain(&field.schema, node)).collect::<Result<Vec<_>>>()
                });
                values.extend(mistakes.check(listed).unwrap_or_default());
            } else {
                values.extend(mistakes.check(self.value(field, &field.schema, field.depth, node)).unwrap_or_default());
            }
            admit(values.len() as f64, &node.origin)?;
        }
        mistakes.finish().map(|()| values)
    }

    /// One value, `depth` lists deep. It comes to several where a plugin within it has axes of its own.
    fn value(&self, field: &Field, schema: &Json, depth: usize, node: &Node) -> Result<Vec<Json>> {
        if depth > 0 {
            let items = match &node.value {
                Value::List(items) => items,
                _ if schema["x-takes-one"] == true => std::slice::from_ref(node),
                _ => {
                    let fix = format!("`{}` takes a list here: write [{}]", field.name, node.shown());
                    return Err(node.origin.error(fix));
                }
            };
            if let Some(length) = schema["maxItems"]
                .as_u64()
                .filter(|&length| schema["minItems"] == length && length != items.len() as u64)
            {
                return Err(node.origin.error(format!("`{}` takes a list of {length}", field.name)));
            }
            let items = items.iter().map(|item| self.value(field, &schema["items"], depth - 1, item)).gather()?;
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
        Ok(grid::variants(&self.block(family, &table)?)?.iter().map(|variant| variant.whole().to_value()).collect())
    }
}

fn non_empty<'a>(key: &str, node: &'a Node) -> Result<&'a [Node]> {
    match node.items() {
        [] => Err(node.origin.error(format!("`{key}` is an empty axis; give it a value, or remove it"))),
        items => Ok(items),
    }
}

/// Every way of taking one item from each list.
fn product<T: Clone>(lists: &[Vec<T>], origin: &Origin) -> Result<Vec<Vec<T>>> {
    let count = lists.iter().fold(1_usize, |count, list| count.saturating_mul(list.len()));
    admit(count as f64, origin)?;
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
