//! Short names for runs and settings, which say only what tells them apart.

use std::collections::BTreeMap;

use autoassoc_api::{Cell, Role, Tables, runs};
use serde_json::Value;

/// The settings that are tried first to tell runs apart, since they say the most.
const PREFERRED: [&str; 6] = [
    runs::DATASET.name(),
    runs::DATASET_NAME.name(),
    runs::MODEL_BOTTLENECK.name(),
    runs::MODEL_NAME.name(),
    runs::OPTIMIZER_NAME.name(),
    runs::OPTIMIZER.name(),
];

/// The first run of each group.
pub fn firsts(groups: &[Vec<usize>]) -> Vec<usize> {
    groups.iter().map(|runs| runs[0]).collect()
}

/// The fewest of the `candidates` that tell apart all of these runs that the candidates together do.
pub fn distinguishing(tables: &Tables, candidates: &[String], runs: &[usize]) -> Vec<String> {
    distinguishing_within(tables, candidates, runs, vec![0; runs.len()])
}

/// As [`distinguishing`], with the dataset first whether or not it differs.
pub fn titles(tables: &Tables, candidates: &[String], runs: &[usize]) -> Vec<String> {
    let others = distinguishing(tables, candidates, runs).into_iter().filter(|name| name != runs::DATASET.name());
    [runs::DATASET.name().to_owned()].into_iter().chain(others).collect()
}

/// As [`distinguishing`], for runs that are already in `groups`, numbered from 0.
fn distinguishing_within(
    tables: &Tables,
    candidates: &[String],
    runs: &[usize],
    mut groups: Vec<usize>,
) -> Vec<String> {
    let mut candidates: Vec<&String> = candidates.iter().filter(|name| tables.runs.differs(name, runs)).collect();
    candidates.sort_by_key(|name| PREFERRED.iter().position(|preferred| preferred == name).unwrap_or(PREFERRED.len()));
    let count = |groups: &[usize]| groups.iter().max().map_or(1, |last| last + 1);
    let mut kept = vec![];
    for name in candidates {
        let cells = tables.runs.column(name).unwrap_or_default();
        let divided = numbered(groups.iter().zip(runs).map(|(group, &run)| (*group, &cells[run])));
        if count(&divided) > count(&groups) {
            groups = divided;
            kept.push(name.clone());
        }
    }
    kept
}

/// For each key, how many different ones came before its first occurrence.
fn numbered<K: Ord>(keys: impl Iterator<Item = K>) -> Vec<usize> {
    let mut numbers = BTreeMap::new();
    let number = |key| {
        let next = numbers.len();
        *numbers.entry(key).or_insert(next)
    };
    keys.map(number).collect()
}

/// A setting's key within its block, such as `lr`; `None` for a column that is no such setting.
pub fn key<'a>(tables: &'a Tables, column: &str) -> Option<&'a str> {
    tables.schema.column(column)?.setting.as_ref()?.key.as_deref()
}

/// These columns of a run, as in `iris, bottleneck 2, rate 0.01`.
pub fn describe(tables: &Tables, columns: &[String], run: usize) -> String {
    let part = |name: &String| {
        let key = key(tables, name);
        let word = match key.unwrap_or(name) {
            "lr" => "rate".into(),
            "init" => "start".into(),
            "max_steps" => "steps".into(),
            other => other.strip_prefix("init_").filter(|&own| own != "scale").unwrap_or(other).replace('_', " "),
        };
        match tables.runs.get(name, run) {
            Cell::Null => None,
            Cell::Bool(true) => Some(word.to_owned()),
            Cell::Bool(false) => Some(format!("no {word}")),
            Cell::Text(text) if key.is_none_or(|key| key == "name") => Some(text.to_string()),
            Cell::Text(text) if text.as_str() == "[]" => Some(format!("no {word}").replace("hidden", "hidden layer")),
            // A plugin's kind says what it is.
            cell @ Cell::Text(text) if text.starts_with("[{") => Some(legible(cell).brief()),
            cell => Some(format!("{word} {}", legible(cell).brief())),
        }
    };
    columns.iter().filter_map(part).collect::<Vec<_>>().join(", ")
}

/// A setting's value, with a list in words and not in JSON.
pub fn legible(cell: &Cell) -> Cell {
    match cell.text().map(serde_json::from_str) {
        Some(Ok(list @ Value::Array(_))) => in_words(&list).into(),
        _ => cell.clone(),
    }
}

