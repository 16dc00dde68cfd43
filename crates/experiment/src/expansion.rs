//! A design with every axis expanded and every value checked, before any data is read.

use autoassoc_api::{Gather, Mistakes, Result};

use crate::expand::Expander;
use crate::grid::{self, Grid, Space};
use crate::{Block, Catalogue, Design, MOST_RUNS, Plugins, Seeds, Variant};

/// A valid design, with the variants that its blocks stand for.
pub struct Expansion {
    /// What it was expanded from.
    pub design: Design,
    /// Every seed, in order.
    pub seeds: Vec<u64>,
    /// The datasets, models and optimizers.
    pub space: Space,
    /// The analyses that the design names, or else the default ones.
    pub analyses: Vec<Variant>,
    /// The studies that the design names.
    pub studies: Vec<Variant>,
}

impl Design {
    /// Checks it against the settings that the plugins take, and reports every mistake at once.
    pub fn expand(self, plugins: &Plugins) -> Result<Expansion> {
        self.expand_after(Mistakes::default(), plugins, &plugins.catalogue())
    }

    /// As [`expand`](Self::expand), after the `mistakes` that were found while it was read.
    pub(crate) fn expand_after(
        self,
        mut mistakes: Mistakes,
        plugins: &Plugins,
        catalogue: &Catalogue,
    ) -> Result<Expansion> {
        if self.name().is_empty() || self.name().contains(['/', '\\']) || self.name().starts_with('.') {
            let fix = "`name` names a folder, so it needs some text with no slash or leading dot";
            mistakes.add(self.origin("name").error(fix));
        }
        let seeds = mistakes.check(self.list_seeds()).unwrap_or_default();

        let expander = Expander { catalogue, sample_seed: self.heading.sample_seed };
        let grids = |family: &str, blocks: &[Block]| -> Result<Vec<Grid>> {
            Ok(blocks.iter().map(|block| expander.block(family, &block.0)).gather()?.into_iter().flatten().collect())
        };
        let implied = |kind: &str| {
            let mut block = Block::of(kind);
            block.0.set_origin(self.origin(""));
            block
        };
        let optimizers = self.optimizers.clone().unwrap_or_else(|| vec![implied("auto")]);
        let required = [("dataset", &self.datasets), ("model", &self.models), ("optimizer", &optimizers)];
        let space = Space(required.map(|(family, blocks)| {
            if blocks.is_empty() {
                mistakes.add(self.origin(family).error(format!("the experiment needs a [[{family}]] block")));
            }
            mistakes.check(grids(family, blocks)).unwrap_or_default()
        }));
        let default_analyses = || plugins.default_analyses.iter().map(|kind| implied(kind)).collect();
        let analyses = self.analyses.clone().unwrap_or_else(default_analyses);
        let [analyses, studies] = [("analysis", &analyses), ("study", &self.studies)].map(|(family, blocks)| {
            mistakes.check(grids(family, blocks).and_then(|grids| grid::variants(&grids))).unwrap_or_default()
        });
        for exclusion in self.exclusions.iter().filter(|block| block.settings().is_empty()) {
            let fix = "[[exclude]] takes columns with values, such as model_activation = \"identity\"";
            mistakes.add(exclusion.origin().error(fix));
        }
        mistakes.finish()?;
        Ok(Expansion { design: self, seeds, space, analyses, studies })
    }

    fn list_seeds(&self) -> Result<Vec<u64>> {
        let (origin, first) = (self.origin("seeds"), self.heading.first_seed);
        let seeds: Vec<u64> = match &self.seeds {
            None => vec![0],
            Some(Seeds::Count(count)) if *count > MOST_RUNS as u64 => {
                return Err(origin.error(format!("`seeds` makes more than {MOST_RUNS} runs, the limit")));
            }
            Some(Seeds::Count(count)) => (0..*count).collect(),
            Some(Seeds::Listed(seeds)) => seeds.iter().copied().collect(),
        };
        match seeds.last() {
            None => Err(origin.error(Seeds::refusal(serde_json::json!(self.seeds)))),
            // Tables hold them as i64.
            Some(last) if i64::try_from(last.saturating_add(first)).is_err() => {
                Err(origin.error(format!("a seed must be at most {}", i64::MAX)))
            }
            Some(_) => Ok(seeds.into_iter().map(|seed| seed + first).collect()),
        }
    }
}

impl Block {
    /// What a block of that family stands for, if it has no axis.
    pub fn only_variant(&self, family: &str, catalogue: &Catalogue) -> Result<Variant> {
        let grids = Expander { catalogue, sample_seed: 0 }.block(family, &self.0)?;
        let swept = grids.iter().flat_map(|grid| &grid.axes).find(|axis| axis.rows.len() > 1);
        match swept.map(|axis| axis.keys[0].name.as_str()).or((grids.len() > 1).then_some("kind")) {
            Some(key) => Err(self.origin().error(format!("`{key}` has several values, and takes one here"))),
            None => Ok(grid::variants(&grids)?.swap_remove(0)),
        }
    }
}
