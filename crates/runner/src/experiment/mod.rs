//! An experiment file: its includes, overrides and blocks.

mod check;
mod describe;
mod expand;
mod field;
mod grid;
mod include;
mod keys;
mod node;
mod overrides;
mod placement;
mod plain;
mod plugins;
mod range;
mod select;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use autoassoc_api::{Choice, Dataset, Error, Gather, Mistakes, Result};
use autoassoc_data::read::read_text;
use serde_json::Value as Json;

use crate::experiment::include::{MOST_BYTES, parse_with_includes};
use crate::experiment::keys::{FAMILIES, Heading, LISTS};
use crate::experiment::overrides::apply_override;
use crate::experiment::plain::{parse_table, parse_table_beside};
use expand::Expander;
use grid::{Grid, Space};
use node::{Node, Value};

pub use check::{Check, CheckResult};
pub use describe::describe;
pub use field::Field;
pub use grid::{Candidates, ONLY_WITH, Variant};
pub use keys::MOST_RUNS;
pub use node::{Origin, is_path_key};
pub use plugins::{AnalysisSettings, Catalogue, FamilySchema, KindSchema, Plugins, Stages};
pub use select::{Heat, Select};

/// A valid experiment whose blocks are expanded, before any data is read.
pub struct Experiment {
    /// Its name, which is also that of its results folder.
    pub name: String,
    pub(crate) heading: Heading,
    pub(crate) seeds: Vec<u64>,
    pub(crate) space: Space,
    pub(crate) analyses: Vec<Variant>,
    pub(crate) studies: Vec<Variant>,
    /// Settings' columns with values; a configuration that has all of one such table's is not run.
    pub(crate) exclusions: Vec<(Origin, autoassoc_api::Settings)>,
    pub(crate) select: Option<(Origin, Select)>,
    pub(crate) checks: Vec<(Origin, Check)>,
    /// Datasets that the program already has, each with the kind and the own settings that stand for it.
    pub(crate) supplied: Vec<(Choice, Arc<Dataset>)>,
    root: Node,
    /// The files that it was read from.
    sources: Vec<PathBuf>,
}

impl Experiment {
    /// Reads the file, with each of `overrides` a `key=value` as `--set` takes it.
    pub fn load(path: &Path, overrides: &[String], plugins: &Plugins) -> Result<Self> {
        Self::parse(&Self::read(path)?, path, overrides, plugins)
    }

    /// The text of an experiment's file.
    pub fn read(path: &Path) -> Result<String> {
        read_text(path, MOST_BYTES)
    }

    /// As [`load`](Self::load), for the text that the file at `path` holds, or is to hold.
    pub fn parse(text: &str, path: &Path, overrides: &[String], plugins: &Plugins) -> Result<Self> {
        let (catalogue, mut mistakes, mut sources) = (plugins.catalogue(), Mistakes::default(), vec![]);
        let mut root = parse_with_includes(text, path, &mut vec![], &mut sources, &mut mistakes)?;
        for assignment in overrides {
            let applied = apply_override(&mut root, assignment, &catalogue);
            mistakes.check(applied);
        }
        if root.get("name").is_none() {
            root.set("name", plain(&root, path.file_stem().unwrap_or_default().to_string_lossy().into()));
        }
        sources.push(path.to_owned());
        Self::from_root(root, sources, plugins, &catalogue, mistakes)
    }

    /// Gives the rows of every dataset block with this kind and these settings of its own, which is then not read.
    pub fn supply(&mut self, source: Choice, dataset: Arc<Dataset>) {
        self.supplied.push((source, dataset));
    }

    /// The files that it reads: its own, and every one that a setting names.
    pub fn inputs(&self) -> Vec<PathBuf> {
        [self.sources.clone(), self.root.paths()].concat()
    }

    /// The files that its settings name.
    pub fn named_inputs(&self) -> Vec<PathBuf> {
        self.root.paths()
    }

    /// The files that the settings of the experiment at `path` name, whatever else is right or wrong with it.
    pub fn named_files(path: &Path) -> Result<Vec<PathBuf>> {
        let text = read_text(path, MOST_BYTES)?;
        let root = parse_with_includes(&text, path, &mut vec![], &mut vec![], &mut Mistakes::default())?;
        Ok(root.paths())
    }

    /// The experiment as one file that needs no other, with absolute paths.
    pub fn to_toml(&self) -> Result<String> {
        toml::to_string(&self.to_json()).map_err(Error::failure)
    }

    /// The experiment with its includes and overrides resolved, as the manifest has it.
    pub fn to_json(&self) -> Json {
        self.root.to_json()
    }

    /// Where a key at the top of the file is.
    pub(crate) fn origin(&self, key: &str) -> &Origin {
        &self.root.get(key).unwrap_or(&self.root).origin
    }

