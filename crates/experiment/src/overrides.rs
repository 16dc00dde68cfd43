//! `--set`, which changes an experiment after it is read.

use autoassoc_api::{Error, Mistakes, Result, unknown};
use serde::Serialize;
use serde_json::Value as Json;

use crate::Catalogue;
use crate::expand::Expander;
use crate::keys::FAMILIES;
use crate::node::{Node, Origin, Value};

/// `key=value` sets a key at the top, `block.key=value` in every such block that takes it, and
/// `block.NAME.key=value` in one.
#[derive(Clone)]
pub struct Override {
    /// As `--set` takes it.
    pub assignment: String,
    target: String,
    value: Node,
}

impl Override {
    pub fn new(target: &str, value: impl Serialize) -> Result<Self> {
        let shown = toml::Value::try_from(&value).map_err(|cause| Error::input(cause).within(target))?;
        let (assignment, mut value) = (format!("{target}={shown}"), Node::of(value));
        value.set_origin(&origin(&assignment));
        Ok(Self { assignment, target: target.to_owned(), value })
    }

    pub fn parse(assignment: &str) -> Result<Self> {
        let origin = origin(assignment);
        let Some((target, text)) = assignment.split_once('=') else {
            return Err(origin.error("expected key=value, such as model.bottleneck=[1,2]"));
        };
        let key = target.trim().rsplit('.').next().unwrap_or_default();
        let mut mistakes = Mistakes::default();
        let table = Node::parse(&format!("{} = {text}", Json::from(key)), &origin.source, &mut mistakes);
        let value = match table.and_then(|table| mistakes.finish().map(|()| table)) {
            Ok(mut table) => table.remove(key).ok_or_else(|| origin.error("expected one value"))?,
            Err(error) if text.starts_with(['[', '{']) => return Err(error),
            // What is not TOML is taken as text, so that the shell needs no quotes within quotes.
            Err(_) => Node { value: Value::Plain(text.trim().into()), origin },
        };
        Ok(Self { assignment: assignment.to_owned(), target: target.trim().to_owned(), value })
    }

    pub fn apply(self, root: &mut Node, catalogue: &Catalogue) -> Result<()> {
        let Self { target, mut value, .. } = self;
        let (block, key) = target.rsplit_once('.').unwrap_or(("", &target));
        value.anchor(key, "".as_ref())?;
        let refuse = |fix: String| value.origin.error(fix);
        let empty = Node { origin: value.origin.clone(), ..Node::default() };
        if block.is_empty() {
            if key == "include" {
                return Err(refuse("`include` can only be written in a file".into()));
            }
            root.set(key, value);
            return Ok(());
        }
        let (family, name) = block.split_once('.').map_or((block, None), |(family, name)| (family, Some(name)));
        if family == "select" {
            let mut select = root.remove(family).unwrap_or(empty);
            select.set(key, value);
            root.set(family, select);
            return Ok(());
        }
        if !FAMILIES.contains(&family) {
            return Err(refuse(unknown("block", family, FAMILIES.into_iter().chain(["select"]))));
        }
        let mut blocks = root
            .get(family)
            .map(|node| node.items().to_vec())
            .filter(|blocks| !blocks.is_empty())
            .unwrap_or(vec![empty]);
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
}

fn origin(assignment: &str) -> Origin {
    Origin { source: format!("--set {assignment}").into(), line: None }
}
