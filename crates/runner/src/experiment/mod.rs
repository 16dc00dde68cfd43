//! An experiment file: its includes, overrides and blocks.

mod describe;
mod expand;
mod field;
mod grid;
mod node;
mod placement;
mod range;

use std::path::{Path, PathBuf};

use autoassoc_api::{Error, Gather, Mistakes, Result, schema_of, unknown};
use autoassoc_data::read::read_text;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

pub use describe::describe;
pub use field::Field;
pub use grid::{Candidates, Variant};
pub use node::{Origin, is_path_key};

use crate::checks::Check;
use crate::select::Select;
use crate::{Catalogue, Plugins};
use expand::Expander;
use grid::{Grid, Space};
use node::{Node, Value};

/// The most runs that an experiment may have.
pub const MOST_RUNS: usize = 2_000_000;
const MOST_BYTES: u64 = 16 << 20;

/// The blocks whose keys are a plugin's.
const FAMILIES: [&str; 5] = ["dataset", "model", "optimizer", "analysis", "study"];
/// The other keys that may have many blocks.
const LISTS: [&str; 2] = ["exclude", "check"];

/// The plain keys at the top of an experiment.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Heading {
    /// The experiment's name; by default the file's stem.
    pub name: Option<String>,
    /// The question that it asks, for the report.
    pub description: Option<String>,
    /// Is added to every seed.
    pub first_seed: u64,
    /// Runs only this many configurations, drawn at random from all.
    #[schemars(range(min = 1))]
    pub sample: Option<usize>,
    /// Decides `sample`, and ranges with `random`.
    pub sample_seed: u64,
    /// Further columns of `runs` for the summary.
    pub show: Vec<String>,
    /// The claim that its checks test; by default its name.
    pub claim: Option<String>,
    /// Who made that claim.
    pub source: Option<String>,
    /// The kind of figure that stands for the claim in the ledger: the start of a name in `figures/`.
    pub figure: Option<String>,
}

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
    root: Node,
    /// The files that it was read from.
    sources: Vec<PathBuf>,
}

impl Experiment {
    /// Reads the file, with each of `overrides` a `key=value` as `--set` takes it.
    pub fn load(path: &Path, overrides: &[String], plugins: &Plugins) -> Result<Self> {
        Self::parse(&read_text(path, MOST_BYTES)?, path, overrides, plugins)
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

    /// The files that it reads: its own, and every one that a setting names.
    pub fn inputs(&self) -> Vec<PathBuf> {
        [self.sources.clone(), self.root.paths()].concat()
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
        let heading = parse_table_beside(&root, &structural, Some(catalogue));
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
        let [analyses, studies] =
            [("analysis", &plugins.default_analyses[..]), ("study", &[])].map(|(family, defaults)| {
                mistakes.check(grids(family, defaults).and_then(|grids| grid::variants(&grids))).unwrap_or_default()
            });

        let exclusion = |node: &Node| match node.to_json() {
            Json::Object(conditions) if !conditions.is_empty() => Ok((node.origin.clone(), conditions)),
            _ => {
                Err(node.origin.error("[[exclude]] takes columns with values, such as model_activation = \"identity\""))
            }
        };
        let exclusions = mistakes.check(blocks("exclude").iter().map(exclusion).gather()).unwrap_or_default();
        let select =
            root.get("select").and_then(|node| Some((node.origin.clone(), mistakes.check(parse_table(node))?)));
        let check = |node: &Node| Ok((node.origin.clone(), Check::validated(parse_table(node)?, &node.origin)?));
        let checks = mistakes.check(blocks("check").iter().map(check).gather()).unwrap_or_default();
        mistakes.finish()?;
        Ok(Self { name, heading, seeds, space, analyses, studies, exclusions, select, checks, root, sources })
    }
}

fn plain(beside: &Node, value: Json) -> Node {
    Node { value: Value::Plain(value), origin: beside.origin.clone() }
}

/// A table that has no axes, as its struct.
fn parse_table<T: DeserializeOwned + JsonSchema>(node: &Node) -> Result<T> {
    parse_table_beside(node, &[], None)
}

/// As [`parse_table`], passing over the `other` keys. With a catalogue, it says which block a stray key belongs in.
fn parse_table_beside<T: DeserializeOwned + JsonSchema>(
    node: &Node,
    other: &[&str],
    catalogue: Option<&Catalogue>,
) -> Result<T> {
    if !matches!(node.value, Value::Table(_)) {
        return Err(node.origin.error(format!("expected one table of keys, not {}", node.shown())));
    }
    let fields = Field::of_struct(&schema_of::<T>()).1;
    let setting = |(key, value): &(String, Node)| {
        let Some(field) = fields.iter().find(|field| field.name == *key) else {
            let known = fields.iter().map(|field| field.name.as_str()).chain(other.iter().copied());
            return Err(value.origin.error(match catalogue {
                Some(catalogue) => placement::unknown_key(catalogue, None, "key", key, known),
                None => unknown("key", key, known),
            }));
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

/// Included files add their blocks, and those of their other keys that the including file does not set.
fn parse_with_includes(
    text: &str,
    path: &Path,
    open: &mut Vec<PathBuf>,
    seen: &mut Vec<PathBuf>,
    mistakes: &mut Mistakes,
) -> Result<Node> {
    let folder = path.parent().unwrap_or(Path::new(""));
    let mut root = Node::parse(text, &path.to_string_lossy(), folder, mistakes)?;
    let identity = |path: &Path| path.canonicalize().unwrap_or(path.to_owned());
    open.push(identity(path));
    for item in root.remove("include").iter().flat_map(Node::items) {
        let included = folder.join(item.text("include")?);
        if open.contains(&identity(&included)) {
            return Err(item.origin.error(format!("{} includes itself; remove this include", included.display())));
        }
        if seen.contains(&identity(&included)) {
            continue;
        }
        seen.push(identity(&included));
        let other = read_text(&included, MOST_BYTES)
            .and_then(|text| parse_with_includes(&text, &included, open, seen, mistakes));
        let other = other.map_err(|error| error.within(&item.origin))?;
        for (key, node) in other.entries().iter().filter(|(key, _)| key != "name") {
            match root.get(key) {
                None => root.set(key, node.clone()),
                // An empty list, as in `analysis = []`, means none whatever is included.
                Some(own)
                    if (FAMILIES.contains(&key.as_str()) || LISTS.contains(&key.as_str()))
                        && !own.items().is_empty() =>
                {
                    root.set(
                        key,
                        Node { value: Value::List([node.items(), own.items()].concat()), origin: own.origin.clone() },
                    );
                }
                Some(_) => {}
            }
        }
    }
    open.pop();
    Ok(root)
}

/// `key=value` sets a key at the top, `block.key=value` in every such block that takes it, and `block.NAME.key=value` in one.
fn apply_override(root: &mut Node, assignment: &str, catalogue: &Catalogue) -> Result<()> {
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
