//! The variants of a block, which may be far too many to list.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use autoassoc_api::random::{self, Generator};
use autoassoc_api::{Choice, Error, Gather, Result, Settings};
use rand::Rng;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use crate::MOST_RUNS;
use crate::node::{Node, Origin};

/// The key by which a block is combined with only some of the others.
pub const ONLY_WITH: &str = "only_with";

/// One point of a block. Settings at their defaults are left out, and the rest are in alphabetical order.
#[derive(Clone, Debug)]
pub struct Variant {
    /// The kind, and the settings that are its own.
    pub choice: Choice,
    /// The settings that every kind of the family has.
    pub common: Settings,
    /// Its block's `name`.
    pub name: Option<String>,
    pub(crate) block: Arc<Node>,
}

impl Variant {
    /// A kind at its defaults, as if it had a block at `origin`.
    pub fn implied(kind: &str, origin: &Origin) -> Self {
        let block = Arc::new(Node { origin: origin.clone(), ..Node::default() });
        Self { choice: kind.into(), common: Settings::new(), name: None, block }
    }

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

    /// The block's `only_with`: settings' columns, with the values that a configuration must have.
    pub fn conditions(&self) -> Settings {
        self.block.get(ONLY_WITH).and_then(|node| node.to_json().as_object().cloned()).unwrap_or_default()
    }

    /// Says where in the block the error's setting is.
    pub fn blame(&self, error: Error) -> Error {
        let origin = self.origin(error.key.as_deref().unwrap_or_default());
        error.within(origin)
    }

    /// Where that key is, or else the block.
    pub fn origin(&self, key: &str) -> &Origin {
        &self.block.get(key).unwrap_or(&self.block).origin
    }
}

/// A setting that a block gives.
pub struct Key {
    pub name: String,
    pub default: Json,
    /// Whether it is the kind's own, and not common to the family.
    pub is_own: bool,
}

/// Keys that move together, and each of their rows of values.
pub struct Axis {
    pub keys: Vec<Key>,
    pub rows: Vec<Vec<Json>>,
}

/// One kind of one block, with its axes.
pub struct Grid {
    /// The variant without any settings.
    pub(crate) origin: Variant,
    pub(crate) axes: Vec<Axis>,
}

impl Grid {
    /// The number of variants, as a float since a sampled grid's may exceed any integer.
    fn size(&self) -> f64 {
        self.axes.iter().map(|axis| axis.rows.len() as f64).product()
    }

    /// Every variant.
    pub fn variants(&self) -> Result<Vec<Variant>> {
        admit(self.size(), &self.origin.block.origin)?;
        let variant = |mut index: usize| {
            self.variant(|_, rows| {
                let row = index % rows;
                index /= rows;
                row
            })
        };
        Ok((0..self.size() as usize).map(variant).collect())
    }

    /// The variant at the row that `pick` gives for each axis, from its position and its number of rows.
    fn variant(&self, mut pick: impl FnMut(usize, usize) -> usize) -> Variant {
        let mut variant = self.origin.clone();
        for (position, axis) in self.axes.iter().enumerate() {
            let values = axis.keys.iter().zip(&axis.rows[pick(position, axis.rows.len())]);
            for (key, value) in values.filter(|(key, value)| **value != key.default) {
                let settings = if key.is_own { &mut variant.choice.settings } else { &mut variant.common };
                settings.insert(key.name.clone(), value.clone());
            }
        }
        variant.choice.settings.sort_keys();
        variant.common.sort_keys();
        variant
    }
}

pub fn admit(count: f64, origin: &Origin) -> Result<()> {
    if count > MOST_RUNS as f64 {
        Err(origin.error(format!("this makes more than {MOST_RUNS} runs, the limit; use shorter axes, or `sample`")))
    } else {
        Ok(())
    }
}

/// Every variant of every grid.
pub fn variants(grids: &[Grid]) -> Result<Vec<Variant>> {
    Ok(grids.iter().map(Grid::variants).gather()?.concat())
}

