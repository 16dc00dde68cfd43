//! Short names and steady colours for models and settings.

use std::collections::{BTreeMap, BTreeSet};

use autoassoc_api::Cell;

use crate::results::Results;

/// Colours by Okabe and Ito and by Paul Tol, which the colour-blind can tell apart.
pub const PALETTE: [&str; 10] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#332288", "#e69f00", "#56b4e9", "#882255", "#999933", "#777777"];

/// The settings that make a network linear or not, and shallow or deep.
pub fn is_architecture(setting: &str) -> bool {
    const EXACT: [&str; 5] = ["model_bypass", "model_name", "model_kind", "model_hidden", "model_decoder_hidden"];
    const WITH_OWN_SETTINGS: [&str; 3] = ["model_activation", "model_bottleneck_activation", "model_output"];
    EXACT.contains(&setting) || WITH_OWN_SETTINGS.iter().any(|prefix| setting.starts_with(prefix))
}

/// Whether the experiment selects among kinds of network, so that they stand together on one side of a comparison.
pub fn pools_networks(results: &Results) -> bool {
    results.manifest.select_by.as_ref().is_some_and(|by| !by.iter().any(|setting| is_architecture(setting)))
}

/// A name for a run's kind of network, as in `linear` or `tanh [16]`.
pub fn model(results: &Results, row: usize) -> String {
    let get = |name: &str| results.runs.get(name, row).text();
    let Some(activation) = get("model_activation").filter(|_| get("model_name").is_none()) else {
        return get("model_name").or(get("model_kind")).unwrap_or("model").to_owned();
    };
    let is_linear = results.runs.get("linear", row).is_true();
    let parts = [
        Some(if is_linear { "linear" } else { activation }.to_owned()),
        get("model_hidden").filter(|hidden| *hidden != "[]").map(str::to_owned),
        get("model_decoder_hidden").map(|hidden| format!("decoder {hidden}")),
        get("model_bottleneck_activation")
            .filter(|code| !is_linear && *code != activation)
            .map(|code| format!("{code} code")),
        get("model_output").filter(|output| *output != "identity").map(|output| format!("with {output} output")),
        (!is_linear && results.runs.get("model_bypass", row).is_true()).then(|| "with bypass".to_owned()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// The fewest of the `candidates` that tell apart all rows that the candidates together do.
pub fn telling(results: &Results, candidates: &[String], rows: &[usize]) -> Vec<String> {
    telling_within(results, candidates, rows, vec![0; rows.len()])
}

/// As [`telling`], for rows that are already in `groups`, numbered from 0.
fn telling_within(results: &Results, candidates: &[String], rows: &[usize], mut groups: Vec<usize>) -> Vec<String> {
    let rank = |name: &String| {
        let first = [
            "dataset",
            "dataset_name",
            "model_bottleneck",
            "model_name",
            "model_activation",
            "optimizer_name",
            "optimizer",
        ];
        first.iter().position(|first| first == name).unwrap_or(first.len())
    };
    let mut candidates = candidates.to_vec();
    candidates.sort_by_key(rank);
    let (mut kept, mut count) = (vec![], groups.iter().max().map_or(1, |last| last + 1));
    for name in candidates {
        let Some(cells) =
            results.runs.column(&name).filter(|cells| rows.iter().any(|&row| cells[row] != cells[rows[0]]))
        else {
            continue;
        };
        let mut numbers = BTreeMap::new();
        let number = |(group, &row): (&usize, &usize)| {
            let next = numbers.len();
            *numbers.entry((*group, &cells[row])).or_insert(next)
        };
        let divided: Vec<usize> = groups.iter().zip(rows).map(number).collect();
        if numbers.len() > count {
            (groups, count) = (divided, numbers.len());
            kept.push(name);
        }
    }
    kept
}

/// A setting's name without its block.
pub fn short(setting: &str) -> &str {
    match setting.split_once('_') {
        Some((block, "name" | "kind")) => block,
        Some(("dataset" | "model" | "optimizer", key)) => key,
        _ => setting,
    }
}

/// These columns of a run, as in `iris, bottleneck 2, lr 0.01`.
pub fn describe(results: &Results, columns: &[String], row: usize) -> String {
    let part = |name: &String| match results.runs.get(name, row) {
        Cell::Null => None,
        Cell::Bool(true) => Some(short(name).to_owned()),
        Cell::Bool(false) => Some(format!("no {}", short(name))),
        Cell::Text(text) if ["dataset", "model", "optimizer", "activation"].contains(&short(name)) => {
            Some(text.to_string())
        }
        cell => Some(format!("{} {}", short(name), cell.brief())),
    };
    columns.iter().filter_map(part).collect::<Vec<_>>().join(", ")
}

/// Names for runs: the network, and whichever other settings tell the `rows` apart.
pub struct Namer {
    others: Vec<String>,
    shows_model: bool,
}

impl Namer {
    /// Only the `settings` are looked at.
    pub fn new(results: &Results, settings: &[String], rows: &[usize]) -> Self {
        let mut models = BTreeMap::new();
        let number = |&row: &usize| {
            let next = models.len();
            *models.entry(model(results, row)).or_insert(next)
        };
        let others = telling_within(results, settings, rows, rows.iter().map(number).collect());
        Self { shows_model: models.len() > 1 || others.is_empty(), others }
    }

    /// The settings that names give beside the network.
    pub fn others(&self) -> &[String] {
        &self.others
    }

    /// Whether the network is all that differs.
    pub fn is_by_model(&self) -> bool {
        self.others.is_empty()
    }

    pub fn name(&self, results: &Results, row: usize) -> String {
        let parts = [self.shows_model.then(|| model(results, row)), Some(describe(results, &self.others, row))];
        let name = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
        if name.is_empty() { model(results, row) } else { name }
    }
}

/// One colour for each kind of network, the same in every figure. Linear networks come first.
pub struct Colours(BTreeMap<(bool, String), &'static str>);

impl Colours {
    pub fn of(results: &Results) -> Self {
        let kinds: BTreeSet<_> = results.configurations.iter().map(|rows| Self::kind(results, rows[0])).collect();
        // The first colour is kept for linear networks even where there are none.
        let skipped = usize::from(kinds.first().is_some_and(|(is_nonlinear, _)| *is_nonlinear));
        Self(kinds.into_iter().zip(PALETTE.into_iter().cycle().skip(skipped)).collect())
    }

    pub fn of_run(&self, results: &Results, row: usize) -> &'static str {
        self.0[&Self::kind(results, row)]
    }

    /// Whether the network is nonlinear, and its name, unless a selection among networks makes them one side.
    fn kind(results: &Results, row: usize) -> (bool, String) {
        let name = if pools_networks(results) { String::new() } else { model(results, row) };
        (!results.runs.get("linear", row).is_true(), name)
    }
}
