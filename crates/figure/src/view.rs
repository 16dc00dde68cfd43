//! A sweep's tables, arranged as figures need them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use autoassoc_api::{Role, Settings, Tables, runs};

use crate::chart::{Chart, Drawing, PALETTE};
use crate::choice::{Subject, choose};
use crate::names::{self, Namer, Networks, firsts};

/// The charts of one figure that a page usually has room for.
pub const MOST_PANELS: usize = 6;
/// And the most, where it takes more to show every dataset, optimizer and network.
const MOST_COVERING: usize = 16;
/// The most configurations in one chart, which is the number of colours.
pub const MOST_SERIES: usize = PALETTE.len();
/// The most rows of a chart that has one for each configuration.
pub const MOST_ROWS: usize = 40;

/// Up to this many configurations share a chart, though both their networks and other settings differ.
pub const MOST_MIXED: usize = 6;

/// What every figure is made from. It gives each network the same name and colour in all of them.
pub struct View<'a> {
    /// The sweep's tables.
    pub tables: &'a Tables,
    /// What the answering runs' networks are called.
    pub networks: Networks<'a>,
    /// The columns that tell the answering runs' configurations apart.
    pub keys: Vec<String>,
    colours: BTreeMap<(bool, &'a str), &'static str>,
    answering: Vec<usize>,
}

/// The configurations that one chart shows.
pub struct Panel {
    /// What they share.
    pub title: String,
    /// At most [`MOST_SERIES`] of them.
    pub configurations: Vec<Configuration>,
}

/// Runs that differ only in seed, fold and member; or with a selection, those chosen for one purpose.
pub struct Configuration {
    /// What tells it from the others in its panel.
    pub name: String,
    /// Its network's colour, if the network is all that differs in its panel.
    pub colour: &'static str,
    /// Its rows in `runs`. There is at least one.
    pub runs: Vec<usize>,
}

impl Subject for Panel {
    fn runs(&self) -> Vec<usize> {
        self.configurations.iter().map(|configuration| configuration.runs[0]).collect()
    }
}

/// A title that says so if only some of the configurations are shown.
pub fn counted(title: String, shown: usize, total: usize) -> String {
    if shown < total { format!("{title} ({shown} of {total} configurations)") } else { title }
}

impl<'a> View<'a> {
    /// Names and colours the networks of these tables.
    pub fn new(tables: &'a Tables) -> Self {
        let networks = Networks::answering(tables);
        let kinds: BTreeSet<_> = (0..tables.runs.height()).map(|run| kind(&networks, run)).collect();
        // The first colour is kept for linear networks even where there are none.
        let skipped = usize::from(kinds.first().is_some_and(|(is_nonlinear, _)| *is_nonlinear));
        let colours = kinds.into_iter().zip(PALETTE.into_iter().cycle().skip(skipped)).collect();
        Self { tables, networks, keys: tables.answering_keys(), colours, answering: tables.answering() }
    }

    /// The same, with configurations and panels of only those runs whose columns meet the `conditions`.
    pub fn only(mut self, conditions: &Settings) -> Self {
        let table = &self.tables.runs;
        self.answering.retain(|&run| conditions.iter().all(|(column, wanted)| table.get(column, run).meets(wanted)));
        self
    }

    /// A chart for each of the `subjects`; or for about `usual` of them, in which every dataset, optimizer
    /// and network appears.
    pub fn draw<S: Subject>(
        &self,
        subjects: Vec<S>,
        usual: usize,
        mut draw: impl FnMut(S) -> Option<Chart>,
    ) -> Drawing {
        let (count, table) = (subjects.len(), &self.tables.runs);
        let chosen = choose(self.tables, subjects, usual, MOST_COVERING);
        let omitted = count - chosen.len();
        let chart = |subject: S| {
            let own = subject.runs();
            let dataset = own
                .first()
                .filter(|_| !table.differs(runs::DATASET, &own))
                .map(|&run| table.get(runs::DATASET, run).to_string());
            draw(subject).map(|chart| Chart { dataset, ..chart })
        };
        Drawing { charts: chosen.into_iter().filter_map(chart).collect(), omitted }
    }

