//! `--set`, which changes an experiment after it is read.

use std::path::Path;

use autoassoc_api::{Error, Mistakes, Result, unknown};
use serde_json::Value as Json;

use super::node::Value;
use crate::Catalogue;
use crate::experiment::keys::FAMILIES;
use crate::experiment::{Expander, Node};

/// `key=value` sets a key at the top, `block.key=value` in every such block that takes it, and
/// `block.NAME.key=value` in one.
pub fn apply_override(root: &mut Node, assignment: &str, catalogue: &Catalogue) -> Result<()> {
    let source = format!("--set {assignment}");
    let refuse = |fix: String| Error::input(fix).within(&source);
    let (target, text) = assignment
        .split_once('=')
        .ok_or_else(|| refuse("expected key=value, such as model.bottleneck=[1,2]".into()))?;
    let (block, key) = target.trim().rsplit_once('.').unwrap_or(("", target.trim()));
    // What is not TOML is taken as text, so that the shell needs no quotes within quotes.
    let parse = |value: &str| {
        let mut mistakes = Mistakes::default();
        let table = Node::parse(&format!("{} = {value}", Json::from(key)), &source, Path::new(""), &mut mistakes)?;
        mistakes.finish().map(|()| table)
    };
    let mut table = parse(text).or_else(|error| {
        if text.starts_with(['[', '{']) { Err(error) } else { parse(&Json::from(text.trim()).to_string()) }
    })?;
    let value = table.remove(key).ok_or_else(|| refuse("expected one value".into()))?;
    if block.is_empty() {
        if key == "include" {
            return Err(refuse("`include` can only be written in a file".into()));
        }
        root.set(key, value);
        return Ok(());
    }
    let (family, name) = block.split_once('.').map_or((block, None), |(family, name)| (family, Some(name)));
    if family == "select" {
        let mut select = root.remove(family).unwrap_or(table);
        select.set(key, value);
        root.set(family, select);
        return Ok(());
    }
    if !FAMILIES.contains(&family) {
        return Err(refuse(unknown("block", family, FAMILIES.into_iter().chain(["select"]))));
    }
    let mut blocks =
        root.get(family).map(|node| node.items().to_vec()).filter(|blocks| !blocks.is_empty()).unwrap_or(vec![table]);
    let name_of = |block: &Node| block.get("name").and_then(|name| name.text("name").ok()).map(str::to_owned);
    let names: Vec<String> = blocks.iter().filter_map(name_of).collect();
    if let Some(name) = name.filter(|name| !names.iter().any(|other| other == name)) {
        return Err(refuse(unknown(&format!("{family} block"), name, names.iter().map(String::as_str))));
    }
    let expander = Expander { catalogue, sample_seed: 0 };
    let mut chosen: Vec<&mut Node> =
        blocks.iter_mut().filter(|block| name.is_none() || name_of(block).as_deref() == name).collect();
    // If no block takes the key, it goes to all, and the usual message says what they do take.
    if chosen.iter().any(|block| expander.takes(family, block, key)) {
        chosen.retain(|block| expander.takes(family, block, key));
    }
    chosen.into_iter().for_each(|block| block.set(key, value.clone()));
    root.set(family, Node { value: Value::List(blocks), origin: value.origin });
    Ok(())
}