/// A setting that is a list or a plugin with its keys, as in `sparsity strength 0.1`.
fn in_words(value: &Value) -> String {
    match value {
        Value::Array(items) if items.is_empty() => "none".into(),
        Value::Array(items) if items.len() == 1 => in_words(&items[0]),
        Value::Array(items) => format!("({})", items.iter().map(in_words).collect::<Vec<_>>().join(", ")),
        Value::Object(keys) => {
            let entry = |(key, value): (&String, &Value)| {
                if key == "kind" { in_words(value) } else { format!("{key} {}", in_words(value)) }
            };
            keys.iter().map(entry).collect::<Vec<_>>().join(" ").replace('_', " ")
        }
        other => Cell::from(other).brief(),
    }
}

/// Such as `a, b and c`.
pub fn listed(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// The most things that a sentence names.
pub const MOST_NAMED: usize = 8;

/// As [`listed`], ending a long list with the number of the `rest`, as in `a, b and 7 more`.
pub fn abridged(mut items: Vec<String>, rest: &str) -> String {
    if items.len() > MOST_NAMED {
        let count = items.split_off(MOST_NAMED - 1).len();
        items.push(format!("{count} {rest}"));
    }
    listed(&items)
}

/// The parts that are not empty, with commas between them.
pub fn joined<S: AsRef<str>>(parts: &[S]) -> String {
    parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
}

/// A name for each dataset as prepared, with the runs that stand for its answer.
pub fn datasets(tables: &Tables) -> Vec<(String, Vec<usize>)> {
    let settings = tables.settings_of(Role::Data);
    let mut groups = tables.grouped(&settings, &tables.answering());
    // A race or a refit lists a dataset's answering runs wherever they were trained.
    groups.sort_by_key(|runs| tables.runs.get(runs::DATASET, runs[0]));
    let columns = titles(tables, &settings, &firsts(&groups));
    groups.into_iter().map(|runs| (describe(tables, &columns, runs[0]), runs)).collect()
}

/// What each run's network is called.
#[derive(Clone, Copy)]
pub struct Networks<'a> {
    tables: &'a Tables,
    pooling: Pooling,
}

/// Whether a selection chooses among networks of different names, so that no one name stands for its choices.
#[derive(Clone, Copy, PartialEq)]
enum Pooling {
    None,
    /// It does, among the linear and among the nonlinear ones apart.
    BySide,
    All,
}

impl<'a> Networks<'a> {
    /// Each by its own name.
    pub fn of_all(tables: &'a Tables) -> Self {
        Self { tables, pooling: Pooling::None }
    }

    /// As they stand in the answer: `linear` and `nonlinear`, or `selected`, where a selection chooses among them.
    pub fn answering(tables: &'a Tables) -> Self {
        if tables.select_by.is_none() {
            return Self::of_all(tables);
        }
        let rivals = tables.grouped(&tables.answering_keys(), &tables.runs.rows());
        let is_chosen = |column: &str| rivals.iter().any(|rivals| tables.runs.differs(column, rivals));
        let pooling = match (is_chosen(runs::LINEAR.name()), is_chosen(runs::MODEL.name())) {
            (true, _) => Pooling::All,
            (false, true) => Pooling::BySide,
            (false, false) => Pooling::None,
        };
        Self { tables, pooling }
    }

    /// The name of a run's network, such as `tanh [16]`.
    pub fn name(&self, run: usize) -> &'a str {
        match self.pooling {
            Pooling::None => self.tables.runs.text(runs::MODEL, run).unwrap_or_default(),
            Pooling::BySide if self.is_linear(run) => "linear",
            Pooling::BySide => "nonlinear",
            Pooling::All => "selected",
        }
    }

    /// Whether that name stands for linear networks alone.
    pub fn is_linear(&self, run: usize) -> bool {
        self.pooling != Pooling::All && self.tables.runs.is(runs::LINEAR, run)
    }
}

/// Names for some runs: the network, and whichever other settings tell them apart.
pub struct Namer<'a> {
    networks: Networks<'a>,
    others: Vec<String>,
    shows_network: bool,
}

impl<'a> Namer<'a> {
    /// For these runs. Only the `settings` are looked at.
    pub fn new(networks: Networks<'a>, settings: &[String], runs: &[usize]) -> Self {
        let groups = numbered(runs.iter().map(|&run| networks.name(run)));
        let networks_differ = groups.contains(&1);
        let others = distinguishing_within(networks.tables, settings, runs, groups);
        Self { networks, shows_network: networks_differ || others.is_empty(), others }
    }

    /// The settings that names give beside the network.
    pub fn others(&self) -> &[String] {
        &self.others
    }

    /// Those settings of one run, in words.
    pub fn settings(&self, run: usize) -> String {
        describe(self.networks.tables, &self.others, run)
    }

    /// The name of one run.
    pub fn name(&self, run: usize) -> String {
        let settings = self.settings(run);
        if self.shows_network || settings.is_empty() { joined(&[self.networks.name(run), &settings]) } else { settings }
    }
}
