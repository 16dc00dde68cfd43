//! An experiment's description, from a tree of TOML values and back to one.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use autoassoc_api::{Error, Gather, Mistakes, Result};
use serde::Serialize;
use serde_json::Value as Json;

use crate::keys::{FAMILIES, Heading, LISTS};
use crate::node::{Node, Origin};
use crate::plain::parse_table_beside;
use crate::{Block, Catalogue, Check, Select, placement};

/// Datasets × models × optimizers × seeds, with what is measured on the runs and expected of them.
#[derive(Clone, Default)]
pub struct Design {
    /// The plain keys at the top.
    pub heading: Heading,
    /// The seeds, before the heading's `first_seed` is added; by default 0 alone.
    pub seeds: Option<Seeds>,
    /// The blocks `[[dataset]]`.
    pub datasets: Vec<Block>,
    /// The blocks `[[model]]`.
    pub models: Vec<Block>,
    /// The blocks `[[optimizer]]`; `None` for `auto`.
    pub optimizers: Option<Vec<Block>>,
    /// The blocks `[[analysis]]`; `None` for the default ones.
    pub analyses: Option<Vec<Block>>,
    /// The blocks `[[study]]`.
    pub studies: Vec<Block>,
    /// Settings' columns with values. A configuration that has all of one block's is not run.
    pub exclusions: Vec<Block>,
    /// How runs are chosen among.
    pub select: Option<Select>,
    /// What the results are expected to show.
    pub checks: Vec<Check>,
    /// Where it was written, for messages.
    pub origins: Origins,
}

/// How many seeds an experiment has, from 0; or which.
#[derive(Clone, Serialize, serde::Deserialize)]
#[serde(untagged)]
#[allow(missing_docs, reason = "the type's comment explains both")]
pub enum Seeds {
    Count(u64),
    Listed(BTreeSet<u64>),
}

/// Where a design was written. One that a program builds has none.
#[derive(Clone, Default)]
pub struct Origins {
    /// The experiment's file, and those that it includes.
    pub(crate) files: Vec<PathBuf>,
    whole: Origin,
    keys: HashMap<String, Origin>,
}

impl Design {
    /// Reads the keys of `root`. One that is wrong stays at its default, and is noted among the `mistakes`.
    pub(crate) fn parse(root: &Node, catalogue: &Catalogue, mistakes: &mut Mistakes) -> Self {
        let structural: Vec<&str> = FAMILIES.into_iter().chain(LISTS).chain(["seeds", "select", "include"]).collect();
        let heading = parse_table_beside(root, &structural, |key, known| {
            placement::unknown_key(catalogue, None, "key", key, known)
        });
        let blocks = |key: &str| root.get(key).map(|node| node.items().iter().cloned().map(Block).collect::<Vec<_>>());
        let checks = root.get("check").into_iter().flat_map(Node::items).map(Check::parse);
        let keys = root.entries().iter().map(|(key, node)| (key.clone(), node.origin.clone()));
        Self {
            heading: mistakes.check(heading).unwrap_or_default(),
            seeds: root.get("seeds").and_then(|node| mistakes.check(Seeds::parse(node))),
            datasets: blocks("dataset").unwrap_or_default(),
            models: blocks("model").unwrap_or_default(),
            optimizers: blocks("optimizer"),
            analyses: blocks("analysis"),
            studies: blocks("study").unwrap_or_default(),
            exclusions: blocks("exclude").unwrap_or_default(),
            select: root.get("select").and_then(|node| mistakes.check(Select::parse(node))),
            checks: mistakes.check(checks.gather()).unwrap_or_default(),
            origins: Origins { files: vec![], whole: root.origin.clone(), keys: keys.collect() },
        }
    }

    /// Its name, which is also that of its results folder.
    pub fn name(&self) -> &str {
        self.heading.name.as_deref().unwrap_or("experiment")
    }

    /// The design as one file that needs no other.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(&self.to_json()).map_err(Error::failure)
    }

    /// The same as JSON, as the manifest has it.
    pub fn to_json(&self) -> Json {
        self.to_node().to_json()
    }

    /// The files that its settings name.
    pub fn named_inputs(&self) -> Vec<PathBuf> {
        self.to_node().paths()
    }

    /// The files that it reads: its own, and every one that a setting names.
    pub fn inputs(&self) -> Vec<PathBuf> {
        [self.origins.files.clone(), self.named_inputs()].concat()
    }

    /// Where a key at the top of the file is.
    pub fn origin(&self, key: &str) -> &Origin {
        self.origins.keys.get(key).unwrap_or(&self.origins.whole)
    }

    fn to_node(&self) -> Node {
        fn unless_empty<T>(list: &[T]) -> Option<&[T]> {
            Some(list).filter(|list| !list.is_empty())
        }
        let root = Block::of_changes(&self.heading)
            .set("seeds", &self.seeds)
            .set("dataset", &self.datasets)
            .set("model", &self.models)
            .set("optimizer", &self.optimizers)
            .set("analysis", &self.analyses)
            .set("study", unless_empty(&self.studies))
            .set("exclude", unless_empty(&self.exclusions))
            .set("select", self.select.as_ref().map(Block::of_changes))
            .set("check", unless_empty(&self.checks));
        root.0
    }
}

impl Seeds {
    fn parse(node: &Node) -> Result<Self> {
        serde_json::from_value(node.to_json()).map_err(|_| node.origin.error(Self::refusal(node.shown())))
    }

    pub(crate) fn refusal(shown: impl std::fmt::Display) -> String {
        format!("`seeds` must be a count of at least 1 or a list of whole numbers, not {shown}")
    }
}