    fn from_root(
        root: Node,
        sources: Vec<PathBuf>,
        plugins: &Plugins,
        catalogue: &Catalogue,
        mut mistakes: Mistakes,
    ) -> Result<Self> {
        let structural: Vec<&str> = FAMILIES.into_iter().chain(LISTS).chain(["seeds", "select", "include"]).collect();
        let heading = parse_table_beside(&root, &structural, |key, known| {
            placement::unknown_key(catalogue, None, "key", key, known)
        });
        let heading: Heading = mistakes.check(heading).unwrap_or_default();
        let name = heading.name.clone().unwrap_or_default();
        if heading.name.is_some() && (name.is_empty() || name.contains(['/', '\\']) || name.starts_with('.')) {
            let fix = "`name` names a folder, so it needs some text with no slash or leading dot";
            mistakes.add(root.get("name").unwrap_or(&root).origin.error(fix));
        }
        let seeds = mistakes.check(seeds(root.get("seeds"), heading.first_seed)).unwrap_or_default();

        let expander = Expander { catalogue, sample_seed: heading.sample_seed };
        let blocks = |key: &str| root.get(key).map_or(&[][..], Node::items);
        let grids = |family: &str, default_kinds: &[String]| -> Result<Vec<Grid>> {
            let stand_in = (root.get(family).is_none() && !default_kinds.is_empty()).then(|| {
                let kinds = default_kinds.iter().map(|kind| plain(&root, kind.as_str().into()));
                let kind = Node { value: Value::List(kinds.collect()), origin: root.origin.clone() };
                Node { value: Value::Table(vec![("kind".into(), kind)]), origin: root.origin.clone() }
            });
            let blocks = blocks(family).iter().chain(&stand_in).map(|block| expander.block(family, block));
            Ok(blocks.gather()?.into_iter().flatten().collect())
        };
        let required = |(family, default_kinds): (&str, &[String])| {
            let missing =
                || root.get(family).unwrap_or(&root).origin.error(format!("the experiment needs a [[{family}]] block"));
            let grids = grids(family, default_kinds)
                .and_then(|grids| Some(grids).filter(|grids| !grids.is_empty()).ok_or_else(missing));
            mistakes.check(grids).unwrap_or_default()
        };
        let space = Space([("dataset", &[][..]), ("model", &[]), ("optimizer", &["auto".into()])].map(required));
        let mut variants = |grids: Result<Vec<Grid>>| {
            mistakes.check(grids.and_then(|grids| grid::variants(&grids))).unwrap_or_default()
        };
        let analyses = variants(grids("analysis", &plugins.default_analyses));
        let studies = variants(grids("study", &[]));

        let exclusion = |node: &Node| match node.to_json() {
            Json::Object(conditions) if !conditions.is_empty() => Ok((node.origin.clone(), conditions)),
            _ => {
                Err(node.origin.error("[[exclude]] takes columns with values, such as model_activation = \"identity\""))
            }
        };
        let exclusions = mistakes.check(blocks("exclude").iter().map(exclusion).gather()).unwrap_or_default();
        let select =
            root.get("select").and_then(|node| Some((node.origin.clone(), mistakes.check(Select::parse(node))?)));
        let check = |node: &Node| Ok((node.origin.clone(), Check::validated(parse_table(node)?, &node.origin)?));
        let checks = mistakes.check(blocks("check").iter().map(check).gather()).unwrap_or_default();
        mistakes.finish()?;
        Ok(Self {
            name,
            heading,
            seeds,
            space,
            analyses,
            studies,
            exclusions,
            select,
            checks,
            supplied: vec![],
            root,
            sources,
        })
    }
}

fn plain(beside: &Node, value: Json) -> Node {
    Node { value: Value::Plain(value), origin: beside.origin.clone() }
}

fn seeds(node: Option<&Node>, first: u64) -> Result<Vec<u64>> {
    let Some(node) = node else { return Ok(vec![first]) };
    let whole = |node: &Node| node.to_json().as_u64();
    let seeds: Option<std::collections::BTreeSet<u64>> = match &node.value {
        Value::List(items) => items.iter().map(whole).collect(),
        _ if whole(node).is_some_and(|count| count > MOST_RUNS as u64) => {
            return Err(node.origin.error(format!("`seeds` makes more than {MOST_RUNS} runs, the limit")));
        }
        _ => whole(node).map(|count| (0..count).collect()),
    };
    let shifted = seeds.filter(|seeds| seeds.last().is_some_and(|last| i64::try_from(last + first).is_ok()));
    let fix = || {
        node.origin
            .error(format!("`seeds` must be a count of at least 1 or a list of whole numbers, not {}", node.shown()))
    };
    Ok(shifted.ok_or_else(fix)?.into_iter().map(|seed| seed + first).collect())
}