/// The grids of an experiment's datasets, models and optimizers, which multiply.
pub struct Space(pub(crate) [Vec<Grid>; 3]);

/// Datasets, models and optimizers, and which of their combinations are wanted.
pub struct Candidates {
    /// The datasets' variants.
    pub datasets: Vec<Variant>,
    /// The models' variants.
    pub models: Vec<Variant>,
    /// The optimizers' variants.
    pub optimizers: Vec<Variant>,
    /// Positions in those three lists; `None` for every combination.
    pub drawn: Option<BTreeSet<[usize; 3]>>,
}

impl Space {
    /// The number of combinations.
    pub fn size(&self) -> f64 {
        self.0.iter().map(|grids| grids.iter().map(Grid::size).sum::<f64>()).product()
    }

    /// Whether any block has `only_with`, so that far fewer than all combinations may be run.
    pub fn is_restricted(&self) -> bool {
        self.0.iter().flatten().any(|grid| grid.origin.block.get(ONLY_WITH).is_some())
    }

    /// Every combination.
    pub fn whole(&self) -> Result<Candidates> {
        let [datasets, models, optimizers] = self.0.each_ref().map(|grids| variants(grids));
        Ok(Candidates { datasets: datasets?, models: models?, optimizers: optimizers?, drawn: None })
    }

    /// `count` combinations drawn at random, whatever the order of the file's blocks and values.
    pub fn draw(&self, count: usize, seed: u64) -> Candidates {
        let mut generator = random::stream(seed, "sample");
        let mut families = self.0.each_ref().map(|grids| Sampler::new(grids));
        let drawn = (0..count).map(|_| families.each_mut().map(|family| family.draw(&mut generator))).collect();
        let [datasets, models, optimizers] = families.map(|family| family.variants);
        Candidates { datasets, models, optimizers, drawn: Some(drawn) }
    }
}

/// Draws one family's variants, each with the same chance.
struct Sampler<'a> {
    /// Each grid, with the rows of each of its axes in an order that depends on their values alone.
    grids: Vec<(&'a Grid, Vec<Vec<usize>>)>,
    variants: Vec<Variant>,
    places: HashMap<(usize, Vec<usize>), usize>,
}

impl<'a> Sampler<'a> {
    fn new(grids: &'a [Grid]) -> Self {
        let ordered = |axis: &Axis| {
            let mut rows: Vec<usize> = (0..axis.rows.len()).collect();
            rows.sort_by_cached_key(|&row| Json::from(&axis.rows[row][..]).to_string());
            rows
        };
        let mut grids: Vec<(&Grid, Vec<Vec<usize>>)> =
            grids.iter().map(|grid| (grid, grid.axes.iter().map(ordered).collect())).collect();
        let first = |(grid, orders): &(&Grid, Vec<Vec<usize>>)| grid.variant(|axis, _| orders[axis][0]);
        grids.sort_by_cached_key(|entry| (first(entry).whole().to_value().to_string(), entry.0.size().to_bits()));
        // Each grid has one variant listed whatever is drawn, so that its mistakes and its columns are known.
        let variants = grids.iter().map(first).collect();
        let places =
            grids.iter().enumerate().map(|(index, (grid, _))| ((index, vec![0; grid.axes.len()]), index)).collect();
        Self { grids, variants, places }
    }

    /// The position in `variants` of one more draw.
    fn draw(&mut self, generator: &mut Generator) -> usize {
        let mut rest = generator.random::<f64>() * self.grids.iter().map(|(grid, _)| grid.size()).sum::<f64>();
        let index = self.grids.iter().position(|(grid, _)| {
            rest -= grid.size();
            rest < 0.0
        });
        let index = index.unwrap_or(self.grids.len() - 1);
        let (grid, orders) = &self.grids[index];
        let picks: Vec<usize> = orders.iter().map(|rows| generator.random_range(0..rows.len())).collect();
        *self.places.entry((index, picks)).or_insert_with_key(|(_, picks)| {
            self.variants.push(grid.variant(|axis, _| orders[axis][picks[axis]]));
            self.variants.len() - 1
        })
    }
}