    /// The colour of a run's network.
    pub fn colour(&self, run: usize) -> &'static str {
        self.colours[&kind(&self.networks, run)]
    }

    /// The answering runs that pass a test, by configuration.
    pub fn configurations(&self, has_data: impl Fn(usize) -> bool) -> Vec<Vec<usize>> {
        let runs: Vec<usize> = self.answering.iter().copied().filter(|&run| has_data(run)).collect();
        self.tables.grouped(&self.keys, &runs)
    }

    /// Names that tell these runs' configurations apart.
    pub fn names(&self, runs: &[usize]) -> Vec<String> {
        let namer = Namer::new(self.networks, &self.keys, runs);
        runs.iter().map(|&run| namer.name(run)).collect()
    }

    /// The first answering run of each configuration that has rows in `table`, with a title for it.
    pub fn single_runs(&self, table: impl AsRef<str>) -> Vec<(String, usize)> {
        let runs = firsts(&self.configurations(|run| self.tables.rows_of(&table, run).is_some()));
        let titled = |own: Vec<usize>| {
            let dataset = self.tables.runs.get(runs::DATASET, own[0]).to_string();
            self.names(&own).into_iter().map(move |name| names::joined(&[&dataset, &name])).zip(own)
        };
        self.tables.grouped(&[runs::DATASET], &runs).into_iter().flat_map(titled).collect()
    }

    /// A panel for each dataset and bottleneck, of the answering runs that have rows in `table`.
    pub fn panels_with(&self, table: impl AsRef<str>) -> Vec<Panel> {
        self.panels(&[runs::MODEL_BOTTLENECK], |run| self.tables.rows_of(&table, run).is_some())
    }

    /// A panel for each dataset and each value of the columns `apart`, of the answering runs that pass a test.
    ///
    /// Where both the network and other settings vary, and make many configurations, the other settings get panels
    /// too, so that a colour stands for a network.
    pub fn panels<S: AsRef<str>>(&self, apart: &[S], has_data: impl Fn(usize) -> bool) -> Vec<Panel> {
        let configurations = self.configurations(has_data);
        let leading = firsts(&configurations);
        let data = self.tables.settings_of(Role::Data);
        let is_outer = |key: &String| data.contains(key) || apart.iter().any(|other| other.as_ref() == key);
        let (mut outer, inner): (Vec<String>, Vec<String>) = self.keys.iter().cloned().partition(is_outer);
        // Blocks that the user named are meant to be seen together, whatever differs between them.
        let is_unnamed =
            |run: &&usize| self.tables.select_by.is_some() || self.tables.runs.get(runs::MODEL_NAME, **run).is_null();
        let unnamed: BTreeSet<&str> = leading.iter().filter(is_unnamed).map(|&run| self.networks.name(run)).collect();
        if unnamed.len() > 1 && self.tables.grouped(&outer, &leading).iter().any(|own| own.len() > MOST_MIXED) {
            let namer = Namer::new(self.networks, &[&outer[..], &inner].concat(), &leading);
            outer.extend(namer.others().iter().filter(|key| inner.contains(key)).cloned());
        }

        let groups = self.tables.grouped(&outer, &leading);
        let titles = names::titles(self.tables, &outer, &firsts(&groups));
        let mut by_first: HashMap<usize, Vec<usize>> = leading.into_iter().zip(configurations).collect();
        let parts = |group: Vec<usize>| {
            let (total, chosen) = (group.len(), choose(self.tables, group, MOST_SERIES, 3 * MOST_SERIES));
            let size = chosen.len().div_ceil(chosen.len().div_ceil(MOST_SERIES));
            chosen.chunks(size).map(|shown| (shown.to_vec(), total)).collect::<Vec<_>>()
        };
        let panel = |(shown, total): (Vec<usize>, usize)| {
            let namer = Namer::new(self.networks, &inner, &shown);
            let configuration = |(&first, own_colour): (&usize, &'static str)| Configuration {
                name: namer.name(first),
                colour: if namer.others().is_empty() { self.colour(first) } else { own_colour },
                runs: by_first.remove(&first).unwrap_or_default(),
            };
            Panel {
                title: counted(names::describe(self.tables, &titles, shown[0]), shown.len(), total),
                configurations: shown.iter().zip(PALETTE).map(configuration).collect(),
            }
        };
        groups.into_iter().flat_map(parts).map(panel).collect()
    }
}

/// What a colour stands for. Linear networks sort first.
fn kind<'a>(networks: &Networks<'a>, run: usize) -> (bool, &'a str) {
    (!networks.is_linear(run), networks.name(run))
}
